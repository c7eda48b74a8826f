"""What `solve` returns under bounds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

lazy import sympy

from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.analysis.answers import Answer, partition_of
from exactmdp.analysis.results import Evaluation
from exactmdp.analysis.solutions import Solution
from exactmdp.arrays.digits import brief_text
from exactmdp.errors import InfeasibleError, NotApplicableError, counted
from exactmdp.model.display import Facade
from exactmdp.model.policies import Schedule, shown_policy
from exactmdp.model.views import StateValues
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem
from exactmdp.progress import time_limit as limited
from exactmdp.tradeoffs.bounds import read_bounds
from exactmdp.tradeoffs.constrained import Bounded, Constrained, number_text
from exactmdp.typing import Action, ParameterValues, State


class BoundLine(NamedTuple):
    """What a result says of one bound."""

    text: str
    quantity: str
    total: Scalar
    price: Scalar


@dataclass(frozen=True, eq=False)
class BoundedAnswer:
    answer: Answer
    criterion: Constrained

    @classmethod
    def to(cls, problem: Problem, seconds: float | None) -> BoundedAnswer:
        criterion = cast(Constrained, problem.criterion)
        with within_limit(problem, seconds):
            found = cls(Answer(problem, partition_of(problem)), criterion)
            if not problem.names and not found.outcomes[0].mixture.shares:
                raise criterion.infeasibility()
            for own in found.outcomes:
                if own.mixture.shares and own.weights is None:
                    raise NotApplicableError(
                        "no stationary policy need be optimal here: the best, "
                        f"{number_text(own.values[0])}, draws once between policies that end in "
                        "different recurrent classes; use a discount or a horizon"
                    )
        return found

    @classmethod
    def subject_to(
        cls, objective: Problem, conditions: Any, seconds: float | None
    ) -> BoundedAnswer:
        symbols = dict(objective.model.symbols)
        bounds = read_bounds(conditions, replace(objective.model, stages=()), symbols)
        objective.model.timetable.refuse_in([bound.level for bound in bounds], "a bound")
        with limited(seconds):
            criterion = Constrained.of(objective, bounds)
            model = objective.model
            model = replace(model, symbols=symbols, notes=model.notes_apart_from_rewards)
            return cls.to(Problem(model, criterion, objective.direction), None)

    @property
    def outcomes(self) -> list[Bounded]:
        return cast(list[Bounded], self.answer.outcomes)

    def only_outcome(self, what: str) -> Bounded:
        outcome = cast(Bounded, self.answer.only_outcome(what))
        if not outcome.mixture.shares:
            raise InfeasibleError("no policy meets the bounds here")
        return outcome

    def schedule(self, outcome: Bounded) -> Schedule:
        assert outcome.weights is not None
        return outcome.program.schedule(outcome.weights)

    def lines(self, outcome: Bounded) -> list[BoundLine]:
        """The price is the slope of the value in the bound's level."""
        found: dict[str, BoundLine] = {}
        mixture, direction = outcome.mixture, self.answer.problem.direction
        totals = mixture.values
        if outcome.weights is not None and not self.answer.problem.names:
            totals = list(outcome.program.values_of(outcome.program.occupation(outcome.weights)))
        for bound, total, price in zip(
            self.criterion.bounds, totals[1:], self.criterion.prices(outcome)
        ):
            other = found[bound.text].price if bound.text in found else ZERO
            slope = other - price * bound.sign * direction
            found[bound.text] = BoundLine(bound.text, bound.quantity, total * bound.sign, slope)
        return list(found.values())


class ConstrainedSolution(Facade[BoundedAnswer]):
    """The best from the start under bounds, as `solve` returns it with `subject_to`.

    If a bound holds a parameter, the value is a `Piecewise`. It is `-oo` (for a minimum, `oo`)
    where no policy meets the bounds, and each of `pieces` has its own policy and prices.

    Examples
    --------
    >>> import exactmdp as em
    >>> rows = [("s", "rest", "s", 1, 1, 0), ("s", "work", "s", 1, 3, 4)]
    >>> model = em.MDP.from_rows(rows, reward_names=["pay", "effort"], start="s")
    >>> best = em.solve(model, em.Average(), subject_to=["effort <= 1"])
    >>> best.start_value, best.policy, best.prices
    (3/2, {'s': {'rest': 3/4, 'work': 1/4}}, {'effort <= 1': 1/2})
    >>> em.solve(model, em.Average(), subject_to=["effort <= B"]).breakpoints
    [0, 4]
    """

    def _sympy(self, value: Scalar) -> sympy.Expr:
        return to_sympy(value, self._record.answer.model.symbols)

    @property
    def start_value(self) -> sympy.Expr:
        """The best value from the model's start."""
        answer = self._record.answer
        return answer.reader(answer.by_cell("values"), "values")(0)

    @cached_property
    def policy(self) -> Mapping[State, Action | Mapping[Action, sympy.Expr]]:
        """An action for each state, or a probability for each action where it must be random.

        With a finite horizon it is a `StepPolicy`. It is optimal from the start only.
        """
        record = self._record
        return shown_policy(record.answer.model, record.schedule(record.only_outcome("the policy")))

    @property
    def prices(self) -> dict[str, sympy.Expr]:
        """For each bound, the change in the value for each unit by which its level rises.

        At a kink it is the slope on the side that relaxes the bound.
        """
        lines = self._record.lines(self._record.only_outcome("a price"))
        return {line.text: self._sympy(line.price) for line in lines}

    @property
    def totals(self) -> dict[str, sympy.Expr]:
        """What the policy gets of each quantity that is bounded."""
        lines = self._record.lines(self._record.only_outcome("a total"))
        return {line.quantity: self._sympy(line.total) for line in lines}

    @cached_property
    def values(self) -> StateValues:
        """The policy's value from each state. Only its mean over the start is optimal."""
        record = self._record
        policy = record.schedule(record.only_outcome("the value by state"))
        problem = replace(record.answer.problem, criterion=record.criterion.inner, policy=policy)
        return Evaluation(Answer.to(problem)).values

    @cached_property
    def pieces(self) -> list[ConstrainedSolution]:
        """The parts of the domain in which the bounds can be met, each with one policy."""
        record = self._record
        pieces = zip(record.answer.pieces, record.outcomes)
        return [
            ConstrainedSolution(replace(record, answer=p))
            for p, own in pieces
            if own.mixture.shares
        ]

    @property
    def condition(self) -> sympy.Basic:
        """Where a piece holds; for a whole solution, where the bounds can be met."""
        record = self._record
        cells = zip(record.answer.partition.cells, record.outcomes)
        symbols = record.answer.model.symbols
        return sympy.Or(
            *(cell.region.condition(symbols) for cell, own in cells if own.mixture.shares)
        )

    @property
    def breakpoints(self) -> list[sympy.Expr]:
        """With one parameter, the ascending points at which the value changes formula."""
        return Solution(self._record.answer).breakpoints

    @property
    def notes(self) -> tuple[str, ...]:
        """Whatever qualifies the answer."""
        return self._record.answer.notes

    def at(
        self, values: ParameterValues, *, time_limit: float | None = None
    ) -> ConstrainedSolution:
        """Solve afresh with values for the parameters of the bounds.

        Parameters
        ----------
        values : mapping
            By name or by symbol.
        time_limit : float, optional
            In seconds.

        Returns
        -------
        ConstrainedSolution

        Examples
        --------
        >>> import exactmdp as em
        >>> rows = [("s", "rest", "s", 1, 1, 0), ("s", "work", "s", 1, 3, 4)]
        >>> model = em.MDP.from_rows(rows, reward_names=["pay", "effort"], start="s")
        >>> em.solve(model, em.Average(), subject_to=["effort <= B"]).at({"B": 4}).policy
        {'s': 'work'}
        """
        problem = self._record.answer.problem
        given, symbols = problem.read_values(values)
        return ConstrainedSolution(
            BoundedAnswer.to(problem.substituted(given, symbols), time_limit)
        )

    def __repr__(self) -> str:
        outcomes = self._record.outcomes
        body = (
            counted(len(outcomes), "piece") if len(outcomes) > 1 else brief_text(outcomes[0].values)
        )
        return f"<ConstrainedSolution: {self._record.criterion.describe()}; {body}>"
