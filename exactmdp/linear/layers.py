"""Solving x = b + Q x without cycles, a layer at a time and in integers or polynomials.

Let C be a common denominator of b, and Dₕ one of the rows whose longest path has h steps. Such an
unknown is a whole multiple of 1 / (C D₁ ... Dₕ), so only the unknowns that are wanted cost a gcd.
"""

import operator
from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np
from flint import fmpq, fmpz

from exactmdp.algebra.polynomials import context_for
from exactmdp.algebra.rationals import common_multiple
from exactmdp.algebra.scalars import fraction_parts, from_polynomial, names_in
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.progress import checkpoint

_MOST_BITS, _MOST_BITS_IN_ALL = 100_000, 10**9
"""Past these, joining paths is quicker, or takes less memory."""
_LONGEST_INT = 2000
"""In bits. Up to this, Python's integers are quicker than FLINT's."""
_NARROWEST = 12
"""On average, for formulas. Along narrower layers they soon grow long."""
_MEAN_TERMS, _MOST_TERMS, _FEW = 400, 20_000, 500
"""Past these, with more than a few unknowns left, joining paths is quicker."""


def solve_by_layers(
    matrix: Sparse, constants: Vector, wanted: Mask, most_bits: int = _MOST_BITS
) -> Vector | None:
    """`None` if there is a cycle, or the integers would be too long."""
    most_bits = min(most_bits, _MOST_BITS_IN_ALL // matrix.height)
    unit = common_multiple(vectors.distinct(constants)[0], most_bits)
    if unit is None or (heights := _heights(matrix)) is None:
        return None
    # Entries of a kind have the same value, and join the same two layers.
    table, codes = vectors.distinct(matrix.entries)
    columns = heights[matrix.rows], heights[matrix.columns], codes
    firsts, kinds = indexing.distinct_rows(columns)
    steps = [*zip(*(column[firsts].tolist() for column in columns))]
    factors = [unit, *[fmpz(1)] * int(heights.max())]
    for upper, _, code in steps:
        factors[upper] = factors[upper].lcm(table[code].q)
    if (bits := sum((factor - 1).bit_length() for factor in factors)) > most_bits:
        return None
    whole = int if bits < _LONGEST_INT else fmpz
    scales = vectors.vector(accumulate(map(whole, factors), operator.mul))
    weights = vectors.vector(
        whole((table[code] * factors[upper]).p)
        * (1 if upper == lower + 1 else scales[upper - 1] // scales[lower])
        for upper, lower, code in steps
    )
    totals = vectors.mapped(lambda b: whole((b * unit).p), constants)
    paid = np.flatnonzero(totals)
    totals[paid] *= (scales // whole(unit))[heights[paid]]
    for _ in _substitute(matrix.with_entries(weights[kinds]), totals, heights):
        pass
    values = vectors.filled(matrix.height)
    values[wanted] = vectors.vector(map(fmpq, totals[wanted], scales[heights[wanted]]))
    return values


def solve_polynomials_by_layers(matrix: Sparse, constants: Vector, wanted: Mask) -> Vector | None:
    """`None` if there is a cycle or a denominator, or layers are narrow or formulas long."""
    formulas = vectors.formulas(matrix.entries) + vectors.formulas(constants)
    if not all(formula.denominator.is_one() for formula in formulas):
        return None
    if (heights := _heights(matrix)) is None or heights.max() * _NARROWEST > matrix.height:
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
    firsts = rows.starts[layers]
    offsets, is_paid = rows.starts[:-1] - firsts[heights[order]], totals[order].astype(bool)
    paid = indexing.starts_of(is_paid)[layers].tolist()
    for height, ((begin, end), own) in enumerate(
        zip(pairwise(layers[1:].tolist()), pairwise(firsts[1:].tolist())), 1
    ):
        checkpoint("solving for state", begin, matrix.height)
        terms = rows.entries[slice(*own)] * totals[rows.columns[slice(*own)]]
        members, layer = order[begin:end], np.add.reduceat(terms, offsets[begin:end])
        if paid[height] < paid[height + 1]:
            layer += totals[members]
        totals[members] = layer
        yield layer


def _heights(matrix: Sparse) -> Indices | None:
    """The length of each row's longest path; `None` if there is a cycle."""
    labels = matrix.components
    if labels.max() + 1 < matrix.height or (matrix.rows == matrix.columns).any():
        return None
    rows, heights = matrix.take(np.argsort(labels)), [0] * matrix.height
    for row, column in zip(rows.rows.tolist(), labels[rows.columns].tolist()):
        if heights[column] >= heights[row]:
            heights[row] = heights[column] + 1
    return np.array(heights)[labels]
