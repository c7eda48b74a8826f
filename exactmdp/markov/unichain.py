"""Looking for closed sets: sets of states that some policy never leaves.

A model is ergodic if it has no closed set but the whole, and unichain if no two closed sets are
disjoint. The second question is NP-hard (Tsitsiklis, Operations Research Letters 35, 2007).
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, compress, pairwise
from typing import NamedTuple

import numpy as np

from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.types import Indices, Mask
from exactmdp.markov.classes import Classes
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.reachability import safe_region
from exactmdp.progress import checkpoint

_TESTS_FOR_ONE_MORE = 16
_HOPELESS_BUDGETS, _FAR_FROM_CLOSED, _TRIAL = 1000, 0.6, 1 / 50
"""After a trial of this share of its budget, a search is given up if it would need so many budgets
to finish, and if no set that it had to drop had choices for this share of its members."""


class UndecidedError(Exception):
    """The search used up its budget, or saw that it would."""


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
    search = _ClosedSets(kernel, budget)
    # Much-visited states come first: they are the likeliest to be in every closed set.
    for root in np.argsort(-np.diff(kernel.arrivals.starts), kind="stable").tolist():
        if not inside[kernel.choices_of(root)].any():
            continue
        if (chosen := search.avoidable_set(root, inside)) is not None:
            disjoint = safe_region(kernel, vectors.marked(kernel.size, list(chosen)), inside)[1]
            policy = kernel.first_choices(disjoint)
            policy[list(chosen)] = list(chosen.values())
            return policy
        # No pair of disjoint closed sets holds the root, so later searches leave it out.
        inside = safe_region(kernel, vectors.marked(kernel.size, root), inside)[1]
    return None


class _Attempt(NamedTuple):
    members: set[int]
    chosen: dict[int, int]
    share: float
    """Of the search from its root, if every branching parted that evenly."""


class _ClosedSets:
    """Grows closed sets depth first. Once that proves long, it tests many of them at a time."""

    def __init__(self, kernel: Kernel, budget: int) -> None:
        self._kernel, self._budget, self._tests = kernel, budget, 0
        columns, starts = kernel.transitions.columns.tolist(), kernel.transitions.starts.tolist()
        self._successors = [set(columns[begin:end]) for begin, end in pairwise(starts)]

    def avoidable_set(self, root: int, inside: Mask) -> dict[int, int] | None:
        """A choice for each state of a closed set that holds `root`, and that another avoids."""
        kernel, kept = self._kernel, inside.tolist()
        options = cache(lambda state: [c for c in kernel.choices_of(state) if kept[c]])
        pending, before = [_Attempt({root}, {}, 1.0)], self._tests
        settled = closest = 0.0
        while pending:
            # The tests so far, over the share that they settled, estimate those needed (Knuth).
            tests, left = self._tests - before, self._budget - self._tests
            is_hopeless = tests > max(_TRIAL, settled * _HOPELESS_BUDGETS) * self._budget
            if left <= 0 or (is_hopeless and 0 < closest < _FAR_FROM_CLOSED):
                raise UndecidedError
            width = min(max(self._tests // _TESTS_FOR_ONE_MORE, 1), left)
            batch, pending[-width:] = pending[-width:], []
            self._tests += len(batch)
            checkpoint("searching for two recurrent classes, test", self._tests, self._budget)
            found = _are_avoidable(kernel, [own.members for own in batch], inside)
            for dropped in (own for own, is_open in zip(batch, found) if not is_open):
                settled += dropped.share
                closest = max(closest, len(dropped.chosen) / len(dropped.members))
            for members, chosen, share in compress(batch, found):
                if len(chosen) == len(members):
                    return chosen
                state, choices = self._most_constrained(members, chosen, options)
                pending += [
                    _Attempt(
                        members | self._successors[c], chosen | {state: c}, share / len(choices)
                    )
                    for c in choices
                ]
        return None

    def _most_constrained(
        self, members: set[int], chosen: dict[int, int], options: Callable[[int], list[int]]
    ) -> tuple[int, list[int]]:
        """An undecided member and its choices worth trying, the most promising last."""
        best = -1, -1
        for state in members.difference(chosen):
            least, choice = min([(len(self._successors[c] - members), c) for c in options(state)])
            if least == 0:
                return state, [choice]
            best = max(best, (least, state))
        state = best[1]
        return state, sorted(options(state), key=lambda c: -len(self._successors[c] - members))


class _Rows(NamedTuple):
    """Some states' choices, and their branches."""

    states: Indices
    choices: Indices
    choice_starts: Indices
    targets: Indices
    branch_starts: Indices

    @classmethod
    def of(cls, kernel: Kernel, states: Indices) -> _Rows:
        choices, by_state = indexing.gather(kernel.choice_starts, states)
        branches, by_choice = indexing.gather(kernel.transitions.starts, choices)
        targets = kernel.transitions.columns[branches]
        return cls(states, choices, by_state[:-1], targets, by_choice[:-1])


def _are_avoidable(kernel: Kernel, sets: list[set[int]], inside: Mask) -> list[bool]:
    """For each set of states, whether some state can stay out of it for ever.

    This is `safe_region` with one bit for each set.
    """
    words = -(-len(sets) // 64)
    bits = np.zeros((kernel.size, 64 * words), dtype=bool)
    owners = np.arange(len(sets)).repeat([*map(len, sets)])
    bits[np.fromiter(chain.from_iterable(sets), np.intp), owners] = True
    bits[~vectors.marked(kernel.size, kernel.owners[inside])] = True
    unsafe = np.packbits(bits, axis=1).view(np.uint64)
    outside = np.where(inside, np.uint64(0), ~np.uint64(0))[:, None]
    arrivals, states = kernel.arrivals, np.arange(kernel.size)
    every = _Rows.of(kernel, states)
    while len(states):
        checkpoint()
        own = every if 4 * len(states) > kernel.size else _Rows.of(kernel, states)
        risky = np.bitwise_or.reduceat(unsafe.take(own.targets, axis=0), own.branch_starts)
        risky |= outside[own.choices]
        lost = np.bitwise_and.reduceat(risky, own.choice_starts) & ~unsafe[own.states]
        unsafe[own.states] |= lost
        changed = own.states[lost.any(axis=1)]
        hit = arrivals.columns[indexing.gather(arrivals.starts, changed)[0]]
        states = np.flatnonzero(vectors.marked(kernel.size, kernel.owners[hit]))
    everywhere = np.unpackbits(np.bitwise_and.reduce(unsafe).view(np.uint8))
    return [not bit for bit in everywhere[: len(sets)].tolist()]


def _guesses(kernel: Kernel, inside: Mask) -> Iterator[Indices]:
    """Policies that keep to few successors, which tend to have several classes."""
    transitions = kernel.transitions
    away = transitions.columns != kernel.owners[transitions.rows]
    widths = np.bincount(transitions.rows[away], minlength=kernel.choice_count)
    widths[~inside] = len(transitions.columns) + 1
    least = np.minimum.reduceat(widths, kernel.choice_starts[:-1])
    yield kernel.first_choices(widths == least[kernel.owners])
    ranks = np.arange(kernel.choice_count) - kernel.choice_starts[kernel.owners]
    for rank in range(min(int(ranks.max()) + 1, 8)):
        yield kernel.first_choices(inside & (ranks >= rank))
