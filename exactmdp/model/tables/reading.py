"""A sheet as a draft of a model, by whichever layout it has."""

from __future__ import annotations

from collections.abc import Hashable

from exactmdp.errors import ExactMDPError
from exactmdp.model.draft import Draft
from exactmdp.model.tables.cells import Estimates, Sheet, TableOptions, is_near
from exactmdp.model.tables.headings import ROLES, find_header
from exactmdp.model.tables.layout import NoMatrixError, find_layout
from exactmdp.model.tables.matrix import read_matrix
from exactmdp.model.tables.transitions import read_transitions
from exactmdp.model.tables.weights import settle_weights

_NEEDED = ("state", "next state")


def read_table(sheet: Sheet, options: TableOptions) -> Draft:
    if not sheet.rows:
        raise ExactMDPError("the table is empty")
    if header := find_header(sheet.rows, ROLES, _NEEDED):
        start, columns = header
        draft = read_transitions(sheet, start, columns, options)
        heading = sheet.rows[start].cell(columns.get("probability")).lower()
        settle_weights(draft, options, "%" in heading or "percent" in heading)
    else:
        draft = read_matrix(sheet, options)
        if not options.counts:
            refuse_transposed(draft, Estimates(options.values))
        settle_weights(draft, options, False)
    draft.notes[:0] = sheet.notes
    return draft


def holds_model(sheet: Sheet, options: TableOptions) -> bool:
    """Whether it is laid out as a model, right or wrong, and not as notes are."""
    try:
        if find_header(sheet.rows, ROLES, _NEEDED):
            return True
        layout = find_layout(sheet, options)
    except NoMatrixError:
        return False
    except ExactMDPError:
        return sum(len(row.cells) > 2 for row in sheet.rows) > 2
    return len(layout.rows) > 1 and len(layout.targets) > 1


def refuse_transposed(draft: Draft, estimates: Estimates) -> None:
    """Name the cause when a chain's columns sum to 1, or to 100, and its rows do not."""
    rows = [estimates.total(choice.probabilities) for choice in draft.choices()]
    if len(rows) == len(draft.table) - len(draft.terminal) and _are_whole(rows):
        return
    columns = dict.fromkeys(draft.table, 0.0)
    for choice in draft.choices():
        for target, probability in zip(choice.targets, choice.probabilities):
            if isinstance(target, Hashable) and target in columns:
                columns[target] += estimates.of(probability)
    if _are_whole([*columns.values()]):
        raise ExactMDPError(
            "the columns of the matrix sum to 1 but its rows do not; transpose it, so that each "
            "row holds the probabilities of leaving one state"
        )


def _are_whole(totals: list[float]) -> bool:
    return any(all(is_near(total, whole) for total in totals) for whole in (1, 100))
