"""A finite horizon: the reward of a fixed number of steps, by backward induction."""

from __future__ import annotations

import numbers
from collections import deque
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.printing import exact_text, short_text
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.comparisons import absolute
from exactmdp.arrays.denominators import OverDenominator, divided
from exactmdp.arrays.types import Vector
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.shared.discounts import read_discount, within_unit_interval
from exactmdp.criteria.shared.equations import BEST, Bellman
from exactmdp.documents import columns
from exactmdp.documents.blocks import Block, Paragraph
from exactmdp.errors import ExactMDPError, TooLargeError, counted, located, quoted
from exactmdp.markov.kernel import Kernel
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule
from exactmdp.progress import checkpoint
from exactmdp.solvers.backward_induction import Step, steps_back
from exactmdp.solvers.deferred_induction import DeferredInduction
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.tangents import Sides, Tangent
from exactmdp.typing import MappingLike, NumberLike

MAX_STEPS = 1_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class _TwoSteps(Outcome):
    following: OverDenominator
    """The values after the first step."""


@dataclass(frozen=True)
class FiniteHorizon(Criterion):
    """The expected reward of some decisions, and then of the state in which they end.

    The best action may depend on the step; `policy.steps` of a solution has them all.

    Parameters
    ----------
    steps : int
        From 0 to 1,000,000.
    discount : NumberLike, default 1
        From 0 to 1.
    terminal_rewards : mapping, optional
        By state or label; 0 where missing.

    Examples
    --------
    >>> import exactmdp as em
    >>> best = em.solve(em.examples.repair(), em.FiniteHorizon(5))
    >>> best.values["good"]
    1600535/104976
    >>> [policy["engine"] for policy in best.policy.steps]
    ['repair', 'repair', 'wait', 'wait', 'wait']
    """

    steps: int
    """As given."""
    discount: NumberLike = 1
    """As given."""
    terminal_rewards: MappingLike[NumberLike] | None = field(default=None, hash=False)
    """As given."""

    formula_fields = ("discount", "terminal_rewards")
    is_continuous = defers = True

    def __post_init__(self) -> None:
        if not isinstance(self.steps, numbers.Integral) or self.steps < 0:
            raise ExactMDPError(f"the horizon must be 0, 1, 2, ... steps, not {quoted(self.steps)}")
        if self.steps > MAX_STEPS:
            raise TooLargeError(f"the horizon is past the limit of {MAX_STEPS:,} steps")
        if not isinstance(self.terminal_rewards, Mapping | None):
            raise ExactMDPError("give terminal rewards as a mapping from state to reward")
        _ = self._factor
        with located("terminal rewards"):
            self.symbols()

    @property
    def _factor(self) -> Scalar:
        return read_discount(self.discount, one_allowed=True)

    def _final_values(self, model: Definition) -> Vector:
        result, given = vectors.filled(model.kernel.size), np.zeros(model.kernel.size, dtype=bool)
        for state, written in (self.terminal_rewards or {}).items():
            with located("terminal rewards"):
                states, reward = model.select([state]), read_scalar(written, {})
                if any(earlier != reward for earlier in result[states & given]):
                    raise ExactMDPError(f"a state of {state!r} already has another one; keep one")
                result[states], given[states] = reward, True
        return result

    def _steps_back(
        self, model: Definition, policy: Schedule | None, search: Search
    ) -> Iterator[Step]:
        by_step = policy if isinstance(policy, tuple) else ()
        if isinstance(policy, tuple) and len(policy) != self.steps:
            raise ExactMDPError(
                f"the policy has {counted(len(policy), 'step')} but the horizon is {self.steps}"
            )
        kernel, final = _kernel_under(model, policy), self._final_values(model)
        if kernel.is_deferred:
            return iter(DeferredInduction(kernel, self.steps, self._factor, final, search, by_step))
        return steps_back(kernel, self.steps, self._factor, final, search, by_step)

    def _outcome(self, model: Definition, last: Iterable[Step], **policy: Any) -> Outcome:
        """From the last two steps back, or fewer if the horizon is shorter."""
        values = [OverDenominator(self._final_values(model), ONE)] * 2
        *_, following, first = *values, *(step.unreduced() for step in last)
        return _TwoSteps(first.numerators, first.denominator, following=following, **policy)

    def describe(self, noun: str = "reward") -> str:
        discounted = "" if self._factor == ONE else f" (discount {short_text(self._factor)})"
        return f"{noun} over {counted(self.steps, 'step')}{discounted}"

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        return self._outcome(model, deque(self._steps_back(model, policy, Search()), 2))

    def optimise(self, model: Definition, search: Search) -> Outcome:
        last, choices, tied, margins = deque[Step](maxlen=2), [], [], []
        for step in self._steps_back(model, None, search):
            last.append(step)
            choices.append(step.choices)
            tied.append(step.tied)
            margins += step.margins
            if search.trace is not None:
                search.trace.append(step)
        return self._outcome(
            model, last, choices=(*choices[::-1],), tied=(*tied[::-1],), margins=(*margins,)
        )

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        assert isinstance(outcome, _TwoSteps)
        following = outcome.following
        if self.steps == 0:
            return outcome.values[model.kernel.owners]
        return model.kernel.look_ahead(
            divided(following.numerators, following.denominator), self._factor
        )

    @property
    def horizon(self) -> int:
        return self.steps

    @property
    def needs_rewards(self) -> bool:
        return not self.terminal_rewards

    def tied_policies_are_optimal(self, direction: int) -> bool:
        return True

    def validate(self, model: Definition) -> None:
        model.select([state for state, _ in (self.terminal_rewards or {}).items()])

    def constraints(self) -> list[Constraint]:
        return within_unit_interval(self._factor) + super().constraints()

    def signature(self, outcome: Outcome) -> list[Hashable]:
        # Later steps can differ in states that the first step's values do not depend on.
        return [*self.formulas(outcome), *(tied.tobytes() for tied in outcome.tied)]

    def optimality_equations(self, model: Definition, direction: int) -> Iterable[Block]:
        return self._recursion(model, model.kernel, BEST[direction])

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        return self._recursion(model, _kernel_under(model, policy), "policy's mean")

    def _recursion(self, model: Definition, kernel: Kernel, best: str) -> Iterator[Block]:
        yield Paragraph(f"With W the values one step later, V(s) is the {best} of these values Q:")
        yield Bellman(model, kernel, self._factor, "W").table()
        yield Paragraph("After the last step, the values are:")
        yield columns.state_table(model, columns.value_columns("V", self._final_values(model)))

    def slopes(self, tangent: Tangent) -> Sides:
        base, kernel = tangent.base, tangent.base.numeric.kernel
        final, factor = self._final_values(base.symbolic), base.value(self._factor)

        def best_slopes(search: Search) -> Vector:
            values, slopes = vectors.mapped(base.value, final), vectors.mapped(tangent.slope, final)
            for step in reversed(range(self.steps)):
                checkpoint()
                change = (
                    tangent.q_slopes(values, self._factor) + kernel.transitions.dot(slopes) * factor
                )
                if isinstance(base.policy, tuple):
                    weights, q = base.policy[step], kernel.look_ahead(values, factor)
                    here = weights.with_entries(vectors.mapped(base.value, weights.entries))
                    moving = weights.with_entries(vectors.mapped(tangent.slope, weights.entries))
                    values, slopes = here.dot(q), here.dot(change) + moving.dot(q)
                else:
                    tied = base.best.tied[step]
                    best_of = np.maximum if search.direction > 0 else np.minimum
                    starts = indexing.starts_of(tied)[kernel.choice_starts[:-1]]
                    slopes = best_of.reduceat(change[tied], starts)
                    values = kernel.following(base.best.choices[step]).look_ahead(values, factor)
            return slopes

        return tangent.sides(best_slopes)

    def gaps(
        self, model: Definition, best: Outcome, direction: int, steps: Collection[int]
    ) -> dict[int, Vector]:
        times = reversed(range(min(steps), self.steps))
        return {
            t: absolute(step.values()[model.kernel.owners] - step.q_values())
            for t, step in zip(times, self._steps_back(model, None, Search(direction)))
            if t in steps
        }

    def claim(self, model: Definition) -> dict[str, object]:
        final = columns.by_state(model, self._final_values(model))
        factor = exact_text(self._factor)
        return {"type": "horizon", "steps": int(self.steps), "discount": factor, "final": final}

    def values_by_step(self, model: Definition, policy: Schedule) -> list[Vector]:
        values = [step.values() for step in self._steps_back(model, policy, Search())]
        return [*values[::-1], self._final_values(model)]


def _kernel_under(model: Definition, policy: Schedule | None) -> Kernel:
    """The policy's chain, if it is the same at every step."""
    return (
        model.kernel if policy is None or isinstance(policy, tuple) else model.kernel.mixing(policy)
    )
