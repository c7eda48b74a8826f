"""The probabilities of the updates of enabled commands, as codes."""

from __future__ import annotations

import numpy as np

from exactmdp.algebra import indexing
from exactmdp.algebra.arrays import Indices
from exactmdp.errors import ExactMDPError
from exactmdp.model.distributions import Reader
from exactmdp.prism.coding import ScalarTable
from exactmdp.prism.layout import Keys, Slot, state_names
from exactmdp.prism.syntax import refusal
from exactmdp.prism.system import Rule
from exactmdp.prism.terms import Frame


class Chances:
    """With a `reader`, each distribution is checked when its command is first enabled."""

    def __init__(
        self, rules: list[Rule], slots: list[Slot], table: ScalarTable, reader: Reader | None
    ) -> None:
        self._rules, self._slots, self._table, self._reader = rules, slots, table, reader
        self._starts = indexing.starts_of([len(rule.probabilities) for rule in rules])
        self._varying = np.array(
            [not all(term.is_constant for term in rule.probabilities) for rule in rules], dtype=bool
        )
        self._unread = ~self._varying
        self._fixed = np.zeros(self._starts[-1], dtype=np.intp)
        self._sound: set[tuple[int, ...]] = set()
        self._mended: dict[tuple[Rule, tuple[int, ...]], list[int]] = {}

    def count(self, rules: Indices) -> int:
        return int((self._starts[rules + 1] - self._starts[rules]).sum())

    def of(self, keys: Keys, rules: Indices) -> tuple[Indices, Indices, Indices]:
        """For every update of the rules: its rule's place, its number, and its probability."""
        if len(unread := self._unread[rules].nonzero()[0]):
            numbers, firsts = np.unique(rules[unread], return_index=True)
            self._fixed[indexing.gather(self._starts, numbers)[0]] = [
                code
                for number, place in zip(numbers.tolist(), unread[firsts].tolist())
                for code in self._constant_row(self._rules[number], keys[place])
            ]
            self._unread[numbers] = False  # only now, as the search outlives an error in a guess
        updates, starts = indexing.gather(self._starts, rules)
        codes = self._fixed[updates]
        for number, places in indexing.by_code(rules, self._varying[rules]):
            rows = self._varying_rows(self._rules[number], Frame(keys.take(places, axis=0)))
            codes[starts[places, None] + np.arange(rows.shape[1])] = rows
        return indexing.owners(starts), updates, codes

    def _constant_row(self, rule: Rule, key: Keys) -> list[int]:
        return self._checked(rule, list(map(self._table.constant, rule.probabilities)), key)

    def _varying_rows(self, rule: Rule, frame: Frame) -> Indices:
        columns = np.array([self._table.codes(term, frame) for term in rule.probabilities])
        if self._reader is None:
            return columns.T
        firsts, kinds = indexing.distinct_rows(columns)
        rows = [self._checked(rule, columns[:, i].tolist(), frame.keys[i]) for i in firsts.tolist()]
        result: Indices = np.array(rows)[kinds]
        return result

    def _checked(self, rule: Rule, codes: list[int], key: Keys) -> list[int]:
        if self._reader is None or (row := tuple(codes)) in self._sound:
            return codes
        if (rule, row) in self._mended:
            return self._mended[rule, row]
        written = [text or self._table.values[code] for text, code in zip(rule.written, codes)]
        updates = [f"update {number}" for number in range(1, len(codes) + 1)]
        try:
            values = self._reader.distribution(written, updates, lambda: f"line {rule.line}")
        except ExactMDPError as error:
            state = state_names(self._slots, key[None])[0]
            raise refusal(rule.line, f"in state {state}, {error}") from None
        if (read := [self._table.code(value) for value in values]) == codes:
            self._sound.add(row)
        else:
            self._mended[rule, row] = read
        return read
