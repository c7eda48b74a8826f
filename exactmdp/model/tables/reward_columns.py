"""The columns of a table that hold rewards."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from exactmdp.errors import ExactMDPError, unknown_name
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.tables.cells import BLANKS, Estimates, Row, is_number
from exactmdp.model.tables.headings import REMARKS, ROLES, column_key, reward_heading
from exactmdp.model.tables.spelling import Spelling

_NOT_REWARDS = (*REMARKS, "truncated", "discount", "gamma")


class _Column(NamedTuple):
    name: str
    is_cost: bool
    amounts: list[list[Any]]
    """For each choice, by branch."""


def read_rewards(
    draft: Draft, headings: Mapping[int, str], rows: Sequence[Row], spelling: Spelling
) -> dict[int, str]:
    """Add the rewards among these columns to the draft, and give the other columns.

    A column is a reward if its heading says so, or if it holds numbers and has no other use. The
    default is the first whose heading says so.
    """
    by_line, choices = {row.line: row for row in rows}, list(draft.choices())
    found: dict[int, _Column] = {}
    for column, heading in headings.items():
        stated = reward_heading(heading)
        if stated or _may_be_reward(heading, [row.cell(column) for row in rows]):
            try:
                amounts = [_amounts(choice, column, by_line, spelling) for choice in choices]
            except ExactMDPError:
                if stated:
                    raise
                continue
            found[column] = _Column(*(stated or (heading, False)), amounts)
    names = [own.name for own in found.values()]
    if len(set(names)) < len(names):
        names = [headings[column] for column in found]
    default = next((i for i, column in enumerate(found) if reward_heading(headings[column])), 0)
    if names in (["reward"], ["cost"]):
        draft.is_cost = found[min(found)].is_cost
    elif names:
        draft.name_rewards(names, [own.is_cost for own in found.values()], default)
    for name, own in zip(names, found.values()):
        for choice, amounts in zip(choices, own.amounts):
            draft.earnings(choice, name if draft.rewards else None).rewards = amounts
    if len(found) == 1 and not reward_heading(headings[min(found)]):
        draft.notes.append(f"The column {names[0]!r} was read as the reward.")
    return {column: heading for column, heading in headings.items() if column not in found}


def _may_be_reward(heading: str, cells: list[str]) -> bool:
    """Words would be read as parameters, so there must be a number among its cells."""
    key, filled = column_key(heading), set(cells) - BLANKS
    if key in _NOT_REWARDS or key in ROLES or not any(map(is_number, filled)):
        return False
    estimates = Estimates()
    return all(is_number(cell) or estimates.of(cell) == estimates.of(cell) for cell in filled)


def _amounts(choice: Choice, column: int, rows: Mapping[int, Row], spelling: Spelling) -> list[Any]:
    """An empty cell is 0, unless the action's other rows suggest that it stands for theirs."""
    cells = [rows[line].cell(column) for line in choice.lines]
    amounts = [
        0 if x in BLANKS else spelling.plain(x, rows[n]) for x, n in zip(cells, choice.lines)
    ]
    if not BLANKS.isdisjoint(cells) and any(amount not in ("0", 0) for amount in amounts):
        for cell, line, probability in zip(cells, choice.lines, choice.probabilities):
            if cell in BLANKS and Estimates().of(probability):
                raise rows[line].refuse(
                    "the reward is empty here but not in the action's other rows; write 0, or "
                    "repeat the action's reward"
                )
    return amounts


def refuse_misspelt(header: Row, headings: Mapping[int, str], absent: Sequence[str]) -> None:
    """A column that would be passed over, or renamed, must not be one that the model needs."""
    for heading in headings.values():
        if close := difflib.get_close_matches(column_key(heading), absent, n=1, cutoff=0.75):
            raise header.refuse(unknown_name("column", heading, close))
