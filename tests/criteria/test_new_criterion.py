"""A criterion written from outside gets solutions, pieces and working from the one engine."""

import re
from fractions import Fraction
from pathlib import Path

import pytest
import sympy
from hypothesis import given

import exactmdp as em
from exactmdp import testing

# The code under test is the one that docs/architecture.md shows.
GUIDE = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
scope = {"__name__": __name__}
exec(re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1], scope)
Uses = scope["Uses"]


def counting(model, action):
    """The same question, asked by rewriting the model."""
    rows = {
        state: {
            a: dict(zip(model.states, model.transition_matrix(a)[s, :]))
            for a in model.actions(state)
        }
        for s, state in enumerate(model.states)
    }
    rewards = {state: {a: int(a == action) for a in own} for state, own in rows.items()}
    return em.MDP(rows, rewards)


@given(testing.mdps(max_states=4))
def test_solutions(model):
    for goal in ("max", "min"):
        found = em.solve(model, Uses(0), goal=goal)
        expected = em.solve(counting(model, 0), em.Discounted("1/2"), goal=goal)
        assert (found.values, found.q) == (expected.values, expected.q)
        assert found.optimal_actions == expected.optimal_actions
        assert em.check(model, Uses(0), policy=found.policy, goal=goal)


FORK = em.MDP(
    {
        "start": {"left": {"work": "p", "end": "1 - p"}, "right": {"work": "1/3", "end": "2/3"}},
        "work": {"toil": "work"},
    },
    {"start": {"left": 100}},
    terminal=["end"],
)


def test_pieces():
    best, p = em.solve(FORK, Uses("toil")), sympy.Symbol("p")
    assert best.breakpoints == [Fraction(1, 3)]
    assert [piece.policy["start"] for piece in best.pieces] == ["right", "left"]
    assert [piece.values["start"] for piece in best.pieces] == [Fraction(1, 3), p]
    assert best.curve("start").at_least("1/2") == sympy.Interval.Ropen(sympy.S.Half, 1)


def test_working_shows_its_own_equations():
    text = str(em.solve(FORK.subs({"p": "1/4"}), Uses("toil")).steps())
    assert "V(work) = 1 + 1/2 V(work)" in text and "Switch start from left to right." in text
    assert "100" not in text
    assert "It is 0 at p = 1/3" in str(em.solve(FORK, Uses("toil")).steps())


@pytest.mark.parametrize(
    ("what", "ask"),
    [
        ("certificate", em.certificate),
        ("bias", lambda best: best.bias),
        ("Laurent series", lambda best: best.laurent(1)),
        ("sweeps", lambda best: best.steps(sweeps=2)),
        ("linear program", lambda best: em.linear_program(FORK.subs({"p": 0}), best.criterion)),
        (
            "sensitivities",
            lambda best: em.sensitivity(FORK, best.criterion, at={"p": 0.5}).ranking(),
        ),
    ],
)
def test_what_it_does_not_supply_is_refused(what, ask):
    best = em.solve(FORK.subs({"p": "1/4"}), Uses("toil"))
    with pytest.raises(em.NotApplicableError, match=f"number of uses of toil has no {what}"):
        ask(best)
