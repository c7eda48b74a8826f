"""Solving x = b + Q x without cycles, a layer at a time and in integers or polynomials.

Let D and C be common denominators of Q and b. An unknown whose longest path has h steps is a whole
multiple of 1 / (C Dʰ), so only the unknowns that are wanted cost a gcd.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from flint import fmpq

from exactmdp.algebra.polynomials import context_for
from exactmdp.algebra.rationals import common_multiple
from exactmdp.algebra.scalars import fraction_parts, from_polynomial, names_in
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.progress import checkpoint

_NARROWEST = 12
"""On average. A layer costs about as much as this many unknowns do one by one."""
_MEAN_TERMS, _MOST_TERMS, _FEW = 400, 20_000, 500
"""Past these, with more than a few unknowns left, joining paths is quicker."""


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
    skipped = heights[matrix.rows] - 1 - heights[matrix.columns]
    weights = vectors.mapped(lambda q: int(q * step), matrix.entries)
    weights[skipped > 0] *= powers[skipped[skipped > 0]]
    for _ in _substitute(matrix.with_entries(weights), totals, heights):
        pass
    values = vectors.filled(matrix.height)
    values[wanted] = vectors.vector(map(fmpq, totals[wanted], powers[heights[wanted]] * int(unit)))
    return values


def solve_polynomials_by_layers(matrix: Sparse, constants: Vector, wanted: Mask) -> Vector | None:
    """`None` if there is a cycle or a denominator, or layers are narrow or formulas long."""
    formulas = vectors.formulas(matrix.entries) + vectors.formulas(constants)
    if not all(formula.denominator.is_one() for formula in formulas):
        return None
    if (heights := _heights(matrix, matrix.height // _NARROWEST)) is None:
        return None
    context = context_for(names_in(formulas))
    weights, totals = (
        vectors.mapped(lambda own: fraction_parts(own, context)[0], part)
        for part in (matrix.entries, constants)
    )
    left = np.count_nonzero(heights)
    for layer in _substitute(matrix.with_entries(weights), totals, heights):
        left, sizes = left - len(layer), [*map(len, layer)]
        if max(sizes) > _MOST_TERMS or (sum(sizes) > _MEAN_TERMS * len(layer) and left > _FEW):
            return None
    values = vectors.filled(matrix.height)
    values[wanted] = vectors.mapped(from_polynomial, totals[wanted])
    return values


def _substitute(matrix: Sparse, totals: Vector, heights: Indices) -> Iterator[Vector]:
    """Adds to each total what it draws from lower ones, and gives each layer once it is done."""
    order, layers = indexing.grouped(heights)
    rows = matrix.take(order)
    for begin, end in pairwise(layers[1:].tolist()):
        checkpoint("solving for state", begin, matrix.height)
        own = slice(rows.starts[begin], rows.starts[end])
        terms = rows.entries[own] * totals[rows.columns[own]]
        drawn = np.add.reduceat(terms, rows.starts[begin:end] - own.start)
        totals[order[begin:end]] = layer = totals[order[begin:end]] + drawn
        yield layer


def _heights(matrix: Sparse, most: int) -> Indices | None:
    """The length of each row's longest path, if all are below `most`."""
    users, left = matrix.transposed(), indexing.lengths(matrix.starts)
    heights, layer = np.full(matrix.height, -1), np.flatnonzero(left == 0)
    for height in range(most):
        if not len(layer):
            break
        heights[layer] = height
        above = users.columns[indexing.gather(users.starts, layer)[0]]
        np.subtract.at(left, above, 1)
        layer = indexing.sorted_distinct(above[left[above] == 0])
    return heights if heights.min() >= 0 else None
