"""Models in files that hold a table: delimited text, a workbook, or a list in JSON or YAML."""

import re
from collections.abc import Callable
from functools import partial

from exactmdp.errors import ExactMDPError
from exactmdp.formats.files import Readable, read_text
from exactmdp.formats.native.tree import Node
from exactmdp.formats.restoring import restored_table
from exactmdp.formats.settings import Settings
from exactmdp.formats.source import Source, resolved
from exactmdp.formats.tables.delimited import read_delimited
from exactmdp.formats.tables.workbooks import WORKBOOK_SUFFIXES, read_workbook
from exactmdp.model.definition import Definition
from exactmdp.model.draft import Draft
from exactmdp.model.parameters import read_values
from exactmdp.model.tables.cells import Row, Sheet, TableOptions, TypedCell, trimmed
from exactmdp.model.tables.reading import holds_model, read_table, transitions_header
from exactmdp.model.timetables import split_lists

_OTHER_FORMATS = {
    r"\bendmodule\b": ("the PRISM language", ".prism"),
    r"^@model\s*$": ("DRN", ".drn"),
    r"^ *T *: *[\w*-]+ *(?::|$|uniform|identity)": ("Cassandra's format", ".mdp"),
    r"""\A\s*\{\s*"\w+"\s*:""": ("JSON", ".json"),
    r"^states:\s*(?:$|\{)": ("YAML", ".yaml"),
}


def read_sheet(path: Readable, name: str | None, is_wanted: Callable[[Sheet], bool]) -> Sheet:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return read_workbook(path, name, is_wanted)
    return read_delimited(read_text(path))


def read_table_file(path: Readable, settings: Settings) -> Definition:
    options = _options(settings)
    sheet = read_sheet(path, settings.sheet, lambda sheet: holds_model(sheet, options))
    if path.suffix.lower() not in WORKBOOK_SUFFIXES and not transitions_header(sheet, options):
        _refuse_other_formats(read_text(path)[:100_000])
    restore = partial(restored_table, annotation=sheet.annotation)
    draft = _as_text(read_table(sheet, options))
    return Source(draft, has_terminal=True, restore=restore).build(settings)


def _refuse_other_formats(text: str) -> None:
    for pattern, (name, ending) in _OTHER_FORMATS.items():
        if re.search(pattern, text, re.MULTILINE):
            raise ExactMDPError(
                f"this looks like {name}, not a table; let its name end in {ending}"
            )


def read_list(root: Node, settings: Settings) -> Source:
    """A list of rows, each a list of cells or a mapping from heading to cell."""
    items = root.items()
    if all(isinstance(item.value, dict) for item in items):
        header = list(dict.fromkeys(key for item in items for key in item.value))
        rows = [Row(root.line, header.copy())] + [
            Row(item.line, [_cell(item.value.get(key)) for key in header]) for item in items
        ]
    else:
        rows = [Row(item.line, [*map(_cell, item.items())]) for item in items]
    return Source(_as_text(read_table(Sheet(trimmed(rows)), _options(settings))), has_terminal=True)


def _as_text(draft: Draft) -> Draft:
    draft.rename(str)
    return draft


def _cell(node: Node | None) -> str:
    text = "" if node is None or node.is_empty else node.text("a cell")
    # Here a comma is never part of a number, so a point is always a decimal one.
    return TypedCell(text) if node and node.plain and "." in text else text


def _options(settings: Settings) -> TableOptions:
    values = resolved(read_values(split_lists(settings.values, {})[0], {}))
    return TableOptions(settings.counts, [*map(str, settings.terminal)], values)
