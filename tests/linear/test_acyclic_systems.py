"""Systems without cycles, against plain substitution."""

import random
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from exactmdp.algebra.scalars import value_at, variable
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.linear.layers import solve_by_layers, solve_polynomials_by_layers

SIZE, WIDTH = 300, 30


def layered(seed):
    """Each row leads to any of the earlier layers."""
    source = random.Random(seed)

    def number():
        return fmpq(source.randint(-3, 5), source.randint(1, 9))

    rows = [
        {source.randrange(row - row % WIDTH): number() for _ in range(source.randint(0, 3))}
        if row >= WIDTH
        else {}
        for row in range(SIZE)
    ]
    return rows, [number() for _ in rows]


def solved(rows, constants, most_bits=100_000):
    matrix, wanted = Sparse.from_dicts(rows, SIZE), np.ones(SIZE, dtype=bool)
    return solve_by_layers(matrix, vectors.vector(constants), wanted, most_bits)


@pytest.mark.parametrize("seed", range(5))
def test_layers_equal_substitution(seed):
    rows, constants = layered(seed)
    expected = []
    for row, constant in zip(rows, constants):
        terms = (Fraction(str(q)) * expected[column] for column, q in row.items())
        expected.append(sum(terms, Fraction(str(constant))))
    assert [Fraction(str(value)) for value in solved(rows, constants)] == expected


def test_a_cycle_or_long_numbers_are_left_to_other_methods():
    rows, constants = layered(0)
    assert solved(rows, constants, most_bits=20) is None
    rows[5], rows[6] = {6: fmpq(1, 2)}, {5: fmpq(1, 2)}
    assert solved(rows, constants) is None


def test_a_long_narrow_path_with_leaps():
    """Its integers are long enough to be FLINT's, and each layer has its own denominator."""
    rows = [{n - 1: fmpq(1, n**3), n // 2: fmpq(2, 7)} if n > 2 else {} for n in range(SIZE)]
    constants, expected = [fmpq(n % 3, 5) for n in range(SIZE)], []
    for row, constant in zip(rows, constants):
        expected.append(sum((q * expected[column] for column, q in row.items()), constant))
    assert solved(rows, constants).tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_polynomials(seed):
    (rows, constants), x, y = layered(seed), variable("x"), variable("y")
    factors, point = [x, 1 - x * y, 1], {"x": fmpq(2, 7), "y": fmpq(-5, 3)}
    rows = [{c: q * factors[c % 3] for c, q in row.items()} for row in rows]
    constants, wanted = vectors.vector(b + y for b in constants), np.ones(SIZE, dtype=bool)
    found = solve_polynomials_by_layers(Sparse.from_dicts(rows, SIZE), constants, wanted)
    numbers = [{c: value_at(q, point) for c, q in row.items()} for row in rows]
    expected = solved(numbers, [value_at(b, point) for b in constants])
    assert [value_at(value, point) for value in found] == expected.tolist()
    constants[0] = 1 / (1 + x)
    assert solve_polynomials_by_layers(Sparse.from_dicts(rows, SIZE), constants, wanted) is None
