"""A model run beside a finite memory, which each transition updates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.deferred import exactly
from exactmdp.arrays.key_sets import KeySet
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask
from exactmdp.errors import TooLargeError
from exactmdp.markov.kernel import Derived, Kernel
from exactmdp.progress import checkpoint

MAX_PRODUCT_BRANCHES = 50_000_000
ACCEPTED, REJECTED = 0, 1
"""Two memories that are never left, and in which the state no longer matters."""
FIRST_OPEN = 2

type Remembering = Callable[[Indices, Indices], Indices]
"""From some memories and the branch that each takes, to the next memories."""


@dataclass(frozen=True, eq=False)
class WithMemory(Derived):
    """Only the pairs of a state and a memory that can be reached. The first two are the ends."""

    memories: Indices


def require_memory_size(kernel: Kernel, memories: int) -> None:
    if memories * kernel.size > 2**62:
        raise TooLargeError("the property's bounds together are too large to count to")


def with_memory(kernel: Kernel, update: Remembering, first: Indices, starts: Mask) -> WithMemory:
    """`first` is the memory of a run that starts in each state."""
    size, branches = kernel.size, kernel.transitions
    by_state = branches.starts[kernel.choice_starts]

    def coded(memories: Indices, states: Indices) -> Indices:
        return np.where(memories < FIRST_OPEN, memories, memories * size + states)

    def successors(pairs: Indices) -> Indices:
        memories, states = np.divmod(pairs, size)
        taken, runs = indexing.gather(by_state, states)
        return coded(update(memories.repeat(np.diff(runs)), taken), branches.columns[taken])

    roots, met, found = coded(first, np.arange(size)), KeySet(1), list[Indices]()
    for pairs in (np.array([ACCEPTED]), np.array([REJECTED]), roots[starts]):
        fresh = met.add(pairs[:, None])
    total = 0
    while len(fresh):
        checkpoint("pairing states with memory:", len(met))
        found.append(successors(fresh[:, 0]))
        if (total := total + len(found[-1])) > MAX_PRODUCT_BRANCHES:
            raise TooLargeError(
                "the model together with what the property must remember is past the limit of "
                f"{MAX_PRODUCT_BRANCHES:,} transitions"
            )
        fresh = met.add(found[-1][:, None])
    pairs = met.keys[:, 0]
    memories, states = np.divmod(pairs[FIRST_OPEN:], size)
    choices, choice_starts = indexing.gather(kernel.choice_starts, states)
    rows, ends = branches.take(choices), np.arange(FIRST_OPEN)
    transitions = Sparse(
        np.concatenate([ends, rows.starts + FIRST_OPEN]),
        met.numbers(np.concatenate([ends, *found])[:, None]),
        np.concatenate([vectors.filled(FIRST_OPEN, ONE), exactly(rows.entries)]),
        len(pairs),
    )
    choices = np.concatenate([ends * 0, choices])
    rewards = vectors.only(np.arange(len(choices)) >= FIRST_OPEN, exactly(kernel.rewards)[choices])
    durations = None if kernel.durations is None else kernel.durations[choices]
    paired = Kernel(
        np.concatenate([ends, choice_starts + FIRST_OPEN]), transitions, rewards, None, durations
    )
    entries = np.where(starts, met.numbers(roots[:, None]), REJECTED)
    return WithMemory(
        paired,
        np.concatenate([ends * 0, states]),
        choices,
        entries,
        np.concatenate([ends, memories]),
    )
