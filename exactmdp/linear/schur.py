"""Systems that are mostly numeric: solve the numeric part with numbers, and the rest with formulas.

With x = (u, v), where only the rows of v hold parameters, u = (I - A)⁻¹ (b + B v) is a numeric
solve. That leaves a small system for v, whose matrix is the Schur complement of I - A.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import (
    RationalFunction,
    Scalar,
    fraction_parts,
    from_polynomial,
    names_in,
)
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Mask, Vector

type BlockSolver = Callable[[Sparse, Vector], tuple[Vector, Scalar]]


def solve_by_monomials(
    matrix: Sparse, constants: Vector, solve: BlockSolver
) -> tuple[Vector, Scalar] | None:
    """For a numeric matrix and polynomial constants: one numeric solve for each monomial."""
    context = poly.context_for(names_in(constants.ravel()))
    tops = [fraction_parts(value, context)[0] for value in constants.ravel().tolist()]
    monomials = list(dict.fromkeys(m for top in tops for m in top.monoms()))
    if len(monomials) > 4 * matrix.height:
        return None
    table = np.array([[top[m] for m in monomials] for top in tops], dtype=object)
    solution, scale = solve(matrix, table.reshape(matrix.height, -1))
    rows: list[Any] = solution.reshape(table.shape).tolist()
    found = (from_polynomial(context.from_dict(dict(zip(monomials, row)))) for row in rows)
    return vectors.vector(found).reshape(constants.shape), scale


def _symbolic_rows(matrix: Sparse) -> Mask:
    varying = vectors.mapped(lambda x: isinstance(x, RationalFunction), matrix.entries, bool)
    return vectors.marked(matrix.height, matrix.rows[varying])


def has_few_symbolic_rows(matrix: Sparse) -> bool:
    return bool(0 < 4 * _symbolic_rows(matrix).sum() <= matrix.height)


def solve_by_schur_complement(
    matrix: Sparse, constants: Vector, solve: BlockSolver
) -> tuple[Vector, Scalar] | None:
    """Where few rows hold parameters: express the other unknowns through theirs (Schur)."""
    if not has_few_symbolic_rows(matrix):
        return None
    symbolic = _symbolic_rows(matrix)
    few, many = np.flatnonzero(symbolic), np.flatnonzero(~symbolic)
    into_few = matrix.take(many)
    into_few = into_few.keeping(symbolic[into_few.columns])
    coupling = Sparse(
        into_few.starts, np.searchsorted(few, into_few.columns), into_few.entries, len(few)
    )
    try:
        solved, scale = solve(matrix.within(many), np.hstack([coupling.dense(), constants[many]]))
    except ZeroDivisionError:
        return None
    # Each unknown, times `scale`, as a combination of the few and of the constant columns.
    expansion = vectors.filled((matrix.height, solved.shape[1]))
    expansion[many] = solved
    expansion[few, np.arange(len(few))] = scale
    reduced = matrix.take(few).dot(expansion) * (ONE / scale)
    inner = Sparse.from_dense(reduced[:, : len(few)])
    tops, bottom = solve(inner, reduced[:, len(few) :] + constants[few])
    numerators = expansion[:, : len(few)] @ tops + expansion[:, len(few) :] * bottom
    return numerators, bottom * scale
