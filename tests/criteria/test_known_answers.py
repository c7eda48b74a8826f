import json
import runpy
from pathlib import Path

import pytest
import sympy
from sympy import Rational, S, oo

import exactmdp as em

SHARED = Path(__file__).parents[2].parent / "shared"
R = {"good": "wait", "belt": "wait", "engine": "repair"}


def numbers(text):
    return [S(word) for word in text.split()]


def listed(values):
    return list(values.values())


@pytest.fixture
def repair():
    return em.load("examples/repair.yaml")


def test_repair_discounted(repair):
    best = em.solve(repair, em.Discounted("9/10"))
    assert best.policy == R and listed(best.values) == numbers("500/23 408/23 220/23")
    assert [best.q[s]["repair"] for s in R] == numbers("335/23 289/23 220/23")
    assert best.q["engine", "wait"] == Rational(198, 23)
    assert best.breakpoints == [] and [piece.policy for piece in best.pieces] == [R]


def test_repair_random_policy(repair):
    policy = {s: {"repair": x, "wait": 1 - x} for s, x in zip(R, [0.4, 0, S("7/10")])}
    found = em.evaluate(repair, policy, em.Discounted(0.9))
    assert listed(found.values) == numbers("1960/337 3120/337 -1540/337")
    assert listed(em.evaluate(repair, policy, em.Average()).gain) == numbers("14/25") * 3
    symbolic = policy | {"good": {"repair": "x", "wait": "1 - x"}}
    formula = em.evaluate(repair, symbolic, em.Discounted("gamma"))
    assert formula.values["good"].subs({"x": S("2/5"), "gamma": S("9/10")}) == S("1960/337")


def test_repair_average(repair):
    best = em.solve(repair, em.Average())
    assert best.policy == R and listed(best.gain) == numbers("25/14") * 3
    assert listed(best.bias) == numbers("1605/392 -159/392 -3015/392")
    split = em.evaluate(repair, {"good": "repair", "belt": "wait", "engine": "wait"}, em.Average())
    assert (listed(split.gain), listed(split.bias)) == ([-5, 0, 0], [0, 18, 0])
    assert listed(repair.chain(R).stationary()[0]) == numbers("9/28 15/28 1/7")


def test_repair_gain_formula():
    c, e = sympy.symbols("p_c p_e")
    top = 10 * c * e**2 - 13 * c * e + 3 * c - 10 * e**2 + 5 * e
    for model in em.load("examples/repair.yaml", free=[c, e]), em.load("examples/repair.csv"):
        gain = em.evaluate(model, R, em.Average()).gain["good"]
        assert sympy.cancel(gain + top / ((e + 1) * (c * e - c - e))) == 0


def test_repair_horizon_and_structure(repair):
    best = em.solve(repair, em.FiniteHorizon(4))
    assert listed(best.values) == numbers("78095/5832 671/72 425/324")
    assert [step["engine"] for step in best.policy.steps] == ["repair", "wait", "wait", "wait"]
    found = em.classify(repair)
    assert (found.communicating, found.unichain, em.diameter(repair)) == (True, False, 6)


def test_the_bias_example():
    model = em.load("examples/bias.yaml")
    biases = [em.evaluate(model, {"A": a}, em.Average()).bias["B"] for a in ("a1", "a2")]
    best, found = em.solve(model, em.Average()), em.classify(model)
    assert biases == [0, 2] and (best.policy["A"], best.gain["B"]) == ("a2", 1)
    assert (found.unichain, found.weakly_communicating, found.communicating) == (True, True, False)
    assert em.linear_program(model, em.Average()).value == 1


def test_a_chain_at_the_ends_of_its_domain():
    chain = em.MarkovChain([["1-2*p", "2*p", 0], ["p", "1-2*p", "p"], [0, "2*p", "1-2*p"]])
    assert chain.domain.as_set() == sympy.Interval.open(0, S("1/2"))
    assert [listed(d) for d in chain.stationary()] == [numbers("1/4 1/2 1/4")]
    assert len(chain.subs({"p": 0}).stationary()) == 3
    assert listed(chain.subs({"p": "1/2"}).periods()) == [2, 2, 2]
    with pytest.raises(em.ExactMDPError, match="negative"):
        chain.subs({"p": 0.6})


def test_small_chains():
    blocks = [[0.5, 0.5, 0, 0], [0.5, 0.5, 0, 0], [0, 0, 0.25, 0.75], [0, 0, 0.2, 0.8]]
    found = [listed(d) for d in em.MarkovChain(blocks).stationary()]
    assert found == [numbers("1/2 1/2 0 0"), numbers("0 0 4/19 15/19")]
    ring = em.MarkovChain({"A": "B", "B": "C", "C": "A"}, rewards={"C": {"A": 1}})
    average = em.evaluate(ring, None, em.Average())
    assert (average.gain["A"], listed(average.bias)) == (S("1/3"), numbers("-1/3 0 1/3"))
    halves = {2: (3, 4), 3: (1, 4), 4: (0, 3)}
    walk = em.MarkovChain({0: 0, 1: 1} | {s: dict.fromkeys(t, 0.5) for s, t in halves.items()})
    assert em.evaluate(walk, None, em.Reach([0])).values[4] == S("2/3")
    assert em.evaluate(walk, None, em.TimeTo(0)).values[4] == oo


def test_the_gambler_with_goal_100():
    stakes = {
        s: {a: {s + a: "2/5", s - a: "3/5"} for a in range(1, min(s, 100 - s) + 1)}
        for s in range(1, 100)
    }
    best = em.solve(em.MDP(stakes, terminal=[0, 100]), em.Reach([100]))
    assert [best.values[s] for s in (25, 50, 75)] == numbers("4/25 2/5 16/25")
    assert (best.optimal_actions[51], best.optimal_actions[64]) == ((1, 49), (11, 14, 36))
    assert sum(len(best.optimal_actions[s]) > 1 for s in stakes) == 72


def test_oscillating_sums_are_said_to_be_so():
    swing = em.evaluate(em.MarkovChain({0: 1, 1: 0}, rewards=[1, -1]), None, em.Total())
    assert listed(swing.values) == numbers("1/2 -1/2") and "Cesàro" in str(swing)
    calm = em.MarkovChain([[0.5, 0.5], [0.5, 0.5]], rewards=[1, -1])
    assert em.evaluate(calm, None, em.Total()).notes == ()


@pytest.mark.parametrize(
    ("line", "key", "state", "value"),
    [
        ("solve examples/frozenlake.yaml --reach r3c3", "values", "r0c0", "14/17"),
        ("solve examples/frozenlake.yaml --total", "values", "r1c2", "9/17"),
        (
            "evaluate examples/frozenlake.yaml --reach r3c3 --policy uniform",
            "values",
            "r0c0",
            "483/34649",
        ),
        ("evaluate examples/land_of_oz.csv --time-to rain", "values", "snow", "10/3"),
        ("solve examples/mahadevan.yaml --average", "bias", "A", "1/2"),
        ("solve examples/multichain.yaml --average", "gain", "s2", "2"),
        ("solve examples/multichain.yaml --average --min", "gain", "s1", "0"),
        ("solve examples/two_state.yaml --discount 0.95", "values", "s1", "-60/7"),
        ("solve examples/forest.yaml", "values", "0", "6561/250"),
        ("solve examples/forest.yaml --horizon 3 --discount 0.9", "values", "2", "99373/10000"),
        ("solve examples/riverswim.yaml --average", "gain", "0", "7203/16805"),
        ("solve examples/world_4x3.yaml --total", "values", "x1y1", "4119/5840"),
    ],
)
def test_textbook_examples(command, line, key, state, value):
    assert command(line, "--json")[key][state] == value


def test_the_examples_from_rules(gambler):
    assert em.solve(gambler.subs({"p": "1/4"}), em.Reach([20])).values[5] == S("1/16")
    world = runpy.run_path("examples/gridworld.py")["model"]
    assert em.solve(world, em.Discounted("9/10")).values[0, 1] == S("1000000/40951")


def published_checks():
    for path in sorted(SHARED.glob("cases/*.json")):
        case = json.loads(path.read_text("utf-8"))
        for index, check in enumerate(case["checks"]):
            yield pytest.param(case, check, id=f"{path.stem}-{index}")


@pytest.mark.parametrize(("case", "check"), list(published_checks()))
def test_published_cases(case, check):
    ranges = [f"{a} < {name} < {b}" for name, (a, b) in case.get("parameters", {}).items()]
    model = em.MDP.from_rows(case["transitions"], assume=ranges).subs(check.get("at", {}))
    quantity, policy, exact = check["quantity"], check["policy"], check["exact"]
    if quantity == "diameter":
        assert em.diameter(model) == S(exact)
        return
    if quantity == "stationary":
        assert model.chain(policy).stationary() == [{s: S(x) for s, x in exact.items()}]
        return
    criterion = {
        "discounted": lambda: em.Discounted(check["discount"]),
        "finite": lambda: em.FiniteHorizon(int(check["horizon"]), check.get("discount", 1)),
        "total": em.Total,
        "gain": em.Average,
        "bias": em.Average,
        "reach": lambda: em.Reach(check["target"]),
        "hitting": lambda: em.TimeTo(check["target"]),
    }[check.get("criterion", quantity).split("_")[0]]()
    if policy is None:
        result = em.solve(model, criterion, goal=check["sense"])
    else:
        result = em.evaluate(model, policy, criterion)
    if quantity == "breakpoints":
        assert [*map(float, result.breakpoints)] == pytest.approx([*map(float, exact)], abs=1e-11)
    else:
        found = result.bias if quantity == "bias" else result.values
        assert all(sympy.cancel(found[state] - S(value)) == 0 for state, value in exact.items())


def benchmark_instances():
    path = SHARED / "qvbs" / "expected.json"
    smallest = {}
    for instance in json.loads(path.read_text("utf-8")) if path.exists() else []:
        smallest.setdefault(instance["model"].split(".")[0], []).append(instance)
    return [
        pytest.param(instance, id=instance["model"])
        for family in smallest.values()
        for instance in family[:3]
    ]


@pytest.mark.parametrize("instance", benchmark_instances())
def test_published_benchmarks(instance):
    model, properties = (SHARED / "qvbs" / instance[key] for key in ("model", "properties"))
    found = em.query(model, properties, values=instance["constants"])
    assert {name: str(found[name]) for name in instance["exact"]} == {
        name: str(value) for name, value in instance["exact"].items()
    }
