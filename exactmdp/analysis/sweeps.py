"""Values on a grid of parameter values."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactmdp.algebra.constants import constants_in, is_number
from exactmdp.algebra.extended import extended_at
from exactmdp.algebra.scalars import Point, Scalar
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.analysis.answers import partition_of
from exactmdp.arrays import vectors
from exactmdp.arrays.deferred import exactly, recipe_in
from exactmdp.arrays.digits import to_floats
from exactmdp.arrays.types import Vector
from exactmdp.criteria.base import Criterion
from exactmdp.errors import ExactMDPError, TooLargeError, UndecidedError, listed, quoted
from exactmdp.lazy import sympy
from exactmdp.model.display import Facade
from exactmdp.model.mdp import MDP
from exactmdp.model.parameters import one_or_many
from exactmdp.parametric.regions import Partition
from exactmdp.problem import Problem
from exactmdp.progress import checkpoint, seconds_left
from exactmdp.progress import time_limit as limited
from exactmdp.typing import Goal, MappingLike, NumberLike, PolicyLike, Quantity, State

MAX_ENTRIES = 50_000_000
_BATCHES = 64
_LONG_BITS = 30_000


@dataclass(frozen=True, eq=False)
class Grid:
    axes: Mapping[str, list[Scalar]]
    states: tuple[Any, ...]
    values: Vector
    """Point by point, and state by state."""
    notes: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return *map(len, self.axes.values()), len(self.states)


class Sweep(Facade[Grid]):
    """Values on a grid, as `sweep` returns them.

    Arrays have an axis for each parameter, in the grid's order, and a last one for the states. A
    point where the problem has no answer, such as one with a negative probability, holds `nan`.

    Examples
    --------
    >>> import exactmdp as em
    >>> table = em.sweep(em.examples.weather("a"), em.Average(), {"a": [0, "1/5", 2]})
    >>> table.floats[:, 0].round(3).tolist()
    [1.0, 0.667, nan]
    """

    @property
    def axes(self) -> dict[str, list[sympy.Expr]]:
        """Each parameter's values."""
        return {name: [to_sympy(x, {}) for x in axis] for name, axis in self._record.axes.items()}

    @property
    def states(self) -> tuple[State, ...]:
        """The states, along the last axis."""
        return self._record.states

    @property
    def exact(self) -> NDArray[np.object_]:
        """The values, as sympy numbers."""
        grid = self._record
        return vectors.mapped(lambda value: to_sympy(value, {}), grid.values).reshape(grid.shape)

    @property
    def floats(self) -> NDArray[np.float64]:
        """The values, as floats."""
        return to_floats(self._record.values).reshape(self._record.shape)

    @property
    def notes(self) -> tuple[str, ...]:
        """The model's notes."""
        return self._record.notes

    def rows(self) -> list[tuple[sympy.Expr, ...]]:
        """List each point's parameter values, followed by its value at each state.

        Returns
        -------
        list of tuple

        Examples
        --------
        >>> import exactmdp as em
        >>> table = em.sweep(em.examples.weather("a"), em.Average(), {"a": [0, "1/5", 2]})
        >>> table.rows()
        [(0, 1, 1), (1/5, 2/3, 2/3), (2, nan, nan)]
        """
        values = self.exact.reshape(-1, len(self.states))
        return [(*point, *row) for point, row in zip(product(*self.axes.values()), values)]

    def __repr__(self) -> str:
        return f"<Sweep over {', '.join(self._record.axes)}: shape {self._record.shape}>"


def _solve_batch(problem: Problem, quantity: str, points: list[Point]) -> list[Vector]:
    rows: list[Vector] = []
    for point in points:
        checkpoint("solving at point", len(rows), len(points))
        try:
            outcome = partition_of(problem.substituted(point)).cells[0].outcome
            values = outcome.quantity(quantity)
            # A deferred row holds on to its whole model, so short values are found now.
            is_long = (recipe := recipe_in(values)) and (
                recipe.length > _LONG_BITS or not recipe.is_rational
            )
            rows.append(values if is_long else exactly(values))
        except (TooLargeError, UndecidedError):
            raise
        except ExactMDPError:
            rows.append(vectors.filled(problem.model.kernel.size, math.nan))
    return rows


def _read_axes(problem: Problem, grid: Any) -> dict[str, list[Scalar]]:
    if not isinstance(grid, Mapping):
        raise ExactMDPError(
            f"give the grid as a mapping such as {{'p': ['1/4', '1/2']}}, not {quoted(grid)}"
        )
    axes: dict[str, list[Any]] = {}
    for key, axis in grid.items():
        if str(key) in axes:
            raise ExactMDPError(f"the grid has {key} twice")
        axes[str(key)] = [problem.read_values({key: x})[0][str(key)] for x in one_or_many(axis)]
        if not axes[str(key)] or not all(map(is_number, axes[str(key)])):
            raise ExactMDPError(f"the grid needs one or more numbers for {key}")
    if missing := [name for name in problem.names if name not in axes]:
        raise ExactMDPError(f"give a number for {listed(missing)} too")
    if math.prod(map(len, axes.values())) * problem.model.kernel.size > MAX_ENTRIES:
        raise TooLargeError(f"the grid is past the limit of {MAX_ENTRIES:,} values")
    return axes


def tabulate(
    problem: Problem,
    grid: Any,
    quantity: str,
    executor: Executor | None,
    known: Partition | None = None,
) -> Grid:
    """Points that `known` covers come from its formulas, and the others are solved afresh."""
    quantity = problem.criterion.quantity_named(quantity)
    problem.criterion.validate(problem.model)  # a misspelt target is an error, not a grid of nan
    axes = _read_axes(problem, grid)
    points: list[Any] = [dict(zip(axes, numbers)) for numbers in product(*axes.values())]
    rows = [vectors.filled(0)] * len(points)
    unsolved = []
    for index, point in enumerate(points):
        checkpoint("evaluating at point", index, len(points))
        is_inside = known and not constants_in(point.values()) and problem.domain.contains(point)
        cells = known.cells if known and is_inside else ()
        cell = next((cell for cell in cells if cell.region.contains(point)), None)
        if cell is None:
            unsolved.append(index)
        else:
            rows[index] = vectors.vector(
                extended_at(x, point) for x in cell.outcome.quantity(quantity)
            )
    count = min(len(unsolved), 1 if executor is None else _BATCHES)
    batches = [unsolved[offset::count] for offset in range(count)]
    work = partial(_solve_batch, problem, quantity)
    jobs = [[points[index] for index in batch] for batch in batches]
    wait = None if (left := seconds_left()) == math.inf else left
    try:
        results = map(work, jobs) if executor is None else executor.map(work, jobs, timeout=wait)
        for index, row in zip(chain(*batches), chain.from_iterable(results)):
            rows[index] = row
    except TimeoutError:
        checkpoint()
        raise
    return Grid(axes, tuple(problem.model.states), np.concatenate(rows), problem.model.notes)


def sweep(
    model: MDP,
    criterion: Criterion,
    grid: MappingLike[NumberLike | Iterable[NumberLike]],
    quantity: Quantity = "values",
    *,
    policy: PolicyLike = None,
    goal: Goal | None = None,
    executor: Executor | None = None,
    time_limit: float | None = None,
) -> Sweep:
    """Solve at every point of a grid. No closed form is needed.

    Parameters
    ----------
    model, criterion, goal
        As for `solve`.
    grid : mapping
        The numbers to try for each free parameter.
    quantity : {"values", "gain", "bias"}, default "values"
        Which of the result's numbers.
    policy : PolicyLike, optional
        Evaluate this policy in place of optimising.
    executor : concurrent.futures.Executor, optional
        To share the solves among processes.
    time_limit : float, optional
        In seconds.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> import exactmdp as em
    >>> print(em.sweep(em.examples.repair(p_e="p"), em.Average(), {"p": ["1/10", "1/2"]}))
    p     good             belt             engine
    ----  ---------------  ---------------  ---------------
    1/10  25/11 (2.27273)  25/11 (2.27273)  25/11 (2.27273)
    1/2   0                0                0
    """
    problem = Problem.to_solve_or_evaluate(model, criterion, goal, policy)
    with limited(time_limit):
        return Sweep(tabulate(problem, grid, quantity, executor))
