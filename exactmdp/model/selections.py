"""Sets of states as users give them: by name, or as a mask in the order of the states."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from exactmdp.algebra.arrays import Mask
from exactmdp.errors import ExactMDPError, counted, quoted


def listed_states(given: Any) -> list[Any]:
    """One name or a collection as a list. A pandas Series of truth values is a labelled mask."""
    if isinstance(given, Mapping) and any(isinstance(x, bool | np.bool_) for x in given.values()):
        return [state for state, marked in given.items() if marked]
    if hasattr(given, "iloc") and str(getattr(given, "dtype", "")).startswith("bool"):
        labelled = list(given.index) != list(range(len(given)))
        return list(given.index[given]) if labelled else given.tolist()
    if given is None or isinstance(given, str) or not hasattr(given, "__iter__"):
        return [] if given is None else [given]
    return list(given)


def are_truth_values(items: Sequence[Any]) -> bool:
    return len(items) > 0 and all(isinstance(item, bool | np.bool_) for item in items)


def as_mask(items: Sequence[Any], states: Sequence[Any]) -> Mask | None:
    """The mask that the items are, or `None` if they are names."""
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
