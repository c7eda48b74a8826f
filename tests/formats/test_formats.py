import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import enumeration as oracle
from oracles.generators import parametric_tables, q, random_table, tables
from sympy import Matrix, Rational, S

import exactmdp as em

SUFFIXES = [".yaml", ".json", ".csv", ".drn", ".prism"]
AWKWARD = ["on", "0.10", "null", "a b", "=1+1", "#1", "γ,'\"", "to", "<script>", "init", "😀", "-x"]
EXAMPLES = Path(__file__).parents[2] / "examples"


@st.composite
def dressed_models(draw):
    table = draw(parametric_tables(q, most=4))
    states, actions = (draw(st.permutations(AWKWARD)) for _ in range(2))
    actions = dict(zip("abc", actions))
    ended = [states[0]] if draw(st.booleans()) else []
    rows = {
        states[s]: {
            actions[a]: {states[t]: x for t, x in row.items()} for a, (_, row) in own.items()
        }
        for s, own in table.items()
    }
    paid = {states[s]: {actions[a]: r for a, (r, _) in own.items()} for s, own in table.items()}
    for state in ended:
        rows[state] = paid[state] = {}
    last = states[len(table) - 1]
    start = draw(st.sampled_from([None, last, {last: "1/3", states[0]: "2/3"}][: len(table) + 1]))
    pay = {"costs" if draw(st.booleans()) and len(table) > 1 else "rewards": paid}
    assume = draw(st.sampled_from([[], ["p < 1/2"]]))
    return em.MDP(rows, **pay, terminal=ended, start=start, assume=assume)


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(dressed_models())
def test_write_then_read(tmp_path, suffix, model):
    em.save(model, path := tmp_path / f"model{suffix}")
    again = em.load(path)
    assert (again.states, again.start, again.terminal) == (
        model.states,
        model.start,
        model.terminal,
    )
    assert (again.domain, again._definition.is_cost) == (model.domain, model._definition.is_cost)
    assert again.graph().adj == model.graph().adj


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", ["repair.yaml", "forest.yaml", "frozenlake.yaml", "robot.prism"])
def test_convert_keeps_the_answers(command, tmp_path, name, suffix):
    command("convert", EXAMPLES / name, path := tmp_path / f"out{suffix}")
    before, after = (
        command("solve --discount 1/2 --json", file) for file in (EXAMPLES / name, path)
    )
    assert before["values"] == after["values"] and before.get("start_value") == after.get(
        "start_value"
    )
    assert em.load(path).discount == em.load(EXAMPLES / name).discount


def test_convert_says_what_it_changes_and_leaves_no_half_file(command, write, tmp_path):
    assert "put in place" in command("convert examples/repair.yaml", tmp_path / "r.csv")
    command("convert examples/repair.yaml", tmp_path / "r.prism")
    assert len(em.load(tmp_path / "r.prism", free=["p_e"]).parameters) == 1
    two = write(
        "two.nm",
        (EXAMPLES / "robot.prism").read_text("utf-8") + 'rewards "time" true : 1; endrewards',
    )
    target = write("kept.drn", "old")
    with pytest.raises(em.ExactMDPError, match="would not read back"):
        em.save(em.MDP({1: {"a": "1"}, "1": {"a": 1}}), target)
    assert target.read_text("utf-8") == "old" and not list(tmp_path.glob(".*"))
    command("convert --rewards time", two, target)


def test_drn_as_storm_writes_it(write):
    text = """// Exported by storm
@type: MDP
@parameters
p
@placeholders
$0 : (-1 * (p+(-1)))/(1)
@reward_models
first second
@nr_states
2
@nr_choices
3
@model
state 0 [1, 2] init "a label"
//[x=0]
\taction __NOLABEL__ [0, 1/2]
\t\t0 : $0
\t\t1 : (p)/(1)
\taction __NOLABEL__ [0, 0]
\t\t0 : 1
state 1 [0, 0] goal
\taction 0 [0, 0]
\t\t1 : 1
"""
    path = write("m.drn", text)
    assert em.query(path, 'R{"second"}min=? [ F "goal" ]') == S("5/(2*p)")
    assert em.load(path).labels["a label"] == ("0",)
    for old, new, message in [
        ("MDP", "POMDP", "POMDP"),
        (": 1\n", ": [0.1, 0.9]\n", "upper ends"),
        ("\n3\n", "\n4\n", "whole"),
    ]:
        with pytest.raises(em.ExactMDPError, match=message):
            em.load(write("m.drn", text.replace(old, new)))


def test_cassandra_files(write):
    text = """# later lines override earlier ones
discount: 0.95
values: cost
states: low high T
actions: 2
start exclude: T
T: 0 identity
T: 1 uniform
T: 0 : low
0.5 0.5 0.0
T: * : T : * 0.0
T: * : T : 0 1.0
R: * : * : * : * 1
R: 1 : high : T 4
R: 0 : low
2 6 9
"""
    model, third = em.load(write("m.mdp", text)), Rational(1, 3)
    assert model.transition_matrix("0") == Matrix([[S.Half, S.Half, 0], [0, 1, 0], [1, 0, 0]])
    assert model.transition_matrix("1") == Matrix([[third] * 3, [third] * 3, [1, 0, 0]])
    assert model.reward_matrix() == Matrix([[4, 1], [1, 2], [1, 1]])
    assert (model.discount, model.start) == (Rational(19, 20), {"low": S.Half, "high": S.Half})
    assert em.solve(model, em.Average()).goal == "min"
    with pytest.raises(em.ExactMDPError, match="line 2: POMDPs"):
        em.load(write("m.pomdp", text.replace("discount", "observations: 2\ndiscount")))


@pytest.mark.parametrize("suffix", [".drn", ".prism"])
@given(tables(rewards=(0, 1, 2, Rational(10**20, 3))))
def test_storm_reads_what_we_write(tmp_path, suffix, table):
    stormpy = pytest.importorskip("stormpy")
    table[0]["a"] = 1, table[0]["a"][1]  # Storm drops a reward model that is all zeros
    named = {
        f"s{s}": {a: (r, {f"s{t}": x for t, x in row.items()}) for a, (r, row) in own.items()}
        for s, own in table.items()
    }
    model = oracle.build(named, start=f"s{len(table) - 1}")
    em.save(model, path := tmp_path / f"model{suffix}")
    if suffix == ".drn":
        built = stormpy.build_model_from_drn[stormpy.Rational](path)
    else:
        built = stormpy.build_model[stormpy.Rational](stormpy.parse_prism_program(path))
    for text, criterion in [
        ('Pmax=? [F "s0"]', em.Reach("s0")),
        ("Rmax=? [C<=3]", em.FiniteHorizon(3)),
    ]:
        theirs = stormpy.model_checking(built, stormpy.parse_property(text)).get_value(
            built.initial_states[0]
        )
        assert S(str(theirs)) == em.solve(model, criterion).start_value == em.query(path, text)


def cell(text):
    return f"states: {{a: {{x: {{to: a, reward: '{text}'}}}}}}"


def constant(text):
    return f"dtmc const double c = {text}; module m [] true -> c : true + 1-c : true; endmodule"


BOMBS = ["9^9^9^9", "1e999999999", "(1+p)^99999999", "(" * 50_000 + "1" + ")" * 50_000]
HOSTILE = [
    *[(".yaml", cell(text)) for text in [*BOMBS, "(a+b+c+d+e+f+g)^200", "(9^99999)^99999"]],
    *[(".pm", constant(text)) for text in [*BOMBS, "pow(9, pow(9, 9))", "-" * 50_000 + "1"]],
    (".yaml", "parameters: {p: 9^99999}\n" + cell("p^9999")),
    (".yaml", "states: " + "[" * 50_000),
    (".json", '{"states": ' * 50_000),
    (
        ".yaml",
        "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)),
    ),
    (".pm", "".join(f"formula f{i} = f{i + 1} + 1;" for i in range(5000)) + constant("f0")),
    (".pm", "dtmc module m x : [0..999999999]; y : [0..999999999]; endmodule init true endinit"),
    (".mdp", "states: 9000000\nactions: 9000\n"),
]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_input_past_the_limits_is_refused_within_a_cap(write):
    paths = [write(f"hostile{i}{suffix}", text) for i, (suffix, text) in enumerate(HOSTILE)]
    script = """
import resource, sys, exactmdp
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        exactmdp.load(path)
    except exactmdp.ExactMDPError as error:
        print(str(error)[-150:])
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    lines = subprocess.check_output(
        [sys.executable, "-c", script, *paths], env=environment, text=True
    ).splitlines()
    assert len(lines) == len(paths)
    assert all(
        any(
            word in line
            for word in ("limit", "nesting", "brackets", "more than", "unknown name 'p'")
        )
        for line in lines
    ), lines


SEEDS = {
    name: (EXAMPLES / name).read_text("utf-8")
    for name in ("repair.yaml", "repair.csv", "land_of_oz.csv", "robot.prism", "robot.props")
} | {
    "m.mdp": "discount: 0.5\nstates: a b\nactions: 2\nstart: a\nT: * uniform\nT: 0 : a\n1 "
    "0\nR: * : a : * 1\n",
    "m.drn": "@type: MDP\n@reward_models\nr\n@model\nstate 0 [1] init\n action a [2]\n  0 : 1\n"
    '// exactmdp: {"version": 1, "states": ["s"], "start": {"s": "1"}, "labels": {"l": ["s"]}}\n',
}
SCRAPS = [
    *"()[]{}:;,'\"\n\t *&!^/-0?=<.#$@é\x00",
    "",
    "true",
    "1e9",
    "0.5",
    "max(",
    "&a ",
    "*a",
    " F ",
    "[]",
]


@pytest.mark.parametrize("name", SEEDS)
@given(st.integers(0, 10**9))
def test_damaged_files_raise_only_our_error(write, name, seed):
    source = random.Random(seed)
    for _ in range(5):
        text = SEEDS[name]
        for _ in range(source.randint(1, 3)):
            begin, other = source.randrange(len(text) + 1), source.randrange(len(text) + 1)
            scrap = source.choice([source.choice(SCRAPS), text[other : other + 6]])
            text = text[:begin] + scrap + text[begin + source.choice([0, 1, 1, 3, 12]) :]
        path = write(name, text)
        try:
            found = (
                em.query(EXAMPLES / "robot.prism", path)
                if name.endswith("props")
                else em.load(path)
            )
        except em.ExactMDPError as error:
            assert name in str(error) or "robot.prism" in str(error)
        else:
            assert found if name.endswith("props") else found.states


def test_a_prism_file_with_a_command_for_each_of_many_states(tmp_path):
    model = oracle.build(
        {
            str(s): {
                a: (r, {str(t): x for t, x in row.items()})
                for a, (r, row) in zip("ab", own.values())
            }
            for s, own in random_table(210, 2).items()
        }
    )
    em.save(model, tmp_path / "wide.prism")
    assert em.load(tmp_path / "wide.prism") == model
