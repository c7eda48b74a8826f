"""JANI's properties, and the rewards that they accumulate, in the terms of PRISM's."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from exactmdp.errors import ExactMDPError
from exactmdp.formats.jani.automata import Network
from exactmdp.formats.jani.expressions import Translator
from exactmdp.formats.jani.objects import by_name, fields, items, name_in
from exactmdp.statespace.syntax import (
    ANY_ACTION,
    Budget,
    Call,
    Expression,
    Filter,
    Label,
    Literal,
    Name,
    Operation,
    PathFormula,
    Property,
    Quantified,
    Query,
    RewardItem,
    Unreadable,
    Window,
    refusal,
)

_FILTERS = {"∀": "forall", "∃": "exists"}
_PATHS = {"U": "left right", "W": "left right", "R": "left right", "F": "exp", "G": "exp"}


def add_rewards_and_properties(network: Network) -> None:
    """Each numeric transient variable is a reward. A property's own expression is one more."""
    program, functions = network.program, network.translator.functions
    natural = ["steps", "time" if program.type == "ctmc" else "exit"]
    for name, own in network.transients.items():
        if own.type != "bool":
            program.rewards[name] = _Properties(name, functions, network=network).items(
                name, natural
            )
    for name, written in by_name(network.data, "properties", "the model").items():
        read = _Properties(place := f"the property {name}", functions, network=network, title=name)
        try:
            expression = read(fields(written, place, "name expression")["expression"])
        except ExactMDPError as error:
            expression = Unreadable(place, error)
        program.properties.append(Property(name, "", expression))


@dataclass(frozen=True, kw_only=True)
class _Properties(Translator):
    network: Network
    title: str = ""

    def operation(self, op: str, item: dict[str, Any]) -> Expression:
        place = self.place
        if op in ("initial", "deadlock"):
            return Label(place, op.removesuffix("ial"))
        if op == "filter":
            return self._filter(fields(item, place, "op fun values states"))
        if op in _PATHS:
            return self._path(
                op, fields(item, place, f"op {_PATHS[op]}", "step-bounds time-bounds reward-bounds")
            )
        if op in ("Pmin", "Pmax", "∀", "∃"):
            path = self(fields(item, place, "op exp")["exp"])
            if op in "∀∃":
                return Quantified(place, (path,), op == "∀")
            return Query(place, (path,), "P", op[1:], None, None)
        if op in ("Emin", "Emax"):
            return self._expectation(
                op[1:], fields(item, place, "op exp", "accumulate reach step-instant time-instant")
            )
        if op in ("Smin", "Smax"):
            value = self(fields(item, place, "op exp", "accumulate")["exp"])
            if self._is_condition(value) and "accumulate" not in item:
                return Query(place, (value,), "S", op[1:], None, None)
            names = (x.name for x in self.network.program.inside(value) if isinstance(x, Name))
            on_edges = [
                n
                for n in names
                if n in self.network.transients and self.network.transients[n].on_updates
            ]
            if on_edges and "accumulate" not in item:
                raise refusal(
                    place, f"edges assign {on_edges[0]}; say by accumulate whether steps count"
                )
            reward = self._reward(item["exp"], item.get("accumulate", self._while_there))
            return Query(place, (PathFormula(place, (), "S"),), "R", op[1:], None, reward)
        return super().operation(op, item)

    @property
    def _while_there(self) -> list[str]:
        return ["time" if self.network.program.type == "ctmc" else "exit"]

    def _is_condition(self, value: Expression) -> bool:
        program = self.network.program
        if isinstance(value, Name):
            declared = [*program.globals, *program.constants.values()]
            return value.name in [*program.labels, *(x.name for x in declared if x.type == "bool")]  # type: ignore[attr-defined]
        if isinstance(value, Operation):
            first = value.operators[0]
            return self._is_condition(value.parts[-1]) if first == "?" else first not in "+-*/"
        return not isinstance(value, Call | Query) and getattr(value, "text", "true") in (
            "true",
            "false",
        )

    def _filter(self, item: dict[str, Any]) -> Expression:
        function, values, states = (
            name_in(item["fun"], self.place),
            self(item["values"]),
            self(item["states"]),
        )
        if function == "values" and isinstance(states, Label) and states.name == "init":
            return values
        return Filter(
            self.place, (values, states), {**_FILTERS, "values": "state"}.get(function, function)
        )

    def _windows(self, bounds: Any) -> Iterator[Window]:
        fields(bounds, self.place, "", "lower upper lower-exclusive upper-exclusive")
        for end, relation in ("lower", ">"), ("upper", "<"):
            if end in bounds:
                yield Window(
                    self.place,
                    (self(bounds[end]),),
                    relation + "=" * (not bounds.get(f"{end}-exclusive")),
                )

    def _path(self, op: str, item: dict[str, Any]) -> Expression:
        place, is_timed = self.place, self.network.program.type == "ctmc"
        own, other = ("time-bounds", "step-bounds")[:: 1 if is_timed else -1]
        if other in item:
            raise refusal(place, f"{other} are not supported in a {self.network.program.type}")
        windows, window = [*self._windows(item.get(own, {}))], None
        if len(windows) == 2:
            ends = [w.parts[0] for w in windows]
            for side, step in enumerate("+-"):
                if len(windows[side].relation) == 1 and not is_timed:
                    ends[side] = Operation(place, (ends[side], self(1)), (step,))
            window = Window(place, tuple(ends), "[]")
            if is_timed and any(len(own.relation) == 1 for own in windows):
                raise refusal(place, "between two times, neither bound can be exclusive")
        budgets = tuple(
            Budget(
                place, found.parts, found.relation, self._reward(bound["exp"], bound["accumulate"])
            )
            for bound in (
                fields(x, place, "exp accumulate bounds")
                for x in items(item, "reward-bounds", place)
            )
            for found in self._windows(bound["bounds"])
        )
        parts = tuple(self(item[key]) for key in _PATHS[op].split())
        return PathFormula(place, parts, op, window or next(iter(windows), None), budgets)

    def _expectation(self, goal: str, item: dict[str, Any]) -> Expression:
        place, kinds = self.place, items(item, "accumulate", self.place)
        instant = "time-instant" if self.network.program.type == "ctmc" else "step-instant"
        ends = item.keys() & {"reach", "step-instant", "time-instant"}
        if len(ends) > 1 or not ends <= {"reach", instant} or not (kinds or instant in ends):
            raise refusal(
                place, f"an expectation must accumulate or have a {instant}, and end in one way"
            )
        if "reach" in item:
            path = PathFormula(place, (self(item["reach"]),), "F")
        else:
            window = Window(place, (self(item[instant]),), "<=" if kinds else "=") if ends else None
            path = PathFormula(place, (), "C" if kinds else "I", window)
        return Query(
            place, (path,), "R", goal, None, self._reward(item["exp"], kinds or self._while_there)
        )

    def _reward(self, written: Any, kinds: Any) -> str:
        """The name of its reward structure."""
        rewards, found = self.network.program.rewards, self.items(written, kinds)
        if type(written) is str and written in self.network.transients and written in rewards:
            shapes = ([(own.action, own.update) for own in x] for x in (found, rewards[written]))
            if operator.eq(*shapes):
                return written
        name = next(own for n in count() if (own := self.title + "_" * n) not in rewards)
        rewards[name] = found
        return name

    def items(self, written: Any, kinds: Any) -> tuple[RewardItem, ...]:
        network, always, is_timed = self.network, self(True), self.network.program.type == "ctmc"
        if not isinstance(kinds, list) or not all(
            kind in ("steps", "time", "exit") for kind in kinds
        ):
            raise refusal(self.place, "accumulate is a list of steps, time and exit")
        if kinds == ["time"] and not is_timed:
            raise refusal(self.place, "no time passes in discrete steps; accumulate steps or exit")
        value, found = self(written), list[RewardItem]()
        inside = {x.name for x in network.program.inside(value) if isinstance(x, Name)}
        used = {name: own for name, own in network.transients.items() if name in inside}
        if not _is_zero(
            value if len(used) != 1 or type(written) is not str else used[written].formula()
        ):
            found += [RewardItem(None, always, value)] * (self._while_there[0] in kinds)
            found += [RewardItem(ANY_ACTION, always, value)] * (is_timed and "exit" in kinds)
        if "steps" not in kinds:
            return tuple(found)
        idle = {name: own.initial for name, own in used.items()}
        if not _is_zero(base := replace(self, assigned=idle)(written)):
            found.append(RewardItem(ANY_ACTION, always, base))
        updates = dict.fromkeys(update for own in used.values() for update in own.on_updates)
        for own in network.program.synchronisations or ():
            if (
                sum(
                    not updates.keys().isdisjoint(network.updates_of(*x))
                    for x in own.members.items()
                )
                > 1
            ):
                raise refusal(
                    self.place,
                    "automata that move together both assign a reward's transient variables",
                )
        for update in updates:
            given = {name: own.on_updates.get(update, own.initial) for name, own in used.items()}
            amount = replace(self, assigned=given)(written)
            extra = amount if _is_zero(base) else Operation(self.place, (amount, base), ("-",))
            found.append(RewardItem(ANY_ACTION, always, extra, update))
        return tuple(found)


def _is_zero(value: Expression) -> bool:
    return isinstance(value, Literal) and not value.text.strip("0.")
