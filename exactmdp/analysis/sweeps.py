"""Values on a grid of parameter values."""

from __future__ import annotations

import math
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.extended import extended_at
from exactmdp.algebra.rationals import to_float
from exactmdp.algebra.scalars import Point
from exactmdp.analysis.results import checked_quantity
from exactmdp.arrays import vectors
from exactmdp.arrays.vectors import Floats, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.targets import TargetCriterion
from exactmdp.errors import ExactMDPError, TooLargeError, quoted
from exactmdp.model.display import Displayed
from exactmdp.model.mdp import MDP
from exactmdp.model.parameters import one_or_many
from exactmdp.model.views import converted
from exactmdp.parametric.partitioning import partition_of
from exactmdp.parametric.regions import Partition
from exactmdp.problem import Problem, refuse_goal_of_policy
from exactmdp.progress import checkpoint, seconds_left
from exactmdp.progress import time_limit as limited

MAX_ENTRIES = 50_000_000
_BATCHES = 64


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Displayed):
    """Arrays have an axis for each parameter, in the grid's order, and a last one for the states.

    A point where the problem has no answer, such as one with a negative probability, holds `nan`.
    """

    _axes: Mapping[str, list[fmpq]]
    states: tuple[Any, ...]
    _values: Vector
    notes: tuple[str, ...] = ()

    @property
    def axes(self) -> dict[str, list[Any]]:
        return {name: [converted(x, {}) for x in axis] for name, axis in self._axes.items()}

    @property
    def exact(self) -> Vector:
        """An array of sympy numbers."""
        flat = vectors.mapped(lambda value: converted(value, {}), self._values.ravel())
        return flat.reshape(self._values.shape)

    @property
    def floats(self) -> Floats:
        """The exact values, each rounded once."""
        flat = vectors.mapped(
            lambda v: v if isinstance(v, float) else to_float(v), self._values.ravel(), float
        )
        return flat.reshape(self._values.shape)

    def rows(self) -> list[tuple[Any, ...]]:
        """For each point, its parameter values and then its value at each state."""
        values = self.exact.reshape(-1, len(self.states))
        return [(*point, *row) for point, row in zip(product(*self.axes.values()), values)]

    def __repr__(self) -> str:
        return f"<Sweep over {', '.join(self._axes)}: shape {self._values.shape}>"


def _solve_batch(problem: Problem, quantity: str, points: list[Point]) -> list[Vector]:
    rows: list[Vector] = []
    for point in points:
        checkpoint("solving at point", len(rows), len(points))
        try:
            outcome = partition_of(problem.substituted(point)).cells[0].outcome
            rows.append(getattr(outcome, quantity))
        except TooLargeError:
            raise
        except ExactMDPError:
            rows.append(vectors.filled(problem.model.kernel.size, math.nan))
    return rows


def _read_axes(problem: Problem, grid: Any) -> dict[str, list[fmpq]]:
    if not isinstance(grid, Mapping):
        raise ExactMDPError(
            f"give the grid as a mapping such as {{'p': ['1/4', '1/2']}}, not {quoted(grid)}"
        )
    axes: dict[str, list[Any]] = {}
    for key, axis in grid.items():
        if str(key) in axes:
            raise ExactMDPError(f"the grid has {key} twice")
        axes[str(key)] = [problem.read_values({key: x})[0][str(key)] for x in one_or_many(axis)]
        if not axes[str(key)] or not all(isinstance(x, fmpq) for x in axes[str(key)]):
            raise ExactMDPError(f"the grid needs one or more numbers for {key}")
    problem.read_point({name: axis[0] for name, axis in axes.items()})
    if math.prod(map(len, axes.values())) * problem.model.kernel.size > MAX_ENTRIES:
        raise TooLargeError(f"the grid is past the limit of {MAX_ENTRIES:,} values")
    return axes


def sweep_problem(
    problem: Problem,
    grid: Any,
    quantity: str,
    executor: Executor | None,
    known: Partition | None = None,
) -> Sweep:
    """Points that `known` covers come from its formulas, and the others are solved afresh."""
    axes, size = _read_axes(problem, grid), problem.model.kernel.size
    points: list[Point] = [dict(zip(axes, numbers)) for numbers in product(*axes.values())]
    table = vectors.filled((len(points), size))
    unsolved = []
    for index, point in enumerate(points):
        checkpoint("evaluating at point", index, len(points))
        cells = known.cells if known is not None and problem.domain.contains(point) else ()
        cell = next((cell for cell in cells if cell.region.contains(point)), None)
        if cell is None:
            unsolved.append(index)
        else:
            table[index] = [extended_at(value, point) for value in getattr(cell.outcome, quantity)]
    count = min(len(unsolved), 1 if executor is None else _BATCHES)
    batches = [unsolved[offset::count] for offset in range(count)]
    work = partial(_solve_batch, problem, quantity)
    jobs = [[points[index] for index in batch] for batch in batches]
    wait = None if (left := seconds_left()) == math.inf else left
    try:
        results = map(work, jobs) if executor is None else executor.map(work, jobs, timeout=wait)
        for batch, rows in zip(batches, results):
            table[batch] = np.array(rows, dtype=object)
    except TimeoutError:
        checkpoint()
        raise
    shape = *map(len, axes.values()), size
    return Sweep(axes, tuple(problem.model.states), table.reshape(shape), problem.model.notes)


def sweep(
    model: MDP,
    criterion: Criterion,
    grid: Mapping[Any, Any],
    quantity: str = "values",
    *,
    policy: Any = None,
    goal: str | None = None,
    executor: Executor | None = None,
    time_limit: float | None = None,
) -> Sweep:
    """Solve, or evaluate `policy`, at every point of a grid. No closed form is needed."""
    problem = Problem.to_solve(model, criterion, goal)
    if policy is not None:
        refuse_goal_of_policy(goal)
        problem = problem.with_policy(policy)
    if isinstance(criterion, TargetCriterion):
        criterion.goal(problem.model)  # a misspelt target is an error, not a grid of nan
    with limited(time_limit):
        return sweep_problem(problem, grid, checked_quantity(criterion, quantity), executor)
