"""Irrational constants: their enclosures, their signs, and the test for 0.

Formulas hold a constant as they hold a parameter, so the solvers need nothing more than its sign
test. An enclosure, at rising precision, finds the sign of any number but 0. A number is proved to
be 0 by grouping its terms:

- By the Lindemann–Weierstrass theorem, a sum of algebraic multiples of different rational powers of
  e is 0 only if each multiple is. So for those, and for algebraic numbers, the test is complete.
- Any other constant is treated as independent of the rest. A 0 found in that way is a true one, but
  one may be missed, and then the sign is reported as undecided.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from flint import arb, ctx, fmpq, fmpq_poly, fmpz

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra import rationals
from exactmdp.algebra.polynomials import Polynomial
from exactmdp.algebra.scalars import (
    CONSTANTS,
    PENDING,
    Constant,
    RationalFunction,
    Scalar,
    constants_among,
    from_polynomial,
    names_in,
    numerator,
    variable,
)
from exactmdp.errors import UndecidedError, listed
from exactmdp.progress import checkpoint

_FIRST_BITS, _BITS_BEFORE_ZERO_TEST, MOST_BITS = 192, 768, 100_000
_KEPT_BITS = 140
_MOST_CONJUGATES = 512


def named(name: str, function: str, *arguments: Any) -> Scalar:
    """The constant that is written as `name`."""
    CONSTANTS.setdefault(name, Constant(function, arguments))
    return variable(name)


def constants_in(values: Iterable[object]) -> list[str]:
    return constants_among(names_in(values))


def parameters_in(values: Iterable[object]) -> list[str]:
    """Including those inside functions."""
    found: set[str] = set()
    for name in names_in(values):
        if name not in CONSTANTS:
            found.update(parameters_in(PENDING[name].arguments) if name in PENDING else [name])
    return sorted(found)


def is_number(value: object) -> bool:
    """Whether it is a scalar without parameters."""
    return isinstance(value, fmpq) or (
        isinstance(value, RationalFunction) and all(map(CONSTANTS.__contains__, value.names))
    )


def exponent_of(name: str) -> fmpq | None:
    """The rational q, if the name is that of exp(q)."""
    function, (argument, *_) = CONSTANTS.get(name, ("", (None,)))
    return argument if function == "exp" and isinstance(argument, fmpq) else None


def is_algebraic(name: str) -> bool:
    function, arguments = CONSTANTS.get(name, ("", ()))
    return function == "CRootOf" or (
        function == "root" and all(map(is_algebraic, names_in(arguments)))
    )


def relation(name: str) -> Scalar:
    """For a root: a polynomial, in it and in simpler constants, that is 0."""
    function, (first, *others) = CONSTANTS[name]
    if function == "CRootOf":
        return from_polynomial(poly.from_univariate(first.polynomial, name))
    return numerator(variable(name) ** others[0] - first)


@lru_cache(maxsize=4096)
def _ball_of(name: str, bits: int) -> arb:
    function, (first, *others) = CONSTANTS[name]
    with ctx.workprec(bits):
        if function == "CRootOf":
            first.approximation(bits)
            return arb(first.low).union(arb(first.high))
        ball: arb = getattr(enclosure(first, bits), function)(*others)
        return ball


def _ball_of_polynomial(polynomial: Polynomial, bits: int) -> arb:
    names = poly.names_of(polynomial.context())
    used = [(i, _ball_of(names[i], bits)) for i, d in enumerate(poly.degrees(polynomial)) if d > 0]
    with ctx.workprec(bits):
        total = arb(0)
        for powers, coefficient in zip(polynomial.monoms(), polynomial.coeffs()):
            term = arb(coefficient)
            for index, ball in used:
                term *= ball ** powers[index]
            total += term
        return total


def _tight_ball(polynomial: Polynomial, accuracy: int) -> arb:
    """Exactly 0, or else with that many correct bits."""
    bits, tested = _FIRST_BITS, False
    while bits < accuracy + 32:
        bits *= 2
    most = MOST_BITS + 2 * bits + 8 * max((c.height_bits() for c in polynomial.coeffs()), default=0)
    while (ball := _ball_of_polynomial(polynomial, bits)).rel_accuracy_bits() < accuracy:
        checkpoint("comparing constants, bits:", bits)
        if not tested and (tested := bits >= _BITS_BEFORE_ZERO_TEST) and _is_zero(polynomial):
            return arb(0)
        if (bits := 2 * bits) > most:
            raise UndecidedError(
                f"two numbers made of {listed(poly.used_names(polynomial))} agree to {most // 8:,} "
                "digits, but cannot be proved equal or different; simplify the input, so that "
                "equal numbers are written alike"
            )
    return ball


def enclosure(value: Scalar, accuracy: int) -> arb:
    """A ball around a scalar without parameters: exactly 0, or with that many correct bits."""
    known = value.ball if isinstance(value, RationalFunction) else None
    if known is not None and known.rel_accuracy_bits() >= accuracy:
        return known
    with ctx.workprec(max(_FIRST_BITS, accuracy + 32)):
        if not isinstance(value, RationalFunction):
            return arb(value)
        bottom = _tight_ball(value.denominator, accuracy + 2)
        if bottom.is_zero():
            raise ZeroDivisionError
        value.ball = _tight_ball(value.numerator, accuracy + 2) / bottom
    return value.ball


def sign_of(value: Scalar) -> int:
    """Of a scalar without parameters."""
    if not isinstance(value, RationalFunction):
        return rationals.sign(value)
    ball = enclosure(value, 2)
    return 1 if ball > 0 else -1 if ball < 0 else 0


def known_sign(value: Scalar) -> int | None:
    """`None` if it has parameters."""
    return sign_of(value) if is_number(value) else None


def to_float(value: Scalar | float) -> float:
    if isinstance(value, float):
        return value
    if not isinstance(value, RationalFunction):
        return rationals.to_float(value)
    return float(enclosure(value, 100))


def midpoint(ball: arb) -> fmpq:
    mantissa, exponent = ball.mid().man_exp()
    return mantissa * fmpq(2) ** int(exponent)


def floor(value: Scalar) -> fmpz:
    if not isinstance(value, RationalFunction):
        return value.floor()
    whole_bits = midpoint(enclosure(value, 2)).floor().bit_length()
    nearest = (midpoint(enclosure(value, whole_bits + 8)) + fmpq(1, 2)).floor()
    return nearest - 1 if sign_of(value - fmpq(nearest)) < 0 else nearest


def _is_zero(polynomial: Polynomial) -> bool:
    """True only if it is 0."""
    groups: dict[Any, Scalar] = defaultdict(fmpq)
    for powers, coefficient in poly.named_terms(polynomial):
        exponent, others, term = fmpq(0), [], from_polynomial(polynomial.context().constant(1))
        for name, power in powers:
            if is_algebraic(name):
                term = term * variable(name) ** power
            elif (own := exponent_of(name)) is not None:
                exponent += own * power
            else:
                others.append((name, power))
        groups[exponent, *others] += term * coefficient
    return all(map(_is_algebraic_zero, groups.values()))


def _is_algebraic_zero(value: Scalar) -> bool:
    """For a polynomial in algebraic constants. True only if it is 0.

    Resultants eliminate the constants from x - value, which leaves a polynomial that has the value
    among its roots. With a₀ its lowest coefficient that is not 0, each root but 0 is larger than
    |a₀| / (|a₀| + max |aᵢ|) (Cauchy's bound). So a value that is smaller is 0.
    """
    if not isinstance(value, RationalFunction):
        return not value
    if not _ball_of_polynomial(value.numerator, _BITS_BEFORE_ZERO_TEST).contains(0):
        return False
    if not (sizes := [abs(c) for c in _eliminated(value).coeffs() if c]):
        return False
    least, bits = sizes[0] / (sizes[0] + max(sizes)), _BITS_BEFORE_ZERO_TEST
    while (ball := _ball_of_polynomial(value.numerator, bits)).contains(0):
        if ball < arb(least) and -ball < arb(least):
            return True
        bits *= 2
    return False


def _eliminated(value: Scalar) -> fmpq_poly:
    """A polynomial with the value among its roots; or 0, which says nothing."""
    found, conjugates = variable("x") - value, 1
    while isinstance(found, RationalFunction) and (names := constants_in([found])):
        checkpoint()
        name = max(names, key=len)  # a constant's name holds the names of those that define it
        equation = relation(name)
        assert isinstance(equation, RationalFunction)
        context = poly.joined(found.numerator.context(), equation.numerator.context())
        first, second = found.parts(context)[0], equation.parts(context)[0]
        index = poly.names_of(context).index(name)
        if (conjugates := conjugates * poly.degrees(second)[index]) > _MOST_CONJUGATES:
            return fmpq_poly(0)
        found = from_polynomial(first.resultant(second, index))
    return (
        poly.to_univariate(found.numerator) if isinstance(found, RationalFunction) else fmpq_poly(0)
    )


def product(first: Scalar, second: Scalar) -> Scalar:
    """Of two numbers. It keeps an enclosure, which is far quicker to get from the factors."""
    result = first * second
    if isinstance(result, RationalFunction):
        balls = enclosure(first, _KEPT_BITS), enclosure(second, _KEPT_BITS)
        before, ctx.prec = ctx.prec, _FIRST_BITS  # `workprec` would cost more than the product
        result.ball, ctx.prec = balls[0] * balls[1], before
    return result
