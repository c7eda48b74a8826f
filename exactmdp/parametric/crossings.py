"""A proof that regions cover a domain in the plane, made by crossing each one's own boundary.

Suppose that on the floor of each sector of the domain stands a sector of some region, and likewise
on the ceiling of each region's sector, unless the domain ends there. Then almost every upright line
is covered from bottom to top. So each arc needs only a comparison of intervals.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from exactmdp.algebra.real.roots import Real, approximate, is_before, rational_between, upper
from exactmdp.algebra.real.sectors import Arc, Curve, Plane
from exactmdp.algebra.scalars import Point
from exactmdp.parametric.regions import Conjunction
from exactmdp.progress import checkpoint

type _Stretch = tuple[Real | None, Real | None]


def _gaps(stretch: _Stretch, taken: Iterable[_Stretch]) -> list[_Stretch]:
    gaps = [stretch]
    for start, end in taken:
        left = []
        for low, high in gaps:
            if not (is_before(start, high) and is_before(low, end)):
                left.append((low, high))
                continue
            left += [(low, start)] if start is not None and is_before(low, start) else []
            left += [(end, high)] if end is not None and is_before(end, high) else []
        gaps = left
    return gaps


class Crossings:
    """`locate` finds the region that surrounds each point that is not on a boundary."""

    def __init__(
        self, plane: Plane, locate: Callable[[list[Point]], list[Conjunction | None]]
    ) -> None:
        self._plane, self._locate = plane, locate
        self._dividers: dict[Conjunction, list[Curve]] = {}
        self._floors: dict[Arc, list[_Stretch]] = defaultdict(list)
        self._domain_ends: dict[Arc, list[_Stretch]] = defaultdict(list)
        self._pending: list[tuple[Arc, _Stretch]] = []
        whole = plane.sectors([])
        for sector in whole:
            self._domain_ends[sector.ceiling].append(sector[:2])
        self._starts = [(sector.floor, sector[:2]) for sector in whole]

    def add(self, region: Conjunction, dividers: Sequence[Curve] = ()) -> None:
        known = self._dividers[region] = [*self._dividers.get(region, ()), *dividers]
        for sector in self._plane.sectors(
            [c for c in region.essential if c.relation == ">"], known
        ):
            self._floors[sector.floor].append(sector[:2])
            if sector.ceiling is not None:
                gaps = _gaps(sector[:2], self._domain_ends[sector.ceiling])
                self._pending += [(sector.ceiling, gap) for gap in gaps]

    def cross_all(self) -> None:
        """In rounds, each of which steps over every arc that still has nothing on it."""
        self._pending += self._starts
        attempts: Counter[Arc] = Counter()
        while self._pending:
            checkpoint()
            left = [
                (arc, gap) for arc, own in self._pending for gap in _gaps(own, self._floors[arc])
            ]
            steps, self._pending = dict(left), left
            points = [self._above(arc, gap, attempts[arc]) for arc, gap in steps.items()]
            known = {*self._dividers}
            for arc, region in zip(steps, self._locate(points)):
                attempts[arc] += region is None or region in known
                if region is not None and region not in self._dividers:
                    self.add(region)
                elif region and arc and attempts[arc] > 2 and arc[0] not in self._dividers[region]:
                    self.add(region, [arc[0]])  # regions may overlap, so that it runs through one

    def _above(self, arc: Arc, gap: _Stretch, attempt: int) -> Point:
        """Each attempt takes a shorter step, lest it pass over a thin region."""
        x = rational_between(*gap)
        for _ in range(attempt):  # an upright line may itself be a boundary
            x = rational_between(x, gap[1])
        floor, top = self._plane.ends(arc, None, x)
        y = rational_between(floor, top)
        if floor is None:
            return self._plane.point(x, y - 16**attempt)
        reach = (y - approximate(floor, 16 + 4 * attempt)) / 2 ** (10 + 4 * attempt)
        return self._plane.point(x, rational_between(floor, min(y, upper(floor) + abs(reach))))
