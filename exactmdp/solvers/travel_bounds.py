"""Proved upper bounds on the least expected time to reach each state.

If u ≥ 0 is 0 at the target and u ≥ c + P u elsewhere, for some policy and some c > 0, then that
policy's times are at most u / c. Floats suggest u.
"""

import heapq
import math
from enum import IntEnum
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import graphs, indexing, vectors
from exactmdp.arrays.types import Floats, Indices, Mask
from exactmdp.linear.floating import solve_floating
from exactmdp.markov.kernel import Kernel
from exactmdp.progress import checkpoint
from exactmdp.solvers.outcomes import Search
from exactmdp.solvers.warm_start import SMALLEST_PROPOSED, propose

_UNIT = 2**20
_MOST_SWEEPS, _TARGETS_AT_ONCE = 250, 128
_SETTLED, _SETTLED_IF_HIGH, _NEARLY_HIGHEST = 0.98, 0.999, 0.8
"""Sweeps go on while each lowers the bound to less than this share; longer if it is high."""


class _Effort(IntEnum):
    SWEPT = 0
    STRAIGHT = 1
    """From a policy that heads straight for the target."""
    OPTIMISED = 2


class TravelBounds:
    """The targets in order of their bounds, so that most need no solving.

    A bound is tightened only while it is the highest.
    """

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        bounds, effort = np.full(kernel.size, math.inf), _Effort.OPTIMISED
        is_plain = kernel.durations is None and vectors.is_numeric(kernel.transitions.entries)
        if is_plain and kernel.size >= SMALLEST_PROPOSED:
            self._matrix = kernel.transitions.to_scipy()
            bounds, effort = _swept_bounds(kernel, self._matrix), _Effort.SWEPT
        self._queue: list[tuple[float, int, int, Indices | None]] = sorted(
            (-bound, target, effort, None) for target, bound in enumerate(bounds.tolist())
        )

    def next_above(self, worst: Scalar) -> tuple[int, Indices | None] | None:
        """A target whose times may reach `worst`, and a policy to start from."""
        kernel = self._kernel
        while self._queue:
            negated, target, effort, start = heapq.heappop(self._queue)
            if negated > -math.inf and isinstance(worst, fmpq) and int(-negated) < worst * _UNIT:
                break
            if effort == _Effort.OPTIMISED:
                return target, start
            checkpoint("bounding travel times to state", target, kernel.size)
            targets, allowed = vectors.marked(kernel.size, target), kernel.owners != target
            start = _straight_to(kernel, targets, self._matrix) if start is None else start
            if effort == _Effort.STRAIGHT:
                steps = vectors.filled(kernel.choice_count, ONE)
                start = propose(kernel, steps, start, allowed, Search(-1))
            bound = min(-negated, _policy_bound(self._matrix[start], target, _rounding(kernel)))
            heapq.heappush(self._queue, (-bound, target, effort + 1, start))
        return None


def _swept_bounds(kernel: Kernel, matrix: Any) -> Floats:
    """In whole units, from a few sweeps of value iteration towards many targets at once."""
    bounds, rounding = np.full(kernel.size, math.inf), _rounding(kernel)
    for first in range(0, kernel.size, _TARGETS_AT_ONCE):
        checkpoint("bounding travel times to state", first, kernel.size)
        targets = np.arange(first, min(first + _TARGETS_AT_ONCE, kernel.size))
        times = np.zeros((kernel.size, len(targets)))
        for _ in range(_MOST_SWEEPS):
            ahead = _least_by_state(kernel, matrix @ times)
            own = targets, np.arange(len(targets))
            ahead[own] = -1
            found = _bounds(times, ahead, rounding)
            is_high = found > _NEARLY_HIGHEST * bounds[bounds < math.inf].max(initial=0)
            settled = np.where(is_high, _SETTLED_IF_HIGH, _SETTLED)
            is_open = (found < settled * bounds[targets]) | (found == math.inf)
            bounds[targets] = np.minimum(bounds[targets], found)
            if not is_open.any():
                break
            targets, times = targets[is_open], (ahead if is_open.all() else ahead[:, is_open]) + 1
        if np.isinf(bounds[first : first + _TARGETS_AT_ONCE]).all():
            break  # travel is too slow for sweeps
    return bounds


def _rounding(kernel: Kernel) -> float:
    """Times 1 + max u, this is above the error of u - P u in floats. Underflow is far less."""
    return float(indexing.lengths(kernel.transitions.starts).max() + 4) * 2.0**-51


def _bounds(times: Floats, ahead: Floats, rounding: float) -> Floats:
    """For each column of u and of P u, which is -1 at the target: u / c in whole units."""
    largest = times.max(axis=0)
    progress = (times - ahead).min(axis=0) - rounding * (1 + largest)
    with np.errstate(all="ignore"):
        bounds = np.ceil(largest / progress * (_UNIT + 2.0**-20)) + 1
    return np.where(progress > 0, bounds, math.inf)


def _least_by_state(kernel: Kernel, rows: Any) -> Floats:
    """Rank by rank is several times quicker, unless a few states have most of the choices."""
    starts = kernel.choice_starts
    if np.diff(starts).max() * kernel.size > 4 * kernel.choice_count:
        return np.asarray(np.minimum.reduceat(rows, starts[:-1]))
    least: Floats = rows[starts[:-1]]
    for rank in range(1, np.diff(starts).max()):
        np.minimum(least, rows[np.minimum(starts[:-1] + rank, starts[1:] - 1)], out=least)
    return least


def _straight_to(kernel: Kernel, targets: Mask, matrix: Any) -> Indices:
    """Of each state's choices that may step closer, the one that ends nearest on average."""
    (sources, heads), transitions = kernel.edges(), kernel.transitions
    distances = graphs.depths(heads, sources, targets)
    nearest = np.minimum.reduceat(distances[transitions.columns], transitions.starts[:-1])
    means = np.where(nearest < distances[kernel.owners], matrix @ distances, kernel.size)
    return indexing.best_in_runs(means, kernel.choice_starts, -1)[0]


def _policy_bound(chain: Any, target: int, rounding: float) -> float:
    """In whole units, or infinity. The chain's matrix loses the target's row."""
    chain.data[chain.indptr[target] : chain.indptr[target + 1]] = 0
    steps = (np.arange(chain.shape[0]) != target).astype(float)
    if (times := solve_floating(chain, steps)) is None:
        return math.inf
    times = np.abs(times) * steps
    ahead = chain @ times + (steps - 1)
    return float(_bounds(times[:, None], ahead[:, None], rounding)[0])
