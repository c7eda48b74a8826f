"""Policy iteration, over any ordered field and for every criterion of infinite horizon.

A policy is judged by a sequence of levels, each consulted only for the actions that all earlier
ones left tied (Veinott, Annals of Mathematical Statistics 40, 1969). An action is replaced only by
a strictly better one, which is what keeps ties from forming endless loops.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from exactmdp.algebra import arrays
from exactmdp.algebra.arrays import Indices, Mask, Vector
from exactmdp.algebra.order import measured, signs
from exactmdp.algebra.rationals import ONE, sign
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.criteria.base import Margin, Search
from exactmdp.progress import checkpoint
from exactmdp.structure.kernel import Kernel

_FEWEST_GROUPED = 300


@dataclass(frozen=True, eq=False)
class Level:
    """The equation values + offset = rewards + discount · P values, which the policy meets."""

    numerators: Vector
    rewards: Vector | None = None
    discount: Scalar = ONE
    offset: Vector | None = None
    denominator: Scalar = ONE
    """Of the values, which are reduced only if the policy turns out to be the last."""

    @cached_property
    def values(self) -> Vector:
        return arrays.divided(self.numerators, self.denominator)

    def alike(self, kernel: Kernel, choices: Indices) -> tuple[Indices, Indices]:
        """Among choices, one of each kind with plainly equal advantages, and each one's kind."""
        if len(choices) < _FEWEST_GROUPED:
            return np.arange(len(choices)), np.arange(len(choices))
        states = kernel.owners[choices]
        parts = (self.numerators, states), (self.offset, states), (self.rewards, choices)
        own = [vector[places] for vector, places in parts if vector is not None]
        return kernel.transitions.take(choices).alike(self.numerators, own)

    def advantages(self, kernel: Kernel, choices: Indices) -> tuple[Vector, Scalar]:
        """By how much each choice's right side exceeds the left, over one denominator."""
        numerators, denominator = self.numerators, self.denominator
        if self.offset is not None:
            numerators = np.concatenate([numerators, self.offset * denominator])
        if denominator == ONE:
            numerators, denominator = arrays.over_common_denominator(numerators)
        values, states = numerators[: kernel.size], kernel.owners[choices]
        result = kernel.transitions.take(choices).dot(values)
        if self.discount != ONE:
            result = result * self.discount
        if self.rewards is not None:
            rewards = self.rewards[choices]
            result = result + (rewards if denominator == ONE else rewards * denominator)
        if self.offset is not None:
            result = result - numerators[kernel.size :][states]
        return result - values[states], denominator


@dataclass(frozen=True, eq=False)
class Optimum:
    choices: Indices
    levels: list[Level]
    tied: list[Mask]
    """The choices still tied after each of the levels."""
    margins: tuple[Margin, ...]


@dataclass(frozen=True, eq=False)
class Round:
    """The policy, the levels that were consulted, and the policy after the last of them."""

    choices: Indices
    levels: list[Level]
    improved: Indices
    allowed: Mask


Judge = Callable[[Indices, Mask], Iterable[Level]]
"""Gives a policy's levels, lazily. It can watch the mask of rivals shrink as they are used."""


def margins_of(numerators: Vector, denominator: Scalar) -> list[Margin]:
    varying = isinstance(denominator, RationalFunction)
    return [
        Margin(top, denominator)
        for top in dict.fromkeys(
            top for top in numerators.tolist() if type(top) is RationalFunction or (varying and top)
        )
    ]


def iterate(
    kernel: Kernel, judge: Judge, choices: Indices, allowed: Mask, search: Search
) -> Optimum:
    """Improve `choices` with `allowed` ones until no level prefers another."""
    for number in count(1):
        checkpoint("policy iteration, round", number)
        rivals = allowed.copy()
        rivals[choices] = False
        current = choices
        levels, tied, margins = [], [], []
        for level in judge(choices, rivals):
            levels.append(level)
            if len(candidates := np.flatnonzero(rivals)):
                firsts, kinds = level.alike(kernel, candidates)
                numerators, denominator = level.advantages(kernel, candidates[firsts])
                scores = measured(search.order, numerators)
                turn = search.direction * sign(search.order.measure(denominator))
                verdicts = (signs(scores) * turn)[kinds]
                if (better := verdicts > 0).any():
                    gains = scores[kinds[better]] * turn
                    choices = _switched(kernel, choices, candidates[better], gains)
                    break
                rivals[candidates[verdicts < 0]] = False
                margins += margins_of(numerators, denominator)
            tied.append(rivals | arrays.marked(len(rivals), choices))
        if search.trace is not None:
            search.trace.append(Round(current, levels, choices, allowed))
        if choices is current:
            break
    return Optimum(choices, levels, tied, tuple(margins))


def _switched(kernel: Kernel, choices: Indices, better: Indices, scores: Vector) -> Indices:
    states = kernel.owners[better]
    leading = np.diff(states, prepend=-1) > 0
    best = np.maximum.reduceat(scores, np.flatnonzero(leading))[leading.cumsum() - 1]
    winners = arrays.marked(kernel.choice_count, better[scores == best])
    result = choices.copy()
    result[states] = kernel.first_choices(winners)[states]
    return result
