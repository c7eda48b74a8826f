"""`sensitivity`: how the answer moves with each parameter."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.scalars import Point, RationalFunction, Scalar, derivative, value_at, variable
from exactmdp.analysis.results import Evaluation, NotApplicableError
from exactmdp.analysis.solutions import Solution
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.vectors import Vector
from exactmdp.criteria.base import Criterion, Outcome
from exactmdp.errors import ExactMDPError, unknown_name
from exactmdp.markov.long_run import LongRun
from exactmdp.model.display import Displayed
from exactmdp.model.mdp import MDP
from exactmdp.model.views import StateMap, UnknownStateError, converted
from exactmdp.parametric.ranging import stays_optimal
from exactmdp.parametric.regions import Interval, Partition
from exactmdp.parametric.sampling import optimum_at
from exactmdp.parametric.slopes import UNDEFINED, Differentiator, Slopes
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem, refuse_goal_of_policy

T = TypeVar("T")
Number = fmpq | float


class ParameterMap(Mapping[Any, T]):
    """Keyed by a parameter's symbol or name. Each item is computed when it is first read."""

    def __init__(self, problem: Problem, for_name: Callable[[str], T]) -> None:
        self._problem, self._for_name = problem, for_name

    def __getitem__(self, parameter: Any) -> T:
        if str(parameter) not in self._problem.names:
            raise UnknownStateError(unknown_name("parameter", parameter, self._problem.names))
        return self._for_name(str(parameter))

    def __iter__(self) -> Iterator[Any]:
        return (
            converted(variable(name), self._problem.model.symbols) for name in self._problem.names
        )

    def __len__(self) -> int:
        return len(self._problem.names)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass(eq=False)
class _Study:
    """The computations behind a sensitivity, each made once."""

    problem: Problem
    point: Point
    time_limit: float | None
    _sides: dict[str, tuple[Slopes, Slopes]] = field(default_factory=dict)
    _stationary: dict[str, Vector] = field(default_factory=dict)
    _intervals: dict[str, Interval] = field(default_factory=dict)

    @cached_property
    def around(self) -> Differentiator:
        with within_limit(self.problem, self.time_limit):
            return Differentiator(self.problem, self.point)

    @cached_property
    def closed_form(self) -> Outcome:
        with within_limit(self.problem, self.time_limit):
            if self.problem.policy is not None:
                return self.problem.evaluated()
            return optimum_at(self.problem, self.point)

    @cached_property
    def closed_stationary(self) -> Vector:
        with within_limit(self.problem, self.time_limit):
            chain = self.problem.model.kernel.following(self.around.choices)
            return LongRun(chain.transitions).stationary

    def level(self, quantity: str) -> Vector:
        around = self.around
        return (
            around.long_run.stationary
            if quantity == "stationary"
            else getattr(around.best, quantity)
        )

    def formula(self, quantity: str) -> Vector:
        return (
            self.closed_stationary
            if quantity == "stationary"
            else getattr(self.closed_form, quantity)
        )

    def sides(self, name: str, quantity: str) -> tuple[Vector, Vector]:
        with within_limit(self.problem, self.time_limit):
            if quantity == "stationary":
                if name not in self._stationary:
                    self._stationary[name] = self.around.stationary(name)
                return self._stationary[name], self._stationary[name]
            if name not in self._sides:
                self._sides[name] = self.around.sides(name)
        left, right = self._sides[name]
        return getattr(left, quantity), getattr(right, quantity)

    def interval(self, name: str) -> Interval:
        if name not in self._intervals:
            line = self.around.line(name)
            segment = self.around.segment(name)
            if line is None or self.around.kernel.is_chain or not self.around.best.choices:
                return segment
            with within_limit(line.problem, self.time_limit):
                self._intervals[name] = stays_optimal(
                    line, self.around.best, self.point[name], segment
                )
        return self._intervals[name]


@dataclass(frozen=True)
class Effect:
    """One parameter's effect on one number, in FLINT's numbers."""

    name: str
    at: fmpq
    level: Number
    left: Number
    right: Number

    @property
    def slope(self) -> Number:
        return self.right if self.left == self.right else UNDEFINED

    @property
    def elasticity(self) -> Number:
        slope, level = self.slope, self.level
        if isinstance(slope, float) or isinstance(level, float) or not level:
            return UNDEFINED
        return slope * self.at / level

    @property
    def size(self) -> tuple[fmpq, fmpq]:
        """The change for a small relative change of the parameter, and then for an absolute one."""
        steepest = max(
            abs(side) if isinstance(side, fmpq) else ZERO for side in (self.left, self.right)
        )
        return steepest * abs(self.at), steepest


@dataclass(frozen=True, eq=False, repr=False)
class Effects:
    """Derivatives of one quantity, read as `[parameter][state]`. `nan` marks what is undefined."""

    _study: _Study
    _quantity: str

    def _effect(self, name: str, state: int | None, alone: bool = False) -> Effect:
        """At one state, or with `None` from the start: the model's, or else its first state.

        `alone` says that the other states' effects are not about to be asked for.
        """
        study, start = self._study, self._study.problem.model.start
        states = np.array([state or 0]) if state is not None or start is None else start.columns
        level = study.level(self._quantity)[states]
        quick = alone and self._quantity == "values" and len(states) <= len(study.point)
        left = right = study.around.slopes_from(name, states) if quick else None
        if left is None or right is None:
            left, right = (side[states] for side in study.sides(name, self._quantity))
        if state is not None or start is None:
            return Effect(name, study.point[name], level[0], left[0], right[0])
        weights = [value_at(weight, study.point) for weight in start.entries]
        moved = _mean([value_at(derivative(w, name), study.point) for w in start.entries], level)
        sides = (_mean([*weights, fmpq(1)], [*side, moved]) for side in (left, right))
        return Effect(name, study.point[name], _mean(weights, level), *sides)

    def _subject(self, state: int | None) -> str:
        """In words, what `_effect` measures."""
        problem, start = self._study.problem, self._study.problem.model.start
        names = {
            "values": "gain" if problem.criterion.has_bias else "value",
            "stationary": "stationary probability",
        }
        what = names.get(self._quantity, self._quantity)
        if state is None and start is not None and len(start.columns) > 1:
            return f"{what} from the start"
        return f"{what} of {problem.model.states[self._focus(state)]}"

    def _focus(self, state: int | None) -> int:
        start = self._study.problem.model.start
        return state if state is not None else 0 if start is None else int(start.columns[0])

    def _ranked(self, state: int | None) -> list[Effect]:
        effects = [self._effect(name, state, alone=True) for name in self._study.problem.names]
        return sorted(effects, key=lambda effect: effect.size, reverse=True)

    def _table(self, cell: Callable[[str, int], Any]) -> ParameterMap[Mapping[Any, Any]]:
        problem = self._study.problem
        return ParameterMap(problem, lambda name: StateMap(problem.model, lambda s: cell(name, s)))

    def _sympy(self, value: Any) -> Any:
        return converted(value, self._study.problem.model.symbols)

    @property
    def derivatives(self) -> Mapping[Any, Mapping[Any, Any]]:
        """At the point; `nan` at a kink, where `one_sided` has both slopes."""
        return self._table(lambda name, state: self._sympy(self._effect(name, state).slope))

    @property
    def one_sided(self) -> Mapping[Any, Mapping[Any, tuple[Any, Any]]]:
        """The derivatives from the left and from the right."""
        sides = self._study.sides
        return self._table(
            lambda name, s: tuple(self._sympy(v[s]) for v in sides(name, self._quantity))
        )

    @property
    def elasticities(self) -> Mapping[Any, Mapping[Any, Any]]:
        """The derivative times the parameter over the quantity: per cent for one per cent."""
        return self._table(lambda name, state: self._sympy(self._effect(name, state).elasticity))

    def _formula(self, name: str, state: int, relative: bool = False) -> Scalar | float:
        value = self._study.formula(self._quantity)[state]
        if not isinstance(value, fmpq | RationalFunction) or (relative and not value):
            return UNDEFINED
        return derivative(value, name) * (variable(name) / value if relative else 1)

    @property
    def formulas(self) -> Mapping[Any, Mapping[Any, Any]]:
        """The derivatives as formulas, which hold wherever the point's policy is optimal."""
        return self._table(lambda name, state: self._sympy(self._formula(name, state)))

    @property
    def elasticity_formulas(self) -> Mapping[Any, Mapping[Any, Any]]:
        return self._table(
            lambda name, state: self._sympy(self._formula(name, state, relative=True))
        )

    def ranking(self, state: Any = None) -> list[Any]:
        """The parameters by the size of their elasticities, at a state or from the start."""
        index = None if state is None else self._study.problem.model.index(state)
        return [self._sympy(variable(effect.name)) for effect in self._ranked(index)]


def _mean(weights: list[fmpq], values: Any) -> Number:
    terms = [(weight, value) for weight, value in zip(weights, values) if weight]
    if any(isinstance(value, float) for _, value in terms):
        return UNDEFINED
    return sum((weight * value for weight, value in terms), ZERO)


class Sensitivity(Effects, Displayed):
    """The effects on the values; `bias` and `stationary` hold those on the other quantities."""

    @property
    def solution(self) -> Solution | Evaluation:
        """The answer at the point itself."""
        around = self._study.around
        kind = Solution if around.numeric.policy is None else Evaluation
        return kind(around.numeric, Partition.whole(around.best))

    @property
    def gain(self) -> Effects:
        return replace(self.bias, _quantity="values")

    @property
    def bias(self) -> Effects:
        if not self._study.problem.criterion.has_bias:
            raise NotApplicableError("gain and bias belong to Average() and Blackwell()")
        return Effects(self._study, "bias")

    @property
    def stationary(self) -> Effects:
        """Each state's stationary probability in its own class, under the point's policy."""
        if self._study.problem.policy is not None:
            raise NotApplicableError("a policy for each step has no stationary distribution")
        return Effects(self._study, "stationary")

    @property
    def intervals(self) -> Mapping[Any, Any]:
        """The sympy interval in which each parameter, moving alone, keeps the policy optimal."""
        return ParameterMap(self._study.problem, lambda name: self._study.interval(name).to_set())

    def __repr__(self) -> str:
        problem = self._study.problem
        return (
            f"<Sensitivity: {problem.criterion.describe()}; parameters {', '.join(problem.names)}>"
        )


def sensitivity(
    model: MDP,
    criterion: Criterion,
    *,
    at: Mapping[Any, Any],
    policy: Any = None,
    goal: str | None = None,
    time_limit: float | None = None,
) -> Sensitivity:
    """How the optimal values, or those of `policy`, move with each free parameter at a point.

    Each part of the result is computed when it is first read, within `time_limit` seconds.
    """
    problem = Problem.to_solve(model, criterion, goal)
    if policy is not None:
        refuse_goal_of_policy(goal)
        problem = problem.with_policy(policy)
        if isinstance(problem.policy, Sparse):
            problem = replace(problem, model=problem.model.under(problem.policy), policy=None)
    if not problem.names:
        raise ExactMDPError(
            "the model has no free parameters; load it with free=[...] for those to study"
        )
    study = _Study(problem, problem.read_inner_point(at), time_limit)
    _ = study.around
    return Sensitivity(study, "values")
