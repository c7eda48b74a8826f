"""What can be reached or avoided, from the graph alone.

Each set is a fixed point of one step back along the edges: attractors, Prob0, Prob1 and maximal end
components (Baier and Katoen, Principles of Model Checking, section 10.6).
"""

from dataclasses import replace
from itertools import count

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.arrays import graphs, indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask
from exactmdp.markov.kernel import Kernel
from exactmdp.progress import checkpoint

_MOST_LAYER_BYTES = 2**26
_PLAIN_ROUNDS = 6
_LARGEST_PEELED = 100


def can_reach(kernel: Kernel, targets: Mask, allowed: Mask | None = None) -> Mask:
    sources, heads = kernel.edges(allowed)
    return graphs.reachable(heads, sources, targets)


def occupied_by_step(kernel: Kernel, start: Mask, steps: int) -> list[Mask]:
    """The states that can be occupied after 0, 1, ... steps. The last covers all later steps."""
    sources, heads = kernel.edges()
    layers = [start]
    while len(layers) < min(steps, _MOST_LAYER_BYTES // kernel.size):
        checkpoint()
        layers.append(vectors.marked(kernel.size, heads[layers[-1][sources]]))
        if np.array_equal(layers[-1], layers[-2]):
            return layers
    return [*layers, graphs.reachable(sources, heads, layers[-1])]


def attractor(kernel: Kernel, targets: Mask, allowed: Mask) -> tuple[Mask, Indices]:
    """The states that can reach `targets`, and a policy that may step closer from each of them."""
    sources, heads = kernel.edges(allowed)
    parents = graphs.search_tree(heads, sources, targets)
    transitions = kernel.transitions
    closer = transitions.columns == parents[kernel.owners[transitions.rows]]
    helpful = vectors.marked(kernel.choice_count, transitions.rows[closer]) & allowed
    return parents >= 0, kernel.first_choices(helpful)


def safe_region(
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


def prob1(kernel: Kernel, targets: Mask) -> tuple[Mask, Mask]:
    """The states that can reach `targets` with probability 1, and the choices that keep that so."""
    allowed = ~targets[kernel.owners]
    safe = np.ones(kernel.size, dtype=bool)
    for done in count():
        checkpoint()
        hopeful = can_reach(kernel, targets, allowed)
        if (hopeful == safe).all():
            break
        safe, kept = safe_region(kernel, ~hopeful, allowed, exempt=targets)
        allowed = kept if done < _PLAIN_ROUNDS else _peeled(kernel, allowed, kept, targets)
    return safe, allowed


def end_components(kernel: Kernel, among: Mask | None = None) -> tuple[list[Indices], Mask]:
    """The states of each maximal end component, and the choices that stay inside theirs."""
    allowed, transitions = kernel.every_choice() if among is None else among, kernel.transitions
    inside = vectors.marked(kernel.size, kernel.owners[allowed])
    for done in count():
        checkpoint("finding end components")
        labels = graphs.strong_components(kernel.size, *kernel.edges(allowed))
        crossing = labels[kernel.owners[transitions.rows]] != labels[transitions.columns]
        leaving = vectors.marked(kernel.choice_count, transitions.rows[crossing]) & allowed
        if not leaving.any():
            break
        kept = allowed & ~leaving
        if done >= _PLAIN_ROUNDS:
            kept = _peeled(kernel, allowed, kept, np.zeros_like(inside))
        inside, allowed = safe_region(kernel, ~inside, kept)
    return graphs.groups(np.where(inside, labels, -1)), allowed


def _peeled(kernel: Kernel, before: Mask, allowed: Mask, targets: Mask) -> Mask:
    """Remove, set after set, the choices that enter a small closed set without a target.

    A round over the whole graph frees only one rung of a ladder of end components. So each state
    that loses a choice is searched from at once, for a few steps (as in Chatterjee and Henzinger's
    lock-step search).
    """
    transitions, arrivals = kernel.transitions, kernel.arrivals
    firsts, owners, kept = kernel.choice_starts.tolist(), kernel.owners.tolist(), allowed.tolist()
    starts, heads = transitions.starts.tolist(), transitions.columns.tolist()
    ins, sources, is_goal = arrivals.starts.tolist(), arrivals.columns.tolist(), targets.tolist()

    def closed_set(root: int) -> set[int]:
        members, found = {root}, [root]
        for state in found:  # the list grows
            if is_goal[state] or len(found) > _LARGEST_PEELED:
                return set()
            for choice in range(firsts[state], firsts[state + 1]):
                if kept[choice]:
                    fresh = set(heads[starts[choice] : starts[choice + 1]]) - members
                    members |= fresh
                    found += fresh
        return members

    pending, misses = np.unique(kernel.owners[before & ~allowed]).tolist(), 0
    while pending and misses < _LARGEST_PEELED + kernel.size // _LARGEST_PEELED:
        checkpoint()
        members = closed_set(pending.pop())
        misses = max(0, misses - 4) if members else misses + 1
        for state in members:
            for choice in sources[ins[state] : ins[state + 1]]:
                if kept[choice] and owners[choice] not in members:
                    kept[choice] = False
                    pending.append(owners[choice])
    return np.array(kept)


def unreachable_pair(kernel: Kernel) -> tuple[int, int] | None:
    """A state, and another that no policy reaches from it."""
    labels = graphs.strong_components(kernel.size, *kernel.edges())
    return (int(labels.argmin()), int(labels.argmax())) if labels.any() else None


def halted(kernel: Kernel, states: Mask, stay: bool) -> Kernel:
    """The marked states stay where they are, or else earn nothing from then on."""
    if not states.any():
        return kernel
    transitions = kernel.transitions
    is_halted = states[kernel.owners]
    first = vectors.marked(len(transitions.columns), transitions.starts[:-1])
    branches = is_halted[transitions.rows]
    columns = np.where(branches, kernel.owners[transitions.rows], transitions.columns)
    entries = np.where(branches, vectors.filled(1, ONE), transitions.entries)
    changed = Sparse(transitions.starts, columns, entries, kernel.size)
    return replace(kernel, transitions=changed.keeping(~branches | (first & stay)))
