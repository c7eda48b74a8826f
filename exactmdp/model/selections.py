"""Sets of states as users give them: by name, or as a mask in the order of the states."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from exactmdp.arrays.types import Indices, Mask
from exactmdp.errors import ExactMDPError, counted, quoted
from exactmdp.model.containers import by_label


class _Marked(list[Any]):
    """The labels that a mapping or a Series marks, with the whole mask if they only count rows."""

    by_position: list[bool] | None = None


def listed_states(given: Any) -> list[Any]:
    """One name or a collection as a list. Truth values under labels mark those labels."""
    if hasattr(given, "iloc"):
        if given.ndim == 2 and given.shape[1] != 1:
            raise ExactMDPError("give states, or one column of True and False")
        column = given.iloc[:, 0] if given.ndim == 2 else given
        given = by_label(column) if are_truth_values(column.tolist()) else column.tolist()
    if isinstance(given, Mapping) and all(isinstance(x, Real | np.bool_) for x in given.values()):
        marked = _Marked(state for state, mark in given.items() if mark)
        if list(given) == list(range(len(given))):
            marked.by_position = [*map(bool, given.values())]
        return marked
    if isinstance(given, np.ndarray) and not given.ndim:
        return [given.item()]
    if given is None or isinstance(given, str) or not hasattr(given, "__iter__"):
        return [] if given is None else [given]
    return given if isinstance(given, _Marked) else list(given)


def are_truth_values(items: Sequence[Any]) -> bool:
    return len(items) > 0 and all(isinstance(item, bool | np.bool_) for item in items)


def as_mask(items: Sequence[Any], states: Sequence[Any]) -> Mask | None:
    """The mask that the items are, or `None` if they are names."""
    if isinstance(items, _Marked):
        mask = items.by_position or []
        are_names = len(mask) != len(states) or {*map(str, states)} == {*map(str, range(len(mask)))}
        return None if are_names else np.array(mask)
    if are_truth_values(items):
        named_so = len(states) < 1000 and any(isinstance(state, bool) for state in states)
        if named_so and all(type(item) is bool for item in items):
            return None
        if len(items) != len(states):
            raise ExactMDPError(
                f"a mask needs one entry for each of {counted(len(states), 'state')}"
            )
        return np.array(items, dtype=bool)
    binary = all(isinstance(item, Real) and item in (0, 1) for item in items)
    if binary and len(items) == len(states) > len(set(items)):
        raise ExactMDPError(
            f"{quoted(np.asarray(items).tolist())} may be a mask or a list of states; write a mask "
            "with True and False, or name each state once"
        )
    return None


class Renumbered(Sequence[Any]):
    """Some of a sequence's items, which are made only when they are read."""

    def __init__(self, items: Sequence[Any], places: Indices) -> None:
        self._items, self._places = items, places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        return self._items[int(self._places[index])]
