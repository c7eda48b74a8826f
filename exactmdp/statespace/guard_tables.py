"""A bit for each of many guards in each of many states, from the parts that cannot fail.

Most parts test one small variable. Those are looked up, in tables that have a row of bits for each
setting of a few neighbouring variables. The other parts are evaluated.
"""

from collections.abc import Sequence

import numpy as np

from exactmdp.arrays.types import Indices, Vector
from exactmdp.statespace.layout import Keys, Slot
from exactmdp.statespace.terms import Frame, Term

_TABLE_BYTES = 2**16


class GuardTables:
    def __init__(self, guards: Sequence[Sequence[Term]]) -> None:
        self.words = len(guards) // 64 + 1
        possible = np.arange(64 * self.words) < len(guards)
        allowed: dict[Slot, Vector] = {}
        evaluated: dict[tuple[Term, int], int] = {}
        for place, parts in enumerate(guards):
            for part in parts:
                if part.table is None:
                    key = part, place // 64
                    evaluated[key] = evaluated.get(key, 0) | 1 << place % 64
                elif part.is_constant:
                    possible[place] &= part.table[0]
                else:
                    (slot,) = part.slots
                    if slot not in allowed:
                        allowed[slot] = np.ones((len(possible), slot.mask + 1), dtype=bool)
                    allowed[slot][place, : slot.size] &= part.table
        self._possible = _packed(possible[None])
        self._parts = [part for part, _ in evaluated]
        self._part_words = np.array([word for _, word in evaluated], dtype=np.intp)
        self._part_bits = np.array(list(evaluated.values()), dtype=np.uint64)
        self._fields: list[tuple[int, int, Vector]] = []
        for slot in sorted(allowed, key=lambda slot: (slot.word, slot.shift, slot.bits)):
            self._add_field(slot, _packed(allowed[slot].T))

    def _add_field(self, slot: Slot, table: Vector) -> None:
        if self._fields and self._fields[-1][0] == slot.word:
            _, shift, lower = self._fields[-1]
            below = 1 << slot.shift - shift
            if below * table.nbytes <= _TABLE_BYTES:
                joint = table[:, None] & np.tile(lower, (below // len(lower), 1))
                self._fields[-1] = slot.word, shift, joint.reshape(-1, self.words)
                return
        self._fields.append((slot.word, slot.shift, table))

    def bits(self, keys: Keys) -> Vector:
        """A row for each state."""
        result = self._possible.repeat(len(keys), axis=0)
        for word, shift, table in self._fields:
            result &= table.take(keys[:, word] >> shift & len(table) - 1, axis=0)
        if not self._parts:
            return result
        frame, columns = Frame(keys), result.T.copy()
        open_guards = np.bitwise_or.reduce(columns, axis=1)
        for place in (open_guards[self._part_words] & self._part_bits).nonzero()[0].tolist():
            failed = ~frame(self._parts[place]) * self._part_bits[place]
            columns[self._part_words[place]] &= ~failed
        return columns.T


def ones_in(bits: Vector) -> tuple[Indices, Indices]:
    """The row and the place of each bit that is set, in order."""
    octets = np.ascontiguousarray(bits, dtype="<u8").view(np.uint8).ravel()
    used = (octets != 0).nonzero()[0]
    ones = np.unpackbits(octets[used], bitorder="little").view(bool).nonzero()[0]
    positions, width = used[ones >> 3] << 3 | ones & 7, 64 * bits.shape[1]
    rows = positions // width
    return rows, positions - rows * width


def _packed(rows: Vector) -> Vector:
    return np.ascontiguousarray(np.packbits(rows, axis=1, bitorder="little")).view("<u8")
