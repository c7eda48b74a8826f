"""States that a narrow search may reach soon. A wrong guess only costs time.

A scout runs ahead while that is quicker than the search. Once the two have cost as much as trying
every setting of the variables would, that is the guess. Costs are in microseconds, roughly.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from exactmdp.arrays.key_sets import from_integers, to_integers
from exactmdp.statespace.layout import Keys
from exactmdp.statespace.scouting import Scout
from exactmdp.statespace.system import System
from exactmdp.statespace.terms import Term

_LEVEL, _SCOUTED_STATE, _MISS, _SETTING, _KNOWN_STATE = 300, 6, 60, 1, 0.1
_SCOUT, _SCOUTED_COMMAND = 1000, 80
_WIDEST_SCOUTED = _LEVEL // _SCOUTED_STATE
_MOST_COMMANDS, _MOST_SCOUTED = 2000, 2**15
_MOST_SETTINGS, _MOST_BRANCHES = 2**19, 2**21
_MOST_FAILURES = 2


class Guess(NamedTuple):
    keys: Keys
    most_branches: int
    """Unreachable states may have far more than the others, and are then not worth expanding."""


class Guesser:
    def __init__(self, system: System, settled: Term | None) -> None:
        self._system, self._settled = system, settled
        self._commands = [x for _, groups in system.actions for group in groups for x in group]
        settings = math.prod(slot.size for slot in system.slots)
        is_few = settings <= min(_MOST_SETTINGS, system.max_states)
        self._price_of_all = settings * _SETTING if is_few else math.inf
        self._spent = 0.0
        """On narrow levels and on scouting."""
        self._credit = -_SCOUT - _SCOUTED_COMMAND * float(len(self._commands))
        """What scouting may still lose."""
        self._scout: Scout | None = None
        self._known = self._failures = 0

    def around(self, level: Keys, seen: Keys) -> Guess | None:
        if len(level) >= _LEVEL:
            return None
        self._spent += _LEVEL
        if self._price_of_all <= self._spent:
            self._price_of_all = math.inf
            if self._is_quick():
                return Guess(self._system.every_key(), min(8 * int(self._spent), _MOST_BRANCHES))
        is_able = len(self._commands) <= _MOST_COMMANDS and self._failures < _MOST_FAILURES
        if not is_able or len(level) >= _WIDEST_SCOUTED:
            return None
        saving = _LEVEL - len(level) * _SCOUTED_STATE
        self._credit += saving if self._scout is None else saving / 4
        if self._credit < (len(seen) - self._known) * _KNOWN_STATE:
            return None
        return Guess(self._scouted(level, seen), _MOST_BRANCHES)

    def fail(self) -> None:
        """Record that a guess could not be expanded, as when it breaks a variable's range."""
        self._failures += 1

    def _scouted(self, level: Keys, seen: Keys) -> Keys:
        if self._scout is None:
            self._scout = Scout(self._system, self._settled)
            self._credit += _SCOUTED_COMMAND * len(self._commands)  # for its first tables
        scout, found = self._scout, list[int]()
        scout.met.update(to_integers(seen[self._known :]))
        self._known, misses = len(seen), scout.misses
        for keys in scout.levels(to_integers(level)):
            found += keys
            cost = len(keys) * _SCOUTED_STATE + (scout.misses - misses) * _MISS
            self._credit, misses = self._credit + _LEVEL - cost, scout.misses
            self._spent += cost
            is_enough = len(found) > _MOST_SCOUTED or self._spent >= self._price_of_all
            if is_enough or self._credit < 0 or len(keys) > 2 * _WIDEST_SCOUTED:
                break
        self._known += len(found)
        self._credit = min(self._credit - 3 * _LEVEL, 20 * _LEVEL)
        return from_integers(found, self._system.width)

    def _is_quick(self) -> bool:
        """Whether no state can take long. A power of a fraction can, for one."""
        return not any(t.uses_scalars and t.slots for own in self._commands for t in own.terms())
