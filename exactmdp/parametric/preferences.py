"""Which of some formulas in one parameter is the greatest, and where that turns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from flint import fmpq

from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.scalars import Scalar, value_at
from exactmdp.parametric.monotone_arcs import split
from exactmdp.parametric.one_parameter import same_end, segments
from exactmdp.parametric.regions import Interval


def best_along(
    formulas: Sequence[Scalar], domain: Domain, name: str
) -> list[tuple[Interval, tuple[int, ...]]]:
    """Open intervals in order, each with the places of the formulas that are greatest on it."""
    gaps = [a - b for a, b in combinations(formulas, 2)]
    found: list[tuple[Interval, tuple[int, ...]]] = []
    for segment in segments(domain, name):
        for part, member in split(segment, gaps):
            if isinstance(member, fmpq) and not part.is_point:
                values = [value_at(formula, {name: member}) for formula in formulas]
                best = tuple(place for place, value in enumerate(values) if value == max(values))
                if found and found[-1][1] == best and same_end(found[-1][0].high, part.low):
                    part = replace(part, low=found.pop()[0].low)
                found.append((part, best))
    return found
