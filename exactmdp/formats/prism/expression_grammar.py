"""The expressions and definitions that models and property files share."""

from __future__ import annotations

from typing import NamedTuple

from exactmdp.formats.prism.tokens import Tokens, is_name, is_number
from exactmdp.statespace.syntax import Constant, Expression, refusal

ORDERS = ("<", "<=", ">", ">=")
TYPES = ("int", "double", "bool")
FUNCTIONS = ("min", "max", "floor", "ceil", "round", "pow", "mod", "log")

# Operators, from the one that binds least to the one that binds most.
_CONDITIONAL, _IMPLIES, _IFF, _OR, _AND, _NOT, _EQUAL, _ORDER, SUM, _PRODUCT, _POWER, _SIGN = range(
    12
)
_INFIX = {
    "?": (_CONDITIONAL, "?"),
    "=>": (_IMPLIES, "=>"),
    "<=>": (_IFF, "<=>"),
    "|": (_OR, "|"),
    "&": (_AND, "&"),
    **dict.fromkeys(("=", "!="), (_EQUAL, "compare")),
    **dict.fromkeys(ORDERS, (_ORDER, "compare")),
    **dict.fromkeys("+-", (SUM, "arithmetic")),
    **dict.fromkeys("*/", (_PRODUCT, "arithmetic")),
    "^": (_POWER, "pow"),
}
_NO_OPERATOR = -1, ""


class Named(NamedTuple):
    """A formula or a label."""

    section: str
    name: str
    value: Expression


class ExpressionGrammar(Tokens):
    def expression(self, weakest: int = _CONDITIONAL) -> Expression:
        """As far as the operators bind at least as much as `weakest`."""
        token, line = self.token, self.line
        if token == "!" and weakest <= _NOT:
            self.take()
            result = Expression("!", (self.expression(_NOT),), line)
        elif token == "-":
            self.take()
            result = Expression("minus", (self.expression(_SIGN),), line)
        else:
            result = self.atom(line)
        while (found := _INFIX.get(self.token, _NO_OPERATOR))[0] >= weakest:
            result = self._chain(result, *found)
        return result

    def _chain(self, first: Expression, level: int, kind: str) -> Expression:
        """Operands with operators between them, kept flat so that long chains are not deep."""
        parts, signs = [first], list[str]()
        while _INFIX.get(self.token, _NO_OPERATOR)[0] == level:
            if signs and level in (_IMPLIES, _ORDER):
                raise self.unexpected()
            signs.append(self.take())
            parts.append(self.expression(level + 1))
            if level == _CONDITIONAL:
                self.expect(":")
                parts.append(self.expression(level + 1))
        if level == _POWER and (len(signs) > 1 or (first.kind == "minus" and not first.detail)):
            raise refusal(
                first.line, "tools differ on how -a^b and a^b^c are grouped; add brackets"
            )
        return Expression(kind, tuple(parts), first.line, tuple(signs))

    def atom(self, line: int) -> Expression:
        token = self.token
        if is_number(token):
            return Expression("number", (), line, self.take())
        if is_name(token):
            self.take()
            if self.token == "(" and (
                token in FUNCTIONS or (token == "func" and self.peek(2) == ",")
            ):
                return self._call(token, line)
            return Expression("truth" if token in ("true", "false") else "name", (), line, token)
        if not self.accept("("):
            raise self.unexpected("a value")
        return self.closed(self.expression())

    def closed(self, inner: Expression) -> Expression:
        self.expect(")")
        if inner.kind != "minus":
            return inner
        return Expression("minus", inner.parts, inner.line, "bracketed")

    def _call(self, function: str, line: int) -> Expression:
        self.expect("(")
        if function == "func":
            function = self.name()
            self.expect(",")
        arguments = [self.expression()]
        while self.accept(","):
            arguments.append(self.expression())
        self.expect(")")
        return Expression("call", tuple(arguments), line, function)

    def ended_by(self, end: str) -> Expression:
        result = self.expression()
        self.expect(end)
        return result

    def definition(self) -> Constant | Named | None:
        line = self.line
        if self.accept("const"):
            type = self.take() if self.token in TYPES else "int"
            name, value = self.name(), self.expression() if self.accept("=") else None
            self.expect(";")
            return Constant(name, type, value, line)
        if self.token not in ("formula", "label"):
            return None
        section = self.take()
        name = self.name() if section == "formula" else self.string()
        self.expect("=")
        return Named(f"{section}s", name, self.ended_by(";"))
