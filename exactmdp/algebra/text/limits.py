"""Arithmetic on input, which is refused before it grows past the limits."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from exactmdp.algebra import constants
from exactmdp.algebra.polynomials import degrees, names_of
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.algebra.simplification import simplified
from exactmdp.errors import TooLargeError

MAX_DEGREE = 10_000
MAX_TERMS = 100_000
MAX_BITS = 4_000_000
MAX_FORMULA_BITS = 200_000_000


def _within_limits(terms: int, degree: int, bits: int) -> None:
    if degree > MAX_DEGREE or terms > MAX_TERMS:
        raise TooLargeError(
            f"the formula is past the limit of degree {MAX_DEGREE:,} or {MAX_TERMS:,} terms"
        )
    if bits > MAX_BITS or bits * terms > MAX_FORMULA_BITS:
        raise TooLargeError(f"the number is past the limit of {MAX_BITS:,} bits")


def _size(value: Scalar) -> tuple[int, int, int]:
    """Terms, degree and bits of a coefficient."""
    if not isinstance(value, RationalFunction):
        return 1, 0, value.height_bits()
    parts = value.numerator, value.denominator
    return (
        max(len(part) for part in parts),
        max(int(part.total_degree()) for part in parts),
        max(c.height_bits() for part in parts for c in part.coeffs()),
    )


def whole_power(base: Scalar, times: int) -> Scalar:
    """`base ** times`, refused beforehand if the result would be past the limits."""
    if base in (0, 1, -1) and times > 2:
        times = 2 - times % 2
    _check_power(base, abs(times))
    return base**times


def _check_power(base: Scalar, count: int) -> None:
    terms, degree, bits = _size(base)
    _within_limits(1, degree * count, (bits + (terms - 1).bit_length()) * count)
    if isinstance(base, RationalFunction):
        spans = map(max, degrees(base.numerator), degrees(base.denominator))
        box = math.prod(span * count + 1 for span in spans)
        terms = min(box, math.comb(terms + count - 1, count))
        _within_limits(terms, 0, bits * count)


def check_substitution(value: Scalar, values: Mapping[str, Scalar]) -> None:
    """Refuse to put values into a formula whose powers of them would be past the limits."""
    if isinstance(value, RationalFunction):
        for part in (value.numerator, value.denominator):
            for name, degree in zip(names_of(part.context()), degrees(part)):
                if degree > 1 and name in values:
                    _check_power(values[name], degree)


def checked(operation: Callable[[Any, Any], Any]) -> Callable[[Scalar, Scalar], Scalar]:
    """An arithmetic operation whose result is kept within the limits on input."""

    def apply(left: Scalar, right: Scalar) -> Scalar:
        result: Scalar = operation(left, right)
        if isinstance(result, Scalar):
            _within_limits(*_size(result))
        return simplified(result)

    return apply


def checked_product(first: Scalar, second: Scalar) -> Scalar:
    """As `checked`, but quicker for the many products of a few numbers that Poisson laws have."""
    if not (_is_short_number(first) and _is_short_number(second)):
        return checked(operator.mul)(first, second)
    return simplified(constants.product(first, second))


@lru_cache(maxsize=4096)
def _is_short_number(value: Scalar) -> bool:
    """Two such have a product well within the limits."""
    return constants.is_number(value) and max(_size(value)) < 300
