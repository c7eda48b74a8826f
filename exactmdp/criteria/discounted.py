"""Discounted reward: V = r + γ P V (Puterman, Markov Decision Processes, chapter 6)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from flint import fmpq

from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.printing import exact_text, short_text
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.shared.discounts import (
    discounted_optimum,
    factor_of_rate,
    read_discount,
    within_unit_interval,
)
from exactmdp.criteria.shared.equations import Bellman
from exactmdp.documents.blocks import Block
from exactmdp.errors import ExactMDPError
from exactmdp.linear import systems
from exactmdp.markov.kernel import Kernel
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.solvers.backward_induction import Step, value_iteration
from exactmdp.solvers.levels import Level
from exactmdp.solvers.outcomes import LinearSolution, Outcome, Search
from exactmdp.solvers.tangents import Basepoint, Sides, Tangent
from exactmdp.typing import NumberLike


@dataclass(frozen=True)
class Discounted(Criterion):
    """The expected sum of rewards, the one at step t = 0, 1, ... weighted by `discount ** t`.

    Parameters
    ----------
    discount : NumberLike
        At least 0 and less than 1, or a name to keep it free.
    rate : NumberLike, optional
        In place of `discount`: a rate such as `"3%"`, which is a discount of 1/(1 + rate).

    Examples
    --------
    >>> import exactmdp as em
    >>> em.solve(em.examples.repair(), em.Discounted("9/10")).values
    {'good': 500/23, 'belt': 408/23, 'engine': 220/23}
    >>> em.solve(em.examples.repair(), em.Discounted("gamma")).breakpoints
    [51/43 - 3*sqrt(31)/43]
    """

    discount: NumberLike | None = None
    """As given."""
    rate: NumberLike | None = field(default=None, kw_only=True)
    """As given."""

    formula_fields = ("discount", "rate")
    is_continuous = defers = True

    def __post_init__(self) -> None:
        if (self.discount is None) == (self.rate is None):
            raise ExactMDPError(
                "give a discount, such as '9/10', or else a rate, such as rate='3%'"
            )
        _ = self._factor

    @property
    def _factor(self) -> Scalar:
        if self.rate is not None:
            return factor_of_rate(self.rate)
        return read_discount(self.discount, one_allowed=False)

    def describe(self, noun: str = "reward") -> str:
        return f"discounted {noun} (discount {short_text(self._factor)})"

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        chain = model.kernel.mixing(require_stationary(policy))
        level = Level.discounted(model.kernel, chain, self._factor)
        return Outcome(level.numerators, level.denominator)

    def optimise(self, model: Definition, search: Search) -> Outcome:
        return discounted_optimum(model.kernel, self._factor, search)

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        return model.kernel.look_ahead(outcome.values, self._factor)

    def tied_policies_are_optimal(self, direction: int) -> bool:
        return True

    def constraints(self) -> list[Constraint]:
        return within_unit_interval(self._factor)

    def optimality_equations(self, model: Definition, direction: int) -> Iterable[Block]:
        return Bellman(model, model.kernel, self._factor).optimality(direction)

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        chain = model.kernel.mixing(require_stationary(policy))
        return Bellman(model, chain, self._factor).solved(outcome.values)

    def value_iteration(self, kernel: Kernel, sweeps: int, direction: int) -> list[Step]:
        return value_iteration(kernel, sweeps, self._factor, direction)

    def slopes(self, tangent: Tangent) -> Sides:
        # dV = d(r + γ P) V + γ P dV, which is a discounted problem again.
        base, factor = tangent.base, tangent.base.value(self._factor)
        kernel = replace(
            base.numeric.kernel, rewards=tangent.q_slopes(base.best.values, self._factor)
        )
        return tangent.sides(
            lambda search: discounted_optimum(kernel, factor, search, base.best.tied[0]).values
        )

    def slopes_at(self, tangent: Tangent, states: Indices) -> Vector | None:
        # A state's discounted visits to the others serve every parameter.
        if (base := tangent.base).has_ties:
            return None
        rewards = tangent.q_slopes(base.best.values, self._factor)[base.choices]
        moved = vectors.nonzero(rewards)
        visits = (base.once(_visits, state, base.value(self._factor)) for state in states.tolist())
        return vectors.vector(
            sum(own[moved] * rewards[moved], ZERO) / scale for own, scale in visits
        )

    def claim(self, model: Definition) -> dict[str, object]:
        return {"type": "discounted", "discount": exact_text(self._factor)}

    def linear_program(self, model: Definition, direction: int) -> LinearSolution:
        # Minimise α·v subject to v(s) ≥ r(s, a) + γ p(s, a)·v (Puterman, section 6.9).
        kernel, start, best = model.kernel, model.start, self.optimise(model, Search(direction))
        uniform = vectors.filled(kernel.size, fmpq(1, kernel.size))
        weights = uniform if start is None else start.dense()[0]
        flow = kernel.following(best.choices[0]).transitions.scaled(self._factor).transposed()
        dual = vectors.filled(kernel.choice_count)
        dual[best.choices[0]] = systems.solve(flow, weights)
        return LinearSolution(
            sum(weights * best.values, ZERO), best.values, dual, self._factor, weights
        )


def _visits(base: Basepoint, state: int, discount: Scalar) -> tuple[Vector, Scalar]:
    chain = base.numeric.kernel.following(base.choices)
    flow = chain.transitions.scaled(discount).transposed()
    return systems.solve_unreduced(flow, vectors.indicator(vectors.marked(chain.size, state)))
