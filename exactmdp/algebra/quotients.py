"""Vectors over one denominator, whose entries are reduced only as they are read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeGuard

from flint import fmpq, fmpz

from exactmdp.algebra.arrays import Vector
from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import Scalar
from exactmdp.progress import checkpoint

_LONG_BITS = 1000


class LowestTerms(NamedTuple):
    """A fraction on its way out. To make an `fmpq` of it would repeat the gcd."""

    p: fmpz
    q: fmpz

    def __str__(self) -> str:
        return str(self.p) if self.q == 1 else f"{self.p}/{self.q}"


class Quotients:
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
        if not (_is_whole(top) and top and _is_whole(bottom) and bottom.p >> _LONG_BITS > 0):
            return self[index]
        self._reads += 1
        if self._cancellable is None:
            if self._reads < 4 + len(self) // 64:
                return self[index]
            self._cancellable = self._shared_with_any(bottom.p)
        common = top.p.gcd(self._cancellable)
        return LowestTerms(top.p // common, bottom.p // common)

    def _shared_with_any(self, bottom: fmpz) -> fmpz:
        """A divisor of `bottom` that holds all that any whole numerator shares with it.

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


def for_output(values: Vector | Quotients, index: int) -> Any:
    return values.for_output(index) if isinstance(values, Quotients) else values[index]
