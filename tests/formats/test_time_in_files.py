"""Rates and durations in each format, and through the command."""

from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy.linalg import expm

import exactmdp as em

UNITS = "examples/two_units.yaml"
STORED = Path(__file__).parents[1] / "stored" / "2"
TANDEM = """ctmc
module first
  x : [0..2];
  [] x<2 -> 3 : (x'=x+1);
  [pass] x>0 -> 2*x : (x'=x-1);
endmodule
module second
  y : [0..1];
  [pass] y=0 -> 0.5 : (y'=1) + 1.5 : true;
  [] y=1 -> 4 : (y'=0);
endmodule
rewards x>0 : x; [pass] true : 10; endrewards
"""


def tandem():
    """The same by hand, with the states in the order (x, y) = (0, 0), (0, 1), (1, 0), ..."""
    rates, earned = np.zeros((3, 2, 3, 2)), np.zeros((3, 2))
    for x in range(3):
        rates[x, 1, x, 0] = 4
        earned[x] = x + 40 * x, x
        if x:
            rates[x - 1, [0, 1], x, [0, 1]] = 3
            rates[x, 0, x - 1] = 3 * x, x
    rates = rates.reshape(6, 6)
    return rates - np.diag(rates.sum(axis=1)), earned.ravel()


def test_a_prism_ctmc(write):
    path, (g, earned) = write("m.sm", TANDEM), tandem()
    x, y = np.divmod(np.arange(6), 2)

    def stopped(states, time):
        return expm(g * ~states[:, None] * time)

    paying = np.block([[g, earned[:, None]], [np.zeros((1, 7))]])
    within = stopped((x == 2) | (y == 1), 1.5) @ (y == 1)
    for text, expected in {
        "S=? [ x=2 ]": expm(g * 100) @ (x == 2),
        "R=? [ S ]": expm(g * 100) @ earned,
        "R=? [ I=0.5 ]": expm(g / 2) @ x,
        "R=? [ C<=2 ]": expm(paying * 2)[:, 6],
        "P=? [ G<=1 x<2 ]": stopped(x == 2, 1) @ (x < 2),
        "P=? [ x<2 U[0.5,2] y=1 ]": stopped(x == 2, 0.5) @ (within * (x < 2)),
    }.items():
        assert float(em.query(path, text)) == pytest.approx(expected[0]), text
    assert em.query(path, "P>0.9 [ F<=9 x=2 ]") is True


def test_storm_agrees_and_reads_our_drn(write, tmp_path):
    stormpy = pytest.importorskip("stormpy")
    path = write("m.sm", TANDEM + 'label "full" = x=2;')
    em.save(em.load(path), tmp_path / "m.drn")
    theirs = stormpy.build_model_from_drn[float](tmp_path / "m.drn")
    for text in ['P=? [ F<=1 "full" ]', "R=? [ C<=2 ]", 'R=? [ F "full" ]']:
        result = stormpy.model_checking(theirs, stormpy.parse_property(text))
        expected = result.get_value(theirs.initial_states[0])
        assert float(em.query(path, text)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("ending", ["yaml", "json", "prism", "drn"])
def test_a_chain_survives_each_format(ending, tmp_path):
    model = em.load(UNITS, free=["lam"])
    em.save(model, tmp_path / f"m.{ending}")
    again = em.load(tmp_path / f"m.{ending}")
    assert isinstance(again, em.CTMC)
    assert again.generator_matrix() == model.generator_matrix()
    assert em.solve(again, em.Average()).values == em.solve(model, em.Average()).values


@pytest.mark.parametrize("ending", ["yaml", "json"])
def test_stored_models_with_time_open_whole(ending, tmp_path):
    rates, durations = (em.load(STORED / f"{name}.{ending}") for name in ("rates", "durations"))
    assert em.solve(rates, em.Average()).gain["up"] == sp.Rational(77, 10)
    assert em.solve(rates.with_reward("cost"), em.Average()).gain["up"] == sp.Rational(1, 5)
    assert em.solve(durations, em.Average()).gain["up"] == sp.Rational(5, 4)
    for model in (rates, durations):
        em.save(model, tmp_path / f"m.{ending}")
        assert em.load(tmp_path / f"m.{ending}") == model


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,-2,1.5,0.5\nb,3,-3,0\nc,0,0,0\n",
        "Rates\n\n;a;b;c\na;-2;1,5;0,5\nb;3;-3;\nc;0;0;0\n",
        ",a,b,c\na,-2e0,15e-1,5e-1\nb,3e0,-3e0,0e0\nc,0e0,0e0,0e0\n",
        "From,To,Rate\na,b,1.5\na,c,0.5\nb,a,3\nc,c,0\n",
    ],
)
def test_tables_of_rates(text, write):
    expected = sp.Matrix([[-4, 3, 1], [6, -6, 0], [0, 0, 0]]) / 2
    assert em.load(write("m.csv", text)).generator_matrix() == expected
    with pytest.raises(em.ExactMDPError, match="holds rates"):
        em.load(write("m.csv", text), counts=True)


def test_a_column_of_durations(write):
    text = "state,action,next,probability,reward,Duration\na,slow,a,1,10,5\na,fast,a,1,3,\n"
    best = em.solve(em.load(write("m.csv", text)), em.Average())
    assert (best.policy, best.gain) == ({"a": "fast"}, {"a": 3})


def test_a_lump_that_is_never_paid_is_noted(write):
    model = em.load(write("m.yaml", "states: {a: {reward: 5, rates: {b: 0}}, b: {rates: {}}}"))
    assert "never paid" in model.notes[0]


@pytest.mark.parametrize("key", ["reward", "duration", "reward_rate"])
def test_an_edited_certificate_fails(key):
    proof = em.certificate(em.solve(em.load(STORED / "rates.yaml"), em.Discounted(rate=1)))
    proof["model"]["up"]["run"][key] = "7"
    assert not em.verify(proof).valid


def test_a_reward_beside_a_generator_is_a_rate(write):
    model = em.load(write("m.csv", ",a,b,reward\na,-2,2,3\nb,0,0,1\n"))
    assert em.solve(model, em.Discounted(rate=1)).values == {"a": sp.Rational(5, 3), "b": 1}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.csv", "from,to,rate\na,a,0.4\na,b,0.6\nb,a,1\n", "may hold probabilities"),
        ("m.csv", "from,to,rate,reward_rate\na,b,2,1\nb,a,3,0\n", "second column of rates"),
        ("m.csv", ",a,b\na,-2,2\nb,0.5,0.5\n", "must all sum to 0"),
        ("m.csv", "from,to,rate,cost per hour\na,b,2,1\nb,a,3,0\n", "second column of rates"),
        ("m.csv", "from,to,rate,reward\na,b,2,0\na,a,-2,9\nb,a,3,0\n", "paid at a jump"),
        ("m.csv", ",a,b\na,-1,2\nb,1,-2\n", "transpose the generator"),
        ("m.csv", "from,to,p,duration\na,a,.5,1\na,b,.5,2\nb,a,1,1\n", "one duration"),
        ("m.yaml", "states: {a: {rates: {b: 1}}, b: {to: a}}", "both 'to' and 'rates'"),
        ("m.yaml", "states: {a: {rates: {a: 1}, duration: 2}}", "give no duration"),
        ("m.sm", "ctmc module m x : bool; [] true -> -1 : (x'=!x); endmodule", "negative"),
    ],
)
def test_doubtful_files_are_refused(name, text, cause, write):
    with pytest.raises(em.ExactMDPError, match=cause):
        em.load(write(name, text))


def test_names_that_are_now_keys_keep_their_meaning(write):
    text = "rewards: [duration]\nstates: {a: {rates: {duration: 3, to: rates}}, rates: {to: a}}"
    model = em.load(write("m.yaml", text))
    assert model.actions("a") == ("rates",)
    assert em.solve(model, em.Average()).gain["a"] == sp.Rational(3, 2)


def test_a_discount_rate_is_exponential_in_continuous_time(command, write):
    path = write("m.yaml", "states: {a: {reward_rate: 1, rates: {}}}")
    assert command("solve", path, "--discount-rate 5% --json")["values"] == {"a": "20"}
    found = command("solve", path, "--discount-rate 1/2 --horizon 2 --json")
    assert sp.expand(sp.sympify(found["values"]["a"])) == 2 - 2 * sp.exp(-1)


def test_the_distribution_command(command):
    found = command("distribution examples/land_of_oz.csv --start nice --at n,2 --json")
    assert sp.sympify(found["laws"][0]["nice"]).subs("n", 2) == sp.Rational(1, 4)
    assert found["laws"][1]["nice"] == "1/4"
    assert "--at TIME or --trace N" in command("distribution", UNITS, status=2)


def test_the_simulator_keeps_time():
    model, policy = em.load(STORED / "rates.yaml"), "uniform"
    run = em.learning.Simulator(model, seed=0).run(policy, 10_000)
    gain = em.evaluate(model, policy, em.Average()).gain["up"]
    assert float(run.total() / run.times[-1]) == pytest.approx(float(gain), rel=0.02)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("P=? [ F<=x y=1 ]", "depends on the state"), ("R=? [ C<=x+1 ]", "depends on the state")],
)
def test_a_time_bound_must_be_a_constant(text, cause, write):
    with pytest.raises(em.ExactMDPError, match=cause):
        em.query(write("m.sm", TANDEM), text)


def test_a_reward_rate_is_discounted_over_whole_durations(write):
    path = write("m.yaml", "states: {a: {reward_rate: 8, duration: d, to: b}, b: {to: b}}")
    assert em.solve(em.load(path, values={"d": 3}), em.Discounted("1/2")).values["a"] == 8 + 4 + 2
    with pytest.raises(em.ExactMDPError, match="whole number"):
        em.solve(em.load(path, values={"d": "1/2"}), em.Discounted("1/4"))


def test_a_discount_beside_symbolic_rates_points_to_the_rate(command):
    assert "--discount-rate" in command("solve", UNITS, "--discount 1/2 --free lam", status=2)
