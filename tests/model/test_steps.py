"""Models that change with the step, against the same model with the step in its states."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from oracles import enumeration
from oracles.generators import HALF, goals, tables

import exactmdp as em

t, q = sympy.symbols("t q")
R = sympy.Rational
LIST = [R(1, 3), 0, 1]
CHANGING = tables(
    [[1], [1 / (t + 1), t / (t + 1)], [q, 1 - q], [HALF, HALF]], (0, 1, t, 2 - t, q), 3
)


def unrolled(table):
    def at(x, step):
        return sympy.S(x).subs({t: step, q: LIST[step]})

    rows = [
        ((s, step), a, (target, step + 1), at(p, step), at(r, step) * HALF**step)
        for step in range(3)
        for s, own in table.items()
        for a, (r, row) in own.items()
        for target, p in row.items()
    ]
    return em.MDP.from_rows(rows, terminal={row[2] for row in rows if row[2][1] == 3})


@given(CHANGING, goals)
def test_values_variances_and_certificates(table, goal):
    model = enumeration.build(table, step="t")
    model = model.subs({"q": LIST}) if model.parameters else model
    found, whole = em.solve(model, em.FiniteHorizon(3, HALF), goal=goal), unrolled(table)
    expected = em.solve(whole, em.Total(), goal=goal).values
    assert list(found.values.values()) == [expected[s, 0] for s in table]
    assert em.verify(em.certificate(found))
    random, same = (
        em.evaluate(model, "uniform", em.FiniteHorizon(3, HALF)),
        em.evaluate(whole, "uniform", em.Total()),
    )
    assert list(random.variance.values()) == [same.variance[s, 0] for s in table]
    assert sum(x * p for x, p in random.distribution(0).items()) == same.values[0, 0]


def test_the_secretary_problem(command):
    best = em.solve(em.load("examples/secretary.yaml"), em.FiniteHorizon(10))
    assert best.start_value == R(3349, 8400)
    assert [step["best"] for step in best.policy.steps] == ["pass"] * 3 + ["hire"] * 7
    assert (
        command("solve examples/secretary.yaml --horizon n --set n=4 --json")["start_value"]
        == "11/24"
    )
    assert "finite horizon" in command("solve examples/secretary.yaml --total", status=2)


def ageing(risk="q", **options):
    return em.MarkovChain(
        {"alive": {"dead": risk, "alive": "rest"}},
        rewards={"alive": 1},
        terminal=["dead"],
        start="alive",
        **options,
    )


def test_lists_of_every_kind():
    for given_list in (
        [0.5, 0.25, 0.25],
        np.array([0.5, 0.25, 0.25, 1]),
        ["1/2", "1/4", ...],
        "[1/2, 1/4, ...]",
    ):
        model = ageing().subs({"q": given_list})
        assert em.solve(model, em.FiniteHorizon(3)).start_value == R(15, 8)
        assert model.distribution(3)["alive"] == R(9, 32)
    with pytest.raises(em.ExactMDPError, match=r"step 2: the list q: it has only 2 values"):
        em.solve(ageing().subs({"q": [0.5, 0.25]}), em.FiniteHorizon(3))
    with pytest.raises(em.ExactMDPError, match=r"step 3: .* would be -1/2"):
        em.solve(ageing("t/2", step="t"), em.FiniteHorizon(4))


def test_parameters_beside_the_step():
    model = ageing("k*(t + 1)", step="t")
    found, k = em.solve(model, em.FiniteHorizon(3)), sympy.Symbol("k")
    assert found.parameters == (k,) and found.domain == (k > 0) & (k < R(1, 3))
    assert sympy.expand(found.start_value) == sympy.expand(1 + (1 - k) + (1 - k) * (1 - 2 * k))
    assert (
        em.sensitivity(model, em.FiniteHorizon(3), at={"k": "1/4"}).derivatives["k"]["alive"] == -3
    )


def test_a_weibull_hazard_gives_proved_decimals():
    model = ageing("1 - exp(-(((t+1)/20)^1.45 - (t/20)^1.45))", step="t")
    found = pickle.loads(pickle.dumps(em.solve(model, em.FiniteHorizon(60))))
    expected = sum(math.exp(-((step / 20) ** 1.45)) for step in range(60))
    assert float(found.values.decimals(12)["alive"]) == pytest.approx(expected, rel=1e-11)


LIFE = """
step: t
parameters: {q: [1/2, 1/4, ...], s: [1/2, 3/4, ...], age: 60 + t}
ranges: {}
policies: {idle: live}
terminal: [dead]
states:
  alive: {live: {reward: age, to: {dead: q, alive: s}}}
"""


def test_files(write, tmp_path, command):
    model = em.load(path := write("life.yaml", LIFE))
    assert em.solve(model, em.FiniteHorizon(2)).values["alive"] == 60 + Fraction(61, 2)
    assert (
        command("solve --horizon 2 --json --set q=[1,0],s=[0,1]", path)["values"]["alive"] == "60"
    )
    assert "sum to" in command("solve --horizon 2 --set q=[1,0]", path, status=2)
    command("convert", path, copy := tmp_path / "copy.json")
    assert em.load(copy) == model and em.load(copy).policy_names == ("idle",)
    assert "YAML or JSON" in command("convert", path, tmp_path / "copy.csv", status=2)
    assert "q by step: 1/2, 1/4, ..." in command("info", path)
    assert "changes with the step" in command("query", path, 'P=?[F"dead"]', status=2)


def test_the_rest_of_a_row():
    assert ageing("1/3").transition_matrix()[0, 0] == R(2, 3)
    assert ageing("1 - rest").parameters == (sympy.Symbol("rest"),)
    with pytest.raises(em.ExactMDPError, match="no rest"):
        ageing("3/2")
