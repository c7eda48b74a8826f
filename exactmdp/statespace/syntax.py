"""What the PRISM parser produces."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from exactmdp.errors import ExactMDPError, TooLargeError

MAX_DEPTH = 120


class PlacedError(ExactMDPError):
    """A refusal that already names its line."""


def refusal(line: int, problem: str) -> ExactMDPError:
    return PlacedError(f"line {line}: {problem}")


def too_deep(line: int) -> ExactMDPError:
    return TooLargeError(f"line {line}: nesting is past the limit of {MAX_DEPTH} levels")


class Expression:
    """`kind` is an operator, a function, or one of number, truth, name and label."""

    __slots__ = ("depth", "detail", "kind", "line", "parts")

    def __init__(
        self, kind: str, parts: tuple[Expression, ...], line: int, detail: Any = None
    ) -> None:
        self.kind, self.parts, self.line = kind, parts, line
        self.detail = detail
        """The text of a leaf, the signs of a sum or product, or what qualifies an operator."""
        self.depth: int = 1 + max([part.depth for part in parts]) if parts else 1
        if self.depth > MAX_DEPTH:
            raise too_deep(line)


@dataclass(frozen=True)
class Constant:
    name: str
    type: str
    value: Expression | None
    line: int


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    bounds: tuple[Expression, Expression] | None
    initial: Expression | None
    line: int


@dataclass(frozen=True)
class Update:
    probability: Expression | None
    assignments: tuple[tuple[str, Expression], ...]


@dataclass(frozen=True)
class Command:
    action: str
    guard: Expression
    updates: tuple[Update, ...]
    line: int


@dataclass(frozen=True)
class Module:
    name: str
    line: int
    variables: tuple[Variable, ...] = ()
    commands: tuple[Command, ...] = ()
    base: str | None = None
    renaming: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RewardItem:
    action: str | None
    """`None` for a reward of the state, and empty for commands without an action."""
    guard: Expression
    value: Expression


@dataclass(frozen=True)
class Property:
    name: str | None
    text: str
    expression: Expression


@dataclass
class Program:
    """A model file or a property file."""

    type: str | None = None
    constants: dict[str, Constant] = field(default_factory=dict)
    formulas: dict[str, Expression] = field(default_factory=dict)
    labels: dict[str, Expression] = field(default_factory=dict)
    globals: list[Variable] = field(default_factory=list)
    modules: dict[str, Module] = field(default_factory=dict)
    rewards: dict[str, tuple[RewardItem, ...]] = field(default_factory=dict)
    """An unnamed structure goes by its position, from 1."""
    initial: Expression | None = None
    properties: list[Property] = field(default_factory=list)

    def inside(self, expression: Expression) -> list[Expression]:
        """The expression and all that it holds, through formulas and labels."""
        found: dict[Expression, None] = {}
        pending = [expression]
        while pending:
            if (item := pending.pop()) not in found:
                found[item] = None
                table = {"name": self.formulas, "label": self.labels}.get(item.kind, {})
                pending += [
                    *item.parts,
                    *([table[item.detail]] if table and item.detail in table else []),
                ]
        return list(found)
