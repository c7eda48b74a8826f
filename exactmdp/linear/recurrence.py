"""A system of degree 1 in one parameter, which is nearly without cycles at one value of it.

A slip probability of 0 leaves certain moves, and a discount of 0 leaves none. With t measured from
there, x = b + (Q + t S) x becomes x = c + t M x for a matrix M of short numbers. Given the
determinant D, Cramer's numerators N = D x then follow power by power: Nₖ = (D c)ₖ + M Nₖ₋₁.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, pairwise

import numpy as np
from flint import fmpq, fmpq_poly, fmpz, fmpz_mat, fmpz_poly

from exactmdp.algebra.rationals import ZERO, common_multiple
from exactmdp.algebra.scalars import (
    RationalFunction,
    Scalar,
    dense_numerator,
    from_dense,
    names_in,
)
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.linear.modular import determinant_of_pencil
from exactmdp.progress import checkpoint

_LARGEST_SIZE, _LARGEST_CYCLE = 600, 60
_MOST_ORIGINS = 2
_LONGEST_STEP = 200_000
"""The size times the bits of M's denominator. Past this, power series modulo primes are quicker."""


def solve_by_recurrence(
    matrix: Sparse, constants: Vector, solve: Callable[[Sparse, Vector], Vector]
) -> tuple[Vector, Scalar] | None:
    """Numerators over a multiple of det(I - Q), or `None` where the method does not suit."""
    size = matrix.height
    # With two successors a row, elimination causes little fill.
    if size > _LARGEST_SIZE or np.count_nonzero(matrix.rows != matrix.columns) <= 2 * size:
        return None
    table, codes = vectors.distinct(matrix.entries)
    scalars = table + vectors.formulas(constants)
    if len(names := names_in(scalars)) != 1 or not all(map(_is_polynomial, scalars)):
        return None
    lines = [*map(dense_numerator, table)]
    if max(line.degree() for line in lines) != 1:
        return None
    slopes = matrix.with_entries(vectors.vector(line[1] for line in lines)[codes])
    for origin in _origins(lines, np.bincount(codes).tolist()):
        base = matrix.with_entries(vectors.vector(line(origin) for line in lines)[codes])
        base = base.keeping(vectors.nonzero(base.entries))
        if np.bincount(base.components).max() > _LARGEST_CYCLE:
            return None
        sides = [_coefficients(column, origin) for column in constants.T]
        try:
            solved = solve(base, np.hstack([slopes.dense(), *sides]))
        except ZeroDivisionError:
            continue
        step, unit = vectors.to_flint(solved[:, :size]).numer_denom()
        if unit.bit_length() * size > _LONGEST_STEP:
            return None
        determinant = _determinant(base, slopes) * (common_multiple(np.hstack(sides).flat) or 1)
        ends = np.cumsum([size, *(side.shape[1] for side in sides)]).tolist()
        columns = [
            _numerators(step, unit, solved[:, begin:end], determinant)
            for begin, end in pairwise(ends)
        ]
        *tops, bottom = (
            from_dense(_shifted(fmpq_poly(own), -origin), names[0])
            for own in (*chain.from_iterable(zip(*columns)), determinant)
        )
        return vectors.vector(tops).reshape(constants.shape), bottom
    return None


def _shifted(polynomial: fmpq_poly, origin: fmpq) -> fmpq_poly:
    return polynomial(fmpq_poly([origin, 1])) if origin else polynomial


def _is_polynomial(value: Scalar) -> bool:
    return not isinstance(value, RationalFunction) or value.denominator.is_one()


def _origins(lines: list[fmpq_poly], uses: list[int]) -> list[fmpq]:
    """The values of the parameter at which most entries vanish."""
    roots = Counter[fmpq]()
    for line, count in zip(lines, uses):
        if line[1]:
            roots[-line[0] / line[1]] += count
    return [root for root, _ in roots.most_common(_MOST_ORIGINS)]


def _coefficients(polynomials: Vector, origin: fmpq) -> Vector:
    """A row for each, and a column for each power of t."""
    moved = vectors.mapped(lambda own: _shifted(dense_numerator(own), origin), polynomials)
    result = vectors.filled((len(moved), max(1, *map(len, moved))))
    for row, own in zip(result, moved):
        row[: len(own)] = own.coeffs()
    return result


def _determinant(base: Sparse, slopes: Sparse) -> fmpz_poly:
    """Of I - Q - t S, once each row is scaled to integers. It is the product over the blocks."""
    rows, labels = list(zip(base.dicts(), slopes.dicts())), slopes.components
    order, starts = indexing.grouped(labels)
    result = fmpz_poly([1])
    for begin, end in pairwise(starts.tolist()):
        places = {node: place for place, node in enumerate(order[begin:end].tolist())}
        pencil = fmpz_mat(len(places), len(places)), fmpz_mat(len(places), len(places))
        bound = fmpz(1)
        for node, place in places.items():
            rows[node][0][node] = rows[node][0].get(node, ZERO) - 1
            scale = common_multiple([*rows[node][0].values(), *rows[node][1].values()])
            sizes = Counter[int]()
            for part, row in zip(pencil, rows[node]):
                for column in row.keys() & places.keys():
                    part[place, places[column]] = entry = (-row[column] * scale).p
                    sizes[column] += abs(entry)
            bound *= sum(own * own for own in sizes.values())
        # Hadamard's bound on the unit circle also bounds the coefficients.
        result *= determinant_of_pencil(*pencil, bound.isqrt() + 1)
    return result


def _numerators(
    step: fmpz_mat, unit: fmpz, constants: Vector, determinant: fmpz_poly
) -> Iterator[fmpz_poly]:
    """M is `step` over `unit`, and `constants` has a column for each power of t in c."""
    size, width = constants.shape
    sides, scale = (vectors.to_flint(constants) * unit).numer_denom()
    step, unit = step * scale, unit * scale
    padded = determinant.left_shift(width - 1)
    term, terms = fmpz_mat(size, 1), list[list[fmpz]]()
    for power in range(size + width):
        checkpoint("expanding to power", power, size + width)
        window = [padded[power + back] for back in reversed(range(width))]
        term = (step * term + sides * fmpz_mat(width, 1, window)) / unit
        if term.is_zero() and power + 1 >= len(padded):
            # The series has ended, so these polynomials meet the equations.
            return map(fmpz_poly, map(list, zip(*terms, [0] * size)))
        terms.append(term.entries())
    raise AssertionError("a determinant is wrong; please report this model")
