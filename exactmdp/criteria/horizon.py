"""Finite horizon, by backward induction: V(t) = r + γ P V(t + 1)."""

from __future__ import annotations

import numbers
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra import arrays
from exactmdp.algebra.arrays import Indices, Mask, Vector
from exactmdp.algebra.domain import Constraint, Domain
from exactmdp.algebra.order import sort_keys
from exactmdp.algebra.quotients import Quotients
from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.reading import Symbols, read_scalar
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text import short_text
from exactmdp.criteria.base import Criterion, Margin, Outcome, Schedule, Search
from exactmdp.criteria.discounting import read_discount, within_unit_interval
from exactmdp.criteria.iteration import margins_of
from exactmdp.errors import ExactMDPError, TooLargeError, counted, located, quoted
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import checked_substitution
from exactmdp.model.parameters import Values, defined
from exactmdp.progress import checkpoint
from exactmdp.structure.kernel import Kernel
from exactmdp.structure.reachability import occupied_by_step

MAX_STEPS = 1_000_000


@dataclass(frozen=True, eq=False)
class Step:
    """One step back: each choice's worth, as numerators over a scale, and the best choices."""

    worth: Vector
    scale: Scalar
    choices: Indices


class Induction:
    """Values held as numerators over a growing scale, so that a step needs no gcd."""

    def __init__(self, kernel: Kernel, discount: Scalar, final: Vector) -> None:
        matrix = kernel.transitions.scaled(discount)
        numbers = [p for p in arrays.distinct(matrix.entries)[0] if isinstance(p, fmpq)]
        self._growth = fmpq(arrays.common_multiple(numbers, max_bits=256) or 1)
        self._matrix, self._rewards = matrix.scaled(self._growth), kernel.rewards
        self._paid = arrays.nonzero(kernel.rewards)
        self.numerators, self.scale = final, ONE
        self._before = final, ONE

    def look_ahead(self, choices: Indices | None = None) -> Vector:
        """Go back one step; the caller sets `numerators` from the worth of each choice."""
        self._before = self.numerators, self.scale
        self.scale *= self._growth
        matrix, rewards, paid = self._matrix, self._rewards, self._paid
        if choices is not None:
            matrix, rewards, paid = matrix.take(choices), rewards[choices], paid[choices]
        worth = matrix.dot(self.numerators)
        worth[paid] += rewards[paid] * self.scale
        return worth

    def outcome(self) -> Outcome:
        return Outcome(self.numerators, denominator=self.scale, following=Quotients(*self._before))


@dataclass(frozen=True)
class FiniteHorizon(Criterion):
    """The expected reward of `steps` decisions, and then of the state in which they end."""

    steps: int
    discount: Any = 1
    terminal_rewards: Mapping[Any, Any] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.steps, numbers.Integral) or self.steps < 0:
            raise ExactMDPError(f"the horizon must be 0, 1, 2, ... steps, not {quoted(self.steps)}")
        if self.steps > MAX_STEPS:
            raise TooLargeError(f"the horizon is past the limit of {MAX_STEPS:,} steps")
        if not isinstance(self.terminal_rewards, Mapping | None):
            raise ExactMDPError("give terminal rewards as a mapping from state to reward")
        self.symbols()

    @property
    def factor(self) -> Scalar:
        return read_discount(self.discount, {}, one_allowed=True)

    def _final(self, symbols: Symbols) -> dict[Any, Scalar]:
        with located("terminal rewards"):
            return {s: read_scalar(r, symbols) for s, r in (self.terminal_rewards or {}).items()}

    def final_values(self, model: Definition) -> Vector:
        result = arrays.filled(model.kernel.size)
        for state, reward in self._final({}).items():
            with located("terminal rewards"):
                result[model.select(state)] = reward
        return result

    def describe(self) -> str:
        discounted = "" if self.factor == ONE else f" (discount {short_text(self.factor)})"
        return f"reward over {counted(self.steps, 'step')}{discounted}"

    def scalars(self) -> list[Scalar]:
        return [self.factor, *self._final({}).values()]

    def symbols(self) -> Symbols:
        found: Symbols = {}
        read_discount(self.discount, found, one_allowed=True)
        self._final(found)
        return found

    def constraints(self) -> list[Constraint]:
        return within_unit_interval(self.factor) + defined(self.scalars())

    def substituted(self, values: Values) -> FiniteHorizon:
        final = {state: checked_substitution(r, values) for state, r in self._final({}).items()}
        return FiniteHorizon(self.steps, checked_substitution(self.factor, values), final)

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        return self.follow(model, policy)

    def follow(
        self, model: Definition, policy: Schedule | None, trace: list[Step] | None = None
    ) -> Outcome:
        if isinstance(policy, tuple) and len(policy) != self.steps:
            raise ExactMDPError(
                f"the policy has {counted(len(policy), 'step')} but the horizon is {self.steps}"
            )
        kernel = (
            model.kernel
            if policy is None or isinstance(policy, tuple)
            else model.kernel.mixing(policy)
        )
        induction = Induction(kernel, self.factor, self.final_values(model))
        for step in reversed(range(self.steps)):
            checkpoint("backward induction, step", self.steps - step, self.steps)
            worth = induction.look_ahead()
            induction.numerators = policy[step].dot(worth) if isinstance(policy, tuple) else worth
            if trace is not None:
                trace.append(Step(induction.numerators, induction.scale, np.arange(kernel.size)))
        return induction.outcome()

    def optimise(self, model: Definition, search: Search) -> Outcome:
        return best_over_steps(
            model.kernel, self.steps, self.factor, self.final_values(model), search
        )

    def signature(self, outcome: Outcome) -> list[Hashable]:
        # Later steps can differ in states that the first step's values do not depend on.
        return [*self.answer(outcome), *(tied.tobytes() for tied in outcome.tied)]

    def action_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        if self.steps == 0 or outcome.following is None:
            return outcome.values[model.kernel.owners]
        return model.kernel.look_ahead(arrays.vector(outcome.following), self.factor)


def _best(
    worth: Vector, starts: Indices, search: Search, margins: list[Margin]
) -> tuple[Indices, Mask]:
    """In each run of choices: the first of the best, and all that tie with it."""
    if len(worth) == len(starts) - 1:
        return starts[:-1], np.ones(len(worth), dtype=bool)
    scores, owners = sort_keys(search.order, worth), arrays.owners(starts)
    best_of = np.maximum if search.direction > 0 else np.minimum
    tied = scores == best_of.reduceat(scores, starts[:-1])[owners]
    winners = np.flatnonzero(tied)
    choices = winners[arrays.run_starts(owners[winners])[:-1]]
    if scores is not worth:
        margins += margins_of(worth - worth[choices][owners], ONE)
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
        worth = induction.look_ahead()
        best, equal = _best(worth, kernel.choice_starts, search, margins)
        choices.append(best)
        tied.append(equal)
        induction.numerators = worth[best]
        if search.trace is not None:
            search.trace.append(Step(worth, induction.scale, best))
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
    paid, earning = arrays.nonzero(kernel.rewards), arrays.nonzero(final)
    for step in reversed(range(steps)):
        checkpoint("backward induction, step", steps - step, steps)
        hopeful = kernel.owners[paid | kernel.may_enter(earning)]
        earning = arrays.marked(kernel.size, hopeful) & layers[min(step, len(layers) - 1)]
        choices, starts = arrays.gather(kernel.choice_starts, np.flatnonzero(earning))
        worth = induction.look_ahead(choices)
        induction.numerators = arrays.filled(kernel.size)
        induction.numerators[earning] = worth[_best(worth, starts, search, margins)[0]]
    values = arrays.divided(arrays.only(wanted, induction.numerators), induction.scale)
    return Outcome(values, margins=tuple(margins))
