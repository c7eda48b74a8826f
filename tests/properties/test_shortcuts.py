"""Models that are mostly forced moves: queries, which skip those, against solving every state."""

import operator
import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import enumeration as oracle

import exactmdp as em
from exactmdp.markov import shortcuts

SIZE = 24
seeds, goals = st.integers(0, 10**6), st.sampled_from(["min", "max"])


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(shortcuts, "_SMALLEST", 1)


def protocol(seed, amounts=(0, 0, 1, 2, Fraction(1, 2))):
    """Forced moves may go round in circles, and may be targets."""
    source = random.Random(seed)

    def action(width):
        targets = source.sample(range(SIZE), width)
        return source.choice(amounts), dict.fromkeys(targets, Fraction(1, width))

    return {
        state: {0: action(1)}
        if source.random() < 0.7
        else {a: action(source.randint(1, 3)) for a in range(source.randint(1, 3))}
        for state in range(SIZE)
    }, source.sample(range(1, SIZE), 5)


def among(states):
    return "(" + " | ".join(f'"{state}"' for state in states) + ")"


@given(seeds, goals, st.sampled_from([(0, 1, 2), (1, Fraction(1, 3**40), 2**70)]))
def test_until_targets(seed, goal, amounts):
    table, targets = protocol(seed, amounts)
    model = oracle.build(table, start=0)
    for letter, kind in ("P", em.Reach), ("R", em.RewardTo), ("T", em.TimeTo):
        expected = em.solve(model, kind(targets), goal=goal).values[0]
        assert em.query(model, f"{letter}{goal}=? [F {among(targets)}]") == expected


@given(seeds, goals, st.sampled_from(["<=", "<", ">=", ">"]), st.integers(0, 4))
def test_within_a_budget(seed, goal, relation, level):
    """The expected value comes from a model whose states count what was spent."""
    table, (unsafe, *targets) = protocol(seed)
    meets = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}[relation]

    def outcomes(pair, action):
        reward, row = table[pair[0]][action]
        return [((t, min(pair[1] + reward, level + 1)), p, 0) for t, p in row.items()]

    counting = em.MDP.from_function(
        (0, Fraction(0)), lambda pair: [] if pair[0] == unsafe else [*table[pair[0]]], outcomes
    )
    ends = [(s, spent) for s, spent in counting.states if s in targets and meets(spent, level)]
    expected = em.solve(counting, em.Reach(ends), goal=goal).values[0, 0] if ends else 0
    text = f"P{goal}=? [!{among([unsafe])} U^{{rew{{1}}{relation}{level}}} {among(targets)}]"
    assert em.query(oracle.build(table, start=0), text) == expected
