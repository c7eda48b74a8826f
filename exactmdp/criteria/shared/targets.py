"""The base of the criteria about reaching a set of states.

The graph first settles every state whose value is 0, 1 or infinite, and the rest form a stochastic
shortest path problem (Baier and Katoen, Principles of Model Checking, section 10.6).
"""

import math
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, cast

import numpy as np
from flint import fmpq

from exactmdp.algebra.constants import known_sign
from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.domain import Domain
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.shared.equations import Bellman
from exactmdp.documents.blocks import Block, Paragraph
from exactmdp.errors import ExactMDPError, NoOptimumError, listed, located
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.reachability import attractor, can_reach, halted, safe_region
from exactmdp.markov.shortcuts import with_shortcuts
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.model.selections import are_truth_values, listed_states
from exactmdp.solvers.absorption import optimise_until_absorbed
from exactmdp.solvers.backward_induction import Recursion
from exactmdp.solvers.nature import LOWER_ENDS_OF_ZERO, Adversary, Solver, kept_from
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.tangents import Sides, Tangent
from exactmdp.typing import States


@dataclass(frozen=True)
class TargetCriterion(Criterion):
    targets: States
    """A state or a label, or a collection of them."""

    is_continuous = defers = takes_durations = True
    _type: ClassVar[str]
    """Its name in a certificate."""
    _at_target: ClassVar[int] = 0
    _avoiding: ClassVar[int] = 1
    """The direction in which missing the targets moves a value."""
    _when_lost: ClassVar[str]
    """What the working says of the states that `_lost` marks."""

    def __post_init__(self) -> None:
        given = self.targets
        if isinstance(given, np.ndarray) and given.dtype == bool and given.ndim:
            return
        if not isinstance(given, tuple | frozenset):
            object.__setattr__(self, "targets", listed_states(given))
        if not self.targets:
            raise ExactMDPError("give at least one target state")

    def __hash__(self) -> int:
        return hash(type(self))

    @abstractmethod
    def _rewards(self, kernel: Kernel) -> Vector:
        """What each choice earns on the way."""

    @abstractmethod
    def _of_chain(self, chain: Kernel, targets: Mask, wanted: Mask | None = None) -> Vector:
        """With `wanted`, only the values of the marked states are sure to be right."""

    @abstractmethod
    def _lost(self, chain: Kernel, targets: Mask) -> Mask:
        """The states that have no equation because they can miss the targets."""

    @abstractmethod
    def _settled(self, values: Vector, targets: Mask) -> Mask:
        """The states whose optimal value follows from the graph alone."""

    def _marked(self, model: Definition) -> Mask:
        with located("targets"):
            return model.select(self.targets)

    def _named(self) -> str:
        targets = [*cast(Iterable[object], self.targets)]
        return "the targets" if are_truth_values(targets) else listed(targets)

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        chain = model.jump_chain(require_stationary(policy))
        return Outcome(self._of_chain(chain, self._marked(model)))

    def optimal_values(self, model: Definition, search: Search, wanted: Mask | None) -> Outcome:
        kernel, targets = model.kernel, self._marked(model)
        short = None
        if wanted is not None:
            short = with_shortcuts(kernel, self._rewards(kernel), wanted | targets)
        if short is None or wanted is None:
            return self._values_for(model, search, wanted)
        inner = self._with_own_rewards(targets[short.states])
        found = inner._values_for(model.replaced_by(short), search, wanted[short.states])
        return Outcome(found.values[short.entries], margins=found.margins)

    def _with_own_rewards(self, targets: Mask) -> TargetCriterion:
        """The criterion for a kernel whose rewards are this one's `_rewards`."""
        return replace(self, targets=targets)

    def _values_for(self, model: Definition, search: Search, wanted: Mask | None) -> Outcome:
        if model.kernel.is_chain:
            return Outcome(self._of_chain(model.kernel, self._marked(model), wanted))
        return self.optimise(model, search)

    def against(
        self, nature: Adversary, solve: Solver, policy: Schedule | None, direction: int
    ) -> tuple[Outcome, Definition]:
        model, kernel, targets = nature.model, nature.model.kernel, self._marked(nature.model)
        vanishing = model.vanishing & ~targets[kernel.owners][kernel.transitions.rows]
        settle = partial(self._settled_with, nature, solve)
        if not vanishing.any():  # then the graph is the same whatever nature picks
            return settle()
        if vectors.has_parameters(model.intervals.highs):
            raise self.refusal("formulas", LOWER_ENDS_OF_ZERO)
        if self.needs_rewards and any(
            known_sign(x) not in (0, 1) for x in kernel.rewards_by_branch()
        ):
            raise self.refusal("answer where a reward may be negative", LOWER_ENDS_OF_ZERO)
        if nature.direction != self._avoiding:
            outcome, picked = settle()
            # Nature may have to close several branches at once to make a value finite.
            loose = vectors.marked(kernel.size, kernel.owners[kernel.transitions.rows[vanishing]])
            onwards = can_reach(kernel, loose, ~targets[kernel.owners])
            if (vectors.infinite(outcome.values) & onwards).any():
                raise self.refusal("answer", LOWER_ENDS_OF_ZERO)
            return outcome, picked
        # A trap changes no value until it is closed, so nature starts by closing those it can.
        allowed = kernel.every_choice()
        if policy is not None:
            allowed = vectors.marked(kernel.choice_count, require_stationary(policy).columns)
        opposed = policy is not None or direction != self._avoiding
        trap = kept_from(model, targets, allowed, by_every=opposed)
        nature.respond(vectors.indicator(trap)[kernel.transitions.columns] * fmpq(nature.direction))
        outcome, picked = settle()
        if opposed and policy is None:  # its own policy must not be open to a further trap
            chosen = vectors.marked(kernel.choice_count, outcome.choices[0])
            lost = self._lost(picked.kernel.following(outcome.choices[0]), targets)
            if (kept_from(model, targets, chosen, by_every=True) & ~lost).any():
                raise self.refusal("answer", LOWER_ENDS_OF_ZERO)
        return outcome, picked

    def _settled_with(self, nature: Adversary, solve: Solver) -> tuple[Outcome, Definition]:
        try:
            return nature.settle(solve, with_rewards=self.needs_rewards)
        except NoOptimumError:
            raise self.refusal(
                "answer for these intervals", "for some of their values, a loop loses reward"
            ) from None

    def validate(self, model: Definition) -> None:
        self._marked(model)

    def _at_the_targets(self, model: Definition) -> Iterable[Block]:
        yield Paragraph(f"At a target, V is {self._at_target}.")
        if model.is_continuous:
            yield Paragraph(
                "Each equation is for one jump. With q the total rate, the wait is 1/q on average, "
                "and each next state has its rate over q as its probability."
            )

    def _bellman(self, model: Definition, kernel: Kernel) -> Bellman:
        return Bellman(model, replace(kernel, rewards=self._rewards(kernel)))

    def recursion(self, model: Definition, kernel: Kernel) -> Recursion:
        targets = self._marked(model)
        rewards = vectors.only(~targets[kernel.owners], self._rewards(kernel))
        ending = halted(replace(kernel, rewards=rewards, branch_rewards=None), targets, stay=True)
        return Recursion(ending, ONE, vectors.indicator(targets) * fmpq(self._at_target), targets)

    def optimality_equations(self, model: Definition, direction: int) -> Iterable[Block]:
        yield from self._bellman(model, model.kernel).optimality(direction, ~self._marked(model))
        yield from self._at_the_targets(model)
        yield Paragraph("The graph alone settles the states whose value is 0, 1 or infinite.")

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        chain, targets = model.jump_chain(require_stationary(policy)), self._marked(model)
        yield from self._at_the_targets(model)
        if (lost := self._lost(chain, targets)).any():
            states = listed(model.named(np.flatnonzero(lost)[:9]))
            yield Paragraph(f"From {states} the targets are {self._when_lost}.")
        yield from self._bellman(model, chain).solved(outcome.values, ~targets & ~lost)

    def slopes(self, tangent: Tangent) -> Sides:
        base, model = tangent.base, tangent.base.numeric
        values, infinite = base.best.values, vectors.infinite(base.best.values)
        rewards = vectors.mapped(tangent.slope, self._rewards(base.symbolic.kernel))
        rewards = rewards + tangent.transitions.dot(vectors.only(~infinite, values))
        allowed = (
            base.best.tied[0] & ~self._settled(values, self._marked(model))[model.kernel.owners]
        )

        def best_slopes(search: Search) -> Vector:
            try:
                found = optimise_until_absorbed(
                    model, rewards, vectors.filled(len(values)), allowed, search
                )
            except NoOptimumError:  # to this side a loop starts to pay, and there is no minimum
                return vectors.filled(len(values), math.nan)
            return np.where(infinite, math.nan, found.values)

        return tangent.sides(best_slopes)

    def claim(self, model: Definition) -> dict[str, object]:
        targets = model.named(np.flatnonzero(self._marked(model)))
        return {"type": self._type, "targets": [*map(str, targets)]}


def avoidance(kernel: Kernel, targets: Mask) -> tuple[Mask, Mask, Mask, Indices]:
    """Where and how the targets can be avoided surely; where and how they can be missed at all."""
    never, staying = safe_region(kernel, targets, kernel.every_choice())
    return never, staying, *attractor(kernel, never, ~targets[kernel.owners])


def completed(
    kernel: Kernel, outcome: Outcome, open_choices: Mask, settled: Indices, tied: Mask
) -> Outcome:
    """Add the policy and the ties of the states that the graph settled."""
    is_open = vectors.marked(kernel.size, kernel.owners[open_choices])
    return replace(
        outcome,
        choices=(np.where(is_open, outcome.choices[0], settled),),
        tied=(np.where(is_open[kernel.owners], outcome.tied[0], tied),),
    )
