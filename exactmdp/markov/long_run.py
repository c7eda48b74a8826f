"""The long-run behaviour of a chain, with any number of classes and any periods.

With P* the limiting matrix and D the deviation matrix, a reward vector r has gain g = P* r and
bias h = D r. They are the solution of g = P g, g + h = r + P h and P* h = 0
(Puterman, Markov Decision Processes, section 8.2).
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.linear import systems
from exactmdp.markov.classes import Classes


class _RecurrentClass:
    """In a class, g + h = r + P h is square once the gain takes the place of the last h."""

    def __init__(self, transitions: Sparse, members: Indices) -> None:
        self.members = members
        local, last = transitions.within(members), len(members) - 1
        kept, others = local.columns != last, np.arange(last)
        self.system = Sparse.from_triples(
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
        """For rewards in columns. Numerators are combined first, so each is reduced only once."""
        if (rewards == rewards[0]).all():
            return rewards[0], vectors.filled(rewards.shape)
        relative, denominator = systems.solve_block(self.system, rewards)
        gain = denominators.divided(relative[-1].copy(), denominator)
        relative[-1] = ZERO
        weights, total = self.stationary
        bias = relative * total - weights @ relative
        return gain, denominators.divided(bias, denominator * total)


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
        if (settled == settled[0]).all():
            return np.repeat(settled[:1], len(values), axis=0)
        nothing = vectors.filled(values.shape)
        return systems.extend(self.transitions, nothing, values, ~self.classes.recurrent)

    def gain_and_bias(self, rewards: Vector) -> tuple[Vector, Vector]:
        """For a vector of rewards, or for each column of a matrix of them."""
        gain, bias = vectors.filled(rewards.shape), vectors.filled(rewards.shape)
        gain[self._absorbing] = rewards[self._absorbing]
        for own in self._cycling:
            part = rewards[own.members]
            own_gain, own_bias = own.gain_and_bias(part.reshape(len(part), -1))
            gain[own.members] = own_gain
            bias[own.members] = own_bias.reshape(part.shape)
        gain = self.spread(gain)
        transient = ~self.classes.recurrent
        excess = vectors.filled(rewards.shape)
        excess[transient] = rewards[transient] - gain[transient]
        return gain, systems.extend(self.transitions, excess, bias, transient)

    def oscillating(self, bias: Vector) -> Mask:
        """The recurrent states whose partial sums, less the gain, have no limit."""
        result = np.zeros(len(bias), dtype=bool)
        for own in self._cycling:
            members = own.members
            period = self.classes.periods[members[0]]
            if period > 1 and vectors.nonzero(bias[members]).any():
                by_phase = vectors.filled(period)
                phases = self.classes.depths[members] % period
                np.add.at(by_phase, phases, own.stationary[0] * bias[members])
                result[members] = vectors.nonzero(by_phase).any()
        return result
