"""Numbers that change from step to step: by a formula in the step's number, or by a list."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from flint import fmpq

from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import Symbols, read_scalar
from exactmdp.algebra.text.printing import exact_text
from exactmdp.errors import ExactMDPError, counted, located
from exactmdp.model.containers import items_of
from exactmdp.model.distributions import checked_substitution

REPEAT = "..."
"""At the end of a list: its last item holds for all later steps."""


def is_list(given: object) -> bool:
    """Whether a parameter's value is one for each step."""
    if isinstance(given, str):
        return given.strip().startswith("[") and given.strip().endswith("]")
    return isinstance(given, list | tuple | range | StepList) or getattr(given, "ndim", 0) == 1


def without_repeat(items: Sequence[Any]) -> tuple[list[Any], bool]:
    """The items, and whether they ended in three dots."""
    last = items[-1] if len(items) else None
    repeats = last is Ellipsis or (isinstance(last, str) and last.strip() in (REPEAT, "…"))
    if len(items) == repeats:
        raise ExactMDPError("the list is empty; give an item for each step")
    return list(items[: len(items) - repeats]), repeats


@dataclass(frozen=True)
class StepList:
    values: tuple[Scalar, ...]
    repeats: bool = False

    @classmethod
    def read(cls, given: Any, symbols: Symbols) -> StepList:
        if isinstance(given, StepList):
            return given
        if isinstance(given, str):
            given = re.findall(r"(?:\([^()]*\)|[^,])+", given.strip()[1:-1])
        items, repeats = without_repeat(items_of(given))
        return cls(tuple(read_scalar(item, symbols) for item in items), repeats)

    def at(self, step: int) -> Scalar:
        if step >= len(self.values) and not self.repeats:
            raise ExactMDPError(
                f"it has only {counted(len(self.values), 'value')}; give one for each step, or end "
                f"the list with {REPEAT} to repeat its last"
            )
        return self.values[min(step, len(self.values) - 1)]

    def texts(self) -> list[str]:
        return [*map(exact_text, self.values), *[REPEAT] * self.repeats]


def split_lists(
    given: Mapping[str, Any], symbols: Symbols
) -> tuple[dict[str, Any], dict[str, StepList]]:
    """The values that are no lists, as given; and the lists, read."""
    lists = {}
    for name, value in given.items():
        if is_list(value):
            with located(f"the value of {name}"):
                lists[name] = StepList.read(value, symbols)
    return {name: value for name, value in given.items() if name not in lists}, lists


@dataclass(frozen=True)
class Timetable:
    step: str | None = None
    """The name of the decision's number, which counts from 0."""
    lists: Mapping[str, StepList] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.step in self.lists:
            raise ExactMDPError(f"{self.step} is the number of the step, so it takes no value")
        for name, own in self.lists.items():
            for other in self.lists.keys() & parameters_in(own.values):
                raise ExactMDPError(f"the list {name} cannot name the list {other}")

    @property
    def names(self) -> set[str]:
        return {*self.lists, *filter(None, [self.step])}

    def expanded(self, names: Iterable[str]) -> set[str]:
        """The parameters among these names, and within the lists among them."""
        names = set(names)
        inside = (x for name in names.intersection(self.lists) for x in self.lists[name].values)
        return names.union(parameters_in(inside)) - self.names

    def values_at(self, step: int, names: Collection[str]) -> dict[str, Scalar]:
        """Of those of the names that change."""
        number: dict[str, Scalar] = {} if self.step is None else {self.step: fmpq(step)}
        values = {name: number[name] for name in number if name in names}
        for name in self.lists.keys() & names:
            with located(f"the list {name}"):
                values[name] = checked_substitution(self.lists[name].at(step), number)
        return values

    def substituted(self, values: Mapping[str, Scalar]) -> Timetable:
        if self.step in values:
            raise ExactMDPError(f"{self.step} is the number of the step, so it takes no value")
        lists = {
            name: replace(own, values=tuple(checked_substitution(x, values) for x in own.values))
            for name, own in self.lists.items()
        }
        return Timetable(self.step, lists)

    def refuse_in(self, values: Iterable[object], what: str) -> None:
        for name in self.names.intersection(parameters_in(values)):
            raise ExactMDPError(f"{what} cannot depend on {name}, which changes with the step")
