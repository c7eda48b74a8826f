"""Rows of probabilities: reading them, checking them, and substituting into them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from typing import Any, cast

import numpy as np
from flint import fmpq

from exactmdp.algebra.constants import known_sign, parameters_in
from exactmdp.algebra.rationals import (
    ONE,
    ZERO,
)
from exactmdp.algebra.scalars import PENDING, RationalFunction, Scalar, names_in, variable
from exactmdp.algebra.simplification import simplified
from exactmdp.algebra.text.decimals import decimal_text
from exactmdp.algebra.text.functions import with_values
from exactmdp.algebra.text.inputs import (
    Symbols,
    read_scalar,
)
from exactmdp.algebra.text.parsing import NAME
from exactmdp.algebra.text.printing import short_text
from exactmdp.arrays import vectors
from exactmdp.arrays.deferred import recipe_in
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Mask, Vector
from exactmdp.errors import ExactMDPError, listed
from exactmdp.markov.intervals import interval, is_interval
from exactmdp.model.rounding import Rounding, mended
from exactmdp.typing import Between

REST = "rest"
"""Stands for the probability that the other outcomes leave."""
_SHORTEST_REMEMBERED = 16


_PLAIN = re.compile(
    r"(?:[^\W\d]\w*+|\d++(?:\.\d++)?(?![\w.])"
    r"|(?:\^|\*\*)\d++(?![.^])(?!\*\*)|[-+/()]|\*(?!\*))++"
)


def _with_spelling(value: Scalar, written: Any, fixed: Collection[str]) -> Scalar:
    """A short formula is shown as it was typed, unless one of its parameters has a value."""
    if not (isinstance(value, RationalFunction) and isinstance(written, str)):
        return value
    text, names = "".join(written.split()), set(NAME.findall(written))
    if len(text) > 60 or not _PLAIN.fullmatch(text) or names != set(value.names) - set(fixed):
        return value
    copy = RationalFunction(value.numerator, value.denominator)
    copy.typed = re.sub(r"(?<=[\w)])([-+])", r" \1 ", text)
    return copy


class Reader:
    """Reads a user's numbers, putting in the parameter values that are already fixed."""

    def __init__(
        self, fixed: Mapping[str, Scalar] | None = None, symbols: Symbols | None = None
    ) -> None:
        self.fixed = fixed or {}
        self.symbols = dict(symbols or {})
        self.rounding = Rounding()
        self.repairs: list[str] = []
        self.notes: list[str] = []
        self.names_read: set[str] = set()
        self.lists: Mapping[str, Sequence[Scalar]] = {}
        """The parameters that have a value for each step."""
        self._known: dict[tuple[type, Any], Scalar] = {}
        self._rows: dict[bytes, tuple[tuple[list[Scalar], str], list[Any]]] = {}
        self._parts: dict[Any, Scalar] = {}

    def scalar(self, written: Any) -> Scalar:
        # Equal cells share one object, which later work relies on to do things once.
        kind = type(written)
        if kind is fmpq:  # computed, not written, and slow to hash
            return cast(fmpq, written)
        key = written.as_integer_ratio() if kind is Fraction else written  # its own hash is slow
        try:
            return self._known[kind, key]
        except KeyError:
            value = self._known[kind, key] = _with_spelling(
                self._read(written), written, self.fixed
            )
            return value
        except TypeError:
            return self._read(written)

    def probability(self, written: Any) -> Any:
        """An interval as a scalar; anything else as it is."""
        if not isinstance(written, Between):
            return written
        low, high = self.scalar(written.low), self.scalar(written.high)
        if known_sign(high - 1) == 1:
            raise ExactMDPError(f"an interval cannot end at {short_text(high)}, which is above 1")
        return interval(low, high)

    def _read(self, written: Any) -> Scalar:
        if isinstance(written, Between):
            raise ExactMDPError(
                "only the probability of a transition can be an interval; for anything else, "
                "give a parameter a range"
            )
        value = read_scalar(written, self.symbols, self._parts)
        if isinstance(value, fmpq) or not (names := parameters_in([value])):
            return value
        self.names_read.update(names)
        return checked_substitution(value, self.fixed)

    def distribution(
        self, written: Sequence[Any], outcomes: Sequence[Any], place: Callable[[], str]
    ) -> list[Scalar]:
        """Probabilities that sum to exactly 1. `place` names the row if a repair is reported."""
        if len(written) < _SHORTEST_REMEMBERED:
            values, repair = self._checked(written, [*map(self.scalar, written)], outcomes)
        elif (key := _identity(written)) in self._rows:
            values, repair = self._rows[key][0]
        else:  # long rows often repeat, as when several actions lead to the same situation
            read = [*map(self.scalar, written)]
            found = self._rows.get(_identity(read)) or (self._checked(written, read, outcomes),)
            self._rows[key] = found[0], [*written, *read]
            self._rows.setdefault(_identity(read), self._rows[key])
            values, repair = found[0]
        if repair:
            self.repairs.append(f"{place()}: {repair}")
        return values

    def _checked(
        self, written: Sequence[Any], values: list[Scalar], outcomes: Sequence[Any]
    ) -> tuple[list[Scalar], str]:
        """The row, and how it was repaired if it was."""
        for value, outcome in zip(values, outcomes):
            if value.p < 0 if isinstance(value, fmpq) else known_sign(value) == -1:
                raise ExactMDPError(
                    f"the probability of {outcome!r} is {short_text(value)}, which is negative; "
                    "probabilities lie between 0 and 1"
                )
        total = simplified(sum(values[1:], values[0])) if values else ZERO
        if total == ONE or known_sign(total - 1) == 0:
            return values, ""
        if (completed := _with_the_rest(written, values, total)) is not None:
            return completed, ""
        if is_interval(total) or self._sums_to_one_at_each_step(total):
            return values, ""
        numbers = [value for value in values if isinstance(value, fmpq)]
        if len(numbers) == len(values) and isinstance(total, fmpq):
            if repaired := mended(written, numbers, total):
                done = (
                    f"read as {listed(map(short_text, repaired))}" if len(values) < 9 else "mended"
                )
            elif self.rounding.explains(written, total):
                repaired, done = [value / total for value in numbers], "rescaled"
            if repaired:
                miss = decimal_text(abs(total - 1), 2)
                return [*repaired], f"the rounded probabilities missed 1 by {miss} and were {done}"
        raise ExactMDPError(_wrong_sum(written, values, total))

    def _sums_to_one_at_each_step(self, total: Scalar) -> bool:
        lists = {name: self.lists[name] for name in parameters_in([total]) if name in self.lists}
        steps = range(max(map(len, lists.values()), default=0))
        rows = ({n: own[min(step, len(own) - 1)] for n, own in lists.items()} for step in steps)
        return bool(lists) and all(checked_substitution(total, row) == 1 for row in rows)


def _with_the_rest(
    written: Sequence[Any], values: list[Scalar], total: Scalar
) -> list[Scalar] | None:
    """If one outcome is written as `rest`, and that is no parameter of the row's others."""
    places = [i for i, x in enumerate(written) if type(x) is str and x.strip().lower() == REST]
    if len(places) != 1 or values[places[0]] != variable(name := written[places[0]].strip()):
        return None
    if name in parameters_in([others := total - values[places[0]]]):
        return None
    if known_sign(1 - others) == -1:
        raise ExactMDPError(f"the others sum to {short_text(others)}, so there is no rest")
    rest = interval(ZERO, ONE) if is_interval(others) else 1 - others
    return [rest if place == places[0] else value for place, value in enumerate(values)]


def _identity(items: Sequence[Any]) -> bytes:
    """Equal only for the very same objects, as long as those are kept alive."""
    return vectors.vector(items).tobytes()


def _wrong_sum(written: Sequence[Any], values: list[Scalar], total: Scalar) -> str:
    message = f"the probabilities sum to {short_text(total)}, not 1"
    if not values:
        return f"{message}; list at least one outcome"
    if total == 100:
        return f"{message}; if they are percentages, write % after each"
    if isinstance(total, fmpq) and abs(total - 1) <= fmpq(1, 50) and "." in str(written):
        return f"{message}; correct them, or if they are rounded, write fractions such as 1/3"
    last = values[-1] + 1 - total
    if known_sign(last) == -1:
        return f"{message}; take {short_text(total - 1)} away"
    if names := [name for name in names_in([total]) if name in PENDING]:
        return f"{message}; that cannot be seen through {names[0]} until its parameters have values"
    if len(parameters_in([total])) > 1:
        return f"{message}; write one parameter in terms of the others, or set it so, as in q=1-p"
    return f"{message}; add an outcome or change one: the last would be {short_text(last)}"


def checked_substitution(value: Scalar, values: Mapping[str, Scalar]) -> Scalar:
    try:
        return with_values(value, values)
    except ZeroDivisionError:
        raise ExactMDPError(f"{short_text(value)} divides by zero at these values") from None


def substituted_vector(entries: Vector, values: Mapping[str, Scalar]) -> Vector:
    if recipe_in(entries) or vectors.is_numeric(entries):
        return entries
    return vectors.mapped(
        lambda x: checked_substitution(x, values) if type(x) is RationalFunction else x, entries
    )


def substituted_rows(
    rows: Sparse, values: Mapping[str, Scalar], place: Callable[[int], str]
) -> tuple[Sparse, Mask]:
    """Distributions with values put in and zeros dropped, and which entries were kept."""
    if recipe_in(rows.entries):
        return rows, np.ones(len(rows.columns), dtype=bool)
    rows = checked_weights(rows, values, place, "probability")
    kept = vectors.nonzero(rows.entries)
    return rows.keeping(kept), kept


def checked_weights(
    rows: Sparse, values: Mapping[str, Scalar], place: Callable[[int], str], noun: str
) -> Sparse:
    """With values put in, which must not make any entry negative."""
    entries = substituted_vector(rows.entries, values)
    negative = vectors.mapped(
        lambda p: p.p < 0 if isinstance(p, fmpq) else known_sign(p) == -1, entries, bool
    )
    if negative.any():
        first = int(negative.argmax())
        raise ExactMDPError(
            f"{place(int(rows.rows[first]))}: the {noun} {short_text(rows.entries[first])} "
            f"would be {short_text(entries[first])}; choose values that keep it from being negative"
        )
    return rows.with_entries(entries)
