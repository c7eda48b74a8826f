"""One parameter: the pieces, with exact algebraic breakpoints.

Solve at a rational point. The same answer holds up to the nearest root of a margin on either side.
Repeat in the gaps that are left, then settle the roots themselves and merge equal neighbours.
"""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import pairwise

from flint import fmpq

from exactmdp.algebra.rationals import sign, to_float
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.real.order import Order, order_at
from exactmdp.algebra.real.roots import (
    Real,
    Root,
    ascending,
    compare,
    is_before,
    lower,
    rational_between,
    real_roots,
    upper,
    widened,
)
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.arrays import vectors
from exactmdp.parametric.regions import Cell, Interval, Partition
from exactmdp.parametric.sampling import optimum_at, vanishing
from exactmdp.problem import Problem
from exactmdp.progress import checkpoint, shared_out
from exactmdp.solvers.outcomes import Outcome

type Span = tuple[Interval, Outcome]


def roots_of(values: Iterable[Scalar], low: Real | None, high: Real | None) -> list[Real]:
    formulas = (value for value in values if isinstance(value, RationalFunction))
    return ascending(r for f in formulas for r in real_roots(f.dense, low, high))


def equal_at(order: Order, first: Iterable[object], second: Iterable[object]) -> bool:
    def equal(a: object, b: object) -> bool:
        if isinstance(a, fmpq | RationalFunction) and isinstance(b, fmpq | RationalFunction):
            return not order.measure(a - b)
        return a == b

    return all(map(equal, first, second))


def same_end(first: Real | None, second: Real | None) -> bool:
    return first is second if first is None or second is None else not compare(first, second)


def segments(domain: Domain, name: str) -> list[Interval]:
    """The domain as intervals and single points, in order."""

    def admits(number: Real | None) -> bool:
        if number is None:
            return False
        order = order_at(name, number)
        return all(c.admits(sign(order.measure(c.value))) for c in domain.constraints)

    bounds = domain.bounds([name])[name]
    cuts = roots_of((c.value for c in domain.others), bounds.low, bounds.high)
    result: list[Interval] = []
    for low, high in pairwise([bounds.low, *cuts, bounds.high]):
        if admits(rational_between(low, high)):
            part = Interval(name, low, high, admits(low), admits(high))
            if result and part.has_low and same_end(result[-1].high, low):
                part = replace(part, low=result[-1].low, has_low=result.pop().has_low)
            result.append(part)
        else:
            taken = result and same_end(result[-1].high, low)
            if admits(low) and not taken:
                result.append(Interval(name, low, low, True, True))
    if admits(bounds.high) and not (result and same_end(result[-1].high, bounds.high)):
        result.append(Interval(name, bounds.high, bounds.high, True, True))
    return result


def _steepness(point: fmpq, value: Scalar) -> float:
    """The reciprocal of the length of Newton's step."""
    if not isinstance(value, RationalFunction):
        return 0
    return abs(to_float(value.dense.derivative()(point) / value.dense(point)))


def _stretch_in(problem: Problem, segment: Interval, gap: Interval) -> Span:
    return IntervalSearch(problem).stretch_within(gap.low, gap.high, segment=segment)


def _enclosure(low: Real | None, high: Real | None) -> tuple[fmpq, fmpq] | None:
    return None if low is None or high is None else widened(lower(low), upper(high))


class IntervalSearch:
    def __init__(self, problem: Problem, executor: Executor | None = None) -> None:
        self.problem, self._executor = problem, executor
        (self.name,) = problem.names

    def stretch_within(
        self,
        low: Real | None,
        high: Real | None,
        sample: fmpq | None = None,
        segment: Interval | None = None,
    ) -> Span:
        """An open interval between two ends on which one outcome holds.

        The ends of the `segment` around them have fewer digits, which makes screening cheaper.
        """
        sample = rational_between(low, high) if sample is None else sample
        gap = (segment and _enclosure(segment.low, segment.high)) or _enclosure(low, high)
        while vanishing(
            outcome := optimum_at(self.problem, {self.name: sample}, gap), {self.name: sample}
        ):
            sample = rational_between(sample, high)
        numerators = dict.fromkeys(margin.numerator for margin in outcome.margins)
        # The nearest roots come first, so that the other margins are ruled out on a short interval.
        for numerator in sorted(numerators, key=partial(_steepness, sample), reverse=True):
            checkpoint()
            for root in roots_of([numerator], low, high):
                if isinstance(root, Root):
                    root.approximation(24)
                if compare(root, sample) < 0:
                    low = root
                else:
                    high = root
                    break
        for formula in vectors.formulas(outcome.numerators):
            formula.release_dense()
        return Interval(self.name, low, high), replace(outcome, margins=())

    def stretch_beside(self, point: Real, side: int, end: Real | None) -> Span:
        """The open interval that starts at `point` and runs towards `end`."""
        while True:
            low, high = (point, end) if side > 0 else (end, point)
            far = rational_between(low, high)
            close = point.approximation(48) if isinstance(point, Root) else point
            near = close + (far - close) / 4096
            sample = (
                rational_between(*ascending([point, near])) if compare(near, point) == side else far
            )
            interval, outcome = self.stretch_within(low, high, sample)
            end = interval.low if side > 0 else interval.high
            if same_end(end, point):
                return interval, outcome

    def outcome_at(self, number: Real, nearby: Outcome | None = None) -> Outcome:
        if isinstance(number, Root):
            start = nearby.choices[0] if nearby and nearby.choices else None
            return replace(self.problem.optimised(order_at(self.name, number), start), margins=())
        return self.problem.substituted({self.name: number}).optimised()

    def _stretches(self, segment: Interval) -> list[Span]:
        """In order. The gaps of one round are independent work."""
        found, gaps = list[Span](), [segment]
        while gaps:
            checkpoint("finding pieces:", len(found))
            found += (
                new := shared_out(self._executor, partial(_stretch_in, self.problem, segment), gaps)
            )
            sides: list[tuple[Real | None, Real | None]] = [
                (gap.low, own.low) for gap, (own, _) in zip(gaps, new) if own.low is not None
            ]
            sides += [
                (own.high, gap.high) for gap, (own, _) in zip(gaps, new) if own.high is not None
            ]
            gaps = [Interval(self.name, *ends) for ends in sides if is_before(*ends)]
        return sorted(found, key=lambda span: rational_between(span[0].low, span[0].high))

    def partition(self) -> Partition:
        pieces: list[Span] = []
        breakpoints: list[Real] = []
        for segment in segments(self.problem.domain, self.name):
            if segment.is_point and segment.low is not None:
                pieces.append((segment, self.outcome_at(segment.low)))
                continue
            stretches = self._stretches(segment)
            done, may_jump = list[Span](), self._may_jump([own for _, own in stretches])
            for after in [*stretches, None]:
                point = segment.high if after is None else after[0].low
                if point is not None and segment.holds(point):
                    if self._join(done, point, after, may_jump):
                        breakpoints.append(point)
                elif after is not None:
                    done.append(after)
            pieces += done
        return Partition(tuple(Cell(*piece) for piece in pieces), tuple(breakpoints))

    def _may_jump(self, outcomes: list[Outcome]) -> bool:
        """Whether a point between these outcomes needs a solve of its own."""
        problem, criterion = self.problem, self.problem.criterion
        return not criterion.is_continuous and not {*criterion.quantities, "q"}.issubset(
            criterion.continuous_quantities(
                problem.model, outcomes, problem.domain, problem.direction
            )
        )

    def _join(self, done: list[Span], point: Real, after: Span | None, may_jump: bool) -> bool:
        """Add a point and the stretch after it to `done`. Say whether the answer changes there."""
        criterion = self.problem.criterion
        before = done[-1] if done else None
        sides = [stretch[1] for stretch in (before, after) if stretch is not None]
        are_equal = sides[0] is sides[-1] or sides[0].has_values_of(sides[-1])
        changes = not are_equal or criterion.formulas(sides[0]) != criterion.formulas(sides[-1])
        serving = sides
        if may_jump:
            own, order = self.outcome_at(point, sides[0]), order_at(self.name, point)
            changes |= not equal_at(order, criterion.formulas(own), criterion.formulas(sides[0]))
            serving = [
                side
                for side in sides
                if equal_at(order, criterion.signature(own), criterion.signature(side))
            ]
            if not serving:
                done.append((Interval(self.name, point, point, True, True), own))
        if before is not None and serving and serving[0] is before[1]:
            done[-1] = replace(before[0], has_high=True), before[1]
            if (
                after is not None
                and are_equal
                and criterion.signature(before[1]) == criterion.signature(after[1])
            ):
                done[-1] = replace(before[0], high=after[0].high), before[1]
                return changes
        elif after is not None and serving:
            after = replace(after[0], has_low=True), after[1]
        if after is not None:
            done.append(after)
        return changes
