"""Which of some inequalities imply another on a box, from Bernstein coefficients on smaller boxes.

Halving a box replaces the coefficients by means of themselves (de Casteljau). That is done in
floats, and also to their absolute values, which bound the error: n + 2 roundings at a halving of
degree n change a coefficient by under (n + 2) 2⁻⁵² of its bound. With degrees times halvings at
most 500 in all, that sums to under `_TOLERANCE`, and nothing underflows.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.polynomials import Polynomial
from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.real.bernstein import (
    Bounds,
    binomials,
    from_positive_axis,
    lower_half,
    onto_positive_axis,
)
from exactmdp.algebra.scalars import Point
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.types import Indices, Mask
from exactmdp.progress import checkpoint

_TOLERANCE, _MOST_BITS_LOST, _SMALLEST = 2.0**-40, 500, fmpq(1, 2**480)
_MOST_HALVINGS, _MOST_TABLES, _MOST_NUMBERS = 12, 500, 100_000


@cache
def _halving(degree: int) -> NDArray[np.float64]:
    """From the coefficients on an interval to those on its two halves."""
    lower = lower_half(degree)
    return np.array([lower, lower[::-1, ::-1]])


def _halved(tables: NDArray[np.float64], axis: int) -> NDArray[np.float64]:
    """Each table is followed by its other half."""
    # Many small products need no copy, nor BLAS's threads, which are slow on busy cores.
    count, *shape = tables.shape
    size, after = shape[axis + 1], math.prod(shape[axis + 2 :])
    if after == 1:
        both = tables.reshape(count, 1, -1, size) @ _halving(size - 1).swapaxes(1, 2)
    else:
        both = _halving(size - 1)[:, None] @ tables.reshape(count, 1, -1, size, after)
    return np.asarray(both.reshape(-1, *shape))


def _table(
    polynomial: Polynomial, box: Sequence[Bounds], degrees: list[int]
) -> NDArray[np.float64]:
    """The coefficients and their sizes. Where floats cannot hold them, ones that prove nothing."""
    for index, bounds in enumerate(box):
        polynomial = onto_positive_axis(polynomial, index, bounds, degrees[index])
    table, coefficients = np.zeros([degree + 1 for degree in degrees]), polynomial.coeffs()
    sizes = [*map(abs, coefficients)]
    if min(sizes) < _SMALLEST * (largest := max(sizes)):
        return np.array([table, table + 1])
    table[tuple(np.array(polynomial.monoms(), dtype=int).T)] = [
        float(c / largest) for c in coefficients
    ]
    table /= reduce(np.multiply.outer, map(binomials, degrees))
    return np.array([table, abs(table)])


def _shares_a_box(ranks: Indices, marked: Mask) -> Mask:
    return np.asarray(np.bincount(ranks, marked)[ranks] > 0)


class _Level(NamedTuple):
    """An entry for each box and each inequality that is not yet shown to hold there."""

    step: int
    boxes: Indices
    """In binary, the half that was taken at each step."""
    owners: Indices
    is_clear: Mask
    """Whether all the given inequalities hold in the box."""
    fails: Mask


class Subdivision:
    """Each says that a polynomial is positive. Sets without interior are ignored."""

    def __init__(self, polynomials: Sequence[Polynomial], box: Mapping[str, Bounds]) -> None:
        context = poly.context_for(box)
        lifted = [poly.lifted(polynomial, context) for polynomial in polynomials]
        degrees = [max(1, *own) for own in zip(*map(poly.degrees, lifted))]
        sides = (
            [Bounds(None, ZERO), Bounds(ZERO)] if own.low is None and own.high is None else [own]
            for own in (box[name] for name in poly.names_of(context))
        )
        self._halvings = min(_MOST_HALVINGS, 48 // len(box), _MOST_BITS_LOST // sum(degrees) - 1)
        self._names, self._parts = poly.names_of(context), [*product(*sides)]
        self._tables = np.array(
            [[_table(x, part, degrees) for x in lifted] for part in self._parts]
        )

    @staticmethod
    def suit(polynomials: Sequence[Polynomial], box: Mapping[str, Bounds]) -> bool:
        degree = max((int(max(own.degrees())) for own in polynomials), default=0)
        return (
            0 < degree * len(box) <= 120
            and (2 * degree + 2) ** len(box) * len(polynomials) <= 4 * _MOST_NUMBERS
        )

    def _levels(self, given: Collection[int], asked: Collection[int]) -> Iterator[_Level]:
        """Ever smaller boxes, of those in which the given may hold and one of the asked may not."""
        chosen, count = np.array(sorted({*given, *asked})), len(self._tables)
        tables = self._tables[:, chosen].reshape(-1, *self._tables.shape[2:])
        boxes, owners = np.arange(count).repeat(len(chosen)), np.tile(chosen, count)
        ranks = boxes  # small numbers for the boxes that are left
        is_given, is_asked = (
            vectors.marked(self._tables.shape[1], [*own]) for own in (given, asked)
        )
        for step in range(self._halvings * len(self._names) + 1):
            checkpoint()
            if step:
                tables = _halved(tables, step % len(self._names))
                boxes, ranks = (
                    np.add.outer(2 * own, np.arange(2)).ravel()
                    for own in (boxes, indexing.ranked(ranks)[1])
                )
                owners = owners.repeat(2)
            values, sizes = tables.reshape(len(tables), 2, -1).swapaxes(0, 1)
            errors = _TOLERANCE * sizes
            is_open, fails = (values < errors).any(axis=1), (values <= -errors).all(axis=1)
            kept = is_open & _shares_a_box(ranks, is_open & is_asked[owners])
            kept &= ~_shares_a_box(ranks, fails & is_given[owners])
            tables, boxes, ranks, owners, fails = (
                own.compress(kept, axis=0) for own in (tables, boxes, ranks, owners, fails)
            )
            is_clear = ~_shares_a_box(ranks, is_given[owners])
            yield _Level(step, boxes, owners, is_clear, np.asarray(fails))
            if not len(tables) or (len(tables) > _MOST_TABLES and tables.size > _MOST_NUMBERS):
                break

    def unimplied(self, given: Collection[int], asked: Collection[int]) -> dict[int, float]:
        """The asked that may fail where the given hold, with the number of boxes left open.

        That number is infinite for one that is shown to fail.
        """
        for level in self._levels(given, asked):
            if len(failing := level.owners[level.fails & level.is_clear]):
                return {int(failing.min()): math.inf}
        return {own: n for own, n in Counter(level.owners.tolist()).items() if own in asked}

    def near_boundary(self, index: int) -> Iterator[list[Point]]:
        """At each size, a few boxes' centres where that one may be 0 while the others hold.

        An empty list shows that there is no such place.
        """
        for level in self._levels(range(self._tables.shape[1]), [index]):
            boxes = np.unique(level.boxes)
            yield [
                self._centre(int(box), level.step)
                for box in boxes[len(boxes) // 6 :: len(boxes) // 3 + 1]
            ]

    def _centre(self, box: int, steps: int) -> Point:
        shares = [fmpq(1, 2)] * len(self._names)
        for step in range(steps, 0, -1):
            box, half = divmod(box, 2)
            shares[step % len(shares)] = (shares[step % len(shares)] + half) / 2
        places = (from_positive_axis(t / (1 - t), own) for t, own in zip(shares, self._parts[box]))
        return dict(zip(self._names, places))

    def sufficient(self) -> tuple[list[int], list[int]]:
        """Some that imply all; and among those, the ones not shown to be needed."""
        everything = range(self._tables.shape[1])
        kept = sorted(self.unimplied(everything, everything))
        while (rest := {*everything} - {*kept}) and (left := self.unimplied(kept, rest)):
            kept.append(max(left, key=left.__getitem__))
        doubtful = []
        for index in sorted(kept, reverse=True):
            found = self.unimplied({*kept} - {index}, [index])
            if not found:
                kept.remove(index)
            elif found[index] < math.inf:
                doubtful.append(index)
        return sorted(kept), doubtful
