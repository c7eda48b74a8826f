"""Answers by enumerating policies, from the definitions. Shares no code with the product.

A table maps state to action to (reward, {next state: probability}); states are 0, 1, ...
"""

import math
from fractions import Fraction
from itertools import product

import sympy
from flint import fmpq, fmpq_mat

import exactmdp as em


def build(table, **options):
    return em.MDP(
        {s: {a: row for a, (_, row) in actions.items()} for s, actions in table.items()},
        {s: {a: r for a, (r, _) in actions.items()} for s, actions in table.items()},
        **options,
    )


def plain(value):
    if value in (sympy.oo, -sympy.oo):
        return float(value)
    assert value.is_Rational, value
    return Fraction(value.p, value.q)


def listing(values):
    return [plain(value) for value in values.values()]


def policies(table):
    return [dict(zip(table, actions)) for actions in product(*table.values())]


def chain(table, policy):
    rows = [table[s][policy[s]] for s in table]
    return [[Fraction(row.get(t, 0)) for t in table] for _, row in rows], [r for r, _ in rows]


def some_solution(rows):
    """Of a consistent augmented system, with its free unknowns set to 0."""
    exact = fmpq_mat([[fmpq(x.numerator, x.denominator) for x in row] for row in rows])
    reduced, rank = exact.rref()
    solution = [Fraction(0)] * (len(rows[0]) - 1)
    for row in reduced.tolist()[:rank]:
        solution[next(i for i, x in enumerate(row) if x)] = Fraction(int(row[-1].p), int(row[-1].q))
    return solution


def identity_minus(matrix, factor=1):
    return [[(i == j) - factor * p for j, p in enumerate(row)] for i, row in enumerate(matrix)]


def laurent(matrix, rewards, count):
    """The first terms, from (I - P) y(n) + y(n - 1) = 0, with r on the right for n = 0."""
    size, rows = len(matrix), []
    for term in range(count + 1):
        for i, own in enumerate(identity_minus(matrix)):
            row = [0] * (size * (count + 1)) + [rewards[i] if term == 1 else 0]
            row[term * size : (term + 1) * size] = own
            if term:
                row[(term - 1) * size + i] = 1
            rows.append(row)
    solution = some_solution(rows)
    return [solution[term * size : (term + 1) * size] for term in range(count)]


def stopped(matrix, rewards, targets):
    matrix = [
        [int(i == j) for j in range(len(r))] if i in targets else r for i, r in enumerate(matrix)
    ]
    reach = laurent(matrix, [int(i in targets) for i in range(len(matrix))], 1)[0]
    earned = laurent(matrix, [0 if i in targets else r for i, r in enumerate(rewards)], 2)[1]
    return reach, [x if p == 1 else math.inf for p, x in zip(reach, earned)]


def induct(table, criterion, choose):
    values = [Fraction((criterion.terminal_rewards or {}).get(s, 0)) for s in table]
    for step in reversed(range(criterion.steps)):
        worth = [
            {
                a: r + Fraction(criterion.discount) * sum(p * values[t] for t, p in row.items())
                for a, (r, row) in table[s].items()
            }
            for s in table
        ]
        values = [choose(step, s, worth[s]) for s in table]
    return values


def policy_values(table, policy, criterion):
    """By state, something that compares as the criterion does."""
    if isinstance(criterion, em.FiniteHorizon):
        steps = getattr(policy, "steps", [policy] * criterion.steps)
        return induct(table, criterion, lambda step, s, worth: worth[steps[step][s]])
    matrix, rewards = chain(table, policy)
    if isinstance(criterion, em.Discounted):
        system = identity_minus(matrix, Fraction(criterion.discount))
        return some_solution([[*row, r] for row, r in zip(system, rewards)])
    if isinstance(criterion, em.Average):
        return list(zip(*laurent(matrix, rewards, 2)))
    if isinstance(criterion, em.Total):
        return [g * math.inf if g else h for g, h in zip(*laurent(matrix, rewards, 2))]
    if isinstance(criterion, em.TimeTo):
        rewards = [1] * len(rewards)
    reach, earned = stopped(matrix, rewards, criterion.targets)
    return reach if isinstance(criterion, em.Reach) else earned


def optimum(table, criterion, goal):
    best = max if goal == "max" else min
    if isinstance(criterion, em.FiniteHorizon):
        return induct(table, criterion, lambda step, s, worth: best(worth.values()))
    every = [policy_values(table, policy, criterion) for policy in policies(table)]
    return [best(column) for column in zip(*every)]


def answer(result, convert=plain):
    values = [convert(value) for value in result.values.values()]
    if isinstance(result.criterion, em.Average):
        return list(zip(values, map(convert, result.bias.values())))
    return values
