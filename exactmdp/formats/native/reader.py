"""exactmdp's own model file, in YAML or JSON."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from exactmdp.errors import located, quoted, unknown_name
from exactmdp.formats.annotation import ABOUT
from exactmdp.formats.files import read_text
from exactmdp.formats.native.tree import Node, parse_tree
from exactmdp.formats.settings import Settings
from exactmdp.formats.source import Source
from exactmdp.formats.tables.reader import read_list
from exactmdp.model.definition import CHAIN_ACTION, Definition
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.rewards import is_cost_by_name

VERSIONS = ("1", "2")
"""Version 2 adds the section `rewards`. It is written only where that is needed."""
RESERVED_KEYS = ("to", "probability")
_SECTIONS = (
    *("states", "parameters", "assume", "terminal", "start", "discount", "labels"),
    *("rewards", "version", "name", "description"),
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


def read_yaml(path: Path, settings: Settings) -> Definition:
    return _read(parse_tree(read_text(path), False), settings)


def read_json(path: Path, settings: Settings) -> Definition:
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
    if "states" not in sections:
        raise root.refuse("the model needs a 'states' section")
    draft = Draft(lines={name: node.line for name, node in sections.items()})
    draft.about = {key: sections[key].as_data() for key in ABOUT if key in sections}
    if "rewards" in sections and not sections["rewards"].is_empty:
        _name_rewards(draft, sections["rewards"])
    reader = _StateReader(draft)
    for state, node in sections["states"].mapping("states").items():
        reader.read_state(state, node)

    def present(name: str) -> Node:
        return sections.get(name, Node([], 0))

    draft.terminal = [node.text("a terminal state") for node in present("terminal").items()]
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
            declared = {
                name: None if value.is_empty else value.text(f"the value of {name}")
                for name, value in node.mapping("parameters").items()
            }
    return Source(draft, declared or {})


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
        self._action_keys = ("to", *self._reward_keys)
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
        if "to" not in keys or None in keys:
            return False
        inner = keys["to"].value
        return not (isinstance(inner, dict) and "to" in inner)

    def _choice(self, node: Node, place: str) -> Choice:
        if not isinstance(node.value, dict):
            form = f"{{{self._reward_keys[0]}: 1, to: {{next_state: probability}}}}"
            raise node.refuse(f"{place}: write it as {form}")
        fields = _fields(node, place, self._action_keys, _NAMING_HINT)
        if "to" not in fields or fields["to"].is_empty:
            raise node.refuse(f"{place}: add 'to', with the next state or a probability for each")
        choice, to = Choice(node.line), fields["to"]
        for name, amount in self._amounts(fields, place):
            self.draft.earnings(choice, name).reward = amount
        if isinstance(to.value, str):
            choice.add(to.text("to"), 1, 0, to.line)
            return choice
        for target, outcomes in to.mapping(f"{place}: 'to'").items():
            if outcomes.is_empty:
                raise outcomes.refuse(
                    f"{place}: {target!r} has no probability; write it after a colon and a space, "
                    "and write decimals with a point"
                )
            for outcome in outcomes.items():
                if isinstance(outcome.value, str):
                    choice.add(target, outcome.value, 0, outcome.line)
                    continue
                detail = _fields(outcome, place, ("probability", *self._reward_keys), _NAMING_HINT)
                if "probability" not in detail:
                    raise outcome.refuse(f"{place}: {target!r} has no probability")
                probability = detail["probability"].text(f"{place}: a probability")
                choice.add(target, probability, 0, outcome.line)
                for name, amount in self._amounts(detail, place):
                    self.draft.earnings(choice, name).rewards[-1] = amount
        return choice

    def _amounts(self, fields: dict[str, Node], place: str) -> Iterator[tuple[str | None, str]]:
        """Each reward that is given, by its name; a model's only reward has none."""
        for key in filter(fields.__contains__, self._reward_keys):
            if not self.draft.rewards:
                if self._used_key not in (None, key):
                    raise fields[key].refuse(
                        f"{place}: the model has both rewards and costs; use one, or name them "
                        "with 'rewards: {reward: max, cost: min}'"
                    )
                self._used_key, self.draft.is_cost = key, key == "cost"
            yield key if self.draft.rewards else None, fields[key].text(f"{place}: the {key}")
