import ast
import copy
import json
import runpy
import statistics
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from oracles import enumeration as oracle
from oracles.generators import CRITERIA, goals, tables
from sympy import Rational, oo

import exactmdp as em
from exactmdp import testing
from exactmdp.learning import Regret, Simulator, to_gymnasium
from exactmdp.verification import checker

R = {"good": "wait", "belt": "wait", "engine": "repair"}
ALL = CRITERIA | {"blackwell": em.Blackwell(), "first": em.Blackwell(1), "gain": em.Blackwell(-1)}
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def repair():
    return em.load("examples/repair.yaml")


def solved(table, criterion, goal):
    try:
        return em.solve(oracle.build(table), criterion, goal=goal)
    except em.ExactMDPError:
        reject()


@pytest.mark.parametrize("criterion", CRITERIA.values(), ids=CRITERIA)
@given(tables(), goals, st.data())
def test_the_loss_equals_enumeration(criterion, table, goal, data):
    best, policy = (
        solved(table, criterion, goal),
        data.draw(st.sampled_from(oracle.policies(table))),
    )
    verdict = em.check(oracle.build(table), criterion, policy=policy, values=best.values, goal=goal)
    pairs = zip(
        oracle.optimum(table, criterion, goal), oracle.policy_values(table, policy, criterion)
    )
    if criterion == em.Average():
        pairs = [(a[0], b[0]) for a, b in pairs]
    loss = max(0 if a == b else abs(a - b) for a, b in pairs)
    assert (oracle.plain(verdict.policy_loss), verdict.value_error) == (loss, 0)
    assert verdict.optimal == (loss == 0) and ("Not" in str(verdict)) == (loss > 0)
    wrong = {s for s in table if policy[s] not in best.optimal_actions[s]}
    assert {m.state for m in verdict.mistakes if not m.step} == wrong
    assert all(mistake.gap > 0 for mistake in verdict.mistakes)


def test_arrays_tolerances_and_gaps(repair):
    criterion, values = em.Discounted(0.9), np.array([21.74, 17.74, 9.57])
    verdict = em.check(repair, criterion, values=values, policy=np.array([0, 0, 0]))
    assert (verdict.value_error, verdict.policy_loss) == (Rational(11, 2300), Rational(220, 23))
    (mistake,) = verdict.mistakes
    assert (mistake.state, mistake.best, mistake.gap) == ("engine", ("repair",), Rational(22, 23))
    assert em.check(
        repair, criterion, values=values, policy=np.eye(2)[[0, 0, 1]], tolerance=0.005
    ).optimal
    assert em.check(repair, criterion, values=[np.nan, 0, 0], tolerance=100).value_error == oo
    assert em.check(repair, em.Average(), values=25 / 14).optimal


def test_a_gain_optimal_policy_passes_average_but_not_finer_criteria():
    model, policy = em.load("examples/mahadevan.yaml"), {"A": "a2"}
    verdict = em.check(model, em.Average(), policy=policy)
    assert verdict.optimal and verdict.bias_loss == 1
    finer = [em.Blackwell(-1), em.Blackwell(0), em.Blackwell()]
    assert [em.check(model, c, policy=policy).optimal for c in finer] == [True, False, False]


def test_check_and_verify_on_the_command_line(command, write, tmp_path):
    line = "check examples/repair.yaml --discount 0.9"
    values = write("v.csv", "Values\nState;Value\ngood;21,74\nbelt;17,74\nengine;9,57\n")
    assert command(line, "--json --values", values, status=1)["value_error"] == "11/2300"
    assert "Optimal" in command(line, "--tolerance 0.01 --values", values)
    assert "22/23" in command(line, "--policy good=wait,belt=wait,engine=wait", status=1)
    command("solve examples/repair.yaml --discount 0.9 --certificate", path := tmp_path / "c.json")
    assert command("verify --json", path)["valid"] is True
    assert "Not verified" in command(
        "verify", write("d.json", path.read_text("utf-8").replace("500/23", "501/23")), status=1
    )
    assert "not a certificate" in command("verify", write("e.json", "{}"), status=2)
    assert subprocess.run([sys.executable, "-S", "-I", checker.__file__, path]).returncode == 0


def test_the_checker_imports_only_the_standard_library():
    nodes = ast.walk(ast.parse(Path(checker.__file__).read_text("utf-8")))
    imports = (n for n in nodes if isinstance(n, ast.Import | ast.ImportFrom))
    modules = {getattr(n, "module", n.names[0].name).split(".")[0] for n in imports}
    assert modules <= sys.stdlib_module_names


@pytest.mark.parametrize("criterion", ALL.values(), ids=ALL)
@given(tables(), goals, st.data())
def test_certificates_verify_and_forgeries_do_not(criterion, table, goal, data):
    best = solved(table, criterion, goal)
    genuine = em.certificate(best)
    assert em.verify(genuine).valid

    forged, state = copy.deepcopy(genuine), data.draw(st.sampled_from(list(genuine["values"])))
    others = [x for x in ("0", "1", "1/2", "oo", "-oo") if x != genuine["values"][state]]
    forged["values"][state] = data.draw(st.sampled_from(others))
    assert not em.verify(forged).valid

    # Another policy passes only if it is as good, even with its own true values.
    policy = data.draw(st.sampled_from(oracle.policies(table)))
    alone = {s: {policy[s]: table[s][policy[s]]} for s in table}
    own = em.certificate(em.solve(oracle.build(alone), criterion, goal=goal))
    as_good = oracle.policy_values(table, policy, criterion) == oracle.optimum(
        table, criterion, goal
    )
    if criterion == em.Blackwell(-1):
        as_good = own["values"] == genuine["values"]
    for forged in (own | {"model": genuine["model"]}, genuine | {"policy": own["policy"]}):
        assert as_good or not em.verify(forged).valid


def test_a_fixed_point_that_is_not_the_least_is_rejected():
    model = em.MDP({"a": {"stay": "a", "go": {"win": 0.5, "lose": 0.5}}}, terminal=["win", "lose"])
    for goal in ("max", "min"):
        genuine = em.certificate(em.solve(model, em.Reach("win"), goal=goal))
        looping = genuine | {"policy": genuine["policy"] | {"a": "stay"}}
        assert not em.verify(looping | {"values": genuine["values"] | {"a": "1/2"}}).valid


@pytest.mark.parametrize("kind", testing.KINDS)
@given(st.data())
def test_strategies_give_what_they_promise(kind, data):
    model = data.draw(testing.mdps(kind=kind, same_actions=False))
    found, policy = em.classify(model), data.draw(testing.policies(model, randomised=True))
    best, entries = em.solve(model, em.Discounted("1/2")), model.transition_matrix(0)
    assert {
        "any": lambda: len(model.states) <= 5,
        "multichain": lambda: found.unichain is False,
        "periodic": lambda: 1 not in model.chain(policy).periods().values(),
        "episodic": lambda: (
            set(em.evaluate(model, policy, em.Reach(model.terminal)).values.values()) == {1}
        ),
        "tie-rich": lambda: best.q[0][0] == best.q[0][1],
        "nearly-tied": lambda: 0 < abs(best.q[0][0] - best.q[0][1]) < 2e-6,
        "ill-conditioned": lambda: all(p < 1e-5 or p > 1 - 1e-5 for p in entries),
    }.get(kind, lambda: getattr(found, kind))()


@given(testing.chains(parameters=["p", "q"]))
def test_models_print_as_code_that_rebuilds_them(chain):
    scope = {"em": em}
    exec(testing.as_code(chain), scope)
    assert scope["model"] == chain and len(chain.parameters) == 2


SOLVERS = runpy.run_path(str(EXAMPLES / "real_solvers.py"))


@pytest.mark.parametrize("name", list(SOLVERS["TRIALS"])[:3])
def test_real_solvers_are_right(name):
    pytest.importorskip(SOLVERS["TRIALS"][name][0])
    SOLVERS["trial"](name, examples=50)


@pytest.mark.parametrize("name", list(SOLVERS["TRIALS"])[3:])
def test_wrong_solvers_are_caught_and_shrunk(name):
    pytest.importorskip(SOLVERS["TRIALS"][name][0])
    with pytest.raises(AssertionError, match="Not optimal") as failure:
        SOLVERS["trial"](name)
    scope = {"em": em}
    exec(str(failure.value).split("\n\n")[1], scope)
    assert len(scope["model"].states) == 2


def test_regret_of_the_repair_scenario(repair):
    regret = Regret(repair)
    assert regret.expected(R, 3)["good"] == Rational(-8465, 2268)
    assert regret.limit(R)["good"] == Rational(-1605, 392)
    assert abs(regret.expected(R, 60)["good"] - regret.limit(R)["good"]) < 1e-9
    assert regret.limit("uniform")["good"] == oo
    assert regret.observed([5, 3, -10]) == 3 * Rational(25, 14) + 2
    assert regret.gaps["engine"] == {"wait": Rational(25, 14), "repair": 0}
    assert (regret.diameter, regret.bias_span) == (
        6,
        Rational(165, 14),
    ) and "[0, 1]" in regret.notes[0]


def test_simulated_returns_agree_with_exact_values(repair):
    simulator = Simulator(repair, seed=7)
    returns = [float(simulator.run("uniform", 8).total("9/10")) for _ in range(3000)]
    exact = em.evaluate(repair, "uniform", em.FiniteHorizon(8, "9/10")).values["good"]
    assert (
        abs(statistics.mean(returns) - exact) < 4 * statistics.stdev(returns) / len(returns) ** 0.5
    )
    assert Simulator(repair, seed=1).run(R, 50) == Simulator(repair, seed=1).run(R, 50)


def test_a_run_stops_at_a_terminal_state(gambler):
    run = Simulator(gambler.subs({"p": "2/5"}), seed=0).run("uniform", 10**6, start=10)
    assert run.total() == Fraction(run.states[-1] == 20) and run.states[-1] in (0, 20)


@pytest.mark.parametrize("name", ["riverswim", "world_4x3"])
def test_gymnasium_accepts_the_environment(name):
    env_checker = pytest.importorskip("gymnasium.utils.env_checker")
    model = em.load(f"examples/{name}.yaml")
    env_checker.check_env(environment := to_gymnasium(model), skip_render_check=True)
    assert model.start == {model.states[environment.reset(seed=0)[0]]: 1}


def test_ucrl2_learns_riverswim(capsys):
    curve = runpy.run_path(str(EXAMPLES / "ucrl2.py"))["main"](20_000)
    assert "7203/16805" in capsys.readouterr().out
    assert curve[-1] - curve[-5001] < 5000 * 0.1  # the idle policy loses 0.42 a step


def test_a_certificate_says_which_optimality_it_proves(repair):
    weak = em.certificate(em.solve(repair, em.Blackwell(0)))
    assert "0-discount" in em.verify(weak).reason
    with pytest.raises(em.ExactMDPError, match="order"):
        em.verify(weak | {"criterion": {"type": "blackwell"}})
    timed = em.certificate(em.solve(repair, em.FiniteHorizon(2, 1, {"good": 9})))
    assert em.verify(json.loads(json.dumps(timed, sort_keys=True))).valid
