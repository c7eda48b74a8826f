"""The reward of a given policy over a time that is continuous, or is a name.

The values follow V(n + 1) = r + γ P V(n), or dV/dt = r + (G - a) V, from the terminal rewards. With
them the second moments follow a system of the same kind.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text import functions
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.markov.evolution import evolved
from exactmdp.markov.time import generator
from exactmdp.model.definition import Definition


@dataclass(frozen=True)
class Elapsed:
    chain: Definition
    time: Scalar
    discount: Scalar
    final: Vector
    domain: Domain

    def _motion(self, power: int) -> Sparse:
        """With the discount raised to a power."""
        kernel = self.chain.kernel
        if not self.chain.is_continuous:
            return kernel.transitions.scaled(self.discount**power)
        decay = vectors.filled(kernel.size, functions.call("log", self.discount) * power)
        return _assembled([(generator(kernel), 0, 0), (_diagonal(decay), 0, 0)], kernel.size)

    def _evolved(self, matrix: Sparse, start: Vector, source: Vector) -> Vector:
        return evolved(matrix, start, self.time, self.chain.is_continuous, self.domain, source)

    def values(self) -> Vector:
        kernel = self.chain.kernel
        return self._evolved(self._motion(1), self.final, kernel.rewards / kernel.times)

    def variances(self) -> Vector:
        chain, size = self.chain, self.chain.kernel.size
        kernel, weights = chain.kernel, chain.weights
        lumps = chain.reward.lumps(kernel).spread(weights)
        factor = 2 * (ONE if chain.is_continuous else self.discount)
        blocks = [(self._motion(2), 0, 0), (self._motion(1), size, size)]
        blocks.append((weights.with_entries(weights.entries * lumps * factor), 0, size))
        if chain.reward_rates is not None:
            blocks.append((_diagonal(chain.reward_rates * 2), 0, size))
        source = weights.row_sums(weights.entries * lumps * lumps), kernel.rewards / kernel.times
        start = np.concatenate([self.final * self.final, self.final])
        both = self._evolved(_assembled(blocks, 2 * size), start, np.concatenate(source))
        result: Vector = both[:size] - both[size:] * both[size:]
        return result


def _diagonal(entries: Vector) -> Sparse:
    return Sparse(np.arange(len(entries) + 1), np.arange(len(entries)), entries, len(entries))


def _assembled(blocks: Iterable[tuple[Sparse, int, int]], size: int) -> Sparse:
    """The sum of matrices, each moved down and to the right."""
    parts = [(own.rows + down, own.columns + right, own.entries) for own, down, right in blocks]
    whole = Sparse.from_triples(*map(np.concatenate, zip(*parts)), (size, size))  # type: ignore[call-arg, arg-type]
    return whole.keeping(vectors.nonzero(whole.entries))
