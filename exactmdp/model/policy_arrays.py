"""Policies given as arrays, which can often be read in more than one way."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from exactmdp.arrays.types import Indices
from exactmdp.errors import ExactMDPError
from exactmdp.model.definition import Definition

_FEWEST_AT_ONCE = 50


class Token(str):
    """Text from a file or a command line, which cannot show whether it is a name or a number."""

    __slots__ = ()


def is_array(given: Any) -> bool:
    return isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim > 0)


def position_of(item: Any, actions: Sequence[Any]) -> int | None:
    """The place in `actions` that the item can stand for."""
    if isinstance(item, str):
        if not isinstance(item, Token) and item in actions:
            return None
        try:
            item = int(item) if item.isdigit() else float(item)
        except ValueError:
            return None
    elif isinstance(item, bool | np.bool_) or not isinstance(item, Integral):
        kind = bool if isinstance(item, bool | np.bool_) else float
        if not isinstance(item, Real | np.bool_) or any(isinstance(a, kind) for a in actions):
            return None
    return int(item) if 0 <= item < len(actions) and item == int(item) else None


def layouts(model: Definition, policy: Any, steps: int | None) -> list[bool]:
    """Whether the items may be steps (true), states (false) or either, the likelier first."""
    if not is_array(policy):
        return [False]
    if all(isinstance(item, Mapping) for item in policy):
        fits_states = len(policy) in state_counts(model)
        return (
            [True] if not fits_states else [True, False] if len(policy) == steps else [False, True]
        )
    rows = (is_array(x) and not (isinstance(x, tuple) and x in model.all_actions) for x in policy)
    if not all(rows):
        return [False]
    return _table_layouts(model, policy, steps)


def state_counts(model: Definition) -> tuple[int, int]:
    """An array has an entry for each state, or leaves out the terminal ones."""
    return model.kernel.size, int((~model.terminal).sum())


def holds_floats(table: Any) -> bool:
    """Floats and truth values may be actions as well as probabilities."""
    cells = (cell for row in table if is_array(row) for cell in row)
    return any(isinstance(cell, float | bool | np.floating | np.bool_) for cell in cells)


def _table_layouts(model: Definition, table: Any, steps: int | None) -> list[bool]:
    height, width = len(table), len(table[0])
    cells = [cell for row in table for cell in row]
    if any(isinstance(cell, list | np.ndarray) for cell in cells):
        return [True]
    by_state = height in state_counts(model) and width == len(model.all_actions)
    by_step = width in state_counts(model) and (height == steps or (steps is None and not by_state))
    is_whole = all(type(cell) in (int, Token) or isinstance(cell, np.integer) for cell in cells)
    if by_step:
        return [True, False] if by_state and is_whole else [False, True] if by_state else [True]
    if height in state_counts(model) and width == steps and (is_whole or not by_state):
        raise ExactMDPError(
            f"the array has shape {height, width}; for a policy for each step it needs a row for "
            "each step, so transpose it, and for probabilities of actions give floats"
        )
    if not by_state:
        raise ExactMDPError(
            f"the array has shape {height, width}; give (states, actions) = "
            f"{model.kernel.size, len(model.all_actions)} for probabilities, or with a horizon "
            "(steps, states) for actions"
        )
    return [False]


def choices_at_once(model: Definition, policy: Any) -> Indices | None:
    """For a long array of actions that are numbered 0, 1, ..., where every state has its own.

    `None` for any other policy, which is read state by state.
    """
    kernel = model.kernel
    if kernel.size < _FEWEST_AT_ONCE or not is_array(policy) or len(policy) != kernel.size:
        return None
    if not isinstance(policy, np.ndarray) and not {*map(type, policy)} <= {int, np.int64}:
        return None
    given, actions = np.asarray(policy), model.all_actions
    if given.ndim > 1 or given.dtype.kind not in "iu" or {*map(type, actions)} != {int}:
        return None
    if actions != tuple(range(len(actions))):
        return None
    taken = (model.actions == given[kernel.owners]) | model.terminal[kernel.owners]
    return np.flatnonzero(taken) if taken.sum() == kernel.size else None
