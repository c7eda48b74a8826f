"""Regret against the optimal gain, and the quantities that regret bounds are stated in."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray
lazy import sympy

from exactmdp.algebra.extended import infinite_unless_zero
from exactmdp.algebra.rationals import ZERO, sign
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.printing import short_text
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.analysis.classification import diameter
from exactmdp.analysis.solutions import Solution
from exactmdp.analysis.solving import solve
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Vector
from exactmdp.criteria.average import Average
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.errors import ExactMDPError
from exactmdp.model.containers import items_of
from exactmdp.model.display import record_of
from exactmdp.model.mdp import MDP, definition_of
from exactmdp.model.views import action_values, state_values
from exactmdp.problem import Problem
from exactmdp.typing import Action, Goal, NumberLike, PolicyLike, State


class Regret:
    """Exact regret: after T steps, T·ρ* less the rewards received; for costs, the excess paid.

    Parameters
    ----------
    model : MDP
        Without free parameters.
    goal : {"max", "min"}, optional
        As for `solve`.

    Examples
    --------
    >>> import exactmdp as em
    >>> regret = em.learning.Regret(em.examples.repair())
    >>> regret.optimal_gain(), regret.diameter, regret.bias_span
    (25/14, 6, 165/14)
    """

    solution: Solution
    """The optimum that regret is measured against."""

    def __init__(self, model: MDP, *, goal: Goal | None = None) -> None:
        self._model = model
        definition_of(model, "regret")
        self._problem = Problem.to_solve(model, Average(), goal).require_fractions("regret")
        self._problem.model.require_steps("regret")
        self.solution = solve(model, Average(), goal=goal)
        self._best = record_of(self.solution).outcomes[0]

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

    def optimal_gain(self, start: State = None) -> sympy.Expr:
        """Give ρ*, the best reward per step.

        Parameters
        ----------
        start : State, optional
            Needed if the gain differs between states and the model has no start.

        Returns
        -------
        sympy.Expr

        Examples
        --------
        >>> import exactmdp as em
        >>> regret = em.learning.Regret(em.examples.repair())
        >>> regret.optimal_gain()
        25/14
        """
        return to_sympy(self._gain(start), {})

    def _steps(self, rewards: Iterable[Any], start: Any) -> Vector:
        gain, direction = self._gain(start), self._problem.direction
        result = vectors.mapped(
            lambda r: (gain - read_scalar(r, {})) * direction, vectors.vector(items_of(rewards))
        )
        if not vectors.is_numeric(result):
            raise ExactMDPError("the rewards of a run must be numbers")
        return result

    def observed(self, rewards: Iterable[NumberLike], start: State = None) -> sympy.Expr:
        """Find the regret of a run.

        Parameters
        ----------
        rewards : iterable
            Those that the run received.
        start : State, optional
            As for `optimal_gain`.

        Returns
        -------
        sympy.Expr

        Examples
        --------
        >>> import exactmdp as em
        >>> regret = em.learning.Regret(em.examples.repair())
        >>> regret.observed([5, 3, 0])
        -37/14
        """
        return to_sympy(sum(self._steps(rewards, start).tolist(), ZERO), {})

    def curve(self, rewards: Iterable[NumberLike], start: State = None) -> NDArray[np.float64]:
        """Find the regret after each step of a run, summed exactly and then rounded.

        Parameters
        ----------
        rewards : iterable
            Those that the run received.
        start : State, optional
            As for `optimal_gain`.

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> import exactmdp as em
        >>> regret = em.learning.Regret(em.examples.repair())
        >>> regret.curve([5, 3, 0]).round(2).tolist()
        [-3.21, -4.43, -2.64]
        """
        return vectors.floats(vectors.vector(accumulate(self._steps(rewards, start).tolist())))

    def expected(self, policy: PolicyLike, steps: int) -> Mapping[State, sympy.Expr]:
        """Find a policy's expected regret.

        Parameters
        ----------
        policy : PolicyLike
            As for `evaluate`.
        steps : int
            The length of the run.

        Returns
        -------
        mapping
            By start state.

        Examples
        --------
        >>> import exactmdp as em
        >>> regret = em.learning.Regret(em.examples.repair())
        >>> regret.expected("uniform", 3)
        {'good': 63265/9072, 'belt': 9761/1008, 'engine': 7285/504}
        """
        problem = replace(self._problem, criterion=FiniteHorizon(steps)).with_policy(policy)
        regret = (self._best.values * steps - problem.evaluated().values) * problem.direction
        return state_values(problem.model, regret, problem.model.symbols)

    def limit(self, policy: PolicyLike) -> Mapping[State, sympy.Expr]:
        """Find a policy's expected regret in the long run; for a periodic chain, the Cesàro limit.

        Parameters
        ----------
        policy : PolicyLike
            As for `evaluate`.

        Returns
        -------
        mapping
            By start state: minus the bias where the policy is gain-optimal, and `oo` elsewhere.

        Examples
        --------
        >>> import exactmdp as em
        >>> regret = em.learning.Regret(em.examples.repair())
        >>> regret.limit(regret.solution.policy)
        {'good': -1605/392, 'belt': 159/392, 'engine': 3015/392}
        """
        problem = self._problem.with_policy(policy).require_fractions("the limit of the regret")
        own, direction = problem.evaluated(), problem.direction
        behind = [sign(gap) * direction for gap in self._best.values - own.values]
        limits = map(infinite_unless_zero, behind, own.quantity("bias") * -direction)
        return state_values(problem.model, vectors.vector(limits), {})

    @cached_property
    def gaps(self) -> Mapping[State, Mapping[Action, sympy.Expr]]:
        """ρ* + h(s) - r(s, a) - p(s, a)·h; for an action that gives up gain, the gain lost."""
        problem = self._problem
        gaps = problem.criterion.gaps(problem.model, self._best, problem.direction, [0])[0]
        return action_values(self._problem.model, gaps)

    @cached_property
    def diameter(self) -> sympy.Expr:
        """As `exactmdp.diameter` gives it."""
        return diameter(self._model)

    @property
    def bias_span(self) -> sympy.Expr:
        """The largest optimal bias less the smallest."""
        return self.solution.bias_span

    @property
    def notes(self) -> tuple[str, ...]:
        """How to scale a published bound, if the rewards do not lie in [0, 1]."""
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
