"""Which of many guards hold in which of many states.

A guard is the parts of a conjunction. One that names a value of a variable which few others name is
found from that value, so that a model with a command for each state takes linear time. The others
go through `guard_tables`. Both give candidates, whose remaining parts are then evaluated for them
alone.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from exactmdp.arrays import indexing
from exactmdp.arrays.types import Indices, Mask
from exactmdp.statespace.guard_tables import GuardTables, ones_in
from exactmdp.statespace.layout import Keys, Slot
from exactmdp.statespace.terms import Frame, Term

_FEWEST_PINNED_VALUES = 200
_BATCH_STATES, _BATCH_WORDS, _BATCH_PAIRS = 2**15, 2**21, 2**18


class Batch(NamedTuple):
    """Consecutive states, and in order the pairs of a state and a guard that may hold in it."""

    begin: int
    keys: Keys
    states: Indices
    guards: Indices


class Guards:
    def __init__(self, guards: Sequence[Sequence[Term]]) -> None:
        self._count = len(guards)
        uses = Counter(part.pin for parts in guards for part in parts if _is_wide_pin(part))
        pins: dict[Slot, list[tuple[int, int]]] = {}
        tabled: dict[int, list[Term]] = {}
        rests: dict[tuple[Term, ...], int] = {(): 0}
        rest_codes = []
        for number, parts in enumerate(guards):
            safe = [part for part in parts if _is_safe(part)]
            rarest = min(filter(_is_wide_pin, safe), key=lambda p: uses[p.pin], default=None)
            # The tables take 64 guards at a time, so a pin has to select fewer than that share.
            if rarest and rarest.pin and uses[rarest.pin] <= len(guards) // 64:
                pins.setdefault(rarest.pin[0], []).append((rarest.pin[1], number))
                safe.remove(rarest)
            else:
                tabled[number], safe = safe, []
            rest = (*safe, *(part for part in parts if not _is_safe(part)))
            rest_codes.append(rests.setdefault(rest, len(rests)))
        self._pins = {slot: np.array(sorted(found)).T.copy() for slot, found in pins.items()}
        self._tables = GuardTables(list(tabled.values()))
        self._tabled = np.array([*tabled], dtype=np.intp)
        self._rests, self._rest_codes = list(rests), np.array(rest_codes, dtype=np.intp)
        self.unsure: Mask = self._rest_codes > 0
        """The guards whose candidates have to be confirmed."""

    def candidates(self, keys: Keys) -> Iterator[Batch]:
        step = max(1, min(_BATCH_STATES, _BATCH_WORDS // self._tables.words))
        for begin in range(0, len(keys), step):
            yield from self._batches(begin, keys[begin : begin + step])

    def _batches(self, begin: int, keys: Keys) -> Iterator[Batch]:
        bits, pinned = self._tables.bits(keys), []
        for slot, (required, numbers) in self._pins.items():
            digits = slot.digits(keys)
            firsts = required.searchsorted(digits)
            pinned.append((numbers, firsts, required.searchsorted(digits, "right") - firsts))
        cuts = [0, len(keys)]
        if len(keys) * self._count > _BATCH_PAIRS:
            counts = [np.bitwise_count(bits), *(own[:, None] for _, _, own in pinned)]
            if sum(int(own.sum()) for own in counts) > _BATCH_PAIRS:
                totals = np.hstack(counts).sum(axis=1, dtype=np.intp).cumsum()
                cuts = indexing.run_starts(totals // _BATCH_PAIRS).tolist()
        for low, high in pairwise(cuts):
            states, places = ones_in(bits[low:high])
            guards = self._tabled[places]
            if pinned:
                pairs = [states * self._count + guards]
                for numbers, firsts, own in pinned:
                    items, starts = indexing.spans(firsts[low:high], own[low:high])
                    pairs.append(indexing.owners(starts) * self._count + numbers[items])
                states, guards = np.divmod(np.sort(np.concatenate(pairs)), self._count)
            yield Batch(begin + low, keys[low:high], states, guards)

    def refuted(self, keys: Keys, states: Indices, guards: Indices, among: Mask) -> Mask:
        """The marked candidates whose guards do not hold after all."""
        codes = self._rest_codes[guards]
        result = among & (codes > 0)
        for code, pairs in indexing.by_code(codes, result):
            for part in self._rests[code]:  # in turn, as one may shield the next
                if len(pairs):
                    pairs = pairs[Frame(keys.take(states[pairs], axis=0)).full(part)]
            result[pairs] = False
        return result

    def holding(self, keys: Keys) -> Iterator[Batch]:
        for begin, own, states, guards in self.candidates(keys):
            kept = ~self.refuted(own, states, guards, self.unsure[guards])
            yield Batch(begin, own, states[kept], guards[kept])


def _is_safe(part: Term) -> bool:
    return not part.may_fail or part.table is not None


def _is_wide_pin(part: Term) -> bool:
    return part.pin is not None and part.pin[0].size > _FEWEST_PINNED_VALUES
