"""The equations that a policy meets, and how far the other choices miss them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.deferred import exactly, recipe_in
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
    def discounted(
        cls, kernel: Kernel, chain: Kernel, discount: Scalar, is_piece: bool = False
    ) -> Level:
        """Solve V = r + γ P V for the chain of one of the kernel's policies.

        The values of one piece among many may never be read, so they need not be reduced.
        """
        system = chain.transitions.scaled(discount), chain.rewards
        found = systems.solve_over_determinant(*system) if is_piece else None
        values, denominator = found or systems.safely_over(*systems.solve_unreduced(*system))
        return cls(values, kernel.rewards, discount, denominator=denominator)

    def exactly(self) -> Level:
        """With its values computed, if they were deferred."""
        if (recipe := recipe_in(self.numerators)) is None:
            return self
        values, offset = recipe.unreduced, exactly(self.offset)
        return replace(
            self, numerators=values.numerators, denominator=values.denominator, offset=offset
        )

    def is_numeric(self, kernel: Kernel) -> bool:
        """Whether everything in the advantages is rational."""
        numbers = kernel.transitions.entries, self.numerators, self.rewards, self.offset
        return not any(
            isinstance(scalar, RationalFunction) for scalar in (self.discount, self.denominator)
        ) and all(part is None or vectors.is_numeric(part) for part in numbers)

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
        rewards, states = (
            None if self.rewards is None else self.rewards[choices],
            kernel.owners[choices],
        )
        if recipe_in(self.numerators):
            values, offset, denominator = self.numerators, self.offset, self.denominator
            ahead = kernel.transitions.dot(values)[choices]
        else:
            values, offset, denominator = self._over_one_denominator(kernel, len(choices))
            ahead, rewards = kernel.transitions.take(choices).dot(values), exactly(rewards)
        result = ahead if self.discount == ONE else ahead * self.discount
        if rewards is not None:
            result = result + (rewards if denominator == ONE else rewards * denominator)
        if offset is not None:
            result = result - offset[states]
        return result - values[states], denominator

    def over_one_denominator(self, kernel: Kernel) -> Level:
        """For a level whose offset is 0."""
        values, _, denominator = self._over_one_denominator(kernel, kernel.choice_count)
        return replace(self, numerators=values, denominator=denominator)

    def _over_one_denominator(
        self, kernel: Kernel, rows: int
    ) -> tuple[Vector, Vector | None, Scalar]:
        """The values and the offset, where that pays for this many rows."""
        numerators, denominator = self.numerators, self.denominator
        if self.offset is not None:
            numerators = np.concatenate([numerators, exactly(self.offset) * denominator])
        if denominator == ONE and (8 * rows > kernel.size or not vectors.is_numeric(numerators)):
            numerators, denominator = denominators.over_common_denominator(numerators)
        offset = None if self.offset is None else numerators[kernel.size :]
        return numerators[: kernel.size], offset, denominator
