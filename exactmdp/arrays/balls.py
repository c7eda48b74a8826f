"""Vectors of intervals in floats, each given by its midpoint and radius.

Every operation here gives balls that contain the exact result for any numbers within its operands.
The proofs use these facts about IEEE doubles, rounded to nearest, where u = EPS / 2 (Higham,
Accuracy and Stability of Numerical Algorithms, sections 2.2 and 3.1):

1. Rounding. One operation errs by at most u |result|. A sum of k products, in any order and with or
   without fused operations, errs by at most k EPS Σ |products|.
2. Radii. A radius is computed from terms that are not negative, with at most k roundings on the way
   from any one of them. It can come out too small only by a factor (1 - u)^k, which `_padded` more
   than restores.
3. Underflow. An operation that underflows errs by less than 2^-1022, even if it is flushed to 0.
   `_padded` adds TINY for each rounding that it is told of, which covers millions of those. Only
   a result that is plainly 0, because a factor or every term is, goes without.
4. Overflow. Each radius has a term in |midpoint|, so an infinite or undefined midpoint comes with
   such a radius. Every test is a strict comparison with the radius, and so decides nothing then.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb
lazy from scipy.sparse import csr_array

from exactmdp.arrays.types import Floats, Indices, Mask, Vector

EPS = 2.0**-52
TINY = 2.0**-1000
OPEN = 2
"""In place of a sign that is not known."""

quietly = np.errstate(all="ignore")


def _padded(radius: Floats, roundings: int, live: Mask) -> Floats:
    """An upper bound on the exact value of a radius. See facts 2 and 3."""
    radius *= 1 + (roundings + 2) * EPS
    return np.add(radius, roundings * TINY, out=radius, where=live)


@dataclass(frozen=True, eq=False)
class Balls:
    """Entry i lies within `radius[i]` of `mid[i]`."""

    mid: Floats
    radius: Floats

    @classmethod
    def exactly(cls, points: Floats) -> Balls:
        return cls(points, np.where(np.isfinite(points), 0, np.inf))

    @classmethod
    def unknown(cls, size: int) -> Balls:
        return cls(np.zeros(size), np.full(size, np.inf))

    @classmethod
    @quietly
    def rounded(cls, mid: Floats, live: Mask, radius: Floats | float = 0) -> Balls:
        """Around floats that were rounded once, from numbers that are 0 unless they are `live`."""
        return cls(mid, _padded(EPS * np.abs(mid) + radius, 3, live))

    @classmethod
    def of_arbs(cls, balls: Vector) -> Balls:
        items = balls.tolist()
        mid = np.fromiter(map(float, items), float, len(items))
        radius = np.fromiter(map(float, map(arb.rad, items)), float, len(items))
        live = (mid != 0) | (radius != 0)
        live[~live] = [not ball.is_zero() for ball in balls[~live].tolist()]
        return cls.rounded(mid, live, radius)

    def to_arbs(self) -> Vector:
        return np.fromiter(map(arb, self.mid.tolist(), self.radius.tolist()), object, len(self))

    @classmethod
    def joined(cls, parts: Sequence[Balls]) -> Balls:
        return cls(*map(np.concatenate, zip(*((part.mid, part.radius) for part in parts))))

    def __len__(self) -> int:
        return len(self.mid)

    def __getitem__(self, places: Any) -> Balls:
        return Balls(self.mid[places], self.radius[places])

    @property
    def live(self) -> Mask:
        """The entries that are not known to be 0."""
        result: Mask = (self.mid != 0) | (self.radius != 0)
        return result

    @property
    @quietly
    def magnitude(self) -> Floats:
        """At least the absolute value of each entry."""
        return _padded(np.abs(self.mid) + self.radius, 1, self.live)

    def signs(self) -> Indices:
        """-1, 0 or 1 where the ball settles it, and otherwise `OPEN`."""
        result = np.full(len(self), OPEN, dtype=np.int8)
        result[self.mid > self.radius] = 1
        result[-self.mid > self.radius] = -1
        result[~self.live] = 0
        return result

    @quietly
    def sums(self, starts: Indices) -> Balls:
        """Of runs that are not empty. See fact 1."""
        terms = int(np.diff(starts).max(initial=0))
        slack = _padded(self.radius + terms * EPS * np.abs(self.mid), 3, self.live)
        mid, radius = (np.add.reduceat(part, starts[:-1]) for part in (self.mid, slack))
        radius[~np.isfinite(mid)] = np.inf
        return Balls(mid, _padded(radius, terms, radius != 0))

    def __neg__(self) -> Balls:
        return Balls(-self.mid, self.radius)

    def __abs__(self) -> Balls:
        return Balls(np.abs(self.mid), self.radius)  # ||x| - |m|| ≤ |x - m|

    @quietly
    def __add__(self, other: Balls) -> Balls:
        return Balls.rounded(
            self.mid + other.mid, self.live | other.live, self.radius + other.radius
        )

    def __sub__(self, other: Balls) -> Balls:
        return self + -other

    @quietly
    def __mul__(self, other: Balls) -> Balls:
        # |x y - a b| ≤ |x - a| |y| + |a| |y - b|.
        mid = self.mid * other.mid
        radius = self.radius * other.magnitude
        radius += np.abs(self.mid) * other.radius
        radius += EPS * np.abs(mid)
        return Balls(mid, _padded(radius, 4, self.live & other.live))


class BallMatrix:
    """A sparse matrix of balls, in compressed rows."""

    def __init__(self, starts: Indices, columns: Indices, entries: Balls, width: int) -> None:

        def matrix(data: Floats) -> Any:
            return csr_array((data, columns, starts), shape=(len(starts) - 1, width))

        self.mid, self._radius = matrix(entries.mid), matrix(entries.radius)
        self._size = self.mid if (entries.mid >= 0).all() else matrix(np.abs(entries.mid))
        self.longest_row = int(np.diff(starts).max(initial=0))

    def _meets(self, marked: Mask) -> Mask:
        """The rows with an entry in a marked column."""
        starts = self.mid.indptr
        if marked.all():
            return np.asarray(starts[1:] > starts[:-1])
        return np.asarray(np.diff(np.append(0, marked[self.mid.indices].cumsum())[starts]) > 0)

    @quietly
    def dot(self, values: Balls) -> Balls:
        # Each product is bounded as in `Balls.__mul__`, and the sum's rounding by fact 1. The
        # bound on that rounding is folded into the values' radii, to save a pass over the matrix.
        terms, live = self.longest_row, values.live
        slack = _padded(values.radius + terms * EPS * np.abs(values.mid), 3, live)
        radius = self._size @ slack + self._radius @ values.magnitude
        mid = self.mid @ values.mid
        radius[~np.isfinite(mid)] = np.inf
        return Balls(mid, _padded(radius, terms + 2, self._meets(live)))

    @quietly
    def stochastic_dot(self, values: Balls, total: Balls) -> Balls:
        """As `dot`, where every row's exact sum is `total`.

        Then A x = c total + A (x - c) for any c. If the values lie close together, the errors of A
        and of rounding are multiplied by their spread, and not by their size.
        """
        low, high = values.mid.min(), values.mid.max()
        if not high - low < min(abs(low), abs(high)):
            return self.dot(values)
        centre = Balls.exactly(np.array([(low + high) / 2]))
        return self.dot(values - centre) + centre * total
