"""PRISM's operators P, R, S and T, each reduced to one of the criteria."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.order import Order
from exactmdp.arrays import vectors
from exactmdp.arrays.deferred import exactly
from exactmdp.arrays.types import Mask, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.blackwell import Blackwell
from exactmdp.criteria.reach import Reach
from exactmdp.criteria.robust import Robust
from exactmdp.markov.kernel import Derived, Kernel
from exactmdp.markov.reachability import halted
from exactmdp.model.definition import Definition
from exactmdp.solvers.backward_induction import steps_back_through, values_over_steps
from exactmdp.solvers.nature import Adversary, NatureByStep
from exactmdp.solvers.outcomes import Margin, Search

type Steps = tuple[int, float]
"""The first and the last step at which a path formula may be met."""
ANY_TIME: Steps = (0, math.inf)


def as_until(operator: str, operands: list[Mask]) -> tuple[Mask, Mask, bool]:
    """The safe states and the targets; and whether the formula holds where that until fails."""
    left, right = operands[0], operands[-1]
    always = np.ones_like(right)
    return {
        "F": (always, right, False),
        "U": (left, right, False),
        "G": (always, ~right, True),
        "W": (left & ~right, ~left & ~right, True),
        "R": (~left, ~right, True),
    }[operator]


@dataclass(frozen=True)
class Checker:
    """Values by state. The margins that the optimal ones rest on are gathered in `margins`."""

    model: Definition
    order: Order
    wanted: Mask | None
    """The only states whose values will be read, if that is known."""
    margins: list[Margin] = field(default_factory=list)
    is_friendly: bool = True
    """With intervals: whether nature pulls the same way as the policy."""

    def optimum(self, criterion: Criterion, direction: int, kernel: Kernel) -> Vector:
        model = replace(self.model, kernel=kernel)
        if self.model.has_intervals:
            criterion = Robust(criterion, self.is_friendly, direction)
        outcome = criterion.optimal_values(model, Search(direction, self.order), self.wanted)
        self.margins.extend(outcome.margins)
        return np.asarray(exactly(outcome.values))

    def moved_to(self, derived: Derived) -> Checker:
        wanted = vectors.marked(derived.kernel.size, derived.entries[self.starts])
        return replace(self, model=self.model.replaced_by(derived), wanted=wanted)

    @property
    def starts(self) -> Mask:
        return np.ones(self.model.kernel.size, dtype=bool) if self.wanted is None else self.wanted

    def paying(self, rewards: Vector) -> Kernel:
        return replace(self.model.kernel, rewards=rewards, branch_rewards=None)

    def after_steps(self, kernel: Kernel, steps: int, final: Vector, direction: int) -> Vector:
        if self.model.has_intervals:
            return self._against_nature(kernel, steps, final, direction)
        outcome = values_over_steps(
            kernel, steps, final, Search(direction, self.order), self.starts
        )
        self.margins.extend(outcome.margins)
        return outcome.values

    def _against_nature(self, kernel: Kernel, steps: int, final: Vector, direction: int) -> Vector:
        model, search = replace(self.model, kernel=kernel), Search(direction, self.order)
        nature = Adversary(
            model, direction if self.is_friendly else -direction, self.order, self.margins
        )
        for step in steps_back_through(NatureByStep(nature, ONE), steps, ONE, final, search):
            final = step.values()
            self.margins.extend(step.margins)
        return final

    def accumulated(self, rewards: Vector, window: Steps, direction: int) -> Vector:
        """R C<=k."""
        nothing = vectors.filled(self.model.kernel.size)
        return self.after_steps(self.paying(rewards), int(window[1]), nothing, direction)

    def instantaneous(self, rewards: Vector, window: Steps, direction: int) -> Vector:
        """R I=k."""
        return self.after_steps(self.unpaid(), window[0], rewards, direction)

    def unpaid(self) -> Kernel:
        return self.paying(vectors.filled(self.model.kernel.choice_count))

    def until(self, safe: Mask, targets: Mask, window: Steps, direction: int) -> Vector:
        first, last = window
        if last < first:
            return vectors.filled(len(targets))
        kernel = self.unpaid()
        # Before the window opens, any state may be reached.
        inner = self if not first else replace(self, wanted=None)
        if last == math.inf:
            values = inner.optimum(
                Reach(targets), direction, halted(kernel, ~safe & ~targets, stay=True)
            )
        else:
            ending = halted(kernel, targets | ~safe, stay=True)
            values = inner.after_steps(
                ending, int(last) - first, vectors.indicator(targets), direction
            )
        if not first:
            return values
        return self.after_steps(halted(kernel, ~safe, stay=False), first, values, direction)

    def long_run(self, rewards: Vector, direction: int) -> Vector:
        return self.optimum(Blackwell(-1), direction, self.paying(rewards))
