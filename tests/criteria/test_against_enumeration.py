from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from oracles import enumeration as oracle
from oracles.generators import CRITERIA, UNIT, at_point, goals, p, parametric_tables, q, tables

import exactmdp as em

every_criterion = pytest.mark.parametrize("criterion", CRITERIA.values(), ids=CRITERIA)
inner = st.fractions(0, 1, max_denominator=12).filter(lambda x: 0 < x < 1)


def has_losing_loop(table):
    """Whether some policy loses reward on average in a class that avoids state 0."""
    kept = table | {0: {"a": (0, {0: 1})}}
    return any(gain < 0 for gain, _ in oracle.optimum(kept, em.Average(), "min"))


@every_criterion
@given(tables(), goals)
def test_solve_equals_enumeration_and_the_policy_attains_it(criterion, table, goal):
    try:
        solution = em.solve(oracle.build(table), criterion, goal=goal)
    except em.ExactMDPError as error:
        assert "no minimum" in str(error)
        assert type(criterion) is em.RewardTo and goal == "min" and has_losing_loop(table)
        return
    expected = oracle.optimum(table, criterion, goal)
    assert oracle.answer(solution) == expected
    assert oracle.policy_values(table, solution.policy, criterion) == expected
    assert oracle.answer(em.evaluate(oracle.build(table), solution.policy, criterion)) == expected


@every_criterion
@given(tables(rewards=(0, 0, 1, 2)), goals)
def test_optimal_actions_are_those_whose_q_is_best(criterion, table, goal):
    solution = em.solve(oracle.build(table), criterion, goal=goal)
    for s, actions in table.items():
        if isinstance(criterion, em.Average):
            tied = [
                a
                for a, (_, row) in actions.items()
                if sum(x * solution.gain[t] for t, x in row.items()) == solution.gain[s]
                and solution.q[s][a] == solution.bias[s]
            ]
        else:
            tied = [a for a in actions if solution.q[s, a] == solution.values[s]]
        assert list(solution.optimal_actions[s]) == tied
        assert solution.policy[s] in tied


@every_criterion
@given(tables())
def test_a_random_policy_is_its_mixed_chain(criterion, table):
    mixed = {
        s: {
            "a": (
                Fraction(sum(r for r, _ in own.values()), len(own)),
                {
                    t: Fraction(sum(row.get(t, 0) for _, row in own.values()), len(own))
                    for t in table
                },
            )
        }
        for s, own in table.items()
    }
    expected = oracle.policy_values(mixed, dict.fromkeys(table, "a"), criterion)
    assert oracle.answer(em.evaluate(oracle.build(table), "uniform", criterion)) == expected


@every_criterion
@given(parametric_tables(q), inner, inner)
def test_a_formula_at_a_point_is_the_numeric_value(criterion, table, x, y):
    policy = dict.fromkeys(table, "a")
    result = em.evaluate(oracle.build(table, assume=UNIT), policy, criterion)
    expected = oracle.policy_values(at_point(table, {p: x, q: y}), policy, criterion)
    assert oracle.answer(result, lambda v: oracle.plain(v.subs({p: x, q: y}))) == expected
    assert oracle.answer(result.at({p: x, q: y})) == expected


@given(tables(), goals)
def test_blackwell_is_best_in_every_laurent_term(table, goal):
    solution = em.solve(oracle.build(table), em.Blackwell(), goal=goal)
    count = len(table) + 2
    series = [
        list(zip(*oracle.laurent(*oracle.chain(table, policy), count)))
        for policy in oracle.policies(table)
    ]
    best = [(max if goal == "max" else min)(column) for column in zip(*series)]
    assert list(zip(*map(oracle.listing, solution.laurent(count - 2).values()))) == best

    def is_optimal(discount):
        criterion = em.Discounted(Fraction(discount))
        found = oracle.policy_values(table, solution.policy, criterion)
        return found == oracle.optimum(table, criterion, goal)

    threshold = Fraction(str(sympy.N(solution.threshold, 30)))
    assert is_optimal(threshold + Fraction(1, 10**9)) and is_optimal((threshold + 1) / 2)
    assert threshold == 0 or not is_optimal(threshold - Fraction(1, 10**9))


@given(tables(), st.integers(-1, 2))
def test_n_discount_optimality_is_best_up_to_its_term(table, order):
    solution = em.solve(oracle.build(table), em.Blackwell(order))
    series = [
        list(zip(*oracle.laurent(*oracle.chain(table, policy), order + 2)))
        for policy in [solution.policy, *oracle.policies(table)]
    ]
    assert series[0] == [max(column) for column in zip(*series)]
