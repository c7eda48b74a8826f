"""A linear system through time: x(n + 1) = M x(n) + r, or dx/dt = M x + r.

A time that is a name gives formulas. A number of steps gives exact numbers. A continuous time gives
exact forms for a small system, and otherwise numbers that are known by their enclosures.
"""

from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra import constants
from exactmdp.algebra.analytic import Analytic, Enclosed
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.printing import short_text
from exactmdp.arrays import graphs, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, TooLargeError
from exactmdp.linear.closed_forms import closed_forms
from exactmdp.linear.exponentials import Exponential, with_source
from exactmdp.markov.chain_matrices import matrix_power
from exactmdp.progress import checkpoint

MAX_FORMULA_STATES, MAX_PARAMETRIC_STATES = 100, 24
_LARGEST_EXACT, _EXACT_BITS = 24, 2500
"""The most states, and their number squared times the bits of a rate, for an exact form."""


def checked_time(time: Scalar, is_continuous: bool) -> Scalar:
    is_whole = isinstance(time, fmpq) and time.q == 1
    if constants.known_sign(time) == -1 or (
        constants.is_number(time) and not (is_continuous or is_whole)
    ):
        wanted = (
            "a time must be 0 or more"
            if is_continuous
            else "the number of steps must be 0, 1, 2, ..."
        )
        raise ExactMDPError(
            f"{wanted}, or a name such as {'t' if is_continuous else 'n'}, not {short_text(time)}"
        )
    return time


def evolved(
    matrix: Sparse,
    start: Vector,
    time: Scalar,
    is_continuous: bool,
    domain: Domain,
    source: Vector | None = None,
) -> Vector:
    """x at that time, from x(0) = `start`, which may be a matrix."""
    if not checked_time(time, is_continuous):
        return start
    if source is not None and not source.any():
        source = None
    # Whatever nothing flows into stays 0, and need not be part of the system.
    felt = np.asarray(vectors.nonzero(start).reshape(len(start), -1).any(axis=1))
    felt = felt if source is None else felt | vectors.nonzero(source)
    members, result = (
        np.flatnonzero(graphs.reachable(matrix.columns, matrix.rows, felt)),
        start.copy(),
    )
    if len(members):
        own = (
            matrix.exactly().within(members),
            start[members],
            None if source is None else source[members],
        )
        result[members] = _evolved(*own, time, is_continuous, domain)
    return result


def _evolved(
    matrix: Sparse,
    start: Vector,
    source: Vector | None,
    time: Scalar,
    is_continuous: bool,
    domain: Domain,
) -> Vector:
    size, is_number = matrix.height, constants.is_number(time)
    whole = (matrix, start) if source is None else with_source(matrix, start, source, is_continuous)
    if is_number and not is_continuous:
        return _after_steps(*whole, int(constants.floor(time)))[:size]
    has_parameters = any(map(vectors.has_parameters, (whole[0].entries, start)))
    if is_number and not has_parameters:
        formulas = closed_forms(*whole, time, True, domain)[:size] if _is_small(*whole) else None
        return enclosed(matrix, start, source, time, formulas)
    is_numeric = vectors.is_numeric(whole[0].entries)
    if size > (most := MAX_FORMULA_STATES if is_numeric else MAX_PARAMETRIC_STATES):
        raise TooLargeError(
            f"formulas in time are found for up to {most} states"
            f"{' with parameters' * (not is_numeric)}, not {size:,}; "
            "give the time and the parameters values"
        )
    return closed_forms(*whole, time, is_continuous, domain)[:size]


def _is_small(matrix: Sparse, start: Vector) -> bool:
    if matrix.height > _LARGEST_EXACT or any(isinstance(x, Analytic) for x in start.flat):
        return False
    bits = max((x.height_bits() if isinstance(x, fmpq) else 100 for x in matrix.entries), default=0)
    return matrix.height**2 * bits <= _EXACT_BITS * (4 if bits < 20 else 1)


def enclosed(
    matrix: Sparse,
    start: Vector,
    source: Vector | None,
    time: Scalar,
    formulas: Vector | None = None,
) -> Vector:
    """In continuous time, with no parameters. An entry whose formula is a scalar is that scalar."""
    balls, width = Exponential(matrix, start, time, source), start.size // len(start)
    is_still = np.diff(matrix.starts) == 0

    def entry(index: int) -> Any:
        state, formula = index // width, None if formulas is None else formulas.flat[index]
        if is_still[state]:
            return start.flat[index] + (0 if source is None else source[state] * time)
        return formula if isinstance(formula, Scalar) else Enclosed(balls, index, formula)

    return vectors.vector(map(entry, range(start.size))).reshape(start.shape)


def _after_steps(matrix: Sparse, start: Vector, steps: int) -> Vector:
    if start.ndim > 1 or steps * len(matrix.entries) > 20 * matrix.height**3:
        return Sparse.from_dense(matrix_power(matrix.dense(), steps)).dot(start)
    for step in range(steps):
        checkpoint("step", step, steps)
        start = matrix.dot(start)
    return start
