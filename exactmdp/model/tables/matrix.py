"""A chain in a table that is a matrix, with a row for each state left."""

from __future__ import annotations

from collections.abc import Collection
from itertools import islice

from exactmdp.errors import ExactMDPError
from exactmdp.model.definition import CHAIN_ACTION
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.tables.cells import (
    BLANKS,
    Estimates,
    Row,
    Sheet,
    TableOptions,
    unused_lines,
)
from exactmdp.model.tables.headings import ROLES, column_key, unused_columns
from exactmdp.model.tables.layout import SECOND_TABLE, Layout, find_layout
from exactmdp.model.tables.spelling import Spelling
from exactmdp.model.tables.terminal import declare_terminal, refuse_rowless
from exactmdp.model.tables.totals import drop_totals
from exactmdp.model.tables.weights import columns_are_whole

_MOST_ZEROS = 10


def read_matrix(sheet: Sheet, options: TableOptions) -> Draft:
    layout = find_layout(sheet, options)
    inside = {row.line for row in (*layout.rows, layout.header) if row is not None}
    notes = [*layout.notes, *unused_lines(row for row in sheet.rows if row.line not in inside)]
    _refuse_repeats(layout)
    paid, is_cost = _reward_column(layout)
    notes += unused_columns({c: x for c, x in layout.others.items() if c != paid}, layout.rows)
    draft = Draft(is_cost=is_cost, names_actions=False, notes=notes)
    _fill(draft, layout, paid, sheet.delimiter)
    spare = drop_totals(draft, dict.fromkeys(layout.targets.values()), options)
    columns = {state: None for state in layout.targets.values() if state not in spare}
    if layout.says_transposed and (
        options.counts or columns_are_whole(draft, Estimates(options.values))
    ):
        raise (layout.header or layout.rows[0]).refuse(
            "the labels say that each column is the state left; transpose the matrix, so that "
            "each row is, or correct the labels"
        )
    if entries := [repr(state) for state in draft.table if state not in columns]:
        notes.append(f"No column enters {', '.join(entries[:8])}, so nothing leads there.")
    declare_terminal(draft, options.terminal, columns)
    refuse_rowless(draft, columns, "column", (layout.header or layout.rows[0]).line)
    return draft


def _fill(draft: Draft, layout: Layout, paid: int | None, delimiter: str) -> None:
    known = {*layout.targets, *layout.others, layout.label_column}
    entries = [_entries(row, layout.targets) for row in layout.rows]
    numeric = {*layout.targets, paid}
    spelling = Spelling((x for row in entries for c, x in row if c in numeric), delimiter)
    for state, row, cells in zip(layout.states, layout.rows, entries):
        draft.lines["state", state], choice = row.line, Choice(row.line)
        for column, cell in cells:
            if column in layout.targets:
                choice.add(layout.targets[column], spelling.plain(cell, row), 0, row.line)
            elif column == paid:
                choice.reward = spelling.plain(cell, row)
            elif column not in known:
                raise row.refuse(
                    "there are more entries than column labels; write decimals with a point, and "
                    "label every column"
                )
        moves = any(str(cell).strip("0.,% ") for cell in choice.probabilities)
        if choice.reward and not moves and str(choice.reward).strip("0.,"):
            raise row.refuse(f"{state!r} has a reward but no transition; let it lead to itself")
        draft.table[state] = {CHAIN_ACTION: choice} if moves else {}


def _entries(row: Row, targets: Collection[int]) -> list[tuple[int, str]]:
    """Without most zeros. A few such as 0.000 stay, as they bear on how far a row may miss 1."""
    zeros = {cell for cell in set(row.cells) if not cell.strip("0.,% ")} | BLANKS
    found = [(column, cell) for column, cell in enumerate(row.cells) if cell not in zeros]
    if any(len(zero) > 2 for zero in zeros):
        written = ((c, x) for c, x in enumerate(row.cells) if x in zeros and len(x) > 2)
        found += islice(((c, x) for c, x in written if c in targets), _MOST_ZEROS)
    return found


def _reward_column(layout: Layout) -> tuple[int | None, bool]:
    """Its place, and whether it holds costs."""
    roles = {column: ROLES.get(column_key(x)) for column, x in layout.others.items()}
    paid = [column for column, role in roles.items() if role in ("reward", "cost")]
    if len(paid) > 1:
        first, second = (layout.others[column] for column in paid[:2])
        raise ExactMDPError(f"the columns {first!r} and {second!r} both give a reward; keep one")
    return (paid[0], roles[paid[0]] == "cost") if paid else (None, False)


def _refuse_repeats(layout: Layout) -> None:
    if len(set(layout.targets.values())) < len(layout.targets):
        raise (layout.header or layout.rows[0]).refuse(
            f"a column label is repeated; {SECOND_TABLE}"
        )
    seen = set[str]()
    for state, row in zip(layout.states, layout.rows):
        if state in seen:
            raise row.refuse(f"the row label {state!r} is repeated; {SECOND_TABLE}")
        seen.add(state)
    if "" in seen:
        raise layout.rows[layout.states.index("")].refuse("the row has no label; give it one")
