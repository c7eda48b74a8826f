"""What a column's heading says that it holds."""

import re
from collections.abc import Iterable, Mapping, Sequence

from exactmdp.errors import listed, quoted
from exactmdp.model.tables.cells import Row

_HEADINGS = {
    "state": "state s from source src statefrom fromstate idstatefrom currentstate current "
    "startstate origin t0 sourcestate",
    "action": "action a act idaction decision choice",
    "next state": "nextstate nexts next to target dest destination stateto tostate "
    "idstateto s' s′ sp "
    "s2 snext sprime successor endstate newstate t1 targetstate",
    "probability": "probability prob p pr proba chance transitionprobability transitionprob "
    "percent percentage proportion weight",
    "count": "count counts n frequency freq",
    "reward": "reward r rewards payoff immediatereward expectedreward",
    "cost": "cost costs c",
    "end of the episode": "done dones isdone terminated terminal terminals isterminal",
}
ROLES = {heading: role for role, headings in _HEADINGS.items() for heading in headings.split()}
TOTALS = frozenset(["total", "totals", "sum", "grandtotal", "rowtotal", "rowsum", "all"])
REMARKS = {"", "id", "index", "row", "idoutcome", "outcome", "unnamed0", "no"} | {
    word + plural for word in ("note", "comment", "remark", "description") for plural in ("", "s")
}
_LONGEST_HEADING = 100
HEADER_ROWS = 100
"""How far down a header is looked for."""


def column_key(cell: str) -> str:
    """A heading without letter case, punctuation or a unit in brackets."""
    bare = re.sub(r"(?<=\w)\s*[(\[].*[)\]]$", "", cell[:_LONGEST_HEADING])
    key = "percent" if bare == "%" else re.sub(r"[^\w'′]|_", "", bare).casefold()
    return (
        "next" * (key in ("state", "s") and "+1" in cell.replace(" ", "")[:_LONGEST_HEADING]) + key
    )


def reward_heading(heading: str) -> tuple[str, bool] | None:
    """The name of the reward that a heading plainly announces, and whether it is a cost."""
    if named := re.fullmatch(r"(reward|cost)\s*:\s*(.+)", heading, re.IGNORECASE):
        return named[2], named[1].lower() == "cost"
    if numbered := re.fullmatch(r"(reward|cost)s?[ _.]?[0-9]+", heading, re.IGNORECASE):
        return heading, numbered[1].lower() == "cost"
    role = ROLES.get(column_key(heading))
    return (role, role == "cost") if role in ("reward", "cost") else None


def find_header(
    rows: Sequence[Row], roles: Mapping[str, str], needed: Iterable[str]
) -> tuple[int, dict[str, int]] | None:
    """The first row that names every needed column, and the column of each role in it."""
    for index, row in enumerate(rows[:HEADER_ROWS]):
        by_cell = {cell: roles.get(column_key(cell)) for cell in set(row.cells)}
        columns = {role: column for column, cell in enumerate(row.cells) if (role := by_cell[cell])}
        if all(role in columns for role in needed):
            for column, cell in enumerate(row.cells):
                if (role := by_cell[cell]) not in (None, "reward", "cost") and columns[
                    role
                ] != column:
                    raise row.refuse(
                        f"the columns {cell!r} and {row.cells[columns[role]]!r} both give the "
                        f"{role}; keep one, or give a second table a sheet or a file of its own"
                    )
            return index, columns
    return None


def unused_columns(headings: Mapping[int, str], rows: Sequence[Row]) -> list[str]:
    """A note on those of the columns that hold anything, apart from the numbers of the rows."""
    found = [
        quoted(heading) if heading else f"number {column + 1}"
        for column, heading in headings.items()
        if any(row.cell(column) for row in rows)
        and (column or heading or not all(row.cell(0).isdigit() for row in rows))
    ]
    subject = "The columns {} are" if len(found) > 1 else "The column {} is"
    return [f"{subject.format(listed(found, 30))} not used."] * bool(found)
