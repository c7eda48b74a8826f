"""Guessing that a search goes on along one counter, or along several that move together."""

import math
from collections import deque

import numpy as np

from exactmdp.arrays import indexing
from exactmdp.statespace.layout import Keys, Slot, key_of

_SMALLEST_COUNTER = 64
_FEWEST_GUESSES, _MOST_GUESSES, _MOST_LINES = 256, 2**15, 2**11


class Lines:
    """Through some recent states, all in one direction."""

    def __init__(self, slots: list[Slot], landmark: Keys) -> None:
        wide = (slot for slot in slots if slot.size >= _SMALLEST_COUNTER)
        self.counters = deque(sorted(wide, key=lambda slot: -slot.size))
        self._landmark, self._attempts = landmark, 0
        self._direction: dict[Slot, int] = {}
        self._through = landmark
        self._guesses = _FEWEST_GUESSES

    def aim(self, level: Keys, recent: Keys) -> None:
        """Every other time as the counters have drifted since the last, and else along one."""
        moved = {s: int(s.digits(level)[0] - s.digits(self._landmark)[0]) for s in self.counters}
        if (common := math.gcd(*moved.values())) and not self._attempts % 2:
            self._direction = {slot: step // common for slot, step in moved.items() if step}
        else:
            self._direction = {self.counters[0]: 1}
            self.counters.rotate(-1)
        self._landmark, self._attempts = level[:1], self._attempts + 1
        self._through, self._guesses = recent, _FEWEST_GUESSES

    def learn(self, reached: int) -> None:
        """Guess more while the guesses are reached."""
        self._guesses = min(max(4 * reached, _FEWEST_GUESSES), _MOST_GUESSES)

    def guess(self, level: Keys) -> Keys:
        """Around both ends of the level."""
        leader, pace = next(iter(self._direction.items()))
        step = np.array(key_of(self._direction.items(), level.shape[1]))
        # Moved to one place along the direction, the states of one line are equal.
        keys = np.concatenate([level, self._through])
        places = leader.digits(keys) // pace
        lines = indexing.hashed((keys - places[:, None] * step).T)
        firsts = np.unique(lines, return_index=True)[1][:_MOST_LINES]
        self._through, reach = keys[firsts], max(self._guesses // len(firsts), 4)
        ends = places[: len(level)].min(), places[: len(level)].max()
        wanted = np.union1d(*(np.arange(end - reach, end + reach) for end in ends))
        moves = wanted - places[firsts, None]
        is_inside = np.ones(moves.shape, dtype=bool)
        for slot, own in self._direction.items():
            digits = slot.digits(self._through)[:, None] + moves * float(own)  # cannot overflow
            is_inside &= (digits >= 0) & (digits < min(slot.size, 2**52))
        guessed: Keys = (self._through[:, None] + moves[:, :, None] * step)[is_inside]
        return guessed
