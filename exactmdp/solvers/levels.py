"""The equations that a policy meets, and how far the other choices miss them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.vectors import Indices, Vector
from exactmdp.markov.kernel import Kernel

_FEWEST_GROUPED = 300


@dataclass(frozen=True, eq=False)
class Level:
    """The equation values + offset = rewards + discount · P values, which the policy meets."""

    numerators: Vector
    rewards: Vector | None = None
    discount: Scalar = ONE
    offset: Vector | None = None
    denominator: Scalar = ONE
    """Of the values, which are reduced only if the policy turns out to be the last."""

    @cached_property
    def values(self) -> Vector:
        return denominators.divided(self.numerators, self.denominator)

    def alike(self, kernel: Kernel, choices: Indices) -> tuple[Indices, Indices]:
        """Among choices, one of each kind with plainly equal advantages, and each one's kind."""
        if len(choices) < _FEWEST_GROUPED:
            return np.arange(len(choices)), np.arange(len(choices))
        states = kernel.owners[choices]
        parts = (self.numerators, states), (self.offset, states), (self.rewards, choices)
        own = [vector[places] for vector, places in parts if vector is not None]
        return kernel.transitions.take(choices).alike(self.numerators, own)

    def advantages(self, kernel: Kernel, choices: Indices) -> tuple[Vector, Scalar]:
        """By how much each choice's right side exceeds the left, over one denominator."""
        numerators, denominator = self.numerators, self.denominator
        if self.offset is not None:
            numerators = np.concatenate([numerators, self.offset * denominator])
        if denominator == ONE and (
            8 * len(choices) > kernel.size or not vectors.is_numeric(numerators)
        ):
            numerators, denominator = denominators.over_common_denominator(numerators)
        values, states = numerators[: kernel.size], kernel.owners[choices]
        result = kernel.transitions.take(choices).dot(values)
        if self.discount != ONE:
            result = result * self.discount
        if self.rewards is not None:
            rewards = self.rewards[choices]
            result = result + (rewards if denominator == ONE else rewards * denominator)
        if self.offset is not None:
            result = result - numerators[kernel.size :][states]
        return result - values[states], denominator
