"""Pieces of tables that several kinds of result share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from exactmdp.algebra.text.printing import exact_text
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.types import Vector
from exactmdp.documents import notation
from exactmdp.documents.blocks import Content, Table, joined
from exactmdp.documents.numbers import Shown
from exactmdp.errors import listed
from exactmdp.markov.classes import Classes
from exactmdp.model.definition import Definition

type Column = tuple[Content, Callable[[int], Content]]


def value_columns(title: Content, values: Vector | OverDenominator) -> list[Column]:
    """The exact values, and their decimals where those add something."""
    shown = Shown(values)
    columns: list[Column] = [(title, shown.value)]
    return [*columns, ("decimal", shown.decimal)] if shown.has_decimals else columns


def table(height: int, columns: Sequence[Column], keys: int = 1) -> Table:
    return Table(
        [title for title, _ in columns], height, lambda i: [cell(i) for _, cell in columns], keys
    )


def state_table(model: Definition, columns: Sequence[Column]) -> Table:
    return table(model.kernel.size, [("state", lambda s: str(model.states[s])), *columns])


def action_name(model: Definition, choice: int) -> str:
    return (
        "(terminal)" if model.terminal[model.kernel.owners[choice]] else str(model.actions[choice])
    )


def choice_table(model: Definition, columns: Sequence[Column]) -> Table:
    keys: list[Column] = [
        ("state", lambda choice: str(model.states[model.kernel.owners[choice]])),
        ("action", lambda choice: action_name(model, choice)),
    ]
    return table(model.kernel.choice_count, [*keys, *columns], keys=2)


def outcomes(model: Definition, choice: int) -> Content:
    """A choice's next states, with their probabilities or rates."""
    row = model.weights.row(choice)
    shown: list[Content] = [
        (f"{model.states[t]}: ", notation.value(p)) for t, p in list(row.items())[:12]
    ]
    return joined(", ", shown + ["..."] * (len(row) > 12))


def by_state(model: Definition, values: Vector) -> dict[str, str]:
    return {str(state): exact_text(value) for state, value in zip(model.states, values)}


def by_action(model: Definition, texts: Sequence[Any]) -> dict[str, dict[str, Any]]:
    return {
        str(state): {str(action): texts[c] for action, c in model.choices_by_action(index).items()}
        for index, state in enumerate(model.states)
    }


def class_table(model: Definition, classes: Classes) -> Table:
    width = 2 if model.is_timed else 3  # periods count steps

    def row(index: int) -> list[Content]:
        first = classes.all[index][0]
        kind = "recurrent" if classes.recurrent[first] else "transient"
        members = state_set(model.named(classes.all[index][:13]))
        return [*(members, kind, str(classes.periods[first] or ""))[:width]]

    return Table(["communicating class", "kind", "period"][:width], len(classes.all), row)


def state_set(states: Iterable[Any]) -> str:
    return f"{{{listed(states, 12)}}}"
