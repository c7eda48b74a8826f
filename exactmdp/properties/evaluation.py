"""The value of a property's formulas in every state of a model."""

from typing import Any

import numpy as np

from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.simplification import simplified
from exactmdp.properties.filters import filtered, span
from exactmdp.properties.multiple import multi_value
from exactmdp.properties.queries import quantified, quantile, query_values, threshold
from exactmdp.properties.scope import ModelScope, total_of
from exactmdp.statespace.syntax import (
    Expression,
    Filter,
    Label,
    Multi,
    Quantified,
    Quantile,
    Query,
    Unreadable,
    refusal,
)
from exactmdp.statespace.terms import Term, as_scalars


class Evaluator(ModelScope):
    def state_formula(self, expression: Expression) -> Term:
        match expression:
            case Label():
                return self.label(expression)
            case Filter():
                return filtered(self, expression)
            case Quantified():
                return self.column("bool", quantified(self, expression))
            case Query(relation=None):
                return self.column("double", query_values(self, expression))
            case Query(relation=str(relation)):
                bound = threshold(self, expression)
                values = self.column("double", query_values(self, expression))
                return self.compared(values, relation, bound, expression.line)
            case Multi() | Quantile():
                raise refusal(expression.line, "multi or quantile must be the whole property")
            case Unreadable():
                raise expression.error
        raise refusal(expression.line, "a temporal operator must stand inside P, R, T, A or E")

    def at_initial_state(self, expression: Expression) -> Any:
        if isinstance(expression, Multi):
            return multi_value(self, expression)
        if isinstance(expression, Quantile):
            return quantile(self, expression)
        if isinstance(expression, Filter) and expression.operator == "range":
            return span(self, expression)
        term, model = self.compile(expression), self.model
        start = model.start
        values = self.frame.subset(np.flatnonzero(self.initial)).full(term)
        if term.type == "bool":
            return bool(values.all())
        values = as_scalars(values)
        if start is not None and len(values) > 1:
            return total_of(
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
