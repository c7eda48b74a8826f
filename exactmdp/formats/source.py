"""A model read from a file, before its parameters have been given values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from exactmdp.algebra.constants import is_number, parameters_in
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.parsing import NAME
from exactmdp.errors import ExactMDPError, listed, located, quoted
from exactmdp.formats.settings import Settings
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import Reader, checked_substitution
from exactmdp.model.draft import Draft
from exactmdp.model.parameters import Values, read_values


@dataclass
class Source:
    draft: Draft
    declared: Mapping[str, Any] = field(default_factory=dict)
    """The parameters that the file lists, with their values or `None`."""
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
        known = {*self.declared, *reader.names_read, *definition.all_parameters}
        settings.check_names(known, definition.all_rewards)
        used = {*reader.names_read, *settings.elsewhere, *settings.names_in_rewards}
        used.update(parameters_in(values.values()))
        idle = [n for n in values if n in self.declared and n not in used]
        if idle and len(definition.rewards) < 2:  # it may be a weight for combining them
            definition = definition.noting(f"The value of {listed(idle)} is not used in the model.")
        return replace(definition, adjustable={n: v for n, v in values.items() if is_number(v)})


def resolved(values: Values) -> dict[str, Scalar]:
    """Values with their references to one another followed to the end."""
    needs = {
        name: [n for n in parameters_in([value]) if n in values] for name, value in values.items()
    }
    result: dict[str, Scalar] = {}
    try:
        for name in TopologicalSorter(needs).static_order():
            result[name] = checked_substitution(values[name], result)
    except CycleError as error:
        raise ExactMDPError(
            f"the values of {listed(error.args[1][1:])} are defined by one another"
        ) from None
    return result
