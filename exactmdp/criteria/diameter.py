"""The diameter: the least expected travel time between the worst pair of states.

See Jaksch, Ortner and Auer, Journal of Machine Learning Research 11, 2010.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from exactmdp.algebra.rationals import ZERO
from exactmdp.arrays import vectors
from exactmdp.arrays.comparisons import sort_keys
from exactmdp.arrays.types import Vector
from exactmdp.criteria.base import Criterion
from exactmdp.markov.reachability import unreachable_pair
from exactmdp.model.definition import Definition
from exactmdp.progress import checkpoint
from exactmdp.solvers.absorption import optimise_until_absorbed
from exactmdp.solvers.outcomes import Margin, Outcome, Search, margins_of
from exactmdp.solvers.travel_bounds import TravelBounds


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
        bounds = TravelBounds(kernel)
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
