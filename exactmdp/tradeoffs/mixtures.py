"""The best mixture of deterministic policies under bounds, by column generation.

A small linear program mixes the policies found so far. Its dual prices weigh the rewards, and the
best policy for those weights joins it, until none improves it (Dantzig and Wolfe, Operations
Research 8, 1960). Only the bounds may hold parameters, so the prices are always numbers.

Bound i is relaxed by an infinitesimal ε^i. That keeps the simplex method from cycling, and where
the value has a kink it makes the prices those of relaxing.
"""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, cmp_to_key, partial, reduce
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat

from exactmdp.algebra.rationals import ONE, ZERO, sign
from exactmdp.algebra.real.order import Order
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.simplification import simplified
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Vector
from exactmdp.progress import checkpoint
from exactmdp.solvers.outcomes import Margin, margins_of
from exactmdp.solvers.programs import Corner, OccupationProgram


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: Mapping[Corner, Scalar]
    """Empty if the bounds cannot be met."""
    prices: tuple[fmpq, ...]
    """The gain in the first measure for each unit by which a bound is relaxed."""
    elsewhere: Indices
    """The choices that are best at these prices."""
    margins: tuple[Margin, ...]

    @cached_property
    def values(self) -> list[Scalar]:
        terms = ([share * value for value in own.values] for own, share in self.shares.items())
        return [simplified(sum(column, ZERO)) for column in zip(*terms)]

    def occupation(self) -> Vector:
        parts = (
            own.occupation.numerators * (share / own.occupation.denominator)
            for own, share in self.shares.items()
        )
        return np.asarray(reduce(operator.add, parts))


class _Column(NamedTuple):
    """Of the rows: that the shares sum to 1, and each bound."""

    entries: list[fmpq]
    corner: Corner | None = None
    is_shortfall: bool = False


def best_mixture(
    program: OccupationProgram, floors: Sequence[Scalar], order: Order, known: list[Corner]
) -> Mixture:
    """Maximise the first measure, with each next one at least its floor. `known` grows."""
    count, spare = len(floors), [ZERO] * (len(program.rewards) - len(floors) - 1)
    if not known:
        known.append(program.corner([ONE, *[ZERO] * count, *spare]))

    def unit(row: int, entry: fmpq) -> list[fmpq]:
        return [entry if place == row + 1 else ZERO for place in range(count + 1)]

    def column(corner: Corner) -> _Column:
        return _Column([ONE, *corner.values[1 : count + 1]], corner)

    surpluses, gaps = [_Column(unit(row, -ONE)) for row in range(count)], known[0].values[1:]
    basis = [column(known[0])] + [
        surpluses[row]
        if order.measure(gaps[row] - floor) >= 0
        else _Column(unit(row, ONE), None, True)
        for row, floor in enumerate(floors)
    ]
    while True:
        checkpoint()
        is_feasible = not any(own.is_shortfall for own in basis)
        inverse = np.array(fmpq_mat([own.entries for own in basis]).transpose().inv().tolist())
        levels = inverse @ vectors.vector([ONE, *floors])
        duals = vectors.vector(_worth(own, is_feasible) for own in basis) @ inverse
        gain = partial(_gain, duals, is_feasible)
        entering = max([*surpluses, *map(column, known)], key=gain)
        if gain(entering) <= 0:
            best = program.corner([fmpq(int(is_feasible)), *-duals[1:], *spare])
            if gain(entering := column(best)) <= 0:
                break
            known.append(best)
        basis[_leaving(inverse, levels, inverse @ vectors.vector(entering.entries), order)] = (
            entering
        )
    if not is_feasible:
        shortfall = vectors.vector([duals @ vectors.vector([ONE, *floors])])
        return Mixture({}, (), best.choices, tuple(margins_of(shortfall)))
    shares = {
        own.corner: level for own, level in zip(basis, levels) if own.corner and simplified(level)
    }
    return Mixture(shares, tuple(-duals[1:]), best.choices, tuple(margins_of(levels)))


def _worth(column: _Column, is_feasible: bool) -> fmpq:
    """Until the bounds are met, only the shortfalls count."""
    if not is_feasible:
        return -ONE if column.is_shortfall else ZERO
    return ZERO if column.corner is None else column.corner.values[0]


def _gain(duals: Vector, is_feasible: bool, column: _Column) -> fmpq:
    return _worth(column, is_feasible) - sum(map(operator.mul, duals, column.entries), ZERO)


def _leaving(inverse: Vector, levels: Vector, direction: Vector, order: Order) -> int:
    """The row that first falls to 0, with ties settled by the infinitesimals."""

    def compared(first: int, second: int) -> int:
        a, b = ([levels[row], *-inverse[row, 1:]] for row in (first, second))
        gaps = (x / direction[first] - y / direction[second] for x, y in zip(a, b))
        return next(filter(None, (sign(order.measure(gap)) for gap in gaps)), 0)

    return min((row for row, rate in enumerate(direction) if rate > 0), key=cmp_to_key(compared))
