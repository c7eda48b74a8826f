"""The criterion and the format that docs/architecture.md shows, run as they stand there."""

import re
from fractions import Fraction
from pathlib import Path

import pytest
import sympy
from hypothesis import given

import exactmdp as em
from exactmdp import testing
from exactmdp.formats import registry

GUIDE = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
scope = {"__name__": __name__}
exec("\n".join(re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)), scope)
Visits = scope["Visits"]

FORK = em.MDP(
    {
        "start": {"left": {"work": "p", "end": "1 - p"}, "right": "road"},
        "road": {"on": "work"},
        "work": {"toil": "work"},
    },
    {"start": {"left": 100}},
    terminal=["end"],
)
WORK = Visits("work", "1/2")


@given(testing.mdps(max_states=4))
def test_solutions_equal_those_of_a_model_that_pays_for_visits(model):
    matrices = {action: model.transition_matrix(action) for action in model.all_actions}
    paying = em.MDP.from_matrices(matrices, {0: 1})
    for goal in ("max", "min"):
        found = em.solve(model, Visits(0, "1/2"), goal=goal)
        expected = em.solve(paying, em.Discounted("1/2"), goal=goal)
        assert (found.values, found.q) == (expected.values, expected.q)
        assert found.optimal_actions == expected.optimal_actions
        assert em.check(model, Visits(0, "1/2"), policy=found.policy, goal=goal)


def test_pieces_in_the_model_s_parameter_and_in_its_own():
    # Going left gives p g / (1 - g), and going right g² / (1 - g).
    p, g = sympy.symbols("p g")
    best = em.solve(FORK, WORK)
    assert best.breakpoints == [Fraction(1, 2)]
    assert [piece.policy["start"] for piece in best.pieces] == ["right", "left"]
    assert [piece.values["start"] for piece in best.pieces] == [Fraction(1, 2), p]
    both = em.solve(FORK, Visits("work", g))
    assert both.at({p: "1/3"}).breakpoints == [Fraction(1, 3)]
    assert both.at({g: "1/2"}).values == best.values


def test_working_shows_its_own_equations():
    text = str(em.solve(FORK.subs({"p": "1/4"}), WORK).steps())
    assert "V(work) = 1 + 1/2 V(work)" in text and "Switch start from left to right." in text
    assert "100" not in text
    assert "It is 0 at p = 1/2" in str(em.solve(FORK, WORK).steps())


def test_slopes_can_be_left_to_the_formulas():
    class Differentiable(Visits):
        def slopes(self, tangent):
            return None

    criterion, at = Differentiable("work", "1/2"), {"p": "1/2"}
    assert em.sensitivity(FORK, criterion, at=at).one_sided["p"]["start"] == (0, 1)
    found = em.sensitivity(FORK, criterion, at=at, policy="uniform")
    assert found.derivatives["p"]["start"] == Fraction(1, 2)


@pytest.mark.parametrize(
    ("what", "ask"),
    [
        ("certificate", em.certificate),
        ("bias", lambda best: best.bias),
        ("Laurent series", lambda best: best.laurent(1)),
        ("sweeps", lambda best: best.steps(sweeps=2)),
        ("linear program", lambda best: em.linear_program(FORK.subs({"p": 0}), WORK)),
        ("sensitivities", lambda best: em.sensitivity(FORK, WORK, at={"p": 0.5}).ranking()),
    ],
)
def test_what_it_does_not_supply_is_refused(what, ask):
    best = em.solve(FORK.subs({"p": "1/4"}), WORK)
    with pytest.raises(em.NotApplicableError, match=f"number of visits to work has no {what}"):
        ask(best)


def test_a_format_is_one_row(monkeypatch, tmp_path, command):
    row = registry.Format((".edges",), scope["read_edges"], write=scope["write_edges"])
    monkeypatch.setattr(registry, "FORMATS", (*registry.FORMATS, row))
    model, path = em.examples.repair(p_e="p"), tmp_path / "m.edges"
    em.save(model, path)
    assert em.load(path) == model
    assert "500/23" in command("solve --discount 9/10 --set p=1/6", path)
    assert "only for tables" in command("info --counts", path, status=2)
