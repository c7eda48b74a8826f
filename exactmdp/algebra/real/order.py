"""Orders on scalars: a formula is positive if it is positive at a chosen point."""

from dataclasses import dataclass, field
from typing import Protocol

from flint import fmpq

from exactmdp.algebra.constants import sign_of
from exactmdp.algebra.polynomials import to_univariate
from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.roots import Real, Root
from exactmdp.algebra.scalars import Point, RationalFunction, Scalar, value_at


class Order(Protocol):
    def measure(self, value: Scalar) -> fmpq:
        """A rational with the sign of `value`."""


@dataclass(frozen=True)
class AtPoint:
    """Without a point, it is the order of numbers, which may be irrational."""

    point: Point = field(default_factory=dict)

    def measure(self, value: Scalar) -> fmpq:
        if self.point:
            return value_at(value, self.point)
        return value if isinstance(value, fmpq) else fmpq(sign_of(value))


@dataclass(frozen=True)
class InInterval(AtPoint):
    """The order at a point, for a search that needs only the nearest roots between two ends."""

    low: fmpq = ONE
    high: fmpq = ONE


@dataclass(frozen=True)
class AtRoot:
    """For formulas in a single parameter, at an irrational value of it."""

    root: Root

    def measure(self, value: Scalar) -> fmpq:
        if not isinstance(value, RationalFunction):
            return value
        top, bottom = value.dense, to_univariate(value.denominator)
        return fmpq(self.root.sign_of(top) * self.root.sign_of(bottom))


def order_at(name: str, number: Real) -> Order:
    return AtRoot(number) if isinstance(number, Root) else AtPoint({name: number})
