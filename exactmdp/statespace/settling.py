"""The states at which every property is settled, so that the search need not go beyond them."""

from collections.abc import Sequence

from exactmdp.errors import ExactMDPError
from exactmdp.statespace.scope import Names, Scope
from exactmdp.statespace.syntax import (
    Budget,
    Call,
    Expression,
    Filter,
    Label,
    Literal,
    Operation,
    PathFormula,
    Program,
    Property,
    Quantified,
    Quantile,
    Query,
    Unreadable,
    Window,
)
from exactmdp.statespace.terms import Term


def is_read_at_the_start(expression: Expression, program: Program) -> bool:
    """Whether its operators are needed in the initial states alone."""
    parts = expression.parts
    if isinstance(expression, Filter):
        is_initial = len(parts) == 2 and isinstance(parts[1], Label) and parts[1].name == "init"
        return is_initial and is_read_at_the_start(parts[0], program)
    if isinstance(expression, Operation | Call | Quantile):
        return all(is_read_at_the_start(part, program) for part in parts)
    inside = program.inside(expression)[isinstance(expression, Query) :]
    return not any(isinstance(item, Query | Filter | Quantified) for item in inside)


class _Conditions(Scope):
    def state_formula(self, expression: Expression) -> Term:
        labels = self.names.program.labels
        if isinstance(expression, Label) and expression.name in labels:
            with self._defining(f'"{expression.name}"', expression.line):
                return self.condition(labels[expression.name])
        return super().state_formula(expression)


def settling_condition(names: Names, properties: Sequence[Property]) -> Term | None:
    """`None` if some property may look beyond any state."""
    conditions, program = [], names.program
    for top in (own.expression for own in properties if not isinstance(own.expression, Unreadable)):
        if not is_read_at_the_start(top, program):
            return None
        for query in (item for item in program.inside(top) if isinstance(item, Query)):
            if (condition := _settling(query)) is None:
                return None
            conditions.append(condition)
        if any(isinstance(item, Label) and item.name == "deadlock" for item in program.inside(top)):
            return None
    if not conditions:
        return None
    try:
        whole = Operation(0, (*conditions, Literal(0, "true")), ("&",) * len(conditions))
        term = _Conditions(names).condition(whole)
    except ExactMDPError:  # it will be reported when the property is evaluated
        return None
    return None if term.may_fail and not term.uses_scalars else term


def _settling(query: Query) -> Expression | None:
    path = query.parts[0]
    if not isinstance(path, PathFormula) or query.letter == "S":
        return None
    bounds: list[Budget | Window] = [*path.budgets, *filter(None, [path.window])]
    if any(own.relation not in ("<", "<=") for own in bounds):
        return None
    if path.operator == "F":
        return path.parts[0]
    if path.operator not in ("G", "U", "W"):
        return None
    lost = Operation(path.line, path.parts[:1], ("!",))
    return Operation(path.line, (lost, *path.parts[1:]), ("|",)) if path.parts[1:] else lost
