"""Control points: a few vectors whose convex hull holds all values of some formulas on a box.

Over a common denominator, write each polynomial in the Bernstein basis of the box. If the
denominator's coefficients have one sign, the formulas' values at any point are one weighted mean of
the quotients of coefficients. Those at the corners of the box are values themselves.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_poly
from numpy.typing import NDArray

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.rationals import ZERO, sign
from exactmdp.algebra.scalars import Scalar, fraction_parts, names_in
from exactmdp.progress import checkpoint

MAX_CONTROL_POINTS = 20_000
type Box = Mapping[str, tuple[fmpq, fmpq]]


class Hull(NamedTuple):
    names: list[str]
    places: NDArray[np.float64]
    """For each control point and name: from 0 at the lower end to 1 at the upper."""
    points: NDArray[Any]
    """For each control point, an entry for each formula."""


def hull_of(formulas: Sequence[Scalar], box: Box) -> Hull | None:
    """`None` if there are too many control points, or a denominator may vanish."""
    if not (names := names_in(formulas)):
        return Hull([], np.zeros((1, 0)), np.array([[*formulas]], dtype=object))
    parts = [fraction_parts(formula, poly.context_for(names)) for formula in formulas]
    common = reduce(lambda a, b: a * (b / a.gcd(b)), (bottom for _, bottom in parts))
    polynomials = [*(top * (common / bottom) for top, bottom in parts), common]
    shape = [max(degrees) + 1 for degrees in zip(*map(poly.degrees, polynomials))]
    if math.prod(shape) > MAX_CONTROL_POINTS:
        return None
    table = np.full((*shape, len(polynomials)), ZERO, dtype=object)
    for place, polynomial in enumerate(polynomials):
        for powers, coefficient in polynomial.terms():
            table[(*map(int, powers), place)] = coefficient
    for axis, name in enumerate(names):
        checkpoint()
        turned = np.moveaxis(table, axis, 0)
        rows = fmpq_mat(len(turned), turned.size // len(turned), turned.ravel().tolist())
        entries = (_change_of_basis(len(turned) - 1, *box[name]) * rows).entries()
        table = np.moveaxis(np.array(entries, dtype=object).reshape(turned.shape), 0, axis)
    table = table.reshape(-1, len(polynomials))
    if {*map(sign, table[:, -1])} not in ({1}, {-1}):
        return None
    places = np.indices(shape).reshape(len(names), -1).T / (np.array(shape) - 1)
    return Hull(names, places, table[:, :-1] / table[:, -1:])


def span_of(formula: Scalar, box: Box) -> tuple[fmpq, fmpq] | None:
    """Bounds on one formula."""
    hull = hull_of([formula], box)
    return None if hull is None else (hull.points.min(), hull.points.max())


def weak_sign(formula: Scalar, box: Box) -> int | None:
    """1 if it is shown never to be negative, -1 if never positive, and 0 if it is 0."""
    if (span := span_of(formula, box)) is None or span[0] < 0 < span[1]:
        return None
    return sign(span[0] + span[1])


@lru_cache(maxsize=1024)
def _change_of_basis(degree: int, low: fmpq, high: fmpq) -> fmpq_mat:
    """From the powers of x to the Bernstein basis of an interval."""
    size = degree + 1
    powers = [fmpq_poly([low, high - low]) ** power for power in range(size)]
    shift = fmpq_mat([[own[row] for own in powers] for row in range(size)])
    means = [
        [fmpq(math.comb(i, j), math.comb(degree, j)) for j in range(size)] for i in range(size)
    ]
    return fmpq_mat(means) * shift
