"""A piecewise function of one parameter, cut into arcs on which it only rises or only falls."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise

from flint import fmpq

from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.extended import BySign, Value, infinite_unless_zero
from exactmdp.algebra.rationals import sign
from exactmdp.algebra.real.limits import Extended, compare_extended, limit
from exactmdp.algebra.real.order import order_at
from exactmdp.algebra.real.roots import Real, approximate, compare, rational_between
from exactmdp.algebra.scalars import Scalar, derivative
from exactmdp.parametric.one_parameter import roots_of, same_end
from exactmdp.parametric.regions import Interval
from exactmdp.progress import checkpoint

type Arc = tuple[Interval, Scalar | float]


def split(interval: Interval, formulas: Iterable[Scalar]) -> Iterator[tuple[Interval, Real]]:
    """Points and open intervals on which the formulas keep their signs, each with a member."""

    def point(number: Real) -> tuple[Interval, Real]:
        return Interval(interval.name, number, number, True, True), number

    if interval.has_low and interval.low is not None:
        yield point(interval.low)
    if not interval.is_point:
        cuts = roots_of(formulas, interval.low, interval.high)
        for index, (low, high) in enumerate(pairwise([interval.low, *cuts, interval.high])):
            yield Interval(interval.name, low, high), rational_between(low, high)
            if high is not None and (index < len(cuts) or interval.has_high):
                yield point(high)


def resolved(pieces: Iterable[tuple[Interval, Value]]) -> Iterator[Arc]:
    """With each value that is infinite by the sign of a formula split at that formula's roots."""
    for interval, value in pieces:
        if isinstance(value, BySign):
            for part, member in split(interval, [value.rate]):
                direction = sign(order_at(part.name, member).measure(value.rate))
                yield part, infinite_unless_zero(direction, value.finite)
        else:
            assert not isinstance(value, Analytic)
            yield interval, value


def intersection(first: Interval, second: Interval) -> Interval | None:
    lows = [end for end in (first.low, second.low) if end is not None]
    highs = [end for end in (first.high, second.high) if end is not None]
    low = None if not lows else lows[compare(lows[0], lows[-1]) < 0]
    high = None if not highs else highs[compare(highs[0], highs[-1]) > 0]
    has_low, has_high = (
        end is not None and first.holds(end) and second.holds(end) for end in (low, high)
    )
    if low is not None and high is not None and compare(high, low) < (not has_low):
        return None
    return Interval(first.name, low, high, has_low, has_high)


def where_not_below(arcs: Iterable[Arc], threshold: fmpq, direction: int) -> list[Interval]:
    found: list[Interval] = []
    for interval, value in arcs:
        gap = fmpq(1 if value > 0 else -1) if isinstance(value, float) else value - threshold
        for part, member in split(interval, [gap]):
            if order_at(part.name, member).measure(gap) * direction >= 0:
                if (
                    found
                    and same_end(found[-1].high, part.low)
                    and (found[-1].has_high or part.has_low)
                ):
                    found[-1] = replace(found[-1], high=part.high, has_high=part.has_high)
                else:
                    found.append(part)
    return found


@dataclass(frozen=True)
class Knot:
    """An end of an arc. The function is monotone from each knot to the next."""

    at: Real | None
    side: int
    """From which side the value is approached; 0 if it is the value at the point."""
    value: Extended
    formula: Scalar | float
    inner: Real
    """A point of the same arc."""

    def approaching(self, step: int) -> tuple[Real, Extended]:
        """A point of the arc and its value, nearer to the knot as `step` grows."""
        if self.side == 0 or isinstance(self.formula, float | fmpq):
            return self.inner, self.value
        assert isinstance(self.inner, fmpq)
        if self.at is None:
            point = self.inner - self.side * 4**step
        else:
            near = approximate(self.at, 8 * step + 8)
            near += (self.inner - near) / 4**step
            ends = (self.at, near) if self.side > 0 else (near, self.at)
            point = rational_between(*ends) if compare(near, self.at) == self.side else self.inner
        return point, limit(self.formula, point, 0)


def knots(arcs: Iterable[Arc]) -> list[Knot]:
    result = []
    for interval, value in arcs:
        turns = [] if isinstance(value, float) else [derivative(value, interval.name)]
        for part, member in split(interval, turns):
            checkpoint()
            ends = [(member, 0)] if part.is_point else [(part.low, 1), (part.high, -1)]
            result += [Knot(at, side, limit(value, at, side), value, member) for at, side in ends]
    return result


def extreme(found: list[Knot], direction: int) -> tuple[Knot, bool]:
    """The highest knot (or the lowest), and whether the function takes that value."""

    def attained(knot: Knot) -> bool:
        return knot.side == 0 or isinstance(knot.formula, float | fmpq)

    best = found[0]
    for knot in found[1:]:
        if (compare_extended(knot.value, best.value) * direction, attained(knot)) > (
            0,
            attained(best),
        ):
            best = knot
    return best, attained(best)


def first_move(found: list[Knot], direction: int) -> tuple[Real, Real] | None:
    """Two points, in order, between which the function rises (or falls)."""
    for before, after in pairwise(found):
        if compare_extended(after.value, before.value) == direction:
            for step in count():
                checkpoint()
                (x, old), (y, new) = before.approaching(step), after.approaching(step)
                if compare(x, y) < 0 and compare_extended(new, old) == direction:
                    return x, y
    return None
