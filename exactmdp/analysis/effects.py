"""The effect of each parameter on each number of an answer, at one point."""

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from exactmdp.algebra.extended import Number, weighted_total
from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.real.roots import approximate
from exactmdp.algebra.scalars import Point, RationalFunction, Scalar, derivative, value_at, variable
from exactmdp.analysis.answers import Answer
from exactmdp.arrays import vectors
from exactmdp.arrays.digits import as_vector
from exactmdp.arrays.types import Vector
from exactmdp.errors import TooLargeError, located
from exactmdp.markov.long_run import LongRun
from exactmdp.model.parameters import values_text
from exactmdp.model.ranges import Range, Ranges
from exactmdp.parametric.ranging import stays_optimal, where_none_is_negative
from exactmdp.parametric.regions import Interval, Partition
from exactmdp.parametric.sampling import optimum_at
from exactmdp.parametric.slopes import Differentiator
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem
from exactmdp.progress import allowance, limited_to
from exactmdp.solvers.outcomes import Outcome

INTERVAL_SECONDS = 60
STATIONARY = "stationary"
"""The quantity that is studied beside the criterion's own."""


@dataclass(frozen=True)
class Effect:
    """One parameter's effect on one number, in FLINT's numbers."""

    name: str
    at: fmpq
    value_there: Number
    left: Number
    right: Number

    @property
    def slope(self) -> Number:
        return self.right if self.left == self.right else math.nan

    @property
    def elasticity(self) -> Number:
        slope, value_there = self.slope, self.value_there
        if isinstance(slope, float) or isinstance(value_there, float) or not value_there:
            return math.nan
        return slope * self.at / value_there

    @property
    def size(self) -> tuple[fmpq, fmpq]:
        """The change for a small relative change of the parameter, and then for an absolute one."""
        steepest = max(
            abs(side) if isinstance(side, fmpq) else ZERO for side in (self.left, self.right)
        )
        return steepest * abs(self.at), steepest


class Swing(NamedTuple):
    """A number at the two ends of one parameter's range."""

    name: str
    span: Range
    values: Vector


@dataclass(eq=False)
class Study:
    """Each part is computed when it is first needed, and once.

    A state of `None` stands for the start: the model's, or else its first state.
    """

    problem: Problem
    point: Point
    time_limit: float | None
    _sides: dict[tuple[str, str], tuple[Vector, Vector]] = field(default_factory=dict)
    _intervals: dict[str, Interval] = field(default_factory=dict)
    _moved: dict[Hashable, Answer] = field(default_factory=dict)

    def __post_init__(self) -> None:
        with within_limit(self.problem, self.time_limit):
            self._around = Differentiator(self.problem, self.point)

    @property
    def names(self) -> list[str]:
        return sorted(self.point)

    @cached_property
    def answer(self) -> Answer:
        """At the point itself."""
        return Answer(self._around.numeric, Partition.whole(self._around.best))

    @cached_property
    def _closed_form(self) -> Outcome:
        with within_limit(self.problem, self.time_limit):
            return optimum_at(self.problem, self.point)

    @cached_property
    def _closed_stationary(self) -> Vector:
        with within_limit(self.problem, self.time_limit):
            chain = self.problem.model.uniformised.kernel.following(self._around.base.choices)
            return LongRun(chain.transitions).stationary

    def sides(self, quantity: str, name: str) -> tuple[Vector, Vector]:
        if (quantity, name) not in self._sides:
            with within_limit(self.problem, self.time_limit):
                if quantity == STATIONARY:
                    left = right = {STATIONARY: self._around.stationary_slopes(name)}
                else:
                    left, right = map(dict, self._around.sides(name))
            self._sides |= {(key, name): (left[key], right[key]) for key in left}
        return self._sides[quantity, name]

    def effect(self, quantity: str, name: str, state: int | None, alone: bool = False) -> Effect:
        """`alone` says that the other states' effects are not about to be asked for."""
        around, start, point = self._around, self.problem.model.start, self.point
        states = np.array([state or 0]) if state is not None or start is None else start.columns
        whole = (
            around.base.long_run.stationary
            if quantity == STATIONARY
            else around.best.quantity(quantity)
        )
        value_there = whole[states]
        quick = alone and quantity == "values" and len(states) <= len(point)
        left = right = around.slopes_at(name, states) if quick else None
        if left is None or right is None:
            left, right = (side[states] for side in self.sides(quantity, name))
        if state is not None or start is None:
            return Effect(name, point[name], value_there[0], left[0], right[0])
        weights = [value_at(weight, point) for weight in start.entries]
        moved = _finite_total(
            [value_at(derivative(w, name), point) for w in start.entries], value_there
        )
        sides = (_finite_total([*weights, fmpq(1)], [*side, moved]) for side in (left, right))
        return Effect(name, point[name], _finite_total(weights, value_there), *sides)

    def ranked(self, quantity: str, state: int | None) -> list[Effect]:
        effects = [self.effect(quantity, name, state, alone=True) for name in self.names]
        return sorted(effects, key=lambda effect: effect.size, reverse=True)

    def closed_value(self, quantity: str, state: int) -> Any:
        if quantity == STATIONARY:
            return self._closed_stationary[state]
        return self._closed_form.quantity(quantity)[state]

    def formula(
        self, quantity: str, name: str, state: int, relative: bool = False
    ) -> Scalar | float:
        """The derivative, or the elasticity, as a formula."""
        value = self.closed_value(quantity, state)
        if not isinstance(value, fmpq | RationalFunction) or (relative and not value):
            return math.nan
        return derivative(value, name) * (variable(name) / value if relative else 1)

    def span(self, name: str, share: Any) -> Range:
        """Its range; or that share of its value to each side, as far as the domain allows."""
        if name in self.problem.model.ranges:
            return self.problem.model.ranges[name]
        here, segment = self.point[name], self._around.segment(name)
        ends = [here - abs(here) * share, here + abs(here) * share]
        for side, limit in enumerate((segment.low, segment.high)):
            if limit is not None and not segment.holds(ends[side]):
                ends[side] = (here + 9 * approximate(limit)) / 10
        return Range(*ends)

    def moved(self, quantity: str, state: int | None, change: Point) -> Vector:
        """The number with at most one parameter changed, as one entry. The policy changes too."""
        if (key := (*change.items(),)) not in self._moved:
            with within_limit(self.problem, self.time_limit), located(f"at {values_text(change)}"):
                own = self._around.solved_with(*key[0]) if change else None
                self._moved[key] = (
                    self.answer if own is None else Answer(own[0], Partition.whole(own[1]))
                )
        answer = self._moved[key]
        outcome, model = answer.outcomes[0], answer.model
        if quantity == STATIONARY:
            chain = model.uniformised.kernel.following(outcome.choices[0])
            outcome = Outcome(LongRun(chain.transitions).stationary)
        elif quantity != "values":
            outcome = Outcome(outcome.quantity(quantity))
        if state is not None or model.start is None:
            return as_vector(outcome.each_value)[[state or 0]]
        mean = answer.start_value(outcome)
        return vectors.vector([math.nan]) if mean is None else mean

    def swings(self, quantity: str, state: int | None, spans: Ranges) -> list[Swing]:
        """The widest first."""

        def width(swing: Swing) -> float:
            heights = vectors.floats(
                np.concatenate([swing.values, self.moved(quantity, state, {})])
            )
            return float(np.ptp(heights)) if np.isfinite(heights).all() else math.inf

        found = (
            Swing(
                name, span, np.concatenate([self.moved(quantity, state, {name: x}) for x in span])
            )
            for name, span in spans.items()
            if name in self.point
        )
        return sorted(found, key=width, reverse=True)

    def interval(self, name: str) -> Interval:
        """Where the policy stays optimal while only this parameter moves."""
        if name not in self._intervals:
            with within_limit(self.problem, self.time_limit):
                self._intervals[name] = self._interval(name)
        return self._intervals[name]

    def _interval(self, name: str) -> Interval:
        around, segment = self._around, self._around.segment(name)
        if self.answer.model.kernel.is_chain or not around.best.choices:
            return segment
        if (quick := around.quick_line(name)) is not None:
            return where_none_is_negative(quick.margins, self.point[name], segment)
        line = around.line(name)
        return (
            segment if line is None else stays_optimal(line, around.best, self.point[name], segment)
        )

    def first_state(self, state: int | None) -> int:
        start = self.problem.model.start
        return state if state is not None else 0 if start is None else int(start.columns[0])

    def subject(self, quantity: str, state: int | None) -> str:
        """In words, what an effect is on."""
        model = self.problem.model
        what = self.problem.criterion.quantities.get(quantity, "stationary probability")
        if state is None and model.start is not None and len(model.start.columns) > 1:
            return f"{what} from the start"
        return f"{what} of {model.states[self.first_state(state)]}"


@dataclass(eq=False)
class Contrast(Study):
    """The study of one policy's numbers less another's."""

    versus: Problem | None = None

    @cached_property
    def _both(self) -> tuple[Study, Study]:
        assert self.versus is not None
        return Study(self.problem, self.point, self.time_limit), Study(
            self.versus, self.point, self.time_limit
        )

    def sides(self, quantity: str, name: str) -> tuple[Vector, Vector]:
        left, right = map(_less, *(own.sides(quantity, name) for own in self._both))
        return left, right

    def effect(self, quantity: str, name: str, state: int | None, alone: bool = False) -> Effect:
        both = (own.effect(quantity, name, state, alone) for own in self._both)
        numbers = (vectors.vector([own.value_there, own.left, own.right]) for own in both)
        return Effect(name, self.point[name], *_less(*numbers))

    def closed_value(self, quantity: str, state: int) -> Any:
        return _less(*(vectors.vector([own.closed_value(quantity, state)]) for own in self._both))[
            0
        ]

    def moved(self, quantity: str, state: int | None, change: Point) -> Vector:
        return _less(*(own.moved(quantity, state, change) for own in self._both))

    def subject(self, quantity: str, state: int | None) -> str:
        return f"difference in the {super().subject(quantity, state)}"


def _less(first: Vector, second: Vector) -> Vector:
    """`nan` where either is not finite."""
    if not vectors.infinite(first).any() and not vectors.infinite(second).any():
        return first - second
    pairs = zip(first, second)
    return vectors.vector(
        a - b if isinstance(a, Scalar) and isinstance(b, Scalar) else math.nan for a, b in pairs
    )


def _finite_total(weights: list[fmpq], values: Vector | list[Number]) -> Number:
    total = weighted_total(weights, values)
    return total if isinstance(total, fmpq) else math.nan


@dataclass(frozen=True)
class Findings:
    """A study as it is shown: from one state, or from the start."""

    study: Study
    state: int | None
    with_formulas: bool
    ranked: dict[str, list[Effect]]
    """For each quantity."""
    intervals: dict[str, Interval]
    """Those that were found in reasonable time; the most important are tried first."""
    swings: list[Swing]
    """For the parameters that have ranges."""

    @classmethod
    def of(cls, study: Study, state: int | None = None, with_formulas: bool = False) -> Findings:
        own = study.problem.criterion.quantities
        ranked = {q: study.ranked(q, state) for q in [*own, *[STATIONARY] * ("bias" in own)]}
        intervals = {}
        with suppress(TooLargeError), limited_to(study.time_limit or allowance(INTERVAL_SECONDS)):
            for effect in () if study.problem.model.has_intervals else ranked["values"]:
                intervals[effect.name] = study.interval(effect.name)
        swings = study.swings("values", state, study.problem.model.ranges)
        return cls(study, state, with_formulas, ranked, intervals, swings)
