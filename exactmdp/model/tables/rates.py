"""Tables in continuous time: a generator matrix, or a column of rates."""

from __future__ import annotations

from collections.abc import Mapping

from exactmdp.errors import ExactMDPError
from exactmdp.model.definition import CHAIN_ACTION
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.tables.cells import Estimates, Row, TableOptions
from exactmdp.model.tables.headings import column_key

_LOOSE_HEADINGS = ("rate", "rates", "transitionrate")
"""People also write these over probabilities."""
_HEADINGS = (*_LOOSE_HEADINGS, "intensity")


def _refuse_counts(options: TableOptions) -> None:
    if options.counts:
        raise ExactMDPError("the table holds rates, so leave out --counts (in Python, counts=)")


def recognise_generator(draft: Draft, options: TableOptions) -> None:
    """Make the draft continuous if its rows sum to 0. A row of zeros is then absorbing."""
    estimates = Estimates(options.values)

    def sums_to_zero(choice: Choice) -> bool:
        largest = max(abs(estimates.of(rate)) for rate in choice.probabilities)
        return abs(estimates.total(choice.probabilities)) < largest / 100

    choices = list(draft.choices())
    signed = [own for own in choices if any("-" in str(x) for x in own.probabilities)]
    if not choices or 2 * sum(map(sums_to_zero, signed)) < len(choices):
        return
    _refuse_counts(options)
    for choice in choices:
        if not sums_to_zero(choice):
            raise ExactMDPError(f"line {choice.line}: a generator's rows must all sum to 0")
    draft.is_continuous = True
    draft.notes.append("The rows sum to 0, so the matrix is a generator in continuous time.")
    for state, actions in draft.table.items():
        if not actions and state not in options.terminal:
            line = draft.lines["state", state]
            draft.add(state, CHAIN_ACTION, state, "0", 0, line)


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
        if column != found and (key in _HEADINGS or key.endswith("rate")):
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
    draft.notes.append(f"The column {heading!r} was read as rates in continuous time.")
