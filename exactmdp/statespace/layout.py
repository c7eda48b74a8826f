"""States as keys: rows of machine words, in which each variable has some bits.

The first variable is the most significant, so keys sort as PRISM orders states.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactmdp.arrays.indexing import sorted_distinct
from exactmdp.arrays.types import Indices

Keys: TypeAlias = NDArray[np.int64]
_WORD_BITS = 63


@dataclass(frozen=True, eq=False)
class Slot:
    """A variable and its place in a key. Its digit is its value less `low`."""

    name: str
    is_bool: bool
    low: int
    size: int
    module: str | None
    word: int = 0
    shift: int = 0

    @property
    def bits(self) -> int:
        return (self.size - 1).bit_length()

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    def digits(self, keys: Keys) -> Indices:
        return keys[:, self.word] >> self.shift & self.mask

    def varied(self, keys: Keys) -> Keys:
        """Each key, in which this digit is 0, with each of its values."""
        result = keys[:, None].repeat(self.size, axis=1)
        result[:, :, self.word] += np.arange(self.size) << self.shift
        return result.reshape(-1, keys.shape[1])


def packed(slots: list[Slot]) -> list[Slot]:
    """The slots with their places."""
    result, word, free = [], 0, _WORD_BITS
    for slot in slots:
        if slot.bits > free:
            word, free = word + 1, _WORD_BITS
        free -= slot.bits
        result.append(replace(slot, word=word, shift=free))
    # Python's sets are quickest on numbers that differ in their low bits.
    return [replace(s, shift=s.shift - free) if s.word == word else s for s in result]


def key_of(digits: Iterable[tuple[Slot, int]], width: int) -> list[int]:
    words = [0] * width
    for slot, digit in digits:
        words[slot.word] += digit << slot.shift
    return words


def _as_one(width: int) -> np.dtype[Any]:
    return np.dtype(np.int64 if width == 1 else f"V{8 * width}")


def to_hashable(keys: Keys) -> list[Any]:
    result: list[Any] = np.ascontiguousarray(keys).view(_as_one(keys.shape[1])).ravel().tolist()
    return result


def from_hashable(items: Collection[Any], width: int) -> Keys:
    if width == 1:
        return np.fromiter(items, dtype=np.int64, count=len(items))[:, None]
    return np.frombuffer(b"".join(items), dtype=np.int64).reshape(-1, width)


def in_order(keys: Keys) -> Keys:
    return np.sort(keys, axis=0) if keys.shape[1] == 1 else keys[np.lexsort(keys.T[::-1])]


def places_in(ordered: Keys, keys: Keys) -> Indices:
    """Where each of `keys` stands in `ordered`, which holds them all."""
    known, sought = ordered[:, 0], keys[:, 0]
    for word in range(1, keys.shape[1]):
        # Two words become one number, by their ranks.
        values = sorted_distinct(ordered[:, word])
        known, sought = (
            known.searchsorted(high) * len(values) + values.searchsorted(low[:, word])
            for high, low in ((known, ordered), (sought, keys))
        )
    places = np.ascontiguousarray(known).searchsorted(sought)
    if not np.array_equal(ordered.take(places, axis=0, mode="clip"), keys):
        raise AssertionError("a state was missed in the search; please report this model")
    return places


def state_names(slots: list[Slot], keys: Keys) -> list[str]:
    columns = [
        np.where(slot.digits(keys), "true", "false")
        if slot.is_bool
        else slot.digits(keys) + slot.low
        for slot in slots
    ]
    pattern = "(" + ",".join(f"{slot.name}={{}}" for slot in slots) + ")"
    return (
        list(map(pattern.format, *(c.tolist() for c in columns)))
        if slots
        else [pattern] * len(keys)
    )
