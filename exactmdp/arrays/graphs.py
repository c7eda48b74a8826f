"""Searches of a directed graph given as arrays of edges, on scipy."""

from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np
lazy from scipy.sparse import coo_array, csr_array
lazy from scipy.sparse.csgraph import breadth_first_order, connected_components

from exactmdp.arrays.indexing import grouped, sorted_distinct, starts_of
from exactmdp.arrays.types import Indices, Mask
from exactmdp.arrays.vectors import marked


def _adjacency(size: int, sources: Indices, targets: Indices) -> Any:
    # Sorting by hand is several times quicker than scipy's own route on small graphs.
    edges = sorted_distinct(sources.astype(np.int64, copy=False) << 32 | targets)
    starts = starts_of(np.bincount(edges >> 32, minlength=size))
    parts = np.ones(len(edges)), edges.astype(np.int32), starts.astype(np.int32)
    return csr_array(parts, shape=(size, size))


def strong_components(size: int, sources: Indices, targets: Indices) -> Indices:
    """Each node's component, numbered so that no edge leads to a higher number."""
    count, found = connected_components(_adjacency(size, sources, targets), connection="strong")
    labels: Indices = found.astype(np.intp)
    if (labels[sources] >= labels[targets]).all():
        return labels
    # scipy numbers them this way, but does not promise to.
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(count), ()))
    for source, target in zip(labels[sources].tolist(), labels[targets].tolist()):
        if source != target:
            sorter.add(source, target)
    return np.argsort(list(sorter.static_order()))[labels]


def search_tree(sources: Indices, targets: Indices, roots: Mask) -> Indices:
    """Each node's parent in a breadth-first search: itself for a root, negative if not reached."""
    size, first = len(roots), np.flatnonzero(roots)
    ends = (
        np.concatenate([sources, np.full(len(first), size)], dtype=np.int32),
        np.concatenate([targets, first], dtype=np.int32),
    )
    graph = coo_array((np.ones(len(ends[0])), ends), shape=(size + 1, size + 1))
    graph.has_canonical_format = True  # spares a sort, as a repeated edge does a search no harm
    parents: Indices = breadth_first_order(graph.tocsr(), size)[1][:size].astype(np.intp)
    parents[first] = first
    return parents


def reachable(sources: Indices, targets: Indices, roots: Mask) -> Mask:
    if roots.all() or not roots.any():
        return roots.copy()
    return search_tree(sources, targets, roots) >= 0


def depths(sources: Indices, targets: Indices, roots: Mask) -> Indices:
    """Each reached node's distance from the nearest root."""
    parents = search_tree(sources, targets, roots)
    below = np.flatnonzero((parents >= 0) & ~roots)
    return paths_to_ends(len(roots), below, parents[below], np.ones_like(below))[1]


def paths_to_ends(
    size: int, sources: Indices, targets: Indices, lengths: Indices
) -> tuple[Indices, Indices]:
    """With at most one edge from each node: where its path ends and how long it is.

    A node whose path runs into a cycle is its own end.
    """
    ends, totals = np.arange(size), np.zeros(size, dtype=lengths.dtype)
    ends[sources], totals[sources] = targets, lengths
    for _ in range(size.bit_length()):
        if np.array_equal(further := ends[ends], ends):
            break
        totals += totals[ends]
        ends = further
    endless = np.flatnonzero(marked(size, sources)[ends])
    ends[endless], totals[endless] = endless, 0
    return ends, totals


def groups(labels: Indices) -> list[Indices]:
    """The nodes of each label that is not negative, in order of their first nodes."""
    nodes = np.flatnonzero(labels >= 0)
    order, starts = grouped(labels[nodes])
    ordered, ends = nodes[order], sorted_distinct(starts).tolist()
    found = [ordered[begin:end] for begin, end in pairwise(ends)]
    return sorted(found, key=lambda group: int(group[0]))
