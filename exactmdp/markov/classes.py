"""Communicating classes and periods of a chain.

The classes are the strongly connected components. A class's period is the greatest common divisor,
over its edges, of depth(source) + 1 - depth(target) in a breadth-first search.
"""

from functools import cached_property

import numpy as np

from exactmdp.arrays import graphs, vectors
from exactmdp.arrays.types import Indices, Mask


class Classes:
    """The strongly connected classes of a graph; the closed ones are a chain's recurrent ones."""

    def __init__(self, size: int, sources: Indices, targets: Indices) -> None:
        self.labels = graphs.strong_components(size, sources, targets)
        inner = self.labels[sources] == self.labels[targets]
        self._inner_edges = sources[inner], targets[inner]
        self.recurrent: Mask = ~vectors.marked(size, self.labels[sources[~inner]])[self.labels]

    @cached_property
    def all(self) -> list[Indices]:
        return graphs.groups(self.labels)

    @cached_property
    def closed(self) -> list[Indices]:
        return graphs.groups(np.where(self.recurrent, self.labels, -1))

    @cached_property
    def depths(self) -> Indices:
        """Each state's distance from the first state of its class."""
        firsts = np.unique(self.labels, return_index=True)[1]
        return graphs.depths(*self._inner_edges, vectors.marked(len(self.labels), firsts))

    @cached_property
    def periods(self) -> Indices:
        """Each state's period, or 0 if it cannot return to itself."""
        sources, targets = self._inner_edges
        by_class = np.zeros(len(self.labels), dtype=np.intp)
        np.gcd.at(by_class, self.labels[sources], self.depths[sources] + 1 - self.depths[targets])
        return by_class[self.labels]
