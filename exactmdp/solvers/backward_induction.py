"""Backward induction: V(t) = r + γ P V(t + 1)."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq, fmpz

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.order import sort_keys
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import denominators, indexing, vectors
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.vectors import Indices, Mask, Vector
from exactmdp.criteria.base import Margin, Outcome, Search
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.reachability import occupied_by_step
from exactmdp.progress import checkpoint
from exactmdp.solvers.policy_iteration import margins_of

_MOST_GROWTH_BITS = 256


@dataclass(frozen=True, eq=False)
class Step:
    """One step back: each choice's worth, as numerators over a scale, and the best choices."""

    q: Vector
    scale: Scalar
    choices: Indices


class Induction:
    """Values held as numerators over a growing scale, so that a step needs no gcd.

    Where they can be, the numerators are integers, which compare many times as fast as fractions.
    """

    def __init__(self, kernel: Kernel, discount: Scalar, final: Vector) -> None:
        matrix = kernel.transitions.scaled(discount)
        growth, whole_steps = _denominator(matrix.entries)
        unit, whole_rewards = _denominator(np.concatenate([kernel.rewards, final]))
        self._integers = whole_steps and whole_rewards
        """Whether numerators start as `fmpz`, which must not leave this class as scalars."""
        self._growth, self._unit, self._grown = growth, unit, fmpz(1)
        self._matrix = matrix.with_entries(self._times(matrix.entries, growth))
        self._rewards, self._paid = (
            self._times(kernel.rewards, unit),
            vectors.nonzero(kernel.rewards),
        )
        self.numerators = self._times(final, unit)
        self._before = self.numerators, self.scale

    def _times(self, values: Vector, factor: fmpz) -> Vector:
        return vectors.mapped(lambda v: (v * factor).p if self._integers else v * factor, values)

    @property
    def scale(self) -> fmpq:
        return fmpq(self._unit * self._grown)

    def scalars(self, numerators: Vector) -> Vector:
        return numerators * ONE if self._integers else numerators

    def look_ahead(self, choices: Indices | None = None) -> Vector:
        """Go back one step; the caller sets `numerators` from the worth of each choice."""
        self._before = self.numerators, self.scale
        self._grown *= self._growth
        matrix, rewards, paid = self._matrix, self._rewards, self._paid
        if choices is not None:
            matrix, rewards, paid = matrix.take(choices), rewards[choices], paid[choices]
        q = matrix.dot(self.numerators)
        q[paid] += rewards[paid] * self._grown
        return q

    def keep_only(self, states: Mask, numerators: Vector) -> None:
        self.numerators = vectors.filled(len(states), fmpz(0) if self._integers else ZERO)
        self.numerators[states] = numerators

    def step(self, q: Vector, choices: Indices) -> Step:
        return Step(self.scalars(q), self.scale, choices)

    def outcome(self) -> Outcome:
        following = OverDenominator(self.scalars(self._before[0]), self._before[1])
        return Outcome(self.scalars(self.numerators), denominator=self.scale, following=following)


def _denominator(values: Vector) -> tuple[fmpz, bool]:
    """A short common denominator of the numbers, or 1; and whether it makes all values whole."""
    table = vectors.distinct(values)[0]
    numbers = [value for value in table if isinstance(value, fmpq)]
    found = denominators.common_multiple(numbers, _MOST_GROWTH_BITS)
    return found or fmpz(1), found is not None and len(numbers) == len(table)


def _best(
    q: Vector, starts: Indices, search: Search, margins: list[Margin]
) -> tuple[Indices, Mask]:
    """In each run of choices: the first of the best, and all that tie with it."""
    if len(q) == len(starts) - 1:
        return starts[:-1], np.ones(len(q), dtype=bool)
    scores = sort_keys(search.order, q)
    choices, tied = indexing.best_in_runs(scores, starts, search.direction)
    if scores is not q:
        margins += margins_of(q - q[choices].repeat(np.diff(starts)), ONE)
    return choices, tied


def best_over_steps(
    kernel: Kernel, steps: int, discount: Scalar, final: Vector, search: Search
) -> Outcome:
    induction = Induction(kernel, discount, final)
    choices: list[Indices] = []
    tied: list[Mask] = []
    margins: list[Margin] = []
    for step in range(steps):
        checkpoint("backward induction, step", step + 1, steps)
        q = induction.look_ahead()
        best, equal = _best(q, kernel.choice_starts, search, margins)
        choices.append(best)
        tied.append(equal)
        induction.numerators = q[best]
        if search.trace is not None:
            search.trace.append(induction.step(q, best))
    return replace(
        induction.outcome(),
        choices=tuple(reversed(choices)),
        tied=tuple(reversed(tied)),
        margins=tuple(margins),
    )


def values_over_steps(
    kernel: Kernel, steps: int, final: Vector, search: Search, wanted: Mask
) -> Outcome:
    """The best undiscounted values of the wanted states, without a policy.

    Each step works only on the states that can be occupied then and that can still earn something.
    """
    induction, margins = Induction(kernel, ONE, final), list[Margin]()
    layers = occupied_by_step(kernel, wanted, steps)
    paid, earning = vectors.nonzero(kernel.rewards), vectors.nonzero(final)
    for step in reversed(range(steps)):
        checkpoint("backward induction, step", steps - step, steps)
        hopeful = kernel.owners[paid | kernel.may_enter(earning)]
        earning = vectors.marked(kernel.size, hopeful) & layers[min(step, len(layers) - 1)]
        choices, starts = indexing.gather(kernel.choice_starts, np.flatnonzero(earning))
        q = induction.look_ahead(choices)
        induction.keep_only(earning, q[_best(q, starts, search, margins)[0]])
    numerators = induction.scalars(vectors.only(wanted, induction.numerators))
    return Outcome(numerators, denominator=induction.scale, margins=tuple(margins))
