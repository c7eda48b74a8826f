"""A number stands for the same fraction in whatever container it comes."""

import array

import numpy as np
import pandas as pd
import pytest
from sympy import Rational

import exactmdp as em

HALF = em.Discounted("1/2")
LOOPS = {"a": {"x": "a"}, "b": {"x": "b"}}
SWAP = [[0, 1], [1, 0]]
KINDS = {
    "float16": lambda table: table.astype("float16"),
    "float32": lambda table: table.astype("float32"),
    "nullable": lambda table: table.astype("Float32"),
    "categorical": lambda table: table.astype("float32").astype("category"),
    "sparse": lambda table: table.astype(pd.SparseDtype("float32")),
    "float64": lambda table: table,
    "nullable 64": lambda table: table.astype("Float64"),
}


def rows_with(column, **others):
    return pd.DataFrame({"state": [*"ab"], "action": "x", "next state": [*"ab"], **others}).assign(
        reward=column.reset_index(drop=True)
    )


def doubled(model):
    return [value / 2 for value in em.solve(model, HALF).values.values()]


def by_step(column):
    model = em.MDP({"a": {"x": "a"}}, {"a": "r"}).subs({"r": column})
    first, both = (em.solve(model, em.FiniteHorizon(n)).values["a"] for n in (1, 2))
    return [first, both - first]


def swept(grid):
    found = em.sweep(em.MDP({"a": {"x": "a"}}, {"a": "r/2"}), HALF, grid)
    return list(found.to_frame(exact=True)["value"])


def observed(column):
    regret = em.learning.Regret(em.MDP({"a": {"x": "a"}}))
    return [-regret.observed(column.iloc[place : place + 1]) for place in (0, 1)]


def stationary(column):
    rows = {name: column[[name, name]].values for name in "ab"}
    return [*em.MarkovChain(pd.DataFrame(rows, [*"ab"])).stationary()[0].values()]


def durations(column):
    model = em.MDP(LOOPS, {"a": 1, "b": 1}, durations=column)
    return [1 / gain for gain in em.solve(model, em.Average()).gain.values()]


ROUTES = {
    "rewards": lambda s: doubled(em.MDP(LOOPS, s)),
    "chain rewards": lambda s: doubled(em.MarkovChain(np.eye(2), states=[*"ab"], rewards=s)),
    "rewards by position": lambda s: doubled(em.MDP.from_matrices([np.eye(2)], s.values)),
    "rewards in a frame": lambda s: doubled(
        em.MDP.from_matrices([np.eye(2)], s.to_frame("x"), states=[*"ab"], actions=["x"])
    ),
    "a column": lambda s: doubled(em.MDP.from_rows(rows_with(s, probability=1))),
    "an unheaded column": lambda s: doubled(
        em.MDP.from_rows(rows_with(s, p=1).set_axis(range(5), axis=1), reward_names=["r"])
    ),
    "parameters": lambda s: doubled(em.MDP(LOOPS, {"a": "a", "b": "b"}).subs(s)),
    "a list by step": by_step,
    "terminal rewards": lambda s: [
        *em.solve(em.MDP(LOOPS), em.FiniteHorizon(1, terminal_rewards=s)).values.values()
    ],
    "start": lambda s: [*em.MDP(LOOPS, start=s).start.values()],
    "probabilities": stationary,
    "durations": durations,
    "points": lambda s: swept(s.to_frame("r")),
    "an axis": lambda s: swept({"r": s}),
    "a run": observed,
    "times": lambda s: em.CTMC({"a": {"b": 1}, "b": {}}, start="a").trace(s).times,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("route", ROUTES)
def test_a_float_in_pandas_is_the_decimal_that_it_prints_as(route, kind):
    column = KINDS[kind](pd.Series({"a": 0.1, "b": 0.9}))
    assert ROUTES[route](column) == [Rational(1, 10), Rational(9, 10)]


@pytest.mark.parametrize("kind", KINDS)
def test_initial_values_go_by_their_labels(kind):
    solution, given = em.solve(em.MDP(LOOPS), HALF), KINDS[kind](pd.Series({"b": 0.9, "a": 0.1}))
    meant = solution.steps(sweeps=1, initial=["1/10", "9/10"])
    assert str(solution.steps(sweeps=1, initial=given)) == str(meant)


@pytest.mark.parametrize("kind", KINDS)
def test_a_missing_cell_stays_missing(kind):
    given = rows_with(KINDS[kind](pd.Series([0.1, None])), probability=1)
    assert doubled(em.MDP.from_rows(given)) == [Rational(1, 10), 0]


@pytest.mark.parametrize(
    "other", [np.array([0, 1]), np.array([0.0, 1.0]), np.array([False, True]), [0, "1"]]
)
def test_a_row_is_not_widened_by_its_neighbour(other):
    rows = [np.array([0.1, 0.9], dtype=np.float32), other]
    assert em.MarkovChain(rows) == em.MarkovChain([["1/10", "9/10"], [0, 1]])
    paid = em.MDP.from_matrices([SWAP], [rows])
    assert paid == em.MDP.from_matrices([SWAP], [[["1/10", "9/10"], [0, 1]]])


def test_a_long_integer_is_not_rounded_by_a_neighbour_of_floats():
    model = em.MDP.from_matrices([np.eye(2)], [np.array([2**53 + 1]), np.array([0.5])])
    assert doubled(model) == [2**53 + 1, Rational(1, 2)]


@pytest.mark.parametrize("kind", ["str", "category"])
def test_the_values_of_a_column_are_a_policy(kind):
    model, actions = em.examples.repair(), ["wait", "wait", "repair"]
    given = pd.Series(actions, dtype=kind).values
    assert em.evaluate(model, given, HALF).values == em.evaluate(model, actions, HALF).values


def test_a_label_given_twice_is_refused():
    with pytest.raises(em.ExactMDPError, match="the label 'a' twice"):
        em.MDP(LOOPS, pd.Series([1, 2], index=["a", "a"]))


def test_states_from_a_nullable_column_are_plain_integers():
    table = pd.DataFrame({"from": [0, 1], "to": [1, 0], "probability": 1}).convert_dtypes()
    assert [*map(type, em.MarkovChain(table).states)] == [int, int]


def test_labels_that_count_still_name_integer_states():
    given, loops = pd.Series([10, 20]), {1: {"x": 1}, 0: {"x": 0}}
    assert em.MDP(loops, durations=given) == em.MDP(loops, durations={0: 10, 1: 20})
    rates = {1: {0: 1}, 0: {1: 1}}
    assert em.CTMC(rates, reward_rates=given) == em.CTMC(rates, reward_rates={0: 10, 1: 20})


def test_a_series_as_a_row_goes_by_its_labels():
    rows = [pd.Series({"b": 0.9, "a": 0.1}), pd.Series({"a": 0.3, "b": 0.7})]
    meant = em.MarkovChain([[0.1, 0.9], [0.3, 0.7]], states=[*"ab"])
    assert em.MarkovChain(rows, states=[*"ab"]) == meant
    assert em.MarkovChain(dict(zip("ab", rows))).stationary() == meant.stationary()
    paid = [pd.Series({"y": 1, "x": 2})] * 2
    model = em.MDP.from_matrices([np.eye(2)] * 2, paid, actions=[*"xy"])
    assert set(em.solve(model, HALF).policy.values()) == {"x"}
    assert em.check(model, HALF, q=[pd.Series({"y": 3, "x": 4})] * 2)


def test_a_row_of_mixed_floats_is_checked_as_it_prints():
    values = pd.DataFrame({"b": [0.9], "a": np.array([0.1], dtype=np.float32)})
    assert em.check(em.MDP(LOOPS, {"a": "1/20", "b": "9/20"}), HALF, values=values)


@pytest.mark.parametrize("append", [False, True])
def test_a_column_in_the_index_is_read(append):
    table = rows_with(pd.Series([0.1, 0.9], dtype="float32"), probability=1)
    model = em.MDP.from_rows(table.set_index("reward", append=append))
    assert doubled(model) == [Rational(1, 10), Rational(9, 10)]


def test_a_standard_array_of_floats_is_not_widened():
    model = em.MDP.from_matrices([np.eye(2)], array.array("f", [0.1, 0.9]))
    assert doubled(model) == [Rational(1, 10), Rational(9, 10)]


@pytest.mark.parametrize(
    "rewards",
    [
        np.ma.array([5.0, 1.0], mask=[1, 0]),
        np.ma.array([5, 1], mask=[1, 0]),
        list(np.ma.array([5.0, 1.0], mask=[1, 0])),
        pd.Series({"a": None, "b": 1}, dtype="Int64"),
    ],
)
def test_a_missing_reward_is_refused(rewards):
    with pytest.raises(em.ExactMDPError, match="nan is not a finite number"):
        em.MarkovChain(np.eye(2), states=[*"ab"], rewards=rewards)


def test_the_headings_of_a_frame_are_not_taken_for_values():
    with pytest.raises(em.ExactMDPError, match="one column"):
        em.solve(em.MDP(LOOPS), HALF).steps(sweeps=1, initial=pd.DataFrame({7: [5, 6]}))


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(em.ExactMDPError):
        em.MDP.from_matrices([np.eye(2)], endless)
