"""A growing set of rows of machine words, which takes many rows at a time.

It is a hash table with linear probing. All the rows of a call probe together, so a row costs a
quarter of what it would in a Python set.
"""

from __future__ import annotations

import numpy as np

from exactmdp.arrays import indexing
from exactmdp.arrays.types import Indices, Mask

_FEWEST_SLOTS, _SLOTS_FOR_A_KEY = 2**14, 4


class KeySet:
    """Its keys are numbered from 0, those of earlier calls first."""

    def __init__(self, width: int) -> None:
        self._count = 0
        self._rows = np.zeros((1, width), dtype=np.int64)
        """Row 0 stands for no key."""
        self._resize(_FEWEST_SLOTS)

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Indices:
        return self._rows[1 : self._count + 1]

    def add(self, keys: Indices) -> Indices:
        """Gives those that are new, each once."""
        if (needed := (self._count + len(keys)) * _SLOTS_FOR_A_KEY) > len(self._table):
            self._resize(2 << needed.bit_length())
        first, table = self._count + 1, self._table
        # Each is stored for now, so that one which takes a slot can be compared with the others.
        self._rows[first : first + len(keys)] = keys
        own, slots = np.arange(first, first + len(keys), dtype=np.int32), self._slots(keys)
        taken = [slots[:0]]
        while len(own):
            free = (table[slots] == 0).nonzero()[0]
            table[slots[free]] = own[free]
            taken.append(slots[(found := table[slots]) == own])
            others = self._differ(found, keys).nonzero()[0]
            own, slots, keys = own[others], self._next(slots[others]), keys.take(others, axis=0)
        slots = np.concatenate(taken)
        self._count += len(slots)
        self._rows[first : self._count + 1] = new = self._rows.take(table[slots], axis=0)
        table[slots] = np.arange(first, self._count + 1)
        return new

    def numbers(self, keys: Indices) -> Indices:
        """Each key's number, or -1 if it is not in the set."""
        slots = self._slots(keys)
        result = self._table[slots].astype(np.intp)
        places = ((result > 0) & self._differ(result, keys)).nonzero()[0]
        while len(places):
            slots[places] = self._next(slots[places])
            result[places] = found = self._table[slots[places]]
            places = places[(found > 0) & self._differ(found, keys.take(places, axis=0))]
        return result - 1

    def _slots(self, keys: Indices) -> Indices:
        words = keys[:, 0] if keys.shape[1] == 1 else indexing.hashed(keys.T)
        return indexing.spread(words, len(self._table))

    def _next(self, slots: Indices) -> Indices:
        result: Indices = slots + 1 & len(self._table) - 1
        return result

    def _differ(self, rows: Indices, keys: Indices) -> Mask:
        unequal = self._rows.take(rows, axis=0) != keys
        result: Mask = unequal[:, 0]
        for word in range(1, keys.shape[1]):  # numpy's `any` is slow along a short axis
            result |= unequal[:, word]
        return result

    def _resize(self, size: int) -> None:
        keys = self.keys
        self._rows = np.zeros((size // _SLOTS_FOR_A_KEY + 1, keys.shape[1]), dtype=np.int64)
        self._rows[1 : len(keys) + 1] = keys
        self._table = table = np.zeros(size, dtype=np.int32)
        own, slots = np.arange(1, len(keys) + 1, dtype=np.int32), self._slots(keys)
        while len(own):
            free = table[slots] == 0
            table[slots[free]] = own[free]
            others = table[slots] != own
            own, slots = own[others], self._next(slots[others])
