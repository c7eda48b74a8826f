"""Paths that need a memory: LTL, and bounds on rewards. Each becomes reaching, in a product."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpz

from exactmdp.algebra.rationals import ONE, common_multiple
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.reach import Reach
from exactmdp.criteria.reward_to import RewardTo
from exactmdp.errors import NotApplicableError
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.products import (
    ACCEPTED,
    FIRST_OPEN,
    REJECTED,
    WithMemory,
    require_memory_size,
    with_memory,
)
from exactmdp.markov.reachability import can_reach
from exactmdp.markov.shortcuts import with_shortcuts_and_costs
from exactmdp.model.definition import Definition
from exactmdp.properties.automata import Automaton, Formula, accepting_states
from exactmdp.properties.operators import Checker
from exactmdp.solvers.nature import LOWER_ENDS_OF_ZERO


class Spending(NamedTuple):
    """A bound on a sum of rewards that are not negative."""

    amounts: Vector
    """By branch."""
    relation: str
    level: fmpq


def _in_product(
    checker: Checker, pairs: WithMemory, criterion: Criterion, direction: int
) -> Vector:
    """By the model's own states."""
    return checker.moved_to(pairs).optimum(criterion, direction, pairs.kernel)[pairs.entries]


def ltl_probability(
    checker: Checker, formula: Formula, conditions: Sequence[Mask], direction: int
) -> Vector:
    """The least chance of a formula is 1 less the greatest of its negation."""
    if checker.model.has_intervals and checker.model.vanishing.any():
        raise NotApplicableError(f"LTL is not supported here; {LOWER_ENDS_OF_ZERO}")
    if formula.lacks("R") or formula.lacks("U"):  # then the automaton alone decides
        is_turned = not formula.lacks("R")
    else:
        is_turned = direction < 0
    automaton = Automaton(formula.negated() if is_turned else formula, conditions)
    pairs = automaton.beside(checker.unpaid(), checker.starts)
    targets = Reach(accepting_states(automaton, pairs, conditions))
    values = _in_product(checker, pairs, targets, -direction if is_turned else direction)
    return vectors.mapped(lambda p: ONE - p, values) if is_turned else values


def ltl_reward(
    checker: Checker, formula: Formula, conditions: Sequence[Mask], rewards: Vector, direction: int
) -> Vector:
    """Until the formula is sure to hold."""
    if not formula.lacks("R"):
        raise NotApplicableError("a reward needs a co-safe formula, made with X, F and U")
    pairs = Automaton(formula, conditions, True).beside(checker.paying(rewards), checker.starts)
    return _in_product(checker, pairs, RewardTo(pairs.memories == ACCEPTED), direction)


def unit_of(amounts: Vector) -> fmpq:
    """The greatest number of which all are multiples."""
    table = vectors.distinct(amounts)[0]
    if not all(isinstance(amount, fmpq) and amount >= 0 for amount in table):
        raise NotApplicableError("a reward that is bounded must be a fraction, and not negative")
    scale = common_multiple(table) or fmpz(1)
    return fmpq(reduce(fmpz.gcd, ((amount * scale).p for amount in table), fmpz(0)) or 1, scale)


def _units(unit: fmpq, most: int, amount: fmpq) -> int:
    return min(int((amount / unit).p), most)


def until_within(
    checker: Checker, safe: Mask, targets: Mask, bounds: Sequence[Spending], direction: int
) -> Vector:
    """The memory counts each reward in its own unit, up to just past its bound."""
    checker.model.require_plain("a bound on a reward")
    kernel, tops, costs, is_upper = checker.unpaid(), list[int](), [], []
    for amounts, relation, level in bounds:
        unit = unit_of(amounts)
        whole = (level / unit).ceil() if relation in ("<", ">=") else (level / unit).floor() + 1
        tops.append(top := max(int(whole), 0))
        require_memory_size(kernel, 2 * math.prod(own + 1 for own in tops))
        costs.append(vectors.mapped(partial(_units, unit, top), amounts, np.int64))
        is_upper.append(relation in ("<", "<="))
    entries = np.arange(kernel.size)
    if found := with_shortcuts_and_costs(kernel, costs, checker.starts | targets | ~safe):
        short, costs = found
        checker, kernel, entries = checker.moved_to(short), short.kernel, short.entries
        safe, targets = safe[short.states], targets[short.states]
    shape, hopeful = [top + 1 for top in tops], can_reach(kernel, targets, safe[kernel.owners])

    def memory(counts: Sequence[Indices], states: Indices) -> Indices:
        full = np.array([count == top for count, top in zip(counts, tops)])
        is_over, is_enough = full[is_upper].any(axis=0), full[np.logical_not(is_upper)].all(axis=0)
        result = np.ravel_multi_index(tuple(counts), shape) + FIRST_OPEN
        result[~safe[states] | ~hopeful[states]] = REJECTED
        result[targets[states] & is_enough] = ACCEPTED
        result[is_over] = REJECTED
        return np.asarray(result)

    def update(memories: Indices, branches: Indices) -> Indices:
        before = np.unravel_index(memories - FIRST_OPEN, shape)
        counts = [
            np.minimum(own + cost[branches], top) for own, cost, top in zip(before, costs, tops)
        ]
        return memory(counts, kernel.transitions.columns[branches])

    first = memory([np.zeros(kernel.size, dtype=np.int64)] * len(tops), np.arange(kernel.size))
    pairs = with_memory(kernel, update, first, checker.starts)
    return _in_product(checker, pairs, Reach(pairs.memories == ACCEPTED), direction)[entries]


def least_level(holds: Callable[[fmpq], bool], unit: fmpq, most: float) -> fmpq | float:
    """The least multiple of the unit at which something holds that then goes on holding."""
    low, high = -1, 0
    while not holds(unit * high):
        if high >= most:
            return math.inf
        low, high = high, int(min(2 * high + 1, most))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(unit * middle) else (middle, high)
    return unit * high


def with_free_moves(model: Definition) -> Definition:
    """Each branch is a choice, so that some path satisfies a formula if some policy does."""
    kernel = model.kernel
    count = len(targets := kernel.transitions.columns)
    moves = Sparse(np.arange(count + 1), targets, vectors.filled(count, ONE), kernel.size)
    free = Kernel(kernel.transitions.starts[kernel.choice_starts], moves, vectors.filled(count))
    return replace(
        model.with_one_reward(),
        kernel=free,
        actions=model.actions[kernel.transitions.rows],
        is_continuous=False,
        reward_rates=None,
    )
