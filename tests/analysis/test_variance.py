"""The spread of a return, against published answers and the enumeration of paths."""

import random
from collections import Counter
from fractions import Fraction

import pytest
import sympy as sp

import exactmdp as em

R = sp.Rational


def test_steps_to_absorption():
    chain = em.MarkovChain([["3/4", "1/4", 0], ["1/2", "1/4", "1/4"], [0, 0, 1]])
    assert [*em.evaluate(chain, None, em.TimeTo([2])).variance.values()] == [208, 196, 0]


def test_a_fair_walk():
    walk = em.MarkovChain({s: {s - 1: "1/2", s + 1: "1/2"} for s in (1, 2, 3)}, terminal=[0, 4])
    assert sp.Matrix([[3, 2, 1], [2, 4, 2], [1, 2, 3]]) / 2 == walk.canonical_form().N
    assert [em.solve(walk, em.TimeTo([0, 4])).variance[s] for s in (1, 2, 3)] == [8, 8, 8]
    assert em.solve(walk, em.Reach([4])).variance[1] == R(3, 16)


def test_repair():
    found = em.solve(em.examples.repair(), em.Discounted("9/10")).variance
    assert [*found.values()] == [R(x, 25097347) for x in (1432100000, 1062286128, 1160001000)]


def test_the_asymptotic_variance_of_two_states():
    a, b = sp.symbols("a b")
    found = em.solve(em.examples.weather("a", "b"), em.Average()).variance["dry"]
    assert sp.cancel(found - a * b * (2 - a - b) / (a + b) ** 3) == 0


@pytest.mark.parametrize("seed", range(8))
def test_a_horizon_matches_the_enumeration_of_paths(seed):
    rng, half, weights = random.Random(seed), Fraction(1, 2), {"a": R(1, 4), "b": R(3, 4)}
    rows = [
        (s, a, rng.randrange(3), p, rng.randint(-2, 2))
        for s in range(3)
        for a in "ab"
        for p in (Fraction(1, 3), Fraction(2, 3))
    ]
    paths = [(0, 1, 0)]
    for step in range(3):
        paths = [
            (t, chance * p * weights[a], total + r * half**step)
            for state, chance, total in paths
            for s, a, t, p, r in rows
            if s == state
        ]
    law = Counter()
    for _, chance, total in paths:
        law[R(total)] += chance
    policy = dict.fromkeys(range(3), weights)
    found = em.evaluate(em.MDP.from_rows(rows), policy, em.FiniteHorizon(3, half))
    assert found.distribution(0) == law
    assert found.variance[0] == sum(p * x**2 for x, p in law.items()) - found.values[0] ** 2
    endless = em.evaluate(em.MDP.from_rows(rows), policy, em.Discounted(half))
    long = em.evaluate(em.MDP.from_rows(rows), policy, em.FiniteHorizon(40, half))
    assert float(endless.variance[0]) == pytest.approx(float(long.variance[0]))


def test_a_variance_that_is_not_decided_is_nan():
    swinging = em.MarkovChain({0: 1, 1: 0}, rewards={0: 1, 1: -1})
    assert em.solve(swinging, em.Total()).variance[0] is sp.nan
    fork = em.MarkovChain({0: {1: "1/2", 2: "1/2"}, 1: 1, 2: 2}, rewards={1: "x", 2: 1})
    found = em.evaluate(fork, None, em.Average())
    assert [own.variance[0] for own in (found, found.at({"x": 1}), found.at({"x": 2}))] == [
        sp.nan,
        0,
        sp.oo,
    ]


def test_returns_that_round_alike_stay_apart(command, write):
    text = "from,to,probability,reward\ns,s,1/2,1000\ns,s,1/2,1001\n"
    found = command("solve", write("m.csv", text), "--horizon 1 --returns-from s --digits 2 --json")
    assert found["distribution"] == {"1000": "0.50", "1001": "0.50"}
