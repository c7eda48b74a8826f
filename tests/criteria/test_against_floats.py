from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from oracles import enumeration as oracle
from oracles.generators import goals, random_table, tables
from scipy.optimize import linprog

import exactmdp as em


def as_floats(table):
    pairs = [(s, a) for s in table for a in table[s]]
    matrix = np.array([[float(table[s][a][1].get(t, 0)) for t in table] for s, a in pairs])
    own = np.eye(len(table))[[s for s, _ in pairs]]
    return pairs, matrix, own, np.array([float(table[s][a][0]) for s, a in pairs])


def floats(values):
    return np.array([float(value) for value in values.values()])


def value_iteration(table, discount, sweeps):
    _, matrix, own, rewards = as_floats(table)
    values = np.zeros(len(table))
    for _ in range(sweeps):
        values = np.where(own.T > 0, rewards + discount * matrix @ values, -np.inf).max(axis=1)
    return values


@given(tables(most=6))
def test_value_iteration_and_numpy_agree(table):
    solution = em.solve(oracle.build(table), em.Discounted("4/5"))
    assert floats(solution.values) == pytest.approx(value_iteration(table, 0.8, 150), abs=1e-9)
    matrix, rewards = (np.array(part, dtype=float) for part in oracle.chain(table, solution.policy))
    direct = np.linalg.solve(np.eye(len(table)) - 0.8 * matrix, rewards)
    assert floats(solution.values) == pytest.approx(direct, abs=1e-9)


@pytest.mark.parametrize("size", [70, 250])
def test_large_models_agree_with_value_iteration(size):
    table = random_table(size, seed=size)
    model = oracle.build(table)
    found = em.solve(model, em.Discounted("9/10"))
    assert floats(found.values) == pytest.approx(value_iteration(table, 0.9, 300))
    average = em.solve(model, em.Average())
    late = value_iteration(table, 1, 301)
    assert floats(average.gain) == pytest.approx(late - value_iteration(table, 1, 300))
    assert floats(average.bias) - floats(average.bias)[0] == pytest.approx(late - late[0], abs=1e-6)
    assert floats(em.solve(model, em.FiniteHorizon(301)).values) == pytest.approx(late)


@pytest.mark.parametrize("criterion", [em.Average(), em.Discounted(Fraction(3, 4))], ids=str)
@given(tables(most=5), goals)
def test_linear_programs_are_solved(criterion, table, goal):
    program = em.linear_program(oracle.build(table), criterion, goal=goal)
    pairs, matrix, own, rewards = as_floats(table)
    sign, size, average = (1 if goal == "max" else -1), len(table), criterion == em.Average()
    left = np.hstack([own - matrix, np.ones((len(pairs), 1))]) if average else own - 0.75 * matrix
    cost = [0] * size + [1] if average else [1 / size] * size
    found = linprog(sign * np.array(cost), -sign * left, -sign * rewards, bounds=(None, None))
    assert float(program.value) == pytest.approx(sign * found.fun, abs=1e-7)

    point = {program.variables[s]: program.primal[s] for s in table}
    if average:
        point[program.objective] = program.value
    assert program.objective.subs(point) == program.value
    assert all(constraint.subs(point) for constraint in program.constraints.values())
    dual = {pair: program.dual[pair] for pair in pairs}
    assert min(dual.values()) >= 0
    assert sum(x * table[s][a][0] for (s, a), x in dual.items()) == program.value
    assert sum(dual.values()) == (1 if average else 4)
    for t in table:
        arriving = sum(x * table[s][a][1].get(t, 0) for (s, a), x in dual.items())
        expected = arriving if average else Fraction(1, size) + criterion.discount * arriving
        assert sum(program.dual[t].values()) == expected


@pytest.mark.parametrize("goal", ["max", "min"])
@pytest.mark.parametrize(
    "criterion",
    [
        em.Discounted("1/2"),
        em.Discounted(1 - Fraction(1, 10**20)),
        em.Average(),
        em.TimeTo([0]),
        em.Reach([0]),
    ],
    ids=str,
)
def test_ties_that_floats_cannot_see_are_decided_exactly(criterion, goal):
    size = 510 if criterion == em.Discounted("1/2") else 45
    table, tiny = random_table(size, actions=1, successors=2, seed=4), Fraction(1, 10**30)
    for state, own in table.items():
        reward, row = own[0]
        (a, x), (b, y) = row.items()
        own[1] = reward + tiny * (-1) ** state, row
        own[2] = reward, {a: x - tiny, b: y + tiny}
    assert em.verify(em.certificate(em.solve(oracle.build(table), criterion, goal=goal))).valid
