"""Vectors over one denominator, which spares their sums the gcds."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Any, NamedTuple, TypeGuard

from flint import fmpq, fmpz

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.rationals import ONE, common_multiple
from exactmdp.algebra.scalars import Scalar, denominator, fraction_parts, from_polynomial, names_in
from exactmdp.arrays.types import Vector
from exactmdp.arrays.vectors import distinct, mapped
from exactmdp.progress import checkpoint

_SHORTEST_SHARED_BITS = 1000


@singledispatch
def over_common_denominator(values: Vector, always: bool = False) -> tuple[Vector, Scalar]:
    """Numerators and one denominator, so that sums of the values need no further gcds.

    Where the denominators have too little in common for that to pay, the denominator is 1;
    for formulas, `always` overrides that.
    """
    table = distinct(values)[0]
    if names := names_in(table):
        return _over_common_polynomial(values, table, poly.context_for(names), always)
    longest = max(value.height_bits() for value in table)
    bottom = common_multiple(table, 3 * longest) if longest > 256 else None
    if bottom is None:
        return values, ONE
    return mapped(lambda value: fmpq(value.p * (bottom // value.q)), values), fmpq(bottom)


def _over_common_polynomial(
    values: Vector, table: list[Scalar], context: poly.Context, always: bool
) -> tuple[Vector, Scalar]:
    # Many values share a denominator, so each different one is dealt with once.
    owned = {id(value): denominator(value) for value in table}
    bottoms = {own: fraction_parts(own, context)[0] for own in owned.values()}
    highest = max(bottom.total_degree() for bottom in bottoms.values())
    common = context.constant(1)
    for bottom in bottoms.values():
        common = poly.product(common, bottom / common.gcd(bottom))
        if common.total_degree() > 2 * highest and not always:
            return values, ONE
    if common.is_one():
        return values, ONE
    cofactors = {own: common / bottom for own, bottom in bottoms.items()}

    def numerator(value: Scalar) -> Scalar:
        top = fraction_parts(value, context)[0]
        return from_polynomial(poly.product(top, cofactors[owned[id(value)]]))

    return mapped(numerator, values), from_polynomial(common)


def divided(numerators: Vector, denominator: Scalar) -> Vector:
    if denominator == ONE:
        return numerators
    result = mapped(lambda top: top / denominator, numerators.ravel())
    return result.reshape(numerators.shape)


class LowestTerms(NamedTuple):
    """A reduced fraction that is only to be printed. An `fmpq` would repeat the gcd."""

    p: fmpz
    q: fmpz

    def __str__(self) -> str:
        return str(self.p) if self.q == 1 else f"{self.p}/{self.q}"


class OverDenominator:
    """A vector of numerators over one denominator. An entry is reduced only when it is read."""

    def __init__(self, numerators: Vector, denominator: Scalar) -> None:
        self.numerators, self.denominator = numerators, denominator
        self._reads = 0
        self._cancellable: fmpz | None = None

    def __getitem__(self, index: int) -> Any:
        top = self.numerators[index]
        return top if self.denominator == ONE or isinstance(top, float) else top / self.denominator

    def __len__(self) -> int:
        return len(self.numerators)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def for_output(self, index: int) -> Any:
        """As `self[index]`, but quicker where many are read, and only for text or sympy."""
        top, bottom = self.numerators[index], self.denominator
        if not (
            _is_whole(top) and top and _is_whole(bottom) and bottom.p >> _SHORTEST_SHARED_BITS > 0
        ):
            return self[index]
        self._reads += 1
        if self._cancellable is None:
            if self._reads < 4 + len(self) // 64:
                return self[index]
            self._cancellable = self._shared_with_any(bottom.p)
        common = top.p.gcd(self._cancellable)
        return LowestTerms(top.p // common, bottom.p // common)

    def _shared_with_any(self, bottom: fmpz) -> fmpz:
        """A divisor of `bottom` that is a multiple of its gcd with each whole numerator.

        It is usually short, and a product costs far less than a gcd.
        """
        product = fmpz(1)
        for done, top in enumerate(self.numerators.tolist()):
            checkpoint("reducing fraction", done, len(self))
            if _is_whole(top) and top:
                product = product * top.p % bottom
        return product.gcd(bottom)


def _is_whole(value: Any) -> TypeGuard[fmpq]:
    return isinstance(value, fmpq) and value.q == 1


@singledispatch
def for_output(values: Vector | OverDenominator, index: int) -> Any:
    return values.for_output(index) if isinstance(values, OverDenominator) else values[index]
