"""Cramer's numerators and the determinant of a system in one parameter, modulo a prime.

The system is given as the matrix of each power of the parameter, highest first. Results have a row
for each numerator, and last the determinant, and a column for each power.
"""

import operator
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from itertools import count as count_from
from math import comb
from typing import Any

from flint import fmpz, fmpz_mat, fmpz_poly, nmod_mat, nmod_poly

from exactmdp.progress import checkpoint

_OFFSET = 1_234_567_891  # keeps the points off roots of unity, where determinants often vanish


def cramer_modulo(
    left: list[fmpz_mat], right: list[fmpz_poly], count: int, prime: int
) -> nmod_mat | None:
    """`count` coefficients, which must divide prime - 1; `None` if a point is singular."""
    system = [nmod_mat(part, prime) for part in left]
    if len(system) == 2:
        return _by_series(system, right, count)
    return _by_points(system, right, _Grid(count, prime))


def determinant_of_pencil(base: fmpz_mat, slope: fmpz_mat, bound: fmpz) -> fmpz_poly:
    """det(base + t slope), for an invertible base and a bound on the coefficients."""
    if base.nrows() == 1:
        return fmpz_poly([base[0, 0], slope[0, 0]])
    modulus, known, primes = 1, fmpz_poly(), map(_prime, count_from())
    while modulus <= 2 * bound:
        checkpoint()
        square = nmod_mat(base, prime := next(primes))
        if scale := square.det():
            found = _reversed_characteristic(-square.solve(nmod_mat(slope, prime))) * scale
            change = (found - nmod_poly(known, prime)) * pow(modulus, -1, prime)
            known += fmpz_poly(centred(change.coeffs(), prime)) * modulus
            modulus *= prime
    return known


def centred(residues: Iterable[Any], prime: int) -> list[int]:
    """The integers nearest to 0 with these residues."""
    return [c - prime if 2 * c > prime else c for c in map(int, residues)]


@cache
def _prime(index: int) -> int:
    below = _prime(index - 1) if index else 2**62 + 1
    return next(number for number in range(below - 2, 2, -2) if fmpz(number).is_prime())


def _reversed_characteristic(step: nmod_mat) -> nmod_poly:
    """det(I - t step)."""
    return nmod_poly(step.charpoly().coeffs()[::-1], step.modulus())


def _by_series(system: list[nmod_mat], right: list[fmpz_poly], count: int) -> nmod_mat | None:
    """Around a point, a system of degree 1 is x = c(t) + t M x.

    Its determinant is M's characteristic polynomial reversed, and the numerators are that times the
    power series of x. This costs about as much as a few points do.
    """
    prime, size = system[0].modulus(), system[0].nrows()
    sides = len(right) // size
    for point in (0, _OFFSET):
        square = _horner(system, point)
        if scale := square.det():
            break
    else:
        return None
    there, back = nmod_poly([point, 1], prime), nmod_poly([-point, 1], prime)
    inverse = square.inv()
    step = -(inverse * system[0])
    determinant = _reversed_characteristic(step) * scale
    shifted = [nmod_poly(side, prime)(there) for side in right]
    longest = max(map(len, shifted))
    term, terms = nmod_mat(size, sides, prime), []
    for power in range(count):
        checkpoint("expanding to power", power, count)
        term = step * term
        if power < longest:
            term += inverse * nmod_mat(size, sides, [side[power] for side in shifted], prime)
        terms.append(term.entries())
    tops = [nmod_poly(list(series), prime).mul_low(determinant, count) for series in zip(*terms)]
    rows = [(part(back) if point else part).coeffs() for part in (*tops, determinant)]
    return nmod_mat([[*row, *[0] * (count - len(row))] for row in rows], prime)


class _Grid:
    """The points _OFFSET · ωⁱ modulo a prime, where ω is a root of unity of order `count`.

    Evaluating and interpolating there are Fourier transforms, and with
    ik = C(i + k, 2) - C(i, 2) - C(k, 2) each is one product of polynomials (Bluestein).
    """

    def __init__(self, count: int, prime: int) -> None:
        self.count, self.prime = count, prime
        divisors = [count // int(factor) for factor, _ in fmpz(count).factor()]
        candidates = (pow(base, (prime - 1) // count, prime) for base in range(2, prime))
        root = next(r for r in candidates if all(pow(r, d, prime) != 1 for d in divisors))
        powers, offsets = self._powers(root, 1), self._powers(_OFFSET, 1)
        self.points = [_OFFSET * power % prime for power in powers]
        up, down = (
            [powers[way * comb(n, 2) % count] for n in range(2 * count - 1)] for way in (1, -1)
        )
        self._forward = self._times(offsets, down), nmod_poly(up, prime), down[:count]
        undone = self._powers(pow(_OFFSET, -1, prime), pow(count, -1, prime))
        self._backward = up[:count], nmod_poly(down, prime), self._times(undone, up)

    def _powers(self, base: int, first: int) -> list[int]:
        return list(
            accumulate(range(self.count - 1), lambda x, _: x * base % self.prime, initial=first)
        )

    def _times(self, first: list[int], second: list[int]) -> list[int]:
        return [a * b % self.prime for a, b in zip(first, second)]

    def _transform(
        self, items: Iterable[Any], before: list[int], chirp: nmod_poly, after: list[int]
    ) -> list[Any]:
        twisted = nmod_poly(list(map(operator.mul, items, before))[::-1], self.prime)
        middle = (twisted * chirp).right_shift(self.count - 1).truncate(self.count).coeffs()
        return [*map(operator.mul, middle, after), *[0] * (self.count - len(middle))]

    def values(self, polynomial: fmpz_poly) -> list[Any]:
        known = nmod_poly(polynomial, self.prime).coeffs()
        return self._transform([*known, *[0] * (self.count - len(known))], *self._forward)

    def coefficients(self, values: Iterable[Any]) -> list[Any]:
        return self._transform(values, *self._backward)


def _by_points(system: list[nmod_mat], right: list[fmpz_poly], grid: _Grid) -> nmod_mat | None:
    prime, size = grid.prime, system[0].nrows()
    samples: list[Any] = []
    for point, sides in zip(grid.points, zip(*map(grid.values, right))):
        checkpoint("interpolating at point", len(samples), grid.count)
        square = _horner(system, point)
        if not (determinant := square.det()):
            return None
        solution = square.solve(nmod_mat(size, len(sides) // size, list(sides), prime))
        samples.append([*(solution * determinant).entries(), determinant])
    return nmod_mat([grid.coefficients(column) for column in zip(*samples)], prime)


def _horner(matrices: list[nmod_mat], point: int) -> nmod_mat:
    result = matrices[0]
    for matrix in matrices[1:]:
        result = result * point + matrix
    return result
