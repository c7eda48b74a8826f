"""The linear programs of the average and discounted criteria, with exact solutions.

Average: minimise ρ subject to ρ + h(s) ≥ r(s, a) + p(s, a)·h. Discounted: minimise α·v subject to
v(s) ≥ r(s, a) + γ p(s, a)·v. To minimise reward, both are turned round. The solutions are read off
an optimal policy; the dual one is its occupation measure.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.vectors import Vector
from exactmdp.criteria.average import Average
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.discounted import Discounted
from exactmdp.errors import ExactMDPError
from exactmdp.linear import systems
from exactmdp.markov.long_run import LongRun
from exactmdp.model.display import Displayed
from exactmdp.model.mdp import MDP
from exactmdp.model.views import ActionMap, converted, state_values
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem
from exactmdp.solvers.levels import Level


@dataclass(frozen=True, eq=False, repr=False)
class LinearProgram(Displayed):
    _problem: Problem
    _value: Scalar
    _primal: Vector
    _dual: Vector
    _weights: Vector | None
    """α, for the discounted program."""
    _notes: tuple[str, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        return self._problem.model.notes + self._notes

    @property
    def _letter(self) -> str:
        return "h" if self._weights is None else "v"

    @property
    def sense(self) -> str:
        """Whether the objective is minimised or maximised: `"min"` or `"max"`."""
        return "min" if self._problem.direction > 0 else "max"

    @property
    def value(self) -> Any:
        """The optimum of both programs; for the average one, ρ."""
        return converted(self._value, {})

    @property
    def primal(self) -> Mapping[Any, Any]:
        """h or v, by state."""
        return state_values(self._problem.model, self._primal, {})

    @property
    def dual(self) -> Mapping[Any, Mapping[Any, Any]]:
        """The occupation measure by state and action; a terminal state's action is `None`."""
        model = self._problem.model
        shares = [converted(share, {}) for share in self._dual.tolist()]
        return ActionMap(model, shares.__getitem__, with_terminal=True)

    @property
    def variables(self) -> dict[Any, Any]:
        """The sympy symbol of each state."""
        import sympy

        return {s: sympy.Symbol(f"{self._letter}({s})") for s in self._problem.model.states}

    @property
    def objective(self) -> Any:
        import sympy

        if self._weights is None:
            return sympy.Symbol("rho")
        return sympy.Add(
            *[converted(w, {}) * v for w, v in zip(self._weights, self.variables.values())]
        )

    @property
    def constraints(self) -> dict[tuple[Any, Any], Any]:
        """A sympy inequality for each state and action."""
        import sympy

        model, variables = self._problem.model, list(self.variables.values())
        rate = self.objective if self._weights is None else 0
        relation = ">=" if self.sense == "min" else "<="
        return {
            (model.states[state], action): sympy.Rel(
                rate + variables[state],
                sympy.Add(
                    converted(reward, {}),
                    *[converted(p, {}) * variables[t] for t, p in row.items()],
                ),
                relation,
                evaluate=False,
            )
            for state, action, reward, row in map(self._row, range(model.kernel.choice_count))
        }

    def _row(self, choice: int) -> tuple[int, Any, Scalar, dict[int, Scalar]]:
        model, criterion = self._problem.model, self._problem.criterion
        kernel = model.kernel
        factor = criterion.factor if isinstance(criterion, Discounted) else ONE
        row = kernel.transitions.take(np.array([choice])).scaled(factor).dicts()[0]
        return int(kernel.owners[choice]), model.actions[choice], kernel.rewards[choice], row

    def __repr__(self) -> str:
        return f"<LinearProgram: {self._problem.criterion.describe()}; value {self.value}>"


def linear_program(
    model: MDP, criterion: Criterion, *, goal: str | None = None, time_limit: float | None = None
) -> LinearProgram:
    """The program of `Average()` or `Discounted(...)` for a numeric model.

    The weights α are the model's start distribution, or uniform if it has none.
    """
    problem = Problem.to_solve(model, criterion, goal).require_numbers("a linear program")
    with within_limit(problem, time_limit):
        if isinstance(problem.criterion, Discounted):
            return _discounted(problem, problem.criterion.factor)
        if isinstance(problem.criterion, Average):
            return _average(problem)
    raise ExactMDPError("there are linear programs for the discounted and the average reward")


def _discounted(problem: Problem, factor: Scalar) -> LinearProgram:
    kernel, start, best = problem.model.kernel, problem.model.start, problem.optimised()
    weights = (
        vectors.filled(kernel.size, fmpq(1, kernel.size)) if start is None else start.dense()[0]
    )
    flow = kernel.following(best.choices[0]).transitions.scaled(factor).transposed()
    dual = vectors.filled(kernel.choice_count)
    dual[best.choices[0]] = systems.solve(flow, weights)
    return LinearProgram(problem, sum(weights * best.values, ZERO), best.values, dual, weights)


def _average(problem: Problem) -> LinearProgram:
    kernel, best, direction = problem.model.kernel, problem.optimised(), problem.direction
    gain, bias = best.values, np.asarray(best.bias)
    rate = gain[(gain * direction).argmax()]
    long_run = LongRun(kernel.following(best.choices[0]).transitions)
    members = next(members for members in long_run.classes.closed if gain[members[0]] == rate)
    dual = vectors.filled(kernel.choice_count)
    dual[best.choices[0][members]] = long_run.stationary[members]
    if (gain == rate).all():
        return LinearProgram(problem, rate, bias, dual, None)
    # An action that gives up gain may beat the bias; enough of the gain added to h outweighs it.
    every = np.arange(kernel.choice_count)
    losses = denominators.divided(*Level(gain).advantages(kernel, every))
    excess = denominators.divided(
        *Level(bias, kernel.rewards, offset=gain).advantages(kernel, every)
    )
    multiple = max([ZERO, *(-e / loss for e, loss in zip(excess, losses) if loss)])
    note = "The optimal gain differs between states, so ρ is only the gain of the best ones."
    return LinearProgram(problem, rate, bias + gain * multiple, dual, None, (note,))
