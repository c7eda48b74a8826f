"""The working by each method, and long lists of pieces."""

import re
from fractions import Fraction

import pytest

import exactmdp as em

REPAIR = em.examples.repair()
CARDS = em.MDP(
    {
        0: {"draw": {2: "1/2", 3: "1/2"}, "stop": "done"},
        2: {"draw": {3: "3/4", "done": "1/4"}, "stop": "done"},
        3: {"draw": "done", "stop": "done"},
    },
    {2: {"stop": 2}, 3: {"stop": 3}},
    terminal=["done"],
)


def test_an_episodic_problem_has_plain_equations_in_each_round():
    text = str(em.solve(CARDS, em.Total()).steps())
    assert not re.search(r"gain|bias|pi\(|y1", text)
    assert text.count("as a linear system") == text.count("Round ") == 3
    assert "V(2) = 2 + V(done)" in text


@pytest.mark.parametrize("method", ["value-iteration", "q-iteration"])
def test_the_sweeps_are_those_of_plain_arithmetic(method):
    best = em.solve(CARDS, em.Discounted("1/2"))
    text = str(best.steps(sweeps=2, method=method, initial={2: 2, 3: 1}))
    assert re.search(r"0 \+ 1/2 \(1/2\*2 \+ 1/2\*1\) +3/4", text)
    assert "Policy iteration" not in text
    last = text.split("All the sweeps")[1]
    assert re.search(r"^0 +(draw +)?0 +3/4 +5/4$", last, re.MULTILINE)


def test_sweeps_towards_a_target():
    text = str(em.solve(CARDS, em.Reach(3)).steps(sweeps=2, method="value-iteration"))
    assert re.search(r"^0 +0 +1/2 +7/8$", text, re.MULTILINE)


def test_pinned_values_solve_the_unichain_equations():
    best = em.solve(REPAIR, em.Average())
    text = str(best.steps(pin="engine"))
    assert "g + h(engine) = -10 + h(good)" in text
    assert re.search(rf"^good +{best.gain['good'] + 10} ", text, re.MULTILINE)
    with pytest.raises(em.NotApplicableError, match="average"):
        em.solve(REPAIR, em.Discounted("1/2")).steps(pin="engine")


def test_the_linear_program_has_its_dual(command):
    text = command("solve examples/repair.yaml --discount 1/2 --method linear-program")
    assert "1/2 x(engine, wait) + x(engine, repair) - 1/12 x(good, wait)" in text


def test_the_structure_of_a_chain_is_derived():
    ruin = em.MarkovChain({1: {0: "1/3", 2: "2/3"}, 2: {1: "1/3", 3: "2/3"}}, terminal=[0, 3])
    text = str(em.classify(ruin).steps())
    assert re.search(r"ending in \{3\}.*\n1 +4/7 ", text, re.DOTALL)
    assert "V(1) = 1 + 1/3 V(0) + 2/3 V(2)" in text


def test_no_row_of_a_switch_is_cut():
    moves = {s: {"rest": s, "work": s} for s in range(45)}
    model = em.MDP(moves, {s: {"work": 1 if s > 9 else -1} for s in moves})
    text = str(em.solve(model, em.Discounted("1/2")).steps(dict.fromkeys(moves, "rest")))
    assert len(re.findall(r"work .* better$", text, re.MULTILINE)) == 35


def test_formulas_and_conditions_read_as_they_were_typed():
    moves = {"s": {"search": {"s": "1-(1-a)^2", "t": "(1-a)^2"}, "wait": "s"}, "t": {"wait": "s"}}
    model = em.MDP(moves, {"s": {"search": "r_search", "wait": "r_wait"}}).assuming(
        "r_search > r_wait"
    )
    assert "s: 1 - (1 - a)^2" in str(model)
    assert "r_search > r_wait" in str(model)
    assert "^{2}" in model.to_latex()


def test_many_pieces_take_a_line_each(command):
    line = "solve examples/world_4x3.yaml --total --free r"
    assert len(command(line).splitlines()) < 20
    assert command(line, "--formulas").count("Piece ") == 9


def test_the_breakpoints_of_the_start_come_first():
    moves = {"s": {"a": "s", "b": "s"}, "far": {"a": "far", "b": "far"}}
    model = em.MDP(moves, {"s": {"a": "x", "b": 1}, "far": {"a": "x", "b": Fraction(2)}}, start="s")
    assert "only at x = 1\n" in str(em.solve(model, em.FiniteHorizon(2)))
