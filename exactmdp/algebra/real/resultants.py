"""Resultants, up to a constant factor, in steps short enough for a time limit to stop.

The resultant of two polynomials in one of their variables vanishes where they share a root in it.
In two variables it is interpolated from its values at integers (Collins, J. ACM 18, 1971).
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import count
from typing import Any

from flint import fmpz, fmpz_poly

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.polynomials import Context, Polynomial
from exactmdp.algebra.rationals import common_multiple
from exactmdp.algebra.scalars import RationalFunction
from exactmdp.errors import TooLargeError
from exactmdp.progress import checkpoint

# FLINT's own resultant is one call, which can take minutes above this size.
MAX_DIRECT_TERMS = 6000
SMALLEST_INTERPOLATED = 600
MAX_INTERPOLATED_DEGREE = 5000


def resultant(first: Polynomial, second: Polynomial, index: int) -> Polynomial:
    """Eliminates the variable at `index`."""
    checkpoint()
    context = first.context()
    one = context.constant(1)
    return _remembered(RationalFunction(first, one), RationalFunction(second, one), index, context)


@lru_cache(maxsize=512)
def _remembered(
    one: RationalFunction, other: RationalFunction, index: int, context: Context
) -> Polynomial:
    """Each new boundary is cut with the same old ones. Polynomials are wrapped to be hashable."""
    first, second = one.numerator, other.numerator
    a, b = poly.degrees(first), poly.degrees(second)
    bounds = {v: a[v] * b[index] + b[v] * a[index] for v in range(len(a)) if v != index}
    terms = (a[index] + b[index]) * math.prod(bound + 1 for bound in bounds.values())
    left = [v for v, bound in bounds.items() if bound > 0]
    if len(left) == 1 and terms >= SMALLEST_INTERPOLATED and min(a[index], b[index]) > 1:
        degree = min(bounds[left[0]], int(first.total_degree() * second.total_degree()))
        if degree <= MAX_INTERPOLATED_DEGREE:
            lines = [_Lines.of(own, index, left[0], context) for own in (one, other)]
            found = _interpolated(lines[0], lines[1], degree)
            return poly.lifted(
                poly.from_univariate(found, poly.names_of(context)[left[0]]), context
            )
    if (
        terms > MAX_DIRECT_TERMS
        and min(len(first), len(second)) > 8
        and min(a[index], b[index]) > 1
    ):
        raise TooLargeError("the boundaries are of too high a degree to intersect")
    return first.resultant(second, index)


def _rows(polynomial: Polynomial, outer: int, inner: int) -> list[fmpz_poly]:
    """By power of the outer variable, integer polynomials in the inner one."""
    degrees, scale = poly.degrees(polynomial), common_multiple(polynomial.coeffs())
    assert scale is not None
    table: list[list[Any]] = [[0] * (degrees[inner] + 1) for _ in range(degrees[outer] + 1)]
    for powers, coefficient in polynomial.terms():
        table[powers[outer]][powers[inner]] = (coefficient * scale).p
    return [fmpz_poly(row) for row in table]


class _Lines:
    """A polynomial in two variables along the lines on which the inner one is an integer."""

    def __init__(self, rows: list[fmpz_poly]) -> None:
        self.degree = len(rows) - 1
        self.terms = [(k, i) for k, row in enumerate(rows) for i, c in enumerate(row.coeffs()) if c]
        self.at = cache(lambda point: fmpz_poly([row(point) for row in rows]))

    @staticmethod
    @lru_cache(maxsize=64)
    def of(value: RationalFunction, outer: int, inner: int, context: Context) -> _Lines:
        return _Lines(_rows(value.numerator, outer, inner))


def _extreme_power(first: _Lines, second: _Lines, slope: int, pick: Callable[..., int]) -> int:
    """A bound on the resultant's powers, from putting y x^-slope for the outer variable y."""
    a, b = (pick(i - slope * k for k, i in own.terms) for own in (first, second))
    return a * second.degree + b * first.degree + slope * first.degree * second.degree


def _interpolated(first: _Lines, second: _Lines, degree: int) -> fmpz_poly:
    """Newton's form at integers, where the divided differences are integers too."""
    least = max(_extreme_power(first, second, slope, min) for slope in (-1, 0, 1))
    degree = min(degree, *(_extreme_power(first, second, slope, max) for slope in (-1, 0, 1)))
    result, basis = fmpz_poly(), fmpz_poly([1])
    for step in count(1):
        if basis.degree() > degree - least:
            break
        checkpoint("intersecting boundaries at point", basis.degree(), degree - least)
        point = (step + 1) // 2 * (-1) ** step
        one, other = first.at(point), second.at(point)
        if (one.degree(), other.degree()) == (first.degree, second.degree):
            value = one.resultant(other) // fmpz(point) ** least
            result += basis * ((value - result(point)) // basis(point))
            basis *= fmpz_poly([-point, 1])
    return result.left_shift(least)
