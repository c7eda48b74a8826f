import json
import pickle
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactmdp as em

CARE = Path("examples/treatment.yaml")
TENTH = em.Discounted("9/10")
MOVES = {
    "well": {"treat": {"well": "9/10", "ill": "1/10"}, "wait": {"well": "1/2", "ill": "1/2"}},
    "ill": {"rest": {"ill": "3/4", "well": "1/4"}},
}
QALY = {"well": 1, "ill": {"rest": {"ill": "1/2", "well": "3/4"}}}
COST = {"well": {"treat": 2000}, "ill": 500}
NAMED = em.MDP(MOVES, named_rewards={"qaly": QALY, "cost": COST})
ROWS = [
    ("well", "treat", "well", "9/10", 1, 2000),
    ("well", "treat", "ill", "1/10", 1, 2000),
    ("well", "wait", "well", "1/2", 1, 0),
    ("well", "wait", "ill", "1/2", 1, 0),
    ("ill", "rest", "ill", "3/4", "1/2", 500),
    ("ill", "rest", "well", "1/4", "3/4", 500),
]
PRISM = """mdp
const double wage = 3; const double weight = 2; const int n;
module m x : [0..2]; [go] x < 2 -> 1/2 : (x'=x+1) + 1/2 : true; [rush] x = 0 -> (x'=2);
[] x = 2 -> true; endmodule
rewards "time" x < 2 : 1; endrewards
rewards "pay" [go] true : wage; [rush] true : 20; endrewards
"""


def values(model, **options):
    return dict(em.solve(model, TENTH, **options).values)


def test_each_reward_is_the_model_that_has_only_it():
    assert NAMED.reward_names == ("qaly", "cost")
    assert values(NAMED) == values(NAMED.with_reward("qaly")) == values(em.MDP(MOVES, QALY))
    assert values(NAMED.with_reward("cost")) == values(em.MDP(MOVES, costs=COST))
    assert values(NAMED.with_reward("cost").with_reward("qaly")) == values(NAMED)


def test_every_way_in_gives_the_same_model():
    header = ["state", "action", "next_state", "probability", "reward:qaly", "cost"]
    assert em.MDP.from_rows(ROWS, reward_names=["qaly", "cost"]) == NAMED
    assert em.MDP.from_rows(pd.DataFrame(ROWS, columns=header)) == NAMED
    assert em.load(CARE, values={"p": "1/10"}).with_reward("cost").chain(
        "uniform"
    ).reward_names == ("qaly", "cost")
    assert pickle.loads(pickle.dumps(NAMED)) == NAMED


@given(st.fractions(-9, 9), st.fractions(-9, 9).filter(bool))
def test_a_policy_s_value_is_linear_in_the_rewards(a, b):
    def value(reward):
        return em.evaluate(NAMED.with_reward(reward), "uniform", TENTH).values["well"]

    assert value(f"({a})*qaly + ({b})*cost") == a * value("qaly") + b * value("cost")


def test_a_weight_is_a_parameter():
    best = em.solve(NAMED.with_reward("wtp*qaly - cost"), em.Average())
    # Treating: (qaly, cost) = (7/8, 11000/7) a step. Waiting: (17/24, 1000/3).
    assert best.goal == "max"
    assert best.breakpoints == [(Fraction(11000, 7) - Fraction(1000, 3)) / Fraction(1, 6)]
    assert "Reward: wtp*qaly - cost" in str(best)
    wtp, qaly, cost = sympy.symbols("wtp qaly cost")
    assert em.solve(NAMED.with_reward(wtp * qaly - cost), em.Average()).gain == best.gain


@pytest.mark.parametrize(
    ("reward", "goal"),
    [
        ("cost", "min"),
        ("cost/1000", "min"),
        ("cost - wtp*qaly", "min"),
        ("-cost", "max"),
        ("(k - 2)*qaly", "max"),
        ("(k - 2)*cost", "min"),
        ("w*cost - (1 - w)*qaly", "min"),
        ("wtp*QALY - Cost", "max"),
    ],
)
def test_the_default_goal(reward, goal):
    assert em.solve(NAMED.with_reward(reward), TENTH).goal == goal


@pytest.mark.parametrize(
    ("reward", "words"),
    [
        ("qualy", "did you mean 'qaly'"),
        ("qaly - cots", "did you mean 'cost'"),
        ("cost/qaly", "not linear"),
        ("qaly*cost", "not linear"),
        ("qaly + 1", "needs a reward"),
    ],
)
def test_what_is_no_combination_is_refused(reward, words):
    with pytest.raises(em.ExactMDPError, match=words):
        NAMED.with_reward(reward)


@pytest.mark.parametrize("ending", ["yaml", "json", "csv", "drn", "prism"])
@pytest.mark.parametrize(
    "names", [("qaly", "cost"), ("cost", "reward"), ("life years", "=A1"), ("t",)]
)
def test_every_format_keeps_every_reward(tmp_path, ending, names):
    model = em.MDP(MOVES, named_rewards=dict(zip(names, [{"well": "w", "ill": "1/3"}, COST])))
    em.save(model, path := tmp_path / f"m.{ending}")
    again = em.load(path)
    assert again == model and again.reward_names == names
    for name in names:
        assert again.with_reward(name) == model.with_reward(name) == em.load(path, rewards=name)


@pytest.mark.parametrize("reward", ["cost", "2*cost - qaly"])
def test_the_reward_in_use_is_saved_first(tmp_path, reward):
    em.save(NAMED.with_reward(reward), tmp_path / "m.yaml")
    again = em.load(tmp_path / "m.yaml")
    assert values(again) == values(NAMED.with_reward(reward))
    assert values(again.with_reward("qaly")) == values(NAMED)


def test_a_model_with_one_plain_reward_is_written_as_version_1():
    assert em.examples.repair().to_json()["version"] == "1"
    assert NAMED.to_json()["version"] == "2"


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ("", "listed in the section 'rewards'"),
        ("rewards: {qaly: most}", "write max or min"),
        ("rewards: [qaly, to]", "cannot be named 'to'"),
        ("rewards: [qualy]", "did you mean 'qualy'"),
    ],
)
def test_a_bad_rewards_section(write, section, words):
    with pytest.raises(em.ExactMDPError, match=words):
        em.load(write("m.yaml", section + "\nstates: {a: {go: {qaly: 1, to: a}}}"))


def test_the_command_combines_rewards_and_sets_their_weights(command, tmp_path):
    def gain(*options):
        return command("solve", CARE, "--average --json", *options)["gain"]["well"]

    qaly, cost = (
        Fraction(
            command("evaluate", CARE, "--average --json --policy well=treat --rewards", name)[
                "gain"
            ]["well"]
        )
        for name in ("qaly", "cost")
    )
    assert Fraction(gain("--rewards wtp*qaly-cost --set wtp=50000")) == 50000 * qaly - cost
    assert "other rewards too: cost" in command("solve", CARE, "--average")
    assert "other rewards" not in command("solve", CARE, "--reach ill")
    assert "unknown parameter 'cost'" in command(
        "solve", CARE, "--average --rewards cost --set cost=1", status=2
    )
    for reward in ("cost", "qaly", "9*qaly-cost"):
        command("convert --rewards", reward, CARE, tmp_path / "m.json")
        assert "rewards" not in json.loads((tmp_path / "m.json").read_text("utf-8"))
        assert values(em.load(tmp_path / "m.json")) == values(em.load(CARE, rewards=reward))


def test_prism_keeps_all_its_structures(write, command, tmp_path):
    path = write("m.prism", PRISM + 'rewards "broken" true : n; endrewards')
    model = em.load(path)
    assert model.reward_names == ("time", "pay") and "broken is left out" in model.notes[0]
    assert "n has no value" in command("solve --total --rewards broken", path, status=2)
    assert em.solve(model.with_reward("pay - weight*time"), em.Total()).start_value == 18
    command("convert", path, tmp_path / "m.drn")
    assert em.query(tmp_path / "m.drn", 'R{"pay"}min=? [C]') == 12


def test_query_takes_a_model(write):
    path = write("m.prism", PRISM)
    model = pickle.loads(pickle.dumps(em.load(path, free=["wage"])))
    for asked, expected in [
        ('R{"pay"}min=? [F x=2]', 4),
        ("R{2}max=? [F x=2]", 20),
        ("Rmax=? [I=1]", 1),
        ("Pmin=? [F<=2 x=weight]", Fraction(1, 4)),
    ]:
        assert em.query(model, asked, values={"wage": 1}) == expected
        assert em.query(path, asked, values={"wage": 1}) == expected
    assert em.query(model.subs({"wage": 1}).with_reward("pay + time"), "Rmin=? [F x=2]") == 8
    assert em.query(model.subs({"wage": "1/2"}), "Pmin>=wage [F<=2 x=2]") is False
    assert em.query(NAMED, 'R{"cost"}min=? [S]', start="well") == Fraction(1000, 3)
    assert em.query(
        NAMED, 'const int k; Pmax=? [F<=k "ill"]', values={"k": 1}, start="well"
    ) == Fraction(1, 2)
    with pytest.raises(em.ExactMDPError, match="give them to load"):
        em.query(NAMED, 'Pmax=? [F "ill"]', free=["p"])


def test_a_prism_value_may_name_another_constant(write):
    path = write("m.prism", PRISM)
    assert em.query(path, 'R{"pay"}min=? [F x=2]', values={"wage": "weight"}) == 8
    best = em.solve(em.load(path, values={"weight": "1/2"}), em.Discounted("weight"))
    assert best.parameters == ()


def test_a_prism_weight_is_a_constant_of_any_type(write):
    path = write("m.prism", PRISM + "formula f = x + 1; rewards true : 5; endrewards")
    model = em.load(path, values={"n": 4}, rewards="pay - n*time")
    assert em.solve(model, em.Total()).start_value == 16
    assert em.load(path, rewards=3) == em.load(path, rewards="3")
    for name in "fx":
        with pytest.raises(em.ExactMDPError, match="a weight must be a constant"):
            em.load(path, rewards=f"{name}*pay")


def table(headings, *columns):
    rows = zip(["a,x,a,1/2", "a,x,b,1/2", "a,y,b,1", "b,x,b,1"], *map(str.split, columns))
    return "\n".join([f"state,action,next_state,probability,{headings}", *map(",".join, rows)])


@pytest.mark.parametrize(
    ("text", "goals"),
    [
        (table("QALY,Total cost", "1 1 2 0", "5 5 0 0"), {"QALY": "max", "Total cost": "min"}),
        (table("reward_1,cost_1", "1 1 2 0", "5 5 0 0"), {"reward_1": "max", "cost_1": "min"}),
        (table("No.,se,qaly", "1 2 3 4", "1 1 1 1", "1 1 u 0"), {"qaly": "max"}),
    ],
)
def test_which_columns_are_rewards(write, command, text, goals):
    assert command("info --json", write("m.csv", text))["rewards"] == goals


def test_a_name_with_a_space_can_be_combined(write):
    model = em.load(write("m.csv", table("QALY,Total cost", "1 1 2 0", "5 5 7 0")))
    assert model.with_reward("10*QALY - total_cost").reward_matrix()[0, :].tolist() == [[5, 13]]
    with pytest.raises(em.ExactMDPError, match="several rewards"):
        em.MDP.from_rows(
            pd.read_csv(write("m.csv", table("u,v", "1 1 2 0", "5 5 7 0"))), costs=True
        )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            table("qaly", "1 1 2 0").replace("b,1/2,1", "b,1/2,"),
            "'qaly': line 3: the reward is empty",
        ),
        (table("qaly", "1 1 NA 0"), "'qaly': line 4"),
        (table("qaly", "1 1 #REF! 0"), "'qaly': line 4"),
        (table("qaly", "u u v w"), "head it 'reward:qaly'"),
        (
            "from,to,count,arm,cost\na,a,5,0,3\na,b,5,0,3\na,a,9,1,9\nb,b,1,0,0",
            "may hold the actions",
        ),
    ],
)
def test_a_column_that_may_be_the_reward_is_not_dropped(write, text, words):
    with pytest.raises(em.ExactMDPError, match=words):
        em.load(write("m.csv", text), counts="count" in text)


def test_a_bad_column_beside_a_reward_is_noted_with_its_reason(write):
    model = em.load(write("m.csv", table("cost,qaly", "1 1 2 0", "1 1 NA 0")))
    assert model.reward_names == ("cost",) and "'qaly': line 4" in model.notes[0]
