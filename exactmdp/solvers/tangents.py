"""What a criterion needs in order to differentiate its values at a point.

Differentiating a criterion's equations gives the same equations with other rewards, so numeric
solves are enough. Where actions tie, the slope to one side is the best such value among the tied
actions (Danskin's theorem).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.scalars import Point, RationalFunction, Scalar, derivative, value_at
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.long_run import LongRun
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import substituted_vector
from exactmdp.model.policies import Schedule
from exactmdp.solvers.outcomes import Outcome, Search

type Slopes = Mapping[str, Vector]
"""For each of the criterion's quantities; `nan` where there is none."""
type Sides = tuple[Slopes, Slopes]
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

    def once[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(self, *arguments)`, kept so that it serves every parameter."""
        if (key := (function, *arguments)) not in self._known:
            self._known[key] = function(self, *arguments)
        result: T = self._known[key]
        return result


def _places(base: Basepoint, part: str) -> dict[str, Indices]:
    """For each parameter, the transitions or the rewards that hold it."""
    kernel = base.symbolic.kernel
    entries = kernel.rewards if part == "rewards" else kernel.transitions.entries
    found: dict[str, list[int]] = {name: [] for name in base.point}
    for place, entry in enumerate(entries.tolist()):
        for name in entry.names if isinstance(entry, RationalFunction) else ():
            found[name].append(place)
    return {name: np.array(places, dtype=np.intp) for name, places in found.items()}


class Tangent:
    """How the model's numbers change with one parameter."""

    def __init__(self, base: Basepoint, name: str) -> None:
        self.base, self.name = base, name

    @cached_property
    def _branches(self) -> Indices:
        return self.base.once(_places, "transitions")[self.name]

    @cached_property
    def _paying(self) -> Indices:
        return self.base.once(_places, "rewards")[self.name]

    @cached_property
    def choices(self) -> Indices:
        """Those whose row or reward holds the parameter."""
        return np.union1d(self.base.symbolic.kernel.transitions.rows[self._branches], self._paying)

    @cached_property
    def kernel(self) -> Kernel:
        """With only this parameter free."""
        whole, numeric = self.base.symbolic.kernel, self.base.numeric.kernel.exact
        others = {name: x for name, x in self.base.point.items() if name != self.name}
        entries, rewards = numeric.transitions.entries.copy(), numeric.rewards.copy()
        entries[self._branches] = substituted_vector(
            whole.transitions.entries[self._branches], others
        )
        rewards[self._paying] = substituted_vector(whole.rewards[self._paying], others)
        return Kernel(numeric.choice_starts, numeric.transitions.with_entries(entries), rewards)

    @cached_property
    def transitions(self) -> Sparse:
        own = self.base.symbolic.kernel.transitions
        own = own.keeping(vectors.marked(len(own.columns), self._branches))
        changes = vectors.mapped(self.slope, own.entries)
        return own.with_entries(changes).keeping(vectors.nonzero(changes))

    @cached_property
    def rewards(self) -> Vector:
        own = self.base.symbolic.kernel.rewards
        result = vectors.filled(len(own))
        result[self._paying] = vectors.mapped(self.slope, own[self._paying])
        return result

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
