"""The rewards of states and of choices under one reward structure, as codes of scalars."""

import operator
from collections.abc import Sequence

import numpy as np

from exactmdp.arrays import indexing
from exactmdp.arrays.types import Indices
from exactmdp.errors import unknown_name
from exactmdp.statespace.guards import Guards
from exactmdp.statespace.layout import Keys, Slot
from exactmdp.statespace.scalar_table import ScalarTable
from exactmdp.statespace.successors import Choices
from exactmdp.statespace.syntax import ANY_ACTION, RewardItem, Update, refusal
from exactmdp.statespace.system import System
from exactmdp.statespace.terms import Frame, Term


class RewardEvaluator:
    def __init__(self, system: System, table: ScalarTable, items: Sequence[RewardItem]) -> None:
        self._table = table
        self._labels = dict.fromkeys(["", *(label for label, _ in system.actions)])
        self._items: list[tuple[str | None, Term, Term]] = []
        self._by_update = {x.update: system.scope.numeric(x.value) for x in items if x.update}
        for item in (item for item in items if item.update is None):
            guard = system.scope.condition(item.guard)
            if item.action not in (None, ANY_ACTION, *self._labels):
                known = self._labels.keys() - {""}
                raise refusal(item.guard.line, unknown_name("action", item.action, known))
            self._items.append((item.action, guard, system.scope.numeric(item.value)))

    def of_states(self, keys: Keys) -> Indices:
        own = [(guard.parts, amount) for action, guard, amount in self._items if action is None]
        return self._totals(keys, own)

    def of_choices(self, keys: Keys, labels: Sequence[str | None], kinds: Indices) -> Indices:
        """For each choice: its state's key, and the place of its action among the labels."""
        # As one more variable, the action is looked up like any other part of a guard.
        slot = Slot("", False, 0, len(self._labels) + 1, None, word=keys.shape[1])
        digits = {label: digit for digit, label in enumerate([None, *self._labels])}
        tests = {label: _having(slot, digit) for label, digit in digits.items()}
        tests[ANY_ACTION] = Term("bool", lambda f: slot.digits(f.keys) > 0, frozenset([slot]))
        taken = np.array([digits[label] for label in labels], dtype=np.int64)[kinds]
        own = [
            ((tests[action], *guard.parts), amount)
            for action, guard, amount in self._items
            if action is not None
        ]
        return self._totals(np.column_stack([keys, taken]), own)

    def of_updates(self, keys: Keys, choices: Choices, updates: Sequence[Update]) -> Indices | None:
        """By branch, if any item is paid on an update."""
        if not self._by_update:
            return None
        places = {update: place for place, update in enumerate(self._by_update)}
        numbers = np.array([*(places.get(update, -1) for update in updates), -1])[choices.updates]
        sources, result = (
            choices.states.repeat(choices.counts),
            np.zeros(len(numbers), dtype=np.intp),
        )
        for column in numbers.T:
            paid = np.flatnonzero(column >= 0)
            codes = self._amounts(keys[sources[paid]], column[paid], [*self._by_update.values()])
            result[paid] = self._table.combined(operator.add, result[paid], codes)
        return result

    def _totals(self, keys: Keys, items: list[tuple[tuple[Term, ...], Term]]) -> Indices:
        result = np.zeros(len(keys), dtype=np.intp)
        guards, amounts = Guards([parts for parts, _ in items]), [amount for _, amount in items]
        for begin, own, places, numbers in guards.holding(keys) if items else ():
            codes = self._amounts(own.take(places, axis=0), numbers, amounts)
            for _, pairs in indexing.by_code(indexing.places_in_runs(places), codes > 0):
                states = begin + places[pairs]
                result[states] = self._table.combined(operator.add, result[states], codes[pairs])
        return result

    def _amounts(self, keys: Keys, numbers: Indices, amounts: list[Term]) -> Indices:
        used, ranks = indexing.ranked(numbers)
        terms = [amounts[number] for number in used.tolist()]
        fixed = [self._table.constant(term) if term.is_constant else -1 for term in terms]
        codes = np.array(fixed, dtype=np.intp)[ranks]
        for rank, places in indexing.by_code(ranks, codes < 0):
            codes[places] = self._table.codes(terms[rank], Frame(keys.take(places, axis=0)))
        return codes


def _having(slot: Slot, digit: int) -> Term:
    return Term(
        "bool", lambda f: slot.digits(f.keys) == digit, frozenset([slot]), pin=(slot, digit)
    )
