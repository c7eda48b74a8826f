"""A PRISM property as a criterion whose only value is the property's result.

That way a property of a parametric model is split into pieces like any other optimum.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE, ZERO, sign
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.real.limits import compare_extended
from exactmdp.algebra.real.order import Order
from exactmdp.algebra.scalars import RationalFunction, Scalar, denominator, names_in, numerator
from exactmdp.arrays import vectors
from exactmdp.arrays.vectors import Mask, Vector
from exactmdp.criteria.base import Criterion, Margin, Outcome, Search
from exactmdp.criteria.horizon import MAX_STEPS
from exactmdp.criteria.targets import RewardTo, TimeTo
from exactmdp.criteria.total import Total
from exactmdp.errors import ExactMDPError, unknown_name
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import substituted_vector
from exactmdp.model.parameters import Values, defined
from exactmdp.model.policies import Schedule
from exactmdp.properties.operators import ANY_TIME, Checker, Window
from exactmdp.statespace.layout import places_in
from exactmdp.statespace.scope import Names, Scope
from exactmdp.statespace.syntax import Expression, PlacedError, refusal
from exactmdp.statespace.terms import Frame, Term, as_scalars, literal


class Space(Protocol):
    """What a property needs to know of a model beyond its transitions."""

    names: Names
    keys: Vector
    bare: Definition
    parameters: Sequence[str]
    """Those that are no constants of a program."""

    def rewards(self, name: str | int | None, of_states_only: bool = False) -> Vector: ...


@dataclass(frozen=True, eq=False)
class PropertyCriterion(Criterion):
    expression: Expression
    text: str
    space: Space
    paid: Mapping[tuple[Any, bool], Vector]
    """The reward vectors that the property uses."""
    own: tuple[Scalar, ...]
    """The formulas that stand in the property itself."""
    is_continuous: bool
    values: tuple[Values, ...] = ()

    @classmethod
    def of(cls, expression: Expression, text: str, space: Space) -> PropertyCriterion:
        inside, paid, scope = space.names.program.inside(expression), {}, Scope(space.names)
        for item in inside:
            if item.kind == "operator" and item.detail[0] == "R":
                key = item.detail[3], _path_operator(item.parts[0]) == "I"
                try:
                    paid[key] = space.rewards(*key)
                except PlacedError:
                    raise
                except ExactMDPError as error:
                    raise refusal(item.line, str(error)) from None
        constants = space.names.program.constants
        used = [constants[e.detail] for e in inside if e.kind == "name" and e.detail in constants]
        own = tuple(as_scalars(scope.constant(c).constant)[0] for c in used if c.type == "double")
        operators = [item for item in inside if item.kind == "operator"]
        plain = (
            all(
                item.detail[2] is None and item.parts[0].detail != ("C", None) for item in operators
            )
            and not names_in(own)
            and len(operators) == 1
            and _is_plain_operator(expression)
        )
        return cls(expression, text, space, paid, own, plain)

    @property
    def continuous(self) -> bool:
        return self.is_continuous

    def describe(self, noun: str = "reward") -> str:
        return self.text

    def scalars(self) -> list[Scalar]:
        return [
            *self.own,
            *(v for vector in self.paid.values() for v in vectors.distinct(vector)[0]),
        ]

    def constraints(self) -> list[Constraint]:
        return defined(self.scalars())

    def substituted(self, values: Values) -> PropertyCriterion:
        paid = {key: substituted_vector(vector, values) for key, vector in self.paid.items()}
        own = tuple(substituted_vector(vectors.vector(self.own), values))
        return replace(self, paid=paid, own=own, values=(*self.values, values))

    def optimise(self, model: Definition, search: Search) -> Outcome:
        evaluator = _Evaluator(self, model, search.order)
        result = evaluator.at_initial_state(self.expression)
        return Outcome(vectors.vector([result]), margins=tuple(evaluator.checker.margins))

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        raise ExactMDPError("a property is checked without a policy")

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        raise ExactMDPError("a property has no action values")


def _path_operator(path: Expression) -> str | None:
    return path.detail[0] if path.kind == "path" else None


def _is_plain_operator(expression: Expression) -> bool:
    """Whether it is an operator, perhaps under filters that keep it continuous."""
    while expression.kind == "filter" and expression.detail in (
        "min",
        "max",
        "avg",
        "sum",
        "state",
    ):
        expression = expression.parts[0]
    return expression.kind == "operator"


class _Evaluator(Scope):
    def __init__(self, criterion: PropertyCriterion, model: Definition, order: Order) -> None:
        super().__init__(criterion.space.names)
        self.criterion, self.model = criterion, model
        self.initial = model.labels.get("init", np.ones(model.kernel.size, dtype=bool))
        if model.start is not None:
            self.initial = vectors.marked(model.kernel.size, model.start.columns)
        top = criterion.expression
        operators = [item for item in self.names.program.inside(top) if item.kind == "operator"]
        self.checker = Checker(model, order, self.initial if operators == [top] else None)
        self.frame = Frame(criterion.space.keys)
        self._plain = Scope(self.names)  # constants are shared, so they never depend on the point
        self._labels: dict[str, Term] = {}

    def name(self, expression: Expression) -> Term:
        term = super().name(expression)
        if term.type != "double" or not term.is_constant:
            return term
        value = reduce(substituted_vector, self.criterion.values, as_scalars(term.constant))
        return Term("double", lambda _: value)

    def difference_sign(self, left: Any, right: Any) -> int:
        if isinstance(left, float) or isinstance(right, float):
            return compare_extended(*(x if isinstance(x, float) else ZERO for x in (left, right)))
        gap = left - right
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

    def special(self, expression: Expression) -> Term:
        if expression.kind == "label":
            return self._label(expression)
        if expression.kind == "filter":
            return self._filter(expression)
        if expression.kind == "path":
            raise refusal(
                expression.line,
                "LTL formulas, with one temporal operator inside another or inside a "
                "condition, are not supported",
            )
        letter, goal, relation, _ = expression.detail
        if goal is None and relation is None and not self.model.kernel.is_chain:
            raise refusal(
                expression.line, f"the model has choices, so write {letter}min=? or {letter}max=?"
            )
        # A bound must hold for every policy, so the one that is nearest to breaking it decides.
        direction = (1 if goal == "max" else -1) if goal else (1 if relation in ("<", "<=") else -1)
        values = self._column("double", self._operator(expression, direction))
        if relation is None:
            return values
        return self.compared(values, relation, self.numeric(expression.parts[1]), expression.line)

    def _label(self, expression: Expression) -> Term:
        name, model, written = expression.detail, self.model, self.names.program.labels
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

    def _window(self, window: Expression | None) -> Window:
        if window is None:
            return ANY_TIME
        steps = [int(self.value(part, "int").p) for part in window.parts]
        if not 0 <= min(steps) <= max(steps) <= MAX_STEPS:
            raise refusal(window.line, f"a bound on steps must lie between 0 and {MAX_STEPS:,}")
        k = steps[0]
        spans = {"<=": (0, k), "<": (0, k - 1), ">=": (k, math.inf), ">": (k + 1, math.inf)}
        return spans.get(window.detail, (k, steps[-1]))

    def _operator(self, expression: Expression, direction: int) -> Vector:
        letter, _, _, structure = expression.detail
        path, checker, kernel = expression.parts[0], self.checker, self.model.kernel
        operator = _path_operator(path)
        if letter == "S":
            return checker.long_run(vectors.indicator(self.mask(path)[kernel.owners]), direction)
        operands = [self.mask(part) for part in (path.parts if operator else [path])]
        written = path.detail[1] if operator else None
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
            rewards = self.criterion.paid[structure, operator == "I"]
            match operator, written and written.detail:
                case "F", None:
                    return checker.optimum(
                        RewardTo(operands[0]), direction, checker.paying(rewards)
                    )
                case "C", None:
                    return checker.optimum(Total(), direction, checker.paying(rewards))
                case "C", "<=":
                    return checker.after_steps(
                        checker.paying(rewards),
                        int(window[1]),
                        vectors.filled(kernel.size),
                        direction,
                    )
                case "I", "=":
                    return checker.after_steps(checker.unpaid(), window[0], rewards, direction)
                case "S", None:
                    return checker.long_run(rewards, direction)
        forms = "F target" if letter == "T" else "F target, C<=k, C, I=k or S"
        raise refusal(path.line, f"inside {letter}, only {forms} is supported")

    def _filter(self, expression: Expression) -> Term:
        kind = {"&": "forall", "|": "exists", "+": "sum"}.get(expression.detail, expression.detail)
        subject, *rest = expression.parts
        chosen = self.mask(rest[0]) if rest else np.ones(len(self.frame), dtype=bool)
        known = (
            "min",
            "max",
            "argmin",
            "argmax",
            "sum",
            "avg",
            "first",
            "state",
            "count",
            "forall",
            "exists",
        )
        if kind not in known:
            raise refusal(
                expression.line,
                f"the filter {kind} is not supported; use one of {', '.join(known)}",
            )
        term = (
            self.condition(subject)
            if kind in known[-3:]
            else self.compile(subject)
            if kind in ("first", "state")
            else self.numeric(subject)
        )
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
            return Term("double", lambda _: vectors.vector([_total(values, kind, expression.line)]))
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
        term, model = self.compile(expression), self.model
        start = model.start
        values = self.frame.subset(np.flatnonzero(self.initial)).full(term)
        if term.type == "bool":
            return bool(values.all())
        values = as_scalars(values)
        if start is not None and len(values) > 1:
            weights = start.entries[np.argsort(start.columns)]
            return _total(
                vectors.vector(
                    v if isinstance(v, float) else v * w for v, w in zip(values, weights)
                ),
                "sum",
                expression.line,
            )
        if any(value != values[0] for value in values):
            raise refusal(
                expression.line,
                f"the value differs between the {len(values):,} initial states; give a "
                '--start, or write filter(max, property, "init") or another filter',
            )
        return values[0]


def _total(values: Vector, kind: str, line: int) -> Scalar | float:
    infinities = set(values[vectors.infinite(values)].tolist())
    if len(infinities) > 1:
        raise refusal(line, "the values include both oo and -oo")
    return (
        infinities.pop()
        if infinities
        else sum(values, ZERO) / (len(values) if kind == "avg" else ONE)
    )
