"""A proof of a cover that never intersects two boundaries, for regions in general position.

Let one region have c > 0 and another c < 0, and let each other margin that bounds the second equal
a margin of the first wherever c = 0. Then the second lies beyond almost every point at which c = 0
bounds the first. If every boundary is so matched, what is left uncovered has no boundary of full
dimension, and is empty in each connected part of the domain that holds a region.
"""

from collections.abc import Callable, Iterator, Mapping

from flint import fmpq

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.polynomials import Polynomial
from exactmdp.algebra.real.bernstein import Bounds
from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.real.roots import approximate
from exactmdp.algebra.scalars import Point, Scalar, fraction_parts, substituted, value_at
from exactmdp.parametric.one_parameter import roots_of
from exactmdp.parametric.regions import Conjunction
from exactmdp.parametric.subdivision import Subdivision
from exactmdp.progress import checkpoint

_STEP = fmpq(1, 2**44)

type Margins = Mapping[Constraint | None, list[Scalar]]
"""For each inequality of a region, the margins that have its sign; for `None`, all the others."""


def has_neighbours(
    region: Conjunction,
    margins: Mapping[Conjunction, Margins],
    box: Mapping[str, Bounds],
    locate: Callable[[Point], Conjunction | None],
) -> bool:
    """Whether all its boundaries are matched. The regions beyond are found as they are needed."""
    walls = _walls(region)
    polynomials = [fraction_parts(own.value, poly.context_for(box))[0] for own in walls]
    if not Subdivision.suit(polynomials, box):
        return not walls
    boxes = Subdivision(polynomials, box)
    for index, wall in enumerate(walls):
        point = None
        for centres in boxes.near_boundary(index):
            beyond = (x for centre in centres for x in _just_beyond(wall, centre, box))
            point = next((x for x in beyond if all(c.holds(x) != (c is wall) for c in walls)), None)
            if point or not centres:
                break
        if not centres:  # this wall only cuts off some other part
            continue
        if point is None or (other := locate(point)) is None:
            return False
        ours = {own: value_at(own, point) for each in margins[region].values() for own in each}
        opposite = [
            x
            for x in _walls(other)
            if isinstance(ratio := x.value / wall.value, fmpq) and ratio < 0
        ]
        theirs = (margins[other][own][0] for own in _walls(other) if own not in opposite)
        if not opposite or not all(
            _agree(x, _nearest(ours, value_at(x, point)), polynomials[index]) for x in theirs
        ):
            return False
    return True


def _walls(region: Conjunction) -> list[Constraint]:
    return [own for own in region.essential if own.relation == ">"]


def _just_beyond(wall: Constraint, centre: Point, box: Mapping[str, Bounds]) -> Iterator[Point]:
    """On both sides of the wall, along each axis through a point."""
    for name in wall.names:
        line = substituted(wall.value, {own: x for own, x in centre.items() if own != name})
        for root in roots_of([line], box[name].low, box[name].high):
            for step in (_STEP, -_STEP):
                yield {**centre, name: approximate(root, 56) + step}


def _nearest(values: Mapping[Scalar, fmpq], wanted: fmpq) -> Scalar:
    return min(values, key=lambda own: abs(values[own] - wanted))


def _agree(first: Scalar, second: Scalar, wall: Polynomial) -> bool:
    """Whether they are equal, finite and not 0, at almost every point of the wall."""
    checkpoint()
    (a, b), (c, d) = (fraction_parts(own, wall.context()) for own in (first, second))
    return all(wall.gcd(own).is_constant() for own in (a, b, d)) and not (a * d - c * b) % wall
