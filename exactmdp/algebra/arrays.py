"""Vectors of scalars, held in numpy arrays of objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat, fmpz
from numpy.typing import NDArray

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.rationals import ONE, ZERO, to_float
from exactmdp.algebra.scalars import (
    RationalFunction,
    Scalar,
    fraction_parts,
    from_polynomial,
    names_in,
)

Vector: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]


def vector(items: Iterable[object]) -> Vector:
    return np.fromiter(items, dtype=object)


def filled(shape: int | tuple[int, ...], value: object = ZERO) -> Vector:
    result = np.empty(shape, dtype=object)
    result.fill(value)
    return result


def indicator(mask: Mask) -> Vector:
    result = filled(mask.shape)
    result[mask] = ONE
    return result


def only(mask: Mask, values: Vector) -> Vector:
    """The marked values, and 0 in place of the others."""
    return np.where(mask, values, filled(1))


def infinite(values: Vector) -> Mask:
    return np.fromiter((isinstance(value, float) for value in values.tolist()), dtype=bool)


def to_flint(table: Vector) -> fmpq_mat:
    return fmpq_mat(table.shape[0], table.shape[1], table.ravel().tolist())


def marked(size: int, indices: Any) -> Mask:
    result = np.zeros(size, dtype=bool)
    result[indices] = True
    return result


def nonzero(values: Vector) -> Mask:
    return values.astype(bool)


def is_numeric(values: Vector) -> bool:
    return RationalFunction not in set(map(type, values.ravel().tolist()))


def addresses(values: Vector) -> Indices:
    """A number for each entry that tells objects apart. An array of objects holds just these."""
    return np.frombuffer(values.tobytes(), dtype=np.uintp).astype(np.int64)


def distinct(values: Vector) -> tuple[list[Any], Indices]:
    """The different objects in `values`, and where each entry is among them.

    Large models share a few probabilities among millions of entries, so work is done once for
    each object. Equal values held in separate objects are listed separately.
    """
    if len(values) < 200:
        places: dict[int, int] = {}
        found = [places.setdefault(id(value), len(places)) for value in values.tolist()]
        return list(dict(zip(found, values.tolist())).values()), np.array(found, dtype=np.intp)
    first, codes = distinct_rows([addresses(values)])
    order = np.argsort(first)  # so that nothing depends on where objects lie in memory
    return values[first[order]].tolist(), np.argsort(order)[codes]


def mapped(function: Callable[[Any], Any], values: Vector, dtype: Any = object) -> Vector:
    if len(values) < 64:
        return np.fromiter(map(function, values.tolist()), dtype=dtype, count=len(values))
    table, codes = distinct(values)
    return np.fromiter(map(function, table), dtype=dtype, count=len(table))[codes]


def floats(values: Vector) -> Floats:
    return mapped(to_float, values, float)


def starts_of(counts: Any) -> Indices:
    """Where each of a run of segments begins, and where the last one ends."""
    result = np.zeros(len(counts) + 1, dtype=np.intp)
    np.add.accumulate(counts, out=result[1:], dtype=np.intp)
    return result


def owners(starts: Indices) -> Indices:
    """For each item, the segment that it lies in."""
    return np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])


def gather(starts: Indices, segments: Indices) -> tuple[Indices, Indices]:
    """The items of the given segments, in order, and the starts of those segments among them."""
    begins = starts[segments]
    return spans(begins, starts[1:][segments] - begins)


def spans(begins: Indices, counts: Indices) -> tuple[Indices, Indices]:
    """Runs of consecutive numbers, one after the other, and where each starts."""
    starts = starts_of(counts)
    return (begins - starts[:-1]).repeat(counts) + np.arange(starts[-1]), starts


def run_starts(labels: Indices) -> Indices:
    """Where each run of equal labels begins, and where the last one ends."""
    edges = np.ones(len(labels) + 1, dtype=bool)
    edges[1:-1] = labels[1:] != labels[:-1]
    return edges.nonzero()[0]


def best_in_runs(scores: Vector, starts: Indices, direction: int = 1) -> tuple[Indices, Mask]:
    """In each run: the place of the first greatest, or least, score; and all that tie with it."""
    runs, best_of = owners(starts), np.maximum if direction > 0 else np.minimum
    tied = scores == best_of.reduceat(scores, starts[:-1])[runs]
    winners = tied.nonzero()[0]
    return winners[winners.searchsorted(starts[:-1])], tied


def places_in_runs(labels: Indices) -> Indices:
    """For each label, how many equal ones stand right before it."""
    starts = run_starts(labels)
    return np.arange(len(labels)) - starts[:-1].repeat(np.diff(starts))


def stable_order(labels: Indices) -> Indices:
    """A stable argsort of numbers below 2**31. numpy sorts values several times as fast."""
    return np.sort(labels.astype(np.int64, copy=False) << 32 | np.arange(len(labels))) & 2**32 - 1


def hashed(columns: Iterable[Indices]) -> Indices:
    """A natural number for each row, which seldom is the same for different rows."""
    result: Any = np.uint64(0)
    for column in columns:
        result = (result + column.view(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        result ^= result >> np.uint64(31)
        result *= np.uint64(0xBF58476D1CE4E5B9)
        result ^= result >> np.uint64(29)
    return np.asarray(result >> np.uint64(1)).view(np.int64)


def sorted_distinct(numbers: Indices) -> Indices:
    numbers = np.sort(numbers)
    return numbers[run_starts(numbers)[:-1]]


def ranked(numbers: Indices) -> tuple[Indices, Indices]:
    """The different ones of some natural numbers, ascending, and where each is among them."""
    if len(numbers) and numbers.max() < 4 * len(numbers) + 4096:
        present = marked(numbers.max() + 1, numbers)
        return present.nonzero()[0], (present.cumsum() - 1)[numbers]
    used = sorted_distinct(numbers)
    if 64 * len(used) < len(numbers):
        return used, used.searchsorted(numbers)
    return used, np.unique(numbers, return_inverse=True)[1]


def distinct_rows(columns: Iterable[Indices]) -> tuple[Indices, Indices]:
    """For columns of natural numbers: the first row of each kind, and each row's kind."""
    first, *others = columns
    used, kinds = ranked(first)
    for column in others:
        values, codes = ranked(column)
        used, kinds = ranked(kinds * len(values) + codes)
    firsts = np.full(len(used), len(kinds))
    np.minimum.at(firsts, kinds, np.arange(len(kinds)))
    return firsts, kinds


def by_code(codes: Indices, among: Mask) -> Iterator[tuple[int, Indices]]:
    """Each code at the marked places, with its places."""
    places = among.nonzero()[0]
    if len(places):
        places = places[codes[places].argsort(kind="stable")]
        for begin, end in pairwise(run_starts(codes[places]).tolist()):
            yield int(codes[places[begin]]), places[begin:end]


def common_multiple(values: Iterable[fmpq], max_bits: float = np.inf) -> fmpz | None:
    """The least common denominator, or `None` once it is longer than `max_bits`."""
    result = fmpz(1)
    for value in values:
        if result % (bottom := value.q):
            result = result.lcm(bottom)
            if result.bit_length() > max_bits:
                return None
    return result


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
    bottoms = [fraction_parts(value, context)[1] for value in table]
    highest = max(bottom.total_degree() for bottom in bottoms)
    common = context.constant(1)
    for bottom in bottoms:
        if bottom != common:
            common = poly.product(common, bottom / common.gcd(bottom))
            if common.total_degree() > 2 * highest and not always:
                return values, ONE
    if common.is_one():
        return values, ONE

    def numerator(value: Scalar) -> Scalar:
        top, bottom = fraction_parts(value, context)
        return from_polynomial(poly.product(top, common / bottom))

    return mapped(numerator, values), from_polynomial(common)


def divided(numerators: Vector, denominator: Scalar) -> Vector:
    if denominator == ONE:
        return numerators
    result = mapped(lambda top: top / denominator, numerators.ravel())
    return result.reshape(numerators.shape)
