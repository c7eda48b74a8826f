import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Matrix, Rational, Symbol

import exactmdp as em

p = Symbol("p")


def read(number):
    return em.MDP({0: {"a": 0}}, {0: number}).reward_matrix()[0]


def row(*probabilities, **options):
    return em.MDP(
        {"s": {"a": dict(enumerate(probabilities))}}, terminal=range(len(probabilities)), **options
    )


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("0.1", Rational(1, 10)),
        ("1e-7", Rational(1, 10**7)),
        (" 25% ", Rational(1, 4)),
        ("−2/6", Rational(-1, 3)),
        ("-2^2", -4),
        ("2^-1^2", Rational(1, 2)),
        ("(1-p)^2 - p**2", 1 - 2 * p),
        ("lambda*E*I*N*γ*gamma", sympy.prod(sympy.symbols("lambda E I N γ gamma"))),
        (0.1, Rational(1, 10)),
        (1 / 3, Rational(1, 3)),
        (0.123456789012, Rational(123456789012, 10**12)),
        (1e-30, Rational(1, 10**30)),
        (np.float32(1 / 3), Rational(1, 3)),
        (np.int64(4), 4),
        (Fraction(2, 7), Rational(2, 7)),
        (Decimal("0.30"), Rational(3, 10)),
        (sympy.Float(0.1) * p, p / 10),
    ],
)
def test_numbers(written, meant):
    assert read(written) == meant


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: row("1/3", "1/3"), r"state 's', action 'a'.*sum to 2/3"),
        (lambda: row("mu/2", "mu", "mu/2"), r"sum to 2\*mu"),
        (lambda: row(0.33333, 0.33333, 0.33333), "write fractions"),
        (lambda: row("0.333333333", "0.333333333", "0.33333333"), "not 1"),
        (lambda: row(1.5, -0.5), "negative"),
        (lambda: row("p", "1-p", assume="p > 2"), "domain is empty"),
        (lambda: row("p*q", "1-p*q", assume=["p > 0", "q < 0"]), "domain is empty"),
        (lambda: row("p", "1-p", assume="p^2 + q^2 < 0"), "domain is empty"),
        (lambda: row("p", "1-p", assume="p = 1"), "set it"),
        (lambda: row("p", "1-p", assume="p < 1/3").subs({"p": 0.5}), "breaks the assumption"),
        (lambda: row("p", "1-p").subs({"q": 1}), "unknown parameter 'q'"),
        (lambda: row("p", "1-p").subs({"p": sympy.sqrt(2)}), "negative"),
        (lambda: read("cbrt(2)"), "not a known function"),
        (lambda: read(sympy.zeta(p)), "parameter"),
        (
            lambda: em.solve(row("p^(1/2)", "1 - p^(1/2)"), em.Total()),
            "give each parameter in it a value",
        ),
        (lambda: read("2p"), r"2\*p"),
        (lambda: read("1/(p-p)"), "divides by zero"),
        (lambda: read("nan"), "not a finite number"),
        (lambda: read(float("inf")), "not a finite number"),
        (lambda: read("__import__('os')"), "cannot read"),
        (lambda: read(p + Symbol("p", positive=True)), "two different"),
        (lambda: em.MDP({"good": {"a": "god"}}), "did you mean 'good'"),
        (lambda: em.MDP({"a": {"x": "b"}, "b": {}}), "terminal"),
        (lambda: em.MDP({"a": {"x": "a"}}, {"a": 1}, terminal=["a"]), "moves or pays"),
        (lambda: em.MDP({"a": {"x": "a"}}, {"a": {"y": 1}}), "unknown action"),
        (lambda: em.MDP({}), "no states"),
        (lambda: em.MDP([1]), "mapping"),
        (lambda: em.MDP.from_rows([("a", "x")]), "row 1"),
        (lambda: em.MDP.from_rows([([1], "x", [1], 1, 0)]), "hashable"),
        (lambda: em.MarkovChain([[0.5, 0.25], [0.5, 0.75]]), "columns"),
        (lambda: em.MarkovChain([[1, 0]]), "square"),
        (lambda: em.Discounted(1), "less than 1"),
        (lambda: em.Discounted(-0.1), "at least 0"),
        (lambda: em.solve(em.examples.repair(), em.FiniteHorizon(2.5)), "horizon"),
        (lambda: em.solve(row(1), em.Average), "criterion"),
        (lambda: em.solve(row(1), em.Total(), goal="best"), "goal"),
        (lambda: em.solve(row(1), em.Reach(["t"])), "unknown state"),
        (lambda: em.evaluate(em.load("examples/bias.yaml"), {}, em.Total()), "'A' has no action"),
        (lambda: em.evaluate(em.load("examples/bias.yaml"), None, em.Total()), "give a policy"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(em.ExactMDPError, match=message):
        build()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ([1 / 3, 0.33333333333333337, 0.33333333333333337], "1/3 1/3 1/3"),
        ([0.9, 1 - 0.9], "9/10 1/10"),
        (["0.9", "0.09999999999999998"], "9/10 1/10"),
        (["0.333333333"] * 3, "1/3 1/3 1/3"),
        (["0.5", "0.1666666667", "0.3333333334"], "1/2 1/6 1/3"),
        ([1e-30, 1.0], f"1/{10**30} {10**30 - 1}/{10**30}"),
    ],
)
def test_rounded_rows_are_repaired_and_reported(written, meant):
    with pytest.warns(em.RepairWarning, match="state 's', action 'a'"):
        model = row(*written)
    assert model.transition_matrix("a")[0, 1:] == Matrix([sympy.S(meant.split())])
    assert "rounded" in str(em.solve(model, em.Total()))


def test_symbols_come_back_as_given():
    x, g = Symbol("x", positive=True), Symbol("g", real=True)
    result = em.solve(em.MDP({0: {"a": 0, "b": 0}}, {0: {"a": x, "b": "-x"}}), em.Discounted(g))
    assert result.values[0].free_symbols == {x, g} and result.policy == {0: "a"}


def test_every_way_of_building_gives_one_model():
    rows = [((0, 0), "a", (0, 0), "p/2", 2), ((0, 0), "a", 9, "1-p", 0)]
    rows += [((0, 0), "a", (0, 0), "p/2", 4), ((0, 0), 7, 9, 1, 5)]
    model = em.MDP.from_rows(rows, terminal=[9])
    nested = {(0, 0): {"a": {(0, 0): p, 9: 1 - p}, 7: {9: 1}}}
    assert model == em.MDP(nested, {(0, 0): {"a": {(0, 0): 3}, 7: 5}}, terminal=[9])
    assert (model.states, model.actions((0, 0)), model.actions(9)) == (
        ((0, 0), 9),
        ("a", 7),
        (),
    )
    assert model.reward_matrix() == Matrix([[3 * p, 5], [0, 0]])
    matrices = {action: model.transition_matrix(action) for action in model.all_actions}
    again = em.MDP.from_matrices(matrices, model.reward_matrix(), states=model.states, terminal=[9])
    criterion = em.Discounted("1/2")
    assert em.solve(again, criterion).values == em.solve(model, criterion).values
    assert pickle.loads(pickle.dumps(model)) == model
    assert model.graph()[0, 0][0, 0]["a"] == {"action": "a", "probability": p, "reward": 3}
    assert em.solve(model, em.Reach((0, 0))).values[9] == 0


def test_costs_are_minimised_and_the_start_is_weighed():
    model = em.MDP(
        {0: {"a": 1, "b": 1}}, costs={0: {"a": 3, "b": 2}}, terminal=[1], start={0: 0.25, 1: 0.75}
    )
    best = em.solve(model, em.Total())
    assert (best.policy, best.start_value) == ({0: "b"}, Rational(1, 2))
    assert em.solve(model, em.Total(), goal="max").values[0] == 3


def test_a_total_whose_sign_depends_on_a_parameter():
    total = em.evaluate(em.MarkovChain({0: 1, 1: 1}, rewards=[2, "r"]), None, em.Total()).values[0]
    assert [total.subs("r", r) for r in (-1, 0, 1)] == [-sympy.oo, 2, sympy.oo]


def test_results_are_frozen_and_print_at_any_size():
    result = em.solve(em.load("examples/forest.yaml"), em.FiniteHorizon(5000, "9/10"))
    assert "~" in str(result) and len(repr(result)) < 500
    assert len(result.to_json()["values"]["0"]) > 10_000
    with pytest.raises(AttributeError):
        result._problem = None
    with pytest.raises(AttributeError):
        result.values = {}
    with pytest.raises(TypeError):
        result.values["0"] = 1


def test_substitution_keeps_a_reused_name_free_and_a_chain_keeps_branch_rewards():
    turned = row("p", "1-p").subs({"p": "1-p"}).assuming("p < 1/3")
    assert turned.domain.as_set() == sympy.Interval.open(0, Rational(1, 3))
    model = em.MDP.from_rows([(0, "a", 1, "p", "1/p"), (0, "a", 1, "1-p", 0)], terminal=[1])
    assert model.chain().subs({"p": 0}).reward_matrix()[0] == 0


@given(
    st.lists(
        st.sampled_from(["p", "2", "-3/7", "q^2", "(1-p)", "(p*q+2*p-1)", "(q+z^3)"]),
        min_size=1,
        max_size=5,
    ),
    st.randoms(),
)
def test_formulas_are_in_sympys_own_canonical_form(parts, source):
    text = "".join(part + source.choice("*/+") for part in parts)[:-1]
    found = read(text)

    def rebuilt(node):
        return node.func(*map(rebuilt, node.args)) if node.args else node

    assert found == rebuilt(found) and sympy.cancel(found - sympy.S(text)) == 0


def test_fractions_of_numpy_integers():
    counts = np.array([1, 2])
    row = {state: Fraction(count, counts.sum()) for state, count in enumerate(counts)}
    model = em.MDP({0: {"a": row}}, {0: 1}, terminal=[1])
    assert em.solve(model, em.Total()).values[0] == Fraction(3, 2)
