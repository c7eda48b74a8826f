"""PRISM's built-in functions on exact scalars."""

from __future__ import annotations

from collections.abc import Callable

from flint import fmpq

from exactmdp.algebra import constants
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text import functions
from exactmdp.errors import ExactMDPError, listed

INFINITE_OPERAND = "an infinite value is used in arithmetic"


def number(value: Scalar | float) -> Scalar:
    """The value, which may be irrational but holds no parameter."""
    if isinstance(value, float):
        raise ExactMDPError(INFINITE_OPERAND)
    if not constants.is_number(value):
        raise ExactMDPError(
            f"the parameter {listed(constants.parameters_in([value]))} stands in a guard, a "
            "comparison or an integer, which is not supported; give it a value"
        )
    return value


ROUNDINGS: dict[str, Callable[[Scalar], fmpq]] = {
    "floor": lambda x: fmpq(constants.floor(x)),
    "ceil": lambda x: -fmpq(constants.floor(-x)),
    "round": lambda x: fmpq(constants.floor(x + fmpq(1, 2))),
}


def power(base: Scalar, exponent: Scalar) -> Scalar:
    return functions.power(number(base) if isinstance(base, float) else base, number(exponent))


def whole_power(base: Scalar, exponent: Scalar) -> Scalar:
    if constants.sign_of(number(exponent)) < 0:
        raise ExactMDPError("an integer has a negative exponent; write the base as 2.0, not 2")
    return power(base, exponent)


def logarithm(value: Scalar, base: Scalar) -> Scalar:
    return functions.call("log", number(value), number(base))
