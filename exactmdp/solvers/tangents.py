"""What a criterion needs in order to differentiate its values at a point.

Differentiating a criterion's equations gives the same equations with other rewards, so numeric
solves are enough. Where actions tie, the slope to one side is the best such value among the tied
actions (Danskin's theorem).
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from flint import fmpq

from exactmdp.algebra.scalars import Point, Scalar, derivative, value_at
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.markov.long_run import LongRun
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule
from exactmdp.solvers.outcomes import Outcome, Search

T = TypeVar("T")
Slopes: TypeAlias = Mapping[str, Vector]
"""For each of the criterion's quantities; `nan` where there is none."""
Sides: TypeAlias = tuple[Slopes, Slopes]
"""The slopes to the left and to the right."""


@dataclass(eq=False)
class Basepoint:
    """A problem with parameters, solved at one point."""

    symbolic: Definition
    point: Point
    numeric: Definition
    best: Outcome
    direction: int
    policy: Schedule | None
    """A policy for each step, with its parameters; or `None` if `best` is the optimum."""
    _known: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    @property
    def choices(self) -> Indices:
        return self.best.choices[0] if self.best.choices else self.numeric.kernel.choice_starts[:-1]

    @property
    def has_ties(self) -> bool:
        return any(mask.sum() > self.numeric.kernel.size for mask in self.best.tied)

    @cached_property
    def long_run(self) -> LongRun:
        return LongRun(self.numeric.uniformised.kernel.following(self.choices).transitions)

    def value(self, formula: Scalar) -> fmpq:
        return value_at(formula, self.point)

    def once(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(self, *arguments)`, kept so that it serves every parameter."""
        if (key := (function, *arguments)) not in self._known:
            self._known[key] = function(self, *arguments)
        result: T = self._known[key]
        return result


class Tangent:
    """How the model's numbers change with one parameter."""

    def __init__(self, base: Basepoint, name: str) -> None:
        self.base, self.name = base, name

    @cached_property
    def transitions(self) -> Sparse:
        own = self.base.symbolic.kernel.transitions
        changes = vectors.mapped(self.slope, own.entries)
        return own.with_entries(changes).keeping(vectors.nonzero(changes))

    @cached_property
    def rewards(self) -> Vector:
        return vectors.mapped(self.slope, self.base.symbolic.kernel.rewards)

    def slope(self, formula: Scalar) -> fmpq:
        return self.base.value(derivative(formula, self.name))

    def q_slopes(self, values: Vector, discount: Scalar) -> Vector:
        """The slope of r + γ P V for each choice, if V stood still at `values`."""
        result: Vector = self.rewards + self.transitions.dot(values) * self.base.value(discount)
        if rate := self.slope(discount):
            result = result + self.base.numeric.kernel.transitions.dot(values) * rate
        return result

    def sides(self, best_slopes: Callable[[Search], Vector]) -> Sides:
        """From a function that finds the largest or smallest slopes among the tied actions."""
        base = self.base
        right = {"values": best_slopes(Search(base.direction, start=base.choices))}
        if not base.has_ties:
            return right, right
        return {"values": best_slopes(Search(-base.direction, start=base.choices))}, right
