"""Numbers as decimals that are within one unit of their last digit."""

import math
import numbers
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

from flint import fmpq, fmpz

from exactmdp.algebra import constants
from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.algebra.simplification import simplified
from exactmdp.errors import ExactMDPError, TooLargeError, UndecidedError, quoted

MAX_DIGITS = 100_000
READABLE_DIGITS = 6
_MOST_WHOLE_DIGITS, _MOST_NINES = 15, 18


def checked_digits(digits: object) -> int:
    if not isinstance(digits, numbers.Integral) or isinstance(digits, bool) or int(digits) < 1:
        raise ExactMDPError(f"the number of digits must be 1, 2, 3, ..., not {quoted(digits)}")
    if int(digits) > MAX_DIGITS:
        raise TooLargeError(f"the number of digits is past the limit of {MAX_DIGITS:,}")
    return int(digits)


def bits_for(digits: int) -> int:
    """A ball with this many correct bits has a radius of under a quarter unit of the last digit."""
    return math.ceil(digits * math.log2(10)) + 4


def nearest(value: fmpq, digits: int) -> Decimal:
    """With that many significant digits, and within half a unit of the last."""
    if not value:
        return Decimal(0)
    top, bottom, ten = abs(value.p), value.q, fmpz(10)
    exponent = math.floor((top.bit_length() - bottom.bit_length() - 1) * math.log10(2)) - digits
    while True:  # the exponent starts too low
        a, b = (top, bottom * ten**exponent) if exponent >= 0 else (top * ten**-exponent, bottom)
        if len(text := str((2 * a + b) // (2 * b))) <= digits:
            return Decimal(f"{'-' * (value.p < 0)}{text}e{exponent}")
        exponent += 1


def short_of_one(found: Decimal, digits: int) -> Decimal:
    """0.99...9, for a number that rounds to ±1 but is smaller. It is within one unit too."""
    return Decimal(f"0.{'9' * digits}").copy_sign(found)


def to_decimal(value: Scalar | float | Analytic, digits: int) -> Decimal:
    """Of a number, or an infinity. What is smaller than 1 is never given as 1."""
    if isinstance(value, float):
        return Decimal(value)
    if isinstance(value, Analytic):
        return _of_enclosure(value, digits)
    centre = value
    if isinstance(centre, RationalFunction):
        centre = constants.midpoint(constants.enclosure(centre, bits_for(digits)))
    found = nearest(centre, digits)
    with suppress(UndecidedError):
        if found.copy_abs() == 1 and constants.sign_of(1 - value * int(found)) > 0:
            return short_of_one(found, digits)
    return found


def proved_digits(value: Analytic, most: int) -> int:
    """How many digits, up to `most`, its enclosures can prove."""
    accuracy = value.best_ball(bits_for(most)).rel_accuracy_bits()
    return max(0, min(most, math.floor((min(accuracy, 4 * MAX_DIGITS) - 4) / math.log2(10))))


def _of_enclosure(value: Analytic, digits: int) -> Decimal:
    if (proved := proved_digits(value, digits)) < digits:
        raise UndecidedError(
            f"only {proved} digits of a value at this time can be proved, as it comes from "
            "floating-point sums; ask for fewer"
        )
    ball = value.best_ball(bits_for(digits))
    found = nearest(constants.midpoint(ball), digits)
    return short_of_one(found, digits) if found.copy_abs() == 1 and abs(ball) < 1 else found


def _near_zero(bound: float) -> str:
    """A number with no proved digit, by how small it is sure to be."""
    if not bound < 0.01:
        raise UndecidedError("no digit of a value at this time can be proved; try a shorter time")
    return "0." + "0" * int(-math.log10(max(bound, 1e-14)) - 0.5)


def enclosure_text(value: Analytic, digits: int | None = None) -> str:
    """Readable, or with those digits; or with fewer, if fewer are proved."""
    if not (proved := proved_digits(value, digits or _MOST_NINES)):
        return _near_zero(float(value.best_ball(bits_for(1)).abs_upper()))
    if digits:
        return text_of(to_decimal(value, proved))
    return text_of(
        readable(lambda count: to_decimal(value, min(count, proved)), min(proved, READABLE_DIGITS))
    )


def readable(at_digits: Callable[[int], Decimal], digits: int = READABLE_DIGITS) -> Decimal:
    """With more digits where that shows the cents of a large amount, or the end of a run of 9s."""
    found = at_digits(digits)
    if digits - 2 <= found.adjusted() < _MOST_WHOLE_DIGITS:
        return at_digits(found.adjusted() + 3)
    while digits < _MOST_NINES and found == short_of_one(found, digits):
        found = at_digits(digits := digits + 3)
    return found


def text_of(number: Decimal) -> str:
    """With every digit that it has, and an exponent where it would need zeros that are not such."""
    if not number.is_finite():
        return "nan" if number.is_nan() else "oo" if number > 0 else "-oo"
    if -5 < number.adjusted() < len(number.as_tuple().digits):
        return f"{number:f}"
    mantissa, exponent = f"{number:e}".split("e")
    return f"{mantissa}e{int(exponent):+03d}"


def is_exactly(value: Scalar | float, number: Decimal) -> bool:
    if not number.is_finite() or not isinstance(value := simplified(value), fmpq):
        return not number.is_finite()
    _, digits, exponent = number.as_tuple()
    return abs(value) == fmpz("".join(map(str, digits))) * fmpq(10) ** int(exponent)


def decimal_text(value: Scalar, digits: int = READABLE_DIGITS) -> str:
    """A readable decimal. Zeros at its end are left out only if it is exact."""
    found = readable(lambda count: to_decimal(value, count), digits)
    mantissa, mark, exponent = text_of(found).partition("e")
    if "." in mantissa and is_exactly(value, found):
        mantissa = mantissa.rstrip("0").rstrip(".")
    return mantissa + mark + exponent
