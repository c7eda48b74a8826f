"""How far each of many floats is from the fraction that it stands for, found for all at once.

These are the rules of `from_float` and `simplest_between`, in machine integers. They give only
enclosures, about twice as precise as a float. An entry that is out of their range, or too near a
boundary between two rules, goes through those functions themselves.

A difference such as p 2^k - q m is small where it is used, so it is right modulo 2^64.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import from_float, short_digits, to_float
from exactmdp.arrays.balls import EPS, Balls, quietly
from exactmdp.arrays.types import Floats, Indices, Vector

_SMALLEST = 2.0**-36
_POWERS_OF_FIVE = np.array([5**power for power in range(23)])
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
_GRID_BITS = 61


class Offsets(NamedTuple):
    """Fractions, each given by how far it is from a float."""

    balls: Balls
    denominators: Floats
    """Multiples of theirs, to within rounding."""

    @classmethod
    def blank(cls, size: int) -> Offsets:
        return cls(Balls(np.zeros(size), np.zeros(size)), np.ones(size))

    def put(self, places: Indices, mid: Floats, radius: Floats, denominators: Floats) -> None:
        self.balls.mid[places], self.balls.radius[places] = mid, radius
        self.denominators[places] = denominators

    def put_exactly(self, places: Indices, floats: Vector, fraction: Callable[[int], fmpq]) -> None:
        """With each fraction found on its own, once for each different float."""
        table, firsts, codes = np.unique(floats[places], return_index=True, return_inverse=True)
        found = [*map(fraction, places[firsts].tolist())]
        gaps = [exact - fmpq(*x.as_integer_ratio()) for exact, x in zip(found, table)]
        balls = Balls.rounded(np.array([*map(to_float, gaps)]), np.array(gaps, dtype=bool))[codes]
        self.put(
            places, balls.mid, balls.radius, np.array([to_float(fmpq(x.q)) for x in found])[codes]
        )


def _simplest(ends: list[Indices], convergents: list[Indices]) -> tuple[Indices, Indices]:
    """The fractions p/q of least denominator between a/b and c/d, as in `simplest_between`."""
    (a, b, c, d), (p, q, previous_p, previous_q) = ends, convergents
    tops, bottoms, places = np.empty_like(a), np.empty_like(a), np.arange(len(a))
    while len(places):
        whole = a // b
        rest = c - whole * d
        a, b, c, d = d, rest, b, a - whole * b
        p, q, previous_p, previous_q = whole * p + previous_p, whole * q + previous_q, p, q
        if (done := rest > a).any():
            tops[places[done]], bottoms[places[done]] = (
                (p + previous_p)[done],
                (q + previous_q)[done],
            )
            left = np.flatnonzero(~done)
            a, b, c, d, p, q, previous_p, previous_q, places = (
                part[left] for part in (a, b, c, d, p, q, previous_p, previous_q, places)
            )
    return tops, bottoms


def _shifted(numbers: Indices, bits: Indices | int) -> Indices:
    """Times 2^bits, modulo 2^64."""
    return np.where(bits < 64, numbers << np.minimum(bits, 63), 0)


def _simplest_that_round(m: Indices, k: Indices) -> tuple[Indices, Indices]:
    """Between (2 m - 1) / 2^(k + 1) and (2 m + 1) / 2^(k + 1)."""
    ones, low, high = np.ones_like(m), 2 * m - 1, 2 * m + 1
    scale = _shifted(ones, k + 1)
    ends, convergents = [low, scale, high, scale], [ones, ones - 1, ones - 1, ones]
    if (is_small := k >= _GRID_BITS).any():
        # 2^(k + 1) does not fit, so the interval is inverted, and its whole part is taken off.
        whole = np.where(is_small, np.ldexp(1 / m, k), 0).astype(np.int64)
        whole += (scale - whole * high) // high
        inverted = [scale - whole * high, high, scale - whole * low, low]
        ends = [np.where(is_small, *pair) for pair in zip(inverted, ends)]
        convergents = [
            np.where(is_small, *pair) for pair in zip([ones - 1, ones, ones, whole], convergents)
        ]
    return _simplest(ends, convergents)


@quietly
def fraction_offsets(floats: Vector) -> Offsets:
    """For finite floats x, the numbers `from_float(x) - x`."""
    kind, result = np.finfo(floats.dtype), Offsets.blank(len(floats))
    digits, sizes = short_digits(floats.dtype), np.abs(floats).astype(float)
    pending = (sizes != np.rint(sizes)) | (sizes > 2.0**kind.nmant)
    regular = np.flatnonzero(pending & (sizes > _SMALLEST) & (sizes < 10.0 ** (digits - 1)))
    x, sign = sizes[regular], np.sign(floats[regular])
    fraction, exponent = np.frexp(x)
    m, k = (
        np.ldexp(fraction, kind.nmant + 1).astype(np.int64),
        kind.nmant + 1 - exponent.astype(int),
    )

    # A short decimal K / 10^s that rounds to x = m / 2^k is the nearest of that many digits.
    s = digits - 1 - np.floor(np.log10(x)).astype(int)
    whole = np.rint(x * _POWERS_OF_TEN[s])
    gap = np.ldexp(np.abs(whole / _POWERS_OF_TEN[s] - x), k)  # in spacings of the floats
    # Below a power of two the spacing halves.
    is_clear = (np.abs(gap - 0.5) > 1e-6) & ((fraction != 0.5) | (gap == 0))
    short, long = np.flatnonzero(is_clear & (gap < 0.5)), np.flatnonzero(is_clear & (gap > 0.5))
    fives = _POWERS_OF_FIVE[s[short]]
    decimal = _shifted(whole[short].astype(np.int64), (k - s)[short]) - m[short] * fives
    p, q = _simplest_that_round(m[long], k[long])
    for own, tops, bottoms, denominators in (
        (short, decimal, fives, _POWERS_OF_TEN[s[short]]),
        (long, _shifted(p, k[long]) - q * m[long], q, q),
    ):
        mid = np.ldexp(tops / bottoms, -k[own]) * sign[own]
        result.put(regular[own], mid, 2 * EPS * np.abs(mid), denominators)  # three roundings
        pending[regular[own]] = False
    result.put_exactly(np.flatnonzero(pending), floats, lambda place: from_float(floats[place]))
    return result


@quietly
def simplest_offsets(x: Floats, centres: Balls, reach: Floats) -> tuple[Offsets, Indices]:
    """For each x, the simplest fraction within `reach` of x + centre; and where that is in doubt.

    Each x lies between 100 `reach` and 2. A centre is smaller than its reach, and is known to 15
    digits. The search is in a slightly wider interval, with ends on a grid. If the simplest
    fraction there lies well within the true interval, it is the simplest in that too.
    """
    scaled = np.ldexp(x, _GRID_BITS)
    base = np.floor(scaled).astype(np.int64)
    excess, half = scaled - np.floor(scaled), np.ldexp(reach, _GRID_BITS)
    centre, ones = excess + np.ldexp(centres.mid, _GRID_BITS), np.ones_like(base)
    low, high = (
        base + np.floor(end).astype(np.int64) for end in (centre - half - 1, centre + half + 2)
    )
    grid = ones << _GRID_BITS
    p, q = _simplest([low, grid, high, grid], [ones, ones - 1, ones - 1, ones])
    units = ((p << _GRID_BITS) - q * base) / q
    radius = np.ldexp(4 * EPS * (np.abs(units) + 1), -_GRID_BITS)
    found = Offsets(Balls(np.ldexp(units - excess, -_GRID_BITS), radius), q.astype(float))
    return found, np.flatnonzero(np.abs(units - centre) > half * (1 - 1e-9))
