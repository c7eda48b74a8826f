"""Rows of probabilities in floats, which become fractions only when something needs that.

A row that the bounds do not show to be accepted is read at once, and refused if it is wrong.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from flint import ctx

from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.balls import Balls
from exactmdp.arrays.recipes import (
    EXACT,
    FLOAT,
    MANY_FLOATS,
    Places,
    Recipe,
    enclosed,
    listed,
    offsets_suffice,
    shifted_floats,
)
from exactmdp.arrays.types import Indices, Vector
from exactmdp.errors import located
from exactmdp.model.distributions import Reader
from exactmdp.model.float_bounds import fine_offsets, rough_bounds
from exactmdp.progress import checkpoint

_CHUNK = 50_000
_WIDE = 2e-13
"""A row with a wider ball than this would widen every result, so it gets a fine one."""
_ENTRIES_SEARCHED = 100
_BITS_OF_AN_OFFSET = 128


def _chunks(starts: Indices) -> Iterator[tuple[slice, slice, Indices]]:
    """Runs of rows that fit the processor's cache: the rows, their entries, and their starts."""
    cuts = [*starts.searchsorted(np.arange(0, starts[-1], _CHUNK)).tolist(), len(starts) - 1]
    for first, last in pairwise(dict.fromkeys(cuts)):
        checkpoint("reading floats, row", first, len(starts) - 1)
        own = starts[first : last + 1]
        yield slice(first, last), slice(own[0], own[-1]), own - own[0]


class FloatRows(Recipe):
    """The entries of rows that are not empty and hold no 0, one row after the other."""

    _scratch = ("_read", "_latest")

    def __init__(
        self,
        floats: Vector,
        starts: Indices,
        outcomes: Callable[[int], Any],
        place: Callable[[int], str],
    ) -> None:
        """`outcomes` and `place` name the parts of a row that is refused or repaired."""
        super().__init__(len(floats))
        self._floats, self._starts, height = floats, starts, len(starts) - 1
        radii, (accepted, exact) = np.empty(len(floats)), np.empty((2, height), dtype=bool)
        for rows, items, own in _chunks(starts):
            radii[items], accepted[rows], exact[rows] = rough_bounds(floats[items], own)
        self._balls = Balls(floats.astype(float), radii)
        self.is_long = not exact.all()  # and so some row may need a repair
        self.length = 30 * len(floats) // height if self.is_long else 12
        self.is_costly = len(floats) > MANY_FLOATS and self.is_long

        repairs, doubtful = self._read[0].repairs, np.flatnonzero(~exact)
        searched = np.diff(starts)[doubtful[:_ENTRIES_SEARCHED]].cumsum() < _ENTRIES_SEARCHED
        for row in [*doubtful[: 1 + searched.sum()].tolist(), *np.flatnonzero(~accepted).tolist()]:
            if not (repairs and accepted[row]):
                with located(place(row)):
                    self._row(row, outcomes(row), lambda: place(row))  # noqa: B023
        self.first_repair = repairs[:1]
        wide = starts.searchsorted(np.flatnonzero(radii > _WIDE), "right") - 1
        self._narrow(np.union1d(wide, np.flatnonzero(~accepted)))

    def _narrow(self, rows: Indices) -> None:
        items = indexing.gather(self._starts, rows)[0]
        balls = Balls.exactly(self._balls.mid[items]) + self._offsets(rows)
        self._balls.mid[items], self._balls.radius[items] = balls.mid, balls.radius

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
            checkpoint("reading floats, row", row, len(self._starts) - 1)
            written = floats.tolist() if floats.dtype == float else list(floats)
            known[key] = vectors.vector(reader.distribution(written, outcomes or written, place))
        return known[key]

    def _entries(self, rows: Indices) -> Vector:
        return np.concatenate([vectors.filled(0), *map(self._row, rows.tolist())])

    def _offsets(self, rows: Indices) -> Balls:
        """Each probability of these rows, less its float."""
        places, starts = indexing.gather(self._starts, rows)
        floats, proved = self._floats[places], np.empty(len(rows), dtype=bool)
        result = Balls.unknown(len(floats))
        for chunk, items, own in _chunks(starts):
            found, proved[chunk] = fine_offsets(floats[items], own)
            result.mid[items], result.radius[items] = found.mid, found.radius
        if len(items_left := np.flatnonzero(~proved.repeat(np.diff(starts)))):
            with ctx.workprec(_BITS_OF_AN_OFFSET):
                exact = enclosed(self._entries(rows[~proved]), _BITS_OF_AN_OFFSET)
                found = Balls.of_arbs(exact - floats[items_left].astype(object))
            result.mid[items_left], result.radius[items_left] = found.mid, found.radius
        return result

    def _rows_of(self, places: Places) -> tuple[Indices, Indices, Indices]:
        """The rows that hold the places; and each place's number among them, and its offset."""
        places = listed(places, self.size)
        owners = self._starts.searchsorted(places, "right") - 1
        return *indexing.ranked(owners), places - self._starts[owners]

    def _compute(self, places: Places, bits: int) -> Any:
        if bits == FLOAT:
            return self._balls[places]
        if (
            bits == EXACT
            or (key := (bits, listed(places, self.size).tobytes())) not in self._latest
        ):
            found = self._finely(places, bits)
            if bits == EXACT or len(found) > MANY_FLOATS:
                return found
            self._latest = {key: found}
        return self._latest[key]

    @cached_property
    def _latest(self) -> dict[tuple[int, bytes], Vector]:
        """The steps of a horizon ask for the same rows again and again."""
        return {}

    def _finely(self, places: Places, bits: int) -> Vector:
        rows, owners, offsets = self._rows_of(places)
        items = indexing.starts_of(self._starts[rows + 1] - self._starts[rows])[owners] + offsets
        if self.is_long and offsets_suffice(len(items), bits):
            return shifted_floats(self._floats[places], self._offsets(rows)[items])
        return np.asarray(enclosed(self._entries(rows)[items], bits))

    def identities(self, places: Places) -> Indices:
        # A row may be repaired, so equal floats are the same number only in equal rows.
        rows, owners, offsets = self._rows_of(places)
        seen: dict[bytes, int] = {}
        ends = zip(self._starts[rows].tolist(), self._starts[rows + 1].tolist())
        firsts = [seen.setdefault(self._floats[a:b].tobytes(), a) for a, b in ends]
        return np.asarray(np.array(firsts, dtype=np.intp)[owners] + offsets)
