"""Regret against the optimal gain, and the quantities that regret bounds are stated in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.extended import infinite_unless_zero
from exactmdp.algebra.rationals import ZERO, sign
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.printing import short_text
from exactmdp.analysis.classification import diameter
from exactmdp.analysis.solving import solve
from exactmdp.arrays import vectors
from exactmdp.arrays.vectors import Floats, Vector
from exactmdp.criteria.average import Average
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.errors import ExactMDPError
from exactmdp.model.mdp import MDP
from exactmdp.model.views import ActionMap, converted, state_values
from exactmdp.problem import Problem
from exactmdp.verification.verdicts import gaps_of


class Regret:
    """The regret after T steps is T·ρ* less the rewards received; for costs, the excess paid."""

    def __init__(self, model: MDP, *, goal: str | None = None) -> None:
        self._model = model
        self._problem = Problem.to_solve(model, Average(), goal).require_numbers("regret")
        self.solution = solve(model, Average(), goal=goal)
        self._best = self.solution._partition.cells[0].outcome

    def _gain(self, start: Any) -> fmpq:
        model, gains = self._problem.model, self._best.values
        if start is not None or (gains == gains[0]).all():
            result = gains[0 if start is None else model.index(start)]
        elif model.start is not None:
            result = model.start.dot(gains)[0]
        else:
            raise ExactMDPError(
                "the optimal gain differs between states; say where the run started"
            )
        return fmpq(result)

    def optimal_gain(self, start: Any = None) -> Any:
        """ρ*. Where it differs between states, from `start` or else from the model's start."""
        return converted(self._gain(start), {})

    def _steps(self, rewards: Iterable[Any], start: Any) -> Vector:
        gain, direction = self._gain(start), self._problem.direction
        result = vectors.mapped(
            lambda r: (gain - read_scalar(r, {})) * direction, vectors.vector(rewards)
        )
        if not vectors.is_numeric(result):
            raise ExactMDPError("the rewards of a run must be numbers")
        return result

    def observed(self, rewards: Iterable[Any], start: Any = None) -> Any:
        """The exact regret of a run that received these rewards."""
        return converted(sum(self._steps(rewards, start).tolist(), ZERO), {})

    def curve(self, rewards: Iterable[Any], start: Any = None) -> Floats:
        """The regret after each step of a run, summed exactly and then rounded."""
        return vectors.floats(vectors.vector(accumulate(self._steps(rewards, start).tolist())))

    def expected(self, policy: Any, steps: int) -> Mapping[Any, Any]:
        """A policy's exact expected regret over `steps`, by start state."""
        problem = replace(self._problem, criterion=FiniteHorizon(steps)).with_policy(policy)
        regret = (self._best.values * steps - problem.evaluated().values) * problem.direction
        return state_values(problem.model, regret, problem.model.symbols)

    def limit(self, policy: Any) -> Mapping[Any, Any]:
        """The expected regret in the long run: minus the bias where the policy is gain-optimal,
        and `oo` elsewhere. For a periodic chain it is the Cesàro limit."""
        problem = self._problem.with_policy(policy).require_numbers("the limit of the regret")
        own, direction = problem.evaluated(), problem.direction
        behind = [sign(gap) * direction for gap in self._best.values - own.values]
        limits = map(infinite_unless_zero, behind, np.asarray(own.bias) * -direction)
        return state_values(problem.model, vectors.vector(limits), {})

    @cached_property
    def gaps(self) -> Mapping[Any, Mapping[Any, Any]]:
        """ρ* + h(s) - r(s, a) - p(s, a)·h; for an action that gives up gain, the gain lost."""
        gaps = gaps_of(self._problem, self._best)
        return ActionMap(self._problem.model, lambda choice: converted(gaps[choice], {}))

    @cached_property
    def diameter(self) -> Any:
        return diameter(self._model)

    @property
    def bias_span(self) -> Any:
        return self.solution.bias_span

    @property
    def notes(self) -> tuple[str, ...]:
        rewards = self._problem.model.kernel.rewards_by_branch()
        low, high = rewards.min(), rewards.max()
        if low >= 0 and high <= 1:
            return ()
        return (
            f"The rewards run from {short_text(low)} to {short_text(high)}. Regret bounds are "
            f"usually stated for rewards in [0, 1], so multiply them by {short_text(high - low)}.",
        )

    def __repr__(self) -> str:
        return f"<Regret for {self._model!r}>"
