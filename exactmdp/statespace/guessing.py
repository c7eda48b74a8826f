"""States that a narrow search may reach soon. A wrong guess only costs time.

A level's states are moved along one counter, or along several that have been seen to move together.
Once the levels have cost as much as trying every setting of the variables would, that is the guess.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from exactmdp.statespace.layout import Keys, Slot, key_of
from exactmdp.statespace.system import System

_LEVEL_COST = 200
"""The fixed cost of a level, in states."""
_SMALLEST_COUNTER = 16
_FEWEST_GUESSES, _MOST_GUESSES = 128, 16_384
_MOST_SETTINGS = 2**19
_MOST_BRANCHES = 2**21
_LONGEST_TRIAL = 32


class Guess(NamedTuple):
    keys: Keys
    most_branches: int
    """Unreachable states may have far more than the others, and are then not worth expanding."""


class Guesser:
    def __init__(self, system: System, initial: Keys) -> None:
        self._system, self._spent = system, 0
        settings = math.prod(slot.size for slot in system.slots)
        self._settings = settings if settings <= min(_MOST_SETTINGS, system.max_states) else None
        """Their number, for as long as trying all of them is an option."""
        wide = (slot for slot in system.slots if slot.size >= _SMALLEST_COUNTER)
        self._counters = sorted(wide, key=lambda slot: -slot.size)
        self._directions = deque({slot: 1} for slot in self._counters)
        self._landmark = initial[:1]
        self._guesses, self._misses, self._failures = _FEWEST_GUESSES, 0, 0
        self._trial = 1
        """For how many levels a direction is tried. Each phase of a cycle needs its own guesses."""

    def around(self, level: Keys) -> Guess | None:
        if len(level) >= _LEVEL_COST:
            return None
        self._spent += _LEVEL_COST
        if self._settings is not None and self._settings <= self._spent:
            self._settings = None
            if self._is_quick():
                return Guess(self._system.every_key(), min(8 * self._spent, _MOST_BRANCHES))
        if not self._directions:
            return None
        count = max(2, self._guesses // len(level))
        return Guess(_along(level, self._directions[0], count), _MOST_BRANCHES)

    def _is_quick(self) -> bool:
        """Whether no state can take long. A power of a fraction can, for one."""
        commands = (
            command for _, groups in self._system.actions for group in groups for command in group
        )
        return not any(t.uses_scalars and t.slots for command in commands for t in command.terms())

    def fail(self) -> None:
        """Record that a guess could not be expanded, as when it breaks a variable's range."""
        self._failures += 1
        if self._failures > 1:
            self._directions.clear()
            self._counters.clear()

    def learn(self, level: Keys, used: int) -> None:
        """Guess more while guesses are used; otherwise less, and in another direction."""
        if 16 * used >= self._guesses:
            self._guesses, self._misses = min(2 * self._guesses, _MOST_GUESSES), 0
            return
        self._guesses, self._misses = max(self._guesses // 2, _FEWEST_GUESSES), self._misses + 1
        if not self._misses % self._trial:
            self._directions.rotate(-1)
        if self._misses >= self._trial * len(self._directions):
            self._misses, self._trial = 0, min(2 * self._trial, _LONGEST_TRIAL)
            self._follow_drift(level[:1])

    def _follow_drift(self, here: Keys) -> None:
        moved = {s: int(s.digits(here)[0] - s.digits(self._landmark)[0]) for s in self._counters}
        self._landmark, common = here, math.gcd(*moved.values())
        if len(joint := {slot: step // common for slot, step in moved.items() if step}) > 1:
            self._directions = deque([joint, *({slot: 1} for slot in self._counters)])


def _along(keys: Keys, direction: dict[Slot, int], count: int) -> Keys:
    """About `count` keys around each, all within the variables' ranges."""
    rooms = []
    for slot, step in direction.items():
        below, above = (digits := slot.digits(keys)), slot.size - 1 - digits
        rooms.append(np.array([below, above] if step > 0 else [above, below]) // abs(step))
    behind, ahead = np.min(rooms, axis=0)
    count = min(count, int((behind + ahead).max()) + 1)
    first = -np.minimum(behind, np.maximum(count // 2, count - 1 - ahead))
    steps = np.minimum(first[:, None] + np.arange(count), ahead[:, None])
    moved: Keys = keys[:, None] + steps[:, :, None] * key_of(direction.items(), keys.shape[1])
    return moved.reshape(-1, keys.shape[1])
