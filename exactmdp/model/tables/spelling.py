"""The ways in which numbers are spelled in tables: decimal commas, thousands and currencies."""

import re
from collections.abc import Iterable
from typing import Any

from exactmdp.errors import quoted
from exactmdp.model.tables.cells import Row, TypedCell, is_number

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mär|mrz|mai|okt|dez)"
_DATE = re.compile(
    rf"\d+[-/. ]+{_MONTH}([-/ ]\d+)?|{_MONTH}[-/ ]\d+|\d+([-/.])\d\d?\4\d+( [\d:]+)?", re.IGNORECASE
)
_SIGN = r"[+\-−]?"
_EITHER = re.compile(rf"{_SIGN}[1-9]\d{{0,2}}[.,]\d{{3}}")
_GROUPED = {
    ".": re.compile(rf"{_SIGN}[1-9]\d{{0,2}}([, '’\u00a0\u202f]\d{{3}})+(\.\d+)?"),
    ",": re.compile(rf"{_SIGN}[1-9]\d{{0,2}}([. '’\u00a0\u202f]\d{{3}})+(,\d+)?"),
}


_CURRENCY = "[$€£¥]"


def _without_currency(cell: str) -> str:
    bare = re.sub(_CURRENCY, "", cell, count=1).strip()
    return bare if len(bare) < len(cell) and is_number(bare) else cell


def _arguments_apart(cell: str) -> str:
    """With a space after each comma that can only be between two arguments of a function."""
    if not re.search(r"[^\W\d]\(", cell):
        return cell
    cell = re.sub(r"(?<=[^\W\d]|\)),", ", ", cell)
    return re.sub(r"(?i)((?:binomial|crootof)\([^,]*?),(?=\d+\))", r"\1, ", cell)


class Spelling:
    """Whether a table writes 0.5 or 0,5, judged from the cells that leave no doubt."""

    def __init__(self, cells: Iterable[str], delimiter: str) -> None:
        typed = {cell for cell in cells if not isinstance(cell, TypedCell)}
        self._marks = {mark for cell in typed if (mark := self._own_mark(_without_currency(cell)))}
        self._currency = ""
        self._semicolons = delimiter == ";"
        self._plain: dict[str, str] = {}

    @staticmethod
    def _own_mark(cell: str) -> str:
        if _EITHER.fullmatch(cell):
            return ""
        for mark, grouped in _GROUPED.items():
            if grouped.fullmatch(cell):
                return mark if re.search("[.,]", cell) else ""
        found = re.search(r"[.,](?=\d)", _arguments_apart(cell))
        return found[0] if found else ""

    def plain(self, cell: str, row: Row) -> Any:
        """A numeric cell's number; or the text, with a decimal point and no other marks."""
        if isinstance(cell, TypedCell):
            return cell.value
        if cell not in self._plain:
            self._plain[cell] = self._respelled(cell, row)
        return self._plain[cell]

    def _respelled(self, cell: str, row: Row) -> str:
        if _DATE.fullmatch(cell):
            raise row.refuse(
                f"{quoted(cell)} is a date; a spreadsheet may have made it from a fraction, so "
                "format the column as text and type the fraction again"
            )
        if re.fullmatch(r"n/a|tbd|missing|unknown", cell, re.IGNORECASE):
            raise row.refuse(f"{quoted(cell)} marks a missing number; fill it in")
        if (bare := _without_currency(cell)) != cell:
            currency = re.findall(_CURRENCY, cell)[0]
            if self._currency not in ("", currency):
                raise row.refuse(f"the amounts are in {self._currency} and in {currency}; use one")
            self._currency, cell = currency, bare
        if re.fullmatch(r"\([\d.,]+\)", cell):
            raise row.refuse(
                f"{cell} may mean a negative amount; write a minus sign, or no brackets"
            )
        if re.search(r"(?i)log\(.*,\d", cell := _arguments_apart(cell)):
            raise row.refuse(
                f"in {quoted(cell)} the comma may be a decimal one, or come before a base; write a "
                "point, or a space after the comma"
            )
        mark = self._own_mark(cell)
        if _EITHER.fullmatch(cell):
            if len(self._marks) == 1:
                (mark,) = self._marks
            elif "," in cell or self._marks or self._semicolons:
                raise row.refuse(
                    f"{cell} may be a decimal or thousands; write {re.sub('[.,]', '', cell)} or "
                    f"{cell.replace(',', '.')}0"
                )
        mark = mark or "."
        if _GROUPED[mark].fullmatch(cell):
            cell = re.sub(rf"[^\d+\-−{mark}]", "", cell)
        return re.sub(r",(?=\d)", ".", cell) if mark == "," else cell
