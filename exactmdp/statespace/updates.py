"""What many updates do to the keys of many states.

An update clears the bits of the variables that it sets, and adds their new digits. Constants are
added at once, digits that follow from one small variable are looked up, and the rest are evaluated.
"""

from collections.abc import Sequence

import numpy as np

from exactmdp.arrays import indexing
from exactmdp.arrays.types import Indices, Vector
from exactmdp.statespace.layout import Keys, Slot, key_of
from exactmdp.statespace.terms import Frame, Term

type Assignment = tuple[Slot, Term]
_FEW_STATES = 300
_NO_VARIABLE = Slot("", False, 0, 1, None)


def digits_of(slot: Slot, values: Vector) -> Indices:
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
            if known is not None and 0 <= (digit := int(digits_of(slot, known)[0])) < slot.size:
                constants[assignment] = digit
            else:
                varying[assignment] = len(varying)
        cleared = [key_of(((slot, slot.mask) for slot, _ in u), width) for u in updates]
        added = [key_of(((a[0], constants.get(a, 0)) for a in u), width) for u in updates]
        self.cleared, self._added = (
            np.array(rows, dtype=np.int64).reshape(-1, width) for rows in (cleared, added)
        )
        members = [[varying[a] for a in update if a in varying] for update in updates]
        self._starts = indexing.starts_of([len(own) for own in members])
        self._members = np.array([code for own in members for code in own], dtype=np.intp)
        self._varying = list(varying)
        self._tabulate()

    def _tabulate(self) -> None:
        """Those without a table look up a placeholder, by the digit of no variable."""
        terms = [term for _, term in self._varying]
        self._evaluated = np.array([term.table is None for term in terms], dtype=bool)
        tables = [
            digits_of(slot, np.zeros(1) if term.table is None else term.table)
            for slot, term in self._varying
        ]
        self._table = np.concatenate([np.arange(0), *tables])
        self._offsets = indexing.starts_of([len(table) for table in tables])
        sources = [
            _NO_VARIABLE if term.table is None else next(iter(term.slots), _NO_VARIABLE)
            for term in terms
        ]
        self._sources = np.array([(slot.word, slot.shift, slot.mask) for slot in sources]).T.copy()
        self._targets = np.array([(s.word, s.shift, s.size) for s, _ in self._varying]).T.copy()

    def changes(
        self, frame: Frame, states: Indices, updates: Indices
    ) -> tuple[Keys, Indices, Slot | None]:
        """What each update adds to its state's key; which leave a range, and the first range."""
        keys = frame.keys.take(states, axis=0)
        result = self._added.take(updates, axis=0) - (keys & self.cleared.take(updates, axis=0))
        items, starts = indexing.gather(self._starts, updates)
        if not len(items):
            return result, items, None
        places, codes = indexing.owners(starts), self._members[items]
        rows = places * keys.shape[1]
        word, shift, mask = self._sources.take(codes, axis=1)
        digits = self._table[self._offsets[codes] + (keys.take(rows + word) >> shift & mask)]
        for code, own in indexing.by_code(codes, self._evaluated[codes]):
            slot, term = self._varying[code]
            # On all the states, terms share their parts.
            is_cheap = len(frame) < 3 * len(own) + _FEW_STATES and not term.uses_scalars
            if is_cheap and not term.may_fail:
                values = frame.full(term)[states[places[own]]]
            else:
                values = Frame(keys.take(places[own], axis=0))(term)
            digits[own] = digits_of(slot, values)
        word, shift, size = self._targets.take(codes, axis=1)
        np.add.at(result.ravel(), rows + word, digits << shift)
        outside = ((digits < 0) | (digits >= size)).nonzero()[0]
        return (
            result,
            places[outside],
            self._varying[codes[outside[0]]][0] if len(outside) else None,
        )
