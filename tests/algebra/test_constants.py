"""Irrational constants, against mpmath and against policy enumeration at 80 digits."""

import pickle
import runpy
import subprocess
import sys
from decimal import Decimal

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from oracles import enumeration, generators
from sympy import E, Rational, exp, log, sqrt

import exactmdp as em


def read(number):
    return em.MarkovChain([[1]], rewards=[number]).reward_matrix()[0]


def is_near(first, second, digits=40):
    return abs(sympy.N(first, 70) - sympy.N(second, 70)) <= abs(sympy.N(second, 70)) / 10**digits


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("exp(-1/2)^2 - exp(-1)", 0),
        ("sqrt(2)*sqrt(3) - sqrt(6)", 0),
        ("sqrt(3 + 2*sqrt(2)) - sqrt(2)", 1),
        ("2^(1/3)*3^(1/3) - 6^(1/3)", 0),
        ("(20 + 14*sqrt(2))^(1/3) + (20 - 14*sqrt(2))^(1/3)", 4),
        ("exp(1)*(sqrt(5 + 2*sqrt(6)) - sqrt(2) - sqrt(3))", 0),
        ("CRootOf(x^5 - x - 1, 0)^5 - CRootOf(y^5 - y - 1, 0)", 1),
        ("log(6) - LN(2) - log(3)", 0),
        ("log(8, 4)", Rational(3, 2)),
        ("exp(2*log(3)) + log(exp(2))", 11),
        ("factorial(4) + binomial(5, 2) + binomial(2, 5)", 34),
        ("1/(1 + sqrt(2))", sqrt(2) - 1),
        ("4*atan(1)", sympy.pi),
        (
            "1/(10 + sqrt(2) + sqrt(3) + sqrt(6))",
            (902 - 47 * sqrt(2) - 65 * sqrt(3) - 79 * sqrt(6)) / 8257,
        ),
        ("(exp(-1) - 1)/exp(-1)", 1 - E),
        ("(exp(1/2) + exp(1/3))*exp(1/6) - exp(2/3)", exp(Rational(1, 2))),
    ],
)
def test_identities(text, value):
    assert read(text) == value


NUMBERS = [
    *(exp(-3), exp(Rational(-123456789, 10**9)), 1 - exp(-1000), E / (1 + E), sympy.pi, log(10)),
    *(sqrt(Rational(2, 3)), sympy.root(7, 5) + sqrt(1 + sqrt(2)), 2 ** sqrt(2), sympy.GoldenRatio),
    *(sympy.erf(sqrt(2) / 2), sympy.cosh(1), sympy.sin(2), sympy.acos(Rational(1, 3)), log(1 + E)),
    sympy.CRootOf(sympy.Symbol("x") ** 5 - 4 * sympy.Symbol("x") + 1, 1),
    sqrt(10**40 + 1) - 10**20,
    1 - exp(-3) * sum(Rational(3**k, sympy.factorial(k)) for k in range(60)),
]


@pytest.mark.parametrize("number", NUMBERS, ids=range(len(NUMBERS)))
@pytest.mark.parametrize("ending", ["yaml", "json", "csv"])
def test_a_number_is_read_shown_and_saved(number, ending, tmp_path):
    model = em.MarkovChain({"s": {"s": 1}}, rewards={"s": number})
    values = em.solve(model, em.Discounted(0)).values
    assert is_near(values["s"], number) and is_near(
        sympy.Rational(str(values.decimals(42)["s"])), number
    )
    assert np.asarray(values)[0] == pytest.approx(float(sympy.N(number, 30)), rel=3e-16, abs=0)
    assert is_near(
        sympy.sympify(em.solve(model, em.Discounted(0)).to_json()["values"]["s"]), number
    )
    em.save(model, tmp_path / f"model.{ending}")
    assert em.load(tmp_path / f"model.{ending}") == model


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sqrt(-1)", "negative"),
        ("log(0)", "positive"),
        ("log(2, 1)", "base"),
        ("log(2,5)", "decimal with a point"),
        ("1/(sqrt(3 + 2*sqrt(2)) - 1 - sqrt(2))", "divides by zero"),
        ("exp(10^9)", "limit"),
        ("exp(exp(exp(3)))", "limit"),
        ("factorial(1/2)", "0, 1, 2"),
        ("4!", r"factorial\(4\)"),
        ("exp(1, 2)", "takes 1 argument"),
        ("CRootOf(x^2 + 1, 0)", "no real root"),
        (sympy.zeta(3), "not made of"),
    ],
)
def test_refusals(text, words):
    with pytest.raises(em.ExactMDPError, match=words):
        read(text)


ROWS = [
    [1],
    [exp(-1), 1 - exp(-1)],
    [sqrt(2) - 1, 2 - sqrt(2)],
    [exp(-Rational(1, 2)), 1 - exp(-Rational(1, 2))],
]
REWARDS = (0, 0, 1, -1, sqrt(2), sqrt(3), log(2))


@pytest.mark.parametrize("name", ["discounted", "horizon", "average", "reach", "time"])
@given(generators.tables(ROWS, REWARDS, 3), generators.goals)
def test_against_a_nearby_rational_model(name, table, goal):
    def nearby(number):
        return sympy.S(number).xreplace(
            {c: Rational(str(sympy.N(c, 60))) for c in sympy.S(number).atoms(exp, log, sympy.Pow)}
        )

    rational = {
        s: {a: (nearby(r), {t: nearby(p) for t, p in row.items()}) for a, (r, row) in own.items()}
        for s, own in table.items()
    }
    found, truth = (
        em.solve(enumeration.build(t), generators.CRITERIA[name], goal=goal)
        for t in (table, rational)
    )
    for state, decimal in found.values.decimals(30).items():
        value, near = found.values[state], truth.values[state]
        if near.is_finite:
            assert (
                abs(sympy.N(value - near, 60)) < 1e-50
                and abs(Rational(str(decimal)) - near) < 1e-26
            )
        else:
            assert value == near


def test_ties_that_only_an_identity_shows():
    # Two steps that each survive with exp(-1/2), or one with exp(-1).
    half, whole = "exp(-1/2)", "exp(-1)"
    model = em.MDP(
        {
            "start": {
                "slow": {"half": half, "lost": f"1 - {half}"},
                "fast": {"won": whole, "lost": f"1 - {whole}"},
            },
            "half": {"on": {"won": half, "lost": f"1 - {half}"}},
        },
        terminal=["won", "lost"],
    )
    best = em.solve(model, em.Reach("won"))
    assert best.optimal_actions["start"] == ("slow", "fast") and best.values["start"] == exp(-1)


@pytest.mark.parametrize(
    "criterion", [em.Discounted("exp(-1/10)"), em.FiniteHorizon(3), em.Average()]
)
@pytest.mark.parametrize(
    ("nudge", "best"), [("0", ("a", "b")), ("exp(-700)", ("b",)), ("-10^-500", ("a",))]
)
def test_near_ties(criterion, nudge, best):
    rewards = {0: {"a": "sqrt(5 + 2*sqrt(6))", "b": f"sqrt(2) + sqrt(3) + {nudge}"}}
    assert em.solve(em.MDP({0: {"a": 0, "b": 0}}, rewards), criterion).optimal_actions[0] == best


def test_a_probability_that_is_zero_is_no_transition():
    chain = em.MarkovChain([[1, "sqrt(3 + 2*sqrt(2)) - 1 - sqrt(2)"], [0, 1]])
    assert em.solve(chain, em.TimeTo(1)).values[0] == sympy.oo
    with pytest.raises(em.ExactMDPError, match="negative"):
        em.MarkovChain([["sqrt(2)", "1 - sqrt(2)"], [0, 1]])
    with pytest.raises(em.ExactMDPError, match="less than 1"):
        em.Discounted("log(3)")


@pytest.mark.parametrize("seed", range(4))
def test_at_each_breakpoint_both_policies_are_optimal(seed):
    rng = np.random.default_rng(seed)
    model = em.MDP.from_matrices(
        np.eye(6, dtype=int)[rng.integers(0, 6, (2, 6))], rng.integers(0, 30, (6, 2))
    )
    best = em.solve(model, em.Discounted("g"))
    for point, before, after in zip(best.breakpoints, best.pieces, best.pieces[1:]):
        here = best.at({"g": point})
        for state in model.states:
            assert {before.policy[state], after.policy[state]} <= set(here.optimal_actions[state])
            assert is_near(here.values[state], before.values[state].subs("g", sympy.N(point, 80)))
    assert len(best.pieces) == len(best.breakpoints) + 1


POISSON = """
parameters: {mean: 3}
states:
  in: {sell: {reward: sqrt(mean), to: {in: exp(-mean), out: 1 - exp(-mean)}}}
terminal: [out]
"""


def test_files_and_the_command(command, write):
    path = write("shop.yaml", POISSON)
    exact = command("solve", path, "--total --set mean=2 --json")["values"]["in"]
    assert is_near(sympy.sympify(exact), sqrt(2) / (1 - exp(-2)))
    with mpmath.workdps(40):
        expected = mpmath.nstr(mpmath.sqrt(3) / (1 - mpmath.exp(-3)), 25, strip_zeros=False)
    assert command("solve", path, "--total --digits 25 --json")["values"]["in"] == expected
    assert "exp(-3) V(in)" in command("solve", path, "--time-to out --steps")
    command("convert", path, copy := path.with_name("copy.json"))
    assert em.load(copy) == em.load(path)
    for options, words in [
        (("solve", path, "--total --free mean"), "give each parameter in it a value"),
        (("solve", path, "--discount g"), "cannot be combined with free parameters"),
        (("lp", path, "--discount 1/2"), "needs fractions"),
        (("solve", path, "--total --certificate", path.with_name("c.json")), "needs fractions"),
        (("convert", path, path.with_name("shop.drn")), "irrational"),
    ]:
        assert words in command(*options, status=2)


def test_a_function_of_a_parameter_waits_for_its_value(command, write):
    path = write(
        "shop.yaml",
        POISSON.replace("{mean: 3}", "{root: sqrt(mean), mean: 3}").replace(
            "reward: sqrt(mean)", "reward: root"
        ),
    )
    table = command("sweep", path, "--total --grid mean=1,4,-1 --json")["values"]
    assert [row[0] for row in table] == ["1/(1 - exp(-1))", "2/(1 - exp(-4))", "nan"]
    value = command("solve", path, "--discount exp(-r) --set r=0.1 --json")["values"]["in"]
    assert is_near(sympy.sympify(value), sqrt(3) / (1 - exp(-Rational(31, 10))))
    command("convert", plain := write("plain.yaml", POISSON), copy := path.with_name("copy.yaml"))
    assert em.load(copy, values={"mean": 2}) == em.load(plain, values={"mean": 2}) != em.load(plain)
    trials = em.examples.weather("(1 - p)^n", "binomial(n, 2)/10")
    assert [*map(str, trials.parameters)] == ["n", "p"]
    assert trials.subs({"n": 3}) == em.examples.weather("(1 - p)^3", "3/10")
    assert pickle.loads(pickle.dumps(trials)).transition_matrix()[0, 1] == sympy.sympify(
        "(1 - p)**n"
    )


def test_nothing_irrational_is_dropped_or_miswritten(command, tmp_path):
    model = em.examples.repair("p").assuming("p > exp(-1)")
    assert not model.domain.subs("p", Rational(1, 3)) and model.domain.subs("p", Rational(1, 2))
    with pytest.raises(em.ExactMDPError, match="cannot be combined"):
        em.solve(model, em.Average())
    with pytest.raises(em.ExactMDPError, match="breaks the assumption"):
        model.subs({"p": "1/3"})
    line = "convert examples/repair.yaml", tmp_path / "r.prism", "--set p_e=exp(-2)"
    assert "irrational" in command(*line, status=2)


def test_commas_in_a_tables_functions(write):
    def reward(cell):
        path = write("t.csv", f'state,next state,probability,reward\na,a,1,"{cell}"\n')
        return em.load(path).reward_matrix()[0]

    assert reward("binomial(10,3)*0.5^10") == reward("binomial(10,3)*0,5^10") == Rational(15, 128)
    assert reward("log(8, 2)") == 3 and reward("exp(-0,5)") == exp(-Rational(1, 2))
    with pytest.raises(em.ExactMDPError, match="comma may be a decimal one"):
        reward("log(8,2)")
    with pytest.raises(em.ExactMDPError, match="in quotes"):
        em.load(write("t.yaml", "states: {a: {reward: binomial(4, 2), to: a}}"))


def test_an_equality_that_cannot_be_decided_is_refused_only_where_it_matters():
    one = "sin(1)^2 + cos(1)^2"
    assert (
        em.solve(em.MarkovChain([[1]], rewards=[one]), em.Discounted("1/2")).values.decimals(9)[0]
        == 2
    )
    with pytest.raises(em.UndecidedError, match="cannot be proved"):
        em.solve(em.MDP({0: {"a": 0, "b": 0}}, {0: {"a": one, "b": 1}}), em.Average())


def test_a_model_with_parameters_too_is_solved_point_by_point():
    model = em.examples.weather("p*exp(-1)", "1/2")
    table = em.sweep(model, em.TimeTo("wet"), {"p": [1, "sqrt(2)", 3]})
    assert table.exact[:, 0].tolist() == [E, sqrt(2) * E / 2, sympy.nan]
    assert (
        table.floats[0, 0] == np.e
        and em.solve(model.subs({"p": 2}), em.TimeTo("wet")).values["dry"] == E / 2
    )
    with pytest.raises(em.ExactMDPError, match="needs fractions"):
        em.sensitivity(model, em.Average(), at={"p": 1})


def test_prism_powers_and_logarithms(write):
    path = write(
        "walk.pm",
        """dtmc const double p = pow(0.5, 0.5); const int n = floor(log(10, 2));
        module m x : [0..n+1]; [] x<n & x < pow(10, 0.5) -> p : (x'=x+1) + 1-p : (x'=n+1); endmodule
        rewards x<n : log(3, 2); endrewards""",
    )
    assert em.query(path, "P=? [F x=n]") == sqrt(2) / 4
    assert em.query(path, "P>=pow(0.125, 0.5) [F x=n]") and not em.query(
        path, "P>pow(0.125, 0.5) [F x=n]"
    )
    assert is_near(em.query(path, "R=? [F x>=n]"), log(3) / log(2) * (3 + sqrt(2)) / 2)


def test_a_result_is_passed_to_a_process_that_has_not_met_its_constants():
    result = em.solve(
        em.examples.weather("sqrt(2 - sqrt(3))", "log(2)"), em.Discounted("exp(-1/7)")
    )
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).values.decimals(30)['dry'])"
    run = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(result), capture_output=True
    )
    assert run.stdout.decode().strip() == str(result.values.decimals(30)["dry"])


def test_jacks_car_rental():
    car_rental = runpy.run_path("examples/car_rental.py")["car_rental"]
    best = em.solve(car_rental(), em.Discounted("9/10"))
    values = best.values.decimals(13)
    assert (values[0, 0], values[20, 20]) == (Decimal("421.4140633965"), Decimal("636.9896068044"))
    assert (best.optimal_actions[20, 0], best.optimal_actions[0, 20]) == ((5,), (-4,))
    q = -np.sort(-np.asarray(best.q), axis=1)
    assert round(np.nanmin(q[:, 0] - q[:, 1]), 5) == 0.00068
    small = em.solve(car_rental(2, 1), em.Discounted("9/10")).values
    assert is_near(Rational(str(small.decimals(45)[1, 1])), small[1, 1])
