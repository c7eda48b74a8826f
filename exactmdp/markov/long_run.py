"""The long-run behaviour of a chain, with any number of classes and any periods.

With P* the limiting matrix and D the deviation matrix, a reward vector r has gain g = P* r and
bias h = D r. They are the solution of g = P g, g + h = r + P h and P* h = 0
(Puterman, Markov Decision Processes, section 8.2).
"""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.comparisons import are_equal, is_zero
from exactmdp.arrays.deferred import Deferred, exactly, like, recipe_for, recipe_in
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.recipes import Shortcut
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.linear import systems
from exactmdp.linear.enclosures import BallSystem, Gain
from exactmdp.markov.classes import Classes

SMALLEST_DEFERRED = 12
_STEPS_TO_FIND_HOME = 12


class _RecurrentClass:
    """In a class, g + h = r + P h is square once the gain takes the place of the last h."""

    def __init__(self, transitions: Sparse, members: Indices) -> None:
        self.members = members
        whole = transitions if len(members) == transitions.height else transitions.within(members)
        self.local = replace(whole, row_sum=ONE)

    @cached_property
    def system(self) -> Sparse:
        local, last = self.local.exactly(), len(self.members) - 1
        kept, others = local.columns != last, np.arange(last)
        return Sparse.from_triples(
            np.concatenate([local.rows[kept], others]),
            np.concatenate([local.columns[kept], np.full(last, last)]),
            np.concatenate([local.entries[kept], vectors.filled(last, -ONE)]),
            (last + 1, last + 1),
        )

    @cached_property
    def stationary(self) -> tuple[Vector, Scalar]:
        unit = vectors.filled(len(self.members))
        unit[-1] = ONE
        return systems.solve_block(self.system.transposed(), unit)

    def gain_and_bias(self, rewards: Vector) -> tuple[Vector, Vector]:
        """Both by member, for a vector of rewards or for each column of a matrix."""
        first = np.zeros(len(rewards), dtype=np.intp)
        if are_equal(rewards):
            return rewards[first], vectors.filled(rewards.shape)
        is_rational = vectors.is_numeric(rewards) and vectors.is_numeric(self.local.entries)
        if recipe_in(rewards) and (len(rewards) >= SMALLEST_DEFERRED or not is_rational):
            return self._deferred(rewards)
        return self.solved(rewards)

    def solved(self, rewards: Vector) -> tuple[Vector, Vector]:
        """Numerators are combined first, so that each is reduced only once."""
        columns = exactly(rewards).reshape(len(rewards), -1)
        relative, denominator = systems.solve_block(self.system, columns)
        gain = denominators.divided(relative[-1:].copy(), denominator).repeat(len(rewards), axis=0)
        relative[-1] = ZERO
        weights, total = self.stationary
        bias = denominators.divided(relative * total - weights @ relative, denominator * total)
        return gain.reshape(rewards.shape), bias.reshape(rewards.shape)

    @cached_property
    def _returns(self) -> tuple[BallSystem, BallSystem, int]:
        """The chain; and the chain until it enters a state that it often visits, and that state."""
        arrivals, visits = self.local.to_scipy().T, np.ones(len(self.members))
        for _ in range(_STEPS_TO_FIND_HOME):
            visits += arrivals @ visits
        home = int(visits.argmax())
        return (
            BallSystem(self.local),
            BallSystem(self.local.keeping(self.local.columns != home)),
            home,
        )

    def _deferred(self, rewards: Vector) -> tuple[Vector, Vector]:
        # The total of r - g until the chain is home solves g + h = r + P h. Its mean is taken off.
        exact, first = _ExactOnDemand(self, rewards.copy()), np.zeros(len(rewards), dtype=np.intp)
        gain = Deferred(Gain(*self._returns, recipe_for(rewards), exact.gain))[first]
        relative = systems.deferred_solution(self._returns[1], rewards - gain)
        mean = Gain(*self._returns, recipe_for(relative), partial(self._exact_mean, relative))
        bias = recipe_for(relative - Deferred(mean)[first])
        return gain, Deferred(Shortcut(bias, exact.bias))

    def _exact_mean(self, values: Vector) -> OverDenominator:
        return _ExactOnDemand(self, values).gain()


class _ExactOnDemand:
    def __init__(self, recurrent: _RecurrentClass, rewards: Vector) -> None:
        self._solve = partial(recurrent.solved, rewards)

    @cached_property
    def _both(self) -> tuple[Vector, Vector]:
        return self._solve()

    def gain(self) -> OverDenominator:
        return OverDenominator(self._both[0][:1], ONE)

    def bias(self) -> OverDenominator:
        return OverDenominator(self._both[1], ONE)


class LongRun:
    def __init__(self, transitions: Sparse) -> None:
        self.transitions = transitions
        self.classes = Classes(transitions.height, transitions.rows, transitions.columns)
        sizes = np.bincount(self.classes.labels)[self.classes.labels]
        self._absorbing = self.classes.recurrent & (sizes == 1)
        self._cycling = [
            _RecurrentClass(transitions, members)
            for members in (
                self.classes.closed if (self.classes.recurrent & (sizes > 1)).any() else []
            )
            if len(members) > 1
        ]

    @cached_property
    def stationary(self) -> Vector:
        """Each recurrent state's probability within its own class, and 0 for transient states."""
        result = vectors.indicator(self._absorbing)
        for own in self._cycling:
            result[own.members] = denominators.divided(*own.stationary)
        return result

    def stationary_slopes(self, change: Sparse) -> Vector:
        """The derivative of `stationary`, given the derivative of the transitions."""
        flow = change.transposed().dot(self.stationary)
        result = vectors.filled(len(flow))
        for own in self._cycling:
            constants = flow[own.members]
            constants[-1] = ZERO
            result[own.members] = denominators.divided(
                *systems.solve_block(own.system.transposed(), constants)
            )
        return result

    def gain(self, rewards: Vector) -> Vector:
        rewards = exactly(rewards)
        means = vectors.only(self._absorbing, rewards)
        for own in self._cycling:
            weights, total = own.stationary
            rewarded = vectors.nonzero(rewards[own.members])
            means[own.members] = (
                sum(weights[rewarded] * rewards[own.members][rewarded], ZERO) / total
            )
        return self.spread(means)

    def spread(self, values: Vector) -> Vector:
        """Values on recurrent states, extended to what transient states can expect on arrival."""
        settled = values[self.classes.recurrent]
        if are_equal(settled):
            return settled[np.zeros(len(values), dtype=np.intp)]
        nothing = vectors.filled(values.shape)
        return systems.extend(self.transitions, nothing, values, ~self.classes.recurrent)

    def gain_and_bias(self, rewards: Vector) -> tuple[Vector, Vector]:
        """For a vector of rewards, or for each column of a matrix of them."""
        entries = self.transitions.entries
        rewards = like(entries, rewards) if recipe_in(entries) else exactly(rewards)
        nothing = like(rewards, vectors.filled(rewards.shape))
        gain, bias, excess = nothing.copy(), nothing.copy(), nothing.copy()
        gain[self._absorbing] = rewards[self._absorbing]
        if self._cycling:
            members = np.concatenate([own.members for own in self._cycling])
            found = (own.gain_and_bias(rewards[own.members]) for own in self._cycling)
            gain[members], bias[members] = map(np.concatenate, zip(*found))
        gain = self.spread(gain)
        transient = ~self.classes.recurrent
        excess[transient] = rewards[transient] - gain[transient]
        return gain, systems.extend(self.transitions, excess, bias, transient)

    def oscillating(self, bias: Vector) -> Mask:
        """The recurrent states whose partial sums, less the gain, have no limit."""
        result = np.zeros(len(bias), dtype=bool)
        for own in self._cycling:
            members = own.members
            period = self.classes.periods[members[0]]
            if period > 1 and not is_zero(bias[members]):
                by_phase = vectors.filled(period)
                phases = self.classes.depths[members] % period
                np.add.at(by_phase, phases, own.stationary[0] * bias[members])
                result[members] = not is_zero(like(bias, by_phase))
        return result
