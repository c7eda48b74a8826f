"""The expressions and definitions that models and property files share."""

from functools import reduce
from typing import NamedTuple

from exactmdp.formats.prism.tokens import Tokens, is_name, is_number
from exactmdp.statespace.syntax import Call, Constant, Expression, Literal, Name, Operation

ORDERS = ("<", "<=", ">", ">=")
TYPES = ("int", "double", "bool")
_DOUBLES = ("prob", "rate")
FUNCTIONS = ("min", "max", "floor", "ceil", "round", "pow", "mod", "log")

# Operators, from the one that binds least to the one that binds most.
_CONDITIONAL, _IMPLIES, _IFF, _OR, _AND, _NOT, _EQUAL, _ORDER, SUM, _PRODUCT, _POWER, _SIGN = range(
    12
)
_LEVELS = {
    **{"?": _CONDITIONAL, "=>": _IMPLIES, "<=>": _IFF, "|": _OR, "&": _AND, "^": _POWER},
    **dict.fromkeys(("=", "!="), _EQUAL),
    **dict.fromkeys(ORDERS, _ORDER),
    **dict.fromkeys("+-", SUM),
    **dict.fromkeys("*/", _PRODUCT),
}


class Named(NamedTuple):
    """A formula or a label."""

    section: str
    name: str
    value: Expression


class ExpressionGrammar(Tokens):
    def expression(self, weakest: int = _CONDITIONAL) -> Expression:
        """As far as the operators bind at least as much as `weakest`."""
        token, line = self.token, self.line
        result: Expression
        if token == "-" or (token == "!" and weakest <= _NOT):
            self.take()
            result = Operation(line, (self.expression(_NOT if token == "!" else _SIGN),), (token,))
        else:
            result = self.atom(line)
        while (level := _LEVELS.get(self.token, -1)) >= weakest:
            result = self._chain(result, level)
        return result

    def _chain(self, first: Expression, level: int) -> Expression:
        parts, operators = [first], list[str]()
        while _LEVELS.get(self.token) == level:
            if operators and level == _ORDER:
                raise self.unexpected()
            operators.append(self.take())
            parts.append(self.expression(level + 1))
            if level == _CONDITIONAL:
                self.expect(":")
                parts.append(self.expression(level + 1))
        if level != _POWER:
            return Operation(first.line, tuple(parts), tuple(operators))
        return reduce(lambda power, base: Call(first.line, (base, power), "pow"), reversed(parts))

    def atom(self, line: int) -> Expression:
        token = self.token
        if is_number(token) or token in ("true", "false"):
            return Literal(line, self.take())
        if is_name(token):
            self.take()
            if self.token == "(" and (
                token in FUNCTIONS or (token == "func" and self.peek(2) == ",")
            ):
                return self._call(token, line)
            return Name(line, token)
        if not self.accept("("):
            raise self.unexpected("a value")
        return self.ended_by(")")

    def _call(self, function: str, line: int) -> Expression:
        self.expect("(")
        if function == "func":
            function = self.name()
            self.expect(",")
        arguments = [self.expression()]
        while self.accept(","):
            arguments.append(self.expression())
        self.expect(")")
        return Call(line, tuple(arguments), function)

    def ended_by(self, end: str) -> Expression:
        result = self.expression()
        self.expect(end)
        return result

    def definition(self) -> Constant | Named | None:
        line = self.line
        if self.accept("const") or (self.token in _DOUBLES and is_name(self.peek())):
            is_typed = self.token in TYPES or (self.token in _DOUBLES and is_name(self.peek()))
            type = self.take() if is_typed else "int"
            name, value = self.name(), self.expression() if self.accept("=") else None
            self.expect(";")
            return Constant(name, "double" if type in _DOUBLES else type, value, line)
        if self.token not in ("formula", "label"):
            return None
        section = self.take()
        name = self.name() if section == "formula" else self.string()
        self.expect("=")
        return Named(f"{section}s", name, self.ended_by(";"))
