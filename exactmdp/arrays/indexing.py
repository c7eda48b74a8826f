"""Arrays of integers: segments, runs, ranks and hashes."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from exactmdp.arrays.types import Indices, Mask, Vector

_GOLDEN, _HALF_A_WORD = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
_FEW_WORDS, _FEWEST_SORTED_TWICE = 2**14, 1000


def starts_of(counts: Any) -> Indices:
    """Where each of a run of segments begins, and where the last one ends."""
    result = np.zeros(len(counts) + 1, dtype=np.intp)
    np.add.accumulate(counts, out=result[1:], dtype=np.intp)
    return result


def lengths(starts: Indices) -> Indices:
    """Of the segments. On short arrays, `np.diff` takes four times as long."""
    return starts[1:] - starts[:-1]


def owners(starts: Indices) -> Indices:
    """For each item, the segment that it lies in."""
    return np.arange(len(starts) - 1).repeat(lengths(starts))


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
    return np.arange(len(labels)) - starts[:-1].repeat(lengths(starts))


def grouped(labels: Indices, count: int = 0) -> tuple[Indices, Indices]:
    """The places in order of their labels, ascending within each, and where each label starts."""
    # numpy sorts values several times as fast as it finds their order.
    order = np.sort(labels.astype(np.int64, copy=False) << 32 | np.arange(len(labels))) & 2**32 - 1
    return order, starts_of(np.bincount(labels, minlength=count))


def scrambled(words: Indices) -> Indices:
    """One step of a hash, on unsigned words."""
    words = words + np.uint64(1)
    mixed = (words ^ (words >> np.uint64(31))) * _GOLDEN
    return np.asarray(mixed ^ (mixed >> np.uint64(29)))


def hashed(columns: Iterable[Indices]) -> Indices:
    """A natural number for each row, which seldom is the same for different rows."""
    result: Any = np.uint64(0)
    for column in columns:
        result = scrambled(result + column.view(np.uint64))
    return np.asarray(result >> np.uint64(1)).view(np.int64)


def spread(words: Indices, size: int) -> Indices:
    """A slot for each word in a hash table, whose size is a power of two."""
    mixed = words.view(np.uint64) * _GOLDEN
    mixed ^= mixed >> _HALF_A_WORD  # or words that differ by even steps would crowd together
    mixed *= _GOLDEN
    mixed >>= np.uint64(65 - size.bit_length())
    return mixed.view(np.int64)


def roughly_grouped(words: Indices) -> tuple[Indices, Indices]:
    """Some places, and each word's equal among them. Where few words differ, they are few.

    They ascend, and hold the first place of every word.
    """
    places, slots = np.arange(len(words)), spread(words, _FEW_WORDS)
    table = np.full(_FEW_WORDS, len(words))
    np.minimum.at(table, slots, places)
    leaders = table.take(slots)
    missed = (words.take(leaders) != words).nonzero()[0]
    leaders[missed] = missed
    kept = (leaders == places).nonzero()[0]
    places[kept] = np.arange(len(kept))
    return kept, places.take(leaders)


def sorted_distinct(numbers: Indices) -> Indices:
    numbers = np.sort(numbers)
    return numbers[run_starts(numbers)[:-1]]


def ranked(numbers: Indices) -> tuple[Indices, Indices]:
    """The different ones of some natural numbers, ascending, and where each is among them."""
    if len(numbers) and numbers.max() < 4 * len(numbers) + 4096:
        present = np.zeros(numbers.max() + 1, dtype=bool)
        present[numbers] = True
        return present.nonzero()[0], (present.cumsum() - 1)[numbers]
    used = sorted_distinct(numbers)
    if 64 * len(used) < len(numbers):
        kept, kinds = roughly_grouped(numbers.astype(np.int64, copy=False))
        return used, used.searchsorted(numbers[kept])[kinds]
    if len(numbers) < _FEWEST_SORTED_TWICE:
        return used, used.searchsorted(numbers)
    return used, np.unique(numbers, return_inverse=True)[1]


def distinct_rows(columns: Iterable[Indices]) -> tuple[Indices, Indices]:
    """Group the equal rows of these columns: each group's first row, and each row's group."""
    first, *others = columns
    used, kinds = ranked(first)
    for column in others:
        values, codes = ranked(column)
        used, kinds = ranked(kinds * len(values) + codes)
    firsts = np.full(len(used), len(kinds))
    np.minimum.at(firsts, kinds, np.arange(len(kinds)))
    return firsts, kinds


def by_code(codes: Indices, among: Mask) -> Iterator[tuple[int, Indices]]:
    """Each code at the marked places, with its places. Codes are natural numbers."""
    places = among.nonzero()[0]
    if len(places):
        own = codes[places]  # numpy sorts short integers in linear time
        places = places[own.astype(np.min_scalar_type(own.max())).argsort(kind="stable")]
        for begin, end in pairwise(run_starts(codes[places]).tolist()):
            yield int(codes[places[begin]]), places[begin:end]
