"""What `solve` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from exactmdp.algebra.real.roots import Real
from exactmdp.algebra.scalars import variable
from exactmdp.analysis.results import NotApplicableError, Result
from exactmdp.arrays.vectors import Mask, Vector
from exactmdp.criteria.average import Blackwell
from exactmdp.criteria.base import Outcome
from exactmdp.criteria.discounted import Discounted
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.errors import ExactMDPError, listed
from exactmdp.model.policies import StepPolicy
from exactmdp.model.views import StateMap, converted
from exactmdp.parametric.regions import Cell, Interval, Partition
from exactmdp.parametric.threshold import last_switch
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem


class Optimal(Result):
    """What a solution and each of its pieces have in common."""

    @property
    def goal(self) -> str:
        return "max" if self._problem.direction > 0 else "min"

    def _only(self, what: str) -> Outcome:
        cells = self._partition.cells
        if len(cells) > 1:
            raise ExactMDPError(
                f"{what} depends on {listed(self._problem.names)}: there are {len(cells)} pieces. "
                "Read .pieces for each of them, or .at(values) for one point"
            )
        return cells[0].outcome

    @cached_property
    def policy(self) -> Mapping[Any, Any]:
        """An action for each state that is not terminal. It attains the values."""
        choices = self._only("the optimal policy").choices
        if isinstance(self.criterion, FiniteHorizon):
            return StepPolicy(self._model, choices)
        return self._model.policy_of(choices[0])

    @cached_property
    def optimal_actions(self) -> Mapping[Any, tuple[Any, ...]]:
        """Every action whose `q` is the best. With a finite horizon, at the first step."""
        tied = self._only("the set of optimal actions").tied
        return self._actions(tied[0] if tied else self._model.kernel.every_choice())

    @property
    def optimal_actions_by_step(self) -> list[Mapping[Any, tuple[Any, ...]]]:
        return [self._actions(tied) for tied in self._only("the set of optimal actions").tied]

    def _actions(self, tied: Mask) -> StateMap[tuple[Any, ...]]:
        model = self._model
        return StateMap(
            model, lambda s: tuple(a for a, c in model.choices_by_action(s).items() if tied[c])
        )

    def at(self, values: Mapping[Any, Any], *, time_limit: float | None = None) -> Solution:
        """The result at some parameter values, solved afresh, so boundary values work too."""
        return Solution._of(self._at(values), time_limit)


class Piece(Optimal):
    """One policy with its formulas, and the part of the domain on which it is optimal."""

    @property
    def _cell(self) -> Cell:
        return self._partition.cells[0]

    def _reader(self, vectors: list[Vector], quantity: str = "") -> Callable[[int], Any]:
        return lambda index: converted(vectors[0][index], self._model.symbols)

    @cached_property
    def condition(self) -> Any:
        """A sympy condition, to be read within the domain."""
        return self._cell.region.condition(self._model.symbols)

    @property
    def interval(self) -> Any:
        """With one parameter, the piece as a sympy set."""
        region = self._cell.region
        if not isinstance(region, Interval):
            raise NotApplicableError(
                "only a piece in one parameter is an interval; read .condition"
            )
        return region.to_set()

    def contains(self, values: Mapping[Any, Any]) -> bool:
        point = self._problem.read_point(values)
        return self._problem.domain.contains(point) and self._cell.region.contains(point)


@dataclass(frozen=True)
class Switch:
    """What changes from one piece to the next: state to (action before, action after).

    With a finite horizon the keys are pairs of the steps left and the state.
    """

    at: Any
    changes: Mapping[Any, tuple[Any, Any]]


class Solution(Optimal):
    """The optimal values and policy; with free parameters, piece by piece."""

    @cached_property
    def pieces(self) -> list[Piece]:
        cells = self._partition.cells
        return [
            Piece(self._problem, Partition((cell,), complete=self._partition.is_whole))
            for cell in cells
        ]

    @cached_property
    def _q_values(self) -> list[Vector]:
        return [piece._q_values[0] for piece in self.pieces]

    @property
    def complete(self) -> bool:
        """Whether the pieces are proved to cover the domain."""
        return self._partition.complete

    @cached_property
    def breakpoints(self) -> list[Any]:
        """With one parameter, the ascending points at which the values change formula."""
        from exactmdp.algebra.text.symbolic import real_to_sympy

        if len(self._problem.names) > 1:
            raise NotApplicableError("breakpoints need a single free parameter; read .pieces")
        if not self.complete:
            raise NotApplicableError("breakpoints need every piece; solve without near=")
        return [real_to_sympy(point) for point in self._partition.breakpoints]

    @property
    def switches(self) -> list[Switch]:
        """With one parameter, which states change action between each piece and the next."""
        from exactmdp.algebra.text.symbolic import real_to_sympy

        return [Switch(real_to_sympy(point), changes) for point, changes in self._switches()]

    def _switches(self) -> list[tuple[Real, dict[Any, tuple[Any, Any]]]]:
        model, cells, result = self._model, self._partition.cells, []
        for before, after in pairwise(cells):
            if isinstance(before.region, Interval) and before.region.high is not None:
                changes: dict[Any, tuple[Any, Any]] = {}
                for step, (old, new) in enumerate(
                    zip(before.outcome.choices, after.outcome.choices)
                ):
                    for state in np.flatnonzero(old != new).tolist():
                        name = model.states[state]
                        key = (
                            (len(after.outcome.choices) - step, name)
                            if isinstance(self.criterion, FiniteHorizon)
                            else name
                        )
                        changes[key] = model.actions[old[state]], model.actions[new[state]]
                same = self.criterion.signature(before.outcome) == self.criterion.signature(
                    after.outcome
                )
                if changes or not same:  # else only a hole in the domain parts them
                    result.append((before.region.high, changes))
        return result

    @cached_property
    def _threshold(self) -> Real:
        if not isinstance(self.criterion, Blackwell) or self.criterion.order is not None:
            raise NotApplicableError("the threshold belongs to Blackwell()")
        if self._problem.names:
            raise NotApplicableError("the threshold needs a numeric model; use .at(values) first")
        symbolic = Problem(self._model, Discounted(variable("gamma")))
        with within_limit(symbolic, None):
            return last_switch(self._model.kernel, self._partition.cells[0].outcome.choices[0])

    @property
    def threshold(self) -> Any:
        """Under `Blackwell`: the least discount from which on the policy is discount-optimal."""
        from exactmdp.algebra.text.symbolic import real_to_sympy

        return real_to_sympy(self._threshold)
