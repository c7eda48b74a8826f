"""PRISM's built-in functions on exact scalars."""

from __future__ import annotations

import math
from collections.abc import Callable

from flint import fmpq

from exactmdp.algebra.scalars import Scalar, names_in
from exactmdp.algebra.text.parsing import checked_power
from exactmdp.errors import ExactMDPError, listed

INFINITE_OPERAND = "an infinite value is used in arithmetic"
_MAX_ROOT = 64


def number(value: Scalar | float) -> fmpq:
    if isinstance(value, float):
        raise ExactMDPError(INFINITE_OPERAND)
    if not isinstance(value, fmpq):
        raise ExactMDPError(
            f"the parameter {listed(names_in([value]))} stands in a guard, a comparison or an "
            "integer, which is not supported; give it a value"
        )
    return value


ROUNDINGS: dict[str, Callable[[fmpq], fmpq]] = {
    "floor": lambda x: fmpq(x.floor()),
    "ceil": lambda x: fmpq(x.ceil()),
    "round": lambda x: fmpq((x + fmpq(1, 2)).floor()),
}


def power(base: Scalar, exponent: Scalar) -> Scalar:
    times = number(exponent)
    if isinstance(base, float):
        number(base)
    if times.q == 1:
        return checked_power(base, times)
    value, degree = number(base), int(times.q)
    if value >= 0 and degree <= _MAX_ROOT:
        root = fmpq(value.p.root(degree), value.q.root(degree))
        if root**degree == value:
            return checked_power(root, fmpq(times.p))
    raise ExactMDPError("this power is not a fraction; write a parameter in its place")


def whole_power(base: Scalar, exponent: Scalar) -> Scalar:
    if number(exponent) < 0:
        raise ExactMDPError("an integer has a negative exponent; write the base as 2.0, not 2")
    return checked_power(base, exponent)


def _estimate(value: fmpq, base: fmpq) -> float:
    if value <= 0 or base <= 0 or base == 1:
        raise ExactMDPError("log needs a positive number, and a positive base other than 1")
    top, bottom = (math.log(int(x.p)) - math.log(int(x.q)) for x in (value, base))
    return top / (bottom or 1e-300)


def logarithm(value: Scalar, base: Scalar) -> fmpq:
    x, b = number(value), number(base)
    estimate = _estimate(x, b)
    for degree in range(1, 13):
        times = round(estimate * degree)
        if abs(times - estimate * degree) < 1e-6 and checked_power(b, fmpq(times)) == checked_power(
            x, fmpq(degree)
        ):
            return fmpq(times, degree)
    raise ExactMDPError("this logarithm is not a fraction; use it inside floor, ceil or round")


def rounded_logarithm(rounding: str, value: Scalar, base: Scalar) -> fmpq:
    """Decided by comparing powers, so the logarithm itself may be irrational."""
    x, b = number(value), number(base)
    halves = round(2 * _estimate(x, b))
    if b < 1:
        x, b = 1 / x, 1 / b
    while number(checked_power(b, fmpq(halves))) > x * x:
        halves -= 1
    while number(checked_power(b, fmpq(halves + 1))) <= x * x:
        halves += 1
    exact = b**halves == x * x
    return ROUNDINGS[rounding](fmpq(halves, 2) if exact else fmpq(2 * halves + 1, 4))
