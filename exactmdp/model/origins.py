"""How a model came about, so that it can be made again with other values for its parameters.

A value cannot be taken out of a model once it is in: it may have removed a transition, or set the
size of a program. So the model keeps its source, and what was done to it since.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from exactmdp.algebra.text.inputs import Symbols
from exactmdp.errors import ExactMDPError, listed
from exactmdp.model.definition import Definition
from exactmdp.model.parameters import read_values
from exactmdp.model.ranges import notes_on_ranges
from exactmdp.model.timetables import Timetable, split_lists

type Change = Callable[[Definition], Definition]
type Rereading = Callable[[Mapping[str, Any], Collection[str]], Definition]
"""Reads a source again, with some values replaced and some names freed."""


@dataclass(frozen=True)
class Substitution:
    """The change that `subs` makes. The values are as the user gave them."""

    values: Mapping[str, Any]

    def __call__(self, model: Definition) -> Definition:
        symbols: Symbols = {}
        plain, lists = split_lists(self.values, symbols)
        values = read_values(plain, symbols)
        if lists:
            model = model.with_timetable(
                Timetable(model.timetable.step, {**model.timetable.lists, **lists})
            )
        return model.substituted(values, symbols).noting(*notes_on_ranges(model.ranges, values))


@dataclass(frozen=True)
class Origin:
    source: Definition | Rereading
    changes: tuple[Change, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict)
    free: frozenset[str] = frozenset()

    def then(self, change: Change) -> Origin:
        return replace(self, changes=(*self.changes, change))

    def replacing(self, values: Mapping[str, Any], free: Collection[str]) -> Origin:
        """Each name changes where it got its value: in a substitution, or else in the source."""
        changes, left, freed = [], dict(values), set(free)
        for change in reversed(self.changes):
            if isinstance(change, Substitution):
                own = {n: left.pop(n, x) for n, x in change.values.items() if n not in freed}
                change, freed = Substitution(own), freed.difference(change.values)
            changes.append(change)
        kept = {name: value for name, value in self.values.items() if name not in freed}
        return Origin(self.source, (*changes[::-1],), kept | left, (self.free | freed) - {*left})

    def model(self) -> Definition:
        model = self.source
        if not isinstance(model, Definition):
            model = model(self.values, self.free)
        elif names := sorted({*self.values, *self.free}):
            raise ExactMDPError(
                f"{listed(names)} already had a value in the model that this one was made from; "
                "change it there"
            )
        return reduce(lambda done, change: change(done), self.changes, model)
