"""The commands that are enabled in many states, where shared actions wait for all their modules.

A group is the commands that one module has for one action. Pairs of a state and a command come in
runs of one state and one group, and a synchronisation is the consecutive runs of all of an
action's groups.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from exactmdp.arrays import indexing
from exactmdp.arrays.types import Indices
from exactmdp.statespace.guards import Guards
from exactmdp.statespace.layout import Keys
from exactmdp.statespace.system import CompiledCommand, System
from exactmdp.statespace.terms import Frame, Term

_MOST_LENT = 3


class Enabled(NamedTuple):
    """The enabled commands of a batch of states, of which `begin` is the first."""

    begin: int
    keys: Keys
    states: Indices
    commands: Indices
    run_starts: Indices
    synchronisation_starts: Indices


class Synchronisations:
    def __init__(self, system: System, settled: Term | None = None) -> None:
        self._settled = settled
        actions = [groups for _, groups in system.actions]
        self.commands = [command for groups in actions for group in groups for command in group]
        sizes = [len(group) for groups in actions for group in groups]
        self._groups = indexing.owners(indexing.starts_of(sizes))
        by_action = indexing.starts_of([len(groups) for groups in actions])
        self._sizes = np.zeros(len(sizes), dtype=np.intp)
        """For an action's first group, the number of its groups; for the others, 0."""
        self._sizes[by_action[:-1]] = np.diff(by_action)
        self._has_shared_actions = len(sizes) > len(actions)
        self._turns = indexing.places_in_runs(indexing.owners(by_action))[self._groups]
        self._guards = Guards([parts for groups in actions for parts in _strengthened(groups)])
        self._unsure_turns = np.unique(self._turns[self._guards.unsure]).tolist()

    def enabled(self, keys: Keys) -> Iterator[Enabled]:
        for begin, own, states, commands in self._guards.candidates(keys):
            if self._settled is not None and (ended := Frame(own).full(self._settled)).any():
                states, commands = states[~ended[states]], commands[~ended[states]]
            found = self._complete(begin, own, states, commands)
            # Module by module, so that a guard which can fail is shielded by those before it.
            for turn in self._unsure_turns:
                begin, own, states, commands, *_ = found
                refuted = self._guards.refuted(own, states, commands, self._turns[commands] == turn)
                if refuted.any():
                    found = self._complete(begin, own, states[~refuted], commands[~refuted])
            yield found

    def _complete(self, begin: int, keys: Keys, states: Indices, commands: Indices) -> Enabled:
        if not self._has_shared_actions:  # then every command is a run and a synchronisation
            alone = np.arange(len(states) + 1)
            return Enabled(begin, keys, states, commands, alone, alone)
        groups = self._groups[commands]
        labels = states * len(self._sizes) + groups
        run_starts = indexing.run_starts(labels)
        labels, sizes = labels[run_starts[:-1]], self._sizes[groups[run_starts[:-1]]]
        # An action's groups have consecutive numbers, so it is enough to look for the last.
        ends = np.arange(len(labels)) + sizes
        complete = labels.take(ends - 1, mode="clip") - labels == sizes - 1
        firsts = (complete & (sizes > 0) & (ends <= len(labels))).nonzero()[0]
        runs, synchronisation_starts = indexing.spans(firsts, sizes[firsts])
        if len(runs) < len(labels):
            pairs, run_starts = indexing.gather(run_starts, runs)
            states, commands = states[pairs], commands[pairs]
        return Enabled(begin, keys, states, commands, run_starts, synchronisation_starts)


def _strengthened(groups: list[list[CompiledCommand]]) -> Iterator[list[Term]]:
    """An action's guards, each with a few parts that all the commands of some group require.

    Otherwise a module that is always ready would be a candidate for each action in each state.
    """
    required = [
        part
        for group in (groups if len(groups) > 1 else [])
        for part in group[0].guard.parts
        if not part.may_fail
        and part.slots
        and all(part in command.guard.parts for command in group)
    ]
    lent = sorted(required, key=lambda part: part.pin is None)[:_MOST_LENT]
    for group in groups:
        for command in group:
            yield list(dict.fromkeys([*command.guard.parts, *lent]))
