"""Derivatives at a point, from numeric solves alone.

Differentiating a criterion's equations gives the same equations with other rewards. Where actions
tie, the slope to one side is the best such value among the tied actions.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.scalars import Point, Scalar, derivative, value_at
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.vectors import Indices, Mask, Vector
from exactmdp.criteria.base import Search
from exactmdp.criteria.discounted import Discounted
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.criteria.targets import NoOptimumError, Reach, RewardTo, optimise_until_absorbed
from exactmdp.linear import systems
from exactmdp.markov.long_run import LongRun
from exactmdp.parametric.one_parameter import IntervalSearch, same_end, segments
from exactmdp.parametric.regions import Interval
from exactmdp.problem import Problem
from exactmdp.progress import checkpoint
from exactmdp.solvers.levels import Level
from exactmdp.solvers.policy_iteration import iterate

UNDEFINED = math.nan


@dataclass(frozen=True, eq=False)
class Slopes:
    values: Vector
    bias: Vector | None = None


class Differentiator:
    """At a point inside the domain, for a problem that optimises or has a policy for each step."""

    def __init__(self, problem: Problem, point: Point) -> None:
        self.problem, self.point = problem, point
        self.numeric = problem.substituted(point)
        self.kernel = self.numeric.model.kernel
        self.best = self.numeric.optimised() if problem.policy is None else self.numeric.evaluated()
        self._visits: dict[int, tuple[Vector, Scalar]] = {}

    def line(self, name: str) -> IntervalSearch | None:
        """The problem with only `name` free, or `None` if nothing then depends on it."""
        others = {other: value for other, value in self.point.items() if other != name}
        problem = self.problem.substituted(others)
        return IntervalSearch(problem) if problem.names else None

    def segment(self, name: str) -> Interval:
        """How far `name` can move, alone, within the domain."""
        others = {other: value for other, value in self.point.items() if other != name}
        domain = Domain(c.substituted(others) for c in self.problem.domain.constraints)
        return next(part for part in segments(domain, name) if part.holds(self.point[name]))

    def sides(self, name: str) -> tuple[Slopes, Slopes]:
        """The slopes to the left and to the right."""
        checkpoint(f"differentiating by {name}")
        tangent = _Tangent(self, name)
        if self.problem.criterion.continuous:
            right = Slopes(tangent.slopes(1))
            tied = any(mask.sum() > self.kernel.size for mask in self.best.tied)
            return Slopes(tangent.slopes(-1)) if tied else right, right
        if self._policy_holds_nearby:
            both = tangent.long_run_slopes()
            return both, both
        return self._from_formulas(name, -1), self._from_formulas(name, 1)

    def slopes_from(self, name: str, states: Indices) -> Vector | None:
        """The slopes at a few states, where one solve for each of them serves every parameter."""
        criterion = self.problem.criterion
        if not isinstance(criterion, Discounted) or self.best.tied[0].sum() > self.kernel.size:
            return None
        push = _Tangent(self, name).push(self.best.values, criterion.factor)[self.choices]
        moved, result = vectors.nonzero(push), []
        for state in states.tolist():
            if state not in self._visits:
                chain = self.kernel.following(self.choices).transitions
                flow = chain.scaled(value_at(criterion.factor, self.point)).transposed()
                self._visits[state] = systems.solve_unreduced(
                    flow, vectors.indicator(vectors.marked(len(push), state))
                )
            visits, scale = self._visits[state]
            result.append(sum(visits[moved] * push[moved], ZERO) / scale)
        return vectors.vector(result)

    def stationary(self, name: str) -> Vector:
        """For the chain of the optimal policy."""
        change = _Tangent(self, name).transitions.take(self.choices)
        return self.long_run.stationary_slopes(change)

    @property
    def choices(self) -> Indices:
        return self.best.choices[0] if self.best.choices else self.kernel.choice_starts[:-1]

    @cached_property
    def long_run(self) -> LongRun:
        return LongRun(self.kernel.following(self.choices).transitions)

    @cached_property
    def third_term(self) -> Vector:
        return self.long_run.gain_and_bias(-np.asarray(self.best.bias))[1]

    @cached_property
    def _policy_holds_nearby(self) -> bool:
        """Under a long-run criterion: whether no tie can break when a parameter moves."""
        recurrent = self.long_run.classes.recurrent
        earned = set(self.problem.model.kernel.rewards[self.choices[recurrent]].tolist())
        if not self.problem.criterion.has_bias and earned != {ZERO}:
            return False
        candidates_left = np.flatnonzero(~vectors.marked(self.kernel.choice_count, self.choices))
        if not len(candidates_left):
            return True
        gain, bias = np.asarray(self.best.gain), np.asarray(self.best.bias)
        level = ~vectors.nonzero(Level(gain).advantages(self.kernel, candidates_left)[0])
        if not level.any():
            return True
        uniform = len(self.long_run.classes.closed) == 1 or len(earned) == 1
        gaps = Level(bias, self.kernel.rewards, offset=gain).advantages(
            self.kernel, candidates_left[level]
        )[0]
        return uniform and bool(vectors.nonzero(gaps).all())

    def _from_formulas(self, name: str, side: int) -> Slopes:
        line, here = self.line(name), {name: self.point[name]}
        beside = self.best
        segment = self.segment(name)
        end = segment.high if side > 0 else segment.low
        if same_end(end, here[name]):  # the domain has nothing on this side
            return Slopes(*[vectors.filled(self.kernel.size, UNDEFINED)] * 2)
        if line is not None:
            beside = line.stretch_beside(here[name], side, end)[1]

        def slope(formula: Scalar | float, value: Scalar | float) -> fmpq | float:
            if isinstance(formula, float) or value_at(formula, here) != value:
                return UNDEFINED  # infinite, or a jump
            return value_at(derivative(formula, name), here)

        return Slopes(
            vectors.vector(map(slope, beside.values, self.best.values)),
            vectors.vector(map(slope, np.asarray(beside.bias), np.asarray(self.best.bias))),
        )


class _Tangent:
    """How the problem's numbers change with one parameter."""

    def __init__(self, around: Differentiator, name: str) -> None:
        self.around, self.name = around, name
        self.kernel, self.best = around.kernel, around.best
        symbolic = around.problem.model.kernel
        changes = vectors.mapped(self.slope, symbolic.transitions.entries)
        self.transitions = symbolic.transitions.with_entries(changes).keeping(
            vectors.nonzero(changes)
        )
        self.rewards = vectors.mapped(self.slope, symbolic.rewards)

    def slope(self, value: Scalar) -> fmpq:
        return value_at(derivative(value, self.name), self.around.point)

    def slopes(self, side: int) -> Vector:
        criterion = self.around.problem.criterion
        search = Search(self.around.problem.direction * side, start=self.around.choices)
        if isinstance(criterion, Discounted):
            return self._discounted(criterion, search)
        if isinstance(criterion, FiniteHorizon):
            return self._stepwise(criterion, search)
        assert isinstance(criterion, Reach | RewardTo)
        return self._until_targets(criterion, search)

    def push(self, values: Vector, discount: Scalar) -> Vector:
        """The slope of each choice's worth, if `values` stood still."""
        factor = value_at(discount, self.around.point)
        result: Vector = self.rewards + self.transitions.dot(values) * factor
        if rate := self.slope(discount):
            result = result + self.kernel.transitions.dot(values) * rate
        return result

    def _discounted(self, criterion: Discounted, search: Search) -> Vector:
        kernel = replace(self.kernel, rewards=self.push(self.best.values, criterion.factor))
        numeric = criterion.substituted(self.around.point)

        def evaluate_policy(choices: Indices, candidates_left: Mask) -> list[Level]:
            return [numeric.level(kernel, kernel.following(choices))]

        return (
            iterate(kernel, evaluate_policy, self.around.choices, self.best.tied[0], search)
            .levels[0]
            .values
        )

    def _stepwise(self, criterion: FiniteHorizon, search: Search) -> Vector:
        kernel, point = self.kernel, self.around.point
        final = criterion.final_values(self.around.problem.model)
        values = vectors.mapped(lambda value: value_at(value, point), final)
        slopes = vectors.mapped(self.slope, final)
        factor = value_at(criterion.factor, point)
        best_of = np.maximum if search.direction > 0 else np.minimum
        policy = self.around.problem.policy
        for weights in reversed(policy) if isinstance(policy, tuple) else ():
            checkpoint()
            change = self.push(values, criterion.factor) + kernel.transitions.dot(slopes) * factor
            q = kernel.look_ahead(values, factor)
            here = weights.with_entries(
                vectors.mapped(lambda w: value_at(w, point), weights.entries)
            )
            moving = weights.with_entries(vectors.mapped(self.slope, weights.entries))
            values, slopes = here.dot(q), here.dot(change) + moving.dot(q)
        for choices, tied in zip(reversed(self.best.choices), reversed(self.best.tied)):
            checkpoint()
            change = self.push(values, criterion.factor) + kernel.transitions.dot(slopes) * factor
            slopes = best_of.reduceat(
                change[tied], indexing.starts_of(tied)[kernel.choice_starts[:-1]]
            )
            values = kernel.following(choices).look_ahead(values, factor)
        return slopes

    def _until_targets(self, criterion: Reach | RewardTo, search: Search) -> Vector:
        model, values = self.around.numeric.model, self.best.values
        infinite = vectors.infinite(values)
        push = self.transitions.dot(vectors.only(~infinite, values))
        if isinstance(criterion, Reach):
            settled = (values == ZERO) | (values == ONE)
        else:
            settled = infinite | criterion.goal(model)
            push = push + vectors.mapped(
                self.slope, criterion.rewards(self.around.problem.model.kernel)
            )
        allowed = self.best.tied[0] & ~settled[self.kernel.owners]
        try:
            slopes = optimise_until_absorbed(
                model, push, vectors.filled(len(values)), allowed, search
            ).values
        except NoOptimumError:  # to this side a loop starts to pay, and there is no minimum
            return vectors.filled(len(values), UNDEFINED)
        slopes[infinite] = UNDEFINED
        return slopes

    def long_run_slopes(self) -> Slopes:
        """From g = P g, g + h = r + P h and h + w = P w, with P* the limit and D the deviation.

        dg = D (dP g) + P* (dr + dP h), and dh = D (dr + dP h - dg) + P* (dP w).
        """
        around, best = self.around, self.best
        change, split = self.transitions.take(around.choices), around.long_run.gain_and_bias
        direct_gain, direct_bias = split(
            self.rewards[around.choices] + change.dot(np.asarray(best.bias))
        )
        rerouted = split(change.dot(np.asarray(best.gain)))[1]
        bias = direct_bias - split(rerouted)[1]
        if len(change.columns):
            bias = bias + around.long_run.gain(change.dot(around.third_term))
        if not around.problem.criterion.has_bias:
            return Slopes(bias)
        return Slopes(direct_gain + rerouted, bias)
