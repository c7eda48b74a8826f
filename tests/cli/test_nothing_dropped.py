"""Every option, key and edit is used, reported or refused, and no input is ever replaced."""

import json
import os
import subprocess
import sys
import unicodedata

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Matrix, Rational, S
from sympy.stats import DiscreteMarkovChain

import exactmdp as em
from exactmdp.cli.registry import group

REPAIR = "examples/repair.yaml"
OWN = "name: mine\ndescription: long text\ndiscount: 1/2\nstates:\n  a: {reward: 1, to: a}\n"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("10²³", 10**23),
        ("2³²", 2**32),
        ("5×10⁻³", "1/200"),
        ("2^3²", 512),
        ("(1-p)¹⁰", "(1-p)**10"),
        ("33⅓%", "1/3"),
        ("0·25", "1/4"),
        ("1–0.25", "3/4"),
    ],
)
def test_typeset_numbers(text, value):
    assert (em.MDP({0: {0: 0}}, {0: text}).reward_matrix()[0] - S(value)).expand() == 0


@pytest.mark.parametrize("text", ["2²^3", "100/3%", "2·5", "1–2"])
def test_numbers_with_two_readings(text):
    with pytest.raises(em.ExactMDPError, match=r"two ways|range"):
        em.MDP({0: {0: 0}}, {0: text})


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ("--horizon 3", "7/4"),
        ("--horizon 3 --discount 1", "3"),
        ("--horizon 2 --discount-rate 25%", "9/5"),
        ("--discount-rate 3%", "103/3"),
        ("--discount-rate r", "(1 + r)/r"),
        ("--discount 90%", "10"),
        ("--discount 1", "oo"),
        ("--discount g --set g=1", "oo"),
    ],
)
def test_discounts(command, write, options, value):
    assert command("solve --json", write("m.yaml", OWN), options)["values"] == {"a": value}


def test_a_discount_that_plays_no_part_is_reported(command, write):
    assert "discount of 1/2 plays no part" in command("solve --total", write("m.yaml", OWN))


def test_a_small_percentage_is_no_discount(command, write):
    path = write("m.yaml", OWN)
    for options in ["--discount 3%", "--horizon 2 --discount 3%", "--discount g --set g=3%"]:
        assert "--discount-rate 3%" in command("solve", path, options, status=2)
    assert "100/103" in command("solve", write("n.yaml", OWN.replace("1/2", "3%")), status=2)
    with pytest.raises(em.ExactMDPError, match="rate="):
        em.Discounted("3%")
    assert em.solve(em.load(path), em.Discounted(rate="3%")).values["a"] == Rational(103, 3)


@pytest.mark.parametrize("suffix", [".yaml", ".json", ".csv", ".drn", ".prism"])
def test_name_and_description_survive(command, write, tmp_path, suffix):
    command("convert", write("m.yaml", OWN), tmp_path / f"between{suffix}")
    command("convert", tmp_path / f"between{suffix}", tmp_path / "last.json")
    kept = json.loads((tmp_path / "last.json").read_text("utf-8"))
    assert (kept["name"], kept["description"]) == ("mine", "long text")


@pytest.mark.parametrize(
    "line",
    [
        "report {m} --average -o {out}",
        "solve {m} --average --certificate {out}",
        "convert {m} {out}",
        "draw {m} -o {out}",
        f"solve {REPAIR} --average --start-policy {{m}} --certificate {{out}}",
        f"draw {REPAIR} --policy {{m}} -o {{out}}",
    ],
)
@pytest.mark.parametrize("way", ["itself", "a detour", "a dead end", "symlink", "link"])
def test_no_output_replaces_an_input(command, write, tmp_path, line, way):
    source = write("m.yaml", OWN)
    (tmp_path / "folder").mkdir()
    paths = {"itself": "m.yaml", "a detour": "folder/../m.yaml", "a dead end": "none/../m.yaml"}
    target = tmp_path / paths[way] if way in paths else None
    if target is None:
        try:
            getattr(os, way)(source, target := tmp_path / "other.html")
        except OSError:
            pytest.skip("links cannot be made here")
    words = [{"{m}": source, "{out}": target}.get(word, word) for word in line.split()]
    assert (
        "would replace the input" in command(*words, status=2) and source.read_text("utf-8") == OWN
    )


@pytest.mark.parametrize(
    ("line", "word"),
    [
        (f"report {REPAIR} --average -o x.pdf", ".html"),
        (f"report {REPAIR} --average -o x.html --latex", "--latex"),
        (f"info {REPAIR} --counts", "--counts"),
        (f"info {REPAIR} --sheet one", "--sheet"),
        (f"info {REPAIR} --steps", "--steps"),
        (f"info {REPAIR} --time-limit nan", "positive number"),
        (f"convert {REPAIR} {'x' * 300}.csv", "cannot be written"),
        (f"info {REPAIR} --max-states 2", "more than 2 states"),
        ("info examples/repair.csv --sheet one", "--sheet"),
        ("info examples/robot.prism --counts", "--counts"),
        ("query examples/robot.prism examples/robot.props --terminal x", "--terminal"),
        ("query examples/robot.prism examples/robot.props --rewards x", "unknown reward"),
        ("query examples/robot.prism examples/robot.props --assume x>0", "unknown parameter"),
        (f"solve {REPAIR} --discount 1/2 --discount 1/3", "more than once"),
        (f"solve {REPAIR} --discount 1/2 --discount-rate 1/3", "not both"),
        (f"solve {REPAIR} --average --policy-as labels", "list of actions"),
        (f"sweep {REPAIR} --average --grid p_e=0,1 --grid p_e=1/2", "twice"),
        (f"sweep {REPAIR} --average --grid p_e=0,1 --free p_c", "p_c"),
        (f"sweep {REPAIR} --average --grid p_e=0,1 --policy uniform --min", "goal"),
        (f"sensitivity {REPAIR} --average --policy uniform --min", "goal"),
        (f"draw {REPAIR} --average --policy uniform -o x.dot", "give one"),
        (f"draw {REPAIR} --min -o x.dot", "say what to compute"),
    ],
)
def test_an_option_that_cannot_act_is_refused(command, line, word):
    assert word in command(line, status=2)


def test_options_that_act(command, write, tmp_path):
    both = command("solve", REPAIR, "--time-to belt --time-to engine --json")
    assert both == command("solve", REPAIR, "--time-to belt,engine --json")
    assert "start plays no part" in command(
        "check", REPAIR, "--average --start belt --policy wait,wait,repair"
    )
    ring = write("m.csv", "from,to,p\n" + "".join(f"s{n},s{(n + 1) % 60},1\n" for n in range(60)))
    for flag, is_cut in [("", True), ("--all-rows", False)]:
        command("report", ring, "--reach s0 -o", tmp_path / "r.html", flag)
        assert ("10 more rows" in (tmp_path / "r.html").read_text("utf-8")) is is_cut


def test_every_command_takes_a_time_limit():
    assert all("time_limit" in [p.name for p in c.params] for c in group.commands.values())


def test_what_is_counted_and_how_it_is_named(command, write):
    twice = write("m.pm", "dtmc module m x:[0..1]; [] true -> 1/2:(x'=0) + 1/2:(x'=0); endmodule")
    assert "1 state, 1 transition\n" in command("info", twice)
    costs = write("m.yaml", "states: {a: {cost: 1, to: reward_zone}}\nterminal: reward_zone")
    assert command("solve", costs, "--reward-to reward_zone").startswith("Cost until reward_zone")
    assert '"a**b [1]"' in em.plot.to_dot(em.MDP({0: {"a**b": 0, "c": 0}}, {0: {"a**b": 1}}))


def test_redirected_output_in_a_narrow_encoding():
    line = [sys.executable, "-m", "exactmdp", "solve", REPAIR, "--discount", "γ"]
    output = subprocess.check_output(line, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "At γ = " in output.decode()


DRN = """@type: DTMC
@reward_models
{names}
@model
state 0 [1, 10] init
 action 0 [0, 0]
  1 : 1
state 1 [0, 0] g
 action 0 [0, 0]
  1 : 1
"""


@pytest.mark.parametrize(
    ("names", "name", "value"),
    [(" b ", "b", 10), (" b", "b", 10), ("a  ", "a", 1), ("a  ", "2", 10)],
)
def test_a_reward_model_without_a_name(write, names, name, value):
    assert em.query(write("m.drn", DRN.format(names=names)), f'R{{"{name}"}}=? [F "g"]') == value


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.drn", DRN.format(names="b"), "give 2 names"),
        ("m.drn", DRN.format(names="a b\n@discount\n0.5"), "unknown section 'discount'"),
        ("m.drn", DRN.format(names="a b").replace("0 [1", "0 !3 [1"), "line 5"),
        ("m.mdp", "discount: 0.5\ndiscount: 0.9\nstates: 1\nactions: 1\nT: * identity", "line 1"),
        (
            "m.nm",
            "formula f=1; formula g=2; module a x:[0..2]; [] x=0 -> (x'=f); endmodule\n"
            "module b=a[x=y,f=g] endmodule",
            "line 2: f is a formula",
        ),
    ],
)
def test_files_that_would_lose_something(write, name, text, message):
    with pytest.raises(em.ExactMDPError, match=message):
        em.load(write(name, text))


@pytest.mark.filterwarnings("ignore::exactmdp.RepairWarning")
def test_rounding_that_other_formats_allow(write):
    text = "states: 3\nactions: 1\nT: * : *\n0.333333 0.333333 0.333333\nR: * : 0 : * 1"
    assert set(em.load(write("m.mdp", text)).transition_matrix("0")) == {Rational(1, 3)}


def test_an_ending_that_an_editor_added(write):
    with open("examples/robot.prism") as file:
        assert em.load(write("robot.prism.txt", file.read())) == em.load("examples/robot.prism")


def test_names_that_are_given_and_not_used(write):
    assert "gama" in em.load(write("m.yaml", "parameters: {gama: 1/2}\n" + OWN)).notes[0]
    text = "const N=1; module a x:[0..N]; [] true -> true; endmodule module b=a[x=y,n=M] endmodule"
    assert "no n to rename" in em.load(write("m.nm", text)).notes[0]
    assert "on q" in em.solve(em.MDP({0: {0: 0}}, {0: 1}, assume="q>0"), em.Average()).notes[0]
    assert "0 to 1" in em.MDP({0: {0: 0}, 1: {0: 0}}, {0: {0: {1: 5}}}).notes[0]


EXPORTED = """start: my a
labels: {my goal: [my b]}
terminal: [my b]
states:
  my a: {cost: 1, to: {my a: 1/2, my b: 1/2}}
  c: {to: c}
"""
EDITS = {
    "start": (
        [("init 0;", "init 1;"), ("0 [0] init", "0 [0]"), ("[0] c", "[0] c init")],
        "start",
        {"c": 1},
    ),
    "label": (
        [
            ('goal" = state_index=2', 'goal" = state_index=1'),
            (" _my_goal", ""),
            ("[0] c", "[0] c _my_goal"),
        ],
        "labels",
        {"my goal": ("c",)},
    ),
    "label's name": ([("_my_goal", "won")], "labels", {"won": ("my b",)}),
    "terminal": (
        [("2 -> 1 : (state_index'=2)", "2 -> (state_index'=0)"), ("\t\t2 : 1\n", "\t\t0 : 1\n")],
        "terminal",
        (),
    ),
}


@pytest.mark.parametrize("suffix", [".prism", ".drn"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_wins_over_the_comment(write, tmp_path, suffix, edit):
    em.save(em.load(write("m.yaml", EXPORTED)), path := tmp_path / f"m{suffix}")
    (changes, attribute, expected), text = EDITS[edit], path.read_text("utf-8")
    for old, new in changes:
        text = text.replace(old, new) if suffix == ".drn" or old != " _my_goal" else text
    model = em.load(write(path.name, text))
    assert (getattr(model, attribute), model.states) == (expected, ("my a", "c", "my b"))


def test_edits_to_the_states_of_an_export(write, tmp_path):
    em.save(source := em.load(write("m.yaml", EXPORTED)), path := tmp_path / "m.prism")
    assert em.query(path, 'T=? [F "my goal"]') == 2
    wider = em.load(write("w.prism", path.read_text("utf-8").replace("[0..2]", "[0..3]")))
    assert wider.states == (*source.states, "(state_index=3)")
    paid = em.load(
        write("w.prism", path.read_text("utf-8").replace('rewards "cost"', 'rewards "reward"'))
    )
    assert em.solve(paid, em.Total()).goal == "max"
    em.save(source, path := tmp_path / "m.drn")
    head, first, second, rest = path.read_text("utf-8").split("\nstate ")
    swapped = em.load(write("s.drn", "\nstate ".join([head, second, first, rest])))
    assert em.solve(swapped, em.Total()).values == em.solve(source, em.Total()).values
    em.save(source, path := tmp_path / "m.csv")
    body, comment = path.read_text("utf-8").split("# ")
    renamed = em.load(write("r.csv", f"{body.replace('my b', 'end')}# {comment}"))
    assert renamed.labels == {} and "label my goal" in renamed.notes[0]
    resaved = ",".join(
        '"' + cell.replace('"', '""') + '"' for cell in f"# {comment[:-1]}".split(",")
    )
    assert em.load(write("r.csv", body + resaved)) == source


NAMES = st.text(st.sampled_from([*"aA|;,-:#'\"= 1.0é", "e\u0301"[1], "e"]), min_size=1, max_size=4)


@given(
    st.lists(
        NAMES.filter(lambda name: name == name.strip()),
        min_size=5,
        max_size=5,
        unique_by=lambda x: unicodedata.normalize("NFC", x),
    ),
    st.booleans(),
)
def test_any_names_come_back_from_csv(tmp_path, names, with_start):
    for a, b, c, x, y in (
        names,
        ["1|0", "0|1", "---", "a;b", "e\u0301"],
        ["A", "a", "e\u0301", "1", "1.0"],
    ):
        rows = [(a, x, b, "1/2", 1), (a, x, c, "1/2", 1), (a, y, b, 1, 0), (b, y, c, 1, 2)]
        model = em.MDP.from_rows(rows, terminal=[c], start=c if with_start else None)
        em.save(model, tmp_path / "m.csv")
        assert em.load(tmp_path / "m.csv") == model


def test_attributes_of_a_graph():
    graph = nx.DiGraph([(0, 0, {"probability": 1, "payoff": 2})])
    assert "'payoff'" in em.interop.from_networkx(graph).notes[0]
    assert em.interop.from_networkx(graph, reward="payoff").reward_matrix()[0] == 2
    for keyword in ("reward", "action"):
        with pytest.raises(em.ExactMDPError, match="did you mean 'payoff'"):
            em.interop.from_networkx(graph, **{keyword: "payof"})


@pytest.mark.parametrize(("row", "reward"), [([0, 0], 0), ([1, 0], -np.inf)])
def test_an_action_that_a_state_lacks(row, reward):
    transitions, rewards = np.array([[row, [0, 1]], np.eye(2)]), np.array([[reward, 1], [2, 3]])
    model = em.interop.from_pymdptoolbox(transitions, rewards)
    assert (model.actions(0), model.all_actions, model.notes) == ((1,), (0, 1), ())
    assert em.interop.to_numpy(model).available.tolist() == [[False, True], [True, True]]


def test_a_graph_keeps_costs_and_the_start():
    model = em.MDP({"s": {"a": "s", "b": "s"}}, costs={"s": {"a": 1, "b": 5}}, start="s")
    assert em.interop.from_networkx(model.graph()) == model


def test_the_states_of_a_sympy_chain_keep_their_rows():
    chain = DiscreteMarkovChain("X", ["sun", "rain"], Matrix([[9, 1], [5, 5]]) / 10)
    assert em.interop.from_sympy(chain).stationary()[0]["sun"] == Rational(5, 6)
