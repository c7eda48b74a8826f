"""The reachable states of a program.

A breadth-first search on arrays pays a fixed cost for each level, which ruins it on models that are
deep and narrow, such as a long queue. So a narrow level is padded with guesses, and the search runs
on through those that turn out to be reachable.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from exactmdp.arrays import indexing
from exactmdp.errors import ExactMDPError
from exactmdp.progress import checkpoint
from exactmdp.statespace.guessing import Guess, Guesser
from exactmdp.statespace.layout import Keys, from_hashable, in_order, to_hashable
from exactmdp.statespace.successors import SuccessorGenerator
from exactmdp.statespace.system import too_many_states

_CHUNK = 32_768
_MOST_UNUSED_GUESSES = 300_000


def reachable_keys(generator: SuccessorGenerator, initial: Keys) -> Keys:
    search, system = _Search(generator, initial), generator.system
    while search.frontier:
        checkpoint("exploring, states:", len(search.seen))
        search.advance()
        if len(search.seen) > system.max_states:
            raise too_many_states(system.max_states)
    return in_order(from_hashable(search.seen, system.width))


class _Search:
    def __init__(self, generator: SuccessorGenerator, initial: Keys) -> None:
        self.generator, self.width = generator, generator.system.width
        self.frontier = to_hashable(initial)
        self.seen = set(self.frontier)
        self.ahead: dict[Any, list[Any]] = {}
        """The successors of guessed states."""
        self.guesser = Guesser(generator.system, initial)

    def advance(self) -> None:
        level = self.frontier[-_CHUNK:]
        del self.frontier[-_CHUNK:]
        keys = from_hashable(level, self.width)
        if (guess := self.guesser.around(keys)) is not None and self._expand(level, guess):
            found = [target for key in level for target in self.ahead.pop(key)]
            before = len(self.ahead)
            self._follow(found)
            self.guesser.learn(keys, before - len(self.ahead))
        else:
            fresh = set(to_hashable(self.generator.edges(keys)[1])) - self.seen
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

    def _expand(self, level: list[Any], guess: Guess) -> bool:
        if len(self.ahead) > _MOST_UNUSED_GUESSES:
            self.ahead.clear()
        batch = level + list((set(to_hashable(guess.keys)) - self.seen).difference(self.ahead))
        try:
            sources, targets = self.generator.edges(
                from_hashable(batch, self.width), guess.most_branches
            )
        except ExactMDPError:  # perhaps only in a guess, so the level is done again without
            self.guesser.fail()
            return False
        ordered = to_hashable(targets)
        ends = indexing.starts_of(np.bincount(sources, minlength=len(batch))).tolist()
        self.ahead.update(zip(batch, map(ordered.__getitem__, map(slice, ends, ends[1:]))))
        return True
