"""The numbers that another solver gives: values, biases and Q-values."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from exactmdp.algebra.constants import is_number
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.arrays import vectors
from exactmdp.arrays.deferred import Deferred
from exactmdp.arrays.recipes import FromFloats
from exactmdp.arrays.types import Mask, Vector
from exactmdp.errors import ExactMDPError, located, quoted
from exactmdp.model.containers import (
    as_array,
    by_label,
    cells_of_frame,
    is_frame,
    is_series,
    unmasked,
)
from exactmdp.model.definition import Definition
from exactmdp.model.policies import by_state
from exactmdp.model.policy_arrays import is_array, state_counts
from exactmdp.model.tables.frames import aligned, with_rows_aligned

_SPECIAL = {
    "oo": math.inf,
    "inf": math.inf,
    "infinity": math.inf,
    ".inf": math.inf,
    "nan": math.nan,
}
_FEWEST_DEFERRED = 50


class Claim(NamedTuple):
    numbers: Vector
    """By state or by choice, with 0 where none was given."""
    given: Mask
    notes: tuple[str, ...] = ()


def read_number(written: Any) -> Scalar | float:
    if isinstance(written, str | float | np.floating) or getattr(written, "is_Atom", False):
        text = "" if getattr(written, "is_Rational", False) else str(written).strip().lower()
        if text.lstrip("+-") in _SPECIAL:
            return _SPECIAL[text.lstrip("+-")] * (-1 if text.startswith("-") else 1)
    if not is_number(value := read_scalar(written, {})):
        raise ExactMDPError(f"{quoted(written)} is not a number")
    return value


def _unwrapped(given: Any) -> Any:
    """Another library's tensor as an array, and a list of floats as one too."""
    if isinstance(given, Mapping) or is_frame(given) or is_series(given):
        return given
    if isinstance(given, list | tuple):
        return np.array(given) if {*map(type, given)} <= {float, np.float64} else given
    return np.asarray(unmasked(given)) if hasattr(given, "__array__") else given


def _only_row(frame: Any) -> Any:
    row = frame.iloc[0].astype(object)
    row.iloc[:] = cells_of_frame(frame)[0]  # pandas brings a row to one type of float
    return row


def _holds_floats(given: Any) -> bool:
    return (
        isinstance(given, np.ndarray)
        and given.dtype in (np.float32, np.float64)
        and given.size >= _FEWEST_DEFERRED
    )


def _from_floats(floats: Vector) -> Vector:
    result = Deferred(FromFloats(np.where(np.isfinite(floats), floats, 0).astype(floats.dtype)))
    result[floats == np.inf], result[floats == -np.inf] = math.inf, -math.inf
    result[np.isnan(floats)] = math.nan
    return result


def read_by_state(model: Definition, values: Any, noun: str, may_be_one: bool = False) -> Claim:
    """Terminal states may be left out. With `may_be_one`, one number may stand for all."""
    size, values = model.kernel.size, _unwrapped(values)
    everywhere = np.ones(size, dtype=bool)
    if may_be_one and not isinstance(values, Mapping | list | tuple) and np.ndim(values) == 0:
        number = read_number(values[()] if isinstance(values, np.ndarray) else values)
        return Claim(vectors.filled(size, number), everywhere)
    if is_frame(values) and 1 in values.shape:
        values = values.iloc[:, 0] if values.shape[1] == 1 else _only_row(values)
    if getattr(values, "shape", None) in ((size, 1), (1, size)):
        values = np.asarray(values).ravel()
    if _holds_floats(values) and values.shape == (size,):
        return Claim(_from_floats(values), everywhere)
    given, numbers = by_state(model, values, noun), vectors.filled(size)
    for state in range(size):
        if state in given:
            with located(f"state {model.states[state]!r}"):
                numbers[state] = read_number(given[state])
        elif not model.terminal[state]:
            raise ExactMDPError(f"state {model.states[state]!r} has no {noun}")
    return Claim(numbers, vectors.marked(size, [*given]))


def read_by_choice(model: Definition, q: Any) -> Claim:
    """From a table with a row for each state and a column for each action, or from a mapping."""
    kernel, actions = model.kernel, model.all_actions
    wanted, q = ~model.terminal[kernel.owners], _unwrapped(q)
    if is_frame(q):
        q = aligned(q, model.states, actions, math.nan)
    if isinstance(q, Mapping) or is_series(q):
        return Claim(_from_mapping(model, by_label(q)), wanted)
    table = as_array(with_rows_aligned(q, actions))
    if not is_array(q) or table.shape not in [(n, len(actions)) for n in state_counts(model)]:
        raise ExactMDPError(
            f"give an array of shape (states, actions) = {kernel.size, len(actions)}, or a mapping "
            f"from each state to each of its actions' values, not {quoted(table.shape or q)}"
        )
    rows = np.arange(kernel.size) if len(table) == kernel.size else (~model.terminal).cumsum() - 1
    columns = {action: column for column, action in enumerate(actions)}
    places = rows[kernel.owners], np.array([columns.get(a, 0) for a in model.actions.tolist()])
    cells = np.where(wanted, table[places], table.dtype.type(0))
    notes = ("Q-values of actions that a state lacks were not checked.",) * bool(
        wanted.sum() < table.size
    )
    if _holds_floats(cells):
        return Claim(_from_floats(cells), wanted, notes)
    return Claim(
        vectors.vector(_read_choice(model, *item) for item in enumerate(cells)), wanted, notes
    )


def _read_choice(model: Definition, choice: int, written: Any) -> Scalar | float:
    with located(model.place(choice)):
        return read_number(written)


def _from_mapping(model: Definition, q: dict[Any, Any]) -> Vector:
    numbers, missing = (
        vectors.filled(model.kernel.choice_count),
        ~model.terminal[model.kernel.owners],
    )
    for key, given in q.items():
        if not isinstance(given, Mapping) and isinstance(key, tuple) and len(key) == 2:
            key, given = key[0], {key[1]: given}
        if not isinstance(given, Mapping):
            raise ExactMDPError(f"state {key!r}: give a mapping from each action to its value")
        for action, written in given.items():
            with located(f"state {key!r}"):
                choice = model.choice(model.index(key), action)
            numbers[choice], missing[choice] = _read_choice(model, choice, written), False
    for choice in np.flatnonzero(missing).tolist():
        raise ExactMDPError(f"{model.place(choice)} has no Q-value")
    return numbers
