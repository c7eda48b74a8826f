"""A table of points: a column for each parameter, and a row for each point."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.rationals import printed_floats
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.parsing import NAME
from exactmdp.errors import ExactMDPError, listed, located, quoted
from exactmdp.formats.tables.reader import read_sheet
from exactmdp.model.tables.cells import Sheet, is_number, unused_lines
from exactmdp.model.tables.spelling import Spelling

_SENTENCE = re.compile(r"^[^\d\s].* |[^\W\d]{2} [^\W\d]{2}")


def read_points(path: Path, known: Collection[str]) -> tuple[list[dict[str, Any]], list[str]]:
    """`known` are the names of the parameters. Also gives notes on what was passed over."""
    with located(str(path)):
        sheet = _only_sheet(path)
        if (start := _header(sheet)) is None:
            raise ExactMDPError("put the parameters' names on top, with no #, and the points below")
        headings, notes = sheet.rows[start].cells, [*sheet.notes, *unused_lines(sheet.rows[:start])]
        rows = [row for row in sheet.rows[start + 1 :] if row.cells != headings]
        while rows and len(rows[-1].cells) == 1 and _SENTENCE.search(str(rows[-1].cells[0])):
            notes += unused_lines([rows.pop()])
        named: dict[str, int] = {}
        for place, heading in enumerate(headings):
            cells, name = [row.cell(place) for row in rows], _parameter(str(heading), known)
            if name in named:
                raise sheet.rows[start].refuse("a parameter has two columns; keep one")
            if name in known or (name and any(map(is_number, cells))):
                named[name] = place
            elif name:
                notes.append(f"The column {name} holds no numbers, and is passed over.")
            elif place and any(cell != "" for cell in cells):
                raise sheet.rows[start].refuse(f"column {place + 1} has no name")
            elif not place:
                notes.append("The first column has no name, so it is taken for row numbers.")
        spelling = Spelling((row.cell(i) for row in rows for i in named.values()), sheet.delimiter)
        for row in rows:
            if len(row.cells) > len(headings) or not all(row.cell(i) != "" for i in named.values()):
                raise row.refuse(f"expected a number for each of {listed(named)}")
        points = [
            {name: spelling.plain(row.cell(i), row) for name, i in named.items()} for row in rows
        ]
        for row, point in zip(rows, points):
            for name in (name for name, x in point.items() if not is_number(x)):
                with located(f"line {row.line}, {name}"):
                    if parameters_in([read_scalar(point[name], {})]):
                        raise ExactMDPError(f"{quoted(point[name])} is not a number")
    floats = printed_floats(x for point in points for x in point.values())
    points = [{name: floats.get(x, x) for name, x in point.items()} for point in points]
    return points, [f"{path}: {note}" for note in notes]


def _only_sheet(path: Path) -> Sheet:
    found: list[Sheet] = []

    def is_wanted(sheet: Sheet) -> bool:
        found.extend([sheet] * (_header(sheet) is not None))
        if len(found) > 1:
            raise ExactMDPError("two sheets hold points; save the one to use in a file of its own")
        return bool(found) and found[0] is sheet

    return read_sheet(path, None, is_wanted)


def _parameter(heading: str, known: Collection[str]) -> str:
    alike = [name for name in known if name.casefold() == heading.casefold()]
    return alike[0] if len(alike) == 1 else heading


def _header(sheet: Sheet) -> int | None:
    """The last row of names before the first row that holds a number."""
    first = next((i for i, row in enumerate(sheet.rows) if any(map(is_number, row.cells))), 0)
    cells = sheet.rows[first - 1].cells if first else []
    is_named = any(cells) and all(NAME.fullmatch(str(x)) for x in cells if x != "")
    return first - 1 if is_named else None
