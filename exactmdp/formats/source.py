"""A model read from a file, before its parameters have been given values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from exactmdp.algebra.constants import is_number, parameters_in
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.parsing import NAME
from exactmdp.errors import ExactMDPError, listed, located, quoted
from exactmdp.formats.settings import Settings
from exactmdp.model.building import build_definition
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import Reader, checked_substitution
from exactmdp.model.draft import Draft
from exactmdp.model.parameters import Values, one_or_many, read_values
from exactmdp.model.policies import read_schedule
from exactmdp.model.ranges import Ranges
from exactmdp.model.timetables import Timetable, split_lists


@dataclass
class Source:
    draft: Draft
    declared: Mapping[str, Any] = field(default_factory=dict)
    """The parameters that the file lists, with their values or `None`."""
    has_terminal: bool = False
    """Whether the draft already holds the terminal states that the settings name."""
    restore: Callable[[Definition], Definition] | None = None
    """Puts back what the file's comment holds."""
    step: str | None = None
    ranges: Ranges = field(default_factory=dict)
    policies: Mapping[str, Any] = field(default_factory=dict)

    def build(self, settings: Settings) -> Definition:
        draft, line = self.draft, self.draft.lines.get("parameters")
        floats = draft.read_printed_floats(
            x for v in self.declared.values() for x in one_or_many(v)
        )
        with located(f"line {line}" if line else ""):
            for name in self.declared:
                if not NAME.fullmatch(name):
                    raise ExactMDPError(f"{quoted(name)} is not a name; write parameters as p: 1/2")
            written = {
                name: [floats.get(x, x) for x in value]
                if isinstance(value, list)
                else floats.get(value, value)
                for name, value in self.declared.items()
                if value is not None and name not in settings.values
            }
            plain, lists = split_lists(written, {})
            values = read_values(plain, {})
        symbols = dict(settings.symbols)
        usual = {name: values.pop(name) for name in settings.free if name in values}
        plain, given_lists = split_lists(settings.values, symbols)
        values |= read_values(plain, symbols)
        lists = {name: own for name, own in lists.items() if name not in settings.free}
        draft.timetable = Timetable(self.step, lists | given_lists)
        reader = Reader(resolved(values), symbols)
        if not self.has_terminal:
            draft.terminal += map(str, settings.terminal)
        definition = build_definition(draft, reader)
        if self.restore is not None:
            definition = self.restore(definition)
        definition = replace(definition, policies=self.policies, ranges=self.ranges)
        for name in self.policies:  # so that a fault shows now, and their parameters are known
            with located(f"line {draft.lines['policies']}"):
                read_schedule(definition, name, reader, None)
        for own in draft.timetable.lists.values():
            reader.names_read.update(parameters_in(own.values))
        known = {*self.declared, *reader.names_read, *definition.all_parameters}
        replace(settings, ranges={**self.ranges, **settings.ranges}).check_names(
            known, definition.all_rewards
        )
        if self.step in settings.free:
            raise ExactMDPError(f"{self.step} is the number of the step, and cannot be freed")
        used = {*reader.names_read, *settings.elsewhere, *settings.names_in_rewards}
        used.update(parameters_in(values.values()))
        idle = [n for n in [*values, *lists] if n in self.declared and n not in used]
        if idle and len(definition.rewards) < 2:  # it may be a weight for combining them
            definition = definition.noting(f"The value of {listed(idle)} is not used in the model.")
        adjustable = {name: value for name, value in values.items() if is_number(value)}
        return replace(definition, adjustable=adjustable, usual=usual)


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
