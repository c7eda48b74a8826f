"""Multivariate polynomials over Q: shared contexts, factors, and guards on their size."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly, fmpz_poly

from exactmdp.errors import TooLargeError
from exactmdp.progress import checkpoint

Polynomial = fmpq_mpoly
Context = fmpq_mpoly_ctx

# FLINT aborts the process when memory runs out, so products are sized before they are made.
MAX_TERMS = 3_000_000


@lru_cache(maxsize=4096)
def _context(sorted_names: tuple[str, ...]) -> Context:
    # FLINT takes ASCII names only.
    escaped = tuple(name.encode("unicode_escape").decode() for name in sorted_names)
    return fmpq_mpoly_ctx.get(escaped, "lex")


def context_for(names: Iterable[str]) -> Context:
    return _context(tuple(sorted(set(names))))


@lru_cache(maxsize=4096)
def names_of(context: Context) -> tuple[str, ...]:
    return tuple(name.encode().decode("unicode_escape") for name in context.names())


@lru_cache(maxsize=16384)
def joined(first: Context, second: Context) -> Context:
    return context_for(names_of(first) + names_of(second))


def lifted(polynomial: Polynomial, context: Context) -> Polynomial:
    """The same polynomial in a context that has every variable it uses."""
    if polynomial.context() is context:
        return polynomial
    return polynomial.project_to_context(context)


def degrees(polynomial: Polynomial) -> list[int]:
    return [int(degree) for degree in polynomial.degrees()]


def used_names(polynomial: Polynomial) -> list[str]:
    names = names_of(polynomial.context())
    return [name for name, degree in zip(names, degrees(polynomial)) if degree > 0]


def named_terms(polynomial: Polynomial) -> list[tuple[tuple[tuple[str, int], ...], fmpq]]:
    """Each term as its (name, power) pairs and its coefficient, whatever the context."""
    names = names_of(polynomial.context())
    return [
        (tuple((name, int(power)) for name, power in zip(names, powers) if power), coefficient)
        for powers, coefficient in polynomial.terms()
    ]


def product(first: Polynomial, second: Polynomial) -> Polynomial:
    pairs = len(first) * len(second)
    if pairs > 10_000:
        checkpoint()
        box = math.prod(a + b + 1 for a, b in zip(degrees(first), degrees(second)))
        if min(pairs, box) > MAX_TERMS:
            raise TooLargeError(f"a formula would pass the limit of {MAX_TERMS:,} terms")
    return first * second


def value_at(polynomial: Polynomial, point: Mapping[str, fmpq]) -> fmpq:
    """The value where `point` gives every variable that the polynomial uses."""
    if len(polynomial) > 300 and len(used := used_names(polynomial)) == 1:
        return to_univariate(polynomial)(point[used[0]])  # spares a gcd for each term
    zero = fmpq(0)
    return polynomial(*[point.get(name, zero) for name in names_of(polynomial.context())])


def factored(
    polynomial: Polynomial, most_terms: float = math.inf
) -> tuple[fmpq, list[tuple[Polynomial, int]]]:
    """A constant and irreducible factors, turned so that 1 - p is preferred to p - 1.

    A part with more than `most_terms` only loses its repeated factors, which is far quicker.
    """
    if len(polynomial) <= most_terms:
        constant, factors = polynomial.factor()
    else:
        (constant, parts), factors = polynomial.factor_squarefree(), []
        for part, times in parts:
            unit, inner = part.factor() if len(part) <= most_terms else (1, [(part, 1)])
            constant *= unit**times
            factors += [(factor, power * times) for factor, power in inner]
    result = []
    for factor, power in factors:
        turned = factor.coefficient(len(factor) - 1) < 0
        if turned and power % 2:
            constant = -constant
        result.append((-factor if turned else factor, int(power)))
    return constant, sorted(result, key=lambda pair: (len(pair[0]), pair[0].total_degree()))


def to_univariate(polynomial: Polynomial) -> fmpq_poly:
    """A polynomial that uses at most one variable, in FLINT's dense form."""
    if polynomial.is_zero():
        return fmpq_poly()
    # Reading a fraction costs a gcd, and the two ends usually show the whole denominator.
    unit = polynomial.leading_coefficient().q.lcm(polynomial.coefficient(len(polynomial) - 1).q)
    coefficients, size = (polynomial * unit).coeffs(), int(polynomial.total_degree()) + 1
    lowest = int(polynomial.term_content().total_degree())
    if len(coefficients) == size - lowest:  # no gaps, so the powers need not be read
        dense = [0] * lowest + coefficients[::-1]
    else:
        dense = [0] * size
        for powers, coefficient in zip(polynomial.monoms(), coefficients):
            dense[max(powers)] = coefficient
    # A matrix finds the common denominator in one pass; a polynomial rescales at each entry.
    whole, scale = fmpq_mat(1, size, dense).numer_denom()
    return fmpq_poly(fmpz_poly(whole.entries()), scale * unit)


def from_univariate(polynomial: fmpq_poly | fmpz_poly, name: str) -> Polynomial:
    if isinstance(polynomial, fmpq_poly):  # reading its fractions would cost a gcd for each
        whole, unit = from_univariate(polynomial.numer(), name), polynomial.denom()
        return whole if unit == 1 else whole / unit
    terms: dict[Any, Any] = dict(zip(zip(range(len(polynomial))), polynomial.coeffs()))
    return context_for([name]).from_dict(terms)


type Packed = dict[Any, fmpq] | tuple[list[int], int]


def packed(polynomial: Polynomial) -> Packed:
    """For pickling. Integers are quicker to write and read than fractions."""
    if polynomial.context().nvars() > 1:
        return polynomial.to_dict()
    dense = to_univariate(polynomial)
    return [*map(int, dense.numer().coeffs())], int(dense.denom())


def unpacked(terms: Packed, context: Context) -> Polynomial:
    if isinstance(terms, dict):
        return context.from_dict(terms)
    return from_univariate(fmpq_poly(fmpz_poly(terms[0]), terms[1]), names_of(context)[0])
