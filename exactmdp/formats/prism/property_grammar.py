"""The parts of a PRISM property file."""

import re

from exactmdp.formats.prism.expression_grammar import ORDERS, SUM, ExpressionGrammar, Named
from exactmdp.formats.prism.tokens import END, is_name, is_string
from exactmdp.statespace.syntax import (
    Budget,
    Conditional,
    Constant,
    Expression,
    Filter,
    Label,
    Literal,
    Multi,
    PathFormula,
    Quantified,
    Quantile,
    Query,
    Window,
    refusal,
)

TEMPORAL = frozenset("FGXUWR")
"""These are keywords wherever they stand, so that LTL cannot pass as names."""
_RESERVED = TEMPORAL | {"C", "I", "const", "formula", "label"}
_OPERATOR = re.compile(r"([PRST]|LRA)(min|max)?(min|max)?")
_OPTIMA = re.compile(r"(min|max)(min|max)?")
_OPENERS = ("filter", "multi", "quantile", "const", "label", "formula", "A", "E")
_FILTER_SIGNS = {"&": "forall", "|": "exists", "+": "sum"}


class PropertyGrammar(ExpressionGrammar):
    def item(self) -> Constant | Named | Expression:
        """An expression is a property."""
        if (found := self.definition()) is not None:
            return found
        result = self.expression()
        # On one line, only an operator plainly starts another property.
        if (
            self.token not in (END, ";")
            and self.line == self.previous_line
            and not self._starts_property()
        ):
            raise self.unexpected()
        return result

    def _starts_property(self) -> bool:
        is_titled = is_string(self.token) and self.peek() == ":"
        return is_titled or self._at_operator() or self.token in _OPENERS

    def title(self) -> str | None:
        if not is_string(self.token) or self.peek() != ":":
            return None
        name, _ = self.string(), self.take()
        return name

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
        if self.token in ("A", "E") and self.peek() == "[":
            is_universal, _ = self.take() == "A", self.take()
            path = self._path()
            self.expect("]")
            return Quantified(line, (path,), is_universal)
        if self.token == "quantile" and self.peek() == "(":
            return self._quantile(line)
        if self.token == "multi" and self.peek() == "(":
            return Multi(line, self._call(self.take(), line).parts)
        if self.token in _RESERVED:
            raise self.unexpected()
        return super().atom(line)

    def _at_operator(self) -> bool:
        if not self.token.startswith("T") or not _OPERATOR.fullmatch(self.token):
            return bool(_OPERATOR.fullmatch(self.token))
        # T and Tmax are also common names for a constant, as in F<=T.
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
        if self.accept("||"):
            path = Conditional(line, (path, self._path()))
        goal, nature = [*optima, None, None][:2]
        query = self._in_braces(
            Query(line, (path, *bound), letter, goal, relation, structure, nature)
        )
        self.expect("]")
        return query

    def _in_braces(self, query: Query) -> Expression:
        """The older form of a filter, such as {s=1}{max}."""
        if not self.accept("{"):
            return query
        states, words = self.ended_by("}"), set()
        while self.accept("{"):
            if self.token not in ("min", "max"):
                raise self.unexpected("min or max")
            words.add(self.take())
            self.expect("}")
        kind = "range" if len(words) > 1 else words.pop() if words else "state"
        return Filter(query.line, (query, states), "forall" if query.relation else kind)

    def _quantile(self, line: int) -> Expression:
        self.expect("quantile")
        self.expect("(")
        if self.token == "max" and is_name(self.peek()):
            raise refusal(line, "only the quantile of a least bound is supported")
        if self.peek() != ",":
            self.expect("min")
        name = self.name()
        self.expect(",")
        query = self.expression()
        if self.token == ",":
            raise refusal(line, "only a quantile of one bound is supported")
        self.expect(")")
        return Quantile(line, (query,), name)

    def _structure(self) -> str | int | Expression:
        written = self.ended_by("}")
        if isinstance(written, Literal) and written.text.isdigit():
            return int(written.text[:9])
        return written.name if isinstance(written, Label) else written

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
            operator, bounds = self.take(), self._bounds()
            left: Expression = PathFormula(line, (self._path(binary=False),), operator, *bounds)
        else:
            left = self.expression()
        if not binary or self.token not in ("U", "W", "R"):
            return left
        line, operator, bounds = self.line, self.take(), self._bounds()
        return PathFormula(line, (left, self._path(binary=False)), operator, *bounds)

    def _bounds(self) -> tuple[Window | None, tuple[Budget, ...]]:
        """Such as <=5, {"cost"}<=9, or ^{steps<=5,rew{"cost"}<=9}."""
        if is_wrapped := self.accept("^"):
            self.expect("{")
        window, budgets = None, list[Budget]()
        while True:
            line, word = self.line, self.token
            if (word == "rew" and self.peek() in ("{", *ORDERS)) or (
                is_wrapped and word in ("steps", "time")
            ):
                self.take()
            else:
                word = "rew" if word == "{" else ""
            reward = self._structure() if word == "rew" and self.accept("{") else None
            found = self._window()
            if (found is None and (word or is_wrapped or window or budgets)) or (
                window and word != "rew"
            ):
                raise self.unexpected("one bound on steps, or a bound on a reward")
            if found is not None and word == "rew":
                relations = [found.relation] if found.relation in ORDERS else [">=", "<="]
                budgets += [
                    Budget(line, (x,), own, reward) for own, x in zip(relations, found.parts * 2)
                ]
            else:
                window = found
            if found is None or not self.accept(","):
                break
        if is_wrapped:
            self.expect("}")
        return window, tuple(budgets)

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
