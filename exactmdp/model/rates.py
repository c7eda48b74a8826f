"""Rows of rates as users write them, which may have a generator's diagonal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.constants import known_sign
from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.simplification import simplified
from exactmdp.algebra.text.printing import short_text
from exactmdp.errors import ExactMDPError
from exactmdp.model.distributions import Reader
from exactmdp.model.rounding import decimal_places

_FEWEST_ROUNDED_PLACES = 3


def read_rates(
    reader: Reader, written: Sequence[Any], targets: Sequence[Any], state: Any, place: str
) -> list[Scalar]:
    """The rates of a row. A diagonal, which makes the row sum to 0, is checked and becomes 0."""
    values = [*map(reader.scalar, written)]
    own = [index for index, target in enumerate(targets) if target == state]
    total = simplified(sum(values, ZERO))
    if len(own) == 1 and (not total or known_sign(values[own[0]]) == -1):
        if total and not (isinstance(total, fmpq) and abs(total) <= _rounding(written, values)):
            raise ExactMDPError(
                f"a generator's row must sum to 0, but this one sums to {short_text(total)}; "
                f"correct it, or write {short_text(values[own[0]] - total)} on the diagonal"
            )
        if total:
            reader.repairs.append(f"{place}: the rounded diagonal was replaced by the rates' total")
        values[own[0]] = ZERO
    for value, target in zip(values, targets):
        if known_sign(value) == -1:
            raise ExactMDPError(f"the rate to {target!r} is {short_text(value)}, which is negative")
    return values


def _rounding(written: Sequence[Any], values: list[Scalar]) -> fmpq:
    """How far from 0 rounding can have taken a row."""
    allowed = ZERO
    largest = max(abs(value) for value in values if isinstance(value, fmpq))
    for item in written:
        if isinstance(item, float | np.floating):
            allowed += 4 * largest * fmpq(*float(np.finfo(type(item)).eps).as_integer_ratio())
        if (places := decimal_places(item) or 0) >= _FEWEST_ROUNDED_PLACES:
            allowed += fmpq(10) ** -places / 2
    return min(allowed, largest / 100)
