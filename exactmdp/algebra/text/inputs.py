"""Whatever a user gives as a number or formula, as a scalar."""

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
from exactmdp.algebra.text import functions
from exactmdp.algebra.text.limits import checked, checked_product
from exactmdp.algebra.text.parsing import (
    Comparison,
    parse_comparisons,
    parse_scalar,
)
from exactmdp.errors import ExactMDPError, quoted

type Symbols = dict[str, Any]
"""The user's own sympy symbols by name, so that results can give the same objects back."""

_SYMPY_NUMBERS = {"Exp1": "exp(1)", "Pi": "acos(-1)", "GoldenRatio": "(1 + sqrt(5))/2"}
_SYMPY_REWRITES = {"sinh": "exp", "cosh": "exp", "tanh": "exp", "erfc": "erf", "asin": "acos"}


def _is_sympy(value: object) -> bool:
    # A value cannot be sympy's unless sympy is loaded, and loading it is slow.
    # Another thread may be halfway through loading it.
    return isinstance(value, getattr(sys.modules.get("sympy"), "Basic", ()))


def remember(symbols: Symbols, symbol: Any) -> None:
    if symbols.setdefault(symbol.name, symbol) != symbol:
        raise ExactMDPError(
            f"two different sympy symbols are both named {symbol.name!r}; use one of them"
        )


def read_scalar(value: Any, symbols: Symbols, parts: dict[Any, Scalar] | None = None) -> Scalar:
    """The exact value of `value`. Any sympy symbols in it are added to `symbols`.

    `parts` keeps the parts of sympy expressions, so that one which several share is read once.
    """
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
        return _SympyReader(symbols, {} if parts is None else parts).read(value)
    raise ExactMDPError(f"{quoted(value)} is not a number or a formula")


class _SympyReader:
    def __init__(self, symbols: Symbols, parts: dict[Any, Scalar]) -> None:
        self._symbols, self._known = symbols, parts

    def read(self, expression: Any) -> Scalar:
        try:
            return self._whole(expression)
        except ZeroDivisionError:
            raise ExactMDPError(f"{quoted(expression)} divides by zero") from None

    def _part(self, expression: Any) -> Scalar:
        if (found := self._known.get(expression)) is None:
            found = self._known[expression] = self._whole(expression)
        return found

    def _whole(self, value: Any) -> Scalar:
        if value.is_Mul:
            return reduce(checked_product, map(self._part, value.args))
        if value.is_Add:
            return reduce(checked(operator.add), map(self._part, value.args))
        if value.is_Rational:
            return fmpq(int(value.p), int(value.q))
        if value.is_Symbol:
            remember(self._symbols, value)
            return variable(value.name)
        if value.is_Float:
            return from_float(float(value)) if value._prec <= 53 else from_decimal(str(value))
        if value.is_Pow:
            return functions.power(*map(self._part, value.args))
        kind = type(value).__name__
        if kind == "ComplexRootOf":
            return functions.root_of(read_scalar(value.expr, {}), fmpq(value.index))
        if kind in _SYMPY_NUMBERS:
            return parse_scalar(_SYMPY_NUMBERS[kind])
        if kind in functions.FUNCTIONS and getattr(sys.modules["sympy"], kind, None) is type(value):
            return functions.call(kind, *map(self._part, value.args))
        if kind in _SYMPY_REWRITES and (plain := value.rewrite(_SYMPY_REWRITES[kind])) != value:
            return self._whole(plain)
        raise ExactMDPError(
            f"{quoted(value)} is not made of fractions, parameters, and functions such as exp, log "
            "and sqrt; write a parameter in its place to get a formula"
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
