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


def test_all_rows_lifts_the_cut_which_keeps_a_state_whole():
    working = em.solve(em.MDP.from_grid([". " * 20 + "1"]), em.Discounted("1/2")).steps()
    assert "... and 33 more rows" in str(working)
    assert "more rows" not in working.to_text(None)


def test_many_sweeps_stay_one_table():
    world = em.MDP.from_grid([". . 1", "S . -1"], slip="1/5", step_reward="-1/10")
    for sweeps in (7, 8):
        text = str(em.solve(world, em.Discounted("9/10")).steps(sweeps=sweeps))
        assert re.search(r"All the sweeps:\n\n(state|sweep) +V", text)


@pytest.mark.parametrize("criterion", [em.Total(), em.TimeTo([3, "done"])], ids=str)
def test_sweeps_leave_the_ends_alone(criterion):
    best = em.solve(CARDS, criterion)
    assert re.search(r"^done +0 +0$", str(best.steps(sweeps=1, initial=5)), re.MULTILINE)
    with pytest.raises(em.ExactMDPError, match="ends at done"):
        best.steps(initial={"done": 5})


def test_a_target_keeps_its_time_of_zero():
    text = str(em.solve(CARDS, em.TimeTo([3])).steps(sweeps=1, initial=5))
    assert re.search(r"^3 +0 +0$", text, re.MULTILINE)


def test_a_terminal_state_has_a_measure_without_an_action():
    text = str(em.linear_program(CARDS, em.Discounted("1/2")))
    assert "x(done)" in text and "None" not in text


def test_the_inequalities_of_a_region_are_derived():
    model = em.MDP({"s": {"a": "s", "b": "s"}}, {"s": {"a": "x", "b": "2*y"}})
    text = str(em.solve(model, em.Discounted("1/2")).steps())
    assert re.search(r"above 0:.*\ns +b +(-x \+ 2\*y|2\*y - x)\n", text, re.DOTALL)


def test_each_piece_has_its_grid():
    text = str(em.solve(em.MDP.from_grid(["10 . . . 1"]), em.Discounted("g")).grid())
    assert re.findall("[←→]", text) == [*"←←→←←←"]
    assert "Piece 2 of 2" in text


def test_left_and_right_lay_a_corridor_flat():
    moves = {(x, 0): {"left": (max(x - 1, 0), 0), "right": (min(x + 1, 2), 0)} for x in range(3)}
    grid = em.solve(em.MDP(moves, {(2, 0): 1}), em.Discounted("1/2")).grid()
    assert grid.states == [[(0, 0), (1, 0), (2, 0)]]


def test_advantages_are_shown_beside_states_that_the_graph_settles():
    moves = {"s": {"a": {"won": "p", "lost": "1 - p"}, "b": {"won": "q", "lost": "1 - q"}}}
    best = em.solve(em.MDP(moves | {"lost": {"a": "lost"}}, terminal=["won"]), em.Reach(["won"]))
    assert re.search(r"\ns +a +(p - q|-\(q - p\))$", str(best.steps()), re.MULTILINE)


def test_a_formula_too_long_for_text_is_whole_in_latex():
    reward = " + ".join(f"{k + 2}*x{k}" for k in range(60))
    result = em.evaluate(em.MarkovChain({0: 0}, rewards=[reward]), None, em.FiniteHorizon(1))
    assert "characters]" in str(result)
    assert all(f"x_{{{k}}}" in result.to_latex() for k in range(60))
