"""Rows of probabilities that miss 1 only because they were rounded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import DECIMAL, ONE, ZERO, significant_digits, simplest_between

ROUNDED_DIGITS = 9
"""From this many digits on, a decimal is taken to be rounded wherever it stands."""
FEWEST_TABLE_DECIMALS = 3
SMALLEST_SNAPPED = 1000
"""In rounding errors."""
_LARGEST_MISS = fmpq(1, 50)


def decimal_places(written: Any) -> int | None:
    """The places of a decimal as a probability, so 3 for 12.5%; `None` for any other number."""
    if isinstance(written, float | np.floating):
        written = f"{written:.12g}"  # without the noise of a division by 100
    if not isinstance(written, str | int | Decimal):
        return None
    text = str(written).strip()
    match = DECIMAL.fullmatch(text.rstrip("% "))
    if match is None or len(match[4] or "") > 9:
        return None
    return len(match[3] or "") - int(match[4] or 0) + 2 * text.endswith("%")


@dataclass(frozen=True)
class Rounding:
    """How a published table was rounded. By default it was not."""

    decimals: int = 0
    """The most places of any of its probabilities."""
    tolerance: fmpq = ZERO
    """A miss that the file's format allows in any row."""

    def explains(self, written: Sequence[Any], total: fmpq) -> bool:
        """Whether the row misses 1 by no more than its entries' rounding."""
        allowed = ZERO
        for item in written if self.decimals >= FEWEST_TABLE_DECIMALS else ():
            places = decimal_places(item)
            is_zero = not str(item).strip("0.% ")
            if places is not None and places >= FEWEST_TABLE_DECIMALS:
                # A written zero may hide a little, but cannot be too large.
                allowed += ZERO if is_zero and total > 1 else fmpq(10) ** -places / 2
            elif places is not None and not is_zero:  # spreadsheets drop trailing zeros
                allowed += fmpq(10) ** -self.decimals / 2
        return abs(total - 1) <= max(self.tolerance, min(allowed, _LARGEST_MISS))


def rounding_of(rows: Iterable[Iterable[Any]], tolerance: fmpq = ZERO) -> Rounding:
    written = {item for row in rows for item in row if isinstance(item, str | float)}
    return Rounding(max((decimal_places(item) or 0 for item in written), default=0), tolerance)


def mended(written: Sequence[Any], numbers: list[fmpq], total: fmpq) -> list[fmpq] | None:
    """For floats and long decimals: the simplest fractions within their rounding.

    If those do not sum to 1, the largest entry is adjusted. `None` if rounding cannot be the cause.
    """
    errors = [rounding_error(item) if value else ZERO for item, value in zip(written, numbers)]
    if abs(total - 1) > sum(errors, ZERO):
        return None
    simple = [snapped(value, error) for value, error in zip(numbers, errors)]
    if sum(simple, ZERO) == ONE:
        return simple
    largest = max(range(len(numbers)), key=lambda i: (errors[i] > 0, numbers[i]))
    adjusted = numbers[largest] + 1 - total
    return [*numbers[:largest], adjusted, *numbers[largest + 1 :]] if adjusted > 0 else None


def rounding_error(written: Any) -> fmpq:
    """How far the number that was meant may lie from the one written."""
    error = ZERO
    is_float = isinstance(written, float | np.floating)
    if is_float:
        # Probabilities are computed as 1 - x, so their error is that of numbers near 1.
        error = fmpq(*np.finfo(type(written)).eps.as_integer_ratio())
    elif getattr(written, "is_Float", False):
        return rounding_error(float(written))
    if is_float or isinstance(written, str | Decimal):
        text = str(written).strip()
        percent = text.endswith("%")
        if match := DECIMAL.fullmatch(text.rstrip("% ")):
            places = len(match[3] or "")
            if significant_digits(match[0]) in (15, 16, 17):  # a float, printed in full
                error = max(error, fmpq(1, 2**52))
            if max(places, significant_digits(match[0])) >= ROUNDED_DIGITS:
                error = max(error, fmpq(10) ** (int(match[4] or 0) - places - 2 * percent) / 2)
    return error


def snapped(value: fmpq, error: fmpq) -> fmpq:
    # A tiny probability keeps its size: whether it is 0 or not shapes the answer.
    if not error or value < SMALLEST_SNAPPED * error:
        return value
    return simplest_between(value - 2 * error, value + 2 * error)
