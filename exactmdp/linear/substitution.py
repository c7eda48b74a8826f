"""Solving x = b + Q x block by block, from the last strongly connected block to the first."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import denominators, indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.progress import checkpoint

_TERMS_AT_ONCE, _LARGEST_MERGED = 64, 20
_SLOW_GCD_BITS = 128


class LongValuesError(Exception):
    """The numbers have passed `most_bits` while much of the system is left."""


def solve_by_blocks(
    matrix: Sparse,
    constants: Vector,
    wanted: Mask | None,
    solve_block: Callable[[Sparse, Vector, Mask], tuple[Vector, Scalar]],
    most_bits: float = math.inf,
) -> Vector:
    numeric = constants.ndim == 1 and vectors.is_numeric(np.append(constants, matrix.entries))
    labels = _merged(matrix.components) if numeric else matrix.components
    order, bounds = indexing.grouped(labels)
    inner = labels[matrix.rows] == labels[matrix.columns]
    outer = matrix.keeping(~inner)
    needed = np.ones(matrix.height, dtype=bool) if wanted is None else wanted.copy()
    needed[outer.columns] = True
    starts, columns, entries = outer.starts.tolist(), outer.columns.tolist(), outer.entries.tolist()
    loops = matrix.keeping(inner & (np.diff(bounds) == 1)[labels[matrix.rows]])
    stay = loops.row_sums(loops.entries).tolist()
    values: list[Any] = list(constants)
    nodes = order.tolist()
    for begin, end in pairwise(bounds.tolist()):
        if not begin % 64:
            checkpoint("solving for state", begin, len(nodes))
            much_left = 0 < begin < 0.75 * len(nodes)
            if numeric and much_left and values[nodes[begin - 1]].height_bits() > most_bits:
                raise LongValuesError
        if end - begin == 1:
            total = values[node := nodes[begin]]
            first, last = starts[node], starts[node + 1]
            if numeric and last - first > 2:
                known = [values[column] for column in columns[first:last]]
                total = _with_products(total, entries[first:last], known)
            else:
                for item in range(first, last):
                    total = total + entries[item] * values[columns[item]]
            values[node] = total / (ONE - stay[node]) if stay[node] else total
            continue
        members = order[begin:end]
        sides, scale = _with_known(outer.take(members), constants[members], values)
        numerators, denominator = solve_block(matrix.within(members), sides, needed[members])
        solution = denominators.divided(numerators[needed[members]], denominator * scale)
        for node, value in zip(members[needed[members]].tolist(), solution):
            values[node] = value
    return vectors.vector(values) if constants.ndim == 1 else np.array(values, dtype=object)


def _merged(labels: Indices) -> Indices:
    """Small blocks that follow one another become one, which shares a solve's fixed cost."""
    sizes, total = np.bincount(labels), 0
    is_first = np.ones(len(sizes), dtype=bool)
    for label in np.flatnonzero(sizes > 1).tolist():
        is_apart = not label or sizes[label - 1] == 1
        is_first[label] = is_apart or total + sizes[label] > _LARGEST_MERGED
        total = int(sizes[label]) + (0 if is_first[label] else total)
    return np.asarray((is_first.cumsum() - 1)[labels])


def _with_products(total: fmpq, weights: list[fmpq], values: list[fmpq]) -> fmpq:
    """Each sum of two long fractions takes a slow gcd; FLINT's matrix product takes one in all."""
    if sum([value.height_bits() > _SLOW_GCD_BITS for value in values]) < 3:
        return sum(map(fmpq.__mul__, weights, values), total)
    for begin in range(0, len(values), _TERMS_AT_ONCE):
        row, column = (part[begin : begin + _TERMS_AT_ONCE] for part in (weights, values))
        total += (fmpq_mat(1, len(row), row) * fmpq_mat(len(row), 1, column))[0, 0]
    return total


def _with_known(rows: Sparse, constants: Vector, values: list[Any]) -> tuple[Vector, Scalar]:
    """The constants plus what the rows draw from solved unknowns, over one denominator."""
    if not len(rows.columns):
        return constants, ONE
    used, places = indexing.ranked(rows.columns)
    known = np.array([values[column] for column in used.tolist()], dtype=object)
    numerators, scale = denominators.over_common_denominator(known.ravel())
    drawn = Sparse(rows.starts, places, rows.entries, len(used)).dot(
        numerators.reshape(known.shape)
    )
    return constants * scale + drawn, scale
