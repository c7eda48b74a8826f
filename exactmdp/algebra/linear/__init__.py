"""Exact solution of x = b + Q x. This module picks the method from the system's shape.

A large system loses its certain steps, is lumped, and is then split into strongly connected blocks,
which are solved from the last to the first. A block goes to:

- one dense FLINT solve, if it is numeric and small;
- lifting from a floating LU, if it is numeric and large;
- numeric solves, as far as they go, if few of its rows hold parameters;
- interpolation modulo primes, if it has one parameter and is not tiny;
- otherwise, or if those fail, elimination of the cheap unknowns and a dense solve of the rest.
"""

from __future__ import annotations

import math
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from exactmdp.algebra import arrays, graphs
from exactmdp.algebra.arrays import Mask, Vector
from exactmdp.algebra.linear.dense import solve_rational
from exactmdp.algebra.linear.elimination import contracted, solve_by_elimination
from exactmdp.algebra.linear.interpolation import solve_by_interpolation
from exactmdp.algebra.linear.lifting import solve_by_lifting
from exactmdp.algebra.linear.lumping import MOST_ROUNDS, lumped
from exactmdp.algebra.linear.separation import solve_by_complement, solve_by_monomials
from exactmdp.algebra.linear.shortcuts import shortened
from exactmdp.algebra.rationals import ONE, inner_product
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.sparse import Sparse
from exactmdp.progress import checkpoint

LARGEST_UNSPLIT = 40
LARGEST_UNSPLIT_SYMBOLIC = 9
LARGEST_DENSE = 60
SMALLEST_INTERPOLATED = 10
SMALLEST_LUMPED = 100
LONGEST_SUBSTITUTED = 4000


class _LongValuesError(Exception):
    """Substitution has reached numbers whose gcds cost more than joining paths would."""


def solve(matrix: Sparse, constants: Vector, wanted: Mask | None = None) -> Vector:
    """The x with x = constants + matrix · x, for a vector or a dense matrix of constants.

    With `wanted`, only the marked unknowns are sure to be right. Raises `ZeroDivisionError` if
    there is not exactly one solution.
    """
    return arrays.divided(*solve_unreduced(matrix, constants, wanted))


def solve_unreduced(
    matrix: Sparse, constants: Vector, wanted: Mask | None = None
) -> tuple[Vector, Scalar]:
    """As `solve`, but as numerators over a denominator where that saves gcds."""
    if not arrays.nonzero(constants).any():
        return constants, ONE
    large = matrix.height >= SMALLEST_LUMPED and constants.ndim == 1
    if not large or (short := shortened(matrix, constants)) is None:
        return _solve_lumped(matrix, constants, wanted)
    needed = None if wanted is None else arrays.marked(short.matrix.height, short.places[wanted])
    numerators, denominator = _solve_lumped(short.matrix, short.constants, needed)
    return short.expanded(numerators, denominator, wanted), denominator


def _solve_lumped(matrix: Sparse, constants: Vector, wanted: Mask | None) -> tuple[Vector, Scalar]:
    numeric = arrays.is_numeric(matrix.entries) and arrays.is_numeric(constants)
    if matrix.height <= (LARGEST_UNSPLIT if numeric else LARGEST_UNSPLIT_SYMBOLIC):
        return solve_block(matrix, constants)
    blocks = np.arange(matrix.height)
    if matrix.height >= SMALLEST_LUMPED and constants.ndim == 1:
        smaller = lumped(matrix, constants, _patience(matrix) if numeric else MOST_ROUNDS)
        if smaller is not None:
            matrix, constants, blocks = smaller.matrix, smaller.constants, smaller.blocks
            wanted = None if wanted is None else arrays.marked(matrix.height, blocks[wanted])
    if wanted is not None:
        if numeric:
            with suppress(_LongValuesError):
                return _solve_by_blocks(matrix, constants, wanted, LONGEST_SUBSTITUTED)[blocks], ONE
        matrix, constants = contracted(matrix, constants, wanted)
    elif np.bincount(matrix.components).max() >= (0.8 if numeric else 1) * matrix.height:
        numerators, denominator = solve_block(matrix, constants)
        return numerators[blocks], denominator
    return _solve_by_blocks(matrix, constants, wanted)[blocks], ONE


def _patience(matrix: Sparse) -> int:
    """How many rounds to look for symmetry in a numeric system, which may be cheap as it is."""
    if np.bincount(matrix.components).max() <= LARGEST_DENSE:
        return 24
    return min(MOST_ROUNDS, max(24, 4_000_000 // len(matrix.entries)))


def extend(
    matrix: Sparse, constants: Vector, values: Vector, unknown: Mask, wanted: Mask | None = None
) -> Vector:
    """`values`, with the `unknown` ones replaced so that x = constants + matrix · x there."""
    if wanted is not None:
        onwards = unknown[matrix.rows]
        unknown = unknown & graphs.reachable(matrix.rows[onwards], matrix.columns[onwards], wanted)
    members = np.flatnonzero(unknown)
    result = values.copy()
    if len(members):
        rows = matrix.take(members)
        felt = ~unknown & arrays.nonzero(values).reshape(len(values), -1).any(axis=1)
        sides = rows.keeping(felt[rows.columns]).added_to(constants[members], values)
        result[members] = solve(
            matrix.within(members), sides, None if wanted is None else wanted[members]
        )
    return result


def solve_block(
    matrix: Sparse, constants: Vector, wanted: Mask | None = None
) -> tuple[Vector, Scalar]:
    """As `solve`, without splitting, and as numerators over a denominator, not reduced."""
    columns: Vector = constants.ravel()
    scale: Scalar = ONE
    if not arrays.is_numeric(columns):
        # Left in the rows, this denominator would enter the determinant once for each.
        columns, scale = arrays.over_common_denominator(columns, always=True)
    columns = columns.reshape(len(constants), -1)
    numerators, denominator = _fast_path(matrix, columns) or solve_by_elimination(
        matrix, columns, wanted
    )
    return numerators.reshape(constants.shape), denominator * scale


def _fast_path(matrix: Sparse, columns: Vector) -> tuple[Vector, Scalar] | None:
    size = matrix.height
    if arrays.is_numeric(matrix.entries):
        if not arrays.is_numeric(columns):
            return solve_by_monomials(matrix, columns, solve_block)
        if size <= LARGEST_DENSE or size <= 4 * columns.shape[1]:
            return solve_rational(matrix, columns)
        return solve_by_lifting(matrix, columns)
    # Elimination causes no fill in a path or a ring, which have at most three entries a row.
    if size < SMALLEST_INTERPOLATED or len(matrix.entries) <= 3 * size:
        return None
    return solve_by_complement(matrix, columns, solve_block) or solve_by_interpolation(
        matrix, columns
    )


def _solve_by_blocks(
    matrix: Sparse, constants: Vector, wanted: Mask | None, most_bits: float = math.inf
) -> Vector:
    labels = matrix.components
    order, bounds = graphs.grouped(labels)
    inner = labels[matrix.rows] == labels[matrix.columns]
    outer = matrix.keeping(~inner)
    needed = np.ones(matrix.height, dtype=bool) if wanted is None else wanted.copy()
    needed[outer.columns] = True
    starts, columns, entries = outer.starts.tolist(), outer.columns.tolist(), outer.entries.tolist()
    loops = matrix.keeping(inner & (np.diff(bounds) == 1)[labels[matrix.rows]])
    stay = loops.row_sums(loops.entries).tolist()
    values: list[Any] = list(constants)
    nodes = order.tolist()
    numeric = constants.ndim == 1 and arrays.is_numeric(np.append(constants, matrix.entries))
    watched = 3 * len(nodes) // 4 if numeric else 0
    for begin, end in pairwise(bounds.tolist()):
        if not begin % 64:
            checkpoint("solving for state", begin, len(nodes))
        if end - begin == 1:
            total = values[node := nodes[begin]]
            first, last = starts[node], starts[node + 1]
            if numeric and last - first > 2:
                known = [values[column] for column in columns[first:last]]
                total = total + inner_product(entries[first:last], known)
            else:
                for item in range(first, last):
                    total = total + entries[item] * values[columns[item]]
            values[node] = total / (ONE - stay[node]) if stay[node] else total
            if not begin % 64 and begin < watched and total.height_bits() > most_bits:
                raise _LongValuesError
            continue
        members = order[begin:end]
        sides, scale = _with_known(outer.take(members), constants[members], values)
        numerators, denominator = solve_block(matrix.within(members), sides, needed[members])
        solution = arrays.divided(numerators[needed[members]], denominator * scale)
        for node, value in zip(members[needed[members]].tolist(), solution):
            values[node] = value
    return arrays.vector(values) if constants.ndim == 1 else np.array(values, dtype=object)


def _with_known(rows: Sparse, constants: Vector, values: list[Any]) -> tuple[Vector, Scalar]:
    """The constants plus what the rows draw from solved unknowns, over one denominator."""
    if not len(rows.columns):
        return constants, ONE
    used, places = np.unique(rows.columns, return_inverse=True)
    known = np.array([values[column] for column in used.tolist()], dtype=object)
    numerators, scale = arrays.over_common_denominator(known.ravel())
    drawn = Sparse(rows.starts, places, rows.entries, len(used)).dot(
        numerators.reshape(known.shape)
    )
    return constants * scale + drawn, scale
