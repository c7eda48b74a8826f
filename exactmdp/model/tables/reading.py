"""A sheet as a draft of a model, by whichever layout it has."""

from contextlib import suppress

from exactmdp.errors import ExactMDPError
from exactmdp.model.draft import Draft
from exactmdp.model.tables.cells import Estimates, Sheet, TableOptions, is_number
from exactmdp.model.tables.headings import HEADER_ROWS, ROLES, column_key, find_header
from exactmdp.model.tables.layout import NoMatrixError, find_layout
from exactmdp.model.tables.matrix import read_matrix
from exactmdp.model.tables.rates import is_rate_heading
from exactmdp.model.tables.transitions import read_transitions
from exactmdp.model.tables.weights import refuse_transposed, settle_weights

_NEEDED = ("state", "next state")


def read_table(sheet: Sheet, options: TableOptions) -> Draft:
    if not sheet.rows:
        raise ExactMDPError("the table is empty")
    if header := transitions_header(sheet, options):
        start, columns = header
        draft = read_transitions(sheet, start, columns, options)
        heading = sheet.rows[start].cell(columns.get("probability")).lower()
        settle_weights(draft, options, "%" in heading or "percent" in heading)
    else:
        draft = read_matrix(sheet, options)
        if not options.counts and not draft.is_continuous:
            refuse_transposed(draft, Estimates(options.values))
        settle_weights(draft, options, False)
    draft.notes[:0] = sheet.notes
    return draft


def transitions_header(sheet: Sheet, options: TableOptions) -> tuple[int, dict[str, int]] | None:
    """If the table has a row for each transition: its header's place, and that of each role."""
    for weight in ("probability", "count"):
        if header := find_header(sheet.rows, ROLES, [*_NEEDED, weight]):
            return header
    header = find_header(sheet.rows, ROLES, _NEEDED) if _names_rates(sheet) else None
    if header and any(map(is_rate_heading, sheet.rows[header[0]].cells)):
        return header
    for index, (_, cells) in enumerate(sheet.rows[:HEADER_ROWS]):
        # Two like columns before one of weights can only be the state and the next.
        if len(cells) == 3 and all(cells) and not any(map(is_number, cells)):
            keys = [*map(column_key, cells)]
            role = ROLES.get(keys[2], "")
            is_clear = len(keys[2]) > 1 or keys[:2] == ["i", "j"]
            if role in ("count", "probability") and is_clear and _are_twins(*keys[:2]):
                return index, {"state": 0, "next state": 1, role: 2}
    with suppress(ExactMDPError):  # a matrix may have states such as S2, or From and To above it
        layout = find_layout(sheet, options) if _names_both_sides(sheet) else None
        if layout and layout.header and layout.label_column is not None:
            return None
    return find_header(sheet.rows, ROLES, _NEEDED)


def _names_rates(sheet: Sheet) -> bool:
    rows = sheet.rows[:HEADER_ROWS]
    return any(is_rate_heading(cell) for row in rows for cell in row.cells[:HEADER_ROWS])


def _are_twins(first: str, second: str) -> bool:
    """Such as Var1 and Var2, or i and j."""
    return first[:-1] == second[:-1] and first < second


def _names_both_sides(sheet: Sheet) -> bool:
    keys = (
        {ROLES.get(column_key(x)) for x in row.cells[:HEADER_ROWS]}
        for row in sheet.rows[:HEADER_ROWS]
    )
    return any(roles.issuperset(_NEEDED) for roles in keys)


def holds_model(sheet: Sheet, options: TableOptions) -> bool:
    """Whether it is laid out as a model, right or wrong, and not as notes are."""
    try:
        if transitions_header(sheet, options):
            return True
        layout = find_layout(sheet, options)
    except NoMatrixError:
        return False
    except ExactMDPError:
        return sum(len(row.cells) > 2 for row in sheet.rows) > 2
    return len(layout.rows) > 1 and len(layout.targets) > 1
