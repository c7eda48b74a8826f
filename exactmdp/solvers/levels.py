"""The equations that a policy meets, and how far the other choices miss them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.types import Indices, Vector
from exactmdp.linear import systems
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
    symbol: str = "V"
    """How the working names the values."""
    q_label: str = "Q"
    """How it names what `q_values` gives."""

    @classmethod
    def discounted(cls, kernel: Kernel, chain: Kernel, discount: Scalar) -> Level:
        """Solve V = r + γ P V for the chain of one of the kernel's policies."""
        values, denominator = systems.solve_unreduced(
            chain.transitions.scaled(discount), chain.rewards
        )
        if isinstance(denominator, RationalFunction):
            # Only a reduced denominator is sure to have no zero in the domain, as margins need.
            values, denominator = denominators.divided(values, denominator), ONE
        return cls(values, kernel.rewards, discount, denominator=denominator)

    @cached_property
    def values(self) -> Vector:
        return denominators.divided(self.numerators, self.denominator)

    def q_values(self, kernel: Kernel) -> Vector:
        """For each choice, the right side less the offset."""
        advantages = denominators.divided(*self.advantages(kernel, np.arange(kernel.choice_count)))
        result: Vector = advantages + self.values[kernel.owners]
        return result

    def alike(self, kernel: Kernel, choices: Indices) -> tuple[Indices, Indices]:
        """Group the choices whose advantages are sums of the same terms, to compute each once.

        Gives the place of each group's first member, and each choice's group.
        """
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
