"""A set of parameter values, given by polynomial inequalities."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice

from flint import fmpq

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.polynomials import Polynomial
from exactmdp.algebra.rationals import ONE, sign
from exactmdp.algebra.real.bernstein import Bounds, sign_on_box
from exactmdp.algebra.real.cad import cell_samples
from exactmdp.algebra.scalars import (
    Point,
    RationalFunction,
    Scalar,
    names_in,
    substituted,
    value_at,
    variable,
)
from exactmdp.errors import TooLargeError
from exactmdp.progress import checkpoint, limited_to

SEARCH_SECONDS = 5
_HIGHEST_FACTORED = 400


@dataclass(frozen=True)
class Constraint:
    """`value > 0`, `value >= 0` or `value != 0`."""

    value: Scalar
    relation: str = ">"

    @classmethod
    def from_comparison(cls, comparison: tuple[Scalar, str, Scalar]) -> Constraint:
        left, relation, right = comparison
        if relation.startswith("<"):
            return cls(right - left, relation.replace("<", ">"))
        return cls(left - right, relation)

    def admits(self, found: int) -> bool:
        """Whether a value of sign `found` satisfies it."""
        return found != 0 if self.relation == "!=" else found >= (self.relation == ">")

    def holds(self, point: Point) -> bool:
        try:
            return self.admits(sign(value_at(self.value, point)))
        except ZeroDivisionError:
            return False

    def substituted(self, values: Mapping[str, Scalar]) -> Constraint:
        return Constraint(substituted(self.value, values), self.relation)

    @cached_property
    def names(self) -> list[str]:
        return names_in([self.value])


def signed_factors(value: Scalar) -> tuple[int, dict[RationalFunction, int]]:
    """The sign of a scalar's constant, and its factors with their powers.

    They are irreducible, but for those of a very high degree, which are only free of squares.
    """
    if not isinstance(value, RationalFunction):
        return sign(value), {}
    checkpoint()
    result, factors = 1, {}
    for part, direction in ((value.numerator, 1), (value.denominator, -1)):
        is_steep = part.total_degree() > _HIGHEST_FACTORED
        constant, found = poly.factored(part, _HIGHEST_FACTORED if is_steep else math.inf)
        result *= sign(constant)
        for factor, power in found:
            factors[RationalFunction(factor, factor.context().constant(1))] = power * direction
    return result, factors


@lru_cache(maxsize=1024)
def _sign_on(factor: RationalFunction, box: tuple[tuple[str, Bounds], ...]) -> int:
    """Neighbouring regions have many of their factors in common."""
    return sign_on_box(factor.numerator, dict(box))


class Domain:
    """Where all of some constraints hold. They are kept in a simplified, equivalent form."""

    def __init__(self, constraints: Iterable[Constraint] = ()) -> None:
        self.box: dict[str, Bounds] = {}
        self._signs: dict[RationalFunction, int] = {}
        pending = [(c.relation, *signed_factors(c.value)) for c in dict.fromkeys(constraints)]
        settled: list[Constraint] = []
        # A constraint with one factor settles that factor's sign, which may shorten the others.
        while True:
            rest = []
            for relation, constant, factors in pending:
                parts = self._simplified(relation, constant, factors)
                if parts and self._learn(parts[0]):
                    settled += parts
                elif parts:
                    rest.append(((relation, constant, factors), parts))
            if len(rest) == len(pending):
                break
            pending = [item for item, _ in rest]
        settled += [part for _, parts in rest for part in parts]
        self.others = tuple(dict.fromkeys(c for c in settled if not self._within_box(c)))
        """The constraints that are not bounds on a single parameter."""
        self.constraints = (*self._bound_constraints(), *self.others)
        self.names = names_in(c.value for c in self.constraints)

    def __reduce__(self) -> tuple[type[Domain], tuple[tuple[Constraint, ...]]]:
        return Domain, (self.constraints,)

    def _bound_constraints(self) -> Iterator[Constraint]:
        for name, bounds in sorted(self.box.items()):
            if bounds.low is not None:
                yield Constraint(variable(name) - bounds.low, ">=" if bounds.has_low else ">")
            if bounds.high is not None:
                yield Constraint(bounds.high - variable(name), ">=" if bounds.has_high else ">")

    def _learn(self, constraint: Constraint) -> bool:
        """Take in a constraint that is a bound or has a single factor; say whether it was one."""
        if (bound := _as_bound(constraint)) is not None:
            name, end, is_lower = bound
            old, closed = self.box.get(name, Bounds()), constraint.relation == ">="
            if is_lower and (old.low is None or (end, not closed) > (old.low, not old.has_low)):
                self.box[name] = replace(old, low=end, has_low=closed)
            if not is_lower and (old.high is None or (end, closed) < (old.high, old.has_high)):
                self.box[name] = replace(old, high=end, has_high=closed)
            return True
        constant, factors = signed_factors(constraint.value)
        if constraint.relation == ">" and len(factors) == 1:
            self._signs.update(dict.fromkeys(factors, constant))
            return True
        return False

    def _within_box(self, constraint: Constraint) -> bool:
        value = constraint.value
        if not isinstance(value, RationalFunction) or not self._has_room():
            return False
        known = sign_on_box(value.numerator, self.box)
        return _as_bound(constraint) is not None or (known != 0 and constraint.admits(known))

    def _has_room(self) -> bool:
        return all(b.low is None or b.high is None or b.low < b.high for b in self.box.values())

    def _factor_sign(self, factor: RationalFunction) -> int:
        if not self._has_room():
            return 0
        return self._signs.get(factor) or _sign_on(factor, tuple(self.box.items()))

    def _simplified(
        self, relation: str, constant: int, factors: dict[RationalFunction, int]
    ) -> list[Constraint]:
        odd: Scalar = ONE
        extra = []
        for factor, power in factors.items():
            if known := self._factor_sign(factor):
                constant *= known ** abs(power)
                continue
            if relation != "!=" and power % 2:
                odd = odd * factor
            elif relation == ">=" and power > 0:
                odd = odd * factor * factor
            if power < 0 if relation == ">=" else relation == "!=" or power % 2 == 0:
                extra.append(Constraint(factor, "!="))
        main = Constraint(odd * constant, relation)
        return extra if not main.names and main.holds({}) else [main, *extra]

    def simplified(self, constraint: Constraint) -> list[Constraint]:
        """Polynomial constraints that mean the same within this domain; none if it is implied."""
        return self._simplified(constraint.relation, *signed_factors(constraint.value))

    def sign_of(self, value: Scalar) -> int:
        """1 or -1 if `value` is shown to have that sign throughout, and otherwise 0."""
        result, factors = signed_factors(value)
        for factor, power in factors.items():
            result *= self._factor_sign(factor) ** abs(power)
        return result

    def contains(self, point: Point) -> bool:
        return all(constraint.holds(point) for constraint in self.constraints)

    @property
    def is_convex(self) -> bool:
        """True if every constraint is a linear inequality."""
        return all(c.relation != "!=" and _degree(c.value) <= 1 for c in self.others)

    def bounds(self, names: Iterable[str]) -> dict[str, Bounds]:
        return {name: self.box.get(name, Bounds()) for name in names}

    def cell_samples(
        self, names: Iterable[str], values: Iterable[Scalar] = ()
    ) -> Iterator[dict[str, fmpq]]:
        """A point in each open cell of the domain on which all of `values` keep their signs."""
        if not self._has_room():
            return iter(())
        polynomials: list[Polynomial] = [
            part
            for value in [*values, *(c.value for c in self.others)]
            if isinstance(value, RationalFunction)
            for part in (value.numerator, value.denominator)
        ]

        def wanted(point: dict[str, fmpq]) -> bool:
            return all(c.holds(point) for c in self.others if all(n in point for n in c.names))

        return cell_samples(polynomials, self.bounds(names), wanted)

    def scattered(self, names: list[str], tries: int) -> Iterator[dict[str, fmpq]]:
        """Points of the interior from a fixed pseudo-random sequence that also visits corners."""
        if not self._has_room():
            return
        source = random.Random(0)
        for attempt in range(tries):
            checkpoint()
            skew = 1 + attempt % 4
            point = {}
            for name, bounds in self.bounds(names).items():
                share = fmpq(source.randrange(1, 101), 101) ** skew
                if attempt % 8 < 4 and source.random() < 0.5:
                    share = 1 - share
                point[name] = _along(bounds, share)
            if all(c.holds(point) and value_at(c.value, point) for c in self.others):
                yield point

    def has_interior(self) -> bool | None:
        """Whether some open set of values satisfies every constraint; `None` if undecided."""
        if not self._has_room() or not all(c.names for c in self.others):
            return False
        verdict: bool | None = True
        for names, constraints in _independent_groups(self.constraints):
            part = Domain(constraints)
            if part.others and not list(islice(part.scattered(names, 64), 1)):
                try:
                    with limited_to(SEARCH_SECONDS):
                        if not list(islice(part.cell_samples(names), 1)):
                            return False
                except TooLargeError:
                    verdict = None
        return verdict

    def about(self, names: Iterable[str]) -> Domain:
        """The constraints that bear on `names`, directly or through other parameters."""
        wanted = set(names)
        groups = _independent_groups(self.constraints)
        return Domain(c for own, group in groups if wanted.intersection(own) for c in group)


def _along(bounds: Bounds, share: fmpq) -> fmpq:
    if bounds.low is not None and bounds.high is not None:
        return bounds.low + (bounds.high - bounds.low) * share
    reach = share / (1 - share)
    if bounds.low is not None:
        return bounds.low + reach
    return reach - 1 / reach if bounds.high is None else bounds.high - reach


def _degree(value: Scalar) -> int:
    return int(value.numerator.total_degree()) if isinstance(value, RationalFunction) else 0


def _as_bound(constraint: Constraint) -> tuple[str, fmpq, bool] | None:
    """The parameter, the end, and whether it is the lower end."""
    value = constraint.value
    if constraint.relation == "!=" or len(constraint.names) != 1 or _degree(value) != 1:
        return None
    assert isinstance(value, RationalFunction)
    offset, slope = poly.to_univariate(value.numerator).coeffs()
    return constraint.names[0], -offset / slope, slope > 0


def _independent_groups(
    constraints: Iterable[Constraint],
) -> list[tuple[list[str], list[Constraint]]]:
    groups: list[tuple[set[str], list[Constraint]]] = []
    for constraint in constraints:
        names, members, apart = set(constraint.names), [constraint], []
        for group in groups:
            if group[0].isdisjoint(constraint.names):
                apart.append(group)
            else:
                names, members = names | group[0], group[1] + members
        groups = [*apart, (names, members)]
    return [(sorted(names), members) for names, members in groups]
