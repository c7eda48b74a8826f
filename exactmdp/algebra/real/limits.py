"""The exact value, or limit, of a formula in one variable at a real algebraic number."""

import math

from flint import fmpq, fmpq_poly

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.extended import difference
from exactmdp.algebra.rationals import ZERO, sign
from exactmdp.algebra.real.roots import Real, Root, compare, real_roots
from exactmdp.algebra.scalars import RationalFunction, Scalar

type Extended = Real | float


def compare_extended(first: Extended, second: Extended) -> int:
    if isinstance(first, float) or isinstance(second, float):
        gap = difference(*(end if isinstance(end, float) else ZERO for end in (first, second)))
        return (gap > 0) - (gap < 0)
    return compare(first, second)


def _sign_at(polynomial: fmpq_poly, point: Real) -> int:
    return point.sign_of(polynomial) if isinstance(point, Root) else sign(polynomial(point))


def limit(value: Scalar | float, point: Real | None, side: int) -> Extended:
    """The limit from the right (`side` 1) or the left (-1). `None` is the infinity on that way."""
    if not isinstance(value, RationalFunction):
        return value
    top, bottom = poly.to_univariate(value.numerator), poly.to_univariate(value.denominator)
    if point is None:
        excess, ratio = top.degree() - bottom.degree(), top[top.degree()] / bottom[bottom.degree()]
        return (
            math.inf * sign(ratio) * (-side) ** excess if excess > 0 else ZERO if excess else ratio
        )
    if not _sign_at(bottom, point):
        direction = _sign_at(top, point)
        while not _sign_at(bottom, point):
            bottom, direction = bottom.derivative(), direction * side
        return math.inf * direction * _sign_at(bottom, point)
    return _image(top, bottom, point) if isinstance(point, Root) else top(point) / bottom(point)


def _image(top: fmpq_poly, bottom: fmpq_poly, root: Root) -> Real:
    context = poly.context_for("xy")
    minimal, above, below = (
        poly.lifted(poly.from_univariate(part, "x"), context)
        for part in (root.polynomial, top, bottom)
    )
    conjugates = minimal.resultant(below * context.gen(1) - above, 0)

    def exceeds(level: fmpq) -> int:
        return root.sign_of(top - bottom * level) * root.sign_of(bottom)

    return next(
        candidate
        for candidate in real_roots(poly.to_univariate(conjugates))
        if not isinstance(candidate, Root) or exceeds(candidate.low) > 0 > exceeds(candidate.high)
    )
