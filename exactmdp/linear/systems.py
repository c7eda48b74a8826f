"""Exact solution of x = b + Q x. This module picks the method from the system's shape.

A large system loses its certain steps. If it has no cycles, and few unknowns are
wanted, it is solved by layers. Otherwise it is lumped, and then split into strongly connected
blocks, which are solved from the last to the first. A block goes to:

- one dense FLINT solve, if it is numeric and small;
- lifting from a floating LU, if it is numeric and large;
- numeric solves, as far as they go, if few of its rows hold parameters;
- a recurrence on the powers, if it is of degree 1 in one parameter that can cut its cycles;
- interpolation modulo primes, if it has one parameter and is not tiny;
- otherwise, or if those fail, elimination of the cheap unknowns and a dense solve of the rest.

If the matrix is deferred, so is the solution: `enclosures` bounds it, and all this waits until an
exact entry is read.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.arrays import denominators, graphs, vectors
from exactmdp.arrays.comparisons import may_be_nonzero
from exactmdp.arrays.deferred import Deferred, deferred, exactly, like, recipe_for, recipe_in
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Mask, Vector
from exactmdp.linear.certain_steps import contraction_of
from exactmdp.linear.dense import solve_rational
from exactmdp.linear.elimination import contracted, solve_by_elimination
from exactmdp.linear.enclosures import BallSystem, Unknowns
from exactmdp.linear.interpolation import solve_by_interpolation
from exactmdp.linear.layers import solve_by_layers, solve_polynomials_by_layers
from exactmdp.linear.lifting import solve_by_lifting
from exactmdp.linear.lumping import MOST_ROUNDS, lumped
from exactmdp.linear.recurrence import solve_by_recurrence
from exactmdp.linear.schur import (
    has_few_symbolic_rows,
    solve_by_monomials,
    solve_by_schur_complement,
)
from exactmdp.linear.substitution import LongValuesError, solve_by_blocks

LARGEST_UNSPLIT = 40
LARGEST_UNSPLIT_SYMBOLIC = 9
LARGEST_DENSE = 60
SMALLEST_INTERPOLATED = 10
SMALLEST_LUMPED = 100
LONGEST_SUBSTITUTED = 4000
"""In bits. Past this, the gcds of substitution cost more than joining paths does."""


def solve(matrix: Sparse, constants: Vector, wanted: Mask | None = None) -> Vector:
    """The x with x = constants + matrix · x, for a vector or a dense matrix of constants.

    With `wanted`, only the marked unknowns are sure to be right. A singular system raises
    `ZeroDivisionError`, or may give one of its solutions if it has many.
    """
    return denominators.divided(*solve_unreduced(matrix, constants, wanted))


def solve_unreduced(
    matrix: Sparse, constants: Vector, wanted: Mask | None = None
) -> tuple[Vector, Scalar]:
    """As `solve`, but as numerators over a denominator where that saves gcds."""
    if recipe_in(matrix.entries) and wanted is None and recipe_in(sides := deferred(constants)):
        return deferred_solution(BallSystem(matrix), sides), ONE
    matrix, constants = matrix.exactly(), exactly(constants)
    if not vectors.nonzero(constants).any():
        return constants, ONE
    large = matrix.height >= SMALLEST_LUMPED and constants.ndim == 1
    if not large or (short := contraction_of(matrix, constants)) is None:
        return _solve_lumped(matrix, constants, wanted)
    kept, places, _ = short.paths
    matrix, constants = short.rewritten(matrix.take(np.flatnonzero(kept)), constants[kept])
    needed = None if wanted is None else vectors.marked(matrix.height, places[wanted])
    numerators, denominator = _solve_lumped(matrix, constants, needed)
    return short.expanded(numerators, denominator, wanted), denominator


def solve_over_determinant(matrix: Sparse, constants: Vector) -> tuple[Vector, Scalar] | None:
    """In one parameter: numerators over a multiple of det(I - Q), where that is quick.

    Comparisons need no more, and lowest terms would cost twice as much again.
    """
    if np.bincount(matrix.components).max() < max(SMALLEST_INTERPOLATED, matrix.height // 8):
        return None
    if not vectors.nonzero(constants).any() or has_few_symbolic_rows(matrix):
        return None
    if (smaller := lumped(matrix, constants)) is not None:
        found = solve_over_determinant(smaller.matrix, smaller.constants)
        return found and (found[0][smaller.blocks], found[1])
    found = solve_by_recurrence(matrix, constants[:, None], solve)
    return found and (found[0].ravel(), found[1])


def deferred_solution(system: BallSystem, constants: Vector) -> Vector:
    solve_later = partial(_solve_exactly, system.matrix, constants.copy())
    return Deferred(Unknowns(system, recipe_for(constants), solve_later))


def _solve_exactly(matrix: Sparse, constants: Vector) -> OverDenominator:
    return OverDenominator(*safely_over(*solve_unreduced(matrix.exactly(), constants)))


def safely_over(numerators: Vector, denominator: Scalar) -> tuple[Vector, Scalar]:
    """Formulas are reduced, as only then is a denominator sure to have no zero in the domain."""
    if isinstance(denominator, RationalFunction):
        return denominators.divided(numerators, denominator), ONE
    return numerators, denominator


def _solve_lumped(matrix: Sparse, constants: Vector, wanted: Mask | None) -> tuple[Vector, Scalar]:
    numeric = vectors.is_numeric(matrix.entries) and vectors.is_numeric(constants)
    if matrix.height <= (LARGEST_UNSPLIT if numeric else LARGEST_UNSPLIT_SYMBOLIC):
        return solve_block(matrix, constants)
    if numeric and (values := _by_layers(solve_by_layers, matrix, constants, wanted)) is not None:
        return values, ONE
    blocks = np.arange(matrix.height)
    if matrix.height >= SMALLEST_LUMPED and constants.ndim == 1:
        smaller = lumped(matrix, constants, _patience(matrix) if numeric else MOST_ROUNDS)
        if smaller is not None:
            matrix, constants, blocks = smaller.matrix, smaller.constants, smaller.blocks
            wanted = None if wanted is None else vectors.marked(matrix.height, blocks[wanted])
    if wanted is not None:
        return _solve_wanted(matrix, constants, wanted, numeric)[blocks], ONE
    if np.bincount(matrix.components).max() >= (0.8 if numeric else 1) * matrix.height:
        numerators, denominator = solve_block(matrix, constants)
        return numerators[blocks], denominator
    return solve_by_blocks(matrix, constants, None, solve_block)[blocks], ONE


def _by_layers(
    method: Callable[[Sparse, Vector, Mask], Vector | None],
    matrix: Sparse,
    constants: Vector,
    wanted: Mask | None,
) -> Vector | None:
    if wanted is None or constants.ndim > 1 or 8 * wanted.sum() >= len(wanted):
        return None
    return method(matrix, constants, wanted)


def _solve_wanted(matrix: Sparse, constants: Vector, wanted: Mask, numeric: bool) -> Vector:
    """By substituting back while the values stay short, and otherwise by joining paths first."""
    if numeric:
        with suppress(LongValuesError):
            return solve_by_blocks(matrix, constants, wanted, solve_block, LONGEST_SUBSTITUTED)
    elif (values := _by_layers(solve_polynomials_by_layers, matrix, constants, wanted)) is not None:
        return values
    return solve_by_blocks(*contracted(matrix, constants, wanted), wanted, solve_block)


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
    if wanted is None and not any(map(vectors.has_parameters, (constants, values))):
        values = like(matrix.entries, values)
    if not recipe_in(values):
        matrix, constants = matrix.exactly(), exactly(constants)
    members, result = np.flatnonzero(unknown), values.copy()
    if len(members):
        rows, felt = matrix.take(members), ~unknown & may_be_nonzero(values)
        sides = rows.keeping(felt[rows.columns]).added_to(constants[members], values)
        result[members] = solve(
            matrix.within(members), sides, None if wanted is None else wanted[members]
        )
    return result


def solve_block(
    matrix: Sparse, constants: Vector, wanted: Mask | None = None
) -> tuple[Vector, Scalar]:
    """As `solve`, without splitting, and as numerators over a denominator, not reduced."""
    matrix = matrix.exactly()
    columns: Vector = constants.ravel()
    scale: Scalar = ONE
    if not vectors.is_numeric(columns):
        # Left in the rows, this denominator would enter the determinant once for each.
        columns, scale = denominators.over_common_denominator(columns, always=True)
    columns = columns.reshape(len(constants), -1)
    numerators, denominator = _fast_path(matrix, columns) or solve_by_elimination(
        matrix, columns, wanted
    )
    return numerators.reshape(constants.shape), denominator * scale


def _fast_path(matrix: Sparse, columns: Vector) -> tuple[Vector, Scalar] | None:
    size = matrix.height
    if vectors.is_numeric(matrix.entries):
        if not vectors.is_numeric(columns):
            return solve_by_monomials(matrix, columns, solve_block)
        if size <= LARGEST_DENSE or size <= 4 * columns.shape[1]:
            return solve_rational(matrix, columns)
        return solve_by_lifting(matrix, columns)
    # Elimination causes no fill in a path or a ring, which have at most three entries a row.
    if size < SMALLEST_INTERPOLATED:
        return None
    if len(matrix.entries) <= 3 * size:
        return solve_by_recurrence(matrix, columns, solve)
    return (
        solve_by_schur_complement(matrix, columns, solve_block)
        or solve_by_recurrence(matrix, columns, solve)
        or solve_by_interpolation(matrix, columns)
    )
