"""The columns of a table that hold rewards."""

import difflib
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from exactmdp.errors import ExactMDPError, located, quoted, unknown_name
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.rewards import is_cost_by_name
from exactmdp.model.tables.cells import BLANKS, Estimates, Row, is_number
from exactmdp.model.tables.headings import REMARKS, ROLES, column_key, reward_heading
from exactmdp.model.tables.spelling import Spelling

_BOOKKEEPING = {
    *("x", "transition", "year", "source", "reference", "truncated", "discount", "gamma"),
    *("se", "sd", "stderr", "lower", "upper", "low", "high", "ci", "lcl", "ucl"),
}
_ADVICE = "head it 'reward:{0}' or 'cost:{0}' if it is one, and otherwise 'action' or 'note'"


class _HiddenActionError(ExactMDPError):
    """A column of numbers that seems to tell actions apart."""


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
    is_headed = any(map(reward_heading, headings.values()))
    found: dict[int, _Column] = {}
    for column, heading in headings.items():
        stated = reward_heading(heading)
        if not stated and not _may_be_reward(column, heading, [row.cell(column) for row in rows]):
            continue
        try:
            with located(f"the column {heading!r}"):
                amounts = [_amounts(choice, column, by_line, spelling) for choice in choices]
                if not stated:
                    _check_unheaded(draft, heading, choices, amounts)
        except ExactMDPError as error:
            if stated or not is_headed or isinstance(error, _HiddenActionError):
                raise
            draft.notes.append(f"Not read as a reward: {error}.")
            continue
        found[column] = _Column(*(stated or (heading, is_cost_by_name(heading))), amounts)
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
        draft.notes.append(
            f"The column {names[0]!r} was read as the {'cost' if draft.is_cost else 'reward'}."
        )
    return {column: heading for column, heading in headings.items() if column not in found}


def _is_known(heading: str) -> bool:
    return any(column_key(heading) in keys for keys in (REMARKS, _BOOKKEEPING, ROLES))


def _may_be_reward(column: int, heading: str, cells: list[str]) -> bool:
    """Words would be read as parameters, so there must be a number among its cells."""
    counts_rows = column == 0 and all(map(str.isdigit, cells)) and len({*cells}) == len(cells) > 3
    return not _is_known(heading) and not counts_rows and any(map(is_number, set(cells)))


def _check_unheaded(
    draft: Draft, heading: str, choices: list[Choice], amounts: list[list[Any]]
) -> None:
    estimates = Estimates()
    for choice, own in zip(choices, amounts):
        for amount, line in zip(own, choice.lines):
            if math.isnan(estimates.of(amount)) or str(amount).upper() in ("NA", "N/A", "NAN"):
                raise ExactMDPError(f"line {line}: {quoted(amount)} is not a number or a formula")
        adds_up = estimates.total(choice.probabilities) < 1.05 and len({*choice.targets}) == len(
            own
        )
        if not draft.names_actions and len({*own}) > 1 and not adds_up:
            raise _HiddenActionError(f"it may hold the actions; {_ADVICE.format(heading)}")


def refuse_without_reward(header: Row, unused: Mapping[int, str], rows: Sequence[Row]) -> None:
    """In a table without a reward, a column of formulas or of words may be meant as one."""
    for column, heading in unused.items():
        if not _is_known(heading) and any(row.cell(column) for row in rows):
            raise header.refuse(f"unknown column {heading!r}; {_ADVICE.format(heading)}")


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
