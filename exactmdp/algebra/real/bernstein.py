"""A quick proof that a polynomial keeps one sign on a box, from its Bernstein coefficients.

The Bernstein basis is positive inside the box, so coefficients of one sign give a polynomial of
that sign. Mapping each interval onto (0, oo) makes them, up to positive factors, the usual ones.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.polynomials import Polynomial
from exactmdp.algebra.rationals import sign

MAX_COEFFICIENTS = 50_000


@dataclass(frozen=True)
class Bounds:
    """An interval; `None` is an infinite end."""

    low: fmpq | None = None
    high: fmpq | None = None
    has_low: bool = False
    has_high: bool = False


@lru_cache(maxsize=64)
def binomials(degree: int) -> NDArray[np.float64]:
    return np.array([float(math.comb(degree, k)) for k in range(degree + 1)])


@lru_cache(maxsize=64)
def lower_half(degree: int) -> NDArray[np.float64]:
    """Row i has the weights that give coefficient i on the lower half of an interval."""
    return np.array(
        [[math.comb(i, j) / 2**i for j in range(degree + 1)] for i in range(degree + 1)]
    )


def sign_on_box(polynomial: Polynomial, box: Mapping[str, Bounds]) -> int:
    """1 or -1 if the polynomial is shown to have that sign throughout the box, and otherwise 0."""
    if polynomial.is_constant():
        return 0 if polynomial.is_zero() else sign(polynomial.leading_coefficient())
    degrees = poly.degrees(polynomial)
    if math.prod(degree + 1 for degree in degrees) > MAX_COEFFICIENTS:
        return 0
    names = poly.names_of(polynomial.context())
    used = [(i, box.get(names[i], Bounds())) for i, degree in enumerate(degrees) if degree]
    moved = polynomial
    for index, bounds in used:
        if bounds.low is None and bounds.high is None:
            if any(powers[index] % 2 for powers in moved.monoms()):
                return 0
        else:
            moved = onto_positive_axis(moved, index, bounds, degrees[index])
    found = {sign(coefficient) for coefficient in moved.coeffs()}
    if len(found) > 1:
        return 0
    # The coefficients speak for the inside only; each face that belongs to the box is tried too.
    result, inner = found.pop(), dict(box)
    for index, bounds in used:
        faces = [bounds.low] * bounds.has_low + [bounds.high] * bounds.has_high
        for end in [fmpq(0)] if bounds.low is None and bounds.high is None else faces:
            if end is not None and sign_on_box(polynomial.subs({index: end}), inner) != result:
                return 0
        inner[names[index]] = Bounds(bounds.low, bounds.high)
    return result


def from_positive_axis(place: fmpq, bounds: Bounds) -> fmpq:
    """The point of the interval that `onto_positive_axis` takes there."""
    if bounds.low is None:
        assert bounds.high is not None
        return bounds.high - place
    return bounds.low + (place if bounds.high is None else (bounds.high - bounds.low) / (1 + place))


def onto_positive_axis(
    polynomial: Polynomial, index: int, bounds: Bounds, degree: int
) -> Polynomial:
    """Change one variable so that its interval becomes (0, oo), keeping every sign."""
    context = polynomial.context()
    x = context.gen(index)

    def replaced(source: Polynomial, image: Polynomial) -> Polynomial:
        return source.compose(*[image if i == index else g for i, g in enumerate(context.gens())])

    if bounds.low is None:
        assert bounds.high is not None
        return replaced(polynomial, bounds.high - x)
    if bounds.high is None:
        return replaced(polynomial, bounds.low + x)
    unit = replaced(polynomial, bounds.low + (bounds.high - bounds.low) * x)
    turned: dict[Any, Any] = {
        (*powers[:index], degree - powers[index], *powers[index + 1 :]): coefficient
        for powers, coefficient in unit.terms()
    }
    return replaced(context.from_dict(turned), x + 1)
