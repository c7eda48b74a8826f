"""The value of a property's formulas in every state of a model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.extended import weighted_total
from exactmdp.algebra.rationals import ZERO, sign
from exactmdp.algebra.real.limits import compare_extended
from exactmdp.algebra.real.order import Order
from exactmdp.algebra.scalars import RationalFunction, Scalar, denominator, numerator
from exactmdp.algebra.simplification import simplified
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Mask, Vector
from exactmdp.criteria.horizon import MAX_STEPS
from exactmdp.criteria.reward_to import RewardTo
from exactmdp.criteria.time_to import TimeTo
from exactmdp.criteria.total import Total
from exactmdp.errors import NotApplicableError, unknown_name
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import substituted_vector
from exactmdp.model.parameters import Values
from exactmdp.properties.objectives import Objective, multi
from exactmdp.properties.operators import ANY_TIME, Checker, Steps
from exactmdp.properties.time_bounds import ContinuousChecker
from exactmdp.solvers.outcomes import Margin
from exactmdp.statespace.layout import Keys, places_in
from exactmdp.statespace.scope import Names, Scope
from exactmdp.statespace.syntax import (
    Expression,
    Filter,
    Label,
    Multi,
    Name,
    PathFormula,
    Query,
    Window,
    refusal,
)
from exactmdp.statespace.terms import Frame, Term, as_scalars, literal

_NUMERIC_FILTERS = ("min", "max", "argmin", "argmax", "sum", "avg")
_LOGICAL_FILTERS = ("count", "forall", "exists")
_FILTERS = (*_NUMERIC_FILTERS, "first", "state", *_LOGICAL_FILTERS)


class Evaluator(Scope):
    """`rewards` has the vector of each R query, and `values` are put into the constants in turn."""

    def __init__(
        self,
        top: Expression,
        model: Definition,
        names: Names,
        keys: Keys,
        rewards: Mapping[Query, Vector],
        values: Sequence[Values],
        order: Order,
    ) -> None:
        super().__init__(names)
        self.model, self._rewards, self._values = model, rewards, values
        self.initial = model.labels.get("init", np.ones(model.kernel.size, dtype=bool))
        if model.start is not None:
            self.initial = vectors.marked(model.kernel.size, model.start.columns)
        queries = [item for item in names.program.inside(top) if isinstance(item, Query)]
        kind = ContinuousChecker if model.is_continuous else Checker
        self.checker = kind(model, order, self.initial if queries == [top] else None)
        self.frame = Frame(keys)
        self._plain = Scope(self.names)  # constants are shared, so they never depend on the point
        self._labels: dict[str, Term] = {}

    def name(self, expression: Name) -> Term:
        term = super().name(expression)
        if term.type != "double" or not term.is_constant:
            return term
        value = reduce(substituted_vector, self._values, as_scalars(term.constant))
        return Term("double", lambda _: value)

    def difference_sign(self, left: Any, right: Any) -> int:
        if isinstance(left, float) or isinstance(right, float):
            return compare_extended(*(x if isinstance(x, float) else ZERO for x in (left, right)))
        if isinstance(gap := left - right, Analytic):
            return 0 if left is right else gap.sign()
        if isinstance(gap, RationalFunction):
            self.checker.margins.append(Margin(numerator(gap), denominator(gap)))
        return sign(self.checker.order.measure(gap))

    def dividing_by(self, value: Any) -> None:
        if isinstance(value, RationalFunction) and not self.difference_sign(value, ZERO):
            raise ZeroDivisionError

    def _column(self, type: str, values: Vector) -> Term:
        keys = self.frame.keys

        def compute(frame: Frame) -> Vector:
            return values if frame.keys is keys else values[places_in(keys, frame.keys)]

        return Term(type, compute, by_state=True)

    def mask(self, expression: Expression) -> Mask:
        return self.frame.full(self.condition(expression))

    def state_formula(self, expression: Expression) -> Term:
        if isinstance(expression, Label):
            return self._label(expression)
        if isinstance(expression, Filter):
            return self._filter(expression)
        if isinstance(expression, Multi):
            raise refusal(expression.line, "multi must be the whole property")
        if not isinstance(expression, Query):
            raise refusal(
                expression.line,
                "LTL formulas, with one temporal operator inside another or inside a "
                "condition, are not supported",
            )
        letter, goal, relation = expression.letter, expression.goal, expression.relation
        if goal is None and relation is None and not self.model.kernel.is_chain:
            raise refusal(
                expression.line, f"the model has choices, so write {letter}min=? or {letter}max=?"
            )
        if goal is None and relation is None and self.model.has_intervals:
            raise refusal(
                expression.line, f"the model has intervals, so write {letter}min=? or {letter}max=?"
            )
        # A bound must hold for every policy, so the one that is nearest to breaking it decides.
        direction = (1 if goal == "max" else -1) if goal else (1 if relation in ("<", "<=") else -1)
        values = self._column("double", self._query(expression, direction))
        if relation is None:
            return values
        return self.compared(values, relation, self.numeric(expression.parts[1]), expression.line)

    def _label(self, expression: Label) -> Term:
        name, model, written = expression.name, self.model, self.names.program.labels
        if name not in self._labels:
            if name in model.labels:
                self._labels[name] = self._column("bool", model.labels[name])
            elif name in written:
                with self._defining(f'"{name}"', expression.line):
                    self._labels[name] = self.condition(written[name])
            elif isinstance(model.states, tuple) and model.lookup(name) is not None:
                self._labels[name] = self._column("bool", model.select(name))
            else:
                known = [*model.labels, *written, *(() if self.names.variables else model.states)]
                raise refusal(expression.line, unknown_name("label", name, known))
        return self._labels[name]

    def _window(self, window: Window | None) -> Steps:
        if window is None:
            return ANY_TIME
        if self.model.is_continuous:
            times: Steps = self._times(window)
            return times
        self.model.require_steps("a bound on steps")
        steps = [int(self.value(part, "int").p) for part in window.parts]
        if not 0 <= min(steps) <= max(steps) <= MAX_STEPS:
            raise refusal(window.line, f"a bound on steps must lie between 0 and {MAX_STEPS:,}")
        k = steps[0]
        spans = {"<=": (0, k), "<": (0, k - 1), ">=": (k, math.inf), ">": (k + 1, math.inf)}
        return spans.get(window.relation, (k, steps[-1]))

    def _times(self, window: Window) -> Any:
        times = [self.value(part, "int", "double") for part in window.parts]
        if names := parameters_in(times):
            raise refusal(window.line, f"a bound on time needs a value for {names[0]}; use --set")
        if not all(isinstance(t, fmpq) and t >= 0 for t in times) or times[0] > times[-1]:
            raise refusal(window.line, "a bound on time must be a number, 0 or more, and ascend")
        if window.relation in ("<", ">") and not times[0]:
            raise refusal(window.line, f"write {window.relation}=0, or a time above 0")
        spans = {"<": (ZERO, times[0]), ">": (times[0], math.inf)}
        return spans.get(window.relation.rstrip("="), (times[0], times[-1]))

    def _query(self, query: Query, direction: int) -> Vector:
        letter = query.letter
        path = query.parts[0]
        is_friendly = query.goal is None or self.model.kernel.is_chain
        is_friendly = (
            is_friendly if query.nature is None else (query.nature == "max") == (direction > 0)
        )
        checker = replace(self.checker, is_friendly=is_friendly)
        kernel = self.model.kernel
        operator, written = (
            (path.operator, path.window) if isinstance(path, PathFormula) else (None, None)
        )
        if letter == "S":
            return checker.long_run(
                vectors.only(self.mask(path)[kernel.owners], kernel.times), direction
            )
        operands = [self.mask(part) for part in (path.parts if operator else [path])]
        window = self._window(written)
        if letter == "P":
            if operator is None:
                return vectors.indicator(operands[0])
            if operator == "X" and written is not None:
                raise refusal(path.line, "X takes no bound")
            return checker.probability(operator, operands, window, direction)
        if letter == "T" and operator == "F" and written is None:
            return checker.optimum(TimeTo(operands[0]), direction, kernel)
        if letter == "R":
            rewards = self._rewards[query]
            match operator, written and written.relation:
                case "F", None:
                    return checker.optimum(
                        RewardTo(operands[0]), direction, checker.paying(rewards)
                    )
                case "C", None:
                    return checker.optimum(Total(), direction, checker.paying(rewards))
                case "C", "<=":
                    return checker.accumulated(rewards, window, direction)
                case "I", "=":
                    return checker.instantaneous(rewards, window, direction)
                case "S", None:
                    return checker.long_run(rewards, direction)
        forms = "F target" if letter == "T" else "F target, C<=k, C, I=k or S"
        raise refusal(path.line, f"inside {letter}, only {forms} is supported")

    def _multi(self, expression: Multi) -> Any:
        model, formulas = (
            self.model,
            (x for own in self._rewards.values() for x in vectors.formulas(own)),
        )
        if model.names or model.constants or any(formulas):
            raise refusal(expression.line, "multi needs fractions; give the parameters values")
        objectives = [*map(self._objective, expression.parts)]
        try:
            return multi(model.require_plain("multi"), objectives)
        except NotApplicableError as error:
            raise refusal(expression.line, str(error)) from None

    def _objective(self, query: Expression) -> Objective:
        if not isinstance(query, Query) or not (query.goal or query.relation):
            raise refusal(query.line, "each part of multi is an operator with min, max or a bound")
        path, level = (
            query.parts[0],
            self.value(query.parts[1], "int", "double") if query.relation else None,
        )
        if not isinstance(level, fmpq | None):
            raise refusal(query.line, "a bound in multi must be a fraction")
        is_raised = query.relation in (">", ">=") if query.relation else query.goal == "max"
        made, kernel = (
            partial(Objective, 1 if is_raised else -1, level, query.relation in ("<", ">")),
            self.model.kernel,
        )
        if query.letter == "S":
            return made(
                vectors.only(self.mask(path)[kernel.owners], kernel.times), is_long_run=True
            )
        if isinstance(path, PathFormula):
            if path.window is not None:
                self.model.require_steps("a bound in multi")
            (first, last), masks = self._window(path.window), [*map(self.mask, path.parts)]
            rewards, nowhere = (
                self._rewards.get(query, kernel.times),
                np.zeros(kernel.size, dtype=bool),
            )
            match query.letter, path.operator, first == 0 <= last:
                case "P", "F" | "U", True:
                    return made(None, masks[-1], ~masks[0] if masks[1:] else nowhere, last)
                case "P", "G", True:
                    return made(None, ~masks[0], nowhere, last, is_negated=True)
                case "R" | "T", "F", True if last == math.inf:
                    return made(rewards, masks[0], nowhere)
                case "R", "C" | "S", True:
                    return made(rewards, steps=last, is_long_run=path.operator == "S")
        raise refusal(
            query.line,
            "inside multi, P takes F, G or U with an upper bound at most; R takes F, C or S",
        )

    def _filter(self, expression: Filter) -> Term:
        kind = expression.operator
        subject, *rest = expression.parts
        chosen = self.mask(rest[0]) if rest else np.ones(len(self.frame), dtype=bool)
        if kind not in _FILTERS:
            raise refusal(
                expression.line,
                f"the filter {kind} is not supported; use one of {', '.join(_FILTERS)}",
            )
        if kind in _NUMERIC_FILTERS:
            term = self.numeric(subject)
        else:
            term = self.condition(subject) if kind in _LOGICAL_FILTERS else self.compile(subject)
        values = (
            self.frame.subset(np.flatnonzero(chosen)).full(term)
            if chosen.any()
            else vectors.filled(0)
        )
        if kind in ("forall", "exists"):
            return literal(bool(values.all() if kind == "forall" else values.any()), "bool")
        if kind == "count":
            return literal(fmpq(int(np.count_nonzero(values))), "int")
        if (not len(values) and kind != "sum") or (kind == "state" and len(values) > 1):
            raise refusal(expression.line, f"the filter {kind} is met by {len(values):,} states")
        if term.type == "bool":
            return literal(bool(values[0]), "bool")
        values = as_scalars(values)
        if kind in ("sum", "avg"):
            weights = [fmpq(1, len(values) if kind == "avg" else 1)] * len(values)
            return Term(
                "double", lambda _: vectors.vector([_total(weights, values, expression.line)])
            )
        best = (
            values[0]
            if kind in ("first", "state")
            else self._extreme(values, 1 if kind.endswith("max") else -1)
        )
        if kind.startswith("arg"):
            found = chosen.copy()
            found[chosen] = vectors.mapped(
                lambda v: not self.difference_sign(v, best), values, bool
            )
            return self._column("bool", found)
        return Term(term.type, lambda _: vectors.vector([best]))

    def _extreme(self, values: Vector, direction: int) -> Any:
        table = vectors.distinct(values)[0]
        recorded = len(self.checker.margins)
        best = self.best(table, direction)
        # Only the comparisons with the winner matter, not those made on the way to it.
        del self.checker.margins[recorded:]
        for value in table:
            self.difference_sign(best, value)
        return best

    def at_initial_state(self, expression: Expression) -> Any:
        if isinstance(expression, Multi):
            return self._multi(expression)
        term, model = self.compile(expression), self.model
        start = model.start
        values = self.frame.subset(np.flatnonzero(self.initial)).full(term)
        if term.type == "bool":
            return bool(values.all())
        values = as_scalars(values)
        if start is not None and len(values) > 1:
            return _total(
                start.entries[np.argsort(start.columns)].tolist(), values, expression.line
            )
        if not all(_are_equal(value, values[0]) for value in values[1:]):
            raise refusal(
                expression.line,
                f"the value differs between the {len(values):,} initial states; give a "
                '--start, or write filter(max, property, "init") or another filter',
            )
        return values[0]


def _are_equal(first: Scalar | float, second: Scalar | float) -> bool:
    if isinstance(first, float) or isinstance(second, float):
        return first == second
    if isinstance(gap := first - second, Analytic):
        return first is second or not gap.sign()
    return not simplified(first - second)


def _total(weights: list[Scalar] | list[fmpq], values: Vector, line: int) -> Scalar | float:
    total: Scalar | float = weighted_total(weights, values)
    if isinstance(total, float) and math.isnan(total):
        raise refusal(line, "the values include both oo and -oo")
    return total
