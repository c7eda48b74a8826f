"""Compiled expressions, which are evaluated for many states at once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.constants import floor
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.types import Indices, Vector
from exactmdp.errors import ExactMDPError
from exactmdp.statespace import functions
from exactmdp.statespace.layout import Keys, Slot, key_of

MACHINE_LIMIT = 2**62
_LARGEST_TABLE, _LARGEST_TABLE_OF_SCALARS = 512, 32


class Frame:
    """Some states, with the values of the terms that have been evaluated on them."""

    def __init__(self, keys: Keys, places: Indices | None = None) -> None:
        self.keys, self.places = keys, places
        """For a subset: its states' places in the whole."""
        self._known: dict[Term, Vector] = {}

    def __len__(self) -> int:
        return len(self.keys)

    def subset(self, places: Indices) -> Frame:
        """For places that ascend."""
        if len(places) == len(self):
            return self
        whole = places if self.places is None else self.places[places]
        return Frame(self.keys.take(places, axis=0), whole)

    def __call__(self, term: Term) -> Vector:
        """The term's values: one for each state, or a single one if it is constant."""
        if (values := self._known.get(term)) is None:
            values = self._known[term] = term.evaluate(self)
        return values

    def full(self, term: Term) -> Vector:
        values = self(term)
        return values if len(values) == len(self.keys) else values.repeat(len(self))


@dataclass(eq=False)  # not frozen, which would double the cost of making one
class Term:
    """Bools are numpy bools; ints are int64 while they are sure to fit; the rest are scalars."""

    type: str
    compute: Callable[[Frame], Vector]
    slots: frozenset[Slot] = frozenset()
    largest: int = MACHINE_LIMIT
    """A bound on the size of an int."""
    may_fail: bool = False
    uses_scalars: bool = False
    by_state: bool = False
    """Whether it depends on the state as a whole, as a label or a probability does."""
    slot: Slot | None = None
    """If it is just a variable."""
    pin: tuple[Slot, int] | None = None
    """If it just requires one digit of a variable."""
    conjuncts: tuple[Term, ...] = ()
    """If it is a conjunction, its parts, none of which is one."""
    ratio: Ratio | None = None
    """If it is a machine integer over a fixed positive denominator."""

    @classmethod
    def derived(
        cls, type: str, compute: Callable[[Frame], Vector], parts: Iterable[Term], **own: Any
    ) -> Term:
        term = cls(type, compute, **own)
        term.largest = min(term.largest, MACHINE_LIMIT)
        for part in parts:
            term.slots |= part.slots
            term.may_fail |= part.may_fail
            term.uses_scalars |= not part.is_machine
            term.by_state |= part.by_state
        return term

    @property
    def parts(self) -> tuple[Term, ...]:
        """The conditions that must all hold for this one to."""
        return self.conjuncts or (self,)

    @property
    def is_machine(self) -> bool:
        return self.type == "bool" or (self.type == "int" and self.largest < MACHINE_LIMIT)

    @property
    def is_constant(self) -> bool:
        return not self.slots and not self.by_state

    @cached_property
    def constant(self) -> Vector:
        return self.compute(Frame(np.zeros((1, 1), dtype=np.int64)))

    @cached_property
    def table(self) -> Vector | None:
        """Its value for each digit of its only variable, if it has few and fails for none.

        A constant's table has one entry.
        """
        if self.by_state or len(self.slots) > 1:
            return None
        try:
            for slot in self.slots:
                if slot.size > (_LARGEST_TABLE_OF_SCALARS if self.uses_scalars else _LARGEST_TABLE):
                    return None
                return Frame(slot.every_digit).full(self)
            return self.constant
        except ExactMDPError:
            return None

    def evaluate(self, frame: Frame) -> Vector:
        if not self.slots and not self.by_state:
            return self.constant
        if (not self.uses_scalars and self.is_machine) or self.by_state or len(frame) < 8:
            return self.compute(frame)
        # Scalars are slow, so they are computed once for each setting of the variables used.
        settings, codes = self.settings(frame)
        if 4 * len(settings) > len(frame):  # a new frame would forget the parts that terms share
            return self.compute(frame)
        values = self.compute(Frame(settings))
        return values[codes] if len(values) == len(settings) else values.repeat(len(frame))

    def mask(self, frame: Frame) -> list[int]:
        """The bits of a key that it reads."""
        return key_of(((slot, slot.mask) for slot in self.slots), frame.keys.shape[1])

    def settings(self, frame: Frame) -> tuple[Keys, Indices]:
        """The different settings of its variables in the frame, and each state's among them."""
        keys = frame.keys & self.mask(frame)
        firsts, codes = indexing.distinct_rows(keys.T)
        return keys[firsts], codes


type Ratio = tuple[Term, int]


def literal(value: Scalar | bool, type: str) -> Term:
    if isinstance(value, bool):
        return Term("bool", lambda _: np.array([value]))
    if type == "int" and abs(whole := int(floor(functions.number(value)))) < MACHINE_LIMIT:
        return Term("int", lambda _: np.array([whole], dtype=np.int64), largest=abs(whole))
    return Term(type, lambda _: vectors.vector([value]))


def as_scalars(values: Vector) -> Vector:
    return values if values.dtype == object else vectors.vector(map(fmpq, values.tolist()))
