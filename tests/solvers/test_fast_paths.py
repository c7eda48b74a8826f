"""What saves work on large models, against the plain computation."""

import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpz
from hypothesis import given
from hypothesis import strategies as st
from oracles import enumeration as oracle
from oracles.generators import CRITERIA, goals, random_table, tables

import exactmdp as em
from exactmdp.algebra.rationals import ONE, sign
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.denominators import LowestTerms, OverDenominator
from exactmdp.linear import systems
from exactmdp.markov import reachability
from exactmdp.model.mdp import definition_of
from exactmdp.solvers import levels, pruning, travel_bounds, warm_start
from exactmdp.solvers.backward_induction import steps_back, values_over_steps
from exactmdp.solvers.outcomes import Search

TINY = Fraction(1, 10**30)
ROWS = [[1], [1], [1], [Fraction(1, 3), Fraction(2, 3)], [TINY, 1 - TINY]]
HARD_TABLES = tables(ROWS, rewards=(0, 0, 1, 1, 2, TINY, 1 + TINY**2), most=5)
seeds = st.integers(0, 10**6)


@pytest.fixture
def as_if_large(monkeypatch):
    for module, names in [
        (systems, ["SMALLEST_LUMPED", "LARGEST_UNSPLIT", "LARGEST_DENSE"]),
        (pruning, ["_FEWEST_CHOICES"]),
        (levels, ["_FEWEST_GROUPED"]),
        (warm_start, ["SMALLEST_PROPOSED", "_SMALLEST_REFINED"]),
        (travel_bounds, ["SMALLEST_PROPOSED"]),
    ]:
        for name in names:
            monkeypatch.setattr(module, name, 1)
    monkeypatch.setattr(pruning, "_LONG_BITS", 2)


@pytest.mark.parametrize(
    "criterion", [*CRITERIA.values(), em.Discounted(1 - Fraction(1, 10**20))], ids=str
)
@given(HARD_TABLES, goals)
def test_the_methods_for_large_models_equal_enumeration(as_if_large, criterion, table, goal):
    solution = em.solve(oracle.build(table), criterion, goal=goal)
    expected = oracle.optimum(table, criterion, goal)
    assert oracle.answer(solution) == expected
    assert oracle.policy_values(table, solution.policy, criterion) == expected
    if "bias" not in criterion.quantities:
        for s, actions in table.items():
            tied = [a for a in actions if solution.q[s, a] == solution.values[s]]
            assert list(solution.optimal_actions[s]) == tied


@given(HARD_TABLES)
def test_bounded_diameters_equal_enumeration(as_if_large, table):
    times = [time for t in table for time in oracle.optimum(table, em.TimeTo([t]), "min")]
    assert oracle.plain(em.diameter(oracle.build(table))) == max(times)


@given(seeds, st.sampled_from([1, -1]), st.sampled_from([-300, 0, 300]), st.sampled_from([1, -7]))
def test_short_integers_rule_out_only_what_is_worse(seed, direction, exponent, denominator):
    """The rewards are shifted so that each advantage is a chosen one, from 0 to large."""
    kernel = oracle.build(random_table(20, seed=seed))._definition.kernel
    size, choices = fmpq(2) ** exponent, np.arange(kernel.choice_count)
    values = vectors.vector(size * fmpq(3**200 * (s - 9) + seed, 7**113 + s) for s in range(20))
    chosen = vectors.vector(size * (c % 3 - 1) / 2 ** (112 + c // 3) for c in choices.tolist())
    chosen[:6] *= 2**60
    discount, offset = fmpq(seed % 7 + 1, 7), values[::-1]
    rewards = chosen + (values + offset)[kernel.owners] - kernel.transitions.dot(values) * discount
    level = levels.Level(values * denominator, rewards, discount, offset, fmpq(denominator))
    worse = pruning.surely_worse(level, kernel, choices, direction)
    assert {sign(advantage) for advantage in chosen[worse]} == {-direction}


def test_choices_that_differ_only_in_their_states_gain_are_not_alike(as_if_large):
    rows = {"stay": {0: 1}, "leave": {1: 1}}
    kernel = em.MDP({0: rows, 1: rows}, None)._definition.kernel
    level = levels.Level(vectors.filled(2), offset=vectors.vector([fmpq(1), fmpq(2)]))
    assert len(level.alike(kernel, np.arange(4))[0]) == 2


def test_a_probability_that_rounds_to_one_does_not_crash_the_floating_solver():
    """In a process of its own, whose fresh memory holds rubbish where the C library allows."""
    program = """
import random
import exactmdp as em

def row(s):
    if pick(2):
        return {s: "1 - 1e-30", s + 1: "1e-30"}
    return {s + 1: "1/2", pick(s + 1): "1/2"}

for seed in range(8):
    pick = random.Random(seed).randrange
    model = em.MDP({s: {a: row(s) for a in "ab"} for s in range(30)}, None, terminal=[30])
    best = em.solve(model, em.TimeTo([30]))
    print(all(min(best.q[s].values()) == best.values[s] for s in range(30)))
"""
    environment = os.environ | {"MALLOC_PERTURB_": "165"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert done.stdout.split() == [b"True"] * 8


def test_floats_go_on_while_the_policy_changes():
    """Far from the reward every change is tiny, but each exact round would mend just one state."""
    moves = {s: {"back": max(s - 1, 0), "go": s + 1} for s in range(600)}
    model, trace = em.MDP(moves, {599: {"go": 1}}, terminal=[600]), []
    best = em.Discounted("9/10").optimise(model._definition, Search(trace=trace))
    assert best.values[0] == fmpq(9, 10) ** 599
    assert len(trace) == 1


def test_choices_are_not_taken_for_alike_on_a_hash_collision(as_if_large, monkeypatch):
    table = random_table(12, seed=3)
    expected = dict(em.solve(oracle.build(table), em.Discounted("9/10")).optimal_actions)
    monkeypatch.setattr(
        indexing, "hashed", lambda columns: np.zeros(len(columns[0]), dtype=np.int64)
    )
    monkeypatch.setattr(warm_start, "SMALLEST_PROPOSED", 100)
    assert dict(em.solve(oracle.build(table), em.Discounted("9/10")).optimal_actions) == expected


@given(HARD_TABLES, st.integers(0, 9), st.sampled_from([1, -1]), st.sampled_from([0, 12, 1000]))
def test_values_of_wanted_states_over_steps(monkeypatch, table, steps, direction, room):
    monkeypatch.setattr(reachability, "_MOST_LAYER_BYTES", room)
    kernel, search = oracle.build(table)._definition.kernel, Search(direction)
    final = vectors.indicator(vectors.marked(kernel.size, -1)) * fmpq(-2, 3)
    found = values_over_steps(kernel, steps, final, search, vectors.marked(kernel.size, 0))
    every = [final, *(step.values() for step in steps_back(kernel, steps, ONE, final, search))]
    assert found.values[0] == every[-1][0]


@pytest.mark.parametrize("sign_below", [1, -1])
def test_many_values_are_read_in_lowest_terms(sign_below):
    shared = fmpz(2) ** 127 - 1
    bottom = fmpq(sign_below * 2**9 * 3**700 * shared)
    tops = [0, fmpq(5, 3), -(7**600), 2**12, 2**3 * 11**500, 3**699, -shared * 5, bottom * 4] * 3
    values = OverDenominator(vectors.vector(map(fmpq, tops)), bottom)
    read = [values.for_output(index) for index in range(len(tops))]
    assert [(x.p, x.q, str(x)) for x in read] == [(x.p, x.q, str(x)) for x in values]
    assert isinstance(read[-2], LowestTerms) == (sign_below > 0)


@given(HARD_TABLES)
def test_swept_bounds_lie_above_the_travel_times(table):
    kernel = definition_of(oracle.build(table), "a test").kernel
    bounds = travel_bounds._swept_bounds(kernel, kernel.transitions.to_scipy())
    for target, bound in zip(table, bounds.tolist()):
        worst = max(oracle.optimum(table, em.TimeTo([target]), "min"))
        assert bound == float("inf") or Fraction(bound) >= worst * travel_bounds._UNIT


@given(HARD_TABLES)
def test_the_bound_of_a_policy_lies_above_its_travel_times(table):
    kernel = definition_of(oracle.build(table), "a test").kernel
    policy = {state: next(iter(actions)) for state, actions in table.items()}
    for place, target in enumerate(table):
        chain = kernel.transitions.to_scipy()[kernel.choice_starts[:-1]]
        bound = travel_bounds._policy_bound(chain, place, travel_bounds._rounding(kernel))
        worst = max(oracle.policy_values(table, policy, em.TimeTo([target])))
        assert bound == float("inf") or Fraction(bound) >= worst * travel_bounds._UNIT
        assert worst > 1000 or bound <= (worst + 1) * travel_bounds._UNIT
