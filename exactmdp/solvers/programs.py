"""A criterion as a linear program in occupation measures.

A policy's occupation measure says how often each choice is made from the start. Every reward is a
linear function of it, and the measures form a polytope whose corners are the deterministic policies
(Altman, Constrained Markov Decision Processes, 1999). The program is never written out: a corner is
found by an ordinary solve with a weighted reward.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule
from exactmdp.progress import checkpoint


class Measure(NamedTuple):
    """One of the quantities that are weighed against each other."""

    model: Definition
    """With its reward in use."""
    sign: int
    """1 if more is better, and -1 if less."""
    is_own: bool = False
    """Whether it is what the criterion itself measures, such as the chance of a target."""


@dataclass(frozen=True, eq=False)
class Corner:
    """A deterministic policy, and each measure times its sign."""

    choices: Indices
    values: tuple[fmpq, ...]
    occupation: OverDenominator


class Potentials(NamedTuple):
    """A solution of the dual program."""

    by_step: list[dict[int, Scalar]]
    gain: Scalar = ZERO


@dataclass(frozen=True, eq=False)
class OccupationProgram(ABC):
    """A decision point is a state, or under a horizon a step and a state."""

    starts: Indices
    """Where the choices of each decision point begin."""
    rewards: Sequence[Vector]
    """For each measure, by choice, and times its sign."""
    constants: Sequence[fmpq]
    """What each measure has whatever is chosen."""
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    """What qualifies a front."""

    @abstractmethod
    def best(self, reward: Vector) -> Indices:
        """A choice for each decision point that maximises one reward."""

    @abstractmethod
    def occupation(self, weights: Sparse) -> OverDenominator:
        """By choice."""

    @abstractmethod
    def potentials(self, reward: Vector) -> Potentials: ...

    def schedule(self, weights: Sparse) -> Schedule:
        """The model's own policy for these weights."""
        return weights

    def by_step(self, occupation: Vector) -> list[Vector]:
        """By the model's own choices."""
        return [occupation]

    def policy_with(self, occupation: Vector, elsewhere: Indices) -> Sparse | None:
        """Weights that have this measure; `None` if they would need memory."""
        used = np.flatnonzero(vectors.nonzero(occupation))
        idle = np.flatnonzero(~vectors.marked(len(elsewhere), self.owners[used]))
        flows = Sparse.from_triples(
            np.concatenate([self.owners[used], idle]),
            np.concatenate([used, elsewhere[idle]]),
            np.concatenate([occupation[used], vectors.filled(len(idle), ONE)]),
            (len(elsewhere), len(occupation)),
        )
        shares, mixed = vectors.filled(len(flows.rows), ONE), np.diff(flows.starts)[flows.rows] > 1
        shares[mixed] = flows.entries[mixed] / flows.row_sums(flows.entries)[flows.rows[mixed]]
        return flows.with_entries(shares)

    def only(self, places: Sequence[int]) -> Self:
        """With these of the measures, in this order."""
        rewards, constants = ([own[i] for i in places] for own in (self.rewards, self.constants))
        return replace(self, rewards=rewards, constants=constants)  # type: ignore[arg-type]

    @cached_property
    def owners(self) -> Indices:
        return indexing.owners(self.starts)

    def weights_of(self, choices: Indices) -> Sparse:
        ones = vectors.filled(len(choices), ONE)
        return Sparse(np.arange(len(choices) + 1), choices, ones, len(self.owners))

    def values_of(self, occupation: OverDenominator) -> tuple[Any, ...]:
        used = vectors.nonzero(occupation.numerators)
        flows = occupation.numerators[used]
        return tuple(
            constant + sum(flows * reward[used], ZERO) / occupation.denominator
            for constant, reward in zip(self.constants, self.rewards)
        )

    def weighted(self, weights: Sequence[fmpq]) -> Vector:
        terms = (own * weight for own, weight in zip(self.rewards, weights))
        return np.asarray(reduce(operator.add, terms))

    @cached_property
    def _corners(self) -> dict[bytes, Corner]:
        return {}

    def corner(self, weights: Sequence[fmpq]) -> Corner:
        """The best for these weights, which are not negative."""
        checkpoint("weighing the rewards, policies:", len(self._corners))
        choices = self.best(self.weighted(weights))
        if (key := choices.tobytes()) not in self._corners:
            occupation = self.occupation(self.weights_of(choices))
            self._corners[key] = Corner(choices, self.values_of(occupation), occupation)
        return self._corners[key]
