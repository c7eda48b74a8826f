"""Cutting out the unknowns of x = b + Q x that are another unknown plus a number.

In models of protocols most steps are certain, so this leaves a small part of the system.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE, common_multiple
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import graphs, indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector

_WORTHWHILE = 0.2
_UNIT_BITS = 30


@dataclass(frozen=True)
class Contracted:
    """Each unknown is the one at its place in the smaller system, plus its offset."""

    matrix: Sparse
    constants: Vector
    places: Indices
    offsets: Vector
    has_offset: Mask

    def expanded(self, numerators: Vector, denominator: Scalar, wanted: Mask | None) -> Vector:
        result: Vector = numerators[self.places]
        shifted = self.has_offset if wanted is None else self.has_offset & wanted
        tops, offsets = result[shifted], self.offsets[shifted]
        firsts, kinds = indexing.distinct_rows(map(vectors.addresses, (tops, offsets)))
        result[shifted] = (tops[firsts] + offsets[firsts] * denominator)[kinds]
        return result


def follow_certain_steps(
    starts: Indices, columns: Indices, single: Indices, amounts: Indices
) -> tuple[Mask, Indices, Indices] | None:
    """Follow the `single` rows to their ends, unless they are few or form a cycle.

    Gives the rows that are kept, each row's place among those, and its amounts on the way.
    """
    size = len(starts) - 1
    if len(single) < _WORTHWHILE * size:
        return None
    if (paths := graphs.paths_to_ends(size, single, columns[starts[single]], amounts)) is None:
        return None
    kept = ~vectors.marked(size, single)
    return kept, (kept.cumsum() - 1)[paths[0]], paths[1]


def shortened(matrix: Sparse, constants: Vector) -> Contracted | None:
    """`None` if little would be gained."""
    single = np.flatnonzero(np.diff(matrix.starts) == 1)
    single = single[vectors.mapped(lambda p: p == ONE, matrix.entries[matrix.starts[single]], bool)]
    if not len(single):
        return None
    unit, fitting, amounts = _in_units(constants[single], 2**61 // matrix.height)
    single = single[fitting]
    if (
        paths := follow_certain_steps(matrix.starts, matrix.columns, single, amounts[fitting])
    ) is None:
        return None
    kept, places, totals = paths
    used, kinds = indexing.ranked(totals - totals.min())
    offsets = vectors.vector(unit * total for total in (used + totals.min()).tolist())[kinds]
    rows = matrix.take(np.flatnonzero(kept))
    sides = rows.keeping(totals[rows.columns] != 0).added_to(constants[kept], offsets)
    smaller = Sparse(rows.starts, places[rows.columns], rows.entries, rows.height)
    return Contracted(smaller, sides, places, offsets, totals != 0)


def _in_units(values: Vector, limit: int) -> tuple[fmpq, Mask, Indices]:
    """A unit, the values that are whole multiples of it below `limit`, and those multiples."""
    table, codes = vectors.distinct(values)
    scale = common_multiple((v for v in table if isinstance(v, fmpq)), _UNIT_BITS) or 1
    scaled = [value * scale if isinstance(value, fmpq) else None for value in table]
    fitting = [v is not None and v.q == 1 and abs(v) < limit for v in scaled]
    amounts = [int(v.p) if fits and v else 0 for v, fits in zip(scaled, fitting)]
    return fmpq(1, scale), np.array(fitting)[codes], np.array(amounts, dtype=np.int64)[codes]
