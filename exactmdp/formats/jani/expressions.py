"""JANI's expressions as syntax trees."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple, Self

from exactmdp.errors import TooLargeError, counted, quoted, unknown_name
from exactmdp.formats.jani.objects import Real, fields, items, name_in
from exactmdp.statespace.syntax import Call, Expression, Literal, Name, Operation, refusal, too_deep

MAX_CALLS = 200_000
_CHAINS = {"∧": "&", "∨": "|", "+": "+", "*": "*"}
_BINARY = {
    "=": "=",
    "≠": "!=",
    "<": "<",
    "≤": "<=",
    ">": ">",
    "≥": ">=",
    "-": "-",
    "/": "/",
    "⇒": "=>",
}
_FUNCTIONS = {"min": "min", "max": "max", "%": "mod", "log": "log", "pow": "pow"}
_UNARY = ("¬", "floor", "ceil", "abs", "sgn", "trc")


class Function(NamedTuple):
    parameters: list[str]
    body: Any
    is_local: bool


def joined(place: str, operator: str, parts: Sequence[Expression]) -> Expression:
    if len(parts) < 2:
        return parts[0] if parts else Literal(place, {"&": "true", "|": "false"}[operator])
    return Operation(place, tuple(parts), (operator,) * (len(parts) - 1))


def equal(place: str, name: str, value: Expression | int) -> Expression:
    other = Literal(place, str(value)) if isinstance(value, int) else value
    return Operation(place, (Name(place, name), other), ("=",))


@dataclass(frozen=True)
class Translator:
    place: str
    functions: Mapping[str, Function]
    local_names: Mapping[str, str] = field(default_factory=dict)
    """The program's name for each of an automaton's own variables."""
    assigned: Mapping[str, Expression] = field(default_factory=dict)
    """By the program's names: the variables that stand for a value which they were just given."""
    arguments: Mapping[str, Expression] = field(default_factory=dict)
    sees_locals: bool = True
    calls: Iterator[int] = field(default_factory=count)

    def at(self, place: str) -> Self:
        return replace(self, place=place)

    def __call__(self, item: Any) -> Expression:
        place = self.place
        if type(item) is str:
            name = self.local_names.get(item, item) if self.sees_locals else item
            return self.arguments.get(item) or self.assigned.get(name) or Name(place, name)
        if isinstance(item, bool | int | Real):
            text = str(item).lower()
            own = Literal(place, text.removeprefix("-"))
            return Operation(place, (own,), ("-",)) if text.startswith("-") else own
        if not isinstance(item, dict) or type(item.get("op")) is not str:
            raise refusal(place, f"{quoted(item)} is not supported as an expression")
        try:
            return self.operation(item["op"], item)
        except RecursionError:
            raise too_deep(place) from None

    def inside(self, item: Mapping[str, Any], key: str, default: Any) -> Expression:
        """Of an object such as a guard, which wraps its expression."""
        return self(fields(item[key], self.place, "exp")["exp"] if key in item else default)

    def operation(self, op: str, item: dict[str, Any]) -> Expression:
        place = self.place
        if op in _CHAINS:
            return joined(place, _CHAINS[op], [*map(self, self._chain(op, item))])
        if op in _BINARY or op in _FUNCTIONS:
            fields(item, place, "op left right")
            left, right = self(item["left"]), self(item["right"])
            if op == "pow" and isinstance(right, Operation) and right.operators[0] == "-":
                left = Operation(place, (Literal(place, "1.0"), left), ("*",))
            if op in _BINARY:
                return Operation(place, (left, right), (_BINARY[op],))
            return Call(place, (left, right), _FUNCTIONS[op])
        if op in _UNARY:
            return self._unary(op, self(fields(item, place, "op exp")["exp"]))
        if op == "ite":
            parts: list[Any] = [item]
            while isinstance(parts[-1], dict) and parts[-1].get("op") == "ite":
                own = fields(parts.pop(), place, "op if then else")
                parts += [own["if"], own["then"], own["else"]]
            return Operation(place, tuple(map(self, parts)), ("?",))
        if op == "call":
            return self._call(fields(item, place, "op function args"))
        raise refusal(place, f"the operator {op} is not supported")

    def _chain(self, op: str, item: Any) -> Iterator[Any]:
        """Flat, since a long conjunction is written as a deep one."""
        pending = [item]
        while pending:
            if isinstance(own := pending.pop(), dict) and own.get("op") == op:
                fields(own, self.place, "op left right")
                pending += [own["right"], own["left"]]
            else:
                yield own

    def _unary(self, op: str, value: Expression) -> Expression:
        place, parts = self.place, (value,)
        if op == "¬":
            return Operation(place, parts, ("!",))
        if op in ("floor", "ceil"):
            return Call(place, parts, op)
        if op == "abs":
            return Call(place, (value, Operation(place, parts, ("-",))), "max")
        above, below = (Operation(place, (value, self(0)), (relation,)) for relation in "><")
        if op == "sgn":
            return Operation(place, (above, self(1), below, self(-1), self(0)), ("?",))
        return Operation(
            place, (above, Call(place, parts, "floor"), Call(place, parts, "ceil")), ("?",)
        )

    def _call(self, item: dict[str, Any]) -> Expression:
        name, arguments = name_in(item["function"], self.place), items(item, "args", self.place)
        if name not in self.functions:
            raise refusal(self.place, unknown_name("function", name, self.functions))
        function = self.functions[name]
        if len(arguments) != len(function.parameters):
            raise refusal(
                self.place, f"{name} takes {counted(len(function.parameters), 'argument')}"
            )
        if function.body is None:
            raise refusal(self.place, f"{name} calls itself, which is not supported")
        if next(self.calls) > MAX_CALLS:
            raise TooLargeError(f"the functions are called past the limit of {MAX_CALLS:,} times")
        given = dict(zip(function.parameters, map(self, arguments)))
        functions = {**self.functions, name: function._replace(body=None)}
        return replace(self, arguments=given, functions=functions, sees_locals=function.is_local)(
            function.body
        )
