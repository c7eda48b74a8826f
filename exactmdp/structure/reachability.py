"""What can be reached or avoided, from the graph alone."""

from __future__ import annotations

import numpy as np

from exactmdp.algebra import arrays, graphs, indexing
from exactmdp.algebra.arrays import Indices, Mask
from exactmdp.progress import checkpoint
from exactmdp.structure.kernel import Kernel

_MOST_LAYER_BYTES = 2**26


def can_reach(kernel: Kernel, goal: Mask, allowed: Mask | None = None) -> Mask:
    sources, targets = kernel.edges(allowed)
    return graphs.reachable(targets, sources, goal)


def occupied_by_step(kernel: Kernel, start: Mask, steps: int) -> list[Mask]:
    """The states that can be occupied after 0, 1, ... steps. The last covers all later steps."""
    sources, targets = kernel.edges()
    layers = [start]
    while len(layers) < min(steps, _MOST_LAYER_BYTES // kernel.size):
        checkpoint()
        layers.append(arrays.marked(kernel.size, targets[layers[-1][sources]]))
        if np.array_equal(layers[-1], layers[-2]):
            return layers
    return [*layers, graphs.reachable(sources, targets, layers[-1])]


def approach(kernel: Kernel, goal: Mask, allowed: Mask) -> tuple[Mask, Indices]:
    """The states that can reach `goal`, and a policy that may step closer from each of them."""
    sources, targets = kernel.edges(allowed)
    parents = graphs.search_tree(targets, sources, goal)
    transitions = kernel.transitions
    closer = transitions.columns == parents[kernel.owners[transitions.rows]]
    helpful = arrays.marked(kernel.choice_count, transitions.rows[closer]) & allowed
    return parents >= 0, kernel.first_choices(helpful)


def keep_out(
    kernel: Kernel,
    banned: Mask,
    allowed: Mask,
    exempt: Mask | None = None,
    give_up_at: Mask | None = None,
) -> tuple[Mask, Mask]:
    """The states that can stay out of `banned` for ever, and the choices by which they do.

    `exempt` states are safe whatever their choices. If a state of `give_up_at` turns out not to
    be safe, the search stops there and reports nothing safe.
    """
    allowed = allowed & ~banned[kernel.owners]
    left = np.bincount(kernel.owners[allowed], minlength=kernel.size)
    if exempt is not None:
        left[exempt] = kernel.choice_count + 1
    frontier = np.flatnonzero(left == 0)
    arrivals = kernel.arrivals
    while len(frontier):
        if give_up_at is not None and give_up_at[frontier].any():
            return np.zeros_like(banned), np.zeros_like(allowed)
        hit = arrivals.columns[indexing.gather(arrivals.starts, frontier)[0]]
        hit = indexing.sorted_distinct(hit[allowed[hit]])
        allowed[hit] = False
        states = kernel.owners[hit]
        np.subtract.at(left, states, 1)
        frontier = states[left[states] == 0]
    return left > 0, allowed


def surely_reach(kernel: Kernel, goal: Mask) -> tuple[Mask, Mask]:
    """The states that can reach `goal` with probability 1, and the choices that keep that so."""
    allowed = ~goal[kernel.owners]
    safe = np.ones(kernel.size, dtype=bool)
    while True:
        checkpoint()
        hopeful = can_reach(kernel, goal, allowed)
        if (hopeful == safe).all():
            return safe, allowed
        safe, allowed = keep_out(kernel, ~hopeful, allowed, exempt=goal)


def end_components(kernel: Kernel) -> tuple[list[Indices], Mask]:
    """The states of each maximal end component, and the choices that stay inside theirs."""
    allowed = kernel.every_choice()
    transitions = kernel.transitions
    inside = np.ones(kernel.size, dtype=bool)
    while True:
        checkpoint("finding end components")
        labels = graphs.strong_components(kernel.size, *kernel.edges(allowed))
        crossing = labels[kernel.owners[transitions.rows]] != labels[transitions.columns]
        leaving = arrays.marked(kernel.choice_count, transitions.rows[crossing]) & allowed
        if not leaving.any():
            return graphs.groups(np.where(inside, labels, -1)), allowed
        inside, allowed = keep_out(kernel, ~inside, allowed & ~leaving)


def unreachable_pair(kernel: Kernel) -> tuple[int, int] | None:
    """A state, and another that no policy reaches from it."""
    labels = graphs.strong_components(kernel.size, *kernel.edges())
    return (int(labels.argmin()), int(labels.argmax())) if labels.any() else None
