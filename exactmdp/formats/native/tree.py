"""YAML and JSON as trees of text that remember their lines."""

import json
import re
from dataclasses import dataclass
from typing import Any

lazy import yaml

from exactmdp.errors import ExactMDPError, TooLargeError, quoted
from exactmdp.progress import checkpoint

MAX_DEPTH = 50
MAX_ALIASED_NODES = 2_000_000

_SURROGATE_PAIR = re.compile(r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")


@dataclass(slots=True)
class Node:
    value: Any
    """Text, a list of nodes, or a dict from text to node."""
    line: int
    plain: bool = False
    size: int = 1

    @property
    def is_empty(self) -> bool:
        return self.value in ("", "~", "null") if self.plain else self.value in ({}, [])

    def refuse(self, problem: str) -> ExactMDPError:
        return ExactMDPError(f"line {self.line}: {problem}")

    def text(self, what: str) -> str:
        if not isinstance(self.value, str):
            raise self.refuse(f"{what} must be a single value")
        return self.value.strip()

    def mapping(self, what: str) -> dict[str, Node]:
        if self.is_empty:
            return {}
        if not isinstance(self.value, dict):
            raise self.refuse(f"{what} must be a mapping, written as name: value")
        return self.value

    def items(self) -> list[Node]:
        """The items of a list, where a single value is a list of one."""
        return [] if self.is_empty else self.value if isinstance(self.value, list) else [self]

    def as_data(self) -> Any:
        """Dicts, lists and text, with `None` for nothing."""
        if isinstance(self.value, dict):
            return {key: value.as_data() for key, value in self.value.items()}
        if isinstance(self.value, list):
            return [item.as_data() for item in self.value]
        return None if self.is_empty else self.value.strip()


def parse_tree(text: str, is_json: bool = False) -> Node:
    if is_json:
        # JSON is YAML, but for tabs and for characters that it writes as two escapes.
        text = _SURROGATE_PAIR.sub(
            lambda m: m[0] if len(m[0]) == 2 else json.loads(f'"{m[0]}"'), text.replace("\t", " ")
        )
    builder = _Builder()
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            builder.take(event)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        lines = text.split("\n")
        if mark is not None and "\t" in "".join(lines[mark.line : mark.line + 1]):
            problem += " (indent with spaces, not tabs)"
        place = f"line {mark.line + 1}: " if mark is not None else ""
        raise ExactMDPError(
            f"{place}not valid {'JSON' if is_json else 'YAML'}: {problem}"
        ) from None
    documents = [node for node in builder.open[0].value if not node.is_empty]
    if len(documents) > 1:
        raise documents[1].refuse("a second document starts here; keep one in each file")
    if not documents:
        raise ExactMDPError("the file is empty")
    result: Node = documents[0]
    return result


class _Builder:
    def __init__(self) -> None:
        self.open = [Node([], 0)]
        self._anchors_open: list[str | None] = []
        self._anchors: dict[str, Node] = {}
        self._aliased = 0

    def take(self, event: Any) -> None:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            self._add(Node(event.value, line, plain=not event.style), event.anchor)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self.open) > MAX_DEPTH:
                raise TooLargeError(f"line {line}: nesting is past the limit of {MAX_DEPTH} levels")
            self.open.append(Node([], line))
            self._anchors_open.append(event.anchor)
        elif isinstance(event, yaml.CollectionEndEvent):
            checkpoint()
            node = self.open.pop()
            if isinstance(event, yaml.MappingEndEvent):
                node.value = _paired(node.value)
            self._add(node, self._anchors_open.pop())
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ExactMDPError(f"line {line}: *{event.anchor} refers to nothing defined above")
            node = self._anchors[event.anchor]
            self._aliased += node.size
            if self._aliased > MAX_ALIASED_NODES:
                raise TooLargeError(
                    f"line {line}: aliases expand past the limit of {MAX_ALIASED_NODES:,} values"
                )
            self._add(Node(node.value, line, node.plain, node.size), None)

    def _add(self, node: Node, anchor: str | None) -> None:
        if anchor is not None:
            self._anchors[anchor] = node
        self.open[-1].value.append(node)
        self.open[-1].size += node.size


def _paired(nodes: list[Node]) -> dict[str, Node]:
    result: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, node in zip(nodes[::2], nodes[1::2]):
        name = key.text("a key")
        if key.plain and node.is_empty and name.count(")") > name.count("("):
            raise key.refuse("inside { }, put a formula that holds a comma in quotes")
        if name in result:
            raise key.refuse(
                f"the key {quoted(name)} is repeated (first on line {result[name].line}); "
                "rename one, or merge the two"
            )
        if name == "<<" and key.plain:
            for source in node.items():
                merged = source.mapping("what is merged") | merged
        else:
            node.line = key.line
            result[name] = node
    return merged | result
