"""A finite horizon: the reward of a fixed number of steps."""

from __future__ import annotations

import numbers
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import Symbols, read_scalar
from exactmdp.algebra.text.printing import short_text
from exactmdp.arrays import vectors
from exactmdp.arrays.vectors import Vector
from exactmdp.criteria.base import Criterion, Outcome, Search
from exactmdp.criteria.discounting import read_discount, within_unit_interval
from exactmdp.errors import ExactMDPError, TooLargeError, counted, located, quoted
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import checked_substitution
from exactmdp.model.parameters import Values, defined
from exactmdp.model.policies import Schedule
from exactmdp.progress import checkpoint
from exactmdp.solvers.backward_induction import Induction, Step, best_over_steps

MAX_STEPS = 1_000_000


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
        result, given = vectors.filled(model.kernel.size), np.zeros(model.kernel.size, dtype=bool)
        for state, reward in self._final({}).items():
            with located("terminal rewards"):
                states = model.select([state])
                if any(earlier != reward for earlier in result[states & given]):
                    raise ExactMDPError(f"a state of {state!r} already has another one; keep one")
                result[states], given[states] = reward, True
        return result

    def describe(self, noun: str = "reward") -> str:
        discounted = "" if self.factor == ONE else f" (discount {short_text(self.factor)})"
        return f"{noun} over {counted(self.steps, 'step')}{discounted}"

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
            q = induction.look_ahead()
            induction.numerators = policy[step].dot(q) if isinstance(policy, tuple) else q
            if trace is not None:
                trace.append(induction.step(induction.numerators, np.arange(kernel.size)))
        return induction.outcome()

    def optimise(self, model: Definition, search: Search) -> Outcome:
        return best_over_steps(
            model.kernel, self.steps, self.factor, self.final_values(model), search
        )

    def signature(self, outcome: Outcome) -> list[Hashable]:
        # Later steps can differ in states that the first step's values do not depend on.
        return [*self.answer(outcome), *(tied.tobytes() for tied in outcome.tied)]

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        if self.steps == 0 or outcome.following is None:
            return outcome.values[model.kernel.owners]
        return model.kernel.look_ahead(vectors.vector(outcome.following), self.factor)
