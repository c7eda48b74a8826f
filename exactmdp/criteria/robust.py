"""Any criterion, where nature picks the probabilities from intervals.

The answer is that of the criterion on the ordinary model of nature's pick, so nearly everything is
passed on to it.
"""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Self

from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.real.order import AtPoint
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays.types import Vector
from exactmdp.criteria.base import Criterion
from exactmdp.documents.blocks import Block, Paragraph
from exactmdp.model.definition import Definition
from exactmdp.model.parameters import Values
from exactmdp.model.policies import Schedule
from exactmdp.solvers.nature import Adversary
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.tangents import Tangent


@dataclass(frozen=True, eq=False, kw_only=True)
class _AgainstNature(Outcome):
    inner: Outcome
    model: Definition
    """With nature's pick; under a horizon, in its stages."""


def _parts(outcome: Outcome) -> tuple[Definition, Outcome]:
    assert isinstance(outcome, _AgainstNature)
    return outcome.model, outcome.inner


@dataclass(frozen=True, eq=False)
class Robust(Criterion):
    inner: Criterion
    is_friendly: bool
    direction: int
    """Of the goal."""

    def describe(self, noun: str = "reward") -> str:
        return f"{self.inner.describe(noun)}, in the {'best' if self.is_friendly else 'worst'} case"

    def _played(self, model: Definition, policy: Schedule | None, search: Search) -> Outcome:
        is_numeric = (
            not model.names and not parameters_in(self.scalars()) and search.order == AtPoint()
        )

        def solve(plain: Definition) -> Outcome:
            plain = plain.deferred if is_numeric else plain
            if policy is not None:
                return self.inner.evaluate(plain, policy, Domain())
            return self.inner.optimise(plain, replace(search, trace=None))

        sign = self.direction if self.is_friendly else -self.direction
        nature = Adversary(model, sign, search.order, [])
        found, picked = self.inner.against(nature, solve, policy, self.direction)
        if search.trace is not None:
            self.inner.optimise(picked, search)
        margins = *found.margins, *nature.margins
        picked = picked.deferred if is_numeric else picked
        return _AgainstNature(
            found.numerators,
            found.denominator,
            found.choices,
            found.tied,
            margins,
            inner=found,
            model=picked,
        )

    def optimise(self, model: Definition, search: Search) -> Outcome:
        return self._played(model, None, search)

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        return self._played(model, policy, Search())

    def evaluate_at(
        self, model: Definition, policy: Schedule, domain: Domain, search: Search
    ) -> Outcome:
        return self._played(model, policy, search)

    def model_behind(self, model: Definition, outcome: Outcome) -> Definition:
        return _parts(outcome)[0]

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        return self.inner.q_values(*_parts(outcome), domain)

    def variance(
        self, model: Definition, policy: Schedule, outcome: Outcome, domain: Domain
    ) -> Vector:
        raise self.refusal("variance", "nature may have several picks, whose variances differ")

    def values_by_step(self, model: Definition, policy: Schedule) -> list[Vector]:
        return self.inner.values_by_step(model, policy)

    def gaps(
        self, model: Definition, best: Outcome, direction: int, steps: Collection[int]
    ) -> dict[int, Vector]:
        return self.inner.gaps(*_parts(best), direction, steps)

    def signature(self, outcome: Outcome) -> list[Hashable]:
        picked, inner = _parts(outcome)
        # A pick lacks the branches that it sets to 0, so those are compared through their places.
        kernels = (stage.kernel.transitions for stage in picked.stages or [picked])
        picks = (x for own in kernels for x in (own.columns.tobytes(), *own.entries))
        return [*self.inner.signature(inner), *picks]

    def optimality_equations(self, model: Definition, direction: int) -> Iterable[Block]:
        case = "best" if self.is_friendly else "worst"
        yield Paragraph(
            f"Nature gives each outcome its lower end, and the rest to the {case} outcomes first. "
            "The numbers below are those of its pick against the final values."
        )
        yield from self.inner.optimality_equations(model, direction)

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        picked, inner = _parts(outcome)
        return self.inner.policy_equations(picked, policy, inner)

    def slopes(self, tangent: Tangent) -> None:
        return None

    def for_model(self, model: Definition) -> Criterion:
        return replace(self, inner=self.inner.for_model(model))

    def substituted(self, values: Values) -> Self:
        return replace(self, inner=self.inner.substituted(values))

    def scalars(self) -> list[Scalar]:
        return self.inner.scalars()

    def constraints(self) -> list[Constraint]:
        return self.inner.constraints()

    def validate(self, model: Definition) -> None:
        self.inner.validate(model)

    def tied_policies_are_optimal(self, direction: int) -> bool:
        return self.inner.tied_policies_are_optimal(direction)

    @property
    def is_continuous(self) -> bool:  # type: ignore[override]
        return self.inner.step_discount is not None and self.inner.is_continuous

    @property
    def horizon(self) -> int | None:
        return self.inner.horizon

    @property
    def needs_rewards(self) -> bool:
        return self.inner.needs_rewards
