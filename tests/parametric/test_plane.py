"""Regions in the plane: their cover, their inequalities, and sharing out the work."""

import random
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction

import pytest
import sympy
from flint import fmpq
from oracles import enumeration as oracle
from oracles.generators import random_table

import exactmdp as em
from exactmdp.algebra.real.bernstein import Bounds
from exactmdp.algebra.real.resultants import resultant
from exactmdp.algebra.scalars import variable
from exactmdp.parametric.subdivision import Subdivision

X, Y = sympy.symbols("x y")


def slippery_grid(step):
    return em.MDP.from_grid([". . .", ". -1 .", ". . 1"], slip="p", step_reward=step)


def one_choice(rewards, **options):
    moves = {"s": dict.fromkeys(range(len(rewards)), "end")}
    return em.MDP(moves, {"s": dict(enumerate(rewards))}, terminal=["end"], **options)


@pytest.mark.parametrize(("step", "discount"), [("r", "9/10"), ("-1/25", "g")])
def test_a_grid_is_covered_and_each_brief_condition_is_right(step, discount):
    model, source = slippery_grid(step), random.Random(0)
    solution, other = em.solve(model, em.Discounted(discount)), "r" if step == "r" else "g"
    assert solution.complete
    tests = [
        sympy.lambdify(sympy.symbols(["p", other]), x.condition, "sympy") for x in solution.pieces
    ]
    for _ in range(25):
        p, second = (sympy.Rational(source.randint(1, 996), 997) for _ in range(2))
        second = 2 * second - sympy.Rational(3, 2) if other == "r" else second
        (piece,) = [own for own, holds in zip(solution.pieces, tests) if holds(p, second)]
        point = {"p": p, other: second}
        criterion = em.Discounted(second if other == "g" else discount)
        right = em.solve(model.subs(point if other == "r" else {"p": p}), criterion)
        assert piece.values[0, 0].subs(point) == right.values[0, 0]


@pytest.mark.parametrize(
    "rewards",
    [
        [0, sympy.Rational(1, 10**12) - (X - 3) ** 2 - (Y + 70) ** 2],  # a speck
        [Y - X**2, X**2 - Y, sympy.Rational(1, 10**9)],  # a thin band
        [X, -X, sympy.Rational(1, 10**9)],  # an upright one
        [Y, -Y, sympy.Rational(1, 10**9)],
        [0, X * Y - 1, -X - 10**6, Y - 10**6],
    ],
)
def test_no_small_or_far_region_is_missed(rewards):
    solution = em.solve(one_choice(rewards), em.Total())
    assert solution.complete
    assert {piece.values["s"].expand() for piece in solution.pieces} == {
        sympy.expand(x) for x in rewards
    }


@pytest.mark.parametrize("seed", range(8))
def test_matching_neighbours_and_crossing_sectors_find_the_same_pieces(seed, monkeypatch):
    table = random_table(8, seed=seed)
    for state, own in table.items():
        for _, row in own.values():
            (a, first), (b, second), _ = row.items()
            name, both = "pq"[state % 2], first + second
            row |= {a: f"{both}*{name}", b: f"{both}*(1 - {name})"}
    model = oracle.build(table)

    def policies():
        return {tuple(x.policy.values()) for x in em.solve(model, em.Discounted("19/20")).pieces}

    matched = policies()
    monkeypatch.setattr("exactmdp.parametric.several_parameters.has_neighbours", lambda *_: False)
    assert matched == policies()


def test_each_part_of_a_split_domain_is_covered():
    solution = em.solve(one_choice([0, X - 5, -X - 5]).assuming("x**2 > 36 + y**2"), em.Total())
    assert {piece.policy["s"] for piece in solution.pieces} == {1, 2}


def test_subdivision_drops_only_what_is_implied():
    x, y, box = variable("x"), variable("y"), dict.fromkeys("xy", Bounds(fmpq(0), fmpq(1)))
    speck = (x - fmpq(1, 3)) ** 2 + (y - fmpq(1, 7)) ** 2 - fmpq(1, 10**30)
    values = [x - y, x - y + fmpq(1, 4), speck]
    assert Subdivision([own.numerator for own in values], box).sufficient() == ([0, 2], [2])


@pytest.mark.parametrize("seed", range(4))
def test_an_interpolated_resultant_is_flints(seed):
    x, y, source = variable("x"), variable("y"), random.Random(seed)
    u = [x * y, y, y * x**2, y + x][seed]
    first, second = (
        sum(source.randint(-9, 9) * x**i * u**j for i in range(7) for j in range(7)).numerator
        for _ in range(2)
    )
    for index in (0, 1):
        assert (resultant(first, second, index) / first.resultant(second, index)).is_constant()


@pytest.mark.parametrize("step", [Fraction(-1, 25), "r"])
def test_an_executor_finds_the_same_pieces(step):
    model, criterion = slippery_grid(step), em.Discounted("9/10")
    with ProcessPoolExecutor(2) as pool:
        found = em.solve(model, criterion, executor=pool), em.solve(model, criterion)
    assert found[0].complete
    shared, alone = (sorted(str(piece.values[0, 0]) for piece in own.pieces) for own in found)
    assert shared == alone
