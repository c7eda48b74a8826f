"""Answers that may be infinite. `math.inf` and `math.nan` are only markers, never computed with."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.rationals import ZERO, sign
from exactmdp.algebra.scalars import Point, RationalFunction, Scalar, value_at


@dataclass(frozen=True)
class BySign:
    """Infinite with the sign of `rate`, and `finite` where the rate is 0."""

    rate: RationalFunction
    finite: Scalar


type Value = Scalar | float | BySign | Analytic
type Number = fmpq | float
"""A rational, or one of the markers."""


def infinite_unless_zero(direction: int, finite: Scalar) -> Scalar | float:
    return direction * math.inf if direction else finite


def extended_at(value: Value, point: Point) -> Scalar | float:
    if isinstance(value, BySign):
        direction = sign(value_at(value.rate, point))
        return infinite_unless_zero(direction, value_at(value.finite, point))
    assert not isinstance(value, Analytic)
    return value if isinstance(value, float) else value_at(value, point)


def difference(first: Number, second: Number) -> Number:
    """Equal infinities differ by 0, and `nan` is infinitely far from anything."""
    if not isinstance(first, float) and not isinstance(second, float):
        return first - second
    a, b = (x if isinstance(x, float) else 0.0 for x in (first, second))
    return ZERO if a == b else -math.inf if a < b else math.inf


def weighted_total(weights: Iterable[Scalar | int], values: Iterable[Value]) -> Any:
    """The weighted sum; `nan` if it has unlike infinities. Weights are not negative."""
    terms = [(weight, value) for weight, value in zip(weights, values) if weight]
    special = {value for _, value in terms if isinstance(value, float | BySign)}
    if special:
        return next((end for end in (math.inf, -math.inf) if special == {end}), math.nan)
    finite: list[Any] = [value for _, value in terms]
    return sum((value * weight for value, (weight, _) in zip(finite, terms)), ZERO)
