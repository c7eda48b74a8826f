"""Text to scalars and inequalities. Text is parsed, never evaluated."""

import operator
import re
from collections.abc import Collection
from functools import lru_cache
from itertools import accumulate
from typing import Any
from unicodedata import normalize

from exactmdp.algebra.rationals import DECIMAL, ZERO, from_decimal
from exactmdp.algebra.scalars import Scalar, variable
from exactmdp.algebra.text.functions import FUNCTIONS, call, power
from exactmdp.algebra.text.limits import checked
from exactmdp.errors import ExactMDPError, TooLargeError, quoted

MAX_NESTING = 200

NAME = re.compile(r"[^\W\d]\w*")

_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[^\W\d]\w*|\*\*|[<>!]=|\S")
_RELATIONS = ("<=", ">=", "!=", "<", ">")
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

type Comparison = tuple[Scalar, str, Scalar]


def _name(token: str) -> Scalar:
    if token.casefold() in _NOT_NUMBERS:
        raise ExactMDPError(f"{quoted(str(token))} is not a finite number")
    if not token.isidentifier():
        raise ExactMDPError(f"{quoted(str(token))} is not a name; write powers with ^")
    return variable(str(token))


_SUMS = {"+": checked(operator.add), "-": checked(operator.sub)}
_PRODUCTS = {"*": checked(operator.mul), "/": checked(operator.truediv)}


class _SyntaxError(Exception):
    pass


class _Parser:
    """Recursive descent. A power binds more tightly than a sign, and groups to the right."""

    def __init__(self, text: str) -> None:
        self._tokens = ["", *reversed(_TOKEN.findall(text))]

    def _take(self, wanted: Collection[str]) -> str:
        return self._tokens.pop() if self._tokens[-1] in wanted else ""

    def chain(self) -> list[Any]:
        """The whole text: formulas, with a relation between each two."""
        items: list[Any] = [self._sum()]
        while relation := self._take(_RELATIONS):
            items += [relation, self._sum()]
        if self._tokens[-1]:
            raise _SyntaxError
        return items

    def _sum(self) -> Scalar:
        total: Scalar = ZERO
        combine = _SUMS["+"]
        while True:
            term = self._factor()
            while symbol := self._take(_PRODUCTS):
                term = _PRODUCTS[symbol](term, self._factor())
            total = combine(total, term)
            if not (symbol := self._take(_SUMS)):
                return total
            combine = _SUMS[symbol]

    def _factor(self) -> Scalar:
        sign = 1
        while symbol := self._take(_SUMS):
            sign = -sign if symbol == "-" else sign
        if not (token := self._tokens.pop()):
            raise _SyntaxError
        if token.lower() in FUNCTIONS and self._take(["("]):
            value = call(token, *self._arguments())
        elif NAME.fullmatch(token):
            value = _name(token)
        elif token == "(" or DECIMAL.fullmatch(token):
            value = self._sum() if token == "(" else from_decimal(token)
            if token == "(" and not self._take([")"]):
                raise _SyntaxError
            value = value / 100 if self._take(["%"]) else value
        else:
            raise _SyntaxError
        return sign * (power(value, self._factor()) if self._take(["^", "**"]) else value)

    def _arguments(self) -> list[Scalar]:
        arguments = [self._sum()]
        while self._take([","]):
            arguments.append(self._sum())
        if not self._take([")"]):
            raise _SyntaxError
        return arguments


def check_nesting(text: str) -> None:
    if text.count("(") > MAX_NESTING:
        steps = (1 if bracket == "(" else -1 for bracket in re.findall(r"[()]", text))
        if max(accumulate(steps)) > MAX_NESTING:
            raise TooLargeError(f"brackets are nested past the limit of {MAX_NESTING}")


def _advice(text: str, is_condition: bool) -> str:
    for name in re.findall(r"([^\W\d]\w+)\s*\(", text[:1000]):
        if name.lower() not in FUNCTIONS:
            return (
                f"{name}() is not a known function; there are exp, log, sqrt, factorial and "
                "binomial, among others. To multiply, put * before the bracket"
            )
    if not text.strip():
        return "it is empty"
    if is_condition:
        if re.search(r"(?<![<>!])=", text):
            return "to fix a parameter's value, set it instead of assuming it"
        return "write an inequality such as 0 < p < 1/3"
    if re.search(r"\d![^=]|\d!$", text):
        return "write factorial(4) for 4!"
    if re.search(r"\d,\d", text):
        return "write decimals with a point, and no separator of thousands"
    if re.search(r"\b[0-9.]+\s*[^\W\d]|[\w)]\s*\(|\)\s*\w", text[:1000]):
        return "write * between factors, as in 2*p"
    return "write numbers and parameter names with + - * / ^ and brackets"


def _refuse_doubtful(text: str) -> None:
    for pattern, advice in _DOUBTFUL.items():
        if re.search(pattern, text):
            raise ExactMDPError(f"it can be read in two ways; {advice}")
    if re.search(r"\blog\(\d+,\d+\)", text, re.IGNORECASE):
        raise ExactMDPError("write a decimal with a point, or a space between number and base")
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


def _parse(text: str, is_condition: bool) -> list[Any]:
    check_nesting(text)
    try:
        items = _Parser(_plain(text)).chain()
        if (len(items) > 1) != is_condition:
            raise _SyntaxError
        return items
    except _SyntaxError:
        problem = _advice(text, is_condition)
    except RecursionError:
        problem = "its powers are nested past the limit"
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
    result: Scalar = _parse(text, is_condition=False)[0]
    return result


def parse_comparisons(text: str) -> list[Comparison]:
    """The links of chains such as `0 < p < 1/3`, which may be joined by `and`, `&` or commas."""
    chains = re.split(r"\band\b|&&?|,(?![0-9]+\s*(?:$|,))(?![^(]*\))", text)
    parsed = (_parse(chain, is_condition=True) for chain in chains)
    return [link for items in parsed for link in zip(items[::2], items[1::2], items[2::2])]
