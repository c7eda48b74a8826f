"""Margins that floats rule out, against the same search with every margin computed."""

import random
from fractions import Fraction

import pytest
from hypothesis import given
from oracles import enumeration as oracle
from oracles.generators import UNIT, parametric_tables, random_table

import exactmdp as em
from exactmdp.algebra.scalars import dense_numerator
from exactmdp.solvers import policy_iteration, screening


def pieces_with_and_without(model, criterion, goal="max"):
    """Also gives the number of choices that were ruled out."""
    ruled_out = []

    def counting(*arguments):
        found = screening.screened(*arguments)
        ruled_out.append(int(found.worse.sum()) if found else 0)
        return found

    answers = []
    for screened in (counting, lambda *_: None):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(policy_iteration, "screened", screened)
            patch.setattr(screening, "_FEWEST_CHOICES", 1)
            patch.setattr(screening, "_LOWEST_DEGREE", 0)
            best = em.solve(model, criterion, goal=goal)
            answers.append([dict(piece.values) for piece in best.pieces])
    assert answers[0] == answers[1]
    return sum(ruled_out)


@pytest.mark.parametrize("goal", ["max", "min"])
def test_the_discount(goal):
    models = (oracle.build(random_table(14, seed=seed)) for seed in range(4))
    assert sum(pieces_with_and_without(model, em.Discounted("g"), goal) for model in models) > 20


def test_a_grid_full_of_ties():
    world = em.MDP.from_grid([". . . 1", ". -1 . -1", "S . . ."], slip="p", step_reward="-1/25")
    criteria = em.Discounted("9/10"), em.Reach([(0, 3)]), em.TimeTo(["end"])
    assert sum(pieces_with_and_without(world, criterion) for criterion in criteria) > 100


@pytest.mark.parametrize("criterion", [em.Discounted("9/10"), em.Average()], ids=str)
@given(parametric_tables(most=4))
def test_small_models(criterion, table):
    pieces_with_and_without(oracle.build(table, assume=UNIT), criterion)


def test_a_piece_that_floats_cannot_see_is_found():
    """The third action is best only within 1e-15 of p = 1/3, by less than a rounding error."""
    rewards = {
        "a": "7/10 + p/7",
        "b": "0",
        "c": f"7/10 + p/7 + {Fraction(1, 10**30)} - (p - 1/3)^2",
    }
    model = em.MDP({"s": dict.fromkeys(rewards, "s")}, {"s": rewards}, assume="0 < p < 1")
    assert pieces_with_and_without(model, em.Discounted("1/2")) > 0
    assert len(em.solve(model, em.Discounted("1/2")).pieces) == 3


@pytest.mark.parametrize("seed", range(4))
def test_rounding_errors_rule_out_nothing(seed):
    """The rewards differ only in their 25th digit."""
    source, table = random.Random(seed), random_table(8, seed=seed)
    moves = {s: {a: row for a, (_, row) in own.items()} for s, own in table.items()}

    def reward():
        return f"(1 + p)/7 + {source.randint(-9, 9)}*(p - {source.randint(1, 9)}/10)/10^25"

    rewards = {s: {a: reward() for a in own} for s, own in table.items()}
    model = em.MDP(moves, rewards, assume="0 < p < 1")
    assert pieces_with_and_without(model, em.Discounted("9/10")) == 0


@pytest.mark.parametrize("criterion", [em.Discounted("9/10"), em.Total(), em.Average()], ids=str)
def test_the_pieces_of_a_larger_grid_agree_with_numeric_solves(criterion):
    """It is large enough for the recurrence, and for screening without any patch."""
    rows = [". . . . 1", ". # . . -1", ". . . . .", ". . -1 . .", "S . . . ."]
    world = em.MDP.from_grid(rows, slip="p", step_reward="-1/25")
    best = em.solve(world, criterion)
    assert len(best.pieces) > 10
    for p in (Fraction(k, 37) for k in range(1, 37)):
        (piece,) = (piece for piece in best.pieces if piece.contains({"p": p}))
        numeric = world.subs({"p": p})
        expected, own = em.solve(numeric, criterion), em.evaluate(numeric, piece.policy, criterion)
        assert own.values == expected.values
        assert piece.values[4, 0].subs("p", p) == expected.values[4, 0]
        assert not isinstance(criterion, em.Average) or own.bias == expected.bias


def test_a_symmetric_model_is_lumped_before_its_determinant_is_taken():
    """Each of five machines fails with the same chance, so only their number matters."""

    def outcomes(up, repair):
        for place, own in enumerate(up):
            chance = "p/5" if own else f"{repair}/5"
            yield (*up[:place], 1 - own, *up[place + 1 :]), chance, sum(up)
        yield up, f"1 - {sum(up)}*p/5 - {5 - sum(up)}*{repair}/5", sum(up)

    model = em.MDP.from_function((1,) * 5, lambda _: ["1/3", "1/2"], outcomes).assuming("p < 1")
    best = em.solve(model, em.Discounted("9/10"))
    assert dense_numerator(best._record.outcomes[0].denominator).degree() <= 6
    numeric = em.solve(model.subs({"p": "2/7"}), em.Discounted("9/10")).values
    assert {
        state: value.subs("p", Fraction(2, 7)) for state, value in best.values.items()
    } == numeric
