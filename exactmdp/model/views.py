"""Read-only mappings from states that convert each value when it is first read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import to_float
from exactmdp.algebra.text.inputs import Symbols
from exactmdp.algebra.text.printing import shortened
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.arrays import vectors
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, UnknownNameError, quoted
from exactmdp.model.definition import Definition

T = TypeVar("T")
SHOWN_STATES = 12


def _as_float(value: Any) -> float:
    if isinstance(value, fmpq):
        return to_float(value)
    if isinstance(value, float) or getattr(value, "is_number", False):
        return (
            to_float(fmpq(value.p, value.q))
            if getattr(value, "is_Rational", False)
            else float(value)
        )
    raise ExactMDPError(
        "only numbers make an array of floats; set the parameters with .at(), or give dtype=object"
    )


class StateMap(Mapping[Any, T]):
    def __init__(
        self,
        definition: Definition,
        at_index: Callable[[int], T],
        exact: Vector | OverDenominator | None = None,
    ) -> None:
        """`exact` has the same values before they are converted, where they are plain numbers."""
        self._definition, self._at_index, self._exact = definition, at_index, exact
        self._read: dict[int, T] = {}

    def __getitem__(self, state: Any) -> T:
        try:
            index = self._definition.index(state)
        except ExactMDPError as error:
            raise UnknownNameError(str(error)) from None
        if index not in self._read:
            self._read[index] = self._at_index(index)
        return self._read[index]

    def __contains__(self, state: object) -> bool:
        return self._definition.lookup(state) is not None

    def __iter__(self) -> Iterator[Any]:
        return iter(self._definition.states)

    def __len__(self) -> int:
        return self._definition.kernel.size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Floats in the order of the states; with `dtype=object`, the exact values."""
        if dtype is not None and np.dtype(dtype) == object:
            return vectors.vector(self.values())
        numbers = self.values() if self._exact is None else self._exact
        return np.array([*map(_as_float, numbers)], dtype=dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)

    def __repr__(self) -> str:
        pairs = [f"{s!r}: {shortened(quoted(self[s], 10_000))}" for s in islice(self, SHOWN_STATES)]
        more = [f"... {len(self):,} states"] * (len(self) > SHOWN_STATES)
        return "{" + ", ".join(pairs + more) + "}"


class ActionMap(StateMap[Mapping[Any, Any]]):
    """Read as `q[state][action]` or as `q[state, action]`."""

    def __init__(
        self, definition: Definition, at_choice: Callable[[int], Any], with_terminal: bool = False
    ) -> None:
        def row(state: int) -> dict[Any, Any]:
            if with_terminal and definition.terminal[state]:
                return {None: at_choice(definition.kernel.choice_starts[state])}
            return {a: at_choice(c) for a, c in definition.choices_by_action(state).items()}

        super().__init__(definition, row)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """A row for each state and a column for each action; `nan` where a state lacks it."""
        actions = self._definition.all_actions
        rows = [[row.get(action, math.nan) for action in actions] for row in self.values()]
        if dtype is not None and np.dtype(dtype) == object:
            return np.array(rows, dtype=object)
        return np.array([[*map(_as_float, row)] for row in rows], dtype=dtype)

    def __getitem__(self, key: Any) -> Any:
        if key not in self and isinstance(key, tuple) and len(key) == 2:
            return super().__getitem__(key[0])[key[1]]
        return super().__getitem__(key)


def state_values(
    definition: Definition, values: Vector | OverDenominator, symbols: Symbols
) -> StateMap[Any]:
    return StateMap(definition, lambda state: to_sympy(values[state], symbols), values)
