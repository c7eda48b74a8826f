"""Looking for closed sets: sets of states that some policy never leaves.

A model is ergodic if it has no closed set but the whole, and unichain if no two closed sets are
disjoint. The second question is NP-hard (Tsitsiklis, Operations Research Letters 35, 2007).
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Mask
from exactmdp.markov.classes import Classes
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.reachability import safe_region
from exactmdp.progress import checkpoint


class UndecidedError(Exception):
    """The search used up its budget."""


def avoidable_state(kernel: Kernel) -> tuple[int, Indices] | None:
    """In a communicating model: a state and a policy under which some states never reach it."""
    unavoidable = np.zeros(kernel.size, dtype=bool)
    for state in range(kernel.size):
        checkpoint("testing ergodicity at state", state, kernel.size)
        # What cannot be avoided from an unavoidable state cannot be avoided at all.
        banned = vectors.marked(kernel.size, state)
        safe, choices = safe_region(kernel, banned, kernel.every_choice(), give_up_at=unavoidable)
        if safe.any():
            return state, kernel.first_choices(choices)
        unavoidable[state] = True
    return None


def multichain_policy(kernel: Kernel, inside: Mask, budget: int) -> Indices | None:
    """A policy with two recurrent classes, or `None` if there is none.

    `inside` marks the choices of the model's only maximal end component. The search grows one
    closed set from each state in turn, backing out when no other closed set can avoid it. `budget`
    bounds the number of such tests.
    """
    for policy in _guesses(kernel, inside):
        if len(Classes(kernel.size, *kernel.following(policy).edges()).closed) > 1:
            return policy
    transitions = kernel.transitions
    successors = [
        set(row.tolist()) for row in np.split(transitions.columns, transitions.starts[1:-1])
    ]
    # Much-visited states come first: they are the likeliest to be in every closed set.
    for root in np.argsort(-np.diff(kernel.arrivals.starts), kind="stable").tolist():
        if not inside[kernel.choices_of(root)].any():
            continue
        pending: list[tuple[set[int], dict[int, int], Mask]] = [({root}, {}, inside)]
        while pending:
            members, chosen, disjoint = pending.pop()
            budget -= 1
            if budget < 0:
                raise UndecidedError
            checkpoint("searching for two recurrent classes, tests left:", budget)
            disjoint = safe_region(kernel, vectors.marked(kernel.size, list(members)), disjoint)[1]
            if not disjoint.any():
                continue
            if len(chosen) == len(members):
                policy = kernel.first_choices(disjoint)
                policy[list(chosen)] = list(chosen.values())
                return policy
            state, options = _most_constrained(kernel, inside, successors, members, chosen)
            pending += [(members | successors[c], chosen | {state: c}, disjoint) for c in options]
        # No pair of disjoint closed sets holds the root, so later searches leave it out.
        inside = safe_region(kernel, vectors.marked(kernel.size, root), inside)[1]
    return None


def _guesses(kernel: Kernel, inside: Mask) -> Iterator[Indices]:
    """Policies that keep to few successors, which tend to have several classes."""
    transitions = kernel.transitions
    away = transitions.columns != kernel.owners[transitions.rows]
    widths = np.bincount(transitions.rows[away], minlength=kernel.choice_count)
    widths[~inside] = len(transitions.columns) + 1
    least = np.minimum.reduceat(widths, kernel.choice_starts[:-1])
    yield kernel.first_choices(widths == least[kernel.owners])
    ranks = np.arange(kernel.choice_count) - kernel.choice_starts[kernel.owners]
    for rank in range(min(ranks.max() + 1, 8)):
        yield kernel.first_choices(inside & (ranks >= rank))


def _most_constrained(
    kernel: Kernel,
    inside: Mask,
    successors: list[set[int]],
    members: set[int],
    chosen: dict[int, int],
) -> tuple[int, list[int]]:
    """An undecided member and its choices worth trying, the most promising last."""
    best: tuple[int, int, list[int]] = (-1, -1, [])
    for state in members.difference(chosen):
        growth = {c: len(successors[c] - members) for c in kernel.choices_of(state) if inside[c]}
        options = sorted(growth, key=growth.__getitem__, reverse=True)
        least = growth[options[-1]]
        if least == 0:
            return state, options[-1:]
        best = max(best, (least, state, options))
    return best[1:]
