"""The best value under bounds, as a criterion with a single value.

That way a bound with a parameter is split into pieces like any other optimum.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from flint import fmpq

from exactmdp.algebra.constants import is_number, parameters_in, sign_of
from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.real.order import AtPoint
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.decimals import decimal_text
from exactmdp.algebra.text.printing import is_readable, short_text
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.criteria.base import Criterion
from exactmdp.errors import InfeasibleError, listed
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import checked_substitution
from exactmdp.model.mdp import MDP, model_of
from exactmdp.model.parameters import Values
from exactmdp.problem import Problem
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.programs import Corner, Measure, OccupationProgram
from exactmdp.tradeoffs.bounds import Bound
from exactmdp.tradeoffs.mixtures import Mixture, best_mixture
from exactmdp.tradeoffs.randomising import stationary_weights


def measure_of(model: Definition, criterion: Criterion, sign: int, is_own: bool = False) -> Measure:
    """For the reward in use, which must hold only fractions."""
    what = "trade-off between rewards"
    model.require_without_intervals(what)
    problem = Problem.to_solve(model_of(model, MDP), criterion).require_field(what)
    return Measure(problem.require_fractions(what).exact_model, sign, is_own)


@dataclass(frozen=True, eq=False, kw_only=True)
class Bounded(Outcome):
    mixture: Mixture
    floors: Sequence[Scalar]
    program: OccupationProgram

    @cached_property
    def weights(self) -> Sparse | None:
        """`None` if the best needs memory."""
        return stationary_weights(self.program, self.mixture, self.floors)


@dataclass(frozen=True, eq=False)
class Constrained(Criterion):
    inner: Criterion
    measures: Sequence[Measure]
    bounds: Sequence[Bound]
    program: OccupationProgram
    known: list[Corner] = field(default_factory=list)
    """The policies met so far, which serve at every value of the bounds."""

    takes_durations, needs_rewards = True, False

    @classmethod
    def of(cls, objective: Problem, bounds: Sequence[Bound]) -> Constrained:
        inner = objective.criterion
        measures = [measure_of(objective.model, inner, objective.direction, True)]
        measures += [measure_of(bound.model, inner, bound.sign) for bound in bounds]
        return cls(inner, measures, bounds, inner.occupation_program(measures))

    def describe(self, noun: str = "reward") -> str:
        return self.inner.describe(noun)

    def optimise(self, model: Definition, search: Search) -> Outcome:
        floors = [bound.level * bound.sign for bound in self.bounds]
        found = best_mixture(self.program, floors, search.order, self.known)
        value = found.values[0] * search.direction if found.shares else -math.inf * search.direction
        return Bounded(
            vectors.vector([value]),
            margins=found.margins,
            mixture=found,
            floors=floors,
            program=self.program,
        )

    def signature(self, outcome: Outcome) -> list[Hashable]:
        assert isinstance(outcome, Bounded)
        shares = [outcome.mixture.shares.get(corner, ZERO) for corner in self.known]
        while shares and not shares[-1]:  # more policies may be known by the next outcome
            shares.pop()
        return [*self.formulas(outcome), *shares]

    def scalars(self) -> list[Scalar]:
        return [bound.level for bound in self.bounds]

    def substituted(self, values: Values) -> Self:
        levels = (checked_substitution(bound.level, values) for bound in self.bounds)
        return replace(self, bounds=[b._replace(level=x) for b, x in zip(self.bounds, levels)])

    def infeasibility(self) -> InfeasibleError:
        """Names the first bound that cannot be met beside those before it."""
        for count, bound in enumerate(self.bounds):
            # Each program has only what it needs, as it leaves out policies that make one infinite.
            for others in ([], self.bounds[:count]):
                measures = [self.measures[count + 1], *self.measures[1 : len(others) + 1]]
                floors = [other.level * other.sign for other in others]
                found = best_mixture(self.inner.occupation_program(measures), floors, AtPoint(), [])
                beside = f" with {listed(dict.fromkeys(b.text for b in others))}" * bool(others)
                if not found.shares:
                    return InfeasibleError(f"{bound.quantity} is infinite for every policy{beside}")
                if sign_of(found.values[0] - bound.level * bound.sign) < 0:
                    end, best = "most" if bound.sign > 0 else "least", found.values[0] * bound.sign
                    return InfeasibleError(
                        f"no policy has {bound.text}{beside}; the {end} "
                        f"{bound.quantity} that can be had is {number_text(best)}"
                    )
        return InfeasibleError("every policy that meets the bounds has an infinite value")

    def prices(self, outcome: Bounded) -> Sequence[fmpq]:
        """At a kink, only the first bound's is that of relaxing; so each is put first."""
        mixture, floors, places = outcome.mixture, outcome.floors, range(len(outcome.floors))
        slack = sum(value != floor for value, floor in zip(mixture.values[1:], floors))
        if len(floors) < 2 or parameters_in(floors) or len(mixture.shares) + slack > len(floors):
            return mixture.prices
        orders = ([first, *(other for other in places if other != first)] for first in places)
        return [
            best_mixture(
                self.program.only([0, *(i + 1 for i in own)]),
                [floors[i] for i in own],
                AtPoint(),
                [],
            ).prices[0]
            for own in orders
        ]


def number_text(value: Scalar) -> str:
    """For a message: exactly if that is short, and with its decimal."""
    if is_number(value) and not is_readable(value):
        return f"about {decimal_text(value)}"
    is_plain = not is_number(value) or (isinstance(value, fmpq) and value.q == 1)
    return short_text(value) + ("" if is_plain else f" ({decimal_text(value)})")
