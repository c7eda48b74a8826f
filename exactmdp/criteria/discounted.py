"""Discounted reward: V = r + γ P V."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.algebra.text.inputs import Symbols
from exactmdp.algebra.text.printing import short_text
from exactmdp.arrays import denominators
from exactmdp.arrays.vectors import Indices, Mask, Vector
from exactmdp.criteria.base import Criterion, Outcome, Search
from exactmdp.criteria.discounting import factor_of_rate, read_discount, within_unit_interval
from exactmdp.errors import ExactMDPError
from exactmdp.linear import systems
from exactmdp.markov.kernel import Kernel
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import checked_substitution
from exactmdp.model.parameters import Values
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.solvers.levels import Level
from exactmdp.solvers.policy_iteration import iterate
from exactmdp.solvers.warm_start import warm_start


@dataclass(frozen=True)
class Discounted(Criterion):
    """The expected sum of rewards, the one at step t = 0, 1, ... weighted by `discount ** t`.

    A `rate` in its place, such as `"3%"`, is a discount of 1/(1 + rate).
    """

    discount: Any = None
    rate: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if (self.discount is None) == (self.rate is None):
            raise ExactMDPError(
                "give a discount, such as '9/10', or else a rate, such as rate='3%'"
            )
        self.symbols()

    def _read(self, symbols: Symbols) -> Scalar:
        if self.rate is not None:
            return factor_of_rate(self.rate, symbols)
        return read_discount(self.discount, symbols, one_allowed=False)

    @property
    def factor(self) -> Scalar:
        return self._read({})

    def describe(self, noun: str = "reward") -> str:
        return f"discounted {noun} (discount {short_text(self.factor)})"

    def scalars(self) -> list[Scalar]:
        return [self.factor]

    def symbols(self) -> Symbols:
        found: Symbols = {}
        self._read(found)
        return found

    def constraints(self) -> list[Constraint]:
        return within_unit_interval(self.factor)

    def substituted(self, values: Values) -> Discounted:
        return Discounted(checked_substitution(self.factor, values))

    def level(self, kernel: Kernel, chain: Kernel) -> Level:
        factor = self.factor
        values, denominator = systems.solve_unreduced(
            chain.transitions.scaled(factor), chain.rewards
        )
        if isinstance(denominator, RationalFunction):
            # Only a reduced denominator is sure to have no zero in the domain, as margins need.
            values, denominator = denominators.divided(values, denominator), ONE
        return Level(values, kernel.rewards, factor, denominator=denominator)

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        level = self.level(model.kernel, model.kernel.mixing(require_stationary(policy)))
        return Outcome(level.numerators, denominator=level.denominator)

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel = model.kernel

        def evaluate_policy(choices: Indices, candidates_left: Mask) -> list[Level]:
            return [self.level(kernel, kernel.following(choices))]

        start = warm_start(kernel, self.factor, search)
        best = iterate(kernel, evaluate_policy, start, kernel.every_choice(), search)
        return Outcome(
            best.levels[0].numerators,
            denominator=best.levels[0].denominator,
            choices=(best.choices,),
            tied=(best.tied[0],),
            margins=best.margins,
        )

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        return model.kernel.look_ahead(outcome.values, self.factor)
