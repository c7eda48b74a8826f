"""Values on a grid of parameter values."""

from __future__ import annotations  # so that a signature can be read without pandas

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas
lazy import sympy

from exactmdp.algebra.constants import constants_in, is_number
from exactmdp.algebra.extended import extended_at
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.analysis.batches import Solved, first_choices, solve_at
from exactmdp.arrays import vectors
from exactmdp.arrays.digits import to_floats
from exactmdp.arrays.types import Indices, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.errors import (
    ExactMDPError,
    TooLargeError,
    counted,
    listed,
    located,
    quoted,
    require_package,
    unknown_name,
)
from exactmdp.model.containers import is_frame
from exactmdp.model.definition import Definition
from exactmdp.model.display import Facade
from exactmdp.model.mdp import MDP, with_free
from exactmdp.model.parameters import one_or_many
from exactmdp.parametric.regions import Partition
from exactmdp.problem import Problem
from exactmdp.progress import checkpoint, shared_out
from exactmdp.progress import time_limit as limited
from exactmdp.typing import (
    Goal,
    GridLike,
    Nature,
    PolicyLike,
    Quantity,
    State,
)

MAX_ENTRIES = 50_000_000
_BATCHES = 64


@dataclass(frozen=True, eq=False)
class Grid:
    model: Definition
    axes: Mapping[str, list[Scalar]]
    is_list: bool
    """Whether the axes run side by side, and not across each other."""
    values: Vector
    """Point by point, and state by state."""
    choices: Indices
    """Likewise the first optimal choice, or -1."""
    notes: tuple[str, ...]

    @property
    def states(self) -> tuple[Any, ...]:
        return tuple(self.model.states)

    @property
    def shape(self) -> tuple[int, ...]:
        lengths = [*map(len, self.axes.values())]
        return *(lengths[:1] if self.is_list else lengths), len(self.model.states)

    @property
    def has_actions(self) -> bool:
        return not self.model.kernel.is_chain and bool((self.choices >= 0).any())

    @property
    def actions(self) -> Vector:
        return np.concatenate([self.model.actions, vectors.filled(1, None)])[self.choices]

    def points(self) -> list[tuple[Scalar, ...]]:
        return _points(self.axes, self.is_list)


def _points(axes: Mapping[str, Sequence[Any]], is_list: bool) -> list[tuple[Any, ...]]:
    return [*(zip(*axes.values()) if is_list else product(*axes.values()))]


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
    def actions(self) -> NDArray[np.object_]:
        """An optimal action for each entry, or `None`. With a horizon it is the first."""
        return self._record.actions.reshape(self._record.shape)

    def to_frame(self, exact: bool = False) -> pandas.DataFrame:
        """Give a pandas DataFrame with a row for each point and state.

        Parameters
        ----------
        exact : bool, default False
            Whether the numbers are sympy's, and not floats.

        Returns
        -------
        pandas.DataFrame
            With a column for each parameter, `state` and `value`; and `action`, if one is chosen.

        Examples
        --------
        >>> import exactmdp as em
        >>> found = em.sweep(em.examples.repair(p_e="p"), em.Average(), [{"p": "1/4"}])
        >>> found.to_frame(exact=True).iloc[2].tolist()
        [1/4, 'engine', 6/5, 'repair']
        """
        require_package("pandas")
        grid = self._record
        shown = partial(vectors.mapped, partial(to_sympy, symbols={})) if exact else vectors.floats
        states, points = vectors.vector(grid.states), grid.points()
        columns = [shown(vectors.vector(axis)).repeat(len(states)) for axis in zip(*points)]
        columns += [np.tile(states, len(points)), (self.exact if exact else self.floats).ravel()]
        columns += [grid.actions] * grid.has_actions
        frame = pandas.DataFrame(dict(enumerate(columns)))
        frame.columns = [*grid.axes, "state", "value", "action"][: len(columns)]
        return frame

    @property
    def notes(self) -> tuple[str, ...]:
        """Whatever qualifies the answer."""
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
        return [
            (*point, *row) for point, row in zip(_points(self.axes, self._record.is_list), values)
        ]

    def __repr__(self) -> str:
        return f"<Sweep over {', '.join(self._record.axes)}: shape {self._record.shape}>"


def _read_axes(problem: Problem, grid: Any) -> tuple[dict[str, list[Scalar]], bool]:
    columns, is_list = columns_of(grid)
    known = sorted({*problem.names, *problem.model.all_parameters, *problem.model.usual})
    axes: dict[str, list[Scalar]] = {}
    for name, column in columns.items():
        if name not in known:
            raise ExactMDPError(unknown_name("parameter", name, known))
        with located(f"the value of {name}"):
            axes[name] = [read_scalar(x, {}) for x in column]
        if not axes[name] or not all(map(is_number, axes[name])):
            raise ExactMDPError(f"the grid needs one or more numbers for {name}")
    if missing := [name for name in problem.names if name not in axes]:
        raise ExactMDPError(f"give a number for {listed(missing)} too")
    count = (max if is_list else math.prod)([*map(len, axes.values())] or [1])
    if count * problem.model.kernel.size > MAX_ENTRIES:
        raise TooLargeError(f"the grid is past the limit of {MAX_ENTRIES:,} values")
    return axes, is_list


def columns_of(grid: Any) -> tuple[dict[str, list[Any]], bool]:
    """Each parameter's values as they were given, and whether they are a list of points."""
    is_list = not isinstance(grid, Mapping)
    if is_frame(grid):
        pairs = [(name, grid.iloc[:, place]) for place, name in enumerate(grid.columns)]
    elif not is_list:
        pairs = list(grid.items())
    else:
        rows = one_or_many(grid)
        if not rows or not all(
            isinstance(row, Mapping) and row.keys() == rows[0].keys() for row in rows
        ):
            raise ExactMDPError(
                "give a grid such as {'p': ['1/4', '1/2']}, or a list of points that all have the "
                f"same parameters, such as [{{'p': '1/4'}}], not {quoted(grid)}"
            )
        pairs = [(name, [row[name] for row in rows]) for name in rows[0]]
    columns = {str(name): one_or_many(column) for name, column in pairs}
    if len(columns) < len(pairs):
        raise ExactMDPError(
            f"the grid has {Counter(str(n) for n, _ in pairs).most_common(1)[0][0]} twice"
        )
    return columns, is_list and bool(columns)


def _covered(
    problem: Problem, known: Partition, quantity: str, points: Iterable[Any]
) -> Iterator[Solved]:
    """The points that the formulas of some piece serve."""
    for place, point in enumerate(points):
        checkpoint("evaluating at point", place)
        is_inside = not constants_in(point.values()) and problem.domain.contains(point)
        if cell := next((c for c in known.cells if is_inside and c.region.contains(point)), None):
            values = vectors.vector(extended_at(x, point) for x in cell.outcome.quantity(quantity))
            yield Solved(np.array([place]), values, first_choices(problem, cell.outcome))


def tabulate(
    problem: Problem, grid: Any, quantity: str, executor: Any, known: Partition | None = None
) -> Grid:
    """Points that `known` covers come from its formulas, and the others are solved afresh."""
    quantity = problem.criterion.quantity_named(quantity)
    problem.criterion.validate(problem.model)  # a misspelt target is an error, not a grid of nan
    axes, is_list = _read_axes(problem, grid)
    points, size = _points(axes, is_list), problem.model.kernel.size
    columns = dict(zip(axes, map(vectors.vector, zip(*points))))
    named = (dict(zip(axes, point)) for point in points)
    rows = [*_covered(problem, known, quantity, named)] if known else []
    left = np.setdiff1d(np.arange(len(points)), [own.places[0] for own in rows])
    count = 1 if executor is None else _BATCHES
    batches = [own for own in np.array_split(left, count) if len(own)]
    jobs = [{name: column[own] for name, column in columns.items()} for own in batches]
    results = shared_out(executor, partial(solve_at, problem, quantity), jobs)
    rows += [
        row._replace(places=own[row.places])
        for own, found in zip(batches, results)
        for row in found
    ]
    solved = np.concatenate([left[:0], *(own.places for own in rows)])
    sources = np.full(len(points), len(solved))
    sources[solved] = np.arange(len(solved))
    order = (sources[:, None] * size + np.arange(size)).ravel()
    values = np.concatenate([*(own.values for own in rows), vectors.filled(size, math.nan)])
    choices = np.concatenate([*(own.choices for own in rows), np.full(size, -1)])
    notes = problem.model.notes
    if missed := len(points) - len(solved):
        notes += (f"There is no answer at {counted(missed, 'point')}, shown as nan.",)
    return Grid(problem.model, axes, is_list, values[order], choices[order], notes)


def sweep(
    model: MDP,
    criterion: Criterion,
    grid: GridLike,
    quantity: Quantity = "values",
    *,
    policy: PolicyLike = None,
    goal: Goal | None = None,
    nature: Nature = "worst",
    executor: Executor | None = None,
    time_limit: float | None = None,
) -> Sweep:
    """Solve at every point of a grid. No closed form is needed.

    Parameters
    ----------
    model, criterion, goal, nature
        As for `solve`. A parameter that has a value is freed if the grid names it.
    grid : mapping, list of mappings, or DataFrame
        The numbers to try for each parameter, in all combinations. Or a list of points, such as
        the draws of a probabilistic sensitivity analysis.
    quantity : {"values", "gain", "bias"}, default "values"
        Which of the result's numbers.
    policy : PolicyLike, optional
        Evaluate this policy in place of optimising.
    executor : concurrent.futures.Executor, optional
        To share the solves among processes; or a Dask client.
    time_limit : float, optional
        In seconds.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> import exactmdp as em
    >>> print(em.sweep(em.examples.repair(p_e="p"), em.Average(), {"p": ["1/10", "1/2"]}))
    p     good                   belt                   engine
    ----  ---------------------  ---------------------  -----------------------
    1/10  25/11 (2.27273), wait  25/11 (2.27273), wait  25/11 (2.27273), repair
    1/2   0, wait                0, wait                0, wait
    """
    with limited(time_limit):
        grid = grid if isinstance(grid, Mapping) or is_frame(grid) else one_or_many(grid)
        freed = with_free(model, columns_of(grid)[0])
        problem = Problem.to_solve_or_evaluate(freed, criterion, goal, policy, nature)
        return Sweep(tabulate(problem, grid, quantity, executor))
