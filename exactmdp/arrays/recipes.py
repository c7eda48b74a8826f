"""Recipes for vectors of numbers, which can be followed at any precision or exactly.

A recipe is an expression whose leaves are known numbers. The same expression is evaluated in three
arithmetics, and only at the places that are asked for:

- `FLOAT`, as `Balls`;
- a number of bits, as an array of FLINT's balls, whose operations are rigorous too;
- `EXACT`, as an array of scalars.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from flint import arb, ctx, fmpq

from exactmdp.algebra import constants
from exactmdp.algebra.rationals import ONE, ZERO, from_float
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import denominators, indexing, vectors
from exactmdp.arrays.balls import TINY, BallMatrix, Balls
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.float_fractions import fraction_offsets
from exactmdp.arrays.types import Floats, Indices, Vector
from exactmdp.progress import checkpoint

FLOAT, EXACT = 53, 0
GUARD_BITS = 48
"""FLINT's balls carry this many bits more than are asked for."""
MANY_FLOATS = 100_000
_BITS_OF_A_CONSTANT, _SHORT_BITS = 400, 48
_FEWEST_OFFSETS, _MOST_BITS_OF_OFFSETS = 100, 96

type Places = Indices | slice
ALL = slice(None)


class Recipe(ABC):
    _scratch: ClassVar[tuple[str, ...]] = ()
    """Attributes that are only kept for speed, and cannot be pickled."""

    def __init__(self, size: int, *operands: Recipe) -> None:
        self.size = size
        self.is_rational: bool = all(operand.is_rational for operand in operands)
        self.is_costly: bool = any(operand.is_costly for operand in operands)
        """Whether more precision than floats have means turning very many into fractions."""
        self.is_long: bool = any(operand.is_long for operand in operands)
        """Whether it starts from long numbers, such as floats of 17 digits, or irrational ones."""
        self.length: int = sum(operand.length for operand in operands)
        """A guess at the bits of an exact entry. It only steers the choice of method."""

    @abstractmethod
    def _compute(self, places: Places, bits: int) -> Any: ...

    def at(self, places: Places, bits: int) -> Any:
        """Some entries. Infinite ones are 0, except in `EXACT` arithmetic."""
        if not (self.size if isinstance(places, slice) else len(places)):
            return enclosed(vectors.filled(0), bits)
        if bits == EXACT and (places is ALL or "exact" in vars(self)):
            return self.exact[places]
        if bits <= FLOAT:
            return self._compute(places, bits)
        checkpoint()
        with ctx.workprec(bits + GUARD_BITS):
            return self._compute(places, bits)

    @cached_property
    def exact(self) -> Vector:
        result: Vector = self._compute(ALL, EXACT)
        return result

    @property
    def unreduced(self) -> OverDenominator:
        return OverDenominator(self.exact, ONE)

    def identities(self, places: Places) -> Indices:
        """Natural numbers, which within one call are equal only for equal entries."""
        return listed(places, self.size)

    @property
    def infinities(self) -> Floats | None:
        """Each infinite entry, and 0 for the others; `None` if there is none."""
        return None

    def __getstate__(self) -> dict[str, Any]:
        return {name: item for name, item in vars(self).items() if name not in self._scratch}


def listed(places: Places, size: int) -> Indices:
    return np.arange(size)[places] if isinstance(places, slice) else places


def enclosed(exact: Vector, bits: int) -> Any:
    """Known numbers in an arithmetic. FLINT's precision must be set already."""
    if bits == EXACT:
        return exact
    table, codes = vectors.distinct(exact)
    numbers = vectors.vector(ZERO if isinstance(item, float) else item for item in table)
    if bits == FLOAT and vectors.is_numeric(numbers):
        return Balls.rounded(vectors.floats(numbers), vectors.nonzero(numbers))[codes]
    if bits == FLOAT:
        return Balls.of_arbs(vectors.vector(constants.enclosure(x, FLOAT) for x in numbers))[codes]
    balls = (arb(x) if type(x) is fmpq else constants.enclosure(x, bits) for x in numbers.tolist())
    return vectors.vector(balls)[codes]


def enclosed_unreduced(exact: OverDenominator, places: Places, bits: int) -> Any:
    """As `enclosed`, without the gcds of reducing the entries."""
    if bits == EXACT:
        return denominators.divided(exact.numerators[places], exact.denominator)
    finer = max(bits, FLOAT + 1)
    with ctx.workprec(finer + GUARD_BITS):
        bottom = constants.enclosure(exact.denominator, finer)
        balls = enclosed(exact.numerators[places], finer) / bottom
    return Balls.of_arbs(balls) if bits == FLOAT else balls


class Known(Recipe):
    """Scalars without parameters, and perhaps infinities."""

    _scratch = ("_balls",)

    def __init__(self, exact: Vector) -> None:
        super().__init__(len(exact))
        self.exact, (self._table, self._codes) = exact, vectors.distinct(exact)
        self._markers = np.array([x if type(x) is float else 0.0 for x in self._table])
        names = constants.constants_in(self._table)
        longest = max((x.height_bits() for x in self._table if type(x) is fmpq), default=0)
        self.is_rational = not names
        self.length = longest + _BITS_OF_A_CONSTANT * len(names)
        self.is_long = self.length > _SHORT_BITS

    @cached_property
    def _balls(self) -> Balls:
        result: Balls = enclosed(vectors.vector(self._table), FLOAT)
        return result

    def _compute(self, places: Places, bits: int) -> Any:
        if bits == FLOAT:
            return self._balls[self._codes[places]]
        return enclosed(self.exact[places], bits)

    def identities(self, places: Places) -> Indices:
        return self._codes[places]

    @property
    def infinities(self) -> Floats | None:
        return self._markers[self._codes] if self._markers.any() else None


class Unreduced(Recipe):
    """Known numerators over one denominator."""

    def __init__(self, exact: OverDenominator) -> None:
        super().__init__(len(exact))
        self._exact = exact

    def _compute(self, places: Places, bits: int) -> Any:
        return enclosed_unreduced(self._exact, places, bits)


class Shortcut(Recipe):
    """A recipe whose exact entries have a quicker way of their own."""

    def __init__(self, source: Recipe, solve: Callable[[], OverDenominator]) -> None:
        super().__init__(source.size, source)
        self._source, self._solve = source, solve

    @cached_property
    def unreduced(self) -> OverDenominator:
        return self._solve()

    def _compute(self, places: Places, bits: int) -> Any:
        if bits == EXACT:
            return enclosed_unreduced(self.unreduced, places, bits)
        return self._source.at(places, bits)


class FromFloats(Recipe):
    """Finite floats of any precision, each standing for the fraction that `from_float` gives."""

    def __init__(self, floats: Vector) -> None:
        super().__init__(len(floats))
        self._floats, self.length = floats, 64
        self.is_long = not (floats == np.rint(floats)).all()
        self.is_costly = self.is_long and len(floats) > MANY_FLOATS

    def _compute(self, places: Places, bits: int) -> Any:
        floats = self._floats[places]
        if bits == FLOAT:
            return around_floats(floats)
        if offsets_suffice(len(floats), bits):
            return shifted_floats(floats, fraction_offsets(floats).balls)
        table, codes = np.unique(floats, return_inverse=True)
        return enclosed(vectors.vector(map(from_float, table)), bits)[codes]

    def identities(self, places: Places) -> Indices:
        return np.unique(self._floats[places], return_inverse=True)[1]


def offsets_suffice(count: int, bits: int) -> bool:
    """Whether so many floats are best enclosed by their offsets, without making fractions."""
    return count >= _FEWEST_OFFSETS and FLOAT < bits <= _MOST_BITS_OF_OFFSETS


def shifted_floats(floats: Vector, offsets: Balls) -> Vector:
    return np.asarray(offsets.to_arbs() + floats.astype(object))


def around_floats(floats: Vector) -> Balls:
    """Balls with every number that rounds to these floats in their own precision.

    Such a number is within half the spacing of the floats there, which is at most eps |x| / 2, or
    half the least float. A float that is 0 stands for 0.
    """
    kind, mid = np.finfo(floats.dtype), floats.astype(float, copy=False)
    radius = float(kind.eps) * np.abs(mid) + max(float(kind.smallest_subnormal), TINY)
    return Balls(mid, np.where(mid == 0, 0, radius))


class Selection(Recipe):
    def __init__(self, source: Recipe, places: Indices) -> None:
        super().__init__(len(places), source)
        self._source, self._places = source, places

    @classmethod
    def of(cls, source: Recipe, places: Indices) -> Recipe:
        if len(places) == source.size and np.array_equal(places, np.arange(len(places))):
            return source
        if isinstance(source, Selection):
            return cls(source._source, source._places[places])
        return cls(source, places)

    def _compute(self, places: Places, bits: int) -> Any:
        return shared(self._source, self._places[places], bits)

    def identities(self, places: Places) -> Indices:
        return self._source.identities(self._places[places])

    @property
    def infinities(self) -> Floats | None:
        found = self._source.infinities
        return None if found is None or not (own := found[self._places]).any() else own


def shared(source: Recipe, places: Indices, bits: int) -> Any:
    """The entries at places that may repeat, each computed once."""
    if bits == FLOAT:
        whole = len(places) > source.size
        return source.at(ALL, bits)[places] if whole else source.at(places, bits)
    if isinstance(source, Known):
        return source.at(places, bits)
    used, codes = indexing.ranked(places)
    return source.at(ALL if len(used) == source.size else used, bits)[codes]


class Concatenation(Recipe):
    def __init__(self, parts: Sequence[Recipe]) -> None:
        self._parts, self._starts = parts, indexing.starts_of([part.size for part in parts])
        super().__init__(int(self._starts[-1]), *parts)
        self.length = max(part.length for part in parts)

    def _split(self, places: Places) -> tuple[list[tuple[Recipe, Places]], Places]:
        """The places within each part, and the order that puts their entries back."""
        if places is ALL:
            return [(part, ALL) for part in self._parts], ALL
        places = listed(places, self.size)
        owners = self._starts.searchsorted(places, "right") - 1
        order, starts = indexing.grouped(owners, len(self._parts))
        local, back = (places - self._starts[owners])[order], np.empty_like(order)
        back[order] = np.arange(len(order))
        used = np.flatnonzero(np.diff(starts)).tolist() or [0]
        return [(self._parts[i], local[starts[i] : starts[i + 1]]) for i in used], back

    def _compute(self, places: Places, bits: int) -> Any:
        parts, order = self._split(places)
        found = [part.at(local, bits) for part, local in parts]
        return (Balls.joined(found) if bits == FLOAT else np.concatenate(found))[order]

    def identities(self, places: Places) -> Indices:
        parts, order = self._split(places)
        found = [part.identities(local) for part, local in parts]
        offsets = indexing.starts_of([own.max(initial=0) + 1 for own in found])
        result: Indices = np.concatenate([own + at for own, at in zip(found, offsets)])[order]
        return result

    @property
    def infinities(self) -> Floats | None:
        found = [part.infinities for part in self._parts]
        if all(own is None for own in found):
            return None
        return np.concatenate(
            [np.zeros(part.size) if own is None else own for part, own in zip(self._parts, found)]
        )


class Entrywise(Recipe):
    """An operator applied to finite entries. An operand of size 1 stands for a scalar."""

    def __init__(self, operation: Callable[..., Any], size: int, *operands: Recipe) -> None:
        super().__init__(size, *operands)
        self._operation, self._operands = operation, operands

    def _compute(self, places: Places, bits: int) -> Any:
        parts = [x.at(places if x.size == self.size else ALL, bits) for x in self._operands]
        if bits == EXACT and self._operation is operator.abs:
            return vectors.mapped(lambda entry: entry * constants.sign_of(entry), parts[0])
        if bits == FLOAT or len(parts) == 1 or len(parts[1]) > 1 or len(parts[0]) < 64:
            return self._operation(*parts)
        factor = parts[1][0]  # equal entries go on sharing one object
        return vectors.mapped(lambda entry: self._operation(entry, factor), parts[0])

    def identities(self, places: Places) -> Indices:
        operands = (x for x in self._operands if x.size == self.size)
        return indexing.distinct_rows(operand.identities(places) for operand in operands)[1]


class Quotient(Recipe):
    """Entry by entry, where no divisor is 0."""

    def __init__(self, top: Recipe, bottom: Recipe) -> None:
        super().__init__(top.size, top, bottom)
        self._top, self._bottom = top, bottom

    def _compute(self, places: Places, bits: int) -> Any:
        if bits == FLOAT:
            return Balls.of_arbs(self.at(places, 2 * FLOAT))
        return self._top.at(places, bits) / self._bottom.at(places, bits)


class Product(Recipe):
    """A sparse matrix in compressed rows, times a vector."""

    def __init__(
        self,
        starts: Indices,
        columns: Indices,
        entries: Recipe,
        values: Recipe,
        row_sum: Scalar | None = None,
    ) -> None:
        super().__init__(len(starts) - 1, entries, values)
        self._starts, self._columns, self._entries, self._values = starts, columns, entries, values
        self._row_sum = row_sum

    def _compute(self, places: Places, bits: int) -> Any:
        if bits == FLOAT and not isinstance(places, slice) and 3 * len(places) > self.size:
            return self._compute(ALL, bits)[places]  # quicker than picking the rows out
        items: Places = ALL
        starts = self._starts
        if places is not ALL:
            items, starts = indexing.gather(starts, listed(places, self.size))
        columns = self._columns[items]
        if bits == FLOAT:
            matrix = BallMatrix(starts, columns, self._entries.at(items, bits), self._values.size)
            return ball_product(matrix, self._values.at(ALL, bits), self._row_sum)
        used, codes = indexing.ranked(columns)
        values = self._values.at(ALL if len(used) == self._values.size else used, bits)
        if bits != EXACT:
            return row_sums(starts, self._entries.at(items, bits) * values[codes], arb(0))
        if not (felt := vectors.nonzero(values)[codes]).any():
            return vectors.filled(len(starts) - 1)
        if self._row_sum is not None and (values == values[0]).all():
            return vectors.filled(len(starts) - 1, values[0] * self._row_sum)
        numerators, denominator = denominators.over_common_denominator(values)
        terms = self._entries.at(listed(items, self._entries.size)[felt], bits)
        sums = row_sums(indexing.starts_of(felt)[starts], terms * numerators[codes[felt]])
        return denominators.divided(sums, denominator)


def ball_product(matrix: BallMatrix, values: Balls, row_sum: Scalar | None) -> Balls:
    if row_sum is None:
        return matrix.dot(values)
    return matrix.stochastic_dot(values, enclosed(vectors.vector([row_sum]), FLOAT))


def row_sums(starts: Indices, terms: Vector, zero: object = ZERO) -> Vector:
    occupied = starts[1:] > starts[:-1]
    result = vectors.filled((len(occupied), *terms.shape[1:]), zero)
    if len(terms):
        result[occupied] = np.add.reduceat(terms, starts[:-1][occupied])
    return result
