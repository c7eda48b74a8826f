from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from multiprocessing import get_context

import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from oracles import enumeration as oracle
from oracles.generators import CRITERIA, UNIT, at_point, goals, p, parametric_tables, random_table
from sympy import Interval, Rational, oo, sqrt

import exactmdp as em

POINT = {"p_e": "1/6", "p_c": "1/3"}
TINY = Fraction(1, 10**30)


@pytest.fixture
def repair():
    return em.load("examples/repair.yaml", free=POINT)


def test_the_repair_gain(repair):
    found = em.sensitivity(repair, em.Average(), at=POINT)
    assert found.derivatives["p_e"]["good"] == Rational(-1413, 196)
    assert found.derivatives["p_c"]["good"] == Rational(-135, 112)
    assert found.elasticities["p_c"]["good"] == Rational(-135, 112) / 3 / Rational(25, 14)
    assert [str(name) for name in found.ranking()] == ["p_e", "p_c"]
    point = {name: Rational(value) for name, value in POINT.items()}
    for effects in (found.gain, found.bias, found.stationary):
        for name in POINT:
            for state in repair.states:
                assert effects.formulas[name][state].subs(point) == effects.derivatives[name][state]
                formula = effects.elasticity_formulas[name][state]
                assert formula.subs(point) == effects.elasticities[name][state]


def test_how_far_a_parameter_can_move(repair):
    found = em.sensitivity(repair, em.Discounted("gamma"), at=POINT | {"gamma": "9/10"})
    assert found.intervals["p_e"] == Interval.Lopen(0, (sqrt(1354) - 8) / 90)
    assert found.intervals["gamma"] == Interval.Ropen((51 - 3 * sqrt(31)) / 43, 1)


def test_both_slopes_at_a_kink():
    found = em.sensitivity(
        em.load("examples/two_state.yaml"), em.Discounted("g"), at={"g": "10/11"}
    )
    assert found.derivatives["g"]["s1"] is sympy.nan
    assert found.one_sided["g"]["s1"] == (-121, Rational(-1331, 12))


@pytest.mark.parametrize("criterion", CRITERIA.values(), ids=CRITERIA)
@given(
    parametric_tables(), goals, st.sampled_from([Fraction(1, 2), Fraction(1, 3), Fraction(4, 5)])
)
def test_slopes_and_intervals_match_enumeration(criterion, table, goal, x):
    model = oracle.build(table, assume=UNIT)
    assume(model.parameters and (type(criterion), goal) != (em.RewardTo, "min"))
    found = em.sensitivity(model, criterion, at={p: x}, goal=goal)

    def best(x):
        return oracle.optimum(at_point(table, {p: x}), criterion, goal)

    here, views = best(x), [found, found.bias] if criterion == em.Average() else [found]
    for side, step in enumerate([-TINY, TINY]):
        for state, (old, new) in enumerate(zip(here, best(x + step))):
            for effects, a, b in zip(views, np.atleast_1d(old), np.atleast_1d(new)):
                slope = effects.one_sided[p][state][side]
                if isinstance(a, float) or isinstance(b, float) or abs(b - a) > 10**10 * TINY:
                    assert slope is sympy.nan
                else:
                    assert abs(oracle.plain(slope) - (b - a) / step) < 10**10 * TINY

    def stays(x):
        own = oracle.policy_values(at_point(table, {p: x}), found.solution.policy, criterion)
        return own == best(x)

    interval = found.intervals[p]
    for end, outwards in ((interval.inf, -TINY), (interval.sup, TINY)):
        near = oracle.plain(end) if end.is_Rational else Fraction(str(end.n(45)))
        assert interval.is_FiniteSet or stays(near - outwards)
        if 0 < near < 1 and end in interval and criterion != em.Total():
            assert not stays(near + outwards)


def test_many_parameters_need_no_closed_form():
    table, point = random_table(90, seed=5), {}
    for state in range(30):
        point[symbol := sympy.Symbol(f"x{state}")] = Fraction(1, 3)
        for action, (reward, row) in table[state].items():
            table[state][action] = reward, dict(zip(row, [symbol, *[(1 - symbol) / 2] * 2]))
    model, criterion = oracle.build(table), em.Discounted("9/10")
    found, x = em.sensitivity(model, criterion, at=point), sympy.Symbol("x7")

    def at(value):
        return em.solve(model.subs(point | {x: value}), criterion)

    moved = at(point[x] + TINY).values[3] - found.solution.values[3]
    assert abs(moved / TINY - found.derivatives[x][3]) < 10**6 * TINY
    end = Fraction(str(found.intervals[x].sup.n(20)))
    assert at(end - Fraction(1, 10**9)).policy == found.solution.policy
    assert end == 1 or at(end + Fraction(1, 10**9)).policy != found.solution.policy


def one_shot(*rewards, assume=()):
    actions = dict(enumerate(rewards))
    model = em.MDP({0: dict.fromkeys(actions, 1)}, {0: actions}, terminal=[1], assume=assume)
    return em.solve(model, em.Discounted("1/2")).curve(0)


def test_thresholds_and_extremes_in_one_parameter():
    curve = one_shot("p - p^3", "1/10", assume="0 < p < 1")
    top = curve.maximum()
    assert (top.value, top.at, top.attained) == (2 * sqrt(3) / 9, sqrt(3) / 3, True)
    assert curve.minimum().value == Rational(1, 10) and curve.minimum().attained
    assert curve.maximum(0, "1/2").value == Rational(3, 8)
    assert curve.at_least("3/8") == Interval(Rational(1, 2), (sqrt(13) - 1) / 4)
    assert curve.at_least(1) == sympy.EmptySet and curve.at_most(1) == Interval.open(0, 1)
    verdict = curve.monotonicity()
    value = sympy.Max(p - p**3, Rational(1, 10))
    assert verdict.monotone is False
    assert value.subs(verdict.falls[0]) > value.subs(verdict.falls[1])
    assert value.subs(verdict.rises[0]) < value.subs(verdict.rises[1])


def test_limits_are_not_called_attained():
    curve = em.solve(em.load("examples/repair.yaml"), em.Discounted("gamma")).curve("good")
    assert (curve.maximum().value, curve.maximum().at, curve.maximum().attained) == (oo, 1, False)
    assert (curve.minimum().value, curve.minimum().attained) == (5, False)
    assert curve.monotonicity().direction == "increasing"
    assert one_shot("p^3").minimum().at == -oo
    assert one_shot("1/p").monotonicity().monotone is False


def test_a_jump_refutes_monotonicity():
    best = em.solve(em.MDP({0: {"loop": 0}}, {0: "-(p^2 - 2)^2"}), em.Total())
    assert best.curve(0).monotonicity().monotone is False
    assert best.curve(0).maximum().value == 0


def test_questions_in_two_parameters(repair):
    best = em.solve(repair, em.Discounted("9/10"))
    curve = best.curve("good")
    assert curve.monotonicity("p_e").direction == "decreasing"
    assert curve.at_least(5) == sympy.true and curve.at_least(51) == sympy.false
    enough = curve.at_least("500/23")
    for x, y in [("1/6", "1/3"), ("1/5", "1/3"), ("1/40", "1/40"), ("1/2", "1/9")]:
        point = {"p_e": Rational(x), "p_c": Rational(y)}
        assert enough.subs(point) == (best.at(point).values["good"] >= Rational(500, 23))
    verdict = one_shot("p*q", assume="0 < p < 1").monotonicity("p")
    assert verdict.monotone is False and verdict.falls[0][sympy.Symbol("q")] < 0


def test_sweeps_agree_with_and_without_formulas(repair):
    grid = {"p_e": [0, "1/6", 0.5, 2], "p_c": ["1/3", 1]}
    fresh = em.sweep(repair, em.Average(), grid, "bias")
    assert fresh.exact[1, 0, 0] == Rational(1605, 392) and np.isnan(fresh.floats[3]).all()
    assert fresh.rows()[2][:3] == (Rational(1, 6), Rational(1, 3), Rational(1605, 392))
    assert em.solve(repair, em.Average()).sweep(grid, "bias").rows() == fresh.rows()
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert em.sweep(repair, em.Average(), grid, "bias", executor=pool).rows() == fresh.rows()


def test_a_closed_end_of_the_domain_has_one_slope():
    model = em.MDP({0: {"a": 0, "b": 0}}, {0: {"a": "r"}}, assume="r >= 0")
    assert em.sensitivity(model, em.Average(), at={"r": 0}).one_sided["r"][0] == (sympy.nan, 1)


def test_ranges_follow_the_criterion_and_the_domain():
    model = em.MDP({0: {"stay": 0, "go": 1}, 1: {"x": 1}}, {0: {"stay": "r"}, 1: 1})
    assert em.sensitivity(model, em.Blackwell(-1), at={"r": 2}).intervals["r"] == Interval(1, oo)
    assert em.sensitivity(model, em.Total(), at={"r": 2}).intervals["r"] == Interval.open(0, oo)
    model = em.MDP({0: {"a": 0, "b": 0}}, {0: {"a": "p*r", "b": -1}}, assume="p + r < 1")
    found = em.sensitivity(model, em.Average(), at={"p": 0, "r": 0})
    assert found.intervals["p"] == Interval.open(-oo, 1)


def test_the_ranking_is_by_elasticity_from_the_start():
    table = random_table(8, seed=1)
    for state in range(3):
        for action, (reward, row) in table[state].items():
            table[state][action] = (
                f"{reward}*r",
                dict(zip(row, [f"x{state}", *[f"(1-x{state})/2"] * 2])),
            )
    model = oracle.build(table, start={0: "w", 5: "1-w"})
    point = dict.fromkeys([*model.parameters, sympy.Symbol("g")], Rational(2, 5))
    found = em.sensitivity(model, em.Discounted("g"), at=point)
    value = em.evaluate(model, found.solution.policy, em.Discounted("g")).start_value
    assert found.ranking() == sorted(point, key=lambda name: -abs(value.diff(name).subs(point)))
