"""exactmdp's own model file, in YAML or JSON."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from exactmdp.algebra.text.parsing import NAME
from exactmdp.errors import located, quoted, unknown_name
from exactmdp.formats.annotation import ABOUT
from exactmdp.formats.files import Readable, read_text
from exactmdp.formats.native.tree import Node, parse_tree
from exactmdp.formats.settings import Settings
from exactmdp.formats.source import Source
from exactmdp.formats.tables.reader import read_list
from exactmdp.model.definition import CHAIN_ACTION, Definition
from exactmdp.model.distributions import REST
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.grid_worlds import fill_grid
from exactmdp.model.ranges import read_ranges
from exactmdp.model.rewards import is_cost_by_name
from exactmdp.typing import Between

VERSIONS = ("1", "2", "3")
"""Version 2 adds `rewards` and time; 3 adds steps, intervals, `ranges`, `policies` and `grid`.

The lowest one that serves is written.
"""
RESERVED_KEYS = ("to", "probability")
TIME_KEYS = ("rates", "duration")
_SECTIONS = (
    *("states", "parameters", "assume", "terminal", "start", "discount", "labels"),
    *("rewards", "version", "name", "description", "step", "ranges", "policies", "grid"),
)
_NAMING_HINT = " (a reward's name must be listed in the section 'rewards')"


def _fields(node: Node, what: str, allowed: Collection[str], hint: str = "") -> dict[str, Node]:
    """By the key as `allowed` spells it; the letter case is free."""
    fields: dict[str, Node] = {}
    for key, value in node.mapping(what).items():
        if (known := _spelt(key, allowed)) is None:
            raise value.refuse(f"{what}: {unknown_name('key', key, allowed)}{hint}")
        if fields.setdefault(known, value) is not value:
            raise value.refuse(f"{what}: the key {key!r} is repeated in another letter case")
    return fields


def _spelt(key: str, allowed: Collection[str]) -> str | None:
    return key if key in allowed else next((k for k in allowed if k.lower() == key.lower()), None)


def read_yaml(path: Readable, settings: Settings) -> Definition:
    return _read(parse_tree(read_text(path), False), settings)


def read_json(path: Readable, settings: Settings) -> Definition:
    return _read(parse_tree(read_text(path), True), settings)


def _read(root: Node, settings: Settings) -> Definition:
    if isinstance(root.value, list):
        return read_list(root, settings).build(settings)
    settings.refuse_options(allowed=["terminal"])
    return _source(root).build(settings)


def _source(root: Node) -> Source:
    sections = _fields(root, "the model", _SECTIONS)
    if "version" in sections and sections["version"].text("version") not in VERSIONS:
        raise sections["version"].refuse(
            f"this release reads format versions up to {VERSIONS[-1]}; upgrade exactmdp"
        )
    if ("states" in sections) == ("grid" in sections):
        raise root.refuse("the model needs a 'states' section, or else a 'grid'")
    draft = Draft(lines={name: node.line for name, node in sections.items()})
    draft.about = {key: sections[key].as_data() for key in ABOUT if key in sections}
    if "rewards" in sections and not sections["rewards"].is_empty:
        _name_rewards(draft, sections["rewards"])
    reader = _StateReader(draft)
    for state, node in sections["states"].mapping("states").items() if "states" in sections else ():
        reader.read_state(state, node)
    if "grid" in sections:
        _read_grid(draft, sections["grid"])

    def present(name: str) -> Node:
        return sections.get(name, Node([], 0))

    draft.terminal += [node.text("a terminal state") for node in present("terminal").items()]
    draft.assume = [node.text("an assumption") for node in present("assume").items()]
    draft.labels = {
        label: [state.text("a labelled state") for state in node.items()]
        for label, node in present("labels").mapping("labels").items()
    }
    if not (start := present("start")).is_empty:
        spread = isinstance(start.value, dict)
        draft.start = (
            {s: p.text("a probability") for s, p in start.value.items()}
            if spread
            else start.text("start")
        )
    if not present("discount").is_empty:
        draft.discount = present("discount").text("discount")

    declared: dict[str, Any] | None = None
    if "parameters" in sections:
        node = sections["parameters"]
        if isinstance(node.value, list):
            declared = dict.fromkeys(item.text("a parameter") for item in node.value)
        else:
            declared = {name: _value(name, x) for name, x in node.mapping("parameters").items()}
    step = None if present("step").is_empty else present("step").text("step")
    if step is not None and not NAME.fullmatch(step):
        raise present("step").refuse("give a name for the number of the step, as in step: t")
    ranges = {name: node.as_data() for name, node in present("ranges").mapping("ranges").items()}
    policies = {n: node.as_data() for n, node in present("policies").mapping("policies").items()}
    with located(f"line {present('ranges').line}"):
        return Source(
            draft, declared or {}, step=step, ranges=read_ranges(ranges), policies=policies
        )


def _read_grid(draft: Draft, node: Node) -> None:
    fields = _fields(node, "the grid", ("map", "legend", "slip", "step_reward", "coordinates"))
    if "map" not in fields or len(draft.rewards) > 1:
        raise node.refuse("a grid needs a map, and has one reward")
    rows = [line for own in fields["map"].items() for line in own.text("the map").splitlines()]
    if isinstance(fields["map"].value, str) and "\n" not in fields["map"].value:
        raise node.refuse("write the map after 'map: |', or as a list of rows in quotes")
    marks = fields["legend"].mapping("the legend").items() if "legend" in fields else ()
    legend = {mark: own.text(f"the mark {mark} (put # in quotes)") for mark, own in marks}
    usual = {"slip": "0", "step_reward": "0", "coordinates": "rows"}
    slip, step, coordinates = (
        fields[key].text(key) if key in fields else x for key, x in usual.items()
    )
    with located(f"line {node.line}"):
        fill_grid(draft, rows, legend, slip, step, coordinates.lower(), as_text=True)


def _value(name: str, node: Node) -> str | list[str] | None:
    if isinstance(node.value, list):
        return [item.text(f"each value of {name}") for item in node.value]
    return None if node.is_empty else node.text(f"the value of {name}")


def _weight(node: Node, what: str) -> str | Between:
    """A probability or a rate, which may be written as {between: [low, high]}."""
    if not isinstance(node.value, dict):
        return node.text(what)
    return _between(_fields(node, what, ["between"])["between"])


def _between(node: Node) -> Between:
    if len(ends := node.items()) != 2:
        raise node.refuse("write an interval as {between: [low, high]}")
    return Between(*(end.text("an end of an interval") for end in ends))


def _name_rewards(draft: Draft, node: Node) -> None:
    """From a goal for each name, or from a list of names."""
    goals: dict[str, str] = {}
    if isinstance(node.value, dict):
        goals = {
            name: goal.text("a goal").lower()
            for name, goal in node.value.items()
            if not goal.is_empty
        }
    names = (
        [*node.value]
        if isinstance(node.value, dict)
        else [x.text("a reward") for x in node.items()]
    )
    for name in names:
        if name.lower() in RESERVED_KEYS:
            raise node.refuse(f"a reward cannot be named {name!r}")
        if not re.fullmatch(r"(max|min)(imi[sz]e|imum)?", goals.get(name, "max")):
            raise node.refuse(f"write max or min for the reward {name}, not {quoted(goals[name])}")
    costs = [goals[n].startswith("min") if n in goals else is_cost_by_name(n) for n in names]
    with located(f"line {node.line}"):
        draft.name_rewards(names, costs)


class _StateReader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._reward_keys = tuple(draft.rewards) or ("reward", "cost")
        # A reward that the file names `duration`, say, keeps that key.
        taken = {key.lower() for key in self._reward_keys}
        self._rate_keys = {
            key: f"{key}_rate" for key in self._reward_keys if f"{key}_rate".lower() not in taken
        }
        self._time_keys = [key for key in TIME_KEYS if key not in taken]
        self._action_keys = ("to", *self._reward_keys, *self._time_keys, *self._rate_keys.values())
        self._moves_key: str | None = None
        self._used_key: str | None = None

    def read_state(self, state: str, node: Node) -> None:
        self.draft.lines["state", state] = node.line
        actions = node.mapping(f"state {state!r}")
        if self._is_chain_state(actions):
            actions = {CHAIN_ACTION: node}
        self.draft.table[state] = {
            action: self._choice(body, f"state {state!r}, action {action!r}")
            for action, body in actions.items()
        }

    def _is_chain_state(self, fields: dict[str, Node]) -> bool:
        """Whether a state gives its next states directly, having no actions to choose from."""
        keys = {_spelt(key, self._action_keys): node for key, node in fields.items()}
        if None in keys or (key := self._moves_in(keys)) is None:
            return False
        inner = keys[key].value
        if not isinstance(inner, dict):
            return True
        if key == "to":
            return "to" not in inner
        return not any(
            name.lower() == "to" or (name.lower() == key and isinstance(node.value, dict))
            for name, node in inner.items()
        )

    def _moves_in(self, keys: Collection[str | None]) -> str | None:
        """The key that holds the next states."""
        if "to" in keys:
            return "to"
        return "rates" if "rates" in keys and "rates" in self._time_keys else None

    def _choice(self, node: Node, place: str) -> Choice:
        if not isinstance(node.value, dict):
            form = f"{{{self._reward_keys[0]}: 1, to: {{next_state: probability}}}}"
            raise node.refuse(
                f"{place}: write it as {form}; a state that is never left "
                f"has 'rates: {{}}' in continuous time"
            )
        fields = _fields(node, place, self._action_keys, _NAMING_HINT)
        key = self._moves_in(fields)
        if key is None or (key == "to" and fields[key].is_empty):
            raise node.refuse(
                f"{place}: add 'to', with the next state or a probability for each; or in "
                "continuous time, 'rates'"
            )
        has_rates = "rates" in fields and "rates" in self._time_keys
        if self._moves_key not in (None, key) or has_rates != (key == "rates"):
            raise node.refuse(f"{place}: the model has both 'to' and 'rates'; use one throughout")
        self._moves_key, self.draft.is_continuous = key, has_rates
        choice, to, weight = Choice(node.line), fields[key], "rate" if has_rates else "probability"
        for name, amount in self._amounts(fields, place):
            self.draft.earnings(choice, name).reward = amount
        for name, amount in self._amounts(fields, place, self._rate_keys):
            self.draft.earnings(choice, name).reward_rate = amount
        if "duration" in fields and "duration" in self._time_keys:
            choice.duration = fields["duration"].text(f"{place}: the duration")
        if to.is_empty:
            return choice
        if isinstance(to.value, str) and not has_rates:
            choice.add(to.text("to"), 1, 0, to.line)
            return choice
        has_rest = any(own.value == REST for own in to.mapping(f"{place}: {key!r}").values())
        for target, outcomes in to.mapping(f"{place}: {key!r}").items():
            if outcomes.is_empty:
                raise outcomes.refuse(
                    f"{place}: {target!r} has no {weight}; write it after a colon and a space, "
                    "and write decimals with a point"
                )
            if [type(own.value) for own in outcomes.items()] == [str, str] and has_rest:
                raise outcomes.refuse(
                    f"{place}: a list gives several outcomes; add them up, or write an interval "
                    "as {between: [low, high]}"
                )
            for outcome in outcomes.items():
                if isinstance(outcome.value, str):
                    choice.add(target, outcome.value, 0, outcome.line)
                    continue
                keys = weight, *self._reward_keys, "between"
                detail = _fields(outcome, place, keys, _NAMING_HINT)
                if "between" in detail and "between" not in self._reward_keys:
                    if weight in detail:
                        raise outcome.refuse(f"{place}: give {weight} or between, not both")
                    detail[weight] = Node({"between": detail["between"]}, outcome.line)
                if weight not in detail or weight in self._reward_keys:
                    raise outcome.refuse(f"{place}: {target!r} has no {weight}")
                choice.add(target, _weight(detail[weight], f"{place}: a {weight}"), 0, outcome.line)
                for name, amount in self._amounts(detail, place):
                    self.draft.earnings(choice, name).rewards[-1] = amount
        return choice

    def _amounts(
        self, fields: dict[str, Node], place: str, keys: dict[str, str] | None = None
    ) -> Iterator[tuple[str | None, str]]:
        """Each reward that is given, by its name; a model's only reward has none."""
        for name in self._reward_keys:
            if (key := name if keys is None else keys.get(name, "")) not in fields:
                continue
            if not self.draft.rewards:
                if self._used_key not in (None, name):
                    raise fields[key].refuse(
                        f"{place}: the model has both rewards and costs; use one, or name them "
                        "with 'rewards: {reward: max, cost: min}'"
                    )
                self._used_key, self.draft.is_cost = name, name == "cost"
            yield name if self.draft.rewards else None, fields[key].text(f"{place}: the {key}")
