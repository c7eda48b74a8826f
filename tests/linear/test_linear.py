"""Each fast path of the linear solver against FLINT's plain dense solve."""

import random

import numpy as np
import pytest
from flint import fmpq, fmpq_mat, fmpq_poly, fmpz
from hypothesis import given
from hypothesis import strategies as st

from exactmdp.algebra.polynomials import context_for, factored
from exactmdp.algebra.real.resultants import resultant
from exactmdp.algebra.real.roots import compare, real_roots
from exactmdp.algebra.scalars import value_at, variable
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.linear import lumping, systems
from exactmdp.linear.certain_steps import contraction_of
from exactmdp.linear.elimination import solve_by_elimination
from exactmdp.linear.floating import solve_floating
from exactmdp.linear.interpolation import solve_by_interpolation
from exactmdp.linear.lifting import solve_by_lifting
from exactmdp.linear.reconstruction import denominator_of
from exactmdp.linear.recurrence import solve_by_recurrence
from exactmdp.linear.schur import solve_by_schur_complement

TINY = fmpq(1, 10**30)
seeds = st.integers(0, 10**6)
discounts = st.sampled_from([fmpq(1, 2), fmpq(99, 100), 1 - fmpq(1, 10**9), 1 - fmpq(1, 10**20)])
x, y = variable("x"), variable("y")


def system(seed, size, discount, shares, sides=(0, 1, -3, TINY), width=3):
    source, rows = random.Random(seed), []
    for _ in range(size):
        row, left = {}, discount
        for target in source.sample(range(size), width):
            row[target] = left * source.choice(shares) if len(row) < width - 1 else left
            left = left - row[target]
        rows.append(row)
    constants = vectors.vector(fmpq(0) + source.choice(sides) for _ in range(size))
    return Sparse.from_dicts(rows, size), constants


def plain(matrix, constants, point=None):
    def at(table):
        return fmpq_mat([[value_at(entry, point) for entry in row] for row in table])

    identity = vectors.indicator(np.eye(matrix.height, dtype=bool))
    return at(identity - matrix.dense()).solve(at(constants[:, None])).entries()


@given(seeds, discounts, st.booleans(), st.booleans())
def test_numeric_paths(seed, discount, tiny, long_sides):
    shares = [fmpq(1, 2), fmpq(1, 3), fmpq(5, 11)] + [TINY] * tiny
    sides = (0, 1, fmpq(-(3**400), 7**300), fmpq(10**90)) if long_sides else (0, 1, -3)
    matrix, constants = system(seed, 24, discount, shares, sides)
    expected = plain(matrix, constants)
    lifted = solve_by_lifting(matrix, constants[:, None])
    assert lifted is not None or discount > fmpq(99, 100)
    for found in (lifted, solve_by_elimination(matrix, constants[:, None])):
        assert found is None or denominators.divided(*found).ravel().tolist() == expected


@pytest.mark.parametrize("discount", [fmpq(9, 10), 1 - fmpq(1, 10**20)])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_large_systems(discount, width):
    matrix, constants = system(width, 110, discount, [fmpq(1, 2), TINY], width=width)
    assert systems.solve(matrix, constants).tolist() == plain(matrix, constants)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("shares", "sides", "method"),
    [
        ([x, fmpq(1, 3), 1 / (2 + x), TINY], (1, x, 1 / (1 + x)), solve_by_interpolation),
        ([fmpq(1, 3), TINY], (1, x**3, 0), solve_by_interpolation),
        ([x, y, fmpq(1, 2)], (0, 1, y), solve_by_elimination),
        (
            [x, y, *[fmpq(1, 3)] * 60],
            (0, 1, y),
            lambda *s: solve_by_schur_complement(*s, systems.solve_block),
        ),
        ([fmpq(1, 3)], (x * y, 1 / (1 + x), 2), systems.solve_block),
    ],
)
def test_symbolic_paths(seed, shares, sides, method):
    matrix, constants = system(seed, 16, fmpq(9, 10), shares, sides)
    matrix.entries[0] *= x ** (method is not systems.solve_block)
    found = denominators.divided(*method(matrix, constants[:, None])).ravel()
    point = {"x": fmpq(3, 17), "y": fmpq(5, 23)}
    assert [value_at(value, point) for value in found] == plain(matrix, constants, point)


@pytest.mark.parametrize("factor", [x, 1 - x, (x + 1) / 3], ids=str)
def test_systems_of_degree_one(factor):
    """With 1 - x the system is singular at 0, so the series starts from another point."""
    matrix, first = system(5, 14, fmpq(1), [fmpq(1, 3), TINY])
    matrix, constants = matrix.scaled(factor), np.stack([first, first[::-1] * x**2 + 1], axis=1)
    found, point = (
        denominators.divided(*solve_by_interpolation(matrix, constants)),
        {"x": fmpq(3, 17)},
    )
    for column, sides in zip(found.T, constants.T):
        assert [value_at(value, point) for value in column] == plain(matrix, sides, point)


def with_certain_steps(seed, size, shares, sides):
    source = random.Random(seed)
    matrix, constants = system(seed, size, 1 - source.choice([TINY, fmpq(1, 9)]), shares, sides)
    rows = [
        {source.randrange(max(0, node - 5), node): fmpq(1)}
        if node and source.random() < 0.9
        else row
        for node, row in enumerate(matrix.dicts())
    ]
    return Sparse.from_dicts(rows, size), constants


@given(
    seeds,
    st.sampled_from([(0, 1, -3, fmpq(2, 7)), (0, 0, 1, TINY, 2**61), (0, 1, x)]),
    st.sampled_from([fmpq(1, 3), x]),
)
def test_cutting_out_certain_steps_keeps_the_solution(seed, sides, share):
    matrix, constants = with_certain_steps(seed, 40, [share, fmpq(1, 2)], sides)
    short, point = contraction_of(matrix, constants), {"x": fmpq(2, 5)}
    kept = np.flatnonzero(short.paths.kept)
    assert len(kept) < 40
    smaller = short.rewritten(matrix.take(kept), constants[kept])
    found = short.expanded(systems.solve(*smaller) * 3, fmpq(3), None)
    assert [value_at(value, point) / 3 for value in found] == plain(matrix, constants, point)


def test_floats_cut_out_certain_steps_too():
    matrix, constants = with_certain_steps(5, 60, [fmpq(1, 3)], (0, 1, -3))
    found = solve_floating(matrix.to_scipy(), vectors.floats(constants))
    assert found == pytest.approx([float(value) for value in plain(matrix, constants)])


@pytest.mark.parametrize("length", [1, 2, 3, 64, 150])
def test_a_ring_of_certain_steps_is_singular(length):
    matrix = Sparse.from_dicts([{(node + 1) % length: fmpq(1)} for node in range(150)], 150)
    assert solve_floating(matrix.to_scipy(), np.ones(150)) is None
    with pytest.raises(ZeroDivisionError):
        systems.solve(matrix, vectors.filled(150, fmpq(1)))


def test_a_wanted_unknown_at_the_end_of_a_long_path():
    share, size = fmpq(1, 3**40), 400
    rows = [{n - 1: share, n - 2: 1 - 2 * share} if n > 1 else {} for n in range(size)]
    constants, expected = vectors.vector(map(fmpq, range(size))), [0, 1]
    for node in range(2, size):
        expected.append(node + share * expected[-1] + (1 - 2 * share) * expected[-2])
    found = systems.solve(Sparse.from_dicts(rows, size), constants, vectors.marked(size, -1))
    assert found[-1] == expected[-1]


def test_wide_rows_of_long_values():
    values = [fmpq(node, 3**90 + node) for node in range(150)]
    rows = [{} for _ in values] + [{node: fmpq(1, node + 200) for node in range(150)}]
    found = systems.solve(Sparse.from_dicts(rows, 151), vectors.vector([*values, fmpq(1)]))
    assert found[-1] == 1 + sum(value / (node + 200) for node, value in enumerate(values))


def copies(seed, count):
    """Each unknown `count` times over, with its entries spread at random among the copies."""
    source = random.Random(seed)
    matrix, constants = system(seed, 8, fmpq(9, 10), [x, fmpq(1, 3)])
    rows = [
        {t * count + source.randrange(count): entry for t, entry in row.items()}
        for row in matrix.dicts()
        for _ in range(count)
    ]
    return Sparse.from_dicts(rows, 8 * count), constants.repeat(count)


@given(seeds)
def test_lumping_keeps_the_solution(seed):
    matrix, constants = copies(seed, 4)
    smaller, point = lumping.lumped(matrix, constants), {"x": fmpq(2, 5)}
    assert smaller.matrix.height <= 8
    solution = plain(smaller.matrix, smaller.constants, point)
    assert [solution[block] for block in smaller.blocks] == plain(matrix, constants, point)


def test_a_hash_collision_does_not_merge_states():
    matrix, constants = copies(1, 15)
    constants[3] = constants[3] + (2**31 - 1)
    point = {"x": fmpq(2, 5)}
    matrix = matrix.with_entries(vectors.mapped(lambda e: value_at(e, point), matrix.entries))
    assert systems.solve(matrix, constants).tolist() == plain(matrix, constants)


@given(seeds, st.integers(1, 4000))
def test_denominators_are_recovered(seed, bits):
    source = random.Random(seed)
    value = fmpq(source.getrandbits(bits + 9) - 2**bits, source.getrandbits(bits) + 1)
    precision = 2 * bits + 80
    assert denominator_of((value * fmpz(2) ** precision).floor() + 5, precision) == value.q


def test_long_formulas_lose_their_repeated_factors():
    context = context_for("xy")
    a, b = context.gens()
    long = (a + b + 1) ** 9 + a * b
    constant, factors = factored(-6 * long * (1 - a * a) ** 3 * (2 * a + b) ** 2, most_terms=20)
    assert constant == -6
    assert sorted(map(str, factors)) == sorted(
        map(str, [(long, 1), (1 - a, 3), (1 + a, 3), (2 * a + b, 2)])
    )


def test_close_and_repeated_roots_are_ordered():
    t = fmpq_poly([0, 1])
    roots = real_roots((t * t - 2) ** 2 * (t * t - 2 - TINY**7) * (2 * t - 1), fmpq(0))
    assert roots[0] == fmpq(1, 2) and len(roots) == 3
    assert [root.sign_of(t * t - 2) for root in roots[1:]] == [0, 1]
    assert compare(roots[1], real_roots(t * t - 2)[1]) == 0


@given(seeds, st.sampled_from([1, 2, 3]))
def test_a_wanted_unknown_alone(seed, width):
    matrix, constants = system(seed, 14, fmpq(9, 10), [x, y, fmpq(1, 3)], (0, 1, y), width)
    point, wanted = {"x": fmpq(3, 17), "y": fmpq(5, 23)}, seed % 14
    found = systems.solve(matrix, constants, vectors.marked(14, wanted))
    assert value_at(found[wanted], point) == plain(matrix, constants, point)[wanted]


@pytest.mark.parametrize("seed", range(5))
def test_interpolated_resultants_equal_flints(seed):
    source, context = random.Random(seed), context_for("xy")

    def polynomial():
        terms = {
            (i, j): fmpq(source.randint(-9, 9), 2)
            for i in range(7)
            for j in range(7 - seed % 2 * i)
        }
        return context.from_dict(terms)

    first, second = polynomial() + context.gen(0) ** 7 * context.gen(1), polynomial()
    for index in (0, 1):
        found, expected = resultant(first, second, index), first.resultant(second, index)
        assert found * expected.leading_coefficient() == expected * found.leading_coefficient() != 0


def slipping(seed, size, slip, discount, sides):
    """Each row has one certain move where `slip` is 0."""
    source, rows = random.Random(seed), []
    for _ in range(size):
        ahead, left, right = source.sample(range(size), 3)
        share = source.choice([fmpq(1, 2), fmpq(2, 7), TINY])
        row = {ahead: 1 - slip, left: slip * share, right: slip * (1 - share)}
        rows.append({target: entry * discount for target, entry in row.items()})
    columns = [[fmpq(0) + source.choice(sides) for _ in range(2)] for _ in range(size)]
    return Sparse.from_dicts(rows, size), np.array(columns, dtype=object)


@given(
    seeds,
    st.sampled_from(
        [(x, fmpq(9, 10)), (1 - x, 1 - TINY), ((3 * x - 1) / 5, fmpq(1, 2)), (fmpq(1, 3), x)]
    ),
    st.sampled_from([(0, 1, fmpq(-1, 25)), (0, x**3 / 7, 1 - x), (0,)]),
)
def test_the_recurrence(seed, shape, sides):
    matrix, constants = slipping(seed, 18, *shape, sides)
    tops, bottom = solve_by_recurrence(matrix, constants, systems.solve)
    identity, ratios = vectors.indicator(np.eye(18, dtype=bool)), set()
    for point in {"x": fmpq(3, 17)}, {"x": fmpq(-5, 23)}:
        for column, own in zip(tops.T, constants.T):
            assert [value_at(top / bottom, point) for top in column] == plain(matrix, own, point)
        square = fmpq_mat([[value_at(e, point) for e in row] for row in identity - matrix.dense()])
        ratios.add(value_at(bottom, point) / square.det())
    assert len(ratios) == 1


def test_the_recurrence_starts_elsewhere_if_the_certain_moves_never_end():
    """Without slips the walk circles for ever. With nothing but slips it leaves."""
    rows = [{(s + 1) % 12: 1 - x, (s + 2) % 12: x / 3, (s + 5) % 12: x / 3} for s in range(12)]
    matrix, constants = Sparse.from_dicts(rows, 12), vectors.vector(map(fmpq, range(12)))
    tops, bottom = solve_by_recurrence(matrix, constants[:, None], systems.solve)
    point = {"x": fmpq(3, 17)}
    assert [value_at(top / bottom, point) for top in tops.flat] == plain(matrix, constants, point)
