"""Solving x = b + Q x without cycles, a layer at a time and in integers.

Let D and C be common denominators of Q and b. An unknown whose longest path has h steps is a whole
multiple of 1 / (C Dʰ), so only the unknowns that are wanted cost a gcd.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import common_multiple
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.progress import checkpoint

_NARROWEST = 12
"""On average. A layer costs about as much as this many unknowns do one by one."""


def solve_by_layers(
    matrix: Sparse, constants: Vector, wanted: Mask, most_bits: int
) -> Vector | None:
    """`None` if there is a cycle, or the layers are narrow, or the integers would be too long."""
    step = common_multiple(vectors.distinct(matrix.entries)[0], most_bits)
    unit = common_multiple(vectors.distinct(constants)[0], most_bits)
    if step is None or unit is None:
        return None
    heights = _heights(matrix, min(matrix.height // _NARROWEST, most_bits // step.bit_length()))
    if heights is None:
        return None
    powers = np.multiply.accumulate(vectors.vector([1, *[int(step)] * int(heights.max())]))
    totals = vectors.mapped(lambda b: int(b * unit), constants) * powers[heights]
    order, layers = indexing.grouped(heights)
    rows = matrix.take(order)
    skipped = heights[order][rows.rows] - 1 - heights[rows.columns]
    weights = vectors.mapped(lambda q: int(q * step), rows.entries)
    weights[skipped > 0] *= powers[skipped[skipped > 0]]
    for begin, end in pairwise(layers[1:].tolist()):
        checkpoint("solving for state", begin, matrix.height)
        own = slice(rows.starts[begin], rows.starts[end])
        terms = weights[own] * totals[rows.columns[own]]
        totals[order[begin:end]] += np.add.reduceat(terms, rows.starts[begin:end] - own.start)
    values = vectors.filled(matrix.height)
    values[wanted] = vectors.vector(map(fmpq, totals[wanted], powers[heights[wanted]] * int(unit)))
    return values


def _heights(matrix: Sparse, most: int) -> Indices | None:
    """The length of each row's longest path, if all are below `most`."""
    users, left = matrix.transposed(), np.diff(matrix.starts)
    heights, layer = np.full(matrix.height, -1), np.flatnonzero(left == 0)
    for height in range(most):
        if not len(layer):
            break
        heights[layer] = height
        above = users.columns[indexing.gather(users.starts, layer)[0]]
        np.subtract.at(left, above, 1)
        layer = indexing.sorted_distinct(above[left[above] == 0])
    return heights if heights.min() >= 0 else None
