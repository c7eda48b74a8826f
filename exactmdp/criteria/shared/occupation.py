"""The occupation programs of discounting, a finite horizon and the long run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import vectors
from exactmdp.arrays.comparisons import are_equal
from exactmdp.arrays.deferred import deferred
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.criteria.shared.discounts import discounted_optimum
from exactmdp.errors import ExactMDPError, NotApplicableError
from exactmdp.linear import systems
from exactmdp.markov.classes import Classes
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.long_run import LongRun
from exactmdp.markov.reachability import attractor, can_reach
from exactmdp.markov.time import reweighted
from exactmdp.model.definition import SMALLEST_DEFERRED, Definition
from exactmdp.model.policies import Schedule
from exactmdp.solvers.backward_induction import Step, steps_back_through
from exactmdp.solvers.laurent import best_by_terms
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.policy_iteration import Optimum
from exactmdp.solvers.programs import OccupationProgram, Potentials


def start_vector(model: Definition) -> Vector:
    if model.start is None:
        raise ExactMDPError(
            "rewards are weighed from the start, and the model has none; give one with start=, "
            "or --start"
        )
    result: Vector = model.start.dense()[0]
    return result


def spread(weights: Sparse, visits: Vector, denominator: Scalar = ONE) -> OverDenominator:
    """Each state's visits, shared among its choices."""
    result = vectors.filled(weights.width)
    result[weights.columns] = weights.entries * visits[weights.rows]
    return OverDenominator(result, denominator)


def paying(kernel: Kernel, reward: Vector) -> Kernel:
    """Deferred if it is large, since a search needs only the policy."""
    if kernel.size < SMALLEST_DEFERRED:
        return replace(kernel, rewards=reward, branch_rewards=None)
    return replace(kernel.deferred, rewards=deferred(reward), branch_rewards=None)


@dataclass(frozen=True, eq=False)
class DiscountedProgram(OccupationProgram):
    kernel: Kernel
    discount: Scalar
    start: Vector
    shares: Vector | None = None
    """If a random policy's weights are not its shares of the decisions: the factors between."""

    def _optimum(self, reward: Vector) -> Outcome:
        kernel = paying(self.kernel, reward)
        if self.discount == ONE:  # each row holds its own discount, and so sums to less
            kernel = replace(kernel, transitions=replace(kernel.transitions, row_sum=None))
        return discounted_optimum(kernel, self.discount, Search())

    def best(self, reward: Vector) -> Indices:
        return self._optimum(reward).choices[0]

    def potentials(self, reward: Vector) -> Potentials:
        return Potentials([dict(enumerate(self._optimum(reward).values))])

    def occupation(self, weights: Sparse) -> OverDenominator:
        arrivals = self.kernel.mixing(weights).transitions.scaled(self.discount).transposed()
        return spread(weights, *systems.solve_unreduced(arrivals, self.start))

    def schedule(self, weights: Sparse) -> Schedule:
        return weights if self.shares is None else reweighted(weights, self.shares)


@dataclass(frozen=True, eq=False)
class HorizonProgram(OccupationProgram):
    """The terminal rewards are part of those of the last step."""

    kernels: Sequence[Kernel]
    discount: Scalar
    start: Vector

    def _steps(self, reward: Vector) -> Iterator[Step]:
        stages = partial(self._stage, self.by_step(reward))
        nothing = vectors.filled(len(self.start))
        return steps_back_through(stages, len(self.kernels), self.discount, nothing, Search())

    def _stage(self, rewards: list[Vector], step: int, later: Vector) -> Kernel:
        return replace(self.kernels[step], rewards=rewards[step], branch_rewards=None)

    def best(self, reward: Vector) -> Indices:
        steps, width = [step.choices for step in self._steps(reward)], self.kernels[0].choice_count
        return np.concatenate([own + width * step for step, own in enumerate(reversed(steps))])

    def potentials(self, reward: Vector) -> Potentials:
        return Potentials([dict(enumerate(step.values())) for step in self._steps(reward)][::-1])

    def occupation(self, weights: Sparse) -> OverDenominator:
        visits, flows = self.start, []
        for kernel, own in zip(self.kernels, self.schedule(weights)):
            flows.append(spread(own, visits).numerators)
            visits = kernel.mixing(own).transitions.transposed().dot(visits) * self.discount
        return OverDenominator(np.concatenate(flows), ONE)

    def schedule(self, weights: Sparse) -> tuple[Sparse, ...]:
        size, width = self.kernels[0].size, self.kernels[0].choice_count
        parts = (weights.take(np.arange(size) + size * step) for step in range(len(self.kernels)))
        return tuple(Sparse(own.starts, own.columns % width, own.entries, width) for own in parts)

    def by_step(self, occupation: Vector) -> list[Vector]:
        return np.split(occupation, len(self.kernels))


@dataclass(frozen=True, eq=False)
class LongRunProgram(OccupationProgram):
    """On steps of equal length. The measure is each choice's share of the time."""

    kernel: Kernel
    start: Vector
    shares: Vector | None = None

    def _optimum(self, reward: Vector) -> Optimum:
        return best_by_terms(paying(self.kernel, reward), Search(), lambda *_: False)

    def best(self, reward: Vector) -> Indices:
        return self._optimum(reward).choices

    def potentials(self, reward: Vector) -> Potentials:
        gain, bias = (level.values for level in self._optimum(reward).levels)
        if not are_equal(gain):
            raise NotApplicableError("a certificate needs the same best gain in every state")
        return Potentials([dict(enumerate(bias))], gain[0])

    def occupation(self, weights: Sparse) -> OverDenominator:
        long_run = LongRun(transitions := self.kernel.mixing(weights).transitions)
        classes, shares = long_run.classes, long_run.stationary.copy()
        if len(classes.closed) > 1:
            onwards = transitions.keeping(~classes.recurrent[transitions.rows]).transposed()
            arriving = systems.solve(onwards, self.start)
            for members in classes.closed:
                shares[members] *= sum(arriving[members], ZERO)
        return spread(weights, shares)

    def policy_with(self, occupation: Vector, elsewhere: Indices) -> Sparse | None:
        kernel = self.kernel
        visited = vectors.marked(kernel.size, self.owners[vectors.nonzero(occupation)])
        straying = ~can_reach(kernel.following(elsewhere), visited)
        towards = attractor(kernel, visited, kernel.every_choice())[1]
        weights = super().policy_with(occupation, np.where(straying, towards, elsewhere))
        assert weights is not None
        if len(Classes(kernel.size, *kernel.mixing(weights).edges()).closed) == 1:
            return weights
        # With several classes, the chances of ending in each must come out right too.
        own = self.occupation(weights)
        return (
            weights
            if self.values_of(own) == self.values_of(OverDenominator(occupation, ONE))
            else None
        )

    def schedule(self, weights: Sparse) -> Schedule:
        return weights if self.shares is None else reweighted(weights, self.shares)
