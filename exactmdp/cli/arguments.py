"""Lists, assignments, grids and policies as they are typed on a command line."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from exactmdp.algebra.rationals import DECIMAL
from exactmdp.algebra.text.parsing import parse_scalar
from exactmdp.errors import ExactMDPError, quoted
from exactmdp.formats.assignments import Assignment, read_policy_file, read_values_file
from exactmdp.model.policy_arrays import Token

_ITEM = re.compile(r'(?:"[^"]*"|\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\)|[^,])+')


def split_list(texts: Iterable[str]) -> list[str]:
    """Items between commas. Commas inside brackets or double quotes belong to the item."""
    items = (item.strip() for text in texts for item in _ITEM.findall(text))
    return [_unquoted(item) for item in items if item]


def _unquoted(item: str) -> str:
    return item[1:-1] if re.fullmatch(r'"[^"]*,[^"]*"', item) else item


def split_pairs(texts: Iterable[str], option: str) -> list[tuple[str, str]]:
    pairs = []
    for item in split_list(texts):
        name, equals, value = item.rpartition("=")
        if not equals or not name.strip() or not value.strip():
            raise ExactMDPError(f"{option}: write NAME=VALUE, not {quoted(item)}")
        pairs.append((_unquoted(name.strip()), _unquoted(value.strip())))
    return pairs


def assignments(texts: Iterable[str], option: str) -> dict[str, str]:
    result: dict[str, str] = {}
    for name, value in split_pairs(texts, option):
        if result.setdefault(name, value) != value:
            raise ExactMDPError(f"{option}: {name} is given twice")
    return result


def grid_axis(text: str) -> tuple[str, list[Any]]:
    name, equals, listing = (part.strip() for part in text.partition("="))
    spaced = re.fullmatch(r"([^:]+):([^:]+):\s*([0-9]{1,6})", listing)
    if not equals or (":" in listing and (spaced is None or int(spaced[3]) < 2)):
        raise ExactMDPError(
            f"--grid: write NAME=A,B,... or NAME=FIRST:LAST:COUNT, not {quoted(text)}"
        )
    if spaced is None:
        return name, split_list([listing])
    first, last, gaps = parse_scalar(spaced[1]), parse_scalar(spaced[2]), int(spaced[3]) - 1
    return name, [first + (last - first) * step / gaps for step in range(gaps + 1)]


def read_values_option(text: str | None, name: str = "values") -> Assignment:
    if text is None or ("=" in text and not os.path.isfile(text)):
        return Assignment(text and assignments([text], f"--{name}"))
    return read_values_file(Path(text), name)


def read_policy_option(text: str | None) -> Assignment:
    if text is None or text == "uniform":
        return Assignment(text)
    if os.path.isfile(text) or (
        "=" not in text and "," not in text and Path(text).suffix[1:2].isalpha()
    ):
        return read_policy_file(Path(text))
    if "=" not in text and "," not in text and not DECIMAL.fullmatch(text.strip()):
        return Assignment(text.strip())
    if "=" not in text:
        return Assignment([*map(Token, split_list([text]))])
    return Assignment(_typed_policy(text))


def _typed_policy(text: str) -> dict[str, Any]:
    policy: dict[str, Any] = {}
    for state, choice in split_pairs([text], "--policy"):
        action, colon, weight = choice.partition(":")
        if not colon and state not in policy:
            policy[state] = action
        elif (
            colon
            and isinstance(weights := policy.setdefault(state, {}), dict)
            and action not in weights
        ):
            weights[action.strip()] = weight
        else:
            raise ExactMDPError(
                f"--policy: {state} is given twice; for a random choice write {state}={action}:1/2"
            )
    return policy
