"""Interval probabilities, against all corners of each row."""

from fractions import Fraction
from itertools import permutations, product

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from oracles import enumeration
from oracles.generators import CRITERIA, HALF, goals, random_table, tables

import exactmdp as em

R = sympy.Rational


@st.composite
def interval_tables(draw, radii):
    table = draw(tables(rewards=(0, 0, 1, 2), most=3))
    for own in table.values():
        own.pop("c", None)
        for action, (reward, row) in own.items():
            radius = draw(st.sampled_from(radii))
            own[action] = (
                reward,
                {t: (max(p - radius, 0), min(p + radius, 1)) for t, p in row.items()},
            )
    return table


def corners(row):
    found = []
    for order in permutations(row):
        slack, point = 1 - sum(low for low, _ in row.values()), {}
        for target in order:
            low, high = row[target]
            point[target] = min(high, low + slack)
            slack -= point[target] - low
        found += [point] * (point not in found)
    return found


def built(table):
    between = {
        s: {
            a: (r, {t: em.Between(*ends) for t, ends in row.items()}) for a, (r, row) in own.items()
        }
        for s, own in table.items()
    }
    return enumeration.build(between)


def against_nature(table, policy, criterion, nature_goal):
    picks = {
        s: {i: (table[s][a][0], row) for i, row in enumerate(corners(table[s][a][1]))}
        for s, a in policy.items()
    }
    return enumeration.optimum(picks, criterion, nature_goal)


def horizon_value(table, criterion, best, pick):
    values = [Fraction(criterion.terminal_rewards.get(s, 0)) for s in table]
    for _ in range(criterion.steps):
        values = [
            best(
                r + HALF * pick(sum(p * values[t] for t, p in own.items()) for own in corners(row))
                for r, row in table[s].values()
            )
            for s in table
        ]
    return values


@pytest.mark.parametrize("radii", [(0, Fraction(1, 10)), (0, Fraction(1, 10), HALF, HALF)])
@pytest.mark.parametrize("kind", ["discounted", "horizon", "total", "reach", "time", "reward"])
@given(data=st.data(), goal=goals, nature=st.sampled_from(["worst", "best"]))
def test_robust_values_and_policies(kind, radii, data, goal, nature):
    table, criterion = data.draw(interval_tables(radii)), CRITERIA[kind]
    other = goal if nature == "best" else {"max": "min", "min": "max"}[goal]
    best, pick = ({"max": max, "min": min}[word] for word in (goal, other))
    try:
        found = em.solve(built(table), criterion, goal=goal, nature=nature)
    except em.NotApplicableError as error:
        assert kind == "total" or (HALF in radii and "lower ends of 0" in str(error))
        assert kind not in ("discounted", "horizon")
        return
    values = enumeration.listing(found.values)
    if kind == "horizon":
        assert values == horizon_value(table, criterion, best, pick)
        return
    every = [against_nature(table, own, criterion, other) for own in enumeration.policies(table)]
    assert values == [best(column) for column in zip(*every)]
    assert against_nature(table, found.policy, criterion, other) == values


def failing(low, high, **options):
    engine = em.Between(low, high)
    moves = {
        "good": {"wait": {"belt": "5/18", "engine": engine, "good": "rest"}, "repair": "good"},
        "belt": {"wait": {"engine": engine, "belt": "rest"}, "repair": "good"},
        "engine": {"wait": "engine", "repair": "good"},
    }
    rewards = {
        "good": {"wait": 5, "repair": -5},
        "belt": {"wait": 3, "repair": -7},
        "engine": {"repair": -10},
    }
    return em.MDP(moves, rewards, **options)


def test_the_repair_scenario():
    model, criterion = failing("1/10", "1/4"), em.Discounted("9/10")
    worst, best = (em.solve(model, criterion, nature=word) for word in ("worst", "best"))
    assert list(worst.values.values()) == [R(x, 1127) for x in (17300, 13380, 4300)]
    assert list(best.values.values()) == [R(x, 1199) for x in (32600, 27150, 17350)]
    assert worst.nature["belt"]["wait"] == {"engine": R(1, 4), "belt": R(3, 4)}
    assert dict(em.evaluate(model, worst.policy, criterion, nature="best").values) == dict(
        best.values
    )
    assert em.check(model, criterion, policy=worst.policy).optimal
    assert "lower end" in str(worst.steps()) and "[1/10, 1/4]" in str(model)


@pytest.mark.parametrize(
    "criterion", [em.Discounted("9/10"), em.FiniteHorizon(4), em.TimeTo("engine")]
)
def test_a_free_radius_gives_pieces(criterion):
    model = failing("1/6 - e", "1/6 + 2*e")
    solution, uniform = em.solve(model, criterion), em.evaluate(model, "uniform", criterion)
    for radius in (R(1, 100), R(1, 11), R(4, 25)):
        numeric = model.subs({"e": radius})
        assert (
            solution.values["good"].subs("e", radius) == em.solve(numeric, criterion).values["good"]
        )
        assert (
            uniform.values["good"].subs("e", radius)
            == em.evaluate(numeric, "uniform", criterion).values["good"]
        )


def test_nature_weighs_the_reward_of_each_outcome():
    row = {"a": em.Between("1/4", "3/4"), "b": "rest"}
    model = em.MDP(
        {"s": {"go": row}, "a": {"go": "a"}}, {"s": {"go": {"b": "w"}}, "a": 1}, terminal=["b"]
    )
    assert em.solve(model, em.Discounted("1/2")).breakpoints == [1]
    assert em.solve(model.subs({"w": 5}), em.Discounted("1/2")).values["s"] == 2


@pytest.mark.parametrize("criterion", [em.Discounted("9/10"), em.FiniteHorizon(150, "9/10")])
def test_a_large_model_against_value_iteration(criterion):
    table = random_table(80)
    for own in table.values():
        own.update(
            {
                a: (r, {t: (p / 2, min(1, 2 * p)) for t, p in row.items()})
                for a, (r, row) in own.items()
            }
        )
    rows = [
        [
            (r, list(row), np.array([[float(c[t]) for t in row] for c in corners(row)]))
            for r, row in own.values()
        ]
        for own in table.values()
    ]
    values = np.zeros(80)
    for _ in range(150):
        values = np.array(
            [max(r + 0.9 * (picks @ values[to]).min() for r, to, picks in own) for own in rows]
        )
    assert np.asarray(em.solve(built(table), criterion).values) == pytest.approx(values, rel=1e-5)


SHOT = """mdp
module m
  s : [0..2];
  [a] s=0 -> [0.4,0.9]:(s'=1) + [0.5,0.8]:(s'=2);
  [b] s=0 -> [0.3,0.7]:(s'=1) + [0.4,0.8]:(s'=2);
  [] s>0 -> true;
endmodule
label "hit" = s=1;
"""


@pytest.mark.parametrize("ending", [".prism", ".drn", ".yaml", ".json"])
def test_every_format_that_holds_intervals(ending, write, tmp_path):
    model = em.load(write("shot.nm", SHOT))
    em.save(model, path := tmp_path / f"copy{ending}")
    for path_formula in ('F "hit"', 'F<=2 "hit"', 'X "hit"'):
        words = map("".join, product(["max", "min"], repeat=2))
        found = [em.query(path, f"P{word}=? [{path_formula}]") for word in words]
        assert found == [R(3, 5), R(2, 5), R(1, 2), R(3, 10)]
    assert em.query(path, 'Pmaxmin=? [G !"hit"]') == R(1, 2)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"a": em.Between("2/3", 1), "b": em.Between("1/2", 1)}, "lower ends sum to 7/6"),
        ({"a": em.Between(0, "1/3"), "b": "1/2"}, "upper ends sum to 5/6"),
        ({"a": em.Between("1/2", "1/3"), "b": "rest"}, "ascend"),
        ({"a": em.Between(10, 20), "b": "rest"}, "above 1"),
    ],
)
def test_rows_without_a_distribution(row, message):
    with pytest.raises(em.ExactMDPError, match=message):
        em.MDP({"a": {"go": row}}, terminal=["b"])


@pytest.mark.parametrize(
    "ask",
    [
        lambda m: em.solve(m, em.Average()),
        lambda m: em.certificate(em.solve(m, em.Discounted("1/2"))),
        lambda m: em.linear_program(m, em.Discounted("1/2")),
        lambda m: m.chain("wait").stationary(),
        lambda m: m.transition_matrix("wait"),
        lambda m: em.solve(m, em.Discounted("1/2"), subject_to="reward >= 0"),
        em.classify,
        em.learning.Simulator,
    ],
)
def test_what_intervals_are_refused_by(ask):
    with pytest.raises(em.NotApplicableError, match=r"intervals|worst case"):
        ask(failing("1/10", "1/4", start="good"))
