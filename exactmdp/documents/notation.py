"""Numbers, formulas and regions as `Math`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from flint import fmpq
lazy import sympy

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.constants import known_sign
from exactmdp.algebra.extended import BySign, Value
from exactmdp.algebra.real.roots import Real, Root, approximate
from exactmdp.algebra.scalars import RationalFunction, Scalar, from_polynomial
from exactmdp.algebra.text import printing, symbolic
from exactmdp.algebra.text.decimals import decimal_text, enclosure_text
from exactmdp.algebra.text.symbolic import real_to_sympy
from exactmdp.documents.blocks import Math, Part
from exactmdp.markov.intervals import ends_of, is_interval

_REMARK = "Approximate numbers are proved to within one unit of their last digit."
_LONGEST_TYPESET = 5000
_RADICAL_BITS = 128
"""With longer coefficients, a root is no easier to read in radicals."""
_SPECIAL = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
} | {character: f"\\{character}" for character in "#$%&_{}"}
_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψω",
        _GREEK_NAMES.split(),
    )
)
_SYMBOL_NAMES = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega le ge ne times pm infty"
_SYMBOLS = dict(zip("ΓΔΘΛΞΠΣΥΦΨΩ≤≥≠×±∞", _SYMBOL_NAMES.split()))
_ARROWS = {"↑": "up", "↓": "down", "←": "left", "→": "right"}
_SYMBOLS |= _GREEK | {arrow: f"{way}arrow" for arrow, way in _ARROWS.items()}
_SPECIAL |= {symbol: f"\\ensuremath{{\\{name}}}" for symbol, name in _SYMBOLS.items()}
_RELATIONS = {"<=": r"\le", ">=": r"\ge", "!=": r"\ne"}


def latex_escaped(plain: str) -> str:
    return "".join(_SPECIAL.get(character, character) for character in plain)


def latex_unescaped(escaped: str) -> str:
    plain = {written: character for character, written in _SPECIAL.items() if written != " "}
    return re.sub("|".join(map(re.escape, plain)), lambda match: plain[match[0]], escaped)


def _latex_word(word: str) -> str:
    word = _GREEK.get(word, word)
    if word in _GREEK.values():
        return f"\\{word}"
    if word.isascii() and (len(word) == 1 or word.isdigit()):
        return word
    return f"\\textit{{{latex_escaped(word)}}}"


def latex_name(name: str) -> str:
    """sympy would read endings such as `dot` and `cal` as accents."""
    match = re.fullmatch(r"([^_]+)_(.+)|(\D+)(\d+)", name)
    if match is None:
        return _latex_word(name)
    base, index = (part for part in match.groups() if part)
    return f"{_latex_word(base)}_{{{_latex_word(index)}}}"


def latex_of(expression: Any) -> str:
    names = {symbol: latex_name(symbol.name) for symbol in expression.free_symbols}
    return str(sympy.latex(expression, symbol_names=names))


def typeset(whole: str, expression: Callable[[], Any]) -> Math:
    """Plain text is shortened sooner than LaTeX, where a formula can wrap."""
    plain = printing.shortened(whole)

    def latex() -> str:
        if "..." in printing.shortened(whole, _LONGEST_TYPESET):
            return r"\ \allowbreak ".join(f"\\text{{{latex_escaped(x)}}}" for x in plain.split())
        return latex_of(expression())

    return Math(plain, latex)


def approximately(text: str) -> Math:
    return Math(f"~{text}", lambda: rf"\approx {latex_decimal(text)}", _REMARK)


def value(item: Value) -> Math:
    """Exactly, unless it is a number that is too long to read."""
    if isinstance(item, Analytic):
        exact = symbolic.to_sympy(item, {})
        text = symbolic.sympy_text(exact)
        if item.is_number and (exact.is_Float or len(text) > printing.LONGEST_CONSTANT):
            return approximately(enclosure_text(item))
        return typeset(text, lambda: exact)
    if isinstance(item, RationalFunction) and is_interval(item):
        low, high = map(value, ends_of(item))
        return Math(
            f"[{low.text}, {high.text}]", lambda: rf"\left[{low.latex()}, {high.latex()}\right]"
        )
    if isinstance(item, fmpq | RationalFunction) and not printing.is_readable(item):
        return approximately(decimal_text(item))
    if isinstance(item, RationalFunction) and item.typed:
        return _as_typed(item.typed)
    text = printing.short_text(item) if isinstance(item, BySign) else printing.exact_text(item)
    return typeset(text, lambda: symbolic.to_sympy(item, {}))


def _as_typed(text: str) -> Math:
    def token(match: re.Match[str]) -> str:
        if match["power"]:
            return f"^{{{match['power']}}}"
        return f" {latex_name(match['name'])} " if match["name"] else r" \cdot "

    return Math(
        text, lambda: re.sub(r"(\^|\*\*)(?P<power>\d+)|(?P<name>[^\W\d]\w*)|\*", token, text)
    )


def decimal(item: Value) -> str:
    return decimal_text(item) if isinstance(item, fmpq) else ""


def latex_decimal(text: str) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text)


def name(parameter: str) -> Math:
    return Math(parameter, lambda: latex_name(parameter))


def sign(relation: str) -> Math:
    return Math(f" {relation} ", lambda: _RELATIONS.get(relation, relation))


def fused(items: Iterable[Math]) -> Math:
    pieces = list(items)
    return Math("".join(p.text for p in pieces), lambda: " ".join(p.latex() for p in pieces))


def rounded(number: Real, digits: int = 6) -> Math:
    shown = decimal_text(approximate(number, 4 * digits + 64), digits)
    return Math(shown, lambda: latex_decimal(shown))


def real(number: Real, variable: str, digits: int = 6) -> tuple[Part, ...]:
    """The exact number and its decimal."""
    if not isinstance(number, Root) and not printing.is_readable(number):
        return (approximately(decimal_text(number, digits)),)
    if not isinstance(number, Root):
        return (
            (value(number), f" ({decimal_text(number, digits)})")
            if number.q != 1
            else (value(number),)
        )
    about = Math(" ~ ", lambda: r"\approx")
    if number.polynomial.degree() <= 8 and number.polynomial.height_bits() <= _RADICAL_BITS:
        exact = real_to_sympy(number)
        if not exact.has(sympy.CRootOf):
            exact = sympy.together(exact)
            return (
                fused(
                    [
                        Math(str(exact), lambda: latex_of(exact)),
                        about,
                        rounded(number, digits),
                    ]
                ),
            )
    polynomial = poly.from_univariate(number.polynomial, variable)
    return "the root of ", value(from_polynomial(polynomial)), " near ", rounded(number, digits)


def equals(parameter: str, number: Real, digits: int = 6) -> tuple[Part, ...]:
    return name(parameter), " = ", *real(number, parameter, digits)


def applied(letter: str, state: Any) -> Math:
    """Such as V(good)."""
    return Math(
        f"{letter}({state})", lambda: f"{latex_name(letter)}(\\text{{{latex_escaped(str(state))}}})"
    )


def bracketed(inner: Math) -> Math:
    return Math(f"({inner.text})", lambda: f"\\left({inner.latex()}\\right)")


def weighted_sum(terms: Iterable[tuple[Scalar, Math | None]]) -> Math:
    """A sum of coefficients times symbols; a term without a symbol is a constant."""
    pieces: list[Math] = []
    for coefficient, symbol in terms:
        if not coefficient:
            continue
        negative = known_sign(coefficient) == -1
        size = value(-coefficient if negative else coefficient)
        if (
            symbol is not None
            and not isinstance(coefficient, fmpq)
            and re.search(" [-+] |^-", size.text)
        ):
            size = bracketed(size)
        if pieces or negative:
            pieces.append(sign("-" if negative else "+") if pieces else Math("-", lambda: "-"))
        if symbol is None or coefficient not in (1, -1):
            pieces.append(size)
        if symbol is not None:
            pieces += [Math(" ", lambda: r"\,")] * (coefficient not in (1, -1)) + [symbol]
    return fused(pieces) if pieces else value(fmpq(0))


def combination(
    constant: Scalar, row: Mapping[int, Scalar], letter: str, states: Sequence[Any]
) -> Math:
    """Such as 3 + 1/2 V(a) + 1/2 V(b). A long row loses its end."""
    shown = [(weight, applied(letter, states[state])) for state, weight in list(row.items())[:12]]
    more = [Math(" + ...", lambda: r"+ \cdots")] * (len(row) > 12)
    return fused([weighted_sum([(constant, None), *shown]), *more])
