import pickle
from fractions import Fraction
from itertools import pairwise, product

import pytest
import sympy
from hypothesis import given, settings
from oracles import enumeration as oracle
from oracles.generators import (
    CRITERIA,
    UNIT,
    at_point,
    goals,
    p,
    parametric_tables,
    q,
    random_table,
    tables,
)
from sympy import Rational, sqrt

import exactmdp as em

gamma = sympy.Symbol("gamma")
every_criterion = pytest.mark.parametrize("criterion", CRITERIA.values(), ids=CRITERIA)
fewer = settings(max_examples=settings().max_examples // 3)


def probes(breakpoints):
    points = [Fraction(1, 2), Fraction(1, 3), Fraction(10, 11), Fraction(1, 17)]
    for point in breakpoints:
        near = oracle.plain(point) if point.is_Rational else Fraction(str(sympy.N(point, 25)))
        points += [near, near - Fraction(1, 10**12), near + Fraction(1, 10**12)]
    return points


def solved(table, criterion, goal):
    try:
        return em.solve(oracle.build(table, assume=UNIT), criterion, goal=goal)
    except em.ExactMDPError as error:
        assert "no minimum" in str(error) and type(criterion) is em.RewardTo and goal == "min"
        return None


@every_criterion
@given(parametric_tables(), goals)
def test_one_parameter_equals_enumeration_at_and_beside_breakpoints(criterion, table, goal):
    solution = solved(table, criterion, goal)
    for x in probes(solution.breakpoints) if solution else ():
        numeric = at_point(table, {p: x})
        expected = oracle.optimum(numeric, criterion, goal)
        assert oracle.answer(solution, lambda v, x=x: oracle.plain(v.subs(p, x))) == expected
        (piece,) = (piece for piece in solution.pieces if piece.contains({p: x}))
        assert oracle.policy_values(numeric, piece.policy, criterion) == expected


@given(tables(rewards=(0, 1, 2, 5, -3)), goals)
def test_discount_pieces_equal_enumeration_and_neighbours_differ(table, goal):
    solution = em.solve(oracle.build(table), em.Discounted("gamma"), goal=goal)
    for x in probes(solution.breakpoints):
        found = [oracle.plain(value.subs(gamma, x)) for value in solution.values.values()]
        assert found == oracle.optimum(table, em.Discounted(x), goal)
    assert len(solution.pieces) == len(solution.breakpoints) + 1
    assert all(a.values != b.values for a, b in pairwise(solution.pieces))


@every_criterion
@fewer
@given(parametric_tables(q), goals)
def test_two_parameters_equal_enumeration(criterion, table, goal):
    solution = solved(table, criterion, goal)
    grid = [Fraction(1, 2), Fraction(1, 3), Fraction(3, 97), Fraction(89, 101)]
    for x, y in product(grid, grid) if solution else ():
        assert solution.complete
        point = {p: x, q: y}
        expected = oracle.optimum(at_point(table, point), criterion, goal)
        average = isinstance(criterion, em.Average)
        for state in table:
            value = solution.values[state].subs(point)
            if value is sympy.nan or (average and solution.bias[state].subs(point) is sympy.nan):
                assert "excluded" in solution.notes[0] and (value is not sympy.nan or not average)
                assert not any(piece.contains(point) for piece in solution.pieces)
            elif average:
                assert (value, solution.bias[state].subs(point)) == expected[state]
            else:
                assert oracle.plain(value) == expected[state]
        for piece in solution.pieces:
            if piece.condition.subs(point):
                assert (
                    oracle.policy_values(at_point(table, point), piece.policy, criterion)
                    == expected
                )


def actions(piece):
    return tuple(piece.policy.values())


W, R, CORNER = ("wait", "wait", "wait"), ("wait", "wait", "repair"), ("wait", "repair", "repair")


def test_repair_by_discount():
    best = em.solve(em.load("examples/repair.yaml"), em.Discounted("gamma"))
    assert best.breakpoints == [Rational(51, 43) - 3 * sqrt(31) / 43]
    assert [actions(piece) for piece in best.pieces] == [W, R]
    assert best.switches[0].changes == {"engine": ("wait", "repair")}
    assert best.at({"gamma": "9/10"}).values["good"] == Rational(500, 23)
    assert best.pieces[1].interval == sympy.Interval.open(best.breakpoints[0], 1)
    assert pickle.loads(pickle.dumps(best)).values == best.values
    with pytest.raises(em.ExactMDPError, match=r"\.pieces.*\.at"):
        _ = best.policy


def test_repair_by_fault_probability():
    best = em.solve(em.load("examples/repair.yaml", free=["p_e"]), em.Discounted("9/10"))
    assert best.breakpoints == [(sqrt(1354) - 8) / 90]
    assert [actions(piece) for piece in best.pieces] == [R, W]
    assert best.at({"p_e": 0}).values["good"] == 35


@pytest.mark.parametrize("discount", ["9/10", "gamma"])
def test_repair_regions_include_the_corner(discount):
    best = em.solve(em.load("examples/repair.yaml", free=["p_e", "p_c"]), em.Discounted(discount))
    assert best.complete and {actions(piece) for piece in best.pieces} == {W, R, CORNER}
    point = {"p_e": "1/40", "p_c": "1/40"} | ({"gamma": "9/10"} if discount == "gamma" else {})
    (corner,) = (piece for piece in best.pieces if piece.contains(point))
    assert actions(corner) == CORNER and corner.condition.is_Relational


def test_the_4x3_world_has_eight_breakpoints():
    best = em.solve(em.load("examples/world_4x3.yaml", free=["r"]), em.Total())
    expected = [-1.649707484, -1.564259085, -0.731138437, -0.452624471]
    expected += [-0.084988831, -0.044833079, -0.027357305, -0.022145329]
    assert [float(point) for point in best.breakpoints] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("criterion", [em.Total(), em.Reach([20])], ids=str)
def test_the_gambler_has_one_breakpoint(gambler, criterion):
    best = em.solve(gambler, criterion)
    assert best.breakpoints == [Rational(1, 2)] and len(best.pieces) == 2


def delayed(*prizes):
    """A choice of prizes, each after its number of steps."""
    rows = [((0, 0), "stay", (0, 0), 1, 0)]
    for index, (delay, prize) in enumerate(prizes, 1):
        path = ["start", *[(index, k) for k in range(delay)], (0, 0)]
        rows += [(a, index, b, 1, prize if b == (0, 0) else 0) for a, b in pairwise(path)]
    return em.MDP.from_rows(rows)


def test_an_action_that_is_never_best_gives_no_breakpoint():
    best = em.solve(delayed((0, 1), (1, 2), (2, 5)), em.Discounted("gamma"))
    assert best.breakpoints == [1 / sqrt(5)]
    assert [piece.policy["start"] for piece in best.pieces] == [1, 3]


def test_roots_are_told_apart_however_close():
    model = delayed((0, 1), (2, 2), (4, 4 - Fraction(1, 10**150)))
    best = em.solve(model, em.Discounted("gamma"))
    assert [piece.policy["start"] for piece in best.pieces] == [1, 2, 3]
    assert len(best.to_json()["breakpoints"]) == 2


def test_a_total_that_jumps_at_an_irrational_point_gets_its_own_piece():
    best = em.solve(em.MDP({0: {"loop": 0}}, {0: "r^2 - 2"}), em.Total())
    assert best.breakpoints == [-sqrt(2), sqrt(2)]
    at_root = best.values[0].subs("r", sqrt(2))
    assert at_root == 0 and best.pieces[1].interval == sympy.FiniteSet(-sqrt(2))
    assert [best.values[0].subs("r", x) for x in (-2, 0, 2)] == [sympy.oo, -sympy.oo, sympy.oo]


@pytest.mark.parametrize(
    ("assume", "inside", "outside"),
    [
        ("0 <= r <= 2", [0, 1, 2], [-1, 3]),
        ("r^2 > 4", [-3, 3], [0, 2]),
        ("r != 1", [0, 2], [1]),
        ("r^2*(r - 3) >= 0", [0, 3, 4], [-1, 1]),
        ("1 <= r", [1, 2], [0]),
    ],
)
@pytest.mark.parametrize("criterion", [em.Total(), em.Discounted("1/2")], ids=str)
def test_domains_with_closed_ends_and_holes(assume, inside, outside, criterion):
    model = em.MDP({0: {"a": 1, "b": 1}}, {0: {"a": "r", "b": 1}}, terminal=[1], assume=assume)
    best = em.solve(model, criterion)
    assert [best.values[0].subs("r", x) for x in inside] == [max(x, 1) for x in inside]
    assert not any(piece.contains({"r": x}) for piece in best.pieces for x in outside)


def test_a_total_that_cannot_jump_has_values_on_boundaries():
    model = em.MDP({0: {"a": 1, "b": 1}}, {0: {"a": "p", "b": "q"}}, terminal=[1])
    best = em.solve(model, em.Total())
    assert best.values[0].subs({p: 3, q: 3}) == 3 and not best.notes
    assert sympy.S(best.to_json()["values"]["0"]).subs({p: 3, q: 3}) == 3


def test_the_piece_around_a_point_gives_no_value_elsewhere():
    names = [f"r{i}" for i in range(12)]
    model = em.MDP({0: dict.fromkeys(names, 1)}, {0: {n: n for n in names}}, terminal=[1])
    for point in ({n: i for i, n in enumerate(names)}, dict.fromkeys(names, 1)):
        best = em.solve(model, em.Discounted("1/2"), near=point)
        assert not best.complete and best.values[0].subs(point) == max(point.values())
        assert best.values[0].subs(point | {best.policy[0]: -5}) is sympy.nan


def test_a_job_that_runs_out_of_time_names_a_parameter():
    model = oracle.build(random_table(120))
    with pytest.raises(em.ExactMDPError, match=r"time limit.*give gamma a value"):
        em.solve(model, em.Discounted("gamma"), time_limit=0.05)


def test_the_diameter_as_a_function():
    found = em.diameter(em.load("examples/repair.yaml", free=["p_e", "p_c"]))
    for x, y in [("1/6", "1/3"), ("9/10", "1/2"), ("1/50", "1/90"), ("1/2", "1/2")]:
        numeric = em.load("examples/repair.yaml", values={"p_e": x, "p_c": y})
        assert found.subs({"p_e": Rational(x), "p_c": Rational(y)}) == em.diameter(numeric)


def test_action_values_follow_changes_that_the_values_do_not_see():
    choice = {"a": "end", "b": "end", "c": "far"}
    moves = {"s": {"stay": "end", "go": "t"}, "t": choice, "far": {"x": "end"}}
    paid = {"s": {"stay": 100}, "t": {"a": "p", "b": "1/2"}, "far": 10}
    best = em.solve(em.MDP(moves, paid, terminal=["end"], assume=UNIT), em.FiniteHorizon(2))
    assert best.breakpoints == [] and best.q["s"]["go"].subs(p, Rational(9, 10)) == Rational(9, 10)
    assert best.values_by_step[1]["t"].subs(p, Rational(1, 4)) == Rational(1, 2)

    moves = {"s": {"win": "up", "mix": {"t": 0.5, "down": 0.5}}, "t": {"a": "up", "b": "up"}}
    moves |= {"up": {"x": "up"}, "down": {"x": "down"}}
    paid = {"t": {"a": "p", "b": "1/2"}, "up": 1, "down": -1}
    best = em.solve(em.MDP(moves, paid, assume=UNIT), em.Total())
    assert best.q["s"]["mix"].subs(p, Rational(9, 10)) == Rational(-1, 20)


def test_a_blackwell_policy_is_not_claimed_where_it_only_ties_in_bias():
    moves = {"s": {"a": "t", "b": "end"}, "t": {"x": "end"}}
    model = em.MDP(moves, {"s": {"b": "1 - (p - q)^2"}, "t": 1}, terminal=["end"])
    (piece,) = em.solve(model, em.Blackwell()).pieces
    assert piece.contains({p: 0, q: 1}) and not piece.contains({p: 0, q: 0})
