"""The parts of a PRISM property file."""

from __future__ import annotations

import re

from exactmdp.formats.prism.expression_grammar import ORDERS, SUM, ExpressionGrammar, Named
from exactmdp.formats.prism.tokens import is_name, is_number, is_string
from exactmdp.statespace.syntax import (
    Constant,
    Expression,
    Filter,
    Label,
    Multi,
    PathFormula,
    Query,
    Window,
)

TEMPORAL = frozenset("FGXUWR")
"""These are keywords wherever they stand, so that LTL cannot pass as names."""
_RESERVED = TEMPORAL | {"C", "I", "const", "formula", "label"}
_OPERATOR = re.compile(r"([PRST]|LRA)(min|max)?(min|max)?")
_OPTIMA = re.compile(r"(min|max)(min|max)?")
_FILTER_SIGNS = {"&": "forall", "|": "exists", "+": "sum"}


class PropertyGrammar(ExpressionGrammar):
    def item(self) -> Constant | Named | Expression:
        """An expression is a property."""
        return self.definition() or self.expression()

    def name(self) -> str:
        if self.token in _RESERVED or self._at_operator():
            raise self.unexpected()
        return super().name()

    def atom(self, line: int) -> Expression:
        if self.accept("("):
            inner = self._path()
            self.expect(")")
            return inner
        if is_string(self.token):
            return Label(line, self.string())
        if self._at_operator():
            return self._operator(line)
        if self.accept("filter"):
            return self._filter(line)
        if self.token == "multi" and self.peek() == "(":
            return Multi(line, self._call(self.take(), line).parts)
        if self.token in _RESERVED:
            raise self.unexpected()
        return super().atom(line)

    def _at_operator(self) -> bool:
        if self.token != "T":
            return bool(_OPERATOR.fullmatch(self.token))
        # T is also a common name for a constant, as in F<=T.
        if self.peek() not in ORDERS:
            return self.peek() == "=" and self.peek(2) == "?"
        ahead = 2
        while self.peek(ahead + 1) == "/":
            ahead += 2
        return self.peek(ahead + 1) == "["

    def _operator(self, line: int) -> Expression:
        word = self.take()
        letter = "S" if word.startswith("LRA") else word[0]
        structure = self._structure() if letter == "R" and self.accept("{") else None
        optima = re.findall("min|max", self.take() if _OPTIMA.fullmatch(self.token) else word)
        relation, bound = None, []
        if self.token in ORDERS:
            relation, bound = self.take(), [self.expression(SUM)]
        else:
            self.expect("=")
            self.expect("?")
        self.expect("[")
        path = (letter == "R" and self._accrual()) or self._path()
        self.expect("]")
        goal, nature = [*optima, None, None][:2]
        return Query(line, (path, *bound), letter, goal, relation, structure, nature)

    def _structure(self) -> str | int:
        written = self.take() if is_number(self.token) else None
        name = self.string() if written is None else written
        self.expect("}")
        return int(written[:9]) if written and written.isdigit() else name

    def _accrual(self) -> Expression | None:
        line, letter = self.line, self.token
        if letter in ("S", "LRA") and self.peek() == "]":
            self.take()
            return PathFormula(line, (), "S")
        if letter not in ("C", "I"):
            return None
        self.take()
        if (window := self._window()) is None and letter == "I":
            raise self.unexpected()
        return PathFormula(line, (), letter, window)

    def _path(self, binary: bool = True) -> Expression:
        line = self.line
        if self.token in ("F", "G", "X"):
            operator, window = self.take(), self._window()
            left: Expression = PathFormula(line, (self._path(binary=False),), operator, window)
        else:
            left = self.expression()
        if not binary or self.token not in ("U", "W", "R"):
            return left
        line, operator, window = self.line, self.take(), self._window()
        return PathFormula(line, (left, self._path(binary=False)), operator, window)

    def _window(self) -> Window | None:
        if self.token in (*ORDERS, "="):
            relation, bound = self.take(), self.expression(SUM)
            return Window(bound.line, (bound,), relation)
        if not self.accept("["):
            return None
        first, last = self.ended_by(","), self.ended_by("]")
        return Window(last.line, (first, last), "[]")

    def _filter(self, line: int) -> Expression:
        self.expect("(")
        if not is_name(self.token) and self.token not in _FILTER_SIGNS:
            raise self.unexpected()
        kind = self.take()
        self.expect(",")
        parts = [self.expression()]
        if self.accept(","):
            parts.append(self.expression())
        self.expect(")")
        return Filter(line, tuple(parts), _FILTER_SIGNS.get(kind, kind))
