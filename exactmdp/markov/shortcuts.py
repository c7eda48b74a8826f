"""A model without the states in which there is nothing to choose and nothing left to chance.

In models of protocols these are most of them. The others keep their values until any targets.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.deferred import exactly
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.linear.certain_steps import Paths, contraction, follow_certain_steps
from exactmdp.markov.kernel import Derived, Kernel

_SMALLEST = 200


class _Forced(NamedTuple):
    """The states that have a single branch, and are not to be kept."""

    states: Indices
    branches: Indices
    targets: Indices

    @classmethod
    def of(cls, kernel: Kernel, kept: Mask) -> _Forced:
        starts = kernel.transitions.starts[kernel.choice_starts]
        is_single = (indexing.lengths(starts) == 1) & (indexing.lengths(kernel.choice_starts) == 1)
        states = np.flatnonzero(is_single & ~kept & (kernel.size >= _SMALLEST))
        states = states[kernel.transitions.columns[starts[states]] != states]
        return cls(states, starts[states], kernel.transitions.columns[starts[states]])


def with_shortcuts(kernel: Kernel, rewards: Vector, kept: Mask) -> Derived | None:
    """A choice also earns what the skipped states would. `None` if few can be skipped."""
    forced, rewards = _Forced.of(kernel, kept), exactly(rewards)
    amounts = rewards[kernel.choice_starts[forced.states]]
    if (found := contraction(kernel.size, forced.states, forced.targets, amounts)) is None:
        return None
    choices, starts = indexing.gather(kernel.choice_starts, np.flatnonzero(found.paths.kept))
    rows = found.rewritten(kernel.transitions.take(choices).exactly(), rewards[choices])
    return _derived(Kernel(starts, *rows), choices, found.paths)


def with_shortcuts_and_costs(
    kernel: Kernel, costs: Sequence[Indices], kept: Mask
) -> tuple[Derived, list[Indices]] | None:
    """Without rewards. Each branch's costs take in those of the skipped branches after it."""
    forced, totals = _Forced.of(kernel, kept), []
    for own in costs:
        amounts = own[forced.branches]
        if not (paths := follow_certain_steps(kernel.size, forced.states, forced.targets, amounts)):
            return None
        totals.append(own + paths.totals[kernel.transitions.columns])
    assert paths is not None
    choices, starts = indexing.gather(kernel.choice_starts, np.flatnonzero(paths.kept))
    rows = paths.rerouted(kernel.transitions.take(choices).exactly())
    branches = indexing.gather(kernel.transitions.starts, choices)[0]
    short = _derived(Kernel(starts, rows, vectors.filled(len(choices))), choices, paths)
    return short, [own[branches] for own in totals]


def _derived(kernel: Kernel, choices: Indices, paths: Paths) -> Derived:
    return Derived(kernel, np.flatnonzero(paths.kept), choices, paths.places)
