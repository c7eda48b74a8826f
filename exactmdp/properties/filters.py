"""Filters, which combine a property's values over some states."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.printing import short_text
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Vector
from exactmdp.errors import NotApplicableError
from exactmdp.properties.scope import ModelScope, total_of
from exactmdp.statespace.syntax import Filter, refusal
from exactmdp.statespace.terms import Term, as_scalars, literal

_NUMERIC_FILTERS = ("min", "max", "argmin", "argmax", "sum", "avg")
_LOGICAL_FILTERS = ("count", "forall", "exists")
_FILTERS = (*_NUMERIC_FILTERS, "first", "state", "range", "print", "printall", *_LOGICAL_FILTERS)


class Span(NamedTuple):
    """The result of the filter range."""

    least: Scalar | float
    greatest: Scalar | float


def span(scope: ModelScope, expression: Filter) -> Span:
    if scope.model.names:
        raise refusal(expression.line, "with parameters, use the filters min and max, not range")
    ends = (filtered(scope, replace(expression, operator=end)) for end in ("min", "max"))
    return Span(*(as_scalars(term.constant)[0] for term in ends))


def _list_values(scope: ModelScope, states: Indices, values: Vector, with_zeros: bool) -> None:
    if scope.model.names:
        raise NotApplicableError("the filters print and printall need values for the parameters")
    for state, value in zip(states.tolist(), values.tolist()):
        if with_zeros or value:
            shown = str(value).lower() if isinstance(value, bool | int) else short_text(value)
            scope.notes.append(f"In {scope.model.states[state]}: {shown}.")


def filtered(scope: ModelScope, expression: Filter) -> Term:
    kind = expression.operator
    subject, *rest = expression.parts
    chosen = scope.mask(rest[0]) if rest else np.ones(len(scope.frame), dtype=bool)
    if kind not in _FILTERS:
        raise refusal(
            expression.line,
            f"the filter {kind} is not supported; use one of {', '.join(_FILTERS)}",
        )
    if kind in _NUMERIC_FILTERS:
        term = scope.numeric(subject)
    else:
        term = scope.condition(subject) if kind in _LOGICAL_FILTERS else scope.compile(subject)
    values = (
        scope.frame.subset(np.flatnonzero(chosen)).full(term) if chosen.any() else vectors.filled(0)
    )
    if kind in ("print", "printall"):
        _list_values(scope, np.flatnonzero(chosen), values, with_zeros=kind == "printall")
        return term
    if kind == "range":
        raise refusal(expression.line, "the filter range must be the whole property")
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
        if kind == "sum" and term.type == "int":
            return literal(sum(values, ZERO), "int")
        return Term(
            "double", lambda _: vectors.vector([total_of(weights, values, expression.line)])
        )
    best = (
        values[0]
        if kind in ("first", "state")
        else _extreme(scope, values, 1 if kind.endswith("max") else -1)
    )
    if kind.startswith("arg"):
        found = chosen.copy()
        found[chosen] = vectors.mapped(lambda v: not scope.difference_sign(v, best), values, bool)
        return scope.column("bool", found)
    return Term(term.type, lambda _: vectors.vector([best]))


def _extreme(scope: ModelScope, values: Vector, direction: int) -> Any:
    table = vectors.distinct(values)[0]
    recorded = len(scope.checker.margins)
    best = scope.best(table, direction)
    # Only the comparisons with the winner matter, not those made on the way to it.
    del scope.checker.margins[recorded:]
    for value in table:
        scope.difference_sign(best, value)
    return best
