"""Text to scalars and inequalities. Text is parsed, never evaluated."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any
from unicodedata import normalize

from flint import fmpq

from exactmdp.algebra.polynomials import degrees, names_of
from exactmdp.algebra.rationals import DECIMAL, from_decimal
from exactmdp.algebra.scalars import RationalFunction, Scalar, variable
from exactmdp.errors import ExactMDPError, TooLargeError, quoted

MAX_NESTING = 200
MAX_DEGREE = 10_000
MAX_TERMS = 100_000
MAX_BITS = 4_000_000
MAX_FORMULA_BITS = 200_000_000

NAME = re.compile(r"[^\W\d]\w*")

_GRAMMAR = r"""
?expression: sum
condition: sum (RELATION sum)+          -> chain
?sum: term
    | sum "+" term                      -> add
    | sum "-" term                      -> subtract
?term: signed
    | term "*" signed                   -> multiply
    | term "/" signed                   -> divide
?signed: power
    | "-" signed                        -> negate
    | "+" signed
?power: atom
    | atom ("^" | "**") signed          -> power
?atom: NUMBER                           -> number
    | NUMBER "%"                        -> percentage
    | NAME                              -> name
    | "(" sum ")"
    | "(" sum ")" "%"                   -> hundredth
RELATION: "<=" | ">=" | "!=" | "<" | ">"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
NAME: /[^\W\d]\w*/
%ignore /\s+/
"""

_TYPOGRAPHY = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "⁄": "/"} | {"≤": "<=", "≥": ">=", "≠": "!="}
)
_SUPERSCRIPT = "[⁺⁻]?[⁰¹²³⁴-⁹]+"
# Each of these would parse, but as something that the writer may not have meant.
_DOUBTFUL = {
    rf"{_SUPERSCRIPT}\s*(\^|\*\*)": "put brackets around the power that is raised",
    r"^[-+−]?[1-9][0-9]*·[0-9]+%?$": "write a decimal with a point, or a product with *",
    r"^[-+−]?[0-9.]+/[0-9.]+\s*%$": "put the fraction in brackets, as in (100/3)%",
}
# What spreadsheets and numerical tools write for a missing value is not a parameter's name.
_NOT_NUMBERS = {"nan", "inf", "infinity", "oo", "null", "none", "na", "true", "false"}

Comparison = tuple[Scalar, str, Scalar]


def _within_limits(terms: int, degree: int, bits: int) -> None:
    if degree > MAX_DEGREE or terms > MAX_TERMS:
        raise TooLargeError(
            f"the formula is past the limit of degree {MAX_DEGREE:,} or {MAX_TERMS:,} terms"
        )
    if bits > MAX_BITS or bits * terms > MAX_FORMULA_BITS:
        raise TooLargeError(f"the number is past the limit of {MAX_BITS:,} bits")


def _size(value: Scalar) -> tuple[int, int, int]:
    """Terms, degree and bits of a coefficient."""
    if not isinstance(value, RationalFunction):
        return 1, 0, value.height_bits()
    parts = value.numerator, value.denominator
    return (
        max(len(part) for part in parts),
        max(int(part.total_degree()) for part in parts),
        max(c.height_bits() for part in parts for c in part.coeffs()),
    )


def checked_power(base: Scalar, exponent: Scalar) -> Scalar:
    """`base ** exponent`, refused beforehand if the result would be past the limits."""
    if not isinstance(exponent, fmpq) or exponent.q != 1:
        raise ExactMDPError(
            "an exponent must be a whole number, or the value is not a fraction; "
            "write a parameter in place of the power"
        )
    times = int(exponent.p)
    if base in (0, 1, -1) and times > 2:
        times = 2 - times % 2
    _check_power(base, abs(times))
    return base**times


def _check_power(base: Scalar, count: int) -> None:
    terms, degree, bits = _size(base)
    _within_limits(1, degree * count, (bits + (terms - 1).bit_length()) * count)
    if isinstance(base, RationalFunction):
        spans = map(max, degrees(base.numerator), degrees(base.denominator))
        box = math.prod(span * count + 1 for span in spans)
        terms = min(box, math.comb(terms + count - 1, count))
        _within_limits(terms, 0, bits * count)


def check_substitution(value: Scalar, values: Mapping[str, Scalar]) -> None:
    """Refuse to put values into a formula whose powers of them would be past the limits."""
    if isinstance(value, RationalFunction):
        for part in (value.numerator, value.denominator):
            for name, degree in zip(names_of(part.context()), degrees(part)):
                if degree > 1 and name in values:
                    _check_power(values[name], degree)


def checked(operation: Callable[[Any, Any], Any]) -> Callable[[Scalar, Scalar], Scalar]:
    """An arithmetic operation whose result is kept within the limits on input."""

    def apply(left: Scalar, right: Scalar) -> Scalar:
        result: Scalar = operation(left, right)
        _within_limits(*_size(result))
        return result

    return apply


def _name(token: str) -> Scalar:
    if token.casefold() in _NOT_NUMBERS:
        raise ExactMDPError(f"{quoted(str(token))} is not a finite number")
    if not token.isidentifier():
        raise ExactMDPError(f"{quoted(str(token))} is not a name; write powers with ^")
    return variable(str(token))


@cache
def _parser() -> Any:
    from lark import Lark, Transformer, v_args

    @v_args(inline=True)
    class Arithmetic(Transformer[Any, Any]):
        add = staticmethod(checked(operator.add))
        subtract = staticmethod(checked(operator.sub))
        multiply = staticmethod(checked(operator.mul))
        divide = staticmethod(checked(operator.truediv))
        power = staticmethod(checked_power)
        name = staticmethod(_name)

        def negate(self, value: Scalar) -> Scalar:
            return -value

        def number(self, token: str) -> fmpq:
            return from_decimal(token)

        def percentage(self, token: str) -> fmpq:
            return from_decimal(token) / 100

        def hundredth(self, value: Scalar) -> Scalar:
            return value / 100

        def chain(self, *parts: Any) -> tuple[Comparison, ...]:
            return tuple(zip(parts[::2], map(str, parts[1::2]), parts[2::2]))

    starts = ["expression", "condition"]
    return Lark(_GRAMMAR, parser="lalr", start=starts, transformer=Arithmetic())


def check_nesting(text: str) -> None:
    if text.count("(") > MAX_NESTING:
        steps = (1 if bracket == "(" else -1 for bracket in re.findall(r"[()]", text))
        if max(accumulate(steps)) > MAX_NESTING:
            raise TooLargeError(f"brackets are nested past the limit of {MAX_NESTING}")


def _advice(text: str, start: str) -> str:
    call = re.search(r"([^\W\d]\w+)\s*\(", text[:1000])
    if call:
        return (
            f"functions such as {call[1]}() do not give fractions; write a parameter in its "
            "place to get a formula, or put * before the bracket to multiply"
        )
    if not text.strip():
        return "it is empty"
    if start == "condition":
        if re.search(r"(?<![<>!])=", text):
            return "to fix a parameter's value, set it instead of assuming it"
        return "write an inequality such as 0 < p < 1/3"
    if re.search(r"\d,\d", text):
        return "write decimals with a point, and no separator of thousands"
    if re.search(r"\b[0-9.]+\s*[^\W\d]|[\w)]\s*\(|\)\s*\w", text[:1000]):
        return "write * between factors, as in 2*p"
    return "write numbers and parameter names with + - * / ^ and brackets"


def _refuse_doubtful(text: str) -> None:
    for pattern, advice in _DOUBTFUL.items():
        if re.search(pattern, text):
            raise ExactMDPError(f"it can be read in two ways; {advice}")
    ends = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)–([0-9]+(?:\.[0-9]+)?)", text)
    if ends and from_decimal(ends[1]) < from_decimal(ends[2]):
        raise ExactMDPError("it looks like a range; write one number, or a parameter")


def _plain(text: str) -> str:
    _refuse_doubtful(text)
    spelt = re.sub(
        r"(?<![0-9])([0-9]*) ?([¼-¾⅐-⅞])",
        lambda m: f"({m[1] or 0}+{normalize('NFKC', m[2])})",
        text,
    )
    spelt = re.sub(_SUPERSCRIPT, lambda m: f"^({normalize('NFKC', m[0])})", spelt)
    spelt = re.sub(r"(?<![\w.])0·(?=[0-9])", "0.", spelt)  # the raised point of medical journals
    return spelt.translate(_TYPOGRAPHY)


def _parse(text: str, start: str) -> Any:
    from lark import UnexpectedInput

    check_nesting(text)
    try:
        return _parser().parse(_plain(text), start=start)
    except UnexpectedInput:
        problem = _advice(text, start)
    except ZeroDivisionError:
        problem = "it divides by zero"
    except ExactMDPError as error:
        raise type(error)(f"cannot read {quoted(text)}: {error}") from None
    raise ExactMDPError(f"cannot read {quoted(text)}: {problem}")


_FRACTION = re.compile(r"(-?[0-9]+)/([1-9][0-9]*)")


@lru_cache(maxsize=65536)
def parse_scalar(text: str) -> Scalar:
    if DECIMAL.fullmatch(text):
        return from_decimal(text)
    if fraction := _FRACTION.fullmatch(text):
        return from_decimal(fraction[1]) / from_decimal(fraction[2])
    result: Scalar = _parse(text, "expression")
    return result


def parse_comparisons(text: str) -> list[Comparison]:
    """The links of chains such as `0 < p < 1/3`, which may be joined by `and`, `&` or commas."""
    chains = re.split(r"\band\b|&&?|,(?![0-9]+\s*(?:$|,))", text)
    return [link for chain in chains for link in _parse(chain, "condition")]
