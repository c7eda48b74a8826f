"""Open sets in the plane as sectors: the points between two arcs, over an interval.

This is cylindrical decomposition, done for one set at a time. Between the roots of its projection,
a curve is a stack of arcs; and a further curve matters to a sector only where it turns, or meets
the sector's floor or ceiling.
"""

from collections.abc import Iterable, Sequence
from functools import cache, cmp_to_key
from itertools import combinations, pairwise
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.real.cad import projection
from exactmdp.algebra.real.domain import Constraint, Domain, signed_factors
from exactmdp.algebra.real.resultants import resultant
from exactmdp.algebra.real.roots import (
    Real,
    ascending,
    compare,
    is_before,
    rational_between,
    real_roots,
)
from exactmdp.algebra.scalars import Point, RationalFunction, Scalar
from exactmdp.progress import checkpoint

type Curve = RationalFunction
"""An irreducible monic polynomial."""
type Arc = tuple[Curve, int] | None
"""A curve, and how many of its roots lie lower in the box; or else the box's own edge."""


class Sector(NamedTuple):
    low: Real | None
    high: Real | None
    floor: Arc
    ceiling: Arc
    sample: Point


class Plane:
    """Whatever it has found about a curve is kept, as neighbouring sets share their curves."""

    def __init__(self, domain: Domain, names: list[str], values: Iterable[Scalar]) -> None:
        """The values are typical boundaries, by whose degrees the axes are chosen."""
        self._domain, self._context = domain, poly.context_for(names)
        self.factors, self._shadow, self._slice, self._roots = (
            cache(self._factors),
            cache(self._find_shadow),
            cache(self._find_slice),
            cache(self._find_roots),
        )
        degrees = [poly.degrees(x.numerator) for value in values for x in self.factors(value)]
        self._up = min((1, 0), key=lambda i: sum(own[i] for own in degrees))
        self._x, self._y = (poly.names_of(self._context)[i] for i in (1 - self._up, self._up))
        self._along, self._across = domain.bounds([self._x, self._y]).values()

    def _factors(self, value: Scalar) -> list[Curve]:
        lifted = (poly.lifted(own.numerator, self._context) for own in signed_factors(value)[1])
        one = self._context.constant(1)
        return [RationalFunction(own / own.leading_coefficient(), one) for own in lifted]

    def _is_upright(self, curve: Curve) -> bool:
        return not poly.degrees(curve.numerator)[self._up]

    def _find_shadow(self, curves: frozenset[Curve]) -> list[Real]:
        """Where one curve turns or leaves the box, or where two meet."""
        first, *other = (own.numerator for own in curves)
        if any(map(self._is_upright, curves)):
            found = [] if other else [first]
        elif other:
            found = [resultant(first, other[0], self._up)]
        else:
            found = [*projection([first], self._up, self._across)]
        ends = self._along.low, self._along.high
        return [root for own in found for root in real_roots(poly.to_univariate(own), *ends)]

    def _find_slice(self, value: RationalFunction, x: fmpq) -> fmpq_poly:
        return poly.to_univariate(
            poly.lifted(value.numerator, self._context).subs({1 - self._up: x})
        )

    def _find_roots(self, curve: Curve, x: fmpq) -> list[Real]:
        return real_roots(self._slice(curve, x), self._across.low, self._across.high)

    def point(self, x: fmpq, y: fmpq) -> Point:
        return {self._x: x, self._y: y}

    def ends(self, floor: Arc, ceiling: Arc, x: fmpq) -> tuple[Real | None, Real | None]:
        return (
            self._across.low if floor is None else self._roots(floor[0], x)[floor[1]],
            self._across.high if ceiling is None else self._roots(ceiling[0], x)[ceiling[1]],
        )

    def sectors(
        self, constraints: Sequence[Constraint], dividers: Iterable[Curve] = ()
    ) -> list[Sector]:
        """Where, within the domain, these polynomials are positive."""
        values = [own.value for own in (*constraints, *self._domain.others)]
        curves = [
            *dict.fromkeys([*dividers, *(x for value in values for x in self.factors(value))])
        ]
        groups = [*combinations(curves, 1), *combinations(curves, 2)]
        cuts = ascending(root for own in groups for root in self._shadow(frozenset(own)))
        found = []
        for low, high in pairwise([self._along.low, *cuts, self._along.high]):
            checkpoint()
            x = rational_between(low, high)
            stack = [
                (root, (own, k)) for own in curves for k, root in enumerate(self._roots(own, x))
            ]
            stack.sort(key=cmp_to_key(lambda a, b: compare(a[0], b[0])))  # type: ignore[index]
            for floor, ceiling in pairwise([None, *(arc for _, arc in stack), None]):
                y = rational_between(*self.ends(floor, ceiling, x))
                is_inside = all(self._slice(own.value, x)(y) > 0 for own in constraints)
                if is_inside and all(own.holds(self.point(x, y)) for own in self._domain.others):
                    found.append(Sector(low, high, floor, ceiling, self.point(x, y)))
        return found

    def fails_in(self, constraint: Constraint, sectors: Sequence[Sector]) -> bool:
        """Whether its polynomial is negative anywhere in them."""
        if any(self._fails_at(constraint, own, own.sample[self._x]) for own in sectors):
            return True
        for sector in sectors:
            checkpoint()
            arcs = [arc[0] for arc in (sector.floor, sector.ceiling) if arc]
            groups = {frozenset([a, b]) for a in self.factors(constraint.value) for b in (a, *arcs)}
            cuts = ascending(
                root
                for own in groups
                for root in self._shadow(own)
                if is_before(sector.low, root) and is_before(root, sector.high)
            )
            for ends in pairwise([sector.low, *cuts, sector.high]) if cuts else ():
                if self._fails_at(constraint, sector, rational_between(*ends)):
                    return True
        return False

    def _fails_at(self, constraint: Constraint, sector: Sector, x: fmpq) -> bool:
        line, (low, high) = (
            self._slice(constraint.value, x),
            self.ends(sector.floor, sector.ceiling, x),
        )
        ends = [low, *real_roots(line, low, high), high]
        return any(line(rational_between(*own)) < 0 for own in pairwise(ends))

    def needed(self, sure: list[Constraint], doubtful: list[Constraint]) -> list[Constraint]:
        """The sure ones, and enough of the others to imply the rest."""
        kept, sectors = [*sure], self.sectors(sure)
        for constraint in doubtful:
            if self.fails_in(constraint, sectors):
                sectors = self.sectors(kept := [*kept, constraint])
        if self._domain.others:  # an arc may then be the domain's own, and a sure one idle
            sure = []
        bounding = {arc[0] for own in sectors for arc in (own.floor, own.ceiling) if arc and sure}
        for constraint in reversed(kept[len(sure) :]):
            if bounding.isdisjoint(self.factors(constraint.value)):
                rest = [own for own in kept if own is not constraint]
                kept = kept if self.fails_in(constraint, self.sectors(rest)) else rest
        return kept
