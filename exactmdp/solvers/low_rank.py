"""A discounted policy's values and margins along one parameter that touches few states.

With N the inverse of I - γ P at the base point, the values become V + N z(x), where z is 0 outside
those states (the Woodbury identity). So a small system gives z, and each advantage is linear in it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ZERO, common_multiple
from exactmdp.algebra.scalars import Point, Scalar, value_at
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.linear import systems
from exactmdp.solvers.tangents import Basepoint, Tangent

_MOST_STATES, _MOST_COLUMNS_AT_ONCE = 8, 300


class Line(NamedTuple):
    margins: list[Scalar]
    """The policy is optimal exactly where none of these is negative."""
    values: Callable[[Point], Vector]
    """The policy's, by state."""


def line_along(tangent: Tangent, discount: fmpq) -> Line | None:
    """`None` if the parameter touches too many of the policy's rows."""
    base, kernel = tangent.base, tangent.kernel
    own = tangent.choices[base.choices[kernel.owners[tangent.choices]] == tangent.choices]
    if len(own) > _MOST_STATES:
        return None
    values = base.best.values
    visits = vectors.filled((kernel.size, len(own)))
    for place, state in enumerate(kernel.owners[own].tolist()):
        visits[:, place] = base.once(_visits, discount)(state)

    def terms(choices: Indices) -> tuple[Vector, Vector]:
        """Their advantages at z = 0, and the coefficients of z."""
        rows, states = kernel.transitions.take(choices).scaled(discount), kernel.owners[choices]
        return kernel.rewards[choices] + rows.dot(values) - values[states], rows.dot(
            visits
        ) - visits[states]

    shift = vectors.filled(0)
    if len(own):
        constants, slopes = terms(own)
        shift = systems.solve(Sparse.from_dense(slopes + np.eye(len(own), dtype=object)), constants)
    others = ~vectors.marked(kernel.choice_count, base.choices)
    is_touched = vectors.marked(kernel.choice_count, tangent.choices)
    parts = [terms(np.flatnonzero(others & is_touched))]
    if len(own):
        distant = np.flatnonzero(others & ~is_touched)
        if len(own) == 1:
            distant = distant[
                _first_overtaken(*base.once(_whole_terms, discount), distant, visits[:, 0])
            ]
        parts.append(terms(distant))
    margins = [
        (x + sum(row * shift, ZERO)) * -base.direction for own in parts for x, row in zip(*own)
    ]

    def values_at(point: Point) -> Vector:
        return sum((column * value_at(z, point) for column, z in zip(visits.T, shift)), values)

    return Line(margins, values_at)


def _whole_terms(base: Basepoint, discount: fmpq) -> tuple[Sparse, Vector]:
    """γ P - I and the size of each advantage, in integers: each row is scaled by its own factor."""
    kernel, values = base.numeric.kernel.exact, base.best.values
    rows = kernel.transitions.scaled(discount).dicts()
    sizes = np.abs(kernel.look_ahead(values, discount) - values[kernel.owners])
    for choice, (state, row) in enumerate(zip(kernel.owners.tolist(), rows)):
        row[state] = row.get(state, ZERO) - 1
        scale = common_multiple(row.values())
        rows[choice], sizes[choice] = (
            {t: (x * scale).p for t, x in row.items()},
            sizes[choice] * scale,
        )
    return Sparse.from_dicts(rows, kernel.size), _whole(sizes)


def _whole(values: Vector) -> Vector:
    scale = common_multiple(values.tolist())
    return vectors.vector((value * scale).p for value in values.tolist())


def _first_overtaken(rows: Sparse, sizes: Vector, choices: Indices, visits: Vector) -> list[int]:
    """With one z: the places of the choices that catch up first, as z rises and as it falls."""
    slopes, gaps = rows.take(choices).dot(_whole(visits)).tolist(), sizes[choices].tolist()
    firsts: dict[bool, int] = {}
    for place, (slope, gap) in enumerate(zip(slopes, gaps)):
        best = firsts.setdefault(slope > 0, place) if slope else place
        if gap * abs(slopes[best]) < gaps[best] * abs(slope):
            firsts[slope > 0] = place
    return list(firsts.values())


def _visits(base: Basepoint, discount: fmpq) -> Callable[[int], Vector]:
    """Gives a column of N, up to a factor that z absorbs."""
    matrix = base.numeric.kernel.following(base.choices).transitions.scaled(discount)
    size = matrix.height
    if size <= _MOST_COLUMNS_AT_ONCE and 8 * len(base.point) >= size:
        whole = systems.solve_block(matrix, vectors.indicator(np.eye(size, dtype=bool)))[0]
        return lambda state: whole[:, state]
    return lambda state: systems.solve_unreduced(
        matrix, vectors.indicator(np.arange(size) == state)
    )[0]
