"""A growing set of rows of machine words, which takes many rows at a time.

Each key has one slot in a hash table, and the few that find theirs taken go to a dict. So most rows
never become Python objects.
"""

from functools import reduce

import numpy as np

from exactmdp.arrays import indexing
from exactmdp.arrays.types import Indices

_FEWEST_SLOTS, _SLOTS_FOR_A_KEY = 2**15, 6


def to_integers(keys: Indices) -> list[int]:
    """Each key as one number, in which word k starts at bit 64 k."""
    words = reversed((keys if keys.shape[1] == 1 else keys.view(np.uint64)).T.tolist())
    return reduce(lambda high, low: [a << 64 | b for a, b in zip(high, low)], words)


def from_integers(numbers: list[int], width: int) -> Indices:
    if width == 1:
        return np.array(numbers, dtype=np.int64)[:, None]
    octets = b"".join([number.to_bytes(8 * width, "little") for number in numbers])
    return np.frombuffer(octets, dtype="<i8").reshape(-1, width)


class KeySet:
    """Its keys are numbered from 0, those of earlier calls first."""

    def __init__(self, width: int) -> None:
        self._count = 0
        self._rows = np.zeros((1, width), dtype=np.int64)
        """Row 0 stands for no key."""
        self._rehash(_FEWEST_SLOTS)

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Indices:
        return self._rows[1 : self._count + 1]

    def add(self, keys: Indices) -> Indices:
        """Gives those that are new, each once."""
        if (needed := self._count * _SLOTS_FOR_A_KEY + 2 * len(keys)) > len(self._table):
            self._rehash(2 << needed.bit_length())
        first, table, slots = self._count + 1, self._table, self._slots(keys)
        free = (table.take(slots) == 0).nonzero()[0]
        # Of the keys that want the same slot, one gets it.
        table[wanted := slots[free]] = free
        winners = free[table.take(wanted) == free]
        table[slots[winners]] = np.arange(first, first + len(winners))
        self._append(keys.take(winners, axis=0))
        if len(others := self._displaced(table.take(slots), keys)):
            known = self._overflow
            new = [x for x in dict.fromkeys(to_integers(keys[others])) if x not in known]
            known.update(zip(new, range(self._count + 1, self._count + 1 + len(new))))
            self._append(from_integers(new, keys.shape[1]))
        return self._rows[first : self._count + 1]

    def numbers(self, keys: Indices) -> Indices:
        """Each key's number, or -1 if it is not in the set."""
        rows = self._table.take(self._slots(keys)).astype(np.intp)
        others = self._displaced(rows, keys)
        others = others[rows[others] > 0]
        rows[others] = [self._overflow.get(key, 0) for key in to_integers(keys[others])]
        return rows - 1

    def _slots(self, keys: Indices) -> Indices:
        words = keys[:, 0] if keys.shape[1] == 1 else indexing.hashed(keys.T)
        return indexing.spread(words, len(self._table))

    def _displaced(self, rows: Indices, keys: Indices) -> Indices:
        """The places of the keys that differ from their rows."""
        unequal = self._rows.take(rows, axis=0) != keys
        return np.flatnonzero(reduce(np.logical_or, unequal.T))  # `any` is slow on a short axis

    def _append(self, keys: Indices) -> None:
        first, self._count = self._count + 1, self._count + len(keys)
        if self._count >= len(self._rows):
            spare = np.empty((self._count, keys.shape[1]), dtype=np.int64)
            self._rows = np.concatenate([self._rows, spare])
        self._rows[first : self._count + 1] = keys

    def _rehash(self, size: int) -> None:
        self._table, rows = np.zeros(size, dtype=np.int32), np.arange(1, self._count + 1)
        self._table[slots := self._slots(self.keys)] = rows
        others = (self._table.take(slots) != rows).nonzero()[0]
        self._overflow = dict(zip(to_integers(self.keys[others]), rows[others].tolist()))
