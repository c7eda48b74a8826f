"""Direct solves of x = b + Q x, for numbers and for polynomials."""

from typing import Any

import numpy as np
from flint import fmpq_mat

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.polynomials import Polynomial, product
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar, fraction_parts, from_polynomial
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Mask, Vector
from exactmdp.errors import TooLargeError
from exactmdp.progress import checkpoint

MAX_DENSE_SIZE = 8000

type Equation = dict[int, Any]
"""Coefficients by column. Columns past the last unknown hold the right-hand sides."""


def solve_rational(matrix: Sparse, constants: Vector) -> tuple[Vector, Scalar]:
    size = matrix.height
    if size > MAX_DENSE_SIZE:
        raise TooLargeError(
            f"{size:,} states depend on one another in a way that needs a dense solve; "
            f"the limit is {MAX_DENSE_SIZE:,}"
        )
    checkpoint("dense solve of size", size)
    system = fmpq_mat(size, size)
    for index, row in enumerate(matrix.dicts()):
        row[index] = row.get(index, ZERO) - ONE
        for column, entry in row.items():
            system[index, column] = entry
    solution = -system.solve(vectors.to_flint(constants))
    return vectors.vector(solution.entries()).reshape(constants.shape), ONE


def polynomial_equations(
    matrix: Sparse, constants: Vector, context: poly.Context
) -> list[Equation]:
    """The rows of (I - Q | b), each multiplied by its denominators."""
    equations = []
    for index, row in enumerate(matrix.dicts()):
        scalars = {column: -entry for column, entry in row.items()}
        scalars[index] = ONE + scalars.get(index, ZERO)
        scalars.update(enumerate(constants[index].tolist(), matrix.height))
        parts = {c: fraction_parts(entry, context) for c, entry in scalars.items() if entry}
        common = context.constant(1)
        for _, bottom in parts.values():
            if not bottom.is_one():
                common = product(common, bottom / common.gcd(bottom))
        equations.append({c: product(top, common / bottom) for c, (top, bottom) in parts.items()})
    return equations


def solve_fraction_free(
    matrix: Sparse, constants: Vector, context: poly.Context, wanted: Mask
) -> tuple[Vector, Scalar]:
    """Bareiss's elimination: every division is exact, so no gcd is needed.

    If any unknowns are `wanted`, they are eliminated last and the others are left as 0.
    """
    size = matrix.height
    pending = dict(enumerate(polynomial_equations(matrix, constants, context)))
    pivot = context.constant(1)
    # Rows that a step does not touch are not rescaled; each remembers its last pivot instead.
    divisors = dict.fromkeys(pending, pivot)
    steps: list[tuple[int, Polynomial, Equation]] = []
    while pending:
        index, column = _cheapest_pivot(pending, wanted.tolist())
        row = pending.pop(index)
        if divisors[index] is not pivot:
            row = {c: product(entry, pivot) / divisors[index] for c, entry in row.items()}
        pivot = row.pop(column)
        for other_index, other in pending.items():
            if column in other:
                checkpoint("eliminating state", len(steps), size)
                factor = other.pop(column)
                combined = {c: product(entry, pivot) for c, entry in other.items()}
                for c, entry in row.items():
                    combined[c] = combined.get(c, 0) - product(factor, entry)
                divisor, divisors[other_index] = divisors[other_index], pivot
                pending[other_index] = {c: e / divisor for c, e in combined.items() if e}
        steps.append((column, pivot, row))

    numerators = vectors.filled(constants.shape)
    for side in range(constants.shape[1]):
        known = {size + side: -pivot}
        for column, diagonal, row in reversed(steps[-int(wanted.sum()) :]):
            checkpoint("substituting into state", len(known), size)
            terms = (product(entry, known[c]) for c, entry in row.items() if c in known)
            known[column] = -sum(terms, context.constant(0)) / diagonal
            numerators[column, side] = from_polynomial(known[column])
    return numerators, from_polynomial(pivot)


def _cheapest_pivot(pending: dict[int, Equation], wanted: list[bool]) -> tuple[int, int]:
    size = len(wanted)
    uses = np.bincount([c for row in pending.values() for c in row], minlength=size).tolist()
    costs = [
        (wanted[column], (len(row) - 1) * (uses[column] - 1), len(entry), index, column)
        for index, row in pending.items()
        for column, entry in row.items()
        if column < size
    ]
    if not costs:
        raise ZeroDivisionError("singular system")
    return min(costs)[3:]
