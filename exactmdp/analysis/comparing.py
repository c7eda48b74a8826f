"""Every reward of some given policies, and what follows from them."""

import math
import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.constants import is_number, parameters_in
from exactmdp.algebra.extended import BySign, weighted_total
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.real.roots import Real
from exactmdp.algebra.scalars import mixed_names
from exactmdp.analysis.answers import Answer
from exactmdp.analysis.dominance import Dominance, dominance_among
from exactmdp.arrays import vectors
from exactmdp.arrays.comparisons import greatest, is_zero, signs
from exactmdp.arrays.deferred import Deferred, exactly, recipe_for, recipe_in
from exactmdp.arrays.recipes import Quotient
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.criteria.base import Criterion
from exactmdp.errors import ExactMDPError, NotApplicableError, listed, located, unknown_name
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import checked_substitution
from exactmdp.model.mdp import MDP, model_of
from exactmdp.model.parameters import one_or_many
from exactmdp.model.rewards import Reward, weights_in
from exactmdp.parametric.preferences import best_along
from exactmdp.parametric.regions import Interval
from exactmdp.problem import Problem

_COUNTINGS = ("start", "end", "half")


@dataclass(frozen=True, eq=False)
class Compared:
    model: Definition
    policies: tuple[str, ...]
    problems: Mapping[str, Sequence[Problem]]
    """For each reward, by policy."""
    countings: Mapping[str, str]
    values: Mapping[str, Vector]
    """For each reward, by policy; and last for the model's combination, if it has one in use."""
    cost: str | None
    effect: str | None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, model: Definition, criteria: Any, policies: Any, count: Any, cost: Any, effect: Any
    ) -> Compared:
        named, criteria = _read_policies(model, policies), _read_criteria(model, criteria)
        countings = _read_countings(count, criteria)
        problems: dict[str, list[Problem]] = {}
        for name, criterion in criteria.items():
            own = model.with_reward(name) if name in model.all_rewards else model
            problem = Problem.to_solve(model_of(own, MDP), criterion).require_field("comparison")
            problems[name] = [
                _counted(_following(problem, *x), countings[name]) for x in named.items()
            ]
        values = {name: np.concatenate([*map(_from_start, own)]) for name, own in problems.items()}
        if model.rewards and model.reward_name not in model.rewards:
            values[model.reward_name] = _combined(model, values, problems)
        notes = [*model.notes_apart_from_rewards]
        notes += [
            note
            for own in problems.values()
            for p in own
            for note in p.model.notes_apart_from_rewards
        ]
        if left_out := [name for name in model.rewards if name not in criteria]:
            notes.append(f"No criterion was given for {listed(left_out)}, so that is left out.")
        pair = _cost_and_effect(problems, cost, effect, model.all_rewards)
        if None in pair and (
            aimless := [name for name in problems if name not in model.all_rewards]
        ):
            notes.append(
                f"The standing is not given, as more {aimless[0]} may be better or worse; "
                "name a cost and an effect."
            )
        return cls(
            model, tuple(named), problems, countings, values, *pair, (*dict.fromkeys(notes),)
        )

    @cached_property
    def domain(self) -> Domain:
        own = (c for each in self.problems.values() for p in each for c in p.domain.constraints)
        return Domain([*own, *self.model.domain.constraints]).about(self.names)

    @cached_property
    def names(self) -> list[str]:
        return parameters_in(
            x for own in self.values.values() for x in vectors.formulas(own) if not recipe_in(own)
        )

    def direction(self, name: str) -> int:
        if name in self.problems:
            return self.problems[name][0].direction
        return -1 if self.model.is_cost else 1

    def differences(self, name: str, others: Sequence[int]) -> Vector:
        """Each policy's value less that of another."""
        values, places = self.values[name], np.array(others)
        if not vectors.infinite(values).any():
            return values - values[places]
        pairs = zip(values, values[places])
        return vectors.vector(weighted_total([1, 1], [a, -b]) for a, b in pairs)

    def ratios(self, others: Sequence[int]) -> list[Vector]:
        """For each policy, its extra cost for a unit of extra effect over another, as one entry."""
        if self.cost is None or self.effect is None:
            raise NotApplicableError(
                "a ratio needs a cost and an effect; name them with cost= and effect="
            )
        costs, effects = (self.differences(name, others) for name in (self.cost, self.effect))
        return [
            vectors.vector([math.nan])
            if place == other
            else _ratio(costs[[place]], effects[[place]])
            for place, other in enumerate(others)
        ]

    @cached_property
    def dominance(self) -> Dominance | None:
        """`None` where parameters, infinities or an unknown aim leave it open."""
        is_pair = self.cost is not None and self.effect is not None
        names = [self.cost or "", self.effect or ""] if is_pair else list(self.problems)
        if not is_pair and not self.model.all_rewards.keys() >= set(names):
            return None
        if any(
            vectors.has_parameters(x := self.values[n]) or vectors.infinite(x).any() for n in names
        ):
            return None
        directions = [-1, 1] if is_pair else map(self.direction, names)
        return dominance_among(
            [self.values[n] * fmpq(d) for n, d in zip(names, directions)], is_pair
        )

    def frontier_ratios(self, frontier: list[int]) -> list[Vector]:
        """By policy, against the one before it on the frontier."""
        before = dict(zip(frontier[1:], frontier))
        return self.ratios([before.get(place, place) for place in range(len(self.policies))])

    @property
    def deciding(self) -> str:
        """The reward by which one policy is preferred."""
        name = self.model.reward_name
        return name if name in self.values else next(iter(self.values))

    @cached_property
    def preferences(self) -> list[tuple[Interval | None, tuple[int, ...]]]:
        """The best policies: throughout, or along one parameter. Empty if there are more."""
        gains = self.values[self.deciding]
        if vectors.infinite(gains).any():
            return []
        gains = gains * fmpq(self.direction(self.deciding))
        if not vectors.has_parameters(gains):
            places = np.flatnonzero(np.arange(len(gains)) != (best := greatest(gains)))
            tied = places[signs(gains[places] - gains[[best]]) == 0].tolist()
            return [(None, tuple(sorted([best, *tied])))]
        names = parameters_in(gains)
        domain = self.domain.about(names)
        if len({*names, *domain.names}) > 1:
            return []
        return [*best_along(gains.tolist(), domain, names[0])]

    def turns(self) -> list[tuple[Real, tuple[int, ...], tuple[int, ...]]]:
        """Each point at which the preference turns, with the best before it and after."""
        return [
            (part.high, before, after)
            for (part, before), (_, after) in pairwise(self.preferences)
            if part is not None and part.high is not None and before != after
        ]


def _read_policies(model: Definition, given: Any) -> dict[str, Any]:
    if given is None:
        given = list(model.policies)
    if not isinstance(given, Mapping):
        if not all(isinstance(name, str) for name in one_or_many(given)):
            raise ExactMDPError("give the policies by name, as in {'old': policy, 'new': policy}")
        given = {name: name for name in one_or_many(given)}
    if not given:
        raise ExactMDPError(
            "give the policies to compare, or name them in the file under 'policies'"
        )
    named = {str(name): policy for name, policy in given.items()}
    if len(named) < len(given):
        raise ExactMDPError("two policies have the same name as text")
    return named


def _read_criteria(model: Definition, given: Any) -> dict[str, Any]:
    rewards = model.all_rewards
    if not isinstance(given, Mapping):
        if not isinstance(given, Criterion) or given.needs_rewards:
            return dict.fromkeys(rewards, given)
        if given.horizon is not None and len(rewards) > 1:
            raise ExactMDPError(
                "terminal rewards belong to one reward; give a criterion for each name"
            )
        return {next(iter(rewards)) if given.horizon is not None else given.describe(): given}
    for name, own in given.items():
        has_own_measure = (
            isinstance(own, Criterion) and not own.needs_rewards and own.horizon is None
        )
        if name not in rewards and not has_own_measure:
            raise ExactMDPError(unknown_name("reward", name, rewards))
    if not given:
        raise ExactMDPError("give a criterion for at least one reward")
    return dict(given)


def _read_countings(given: Any, names: Collection[str]) -> dict[str, str]:
    countings = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
    for name, counting in countings.items():
        if name not in names:
            raise ExactMDPError(unknown_name("reward", name, names))
        if counting not in _COUNTINGS:
            raise ExactMDPError(unknown_name("way of counting", counting, _COUNTINGS))
    return {name: countings.get(name, "start") for name in names}


def _following(problem: Problem, name: str, policy: Any) -> Problem:
    try:
        return problem.with_policy(policy)
    except ExactMDPError as error:
        with located("" if f"the policy {name}" in str(error) else name):
            raise


def _counted(problem: Problem, counting: str) -> Problem:
    """After the move, a step earns what the same step's policy would in the new state."""
    if counting == "start":
        return problem
    model, policy = problem.model.require_steps("counting after the move"), problem.policy
    if (discount := problem.criterion.step_discount) is None:
        raise problem.criterion.refusal(
            "counting after the move", "use a horizon, a discount or the total"
        )

    def recounted(stage: Definition, weights: Sparse) -> Definition:
        kernel = stage.kernel.exact
        if kernel.branch_rewards is not None:
            raise ExactMDPError(
                f"{model.reward_name or 'the reward'} depends on the next state, so it is already "
                "paid for the move; count it at the start, or give those amounts their own name"
            )
        after = kernel.transitions.dot(weights.dot(kernel.rewards)) * discount
        earned = after if counting == "end" else (kernel.rewards + after) / 2
        return stage.with_one_reward().earning(Reward(earned, is_cost=stage.is_cost))

    assert policy is not None
    if isinstance(policy, Sparse) and not model.stages:
        return replace(problem, model=recounted(model, policy))
    by_step = [policy] * len(model.stages) if isinstance(policy, Sparse) else policy
    stages = (
        recounted(model.at_step(step), own)
        for step, own in zip(range(problem.criterion.horizon or 0), by_step)
    )
    return replace(problem, model=replace(model, stages=tuple(stages)))


def _from_start(problem: Problem) -> Vector:
    answer = Answer.to(problem)
    value = answer.start_value(answer.outcomes[0])
    if value is None or (not recipe_in(value) and isinstance(value[0], BySign)):
        raise ExactMDPError("a total may be infinite with either sign; give the parameters values")
    return value


def _combined(
    model: Definition, values: Mapping[str, Vector], problems: Mapping[str, Sequence[Problem]]
) -> Vector:
    terms = []
    for name, written in weights_in(model.reward_name, model.rewards, {}):
        weight = checked_substitution(written, model.fixed)
        model.timetable.refuse_in([weight], "in a comparison, a weight")
        if name not in values:
            raise ExactMDPError(f"{model.reward_name} needs a criterion for {name}")
        if vectors.infinite(values[name]).any():
            raise ExactMDPError(f"{model.reward_name} needs a finite value of {name}")
        if not is_number(weight) and (constants := problems[name][0].constants):
            raise mixed_names([*parameters_in([weight]), *constants])
        terms.append(values[name] * weight)
    total: Vector = reduce(operator.add, terms)
    return total


def _cost_and_effect(
    problems: Mapping[str, Sequence[Problem]], cost: Any, effect: Any, rewards: Collection[str]
) -> tuple[str | None, str | None]:
    """By default the first reward that is minimised, and the first that is maximised."""
    for name in (cost, effect):
        if name is not None and name not in problems:
            raise ExactMDPError(unknown_name("reward", name, problems))
    if cost is not None and cost == effect:
        raise ExactMDPError("the cost and the effect must be different rewards")

    def first(direction: int) -> str | None:
        others = (name for name in problems if name in rewards and name not in (cost, effect))
        return next((name for name in others if problems[name][0].direction == direction), None)

    if (
        effect is not None
        and problems[effect][0].direction < 0
        and cost is None
        and first(-1) is None
    ):
        raise ExactMDPError("name the cost too")
    return cost or first(-1), effect or first(1)


def _ratio(top: Vector, bottom: Vector) -> Vector:
    if vectors.infinite(top).any() or vectors.infinite(bottom).any() or is_zero(bottom):
        return vectors.vector([math.nan])
    if recipe_in(top) and not vectors.has_parameters(bottom):
        return Deferred(Quotient(recipe_for(top), recipe_for(bottom)))
    return np.asarray(exactly(top) / exactly(bottom))
