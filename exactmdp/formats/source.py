"""A model read from a file, before its parameters have been given values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from exactmdp.algebra.scalars import Scalar, names_in
from exactmdp.algebra.text.inputs import Symbols
from exactmdp.algebra.text.parsing import NAME
from exactmdp.errors import ExactMDPError, listed, located, quoted, unknown_name
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import Reader, checked_substitution
from exactmdp.model.draft import Draft
from exactmdp.model.parameters import Values, read_values

MAX_STATES = 2_000_000


@dataclass(frozen=True)
class Settings:
    """What the caller asks of the file's parameters."""

    values: Mapping[str, Any] = field(default_factory=dict)
    free: Collection[str] = ()
    symbols: Symbols = field(default_factory=dict)
    elsewhere: Collection[str] = ()
    """Names that a criterion or a policy uses, which may be set though the file lacks them."""
    terminal: Collection[Any] = ()
    start: Any = None
    counts: bool = False
    sheet: str | None = None
    rewards: str | None = None
    max_states: int | None = None
    """By default only the PRISM language, which can describe any number, has a limit."""

    def outside(self, known: Collection[str]) -> dict[str, Scalar]:
        """The values that are for a criterion or a policy, not for the file."""
        return read_values({n: v for n, v in self.values.items() if n not in known}, {})

    def check_names(self, known: Collection[str]) -> None:
        for name in [*self.values, *self.free]:
            if name not in known and name not in self.elsewhere:
                raise ExactMDPError(
                    unknown_name("parameter", name, sorted({*known, *self.elsewhere}))
                )


@dataclass
class Source:
    draft: Draft
    declared: Mapping[str, Any] = field(default_factory=dict)
    """The parameters that the file lists, with their values or `None`."""
    unused_rewards: tuple[str, ...] = ()
    has_terminal: bool = False
    """Whether the draft already holds the terminal states that the settings name."""

    restore: Callable[[Definition], Definition] | None = None
    """Puts back what the file's comment holds."""

    def build(self, settings: Settings) -> Definition:
        draft, line = self.draft, self.draft.lines.get("parameters")
        floats = draft.read_printed_floats(self.declared.values())
        with located(f"line {line}" if line else ""):
            for name in self.declared:
                if not NAME.fullmatch(name):
                    raise ExactMDPError(f"{quoted(name)} is not a name; write parameters as p: 1/2")
            kept = {
                name: floats.get(value, value)
                for name, value in self.declared.items()
                if value is not None and name not in settings.free
            }
            values = read_values(kept, {})
        symbols = dict(settings.symbols)
        values |= read_values(settings.values, symbols)
        reader = Reader(resolved(values), symbols)
        if not self.has_terminal:
            draft.terminal += map(str, settings.terminal)
        definition = draft.build(reader)
        if self.restore is not None:
            definition = self.restore(definition)
        settings.check_names({*self.declared, *reader.names_read, *definition.nameable})
        used = {*reader.names_read, *settings.elsewhere, *names_in(values.values())}
        if idle := [name for name in values if name in self.declared and name not in used]:
            note = f"The value of {listed(idle)} is not used in the model."
            definition = replace(definition, notes=(*definition.notes, note))
        return replace(
            definition,
            unused_rewards=self.unused_rewards,
            adjustable={n: v for n, v in values.items() if not names_in([v])},
        )


def resolved(values: Values) -> dict[str, Scalar]:
    """Values with their references to one another followed to the end."""
    needs = {name: [n for n in names_in([value]) if n in values] for name, value in values.items()}
    result: dict[str, Scalar] = {}
    try:
        for name in TopologicalSorter(needs).static_order():
            result[name] = checked_substitution(values[name], result)
    except CycleError as error:
        raise ExactMDPError(
            f"the values of {listed(error.args[1][1:])} are defined by one another"
        ) from None
    return result
