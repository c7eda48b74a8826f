"""exactmdp's own model file, in YAML or JSON."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from exactmdp.errors import unknown_name
from exactmdp.formats.annotation import ABOUT
from exactmdp.formats.native.tree import Node
from exactmdp.formats.source import Source
from exactmdp.model.definition import CHAIN_ACTION
from exactmdp.model.draft import Choice, Draft

FORMAT_VERSION = "1"
_SECTIONS = (
    *("states", "parameters", "assume", "terminal", "start", "discount", "labels"),
    *("version", "name", "description"),
)
_ACTION_KEYS = ("to", "reward", "cost")


def _fields(node: Node, what: str, allowed: Collection[str]) -> dict[str, Node]:
    fields: dict[str, Node] = {}
    for key, value in node.mapping(what).items():
        if key.lower() not in allowed:
            raise value.refuse(f"{what}: {unknown_name('key', key, allowed)}")
        if fields.setdefault(key.lower(), value) is not value:
            raise value.refuse(f"{what}: the key {key!r} is repeated in another letter case")
    return fields


def read_model(root: Node) -> Source:
    sections = _fields(root, "the model", _SECTIONS)
    if "version" in sections and sections["version"].text("version") != FORMAT_VERSION:
        raise sections["version"].refuse(
            f"this release reads format version {FORMAT_VERSION}; upgrade exactmdp"
        )
    if "states" not in sections:
        raise root.refuse("the model needs a 'states' section")
    draft = Draft(lines={name: node.line for name, node in sections.items()})
    draft.about = {key: sections[key].as_data() for key in ABOUT if key in sections}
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


def _is_chain_state(fields: dict[str, Node]) -> bool:
    """Whether a state gives its next states directly, having no actions to choose from."""
    keys = {key.lower(): node for key, node in fields.items()}
    if "to" not in keys or not set(keys) <= set(_ACTION_KEYS):
        return False
    inner = keys["to"].value
    return not (isinstance(inner, dict) and "to" in inner)


class _StateReader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._pay_key: str | None = None

    def read_state(self, state: str, node: Node) -> None:
        self.draft.lines["state", state] = node.line
        actions = node.mapping(f"state {state!r}")
        if _is_chain_state(actions):
            actions = {CHAIN_ACTION: node}
        self.draft.table[state] = {
            action: self._choice(body, f"state {state!r}, action {action!r}")
            for action, body in actions.items()
        }

    def _choice(self, node: Node, place: str) -> Choice:
        if not isinstance(node.value, dict):
            raise node.refuse(
                f"{place}: write it as {{reward: 1, to: {{next_state: probability}}}}"
            )
        fields = _fields(node, place, _ACTION_KEYS)
        if "to" not in fields or fields["to"].is_empty:
            raise node.refuse(f"{place}: add 'to', with the next state or a probability for each")
        choice = Choice(node.line, self._pay(fields, place))
        to = fields["to"]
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
                detail = _fields(outcome, place, ("probability", "reward", "cost"))
                if "probability" not in detail:
                    raise outcome.refuse(f"{place}: {target!r} has no probability")
                probability = detail["probability"].text(f"{place}: a probability")
                choice.add(target, probability, self._pay(detail, place), outcome.line)
        return choice

    def _pay(self, fields: dict[str, Node], place: str) -> Any:
        given: Any = 0
        for key in ("reward", "cost"):
            if key in fields:
                if self._pay_key not in (None, key):
                    raise fields[key].refuse(
                        f"{place}: the model has both rewards and costs; use one, with minus "
                        "signs for the other"
                    )
                self._pay_key, self.draft.is_cost = key, key == "cost"
                given = fields[key].text(f"{place}: the {key}")
        return given
