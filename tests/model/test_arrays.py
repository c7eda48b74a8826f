"""Policies, targets and results as arrays."""

import numpy as np
import pytest
from sympy import Rational, symbols

import exactmdp as em
from exactmdp.testing import assert_solves

SIGNED = em.MDP({"s": {-1: "s", 0: "s", 1: "s"}}, {"s": {0: 5}})
ROWS = [(0, 0, 0, 1, 1), (0, 1, 1, 1, 0), (1, 0, 1, 1, 3), (1, 1, 0, 1, 4)]
SQUARE = em.MDP.from_rows(ROWS)
EPISODE = em.MDP({"end": {}, "a": {"x": "a", "y": "end"}}, {"a": {"y": 1}}, terminal=["end"])
NINE_TENTHS = em.Discounted(0.9)


@pytest.mark.parametrize("policy", [np.array([1]), np.array([0]), [1], (0,), np.array([1.0])])
def test_labels_or_positions_must_be_told_apart(policy):
    with pytest.raises(em.ExactMDPError, match=r"em.Labels.*em.Positions"):
        em.check(SIGNED, NINE_TENTHS, policy=policy)
    optimal = [
        bool(em.check(SIGNED, NINE_TENTHS, policy=way(policy))) for way in (em.Labels, em.Positions)
    ]
    assert optimal == [policy[0] == 0, policy[0] == 1]


def test_an_array_with_one_reading_is_accepted():
    model = em.MDP({"s": {10: "s", 20: "s"}}, {"s": {20: 1}})
    for policy in ([20], [1], np.array([1.0]), np.array([True]), [[0, 1]]):
        assert em.check(model, NINE_TENTHS, policy=policy)
    assert em.evaluate(SIGNED, [-1], NINE_TENTHS).values["s"] == 0


def test_the_command_tells_them_apart_too(command, tmp_path):
    em.save(SIGNED, path := tmp_path / "m.yaml")
    assert "--policy-as" in command("check", path, "--average --policy 1", status=2)
    command("check", path, "--average --policy 1 --policy-as positions")
    command("check", path, "--average --policy 1 --policy-as labels", status=1)
    assert em.check(em.load(path), NINE_TENTHS, policy=["0"])


def test_a_table_of_actions_for_each_step():
    table = np.array([[1, 0], [0, 1]])
    verdict = em.check(SQUARE, em.FiniteHorizon(2), policy=table)
    assert verdict and "rows were read as steps" in verdict.notes[0]
    assert em.check(SQUARE, em.FiniteHorizon(2), policy=np.eye(2)[table])
    assert em.check(SQUARE, em.FiniteHorizon(3), policy=[[1, 0], *table])
    assert em.evaluate(SQUARE, table, NINE_TENTHS).values[0] == 10
    with pytest.raises(em.ExactMDPError, match="or a probability for each"):
        em.check(SQUARE, em.FiniteHorizon(2), policy=table.astype(float))
    with pytest.raises(em.ExactMDPError, match="transpose"):
        em.check(SQUARE, em.FiniteHorizon(3), policy=np.array([[1, 1, 0], [0, 0, 1]]))


def test_terminal_states_may_be_left_out(command, tmp_path):
    assert em.check(EPISODE, NINE_TENTHS, values=[1], policy=[1])
    em.save(EPISODE, path := tmp_path / "m.yaml")
    for policy in ("x", "a=x"):
        assert "a from x to y" in command("solve", path, "--discount 1/2 --start-policy", policy)


def test_a_false_verdict_names_an_unusual_order_of_states():
    shuffled = em.MDP.from_rows(ROWS[2:] + ROWS[:2])
    assert "which is 1, 0" in em.check(shuffled, NINE_TENTHS, values=[27, 30]).notes[0]
    pd = pytest.importorskip("pandas")
    assert em.check(shuffled, NINE_TENTHS, values=pd.Series([27, 30]), policy=pd.Series([1, 0]))


def test_results_as_arrays():
    best = em.solve(SQUARE, NINE_TENTHS)
    assert np.array(best.values).tolist() == [27, 30]
    assert np.array(best.q).tolist() == [[25.3, 27], [30, 28.3]]
    assert np.asarray(em.solve(SQUARE, em.Average()).bias).tolist() == [-3, 0]
    assert np.array(em.solve(EPISODE, em.TimeTo("a")).values).tolist() == [np.inf, 0]
    formulas = em.solve(SIGNED, em.Discounted("g")).values
    assert np.array(formulas, dtype=object).tolist() == [5 / (1 - symbols("g"))]
    for mapping in (formulas, best.optimal_actions, em.solve(SQUARE, em.FiniteHorizon(1)).policy):
        with pytest.raises(em.ExactMDPError):
            np.array(mapping)


@pytest.mark.parametrize("kind", [list, tuple, np.array])
def test_masks(kind):
    rows, mask = [[0, 1, 0], [0, 1, 0], [0, 0, 1]], kind([False, False, True])
    assert list(em.solve(em.MarkovChain(rows), em.Reach(mask)).values.values()) == [0, 0, 1]
    assert em.MarkovChain(rows, terminal=mask).terminal == (2,)
    for wrong in ([0, 0, 1], [False, True]):
        with pytest.raises(em.ExactMDPError, match="mask"):
            em.solve(em.MarkovChain(rows), em.Reach(kind(wrong)))


def test_sensitivity_of_a_policy_for_each_step():
    model, (p, q) = em.load("examples/repair.yaml", free=["p_e"]), symbols("p_e q")
    waiting, criterion = dict.fromkeys(model.states, "wait"), em.FiniteHorizon(3, "1/2")
    steps = [waiting, waiting | {"belt": {"wait": q, "repair": 1 - q}}, waiting]
    point = {p: Rational(1, 6), q: Rational(1, 3)}
    found = em.sensitivity(model, criterion, at=point, policy=steps)
    formula = em.evaluate(model, steps, criterion).values["good"]
    for name in (p, q):
        assert found.derivatives[name]["good"] == formula.diff(name).subs(point) != 0
        assert (found.formulas[name]["good"] - formula.diff(name)).simplify() == 0
    assert "Effect on the value" in str(found) and found.to_json()["ranking"]


def test_a_solver_that_ignores_what_a_state_lacks_is_caught():
    def solver(model):
        arrays = em.interop.to_numpy(model)
        return None, arrays.rewards.argmax(axis=1)

    with pytest.raises(AssertionError, match=r"(?s)from_rows.*cannot be read.*unknown action"):
        assert_solves(solver, em.Discounted(0))


def test_limits_of_a_plot_as_a_pair():
    pytest.importorskip("matplotlib").use("agg")
    result = em.solve(SIGNED, em.Discounted("g"))
    assert em.plot.values(result, limits=(0, "1/2")).get_xlim() == (0, 0.5)
    with pytest.raises(em.ExactMDPError, match="lower and a higher"):
        em.plot.values(result, limits=(1, 0))


def test_tables_of_probabilities_are_not_taken_for_steps():
    pd, two = pytest.importorskip("pandas"), em.FiniteHorizon(2)
    model = em.MDP({s: {"x": s, "y": s} for s in "ab"}, {s: {"x": 1} for s in "ab"})
    frame = pd.DataFrame({"y": [0, 0], "x": [1, 1]}, index=["a", "b"])
    for policy in (frame, [[Rational(1), Rational(0)]] * 2, [["1", "0"]] * 2):
        assert em.check(model, two, policy=policy)
    assert em.check(model, two, policy=pd.DataFrame({"b": ["x", "x"], "a": ["x", "x"]}))


def test_labelled_masks_and_values():
    pd = pytest.importorskip("pandas")
    chain, marks = em.MarkovChain({2: {0: "1/4", 1: "3/4"}, 0: 0, 1: 1}), [True, False, False]
    for mask in (
        pd.Series(marks),
        pd.Series(marks, dtype=object),
        pd.DataFrame(marks),
        {0: 1, 1: 0},
    ):
        assert em.solve(chain, em.Reach(mask)).values[2] == Rational(1, 4)
    assert em.check(SQUARE, NINE_TENTHS, values=pd.DataFrame({1: [30], 0: [27]}))
