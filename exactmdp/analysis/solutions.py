"""What `solve` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

lazy import sympy

from exactmdp.algebra.text.symbolic import real_to_sympy
from exactmdp.analysis.results import Result
from exactmdp.arrays.types import Mask
from exactmdp.errors import NotApplicableError
from exactmdp.model.policies import StepPolicy
from exactmdp.model.views import StateMap
from exactmdp.parametric.regions import Interval
from exactmdp.typing import Action, Expr, Goal, ParameterValues, State


class _Optimal(Result):
    """What a solution and each of its pieces have in common."""

    @property
    def goal(self) -> Goal:
        """Whether the values are maximal or minimal."""
        return "max" if self._record.problem.direction > 0 else "min"

    @cached_property
    def policy(self) -> Mapping[State, Action]:
        """An action for each state that is not terminal. It attains the values.

        With a finite horizon it is a `StepPolicy`. A solution of several pieces has none.
        """
        model, choices = self._record.model, self._record.only_outcome("the optimal policy").choices
        if self.criterion.horizon is None:
            return model.policy_of(choices[0])
        return StepPolicy(model, choices)

    @cached_property
    def optimal_actions(self) -> Mapping[State, tuple[Action, ...]]:
        """Every action whose `q` is the best. With a finite horizon, at the first step."""
        tied = self._record.only_outcome("the set of optimal actions").tied
        return self._actions(tied[0] if tied else self._record.model.kernel.every_choice())

    @property
    def optimal_actions_by_step(self) -> list[Mapping[State, tuple[Action, ...]]]:
        """With a finite horizon, `optimal_actions` at each step."""
        return [*map(self._actions, self._record.only_outcome("the set of optimal actions").tied)]

    def _actions(self, tied: Mask) -> Mapping[State, tuple[Action, ...]]:
        model = self._record.model
        return StateMap(model, lambda state: model.actions_among(state, tied))

    def at(self, values: ParameterValues, *, time_limit: float | None = None) -> Solution:
        """Solve afresh with some parameters set, so that boundary values work too.

        Parameters
        ----------
        values : mapping
            By name or by symbol.
        time_limit : float, optional
            In seconds.

        Returns
        -------
        Solution

        Examples
        --------
        >>> import exactmdp as em
        >>> em.solve(em.examples.repair(p_e="p"), em.Average()).at({"p": 0}).policy
        {'good': 'wait', 'belt': 'wait', 'engine': 'repair'}
        """
        return Solution(self._record.at(values, time_limit))


class Piece(_Optimal):
    """One policy with its formulas, and the part of the domain on which it is optimal.

    Examples
    --------
    >>> import exactmdp as em
    >>> first = em.solve(em.examples.repair(), em.Discounted("gamma")).pieces[0]
    >>> first.interval, first.policy
    (Interval.Lopen(0, 51/43 - 3*sqrt(31)/43), {'good': 'wait', 'belt': 'wait', 'engine': 'wait'})
    """

    @cached_property
    def condition(self) -> sympy.Basic:
        """Where the piece holds, to be read within the domain."""
        return self._record.partition.cells[0].region.condition(self._record.model.symbols)

    @property
    def interval(self) -> sympy.Set:
        """With one parameter, the piece as a set."""
        region = self._record.partition.cells[0].region
        if not isinstance(region, Interval):
            raise NotApplicableError(
                "only a piece in one parameter is an interval; read .condition"
            )
        return region.to_set()

    def contains(self, values: ParameterValues) -> bool:
        """Say whether a point lies in the piece.

        Parameters
        ----------
        values : mapping
            A number for each free parameter.

        Returns
        -------
        bool

        Examples
        --------
        >>> import exactmdp as em
        >>> pieces = em.solve(em.examples.repair(), em.Discounted("gamma")).pieces
        >>> [piece.contains({"gamma": "1/2"}) for piece in pieces]
        [True, False]
        """
        problem, region = self._record.problem, self._record.partition.cells[0].region
        point = problem.read_point(values)
        return problem.domain.contains(point) and region.contains(point)


@dataclass(frozen=True)
class Switch:
    """What changes from one piece to the next.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.solve(em.examples.repair(), em.Discounted("gamma")).switches[0].changes
    {'engine': ('wait', 'repair')}
    """

    at: Expr
    """The parameter's value."""
    changes: Mapping[State, tuple[Action, Action]]
    """The actions before and after. With a finite horizon, keyed by (steps left, state)."""


class Solution(_Optimal):
    """The optimal values and policy, as `solve` returns them; with free parameters, in pieces.

    Examples
    --------
    >>> import exactmdp as em
    >>> best = em.solve(em.examples.repair(), em.Discounted("9/10"))
    >>> best.policy
    {'good': 'wait', 'belt': 'wait', 'engine': 'repair'}
    >>> best.values
    {'good': 500/23, 'belt': 408/23, 'engine': 220/23}
    """

    @cached_property
    def pieces(self) -> list[Piece]:
        """The parts of the domain, each with one policy. A numeric solution has one."""
        return [*map(Piece, self._record.pieces)]

    @property
    def complete(self) -> bool:
        """Whether the pieces are proved to cover the domain."""
        return self._record.partition.complete

    @cached_property
    def breakpoints(self) -> list[sympy.Expr]:
        """With one parameter, the ascending points at which the values change formula."""
        if len(self._record.problem.names) > 1:
            raise NotApplicableError("breakpoints need a single free parameter; read .pieces")
        if not self.complete:
            raise NotApplicableError("breakpoints need every piece; solve without near=")
        return [*map(real_to_sympy, self._record.partition.breakpoints)]

    @property
    def switches(self) -> list[Switch]:
        """With one parameter, which states change action between each piece and the next."""
        if len(self._record.problem.names) > 1:
            raise NotApplicableError("switches need a single free parameter; read .pieces")
        return [Switch(real_to_sympy(point), changes) for point, changes in self._record.switches()]

    @property
    def threshold(self) -> sympy.Expr:
        """Under `Blackwell`: the least discount from which on the policy is discount-optimal."""
        return real_to_sympy(self._record.threshold)
