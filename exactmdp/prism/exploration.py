"""The reachable states of a PRISM model.

A breadth-first search on arrays pays a fixed cost for each level, which ruins it on models that are
deep and narrow, such as a long queue. So a narrow level is padded with guesses, the same states
with other values of one counter, and the search runs on through those whose successors are known.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from exactmdp.algebra import indexing
from exactmdp.errors import ExactMDPError
from exactmdp.prism.layout import Keys, from_hashable, in_order, to_hashable
from exactmdp.prism.moves import Mover
from exactmdp.prism.system import too_many_states
from exactmdp.progress import checkpoint

_CHUNK = 32_768
_NARROW_LEVEL = 200
_FEWEST_GUESSES, _MOST_GUESSES = 128, 16_384


def reachable_keys(mover: Mover, initial: Keys) -> Keys:
    search, system = _Search(mover, initial), mover.system
    while search.frontier:
        checkpoint("exploring, states:", len(search.seen))
        search.advance()
        if len(search.seen) > system.max_states:
            raise too_many_states(system.max_states)
    return in_order(from_hashable(search.seen, system.width))


class _Search:
    def __init__(self, mover: Mover, initial: Keys) -> None:
        self.mover, self.width = mover, mover.system.width
        self.frontier = to_hashable(initial)
        self.seen = set(self.frontier)
        self.ahead: dict[Any, list[Any]] = {}
        """The successors of guessed states."""
        wide = (slot for slot in mover.system.slots if slot.size >= 16)
        self.counters = sorted(wide, key=lambda slot: -slot.size)
        self.guesses = _FEWEST_GUESSES

    def advance(self) -> None:
        level = self.frontier[-_CHUNK:]
        del self.frontier[-_CHUNK:]
        if self.counters and len(level) < _NARROW_LEVEL and self._guess(level):
            found = [target for key in level for target in self.ahead.pop(key)]
            before = len(self.ahead)
            self._follow(found)
            self._adapt(before - len(self.ahead))
        else:
            targets = self.mover.edges(from_hashable(level, self.width))[1]
            fresh = set(to_hashable(targets)) - self.seen
            self.seen |= fresh
            self.frontier += fresh

    def _follow(self, pending: list[Any]) -> None:
        seen, ahead, frontier = self.seen, self.ahead, self.frontier
        for key in pending:  # the list grows as known successors are added
            if key not in seen:
                seen.add(key)
                if key in ahead:
                    pending += ahead.pop(key)
                else:
                    frontier.append(key)

    def _guess(self, level: list[Any]) -> bool:
        slot, keys = self.counters[0], from_hashable(level, self.width)
        digits = slot.digits(keys)
        span = min(slot.size, max(2, self.guesses // len(keys)))
        first = (digits - span // 2).clip(0, slot.size - span)
        near = set(to_hashable(slot.varied(keys, np.add.outer(first - digits, np.arange(span)))))
        batch = level + list((near - self.seen).difference(self.ahead))
        try:
            sources, targets = self.mover.edges(from_hashable(batch, self.width))
        except ExactMDPError:  # perhaps only in a guess, so go on without guessing
            self.counters = []
            return False
        if len(self.ahead) > 20 * _MOST_GUESSES:
            self.ahead.clear()
        ordered = to_hashable(targets)
        ends = indexing.starts_of(np.bincount(sources, minlength=len(batch))).tolist()
        self.ahead.update(zip(batch, map(ordered.__getitem__, map(slice, ends, ends[1:]))))
        return True

    def _adapt(self, used: int) -> None:
        """Guess more while guesses are used; otherwise less, and in another counter."""
        if 16 * used >= self.guesses:
            self.guesses = min(2 * self.guesses, _MOST_GUESSES)
        else:
            self.guesses = max(self.guesses // 2, _FEWEST_GUESSES)
            if not used:
                self.counters.append(self.counters.pop(0))
