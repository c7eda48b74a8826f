"""Random PRISM programs, built and checked by Storm as well."""

import random

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.generators import random_table

import exactmdp as em

stormpy = pytest.importorskip("stormpy")


def program(source, kind):
    """Three modules, one of them renamed, that share actions and read one another's variables."""
    top = source.choice([2, 3, 20])

    def test():
        atom = (
            f"{source.choice('xyz')}{source.choice(['=', '!=', '<', '>='])}{source.randint(0, 2)}"
        )
        return source.choice(
            [atom, atom, "true", "b", "!b", "near", f"({atom} => b)", f"({atom} | x<y)"]
        )

    def update(own):
        other = source.choice("xyz")
        value = source.choice(
            [
                f"min({own}+1,N)",
                f"max({own}-1,0)",
                f"mod({other}+1,N+1)",
                "0",
                f"({test()} ? 1 : {other})",
            ]
        )
        return f"({own}'={value})" + (
            f" & (b'={test()})" if own == "y" and source.random() < 0.5 else ""
        )

    def commands(own):
        lines = []
        for label in ["", "go", *source.choices(["", "go", "hop"], k=2)]:
            chance = source.choice(["0.3", "0.5", f"({own}+1)/(N+2)", f"{own}/N"])
            body = source.choice(
                [update(own), f"{chance} : {update(own)} + 1-{chance} : {update(own)}"]
            )
            lines.append(f"[{label}] {test()} & {test()} -> {body};")
        return "\n".join(lines)

    return f"""{kind} const int N = {top}; formula near = x+1>=y;
    module one x : [0..N]; {commands("x")} endmodule
    module two y : [0..N] init 1; b : bool; {commands("y")} endmodule
    module three = one [x=z, z=x, hop=skip] endmodule
    rewards x>0 : x/2; [go] {test()} : 3; [] true : 1; endrewards
    label "goal" = {test()} & x+z>1;"""


@pytest.mark.parametrize("kind", ["dtmc", "mdp"])
@settings(max_examples=settings().max_examples // 2)
@given(st.integers(0, 10**9))
def test_the_same_states_and_answers(write, kind, seed):
    source = random.Random(seed)
    path, goal = (
        write("random.prism", program(source, kind)),
        source.choice(["min", "max"]) * (kind == "mdp"),
    )
    parsed = stormpy.parse_prism_program(path)
    built = stormpy.build_model[stormpy.Rational](
        parsed, options=stormpy.BuilderOptions(build_full=True)
    )
    assert len(em.load(path).states) == built.nr_states
    texts = [f'P{goal}=? [ F<=4 "goal" ]']
    if not em.load(path).labels["deadlock"]:  # Storm pays no state reward in a deadlock
        texts.append(f"R{goal}=? [ C<=3 ]")
    if built.nr_states < 150:
        texts += [f'P{goal}=? [ !"deadlock" U "goal" ]', f'R{goal}=? [ F "goal" ]']
    ours = em.query(path, write("random.props", "\n".join(texts)))
    for text in texts:
        result = stormpy.model_checking(built, stormpy.parse_property(text))
        theirs = str(result.get_value(built.initial_states[0]))
        assert ours[text] == (sympy.oo if "inf" in theirs else sympy.Rational(theirs)), text


@pytest.mark.parametrize("kind", ["dtmc", "mdp", "ctmc"])
@settings(max_examples=settings().max_examples // 3)
@given(st.integers(0, 10**9))
def test_jani_and_paths_with_memory(write, kind, seed):
    source = random.Random(seed)
    text = program(source, kind).replace("N = 20", "N = 2").replace("rewards x", 'rewards "r" x')
    path, goal = write("random.prism", text), source.choice(["min", "max"]) * (kind == "mdp")
    parsed = stormpy.parse_prism_program(path, prism_compatibility=True)
    built = stormpy.build_model[stormpy.Rational](
        parsed, options=stormpy.BuilderOptions(build_full=True)
    )
    jani = write("random.jani", str(parsed.substitute_formulas().to_jani()))
    texts = [f'P{goal}=? [ F "goal" ]']
    if not em.load(path).labels["deadlock"]:
        texts += [f'R{{"r"}}{goal}=? [ F "goal" ]']
        texts += [f'P{goal}=? [ F{{"r"}}<=5 "goal" ]'] * (kind == "mdp")  # a dtmc crashes Storm
    if kind != "ctmc":
        forms = "G F {0}", "F G !{0}", "(G F {0}) & (G F !{0})", "(X X {0}) | (G !{0})"
        texts += [f"P{goal}=? [ {form} ]".format('"goal"') for form in forms]
    for text in texts:
        result = stormpy.model_checking(
            built, stormpy.parse_property(text), only_initial_states=True
        )
        theirs = str(result.get_value(built.initial_states[0]))
        right = sympy.oo if "inf" in theirs else sympy.Rational(theirs)
        assert em.query(path, text) == em.query(jani, text) == right, text


def leaking(seed, widen):
    """Every action may end in one of two states, and has two rewards."""
    table, source = random_table(6, 2, 2, seed), random.Random(seed)
    rows = [
        (s, a, t, widen(p), reward + 5, cost)
        for s, own in table.items()
        for a, (reward, row) in own.items()
        for cost, won in [(source.randint(0, 5), sympy.Rational(source.randint(1, 3), 16))]
        for t, p in [
            *((t, p * 3 / 4) for t, p in row.items()),
            ("won", won),
            ("lost", (1 - 4 * won) / 4),
        ]
    ]
    return em.MDP.from_rows(rows, reward_names=["pay", "cost"], terminal=["won", "lost"], start=0)


@pytest.mark.parametrize("seed", range(6))
def test_several_objectives(seed, tmp_path):
    em.save(model := leaking(seed, sympy.Rational), path := tmp_path / "model.drn")
    built = stormpy.build_model_from_drn[float](path)
    ends = [em.query(model, f'R{{"cost"}}{goal}=? [C]') for goal in ("min", "max")]
    bound = f'R{{"cost"}}<={float(sum(ends) / 2):.3f} [C]'
    for asked in (
        'Pmax=? [F "won"]',
        'R{"pay"}max=? [C]',
        'Pmin=? [G !"lost"]',
        'Pmax=? [F<=3 "won"]',
    ):
        text = f"multi({asked}, {bound})"
        theirs = stormpy.model_checking(built, stormpy.parse_property(text))
        assert float(em.query(path, text)) == pytest.approx(theirs.get_value(0), abs=1e-3), text
    best = em.query(model, f'multi(Pmax=? [F "won"], {bound})')
    assert em.query(model, f'multi(P>={best} [F "won"], {bound})') is True
    assert em.query(model, f'multi(P>{best} [F "won"], {bound})') is False


@pytest.mark.parametrize("seed", range(6))
def test_intervals(seed, tmp_path):
    em.save(
        leaking(seed, lambda p: em.Between(p / 2, min(2 * p, 1))), path := tmp_path / "model.prism"
    )
    parsed, modes = stormpy.parse_prism_program(path), stormpy.UncertaintyResolutionMode
    built = stormpy.build_model[stormpy.Interval](
        parsed, options=stormpy.BuilderOptions(build_full=True)
    )
    for goal, other in ("max", "min"), ("min", "max"):
        for nature, mode in (other, modes.ROBUST), (goal, modes.COOPERATIVE):
            formula = stormpy.parse_property(f'P{goal}=? [F "won"]')
            theirs = stormpy.model_checking(built, formula, uncertainty_resolution_mode=mode)
            ours = em.query(path, f'P{goal}{nature}=? [F "won"]')
            assert float(ours) == pytest.approx(theirs.get_value(built.initial_states[0]), abs=1e-4)
