"""What a solver is asked, and what it gives back."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.order import AtPoint, InInterval, Order
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.arrays.deferred import recipe_in
from exactmdp.arrays.denominators import OverDenominator, divided
from exactmdp.arrays.types import Indices, Mask, Vector


class Margin(NamedTuple):
    """A formula whose sign a decision rested on. The denominator has no zero in the domain."""

    numerator: Scalar
    denominator: Scalar


def margins_of(numerators: Vector, denominator: Scalar = ONE) -> list[Margin]:
    """The distinct ones among these fractions that depend on a parameter."""
    if recipe_in(numerators):
        return []
    varying = isinstance(denominator, RationalFunction)
    tops = (x for x in numerators.tolist() if type(x) is RationalFunction or (varying and x))
    return [Margin(top, denominator) for top in dict.fromkeys(tops)]


@dataclass(frozen=True)
class Search:
    """How to optimise."""

    direction: int = 1
    """1 to maximise, -1 to minimise."""
    order: Order = field(default_factory=AtPoint)
    """How formulas are compared: by their values at one point of the parameters."""
    start: Indices | None = None
    """A choice for each state, from which to improve."""
    trace: list[Any] | None = None
    """If given, the solver appends a record of each of its rounds or steps."""

    @property
    def is_for_piece(self) -> bool:
        """Whether it is for one of the pieces along a single parameter."""
        return isinstance(self.order, InInterval)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A criterion's answer, by state index. A criterion that finds more has a subclass."""

    numerators: Vector
    """The values times `denominator`."""
    denominator: Scalar = ONE
    choices: tuple[Indices, ...] = ()
    """The optimal policy, as a choice for each state; with a finite horizon, one for each step."""
    tied: tuple[Mask, ...] = ()
    """Likewise, every choice whose Q-value is the best."""
    margins: tuple[Margin, ...] = ()
    """The answer holds wherever each of these keeps its sign."""

    @cached_property
    def values(self) -> Vector:
        return divided(self.numerators, self.denominator)

    @property
    def each_value(self) -> Vector | OverDenominator:
        """For reading a few values without reducing all, which can cost more than solving."""
        if recipe_in(self.numerators):
            return self.numerators
        return OverDenominator(self.numerators, self.denominator)

    def has_values_of(self, other: Outcome) -> bool:
        """Whether the values are the same, which does not need their lowest terms."""
        pairs = zip(self.numerators.tolist(), other.numerators.tolist())
        if self.denominator == other.denominator:
            return all(a == b for a, b in pairs)
        return all(
            a == b
            if isinstance(a, float) or isinstance(b, float)
            else a * other.denominator == b * self.denominator
            for a, b in pairs
        )

    def quantity(self, name: str) -> Vector:
        """One of the criterion's `quantities`."""
        vector: Vector = getattr(self, name)
        return vector


class LinearSolution(NamedTuple):
    """The optimum of a criterion's linear program and of its dual."""

    value: Scalar
    primal: Vector
    dual: Vector
    """The occupation measure of an optimal policy, by choice."""
    discount: Scalar = ONE
    weights: Vector | None = None
    """Of the states in the objective; `None` if the objective is a variable of its own, ρ."""
    notes: tuple[str, ...] = ()
