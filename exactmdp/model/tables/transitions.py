"""Models in tables that have a row for each transition."""

import re
from collections.abc import Collection

from exactmdp.errors import ExactMDPError, listed, quoted
from exactmdp.model.definition import CHAIN_ACTION
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.episodes import end_episodes
from exactmdp.model.tables.cells import (
    BLANKS,
    Estimates,
    Row,
    Sheet,
    TableOptions,
    is_number,
    unused_lines,
)
from exactmdp.model.tables.headings import column_key, reward_heading, unused_columns
from exactmdp.model.tables.labels import respelled
from exactmdp.model.tables.layout import SECOND_TABLE
from exactmdp.model.tables.rates import rate_column, read_durations, settle_rates
from exactmdp.model.tables.reward_columns import (
    read_rewards,
    refuse_misspelt,
    refuse_without_reward,
)
from exactmdp.model.tables.spelling import Spelling
from exactmdp.model.tables.terminal import declare_terminal, refuse_rowless
from exactmdp.model.tables.totals import drop_totals
from exactmdp.progress import checkpoint

_FLAGS = dict.fromkeys(["true", "yes", "y", "t", "1", "1.0", "x"], True) | dict.fromkeys(
    ["false", "no", "n", "f", "0", "0.0", *BLANKS], False
)


def read_transitions(
    sheet: Sheet, start: int, columns: dict[str, int], options: TableOptions
) -> Draft:
    """`start` is the place of the header, and `columns` the place of each role in it."""
    table = _Table(sheet, start, columns, options)
    draft = table.draft
    lone = table.read_rows()
    if draft.is_continuous:
        settle_rates(draft, table.header.cell(table.weight), options)
    if options.counts:
        drop_totals(draft, _entered(draft), options)
    for state in options.terminal:  # R lists every pair, also for a state that is never left
        choices = draft.table.get(state, {}).values()
        if choices and not any(table.estimates.total(choice.probabilities) for choice in choices):
            draft.table[state] = {}
    table.read_other_columns()
    entered = _entered(draft)
    declared = {row.cell(columns["state"]) for row in lone}
    spelt = {*declared, *options.terminal, *sheet.annotation.get("states", ())}
    if _respell_targets(draft, [name for name in entered if name not in spelt], spelt):
        entered = _entered(draft)
    footnotes = _read_lone_rows(draft, lone, columns["state"], {*entered, *options.terminal})
    draft.notes += unused_lines([*sheet.rows[:start], *footnotes])
    _refuse_near_twins(draft, entered, sheet.annotation.get("states", ()))
    if table.endings:
        end_episodes(draft, table.endings, table.estimates.of)
        heading = table.header.cell(columns["end of the episode"])
        draft.notes.append(f"The transitions marked {heading!r} end the episode.")
        entered = _entered(draft)
    declare_terminal(draft, options.terminal, entered)
    rowless = (line for state, line in entered.items() if not draft.table.get(state))
    refuse_rowless(draft, entered, "next state", next(rowless, table.header.line))
    return draft


class _Table:
    def __init__(
        self, sheet: Sheet, start: int, columns: dict[str, int], options: TableOptions
    ) -> None:
        self.header, self.rows, self.columns = sheet.rows[start], sheet.rows[start + 1 :], columns
        self.estimates = Estimates(options.values)
        weight = columns.get("count" if options.counts and "count" in columns else "probability")
        rates = rate_column(self.header, columns, options)
        if (weight := weight if rates is None else rates) is None:
            hint = "ask for counts to be turned into probabilities (--counts, or counts=True)"
            raise self.header.refuse(
                f"there is no probability column; {hint if 'count' in columns else 'add one'}"
            )
        self.weight, self.draft = (
            weight,
            Draft(names_actions="action" in columns, is_continuous=rates is not None),
        )
        self.endings: list[tuple[Choice, int]] = []
        roles = ("state", "action", "next state", "end of the episode")
        keys = [*map(column_key, self.header.cells)]
        self.duration = keys.index("duration") if "duration" in keys else None
        used = {weight, self.duration, *map(columns.get, roles)}
        self.others = {c: x for c, x in enumerate(self.header.cells) if c not in used}
        stated = [column for column, heading in self.others.items() if reward_heading(heading)]
        absent = ["action"] * ("action" not in columns) + ["reward"] * (not stated)
        refuse_misspelt(self.header, self.others, absent)
        self.rows = self._without_repeated_headers()
        timed = [] if self.duration is None else [self.duration]
        cells = (row.cell(column) for row in self.rows for column in (weight, *stated, *timed))
        self.spelling = Spelling(cells, sheet.delimiter)

    def read_other_columns(self) -> None:
        if self.duration is not None:
            read_durations(self.draft, self.duration, self.rows, self.spelling)
        unused = read_rewards(self.draft, self.others, self.rows, self.spelling)
        if unused == self.others:
            refuse_without_reward(self.header, unused, self.rows)
        self.draft.notes += unused_columns(unused, self.rows)

    def read_rows(self) -> list[Row]:
        """Add the transitions to the draft, and give the rows that hold only a state."""
        columns, draft, lone = self.columns, self.draft, []
        flag = columns.get("end of the episode")
        state, action = "", CHAIN_ACTION if "action" not in columns else ""
        for row in self.rows:
            checkpoint()
            named, target = row.cell(columns["state"]), row.cell(columns["next state"])
            if named and sum(map(bool, row.cells)) == 1 + bool(row.cell(flag)):
                draft.table.setdefault(named, {})
                lone.append(row)
                continue
            # An empty state or action repeats the one above, as under a merged cell.
            if named not in ("", state) and "action" in columns:
                action = ""
            state, action = named or state, row.cell(columns.get("action")) or action
            amount = row.cell(self.weight)
            if not (state and action and target and amount) or len(row.cells) > len(
                self.header.cells
            ):
                raise self._incomplete(row, [state, action, target, amount])
            choice = draft.add(state, action, target, self.spelling.plain(amount, row), 0, row.line)
            if flag is not None and _is_set(row, flag):
                self.endings.append((choice, len(choice.targets) - 1))
        return lone

    def _incomplete(self, row: Row, cells: list[str]) -> ExactMDPError:
        if len(row.cells) > len(self.header.cells):
            return row.refuse(
                f"{len(row.cells)} cells under {len(self.header.cells)} headings; write decimals "
                "with a point, and quote a cell that holds the separator"
            )
        what = ["state", "action", "next state", "probability"][cells.index("")]
        return row.refuse(f"the {what} is missing; fill it in, or remove the row")

    def _without_repeated_headers(self) -> list[Row]:
        """A header may be repeated, as on each page, but the transitions below it may not."""
        keys, kept = [*map(column_key, self.header.cells)], list[Row]()
        own = self.header.cell(self.columns["state"]).casefold()
        places = [self.columns.get(role) for role in ("state", "action", "next state")]
        earlier: set[tuple[str, ...]] = set()
        repeat = None
        for row in self.rows:
            if not is_number(row.cell(self.weight)) and own in map(str.casefold, row.cells):
                if [*map(column_key, row.cells)] == keys:
                    repeat, earlier = row, {tuple(map(r.cell, places)) for r in kept}
                    continue
                shared = set(map(column_key, row.cells)).intersection(keys)
                wordy = not any(map(is_number, row.cells)) and len(own) > 1
                if wordy and (len(shared) > 2 or 1 < len(row.cells) < len(keys) - 1):
                    raise row.refuse(SECOND_TABLE)
            if repeat and row.cell(places[0]) and tuple(map(row.cell, places)) in earlier:
                raise repeat.refuse(SECOND_TABLE)
            kept.append(row)
        return kept


def _is_set(row: Row, column: int) -> bool:
    if (flag := _FLAGS.get(row.cell(column).lower())) is None:
        raise row.refuse(
            f"{quoted(row.cell(column))} does not say whether the episode ends; write true or false"
        )
    return flag


def _entered(draft: Draft) -> dict[str, int]:
    """The next states, each with the first line that names it."""
    found: dict[str, int] = {}
    for choice in draft.choices():
        for target, line in zip(choice.targets, choice.lines):
            found.setdefault(target, line)
    return found


def _respell_targets(draft: Draft, entered: list[str], distinct: Collection[str]) -> bool:
    """A next state without rows may be another spelling of a state, as 1.0 is of 1.

    Not so if one action leads to both, or the user has named a third, as with AA, Aa and aa.
    """
    unknown = [name for name in entered if name not in draft.table]
    spellings = respelled(unknown, {*draft.table, *distinct}) if unknown else {}
    for choice in draft.choices() if spellings else ():
        own = set(choice.targets)
        if len({spellings.get(target, target) for target in own}) < len(own):
            return False
    for choice in draft.choices() if spellings else ():
        choice.targets = [spellings.get(target, target) for target in choice.targets]
    if spellings:
        pairs = listed(f"{written!r} as {meant!r}" for written, meant in spellings.items())
        draft.notes.append(f"Among the next states, these were read alike: {pairs}.")
    return bool(spellings)


def _read_lone_rows(
    draft: Draft, lone: list[Row], column: int, states: Collection[str]
) -> list[Row]:
    """A row that holds only a state declares it terminal. Gives the others, which are footnotes."""
    last_line, footnotes = max((choice.lines[-1] for choice in draft.choices()), default=0), []
    for row in lone:
        name = row.cell(column)
        if name in states:
            draft.terminal.append(name)
            draft.lines["state", name] = row.line
        elif row.line < last_line:
            raise row.refuse(f"{name!r} stands alone, but is no next state; remove it")
        elif not draft.table.get(name):
            draft.table.pop(name, None)
            footnotes.append(row)
    return footnotes


def twin_key(name: str) -> str:
    """Two states that agree in this, of which only one is ever entered, are probably one."""
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", name).casefold()


def _refuse_near_twins(draft: Draft, entered: Collection[str], vouched: Collection[str]) -> None:
    by_key, estimates = {twin_key(state): state for state in entered}, Estimates()
    for state, actions in draft.table.items():
        spellings: dict[str, str] = {}
        for action, choice in actions.items():
            other = spellings.setdefault(twin_key(action), action)
            if other != action and not estimates.sum_to(1, choice.probabilities):
                raise _twins(choice, "actions", other, action)
        if actions and state not in entered and twin_key(state) in by_key and state not in vouched:
            raise _twins(next(iter(actions.values())), "states", state, by_key[twin_key(state)])


def _twins(choice: Choice, kind: str, first: str, second: str) -> ExactMDPError:
    how = "letter case" if first.casefold() == second.casefold() else "how the number is written"
    return ExactMDPError(
        f"line {choice.line}: the {kind} {first!r} and {second!r} differ only in {how}; spell "
        "them alike"
    )
