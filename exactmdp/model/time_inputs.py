"""Rates, reward rates and durations given in Python, added to a draft."""

from collections.abc import Iterator, Mapping
from typing import Any

from exactmdp.errors import ExactMDPError, located, quoted, unknown_name
from exactmdp.model import from_python
from exactmdp.model.containers import as_array, is_frame, is_unlabelled
from exactmdp.model.definition import CHAIN_ACTION
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.selections import as_mask
from exactmdp.model.tables.cells import Estimates
from exactmdp.model.tables.frames import by_position_or_label


def from_rates(rates: Any) -> Draft:
    """By state, action and next state."""
    draft = from_python.from_dicts(rates)
    for state, actions in rates.items():
        for row in (actions or {}).values():
            from_python.as_mapping(row, f"state {state!r}: its rates, by next state,")
    draft.is_continuous = True
    return draft


def from_generator(rates: Any, states: Any, terminal: Any) -> Draft:
    """A matrix, or rates by state and next state. A state without a rate stays where it is."""
    if not isinstance(rates, Mapping):
        if is_frame(rates) and all(map(is_unlabelled, rates.axes)):
            rates = as_array(rates)
        draft = from_python.from_matrices([rates], states, [CHAIN_ACTION])
        _refuse_probabilities(draft)
    elif states is None:
        draft = from_rates({state: {CHAIN_ACTION: row} for state, row in rates.items()})
    else:
        raise ExactMDPError("the rates name their own states, so leave out states=")
    draft.is_continuous, draft.names_actions = True, False
    if as_mask(terminal, list(draft.table)) is None:
        for state in [state for state, actions in draft.table.items() if not actions]:
            draft.add(state, CHAIN_ACTION, state, 0, 0)
    return draft


def _refuse_probabilities(draft: Draft) -> None:
    estimates, choices = Estimates(), list(draft.choices())
    stays = any(
        state in own.targets for state in draft.table for own in draft.table[state].values()
    )
    if stays and all(estimates.sum_to(1, choice.probabilities) for choice in choices):
        raise ExactMDPError(
            "the rows sum to 1, as probabilities do; use MarkovChain, or give a generator, whose "
            "rows sum to 0"
        )


def add_durations(draft: Draft, durations: Any) -> None:
    with located("durations"):
        for choice, duration in _by_choice(draft, durations):
            choice.duration = duration


def add_reward_rates(draft: Draft, rewards: Any, costs: Any, has_lumps: bool) -> None:
    """After the lumps. With named rewards, they are given by name."""
    if costs is not None and (rewards is not None or draft.rewards):
        raise ExactMDPError("give only one of reward_rates and cost_rates; name both to keep both")
    if (given := rewards if costs is None else costs) is None:
        return
    if not draft.rewards:
        if has_lumps and draft.is_cost != (costs is not None):
            raise ExactMDPError("give reward_rates with rewards, and cost_rates with costs")
        draft.is_cost = costs is not None
    with located("reward rates"):
        named = from_python.as_mapping(given, "by name, they") if draft.rewards else {None: given}
        for name, amounts in named.items():
            if draft.rewards and name not in draft.rewards:
                raise ExactMDPError(unknown_name("reward", name, draft.rewards))
            for choice, rate in _by_choice(draft, amounts):
                draft.earnings(choice, name).reward_rate = rate


def _by_choice(draft: Draft, given: Any) -> Iterator[tuple[Choice, Any]]:
    """From amounts by state, by state and action, or in a list that follows the states."""
    given = by_position_or_label(given, list(draft.table))
    if given is not None and not isinstance(given, Mapping):
        listed = as_array(given)
        if listed.shape != (len(draft.table),):
            raise ExactMDPError(f"give a mapping by state, or a list of {len(draft.table)}")
        given = dict(zip(draft.table, listed))
    for state, own in (given or {}).items():
        if state not in draft.table and isinstance(state, tuple) and len(state) == 2:
            state, own = state[0], {state[1]: own}
        if not (actions := draft.table.get(state)):
            if own in (0, "0", {}):
                continue
            if state not in draft.table:
                message = unknown_name("state", state, draft.table)
                raise ExactMDPError(f"{message} (a terminal state has no actions)")
            raise ExactMDPError(f"state {state!r} has no action to go with {quoted(own)}")
        for action, amount in (
            own if isinstance(own, Mapping) else dict.fromkeys(actions, own)
        ).items():
            if action not in actions:
                raise ExactMDPError(f"state {state!r}: {unknown_name('action', action, actions)}")
            yield actions[action], amount
