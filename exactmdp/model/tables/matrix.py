"""A chain in a table that is a matrix, with a row for each state left."""

from collections.abc import Collection
from itertools import islice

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
from exactmdp.model.tables.headings import reward_heading, unused_columns
from exactmdp.model.tables.layout import SECOND_TABLE, Layout, find_layout
from exactmdp.model.tables.rates import earn_over_time, recognise_generator
from exactmdp.model.tables.reward_columns import read_rewards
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
    draft = Draft(names_actions=False, notes=notes)
    spelling = _fill(draft, layout, sheet.delimiter)
    recognise_generator(draft, options)
    named = dict.fromkeys(layout.targets.values())
    spare = set() if draft.is_continuous else drop_totals(draft, named, options)
    stated = {column: x for column, x in layout.others.items() if reward_heading(x)}
    _refuse_idle_rewards(draft, layout, stated)
    read_rewards(draft, stated, layout.rows, spelling)
    if draft.is_continuous:
        earn_over_time(draft)
    notes += unused_columns(
        {c: x for c, x in layout.others.items() if c not in stated}, layout.rows
    )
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


def _fill(draft: Draft, layout: Layout, delimiter: str) -> Spelling:
    known = {*layout.targets, *layout.others, layout.label_column}
    entries = [_entries(row, layout.targets) for row in layout.rows]
    numeric = {*layout.targets, *(c for c, x in layout.others.items() if reward_heading(x))}
    spelling = Spelling((x for row in entries for c, x in row if c in numeric), delimiter)
    for state, row, cells in zip(layout.states, layout.rows, entries):
        draft.lines["state", state], choice = row.line, Choice(row.line)
        for column, cell in cells:
            if column in layout.targets:
                choice.add(layout.targets[column], spelling.plain(cell, row), 0, row.line)
            elif column not in known:
                raise row.refuse(
                    "there are more entries than column labels; write decimals with a point, and "
                    "label every column"
                )
        moves = any(str(cell).strip("0.,% ") for cell in choice.probabilities)
        draft.table[state] = {CHAIN_ACTION: choice} if moves else {}
    return spelling


def _refuse_idle_rewards(draft: Draft, layout: Layout, columns: Collection[int]) -> None:
    for state, row in zip(layout.states, layout.rows):
        if draft.table.get(state) == {} and any(row.cell(c).strip("0.,-") for c in columns):
            raise row.refuse(f"{state!r} has a reward but no transition; let it lead to itself")


def _entries(row: Row, targets: Collection[int]) -> list[tuple[int, str]]:
    """Without most zeros. A few such as 0.000 stay, as they bear on how far a row may miss 1."""
    zeros = {cell for cell in set(row.cells) if not cell.strip("0.,% ")} | BLANKS
    found = [(column, cell) for column, cell in enumerate(row.cells) if cell not in zeros]
    if any(len(zero) > 2 for zero in zeros):
        written = ((c, x) for c, x in enumerate(row.cells) if x in zeros and len(x) > 2)
        found += islice(((c, x) for c, x in written if c in targets), _MOST_ZEROS)
    return found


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
