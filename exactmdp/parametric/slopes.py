"""Derivatives at a point: from the criterion, or else from the formulas on each side of it."""

import math
from dataclasses import replace

from flint import fmpq

from exactmdp.algebra.extended import Number
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.scalars import Point, Scalar, derivative, names_in, value_at
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Vector
from exactmdp.model.parameters import substituted_assumptions
from exactmdp.parametric.one_parameter import IntervalSearch, same_end, segments
from exactmdp.parametric.regions import Interval
from exactmdp.problem import Problem
from exactmdp.progress import checkpoint
from exactmdp.solvers.low_rank import Line
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.tangents import Basepoint, Sides, Slopes, Tangent


class Differentiator:
    """At a point inside the domain, for a problem that optimises or has a policy for each step."""

    def __init__(self, problem: Problem, point: Point) -> None:
        self.problem, self.point = problem, point
        self._lines: dict[str, Line | None] = {}
        self.numeric = numeric = problem.substituted(point)
        self.best = best = numeric.optimised() if problem.policy is None else numeric.evaluated()
        self.base = Basepoint(
            problem.model, point, numeric.model, best, problem.direction, problem.policy
        )

    def solved_with(self, name: str, value: fmpq) -> tuple[Problem, Outcome]:
        """With one parameter at another value. Of the outcome, only the quantities are sure."""
        model, point = self.problem.model, {**self.point, name: value}
        if (line := self.quick_line(name)) is None or name in names_in(
            model.start.entries if model.start else ()
        ):
            numeric = self.problem.substituted(point)
            return numeric, numeric.outcome()
        if self.segment(name).holds(value) and all(value_at(x, point) >= 0 for x in line.margins):
            return self.numeric, Outcome(line.values(point), choices=self.best.choices)
        substituted_assumptions(model.assumptions, point)
        along = replace(self.numeric.model, kernel=self._tangent(name).kernel)
        numeric = replace(self.numeric, model=along).substituted({name: value})
        search = Search(numeric.direction, start=self.base.choices)
        return numeric, numeric.criterion.optimise(numeric.working_model, search)

    def _tangent(self, name: str) -> Tangent:
        return self.base.once(Tangent, name)

    def quick_line(self, name: str) -> Line | None:
        if name not in self._lines:
            self._lines[name] = self.problem.criterion.line_along(self._tangent(name))
        return self._lines[name]

    def _others(self, name: str) -> Point:
        return {other: value for other, value in self.point.items() if other != name}

    def line(self, name: str) -> IntervalSearch | None:
        """The problem with only `name` free, or `None` if nothing then depends on it."""
        problem = self.problem.substituted(self._others(name))
        return IntervalSearch(problem) if problem.names else None

    def segment(self, name: str) -> Interval:
        """How far `name` can move, alone, within the domain."""
        own = (c for c in self.problem.domain.constraints if name in c.names)
        domain = Domain(c.substituted(self._others(name)) for c in own)
        return next(part for part in segments(domain, name) if part.holds(self.point[name]))

    def sides(self, name: str) -> Sides:
        checkpoint(f"differentiating by {name}")
        found = self.problem.criterion.slopes(self._tangent(name))
        return found or (self._from_formulas(name, -1), self._from_formulas(name, 1))

    def slopes_at(self, name: str, states: Indices) -> Vector | None:
        return self.problem.criterion.slopes_at(self._tangent(name), states)

    def stationary_slopes(self, name: str) -> Vector:
        """For the chain of the optimal policy."""
        model, base = self.problem.model, self.base
        steps = replace(base, symbolic=replace(model, kernel=model.uniformised.kernel))
        change = Tangent(steps, name).transitions.take(base.choices)
        change = change.scaled(model.uniformised.rate / base.numeric.uniformised.rate)
        return self.base.long_run.stationary_slopes(change)

    def _from_formulas(self, name: str, side: int) -> Slopes:
        line, here, segment = self.line(name), {name: self.point[name]}, self.segment(name)
        end = segment.high if side > 0 else segment.low
        quantities = self.problem.criterion.quantities
        if same_end(end, here[name]):  # the domain has nothing on this side
            return dict.fromkeys(quantities, vectors.filled(len(self.best.values), math.nan))
        beside = self.best if line is None else line.stretch_beside(here[name], side, end)[1]

        def slope(formula: Scalar | float, value: Number) -> Number:
            if isinstance(formula, float) or value_at(formula, here) != value:
                return math.nan  # infinite, or a jump
            return value_at(derivative(formula, name), here)

        return {
            quantity: vectors.vector(
                map(slope, beside.quantity(quantity), self.best.quantity(quantity))
            )
            for quantity in quantities
        }
