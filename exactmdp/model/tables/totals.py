"""Rows and columns of totals, which are told from states by their names and by adding up."""

import math
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from exactmdp.errors import ExactMDPError, listed
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.tables.cells import Estimates, TableOptions, is_near
from exactmdp.model.tables.headings import REMARKS, TOTALS, column_key


def drop_totals(draft: Draft, columns: Collection[str], options: TableOptions) -> set[str]:
    """Take them out, with a note, and give the names of the columns among them."""
    table = _Amounts(draft, options)
    if not draft.table or (not options.counts and table.is_stochastic(draft.table, ())):
        dropped = []
    else:
        dropped = [
            name for name in columns if name not in options.terminal and table.is_spare(name)
        ]
    states = list(draft.table)
    unentered = [state for state in states if state in dropped or state not in columns]
    rows = [s for s in unentered if s in dropped or _is_named_total(s) or table.is_sum(s, dropped)]
    if rows and rows[-1] != states[0]:  # what follows the totals is a footer too
        rows += [state for state in states[states.index(rows[-1]) + 1 :] if state not in columns]
    for name in columns if options.counts else ():
        if column_key(name) in TOTALS - {"all"} and draft.table.get(name) and name not in dropped:
            raise ExactMDPError(
                f"{name!r} looks like totals, but they do not add up; correct or remove them, or "
                "rename the state"
            )
    for state in rows:
        del draft.table[state]
    for choice in draft.choices() if dropped else ():
        choice.keep([target not in dropped for target in choice.targets])
    for kind, names in ("row", rows), ("column", dropped):
        if names:
            draft.notes.append(
                f"The {kind} {listed(map(repr, names))} holds no state and is not used."
            )
    return set(dropped)


def _is_named_total(name: str) -> bool:
    return column_key(name) in TOTALS - {"all"} or bool(re.search(r"(?i)\btotals?$", name))


class _Amounts:
    def __init__(self, draft: Draft, options: TableOptions) -> None:
        self._table, self._counts = draft.table, options.counts
        self._estimates = Estimates(options.values)

    @cached_property
    def _grand_total(self) -> float:
        return sum(self._rest(choice, ()) for choice in self._choices(self._table))

    def _row(self, choice: Choice) -> dict[str, float]:
        row: dict[str, float] = {}
        for target, weight in zip(choice.targets, choice.probabilities):
            row[target] = row.get(target, 0) + self._estimates.of(weight)
        return row

    def _choices(self, states: Collection[str]) -> Iterator[Choice]:
        return (choice for state in states for choice in self._table[state].values())

    def _rest(self, choice: Choice, without: Collection[str]) -> float:
        pairs = zip(choice.targets, choice.probabilities)
        return float(self._estimates.total(x for target, x in pairs if target not in without))

    def _agree(self, first: float, second: float) -> bool:
        is_whole = self._counts and first.is_integer() and second.is_integer()
        return first == second if is_whole else is_near(first, second)

    def is_stochastic(self, states: Collection[str], without: Collection[str]) -> bool:
        return any(
            all(is_near(self._rest(choice, without), whole) for choice in self._choices(states))
            for whole in (1, 100)
        )

    def is_spare(self, name: str) -> bool:
        """Whether a column holds its rows' sums, or is a remark beside whole distributions."""
        is_named = _is_named_total(name) or column_key(name) in TOTALS | REMARKS
        has_row = bool(self._table.get(name))
        if not is_named and len(self._table) < 2 + has_row:
            return False
        if is_named and not self._counts:
            rows = [state for state in self._table if not _is_named_total(state)]
            if self.is_stochastic(rows, [name]):
                return True
        for choice in self._choices(self._table):
            rest = self._rest(choice, [name])
            if not self._agree(self._rest(choice, ()) - rest, rest):
                return False
        return not has_row or is_named or self.is_sum(name, [name])

    def is_sum(self, state: str, without: Collection[str]) -> bool:
        """Whether a row holds the sums of two or more others."""
        own = [self._row(choice) for choice in self._choices([state])]
        if len(own) != 1 or len(self._table) < 3:
            return False
        if not self._agree(amount := float(sum(own[0].values())), self._grand_total - amount):
            return False
        others = [other for other in self._table if other != state]
        rows = [self._row(choice) for choice in self._choices(others)]
        return all(
            self._agree(amount, math.fsum(row.get(target, 0) for row in rows))
            for target, amount in own[0].items()
            if target not in without
        )
