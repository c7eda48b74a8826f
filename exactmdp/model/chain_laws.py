"""What a chain does by a given time: where it is, and whether it has hit some states."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray
lazy import sympy

from exactmdp.algebra.constants import is_number, to_float
from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import Symbols, read_scalar
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.arrays import vectors
from exactmdp.arrays.deferred import deferred
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Mask, Vector
from exactmdp.errors import ExactMDPError, TooLargeError, located
from exactmdp.markov.chain_matrices import identity
from exactmdp.markov.evolution import checked_time, evolved
from exactmdp.markov.time import generator
from exactmdp.model.building import read_start
from exactmdp.model.containers import items_of
from exactmdp.model.definition import Definition
from exactmdp.model.display import Facade
from exactmdp.model.distributions import Reader, checked_substitution
from exactmdp.model.tables.frames import by_position_or_label
from exactmdp.model.views import StateValues, state_values
from exactmdp.typing import State

MAX_TRACE_ENTRIES = 5_000_000
MAX_IRRATIONAL_STEPS = 200


def read_time(model: Definition, written: Any, symbols: Symbols) -> Scalar:
    with located("time"):
        time = checked_substitution(read_scalar(written, symbols), model.fixed)
        return checked_time(time, model.is_continuous)


def motion(model: Definition) -> Sparse:
    """A chain's transition matrix, or in continuous time its generator."""
    if model.is_continuous:
        return generator(model.kernel)
    model.require_plain("this law")
    return model.require_steps("a law at a given time").kernel.transitions.exactly()


def stays(model: Definition) -> Vector:
    """The mean time from arriving in each state to leaving it; 0 where that never happens.

    In discrete time a step to the same state is an arrival too.
    """
    if not model.is_continuous:
        return model.kernel.times
    rates = generator(model.kernel)
    leaving = rates.keeping(rates.rows != rates.columns)
    return vectors.mapped(lambda rate: rate and 1 / rate, leaving.row_sums(leaving.entries))


def starting_law(model: Definition, given: Any) -> Vector:
    reader = Reader(model.fixed, model.symbols)
    if isinstance(given, str | int) and model.lookup(given) is None:
        given = model.states[model.index(given)]
    with located("start"):
        given = by_position_or_label(given, model.states)
        start = read_start(given, model.states, reader) or model.start
    if start is None:
        raise ExactMDPError("the model has no start; give one with start=, or --start")
    result: Vector = start.dense()[0]
    return result


def transition_function(model: Definition, time: Scalar) -> Vector:
    return evolved(
        motion(model), identity(model.kernel.size), time, model.is_continuous, model.domain
    )


def distribution(model: Definition, start: Vector, time: Scalar) -> Vector:
    if model.varies:
        return _staged_distributions(model, start, [time])[0]
    return evolved(motion(model).transposed(), start, time, model.is_continuous, model.domain)


def _staged_distributions(model: Definition, start: Vector, times: list[Scalar]) -> list[Vector]:
    """Of a chain that changes with the step."""
    if not all(isinstance(time, fmpq) for time in times):
        raise ExactMDPError("the model changes with the step, so give a number of steps")
    steps = [int(str(time)) for time in times]
    staged, laws = model.without_rewards().staged(max(steps)), [start]
    is_long = staged.constants and not (staged.names or vectors.has_parameters(start))
    if is_long and max(steps) > MAX_IRRATIONAL_STEPS:
        raise TooLargeError(
            f"irrational numbers that change are followed for up to {MAX_IRRATIONAL_STEPS} steps"
        )
    for step in range(max(steps)):
        arrivals = motion(staged.at_step(step)).transposed()
        laws.append(arrivals.dot(deferred(laws[-1]) if is_long else laws[-1]))
    return [laws[step] for step in steps]


def hitting_law(model: Definition, targets: Mask, time: Scalar, is_density: bool) -> Vector:
    """From each state: P(T ≤ time); or else P(T = time), or in continuous time T's density."""
    matrix, start = motion(model), vectors.indicator(targets)
    matrix, source = matrix.keeping(~targets[matrix.rows]), None
    if is_density and model.is_continuous:
        start = matrix.dot(start)
    elif not is_density and not model.is_continuous:
        source = start  # a target stays hit
    return evolved(matrix, start, time, model.is_continuous, model.domain, source)


@dataclass(frozen=True, eq=False)
class Laws:
    """A vector by state, at each of some times."""

    model: Definition
    title: str
    times: list[Scalar]
    rows: list[Vector]

    @classmethod
    def trace(cls, model: Definition, start: Vector, times: Any) -> Laws:
        points = _read_times(model, times)
        if model.varies:
            return cls(model, "Distribution", points, _staged_distributions(model, start, points))
        matrix, rows = motion(model).transposed(), [start]
        for before, time in pairwise([ZERO, *points]):
            goes_on = not model.is_continuous and is_number(time) and is_number(before)
            given = (rows[-1], time - before) if goes_on else (start, time)
            rows.append(evolved(matrix, *given, model.is_continuous, model.domain))
        return cls(model, "Distribution", points, rows[1:])

    @classmethod
    def hitting(cls, model: Definition, targets: Mask, times: Any, is_density: bool) -> Laws:
        points = _read_times(model, times)
        title = "Probability of having hit a target"
        if is_density:
            title = (
                f"{'Density' if model.is_continuous else 'Probability'} of first hitting a target"
            )
        return cls(
            model, title, points, [hitting_law(model, targets, t, is_density) for t in points]
        )


def _read_times(model: Definition, given: Any) -> list[Scalar]:
    """A whole number stands for every step up to it."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        last = read_time(model, given, {})
        if not isinstance(last, fmpq) or last.q != 1:
            raise ExactMDPError("give a whole number of steps, or a list of times")
        given = range(int(last.p) + 1)
    given = given if isinstance(given, range) else items_of(given)
    if len(given) * model.kernel.size > MAX_TRACE_ENTRIES:
        raise TooLargeError(f"the trace is past the limit of {MAX_TRACE_ENTRIES:,} probabilities")
    times = [read_time(model, time, {}) for time in given]
    if not times:
        raise ExactMDPError("give one or more times")
    return sorted(times, key=to_float) if all(map(is_number, times)) else times


class Trace(Facade[Laws]):
    """A chain's distribution at each of some times, as `trace` returns it. It prints as a table.

    Examples
    --------
    >>> import exactmdp as em
    >>> print(em.examples.weather().trace(2, start="dry"))
    Distribution
    <BLANKLINE>
    step    dry    wet
    ------  -----  -----
    0       1      0
    1       4/5    1/5
    2       18/25  7/25
    """

    @property
    def times(self) -> list[sympy.Expr]:
        """The steps or times, ascending."""
        return [to_sympy(time, {}) for time in self._record.times]

    @property
    def states(self) -> tuple[State, ...]:
        """The states, in the order of the columns."""
        return tuple(self._record.model.states)

    @property
    def distributions(self) -> list[StateValues]:
        """The distribution at each of `times`."""
        model = self._record.model
        return [state_values(model, row, model.symbols) for row in self._record.rows]

    @property
    def floats(self) -> NDArray[np.float64]:
        """With a row for each time and a column for each state."""
        return np.array([*map(np.asarray, self.distributions)])

    def __repr__(self) -> str:
        return f"<Trace of {len(self.states):,} states at {len(self._record.times):,} times>"
