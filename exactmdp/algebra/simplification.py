"""Formulas with irrational constants, in a short form. A number that is 0 comes out as 0."""

from __future__ import annotations

from functools import lru_cache
from typing import TypeVar

from flint import fmpq, fmpz

from exactmdp.algebra import constants
from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.polynomials import Polynomial
from exactmdp.algebra.rationals import ONE, ZERO, simplest_between
from exactmdp.algebra.scalars import (
    CONSTANTS,
    RationalFunction,
    Scalar,
    from_polynomial,
    names_in,
    substituted,
    variable,
)

_Value = TypeVar("_Value")
_HIGHEST_SHARED_POWER = 400
_MOST_CONJUGATIONS, _HIGHEST_INVERTED = 4, 12
_BITS_TO_RECOGNISE, _LONGEST_RECOGNISED = 180, 60


def exponential(exponent: fmpq) -> Scalar:
    """exp(p/q) is a power of exp(-1/q), so that Poisson laws are polynomials in one constant."""
    if not exponent:
        return ONE
    is_shared = abs(exponent.p) <= _HIGHEST_SHARED_POWER
    base = fmpq(-1, exponent.q) if is_shared else -abs(exponent)
    return constants.named(f"exp({base})", "exp", base) ** int((exponent / base).p)


def factors_of(number: fmpz) -> list[tuple[fmpz, int]]:
    """Primes and their powers, except that a long number may keep a composite part."""
    found = number.factor() if number.bit_length() <= 100 else number.factor_smooth(15)
    return [(factor, int(power)) for factor, power in found]


def square_root(value: fmpq) -> Scalar:
    """Of a positive rational, as a multiple of the root of a square-free integer."""
    outside, inside = fmpq(1, value.q), fmpz(1)
    for factor, power in factors_of(value.p * value.q):
        outside, inside = outside * factor ** (power // 2), inside * factor ** (power % 2)
    if inside.is_square():
        return outside * inside.isqrt()
    return constants.named(f"sqrt({inside})", "root", fmpq(inside), 2) * outside


def _radicand(name: str) -> Scalar | None:
    """The x of sqrt(x)."""
    function, arguments = CONSTANTS.get(name, ("", ()))
    return arguments[0] if function == "root" and arguments[1] == 2 else None


def _power(name: str, power: int) -> Scalar:
    """With any whole multiple of a root's degree taken out."""
    function, arguments = CONSTANTS.get(name, ("", ()))
    if function == "root" and power >= arguments[1]:
        radicand: Scalar = arguments[0]
        times, rest = divmod(power, int(arguments[1]))
        return radicand**times * variable(name) ** rest
    if function == "CRootOf":
        raised = poly.to_univariate(poly.context_for([name]).gen(0) ** power)
        return from_polynomial(poly.from_univariate(raised % arguments[0].polynomial, name))
    return variable(name) ** power


def _reduced(polynomial: Polynomial) -> Scalar:
    """Each term gets one power of e, one square root of an integer, and low powers of roots."""
    terms: list[Scalar] = [ZERO]
    for powers, coefficient in poly.named_terms(polynomial):
        term: Scalar = coefficient
        exponent, radicand = ZERO, ONE
        for name, power in powers:
            if (own := constants.exponent_of(name)) is not None:
                exponent += own * power
            elif isinstance(inside := _radicand(name), fmpq):
                term, radicand = term * inside ** (power // 2), radicand * inside ** (power % 2)
            else:
                term = term * _power(name, power)
        terms.append(term * exponential(exponent) * square_root(radicand))
    while len(terms) > 1:  # in pairs, as a running total would be copied for each term
        terms = [sum(terms[i : i + 2], ZERO) for i in range(0, len(terms), 2)]
    return terms[0]


def _rewritten(value: Scalar) -> Scalar:
    """`_reduced`, for as long as a root's radicand brings in roots to reduce."""
    for _ in range(1 + len(names_in([value]))):
        if not isinstance(value, RationalFunction):
            break
        before, value = value, _reduced(value.numerator) / _reduced(value.denominator)
        if value == before:
            break
    return value


def _cofactor(bottom: Polynomial) -> Scalar | None:
    """A number whose product with an algebraic denominator is simpler."""
    names = poly.used_names(bottom)
    if not names or len(names) > _MOST_CONJUGATIONS or not all(map(constants.is_algebraic, names)):
        return None
    name = max(names, key=len)
    if _radicand(name) is not None:
        return substituted(from_polynomial(bottom), {name: -variable(name)})
    equation = constants.relation(name)
    if not isinstance(equation, RationalFunction) or names_in([equation]) != names:
        return None
    if len(names) > 1 or equation.numerator.total_degree() > _HIGHEST_INVERTED:
        return None
    inverse = poly.to_univariate(bottom).xgcd(poly.to_univariate(equation.numerator))[1]
    return from_polynomial(poly.from_univariate(inverse, name))


def _rationalised(value: Scalar) -> Scalar:
    for _ in range(_MOST_CONJUGATIONS):
        if not isinstance(value, RationalFunction):
            break
        factor = _cofactor(value.denominator)
        if factor is None or not constants.sign_of(factor):
            break
        top, bottom = (
            from_polynomial(part) * factor for part in (value.numerator, value.denominator)
        )
        value = _rewritten(top) / _rewritten(bottom)
    return value


def _recognised(value: Scalar) -> Scalar:
    """The value as a short fraction, if it is one."""
    if not isinstance(value, RationalFunction) or not constants.is_number(value):
        return value
    ball = constants.enclosure(value, _BITS_TO_RECOGNISE)
    if ball.is_zero():
        return ZERO
    if not 1e-30 < abs(constants.to_float(value)) < 1e30:
        return value
    centre = constants.midpoint(ball)
    slack = abs(centre) / 2 ** (_BITS_TO_RECOGNISE - 2)
    guess = simplest_between(centre - slack, centre + slack)
    is_short = guess.height_bits() <= _LONGEST_RECOGNISED
    return guess if is_short and not constants.sign_of(value - guess) else value


@lru_cache(maxsize=1024)
def _is_plain(names: tuple[str, ...]) -> bool:
    """Whether formulas in these names are equal only if they are written alike."""
    return all(name == "exp(-1)" or name not in CONSTANTS for name in names)


def simplified(value: _Value) -> _Value | Scalar:
    """The same value. `ZeroDivisionError` if its denominator turns out to be 0."""
    if not isinstance(value, RationalFunction) or not CONSTANTS or _is_plain(value.names):
        return value
    return _recognised(_rationalised(_rewritten(value)))
