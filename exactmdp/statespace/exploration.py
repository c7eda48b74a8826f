"""The reachable states of a program.

A breadth-first search on arrays pays a fixed cost for each level, which ruins it on models that are
deep and narrow, such as a long queue. So a narrow level is padded with guesses, and the search runs
on through those that turn out to be reachable.
"""

import numpy as np

from exactmdp.arrays import graphs
from exactmdp.arrays.key_sets import KeySet
from exactmdp.errors import ExactMDPError
from exactmdp.progress import checkpoint
from exactmdp.statespace.guessing import Guess, Guesser
from exactmdp.statespace.layout import Keys, OrderedKeys
from exactmdp.statespace.successors import SuccessorGenerator
from exactmdp.statespace.system import too_many_states

_CHUNK = 32_768


def reachable_keys(generator: SuccessorGenerator, initial: Keys) -> OrderedKeys:
    system = generator.system
    seen, guesser, expanded = KeySet(system.width), Guesser(system, generator.settled, initial), 0
    seen.add(initial)
    while expanded < len(seen):
        checkpoint("exploring, states:", len(seen))
        level, targets = seen.keys[expanded : expanded + _CHUNK], None
        expanded += len(level)
        if expanded == len(seen) and (guess := guesser.around(level, seen.keys)):
            unseen = guess._replace(keys=guess.keys[seen.numbers(guess.keys) < 0])
            try:
                passed, targets = _through_guesses(generator, level, unseen)
                expanded += (reached := len(seen.add(passed)))
                guesser.learn(level, len(unseen.keys), reached)
            except ExactMDPError:  # perhaps only in a guess, so the level is done again without
                guesser.fail()
        seen.add(generator.edges(level)[1] if targets is None else targets)
        if len(seen) > system.max_states:
            raise too_many_states(system.max_states)
    return OrderedKeys(seen)


def _through_guesses(generator: SuccessorGenerator, level: Keys, guess: Guess) -> tuple[Keys, Keys]:
    """The states that the level reaches by way of guessed ones, and their other successors."""
    batch = KeySet(level.shape[1])
    batch.add(level)
    batch.add(guess.keys)
    sources, targets = generator.edges(batch.keys, guess.most_branches)
    is_inside = (heads := batch.numbers(targets)) >= 0
    roots = np.arange(len(batch)) < len(level)
    reached = graphs.reachable(sources[is_inside], heads[is_inside], roots)
    return batch.keys[reached], targets[reached[sources] & ~is_inside]
