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

from exactmdp.algebra import arrays, linear
from exactmdp.algebra.arrays import Indices, Mask, Vector
from exactmdp.algebra.domain import Domain
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.criteria.base import Criterion, Outcome, Search
from exactmdp.criteria.iteration import iterate
from exactmdp.criteria.levels import Level
from exactmdp.criteria.proposal import propose
from exactmdp.errors import ExactMDPError, listed, located
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, stationary
from exactmdp.model.selections import are_truth_values, listed_states
from exactmdp.structure.classes import Classes
from exactmdp.structure.kernel import Kernel
from exactmdp.structure.passage import expected_until, reach_probabilities
from exactmdp.structure.reachability import approach, can_reach, keep_out, surely_reach


class EndlessGainError(ExactMDPError):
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
        return Outcome(self.of_chain(model.kernel.mixing(stationary(policy)), self.goal(model)))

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
            surely, keeping = surely_reach(kernel, goal)
            settled = approach(kernel, goal, keeping)[1]
            tied = keeping | never[kernel.owners]
        else:
            never, tied, risky, _ = _avoidance(kernel, goal)
            surely, settled = ~risky, kernel.first_choices(tied)
            tied = tied | surely[kernel.owners]
        nothing = arrays.filled(kernel.choice_count)
        open_choices = (~never & ~surely)[kernel.owners]
        outcome = optimise_open(model, nothing, arrays.indicator(surely), open_choices, search)
        return _completed(kernel, outcome, open_choices, settled, tied | goal[kernel.owners])

    def action_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        worth = model.kernel.transitions.dot(outcome.values)
        worth[self.goal(model)[model.kernel.owners]] = ONE
        return worth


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
            finite, open_choices = surely_reach(kernel, goal)
            infinite, settled = ~finite, kernel.choice_starts[:-1]
        rewards, nothing = self.rewards(kernel), arrays.filled(kernel.size)
        outcome = optimise_open(model, rewards, nothing, open_choices, search)
        outcome = replace(outcome, numerators=np.where(infinite, math.inf, outcome.values))
        tied = (kernel.may_enter(infinite) & infinite[kernel.owners]) | goal[kernel.owners]
        return _completed(kernel, outcome, open_choices, settled, tied)

    def action_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        kernel = model.kernel
        infinite = arrays.infinite(outcome.values)
        worth: Vector = self.rewards(kernel) + kernel.transitions.dot(
            arrays.only(~infinite, outcome.values)
        )
        worth[kernel.may_enter(infinite)] = math.inf
        worth[self.goal(model)[kernel.owners]] = ZERO
        return worth


@dataclass(frozen=True, eq=False)
class TimeTo(RewardTo):
    """The expected number of steps to the targets; `oo` for a policy that may miss them."""

    minimises: ClassVar[bool] = True

    def describe(self, noun: str = "reward") -> str:
        return f"time to {self._named()}"

    def rewards(self, kernel: Kernel) -> Vector:
        return arrays.filled(kernel.choice_count, ONE)


def _avoidance(kernel: Kernel, goal: Mask) -> tuple[Mask, Mask, Mask, Indices]:
    """Where the goal can be avoided surely, and how; where it can be missed at all, and how."""
    never, staying = keep_out(kernel, goal, kernel.every_choice())
    return never, staying, *approach(kernel, never, ~goal[kernel.owners])


def _completed(
    kernel: Kernel, outcome: Outcome, open_choices: Mask, settled: Indices, tied: Mask
) -> Outcome:
    """Add the policy and the ties of the states that the graph settled."""
    is_open = arrays.marked(kernel.size, kernel.owners[open_choices])
    return replace(
        outcome,
        choices=(np.where(is_open, outcome.choices[0], settled),),
        tied=(np.where(is_open[kernel.owners], outcome.tied[0], tied),),
    )


def optimise_open(
    model: Definition, rewards: Vector, boundary: Vector, allowed: Mask, search: Search
) -> Outcome:
    """Optimise the states with an allowed choice. The others have their `boundary` values."""
    kernel = model.kernel
    is_open = arrays.marked(kernel.size, kernel.owners[allowed])

    def judge(choices: Indices, rivals: Mask) -> list[Level]:
        chain = kernel.following(choices)
        if not (leaves := can_reach(chain, ~is_open)).all():
            loop = np.flatnonzero(Classes(kernel.size, *chain.edges()).recurrent & ~leaves)
            raise EndlessGainError(
                f"the reward until the targets has no minimum: the loop through "
                f"{listed(model.named(loop))} loses reward on average, and can be repeated any "
                "number of times before leaving. The infimum is -oo and no policy attains it; "
                "ask for the total reward with terminal targets, or use a discount"
            )
        return [
            Level(linear.extend(chain.transitions, rewards[choices], boundary, is_open), rewards)
        ]

    safe = approach(kernel, ~is_open, allowed)[1]
    start = search.start
    if start is None:
        to_boundary = kernel.transitions.keeping(
            arrays.nonzero(boundary)[kernel.transitions.columns]
        )
        pay = to_boundary.dot(boundary) if len(to_boundary.columns) else rewards
        start = propose(kernel, pay, safe, allowed, search)
    if start is not safe:
        start = np.where(allowed[start], start, safe)
        start = np.where(can_reach(kernel.following(start), ~is_open), start, safe)
    best = iterate(kernel, judge, start, allowed, search)
    return Outcome(
        best.levels[0].values, choices=(best.choices,), tied=(best.tied[0],), margins=best.margins
    )
