"""Which of many conditions hold in which of many states, at a cost that few conditions add to.

Most parts of a guard test one small variable. Those are looked up, in tables that give a bit for
each guard. A guard that names one value of a wide variable is found from that value instead, so
that a model with a command for each state takes linear time. The rest is evaluated.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from exactmdp.algebra import arrays
from exactmdp.algebra.arrays import Indices, Vector
from exactmdp.prism.layout import Slot
from exactmdp.prism.terms import Frame, Term

_WIDE = 200
_TABLE_BYTES = 2**16
_BATCH_BYTES = 2**24


class Guards:
    def __init__(self, conditions: Sequence[Term]) -> None:
        self._count = len(conditions)
        pins: dict[Slot, list[tuple[int, int]]] = {}
        sifted: dict[int, list[Term]] = {}
        rests: dict[tuple[Term, ...], int] = {(): 0}
        rest_codes = []
        for number, condition in enumerate(conditions):
            parts = list(condition.conjuncts or [condition])
            pinned = next((p for p in parts if p.pin and p.pin[0].size > _WIDE), None)
            if pinned is not None and pinned.pin is not None:
                pins.setdefault(pinned.pin[0], []).append((pinned.pin[1], number))
                parts.remove(pinned)
            else:
                sifted[number] = [part for part in parts if part.table is not None]
                parts = [part for part in parts if part.table is None]
            rest_codes.append(rests.setdefault(tuple(parts), len(rests)))
        self._pins = {slot: np.array(sorted(found)).T.copy() for slot, found in pins.items()}
        self._sieve = _Sieve(sifted)
        self._rests, self._rest_codes = list(rests), np.array(rest_codes, dtype=np.intp)

    def holding(self, frame: Frame) -> tuple[Indices, Indices]:
        """The pairs of a state and a condition that holds in it, in order."""
        states, numbers = self._candidates(frame)
        if len(self._rests) == 1:
            return states, numbers
        codes = self._rest_codes[numbers]
        kept = codes == 0
        for code, pairs in arrays.by_code(codes, ~kept):
            for part in self._rests[code]:  # in turn, as x > 0 may shield y/x > 1
                if len(pairs):
                    pairs = pairs[frame.at(states[pairs]).full(part)]
            kept[pairs] = True
        return states[kept], numbers[kept]

    def _candidates(self, frame: Frame) -> tuple[Indices, Indices]:
        found = self._sieve.passing(frame)
        for slot, (required, numbers) in self._pins.items():
            digits = slot.digits(frame.keys)
            begins = required.searchsorted(digits)
            items, starts = arrays.spans(begins, required.searchsorted(digits, "right") - begins)
            found.append((arrays.owners(starts), numbers[items]))
        if len(found) == 1:
            return found[0]
        pairs = [np.arange(0), *(states * self._count + numbers for states, numbers in found)]
        return np.divmod(np.sort(np.concatenate(pairs)), max(self._count, 1))


class _Sieve:
    """For each setting of a few neighbouring variables, a bit for each guard that allows it."""

    def __init__(self, guards: dict[int, list[Term]]) -> None:
        self._numbers = np.array(list(guards), dtype=np.intp)
        self._bytes = 8 * (len(guards) // 64 + 1)
        possible = np.arange(8 * self._bytes) < len(guards)
        allowed: dict[Slot, Vector] = {}
        for place, parts in enumerate(guards.values()):
            for part in parts:
                assert part.table is not None
                if part.is_constant:
                    possible[place] &= part.table[0]
                for slot in part.slots:
                    if slot not in allowed:
                        allowed[slot] = np.ones((len(possible), slot.mask + 1), dtype=bool)
                    allowed[slot][place, : slot.size] &= part.table
        self._possible = _bits(possible[None])
        self._fields: list[tuple[int, int, Vector]] = []
        for slot in sorted(allowed, key=lambda slot: (slot.word, slot.shift, slot.bits)):
            self._add(slot, _bits(allowed[slot].T))

    def _add(self, slot: Slot, table: Vector) -> None:
        if self._fields and self._fields[-1][0] == slot.word:
            _, shift, lower = self._fields[-1]
            below = 1 << slot.shift - shift
            if below * table.nbytes <= _TABLE_BYTES:
                joint = table[:, None] & np.tile(lower, (below // len(lower), 1))
                self._fields[-1] = slot.word, shift, joint.reshape(-1, table.shape[1])
                return
        self._fields.append((slot.word, slot.shift, table))

    def passing(self, frame: Frame) -> list[tuple[Indices, Indices]]:
        """The pairs of a state and a guard, in batches."""
        result, step = [], max(1, _BATCH_BYTES // self._bytes)
        for begin in range(0, len(frame) if len(self._numbers) else 0, step):
            keys = frame.keys[begin : begin + step]
            bits = self._possible.repeat(len(keys), axis=0)
            for word, shift, table in self._fields:
                bits &= table.take(keys[:, word] >> shift & len(table) - 1, axis=0)
            octets = bits.view(np.uint8).ravel()
            used = (octets != 0).nonzero()[0]
            ones = np.unpackbits(octets[used]).view(bool).nonzero()[0]
            positions = used[ones >> 3] << 3 | ones & 7
            states = positions // (8 * self._bytes)
            result.append((states + begin, self._numbers[positions - states * (8 * self._bytes)]))
        return result


def _bits(rows: Vector) -> Vector:
    return np.ascontiguousarray(np.packbits(rows, axis=1)).view(np.uint64)
