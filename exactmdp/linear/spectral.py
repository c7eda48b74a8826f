"""The partial fractions of a resolvent, which give both Mⁿ b and exp(M t) b in closed form.

Each entry of either is a sum of modes, one for each irreducible factor f of M's minimal polynomial:

    Σ over the roots α of f of  (Σ c[k][j] time^k α^j) g(α),   with g(α) = αⁿ or exp(α t).

In discrete time the root 0 contributes c[k][0] at n = k only. The entries of M^i b are the values
at n = i, and also the i-th derivatives at t = 0. A sum of powers of the roots of f is a polynomial
in its coefficients (Newton's identities), so the first few M^i b determine the c by a linear system
over the field of the entries, and no root is ever computed.
"""

import math
from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import RationalFunction, Scalar, from_polynomial, variable
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.progress import checkpoint

_ROOT = "(root)"


class Mode(NamedTuple):
    factor: tuple[Scalar, ...]
    """The coefficients of a monic polynomial, from the constant one, without the leading 1."""
    multiplicity: int

    @property
    def size(self) -> int:
        return len(self.factor) * self.multiplicity


def modes_of(matrix: Sparse) -> list[Mode]:
    if vectors.is_numeric(matrix.entries):
        found = vectors.to_flint(matrix.dense()).minpoly().factor()[1]
        return [Mode(tuple((f / f.leading_coefficient()).coeffs()[:-1]), int(m)) for f, m in found]
    whole = _characteristic(matrix)
    assert isinstance(whole, RationalFunction)
    modes = []
    for factor, multiplicity in poly.factored(whole.numerator)[1]:
        *rest, lead = _coefficients(factor)
        if rest:
            modes.append(Mode(tuple(own / lead for own in rest), multiplicity))
    return modes


def _characteristic(matrix: Sparse) -> Scalar:
    """The product over the strongly connected blocks, each by Faddeev and LeVerrier's recursion."""
    result: Scalar = ONE
    for label in np.unique(matrix.components):
        block = matrix.within(np.flatnonzero(matrix.components == label))
        own: Scalar = ONE
        adjugate = vectors.indicator(np.eye(block.height, dtype=bool))
        for step in range(1, block.height + 1):
            checkpoint("characteristic polynomial, term", step, block.height)
            adjugate = block.dot(adjugate)
            coefficient = -sum(adjugate.diagonal(), ZERO) / step
            adjugate[np.diag_indices(block.height)] += coefficient
            own = own * variable(_ROOT) + coefficient
        result = result * own
    return result


def _coefficients(polynomial: poly.Polynomial) -> list[Scalar]:
    """As a polynomial in the root."""
    context = polynomial.context()
    place = poly.names_of(context).index(_ROOT)
    parts: list[dict[tuple[int, ...], fmpq]] = [
        {} for _ in range(poly.degrees(polynomial)[place] + 1)
    ]
    for powers, coefficient in polynomial.terms():
        parts[powers[place]][*powers[:place], 0, *powers[place + 1 :]] = coefficient
    return [from_polynomial(context.from_dict(part)) for part in parts]


def _power_sums(factor: tuple[Scalar, ...], count: int) -> list[Scalar]:
    degree = len(factor)
    sums: list[Scalar] = [fmpq(degree)]
    for power in range(1, count):
        earlier = (factor[-i] * sums[power - i] for i in range(1, min(power, degree + 1)))
        own = factor[-power] * power if power <= degree else ZERO
        sums.append(-sum(earlier, own))
    return sums


def _columns(mode: Mode, count: int, is_continuous: bool) -> list[list[Scalar]]:
    """For each c[k][j], what it contributes to the first `count` of the M^i b."""
    sums = _power_sums(mode.factor, count + len(mode.factor))

    def term(k: int, j: int, i: int) -> Scalar:
        if is_continuous:
            return sums[j + i - k] * math.perm(i, k) if i >= k else ZERO
        return fmpq(int(i == k)) if mode.factor == (ZERO,) else sums[j + i] * i**k

    places = ((k, j) for k in range(mode.multiplicity) for j in range(len(mode.factor)))
    return [[term(k, j, i) for i in range(count)] for k, j in places]


def amplitudes(matrix: Sparse, start: Vector, modes: list[Mode], is_continuous: bool) -> Vector:
    """The c, with a row for each mode, k and j in turn, and a column for each entry of b."""
    count, terms = sum(mode.size for mode in modes), [start]
    while len(terms) < count:
        checkpoint("power", len(terms), count)
        terms.append(matrix.dot(terms[-1]))
    columns = [column for mode in modes for column in _columns(mode, count, is_continuous)]
    system, sides = np.array(columns, dtype=object).T, np.array([term.ravel() for term in terms])
    if vectors.is_numeric(system) and vectors.is_numeric(sides):
        found = vectors.to_flint(system).solve(vectors.to_flint(sides))
        return vectors.vector(found.entries()).reshape(sides.shape)
    return Sparse.from_dense(_inverse(system)).dot(sides)


def _inverse(square: Vector) -> Vector:
    """By Gauss and Jordan. Unlike I - Q, this matrix may need its rows exchanged."""
    size = len(square)
    table = np.hstack([square, vectors.indicator(np.eye(size, dtype=bool))])
    for column in range(size):
        checkpoint("partial fraction", column, size)
        pivot = column + int(vectors.nonzero(table[column:, column]).argmax())
        table[[column, pivot]] = table[[pivot, column]]
        table[column] = table[column] / table[column, column]
        for row in np.flatnonzero(vectors.nonzero(table[:, column]) & (np.arange(size) != column)):
            table[row] = table[row] - table[column] * table[row, column]
    return table[:, size:]
