"""Rows of probabilities in floats, which become fractions only when something needs that.

What a row means is defined by `Reader.distribution`. This module bounds how far that can be from
the floats. With eps the precision of the floats' type, and for a row of k floats x:

1. Each x is first read as a fraction f that rounds to it, so |f - x| ≤ eps x / 2, or half the least
   float.
2. Each has a rounding error e: eps, or half a unit of its last place if it prints with 9 to 15
   decimal places. The row is accepted if |Σ f - 1| ≤ Σ e.
3. If Σ f is not 1, then either each f of at least 1000 e moves by less than 2 e, or a largest one
   moves by |Σ f - 1|.

A row that these bounds do not show to be accepted is read at once, and refused if it is wrong.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.balls import Balls, quietly
from exactmdp.arrays.recipes import (
    FLOAT,
    MANY_FLOATS,
    Places,
    Recipe,
    around_floats,
    enclosed,
    listed,
)
from exactmdp.arrays.types import Floats, Indices, Mask, Vector
from exactmdp.errors import located
from exactmdp.model.distributions import Reader
from exactmdp.model.rounding import ROUNDED_DIGITS
from exactmdp.progress import checkpoint

_CHUNK = 200_000
_MOST_PLACES = 15
_WIDE = 2e-13
"""A few rows with a wider ball than this are read at once, as they would widen every result."""
_ENTRIES_SEARCHED = 100
_SLACK = 1 + 1e-6
"""More than the rounding of the few operations that compute a bound."""


def _decimal_places(floats: Floats) -> Indices:
    """The places that each double up to 2 prints with, but at least 8; 16 stands for more.

    If x is the float nearest to K / 10^d with d ≤ 15, then x 10^d is within 1/2 of K, so rounding
    finds K, and the division gives x back.
    """
    result, places = np.full(len(floats), _MOST_PLACES + 1), np.arange(len(floats))
    for count in range(_MOST_PLACES, ROUNDED_DIGITS - 2, -1):
        short = np.flatnonzero(np.rint(floats * 10.0**count) / 10.0**count == floats)
        floats, places = floats[short], places[short]
        result[places] = count
    return result


def _misses(floats: Floats, starts: Indices) -> Floats:
    """At least |Σ x - 1| for each row of numbers in [0, 2].

    Each x is split into a multiple of 2^-26, whose sums are exact, and a rest of at most 2^-27,
    whose sum errs by at most k² 2^-79.
    """
    coarse = np.rint(floats * 2.0**26) * 2.0**-26
    totals = (
        np.add.reduceat(coarse, starts[:-1]) - 1 + np.add.reduceat(floats - coarse, starts[:-1])
    )
    return np.asarray(np.abs(totals) * _SLACK + np.diff(starts) ** 2.0 * 2.0**-79)


@quietly
def _bounds(floats: Vector, starts: Indices) -> tuple[Floats, Mask, Mask]:
    """Each entry's radius; the rows that are surely accepted; and those that surely sum to 1."""
    kind, balls, counts = np.finfo(floats.dtype), around_floats(floats), np.diff(starts)
    x, radius, eps, firsts = balls.mid, balls.radius, float(kind.eps), starts[:-1]
    is_double = floats.dtype == float
    places = _decimal_places(x) if is_double else np.full(len(x), _MOST_PLACES + 1)
    by_places = [0.0] * ROUNDED_DIGITS + [10.0**-d / 2 for d in range(ROUNDED_DIGITS, 17)]
    errors = np.maximum(by_places, eps)[places]
    miss = _misses(x, starts)
    miss = (miss + eps / 2 * (1 + miss) + counts * float(kind.smallest_subnormal)) * _SLACK
    # A smaller float is printed with an exponent, and its places may not count.
    allowed = np.add.reduceat(np.where(x >= 1e-4, errors, eps), firsts)
    largest, least = np.maximum.reduceat(x, firsts), np.minimum.reduceat(x, firsts)
    accepted = (least > 0) & (largest < 2) & (miss * _SLACK <= allowed) & (largest > 2 * miss)
    # Decimals of up to 8 places can miss 1 only by more than is allowed.
    exact = accepted & (np.maximum.reduceat(places, firsts) < ROUNDED_DIGITS) & (allowed < 1e-9)
    moves = np.where(x >= 999 * eps, 2 * errors, 0)
    tops = np.flatnonzero(x == largest.repeat(counts))
    moves[tops] = np.maximum(moves[tops], miss[starts.searchsorted(tops, "right") - 1])
    moves[exact.repeat(counts)] = 0
    return (radius + moves) * _SLACK, accepted, exact


class FloatRows(Recipe):
    """The entries of rows that are not empty and hold no 0, one row after the other."""

    _scratch = ("_read",)

    def __init__(self, floats: Vector, starts: Indices) -> None:
        super().__init__(len(floats))
        self._floats, self._starts, height = floats, starts, len(starts) - 1
        self._balls = Balls(floats.astype(float, copy=False), np.empty(len(floats)))
        self._accepted, self._exact = np.empty(height, dtype=bool), np.empty(height, dtype=bool)
        cuts = [*np.unique(starts.searchsorted(np.arange(0, len(floats), _CHUNK))), height]
        for first, last in pairwise(dict.fromkeys(cuts)):
            checkpoint("checking row", first, height)
            items, rows = slice(starts[first], starts[last]), slice(first, last)
            found = _bounds(floats[items], starts[first : last + 1] - starts[first])
            self._balls.radius[items], self._accepted[rows], self._exact[rows] = found
        is_short = bool(self._exact.all())
        self.length = 12 if is_short else 30 * len(floats) // height
        self.is_costly = len(floats) > MANY_FLOATS and not is_short

    @cached_property
    def _read(self) -> tuple[Reader, dict[bytes, Vector]]:
        """Equal rows are read once, and share their objects."""
        return Reader(), {}

    def _row(self, row: int, outcomes: Any = None, place: Callable[[], str] = str) -> Vector:
        floats, (reader, known) = (
            self._floats[self._starts[row] : self._starts[row + 1]],
            self._read,
        )
        if (key := floats.tobytes()) not in known:
            checkpoint("reading floats, row", row, len(self._accepted))
            written = floats.tolist() if floats.dtype == float else list(floats)
            known[key] = vectors.vector(reader.distribution(written, outcomes or written, place))
        return known[key]

    def check(self, outcomes: Callable[[int], Any], place: Callable[[int], str]) -> list[str]:
        """Refuse any wrong row, and describe the first one that is found to need a repair."""
        starts, balls, repairs = self._starts, self._balls, self._read[0].repairs

        def read(row: int) -> None:
            with located(place(row)):
                exact = self._row(row, outcomes(row), lambda: place(row))
            # The ball keeps its centre, as the row's floats may be those very numbers.
            items = slice(starts[row], starts[row + 1])
            own = Balls(balls.mid[items], np.zeros(len(exact)))
            balls.radius[items] = (enclosed(exact, FLOAT) - own).magnitude

        for row in np.flatnonzero(~self._accepted).tolist():
            read(row)
        wide = np.unique(starts.searchsorted(np.flatnonzero(balls.radius > _WIDE), "right") - 1)
        if 500 * len(wide) <= len(self._accepted):
            for row in wide.tolist():
                read(row)
        doubtful = np.flatnonzero(~self._exact)
        searched = np.diff(starts)[doubtful[:_ENTRIES_SEARCHED]].cumsum() < _ENTRIES_SEARCHED
        for row in doubtful[: 1 + searched.sum()].tolist():
            if not repairs:
                read(row)
        return repairs[:1]

    @property
    def may_need_repairs(self) -> bool:
        return not self._exact.all()

    def _rows_of(self, places: Places) -> tuple[Indices, Indices, Indices]:
        """The rows that hold the places; and each place's number among them, and its offset."""
        places = listed(places, self.size)
        owners = self._starts.searchsorted(places, "right") - 1
        return *indexing.ranked(owners), places - self._starts[owners]

    def _compute(self, places: Places, bits: int) -> Any:
        if bits == FLOAT:
            return self._balls[places]
        rows, owners, offsets = self._rows_of(places)
        starts = indexing.starts_of(self._starts[rows + 1] - self._starts[rows])
        entries = np.concatenate([vectors.filled(0), *map(self._row, rows.tolist())])
        return enclosed(entries[starts[owners] + offsets], bits)

    def identities(self, places: Places) -> Indices:
        # A row may be repaired, so equal floats are the same number only in equal rows.
        rows, owners, offsets = self._rows_of(places)
        seen: dict[bytes, int] = {}
        ends = zip(self._starts[rows].tolist(), self._starts[rows + 1].tolist())
        firsts = [seen.setdefault(self._floats[a:b].tobytes(), a) for a, b in ends]
        return np.asarray(np.array(firsts, dtype=np.intp)[owners] + offsets)
