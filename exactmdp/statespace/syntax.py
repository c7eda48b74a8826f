"""The syntax tree of a program of guarded commands, and of its properties.

A format's parser makes these nodes. Nothing here depends on how they were written.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from exactmdp.errors import ExactMDPError, TooLargeError

MAX_DEPTH = 120
INTERVAL = "[,]"
AT_LEAST, AT_MOST = "at least", "at most"
ANY_ACTION = "*"
type Line = int | str
"""A line's number; or where a format has none, a place in words."""


def where(line: Line) -> str:
    return f"line {line}" if isinstance(line, int) else line


class PlacedError(ExactMDPError):
    """A refusal that already names its line."""


def refusal(line: Line, problem: str) -> ExactMDPError:
    return PlacedError(f"{where(line)}: {problem}")


def too_deep(line: Line) -> ExactMDPError:
    return TooLargeError(f"{where(line)}: nesting is past the limit of {MAX_DEPTH} levels")


class Expression:
    line: Line
    parts: tuple[Expression, ...] = ()
    depth = 1


type Bounds = tuple[Expression | None, Expression | None]


@dataclass(eq=False)
class Literal(Expression):
    """A number, `true` or `false`. The text is kept so that rounded decimals can be recognised."""

    line: Line
    text: str


@dataclass(eq=False)
class Name(Expression):
    """A variable, a constant or a formula."""

    line: Line
    name: str


@dataclass(eq=False)
class Label(Expression):
    """If it names another property, that is its one part."""

    line: Line
    name: str


@dataclass(eq=False)
class Unreadable(Expression):
    """A property that could not be read, which must not cost its file the others."""

    line: Line
    error: ExactMDPError


@dataclass(eq=False)
class _Compound(Expression):
    line: Line
    parts: tuple[Expression, ...] = field()

    def __post_init__(self) -> None:
        self.depth = 1 + max([part.depth for part in self.parts], default=0)
        if self.depth > MAX_DEPTH:
            raise too_deep(self.line)


@dataclass(eq=False)
class Operation(_Compound):
    """`!a`, `-a`, or a chain such as `a + b - c`, which is flat so that a long one is not deep.

    The parts of `?` are a condition and a value, any number of times, and then the other value.
    """

    operators: tuple[str, ...]


@dataclass(eq=False)
class Call(_Compound):
    """An interval of probabilities is a call of `INTERVAL`.

    `AT_LEAST` and `AT_MOST` give their first argument, which must keep to the second.
    """

    function: str


@dataclass(eq=False)
class Window(_Compound):
    """A bound on steps, such as `<=k`; the relation of an interval is `[]`."""

    relation: str


@dataclass(eq=False)
class Budget(_Compound):
    """A bound on the reward along a path. Its part is the level."""

    relation: str
    reward: str | int | Expression | None


@dataclass(eq=False)
class PathFormula(_Compound):
    """A temporal operator (F, G, X, U, W, R), or how a reward accrues (C, I, S)."""

    operator: str
    window: Window | None = None
    budgets: tuple[Budget, ...] = ()


@dataclass(eq=False)
class Conditional(_Compound):
    """The first path formula, given the second."""


@dataclass(eq=False)
class Quantified(_Compound):
    """CTL's A or E, of a path formula."""

    is_universal: bool


@dataclass(eq=False)
class Quantile(_Compound):
    """The least value of a name, in the bound of a query, at which the query holds."""

    name: str


@dataclass(eq=False)
class Query(_Compound):
    """The operator P, R, S or T. Its parts are its argument and, with a relation, the bound."""

    letter: str
    goal: str | None
    relation: str | None
    reward: str | int | Expression | None
    """For R: a reward's name, its position from 1, or `None` for the default."""
    nature: str | None = None
    """With intervals: the second word of an operator such as Pmaxmin."""


@dataclass(eq=False)
class Multi(_Compound):
    """Its parts are the queries that one policy must answer together."""


@dataclass(eq=False)
class Filter(_Compound):
    """Its parts are a property and perhaps the states over which it is combined."""

    operator: str


@dataclass(frozen=True)
class Constant:
    name: str
    type: str
    value: Expression | None
    line: Line
    bounds: Bounds = (None, None)


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    bounds: tuple[Expression, Expression] | None
    initial: Expression | None
    line: Line


@dataclass(frozen=True, eq=False)
class Update:
    probability: Expression | None
    assignments: tuple[tuple[str, Expression], ...]


@dataclass(frozen=True)
class Command:
    action: str
    guard: Expression
    updates: tuple[Update, ...]
    line: Line


@dataclass(frozen=True)
class Module:
    name: str
    line: Line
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
    update: Update | None = None
    """If it is paid only on the branches in which this update takes part."""


class Synchronisation(NamedTuple):
    label: str
    members: Mapping[str, str]
    """The action that each of some modules takes."""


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
    synchronisations: list[Synchronisation] | None = None
    """With `None`, modules synchronise on the actions that they share."""

    def inside(self, expression: Expression) -> list[Expression]:
        """The expression and all that it holds, through formulas and labels."""
        found: dict[Expression, None] = {}
        pending = [expression]
        while pending:
            if (item := pending.pop()) not in found:
                found[item] = None
                pending += item.parts
                if isinstance(item, PathFormula):
                    pending += [*item.budgets, *filter(None, [item.window])]
                if isinstance(item, Name | Label):
                    table = self.formulas if isinstance(item, Name) else self.labels
                    pending += [table[item.name]] if item.name in table else []
        return list(found)

    def with_definitions(self, other: Program) -> Program:
        """Also with the constants, formulas and labels of a property file."""
        for section in ("constants", "formulas", "labels"):
            ours, theirs = getattr(self, section), getattr(other, section)
            for name in ours.keys() & theirs.keys():
                raise refusal(theirs[name].line, f"{name} is already defined in the model")
        return replace(
            self,
            constants=self.constants | other.constants,
            formulas=self.formulas | other.formulas,
            labels=self.labels | other.labels,
        )
