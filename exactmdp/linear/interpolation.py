"""A dense system in one parameter, solved modulo several primes.

The determinant and Cramer's numerators are integer polynomials. Primes are added until their
coefficients stop changing, and the result is then checked in the equations.
"""

from collections.abc import Iterator

from flint import fmpz, fmpz_mat, fmpz_poly, nmod_mat

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.scalars import Scalar, from_polynomial, names_in
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.linear.dense import Equation, polynomial_equations
from exactmdp.linear.modular import centred, cramer_modulo

LARGEST_SIZE = 600
HIGHEST_DEGREE = 20_000


def solve_by_interpolation(matrix: Sparse, constants: Vector) -> tuple[Vector, Scalar] | None:
    """Numerators and a denominator, or `None` where the system does not suit the method."""
    size, sides = constants.shape
    if size > LARGEST_SIZE:
        return None
    names = names_in(vectors.distinct(matrix.entries)[0] + constants.ravel().tolist())
    if len(names) != 1:
        return None
    rows = [
        _with_integer_coefficients(row)
        for row in polynomial_equations(matrix, constants, poly.context_for(names))
    ]
    spans = [max((e.degree() for c, e in row.items() if c < size), default=0) for row in rows]
    degree = sum(spans) + max(
        max((e.degree() for e in row.values()), default=0) - span for row, span in zip(rows, spans)
    )
    if degree > HIGHEST_DEGREE or size * size * max(spans) > 8_000_000:
        return None
    left = _by_power(rows)
    right = [row.get(size + side, fmpz_poly()) for row in rows for side in range(sides)]

    modulus, known = fmpz(1), fmpz_mat(size * sides + 1, degree + 1)
    for prime in _primes(degree + 1):
        residues = cramer_modulo(left, right, degree + 1, prime)
        if residues is None:
            return None
        gap = (residues - nmod_mat(known, prime)) * pow(int(modulus), -1, prime)
        change = centred(gap.entries(), prime)
        known += fmpz_mat(known.nrows(), known.ncols(), change) * modulus
        modulus *= prime
        # Coefficients that leave the top of the last prime's range unused are probably whole.
        if max(map(abs, change)) < prime >> 16:
            *tops, bottom = (fmpz_poly(column) for column in known.tolist())
            if _satisfies(rows, tops, bottom, sides):
                found = [
                    from_polynomial(poly.from_univariate(p, names[0])) for p in (*tops, bottom)
                ]
                return vectors.vector(found[:-1]).reshape(constants.shape), found[-1]
    return None


def _primes(count: int) -> Iterator[int]:
    """Word-sized primes with a root of unity of order `count`."""
    candidates = range(2**62 // count * count + 1, 2**61, -count)
    return (number for number in candidates if fmpz(number).is_prime())


def _with_integer_coefficients(row: Equation) -> dict[int, fmpz_poly]:
    dense = {column: poly.to_univariate(entry) for column, entry in row.items()}
    scale = fmpz(1)
    for entry in dense.values():
        scale = scale.lcm(entry.denom())
    return {column: (entry * scale).numer() for column, entry in dense.items()}


def _by_power(rows: list[dict[int, fmpz_poly]]) -> list[fmpz_mat]:
    """The square matrix of each power's coefficients, highest first."""
    size = len(rows)
    matrices = [fmpz_mat(size, size)]
    for index, row in enumerate(rows):
        for column, entry in row.items():
            for power, coefficient in enumerate(entry.coeffs() if column < size else []):
                if power == len(matrices):
                    matrices.append(fmpz_mat(size, size))
                matrices[power][index, column] = coefficient
    return matrices[::-1]


def _satisfies(
    rows: list[dict[int, fmpz_poly]], tops: list[fmpz_poly], bottom: fmpz_poly, sides: int
) -> bool:
    for side in range(sides):
        known = dict(enumerate(tops[side::sides])) | {len(rows) + side: -bottom}
        for row in rows:
            if sum((e * known[c] for c, e in row.items() if c in known), fmpz_poly()):
                return False
    return not bottom.is_zero()
