"""Proved enclosures of x(t) = exp(M t) b + ∫ exp(M s) r ds, where M is like a generator.

A small system goes to FLINT's exponential of a matrix, at any precision. A large one is uniformised
in floats (Jensen 1953; Fox and Glynn, Communications of the ACM 31, 1988). With B = I + M / Λ ≥ 0
and N a Poisson count of mean Λ t,

    x(t) = Σ P(N = k) B^k b + Σ P(N > k) B^k r / Λ.

The positive and negative parts of b and r are summed apart, so no term is negative and nothing
cancels. With m entries in a row of B, each of K steps multiplies a term by at most (1 ± u)^(m + 1),
and weighting and adding by (1 ± u)^(K + 3); underflow adds less than TINY a step. The weights that
are left out have a known total, and no entry of B^k b exceeds Σ |b|, as B's rows or columns sum to
at most 1.
"""

import math
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq

from exactmdp.algebra import constants
from exactmdp.algebra.analytic import ball_of
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import vectors
from exactmdp.arrays.balls import EPS, TINY, Balls
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Floats, Vector
from exactmdp.errors import TooLargeError
from exactmdp.progress import checkpoint

LARGEST_DENSE, _LARGEST_STIFF = 40, 300
MAX_JUMPS = 100_000_000
_WEIGHT_BITS, _DEVIATIONS, _MORE_JUMPS = 400, 20, 80
_FLOAT_BITS = 64


@dataclass(eq=False)
class Exponential:
    """Call it with a number of bits. b is a vector or, for a small system, a matrix."""

    matrix: Sparse
    start: Vector
    time: Scalar
    source: Vector | None = None
    _found: dict[int, Vector] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return Exponential, (self.matrix, self.start, self.time, self.source)

    def _is_dense(self) -> bool:
        size, entries = self.matrix.height, vectors.floats(self.matrix.entries)
        is_like_generator = (entries[self.matrix.rows != self.matrix.columns] >= 0).all()
        jumps = np.abs(entries).max(initial=0) * constants.to_float(self.time)
        if size <= LARGEST_DENSE or (size <= _LARGEST_STIFF and jumps > size**3 / 10):
            return True
        if self.start.ndim == 1 and is_like_generator and jumps <= MAX_JUMPS:
            return False
        if size > _LARGEST_STIFF:
            raise TooLargeError(
                f"with over {_LARGEST_STIFF} states, a time allows at most {MAX_JUMPS:,} jumps at "
                "the highest rate, and only means are found, not whole matrices"
            )
        return True

    def __call__(self, bits: int) -> Vector:
        if not any(known >= bits for known in self._found):
            is_dense = self._is_dense()
            self._found = {bits: self._densely(bits)} if is_dense else {2**62: self._uniformised()}
        return next(iter(self._found.values()))

    def _densely(self, bits: int) -> Vector:
        matrix, start = self.matrix, self.start.reshape(len(self.start), -1)
        if self.source is not None:
            matrix, start = with_source(matrix, start, self.source, True)
        checkpoint()
        with ctx.workprec(bits):
            table, sides = (
                arb_mat(len(own), own.shape[1], [ball_of(x, bits) for x in own.ravel().tolist()])
                for own in (matrix.dense(), start)
            )
            found = (table * ball_of(self.time, bits)).exp() * sides
        return vectors.vector(found.entries())[: self.start.size]

    def _uniformised(self) -> Vector:
        matrix = self.matrix
        on_diagonal = matrix.rows == matrix.columns
        leaving = -matrix.keeping(on_diagonal).row_sums(matrix.entries[on_diagonal])
        rate = fmpq(
            *(vectors.floats(leaving).max() * (1 + 2.0**-20) + 2.0**-500).as_integer_ratio()
        )
        moves = matrix.keeping(~on_diagonal)
        states = np.arange(matrix.height)
        steps = Sparse.from_triples(
            np.append(moves.rows, states),
            np.append(moves.columns, states),
            np.append(
                vectors.floats(moves.entries) / float(rate), vectors.floats(1 - leaving / rate)
            ),
            (matrix.height, matrix.height),
        )
        terms, floats = int(np.diff(steps.starts).max()), steps.to_scipy(steps.entries)
        with ctx.workprec(_WEIGHT_BITS):
            time = constants.enclosure(self.time, _WEIGHT_BITS)
            first, weights = _poisson(time * rate)
            result = _weighted(
                floats, terms, self.start, first, weights, arb(0), 1 - sum(weights, arb(0))
            )
            if self.source is not None:
                tails = [tail / rate for tail in accumulate(weights[:0:-1])][::-1]
                early = sum(weights, arb(0)) / rate
                missing = time - early * first - sum(tails)
                result += _weighted(floats, terms, self.source, first, tails, early, missing)
        return result.to_arbs()


def with_source(
    matrix: Sparse, start: Vector, source: Vector, is_continuous: bool
) -> tuple[Sparse, Vector]:
    """The same system without a source: it has one more unknown, which stays at 1."""
    size = matrix.height
    own = np.append(source, vectors.filled(1, fmpq(0 if is_continuous else 1)))
    larger = Sparse.from_triples(
        np.append(matrix.rows, np.arange(size + 1)),
        np.append(matrix.columns, np.full(size + 1, size)),
        np.append(matrix.entries, own),
        (size + 1, size + 1),
    )
    ones = vectors.filled((1, *start.shape[1:]), fmpq(1))
    return larger.keeping(vectors.nonzero(larger.entries)), np.concatenate([start, ones])


def _poisson(mean: arb) -> tuple[int, list[arb]]:
    """The first count that matters, and the probabilities of the counts from there on."""
    reach = int(_DEVIATIONS * math.sqrt(float(mean)))
    first = max(0, int(float(mean)) - reach)
    weights = [(first * mean.log() - mean - arb(first + 1).lgamma()).exp()]
    for count in range(first + 1, int(float(mean)) + reach + _MORE_JUMPS):
        weights.append(weights[-1] * mean / count)
    return first, weights


def _weighted(
    steps: Any, terms: int, values: Vector, first: int, weights: list[arb], early: arb, missing: arb
) -> Balls:
    """Σ w[k] B^k b. Each w before `first` is `early`, and `missing` is the weight left out."""
    table, codes = vectors.distinct(values)
    given = Balls.of_arbs(vectors.vector(ball_of(x, _FLOAT_BITS) for x in table))[codes]
    factors, count = [*map(float, weights)], first + len(weights)

    def total(vector: Floats) -> Floats:
        result = np.zeros(len(vector))
        for step in range(count if vector.any() else 0):
            if not step % 64:
                checkpoint("uniformisation, step", step, count)
            if weight := float(early) if step < first else factors[step - first]:
                result += weight * vector
            vector = steps @ vector
        return result

    above, below = total(np.maximum(given.mid, 0)), total(np.maximum(-given.mid, 0))
    # Most of a ball's radius is only its midpoint's rounding, which is counted with the others.
    doubt = total(np.where(given.radius > 4 * EPS * np.abs(given.mid), given.radius, 0))
    rounding = math.expm1((count * (terms + 5) + 16) * EPS / 2) * 1.01
    lost = (float(abs(missing)) + float(missing.rad()) + count * TINY * (1 + float(early))) * 2
    radius = (
        rounding * (above + below) + (1 + rounding) * doubt + lost * (given.magnitude.sum() + 1)
    )
    return Balls(above - below, radius)
