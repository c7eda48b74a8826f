"""The operators P, R, S and T, CTL's A and E, and quantiles: which reduction each form takes."""

import math
from dataclasses import replace

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.text.printing import short_text
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Mask, Vector
from exactmdp.criteria.reward_to import RewardTo
from exactmdp.criteria.time_to import TimeTo
from exactmdp.criteria.total import Total
from exactmdp.properties.automata import Formula
from exactmdp.properties.operators import ANY_TIME, Checker, as_until
from exactmdp.properties.paths import (
    Spending,
    least_level,
    ltl_probability,
    ltl_reward,
    unit_of,
    until_within,
    with_free_moves,
)
from exactmdp.properties.scope import ModelScope
from exactmdp.statespace.syntax import (
    Budget,
    Conditional,
    Expression,
    Operation,
    PathFormula,
    Quantified,
    Quantile,
    Query,
    Window,
    refusal,
)
from exactmdp.statespace.terms import Term, as_scalars


def has_path(expression: Expression) -> bool:
    """Whether a temporal operator stands in it, outside any other operator's brackets."""
    if isinstance(expression, Operation):
        return any(map(has_path, expression.parts))
    return isinstance(expression, PathFormula)


def is_simple(path: Expression) -> bool:
    """Whether it is one temporal operator on conditions."""
    return isinstance(path, PathFormula) and not any(map(has_path, path.parts))


class _Translation:
    """LTL in negation normal form, with the states that meet each of its conditions."""

    def __init__(self, scope: ModelScope) -> None:
        self._scope, self.conditions = scope, [np.ones(scope.model.kernel.size, dtype=bool)]

    def __call__(self, item: Expression) -> Formula:
        if not has_path(item):
            return self._condition(self._scope.mask(item))
        parts = [*map(self, item.parts)]
        if isinstance(item, PathFormula):
            return self._temporal(item, parts)
        assert isinstance(item, Operation)
        if item.operators == ("!",):
            return parts[0].negated()
        if set(item.operators) == {"=>"}:
            return Formula("|", (*(part.negated() for part in parts[:-1]), parts[-1]))
        if item.operators == ("<=>",):
            neither = Formula("&", tuple(part.negated() for part in parts))
            return Formula("|", (Formula("&", tuple(parts)), neither))
        if set(item.operators) not in ({"&"}, {"|"}):
            raise refusal(item.line, f"{item.operators[0]} does not apply to a path formula")
        return Formula(item.operators[0], tuple(parts))

    def _condition(self, mask: Mask) -> Formula:
        for place, known in enumerate(self.conditions):
            if (is_negated := bool((known != mask).all())) or (known == mask).all():
                return Formula("state", condition=place, is_negated=is_negated)
        self.conditions.append(mask)
        return Formula("state", condition=len(self.conditions) - 1)

    def _temporal(self, path: PathFormula, parts: list[Formula]) -> Formula:
        operator, last, true = path.operator, parts[-1], Formula("state")
        if path.budgets or (path.window and (self._scope.model.is_continuous or operator == "X")):
            raise refusal(
                path.line, "in LTL, only F, G, U, W and R take a bound, and only on steps"
            )
        window, inner = self._scope.window(path.window), path.parts[0]
        if operator == "X":
            return Formula("X", (last,))
        is_twice = isinstance(inner, PathFormula) and operator + inner.operator in ("GF", "FG")
        if is_twice and is_simple(inner) and window == last.window == ANY_TIME:
            return replace(last.parts[-1], operator="GF" if operator == "G" else "FG")
        if operator == "W":
            parts = [Formula("|", (own, last)) for own in (parts[0].negated(), parts[0])]
        elif operator in "FG":
            parts = [true if operator == "F" else true.negated(), last]
        return Formula("U" if operator in "FU" else "R", tuple(parts), window=window)


def _spendings(scope: ModelScope, path: PathFormula) -> list[Spending]:
    scope.model.require_steps("a bound on a reward")
    found = []
    for budget in path.budgets:
        if not isinstance(level := scope.value(budget.parts[0], "int", "double"), fmpq):
            raise refusal(budget.line, "a bound on a reward must be a fraction; use --set")
        found.append(Spending(scope.rewards[budget], budget.relation, level))
    first, last = scope.window(path.window)
    steps = vectors.filled(len(scope.model.kernel.transitions.columns), ONE)
    found += [Spending(steps, ">=", fmpq(first))] if first else []
    return found + ([Spending(steps, "<=", fmpq(int(last)))] if last < math.inf else [])


def _probability(scope: ModelScope, checker: Checker, path: Expression, direction: int) -> Vector:
    if not has_path(path):
        return vectors.indicator(scope.mask(path))
    if not isinstance(path, PathFormula) or not is_simple(path):
        translation = _Translation(scope)
        return ltl_probability(checker, translation(path), translation.conditions, direction)
    operands = [*map(scope.mask, path.parts)]
    if path.operator == "X":
        if path.window or path.budgets:
            raise refusal(path.line, "X takes no bound")
        return checker.after_steps(checker.unpaid(), 1, vectors.indicator(operands[0]), direction)
    safe, targets, is_negated = as_until(path.operator, operands)
    direction = -direction if is_negated else direction
    if path.budgets:
        values = until_within(checker, safe, targets, _spendings(scope, path), direction)
    else:
        values = checker.until(safe, targets, scope.window(path.window), direction)
    return vectors.mapped(lambda p: ONE - p, values) if is_negated else values


def _conditional(scope: ModelScope, checker: Checker, both: Conditional) -> Vector:
    if not checker.model.kernel.is_chain or checker.model.has_intervals:
        raise refusal(both.line, "a conditional probability is only for chains without intervals")
    given = _probability(scope, checker, both.parts[1], 1)
    values = _probability(scope, checker, Operation(both.line, both.parts, ("&",)), 1).copy()
    for state in np.flatnonzero(checker.starts).tolist():
        if not scope.difference_sign(given[state], ZERO):
            name = checker.model.states[state]
            raise refusal(both.line, f"from {name}, the condition has probability 0")
        values[state] /= given[state]
    return values


def _reward(scope: ModelScope, checker: Checker, query: Query, direction: int) -> Vector:
    path, is_time = query.parts[0], query.letter == "T"
    rewards = checker.model.kernel.times if is_time else scope.rewards[query]
    if isinstance(path, PathFormula) and is_simple(path) and not path.budgets:
        match path.operator, path.window and path.window.relation:
            case "F", None:
                kind = TimeTo if is_time else RewardTo
                return checker.optimum(
                    kind(scope.mask(path.parts[0])), direction, checker.paying(rewards)
                )
            case "C", None:
                return checker.optimum(Total(), direction, checker.paying(rewards))
            case "C", "<=":
                return checker.accumulated(rewards, scope.window(path.window), direction)
            case "I", "=":
                return checker.instantaneous(rewards, scope.window(path.window), direction)
            case "S", None:
                return checker.long_run(rewards, direction)
    inside = scope.names.program.inside(path)
    if not has_path(path) or not path.parts or any(isinstance(x, Window) for x in inside):
        forms = "" if is_time else ", C<=k, C, I=k or S"
        raise refusal(path.line, f"{query.letter} takes F, U or X without bounds{forms}")
    translation = _Translation(scope)
    return ltl_reward(checker, translation(path), translation.conditions, rewards, direction)


def _posed(scope: ModelScope, query: Query) -> tuple[Checker, int]:
    """Which way nature pulls, and which way the policy."""
    letter, goal, relation, model = query.letter, query.goal, query.relation, scope.model
    if goal is None and relation is None and (model.has_intervals or not model.kernel.is_chain):
        cause = "intervals" if model.kernel.is_chain else "choices"
        raise refusal(query.line, f"the model has {cause}, so write {letter}min=? or {letter}max=?")
    # A bound must hold for every policy, so the one that is nearest to breaking it decides.
    direction = 1 if (goal == "max" if goal else relation in ("<", "<=")) else -1
    is_friendly = goal is None or model.kernel.is_chain
    if query.nature is not None:
        is_friendly = (query.nature == "max") == (direction > 0)
    return replace(scope.checker, is_friendly=is_friendly), direction


def query_values(scope: ModelScope, query: Query) -> Vector:
    (checker, direction), path = _posed(scope, query), query.parts[0]
    if isinstance(path, Conditional):
        if query.letter != "P":
            raise refusal(path.line, "only a probability can be conditional")
        return _conditional(scope, checker, path)
    if query.letter == "S":
        kernel = scope.model.kernel
        return checker.long_run(
            vectors.only(scope.mask(path)[kernel.owners], kernel.times), direction
        )
    if query.letter == "P":
        return _probability(scope, checker, path, direction)
    return _reward(scope, checker, query, direction)


def threshold(scope: ModelScope, query: Query) -> Term:
    bound = scope.numeric(query.parts[1])
    if query.letter in "PS" and bound.is_constant:
        value = as_scalars(bound.constant)[0]
        if isinstance(value, fmpq | float) and not 0 <= float(value) <= 1:
            raise refusal(
                query.line, f"the probability bound {short_text(value)} is outside [0, 1]"
            )
    return bound


def quantified(scope: ModelScope, formula: Quantified) -> Mask:
    model, path = scope.model, formula.parts[0]
    if model.has_intervals or (model.is_continuous and getattr(path, "window", None)):
        raise refusal(formula.line, "A and E take neither intervals nor bounds on time")
    checker = Checker(with_free_moves(model), scope.checker.order, None)
    values = _probability(scope, checker, path, -1 if formula.is_universal else 1)
    return vectors.mapped(bool, values, bool)


def quantile(scope: ModelScope, asked: Quantile) -> fmpq | float:
    query, model = asked.parts[0], scope.model
    path = query.parts[0] if isinstance(query, Query) and query.letter == "P" else query
    form = f'quantile({asked.name}, Pmax>=0.9 [F{{"cost"}}<={asked.name} target])'
    wrong = refusal(asked.line, f"a quantile takes one upper bound, as in {form}")
    if not (isinstance(query, Query) and isinstance(path, PathFormula) and is_simple(path)):
        raise wrong
    bounds: list[Budget | Window] = [*path.budgets, *filter(None, [path.window])]
    levels = [(own.relation, getattr(own.parts[0], "name", None)) for own in bounds]
    if (
        levels != [("<=", asked.name)]
        or path.operator not in "FU"
        or query.relation not in (">", ">=")
    ):
        raise wrong
    if model.require_steps("a quantile").names:  # it may have infinitely many pieces
        raise refusal(asked.line, f"a quantile needs a value for {model.names[0]}; use --set")
    if np.count_nonzero(scope.initial) > 1:
        raise refusal(asked.line, "a quantile needs one initial state; give a --start")
    (checker, direction), start = _posed(scope, query), int(scope.initial.argmax())
    safe, targets, _ = as_until(path.operator, [*map(scope.mask, path.parts)])
    steps = vectors.filled(len(model.kernel.transitions.columns), ONE)
    amounts, wanted = (
        scope.rewards.get(bounds[0], steps),
        as_scalars(threshold(scope, query).constant)[0],
    )
    needed, unit = int(query.relation == ">"), unit_of(amounts)

    def holds(level: fmpq) -> bool:
        values = until_within(checker, safe, targets, [Spending(amounts, "<=", level)], direction)
        return scope.difference_sign(values[start], wanted) >= needed

    spare = scope.difference_sign(checker.until(safe, targets, ANY_TIME, direction)[start], wanted)
    if spare < needed:
        return math.inf
    # The unbounded probability is attained, if at all, along paths with no cycle that costs.
    most = math.inf if spare else model.kernel.size * int((max(amounts) / unit).p)
    return least_level(holds, unit, most)
