"""States as keys: rows of machine words, in which each variable has some bits.

The first variable is the most significant, so keys sort as PRISM orders states.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from exactmdp.arrays.key_sets import KeySet
from exactmdp.arrays.types import Indices

type Keys = NDArray[np.int64]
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

    @cached_property
    def bits(self) -> int:
        return (self.size - 1).bit_length()

    @cached_property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @cached_property
    def every_digit(self) -> Keys:
        """A key for each, with the other variables' digits 0."""
        return self.varied(np.zeros((1, self.word + 1), dtype=np.int64))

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


class OrderedKeys:
    """The keys of a set, in PRISM's order."""

    def __init__(self, found: KeySet) -> None:
        keys, self._found = found.keys, found
        order = keys[:, 0].argsort() if keys.shape[1] == 1 else np.lexsort(keys.T[::-1])
        self.keys: Keys = keys.take(order, axis=0)
        self._places = np.empty_like(order)
        self._places[order] = np.arange(len(order))

    def places(self, keys: Keys) -> Indices:
        if ((numbers := self._found.numbers(keys)) < 0).any():
            raise AssertionError("a state was missed in the search; please report this model")
        return self._places[numbers]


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
