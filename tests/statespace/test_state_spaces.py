"""Random PRISM programs against an interpreter that takes one state and one command at a time.

An expression is a pair of its text and a function of a state.
"""

import math
import operator
import random
from collections import Counter
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactmdp as em
from exactmdp.arrays.key_sets import from_integers, to_integers
from exactmdp.formats.prism.parser import parse_model
from exactmdp.statespace import exploration, functions, guards
from exactmdp.statespace.guessing import Guess, Guesser
from exactmdp.statespace.layout import key_of, state_names
from exactmdp.statespace.overrides import Overrides
from exactmdp.statespace.scouting import Scout
from exactmdp.statespace.successors import SuccessorGenerator
from exactmdp.statespace.system import System

RELATIONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}
# Small variables are tabulated, wide ones looked up by value, and vast ones need several words.
SPANS = [0, 3, 20, 300, 5000, 2**45, 2**45]
TOP = 2


class Program:
    def __init__(self, seed):
        self.source = source = random.Random(seed)
        self.names = "abcde"[: source.randint(1, 5)]
        self.ranges = {
            n: (-source.choice([0, 0, 2]), TOP + source.choice(SPANS)) for n in self.names
        }
        self.commands = {
            name: [
                self.command(name)
                for _ in range(
                    source.choice([1, 3, 4, 30, 140 // len(self.names) ** 2]) // self.crowd + 1
                )
            ]
            for name in self.names
        }
        self.has_traps = source.random() < 0.3
        used = [None, "", *{label for own in self.commands.values() for label, *_ in own}]
        self.rewards = [
            (source.choice(sorted(used, key=str)), self.guard(), self.share()) for _ in range(5)
        ]

    @property
    def crowd(self):
        return 1 if len(self.names) < 3 else 4 if len(self.names) < 5 else 8

    def test(self):
        x, y = self.source.choices(self.names, k=2)
        k, (sign, holds) = self.source.randint(0, TOP), self.source.choice([*RELATIONS.items()])
        return self.source.choice(
            [
                *[(f"{x}{sign}{k}", lambda s: holds(s[x], k))] * 4,
                ("true", lambda s: True),
                (f"{k}>0", lambda s: k > 0),
                (f"{x}{sign}{y}", lambda s: holds(s[x], s[y])),
                (f"({x}=0 | {x}={k})", lambda s: s[x] in (0, k)),
                (f"({x}>0 & {y}/{x}<1)", lambda s: s[y] < s[x] > 0),
            ]
        )

    def guard(self):
        (first, f), (second, g) = self.test(), self.test()
        both = f"{first} & {second}", lambda s: f(s) and g(s)
        either = f"{first} | {second}", lambda s: f(s) or g(s)
        return self.source.choice([(first, f), both, both, either])

    def value(self):
        x, y = self.source.choices(self.names, k=2)
        k = self.source.randint(0, TOP)
        return self.source.choice(
            [
                (str(k), lambda s: k),
                (f"min({x}+1,{TOP})", lambda s: min(s[x] + 1, TOP)),
                (f"mod({x}+{y}+1,3)", lambda s: (s[x] + s[y] + 1) % 3),
                (f"floor({x}/2)", lambda s: s[x] // 2),
            ]
        )

    def share(self):
        x, y = self.source.choices(self.names, k=2)
        return self.source.choice(
            [
                ("1/3", lambda s: Fraction(1, 3)),
                ("1", lambda s: Fraction(1)),
                (f"{x}/2", lambda s: Fraction(s[x], 2)),
                (f"({x}+{y})/5", lambda s: Fraction(s[x] + s[y], 5)),
            ]
        )

    def command(self, name):
        text, share = self.share()
        updates = [
            ((text, share), self.value()),
            ((f"1-{text}", lambda s: 1 - share(s)), self.value()),
        ]
        return self.source.choice(["", "", "go", "go", "hop"]), self.guard(), updates

    def text(self):
        lines = ["mdp"]
        for name, (low, high) in self.ranges.items():
            lines.append(f"module m{name} {name} : [{low}..{high}] init 0;")
            for label, (guard, _), updates in self.commands[name]:
                body = " + ".join(f"{p} : ({name}'={value})" for (p, _), (value, _) in updates)
                lines.append(f"[{label}] {guard} -> {body};")
            # Only a guess can meet this command, and its error must leave no trace.
            lines += [f"[] {name}>{TOP} -> 1/0 : true + 1 : true;"] * self.has_traps
            lines.append("endmodule")
        items = [
            f"{'' if label is None else f'[{label}]'} {guard} : {amount};"
            for label, (guard, _), (amount, _) in self.rewards
        ]
        return "\n".join([*lines, "rewards", *items, "endrewards"])

    def meetings(self, state):
        """Each choice as its label, its name, and the updates of each module that takes part."""
        for label in ("", "go", "hop"):
            offers = [
                [
                    (name, number, updates)
                    for number, (action, (_, holds), updates) in enumerate(own, 1)
                    if action == label and holds(state)
                ]
                for name, own in self.commands.items()
                if any(action == label for action, *_ in own)
            ]
            if not label:
                for name, number, updates in (offer for own in offers for offer in own):
                    yield label, f"m{name}.{number}", {name: updates}
            for rank, met in enumerate(product(*offers) if label and offers else [], 1):
                yield label, label + f"#{rank}" * (rank > 1), {name: u for name, _, u in met}

    def paid(self, state, label):
        return sum(
            amount(state)
            for action, (_, holds), (_, amount) in self.rewards
            if action in (None, label) and holds(state)
        )

    def choices(self, values):
        state, result = dict(zip(self.names, values)), {}
        for label, title, parts in self.meetings(state):
            row = Counter()
            for updates in product(*parts.values()):
                changes = {name: new(state) for name, (_, (_, new)) in zip(parts, updates)}
                row[tuple((state | changes).values())] += math.prod(
                    p(state) for (_, p), _ in updates
                )
            result[title] = self.paid(state, label), +row
        return result or {"(deadlock)": (self.paid(state, None), {values: 1})}

    def table(self):
        table, pending = {}, [(0,) * len(self.names)]
        while pending:
            if (values := pending.pop()) not in table:
                table[values] = self.choices(values)
                pending += [target for _, row in table[values].values() for target in row]
        return table

    def title(self, values):
        return "(" + ",".join(f"{name}={value}" for name, value in zip(self.names, values)) + ")"


@given(st.integers(0, 10**9))
def test_the_scout_meets_just_the_reachable_states(seed):
    """Nothing depends on that but speed."""
    program = Program(seed)
    system = System(parse_model(program.text()), Overrides())
    scout, initial = Scout(system, None), to_integers(system.initial_keys())
    scout.met.update(initial)
    found = [key for level in scout.levels(initial) for key in level]
    names = state_names(system.slots, from_integers(initial + found, system.width))
    assert sorted(names) == sorted(map(program.title, program.table()))


@pytest.mark.parametrize("seed", range(20))
def test_wrong_guesses_leave_no_trace(write, monkeypatch, seed):
    program, source = Program(seed), random.Random(seed)
    slots = System(parse_model(program.text()), Overrides()).slots

    def around(_, level, seen):
        digits = ([(s, source.randrange(min(s.size, 5))) for s in slots] for _ in range(30))
        return Guess(np.array([key_of(own, level.shape[1]) for own in digits]), 10**6)

    monkeypatch.setattr(Guesser, "around", around)
    model = em.load(write("random.nm", program.text()))
    assert list(model.states) == [program.title(values) for values in sorted(program.table())]


@given(st.integers(0, 10**9), st.sampled_from([40, 2**18]))
def test_states_choices_and_rewards(write, monkeypatch, seed, batch):
    monkeypatch.setattr(guards, "_BATCH_PAIRS", batch)
    monkeypatch.setattr(guards, "_BATCH_STATES", batch)
    program = Program(seed)
    table, model = program.table(), em.load(write("random.nm", program.text()))
    assert list(model.states) == [program.title(values) for values in sorted(table)]
    definition = model._definition
    found = zip(
        definition.kernel.owners,
        definition.actions,
        definition.kernel.rewards,
        definition.kernel.transitions.dicts(),
    )
    assert {
        (model.states[state], action): (
            str(reward),
            {model.states[t]: str(p) for t, p in row.items()},
        )
        for state, action, reward, row in found
    } == {
        (program.title(values), action): (
            str(reward),
            {program.title(t): str(p) for t, p in row.items()},
        )
        for values, own in table.items()
        for action, (reward, row) in own.items()
    }


def test_an_action_waits_for_the_modules_in_the_middle(write):
    ready = ["true", "false", "false", "true"]
    modules = [
        f"module m{i} x{i} : bool; [go] {g} -> (x{i}'=true); endmodule" for i, g in enumerate(ready)
    ]
    model = em.load(write("m.nm", " ".join(["mdp", *modules])))
    assert [model.actions(state) for state in model.states] == [("(deadlock)",)]


@pytest.mark.parametrize("update", ["(x'=9)", "(x'=x+9)", "(x'=x*y-1)", "(x'=1) & (y'=pow(10,30))"])
def test_only_updates_that_are_made_must_stay_in_range(write, update):
    text = f"""mdp module a x : [0..3]; y : [0..3]; [go] true -> {update}; endmodule
    module b [go] OPEN -> true; endmodule"""
    assert len(em.load(write("m.nm", text.replace("OPEN", "x=2"))).states) == 1
    with pytest.raises(em.ExactMDPError, match=r"line 1: in state \(x=0,y=0\).*out of its range"):
        em.load(write("m.nm", text.replace("OPEN", "x=0")))


@pytest.mark.parametrize("shield", ["K>0", "x>1", "x+y>9", "(x+y)/7>1"])
def test_a_module_shields_the_guards_of_later_ones_and_of_rewards(write, shield):
    text = f"""mdp const int K=0;
    module a x : [0..1]; [] x=0 -> (x'=1); [go] {shield} -> (x'=0); [go] false -> true; endmodule
    module b y : [0..3]; [go] mod(y,K)=0 -> true; endmodule
    rewards [go] 2/x>1 : 1; endrewards"""
    assert len(em.load(write("m.nm", text)).states) == 2
    with pytest.raises(em.ExactMDPError, match="line 3: mod needs"):
        em.load(write("m.nm", text.replace("false", "true")))


def test_a_command_and_a_reward_for_each_state(write):
    """Odd states have an action of their own, in which an observer takes part."""
    size, actions = 700, [f"a{s}" * (s % 2) for s in range(700)]
    lines = [
        "mdp module m s : [0..700]; t : [0..300];",
        *(f"[{a}] t=0 & s={s} & 1/(700-s)>0 -> (s'={s + 1});" for s, a in enumerate(actions)),
        "endmodule module observer",
        *(f"[{a}] true -> true;" for a in actions if a),
        "endmodule rewards",
        *(f"[{a}] {'true' if a else f's={s}'} : {s}; s+t={s} : 1;" for s, a in enumerate(actions)),
        "endrewards",
    ]
    assert em.query(write("m.nm", "\n".join(lines)), "Rmax=? [ F s=700 ]") == sum(range(size + 1))


def test_a_formula_that_is_used_twice_is_computed_once(write):
    chain = [f"formula f{n} = (f{n - 1}+f{n - 2})/2;" for n in range(2, 35)]
    text = f"""dtmc formula f0 = (x+y)/100; formula f1 = f0; {" ".join(chain)}
    module m x : [0..50] init 1; y : [0..1];
    [] x<50 & y=0 -> f34 : (y'=1) + 1-f34 : (x'=x+1); endmodule"""
    expected = math.prod(1 - Fraction(x, 100) for x in range(1, 50))
    assert em.query(write("m.pm", text), "P=? [ F x=50 ]") == expected


def arithmetic(source, depth):
    if not depth:
        text = source.choice([*"xxyy2", "3", "0.5", "1e-12", "3000000000", "(-7)"])
        return text, lambda s: Fraction(s[text] if text in s else text.strip("()"))
    (a, f), (b, g), (c, h) = (arithmetic(source, source.randrange(depth)) for _ in range(3))
    divisor = source.choice(["3", "-4", "0.3", "2"])
    return source.choice(
        [
            (f"({a}+{b}-{c})", lambda s: f(s) + g(s) - h(s)),
            (f"({a}/{divisor}*{b})", lambda s: f(s) / Fraction(divisor) * g(s)),
            (f"({a}/{divisor})", lambda s: f(s) / Fraction(divisor)),
            (f"({a}/(x+9))", lambda s: f(s) / (s["x"] + 9)),
            (f"(-{a})", lambda s: -f(s)),
            (f"({a}<={b} ? {c} : 1)", lambda s: h(s) if f(s) <= g(s) else Fraction(1)),
            (f"({a}={b} ? 1 : 0)", lambda s: Fraction(f(s) == g(s))),
            (f"floor({a})", lambda s: Fraction(math.floor(f(s)))),
            (f"ceil({a})", lambda s: Fraction(math.ceil(f(s)))),
            (f"round({a})", lambda s: Fraction(math.floor(f(s) + Fraction(1, 2)))),
        ]
    )


@given(st.integers(0, 10**9), st.sampled_from([0, 2**31, -(2**59)]))
def test_arithmetic_equals_that_of_fractions(write, seed, low):
    source = random.Random(seed)
    states = [{"x": x, "y": low + y} for x in range(-6, 7) for y in range(3)]
    for text, value in (arithmetic(source, 4) for _ in range(5)):
        program = f"""dtmc module m x : [-6..6]; y : [{low}..{low + 2}]; endmodule
        init true endinit rewards true : {text}; endrewards"""
        found = em.load(write("m.pm", program)).reward_matrix()
        assert list(found) == [value(state) for state in states], text


@pytest.mark.parametrize("kind", ["[0..9000]", "int"])
def test_counters_that_move_together(write, monkeypatch, kind):
    text = f"""dtmc module m x : [0..3000]; y : {kind} init 9000; b : bool; z : {kind} init 7;
    [] !b & x<3000 -> (b'=true); [] b -> 1/2 : (x'=x+1) & (y'=y-3) & (b'=false) + 1/2 : true;
    endmodule"""
    levels = []
    monkeypatch.setattr(exploration, "checkpoint", lambda *_: levels.append(None))
    assert em.query(write("m.pm", text), "T=? [ F y=0 ]") == 9000
    assert len(levels) < 600


@pytest.mark.parametrize(
    "command",
    [
        "x+y+z<3*N -> (x'=x+1) & (y'=y+1) & (z'=z+1)",
        "x<N & (x>=10 | pow(3,x)>0) -> (x<50?0.1:0.5):(x'=x+1) + (x<50?0.9:0.5):(x'=0)",
    ],
)
def test_counters_are_not_left_to_the_scout(write, monkeypatch, command):
    text = f"""dtmc const N=40000; module m x : [0..N]; y : [0..N]; z : [0..N];
    [] {command}; endmodule"""
    scouted, levels = [], Scout.levels
    monkeypatch.setattr(
        Scout, "levels", lambda *own: (scouted.extend(x) or x for x in levels(*own))
    )
    assert em.query(write("m.pm", text), "filter(count, true)") == 40001
    assert len(scouted) < 4000


def test_the_scout_keeps_to_what_shields_a_guard(monkeypatch):
    text = """dtmc module m k : [0..5000];
    [] k<5000 -> (k'=k+100); [] k<10 & pow(3,k)>5 -> true; endmodule"""
    exponents = []
    monkeypatch.setattr(functions, "whole_power", lambda b, k: exponents.append(k) or b ** int(k))
    assert sum(map(len, Scout(System(parse_model(text), Overrides()), None).levels([0]))) == 50
    assert 0 < max(exponents) < 100


def test_a_long_path_that_jumps_about(write, monkeypatch):
    """5 generates the units modulo the prime 10,007, so -1 is half way round."""
    text = "dtmc module m x : [0..10006] init 1; [] true -> (x'=mod(5*x,10007)); endmodule"
    levels = []
    monkeypatch.setattr(exploration, "checkpoint", lambda *_: levels.append(None))
    assert em.query(write("m.pm", text), "T=? [ F x=10006 ]") == 5003
    assert len(levels) < 600


@pytest.mark.parametrize("top", [20, 10**7])
@pytest.mark.parametrize(
    "unreachable",
    [
        "x=20 -> 1/K : (x'=0) + 1-1/K : true",
        "x=20 -> pow(0.5,0.5) : (x'=0) + 0.5 : true",
        "x=20 -> x/K : (x'=0) + 0.5 : true",
        "x=20 -> (x'=mod(x,K))",
        "x=20 -> (x'=floor(1/K))",
        "x=20 & 1/K>0 -> true",
    ],
)
def test_an_error_in_a_guessed_state_loses_nothing(write, top, unreachable):
    text = f"""dtmc const int K = 0; module m x : [0..{top}];
    [] x<5 -> 0.5 : (x'=x+1) + 0.5 : (x'=10); [] {unreachable}; endmodule"""
    assert em.query(write("m.pm", text), "P=? [ F x=5 ]") == Fraction(1, 32)


def test_a_state_that_the_search_missed_is_never_taken_for_another(write, monkeypatch):
    monkeypatch.setattr(
        SuccessorGenerator, "edges", lambda _, keys, *limit: (np.arange(1), keys[:1])
    )
    with pytest.raises(AssertionError, match="missed"):
        em.load(write("m.pm", "dtmc module m x : [0..1] init 1; [] true -> (x'=0); endmodule"))


def test_keys_of_several_words(write):
    modules = [
        f"module m{i} x{i} : int init 0; [] x{i}<2 -> (x{i}'=x{i}+1); endmodule" for i in range(4)
    ]
    model = em.load(write("m.nm", " ".join(["mdp", *modules])))
    counts = list(product(range(3), repeat=4))
    assert list(model.states) == ["(x0={},x1={},x2={},x3={})".format(*own) for own in counts]
    times = em.solve(model, em.TimeTo("deadlock")).values
    assert list(times.values()) == [8 - sum(own) for own in counts]


def test_a_model_without_commands_or_variables(write):
    assert em.load(write("m.nm", "mdp module a endmodule rewards endrewards")).states == ("()",)
