"""Rational numbers: from floats and decimals, and the simplest one in an interval."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from flint import fmpq, fmpz

from exactmdp.errors import ExactMDPError, TooLargeError, quoted

ZERO = fmpq(0)
ONE = fmpq(1)
MAX_DECIMAL_EXPONENT = 100_000

DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+))?")


def from_decimal(text: str) -> fmpq:
    """The exact value of text that matches `DECIMAL`."""
    match = DECIMAL.fullmatch(text)
    if match is None:
        raise ExactMDPError(f"{quoted(text)} is not a number")
    sign, whole, fraction, exponent = match.groups("")
    if len(exponent) > 9 or abs(int(exponent or 0)) > MAX_DECIMAL_EXPONENT:
        raise TooLargeError(
            f"the exponent in {quoted(text)} is past the limit of {MAX_DECIMAL_EXPONENT:,}"
        )
    value = fmpz(whole + fraction) * fmpq(10) ** (int(exponent or 0) - len(fraction))
    return -value if sign == "-" else value


def significant_digits(text: str) -> int:
    mantissa = text.lower().partition("e")[0]
    return len(mantissa.lstrip("+-").replace(".", "").strip("0"))


@cache
def short_digits(kind: Any) -> int:
    """A float32 prints 8 digits even for 1/3, so what is short has to follow the precision."""
    return min(12, int(np.finfo(kind).precision))


def from_float(value: Any) -> fmpq:
    """The short decimal that a float prints as, or else the simplest fraction that rounds to it."""
    if not math.isfinite(value):
        raise ExactMDPError(f"{value} is not a finite number")
    text, kind = str(value), float if isinstance(value, float) else type(value)
    if significant_digits(text) <= short_digits(np.dtype(kind)):
        return from_decimal(text)
    size = abs(value)
    p, q = size.as_integer_ratio()
    if q == 1:
        return fmpq(int(value))
    step = math.nextafter if kind is float else np.nextafter
    (a, b), (c, d) = (step(size, kind(end)).as_integer_ratio() for end in (0, math.inf))
    found = _simplest(a * q + p * b, 2 * b * q, c * q + p * d, 2 * d * q)
    return found if value > 0 else -found


def printed_floats(texts: Iterable[object]) -> dict[str, float]:
    """Among the numbers of one file, the decimals that are floats printed in full.

    Only a float of 15 digits or more shows that a program wrote them. Without one, decimals of 13
    or 14 digits were typed, and mean what they say.
    """
    found, longest = {}, 0
    for text in texts:
        if isinstance(text, str) and len(text) > 13 and DECIMAL.fullmatch(text):
            digits = significant_digits(text)
            if digits > 12 and not text.lstrip("+-").isdigit() and _is_printed(text, digits):
                found[text], longest = float(text), max(longest, digits)
    return found if longest >= 15 else {}


def _is_printed(text: str, digits: int) -> bool:
    value = float(text)
    if not value or not math.isfinite(value):
        return False
    if digits > 17:
        return text.lower() == f"{value:.18e}"  # as numpy.savetxt writes
    return Decimal(text) in (Decimal(f"{value:.{digits - 1}e}"), Decimal(repr(value)))


def simplest_between(low: fmpq | None, high: fmpq | None) -> fmpq:
    """The fraction of least denominator in an open interval; `None` is an infinite end."""
    if (low is None or low < 0) and (high is None or high > 0):
        return ZERO
    if low is None or low < 0:
        assert high is not None
        return -simplest_between(-high, None if low is None else -low)
    top, bottom = (1, 0) if high is None else (int(high.p), int(high.q))
    return _simplest(int(low.p), int(low.q), top, bottom)


def _simplest(a: int, b: int, c: int, d: int) -> fmpq:
    """Between a/b ≥ 0 and c/d, which is infinite if d is 0."""
    # The two ends share a continued fraction up to the term where an integer fits between them.
    p, q, previous_p, previous_q = 1, 0, 0, 1
    while True:
        whole = a // b
        if (rest := c - whole * d) > d:
            return fmpq((whole + 1) * p + previous_p, (whole + 1) * q + previous_q)
        p, q, previous_p, previous_q = whole * p + previous_p, whole * q + previous_q, p, q
        a, b, c, d = d, rest, b, a - whole * b


def to_fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def to_float(value: fmpq) -> float:
    """The nearest float, or an infinity where the value is past the range of floats."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def sign(value: fmpq | fmpz) -> int:
    top = value.numerator  # integers compare far faster than fractions do
    return 0 if not top else 1 if top > 0 else -1


def common_multiple(values: Iterable[fmpq], max_bits: float = math.inf) -> fmpz | None:
    """The least common denominator, or `None` once it is longer than `max_bits`."""
    result = fmpz(1)
    for value in values:
        if result % (bottom := value.q):
            result = result.lcm(bottom)
            if result.bit_length() > max_bits:
                return None
    return result
