"""How far one parameter can move before a policy stops being optimal."""

import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from flint import fmpq

from exactmdp.algebra.extended import BySign, infinite_unless_zero
from exactmdp.algebra.rationals import ONE, ZERO, sign
from exactmdp.algebra.real.order import order_at
from exactmdp.algebra.real.roots import Real, rational_between
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import vectors
from exactmdp.parametric.monotone_arcs import where_not_below
from exactmdp.parametric.one_parameter import IntervalSearch, equal_at, roots_of, same_end
from exactmdp.parametric.regions import Interval
from exactmdp.solvers.outcomes import Outcome


def where_none_is_negative(margins: Iterable[Scalar], start: fmpq, segment: Interval) -> Interval:
    """The part of `segment` around `start`."""
    for margin in margins:
        parts = where_not_below([(segment, margin)], ZERO, 1)
        segment = next(part for part in parts if part.holds(start))
    return segment


def stays_optimal(line: IntervalSearch, best: Outcome, start: fmpq, segment: Interval) -> Interval:
    """The part of `segment` around `start` throughout which the policy of `best` is optimal."""
    problem, criterion = line.problem, line.problem.criterion
    policy = problem.policy_in(best)
    problem.model.require_without_intervals("the interval in which a policy stays optimal")
    own = replace(problem, policy=policy).evaluated()
    rates = [value.rate for value in own.values if isinstance(value, BySign)]

    def attains(optimum: Outcome, point: Real, everywhere: bool) -> bool:
        order = order_at(line.name, point)
        values = vectors.vector(
            infinite_unless_zero(sign(order.measure(v.rate)), v.finite)
            if isinstance(v, BySign)
            else v
            for v in own.values
        )
        there = replace(own, numerators=values, denominator=ONE)
        equal = operator.eq if everywhere else partial(equal_at, order)
        return criterion.attains(problem.model, policy, there, optimum, equal)

    def reach(side: int) -> tuple[Real | None, bool]:
        limit = segment.high if side > 0 else segment.low
        end: Real | None = start
        while end is not None and not same_end(end, limit):
            interval, beside = line.stretch_beside(end, side, limit)
            # The policy's own total changes where its gain changes sign.
            marks = [interval.low, *roots_of(rates, interval.low, interval.high), interval.high]
            low, high = marks[:2] if side > 0 else marks[-2:]
            if not attains(beside, rational_between(low, high), everywhere=True):
                return end, True
            end = high if side > 0 else low
            if end is None or not segment.holds(end):
                return end, False
            if not criterion.is_continuous and not attains(
                line.outcome_at(end), end, everywhere=False
            ):
                return end, False
        return end, True

    (low, has_low), (high, has_high) = reach(-1), reach(1)
    return Interval(line.name, low, high, has_low, has_high)
