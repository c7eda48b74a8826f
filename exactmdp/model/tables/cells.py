"""Rows of cells, and what a cell looks like before it is read as a number."""

import math
import re
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flint import fmpq

from exactmdp.algebra.constants import parameters_in, to_float
from exactmdp.algebra.rationals import DECIMAL
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.errors import ExactMDPError, listed, quoted
from exactmdp.model.distributions import checked_substitution

BLANKS = frozenset(["", "-", "–", "—"])
_NUMBER = re.compile(
    r"[-+−]?[$€£¥]?"
    r"(?:[0-9]+(?:[.,'’ \u00a0\u202f][0-9]{3})*(?:[.,·][0-9]+|\.)?|[.,][0-9]+|(?=[¼-¾⅐-⅞]))"
    r"(?:[eE][-+]?[0-9]+)?(?:/[0-9]+|[¼-¾⅐-⅞])?\s?[%$€£¥]?"
)


class TypedCell(str):
    """A cell that its source held as a number or another object, so that no spelling applies."""

    value: Any

    def __new__(cls, value: Any) -> TypedCell:
        whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
        cell = super().__new__(cls, int(value) if whole else value)
        cell.value = value
        return cell


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return "" if column is None or column >= len(self.cells) else self.cells[column]

    def refuse(self, problem: str) -> ExactMDPError:
        return ExactMDPError(f"line {self.line}: {problem}")


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    """Without empty rows, comments, or empty cells at the end of a row."""
    delimiter: str = ""
    annotation: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    is_headed: bool = False
    """Whether the first row is known to be a header, as a DataFrame's is."""


@dataclass(frozen=True)
class TableOptions:
    """What the user has said about a table."""

    counts: bool = False
    terminal: Collection[str] = ()
    values: Mapping[str, Scalar] = field(default_factory=dict)


def trimmed(rows: Iterable[Row]) -> list[Row]:
    """Without empty rows, empty cells at the ends of rows, and empty columns on the left."""
    kept = []
    for row in rows:
        while row.cells and not row.cells[-1]:
            row.cells.pop()
        if row.cells:
            kept.append(row)
    margin = min((next(i for i, cell in enumerate(row.cells) if cell) for row in kept), default=0)
    return [Row(line, cells[margin:]) for line, cells in kept] if margin else kept


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def all_numbers(cells: Iterable[str]) -> bool:
    return all(cell in BLANKS or is_number(cell) for cell in set(cells))


def unused_lines(rows: Iterable[Row]) -> list[str]:
    """A note on the lines around a table that hold numbers. Plain titles need none."""
    found = [
        f"{row.line} ({quoted(' '.join(filter(None, row.cells)), 40)})"
        for row in rows
        if any(map(is_number, row.cells)) or re.search(r"[=:]\s*-?[0-9.]+\S*$", row.cells[-1][-40:])
    ]
    subject = "Lines {} are" if len(found) > 1 else "Line {} is"
    return [f"{subject.format(listed(found))} outside the table and not used."] * bool(found)


class Estimates:
    """Numbers and formulas as floats, with each free parameter at an arbitrary fixed value."""

    def __init__(self, values: Mapping[str, Scalar] | None = None) -> None:
        self._values = values or {}
        self._known: dict[Any, float] = dict.fromkeys(BLANKS, 0.0)

    def of(self, written: Any) -> float:
        """`nan` for what is neither."""
        if isinstance(written, float):
            return written
        try:
            if written not in self._known:
                self._known[written] = math.nan
                self._known[written] = self._estimated(written)
            return self._known[written]
        except ExactMDPError, ZeroDivisionError, TypeError:
            return math.nan

    def _estimated(self, written: Any) -> float:
        given = re.sub(r",(?!\d*\)| )", ".", written) if isinstance(written, str) else written
        if isinstance(given, str) and DECIMAL.fullmatch(given):
            return float(given)
        value = checked_substitution(read_scalar(given, {}), self._values)
        point = {
            name: fmpq(zlib.crc32(name.encode()), 2**29) + 2 for name in parameters_in([value])
        }
        return to_float(checked_substitution(value, point))

    def total(self, cells: Iterable[Any]) -> float:
        return sum(map(self.of, cells))

    def sum_to(self, target: float, cells: Iterable[Any]) -> bool:
        return is_near(self.total(cells), target)


def is_near(total: float, target: float) -> bool:
    """As near as rounding could leave it."""
    return abs(total - target) <= abs(target) / 49
