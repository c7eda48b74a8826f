"""What many updates do to the keys of many states.

An update clears the bits of the variables that it sets, and adds their new digits. Constants are
added at once, digits that follow from one small variable are looked up, and the rest are evaluated.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from exactmdp.algebra import arrays
from exactmdp.algebra.arrays import Indices, Vector
from exactmdp.prism.layout import Keys, Slot, key_of
from exactmdp.prism.terms import Frame, Term

Assignment = tuple[Slot, Term]
_NO_VARIABLE = Slot("", False, 0, 1, None)


def _digits(slot: Slot, values: Vector) -> Indices:
    if values.dtype == object:
        values = np.array([max(-(2**61), min(int(v.p), 2**61)) for v in values], dtype=np.int64)
    return values.astype(np.int64) - slot.low


class Updates:
    def __init__(self, updates: Sequence[Sequence[Assignment]], width: int) -> None:
        constants: dict[Assignment, int] = {}
        varying: dict[Assignment, int] = {}
        for assignment in dict.fromkeys(a for update in updates for a in update):
            slot, term = assignment
            known = term.table if term.is_constant else None
            if known is not None and 0 <= (digit := int(_digits(slot, known)[0])) < slot.size:
                constants[assignment] = digit
            else:
                varying[assignment] = len(varying)
        cleared = [key_of(((slot, slot.mask) for slot, _ in u), width) for u in updates]
        added = [key_of(((a[0], constants.get(a, 0)) for a in u), width) for u in updates]
        self._cleared, self._added = (
            np.array(rows, dtype=np.int64).reshape(-1, width) for rows in (cleared, added)
        )
        members = [[varying[a] for a in update if a in varying] for update in updates]
        self._starts = arrays.starts_of([len(own) for own in members])
        self._members = np.array([code for own in members for code in own], dtype=np.intp)
        self._varying = list(varying)
        self._tabulate()

    def _tabulate(self) -> None:
        tables, facts, offset = [np.zeros(1, dtype=np.int64)], [], 1
        for slot, term in self._varying:
            source, begin = _NO_VARIABLE, 0
            if term.table is not None:
                source, begin = next(iter(term.slots), source), offset
                tables.append(_digits(slot, term.table))
                offset += len(term.table)
            facts.append(
                (begin, source.word, source.shift, source.mask, slot.word, slot.shift, slot.size)
            )
        self._table, self._facts = np.concatenate(tables), np.array(facts, dtype=np.int64).T.copy()

    def changes(self, keys: Keys, updates: Indices) -> tuple[Keys, Indices, Slot | None]:
        """What each update adds to its key; which ones leave a range, and the first such range."""
        result = self._added.take(updates, axis=0) - (keys & self._cleared.take(updates, axis=0))
        items, starts = arrays.gather(self._starts, updates)
        if not len(items):
            return result, items, None
        places, codes = arrays.owners(starts), self._members[items]
        begin, source_word, source_shift, mask, word, shift, size = self._facts.take(codes, axis=1)
        rows = places * keys.shape[1]
        digits = self._table[begin + (keys.take(rows + source_word) >> source_shift & mask)]
        for code, own in arrays.by_code(codes, begin == 0):
            slot, term = self._varying[code]
            digits[own] = _digits(slot, Frame(keys.take(places[own], axis=0))(term))
        np.add.at(result.ravel(), rows + word, digits << shift)
        outside = ((digits < 0) | (digits >= size)).nonzero()[0]
        return (
            result,
            places[outside],
            self._varying[codes[outside[0]]][0] if len(outside) else None,
        )
