"""Cutting out the unknowns of x = b + Q x that are another unknown plus a number.

In models of protocols most steps are certain, so this leaves a small part of the system.
"""

from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE, common_multiple
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import graphs, indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector

_WORTHWHILE = 0.2
_UNIT_BITS = 30


class Paths(NamedTuple):
    """Where the certain steps lead. The unknowns that take none are kept."""

    kept: Mask
    places: Indices
    """For each unknown, the place among those of the one that it leads to."""
    totals: Indices
    """The amounts on the way."""

    def rerouted(self, rows: Sparse) -> Sparse:
        return Sparse(rows.starts, self.places[rows.columns], rows.entries, int(self.kept.sum()))


class Contraction(NamedTuple):
    """Each unknown is the one that it leads to, plus its offset."""

    paths: Paths
    offsets: Vector

    def rewritten(self, rows: Sparse, constants: Vector) -> tuple[Sparse, Vector]:
        """The same right sides, in terms of the unknowns that are kept."""
        paying = rows.keeping((self.paths.totals != 0)[rows.columns])
        return self.paths.rerouted(rows), paying.added_to(constants, self.offsets)

    def expanded(self, numerators: Vector, denominator: Scalar, wanted: Mask | None) -> Vector:
        result: Vector = numerators[self.paths.places]
        shifted = (self.paths.totals != 0) & (True if wanted is None else wanted)
        tops, offsets = result[shifted], self.offsets[shifted]
        firsts, kinds = indexing.distinct_rows(map(vectors.addresses, (tops, offsets)))
        result[shifted] = (tops[firsts] + offsets[firsts] * denominator)[kinds]
        return result


def follow_certain_steps(
    size: int, sources: Indices, targets: Indices, amounts: Indices
) -> Paths | None:
    """`None` if the steps are few."""
    if len(sources) < _WORTHWHILE * size:
        return None
    ends, totals = graphs.paths_to_ends(size, sources, targets, amounts)
    kept = ends == np.arange(size)
    return Paths(kept, (kept.cumsum() - 1)[ends], totals)


def contraction(
    size: int, sources: Indices, targets: Indices, amounts: Vector
) -> Contraction | None:
    """As `follow_certain_steps`, for scalars. A step is kept if its amount is not a short one."""
    if len(sources) < _WORTHWHILE * size:
        return None
    unit, fitting, whole = _in_units(amounts, 2**61 // size)
    if not (
        paths := follow_certain_steps(size, sources[fitting], targets[fitting], whole[fitting])
    ):
        return None
    used, kinds = indexing.ranked(paths.totals - (least := paths.totals.min()))
    return Contraction(paths, vectors.vector(unit * x for x in (used + least).tolist())[kinds])


def contraction_of(matrix: Sparse, constants: Vector) -> Contraction | None:
    single = np.flatnonzero(indexing.lengths(matrix.starts) == 1)
    single = single[vectors.mapped(lambda p: p == ONE, matrix.entries[matrix.starts[single]], bool)]
    targets = matrix.columns[matrix.starts[single]]
    return contraction(matrix.height, single, targets, constants[single])


def _in_units(values: Vector, limit: int) -> tuple[fmpq, Mask, Indices]:
    """A unit, the values that are whole multiples of it below `limit`, and those multiples."""
    table, codes = vectors.distinct(values)
    scale = common_multiple((v for v in table if isinstance(v, fmpq)), _UNIT_BITS) or 1
    scaled = [value * scale if isinstance(value, fmpq) else None for value in table]
    fitting = [v is not None and v.q == 1 and abs(v) < limit for v in scaled]
    amounts = [int(v.p) if fits and v else 0 for v, fits in zip(scaled, fitting)]
    return (
        fmpq(1, scale),
        np.array(fitting, dtype=bool)[codes],
        np.array(amounts, dtype=np.int64)[codes],
    )
