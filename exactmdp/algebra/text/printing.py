"""Scalars as text in sympy's notation, made without sympy and at any number of digits."""

import math
import re
from collections import Counter
from functools import lru_cache, reduce

from flint import fmpq

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.constants import exponent_of, is_number, sign_of
from exactmdp.algebra.extended import BySign, Value
from exactmdp.algebra.polynomials import Polynomial
from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.real.domain import Constraint, signed_factors
from exactmdp.algebra.scalars import RationalFunction, Scalar, from_polynomial, variable
from exactmdp.algebra.simplification import simplified

LARGEST_FACTORED, LARGEST_SPLIT = 3000, 450
LONGEST_FRACTION, LONGEST_CONSTANT = 40, 70
"""In characters."""

type Factors = list[tuple[Polynomial, int]]
type Terms = list[tuple[tuple[tuple[str, int], ...], fmpq]]


def factored_form(value: RationalFunction) -> tuple[fmpq, Factors, Factors]:
    """A constant, and the integer factors above and below the line. Long parts stay whole."""
    (top_constant, top), (bottom_constant, bottom) = map(
        _split, (value.numerator, value.denominator)
    )
    return top_constant / bottom_constant, top, bottom


def _split(part: Polynomial) -> tuple[fmpq, Factors]:
    if len(part) > 1 and is_number(from_polynomial(part)):  # its factors would tell nothing
        common = part.term_content()
        rest = part / common
        content = reduce(fmpq.gcd, rest.coeffs(), fmpq(0)) * (sign_of(from_polynomial(rest)) or 1)
        return content, [*poly.factored(common)[1], (rest / content, 1)]
    if len(part) > LARGEST_FACTORED or part.total_degree() > 400:
        content = reduce(fmpq.gcd, part.coeffs(), fmpq(0))
        return content, [(part / content, 1)]
    if 8 < len(part) <= LARGEST_SPLIT:
        return _remembered(RationalFunction(part, part.context().constant(1)))
    return poly.factored(part, LARGEST_SPLIT)


@lru_cache(maxsize=1024)
def _remembered(part: RationalFunction) -> tuple[fmpq, Factors]:
    """The values of a model share their denominators. The polynomial is wrapped to be hashable."""
    return poly.factored(part.numerator)


def _power(base: str, exponent: int) -> str:
    if (own := exponent_of(base)) is not None:
        return f"exp({own * exponent})"
    return base if exponent == 1 else f"{base}**{exponent}"


def exponential_sum(value: RationalFunction) -> Terms | None:
    """The terms of a number whose denominator is just a power of e, with that divided in."""
    if len(value.denominator) > 1 or value.denominator.is_one() or not is_number(value):
        return None
    below = Counter(dict(poly.named_terms(value.denominator)[0][0]))
    if not all(map(exponent_of, below)):
        return None
    terms = []
    for powers, coefficient in poly.named_terms(value.numerator):
        (own := Counter(dict(powers))).subtract(below)
        terms.append((tuple(pair for pair in own.items() if pair[1]), coefficient))
    return terms


def polynomial_text(polynomial: Polynomial) -> str:
    return _sum_text(poly.named_terms(polynomial))


def _sum_text(terms: Terms) -> str:
    parts = []
    for powers, coefficient in sorted(terms, key=lambda t: sum(abs(power) for _, power in t[0])):
        factors = [_power(name, power) for name, power in powers]
        if abs(coefficient) != 1 or not factors:
            factors.insert(0, str(abs(coefficient)))
        parts += ["-" if coefficient < 0 else "+", "*".join(factors)]
    return ("-" if parts[0] == "-" else "") + " ".join(parts[1:])


def _product_text(constant: object, factors: Factors) -> list[str]:
    return [str(constant)] * (constant != 1) + [
        _power(polynomial_text(f) if len(f) == 1 else f"({polynomial_text(f)})", power)
        for f, power in factors
    ]


def _is_exponential(factor: Polynomial) -> bool:
    is_name = len(factor) == 1 == factor.total_degree()
    return is_name and exponent_of(poly.used_names(factor)[0]) is not None


def exact_text(value: Value) -> str:
    if isinstance(value, float):
        return {math.inf: "oo", -math.inf: "-oo"}.get(value, "nan")
    assert not isinstance(value, Analytic), "its text is sympy's"
    if isinstance(value, BySign):
        rate, finite = exact_text(value.rate), exact_text(value.finite)
        return f"Piecewise((oo, {rate} > 0), (-oo, {rate} < 0), ({finite}, True))"
    if not isinstance(value := simplified(value), RationalFunction):
        return str(value)
    if len(value.names) == 1 and value == variable(name := value.names[0]) and name[0] == "(":
        return name[1:-1]  # a power has brackets only so that it can be raised again
    if terms := exponential_sum(value):
        return _sum_text(terms)
    constant, top, bottom = factored_form(value)
    # 1/exp(-3) is written exp(3).
    top = [*top, *((f, -power) for f, power in bottom if _is_exponential(f))]
    bottom = [(f, power) for f, power in bottom if not _is_exponential(f)]
    if abs(constant) == 1 and not bottom and [power for _, power in top] == [1]:
        return polynomial_text(top[0][0] * constant)
    above = "*".join(_product_text(abs(constant.p), top)) or "1"
    below = _product_text(constant.q, bottom)
    text = ("-" if constant < 0 else "") + above
    if below:
        text += "/" + (below[0] if len(below) == 1 else f"({'*'.join(below)})")
    return text


def is_readable(item: Value) -> bool:
    """Whether a table shows it exactly. A formula in parameters always is."""
    if isinstance(item, fmpq):
        return item.height_bits() < 4 * LONGEST_FRACTION and len(str(item)) <= LONGEST_FRACTION
    if isinstance(item, RationalFunction) and is_number(item):
        terms = len(item.numerator) + len(item.denominator)
        return terms < LONGEST_CONSTANT and len(exact_text(item)) <= LONGEST_CONSTANT
    return True


def shortened(text: str, width: int = 400) -> str:
    """Text for a table: long integers and long formulas lose their middles."""
    text = re.sub(r"[0-9]{31,}", lambda m: f"{m[0][:8]}...{m[0][-4:]}[{len(m[0]):,} digits]", text)
    if len(text) <= width:
        return text
    return f"{text[: width // 2]} ...[{len(text):,} characters]... {text[-width // 4 :]}"


def short_text(value: Value) -> str:
    if isinstance(value, BySign):
        rate, finite = short_text(value.rate), short_text(value.finite)
        return f"oo or -oo with the sign of {rate}; {finite} where that is 0"
    return shortened(exact_text(value))


def sides_of(constraint: Constraint) -> tuple[Scalar, str, Scalar]:
    """As a person would write it: a short sum has its negative terms on the other side."""
    value, relation = constraint.value, constraint.relation
    if not isinstance(value, RationalFunction):
        return value, relation, ZERO
    turned, factors = relation.replace(">", "<"), signed_factors(value)[1]
    top, context = value.numerator, value.numerator.context()
    if [*factors.values()] == [1] and len(top) <= 8:
        top = top / abs(factored_form(value)[0])
        plus = context.from_dict({powers: c for powers, c in top.terms() if c > 0})
        left, right = from_polynomial(plus), from_polynomial(plus - top)
        return (right, turned, left) if plus.is_constant() else (left, relation, right)
    scale = factored_form(value)[0]
    return value / scale, relation if scale > 0 else turned, ZERO


def constraint_text(constraint: Constraint) -> str:
    left, relation, right = sides_of(constraint)
    return f"{exact_text(left)} {relation} {exact_text(right)}"
