"""Scalars, roots and inequalities as sympy objects."""

import math
from collections.abc import Iterable
from functools import cache, cmp_to_key
from itertools import starmap
from typing import Any

from flint import fmpq, fmpz
from numpy.typing import NDArray
lazy import sympy
lazy from sympy.printing.str import StrPrinter

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.constants import constants_in
from exactmdp.algebra.extended import BySign, Value
from exactmdp.algebra.polynomials import Polynomial
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.real.roots import Real, Root
from exactmdp.algebra.scalars import CONSTANTS, PENDING, RationalFunction, from_polynomial
from exactmdp.algebra.simplification import simplified
from exactmdp.algebra.text.decimals import enclosure_text, proved_digits
from exactmdp.algebra.text.inputs import Symbols
from exactmdp.algebra.text.printing import Terms, exponential_sum, factored_form, sides_of

LONGEST_RADICAL_BITS = 100
FLOAT_DIGITS = 15
"""The most that a value is given with, where only its enclosures are known."""


def symbol(name: str, symbols: Symbols) -> Any:
    if name in PENDING:
        function, arguments = PENDING[name]
        return getattr(sympy, function)(*(to_sympy(argument, symbols) for argument in arguments))
    if name not in CONSTANTS:
        return symbols[name] if name in symbols else sympy.Symbol(name)
    function, (first, *others) = CONSTANTS[name]
    if function == "CRootOf":
        return real_to_sympy(first)
    return getattr(sympy, function)(to_sympy(first, {}), *others)


def _rational(value: fmpq) -> Any:
    # The public constructor would repeat the gcd, in Python's slow way.
    return sympy.Rational.from_coprime_ints(int(value.p), int(value.q))


def _arranged(operation: Any, constant: Any, parts: list[Any]) -> Any:
    """A sum or product of parts that cannot combine, in sympy's canonical order.

    Evaluating it would give the same, after asking each term of a long formula many questions.
    """
    arguments = [constant] * (constant != operation.identity) + sorted(
        parts, key=cmp_to_key(sympy.Basic.compare)
    )
    return operation(*arguments, evaluate=False)


def _sum(terms: Terms, symbols: Symbols) -> Any:
    raised = cache(lambda name, power: symbol(name, symbols) ** power)
    return sympy.Add(*[sympy.Mul(_rational(c), *starmap(raised, powers)) for powers, c in terms])


def _polynomial(polynomial: Polynomial, symbols: Symbols) -> Any:
    raised = cache(lambda name, power: symbol(name, symbols) ** power)
    constant, terms = sympy.S.Zero, []
    if constants_in([from_polynomial(polynomial)]):  # these can combine
        return _sum(poly.named_terms(polynomial), symbols)
    for powers, coefficient in poly.named_terms(polynomial):
        if powers:
            terms.append(_arranged(sympy.Mul, _rational(coefficient), [raised(*p) for p in powers]))
        else:
            constant = _rational(coefficient)
    return _arranged(sympy.Add, constant, terms)


def to_sympy(value: Value, symbols: Symbols) -> Any:
    if isinstance(value, bool):
        return sympy.true if value else sympy.false
    if isinstance(value, float):
        return {math.inf: sympy.oo, -math.inf: -sympy.oo}.get(value, sympy.nan)
    if isinstance(value, Analytic):
        if value.is_exact:
            return value.expression(lambda scalar: to_sympy(scalar, symbols))
        text = enclosure_text(value, FLOAT_DIGITS)
        return sympy.Float(text, max(1, proved_digits(value, FLOAT_DIGITS)))
    if isinstance(value, BySign):
        rate, finite = to_sympy(value.rate, symbols), to_sympy(value.finite, symbols)
        return sympy.Piecewise((sympy.oo, rate > 0), (-sympy.oo, rate < 0), (finite, True))
    if not isinstance(value := simplified(value), RationalFunction):
        return _rational(value)
    if terms := exponential_sum(value):
        return _sum(terms, symbols)
    constant, top, bottom = factored_form(value)
    powers = [*top, *((factor, -power) for factor, power in bottom)]
    if len(powers) == 1 and powers[0][1] == 1:
        return _polynomial(powers[0][0] * constant, symbols)  # sympy multiplies this one out
    parts = [(_polynomial(factor, symbols), power) for factor, power in powers]
    # An unfactored part may be a product of powers, which has to be merged with the rest.
    if constants_in([value]) or any(base.is_Mul or base.is_Pow for base, _ in parts):
        return sympy.Mul(_rational(constant), *[base**power for base, power in parts])
    raised = [
        base if power == 1 else sympy.Pow(base, power, evaluate=False) for base, power in parts
    ]
    return _arranged(sympy.Mul, _rational(constant), raised)


def sympy_text(expression: Any) -> str:
    """sympy's own text, but at any number of digits, and with roots left unevaluated."""

    class Printer(StrPrinter):  # type: ignore[misc]
        def _print_Integer(self, number: Any) -> str:
            return str(fmpz(number.p))

        def _print_Rational(self, number: Any) -> str:
            return str(fmpq(number.p, number.q))

    return str(Printer().doprint(expression))


def to_matrix(table: NDArray[Any], symbols: Symbols) -> Any:
    entries = [to_sympy(entry, symbols) for entry in table.ravel().tolist()]
    return sympy.ImmutableMatrix(*table.shape, entries)


def real_to_sympy(number: Real) -> Any:
    """A rational, a radical where that is short, or else a root of the number's polynomial."""
    if not isinstance(number, Root):
        return _rational(number)
    coefficients = [int(c) for c in number.polynomial.coeffs()]
    constant, *middle, lead = coefficients
    if number.polynomial.height_bits() <= LONGEST_RADICAL_BITS:
        if len(middle) == 1:
            spread = sympy.sqrt(middle[0] ** 2 - 4 * lead * constant) / (2 * abs(lead))
            centre = sympy.Rational(-middle[0], 2 * lead)
            return centre + spread if number.index() else centre - spread
        if not any(middle):
            size = sympy.root(abs(sympy.Rational(constant, lead)), len(middle) + 1)
            return size if number.approximation(2) > 0 else -size
    polynomial = sympy.Poly(coefficients[::-1], sympy.Symbol("x"))
    return sympy.CRootOf(polynomial, number.index())


def extended_to_sympy(value: Real | float) -> Any:
    return to_sympy(value, {}) if isinstance(value, float) else real_to_sympy(value)


def to_condition(constraints: Iterable[Constraint], symbols: Symbols) -> Any:
    relations = []
    for constraint in constraints:
        left, relation, right = sides_of(constraint)
        relations.append(sympy.Rel(to_sympy(left, symbols), to_sympy(right, symbols), relation))
    return sympy.And(*relations)


def between(
    variable: Any, low: Real | None, high: Real | None, has_low: bool, has_high: bool
) -> Any:
    ends = (low, ">=" if has_low else ">"), (high, "<=" if has_high else "<")
    return sympy.And(
        *[
            sympy.Rel(variable, real_to_sympy(end), relation)
            for end, relation in ends
            if end is not None
        ]
    )


def domain_condition(domain: Domain, symbols: Symbols) -> Any:
    bounds = [
        between(symbol(name, symbols), b.low, b.high, b.has_low, b.has_high)
        for name, b in domain.box.items()
    ]
    return sympy.And(*bounds, to_condition(domain.others, symbols))
