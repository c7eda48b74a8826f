"""Corridors and ladders, on which work must not grow with a round for each state."""

import numpy as np
import pytest
from hypothesis import given
from oracles import enumeration as oracle
from oracles.generators import tables
from sympy import Rational

import exactmdp as em
from exactmdp.markov import reachability
from exactmdp.progress import reporting_to
from exactmdp.solvers import policy_iteration

STAY, RIGHT = "[stay] true -> true;", "[right] x<N -> (x'=x+1);"
BET = "[bet] x>0 & x<N -> 1/2:(x'=x+1) + 1/2:(x'=x-1);"
N = 3000


def line(write, commands, rewards, extra=""):
    text = f"""mdp const int N = {N}; module m x:[0..N] init 1; {extra} {commands} endmodule
        rewards {rewards} endrewards label "end" = x=N;"""
    return em.load(write("line.prism", text))


@pytest.mark.parametrize(
    ("commands", "rewards", "criterion", "value"),
    [
        (STAY + RIGHT, "x=N:1;", em.Discounted("1/2"), Rational(1, 2) ** (N - 2)),
        (STAY + RIGHT, "x<N:-1;", em.Discounted("1/2"), Rational(1, 2) ** (N - 2) - 2),
        (STAY + RIGHT, "x=N:1;", em.Average(), 1),
        (STAY + RIGHT, "x<N:-1; [right] true:-1/100;", em.Total(), Rational(101, 100) * (1 - N)),
        (STAY + BET, "x=N:1;", em.Blackwell(), Rational(1, N)),
        (STAY + BET, "x=N:1;", em.Reach("end"), Rational(1, N)),
    ],
)
def test_few_rounds_whatever_the_length(write, commands, rewards, criterion, value):
    model, stages = line(write, commands, rewards), []
    with reporting_to(stages.append):
        assert em.solve(model, criterion).start_value == value
    assert sum(stage.startswith("policy iteration") for stage in stages) <= 4
    assert sum(stage.startswith("proposing") for stage in stages) <= 30


def test_a_boundary_that_would_creep(write):
    cash = "[cash] x>0 & x<N -> x*(2*N-x)/(2*N*N):(x'=N) + 1-x*(2*N-x)/(2*N*N):(x'=0);"
    model, stages = line(write, cash + BET, "x=N:1;"), []
    with reporting_to(stages.append):
        assert em.solve(model, em.Average()).start_value == Rational(1, N)
    assert sum(stage.startswith("policy iteration") for stage in stages) <= 15


def test_ties_that_last_are_seen_on_a_long_ladder():
    rows = [((a, n), b, (b, n + 1), 1, 0) for n in range(1000) for a in "xy" for b in "xy"]
    model, stages = em.MDP.from_rows(rows + [((a, 1000), a, (a, 1000), 1, 1) for a in "xy"]), []
    with reporting_to(stages.append):
        assert em.solve(model, em.Blackwell()).optimal_actions["x", 0] == ("x", "y")
    assert sum(stage.startswith("Laurent") for stage in stages) <= 3


def test_a_ladder_of_end_components(write):
    model, stages = line(write, "[turn] true -> (y'=!y);" + BET, "", "y:bool;"), []
    with reporting_to(stages.append):
        assert len(em.classify(model).end_components) == N + 1
    assert stages.count("finding end components") <= 10
    assert em.solve(model, em.Reach("end")).start_value == Rational(1, N)


@given(tables(most=7, rewards=(0, 0, 1, -1)))
def test_the_shortcuts_change_no_answer(monkeypatch, table):
    model = oracle.build(table)
    criteria = [em.Discounted("9/10"), em.Average(), em.Total(), em.Reach(0), em.TimeTo(0)]

    def answers():
        found = [em.solve(model, c, goal=goal) for c in criteria for goal in ("max", "min")]
        for best in found:
            assert em.evaluate(model, best.policy, best.criterion).values == best.values
        bias = em.solve(model, em.Blackwell()).laurent(2)
        return (
            [np.array(best.values, object).tolist() for best in found],
            bias,
            em.classify(model).end_components,
        )

    plain = answers()
    with monkeypatch.context() as patch:
        patch.setattr(policy_iteration, "_SMALLEST_PROPAGATED", 0)
        patch.setattr(policy_iteration, "_ROUNDS_BEFORE_PROPAGATING", 0)
        patch.setattr(policy_iteration, "_LEAP_ROUNDS", (2,))
        patch.setattr(reachability, "_PLAIN_ROUNDS", 0)
        assert answers() == plain
