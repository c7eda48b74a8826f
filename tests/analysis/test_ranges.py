"""Extremes over boxes, tornadoes, changing a loaded model's values, and sweeps."""

import pickle
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from oracles import enumeration
from oracles.generators import CRITERIA, UNIT, at_point, goals, p, parametric_tables, q

import exactmdp as em
from exactmdp.analysis import extremes as searching

R = sympy.Rational
DISCOUNTED = em.Discounted("9/10")
SPANS = st.sampled_from([(R(1, 4), R(3, 4)), (R(1, 10), R(1, 3)), (0, R(1, 2)), (0, 1)])


def best_at(table, point, criterion, goal):
    value = enumeration.optimum(at_point(table, point), criterion, goal)[-1]
    return value[0] if isinstance(value, tuple) else value


@pytest.mark.parametrize("kind", ["discounted", "horizon", "average", "total", "reach", "time"])
@given(parametric_tables(q, most=2), SPANS, SPANS, goals)
def test_extremes_enclose_a_grid_and_are_reached(kind, table, first, second, goal):
    model, criterion = enumeration.build(table, assume=UNIT), CRITERIA[kind]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searching, "PART_SECONDS", 0.1)
        found = em.extremes(
            model, criterion, {p: first, q: second}, state=len(table) - 1, goal=goal
        )
    axes = ([low + (high - low) * R(k, 4) for k in range(5)] for low, high in (first, second))
    points = [dict(zip((p, q), x)) for x in product(*axes)]
    values = [best_at(table, point, criterion, goal) for point in points]
    assert found.minimum.enclosure[0] <= min(values) and max(values) <= found.maximum.enclosure[1]
    for own in (found.minimum, found.maximum):
        if own.attained and all(x.is_Rational for x in own.at.values()):
            point = {sympy.Symbol(name): x for name, x in own.at.items()}
            assert best_at(table, point, criterion, goal) == enumeration.plain(own.value)

    def is_optimal(point):
        numeric = at_point(table, point)
        own, best = (
            enumeration.policy_values(numeric, found.policy, criterion),
            enumeration.optimum(numeric, criterion, goal),
        )
        return [x[0] for x in own] == [x[0] for x in best] if kind == "average" else own == best

    if found.stays_optimal:
        assert all(map(is_optimal, points))
    elif found.stays_optimal is False:
        assert not is_optimal({sympy.Symbol(n): x for n, x in found.counterexample.items()})


def paying(reward):
    return em.MarkovChain({"s": {"s": 1}}, rewards={"s": reward})


def test_extremes_inside_the_box():
    top = em.extremes(paying("x - x^3"), em.Average(), {"x": (0, 1)}).maximum
    assert top.exact and top.at == {"x": sympy.sqrt(3) / 3} and top == 2 * sympy.sqrt(3) / 9
    square = dict.fromkeys("xy", (0, 1))
    top = em.extremes(paying("x*y*(1 - x - y)"), em.Average(), square).maximum
    assert top.exact and (top.value, top.at) == (R(1, 27), dict.fromkeys("xy", R(1, 3)))
    found = em.extremes(paying("x - x^3 + y - y^3 + x*y/9"), em.Average(), square)
    low, high = found.maximum.enclosure
    assert not found.maximum.exact and 0 < high - low < 1e-8 and "enclosure" in str(found)


def test_many_parameters_that_each_have_a_row():
    rows = {s: {s + 1: f"x{s}", 0: "rest"} for s in range(40)}
    chain = em.MarkovChain(rows, rewards={39: "prize"}, terminal=[40], start=0)
    ranges = {f"x{s}": ("1/2", "9/10") for s in range(39)} | {"prize": (1, 2), "g": ("1/2", "3/4")}
    found = em.extremes(chain.subs({"x39": 1}), em.Discounted("g"), ranges)
    assert found.minimum.exact and found.maximum.exact
    assert found.maximum.at == {name: R(high) for name, (_, high) in ranges.items()}


def test_ranges_that_leave_the_domain_are_refused():
    chain = em.MarkovChain({"s": {"a": "x", "b": "y", "s": "rest"}}, terminal=["a", "b"])
    with pytest.raises(em.ExactMDPError, match="ranges of x, y"):
        em.extremes(chain, em.Reach("a"), dict.fromkeys("xy", ("1/4", "3/4")))
    with pytest.raises(em.ExactMDPError, match="give y a range"):
        em.extremes(chain, em.Reach("a"), {"x": (0, "1/4")})


def test_a_loaded_model_takes_other_values(write):
    text = "parameters: {a: 1/4, b: 2*a, r: 0}\n"
    text += "states: {s: {reward: r, to: {s: 1-b, u: b}}, u: {to: s}}"
    model = pickle.loads(pickle.dumps(em.load(path := write("m.yaml", text))))
    path.unlink()
    other = model.subs({"r": 3}).subs({"a": "1/8"})
    assert em.solve(other, em.Average()).gain["s"] == R(12, 5)
    assert em.sensitivity(other, em.Average(), at={"a": "1/4"}).derivatives["a"]["s"] == R(-8, 3)
    robot = em.load("examples/robot.prism")
    assert robot.subs({"N": 6}) == em.load("examples/robot.prism", values={"N": 6}) != robot
    chain = em.examples.repair(p_e="p").subs({"p": 0}).chain("wait")
    assert chain.subs({"p": "1/6"}) == em.examples.repair().chain("wait")


def test_the_tornado_shows_true_changes():
    model = em.load("examples/workshop.yaml", ranges={"p_e": ("1/10", "1/2")})
    found = em.sensitivity(model, DISCOUNTED)
    ends = [em.solve(model.subs({"p_e": x}), DISCOUNTED).start_value for x in ("1/10", "1/2")]
    assert found.swings["p_e"]["good"] == tuple(ends)
    widths = [bar.get_width() for bar in em.plot.tornado(found).patches]
    assert widths[1::2] == pytest.approx([float(end - R(500, 23)) for end in ends])


def test_the_difference_between_two_policies(command):
    model, criterion = (
        em.load("examples/hiv.yaml", rewards="20000*life - cost"),
        em.FiniteHorizon(5),
    )
    found = em.sensitivity(model, criterion, policy="combination", versus="mono")
    freed = em.load("examples/hiv.yaml", rewards="20000*life - cost", free=["rr"])
    new, old = (em.evaluate(freed, name, criterion).start_value for name in ("combination", "mono"))
    assert found.derivatives["rr"]["A"] == (new - old).diff("rr").subs("rr", R(509, 1000))
    assert found.swings["rr"]["A"][0] == (new - old).subs("rr", R(365, 1000))
    shown = command("sensitivity examples/hiv.yaml --horizon 5 --policy combination --versus mono")
    assert "difference in the value of A, at the ends" in shown


def test_windows_follow_the_values(write):
    path = write("m.yaml", "parameters: {prize: 100000}\nstates: {s: {reward: prize, to: s}}")
    for ranges, window in [(None, (50_000, 150_000)), ({"prize": (9, 12)}, (9, 12))]:
        solution = em.solve(em.load(path, free="prize", ranges=ranges), DISCOUNTED)
        assert em.plot.values(solution).get_xlim() == window


@pytest.mark.parametrize("kind", CRITERIA)
@given(parametric_tables(q), goals)
def test_a_sweep_of_points_agrees_with_single_solves(kind, table, goal):
    model, criterion = enumeration.build(table, assume=UNIT), CRITERIA[kind]
    points = [{p: x, q: y} for x, y in product([0, R(1, 2), R(2, 3), 2], [R(1, 3), 1])]
    found = em.sweep(model, criterion, points, goal=goal)
    for point, values, actions in zip(points, found.exact, found.actions):
        try:
            single = em.solve(model.subs(point), criterion, goal=goal)
        except em.ExactMDPError:
            assert set(values) == {sympy.nan}
            continue
        assert list(values) == list(single.values.values())
        assert all(a in single.optimal_actions[s] for s, a in zip(table, actions))


def test_points_from_a_frame_or_a_file(write, command):
    model = em.load("examples/workshop.yaml")
    draws = pd.DataFrame({"p_e": [0.1, 0.5], "p_c": [0.25, 0.5]})
    frame = em.sweep(model, DISCOUNTED, draws).to_frame()
    assert list(frame.columns) == ["p_e", "p_c", "state", "value", "action"]
    assert list(frame.action[frame.state == "engine"]) == ["repair", "wait"]
    shown = command(
        "sweep examples/workshop.yaml --json --points", write("draws.csv", draws.to_csv())
    )
    assert [float(Fraction(x)) for row in shown["values"] for x in row] == list(frame.value)


def test_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    model, grid = em.examples.repair(p_e="p"), {"p": np.linspace(0, 1, 400)}
    with distributed.Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        found = em.sweep(model, DISCOUNTED, grid, executor=client, time_limit=100)
    assert found.rows() == em.sweep(model, DISCOUNTED, grid).rows()


def test_the_command(command):
    found = command("extremes examples/workshop.yaml --range p_e=1/10:1/2 --set p_c=1/3 --json")
    assert found["maximum"]["value"] == "67300/2507" and found["counterexample"] == {"p_e": "1/2"}
    assert "did you mean" in command("extremes examples/workshop.yaml --range pe=0:1", status=2)


@given(parametric_tables(q, most=4), goals)
def test_a_low_rank_update_agrees_with_solving_along_the_line(table, goal):
    model = enumeration.build(table, assume=UNIT)
    assume(len(model.parameters) == 2)
    given = {
        "at": {p: R(1, 2), q: R(1, 3)},
        "ranges": dict.fromkeys((p, q), (0, R(9, 10))),
        "goal": goal,
    }

    def findings():
        found = em.sensitivity(model, DISCOUNTED, **given)
        return dict(found.intervals), [dict(own) for own in found.swings.values()]

    quick = findings()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(em.Discounted, "line_along", lambda *_: None)
        assert quick == findings()
