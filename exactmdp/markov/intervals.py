"""Probabilities that are known only to lie in intervals, and from which nature picks.

A kernel holds such a probability as the formula low + (high - low) u, where u is a name that no
user can write. So substitution, rewards and files need know nothing of intervals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactmdp.algebra.constants import is_number, known_sign, sign_of
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.scalars import RationalFunction, Scalar, substituted, variable
from exactmdp.algebra.simplification import simplified
from exactmdp.algebra.text.printing import short_text
from exactmdp.arrays import vectors
from exactmdp.arrays.comparisons import signs
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Mask, Vector
from exactmdp.errors import ExactMDPError

ANYWHERE = "[interval]"
"""The name u, which runs from 0 to 1 afresh in each probability."""


def interval(low: Scalar, high: Scalar) -> Scalar:
    return low + (high - low) * variable(ANYWHERE)


def is_interval(value: object) -> bool:
    return isinstance(value, RationalFunction) and ANYWHERE in value.names


def ends_of(value: Scalar) -> tuple[Scalar, Scalar]:
    """Both are the value itself, unless it is an interval."""
    return substituted(value, {ANYWHERE: ZERO}), substituted(value, {ANYWHERE: ONE})


@dataclass(frozen=True, eq=False)
class Intervals:
    """The ends for each branch. Each row may be any distribution between them."""

    lows: Sparse
    highs: Vector

    @classmethod
    def of(cls, transitions: Sparse) -> Intervals:
        table, codes = vectors.distinct(transitions.entries)
        ends = [*map(ends_of, table)]
        lows, highs = (vectors.vector(own[side] for own in ends)[codes] for side in (0, 1))
        return cls(transitions.with_entries(lows), highs)

    @cached_property
    def widths(self) -> Vector:
        result: Vector = self.highs - self.lows.entries
        return result

    @cached_property
    def slack(self) -> Vector:
        """For each row, the probability that the lower ends leave to be handed out."""
        return np.asarray(ONE - self.lows.row_sums(self.lows.entries))

    @cached_property
    def room(self) -> Vector:
        """For each row, the most that could be handed out."""
        return self.lows.row_sums(self.widths)

    @cached_property
    def is_open(self) -> Mask:
        """The branches of which nature has a choice."""
        result: Mask = vectors.nonzero(self.widths) & vectors.nonzero(self.slack)[self.lows.rows]
        return result

    def may_vanish(self, domain: Domain) -> Mask:
        """The branches that nature can remove, or may be able to somewhere in the domain."""

        def is_enough(spare: Scalar) -> bool:
            return (sign_of(spare) if is_number(spare) else domain.sign_of(spare)) >= 0

        result: Mask = self.is_open & ~vectors.nonzero(self.lows.entries)
        spare = (self.room - self.slack)[self.lows.rows[result]] - self.widths[result]
        result[result] = vectors.mapped(is_enough, spare, bool)
        return result

    def central(self) -> Vector:
        """A distribution for each row, in which every branch that can occur does."""
        shares = vectors.vector(room and slack / room for slack, room in zip(self.slack, self.room))
        result: Vector = self.lows.entries + self.widths * shares[self.lows.rows]
        return result

    def can_keep_within(self, states: Mask) -> Mask:
        """The rows that nature can keep from leading anywhere else. The ends must be numbers."""
        lows = self.lows
        leaving = ~states[lows.columns]
        forced = vectors.marked(lows.height, lows.rows[leaving & vectors.nonzero(lows.entries)])
        inside = lows.row_sums(vectors.only(~leaving, self.highs))
        return np.asarray(~forced & (signs(inside - ONE) >= 0))

    def require_distributions(self, place: Callable[[int], str]) -> None:
        """Refuse a row that is seen to allow none."""
        lows = self.lows

        def first_negative(values: Vector) -> list[int]:
            found = vectors.mapped(lambda value: known_sign(value) == -1, values, bool)
            return [*np.flatnonzero(found)[:1].tolist()]

        for branch in first_negative(lows.entries) + first_negative(self.widths):
            raise ExactMDPError(
                f"{place(lows.rows[branch])}: the interval from {short_text(lows.entries[branch])} "
                f"to {short_text(self.highs[branch])} must start at 0 or more, and ascend"
            )
        for row in first_negative(self.slack):
            total = short_text(1 - self.slack[row])
            raise ExactMDPError(f"{place(row)}: the lower ends sum to {total}, which is above 1")
        for row in first_negative(self.room - self.slack):
            total = short_text(1 - self.slack[row] + self.room[row])
            raise ExactMDPError(f"{place(row)}: the upper ends sum to {total}, which is below 1")
        for row in np.flatnonzero(~vectors.nonzero(self.room)).tolist():
            if simplified(self.slack[row]):
                total = short_text(1 - self.slack[row])
                raise ExactMDPError(f"{place(row)}: the probabilities sum to {total}, not 1")

    def constraints(self) -> list[Constraint]:
        """What the parameters must satisfy for each row to allow a distribution."""
        weak = np.concatenate([self.widths, self.slack, self.room - self.slack])
        return [
            *(Constraint(low) for low in vectors.formulas(self.lows.entries) if not is_number(low)),
            *(Constraint(x, ">=") for x in vectors.formulas(weak) if not is_number(x)),
        ]
