"""The sheets of an xlsx workbook."""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from typing import Any

lazy from openpyxl.reader.excel import ExcelReader
lazy from openpyxl.utils import column_index_from_string

from exactmdp.errors import ExactMDPError, TooLargeError, listed, quoted, unknown_name
from exactmdp.formats.files import MAX_FILE_BYTES, Readable, read_bytes
from exactmdp.formats.tables.delimited import sheet_of
from exactmdp.model.tables.cells import Row, Sheet, TypedCell
from exactmdp.progress import checkpoint

MAX_SHEET_CELLS = 20_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")


def read_workbook(path: Readable, name: str | None, is_wanted: Callable[[Sheet], bool]) -> Sheet:
    """The sheet of that name; or else the only one that holds anything, or that `is_wanted`."""
    try:
        sheets = _sheets(read_bytes(path), name)
    except ExactMDPError, MemoryError:
        raise
    except Exception as error:  # openpyxl lets its parsers' own errors through
        raise ExactMDPError(f"not a readable xlsx workbook: {error}") from None
    filled = {
        title: sheet for title, (sheet, _) in sheets.items() if sheet.rows or sheets[title][1]
    }
    if not filled:
        raise ExactMDPError("the table is empty")
    wanted = [title for title, sheet in filled.items() if len(filled) == 1 or is_wanted(sheet)]
    if len(wanted) != 1:
        raise ExactMDPError(
            f"say which sheet holds the table, with --sheet or sheet=; choose from "
            f"{listed(map(quoted, wanted or filled), 30)}"
        )
    sheet, unsaved = sheets[wanted[0]]
    if unsaved:
        raise ExactMDPError(
            f"line {unsaved}: a formula has no saved result; open and save the workbook"
        )
    others = listed(quoted(title) for title in filled if title != wanted[0])
    note = f"The sheet {wanted[0]!r} was read, and not {others}."
    return replace(sheet, notes=(note,) * bool(others))


def _sheets(data: bytes, name: str | None) -> dict[str, tuple[Sheet, int]]:
    """By title: the cells, and the line of a formula without a saved result, or 0."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(item.file_size for item in archive.infolist()) > MAX_FILE_BYTES:
        raise TooLargeError(f"the workbook unpacks past the limit of {MAX_FILE_BYTES // 10**6} MB")
    results, formulas = (
        ExcelReader(io.BytesIO(data), read_only=True, data_only=computed)
        for computed in (True, False)
    )
    results.read()
    formulas.read()
    parts = {sheet.name: part.target for sheet, part in results.parser.find_sheets()}
    titles = [sheet.title for sheet in results.wb.worksheets]
    wanted = [title for title in titles if name is None or title.lower() == str(name).lower()]
    if not wanted:
        raise ExactMDPError(unknown_name("sheet", name, titles))
    return {
        title: _cells(results.wb[title], formulas.wb[title], archive.read(parts[title]))
        for title in wanted
    }


def _cells(results: Any, formulas: Any, markup: bytes) -> tuple[Sheet, int]:
    results.reset_dimensions()
    formulas.reset_dimensions()
    rows, total, unsaved = {}, 0, 0
    both = zip(results.iter_rows(values_only=True), formulas.iter_rows(values_only=True))
    for line, (values, sources) in enumerate(both, 1):
        checkpoint("reading row", line)
        if (total := total + len(values) + 1) > MAX_SHEET_CELLS:
            raise TooLargeError(f"the sheet is past the limit of {MAX_SHEET_CELLS:,} cells")
        if any(value is None and source is not None for value, source in zip(values, sources)):
            unsaved = unsaved or line
        if any(value is not None for value in values):
            rows[line] = [*map(_as_cell, values)]
    _fill_merged(rows, markup)
    return sheet_of(Row(line, cells) for line, cells in rows.items()), unsaved


def _as_cell(value: Any) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return TypedCell(value)
    return "" if value is None else str(value)


def _fill_merged(rows: dict[int, list[str]], markup: bytes) -> None:
    """A cell that is merged downwards belongs to each of its rows.

    openpyxl gives the ranges only if it builds every cell of them, however many that is.
    """
    last = max(rows, default=0)
    for letters, top, bottom in _MERGED.findall(markup):
        column, first = column_index_from_string(letters.decode()) - 1, rows.get(int(top), [])
        for line in range(int(top) + 1, min(int(bottom), last) + 1) if first[column:] else ():
            if cells := rows.get(line):
                cells += [""] * (column + 1 - len(cells))
                cells[column] = first[column]
