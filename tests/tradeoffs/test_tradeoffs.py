"""Fronts and bounds, against linear programs over all deterministic policies."""

import copy
import math
from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from oracles import enumeration
from oracles.generators import HALF, random_table, tables
from scipy.optimize import linprog

import exactmdp as em

CRITERIA = {
    "discounted": em.Discounted(Fraction(9, 10)),
    "horizon": em.FiniteHorizon(2, HALF),
    "average": em.Average(),
    "total": em.Total(),
    "reward": em.RewardTo([0]),
}
NAMES = ["a", "b", "c"]


@st.composite
def several_rewards(draw, count, kind):
    """Tables that differ only in their rewards. Undiscounted totals get costs, so that they end."""
    table = draw(tables(most=3))
    amounts = st.sampled_from((0, 0, 1, 2, 3) if kind in ("total", "reward") else (0, 1, 2, -1, 3))
    return [
        {s: {a: (draw(amounts), row) for a, (_, row) in own.items()} for s, own in table.items()}
        for _ in range(count)
    ]


def model_of(copies):
    moves = {s: {a: row for a, (_, row) in own.items()} for s, own in copies[0].items()}
    named = {
        name: {s: {a: r for a, (r, _) in own.items()} for s, own in table.items()}
        for name, table in zip(NAMES, copies)
    }
    return em.MDP(moves, named_rewards=named, start=len(moves) - 1)


class ByStep(dict):
    def __init__(self, steps):
        self.steps = steps


def points_of(copies, criterion):
    """The finite points of all deterministic policies."""
    policies = enumeration.policies(copies[0])
    if isinstance(criterion, em.FiniteHorizon):
        policies = map(ByStep, product(policies, repeat=criterion.steps))
    found = set()
    for policy in policies:
        values = [enumeration.policy_values(own, policy, criterion)[-1] for own in copies]
        found.add(tuple(x[0] if isinstance(x, tuple) else x for x in values))
    return sorted(point for point in found if all(map(math.isfinite, point)))


def least(points, levels):
    """Of the first coordinate, over the mixtures whose others are at most the levels."""
    table = np.array(points, dtype=float).T
    found = linprog(table[0], table[1:], levels, np.ones((1, len(points))), [1])
    return found.fun if found.status == 0 else None


def is_vertex(point, points):
    others = np.array([own for own in points if own != point], dtype=float).T
    if not others.size:
        return True
    ones = np.ones((1, others.shape[1]))
    return linprog(0 * ones[0], others, np.array(point, dtype=float), ones, [1]).status == 2


def attained(model, policy, criterion, count):
    results = (em.evaluate(model.with_reward(name), policy, criterion) for name in NAMES[:count])
    return tuple(enumeration.plain(result.start_value) for result in results)


@pytest.mark.parametrize("kind", CRITERIA)
@given(data=st.data(), count=st.integers(2, 3))
def test_the_front_is_the_hull_of_all_policies(kind, data, count):
    copies, criterion = data.draw(several_rewards(count, kind)), CRITERIA[kind]
    assume(points := points_of(copies, criterion))
    model = model_of(copies)
    front = em.pareto(model, criterion, dict.fromkeys(NAMES[:count], "min"))
    found = [tuple(map(enumeration.plain, vertex.values.values())) for vertex in front.vertices]
    assert found == [point for point in points if is_vertex(point, points)]
    assert [attained(model, vertex.policy, criterion, count) for vertex in front.vertices] == found
    if count == 2:
        assert front.rates == [(d - b) / (c - a) for (a, b), (c, d) in pairwise(found)]


@pytest.mark.parametrize("kind", CRITERIA)
@given(data=st.data(), count=st.integers(2, 3))
def test_the_best_under_bounds_is_that_of_the_linear_program(kind, data, count):
    copies, criterion = data.draw(several_rewards(count, kind)), CRITERIA[kind]
    assume(points := points_of(copies, criterion))
    first, second = data.draw(st.sampled_from(points)), data.draw(st.sampled_from(points))
    shift = data.draw(st.sampled_from([0, 0, 0, -HALF / 2]))
    levels = [(a + 2 * b) / 3 + shift for a, b in zip(first[1:], second[1:])]
    model, expected = model_of(copies), least(points, levels)
    bounds = [f"{name} <= {level}" for name, level in zip(NAMES[1:], levels)]
    if expected is None:
        with pytest.raises(em.InfeasibleError, match="that can be had"):
            em.solve(model, criterion, goal="min", subject_to=bounds)
        return
    try:
        best = em.solve(model, criterion, goal="min", subject_to=bounds)
    except em.NotApplicableError as error:
        assert kind in ("average", "total") and "stationary" in str(error)
        assert not em.classify(model).unichain
        return
    assert float(best.start_value) == pytest.approx(expected, abs=1e-7)
    value, *totals = attained(model, best.policy, criterion, count)
    assert value == best.start_value and totals == list(best.totals.values())
    assert all(total <= level for total, level in zip(totals, levels))
    steps = getattr(best.policy, "steps", [best.policy])
    extra = sum(len(x) - 1 for step in steps for x in step.values() if isinstance(x, dict))
    assert extra <= sum(map(Fraction.__eq__, totals, levels)) or kind == "average"
    relaxed = least(points, [levels[0] + Fraction(1, 10**4), *levels[1:]])
    assert float(best.prices[bounds[0]]) == pytest.approx((relaxed - expected) * 1e4, abs=1e-2)
    if kind != "average" or em.classify(model).unichain:
        assert em.verify(em.certificate(best))


@given(several_rewards(2, "discounted"))
def test_a_symbolic_bound_gives_the_front(copies):
    model, criterion = model_of(copies), CRITERIA["discounted"]
    curve = em.solve(model, criterion, goal="min", subject_to="b <= B")
    vertices = em.pareto(model, criterion, {"b": "min", "a": "min"}).vertices
    assert curve.breakpoints == [vertex.values["b"] for vertex in vertices]
    for budget in [x + shift for x in curve.breakpoints for shift in (0, sympy.Rational(1, 7))]:
        assert curve.start_value.subs("B", budget) == curve.at({"B": budget}).start_value
    assert curve.start_value.subs("B", curve.breakpoints[0] - 1) == sympy.oo


def test_the_repair_scenario():
    model, criterion = em.load("examples/workshop.yaml"), em.Discounted("9/10")
    front = em.pareto(model, criterion, {"repairs": "min", "profit": "max"})
    assert [[*map(str, v.values.values())] for v in front.vertices] == [
        ["0", "16"],
        ["30/23", "500/23"],
    ]
    best = em.solve(model, criterion, subject_to=["repairs <= 1"])
    assert [best.start_value, best.policy["engine"]["repair"], *best.prices.values()] == [
        *map(sympy.Rational, ("102/5", "5/12", "22/5"))
    ]
    for same in [
        "1 >= repairs",
        "2*repairs = 2",
        "1/2 <= repairs <= 1",
        sympy.Symbol("repairs") <= 1,
    ]:
        assert em.solve(model, criterion, subject_to=same).start_value == best.start_value


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        (["repairs < 1"], "strict"),
        (["repair <= 1"], "did you mean 'repairs'"),
        (["repairs*profit <= 1"], "not linear"),
        (["w*repairs <= 1"], "give values to w"),
        (["profit >= 30"], r"most profit that can be had is 500/23"),
        (["repairs <= 1", "profit >= 21"], r"with repairs <= 1; the most profit .* 102/5"),
    ],
)
def test_bounds_that_are_refused(bounds, message):
    with pytest.raises(em.ExactMDPError, match=message):
        em.solve(em.load("examples/workshop.yaml"), em.Discounted("9/10"), subject_to=bounds)


def crossing(waiting):
    moves = {"s": {"safe": "goal", "risky": {"goal": "1/2", "lost": "1/2"}, **waiting}}
    costs = {"cost": {"s": {"safe": 10, "risky": 2}}}
    return em.MDP(moves, named_rewards=costs, terminal=["goal", "lost"], start="s")


def test_a_target_under_a_budget():
    best = em.solve(crossing({}), em.Reach("goal"), goal="max", subject_to="cost <= 6")
    assert best.start_value == sympy.Rational(3, 4) and em.verify(em.certificate(best))
    with pytest.raises(em.NotApplicableError, match=r"no stationary policy.* 1/4"):
        em.solve(crossing({"wait": "s"}), em.Reach("goal"), goal="max", subject_to="cost <= 1")
    asked = 'multi(Pmax=? [F "goal"], R{"cost"}<=1 [C])'
    assert em.query(crossing({"wait": "s"}), asked) == sympy.Rational(1, 4)


def test_many_ties_leave_one_random_state():
    ring = range(60)
    moves = {s: dict.fromkeys("ab", (s + 1) % 60) for s in ring}
    named = {name: {s: {"b": x} for s in ring} for name, x in (("pay", 3), ("cost", 1))}
    best = em.solve(
        em.MDP(moves, named_rewards=named, start=0), em.Average(), subject_to="cost <= 1/7"
    )
    assert best.start_value == sympy.Rational(3, 7)
    assert sum(isinstance(action, dict) for action in best.policy.values()) == 1


@pytest.mark.parametrize("criterion", [em.Discounted(rate="1/2"), em.Average(), em.RewardTo("c")])
def test_random_policies_in_continuous_time(criterion, write):
    text = """
    rewards: {cost: min, wear: min}
    start: a
    states:
      a: {slow: {cost_rate: 4, rates: {b: 1}}, fast: {cost_rate: 2, wear: 3, rates: {b: 5}}}
      b: {go: {cost: 1, rates: {a: 1, c: 2}}}
      c: {go: {rates: {a: 1}}}
    """
    model = em.load(write("timed.yaml", text))
    best = em.solve(model, criterion, subject_to="wear <= 1/2")
    assert isinstance(best.policy["a"], dict)
    assert em.evaluate(model, best.policy, criterion).start_value == best.start_value
    assert em.evaluate(model.with_reward("wear"), best.policy, criterion).start_value == HALF


def test_a_larger_model_against_its_occupation_program():
    first, second = random_table(60, seed=1), random_table(60, seed=2)
    second = {
        s: {a: (second[s][a][0], row) for a, (_, row) in own.items()} for s, own in first.items()
    }
    pairs = [(s, a) for s in first for a in first[s]]
    flow = np.array([[(s == t) - 0.9 * first[s][a][1].get(t, 0) for s, a in pairs] for t in first])
    a, b = ([table[s][x][0] for s, x in pairs] for table in (first, second))
    expected = -linprog(-np.array(a), [b], [5], flow, np.eye(60)[-1]).fun
    best = em.solve(model_of([first, second]), CRITERIA["discounted"], subject_to="b <= 5")
    assert float(best.start_value) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("value",), "21"),
        (("bounds", 0, "level"), "1/2"),
        (("bounds", 0, "level"), "2"),
        (("bounds", 0, "price"), "4"),
        (("policy", 0, "engine"), {"wait": "1/2", "repair": "1/2"}),
        (("occupation", 0, "good", "wait"), "3"),
        (("model", "good", "repair", "reward"), "9"),
        (("start",), {"belt": "1"}),
    ],
)
def test_a_changed_certificate_fails(path, value):
    best = em.solve(
        em.load("examples/workshop.yaml"), em.Discounted("9/10"), subject_to="repairs <= 1"
    )
    proof = place = copy.deepcopy(em.certificate(best))
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    assert not em.verify(proof)


def test_the_commands(command, tmp_path):
    proof, picture = tmp_path / "proof.json", tmp_path / "front.svg"
    found = command(
        "solve examples/workshop.yaml --subject-to repairs<=1 --json --certificate", proof
    )
    assert found["prices"] == {"repairs<=1": "22/5"} and "Verified" in command("verify", proof)
    curve = command("solve examples/workshop.yaml --subject-to repairs<=B --json --plot", picture)
    assert curve["breakpoints"] == ["0", "30/23"] and len(curve["pieces"]) == 2
    front = command(
        "pareto examples/workshop.yaml --goals repairs,profit=max --json --plot", picture
    )
    assert front["edges"] == [{"vertices": [0, 1], "rates": {"profit": "22/5"}}]
    assert "Pareto front" in picture.read_text()
    assert r"\frac{500}{23}" in command("pareto examples/workshop.yaml --latex")
    assert "--steps" in command(
        "solve examples/workshop.yaml --subject-to repairs<=1 --steps", status=2
    )
