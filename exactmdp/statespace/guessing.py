"""States that a narrow search may reach soon. A wrong guess only costs time.

A scout runs ahead while that is quicker than the search. Now and then, lines along the counters are
tried, which are quicker still for as long as they hold. Once all that has cost as much as trying
every setting of the variables would, that is the guess. Costs are in microseconds, roughly.
"""

import math
from typing import NamedTuple

import numpy as np

from exactmdp.arrays.key_sets import from_integers, to_integers
from exactmdp.progress import checkpoint
from exactmdp.statespace.layout import Keys
from exactmdp.statespace.lines import Lines
from exactmdp.statespace.scouting import Scout
from exactmdp.statespace.system import System
from exactmdp.statespace.terms import Term

_LEVEL, _SETTING = 300, 1
"""What the search pays for a level, and for each state in it."""
_SCOUT, _SCOUTED_COMMAND, _KNOWN_STATE = 2200, 8, 0.1
"""What a scout costs to make, and to tell of a state that was seen without it."""
_SCOUTED_STATE, _MISS = 6, 120
"""What it pays for a state, and for filling a block of a table."""
_WIDEST_SCOUTED = _LEVEL // _SCOUTED_STATE
_MOST_COMMANDS, _MOST_SCOUTED = 2000, 2**15
_MOST_SETTINGS, _MOST_BRANCHES = 2**19, 2**21
_MOST_FAILURES, _RECENT = 2, 128
_FIRST_TRY, _PAUSE = 6 * _LEVEL, 30 * _LEVEL


class Guess(NamedTuple):
    keys: Keys
    most_branches: int
    """Unreachable states may have far more than the others, and are then not worth expanding."""


class Guesser:
    def __init__(self, system: System, settled: Term | None, initial: Keys) -> None:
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
        self._scouting_cost, self._scouted_count = 2500.0, 100
        """So far. Before any scouting, these stand for a pessimistic estimate."""
        self._known = self._failures = 0
        self._lines, self._recent = Lines(system.slots, initial[:1]), initial[:1]
        self._next_try = _FIRST_TRY if self._lines.counters else math.inf
        self._is_on_lines = False

    def around(self, level: Keys, seen: Keys) -> Guess | None:
        """For a level that holds all the states seen but not yet expanded."""
        if len(level) * _SETTING >= _LEVEL:
            return None
        self._spent += _LEVEL
        if self._price_of_all <= self._spent:
            self._price_of_all = math.inf
            if self._is_quick():
                return Guess(self._system.every_key(), min(8 * int(self._spent), _MOST_BRANCHES))
        if self._next_try <= self._spent and not self._is_on_lines:
            self._is_on_lines = True
            self._lines.aim(level, np.concatenate([self._recent, seen[-_RECENT:]]))
        if self._is_on_lines:
            return Guess(self._lines.guess(level), _MOST_BRANCHES)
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
        if self._is_on_lines:
            self._leave_lines()
        else:
            self._failures += 1

    def learn(self, level: Keys, guessed: int, reached: int) -> None:
        """Record how many of the last guess's new states the level led to."""
        if not self._is_on_lines:
            self._credit -= min((guessed - reached) * _SCOUTED_STATE, self._spent / 4)
            return
        self._lines.learn(reached)
        otherwise = min(_LEVEL / len(level), self._scouting_cost / self._scouted_count)
        if 2 * _LEVEL + guessed * _SETTING > reached * otherwise:
            self._leave_lines()

    def _leave_lines(self) -> None:
        """They are tried again soon if the scout has proved no better than the search."""
        is_alone = self._scout is not None and self._credit < 0
        pause = self._spent / 8 + _LEVEL if is_alone else self._spent + _PAUSE
        self._is_on_lines, self._next_try = False, self._spent + pause

    def _scouted(self, level: Keys, seen: Keys) -> Keys:
        if self._scout is None:
            self._scout = Scout(self._system, self._settled)
        scout, found = self._scout, list[int]()
        scout.met.update(to_integers(seen[self._known :]))
        self._known, misses = len(seen), scout.misses
        deadline = min(self._price_of_all, self._next_try)
        for keys in scout.levels(to_integers(level)):
            checkpoint()
            found += keys
            cost = len(keys) * _SCOUTED_STATE + (scout.misses - misses) * _MISS
            self._credit, misses = self._credit + _LEVEL - cost, scout.misses
            self._spent += cost
            self._scouting_cost += cost
            is_enough = len(found) > _MOST_SCOUTED or self._spent >= deadline
            if is_enough or self._credit < 0 or len(keys) > 2 * _WIDEST_SCOUTED:
                break
        self._known += len(found)
        self._scouted_count += len(found)
        if self._credit < 0 and self._lines.counters:
            self._next_try = min(self._next_try, self._spent)
        self._credit = min(self._credit - 3 * _LEVEL, 20 * _LEVEL)
        guessed = from_integers(found, self._system.width)
        self._recent = guessed[-_RECENT:]
        return guessed

    def _is_quick(self) -> bool:
        """Whether no state can take long. A power of a fraction can, for one."""
        return not any(t.uses_scalars and t.slots for own in self._commands for t in own.terms())
