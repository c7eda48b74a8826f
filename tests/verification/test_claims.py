"""Relative tolerances, Q-values and biases in `check`."""

import json

import numpy as np
import pytest
from hypothesis import find
from sympy import Rational

import exactmdp as em
from exactmdp import testing

REPAIR, NINE_TENTHS = em.examples.repair(), em.Discounted("9/10")
Q = np.array([[500, 335], [408, 289], [198, 220]]) / 23
BIAS = np.array([1605, -159, -3015]) / 392


def test_a_relative_tolerance_is_exact_at_its_edge():
    values = [Rational(500, 23) * Rational(101, 100), "408/23", "220/23"]
    assert em.check(REPAIR, NINE_TENTHS, values=values, relative_tolerance="1%")
    assert not em.check(REPAIR, NINE_TENTHS, values=values, relative_tolerance="1% - 1e-40")
    assert em.check(REPAIR, NINE_TENTHS, values=values, relative_tolerance="0.5%", tolerance="5/46")
    assert em.check(REPAIR, NINE_TENTHS, policy=["wait"] * 3, relative_tolerance=1)
    assert not em.check(REPAIR, NINE_TENTHS, policy=["wait"] * 3, relative_tolerance=0.99)


def test_q_values_in_every_form():
    nested = {s: dict(zip(REPAIR.all_actions, row)) for s, row in zip(REPAIR.states, Q)}
    pairs = {(s, a): x for s, row in nested.items() for a, x in row.items()}
    for q in (Q, Q.tolist(), Q.astype(np.float32), nested, pairs, em.solve(REPAIR, NINE_TENTHS).q):
        assert em.check(REPAIR, NINE_TENTHS, q=q).q_error == 0
    wrong = em.check(REPAIR, NINE_TENTHS, q=Q + 1, tolerance=0.5)
    assert not wrong and "Worst Q-value error" in str(wrong)
    for q, words in [
        (Q.T, "shape"),
        ({"good": {"wait": 1}}, "has no Q-value"),
        ({"good": 1}, "mapping"),
    ]:
        with pytest.raises(em.ExactMDPError, match=words):
            em.check(REPAIR, NINE_TENTHS, q=q)


def test_q_values_of_missing_actions_are_passed_over_with_a_note():
    model = em.MDP({0: {"a": 1, "b": 1}, 1: {"a": 2}}, {0: {"b": 2}, 1: 3}, terminal=[2])
    for q in ([[3, 5], [3, -np.inf]], [[3, 5], [3, 0], [0, 0]]):
        verdict = em.check(model, em.Total(), q=np.array(q))
        assert verdict and "not checked" in verdict.notes[0]


def test_a_bias_counts_up_to_a_constant():
    assert em.check(REPAIR, em.Average(), bias=BIAS).notes == ()
    shifted = em.check(REPAIR, em.Average(), values=25 / 14, bias=BIAS - BIAS[2], tolerance=1e-12)
    assert shifted and "shifted" in shifted.notes[0]
    assert em.check(REPAIR, em.Average(), bias=["1605/392", "-159/392", 0]).bias_error == Rational(
        3015, 392
    )
    with pytest.raises(em.NotApplicableError, match="no bias"):
        em.check(REPAIR, NINE_TENTHS, bias=BIAS)


def test_files_of_q_values_and_biases(command, write):
    rows = list(zip(REPAIR.states, Q.round(4).tolist()))
    long = "State,Action,Q value\n" + "".join(
        f"{s},wait,{a}\n{s},repair,{b}\n" for s, (a, b) in rows
    )
    wide = "My Q table\n;wait;repair\n" + "".join(
        f"{s};{a};{b}\n".replace(".", ",") for s, (a, b) in rows
    )
    own = json.dumps(command("solve examples/repair.yaml --discount 9/10 --json --digits 6"))
    for name, text in [
        ("long.csv", long),
        ("wide.csv", wide),
        ("own.json", own),
        ("bare.csv", "".join(f"{a},{b}\n" for _, (a, b) in rows)),
    ]:
        line = "check examples/repair.yaml --discount 9/10 --q-values", write(name, text)
        assert command(*line, "--relative-tolerance 1e-5 --json")["optimal"]
        assert "Not optimal" in command(*line, "--relative-tolerance 1e-8", status=1)
    both = write(
        "both.csv",
        "state,gain,bias\n" + "".join(f"{s},25/14,{h}\n" for s, h in zip(REPAIR.states, BIAS)),
    )
    found = command("check examples/repair.yaml --average --json --values", both, "--bias", both)
    assert (found["value_error"], found["bias_error"]) == ("0", "0")


def blind_to(flaw):
    def solver(model):
        values = np.asarray(em.solve(model, NINE_TENTHS).values)
        return values + flaw(model), None

    return solver


@pytest.mark.parametrize(
    "flaw",
    [
        lambda model: len(model.terminal),
        lambda model: len({model.actions(s) for s in model.states if model.actions(s)}) - 1,
        lambda model: any(reward.q > 10**6 for reward in model.reward_matrix()),
    ],
)
def test_by_default_every_kind_of_model_is_drawn(flaw):
    with pytest.raises(AssertionError, match="The solver is wrong"):
        testing.assert_solves(blind_to(flaw), NINE_TENTHS, examples=60)


def test_float_models_have_rows_that_miss_one():
    assert "missed 1" in find(testing.mdps(floats=True), lambda model: model.notes).notes[0]
