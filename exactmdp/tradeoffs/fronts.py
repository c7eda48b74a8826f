"""The vertices of a Pareto front.

The best weighted value is a convex, piecewise linear function of the weights, with one piece for
each vertex. The policies found so far bound it from below. Solve at each corner of that bound,
until none can be raised (Ehrgott, Löhne and Shao, Journal of Global Optimization 52, 2012). The
corners are kept by the double description method, in integers.
"""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import NamedTuple

from flint import fmpq, fmpz, fmpz_mat

from exactmdp.algebra.rationals import ONE, common_multiple
from exactmdp.errors import TooLargeError
from exactmdp.progress import checkpoint
from exactmdp.solvers.programs import Corner, OccupationProgram

MAX_REWARDS = 8


class Front(NamedTuple):
    corners: list[Corner]
    neighbours: list[tuple[int, int]]
    """The places of corners that an edge joins."""


@dataclass(eq=False)
class _Weighting:
    """A corner of the lower bound: weights and their value, up to a common factor."""

    point: list[fmpz]
    tight: set[int]
    """The policies that attain it, and as -1 - i each weight i that is 0."""
    is_confirmed: bool = False


def front_of(program: OccupationProgram) -> Front:
    count = len(program.rewards)
    if count > MAX_REWARDS:
        raise TooLargeError(f"a front is found for up to {MAX_REWARDS} rewards")
    corners = [program.corner([ONE] * count)]
    sides, first = set(range(-count, 0)), _inequality(corners[0])
    upwards = _Weighting([fmpz(0)] * count + [fmpz(1)], sides, True)
    bound = [upwards] + [
        _Weighting(
            [first[-1] * (i == j) for j in range(count)] + [-first[i]], sides - {-1 - i} | {0}
        )
        for i in range(count)
    ]
    while (asked := next((own for own in bound if not own.is_confirmed), None)) is not None:
        found = program.corner([fmpq(weight) for weight in asked.point[:-1]])
        if _excess(inequality := _inequality(found), asked) >= 0:
            asked.is_confirmed = True
        else:
            bound = _cut(bound, inequality, len(corners))
            corners.append(found)
    return _faces(corners, bound[1:])


def _inequality(corner: Corner) -> list[fmpz]:
    """That the value is at least the weighted sum of this policy's."""
    scale = common_multiple(corner.values) or fmpz(1)
    return [*(-(value * scale).p for value in corner.values), scale]


def _excess(inequality: list[fmpz], own: _Weighting) -> fmpz:
    return sum(map(operator.mul, inequality, own.point), fmpz(0))


def _cut(bound: list[_Weighting], inequality: list[fmpz], number: int) -> list[_Weighting]:
    excess = {own: _excess(inequality, own) for own in bound}
    above, fresh = [own for own in bound if excess[own] > 0], []
    for below in (own for own in bound if excess[own] < 0):
        checkpoint()
        near = [own for own in bound if len(own.tight & below.tight) >= len(inequality) - 2]
        for other in (own for own in near if excess[own] > 0):
            shared = below.tight & other.tight
            if sum(shared <= own.tight for own in near) == 2:  # then an edge joins the two
                point = [
                    a * excess[other] - b * excess[below] for a, b in zip(below.point, other.point)
                ]
                common = reduce(fmpz.gcd, point)
                fresh.append(_Weighting([x // common for x in point], shared | {number}))
    level = [own for own in bound if not excess[own]]
    for own in level:
        own.tight.add(number)
    return [*above, *level, *fresh]


def _faces(corners: list[Corner], bound: list[_Weighting]) -> Front:
    """A policy is a vertex if it is the best for an open set of weights."""

    def rank(members: Iterable[_Weighting]) -> int:
        return int(fmpz_mat([own.point[:-1] for own in members]).rank())

    count, cells = len(corners[0].values), dict[int, set[_Weighting]]()
    for own in bound:
        for number in own.tight.difference(range(-count, 0)):
            cells.setdefault(number, set()).add(own)
    kept = sorted(number for number, cell in cells.items() if rank(cell) == count)
    places = {number: place for place, number in enumerate(kept)}
    meeting = {pair for own in bound for pair in combinations(sorted(own.tight & places.keys()), 2)}
    edges = [(a, b) for a, b in sorted(meeting) if rank(cells[a] & cells[b]) == count - 1]
    return Front([corners[number] for number in kept], [(places[a], places[b]) for a, b in edges])
