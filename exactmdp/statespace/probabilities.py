"""The probabilities of the updates of enabled commands, as codes."""

from functools import partial

import numpy as np

from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.types import Indices, Mask
from exactmdp.errors import ExactMDPError
from exactmdp.model.distributions import Reader
from exactmdp.model.rates import read_rates
from exactmdp.statespace.layout import Keys, Slot, state_names
from exactmdp.statespace.scalar_table import ScalarTable
from exactmdp.statespace.syntax import refusal, where
from exactmdp.statespace.system import CompiledCommand
from exactmdp.statespace.terms import Frame, Term


def is_positive(probability: Term, frame: Frame) -> Mask:
    """Where it is not 0. A fraction's numerator shows that without any scalar being made."""
    return vectors.nonzero(frame.full(probability.ratio[0] if probability.ratio else probability))


class Probabilities:
    """With a `reader`, each distribution is checked when its command is first enabled."""

    def __init__(
        self,
        commands: list[CompiledCommand],
        slots: list[Slot],
        table: ScalarTable,
        reader: Reader | None,
        are_rates: bool = False,
    ) -> None:
        self._are_rates = are_rates
        self._commands, self._slots, self._table, self._reader = commands, slots, table, reader
        self._starts = indexing.starts_of([len(command.probabilities) for command in commands])
        self.widest = int(indexing.lengths(self._starts).max(initial=0))
        self._varying = np.array(
            [not all(term.is_constant for term in command.probabilities) for command in commands],
            dtype=bool,
        )
        self._unread = ~self._varying
        self._fixed = np.zeros(self._starts[-1], dtype=np.intp)
        self._sound: set[tuple[int, ...]] = set()
        self._mended: dict[tuple[CompiledCommand, tuple[int, ...]], list[int]] = {}

    def count(self, commands: Indices) -> int:
        return int((self._starts[commands + 1] - self._starts[commands]).sum())

    def of(self, keys: Keys, commands: Indices) -> tuple[Indices, Indices, Indices]:
        """For each update of the commands: its command's place, its number, and its probability."""
        if len(unread := self._unread[commands].nonzero()[0]):
            numbers, firsts = np.unique(commands[unread], return_index=True)
            self._fixed[indexing.gather(self._starts, numbers)[0]] = [
                code
                for number, place in zip(numbers.tolist(), unread[firsts].tolist())
                for code in self._constant_row(self._commands[number], keys[place])
            ]
            self._unread[numbers] = False  # only now, as the search outlives an error in a guess
        updates, starts = indexing.gather(self._starts, commands)
        codes = self._fixed[updates]
        for number, places in indexing.by_code(commands, self._varying[commands]):
            rows = self._varying_rows(self._commands[number], Frame(keys.take(places, axis=0)))
            codes[starts[places, None] + np.arange(rows.shape[1])] = rows
        return indexing.owners(starts), updates, codes

    def _constant_row(self, command: CompiledCommand, key: Keys) -> list[int]:
        return self._checked(command, list(map(self._table.constant, command.probabilities)), key)

    def _varying_rows(self, command: CompiledCommand, frame: Frame) -> Indices:
        if self._reader is None:  # then all that matters is which are 0
            return np.array([self._rough_codes(term, frame) for term in command.probabilities]).T
        columns = np.array([self._table.codes(term, frame) for term in command.probabilities])
        firsts, kinds = indexing.distinct_rows(columns)
        rows = [
            self._checked(command, columns[:, i].tolist(), frame.keys[i]) for i in firsts.tolist()
        ]
        result: Indices = np.array(rows)[kinds]
        return result

    def _rough_codes(self, term: Term, frame: Frame) -> Indices:
        return is_positive(term, frame) if term.ratio else self._table.codes(term, frame)

    def _checked(self, command: CompiledCommand, codes: list[int], key: Keys) -> list[int]:
        if self._reader is None or (row := tuple(codes)) in self._sound:
            return codes
        if (command, row) in self._mended:
            return self._mended[command, row]
        written = [text or self._table.values[code] for text, code in zip(command.written, codes)]
        updates = [f"update {number}" for number in range(1, len(codes) + 1)]
        try:
            if self._are_rates:
                values = read_rates(self._reader, written, updates, None, "")
            else:
                values = self._reader.distribution(written, updates, partial(where, command.line))
        except ExactMDPError as error:
            state = state_names(self._slots, key[None])[0]
            raise refusal(command.line, f"in state {state}, {error}") from None
        if (read := [self._table.code(value) for value in values]) == codes:
            self._sound.add(row)
        else:
            self._mended[command, row] = read
        return read
