"""The classical matrices of a chain, for any class structure and any kind of time.

See Kemeny and Snell, Finite Markov Chains, and Puterman, Markov Decision Processes, appendix A. A
chain whose steps take time is uniformised, and each count of steps is turned into a time.
"""

import math
from functools import cached_property

import numpy as np

from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.scalars import RationalFunction
from exactmdp.algebra.text.limits import MAX_BITS, MAX_DEGREE
from exactmdp.arrays import graphs, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Mask, Vector
from exactmdp.errors import TooLargeError
from exactmdp.linear import systems
from exactmdp.markov.long_run import LongRun
from exactmdp.markov.passage import expected_until
from exactmdp.markov.time import Uniformised
from exactmdp.progress import checkpoint

MAX_MATRIX_STATES = 3000


def identity(size: int) -> Vector:
    if size > MAX_MATRIX_STATES:
        raise TooLargeError(
            f"whole matrices are made for up to {MAX_MATRIX_STATES:,} states, not {size:,}; "
            "evaluate Reach, TimeTo or Average for the column that you need"
        )
    return vectors.indicator(np.eye(size, dtype=bool))


class ChainMatrices(LongRun):
    def __init__(self, steps: Uniformised) -> None:
        super().__init__(steps.kernel.transitions)
        self._step, self._size = 1 / steps.rate, steps.kernel.size

    @cached_property
    def absorption(self) -> Vector:
        """A column for each recurrent class."""
        labels = self.classes.labels
        closed = np.array([labels[members[0]] for members in self.classes.closed])
        return self.spread(vectors.indicator(labels[:, None] == closed))

    @cached_property
    def limiting(self) -> Vector:
        result = identity(self._size)
        result[:, ~self.classes.recurrent] = ZERO
        for column, members in zip(self.absorption.T, self.classes.closed):
            result[:, members] = np.outer(column, self.stationary[members])
        return result

    @cached_property
    def deviation(self) -> Vector:
        return self.gain_and_bias(identity(self._size) * self._step)[1]

    def visits(self) -> Vector:
        transient = ~self.classes.recurrent
        starts = identity(self._size) * vectors.indicator(transient) * self._step
        result = systems.extend(self.transitions, starts, vectors.filled(starts.shape), transient)
        for members in self.classes.closed:
            result[np.ix_(self._reaching(vectors.marked(len(starts), members)), members)] = math.inf
        return result

    def _reaching(self, targets: Mask) -> Mask:
        return graphs.reachable(self.transitions.columns, self.transitions.rows, targets)

    def passage_times(self) -> Vector:
        result = identity(self._size)
        if len(self.classes.all) == 1:
            return np.asarray((self.deviation.diagonal() - self.deviation) / self.stationary)
        steps = vectors.filled(len(result), self._step)
        for target in range(len(result)):
            checkpoint("passage times to state", target, len(result))
            targets = vectors.marked(len(result), target)
            result[:, target] = expected_until(self.transitions, steps, targets)
        return result

    def return_times(self, durations: Vector) -> Vector:
        """From one arrival in a state to the next, given the mean time of a stay."""
        pairs = zip(durations.tolist(), self.stationary.tolist())
        return vectors.vector(time / p if p and time else math.inf for time, p in pairs)


def matrix_power(square: Vector, steps: int) -> Vector:
    result = identity(len(square))
    while steps:
        if steps % 2:
            result = _product(result, square)
        if steps := steps // 2:
            square = _product(square, square)
    return result


def _product(left: Vector, right: Vector) -> Vector:
    checkpoint("multiplying matrices")
    entries = right.ravel().tolist()
    for entry in entries:
        formula = isinstance(entry, RationalFunction)
        if (
            entry.numerator.total_degree() > MAX_DEGREE
            if formula
            else entry.height_bits() > MAX_BITS
        ):
            raise TooLargeError("the entries grow past the limits on numbers; take fewer steps")
    if vectors.is_numeric(left) and vectors.is_numeric(right):
        whole = vectors.to_flint(left) * vectors.to_flint(right)
        return vectors.vector(whole.entries()).reshape(left.shape)
    return Sparse.from_dense(left).dot(right)
