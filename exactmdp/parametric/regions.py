"""Parts of the parameter domain, each with the outcome that holds on it."""

from dataclasses import dataclass, field
from typing import Any

lazy import sympy

from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.real.roots import Real, compare, rational_between
from exactmdp.algebra.scalars import Point
from exactmdp.algebra.text import symbolic
from exactmdp.algebra.text.inputs import Symbols
from exactmdp.algebra.text.symbolic import real_to_sympy, to_condition
from exactmdp.solvers.outcomes import Outcome


@dataclass(frozen=True)
class Interval:
    """Values of one parameter; `None` is an infinite end."""

    name: str
    low: Real | None
    high: Real | None
    has_low: bool = False
    has_high: bool = False

    @property
    def is_point(self) -> bool:
        return self.low is not None and self.high is not None and not compare(self.low, self.high)

    def holds(self, number: Real) -> bool:
        return (self.low is None or compare(number, self.low) >= (not self.has_low)) and (
            self.high is None or compare(self.high, number) >= (not self.has_high)
        )

    def contains(self, point: Point) -> bool:
        return self.holds(point[self.name])

    @property
    def sample(self) -> Point:
        """A point inside, unless it is a single point."""
        return {} if self.is_point else {self.name: rational_between(self.low, self.high)}

    def to_set(self) -> Any:
        low = -sympy.oo if self.low is None else real_to_sympy(self.low)
        high = sympy.oo if self.high is None else real_to_sympy(self.high)
        return sympy.Interval(low, high, not self.has_low, not self.has_high)

    def condition(self, symbols: Symbols, brief: bool = True) -> Any:
        variable = symbolic.symbol(self.name, symbols)
        if self.is_point and self.low is not None:
            return sympy.Eq(variable, symbolic.real_to_sympy(self.low))
        return symbolic.between(variable, self.low, self.high, self.has_low, self.has_high)


@dataclass(frozen=True)
class Conjunction:
    proved: tuple[Constraint, ...] = ()
    """Within the domain, the outcome holds wherever all of these do."""
    essential: tuple[Constraint, ...] = ()
    """Strict inequalities for the same set, less its boundary, with the redundant ones removed."""
    sample: Point = field(default_factory=dict, compare=False)
    """The point at which it was found."""

    def surrounds(self, point: Point) -> bool:
        """Whether the point is in the interior of the set's closure."""
        return all(c.holds(point) for c in self.essential if c.relation == ">")


@dataclass(frozen=True)
class Inequalities:
    """The union of some conjunctions. By default, the whole domain."""

    alternatives: tuple[Conjunction, ...] = (Conjunction(),)

    def contains(self, point: Point) -> bool:
        return any(all(c.holds(point) for c in part.proved) for part in self.alternatives)

    @property
    def sample(self) -> Point:
        return self.alternatives[0].sample

    def condition(self, symbols: Symbols, brief: bool = True) -> Any:
        parts = (part.essential if brief else part.proved for part in self.alternatives)
        return sympy.Or(*[to_condition(part, symbols) for part in parts])


type Region = Interval | Inequalities


@dataclass(frozen=True)
class Cell:
    region: Region
    outcome: Outcome


@dataclass(frozen=True)
class Partition:
    cells: tuple[Cell, ...]
    breakpoints: tuple[Real, ...] = ()
    complete: bool = True
    """Whether the cells are proved to cover the domain, apart perhaps from their boundaries."""
    notes: tuple[str, ...] = ()
    on_boundaries: frozenset[str] = frozenset()
    """Where the regions leave out their boundaries: the quantities that are continuous all the
    same, and so equal the best of the cells' formulas there."""

    @classmethod
    def whole(cls, outcome: Outcome) -> Partition:
        return cls((Cell(Inequalities(), outcome),))

    @property
    def is_whole(self) -> bool:
        """Whether one outcome holds throughout the domain."""
        region = self.cells[0].region
        unbounded = isinstance(region, Interval) or not region.alternatives[0].proved
        return self.complete and len(self.cells) == 1 and unbounded
