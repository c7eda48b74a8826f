"""Arrays of floats, dense or sparse, as compressed rows with their rewards. Nothing is checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.model.containers import unmasked

FEWEST_FLOATS = 500
"""Fewer are read one by one, as that costs little."""


class Amounts(NamedTuple):
    """One reward, as the user gave its numbers."""

    name: str
    is_cost: bool
    numbers: Vector
    is_by_branch: bool = False

    @property
    def barring(self) -> float:
        """The amount that takes an action away."""
        return math.inf if self.is_cost else -math.inf


@dataclass(frozen=True, eq=False)
class ArrayRows:
    """A row for each of some pairs of a state and an action."""

    starts: Indices
    columns: Indices
    floats: Vector
    states: Indices
    actions: Indices
    amounts: tuple[Amounts, ...] = ()

    @cached_property
    def owners(self) -> Indices:
        """The row of each entry."""
        return indexing.owners(self.starts)

    def take(self, rows: Indices) -> ArrayRows:
        if np.array_equal(rows, np.arange(len(self.states))):
            return self
        items, starts = indexing.gather(self.starts, rows)
        amounts = tuple(
            own._replace(numbers=own.numbers[items if own.is_by_branch else rows])
            for own in self.amounts
        )
        entries = self.columns[items], self.floats[items]
        return ArrayRows(starts, *entries, self.states[rows], self.actions[rows], amounts)

    def rows_with(self, own: Amounts, marked: Mask) -> Mask:
        """The rows that have one of the marked amounts."""
        if not own.is_by_branch:
            return np.asarray(marked, dtype=bool)
        return vectors.marked(len(self.states), self.owners[np.asarray(marked, dtype=bool)])

    def with_loops(self, states: Indices, action: int) -> ArrayRows:
        """With one more row for each of the states, which stays there and earns nothing."""
        if not (count := len(states)):
            return self

        def padded(numbers: Vector, value: int) -> Vector:
            return np.append(numbers, np.full(count, value, dtype=numbers.dtype))

        return ArrayRows(
            np.append(self.starts, self.starts[-1] + 1 + np.arange(count)),
            np.append(self.columns, states),
            padded(self.floats, 1),
            np.append(self.states, states),
            padded(self.actions, action),
            tuple(own._replace(numbers=padded(own.numbers, 0)) for own in self.amounts),
        )

    def earning(self, name: str, is_cost: bool, tables: Sequence[Any]) -> ArrayRows:
        """With one more reward, from a matrix for each action."""
        kinds = {table.dtype for table in tables}
        by_branch = not all(map(is_by_state, tables))
        rows = self.owners if by_branch else np.arange(len(self.states))
        numbers = np.empty(len(rows), dtype=kinds.pop() if len(kinds) == 1 else object)
        actions = self.actions[rows]
        for action, table in enumerate(tables):
            if len(own := np.flatnonzero(actions == action)):
                cells = table[self.states[rows[own]], self.columns[own] if by_branch else 0]
                cells = np.asarray(cells).ravel()
                # A float32 keeps its type among other numbers, as that says what it stands for.
                numbers[own] = cells if cells.dtype == numbers.dtype else vectors.vector(cells)
        return replace(self, amounts=(*self.amounts, Amounts(name, is_cost, numbers, by_branch)))


def is_by_state(table: Any) -> bool:
    """Whether a matrix of rewards only repeats one column."""
    return isinstance(table, np.ndarray) and table.strides[1] == 0


def packed(matrix: Any) -> Any:
    """Square lists that hold only floats and zeros, as an array. Anything else as it is."""
    if not isinstance(matrix, list) or len(matrix) ** 2 < FEWEST_FLOATS:
        return unmasked(matrix)
    is_square = all(isinstance(row, list) and len(row) == len(matrix) for row in matrix)
    if is_square and {type(x) for row in matrix for x in row if type(x) is not int or x} == {float}:
        return np.array(matrix)
    return matrix


def hold_many_floats(matrices: Sequence[Any]) -> bool:
    """Whether they are numpy or scipy matrices with floats of one type, and perhaps integers."""
    if not all(
        (isinstance(m, np.ndarray) or hasattr(m, "tocoo")) and m.ndim == 2 for m in matrices
    ):
        return False
    kinds = {m.dtype for m in matrices if m.dtype.kind not in "iub"}
    if len(kinds) != 1 or kinds.pop() not in (np.float32, np.float64):
        return False
    return (
        sum(int(m.nnz if hasattr(m, "nnz") else np.count_nonzero(m)) for m in matrices)
        >= FEWEST_FLOATS
    )


def compressed(matrix: Any) -> tuple[Indices, Indices, Vector]:
    """Where each row starts, and the columns and a copy of the entries that are not 0."""
    if not hasattr(matrix, "tocoo"):
        matrix = np.asarray(matrix)
        present = matrix != 0
        if present.all():
            starts = np.arange(len(matrix) + 1) * matrix.shape[1]
            return starts, np.tile(np.arange(matrix.shape[1]), len(matrix)), matrix.flatten()
        columns = np.broadcast_to(np.arange(matrix.shape[1]), matrix.shape)[present]
        return indexing.starts_of(present.sum(axis=1)), columns, matrix[present]
    if matrix.format == "csr":
        starts, columns, entries = matrix.indptr, matrix.indices, matrix.data
    else:  # repeated entries stay apart, as each float stands for a fraction of its own
        cells = matrix.tocoo()
        order, starts = indexing.grouped(cells.row, matrix.shape[0])
        columns, entries = cells.col[order], cells.data[order]
    present = entries != 0
    return indexing.starts_of(present)[starts], columns[present].astype(np.intp), entries[present]


def by_state_and_action(matrices: Sequence[Any]) -> ArrayRows:
    """From one square matrix for each action."""
    size, count = matrices[0].shape[0], len(matrices)
    kind = next(matrix.dtype for matrix in matrices if matrix.dtype.kind == "f")
    states, actions = np.divmod(np.arange(size * count), count)
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        table = np.stack([*map(np.asarray, matrices)], axis=1).astype(kind, copy=False)
        return ArrayRows(*compressed(table.reshape(-1, size)), states, actions)
    parts = [*map(compressed, matrices)]
    starts = indexing.starts_of(np.stack([np.diff(own) for own, _, _ in parts], axis=1).ravel())
    columns, floats = np.empty(starts[-1], dtype=np.intp), np.empty(starts[-1], dtype=kind)
    for action, (own, targets, entries) in enumerate(parts):
        places = indexing.spans(starts[action:-1:count], np.diff(own))[0]
        columns[places], floats[places] = targets, entries
    return ArrayRows(starts, columns, floats, states, actions)
