"""Rewards given in Python, as nested mappings or as arrays, added to a draft."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from exactmdp.arrays import indexing
from exactmdp.arrays.types import Mask
from exactmdp.errors import ExactMDPError, listed, located, quoted, unknown_name
from exactmdp.model.array_rows import compressed, is_by_state
from exactmdp.model.containers import as_array, by_label, is_frame, is_series, is_unlabelled
from exactmdp.model.definition import CHAIN_ACTION
from exactmdp.model.draft import Draft, require_reward_names
from exactmdp.model.from_python import as_mapping, require_actions
from exactmdp.model.rewards import is_cost_by_name
from exactmdp.model.tables.frames import aligned, with_rows_aligned


def listed_rewards(rewards: Any, costs: Any, named: Any) -> list[tuple[str, bool, Any]]:
    """From the constructors' arguments: each name or "", whether it is a cost, and its amounts."""
    given = [argument for argument in (rewards, costs, named) if argument is not None]
    if len(given) > 1:
        raise ExactMDPError("give only one of rewards, costs and named_rewards")
    if named is None:
        return [("", costs is not None, amounts) for amounts in given]
    require_reward_names(list(as_mapping(named, "named_rewards")))
    return [(name, is_cost_by_name(name), amounts) for name, amounts in named.items()]


def add_rewards(draft: Draft, rewards: Any, costs: Any = None, named: Any = None) -> None:
    given = listed_rewards(rewards, costs, named)
    if given and (draft.rewards or any(c.reward or any(c.rewards) for c in draft.choices())):
        raise ExactMDPError("the table has rewards of its own; give them in one place")
    if named is not None:
        draft.name_rewards(list(named))
    draft.is_cost = draft.is_cost or costs is not None
    for name, _, amounts in given:
        with located(f"the reward {name}" if name else "rewards"):
            _add(draft, amounts, name or None)


def _add(draft: Draft, amounts: Any, name: str | None) -> None:
    if is_table(amounts):
        _add_table(draft, amounts, name)
        return
    amounts = by_label(amounts)
    if draft.names_actions:
        _add_nested(draft, amounts, name)
    else:
        _add_nested(draft, {s: {CHAIN_ACTION: x} if x else 0 for s, x in amounts.items()}, name)


def is_table(amounts: Any) -> bool:
    """Whether they are given by position: as an array, or as one for each action."""
    if is_series(amounts) and not is_unlabelled(amounts.index):
        amounts = by_label(amounts)
    return not isinstance(amounts, Mapping) or any(map(_is_array, amounts.values()))


def _is_array(value: Any) -> bool:
    return isinstance(value, list | tuple) or bool(getattr(value, "shape", ()))


def _add_nested(draft: Draft, amounts: Mapping[Any, Any], name: str | None) -> None:
    """By state, action and next state, as deep as each one needs."""
    seen: set[tuple[Any, Any]] = set()
    unused = []
    for state, given in amounts.items():
        if (
            state not in draft.table
            and isinstance(state, tuple)
            and state
            and state[0] in draft.table
        ):
            for part in reversed(state[1:]):
                given = {part: given}
            state = state[0]
        if not (actions := draft.table.get(state)):
            _require_nothing(draft, state, given)
            continue
        by_action = given if isinstance(given, Mapping) else dict.fromkeys(actions, given)
        for action, amount in by_action.items():
            if action not in actions:
                raise ExactMDPError(f"state {state!r}: {unknown_name('action', action, actions)}")
            targets, own = actions[action].targets, draft.earnings(actions[action], name)
            if not isinstance(amount, Mapping):
                if (state, action) in seen and amount != own.reward:
                    raise ExactMDPError(f"state {state!r}, action {action!r} has two; keep one")
                own.reward = amount
                seen.add((state, action))
                continue
            for target in (target for target in amount if target not in targets):
                if target not in draft.table:
                    message = unknown_name("next state", target, targets)
                    raise ExactMDPError(f"state {state!r}, action {action!r}: {message}")
                unused += [f"{state!r} to {target!r} by {action!r}"] * bool(amount[target])
            own.rewards = [amount.get(target, old) for target, old in zip(targets, own.rewards)]
    if unused:
        draft.notes.append(
            f"There is no transition from {listed(unused)}, so its reward is not used."
        )


def _require_nothing(draft: Draft, state: Any, given: Any) -> None:
    if given in (0, "0", {}, None):
        return
    if state not in draft.table:
        message = unknown_name("state", state, draft.table)
        raise ExactMDPError(f"{message} (terminal states earn nothing)")
    raise ExactMDPError(
        f"state {state!r} has no actions and so earns nothing; put its reward on the transitions "
        "into it"
    )


def _add_table(draft: Draft, amounts: Any, name: str | None) -> None:
    """A reward of -inf, or a cost of inf, takes the action away."""
    if not draft.action_order and draft.names_actions:
        raise ExactMDPError(f"they must be a mapping by state and action, not {quoted(amounts)}")
    states, actions = list(draft.table), draft.action_order or (CHAIN_ACTION,)
    tables, places = (
        tables_by_action(amounts, states, actions),
        {s: i for i, s in enumerate(states)},
    )
    barred = math.inf if draft.rewards.get(name or "", draft.is_cost) else -math.inf
    lacking = np.array([[a not in draft.table[state] for state in states] for a in actions])
    draft.notes += unused_notes(tables, lacking, barred, states, actions)
    for action, matrix in zip(actions, tables):
        for state, row in zip(states, as_array(matrix)):
            if (choice := draft.table[state].get(action)) is not None:
                own = [row[places.get(target, 0)] for target in choice.targets]
                draft.earnings(choice, name).rewards = own
                if any(isinstance(x, float | np.floating) and x == barred for x in own):
                    del draft.table[state][action]


def unused_notes(
    tables: list[Any], lacking: Mask, barred: float, states: Sequence[Any], actions: Sequence[Any]
) -> list[str]:
    """On rewards for actions that states lack, which are marked by action and state."""
    unused = []
    for action, table, absent in zip(actions, tables, map(np.flatnonzero, lacking)):
        starts, _, cells = compressed(table[absent, :1] if is_by_state(table) else table[absent])
        paying = (cells == cells) & (cells != barred) & (cells.astype(object) != "0")
        rows = absent[indexing.sorted_distinct(indexing.owners(starts)[paying])]
        unused += [f"{states[state]!r} with {action!r}" for state in rows[:9]]
    if not unused:
        return []
    return [
        f"A row of zeros means that a state lacks the action, so the reward of {listed(unused)} "
        "is not used."
    ]


def tables_by_action(amounts: Any, states: Sequence[Any], actions: Sequence[Any]) -> list[Any]:
    """Matrices by state and next state, from any of the shapes that are accepted."""
    if is_series(amounts) and not is_unlabelled(amounts.index):
        amounts = by_label(amounts)
    shape = len(actions), (size := len(states)), size

    def lined_up(part: Any, columns: Sequence[Any]) -> Any:
        if is_frame(part) or is_series(part):
            return aligned(part, states, columns if is_frame(part) and part.shape[1] > 1 else None)
        is_square = hasattr(part, "tocsr") and part.shape == shape[1:]
        if is_square and isinstance(amounts, Mapping):
            return part.tocsr()
        return as_array(with_rows_aligned(part, columns))

    if (
        isinstance(amounts, list | tuple)
        and len(amounts) == shape[0]
        and any(is_frame(part) or hasattr(part, "tocsr") for part in amounts)
    ):
        amounts = dict(zip(actions, amounts))
    if isinstance(amounts, Mapping):
        require_actions(amounts, actions)
        parts = [lined_up(amounts.get(action, [0] * size), states) for action in actions]
        if any(part.shape not in [(size,), (size, 1), (size, size)] for part in parts):
            raise ExactMDPError(f"each action needs {size} rewards, or a {size} by {size} matrix")
        return [
            np.broadcast_to(part.reshape(size, -1), shape[1:])
            if isinstance(part, np.ndarray)
            else part
            for part in parts
        ]
    table = lined_up(amounts, actions if len(actions) > 1 else states)
    if table.shape in [(size,), (size, 1), (size, len(actions))]:
        table = table.reshape(size, -1).T[:, :, None]
    elif table.shape not in [(), shape] and (len(actions), *table.shape) != (1, size, size):
        raise ExactMDPError(
            f"their shape is {table.shape}; give one for each state {(size,)}, for each state and "
            f"action {(size, len(actions))}, or for each action, state and next state {shape}"
        )
    return list(np.broadcast_to(table, shape))
