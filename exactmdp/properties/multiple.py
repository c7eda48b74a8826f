"""The parts of `multi(...)` as objectives."""

import math
from functools import partial
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.arrays import vectors
from exactmdp.errors import NotApplicableError
from exactmdp.properties.objectives import Objective, Points, multi
from exactmdp.properties.queries import is_simple
from exactmdp.properties.scope import ModelScope
from exactmdp.statespace.syntax import Expression, Multi, PathFormula, Query, refusal


def multi_value(scope: ModelScope, expression: Multi) -> Any:
    model, formulas = (
        scope.model,
        (x for own in scope.rewards.values() for x in vectors.formulas(own)),
    )
    if model.names or model.constants or any(formulas):
        raise refusal(expression.line, "multi needs fractions; give the parameters values")
    objectives = [_objective(scope, part) for part in expression.parts]
    try:
        found = multi(model.require_plain("multi"), objectives)
    except NotApplicableError as error:
        raise refusal(expression.line, str(error)) from None
    scope.notes += found.notes if isinstance(found, Points) else ()
    return found


def _objective(scope: ModelScope, query: Expression) -> Objective:
    if not isinstance(query, Query) or not (query.goal or query.relation):
        raise refusal(query.line, "each part of multi is an operator with min, max or a bound")
    path, level = (
        query.parts[0],
        scope.value(query.parts[1], "int", "double") if query.relation else None,
    )
    if not isinstance(level, fmpq | None):
        raise refusal(query.line, "a bound in multi must be a fraction")
    is_raised = query.relation in (">", ">=") if query.relation else query.goal == "max"
    made, kernel = (
        partial(Objective, 1 if is_raised else -1, level, query.relation in ("<", ">")),
        scope.model.kernel,
    )
    if query.letter == "S":
        return made(vectors.only(scope.mask(path)[kernel.owners], kernel.times), is_long_run=True)
    if isinstance(path, PathFormula) and is_simple(path) and not path.budgets:
        if path.window is not None:
            scope.model.require_steps("a bound in multi")
        (first, last), masks = scope.window(path.window), [*map(scope.mask, path.parts)]
        rewards, nowhere = (
            scope.rewards.get(query, kernel.times),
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
