"""Transitions that end an episode, whatever their next state goes on to do."""

from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

from exactmdp.model.draft import Choice, Draft

DONE = "done"


def end_episodes(
    draft: Draft, endings: Iterable[tuple[Choice, int]], estimate: Callable[[Any], float]
) -> None:
    """Lead these branches to a new terminal state, unless their next state is as good as one.

    A next state without actions becomes terminal itself. `estimate` tells which numbers are 0.
    """
    moving_or_paying = {
        state
        for state, actions in draft.table.items()
        for choice in actions.values()
        for own in choice.all_earnings()
        for target, p, reward in zip(choice.targets, choice.probabilities, own.rewards)
        if estimate(p) and (target != state or estimate(reward))
    }
    taken = {*draft.table, *(target for choice in draft.choices() for target in choice.targets)}
    sink = next(name for n in count() if (name := DONE + "'" * n) not in taken)
    ended = dict.fromkeys(draft.terminal)
    for choice, branch in endings:
        if choice.targets[branch] in moving_or_paying:
            choice.targets[branch] = sink
        if not draft.table.get(choice.targets[branch]):
            ended[choice.targets[branch]] = None
    draft.terminal = list(ended)
