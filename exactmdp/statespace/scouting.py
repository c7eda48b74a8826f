"""Running ahead of a narrow search, a state at a time. It only proposes: the search confirms.

Here a key is one Python integer. Guards and updates are looked up by the bits that they read, in
tables which their compiled terms fill a block at a time.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import product
from typing import NamedTuple

from exactmdp.arrays import vectors
from exactmdp.arrays.key_sets import from_integers, to_integers
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError
from exactmdp.statespace.layout import Slot
from exactmdp.statespace.probabilities import is_positive
from exactmdp.statespace.system import CompiledCommand, System
from exactmdp.statespace.terms import Frame, Term
from exactmdp.statespace.updates import digits_of

_BLOCK_BITS, _BLOCK_BITS_OF_SCALARS, _PACKED_BITS = 9, 2, 7
_LARGEST_TABLE = 2**16
_MOST_BRANCHES = 1024


class _Table(dict[int, int]):
    """A function of some terms, by the bits of their variables. It is `failed` where they fail."""

    def __init__(
        self, scout: Scout, terms: Sequence[Term], compute: Callable[[Frame], Vector], failed: int
    ) -> None:
        self._scout, self._compute, self._failed = scout, compute, failed
        self._slots = sorted({slot for term in terms for slot in term.slots}, key=_position)
        self.mask = _mask(self._slots)
        is_slow = any(term.uses_scalars for term in terms)
        self._varied = _low_bits(self._slots, _BLOCK_BITS_OF_SCALARS if is_slow else _BLOCK_BITS)

    def __missing__(self, setting: int) -> int:
        self._scout.misses += bool(self)  # the first block is part of making the scout
        if len(self) > _LARGEST_TABLE:
            self.clear()
        # A neighbour may fail where this setting does not.
        for varied in (self._varied, []):
            keys = from_integers([setting & ~_mask(varied)], self._scout.width)
            for slot, part in zip(self._slots, varied):
                room = max(slot.size - int(slot.digits(keys)[0]), 1)
                keys = replace(part, size=min(part.size, room)).varied(keys)
            try:
                self.update(zip(to_integers(keys), self._compute(Frame(keys)).tolist()))
            except ExactMDPError:
                continue
            break
        return self.setdefault(setting, self._failed)


class _Branch(NamedTuple):
    """It leads to `key & kept | added`, plus an amount from each table; nowhere if that is < 0."""

    kept: int
    added: int
    tables: tuple[tuple[int, _Table], ...]


class Scout:
    def __init__(self, system: System, settled: Term | None) -> None:
        self.width, self.misses = system.width, 0
        self.met: set[int] = set()
        self._nowhere = -1 << 64 * system.width + 32
        self._actions = [groups for _, groups in system.actions]
        commands = [own for groups in self._actions for group in groups for own in group]
        self._bits = {command: 2 << place for place, command in enumerate(commands)}
        """Bit 0 says that the state is settled."""
        guards = {bit: command.guard for command, bit in self._bits.items()}
        users: dict[Term, int] = {}
        for bit, guard in (guards | ({} if settled is None else {1: settled})).items():
            for part in guard.parts:
                users[part] = users.get(part, 0) | bit
        self._everything = sum(guards) + (settled is not None)
        safe = (self._test(own, users) for own in _packed(x for x in users if not x.may_fail))
        self._guards = [(table.mask, table) for table in safe]
        self._shielded = [(bits, self._test([x], users)) for x, bits in users.items() if x.may_fail]
        self._amounts = cache(self._amounts_of)
        self._of_command = cache(self._updates)
        self._of_action = cache(self._synchronised)
        self._masks = [
            sum(self._bits[own] for group in groups for own in group) for groups in self._actions
        ]
        self._branches = cache(self._branches_of)

    def levels(self, level: list[int]) -> Iterator[list[int]]:
        """The states not yet met that are one step further, and so on."""
        met, guards, everything, branches = self.met, self._guards, self._everything, self._branches
        while level:
            keys, level = level, []
            for key in keys:
                enabled = everything
                for mask, table in guards:
                    enabled &= table[key & mask]
                for bits, table in self._shielded:
                    if enabled & bits:
                        enabled &= table[key & table.mask]
                for kept, added, tables in branches(enabled):
                    target = key & kept | added
                    for mask, table in tables:
                        target += table[key & mask]
                    if target not in met and target >= 0:
                        met.add(target)
                        level.append(target)
            yield level

    def _test(self, parts: list[Term], users: dict[Term, int]) -> _Table:
        """A table of the commands that these parts of guards let pass."""

        def passing(frame: Frame) -> Vector:
            result = vectors.filled(len(frame), -1)
            for part in parts:
                result[~frame.full(part)] &= vectors.filled(1, ~users[part])
            return result

        return _Table(self, parts, passing, ~users[parts[0]])

    def _branches_of(self, enabled: int) -> list[_Branch]:
        owned = () if enabled & 1 else enumerate(self._masks)
        return [
            branch
            for action, mask in owned
            if enabled & mask
            for branch in self._of_action(action, enabled & mask)
        ]

    def _synchronised(self, action: int, enabled: int) -> list[_Branch]:
        by_module = [
            [x for own in group if enabled & self._bits[own] for x in self._of_command(own)]
            for group in self._actions[action]
        ]
        if math.prod(map(len, by_module)) > _MOST_BRANCHES:
            return []
        joined = (zip(*parts) for parts in product(*by_module))
        return [
            _Branch(reduce(operator.and_, kept), sum(added), sum(tables, ()))
            for kept, added, tables in joined
            if sum(~own for own in kept) == ~reduce(operator.and_, kept)  # or two set one variable
        ]

    def _updates(self, command: CompiledCommand) -> list[_Branch]:
        result = []
        for probability, assignments in zip(command.probabilities, command.assignments):
            amounts = [self._amounts(*own) for own in [(None, probability), *assignments]]
            if (added := sum(own for own in amounts if isinstance(own, int))) >= 0:
                varying = tuple((own.mask, own) for own in amounts if isinstance(own, _Table))
                result.append(_Branch(~_mask(slot for slot, _ in assignments), added, varying))
        return result

    def _amounts_of(self, slot: Slot | None, term: Term) -> _Table | int:
        """What an assignment adds to a key. Without a slot, the term is a probability."""
        if term.is_constant and term.table is not None:
            if slot is None:
                return 0 if term.table[0] else self._nowhere
            digit = int(digits_of(slot, term.table)[0])
            return digit << _position(slot) if 0 <= digit < slot.size else self._nowhere

        def amounts(frame: Frame) -> Vector:
            if slot is None:
                result, is_made = vectors.filled(len(frame), 0), is_positive(term, frame)
            else:
                digits = digits_of(slot, frame.full(term))
                result = digits.astype(object) << _position(slot)
                is_made = (digits >= 0) & (digits < slot.size)
            result[~is_made] = self._nowhere
            return result

        cheap = term.ratio[0] if slot is None and term.ratio else term
        return _Table(self, [cheap], amounts, self._nowhere)


def _packed(parts: Iterable[Term]) -> Iterable[list[Term]]:
    """In groups that read the same variables, or few bits in all."""
    groups: dict[int, list[Term]] = {}
    for part in parts:
        groups.setdefault(_mask(part.slots), []).append(part)
    packs: list[tuple[int, list[Term]]] = []
    for mask, own in sorted(groups.items(), key=lambda group: group[0]):
        if packs and (packs[-1][0] | mask).bit_count() <= _PACKED_BITS:
            mask, own = mask | packs[-1][0], own + packs.pop()[1]
        packs.append((mask, own))
    return (own for _, own in packs)


def _position(slot: Slot) -> int:
    return 64 * slot.word + slot.shift


def _mask(slots: Iterable[Slot]) -> int:
    return sum(slot.mask << _position(slot) for slot in slots)


def _low_bits(slots: list[Slot], total: int) -> list[Slot]:
    """The lowest bits of each slot, in even shares of the total."""
    shares = {}
    for done, slot in enumerate(sorted(slots, key=lambda slot: slot.bits)):
        shares[slot] = min(slot.bits, total // (len(slots) - done))
        total -= shares[slot]
    return [replace(slot, size=1 << shares[slot]) for slot in slots]
