"""Whatever a user gives as a number or formula, as a scalar."""

from __future__ import annotations

import numbers
import operator
import sys
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from flint import fmpq, fmpz

from exactmdp.algebra.rationals import from_decimal, from_float
from exactmdp.algebra.scalars import RationalFunction, Scalar, variable
from exactmdp.algebra.text.parsing import (
    Comparison,
    checked,
    checked_power,
    parse_comparisons,
    parse_scalar,
)
from exactmdp.errors import ExactMDPError, quoted

Symbols = dict[str, Any]
"""The user's own sympy symbols by name, so that results can give the same objects back."""


def _is_sympy(value: object) -> bool:
    # A value cannot be sympy's unless sympy is loaded, and loading it is slow.
    return "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Basic)


def remember(symbols: Symbols, symbol: Any) -> None:
    if symbols.setdefault(symbol.name, symbol) != symbol:
        raise ExactMDPError(
            f"two different sympy symbols are both named {symbol.name!r}; use one of them"
        )


def read_scalar(value: Any, symbols: Symbols) -> Scalar:
    """The exact value of `value`. Any sympy symbols in it are added to `symbols`."""
    if isinstance(value, int | fmpz):
        return fmpq(value)
    if isinstance(value, str):
        return parse_scalar(value.strip())
    if type(value) is Fraction or isinstance(value, numbers.Rational):  # the first test is quicker
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, fmpq | RationalFunction):
        return value
    if isinstance(value, float | np.floating):
        return from_float(value)
    if isinstance(value, Decimal):
        return from_decimal(str(value))
    if _is_sympy(value):
        try:
            return _from_sympy(value, symbols)
        except ZeroDivisionError:
            raise ExactMDPError(f"{value} divides by zero") from None
    raise ExactMDPError(f"{quoted(value)} is not a number or a formula")


def _from_sympy(value: Any, symbols: Symbols) -> Scalar:
    if value.is_Symbol:
        remember(symbols, value)
        return variable(value.name)
    if value.is_Float:
        return from_float(float(value)) if value._prec <= 53 else from_decimal(str(value))
    if value.is_Add or value.is_Mul or value.is_Pow:
        parts = [read_scalar(part, symbols) for part in value.args]
        if value.is_Pow:
            return checked_power(*parts)
        return reduce(checked(operator.add if value.is_Add else operator.mul), parts)
    raise ExactMDPError(
        f"{quoted(value)} is not a fraction or a quotient of polynomials; "
        "write a parameter in its place to get a formula"
    )


def read_name(key: Any, symbols: Symbols) -> str:
    """A parameter's name, given as text or as a sympy symbol."""
    if isinstance(key, str):
        return key.strip()
    if _is_sympy(key) and key.is_Symbol:
        symbols.setdefault(key.name, key)
        return str(key.name)
    raise ExactMDPError(f"{quoted(key)} is not a parameter's name or a sympy symbol")


def read_comparisons(condition: Any, symbols: Symbols) -> list[Comparison]:
    if isinstance(condition, str):
        return parse_comparisons(condition)
    if _is_sympy(condition):
        if condition == sys.modules["sympy"].true:
            return []
        if condition.func.__name__ == "And":
            return [link for part in condition.args for link in read_comparisons(part, symbols)]
        if condition.is_Relational and condition.rel_op != "==":
            left, right = (read_scalar(side, symbols) for side in condition.args)
            return [(left, condition.rel_op, right)]
    raise ExactMDPError(f"{quoted(condition)} is not an inequality such as '0 < p < 1/3'")
