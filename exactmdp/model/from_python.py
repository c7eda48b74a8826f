"""Drafts from Python's dicts, rows and matrices."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from exactmdp.errors import ExactMDPError, listed, located, quoted, unknown_name
from exactmdp.model.definition import CHAIN_ACTION
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.policy_arrays import is_array
from exactmdp.model.tables.frames import (
    aligned,
    from_frame,
    from_records,
    is_frame,
    is_series,
    is_unlabelled,
)
from exactmdp.model.tables.weights import divide_counts

Cells = list[list[tuple[int, Any]]]
"""The entries of each row of a matrix that are not plainly zero, with their columns."""


def _mapping(value: Any, what: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise ExactMDPError(f"{what} must be a mapping, not {quoted(value)}")
    return value


def from_dicts(transitions: Any, rewards: Any) -> Draft:
    draft = Draft()
    for state, actions in _mapping(transitions, "transitions, from state to actions,").items():
        draft.table[state] = own = {}
        for action, outcomes in _mapping(actions or {}, f"state {state!r}: its actions").items():
            own[action] = choice = Choice()
            if isinstance(outcomes, list):
                raise ExactMDPError(
                    f"state {state!r}, action {action!r}: write {{next_state: probability}}, or "
                    "use MDP.from_rows"
                )
            for target, p in outcomes.items() if isinstance(outcomes, Mapping) else [(outcomes, 1)]:
                choice.add(target, p)
    if rewards is not None:
        with located("rewards"):
            set_rewards(draft, rewards)
    return draft


def set_rewards(draft: Draft, rewards: Any) -> None:
    """Rewards nested by state, action and next state, as deep as each one needs."""
    paid: set[tuple[Any, Any]] = set()
    idle = []
    for key, given in _mapping(rewards, "they").items():
        if key not in draft.table and isinstance(key, tuple) and key and key[0] in draft.table:
            for part in reversed(key[1:]):
                given = {part: given}
            key = key[0]
        actions = draft.table.get(key)
        if not actions:
            if given in (0, "0", {}, None):
                continue
            if actions is None:
                raise ExactMDPError(
                    f"{unknown_name('state', key, draft.table)} (terminal states earn nothing)"
                )
            raise ExactMDPError(
                f"state {key!r} has no actions and so earns nothing; put its reward on the "
                "transitions into it"
            )
        by_action = given if isinstance(given, Mapping) else dict.fromkeys(actions, given)
        for action, reward in by_action.items():
            if action not in actions:
                raise ExactMDPError(f"state {key!r}: {unknown_name('action', action, actions)}")
            choice = actions[action]
            if not isinstance(reward, Mapping):
                if (key, action) in paid and choice.reward != reward:
                    raise ExactMDPError(f"state {key!r}, action {action!r} has two; keep one")
                choice.reward = reward
                paid.add((key, action))
                continue
            for target in reward:
                if target not in choice.targets and target not in draft.table:
                    message = unknown_name("next state", target, choice.targets)
                    raise ExactMDPError(f"state {key!r}, action {action!r}: {message}")
                if target not in choice.targets and reward[target]:
                    idle.append(f"{key!r} to {target!r} by {action!r}")
            choice.rewards = [reward.get(t, old) for t, old in zip(choice.targets, choice.rewards)]
    if idle:
        draft.notes.append(
            f"There is no transition from {listed(idle)}, so its reward is not used."
        )


def from_rows(rows: Any, terminal: Sequence[Any], counts: bool) -> Draft:
    if is_frame(rows):
        return from_frame(rows, terminal, counts)
    if not isinstance(rows, Iterable) or isinstance(rows, str):
        raise ExactMDPError(f"rows must be a collection of rows, not {quoted(rows)}")
    draft, rows = Draft(), list(rows)
    if rows and all(isinstance(row, Mapping) for row in rows):
        return from_records(rows, terminal, counts)
    for number, row in enumerate(rows, 1):
        cells = tuple(row) if isinstance(row, Iterable) and not isinstance(row, str) else ()
        if len(cells) not in (4, 5):
            raise ExactMDPError(
                f"row {number} is {quoted(row)}; write state, action, next state, probability "
                "and reward"
            )
        state, action, target, probability, reward = (*cells, 0)[:5]
        draft.add(state, action, target, probability, reward)
    if counts:
        divide_counts(draft)
    return draft


def from_chain(matrix: Any, paid: Any, states: Any, terminal: Sequence[Any], counts: bool) -> Draft:
    """From a matrix, a DataFrame, or a mapping from each state to its next states."""
    if is_frame(matrix) and states is not None and _has_no_labels(matrix):
        matrix = matrix.to_numpy()
    if is_frame(matrix) or isinstance(matrix, Mapping):
        if states is not None:
            raise ExactMDPError("the matrix names its own states, so leave out states=")
        draft = _labelled_chain(matrix, terminal, counts)
        if paid is not None:
            with located("rewards"):
                _set_chain_rewards(draft, paid)
    else:
        if isinstance(paid, Mapping):
            paid = _of_one_action(paid)
        draft = from_matrices([matrix], paid, states, [CHAIN_ACTION])
    if counts and not is_frame(matrix):
        divide_counts(draft)
    draft.names_actions = False
    return draft


def _has_no_labels(frame: Any) -> bool:
    return is_unlabelled(frame.index) and is_unlabelled(frame.columns)


def _of_one_action(paid: Mapping[Any, Any]) -> dict[Any, Any]:
    return {state: {CHAIN_ACTION: reward} if reward else 0 for state, reward in paid.items()}


def _labelled_chain(matrix: Any, terminal: Sequence[Any], counts: bool) -> Draft:
    if not is_frame(matrix):
        return from_dicts(
            {s: {CHAIN_ACTION: row} if row != {} else {} for s, row in matrix.items()}, None
        )
    draft = from_frame(matrix, terminal, counts)
    if any(len(actions) > 1 for actions in draft.table.values()):
        raise ExactMDPError("the table has a choice of actions; give it to MDP.from_rows")
    draft.table = {s: dict(zip([CHAIN_ACTION], own.values())) for s, own in draft.table.items()}
    return draft


def _set_chain_rewards(draft: Draft, paid: Any) -> None:
    states = list(draft.table)
    if any(c.reward or any(c.rewards) for c in draft.choices()):
        raise ExactMDPError("the table has rewards of its own; give them in one place")
    if is_frame(paid) or (is_array(paid) and np.ndim(paid) == 2):
        table = _reward_table({CHAIN_ACTION: paid}, states, [CHAIN_ACTION])[0]
        paid = {state: dict(zip(states, row)) for state, row in zip(states, table)}
        paid = {
            s: {t: row[t] for c in draft.table[s].values() for t in c.targets}
            for s, row in paid.items()
        }
    elif is_series(paid) and not is_unlabelled(paid.index):
        paid = dict(paid.items())
    elif not isinstance(paid, Mapping):
        each = _reward_table(paid, states, [CHAIN_ACTION])[0, :, 0]
        paid = dict(zip(states, each))
    set_rewards(draft, _of_one_action(paid))


def as_array(table: Any) -> Any:
    """A numpy array of a sympy matrix, a scipy matrix or nested lists, with cells unchanged."""
    if hasattr(table, "toarray"):
        table = table.toarray()
    if isinstance(table, np.ndarray):
        return np.asarray(table)
    if isinstance(table, list | tuple) and any(
        hasattr(part, "shape") and part.shape for part in table
    ):
        parts = [as_array(part) for part in table]
        if len({part.shape for part in parts}) == 1:
            return np.array(parts)
    try:
        return np.array(table.tolist() if hasattr(table, "tolist") else table, dtype=object)
    except ValueError:
        raise ExactMDPError("the rows of a matrix must all have the same length") from None


def cells_of(matrix: Any, width: int | None = None) -> Cells:
    """The rows of a matrix that has `width` columns, or that is square."""
    table = matrix.tocoo() if hasattr(matrix, "tocoo") else as_array(matrix)
    if table.ndim != 2 or table.shape[1] != (width or table.shape[0]):
        wanted = f"have {width} columns" if width else "be square"
        raise ExactMDPError(f"a transition matrix must {wanted}, but its shape is {table.shape}")
    if isinstance(table, np.ndarray):
        rows, columns = np.nonzero(table != 0)
        entries = table[rows, columns]
    else:
        rows, columns, entries = table.row, table.col, table.data
    result: Cells = [[] for _ in range(table.shape[0])]
    for row, column, entry in zip(rows.tolist(), columns.tolist(), entries):
        result[row].append((column, entry))
    return result


def names_for(count: int, names: Any, kind: str) -> Sequence[Any]:
    result = list(range(count) if names is None else names)
    if len(result) != count or len(set(result)) != count:
        raise ExactMDPError(f"give {count} different {kind}, not {quoted(result)}")
    return result


def from_matrices(
    transitions: Any, rewards: Any, states: Any, actions: Any, is_cost: bool = False
) -> Draft:
    """One matrix for each action.

    A state lacks the action if its row is zero, or if its reward is -inf (its cost, inf).
    """
    if isinstance(transitions, Mapping):
        actions = list(transitions) if actions is None else actions
        _check_actions(actions, transitions)
        _check_actions(transitions, actions)
        transitions = [transitions[action] for action in actions]
    if (
        is_frame(transitions)
        or not isinstance(transitions, Iterable)
        or not (given := list(transitions))
    ):
        raise ExactMDPError("give one transition matrix for each action")
    if states is None:
        states = next((list(m.index) for m in given if is_frame(m)), None)
    states = None if states is None else list(states)
    matrices = [
        cells_of(aligned(m, states, states, 0) if states and is_frame(m) else m) for m in given
    ]
    size = len(matrices[0])
    if any(len(matrix) != size for matrix in matrices):
        raise ExactMDPError("the transition matrices must all have the same size")
    states, actions = (
        names_for(size, states, "states"),
        names_for(len(matrices), actions, "actions"),
    )
    nested = isinstance(rewards, Mapping) and not any(map(_is_table, rewards.values()))
    with located("rewards"):
        table = _reward_table(None if nested else rewards, states, actions)
    draft = Draft(table={state: {} for state in states}, action_order=tuple(actions))
    barred, unpaid = math.inf if is_cost else -math.inf, []
    for a, (action, matrix) in enumerate(zip(actions, matrices)):
        for s, row in enumerate(matrix):
            paid = [table[a, s, t] for t, _ in row]
            if not row and not _is_nothing(table[a, s], barred):
                unpaid.append(f"{states[s]!r} with {action!r}")
            elif not any(
                isinstance(reward, float | np.floating) and reward == barred for reward in paid
            ):
                for (t, probability), reward in zip(row, paid):
                    draft.add(states[s], action, states[t], probability, reward)
    if unpaid:
        draft.notes.append(
            f"A row of zeros means that a state lacks the action, so the reward of "
            f"{listed(unpaid)} is not used."
        )
    if nested:
        with located("rewards"):
            set_rewards(draft, rewards)
    return draft


def _is_nothing(rewards: Any, barred: float) -> bool:
    distinct = rewards[:1] if rewards.strides == (0,) else rewards
    return all(reward in (0, "0", barred) or reward != reward for reward in distinct.tolist())


def _is_table(value: Any) -> bool:
    return isinstance(value, list | tuple) or bool(getattr(value, "shape", ()))


def _check_actions(actions: Iterable[Any], known: Collection[Any]) -> None:
    for action in actions:
        if action not in known:
            raise ExactMDPError(unknown_name("action", action, known))


def _reward_table(rewards: Any, states: Sequence[Any], actions: Sequence[Any]) -> Any:
    """Rewards by action, state and next state, from any of the shapes that are accepted."""
    shape = len(actions), (size := len(states)), size

    def by_label(part: Any, columns: Sequence[Any]) -> Any:
        if is_frame(part) or is_series(part):
            return aligned(part, states, columns if is_frame(part) and part.shape[1] > 1 else None)
        return as_array(part)

    if isinstance(rewards, list | tuple) and any(map(is_frame, rewards)):
        rewards = dict(zip(names_for(len(rewards), actions, "actions"), rewards))
    if isinstance(rewards, Mapping):
        _check_actions(rewards, actions)
        parts = [by_label(rewards.get(action, [0] * size), states) for action in actions]
        if any(part.shape not in [(size,), (size, 1), (size, size)] for part in parts):
            raise ExactMDPError(f"each action needs {size} rewards, or a {size} by {size} matrix")
        return np.array([np.broadcast_to(part.reshape(size, -1), shape[1:]) for part in parts])
    table = by_label(0 if rewards is None else rewards, actions if len(actions) > 1 else states)
    if table.shape in [(size,), (size, 1), (size, len(actions))]:
        table = table.reshape(size, -1).T[:, :, None]
    elif table.shape not in [(), shape] and (len(actions), *table.shape) != (1, size, size):
        raise ExactMDPError(
            f"their shape is {table.shape}; give one for each state {(size,)}, for each state and "
            f"action {(size, len(actions))}, or for each action, state and next state {shape}"
        )
    return np.broadcast_to(table, shape)
