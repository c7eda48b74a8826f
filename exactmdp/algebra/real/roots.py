"""Real roots of polynomials in one variable, isolated and compared exactly.

By Descartes' rule, the sign changes in the coefficients of (1 + x)ⁿ f(1/(1 + x)) bound the roots of
f in (0, 1). An interval is halved until that bound is 0 or 1 (Collins and Akritas, SYMSAC 1976).
"""

from collections.abc import Iterable, Iterator
from functools import cmp_to_key, lru_cache
from itertools import pairwise
from typing import Any

from flint import fmpq, fmpq_poly, fmpz, fmpz_poly

from exactmdp.algebra.rationals import sign, simplest_between
from exactmdp.progress import checkpoint

_PLUS_ONE = fmpz_poly([1, 1])
_QUICK_DEPTH = 6


class Root:
    """An irrational number: the only root of an irreducible polynomial between two rationals."""

    def __init__(self, polynomial: fmpz_poly, low: fmpq, high: fmpq) -> None:
        self.polynomial, self.low, self.high = polynomial, low, high
        self._rising = polynomial(high) > 0

    def split_at(self, point: fmpq) -> None:
        """Shrink the interval to the side of `point` that holds the root."""
        if self.low < point < self.high:
            if (self.polynomial(point) > 0) == self._rising:
                self.high = point
            else:
                self.low = point

    def refine(self) -> None:
        self.split_at((self.low + self.high) / 2)

    def approximation(self, bits: int = 64) -> fmpq:
        """A rational that agrees with the root to `bits` significant bits."""
        while (self.high - self.low) * 2**bits > min(abs(self.low), abs(self.high)):
            self.refine()
        return self.low

    def sign_of(self, polynomial: fmpq_poly) -> int:
        """The sign that `polynomial` has here."""
        if polynomial.is_zero() or polynomial.numer().gcd(self.polynomial).degree() > 0:
            return 0
        while _variations(_on_unit_interval(polynomial.numer(), self.low, self.high)):
            for _ in range(8):
                self.refine()
        return sign(polynomial((self.low + self.high) / 2))

    def index(self) -> int:
        """How many real roots of its polynomial lie below it."""
        return len(list(_isolate(self.polynomial, None, self.low)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.polynomial.coeffs(), self.low, self.high)


def _restore(coefficients: list[Any], low: fmpq, high: fmpq) -> Root:
    return Root(fmpz_poly(coefficients), low, high)


type Real = fmpq | Root


def compare(first: Real, second: Real) -> int:
    if not isinstance(first, Root):
        return -compare(second, first) if isinstance(second, Root) else sign(first - second)
    if not isinstance(second, Root):
        first.split_at(second)
        return 1 if second <= first.low else -1
    if first.polynomial == second.polynomial:
        low, high = max(first.low, second.low), min(first.high, second.high)
        if low < high and first.polynomial(low) * first.polynomial(high) < 0:
            return 0
    while first.low < second.high and second.low < first.high:
        first.refine()
        second.refine()
    return 1 if first.low >= second.high else -1


def is_before(low: Real | None, high: Real | None) -> bool:
    """`None` is an infinite end."""
    return low is None or high is None or compare(low, high) < 0


def ascending(numbers: Iterable[Real]) -> list[Real]:
    """The distinct numbers in order."""
    ordered = sorted(numbers, key=cmp_to_key(compare))
    return ordered[:1] + [after for before, after in pairwise(ordered) if compare(before, after)]


def lower(number: Real) -> fmpq:
    return number.low if isinstance(number, Root) else number


def upper(number: Real) -> fmpq:
    return number.high if isinstance(number, Root) else number


def approximate(number: Real, bits: int = 64) -> fmpq:
    return number.approximation(bits) if isinstance(number, Root) else number


def rational_between(low: Real | None, high: Real | None) -> fmpq:
    """A simple rational strictly between two different numbers; `None` is an infinite end."""
    if low is not None and high is not None:
        assert compare(low, high) < 0
        while upper(high) - lower(low) >= 2 * (lower(high) - upper(low)):
            for end in (low, high):
                if isinstance(end, Root):
                    end.refine()
    return simplest_between(
        None if low is None else upper(low), None if high is None else lower(high)
    )


def real_roots(
    polynomial: fmpq_poly, low: Real | None = None, high: Real | None = None
) -> list[Real]:
    """The distinct roots of a nonzero polynomial strictly between two ends, ascending."""
    whole = polynomial.numer()
    left, right = None if low is None else lower(low), None if high is None else upper(high)
    if whole.degree() < 1:
        return []
    if left is not None and right is not None and left < right:
        # Short ends make the test cheap, so a slightly wider interval is tried first.
        wide = widened(left, right)
        for ends in (wide, (left, right)) if whole(left) * whole(right) >= 0 else ():
            if not _may_vanish(_on_unit_interval(whole, *ends), _QUICK_DEPTH):
                return []
        left, right = wide
    checkpoint()
    primitive = whole // (whole.content() * sign(whole.leading_coefficient()))
    factors = _factors(tuple(primitive.coeffs()))
    found = (root for factor in factors for root in _isolate(factor, left, right))
    return ascending(
        root
        for root in found
        if (low is None or compare(low, root) < 0) and (high is None or compare(root, high) < 0)
    )


def widened(low: fmpq, high: fmpq) -> tuple[fmpq, fmpq]:
    """At most a quarter wider, with short ends over one power of two."""
    scale = 1 << (8 / (high - low)).ceil().bit_length()
    return fmpq((low * scale).floor(), scale), fmpq((high * scale).ceil(), scale)


@lru_cache(maxsize=1024)
def _factors(coefficients: tuple[Any, ...]) -> list[fmpz_poly]:
    """The same boundaries are met again as each new one is added."""
    return [factor for factor, _ in fmpz_poly(list(coefficients)).factor()[1]]


def _on_unit_interval(polynomial: fmpz_poly, low: Any, high: Any) -> fmpz_poly:
    return fmpq_poly(polynomial)(fmpq_poly([low, high - low])).numer()


def bernstein_integers(
    polynomial: fmpq_poly, degree: int, low: fmpq, high: fmpq
) -> tuple[fmpz_poly, fmpz]:
    """The coefficients of tⁿ⁻ᵏ (1 - t)ᵏ, as t runs from `low` to `high`, and their denominator."""
    moved = polynomial if low == 0 and high == 1 else polynomial(fmpq_poly([low, high - low]))
    padding = [0] * (degree + 1 - moved.length())
    return fmpz_poly(padding + moved.numer().coeffs()[::-1])(_PLUS_ONE), moved.denom()


def _variations(polynomial: fmpz_poly) -> int:
    """Descartes' bound on the roots in (0, 1). It is exact when it is 0 or 1."""
    turned = fmpz_poly(polynomial.coeffs()[::-1])(_PLUS_ONE)
    signs = [coefficient > 0 for coefficient in turned.coeffs() if coefficient]
    return sum(a != b for a, b in pairwise(signs))


def _halves(polynomial: fmpz_poly) -> tuple[fmpz_poly, fmpz_poly]:
    left = _on_unit_interval(polynomial, 0, fmpq(1, 2))
    return left, left(_PLUS_ONE)


def _may_vanish(polynomial: fmpz_poly, depth: int) -> bool:
    """False only if there is no root in (0, 1). This spares most polynomials a factorisation."""
    constant, *others = map(abs, polynomial.coeffs())
    if constant > sum(others):
        return False
    count = _variations(polynomial)
    if count == 0 or count % 2 or depth == 0:
        return count > 0
    left, right = _halves(polynomial)
    return not right[0] or _may_vanish(left, depth - 1) or _may_vanish(right, depth - 1)


def _isolate(irreducible: fmpz_poly, low: fmpq | None, high: fmpq | None) -> Iterator[Real]:
    *rest, lead = irreducible.coeffs()
    if len(rest) == 1:
        yield fmpq(-rest[0], lead)
        return
    # Fujiwara's bound, rounded up to a power of two.
    excess = (
        (c.bit_length() - lead.bit_length() + 1) // (len(rest) - i) + 2 for i, c in enumerate(rest)
    )
    bound = fmpq(2) ** max(1, *excess)
    low = -bound if low is None else max(low, -bound)
    high = bound if high is None else min(high, bound)
    pending = [(_on_unit_interval(irreducible, low, high), low, high)] if low < high else []
    while pending:
        checkpoint()
        part, start, end = pending.pop()
        count = _variations(part)
        if count == 1:
            yield Root(irreducible, start, end)
        elif count:
            left, right = _halves(part)
            middle = (start + end) / 2
            pending += [(right, middle, end), (left, start, middle)]
