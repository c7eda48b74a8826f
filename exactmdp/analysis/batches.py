"""Solving at many points of the parameters, as one large model of unconnected copies.

The cost of a small solve is nearly all fixed, so one solve of a thousand copies is far quicker.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.polynomials import Polynomial
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.scalars import RationalFunction, Scalar, hash_key
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.deferred import exactly, recipe_in
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.errors import ExactMDPError, TooLargeError, UndecidedError
from exactmdp.markov.kernel import Kernel
from exactmdp.model.definition import Definition
from exactmdp.problem import Problem
from exactmdp.progress import checkpoint
from exactmdp.solvers.outcomes import Outcome, Search

_STATES_AT_ONCE = 20_000
_FEWEST_COPIES, _LARGEST_COPIED = 4, 200
_LONG_BITS = 30_000


class Solved(NamedTuple):
    """Some points' values and first choices, point by point and state by state."""

    places: Indices
    values: Vector
    choices: Indices
    """-1 where there is none."""


@dataclass(frozen=True, eq=False)
class _Copies(Definition):
    original: Definition | None = None

    def select(self, names: Any) -> Mask:
        assert self.original is not None
        own = self.original.select(names)
        return np.tile(own, self.kernel.size // len(own))


def solve_at(problem: Problem, quantity: str, points: Mapping[str, Vector]) -> list[Solved]:
    """`points` has a column for each parameter. A point that the model refuses is left out."""
    count, size = len(next(iter(points.values()), [0])), problem.model.kernel.size
    groups: dict[Any, list[int]] = {}
    own = [points[name] for name in parameters_in(problem.criterion.scalars())]
    for place in range(count):
        groups.setdefault(tuple(hash_key(column[place]) for column in own), []).append(place)
    rows: list[Solved] = []
    can_copy, step = _can_copy(problem, points), max(_STATES_AT_ONCE // size, 1)
    for group in groups.values():
        for places in np.split(np.array(group), range(step, len(group), step)):
            checkpoint("solving at point", int(places[0]), count)
            together = can_copy and len(places) >= _FEWEST_COPIES
            found = _attempt(_together, problem, quantity, points, places) if together else None
            singly = (
                _attempt(_alone, problem, quantity, points, places[[i]]) for i in range(len(places))
            )
            rows += [found] if found else filter(None, singly)
    return rows


def _attempt(solve: Callable[..., Solved], *arguments: Any) -> Solved | None:
    try:
        return solve(*arguments)
    except TooLargeError, UndecidedError:
        raise
    except ExactMDPError, ZeroDivisionError:
        return None


def _can_copy(problem: Problem, points: Mapping[str, Vector]) -> bool:
    model, policy = problem.model, problem.policy
    if model.is_timed or model.varies or model.has_intervals or problem.constants:
        return False
    return (
        model.kernel.size <= _LARGEST_COPIED
        and not problem.criterion.is_formula_in_time
        and all(map(vectors.is_numeric, points.values()))
        and (policy is None or (isinstance(policy, Sparse) and vectors.is_numeric(policy.entries)))
    )


def first_choices(problem: Problem, outcome: Outcome) -> Indices:
    if problem.policy is None and outcome.choices:
        return outcome.choices[0]
    return np.full(problem.model.kernel.size, -1)


def _alone(
    problem: Problem, quantity: str, points: Mapping[str, Vector], places: Indices
) -> Solved:
    checkpoint()
    numeric = problem.substituted({name: column[places[0]] for name, column in points.items()})
    values = (outcome := numeric.require_unmixed().outcome()).quantity(quantity)
    # A deferred row holds on to its whole model, so short values are found now.
    is_long = (recipe := recipe_in(values)) and (
        recipe.length > _LONG_BITS or not recipe.is_rational
    )
    return Solved(places, values if is_long else exactly(values), first_choices(problem, outcome))


def _together(
    problem: Problem, quantity: str, points: Mapping[str, Vector], places: Indices
) -> Solved:
    model, kernel = problem.exact_model, problem.exact_model.kernel
    columns = {name: column[places] for name, column in points.items()}
    at = partial(_by_point, columns=columns, known={})
    start = vectors.filled(0) if model.start is None else model.start.entries
    assumed = [own.value for own in model.assumptions if own.relation != "!="]
    checked = vectors.vector(
        dict.fromkeys([*vectors.formulas(kernel.transitions.entries), *start, *assumed])
    )
    valid = ~(at(checked) < 0).any(axis=1)
    copies, branches = int(valid.sum()), kernel.transitions
    if not copies:
        return Solved(places[valid], vectors.filled(0), places[valid])

    def shifted(indices: Indices, stride: int) -> Indices:
        return np.asarray(indices + stride * np.arange(copies)[:, None]).ravel()

    def tiled(rows: Sparse, entries: Vector) -> Sparse:
        starts = indexing.starts_of(np.tile(np.diff(rows.starts), copies))
        return Sparse(starts, shifted(rows.columns, rows.width), entries, rows.width * copies)

    transitions = tiled(branches, entries := at(branches.entries)[valid].ravel())
    starts = indexing.starts_of(np.tile(np.diff(kernel.choice_starts), copies))
    whole = Kernel(
        starts, transitions.keeping(vectors.nonzero(entries)), at(kernel.rewards)[valid].ravel()
    )
    copied = _Copies(
        whole.deferred if problem.criterion.defers else whole,
        range(whole.size),
        np.tile(model.actions, copies),
        np.tile(model.terminal, copies),
        original=model,
    )
    criterion = problem.criterion.substituted({name: column[0] for name, column in columns.items()})
    if isinstance(policy := problem.policy, Sparse):
        outcome = criterion.evaluate(
            copied, tiled(policy, np.tile(policy.entries, copies)), Domain()
        )
    else:
        outcome = criterion.optimise(copied, Search(problem.direction))
    choices = (
        outcome.choices[0] % kernel.choice_count if outcome.choices else np.full(whole.size, -1)
    )
    return Solved(places[valid], outcome.quantity(quantity), choices)


def _by_point(
    formulas: Vector, columns: Mapping[str, Vector], known: dict[Scalar, Vector]
) -> Vector:
    """A row for each point, with the value of each formula."""
    count = len(next(iter(columns.values())))

    def along(polynomial: Polynomial) -> Vector:
        total = vectors.filled(count)
        for powers, coefficient in poly.named_terms(polynomial):
            factors = [columns[name] if k == 1 else columns[name] ** k for name, k in powers]
            total = total + reduce(operator.mul, factors, coefficient)
        return total

    table = np.tile(formulas, (count, 1))
    for place, formula in enumerate(formulas.tolist()):
        if isinstance(formula, RationalFunction):
            if formula not in known:
                top, bottom = along(formula.numerator), formula.denominator
                known[formula] = top if bottom.is_one() else top / along(bottom)
            table[:, place] = known[formula]
    return table
