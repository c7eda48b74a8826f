"""The names, labels and bounds of a property, in the states of a model."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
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
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Mask, Vector
from exactmdp.criteria.horizon import MAX_STEPS
from exactmdp.errors import unknown_name
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import substituted_vector
from exactmdp.model.parameters import Values
from exactmdp.properties.operators import ANY_TIME, Checker, Steps
from exactmdp.properties.time_bounds import ContinuousChecker
from exactmdp.solvers.outcomes import Margin
from exactmdp.statespace.layout import Keys
from exactmdp.statespace.scope import Names, Scope
from exactmdp.statespace.settling import is_read_at_the_start
from exactmdp.statespace.syntax import Expression, Label, Line, Name, Window, refusal
from exactmdp.statespace.terms import Frame, Term, as_scalars


class ModelScope(Scope):
    """`rewards` has the vector of each R query and each budget,
    and `values` are put into the constants in turn."""

    def __init__(
        self,
        top: Expression,
        model: Definition,
        names: Names,
        keys: Keys,
        rewards: Mapping[Expression, Vector],
        values: Sequence[Values],
        order: Order,
    ) -> None:
        super().__init__(names)
        self.model, self.rewards, self._values = model, rewards, values
        self.initial = model.labels.get("init", np.ones(model.kernel.size, dtype=bool))
        if model.start is not None:
            self.initial = vectors.marked(model.kernel.size, model.start.columns)
        read = self.initial | model.labels.get("init", False)
        kind = ContinuousChecker if model.is_continuous else Checker
        self.checker = kind(
            model, order, read if is_read_at_the_start(top, names.program) else None
        )
        self.frame = Frame(keys)
        self._plain = Scope(self.names)  # constants are shared, so they never depend on the point
        self.notes: list[str] = []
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

    def column(self, type: str, values: Vector) -> Term:
        def compute(frame: Frame) -> Vector:
            return values if frame.places is None else values[frame.places]

        return Term(type, compute, by_state=True)

    def mask(self, expression: Expression) -> Mask:
        return self.frame.full(self.condition(expression))

    def label(self, expression: Label) -> Term:
        name, model, written = expression.name, self.model, self.names.program.labels
        if name not in self._labels:
            if name == "init" and model.variables is not None:  # a given start replaces them
                self._labels[name] = self.column("bool", self.initial)
            elif name in model.labels:
                self._labels[name] = self.column("bool", model.labels[name])
            elif name in written:
                with self._defining(f'"{name}"', expression.line):
                    self._labels[name] = self.condition(written[name])
            elif expression.parts:
                with self._defining(f'"{name}"', expression.line):
                    self._labels[name] = self.compile(expression.parts[0])
            elif isinstance(model.states, tuple) and model.lookup_by_text(name) is not None:
                self._labels[name] = self.column("bool", model.select(name))
            else:
                known = [*model.labels, *written, *(() if self.names.variables else model.states)]
                raise refusal(expression.line, unknown_name("label", name, dict.fromkeys(known)))
        return self._labels[name]

    def window(self, window: Window | None) -> Steps:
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


def total_of(weights: list[Scalar] | list[fmpq], values: Vector, line: Line) -> Scalar | float:
    total: Scalar | float = weighted_total(weights, values)
    if isinstance(total, float) and math.isnan(total):
        raise refusal(line, "the values include both oo and -oo")
    return total
