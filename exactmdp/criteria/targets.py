"""Criteria about reaching a set of states: its probability, and the time or reward on the way.

The graph first settles every state whose value is 0, 1 or infinite. On the rest, policy iteration
starts from a policy that is sure to leave them, and strict improvements keep that true.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Domain
from exactmdp.arrays import vectors
from exactmdp.arrays.vectors import Indices, Mask, Vector
from exactmdp.criteria.base import Criterion, Outcome, Search
from exactmdp.errors import ExactMDPError, listed, located
from exactmdp.linear import systems
from exactmdp.markov.classes import Classes
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.passage import expected_until, reach_probabilities
from exactmdp.markov.reachability import attractor, can_reach, prob1, safe_region
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.model.selections import are_truth_values, listed_states
from exactmdp.solvers.levels import Level
from exactmdp.solvers.policy_iteration import iterate
from exactmdp.solvers.warm_start import propose


class NoOptimumError(ExactMDPError):
    """Going round a loop before the targets lowers the reward without bound."""


@dataclass(frozen=True)
class TargetCriterion(Criterion):
    targets: Any
    """A state or label, or a collection of them."""

    def __post_init__(self) -> None:
        if (
            isinstance(self.targets, np.ndarray)
            and self.targets.dtype == bool
            and self.targets.ndim
        ):
            return
        if not isinstance(self.targets, tuple | frozenset):
            object.__setattr__(self, "targets", listed_states(self.targets))
        if not self.targets:
            raise ExactMDPError("give at least one target state")

    def __hash__(self) -> int:
        return hash(type(self))

    def goal(self, model: Definition) -> Mask:
        with located("targets"):
            return model.select(self.targets)

    @abstractmethod
    def of_chain(self, chain: Kernel, goal: Mask, wanted: Mask | None = None) -> Vector:
        """With `wanted`, only the values of the marked states are sure to be right."""

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        return Outcome(
            self.of_chain(model.kernel.mixing(require_stationary(policy)), self.goal(model))
        )

    def _named(self) -> str:
        if are_truth_values([*self.targets]):
            return "the targets"
        return listed(self.targets)


@dataclass(frozen=True, eq=False)
class Reach(TargetCriterion):
    """The probability of ever being in one of the targets."""

    def describe(self, noun: str = "reward") -> str:
        return f"probability of reaching {self._named()}"

    def of_chain(self, chain: Kernel, goal: Mask, wanted: Mask | None = None) -> Vector:
        return reach_probabilities(chain.transitions, goal, wanted)

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel, goal = model.kernel, self.goal(model)
        if search.direction > 0:
            never = ~can_reach(kernel, goal)
            surely, keeping = prob1(kernel, goal)
            settled = attractor(kernel, goal, keeping)[1]
            tied = keeping | never[kernel.owners]
        else:
            never, tied, risky, _ = _avoidance(kernel, goal)
            surely, settled = ~risky, kernel.first_choices(tied)
            tied = tied | surely[kernel.owners]
        nothing = vectors.filled(kernel.choice_count)
        open_choices = (~never & ~surely)[kernel.owners]
        outcome = optimise_until_absorbed(
            model, nothing, vectors.indicator(surely), open_choices, search
        )
        return _completed(kernel, outcome, open_choices, settled, tied | goal[kernel.owners])

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        q = model.kernel.transitions.dot(outcome.values)
        q[self.goal(model)[model.kernel.owners]] = ONE
        return q


@dataclass(frozen=True, eq=False)
class RewardTo(TargetCriterion):
    """The expected reward before the targets; `oo` for a policy that may miss them."""

    def describe(self, noun: str = "reward") -> str:
        return f"{noun} until {self._named()}"

    def rewards(self, kernel: Kernel) -> Vector:
        return kernel.rewards

    def of_chain(self, chain: Kernel, goal: Mask, wanted: Mask | None = None) -> Vector:
        return expected_until(chain.transitions, self.rewards(chain), goal, wanted)

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel, goal = model.kernel, self.goal(model)
        if search.direction > 0:
            never, staying, infinite, towards = _avoidance(kernel, goal)
            settled = np.where(never, kernel.first_choices(staying), towards)
            open_choices = (~infinite & ~goal)[kernel.owners]
        else:
            finite, open_choices = prob1(kernel, goal)
            infinite, settled = ~finite, kernel.choice_starts[:-1]
        rewards, nothing = self.rewards(kernel), vectors.filled(kernel.size)
        outcome = optimise_until_absorbed(model, rewards, nothing, open_choices, search)
        outcome = replace(outcome, numerators=np.where(infinite, math.inf, outcome.values))
        tied = (kernel.may_enter(infinite) & infinite[kernel.owners]) | goal[kernel.owners]
        return _completed(kernel, outcome, open_choices, settled, tied)

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        kernel = model.kernel
        infinite = vectors.infinite(outcome.values)
        q: Vector = self.rewards(kernel) + kernel.transitions.dot(
            vectors.only(~infinite, outcome.values)
        )
        q[kernel.may_enter(infinite)] = math.inf
        q[self.goal(model)[kernel.owners]] = ZERO
        return q


@dataclass(frozen=True, eq=False)
class TimeTo(RewardTo):
    """The expected number of steps to the targets; `oo` for a policy that may miss them."""

    minimises: ClassVar[bool] = True

    def describe(self, noun: str = "reward") -> str:
        return f"time to {self._named()}"

    def rewards(self, kernel: Kernel) -> Vector:
        return vectors.filled(kernel.choice_count, ONE)


def _avoidance(kernel: Kernel, goal: Mask) -> tuple[Mask, Mask, Mask, Indices]:
    """Where the goal can be avoided surely, and how; where it can be missed at all, and how."""
    never, staying = safe_region(kernel, goal, kernel.every_choice())
    return never, staying, *attractor(kernel, never, ~goal[kernel.owners])


def _completed(
    kernel: Kernel, outcome: Outcome, open_choices: Mask, settled: Indices, tied: Mask
) -> Outcome:
    """Add the policy and the ties of the states that the graph settled."""
    is_open = vectors.marked(kernel.size, kernel.owners[open_choices])
    return replace(
        outcome,
        choices=(np.where(is_open, outcome.choices[0], settled),),
        tied=(np.where(is_open[kernel.owners], outcome.tied[0], tied),),
    )


def optimise_until_absorbed(
    model: Definition, rewards: Vector, boundary: Vector, allowed: Mask, search: Search
) -> Outcome:
    """Optimise the states with an allowed choice. The others have their `boundary` values."""
    kernel = model.kernel
    is_open = vectors.marked(kernel.size, kernel.owners[allowed])

    def evaluate_policy(choices: Indices, candidates_left: Mask) -> list[Level]:
        chain = kernel.following(choices)
        if not (leaves := can_reach(chain, ~is_open)).all():
            loop = np.flatnonzero(Classes(kernel.size, *chain.edges()).recurrent & ~leaves)
            raise NoOptimumError(
                f"the reward until the targets has no minimum: the loop through "
                f"{listed(model.named(loop))} loses reward on average, and can be repeated any "
                "number of times before leaving. The infimum is -oo and no policy attains it; "
                "ask for the total reward with terminal targets, or use a discount"
            )
        return [
            Level(systems.extend(chain.transitions, rewards[choices], boundary, is_open), rewards)
        ]

    safe = attractor(kernel, ~is_open, allowed)[1]
    start = search.start
    if start is None:
        to_boundary = kernel.transitions.keeping(
            vectors.nonzero(boundary)[kernel.transitions.columns]
        )
        pay = to_boundary.dot(boundary) if len(to_boundary.columns) else rewards
        start = propose(kernel, pay, safe, allowed, search)
    if start is not safe:
        start = np.where(allowed[start], start, safe)
        start = np.where(can_reach(kernel.following(start), ~is_open), start, safe)
    best = iterate(kernel, evaluate_policy, start, allowed, search)
    return Outcome(
        best.levels[0].values, choices=(best.choices,), tied=(best.tied[0],), margins=best.margins
    )
