"""How far rows of probabilities in floats are from the fractions that they stand for.

What a row means is defined by `Reader.distribution`. With eps the precision of the floats' type,
and for a row of k floats x:

1. Each x is first read as a fraction f that rounds to it, so |f - x| ≤ eps x / 2, or half the least
   float.
2. Each has a rounding error e: eps, or half a unit of its last place if it prints with 9 to 15
   decimal places. The row is accepted if |Σ f - 1| ≤ Σ e.
3. If Σ f is not 1, each f of at least 1000 e is snapped to the simplest fraction within 2 e. If
   those do not sum to 1 either, the first of the largest f moves by 1 - Σ f instead.

`rough_bounds` covers every one of these cases. `fine_offsets` finds which of them holds.
"""

from typing import NamedTuple

import numpy as np

from exactmdp.algebra.rationals import from_float
from exactmdp.arrays import indexing
from exactmdp.arrays.balls import EPS, Balls, quietly
from exactmdp.arrays.float_fractions import Offsets, fraction_offsets, simplest_offsets
from exactmdp.arrays.recipes import around_floats
from exactmdp.arrays.types import Floats, Indices, Mask, Vector
from exactmdp.model.rounding import ROUNDED_DIGITS, SMALLEST_SNAPPED, rounding_error, snapped

_MOST_PLACES = 15
_SMALLEST_POSITIONAL = 1e-4
"""A smaller float prints with an exponent, and then its places may not count."""
_SLACK = 1 + 1e-6
"""More than the rounding of the few operations that compute a bound."""


def _decimal_places(floats: Vector) -> Indices:
    """The places that each double up to 2 prints with, but at least 8; 16 stands for more.

    If x is the float nearest to K / 10^d with d ≤ 15, then x 10^d is within 1/2 of K, so rounding
    finds K, and the division gives x back. A float32's places never outweigh its eps.
    """
    result, places = np.full(len(floats), _MOST_PLACES + 1), np.arange(len(floats))
    for count in range(_MOST_PLACES, ROUNDED_DIGITS - 2, -1) if floats.dtype == float else ():
        short = np.flatnonzero(np.rint(floats * 10.0**count) / 10.0**count == floats)
        floats, places = floats[short], places[short]
        result[places] = count
    return result


def _errors(places: Indices, eps: float) -> Floats:
    """The e of each float that prints without an exponent, and at least that of any other."""
    by_places = [0.0] * ROUNDED_DIGITS + [10.0**-d / 2 for d in range(ROUNDED_DIGITS, 17)]
    return np.asarray(np.maximum(by_places, eps)[places])


def _excess(x: Floats, starts: Indices) -> Balls:
    """Σ x - 1 for each row of numbers in [0, 2], to about 30 decimal places.

    Each x is split into a multiple of 2^-26, a multiple of 2^-52 that is at most 2^-27, and a rest.
    The first two kinds add up without rounding, as does their total less 1 if that is below 1.
    """
    coarse = np.rint(x * 2.0**26) * 2.0**-26
    middle = np.rint((x - coarse) * 2.0**52) * 2.0**-52
    whole = np.add.reduceat(coarse, starts[:-1]) - 1 + np.add.reduceat(middle, starts[:-1])
    return Balls.exactly(whole) + Balls.exactly(x - coarse - middle).sums(starts)


class RoughBounds(NamedTuple):
    radii: Floats
    accepted: Mask
    """The rows that are surely accepted. The radii of the others say nothing."""
    exact: Mask
    """The rows that surely need no repair."""


@quietly
def rough_bounds(floats: Vector, starts: Indices) -> RoughBounds:
    kind, balls, counts = np.finfo(floats.dtype), around_floats(floats), np.diff(starts)
    x, eps, firsts, places = balls.mid, float(kind.eps), starts[:-1], _decimal_places(floats)
    errors, miss = _errors(places, eps), _excess(x, starts).magnitude
    miss = (miss + eps / 2 * (1 + miss) + counts * float(kind.smallest_subnormal)) * _SLACK
    allowed = np.add.reduceat(np.where(x >= _SMALLEST_POSITIONAL, errors, eps), firsts)
    largest, least = np.maximum.reduceat(x, firsts), np.minimum.reduceat(x, firsts)
    accepted = (least > 0) & (largest < 2) & (miss * _SLACK <= allowed) & (largest > 2 * miss)
    # Decimals of up to 8 places can miss 1 only by more than is allowed.
    exact = accepted & (np.maximum.reduceat(places, firsts) < ROUNDED_DIGITS) & (allowed < 1e-9)
    moves = np.where(x * _SLACK >= SMALLEST_SNAPPED * eps, 2 * errors, 0)
    tops = np.flatnonzero(x == largest.repeat(counts))
    moves[tops] = np.maximum(moves[tops], miss[starts.searchsorted(tops, "right") - 1])
    moves[exact.repeat(counts)] = 0
    return RoughBounds((balls.radius + moves) * _SLACK, accepted, exact)


def _snapped_offsets(floats: Vector, fractions: Offsets) -> Offsets:
    x, eps = floats.astype(float), float(np.finfo(floats.dtype).eps)
    errors = _errors(_decimal_places(floats), eps)
    ratio = x / (SMALLEST_SNAPPED * errors)
    doubtful = (np.abs(ratio - 1) < 1e-6) | ((x < _SMALLEST_POSITIONAL) & (errors > eps))
    own = np.flatnonzero((ratio > 1) & ~doubtful)
    found, unsure = simplest_offsets(x[own], fractions.balls[own], 2 * errors[own])
    doubtful[own[unsure]] = True
    everywhere = np.arange(len(x))
    result = Offsets(fractions.balls[everywhere], fractions.denominators[everywhere])
    result.put(own, found.balls.mid, found.balls.radius, found.denominators)
    result.put_exactly(
        np.flatnonzero(doubtful),
        floats,
        lambda place: snapped(from_float(floats[place]), rounding_error(floats[place])),
    )
    return result


@quietly
def fine_offsets(floats: Vector, starts: Indices) -> tuple[Balls, Mask]:
    """For accepted rows: each probability less its float; and the rows for which that is proved.

    A sum of fractions that is not 0 is at least 1 over the product of their denominators.
    """
    x, counts = floats.astype(float), np.diff(starts)
    fractions, excess = fraction_offsets(floats), _excess(x, starts)
    simple = _snapped_offsets(floats, fractions)
    miss, simple_miss = (excess + own.balls.sums(starts) for own in (fractions, simple))
    product = np.multiply.reduceat(simple.denominators * (1 + 2 * EPS), starts[:-1])
    is_snapped = (simple_miss.magnitude * product < 0.5) & (np.abs(miss.signs()) == 1)
    is_adjusted = np.abs(simple_miss.signs()) == 1  # by 0, if the fractions sum to 1
    result, tops = fractions.balls, indexing.best_in_runs(x, starts)[0]
    adjusted, own = result[tops] - miss, is_snapped.repeat(counts)
    result.mid[tops], result.radius[tops] = adjusted.mid, adjusted.radius
    result.mid[own], result.radius[own] = simple.balls.mid[own], simple.balls.radius[own]
    return result, is_snapped | is_adjusted
