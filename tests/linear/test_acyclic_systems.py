"""Systems without cycles, against plain substitution."""

import random
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.linear.layers import solve_by_layers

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


def solved(rows, constants, most_bits=4000):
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
