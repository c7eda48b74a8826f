"""A model run beside a finite memory, which each new state updates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from exactmdp.arrays import graphs, indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask
from exactmdp.errors import TooLargeError
from exactmdp.markov.kernel import Kernel

MAX_PRODUCT_BRANCHES = 50_000_000


class WithMemory(NamedTuple):
    """Only the pairs of a state and a memory that can be reached."""

    kernel: Kernel
    states: Indices
    memories: Indices
    choices: Indices
    """For each choice, the model's own."""
    entries: Indices
    """For each of the model's states, the pair in which a run from it starts, or -1."""


def require_product_size(kernel: Kernel, memories: int) -> None:
    if memories * len(kernel.transitions.columns) > MAX_PRODUCT_BRANCHES:
        raise TooLargeError(
            f"the model together with what the property must remember is past the limit of "
            f"{MAX_PRODUCT_BRANCHES:,} transitions"
        )


def with_memory(kernel: Kernel, updates: Indices, first: Indices, starts: Mask) -> WithMemory:
    """`updates` is by memory and next state. `first` is the memory in each state at the start."""
    size, branches = kernel.size, kernel.transitions
    require_product_size(kernel, len(updates))
    sources = np.arange(len(updates))[:, None] * size + kernel.owners[branches.rows]
    targets = updates[:, branches.columns] * size + branches.columns
    roots = first * size + np.arange(size)
    met = graphs.reachable(
        sources.ravel(), targets.ravel(), vectors.marked(updates.size, roots[starts])
    )
    places = np.where(met, met.cumsum() - 1, -1)
    memories, states = np.divmod(np.flatnonzero(met), size)
    choices, choice_starts = indexing.gather(kernel.choice_starts, states)
    rows = branches.take(choices)
    before = memories.repeat(np.diff(choice_starts))[rows.rows]
    columns = places[updates[before, rows.columns] * size + rows.columns]
    paired = Kernel(
        choice_starts,
        Sparse(rows.starts, columns, rows.entries, len(states)),
        kernel.rewards[choices],
        durations=None if kernel.durations is None else kernel.durations[choices],
    )
    return WithMemory(paired, states, memories, choices, np.where(starts, places[roots], -1))
