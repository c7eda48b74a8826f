"""The parts of a PRISM model file."""

from typing import NamedTuple

from exactmdp.formats.prism.expression_grammar import TYPES, ExpressionGrammar, Named
from exactmdp.formats.prism.tokens import END, is_name, is_string
from exactmdp.progress import checkpoint
from exactmdp.statespace.syntax import (
    INTERVAL,
    Call,
    Command,
    Constant,
    Expression,
    Module,
    RewardItem,
    Update,
    Variable,
    refusal,
)

_MODEL_TYPES = {
    "dtmc": "dtmc",
    "probabilistic": "dtmc",
    "mdp": "mdp",
    "nondeterministic": "mdp",
    "idtmc": "dtmc",
    "imdp": "mdp",
    "ctmc": "ctmc",
    "stochastic": "ctmc",
}
_SECTIONS = ("module", "rewards", "label", "formula", "const", "global", "init", END)


class ModelType(NamedTuple):
    name: str
    line: int


class RewardBlock(NamedTuple):
    name: str | None
    items: tuple[RewardItem, ...]
    line: int


class ModelGrammar(ExpressionGrammar):
    def item(self) -> ModelType | Constant | Named | Variable | Module | RewardBlock | Expression:
        """An expression is the init block."""
        line = self.line
        if self.token in _MODEL_TYPES:
            return ModelType(_MODEL_TYPES[self.take()], line)
        if self.accept("global"):
            return self._variable()
        if self.accept("module"):
            return self._module()
        if self.accept("rewards"):
            return self._rewards(line)
        if self.accept("init"):
            return self.ended_by("endinit")
        if (found := self.definition()) is None:
            raise self.unexpected()
        return found

    def _variable(self) -> Variable:
        line, name, type, bounds = self.line, self.name(), "int", None
        self.expect(":")
        if self.token in TYPES:
            type = self.take()
        else:
            self.expect("[")
            bounds = self.ended_by(".."), self.ended_by("]")
        initial = self.expression() if self.accept("init") else None
        self.expect(";")
        if type == "double":
            raise refusal(line, f"the variable {name} must be an int or a bool")
        return Variable(name, type, bounds, initial, line)

    def _module(self) -> Module:
        line, name = self.line, self.name()
        if self.accept("="):
            return self._renamed(name, line)
        variables, commands = [], []
        while not self.accept("endmodule"):
            if self.token == "[":
                commands.append(self._command())
            elif self.token in _SECTIONS and self.peek() != ":":
                raise self.unexpected("'endmodule'")
            else:
                variables.append(self._variable())
        return Module(name, line, tuple(variables), tuple(commands))

    def _renamed(self, name: str, line: int) -> Module:
        base, renaming = self.name(), dict[str, str]()
        self.expect("[")
        while self.accept(",") if renaming else self.token != "]":
            if (old := self.name()) in renaming:
                raise refusal(line, f"module {name} renames one name twice")
            self.expect("=")
            renaming[old] = self.name()
        self.expect("]")
        self.expect("endmodule")
        return Module(name, line, base=base, renaming=renaming)

    def _action(self) -> str:
        self.expect("[")
        name = self.take() if is_name(self.token) else ""
        self.expect("]")
        return name

    def _command(self) -> Command:
        checkpoint()
        action, guard = self._action(), self.ended_by("->")
        if (self.token == "(" and self.peek(2) == "'") or (self.token, self.peek()) == (
            "true",
            ";",
        ):
            updates = [Update(None, self._assignments())]
        else:
            updates = []
            while not updates or self.accept("+"):
                updates.append(Update(self._probability(), self._assignments()))
        self.expect(";")
        return Command(action, guard, tuple(updates), guard.line)

    def _probability(self) -> Expression:
        line = self.line
        if not self.accept("["):
            return self.ended_by(":")
        ends = self.ended_by(","), self.ended_by("]")
        self.expect(":")
        return Call(line, ends, INTERVAL)

    def _assignments(self) -> tuple[tuple[str, Expression], ...]:
        if self.accept("true"):
            return ()
        result: list[tuple[str, Expression]] = []
        while not result or self.accept("&"):
            self.expect("(")
            name = self.name()
            self.expect("'")
            self.expect("=")
            result.append((name, self.ended_by(")")))
        return tuple(result)

    def _rewards(self, line: int) -> RewardBlock:
        name, items = self.string() if is_string(self.token) else None, []
        while not self.accept("endrewards"):
            action = self._action() if self.token == "[" else None
            items.append(RewardItem(action, self.ended_by(":"), self.ended_by(";")))
        return RewardBlock(name, tuple(items), line)
