"""The choices and branches of many states at once, for all commands together.

An update adds an amount to a state's key, so synchronised updates add their amounts and multiply
their probabilities.
"""

import math
import operator
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.types import Indices
from exactmdp.errors import TooLargeError
from exactmdp.model.distributions import Reader
from exactmdp.progress import checkpoint
from exactmdp.statespace.layout import Keys, state_names
from exactmdp.statespace.probabilities import Probabilities
from exactmdp.statespace.scalar_table import ScalarTable
from exactmdp.statespace.synchronisation import Enabled, Synchronisations
from exactmdp.statespace.syntax import refusal
from exactmdp.statespace.system import System
from exactmdp.statespace.terms import Frame, Term
from exactmdp.statespace.updates import Updates

BRANCHES_PER_STATE = 25
_SURELY_FEW = 100_000
DEADLOCK, DEADLOCK_CODE = "(deadlock)", 0


class Choices(NamedTuple):
    """Choices in order of their states, of which each has at least one."""

    states: Indices
    names: Indices
    """Places in `SuccessorGenerator.choice_names`."""
    counts: Indices
    """The number of each choice's branches."""
    targets: Keys
    probabilities: Indices
    """Codes in `SuccessorGenerator.table`."""
    updates: Indices
    """If they are tracked: for each branch, each module's place in `updates`, or -1."""


class _Branches(NamedTuple):
    """The branches of each enabled command, before synchronisation joins them."""

    pairs: Indices
    changes: Keys
    probabilities: Indices
    updates: Indices


class SuccessorGenerator:
    def __init__(self, system: System, settled: Term | None = None) -> None:
        """A state that is `settled` is not left."""
        self.system, self.settled = system, settled
        self._synchronisations = Synchronisations(system, settled)
        items = (item for own in system.program.rewards.values() for item in own)
        is_tracking = system.may_conflict or any(item.update for item in items)
        self._tracked = max([len(groups) for _, groups in system.actions], default=0) * is_tracking
        self._commands = commands = self._synchronisations.commands
        self._updates = Updates(
            [u for command in commands for u in command.assignments], system.width
        )
        self.updates = [update for command in commands for update in command.updates]
        kinds: dict[tuple[str, str | None], int] = {(DEADLOCK, None): DEADLOCK_CODE}
        codes = [
            kinds.setdefault((command.name, command.label), len(kinds)) for command in commands
        ]
        self._names = np.array(codes, dtype=np.intp)
        self.choice_names, self.choice_labels = zip(*kinds)
        self.table, self.reader = ScalarTable(), Reader()
        self._unchecked = Probabilities(commands, system.slots, self.table, None)
        self._checked = Probabilities(
            commands, system.slots, self.table, self.reader, system.program.type == "ctmc"
        )

    def edges(self, keys: Keys, limit: float = math.inf) -> tuple[Indices, Keys]:
        """Each branch's source, ascending, and its target.

        The states may turn out to be unreachable, so an update that leaves a range is just dropped.
        More than `limit` branches are refused.
        """
        batches = (self._edges(enabled, limit) for enabled in self._synchronisations.enabled(keys))
        sources, targets = self._joined(batches, limit)
        return sources, targets

    def choices(self, keys: Keys) -> Choices:
        return Choices(*self._joined(map(self._choices, self._synchronisations.enabled(keys))))

    def _joined(
        self, batches: Iterable[tuple[Indices, ...]], limit: float = math.inf
    ) -> Iterable[Indices]:
        """Joins batches of columns, whose last has an entry for each branch."""
        found, branches = [], 0
        for batch in batches:
            found.append(batch)
            self._check_size(branches := branches + len(batch[-1]), limit)
            if len(found) > 1:
                checkpoint("transitions found:", branches)
        return found[0] if len(found) == 1 else map(np.concatenate, zip(*found))

    def _edges(self, enabled: Enabled, limit: float) -> tuple[Indices, Keys]:
        if len(enabled.commands) * self._unchecked.widest > _SURELY_FEW:
            self._check_size(self._unchecked.count(enabled.commands), limit)
        pairs, changes, *_ = self._branches(enabled, checking=False)
        sources, total = enabled.states[pairs], changes
        for earlier, added in self._joins(enabled, pairs, limit):
            sources = sources[earlier]
            total = total.take(earlier, axis=0) + _with_idle(changes, 0).take(added, axis=0)
        return sources + enabled.begin, enabled.keys.take(sources, axis=0) + total

    def _choices(self, enabled: Enabled) -> Choices:
        keys, (pairs, changes, probabilities, updates) = (
            enabled.keys,
            self._branches(enabled, checking=True),
        )
        ranks = indexing.places_in_runs(indexing.owners(enabled.run_starts))[pairs]
        leaders, choices, total, product = pairs, pairs, changes, probabilities
        changes = _with_idle(changes, 0)
        probabilities = _with_idle(probabilities, 1)
        ranks = _with_idle(ranks, 0)
        parts, updates = np.full((len(pairs), self._tracked), -1), _with_idle(updates, -1)
        parts[:, :1] = updates[:-1, None]
        for place, (earlier, added) in enumerate(self._joins(enabled, pairs), 1):
            leaders, parts = leaders[earlier], parts[earlier]
            parts[:, place : place + 1] = updates[added, None]
            choices = indexing.ranked(choices[earlier] * (ranks.max() + 1) + ranks[added])[1]
            total = total.take(earlier, axis=0) + changes.take(added, axis=0)
            product = self.table.combined(operator.mul, product[earlier], probabilities[added])
        if self.system.may_conflict:
            self._refuse_conflicts(parts, enabled.commands[leaders])
        order, starts = indexing.grouped(choices)
        targets = keys.take(enabled.states[leaders], axis=0) + total
        leaders = leaders[order[starts[:-1]]]
        states, names = enabled.states[leaders], self._names[enabled.commands[leaders]]
        found = Choices(
            states + enabled.begin,
            names,
            indexing.lengths(starts),
            targets.take(order, axis=0),
            product[order],
            parts[order],
        )
        return _with_self_loops(found, enabled, starts)

    def _refuse_conflicts(self, updates: Indices, commands: Indices) -> None:
        written = _with_idle(self._updates.cleared, 0)[updates]
        if (
            clashing := (written.sum(axis=1) != np.bitwise_or.reduce(written, axis=1)).any(axis=1)
        ).any():
            line = self._commands[commands[clashing.argmax()]].line
            raise refusal(
                line, "it sets a variable that an edge which it synchronises with sets too"
            )

    def _branches(self, enabled: Enabled, checking: bool) -> _Branches:
        keys = enabled.keys.take(enabled.states, axis=0)
        source = self._checked if checking else self._unchecked
        pairs, updates, probabilities = source.of(keys, enabled.commands)
        # An update of probability 0 is not made, so it may well be out of range.
        if np.count_nonzero(probabilities) < len(pairs):
            pairs, updates, probabilities = (
                column[probabilities > 0] for column in (pairs, updates, probabilities)
            )
        changes, outside, slot = self._updates.changes(
            Frame(enabled.keys), enabled.states[pairs], updates
        )
        if slot is None:
            return _Branches(pairs, changes, probabilities, updates)
        if checking:
            pair = pairs[outside[0]]
            raise refusal(
                self._commands[enabled.commands[pair]].line,
                f"in state {state_names(self.system.slots, keys[pair][None])[0]}, the update "
                f"takes {slot.name} out of its range {slot.low}..{slot.low + slot.size - 1}",
            )
        inside = ~vectors.marked(len(pairs), outside)
        return _Branches(pairs[inside], changes[inside], probabilities[inside], updates[inside])

    def _joins(
        self, enabled: Enabled, pairs: Indices, limit: float = math.inf
    ) -> Iterator[tuple[Indices, Indices]]:
        """For each further module: which combinations so far are joined to which of its branches.

        At first every branch is a combination. One that has no further module is joined to
        the idle branch, which comes after the last.
        """
        firsts, sizes = (
            enabled.synchronisation_starts[:-1],
            indexing.lengths(enabled.synchronisation_starts),
        )
        idle = len(enabled.run_starts) - 1
        if len(firsts) == idle:
            return
        by_run = _with_idle(pairs.searchsorted(enabled.run_starts), len(pairs) + 1)
        run_sizes = indexing.lengths(by_run)
        if int(run_sizes.max()) ** int(longest := sizes.max()) * len(firsts) > _SURELY_FEW:
            self._check_products(run_sizes[:idle], firsts, limit)
        kept, starts = indexing.gather(by_run, firsts)
        synchronisations = indexing.owners(starts)
        for place in range(1, longest):
            runs = np.where(place < sizes, firsts + place, idle)[synchronisations]
            counts = run_sizes[runs]
            added, starts = indexing.spans(by_run[runs], counts)
            earlier = indexing.owners(starts)
            synchronisations = synchronisations[earlier]
            yield kept[earlier] if place == 1 else earlier, added

    def _check_products(self, counts: Indices, firsts: Indices, limit: float) -> None:
        """Each synchronisation has the product of its modules' counts of branches."""
        with np.errstate(over="ignore", invalid="ignore"):
            products = np.nan_to_num(np.multiply.reduceat(counts.astype(float), firsts))
            self._check_size(products.sum(), limit)
        if products.max() > (most := max(self.system.max_states, 100_000)):
            raise TooLargeError(
                f"one state has more than {most:,} transitions; the limit grows with --max-states "
                "or max_states="
            )

    def _check_size(self, branches: float, limit: float) -> None:
        limit = min(limit, BRANCHES_PER_STATE * max(self.system.max_states, 100_000))
        if branches > limit:
            raise TooLargeError(
                f"the model has more than {limit:,} transitions; the limit grows with --max-states "
                "or max_states="
            )


def _with_self_loops(choices: Choices, enabled: Enabled, starts: Indices) -> Choices:
    """For the states of the batch that have no choice. `starts` are those of the branches."""
    stuck = np.flatnonzero(~vectors.marked(len(enabled.keys), choices.states - enabled.begin))
    if not len(stuck):
        return choices
    places = choices.states.searchsorted(stuck + enabled.begin)
    return Choices(
        np.insert(choices.states, places, stuck + enabled.begin),
        np.insert(choices.names, places, DEADLOCK_CODE),
        np.insert(choices.counts, places, 1),
        np.insert(choices.targets, starts[places], enabled.keys[stuck], axis=0),
        np.insert(choices.probabilities, starts[places], 1),
        np.insert(choices.updates, starts[places], -1, axis=0),
    )


def _with_idle(column: Indices, value: int) -> Indices:
    return np.concatenate([column, np.full((1, *column.shape[1:]), value)])
