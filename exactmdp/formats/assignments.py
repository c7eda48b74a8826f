"""Files that give something for each state: a policy, or values."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from exactmdp.algebra.rationals import printed_floats
from exactmdp.errors import ExactMDPError, located
from exactmdp.formats.files import read_text
from exactmdp.formats.native.tree import parse_tree
from exactmdp.formats.tables.reader import read_sheet
from exactmdp.model.policy_arrays import Token
from exactmdp.model.tables.cells import Row, Sheet, is_number, unused_lines
from exactmdp.model.tables.headings import ROLES, column_key, find_header, unused_columns
from exactmdp.model.tables.spelling import Spelling

_ROLES = (
    {heading: role for heading, role in ROLES.items() if role in ("state", "action", "probability")}
    | dict.fromkeys(["policy", "pi", "bestaction", "optimalaction"], "action")
    | dict.fromkeys(["value", "values", "v", "val", "gain", "utility", "reward"], "value")
)
_OWN_HEADINGS = {"bias": ["bias", "h", "relativevalue"], "q": ["q", "qvalue", "qvalues"]}


class Assignment(NamedTuple):
    """Something for each state: by name, or as a list in the order of the states."""

    items: Any
    notes: tuple[str, ...] = ()


def read_policy_file(path: Path) -> Assignment:
    """Each state's action, or distribution over actions."""
    return _read(path, ("policies", "policy"), "action")


def read_values_file(path: Path, name: str = "values") -> Assignment:
    """Each state's value, or with the name "bias" its bias."""
    return _read(path, (name,), "bias" if name == "bias" else "value")


def read_q_file(path: Path) -> Assignment:
    """A value for each state and action."""
    return _read(path, ("q",), "q")


def _read(path: Path, keys: tuple[str, ...], role: str) -> Assignment:
    with located(str(path)):
        if path.suffix.lower() in (".yaml", ".yml", ".json"):
            items, notes = _from_tree(path, keys), list[str]()
        else:
            sheet = read_sheet(path, None, lambda s: bool(_header(s.rows, role)))
            items, notes = _q_from_sheet(sheet) if role == "q" else _from_sheet(sheet, role)
    floats = printed_floats(_leaves(items))
    return Assignment(
        _with_floats(items, floats, role == "action"), tuple(f"{path}: {note}" for note in notes)
    )


def _header(rows: list[Row], role: str) -> tuple[int, dict[str, int]] | None:
    """A bias or a Q-value may be headed as a value is, if no column has its own name."""
    needed = ["state", *["action"] * (role == "q"), role]
    if role not in _OWN_HEADINGS:
        return find_header(rows, _ROLES, needed)
    own = _ROLES | dict.fromkeys(_OWN_HEADINGS[role], role)
    plain = {heading: role if kind == "value" else kind for heading, kind in _ROLES.items()}
    return find_header(rows, own, needed) or find_header(rows, plain, needed)


def _from_tree(path: Path, keys: tuple[str, ...]) -> Any:
    data = parse_tree(read_text(path), path.suffix.lower() == ".json").as_data()
    # The output of --json is accepted as it stands.
    inner = [data[key] for key in keys if key in data] if isinstance(data, dict) else []
    return inner[0] if inner and (len(data) == 1 or "criterion" in data) else data


def _leaves(items: Any) -> Iterator[Any]:
    if isinstance(items, dict | list):
        for item in items.values() if isinstance(items, dict) else items:
            yield from _leaves(item)
    else:
        yield items


def _with_floats(items: Any, floats: dict[str, float], are_actions: bool) -> Any:
    if isinstance(items, dict):
        return {key: _with_floats(item, floats, False) for key, item in items.items()}
    if isinstance(items, list):
        return [
            _with_floats(item, floats, are_actions and not _are_weights(item)) for item in items
        ]
    if isinstance(items, str):
        return Token(items) if are_actions else floats.get(items, items)
    return items


def _are_weights(item: Any) -> bool:
    return isinstance(item, list) and any(isinstance(x, str) and "." in x for x in item)


def _from_sheet(sheet: Sheet, role: str) -> tuple[Any, list[str]]:
    rows, header = sheet.rows, _header(sheet.rows, role)
    notes = list(sheet.notes)
    if not rows:
        raise ExactMDPError("the file is empty")
    if header is not None:
        start, columns = header
        headings = rows[start].cells
        notes += unused_lines(rows[:start])
        rows = [row for row in rows[start + 1 :] if row.cells != headings]
        used = [columns.get(r) for r in ("state", role, *["probability"] * (role == "action"))]
        notes += unused_columns({c: x for c, x in enumerate(headings) if c not in used}, rows)
        width = len(headings)
    elif all(len(row.cells) == 1 for row in rows):
        key = column_key(rows[0].cells[0])
        kind = "action" if role == "action" else "value"
        rows = rows[1:] if _ROLES.get(key) == kind or key in _OWN_HEADINGS.get(role, ()) else rows
        spelling = Spelling((row.cells[0] for row in rows), sheet.delimiter)
        return [
            spelling.plain(row.cells[0], row) if role != "action" else row.cells[0] for row in rows
        ], notes
    else:
        columns, width = {"state": 0, role: 1}, 2
    # Titles and footnotes have one cell; a state that is thereby missed is reported later.
    rows = [row for row in rows if len(row.cells) > 1]
    numeric = columns.get("probability" if role == "action" else role)
    spelling = Spelling((row.cell(numeric) for row in rows), sheet.delimiter)
    result: dict[str, Any] = {}
    for row in rows:
        if len(row.cells) > width:
            raise row.refuse(f"expected {width} cells; put a header such as state,{role} on top")
        state, item = str(row.cell(columns["state"])), row.cell(columns[role])
        if not state:
            raise row.refuse("the state is missing")
        if role == "action" and numeric is not None:
            _put(
                result.setdefault(state, {}), str(item), spelling.plain(row.cell(numeric), row), row
            )
        else:
            _put(
                result, state, spelling.plain(item, row) if role != "action" else item or None, row
            )
    if not result:
        raise ExactMDPError(f"there are no rows of state and {role}")
    return result, notes


def _q_from_sheet(sheet: Sheet) -> tuple[Any, list[str]]:
    """From rows of state, action and Q-value; or from a table with a column for each action."""
    rows, notes, header = sheet.rows, list(sheet.notes), _header(sheet.rows, "q")
    start = header[0] if header else next((i for i, r in enumerate(rows) if len(r.cells) > 1), 0)
    if not rows[start:]:
        raise ExactMDPError("the file is empty")
    headings, notes = rows[start].cells, notes + unused_lines(rows[:start])
    body = [row for row in rows[start + 1 :] if len(row.cells) > 1 and row.cells != headings]
    if header:
        state, action, value = (header[1][role] for role in ("state", "action", "q"))
        others = {c: x for c, x in enumerate(headings) if c not in (state, action, value)}
        notes += unused_columns(others, body)
        cells = [(row.cell(state), row.cell(action), row.cell(value), row) for row in body]
    elif not headings[0] or _ROLES.get(column_key(headings[0])) == "state":
        for row in body:
            if len(row.cells) > len(headings):
                raise row.refuse(f"expected {len(headings)} cells")
        cells = [
            (r.cells[0], a, x, r)
            for r in body
            for a, x in zip(headings[1:], r.cells[1:])
            if x != ""
        ]
    elif all(is_number(cell) or str(cell).lower() in ("nan", "-inf", "inf") for cell in headings):
        table = [row for row in rows[start:] if len(row.cells) > 1]
        spelling = Spelling((cell for row in table for cell in row.cells), sheet.delimiter)
        return [[spelling.plain(cell, row) for cell in row.cells] for row in table], notes
    else:
        raise ExactMDPError(
            "put a header on top: state,action,q; or state and then the name of each action"
        )
    spelling, result = Spelling((x for _, _, x, _ in cells), sheet.delimiter), dict[str, Any]()
    for name, choice, number, row in cells:
        _put(result.setdefault(str(name), {}), str(choice), spelling.plain(number, row), row)
    return result, notes


def _put(table: dict[str, Any], key: str, item: Any, row: Row) -> None:
    if table.setdefault(key, item) != item:
        raise row.refuse(f"{key!r} is listed twice; keep one row")
