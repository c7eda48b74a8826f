"""DataFrames and records, read as tables or lined up by their labels."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, listed, located, quoted
from exactmdp.model.containers import (
    as_positional,
    by_label,
    cells_of_frame,
    is_frame,
    is_series,
    is_unlabelled,
    items_of,
)
from exactmdp.model.draft import Draft
from exactmdp.model.tables.cells import Row, Sheet, TableOptions, TypedCell, trimmed
from exactmdp.model.tables.labels import matched
from exactmdp.model.tables.reading import read_table


def from_frame(frame: Any, terminal: Sequence[Any] = (), counts: bool = False) -> Draft:
    """A matrix, or a row for each transition, read as the same table in a file would be."""
    if any(levels := frame.index.names) and len(levels) > 1 == len(frame.columns.names):
        frame = frame.reset_index([place for place, name in enumerate(levels) if name])
    index, header, body = frame.index, frame.columns.tolist(), _cells_of(frame).tolist()
    is_made_up = index.name is None and is_unlabelled(index)
    if not is_made_up or {*map(str, index)} <= {*map(str, header)}:
        corner = f"{index.name or ''}\\{frame.columns.name}" if frame.columns.name else index.name
        header = [str(corner or ""), *header]
        body = [[label, *cells] for label, cells in zip(items_of(index), body)]
    return from_cells([header, *body], terminal, counts)


def from_records(
    records: Sequence[Mapping[Any, Any]], terminal: Sequence[Any], counts: bool
) -> Draft:
    """Mappings from heading to cell, as `csv.DictReader` gives."""
    header = list(dict.fromkeys(key for record in records for key in record))
    return from_cells(
        [header, *([record.get(key) for key in header] for record in records)], terminal, counts
    )


def _cells_of(frame: Any, missing: float | None = None) -> Vector:
    cells = cells_of_frame(frame)
    cells[frame.isna().to_numpy(dtype=bool)] = missing
    return cells


def from_cells(table: list[list[Any]], terminal: Sequence[Any], counts: bool = False) -> Draft:
    """States and actions keep their own types, such as ints and tuples."""
    rows = trimmed(Row(line, [*map(_as_cell, cells)]) for line, cells in enumerate(table, 1))
    options = TableOptions(counts, [_as_cell(state) for state in terminal])
    with located("the table (whose header is line 1)"):
        draft = read_table(Sheet(rows, is_headed=True), options)
    draft.rename(_held)
    return draft


def _held(cell: str) -> Any:
    return cell.value if isinstance(cell, TypedCell) else cell


def _as_cell(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return TypedCell(value)


def aligned(
    table: Any, rows: Sequence[Any], columns: Sequence[Any] | None = None, missing: float = math.nan
) -> Any:
    """The cells of a Series or a DataFrame in the order of these labels, as an array of objects."""
    cells = _cells_of(table if is_frame(table) else table.to_frame(), missing).reshape(table.shape)
    cells = cells[_places(table.index, rows)]
    return cells if columns is None else cells[:, _places(table.columns, columns)]


def by_position_or_label(given: Any, states: Sequence[Any]) -> Any:
    """A Series as an array if its labels only count the states, else as a dict."""
    if not is_series(given):
        return as_positional(given)
    is_positional = len(given) == len(states) and is_unlabelled(given.index)
    return aligned(given, states) if is_positional else by_label(given)


def with_rows_aligned(table: Any, columns: Sequence[Any] | None) -> Any:
    """Each Series in a list of rows goes by its labels, or without `columns` by the first's."""
    if not isinstance(table, list | tuple) or not (own := [*filter(is_series, table)]):
        return table
    columns = list(own[0].index) if columns is None else columns
    return [aligned(row, columns) if is_series(row) else row for row in table]


def _places(index: Any, wanted: Sequence[Any]) -> list[int]:
    labels = [str(label) for label in index]
    found = matched(labels, [str(name) for name in wanted]) if labels else {}
    if len(found) == len(wanted) == len(labels):
        places = {label: place for place, label in enumerate(labels)}
        return [places[found[str(name)].label] for name in wanted]
    if is_unlabelled(index) and len(labels) == len(wanted):
        return list(range(len(labels)))
    raise ExactMDPError(
        f"the labels {listed(map(quoted, index))} are not {listed(map(quoted, wanted))}; give each "
        "of those once, or give .to_numpy() to go by position"
    )
