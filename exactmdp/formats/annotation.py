"""What a format has no place for, kept in one comment line so that nothing is lost.

The line is `exactmdp: {...}` after the format's comment mark. Other tools pass over it.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from exactmdp.algebra.text.printing import constraint_text, exact_text
from exactmdp.errors import ExactMDPError
from exactmdp.model import parameters
from exactmdp.model.definition import Definition

ABOUT = ("name", "description")
VERSIONS = (1, 2)
_SINCE_VERSION_2 = (*ABOUT, "rewards", "minimised")
"""Version 2 is written only where one of these keys is needed."""
_LINE = re.compile(r"^[ \t]*(?:#|//) ?exactmdp: ?(\{.*)$", re.MULTILINE)
_SHAPES: dict[str, type] = {
    "version": int,
    "states": list,
    "actions": dict,
    "terminal": list,
    "start": dict,
    "labels": dict,
    "assume": list,
    "discount": str,
    "costs": bool,
    "rewards": dict,
    "minimised": list,
    **dict.fromkeys(ABOUT, object),
}


def extras_of(model: Definition) -> dict[str, Any]:
    """Whatever the model has beyond transitions and rewards, with states by name."""

    def names(states: Any) -> list[str]:
        return [str(state) for state in model.named(states)]

    start = model.start
    extras = {
        "terminal": names(np.flatnonzero(model.terminal)),
        "start": start and dict(zip(names(start.columns), map(exact_text, start.entries))),
        "labels": {name: names(np.flatnonzero(mask)) for name, mask in model.labels.items()},
        "assume": [
            constraint_text(c)
            for c in (*model.assumptions, *parameters.symbol_assumptions(model.symbols))
        ],
        "discount": None if model.discount is None else exact_text(model.discount),
        "costs": model.is_cost and not model.rewards,
        "minimised": [name for name, reward in model.rewards.items() if reward.is_cost],
    }
    return {**model.about, **{key: value for key, value in extras.items() if value}}


def comment_line(mark: str, extras: Mapping[str, Any]) -> list[str]:
    version = 2 if any(key in extras for key in _SINCE_VERSION_2) else 1
    return [f"{mark} exactmdp: {json.dumps({'version': version, **extras})}"] if extras else []


def find_annotation(text: str) -> tuple[dict[str, Any], str]:
    """The annotation, and the text without it."""
    match = _LINE.search(text) if "exactmdp:" in text else None
    if match is None:
        return {}, text
    try:
        found = json.loads(match[1].rstrip(" ,;\t"))
        valid = found.get("version") in VERSIONS and all(
            isinstance(value, _SHAPES[key]) and (key in ABOUT or _holds_only_text(key, value))
            for key, value in found.items()
        )
    except ValueError, KeyError, RecursionError:
        valid = False
    if not valid:
        line = text.count("\n", 0, match.start()) + 1
        raise ExactMDPError(
            f"line {line}: this exactmdp comment is damaged, or from a later release; "
            "correct it, or remove it"
        )
    return found, text[: match.start()] + text[match.end() :]


def _holds_only_text(key: str, value: Any) -> bool:
    items = (
        list(value.values())
        if isinstance(value, dict)
        else value
        if isinstance(value, list)
        else []
    )
    if key == "labels":
        return all(isinstance(item, list) and _holds_only_text("", item) for item in items)
    return all(isinstance(item, str) for item in items)
