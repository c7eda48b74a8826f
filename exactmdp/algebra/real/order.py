"""Orders on scalars: a formula is positive if it is positive at a chosen point."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cmp_to_key
from typing import Protocol

import numpy as np
from flint import fmpq

from exactmdp.algebra.polynomials import to_univariate
from exactmdp.algebra.rationals import sign
from exactmdp.algebra.real.roots import Real, Root
from exactmdp.algebra.scalars import Point, RationalFunction, Scalar, value_at
from exactmdp.arrays import vectors
from exactmdp.arrays.vectors import Indices, Vector


class Order(Protocol):
    def measure(self, value: Scalar) -> fmpq:
        """A rational with the sign of `value`."""


@dataclass(frozen=True)
class AtPoint:
    point: Point = field(default_factory=dict)

    def measure(self, value: Scalar) -> fmpq:
        return value_at(value, self.point)


@dataclass(frozen=True)
class AtRoot:
    """For formulas in a single parameter, at an irrational value of it."""

    root: Root

    def measure(self, value: Scalar) -> fmpq:
        if not isinstance(value, RationalFunction):
            return value
        top, bottom = to_univariate(value.numerator), to_univariate(value.denominator)
        return fmpq(self.root.sign_of(top) * self.root.sign_of(bottom))


def order_at(name: str, number: Real) -> Order:
    return AtRoot(number) if isinstance(number, Root) else AtPoint({name: number})


def measured(order: Order, values: Vector) -> Vector:
    return values if vectors.is_numeric(values) else vectors.mapped(order.measure, values)


def sort_keys(order: Order, values: Vector) -> Vector:
    """Objects that compare as `values` do in the order."""
    if isinstance(order, AtRoot) and not vectors.is_numeric(values):
        return vectors.mapped(cmp_to_key(lambda a, b: sign(order.measure(a - b))), values)
    return measured(order, values)


def signs(numbers: Vector) -> Indices:
    return np.fromiter(map(sign, numbers.tolist()), dtype=np.int8, count=len(numbers))
