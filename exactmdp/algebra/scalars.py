"""The field that everything is computed in: rationals, and rational functions of parameters.

A result that is constant always comes back as an `fmpq`, so that a `RationalFunction` is never
zero and numeric work never pays for polynomials. An irrational constant is held as a parameter
is, under its own text as a name; `constants` gives it its value.
"""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from flint import arb, fmpq, fmpq_poly, fmpz

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.polynomials import Context, Polynomial, product
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.errors import ExactMDPError, listed

_NUMBERS = (fmpq, int, fmpz)


class Constant(NamedTuple):
    function: str
    arguments: tuple[Any, ...]


CONSTANTS: dict[str, Constant] = {}
"""What each constant that has been met stands for, by name. An entry never changes."""
PENDING: dict[str, Constant] = {}
"""Likewise for functions of parameters, such as exp(-mean), which wait for their values."""


class RationalFunction:
    """A non-constant quotient of coprime polynomials, with a monic denominator."""

    __slots__ = ("_dense", "_hash", "_names", "ball", "denominator", "numerator", "typed")

    def __init__(self, numerator: Polynomial, denominator: Polynomial) -> None:
        self.numerator = numerator
        self.denominator = denominator
        self._hash: int | None = None
        self._dense: fmpq_poly | None = None
        self._names: tuple[str, ...] = ()
        self.typed = ""
        """How a user wrote it, if it was read from text."""
        self.ball: arb | None = None
        """An enclosure, once one is known, if it holds only constants."""

    @property
    def names(self) -> tuple[str, ...]:
        """Its parameters and constants."""
        if not self._names:
            self._names = poly.names_of(self.numerator.context())
            if len(self._names) > 1:
                used = {*poly.used_names(self.numerator), *poly.used_names(self.denominator)}
                self._names = tuple(used)
        return self._names

    @property
    def dense(self) -> fmpq_poly:
        """The numerator, if it has one variable, in the form that is quick to evaluate."""
        if self._dense is None:
            self._dense = poly.to_univariate(self.numerator)
        return self._dense

    def release_dense(self) -> None:
        """For a formula that is stored, as the dense form doubles its size."""
        self._dense = None

    def parts(self, context: Context) -> tuple[Polynomial, Polynomial]:
        return poly.lifted(self.numerator, context), poly.lifted(self.denominator, context)

    def _beside(self, other: RationalFunction) -> tuple[Polynomial, ...]:
        mine, theirs = self.numerator.context(), other.numerator.context()
        if mine is theirs:
            return self.numerator, self.denominator, other.numerator, other.denominator
        context = poly.joined(mine, theirs)
        return self.parts(context) + other.parts(context)

    def __add__(self, other: Scalar | int) -> Scalar:
        if isinstance(other, _NUMBERS):
            if not other:
                return self
            return RationalFunction(self.numerator + self.denominator * other, self.denominator)
        if not isinstance(other, RationalFunction):
            return NotImplemented
        a, b, c, d = self._beside(other)
        if b == d:
            return quotient(a + c, b)
        shared = b.gcd(d)
        b_only, d_only = b / shared, d / shared
        top = product(a, d_only) + product(c, b_only)
        cancelled = top.gcd(shared)
        return _from_coprime(top / cancelled, product(b_only, d / cancelled))

    __radd__ = __add__

    def __neg__(self) -> RationalFunction:
        return RationalFunction(-self.numerator, self.denominator)

    def __sub__(self, other: Scalar | int) -> Scalar:
        return self + -other

    def __rsub__(self, other: Scalar | int) -> Scalar:
        return -self + other

    def __mul__(self, other: Scalar | int) -> Scalar:
        if isinstance(other, _NUMBERS):
            return RationalFunction(self.numerator * other, self.denominator) if other else ZERO
        if not isinstance(other, RationalFunction):
            return NotImplemented
        a, b, c, d = self._beside(other)
        if b.is_one() and d.is_one():
            return RationalFunction(product(a, c), b)
        a, d = _cancelled(a, d)
        c, b = _cancelled(c, b)
        return _from_coprime(product(a, c), product(b, d))

    __rmul__ = __mul__

    def __truediv__(self, other: Scalar | int) -> Scalar:
        return self * (ONE / other)

    def __rtruediv__(self, other: Scalar | int) -> Scalar:
        return _from_coprime(self.denominator, self.numerator) * other

    def __pow__(self, exponent: int) -> Scalar:
        if exponent < 0:
            return (ONE / self) ** -exponent
        return _from_coprime(self.numerator**exponent, self.denominator**exponent)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RationalFunction):
            return False
        a, b, c, d = self._beside(other)
        return a == c and b == d

    def __hash__(self) -> int:
        if self._hash is None:
            top, bottom = self.numerator, self.denominator
            ends = top.leading_coefficient(), top.coefficient(len(top) - 1)
            sizes = len(top), len(bottom), top.total_degree(), bottom.total_degree()
            self._hash = hash((*map(str, ends), *sizes, *poly.used_names(top)))
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        names = poly.names_of(self.numerator.context())
        meanings = [{n: known[n] for n in names if n in known} for known in (CONSTANTS, PENDING)]
        parts = map(poly.packed, (self.numerator, self.denominator))
        return _restore, (names, *parts, meanings), (None, {"typed": self.typed})

    def __repr__(self) -> str:
        return f"({self.numerator})/({self.denominator})"


Scalar = fmpq | RationalFunction  # no `type` statement, as `isinstance` takes it
type Point = Mapping[str, fmpq]


def _restore(
    names: tuple[str, ...], top: Any, bottom: Any, meanings: list[dict[str, Constant]]
) -> RationalFunction:
    CONSTANTS.update(meanings[0])
    PENDING.update(meanings[1])
    context = poly.context_for(names)
    return RationalFunction(poly.unpacked(top, context), poly.unpacked(bottom, context))


def _cancelled(top: Polynomial, bottom: Polynomial) -> tuple[Polynomial, Polynomial]:
    if bottom.is_one():
        return top, bottom
    shared = top.gcd(bottom)
    return (top, bottom) if shared.is_one() else (top / shared, bottom / shared)


def _from_coprime(top: Polynomial, bottom: Polynomial) -> Scalar:
    if top.is_zero():
        return ZERO
    if not bottom.is_one():
        lead = bottom.leading_coefficient()
        top, bottom = top / lead, bottom / lead
    if len(top) == 1 and bottom.is_one() and top.is_constant():
        return top.leading_coefficient()
    return RationalFunction(top, bottom)


def quotient(top: Polynomial, bottom: Polynomial) -> Scalar:
    return _from_coprime(*_cancelled(top, bottom))


def from_polynomial(polynomial: Polynomial) -> Scalar:
    return _from_coprime(polynomial, polynomial.context().constant(1))


def from_dense(polynomial: fmpq_poly, name: str) -> Scalar:
    value = from_polynomial(poly.from_univariate(polynomial, name))
    if isinstance(value, RationalFunction):
        value._dense = polynomial
    return value


def dense_numerator(value: Scalar) -> fmpq_poly:
    """For a scalar in at most one variable."""
    return value.dense if isinstance(value, RationalFunction) else fmpq_poly([value])


def numerator(value: Scalar) -> Scalar:
    return from_polynomial(value.numerator) if isinstance(value, RationalFunction) else value


def denominator(value: Scalar) -> Scalar:
    return from_polynomial(value.denominator) if isinstance(value, RationalFunction) else ONE


def variable(name: str) -> RationalFunction:
    context = poly.context_for([name])
    return RationalFunction(context.gen(0), context.constant(1))


def fraction_parts(value: Scalar, context: Context) -> tuple[Polynomial, Polynomial]:
    if isinstance(value, RationalFunction):
        return value.parts(context)
    return context.constant(value), context.constant(1)


def hash_key(value: Scalar) -> Hashable:
    """Equal for equal values. An `fmpq` is slow to hash, as it goes through `Fraction`."""
    return (value.p, value.q) if isinstance(value, fmpq) else value


def names_in(values: Iterable[object]) -> list[str]:
    """The parameters and constants that any of `values` depends on, sorted."""
    names: set[str] = set()
    for value in values:
        if isinstance(value, RationalFunction):
            names.update(value.names)
    return sorted(names)


def constants_among(names: Iterable[str]) -> list[str]:
    """The irrational constants, and the terms that will be such once parameters have values."""
    return [name for name in names if name in CONSTANTS or name in PENDING]


def mixed_names(names: list[str]) -> ExactMDPError:
    """The refusal of a question that has both free parameters and irrational constants."""
    if terms := [name for name in names if name in PENDING]:
        return ExactMDPError(
            f"formulas cannot be found in terms such as {terms[0]}; give each parameter in it a "
            "value, or sweep over values, or write one parameter in place of the whole term"
        )
    free = listed(name for name in names if name not in CONSTANTS)
    return ExactMDPError(
        f"irrational constants cannot be combined with free parameters; give {free or 'each'} a "
        "value, or sweep over values, or write a parameter or a decimal in place of the constant"
    )


def value_at(value: Scalar, point: Point) -> fmpq:
    """The value at a point that gives every parameter; `ZeroDivisionError` at a pole."""
    if not isinstance(value, RationalFunction):
        return value
    if (CONSTANTS or PENDING) and constants_among(n for n in value.names if n not in point):
        raise mixed_names(names_in([value]))
    if len(value.numerator) > 20 and len(value.names) == 1:
        return value.dense(point[value.names[0]]) / poly.value_at(value.denominator, point)
    return poly.value_at(value.numerator, point) / poly.value_at(value.denominator, point)


def substituted(value: Scalar, values: Mapping[str, Scalar]) -> Scalar:
    """Replace some parameters, all at once; `ZeroDivisionError` at a pole."""
    if not isinstance(value, RationalFunction):
        return value
    names = names_in([value])
    numbers = {n: v for n in names if isinstance(v := values.get(n), fmpq)}
    if len(numbers) == len(names):
        return value_at(value, numbers)
    if not any(name in values for name in names):
        return value
    return _composed(value.numerator, values) / _composed(value.denominator, values)


def _composed(polynomial: Polynomial, values: Mapping[str, Scalar]) -> Scalar:
    names = poly.names_of(polynomial.context())
    images = [values.get(name, variable(name)) for name in names]
    context = poly.context_for(names_in(images) or names)
    parts = [fraction_parts(image, context) for image in images]
    if all(bottom.is_one() for _, bottom in parts):
        return from_polynomial(polynomial.compose(*[top for top, _ in parts], ctx=context))
    total: Scalar = ZERO
    for powers, coefficient in polynomial.terms():
        term: Scalar = coefficient
        for image, power in zip(images, powers):
            term = term * image ** int(power)
        total = total + term
    return total


def derivative(value: Scalar, name: str) -> Scalar:
    if not isinstance(value, RationalFunction) or name not in names_in([value]):
        return ZERO
    top, bottom = value.numerator, value.denominator
    index = poly.names_of(top.context()).index(name)
    return quotient(
        product(top.derivative(index), bottom) - product(top, bottom.derivative(index)),
        product(bottom, bottom),
    )
