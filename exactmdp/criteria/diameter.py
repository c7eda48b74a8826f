"""The diameter: the least expected travel time between the worst pair of states.

See Jaksch, Ortner and Auer, Journal of Machine Learning Research 11, 2010.
"""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import vectors
from exactmdp.arrays.comparisons import sort_keys
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.linear.floating import solve_floating
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.reachability import attractor, unreachable_pair
from exactmdp.model.definition import Definition
from exactmdp.progress import checkpoint
from exactmdp.solvers.absorption import optimise_until_absorbed
from exactmdp.solvers.outcomes import Margin, Outcome, Search, margins_of
from exactmdp.solvers.warm_start import SMALLEST_PROPOSED, propose

_UNIT = 2**20


@dataclass(frozen=True, eq=False, kw_only=True)
class WorstPair(Outcome):
    pair: tuple[int, int]
    """From and to which state the diameter is attained."""


@dataclass(frozen=True)
class Diameter(Criterion):
    """Every state's value is the diameter, so that it splits into pieces like any other value."""

    minimises = is_continuous = takes_durations = True

    def describe(self, noun: str = "reward") -> str:
        return "diameter"

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel = model.kernel
        if (apart := unreachable_pair(kernel)) is not None:
            return WorstPair(vectors.filled(kernel.size, math.inf), pair=apart)
        steps, nothing = kernel.times, vectors.filled(kernel.size)
        pair, worst = (0, 0), ZERO
        times: list[Vector] = []
        margins: list[Margin] = []
        bounds = _Bounds(kernel)
        while (found := bounds.next_above(worst)) is not None:
            target, start = found
            checkpoint("travel times to state", len(times), kernel.size)
            towards = replace(search, direction=-1, start=start)
            best = optimise_until_absorbed(model, steps, nothing, kernel.owners != target, towards)
            source = int(sort_keys(search.order, best.values).argmax())
            if search.order.measure(best.values[source] - worst) > 0:
                pair, worst = (source, target), best.values[source]
            times.append(best.values)
            margins += best.margins
        if not vectors.is_numeric(every := np.concatenate(times)):
            margins += margins_of(every - worst)
        return WorstPair(vectors.filled(kernel.size, worst), pair=pair, margins=tuple(margins))


class _Bounds:
    """The targets in order of proved bounds on their travel times, so that most need no solving.

    A first bound comes from heading straight for the target. Only if that is too high is a good
    policy sought.
    """

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._useful = (
            kernel.durations is None
            and kernel.size >= SMALLEST_PROPOSED
            and vectors.is_numeric(kernel.transitions.entries)
        )
        self._queue = sorted(self._entry(target, False) for target in range(kernel.size))

    def next_above(self, worst: Scalar) -> tuple[int, Indices | None] | None:
        """A target whose times may reach `worst`, and a policy to start from."""
        while self._queue:
            negated, target, start = heapq.heappop(self._queue)
            if isinstance(negated, int) and isinstance(worst, fmpq) and -negated < worst * _UNIT:
                break
            if start is not None or not self._useful:
                return target, start
            heapq.heappush(self._queue, self._entry(target, True))
        return None

    def _entry(self, target: int, optimised: bool) -> tuple[float, int, Indices | None]:
        if not self._useful:
            return -math.inf, target, None
        kernel = self._kernel
        checkpoint("bounding travel times to state", target, kernel.size)
        targets, allowed = vectors.marked(kernel.size, target), kernel.owners != target
        choices = attractor(kernel, targets, allowed)[1]
        if optimised:
            steps = vectors.filled(kernel.choice_count, ONE)
            choices = propose(kernel, steps, choices, allowed, Search(-1))
        bound = _upper_bound(kernel.following(choices).transitions, targets)
        return -bound, target, choices if optimised else None


def _upper_bound(chain: Sparse, targets: Mask) -> float:
    """A whole number of units that the times to `targets` stay below, or infinity.

    Floats suggest times u; if u >= 1 + P u holds exactly, the true times are below u.
    """
    chain = chain.keeping(~targets[chain.rows])
    times = solve_floating(chain.to_scipy(), (~targets).astype(float))
    if times is None or not (np.abs(times) < 1e12).all():
        return math.inf
    guess = np.ceil(np.abs(times) * (_UNIT + 64)).astype(np.int64).astype(object)
    proved = (guess >= chain.dot(guess) + _UNIT)[~targets].all()
    return int(guess.max()) if proved else math.inf
