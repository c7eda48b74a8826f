"""Rewards given in Python, as nested mappings or as arrays, added to a draft."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from exactmdp.errors import ExactMDPError, listed, located, quoted, unknown_name
from exactmdp.model.definition import CHAIN_ACTION
from exactmdp.model.draft import Draft
from exactmdp.model.from_python import as_array, as_mapping, require_actions
from exactmdp.model.tables.frames import aligned, is_frame, is_series, is_unlabelled


def add_rewards(draft: Draft, rewards: Any, costs: Any = None, named: Any = None) -> None:
    """From the constructors' three arguments, of which at most one may be given."""
    given = [argument for argument in (rewards, costs, named) if argument is not None]
    if len(given) > 1:
        raise ExactMDPError("give only one of rewards, costs and named_rewards")
    if given and (draft.rewards or any(c.reward or any(c.rewards) for c in draft.choices())):
        raise ExactMDPError("the table has rewards of its own; give them in one place")
    if named is not None:
        draft.name_rewards(list(as_mapping(named, "named_rewards")))
    draft.is_cost = draft.is_cost or costs is not None
    for name, amounts in named.items() if named else [(None, item) for item in given]:
        with located(f"the reward {name}" if name else "rewards"):
            _add(draft, amounts, name)


def _add(draft: Draft, amounts: Any, name: str | None) -> None:
    if is_series(amounts) and not is_unlabelled(amounts.index):
        amounts = dict(amounts.items())
    if not isinstance(amounts, Mapping) or any(map(_is_table, amounts.values())):
        _add_table(draft, amounts, name)
    elif draft.names_actions:
        _add_nested(draft, amounts, name)
    else:
        _add_nested(draft, {s: {CHAIN_ACTION: x} if x else 0 for s, x in amounts.items()}, name)


def _is_table(value: Any) -> bool:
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
    table, places = _as_table(amounts, states, actions), {s: i for i, s in enumerate(states)}
    barred, unused = math.inf if draft.rewards.get(name or "", draft.is_cost) else -math.inf, []
    for action, matrix in zip(actions, table):
        for state, row in zip(states, matrix):
            if (choice := draft.table[state].get(action)) is None:
                distinct = (row[:1] if row.strides == (0,) else row).tolist()
                if any(x not in (0, "0", barred) and x == x for x in distinct):
                    unused.append(f"{state!r} with {action!r}")
                continue
            own = [row[places.get(target, 0)] for target in choice.targets]
            draft.earnings(choice, name).rewards = own
            if any(isinstance(x, float | np.floating) and x == barred for x in own):
                del draft.table[state][action]
    if unused:
        draft.notes.append(
            "A row of zeros means that a state lacks the action, so the reward of "
            f"{listed(unused)} is not used."
        )


def _as_table(amounts: Any, states: Sequence[Any], actions: Sequence[Any]) -> Any:
    """By action, state and next state, from any of the shapes that are accepted."""
    shape = len(actions), (size := len(states)), size

    def by_label(part: Any, columns: Sequence[Any]) -> Any:
        if is_frame(part) or is_series(part):
            return aligned(part, states, columns if is_frame(part) and part.shape[1] > 1 else None)
        return as_array(part)

    if (
        isinstance(amounts, list | tuple)
        and len(amounts) == shape[0]
        and any(map(is_frame, amounts))
    ):
        amounts = dict(zip(actions, amounts))
    if isinstance(amounts, Mapping):
        require_actions(amounts, actions)
        parts = [by_label(amounts.get(action, [0] * size), states) for action in actions]
        if any(part.shape not in [(size,), (size, 1), (size, size)] for part in parts):
            raise ExactMDPError(f"each action needs {size} rewards, or a {size} by {size} matrix")
        return np.array([np.broadcast_to(part.reshape(size, -1), shape[1:]) for part in parts])
    table = by_label(amounts, actions if len(actions) > 1 else states)
    if table.shape in [(size,), (size, 1), (size, len(actions))]:
        table = table.reshape(size, -1).T[:, :, None]
    elif table.shape not in [(), shape] and (len(actions), *table.shape) != (1, size, size):
        raise ExactMDPError(
            f"their shape is {table.shape}; give one for each state {(size,)}, for each state and "
            f"action {(size, len(actions))}, or for each action, state and next state {shape}"
        )
    return np.broadcast_to(table, shape)
