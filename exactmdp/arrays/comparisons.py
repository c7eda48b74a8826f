"""The signs and the order of a vector's entries.

Those of a deferred vector are proved by enclosures, at rising precision. What these leave open is
decided exactly, so a tie is always a true one.
"""

import math
from collections.abc import Callable, Iterator
from functools import cmp_to_key
from operator import attrgetter
from typing import Any

import numpy as np
from flint import arb, ctx

from exactmdp.algebra import constants
from exactmdp.algebra.rationals import sign
from exactmdp.algebra.real.order import AtPoint, AtRoot, Order
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.balls import OPEN, Balls
from exactmdp.arrays.deferred import Deferred, deferred, exactly, recipe_for, recipe_in
from exactmdp.arrays.recipes import ALL, FLOAT, GUARD_BITS, Recipe
from exactmdp.arrays.types import Indices, Mask, Vector

FIRST_FINER_BITS = 80
"""One step of refinement reaches this."""
_MOST_BITS = 5120
_BITS_OF_EXACT_FOR_ONE = 64
"""A bit of an enclosure costs about as much as this many of an exact rational."""


def measured(order: Order, values: Vector) -> Vector:
    """Numbers with the signs that `values` have in the order."""
    if recipe_in(values) or vectors.is_numeric(values):
        return values
    return vectors.mapped(order.measure, values)


def sort_keys(order: Order, values: Vector) -> Vector:
    """Objects that compare as `values` do in the order."""
    values = np.asarray(exactly(values))
    if vectors.is_numeric(values):
        return values
    if isinstance(order, AtRoot) or order == AtPoint():  # these measure only signs
        return vectors.mapped(cmp_to_key(lambda a, b: sign(order.measure(a - b))), values)
    return vectors.mapped(order.measure, values)


def finer_precisions(recipe: Recipe, bits: int = FIRST_FINER_BITS) -> Iterator[int]:
    """`bits`, and its doubles for as long as they cost less than exact entries would."""
    yield bits
    while (bits := 2 * bits) <= min(recipe.length // _BITS_OF_EXACT_FOR_ONE, _MOST_BITS):
        yield bits


def _sign_of_ball(ball: arb) -> int:
    # A comparison of balls is true only if it holds for all of their points.
    return 1 if ball > 0 else -1 if ball < 0 else 0 if ball.is_zero() else OPEN


def _signs_of(balls: Balls | Vector) -> Indices:
    if isinstance(balls, Balls):
        return balls.signs()
    return np.fromiter(map(_sign_of_ball, balls.tolist()), np.int8, len(balls))


def ball_signs(recipe: Recipe, places: Indices, bits: int) -> Indices:
    """The signs that enclosures of one precision prove, and `OPEN` for the others."""
    found = _signs_of(recipe.at(ALL if len(places) == recipe.size else places, bits))
    if (markers := recipe.infinities) is not None:
        found = np.where(
            markers[places] != 0, np.sign(np.nan_to_num(markers[places], nan=1)), found
        ).astype(np.int8)
    return found


def proved_signs(values: Vector, known: Indices | None = None, until: int | None = None) -> Indices:
    """The signs that enclosures prove, and `OPEN` for the others.

    It goes on from the `known` signs of the floating enclosures, if given, and stops early once
    some entry has the sign `until`.
    """
    recipe = recipe_for(values)
    found = ball_signs(recipe, np.arange(len(values)), FLOAT) if known is None else known.copy()
    for bits in finer_precisions(recipe):
        if not len(places := np.flatnonzero(found == OPEN)) or (found == until).any():
            break
        found[places] = ball_signs(recipe, places, bits)
    return found


def signs(numbers: Vector) -> Indices:
    """Of scalars without parameters."""
    if recipe_in(numbers):
        found = proved_signs(numbers)
        if len(places := np.flatnonzero(found == OPEN)):
            found[places] = signs(exactly(numbers[places]))
        return found
    if not vectors.is_numeric(numbers):
        return np.fromiter(map(constants.sign_of, numbers.tolist()), np.int8, len(numbers))
    tops = vectors.vector(map(attrgetter("numerator"), numbers.tolist()))  # quicker to compare
    return np.asarray(2 * (tops > 0).view(np.int8) - tops.astype(bool))


def has_sign(values: Vector, wanted: int) -> bool:
    """Whether some entry has this sign. The first one found spares the work on the others."""
    if not recipe_in(values):
        return bool((signs(values) == wanted).any())
    found = proved_signs(values, until=wanted)
    return bool((found == wanted).any()) or has_sign(exactly(values[found == OPEN]), wanted)


def is_zero(values: Vector) -> bool:
    """Whether every entry is 0. A formula in parameters is not."""
    if (recipe := recipe_in(values)) is None:
        return not vectors.nonzero(values).any()
    found = ball_signs(recipe, np.arange(len(values)), FLOAT)
    return not (np.abs(found) == 1).any() and not vectors.nonzero(values[found == OPEN]).any()


def distances(first: Vector, second: Vector) -> Vector:
    """Between values that may be infinite: 0 between equal infinities, and otherwise infinite."""
    odd = vectors.infinite(first) | vectors.infinite(second)
    if not odd.any():
        return absolute(first - second)
    result = absolute(vectors.only(~odd, first) - vectors.only(~odd, second))
    a, b = (np.where(vectors.infinite(x), vectors.floats(x), 0) for x in (first, second))
    result[odd & (a != b)] = math.inf
    return result


def absolute(values: Vector) -> Vector:
    result: Vector = np.abs(values if vectors.is_numeric(values) else deferred(values))
    return result


def may_be_nonzero(values: Vector) -> Mask:
    """The entries, or rows of a matrix, that are not seen at once to be 0."""
    if recipe := recipe_in(values):
        return np.asarray(ball_signs(recipe, np.arange(len(values)), FLOAT) != 0)
    return np.asarray(vectors.nonzero(values).reshape(len(values), -1).any(axis=1))


def are_equal(values: Vector) -> bool:
    """Whether every entry, or every row of a matrix, is the same."""
    if not recipe_in(values):
        return bool((values == values[0]).all())
    firsts = indexing.distinct_rows([vectors.addresses(values)])[0]
    return is_zero(values[firsts[1:]] - values[firsts[:1]])


def best_by_enclosures(
    values: Vector,
    starts: Indices,
    direction: int,
    balls: Any,
    are_alike: Callable[[Indices, Indices], Mask],
) -> tuple[Mask, Indices]:
    """In each run of a deferred vector, the entries that are the greatest, or the least.

    `balls` are its floating enclosures, and `are_alike` knows some pairs of places to be equal.
    Gives the best of the runs that are settled, and the contenders of the others.
    """
    recipe, runs = recipe_for(values), indexing.owners(starts)
    best, places = np.zeros(len(values), dtype=bool), np.arange(len(values))
    for bits in (FLOAT, *finer_precisions(recipe)):
        balls = balls if bits == FLOAT else recipe.at(places, bits)
        estimates = np.nan_to_num(balls.mid) if bits == FLOAT else vectors.mapped(_centre, balls)
        own = indexing.run_starts(runs[places])
        leaders = indexing.best_in_runs(estimates, own, direction)[0].repeat(np.diff(own))
        with ctx.workprec(bits + GUARD_BITS):
            gaps = _signs_of(balls - balls[leaders])
        gaps[leaders] = 0
        if len(close := np.flatnonzero(gaps == OPEN)):
            gaps[close[are_alike(places[close], places[leaders[close]])]] = 0
        contending = gaps != -direction
        unsettled = np.logical_or.reduceat(contending & (gaps != 0), own[:-1]).repeat(np.diff(own))
        best[places[contending & ~unsettled]] = True
        if not len(places := places[contending & unsettled]):
            break
    return best, places


def _centre(ball: arb) -> arb:
    return ball.mid() if ball.is_finite() else arb(0)


def best_by_exact_values(
    values: Vector, starts: Indices, direction: int, among: Indices
) -> Indices:
    """The best of the places `among`, in each run that has some."""
    own = indexing.run_starts(indexing.owners(starts)[among])
    return among[indexing.best_in_runs(sort_keys(AtPoint(), values[among]), own, direction)[1]]


def first_greatest(values: Vector, starts: Indices) -> Indices:
    """In each run of finite numbers, the place of the first greatest."""
    if (recipe := recipe_in(values)) is None:
        return indexing.best_in_runs(sort_keys(AtPoint(), values), starts)[0]

    def are_alike(first: Indices, second: Indices) -> Mask:
        kinds = recipe.identities(np.concatenate([first, second]))
        return np.asarray(kinds[: len(first)] == kinds[len(first) :])

    best, rest = best_by_enclosures(values, starts, 1, recipe.at(ALL, FLOAT), are_alike)
    if len(rest):
        best[best_by_exact_values(values, starts, 1, rest)] = True
    winners = np.flatnonzero(best)
    return winners[winners.searchsorted(starts[:-1])]


def greatest(values: Vector) -> int:
    return int(first_greatest(values, np.array([0, len(values)]))[0])


@vectors.nonzero.register
def _(values: Deferred) -> Mask:
    result: Mask = signs(values) != 0
    return result
