"""Time in tables: a generator matrix, or a column of rates or of durations."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from exactmdp.errors import ExactMDPError
from exactmdp.model.definition import CHAIN_ACTION
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.tables.cells import BLANKS, Estimates, Row, TableOptions
from exactmdp.model.tables.headings import column_key
from exactmdp.model.tables.spelling import Spelling

_LOOSE_HEADINGS = ("rate", "rates", "transitionrate")
"""People also write these over probabilities."""
_HEADINGS = (*_LOOSE_HEADINGS, "intensity", "failurerate")
_PER_TIME = re.compile(r"(?i)(?:[ _]per[ _]|/ ?)(?!jump|transition|event)[a-z]|hourly|daily|annual")


def _refuse_counts(options: TableOptions) -> None:
    if options.counts:
        raise ExactMDPError("the table holds rates, so leave out --counts (in Python, counts=)")


def recognise_generator(draft: Draft, options: TableOptions) -> None:
    """Make the draft continuous if its rows sum to 0. A row of zeros is then absorbing."""
    estimates = Estimates(options.values)

    def sums_to_zero(choice: Choice) -> bool:
        largest = max(abs(estimates.of(rate)) for rate in choice.probabilities)
        return abs(estimates.total(choice.probabilities)) < largest / 100

    signed = [own for own in draft.choices() if any("-" in str(x) for x in own.probabilities)]
    choices = [c for c in draft.choices() if signed and any(map(estimates.of, c.probabilities))]
    if not choices or 2 * sum(map(sums_to_zero, signed)) < len(choices):
        if choices and _columns_sum_to_zero(choices, estimates):
            raise ExactMDPError("the columns sum to 0 but the rows do not; transpose the generator")
        return
    _refuse_counts(options)
    for choice in choices:
        if not sums_to_zero(choice):
            raise ExactMDPError(
                f"line {choice.line}: a generator's rows must all sum to 0; a column of reward "
                "rates is headed 'reward', 'cost' or 'reward:NAME'"
            )
    draft.is_continuous = True
    draft.notes.append("The rows sum to 0, so the matrix is a generator in continuous time.")
    for state, actions in draft.table.items():
        if not actions and state not in options.terminal:
            line = draft.lines["state", state]
            draft.add(state, CHAIN_ACTION, state, "0", 0, line)


def _columns_sum_to_zero(choices: list[Choice], estimates: Estimates) -> bool:
    columns = defaultdict[object, list[float]](list)
    for choice in choices:
        for target, rate in zip(choice.targets, choice.probabilities):
            columns[target].append(estimates.of(rate))
    return all(abs(sum(own)) <= max(map(abs, own)) / 100 for own in columns.values())


def earn_over_time(draft: Draft) -> None:
    """Beside a generator, a state's reward is for each unit of time."""
    for choice in draft.choices():
        for own in choice.all_earnings():
            own.reward_rate, own.rewards = own.rewards[0], [0] * len(own.rewards)


def is_rate_heading(heading: str) -> bool:
    return column_key(heading) in _HEADINGS


def rate_column(header: Row, columns: Mapping[str, int], options: TableOptions) -> int | None:
    """In a table of transitions that has neither probabilities nor counts."""
    keys = [*map(column_key, header.cells)]
    found = next((column for column, key in enumerate(keys) if is_rate_heading(key)), None)
    if found is None or "probability" in columns or "count" in columns:
        return None
    _refuse_counts(options)
    for column, key in enumerate(keys):
        if column != found and (
            key in _HEADINGS or key.endswith("rate") or _PER_TIME.search(header.cells[column])
        ):
            raise header.refuse(
                f"{header.cells[column]!r} is a second column of rates. A table's rewards are paid "
                "at each jump; give reward rates in YAML, or beside a generator matrix"
            )
    return found


def settle_rates(draft: Draft, heading: str, options: TableOptions) -> None:
    estimates, choices = Estimates(options.values), list(draft.choices())
    if column_key(heading) in _LOOSE_HEADINGS and (
        "%" in heading
        or any("%" in str(rate) for choice in choices for rate in choice.probabilities)
        or any(all(estimates.sum_to(x, c.probabilities) for c in choices) for x in (1, 100))
    ):
        raise ExactMDPError(
            f"the column {heading!r} may hold probabilities; head it 'probability' if so, and "
            "'intensity' for rates in continuous time"
        )
    draft.notes.append(
        f"The column {heading!r} was read as rates in continuous time; any reward "
        "is paid at each jump."
    )


def read_durations(draft: Draft, column: int, rows: Sequence[Row], spelling: Spelling) -> None:
    by_line = {row.line: row for row in rows}
    for choice in draft.choices():
        own = [by_line[line] for line in choice.lines]
        given = {spelling.plain(x, row) for row in own if (x := row.cell(column)) not in BLANKS}
        if len(given) > 1:
            raise own[0].refuse(
                "an action has one duration, the same in all its rows; for a reward of that name, "
                "head it 'reward:duration'"
            )
        choice.duration = given.pop() if given else None
    draft.notes.append("The column 'duration' was read as the time that each action takes.")
