"""The greatest or least value from the start over a box, by branch and bound.

A box shrinks to a face wherever the value is monotone. It is settled if a bound on it is attained,
or by the exact pieces once one parameter is left. Otherwise it is halved. The bounds come from
lifting, and where they can be had from the formulas of the policies.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, cmp_to_key, reduce
from typing import Any, NamedTuple, cast

from flint import fmpq

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.extended import weighted_total
from exactmdp.algebra.rationals import simplest_between
from exactmdp.algebra.real.hulls import Box, span_of, weak_sign
from exactmdp.algebra.real.limits import Extended, compare_extended
from exactmdp.algebra.real.roots import Real, approximate, real_roots
from exactmdp.algebra.scalars import (
    Point,
    Scalar,
    derivative,
    fraction_parts,
    names_in,
    substituted,
)
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, TooLargeError
from exactmdp.model.policies import Schedule
from exactmdp.parametric import monotone_arcs
from exactmdp.parametric.boxes import (
    chain_under,
    flattened,
    generic_point,
    halves,
    has_no_jump,
    inside,
)
from exactmdp.parametric.lifting import lifted_bound
from exactmdp.parametric.one_parameter import IntervalSearch, segments
from exactmdp.parametric.regions import Interval, Partition
from exactmdp.parametric.sampling import optimum_at
from exactmdp.parametric.several_parameters import RegionSearch
from exactmdp.problem import Problem
from exactmdp.progress import checkpoint, in_time, limited_to

_FINEST = fmpq(1, 10**9)
"""The search ends once its enclosure is this narrow, as a part of the value."""
_HIGHEST_DEGREE = 24
"""Of a formula whose stationary points are found by resultants."""


class Reached(NamedTuple):
    value: Extended
    at: Mapping[str, Real]
    is_attained: bool = True


class Extreme(NamedTuple):
    best: Reached
    bound: Extended | None = None
    """What the true extreme is proved not to pass; `None` if it is `best`."""


@dataclass(eq=False)
class BoxSearch:
    """For a problem with a start and without a given policy."""

    problem: Problem
    box: Box
    seconds: float
    """For finding the formulas, and again for each search."""

    def extreme(self, direction: int) -> Extreme:
        return _Search(self, direction).run()

    @cached_property
    def formulas(self) -> list[Scalar]:
        """Inside the box the value is the best of these; none if they were not found."""
        answer = in_time(self.seconds, lambda: self._formulas())
        return answer or []

    def _formulas(self) -> list[Scalar]:
        problem = inside(self.problem, self.box)
        if len(problem.names) > 1 and not problem.model.kernel.is_chain:
            partition = RegionSearch(problem).partition()
        else:
            partition = Partition.whole(optimum_at(problem, generic_point(self.box)))
        is_steady = problem.criterion.is_continuous or "values" in partition.on_boundaries
        values = [_from_start(problem, cell.outcome.values) for cell in partition.cells]
        if not partition.complete or not (
            is_steady or (partition.is_whole and _is_whole(problem, partition))
        ):
            return []
        return [*dict.fromkeys(values)] if all(isinstance(x, Scalar) for x in values) else []


def _is_whole(problem: Problem, partition: Partition) -> bool:
    outcomes = [cell.outcome for cell in partition.cells]
    steady = problem.criterion.continuous_quantities(
        problem.model, outcomes, problem.domain, problem.direction
    )
    return not outcomes[0].margins or "values" in steady


def _from_start(problem: Problem, values: Vector) -> Any:
    start = problem.model.start
    assert start is not None
    total = weighted_total(start.entries, values[start.columns])
    if isinstance(total, float) and math.isnan(total):
        raise ExactMDPError("from the start, the value is infinite with both signs; give a state")
    return total


class _Search:
    def __init__(self, whole: BoxSearch, direction: int) -> None:
        self.whole, self.problem, self.direction = whole, whole.problem, direction
        self.best = Reached(-direction * math.inf, {}, False)

    def _exceeds(self, first: Extended, second: Extended) -> bool:
        return compare_extended(first, second) == self.direction

    def _offer(self, found: Reached) -> None:
        order = compare_extended(found.value, self.best.value) * self.direction
        if (order, found.is_attained) > (0, self.best.is_attained):
            self.best = found

    def _try(self, point: Point) -> Schedule:
        """Gives the optimal policy there."""
        numeric = self.problem.substituted(point)
        outcome = numeric.optimised()
        self._offer(Reached(_from_start(numeric, outcome.values), point))
        return numeric.policy_in(outcome)

    def run(self) -> Extreme:
        pending = [*self._examined(self.whole.box, self.direction * math.inf)]
        with suppress(TooLargeError), limited_to(self.whole.seconds):
            while pending := [item for item in pending if self._exceeds(item[0], self.best.value)]:
                pending.sort(
                    key=lambda item: cmp_to_key(compare_extended)(item[0]),
                    reverse=self.direction < 0,
                )
                bound, box = pending[-1]
                if self._is_close(bound):
                    break
                checkpoint("narrowing the extreme, boxes:", len(pending))
                widest = max(box, key=lambda name: self._share(box, name))
                pending[-1:] = [
                    x for half in halves(box, widest) for x in self._examined(half, bound)
                ]
        checkpoint()
        bounds = [bound for bound, _ in pending if self._exceeds(bound, self.best.value)]
        furthest = reduce(lambda a, b: a if self._exceeds(a, b) else b, bounds) if bounds else None
        return Extreme(self.best, furthest)

    def _share(self, box: Box, name: str) -> fmpq:
        (low, high), (first, last) = box[name], self.whole.box[name]
        return (high - low) / (last - first)

    def _is_close(self, bound: Extended) -> bool:
        if isinstance(bound, float) or isinstance(self.best.value, float):
            return False
        ours, theirs = approximate(self.best.value), approximate(bound)
        return abs(ours - theirs) <= _FINEST * max(abs(ours), _FINEST)

    def _examined(self, box: Box, bound: Extended) -> Iterator[tuple[Extended, Box]]:
        """What is left to search of a box, with a bound on it."""
        is_first = box is self.whole.box
        box = self._by_rewards(box)
        if is_first or not self._has_formulas(box):
            bound = self._tighter(bound, self._lifted(box))
            if not self._exceeds(bound, self.best.value):
                return
        if len(_open_names(box)) > 1 and self._has_formulas(box):
            box = self._by_slopes(box)
            self._try(
                {
                    name: simplest_between(*ends) if ends[0] < ends[1] else ends[0]
                    for name, ends in box.items()
                }
            )
            bound = self._tighter(bound, self._by_formulas(box))
            if not self._exceeds(bound, self.best.value) or self._by_lines(box):
                return
        if len(_open_names(box)) > 1:
            yield bound, box
        else:
            self._along(box)

    def _tighter(self, bound: Extended, other: Extended | None) -> Extended:
        return bound if other is None or self._exceeds(other, bound) else other

    def _has_formulas(self, box: Box) -> bool:
        return has_no_jump(self.problem, box) and bool(self.whole.formulas)

    def _at_ends(self, box: Box, trends: Mapping[str, int | None]) -> Box:
        """On the face to which the value rises, or falls, in each parameter with a known trend."""
        ends = {
            n: box[n][trend == self.direction] for n, trend in trends.items() if trend is not None
        }
        return {**box, **{name: (end, end) for name, end in ends.items()}}

    def _by_rewards(self, box: Box) -> Box:
        """Every value rises with a parameter that raises rewards and does nothing else."""
        model = self.problem.model
        kernels = [stage.kernel for stage in dict.fromkeys(model.stages or [model])]
        others = [*self.problem.criterion.scalars(), *(model.start.entries if model.start else ())]
        others += [x for own in kernels for x in vectors.formulas(own.transitions.entries)]
        if model.is_timed:
            return box
        rewards = {x for own in kernels for x in vectors.formulas(own.rewards)}
        names = set(_open_names(box)).difference(names_in(others))
        return self._at_ends(box, {name: _trend(rewards, name, box) for name in names})

    def _by_slopes(self, box: Box) -> Box:
        while True:
            formulas, names = self._formulas_on(box), _open_names(box)
            box = self._at_ends(box, {name: _trend(formulas, name, box) for name in names})
            if _open_names(box) == names:
                return box

    def _formulas_on(self, box: Box) -> list[Scalar]:
        """Without those that another is shown to beat there."""
        fixed = {name: low for name, (low, high) in box.items() if low == high}
        kept = [*dict.fromkeys(substituted(formula, fixed) for formula in self.whole.formulas)]
        for formula in kept.copy():
            if any(weak_sign(other - formula, box) == self.problem.direction for other in kept):
                kept.remove(formula)
        return kept

    def _by_formulas(self, box: Box) -> Extended | None:
        spans = [span_of(formula, box) for formula in self._formulas_on(box)]
        ends = [span[self.direction > 0] for span in spans if span is not None]
        if not ends or (len(ends) < len(spans) and self.direction == self.problem.direction):
            return None
        return max(ends) if self.problem.direction > 0 else min(ends)

    def _lifted(self, box: Box) -> Extended | None:
        """Against the goal, any one policy's worst bounds the optimum."""
        problem, own = flattened(self.problem, box)
        fixed = {name: low for name, (low, _) in box.items()}
        policy, bound = self._try(fixed | generic_point(own)), None
        is_against = self.direction != problem.direction and not problem.model.kernel.is_chain
        start = problem.model.start
        for _ in (
            range(3 if is_against else 1)
            if start and not vectors.has_parameters(start.entries)
            else ()
        ):
            found = lifted_bound(
                chain_under(problem, policy) if is_against else problem, own, self.direction
            )
            if found is None:
                break
            value, policy = _from_start(problem, found.values), self._try(fixed | found.corner)
            if not self._exceeds(bound := self._tighter(value, bound), self.best.value):
                break
        return bound

    def _by_lines(self, box: Box) -> bool:
        """With two parameters, an extreme is on an edge or on a line through a stationary point."""
        names, formulas = _open_names(box), self._formulas_on(box)
        if len(names) != 2 or len(formulas) > 1 or names_in(formulas) != sorted(names):
            return False
        context = poly.context_for(names)
        slopes = [fraction_parts(derivative(formulas[0], name), context)[0] for name in names]
        if max(slope.total_degree() for slope in slopes) > _HIGHEST_DEGREE:
            return False
        for index, name in enumerate(sorted(names)):
            if (shadow := slopes[0].resultant(slopes[1], 1 - index)).is_zero():
                continue
            roots = real_roots(poly.to_univariate(shadow), *box[name])
            if all(isinstance(root, fmpq) for root in roots):
                lines = [(own, end) for own in names for end in box[own]] + [
                    (name, x) for x in roots
                ]
                for own, place in lines:
                    self._along({**box, own: (approximate(place), approximate(place))})
                return True
        return False

    def _along(self, box: Box) -> None:
        """Exactly, where one parameter is left at most."""
        corner = {name: low for name, (low, _) in box.items()}
        problem, own = flattened(self.problem, box)
        self._try(corner)
        for name, (_, high) in own.items():
            self._try(corner | {name: high})
            problem = inside(problem, own)
            cells = IntervalSearch(problem).partition().cells
            arcs = [
                (cast(Interval, c.region), _from_start(problem, c.outcome.values)) for c in cells
            ]
            knot, is_attained = monotone_arcs.extreme(monotone_arcs.knots(arcs), self.direction)
            place = knot.inner if is_attained or knot.at is None else knot.at
            self._offer(Reached(knot.value, {**corner, name: place}, is_attained))
            for segment in segments(problem.domain, name)[1:]:  # a transition vanishes at its start
                if not isinstance(segment.low, fmpq):
                    raise ExactMDPError(
                        f"a probability is 0 at an irrational value of {name}; narrow its range"
                    )
                self._try(corner | {name: segment.low})


def _open_names(box: Box) -> list[str]:
    return [name for name, (low, high) in box.items() if low < high]


def _trend(formulas: Iterable[Scalar], name: str, box: Box) -> int | None:
    """1 if none of them falls in the parameter, -1 if none rises, and 0 if all are constant."""
    trends = {weak_sign(derivative(formula, name), box) for formula in formulas} - {0}
    return None if len(trends) > 1 else next(iter(trends), 0)
