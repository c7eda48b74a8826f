"""The numbers of a model. A choice is one action of one state; a branch is one of its outcomes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import denominators, indexing, vectors
from exactmdp.arrays.deferred import deferred, exactly, recipe_in
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector


@dataclass(frozen=True, eq=False)
class Kernel:
    """Every state has a choice, and no branch has probability 0."""

    choice_starts: Indices
    transitions: Sparse
    """A row for each choice and a column for each state."""
    rewards: Vector
    """The expected reward of each choice."""
    branch_rewards: Vector | None = None
    """The reward of each branch, where that depends on the branch taken."""
    durations: Vector | None = None
    """The mean time that each choice takes, unless each takes one step."""

    @classmethod
    def of_chain(
        cls, transitions: Sparse, rewards: Vector, durations: Vector | None = None
    ) -> Kernel:
        return cls(np.arange(transitions.height + 1), transitions, rewards, None, durations)

    @cached_property
    def times(self) -> Vector:
        """The mean time that each choice takes."""
        return vectors.filled(self.choice_count, ONE) if self.durations is None else self.durations

    @property
    def size(self) -> int:
        return len(self.choice_starts) - 1

    @property
    def choice_count(self) -> int:
        return self.transitions.height

    @property
    def transition_count(self) -> int:
        """Branches of one choice that lead to the same state count once."""
        pairs = self.transitions.rows * self.size + self.transitions.columns
        return len(indexing.sorted_distinct(pairs))

    @property
    def is_chain(self) -> bool:
        return self.choice_count == self.size

    @cached_property
    def owners(self) -> Indices:
        """The state of each choice."""
        return indexing.owners(self.choice_starts)

    @cached_property
    def arrivals(self) -> Sparse:
        """A row for each state, whose columns are the choices that can lead to it."""
        return self.transitions.transposed()

    @cached_property
    def formulas(self) -> list[Scalar]:
        """The probabilities, rewards and durations that are not rational, with few repeats."""
        rewards = self.rewards if self.branch_rewards is None else self.branch_rewards
        parts = self.transitions.entries, rewards, self.durations
        return [x for part in parts if part is not None for x in vectors.formulas(part)]

    @cached_property
    def deferred(self) -> Kernel:
        """The same kernel, with which the solvers decide by enclosures where they can."""
        transitions = replace(
            self.transitions, entries=deferred(self.transitions.entries), row_sum=ONE
        )
        return replace(self, transitions=transitions, rewards=deferred(self.rewards))

    @cached_property
    def exact(self) -> Kernel:
        """The same kernel, with its numbers computed if they were deferred."""
        numbers = self.transitions.exactly(), exactly(self.rewards), exactly(self.branch_rewards)
        return Kernel(self.choice_starts, *numbers, self.durations)

    @property
    def is_deferred(self) -> bool:
        return bool(recipe_in(self.transitions.entries) or recipe_in(self.rewards))

    def are_alike(
        self, first: Indices, second: Indices, values: Vector, rewards: Vector | None
    ) -> Mask:
        """The pairs of choices whose Q-values are plainly sums of the same terms."""
        both = np.concatenate([first, second])
        own = [] if rewards is None else [rewards[both]]
        kinds = self.transitions.take(both).alike(values, own)[1]
        return np.asarray(kinds[: len(first)] == kinds[len(first) :])

    def choices_of(self, state: int) -> range:
        return range(self.choice_starts[state], self.choice_starts[state + 1])

    def every_choice(self) -> Mask:
        return np.ones(self.choice_count, dtype=bool)

    def first_choices(self, among: Mask) -> Indices:
        """Each state's first marked choice, or its first choice if none is marked."""
        result = self.choice_starts[:-1].copy()
        marked = np.flatnonzero(among)
        leading = marked[indexing.run_starts(self.owners[marked])[:-1]]
        result[self.owners[leading]] = leading
        return result

    def may_enter(self, states: Mask) -> Mask:
        """The choices with a branch into `states`."""
        transitions = self.transitions
        return vectors.marked(self.choice_count, transitions.rows[states[transitions.columns]])

    def edges(self, allowed: Mask | None = None) -> tuple[Indices, Indices]:
        rows, targets = self.transitions.rows, self.transitions.columns
        if allowed is None:
            return self.owners[rows], targets
        return self.owners[rows[allowed[rows]]], targets[allowed[rows]]

    def rewards_by_branch(self) -> Vector:
        if self.branch_rewards is None:
            return self.rewards[self.transitions.rows]
        return self.branch_rewards

    def outcomes(self) -> list[dict[int, tuple[Scalar, Scalar]]]:
        """For each choice, each next state's probability and the mean reward of going there."""
        earned = self.transitions.with_entries(self.transitions.entries * self.rewards_by_branch())
        return [
            {target: (p, weighted[target] / p) for target, p in row.items()}
            for row, weighted in zip(self.transitions.dicts(), earned.dicts())
        ]

    def look_ahead(self, values: Vector, discount: Scalar = ONE) -> Vector:
        """Each choice's reward plus the discounted value that it leads to."""
        numerators, denominator = denominators.over_common_denominator(values)
        rewards = self.rewards if recipe_in(values) else exactly(self.rewards)
        q = rewards * denominator + self.transitions.dot(numerators) * discount
        return denominators.divided(q, denominator)

    def following(self, choices: Indices) -> Kernel:
        """The chain of a deterministic policy."""
        if self.is_chain:
            return self
        durations = None if self.durations is None else self.durations[choices]
        return Kernel.of_chain(self.transitions.take(choices), self.rewards[choices], durations)

    def mixing(self, weights: Sparse) -> Kernel:
        """The chain of a policy, given as each choice's share of its state's decisions."""
        if len(weights.columns) == self.size:
            return self.following(weights.columns)
        part = self.transitions.take(weights.columns)
        entries = part.entries * weights.entries[part.rows]
        mixed = Sparse(part.starts[weights.starts], part.columns, entries, self.size, part.row_sum)
        durations = None if self.durations is None else weights.dot(self.durations)
        return Kernel.of_chain(mixed, weights.dot(self.rewards), durations)

    def weights_of(self, choices: Indices) -> Sparse:
        """A deterministic policy in the form that `mixing` takes."""
        starts = np.arange(self.size + 1)
        return Sparse(starts, choices, vectors.filled(self.size, ONE), self.choice_count)


@dataclass(frozen=True, eq=False)
class Derived:
    """A kernel that is made from a model's, and stands in for it."""

    kernel: Kernel
    states: Indices
    """For each state, the model's own."""
    choices: Indices
    """For each choice, the model's own."""
    entries: Indices
    """For each of the model's states, the one in which a run from it starts."""
