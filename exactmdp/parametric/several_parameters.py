"""Several parameters: regions given by polynomial inequalities, and a proof that they cover.

Solve at a rational point; that policy's region is where its margins keep their signs. In the
plane, cross each boundary to the next region. In more dimensions, take a point in every cell cut
out by the boundaries found so far, until each lies in some region.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import count

from flint import fmpq

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.rationals import sign
from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.real.resultants import resultant
from exactmdp.algebra.real.roots import real_roots
from exactmdp.algebra.real.sectors import Plane
from exactmdp.algebra.scalars import (
    Point,
    RationalFunction,
    Scalar,
    denominator,
    from_polynomial,
    numerator,
    value_at,
)
from exactmdp.errors import TooLargeError
from exactmdp.parametric.crossings import Crossings
from exactmdp.parametric.neighbours import Margins, has_neighbours
from exactmdp.parametric.regions import Cell, Conjunction, Inequalities, Partition
from exactmdp.parametric.sampling import optimum_at, vanishing
from exactmdp.parametric.subdivision import Subdivision
from exactmdp.parametric.time_limits import advice
from exactmdp.problem import Problem
from exactmdp.progress import checkpoint, limited_to, seconds_left, shared_out
from exactmdp.solvers.outcomes import Outcome

SCATTERED_POINTS = 200
# With three parameters or more, a proof can take any time, so it gets only this much.
PROOF_SECONDS = 30
PRUNING_SECONDS = 2
_EXCLUDED = (
    "Points on the boundaries between pieces are excluded, because the policy and its {} can jump "
    "there; give such a point's values to solve it."
)


class RegionSearch:
    def __init__(self, problem: Problem, executor: Executor | None = None) -> None:
        self._executor = executor
        self.problem, self.domain, self.names = problem, problem.domain, problem.names
        self._found: list[tuple[Conjunction, Outcome]] = []
        self._extra_boundaries: list[Scalar] = []
        self._pruning = True
        self._margins: dict[Conjunction, Margins] = {}
        self._plane: Plane | None = None

    def partition(self) -> Partition:
        points = self.domain.scattered(self.names, SCATTERED_POINTS)
        # The first piece may use the whole of the caller's time, not only the proof's.
        for point in points:
            if self._visit([point]) and self._found:
                break
        if self._found and not self._found[0][0].proved:
            return self._gathered(complete=True)
        try:
            with limited_to(
                min(PROOF_SECONDS if len(self.names) > 2 else math.inf, 0.85 * seconds_left())
            ):
                if self._plane is not None:
                    self._cover_plane(self._plane)
                else:
                    self._locate_all([*points])
                    while self._visit(self.domain.cell_samples(self.names, self._boundaries())):
                        pass
        except TooLargeError as error:
            if not self._found:
                raise
            return self._unproved(error)
        return self._gathered(complete=True)

    def _unproved(self, error: TooLargeError) -> Partition:
        note = (
            f"It was not proved that the pieces cover the domain ({error}); points outside them "
            f"have no value here. To finish, {advice(self.problem)}."
        )
        return self._gathered(complete=False, note=note)

    def around(self, point: Point) -> Partition:
        """The one region that holds the point, or that has it on its boundary."""
        note = "Only the piece around the given point was computed."
        outcome, inner = optimum_at(self.problem, point), point
        if vanishing(outcome, point):
            note += " The point lies on its boundary."
            outcome, inner = self._just_off(point)
        self._found.append((self._conjunction(outcome, inner), outcome))
        return self._gathered(complete=not self._found[0][0].proved, note=note)

    def _just_off(self, point: Point) -> tuple[Outcome, Point]:
        towards = list(self.domain.scattered(self.names, 16)) or [
            next(self.domain.cell_samples(self.names))
        ]
        for attempt in count():
            checkpoint()
            step, aim = fmpq(1, 2 ** (20 + 10 * attempt)), towards[attempt % len(towards)]
            inner = {name: point[name] + (aim[name] - point[name]) * step for name in self.names}
            if self.domain.contains(inner):
                outcome = optimum_at(self.problem, inner)
                signs = [
                    value_at(m.numerator, inner) * value_at(m.numerator, point)
                    for m in outcome.margins
                ]
                if not vanishing(outcome, inner) and all(product >= 0 for product in signs):
                    break
        return outcome, inner

    def _boundaries(self) -> list[Scalar]:
        known = [c.value for part, _ in self._found for c in part.essential if c.relation == ">"]
        return known + self._extra_boundaries

    def _visit(self, points: Iterable[Point]) -> bool:
        """Solve at the points that no region holds yet, and say whether there were any."""
        before = len(self._found), len(self._extra_boundaries)
        for point in points:
            self._locate(point)
        return before != (len(self._found), len(self._extra_boundaries))

    def _surrounding(self, point: Point) -> Conjunction | None:
        return next((part for part, _ in reversed(self._found) if part.surrounds(point)), None)

    def _locate_all(self, points: list[Point]) -> list[Conjunction | None]:
        if self._executor is not None:
            # Numbers show cheaply which points share a policy, and so probably a piece.
            fresh = (
                point
                for point in points
                if self._surrounding(point) is None and self.domain.contains(point)
            )
            jobs = [*{_policy_at(self.problem, point): point for point in fresh}.values()]
            for point, (found, margins) in zip(
                jobs, shared_out(self._executor, partial(self._alone, self.problem), jobs)
            ):
                if self._surrounding(point) is None:
                    self._found += found
                    self._margins |= margins
        return [*map(self._locate, points)]

    @classmethod
    def _alone(
        cls, problem: Problem, point: Point
    ) -> tuple[list[tuple[Conjunction, Outcome]], dict[Conjunction, Margins]]:
        (search := cls(problem))._locate(point)
        return [
            (part, replace(outcome, margins=())) for part, outcome in search._found
        ], search._margins

    def _locate(self, point: Point) -> Conjunction | None:
        checkpoint("covering the domain, pieces:", len(self._found))
        if (known := self._surrounding(point)) is not None:
            return known
        if not self.domain.contains(point):
            return None
        outcome = optimum_at(self.problem, point)
        if on_boundary := vanishing(outcome, point):
            self._extra_boundaries += on_boundary
            return None
        self._found.append((self._conjunction(outcome, point), outcome))
        return self._found[-1][0]

    def _cover_plane(self, plane: Plane) -> None:
        if self._executor is not None:
            self._locate_all([*self.domain.scattered(self.names, SCATTERED_POINTS)])
        box = self.domain.bounds(self.names)
        if all(self._locate(own.sample) is not None for own in plane.sectors([])) and all(
            has_neighbours(part, self._margins, box, self._locate)
            for part, _ in self._found  # it grows
        ):
            return
        crossings = Crossings(plane, self._locate_all)
        for part, _ in self._found:
            crossings.add(part)
        crossings.cross_all()

    def _conjunction(self, outcome: Outcome, point: Point) -> Conjunction:
        strict: dict[Constraint | None, list[Scalar]] = defaultdict(list)
        for margin in dict.fromkeys(outcome.margins):
            value = margin.numerator / margin.denominator
            if isinstance(value, RationalFunction):
                # The denominator has no zero, so on a connected domain it has one sign.
                top = numerator(value) * (1 if self.domain.is_convex else denominator(value))
                own = self.domain.simplified(Constraint(top * sign(value_at(top, point))))
                for constraint in own or (None,):
                    strict[constraint].append(value * sign(value_at(value, point)))
        region = replace(self._described([*filter(None, strict)]), sample=point)
        self._margins[region] = strict
        return region

    def _described(self, strict: Collection[Constraint]) -> Conjunction:
        positive = [c for c in strict if c.relation == ">"]
        essential = self._pruned(positive)
        if self.problem.criterion.is_continuous:
            return Conjunction(tuple(Constraint(c.value, ">=") for c in positive), tuple(essential))
        holes = [c for c in strict if c.relation == "!="] + [
            Constraint(c.value, "!=") for c in positive if c not in essential and self._may_touch(c)
        ]
        return Conjunction((*essential, *holes), (*essential, *holes))

    def _pruned(self, constraints: list[Constraint]) -> list[Constraint]:
        """Those that the others do not imply; all of them, if that takes too long to tell."""
        constraints, box = sorted(constraints, key=_size), self.domain.bounds(self.names)
        values = [c.value for c in constraints if isinstance(c.value, RationalFunction)]
        sure: list[Constraint] = []
        if len(self.names) == 2 and self._plane is None:
            self._plane = Plane(self.domain, self.names, values)
        if Subdivision.suit(polynomials := [value.numerator for value in values], box):
            places, doubtful = Subdivision(polynomials, box).sufficient()
            sure = [constraints[place] for place in places if place not in doubtful]
            constraints = [constraints[place] for place in places]
            if not (doubtful or self.domain.others):
                return constraints
        if self._pruning:
            with (
                suppress(TooLargeError),
                limited_to(PRUNING_SECONDS if len(self.names) > 2 else seconds_left() / 2),
            ):
                if self._plane is None:
                    return reduce(self._with, constraints, [])
                needed = self._plane.needed(sure, [c for c in constraints if c not in sure])
                return [c for c in constraints if c in needed]
        self._pruning = False
        return constraints

    def _with(self, kept: list[Constraint], new: Constraint) -> list[Constraint]:
        both = [*kept, new]
        names = self.domain.about(n for c in both for n in c.names).names
        names = sorted({*names, *(n for c in both for n in c.names)})
        points = self.domain.about(names).cell_samples(names, [c.value for c in both])
        failures = {frozenset(c for c in both if not c.holds(point)) for point in points}
        for constraint in reversed(both.copy()):
            if not any(failed.intersection(both) == {constraint} for failed in failures):
                both.remove(constraint)
        return both

    def _may_touch(self, constraint: Constraint) -> bool:
        """Whether an implied inequality might still be an equality at some inner point.

        Its polynomial would have a minimum of 0 there, which needs a singular point or a crossing
        of its own factors.
        """
        assert isinstance(constraint.value, RationalFunction)
        polynomial = constraint.value.numerator
        used, names = constraint.names, poly.names_of(polynomial.context())
        closed = any(b.has_low or b.has_high for b in self.domain.box.values())
        if closed or any(c.relation == ">=" for c in self.domain.others):
            return True
        slopes = [polynomial.derivative(names.index(name)) for name in used]
        if len(used) == 1 or any(self.domain.sign_of(from_polynomial(s)) for s in slopes):
            return False
        if len(used) > 2:
            return True
        try:
            last = names.index(used[1])
            shadow = resultant(polynomial, slopes[0], last).gcd(
                resultant(polynomial, slopes[1], last)
            )
        except TooLargeError:
            return True
        bounds = self.domain.bounds(used)[used[0]]
        return shadow.is_zero() or bool(
            real_roots(poly.to_univariate(shadow), bounds.low, bounds.high)
        )

    def _gathered(self, complete: bool, note: str = "") -> Partition:
        merged: dict[Hashable, tuple[list[Conjunction], Outcome]] = {}
        for part, outcome in self._found:
            key = tuple(self.problem.criterion.signature(outcome))
            merged.setdefault(key, ([], replace(outcome, margins=())))[0].append(part)
        cells = [Cell(Inequalities(tuple(parts)), outcome) for parts, outcome in merged.values()]
        problem, criterion = self.problem, self.problem.criterion
        kept = {*criterion.quantities}
        if not criterion.is_continuous:
            outcomes = [cell.outcome for cell in cells]
            kept = criterion.continuous_quantities(
                problem.model, outcomes, self.domain, problem.direction
            )
        jumping = [word for name, word in criterion.quantities.items() if name not in kept]
        if complete and len(cells) == 1 and not jumping:
            cells = [Cell(Inequalities(), cells[0].outcome)]
        partition = Partition(tuple(cells), complete=complete, notes=(note,) * bool(note))
        if criterion.is_continuous or partition.is_whole:
            return partition
        return replace(
            partition,
            on_boundaries=frozenset(kept if complete else ()),
            notes=partition.notes + (_EXCLUDED.format(" and ".join(jumping)),) * bool(jumping),
        )


def _policy_at(problem: Problem, point: Point) -> Hashable:
    return tuple(own.tobytes() for own in problem.substituted(point).optimised().choices)


def _size(constraint: Constraint) -> int:
    value = constraint.value
    return len(value.numerator) if isinstance(value, RationalFunction) else 0
