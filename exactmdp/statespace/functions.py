"""PRISM's built-in functions on exact scalars."""

import math
from collections.abc import Callable

from flint import fmpq

from exactmdp.algebra import constants
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text import functions
from exactmdp.algebra.text.printing import short_text
from exactmdp.errors import ExactMDPError, listed
from exactmdp.statespace.syntax import AT_LEAST

INFINITE_OPERAND = "an infinite value stands where a finite one must"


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


def room_within(word: str, value: Scalar, bound: Scalar) -> Scalar:
    """How far a value is from passing its bound. A number that does is refused."""
    room = value - bound if word == AT_LEAST else bound - value
    if constants.known_sign(room) == -1:
        raise ExactMDPError(f"{short_text(value)} is not {word} {short_text(bound)}")
    return room


def with_infinity(symbol: str, first: Scalar | float, second: Scalar | float) -> Scalar | float:
    """Arithmetic in which at least one is infinite, so that only the other's sign counts."""
    a, b = (
        x
        if isinstance(x, float)
        else 0.0
        if symbol in "+-"
        else float(constants.sign_of(number(x)))
        for x in (first, second)
    )
    result = {"+": a + b, "-": a - b, "*": a * b, "/": a / b if b else math.nan}[symbol]
    if math.isnan(result):
        raise ExactMDPError(f"{symbol} has no value for these infinities")
    return result or fmpq(0)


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
