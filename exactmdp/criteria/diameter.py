"""The diameter: the least expected travel time between the worst pair of states."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from flint import fmpq

from exactmdp.algebra import arrays
from exactmdp.algebra.arrays import Indices, Vector
from exactmdp.algebra.domain import Domain
from exactmdp.algebra.linear.floating import solve_floating
from exactmdp.algebra.order import sort_keys
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.criteria.base import Criterion, Margin, Outcome, Schedule, Search, stationary
from exactmdp.criteria.iteration import margins_of
from exactmdp.criteria.proposal import SMALLEST_PROPOSED, propose
from exactmdp.criteria.targets import optimise_open
from exactmdp.model.definition import Definition
from exactmdp.progress import checkpoint
from exactmdp.structure.kernel import Kernel
from exactmdp.structure.reachability import approach, unreachable_pair


@dataclass(frozen=True)
class Diameter(Criterion):
    """Every state's value is the diameter, so that it splits into pieces like any other value."""

    minimises: ClassVar[bool] = True

    def describe(self) -> str:
        return "diameter"

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        return self.optimise(model.under(stationary(policy)), Search(-1))

    def action_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        return outcome.values[model.kernel.owners]

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel = model.kernel
        if (apart := unreachable_pair(kernel)) is not None:
            return Outcome(arrays.filled(kernel.size, math.inf), pair=apart)
        steps, nothing = arrays.filled(kernel.choice_count, ONE), arrays.filled(kernel.size)
        bounds = [_upper_bound(kernel, target) for target in range(kernel.size)]
        pair, worst = (0, 0), ZERO
        times: list[Vector] = []
        margins: list[Margin] = []
        for target in sorted(
            range(kernel.size), key=lambda t: (bounds[t][0] is not None, -(bounds[t][0] or ZERO))
        ):
            bound, start = bounds[target]
            if bound is not None and bound < worst:
                break
            checkpoint("travel times to state", len(times), kernel.size)
            towards = replace(search, direction=-1, start=start)
            best = optimise_open(model, steps, nothing, kernel.owners != target, towards)
            source = int(sort_keys(search.order, best.values).argmax())
            if search.order.measure(best.values[source] - worst) > 0:
                pair, worst = (source, target), best.values[source]
            times.append(best.values)
            margins += best.margins
        if not arrays.is_numeric(every := np.concatenate(times)):
            margins += margins_of(every - worst, ONE)
        return Outcome(arrays.filled(kernel.size, worst), pair=pair, margins=tuple(margins))


def _upper_bound(kernel: Kernel, target: int) -> tuple[fmpq | None, Indices | None]:
    """A proved bound on the times to `target`, and the policy that meets it.

    Floats suggest times u for a good policy; if u >= 1 + P u holds exactly, its times are below u.
    """
    if kernel.size < SMALLEST_PROPOSED or not arrays.is_numeric(kernel.transitions.entries):
        return None, None
    checkpoint("bounding travel times to state", target, kernel.size)
    goal, allowed = arrays.marked(kernel.size, target), kernel.owners != target
    steps = arrays.filled(kernel.choice_count, ONE)
    choices = propose(kernel, steps, approach(kernel, goal, allowed)[1], allowed, Search(-1))
    chain = kernel.following(choices).transitions
    chain = chain.keeping(chain.rows != target)
    times = solve_floating(chain.to_scipy(), (~goal).astype(float))
    if times is None or not (np.abs(times) < 1e12).all():
        return None, choices
    unit = 2**20
    guess = np.ceil(np.abs(times) * (unit + 64)).astype(np.int64).astype(object)
    proved = (guess >= chain.dot(guess) + unit)[~goal].all()
    return fmpq(guess.max(), unit) if proved else None, choices
