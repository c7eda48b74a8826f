"""JSON objects whose keys are all known, with a place for messages."""

import json
from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import Any

from exactmdp.errors import ExactMDPError, TooLargeError, quoted, unknown_name
from exactmdp.statespace.syntax import refusal


class Real(str):
    """A number with a point or an exponent, as it was written."""


def parse_json(text: str) -> Any:
    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError(
                f"the key {Counter(k for k, _ in pairs).most_common(1)[0][0]!r} is repeated"
            )
        return found

    try:
        return json.loads(text, parse_float=Real, object_pairs_hook=distinct)
    except RecursionError:
        raise TooLargeError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise ExactMDPError(f"not valid JSON: {error}") from None


def fields(item: Any, place: str, required: str, optional: str = "") -> dict[str, Any]:
    """Comments, and the keys of tools that begin with x-, say nothing about the model."""
    if not isinstance(item, dict):
        raise refusal(place, f"expected an object, not {quoted(item)}")
    needed, known = _keys(required, optional)
    if needed <= item.keys() <= known:
        return item
    for key in item.keys() - known:
        if not key.startswith("x-"):
            raise refusal(place, unknown_name("key", key, sorted(known)))
    for key in needed - item.keys():
        raise refusal(place, f"the key {key!r} is missing")
    return item


@cache
def _keys(required: str, optional: str) -> tuple[frozenset[str], frozenset[str]]:
    return frozenset(required.split()), frozenset(f"{required} {optional} comment".split())


def items(item: Mapping[str, Any], key: str, place: str) -> list[Any]:
    if not isinstance(found := item.get(key, []), list):
        raise refusal(place, f"{key} must be a list")
    return found


def name_in(item: Any, place: str) -> str:
    if type(item) is not str:
        raise refusal(place, f"expected a name, not {quoted(item)}")
    return item


def by_name(item: Mapping[str, Any], key: str, place: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for own in items(item, key, place):
        name = name_in(own.get("name") if isinstance(own, dict) else own, f"{place}, {key}")
        if found.setdefault(name, own) is not own or not isinstance(own, dict):
            raise refusal(
                place, f"each of {key} needs an object with a name of its own, and {name} has none"
            )
    return found
