"""A table's weights as probabilities: they may be counts, percentages, or rounded."""

from collections.abc import Hashable
from typing import Any

from flint import fmpq

from exactmdp.algebra.rationals import DECIMAL, ZERO
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.errors import ExactMDPError, located
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.rounding import rounding_of
from exactmdp.model.tables.cells import Estimates, TableOptions, is_near

_TRANSPOSED = (
    "the columns of the matrix sum to 1 but its rows do not; transpose it, so that each row holds "
    "the probabilities of leaving one state"
)


def settle_weights(draft: Draft, options: TableOptions, headed_percent: bool) -> None:
    """`headed_percent` says that the heading of the weights speaks of percentages."""
    draft.read_printed_floats()
    estimates, choices = Estimates(options.values), list(draft.choices())
    if options.counts:
        divide_counts(draft)
    if options.counts or draft.is_continuous:
        return
    if headed_percent and not all(estimates.sum_to(1, c.probabilities) for c in choices):
        _read_as_percentages(choices)
    elif choices and all(estimates.sum_to(100, c.probabilities) for c in choices):
        _read_as_percentages(choices)
        draft.notes.append("Every row totals about 100, so the numbers were read as percentages.")
    else:
        _refuse_counts(choices, estimates)
    draft.rounding = rounding_of(choice.probabilities for choice in choices)


def _read_as_percentages(choices: list[Choice]) -> None:
    def hundredth(written: Any) -> Any:
        if not isinstance(written, str | int | float):
            return read_scalar(written, {}) / 100
        text = str(written)
        return text if "%" in text else f"{text}%" if DECIMAL.fullmatch(text) else f"({text})%"

    for choice in choices:
        choice.probabilities = [*map(hundredth, choice.probabilities)]


def _refuse_counts(choices: list[Choice], estimates: Estimates) -> None:
    """Whole numbers that do not sum to 1 may be counts, but only the user can say so."""
    weights = (estimates.of(weight) for choice in choices for weight in choice.probabilities)
    if all(weight >= 0 and weight.is_integer() for weight in weights):
        totals = [(estimates.total(choice.probabilities), choice.line) for choice in choices]
        wrong = [(total, line) for total, line in totals if total != 1]
        # Where most rows total 100, it is the others that are wrong.
        if odd := [pair for pair in wrong if not is_near(pair[0], 100)]:
            total, line = odd[0]
            raise ExactMDPError(
                f"line {line}: the row totals {total:g}, not 1 or 100; if the table holds counts, "
                "give --counts (in Python, counts=True) to divide each row by its total; "
                "if it holds rates, put minus each row's total on the diagonal"
            )


def divide_counts(draft: Draft) -> None:
    for state, actions in draft.table.items():
        for choice in actions.values():
            with located(f"line {choice.line}: " * bool(choice.line) + f"state {state!r}"):
                counts = [read_scalar(cell, {}) for cell in choice.probabilities]
                total = sum(counts, ZERO)
                if not total or any(isinstance(count, fmpq) and count < 0 for count in counts):
                    raise ExactMDPError("counts must not be negative, nor all be 0")
                choice.probabilities = [count / total for count in counts]


def refuse_transposed(draft: Draft, estimates: Estimates) -> None:
    """Name the cause when a chain's columns sum to 1, or to 100, and its rows do not."""
    rows = [estimates.total(choice.probabilities) for choice in draft.choices()]
    is_sound = len(rows) >= len(draft.table) - len(draft.terminal) and _are_whole(rows)
    if not is_sound and columns_are_whole(draft, estimates):
        raise ExactMDPError(_TRANSPOSED)


def refuse_transposed_totals(rows: list[float], columns: list[float]) -> None:
    if _are_whole(columns) and not _are_whole(rows):
        raise ExactMDPError(_TRANSPOSED)


def columns_are_whole(draft: Draft, estimates: Estimates) -> bool:
    columns = dict.fromkeys(draft.table, 0.0)
    for choice in draft.choices():
        for target, probability in zip(choice.targets, choice.probabilities):
            if isinstance(target, Hashable) and target in columns:
                columns[target] += estimates.of(probability)
    return _are_whole([*columns.values()])


def _are_whole(totals: list[float]) -> bool:
    return any(all(is_near(total, whole) for total in totals) for whole in (1, 100))
