"""Formulas with irrational constants, in a short form. A number that is 0 comes out as 0."""

import math
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache, reduce
from typing import Any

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
    quotient,
    substituted,
    variable,
)
from exactmdp.errors import UndecidedError

_HIGHEST_SHARED_POWER, _HIGHEST_MERGED_POWER = 400, 3000
_MOST_CONJUGATIONS, _HIGHEST_INVERTED = 3, 12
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


def _with_one_exponential(value: RationalFunction) -> Scalar:
    """With its rational powers of e as powers of the coarsest one that serves, if one does."""
    sizes = {name: -own for name in value.names if (own := constants.exponent_of(name))}
    if not sizes:
        return value
    unit, parts = reduce(fmpq.gcd, sizes.values()), (value.numerator, value.denominator)
    if len(sizes) > 1:
        degree = max(part.total_degree() for part in parts)
        if degree * max(sizes.values()) > _HIGHEST_MERGED_POWER * unit:
            return value
        base = exponential(-unit)
        merged = substituted(
            value, {name: base ** int((size / unit).p) for name, size in sizes.items()}
        )
        return _with_one_exponential(merged) if isinstance(merged, RationalFunction) else merged
    (name,) = sizes
    place = poly.names_of(value.numerator.context()).index(name)
    stride = math.gcd(*(int(powers[place]) for part in parts for powers in part.monoms()))
    if (coarser := exponential(-unit * stride)) == variable(name) ** stride:
        return value
    strides = [stride if i == place else 1 for i in range(value.numerator.context().nvars())]
    return substituted(quotient(*(part.deflate(strides) for part in parts)), {name: coarser})


def _has_reducible_roots(polynomial: Polynomial) -> bool:
    names = poly.names_of(polynomial.context())
    roots = [(i, _degree(name)) for i, name in enumerate(names) if _degree(name)]
    squares = [i for i, _ in roots if isinstance(_radicand(names[i]), fmpq)]
    return bool(roots) and any(
        any(powers[i] >= degree for i, degree in roots) or sum(powers[i] for i in squares) > 1
        for powers in polynomial.monoms()
    )


def _degree(name: str) -> int:
    """Of a root; 0 for any other name."""
    function, arguments = CONSTANTS.get(name, ("", ()))
    if function == "CRootOf":
        return int(arguments[0].polynomial.degree())
    return int(arguments[1]) if function == "root" else 0


def _reduced(polynomial: Polynomial) -> Scalar:
    """Each term gets at most one square root of an integer, and only low powers of roots."""
    if not _has_reducible_roots(polynomial):
        return from_polynomial(polynomial)
    context = polynomial.context()
    names = poly.names_of(context)
    is_root = [bool(_degree(name)) for name in names]
    groups: dict[tuple[tuple[str, int], ...], dict[Any, fmpq]] = defaultdict(dict)
    for powers, coefficient in polynomial.terms():
        roots = tuple((name, int(k)) for name, k, own in zip(names, powers, is_root) if own and k)
        groups[roots][tuple(0 if own else k for k, own in zip(powers, is_root))] = coefficient
    total: Scalar = ZERO
    for roots, others in groups.items():
        term, radicand = from_polynomial(context.from_dict(others)), ONE
        for name, power in roots:
            if isinstance(inside := _radicand(name), fmpq):
                term, radicand = term * inside ** (power // 2), radicand * inside ** (power % 2)
            else:
                term = term * _power(name, power)
        total = total + term * square_root(radicand)
    return total


def _rewritten(value: Scalar) -> Scalar:
    """`_reduced`, for as long as a root's radicand brings in roots to reduce."""
    while isinstance(value, RationalFunction) and any(
        map(_has_reducible_roots, (value.numerator, value.denominator))
    ):
        before, value = value, _reduced(value.numerator) / _reduced(value.denominator)
        if value == before:
            break
    return _with_one_exponential(value) if isinstance(value, RationalFunction) else value


def _conjugated(name: str, names: list[str]) -> list[str]:
    """The square roots whose signs change with this one's, as that of √6 does with √2."""
    wholes = {own: x.p for own in names if isinstance(x := _radicand(own), fmpq)}
    if name not in wholes:
        return [name]
    factor = wholes[name]
    for radicand in wholes.values():
        factor = common if (common := factor.gcd(radicand)) > 1 else factor
    return [own for own, radicand in wholes.items() if radicand % factor == 0]


def _cofactor(bottom: Polynomial) -> Scalar | None:
    """A number whose product with an algebraic denominator is simpler."""
    names = poly.used_names(bottom)
    if (
        not names
        or len(names) >= 2**_MOST_CONJUGATIONS
        or not all(map(constants.is_algebraic, names))
    ):
        return None
    name = max(names, key=len)
    if _radicand(name) is not None:
        turned = {own: -variable(own) for own in _conjugated(name, names)}
        return substituted(from_polynomial(bottom), turned)
    equation = constants.relation(name)
    if not isinstance(equation, RationalFunction) or names_in([equation]) != names:
        return None
    if len(names) > 1 or _degree(name) > _HIGHEST_INVERTED:
        return None
    inverse = poly.to_univariate(bottom).xgcd(poly.to_univariate(equation.numerator))[1]
    return from_polynomial(poly.from_univariate(inverse, name))


def _rationalised(given: Scalar) -> Scalar:
    """With a rational denominator, or else as it is."""
    value = given
    for _ in range(_MOST_CONJUGATIONS + 1):
        if not isinstance(value, RationalFunction) or value.denominator.is_one():
            return value
        factor = _cofactor(value.denominator)
        if factor is None or not constants.sign_of(factor):
            break
        top, bottom = (
            from_polynomial(part) * factor for part in (value.numerator, value.denominator)
        )
        value = _rewritten(top) / _rewritten(bottom)
    return given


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


def _is_one_exponential(names: tuple[str, ...]) -> bool:
    return len(names) == 1 and constants.exponent_of(names[0]) is not None


def simplified[Value](value: Value) -> Value | Scalar:
    """The same value. `ZeroDivisionError` if its denominator turns out to be 0."""
    if not isinstance(value, RationalFunction) or not CONSTANTS or _is_plain(value.names):
        return value
    short = _rationalised(_rewritten(value))
    if not isinstance(short, RationalFunction) or _is_one_exponential(short.names):
        return short
    with suppress(UndecidedError):  # it is raised again if anything depends on the answer
        return _recognised(short)
    return short
