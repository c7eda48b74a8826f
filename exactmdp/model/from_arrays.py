"""Matrices made into a definition. Large arrays of floats are never visited entry by entry.

They give the same model as a `Draft` of them would, but with its numbers deferred.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from exactmdp.algebra.rationals import ONE, from_float
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.deferred import Deferred
from exactmdp.arrays.recipes import FromFloats
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Mask, Vector
from exactmdp.errors import ExactMDPError, located, unknown_name
from exactmdp.markov.kernel import Kernel
from exactmdp.model import array_rows, building, from_python, reward_inputs
from exactmdp.model.array_rows import Amounts, ArrayRows
from exactmdp.model.definition import CHAIN_ACTION, Definition
from exactmdp.model.distributions import Reader
from exactmdp.model.float_rows import FloatRows
from exactmdp.model.parameters import one_or_many
from exactmdp.model.rewards import Reward
from exactmdp.model.selections import as_mask, listed_states
from exactmdp.model.tables.frames import by_position_or_label
from exactmdp.model.tables.weights import refuse_transposed_totals

type _Place = Callable[[ArrayRows, int], str]
"""Names a row in a message."""
_MOST_DISTINCT_READ = 200
_OTHER_REPAIRS = "any other row that misses 1 by rounding likewise"


@dataclass(frozen=True)
class Arguments:
    """What the constructors take beside the transitions."""

    rewards: Any = None
    costs: Any = None
    named_rewards: Any = None
    terminal: Any = ()
    assume: Any = ()
    start: Any = None
    discount: Any = None


def from_matrices(transitions: Any, states: Any, actions: Any, given: Arguments) -> Definition:
    """One matrix for each action. A state whose row is zero lacks the action."""
    matrices, actions = from_python.matrices_by_action(transitions, actions)
    if model := _from_float_matrices(matrices, states, actions, given):
        return model
    written = from_python.from_matrices(matrices, states, actions)
    reward_inputs.add_rewards(written, given.rewards, given.costs, given.named_rewards)
    written.discount = given.discount
    return from_python.finished(written, given.terminal, given.assume, given.start)


def from_float_chain(matrix: Any, states: Any, given: Arguments) -> Definition | None:
    """`None` unless the matrix holds many floats, and any rewards are arrays too."""
    try:
        return _from_float_matrices([matrix], states, [CHAIN_ACTION], given, is_chain=True)
    except ExactMDPError:
        refuse_transposed_totals(
            *(np.ravel(array_rows.packed(matrix).sum(axis=axis)).tolist() for axis in (1, 0))
        )
        raise


def _from_float_matrices(
    matrices: Sequence[Any], states: Any, actions: Any, given: Arguments, is_chain: bool = False
) -> Definition | None:
    """`None` unless they are square and hold many floats, and any rewards are arrays too."""
    if not array_rows.hold_many_floats(matrices := [*map(array_rows.packed, matrices)]):
        return None
    size = matrices[0].shape[0]
    rewards = reward_inputs.listed_rewards(given.rewards, given.costs, given.named_rewards)
    if {matrix.shape for matrix in matrices} != {(size, size)} or not all(
        reward_inputs.is_table(amounts) for *_, amounts in rewards
    ):
        return None
    states = from_python.distinct_names(size, states, "states")
    actions = from_python.distinct_names(len(matrices), actions, "actions")
    rows, notes = array_rows.by_state_and_action(matrices), []
    lacking = np.diff(rows.starts) == 0
    for name, is_cost, amounts in rewards:
        with located(f"the reward {name}" if name else "rewards"):
            tables = reward_inputs.tables_by_action(amounts, states, actions)
        rows = rows.earning(name, is_cost, tables)
        absent = lacking.reshape(size, -1).T
        notes += reward_inputs.unused_notes(
            tables, absent, rows.amounts[-1].barring, states, actions
        )
    rows = rows.take(np.flatnonzero(~lacking))
    return from_array_rows(rows, states, actions, given, is_chain).noting(*notes)


def from_array_rows(
    rows: ArrayRows,
    states: Sequence[Any],
    actions: Sequence[Any],
    given: Arguments,
    is_chain: bool = False,
) -> Definition:
    """From the rows of the actions that the states have, unless a reward takes them away."""
    states, names, reader = tuple(states), vectors.vector([*actions, None]), Reader()
    barred = [rows.rows_with(own, own.numbers == own.barring) for own in rows.amounts]
    rows = rows.take(np.flatnonzero(~np.any(barred, axis=0))) if barred else rows
    terminal = _terminal(states, given.terminal)

    def place(rows: ArrayRows, row: int) -> str:
        action = "" if is_chain else f", action {names[rows.actions[row]]!r}"
        return f"state {states[rows.states[row]]!r}{action}"

    if len(own_rows := np.flatnonzero(terminal[rows.states])):
        _require_idle(rows.take(own_rows), states, names, place)
    rows = rows.with_loops(np.flatnonzero(terminal), len(actions))
    kept = np.flatnonzero(~terminal[rows.states] | (rows.actions == len(actions)))
    order, choice_starts = indexing.grouped(rows.states[kept], len(states))
    for state in np.flatnonzero(np.diff(choice_starts) == 0):
        raise building.without_actions(f"state {states[state]!r}")
    rows = rows.take(kept[order])

    transitions, notes = _transitions(rows, states, place)
    rewards = {own.name: _reward(own, rows, transitions, reader, place) for own in rows.amounts}
    with located("start"):
        start = building.read_start(by_position_or_label(given.start, states), states, reader)
    with located("discount"):
        discount = building.read_own_discount(given.discount, reader)
    model = Definition(
        Kernel(choice_starts, transitions, vectors.filled(transitions.height)),
        states,
        names[rows.actions],
        terminal,
        start,
        symbols=reader.symbols,
        discount=discount,
        notes=(*notes, *building.reported(reader.repairs)),
        action_order=tuple(actions),
    )
    model = model.earning(rewards[""]) if "" in rewards else model.with_rewards(rewards)
    return model.assuming(one_or_many(given.assume))


def _terminal(states: Sequence[Any], given: Any) -> Mask:
    names = listed_states(given)
    if names and (mask := as_mask(names, states)) is not None:
        return mask
    places = dict(zip(states, range(len(states)))) if names else {}
    for name in names:
        if name not in places:
            raise ExactMDPError(f"terminal: {unknown_name('state', name, states)}")
    return vectors.marked(len(states), [places[name] for name in names])


def _require_idle(rows: ArrayRows, states: Sequence[Any], names: Vector, place: _Place) -> None:
    """The actions of terminal states must stay there and earn nothing."""
    _entries(rows, states, place)
    active = vectors.marked(len(rows.states), rows.owners[rows.columns != rows.states[rows.owners]])
    for own in rows.amounts:
        active |= rows.rows_with(own, (own.numbers != 0) & (own.numbers.astype(object) != "0"))
    for row in np.flatnonzero(active):
        raise building.active_terminal(
            f"state {states[rows.states[row]]!r}", names[rows.actions[row]]
        )


def _entries(rows: ArrayRows, states: Sequence[Any], place: _Place) -> FloatRows:
    """Wrong rows are refused."""

    def outcomes(row: int) -> list[Any]:
        return [states[state] for state in rows.columns[rows.starts[row] : rows.starts[row + 1]]]

    for row in np.flatnonzero(np.diff(rows.starts) == 0).tolist():
        with located(place(rows, row)):
            Reader().distribution([], [], str)
    return FloatRows(rows.floats, rows.starts, outcomes, partial(place, rows))


def _transitions(
    rows: ArrayRows, states: Sequence[Any], place: _Place
) -> tuple[Sparse, tuple[str, ...]]:
    entries = _entries(rows, states, place)
    notes = building.reported([f"{found}; {_OTHER_REPAIRS}" for found in entries.first_repair])
    if not notes and entries.is_long:
        notes = ("A row of floats that misses 1 by rounding is mended when it is read.",)
    return Sparse(rows.starts, rows.columns, Deferred(entries), len(states), ONE), notes


def _reward(
    own: Amounts, rows: ArrayRows, transitions: Sparse, reader: Reader, place: _Place
) -> Reward:
    def read(item: int) -> Any:
        with located(place(rows, rows.owners[item] if own.is_by_branch else item)):
            return reader.scalar(own.numbers[item])

    if (floats := _as_floats(own.numbers)) is None:
        values = vectors.vector(map(read, range(len(own.numbers))))
    else:
        for item in np.flatnonzero(~np.isfinite(floats)).tolist():
            read(item)
        values = _from_floats(floats)
    if own.is_by_branch:
        return Reward.of_branches(transitions, values, own.is_cost)
    return Reward(values, is_cost=own.is_cost)


def _as_floats(numbers: Vector) -> Vector | None:
    """The same numbers as floats, if floats can stand for them."""
    if numbers.dtype in (np.float32, np.float64):
        return numbers
    if numbers.dtype.kind not in "iu" and not (
        numbers.dtype == object and set(map(type, numbers.tolist())) <= {int, float, np.float64}
    ):
        return None
    return numbers.astype(float) if (np.abs(numbers) < 2**53).all() else None


def _from_floats(floats: Vector) -> Vector:
    """Deferred, unless they have only a few values."""
    for sample in (floats[: 10 * _MOST_DISTINCT_READ], floats):
        if len(table := np.unique(sample)) > _MOST_DISTINCT_READ:
            return Deferred(FromFloats(floats))
    return vectors.vector(map(from_float, table))[table.searchsorted(floats)]
