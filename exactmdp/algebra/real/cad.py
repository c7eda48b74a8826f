"""A rational point in every open cell that some polynomials cut out of space.

This is cylindrical algebraic decomposition restricted to cells of full dimension, for which
leading coefficients, discriminants and resultants are a sufficient projection (McCallum, The
Computer Journal 36, 1993). Each polynomial keeps one sign throughout each cell.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import combinations, pairwise
from typing import Any

from flint import fmpq

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.polynomials import Polynomial
from exactmdp.algebra.real.bernstein import Bounds, sign_on_box
from exactmdp.algebra.real.resultants import resultant
from exactmdp.algebra.real.roots import Real, ascending, rational_between, real_roots
from exactmdp.progress import checkpoint


def cell_samples(
    polynomials: Iterable[Polynomial],
    box: Mapping[str, Bounds],
    wanted: Callable[[dict[str, fmpq]], bool] = lambda point: True,
) -> Iterator[dict[str, fmpq]]:
    """Points inside `box`. Cells over a partial point that is not `wanted` are passed over."""
    context = poly.context_for(box)
    names = poly.names_of(context)
    current = _basis((poly.lifted(p, context) for p in polynomials), box)
    levels: list[tuple[int, list[Polynomial]]] = []
    remaining = list(range(len(names)))
    while remaining:
        index = min(remaining, key=lambda i: sorted(poly.degrees(p)[i] for p in current)[::-1])
        remaining.remove(index)
        involved = [p for p in current if poly.degrees(p)[index] > 0]
        levels.append((index, involved))
        if remaining:
            others = [p for p in current if poly.degrees(p)[index] <= 0]
            current = [*others, *projection(involved, index, box[names[index]])]
            if len(remaining) > 1:  # in the last variable, finding roots needs no factors
                current = _basis(current, box)

    def extend(point: dict[str, fmpq]) -> Iterator[dict[str, fmpq]]:
        if len(point) == len(names):
            yield point
            return
        index, involved = levels[-1 - len(point)]
        bounds = box[names[index]]
        fixed: dict[Any, Any] = {names.index(name): value for name, value in point.items()}
        roots: list[Real] = []
        for polynomial in involved:
            roots += real_roots(poly.to_univariate(polynomial.subs(fixed)), bounds.low, bounds.high)
        for low, high in pairwise([bounds.low, *ascending(roots), bounds.high]):
            checkpoint()
            longer = point | {names[index]: rational_between(low, high)}
            if wanted(longer):
                yield from extend(longer)

    return extend({})


def _basis(polynomials: Iterable[Polynomial], box: Mapping[str, Bounds]) -> list[Polynomial]:
    """The distinct irreducible factors, less those shown not to vanish in the box."""
    factors: dict[str, Polynomial] = {}
    for polynomial in polynomials:
        checkpoint("projecting boundaries:", len(factors))
        factors.update((str(factor), factor) for factor, _ in poly.factored(polynomial)[1])
    interior = {name: Bounds(bounds.low, bounds.high) for name, bounds in box.items()}
    return [factor for factor in factors.values() if not sign_on_box(factor, interior)]


def projection(involved: list[Polynomial], index: int, bounds: Bounds) -> Iterator[Polynomial]:
    for polynomial in involved:
        degree = poly.degrees(polynomial)[index]
        # The leading coefficient matters only where a root can escape to infinity.
        if bounds.low is None or bounds.high is None:
            leading = polynomial
            for _ in range(degree):
                leading = leading.derivative(index)
            yield leading
        for end in (bounds.low, bounds.high):
            if end is not None and (face := polynomial.subs({index: end})):
                yield face
        if degree > 1:
            yield resultant(polynomial, polynomial.derivative(index), index)
    for first, second in combinations(involved, 2):
        yield resultant(first, second, index)
