"""`linear_program`: a criterion's linear program, with exact primal and dual solutions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

lazy import sympy

from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.criteria.base import Criterion
from exactmdp.model.display import Facade
from exactmdp.model.mdp import MDP, definition_of
from exactmdp.model.views import action_values, state_values
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem
from exactmdp.solvers.outcomes import LinearSolution
from exactmdp.typing import Action, Goal, State


@dataclass(frozen=True, eq=False)
class SolvedProgram:
    problem: Problem
    solution: LinearSolution

    @property
    def letter(self) -> str:
        return "h" if self.solution.weights is None else "v"

    @property
    def relation(self) -> str:
        return ">=" if self.problem.direction > 0 else "<="

    def right_side(self, choice: int) -> tuple[Scalar, dict[int, Scalar]]:
        """A constraint's constant, and the coefficient of each state."""
        kernel, discount = self.problem.model.kernel, self.solution.discount
        row = {state: p * discount for state, p in kernel.transitions.row(choice).items()}
        return kernel.rewards[choice], row


class LinearProgram(Facade[SolvedProgram]):
    """A linear program and its solution, as `linear_program` returns them.

    Examples
    --------
    >>> import exactmdp as em
    >>> program = em.linear_program(em.examples.repair(), em.Average())
    >>> program.value, program.constraints["engine", "repair"]
    (25/14, h(engine) + rho >= h(good) - 10)
    """

    @property
    def sense(self) -> Goal:
        """Whether the objective is minimised or maximised, which is the opposite of the goal."""
        return "min" if self._record.problem.direction > 0 else "max"

    @property
    def value(self) -> sympy.Expr:
        """The optimum of both programs; for the average one, ρ."""
        return to_sympy(self._record.solution.value, {})

    @property
    def primal(self) -> Mapping[State, sympy.Expr]:
        """The optimal h or v."""
        return state_values(self._record.problem.model, self._record.solution.primal, {})

    @property
    def dual(self) -> Mapping[State, Mapping[Action, sympy.Expr]]:
        """The occupation measure by state and action; a terminal state's action is `None`."""
        return action_values(self._record.problem.model, self._record.solution.dual, True)

    @property
    def variables(self) -> dict[State, sympy.Symbol]:
        """The symbol of each state."""
        letter = self._record.letter
        return {s: sympy.Symbol(f"{letter}({s})") for s in self._record.problem.model.states}

    @property
    def objective(self) -> sympy.Expr:
        """ρ, or the weighted sum of the variables."""
        if (weights := self._record.solution.weights) is None:
            return sympy.Symbol("rho")
        return sympy.Add(*[to_sympy(w, {}) * v for w, v in zip(weights, self.variables.values())])

    @property
    def constraints(self) -> dict[tuple[State, Action], sympy.Rel]:
        """An inequality for each state and action."""
        program, variables = self._record, list(self.variables.values())
        model = program.problem.model
        rate = self.objective if program.solution.weights is None else 0

        def inequality(choice: int, state: int) -> Any:
            reward, row = program.right_side(choice)
            right = sympy.Add(
                to_sympy(reward, {}), *[to_sympy(p, {}) * variables[t] for t, p in row.items()]
            )
            return sympy.Rel(rate + variables[state], right, program.relation, evaluate=False)

        return {
            (model.states[state], model.actions[choice]): inequality(choice, state)
            for choice, state in enumerate(model.kernel.owners.tolist())
        }

    @property
    def notes(self) -> tuple[str, ...]:
        """Whatever qualifies the answer."""
        return self._record.problem.model.notes + self._record.solution.notes

    @property
    def _shown(self) -> object:
        return self

    def __repr__(self) -> str:
        return f"<LinearProgram: {self._record.problem.criterion.describe()}; value {self.value}>"


def linear_program(
    model: MDP, criterion: Criterion, *, goal: Goal | None = None, time_limit: float | None = None
) -> LinearProgram:
    """Write out a numeric model's linear program, and solve it and its dual.

    Under `Average`, minimise ρ subject to ρ + h(s) ≥ r(s, a) + p(s, a)·h. Under `Discounted`,
    minimise α·v subject to v(s) ≥ r(s, a) + γ p(s, a)·v, where α is the model's start, or uniform
    if it has none. To minimise reward, both are turned round.

    Parameters
    ----------
    model, criterion, goal, time_limit
        As for `solve`.

    Returns
    -------
    LinearProgram

    Examples
    --------
    >>> import exactmdp as em
    >>> em.linear_program(em.examples.repair(), em.Average()).dual["good"]
    {'wait': 9/28, 'repair': 0}
    """
    definition_of(model, "a linear program")
    problem = Problem.to_solve(model, criterion, goal).require_fractions("a linear program")
    problem.model.require_steps("a linear program")
    with within_limit(problem, time_limit):
        solution = problem.criterion.linear_program(problem.model, problem.direction)
    return LinearProgram(SolvedProgram(problem, solution))
