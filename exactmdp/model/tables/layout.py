"""Where a matrix stands in a sheet, and which of its cells are labels.

It may have labels above, on the left, both or neither, and titles or footnotes around it.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

from exactmdp.errors import ExactMDPError, listed, quoted
from exactmdp.model.tables import labels as matching
from exactmdp.model.tables.cells import (
    BLANKS,
    Estimates,
    Row,
    Sheet,
    TableOptions,
    all_numbers,
    is_number,
)
from exactmdp.model.tables.headings import REMARKS, TOTALS, column_key, reward_heading
from exactmdp.model.tables.labels import is_numbering

SECOND_TABLE = (
    "a second table seems to start here; give each table a sheet or a file of its own, or for "
    "several actions write one row for each transition: state, action, next_state, probability"
)
_TITLE_ROWS = 20
_TITLE = re.compile(r"(?i)(?:=|:|<-)$|^(?:table|figure|fig\.|exhibit) [0-9]")
_PROBABILITY = re.compile(r"0?[.,][0-9]*[1-9][0-9]*$|[0-9]+/[0-9]+$|1 ?- ?[^\W\d]")


class NoMatrixError(ExactMDPError):
    """The cells have no layout that a matrix can have."""


@dataclass
class Layout:
    rows: list[Row]
    states: list[str]
    """The state of each row."""
    targets: dict[int, str]
    """The state of each column of probabilities."""
    others: dict[int, str] = field(default_factory=dict)
    """The heading of each other column, but for that of the labels."""
    header: Row | None = None
    label_column: int | None = None
    notes: list[str] = field(default_factory=list)
    says_transposed: bool = False


def find_layout(sheet: Sheet, options: TableOptions) -> Layout:
    return _Finder(sheet, options).layout()


def _without_r_brackets(rows: list[Row]) -> list[Row]:
    """R prints its labels as [1,] and [,1]."""
    return [
        Row(line, [re.sub(r"^\[,?(\d+),?\]$", r"\1", c) if c[:1] == "[" else c for c in cells])
        if cells[0][:1] == "["
        else Row(line, cells)
        for line, cells in rows
    ]


def _width(rows: Sequence[Row]) -> int:
    return max((len(row.cells) for row in rows), default=0)


def _is_aside(heading: str) -> bool:
    """Whether it heads a column of totals, remarks or rewards, unless a state has that name."""
    key = column_key(heading)
    is_reward = len(key) > 1 and reward_heading(heading) is not None
    return is_reward or key in TOTALS or (key in REMARKS and (bool(key) or not heading))


def _is_plainly_aside(heading: str, column: int, rows: list[Row]) -> bool:
    """Numbers under a heading such as All or No may be a state's, so they are judged later."""
    may_be_state = column_key(heading) in (*TOTALS, "no", "id", "row", "index", "outcome")
    return _is_aside(heading) and not (may_be_state and all_numbers(r.cell(column) for r in rows))


def _is_ascending(cells: Sequence[str]) -> bool:
    return all(a < b for a, b in pairwise(map(Estimates().of, cells)))


def _is_corner(heading: str) -> bool:
    """Whether it can only stand above row labels."""
    key = column_key(heading)
    return not heading or key in ("state", "from", "fromto", "id", "index", "unnamed0")


class _Finder:
    def __init__(self, sheet: Sheet, options: TableOptions) -> None:
        self.rows, self.options = _without_r_brackets(sheet.rows), options
        self.is_spaced, self.is_headed = sheet.delimiter == " ", sheet.is_headed
        self.estimates = Estimates(options.values)
        written = {cell for row in self.rows[:_TITLE_ROWS] for cell in row.cells}
        self.terminal = {matching.loosely(name) for name in options.terminal if name not in written}
        """The terminal states that the table spells in another way."""

    def layout(self) -> Layout:
        block = self._block(0)
        if self._is_stochastic(self.rows[block]):
            return self._without_row_labels(block)
        below_top = slice(block.start + 1, block.stop)
        if self._is_stochastic(self.rows[below_top]) and self._is_numeric_header(self.rows[block]):
            return self._without_row_labels(block)
        if not self.is_headed and self._rows_are_alike():
            return self._without_row_labels(slice(0, len(self.rows)))
        found = self._with_both_labels()
        if found is None and len(self.rows[labelled := self._block(1)]) >= len(self.rows[block]):
            found = self._with_row_labels(labelled)
        if found is None and self.rows[block]:
            return self._without_row_labels(block)
        if found is None:
            raise self._no_matrix(self.rows)
        return found

    def _no_matrix(self, rows: list[Row]) -> ExactMDPError:
        return NoMatrixError(
            f"line {rows[0].line}: this is neither a header with the columns state, action, "
            "next_state, probability and reward, nor the start of a square matrix whose row and "
            f"column labels agree (there are {len(rows)} rows and {_width(rows)} columns)"
        )

    def _is_distribution(self, cells: Sequence[str]) -> bool:
        return self.estimates.sum_to(1, cells)

    def _is_stochastic(self, rows: list[Row]) -> bool:
        return len(rows) == _width(rows) > 0 and all(self._is_distribution(r.cells) for r in rows)

    def _rows_are_alike(self) -> bool:
        """Rows of formulas may all sum to something like p + q, until values are put in."""
        rows = self.rows
        if self.options.counts or len(rows) != _width(rows) or all_numbers(rows[0].cells):
            return False
        first, last = (self.estimates.total(row.cells) for row in (rows[0], rows[-1]))
        return len(rows) > 1 and math.isclose(first, last)

    def _is_data(self, row: Row, skipped: int) -> bool:
        cells = row.cells[skipped:]
        if len(row.cells) == 1 and not self.options.counts:  # such as a year above the table
            return self._is_distribution(cells) or self.estimates.sum_to(100, cells)
        if all_numbers(cells):
            return not BLANKS.issuperset(cells)
        # The last column may be that of the rewards.
        return self._is_distribution(cells) or self._is_distribution(cells[:-1])

    def _block(self, skipped: int) -> slice:
        """From the first to the last row that is data but for its first `skipped` cells."""
        rows, places = self.rows, range(self.is_headed, len(self.rows))
        first = next((i for i in places if self._is_data(rows[i], skipped)), None)
        if first is None:
            return slice(0, 0)
        end = next(i for i in places[::-1] if self._is_data(rows[i], skipped)) + 1
        # A row with a slip in it is still a row, if the square lacks one.
        size = _width(rows[first:end]) - skipped
        while first > self.is_headed and any(map(_PROBABILITY.match, rows[first - 1].cells)):
            if end - first >= (wider := max(size, len(rows[first - 1].cells) - skipped)):
                break
            first, size = first - 1, wider
        while end - first < size and end < len(rows) and len(rows[end].cells) == size + skipped:
            end += 1
        return slice(first, end)

    def _with_both_labels(self) -> Layout | None:
        """The header and the column of labels that agree on the most states."""
        best: tuple[int, int, list[str], dict[str, matching.Match]] | None = None
        for index, headings in self._headers():
            if best and index > best[0] and 2 * len(best[3]) > len(self.rows) - index:
                break
            below = self.rows[index + 1 :]
            wordy = (c for c, cell in enumerate(below[0].cells) if not all_numbers([cell]))
            for column in dict.fromkeys([0, 1, len(headings) - 1, *islice(wordy, 3)]):
                if 0 <= column < len(headings):
                    found = self._matches(below, column, headings)
                    if len(found) > (len(best[3]) if best else 0):
                        best = index, column, headings, found
        return best and self._labelled(*best)

    def _headers(self) -> Iterator[tuple[int, list[str]]]:
        for index, row in enumerate(self.rows[: min(_TITLE_ROWS, len(self.rows) - 1)]):
            top, below = row.cells, self.rows[index + 1 :]
            labels, is_short = {other.cells[0] for other in below}, len(top) < _width(below)
            if self.is_headed:
                yield index, top
                return
            # A number in the corner means that there are no labels, even if counts look like some.
            if top[0] and all_numbers(top) and not is_short:
                continue
            is_data = top[0] and self._is_distribution(top[1:])
            if is_data and not (is_numbering(sorted(top[1:])) or labels.issuperset(top[1:])):
                continue
            if len(top) > 1 and not is_short:
                yield index, top
            if top[0] and (is_short or top[0] in labels):
                yield index, ["", *top]  # R leaves out the corner
            if top[0] and is_short:
                yield index, [*top, ""]
            if len(top) > 1 and is_short:
                yield index, top

    def _matches(
        self, below: list[Row], column: int, headings: list[str]
    ) -> dict[str, matching.Match]:
        rows = [row for row in below if row.cell(column) and len(row.cells) > 1]
        labels = list(dict.fromkeys(row.cells[column] for row in rows))
        if column and all_numbers(labels) and not _is_corner(headings[column]):
            return {}
        # Totals and terminal states are no help in finding the words that labels share.
        exact = set(labels) | {row.cells[0] for row in below if len(row.cells) == 1}
        tops = list(dict.fromkeys(headings[:column] + headings[column + 1 :]))
        same = {x: matching.Match(x, x) for x in tops if x in exact}
        states = [x for x in tops if not _is_aside(x) and not self._is_terminal(x)]
        plain = [label for label in labels if column_key(label) not in TOTALS]
        loose = matching.respelled(
            [x for x in tops if x not in states], [x for x in labels if x not in same]
        )
        aside = {x: matching.Match(label, label) for x, label in loose.items()}
        found = matching.matched(plain, states) if plain and states else {}
        if all_numbers(tops) and not _is_corner(headings[column]) and not self.is_headed:
            # These may be counts, and a count of 2 must not pass for the label S2.
            found = {
                x: m for x, m in found.items() if matching.loosely(x) == matching.loosely(m.label)
            }
        return aside | {x: m for x, m in found.items() if m.label not in same} | same

    def _is_terminal(self, heading: str) -> bool:
        return heading in self.options.terminal or matching.loosely(heading) in self.terminal

    def _labelled(
        self, index: int, column: int, headings: list[str], found: dict[str, matching.Match]
    ) -> Layout | None:
        header, names = self.rows[index], dict(found.values())
        rows = self._labelled_rows(self.rows[index + 1 :], column, headings, names)
        columns = {c: x for c, x in enumerate(headings) if c != column}
        others = {
            c: x
            for c, x in columns.items()
            if (_is_plainly_aside(x, c, rows) or (c < column and (_is_corner(x) or _is_aside(x))))
            and not (x in found or self._is_terminal(x))
        }
        tops = {c: x for c, x in columns.items() if c not in others}
        labels, written = [row.cell(column) for row in rows], list(tops.values())
        made_up = is_numbering(written) and not all_numbers(written)
        if made_up and len(found) < len(written) == len(labels):
            return None
        # Where labels lost a word such as From, so do those without a partner.
        stripped = any(matching.undirected(x) == match.name != x for x, match in found.items())

        def own_name(label: str) -> str:
            keeps = not stripped or self._is_terminal(label)
            return label if keeps else matching.undirected(label)

        layout = Layout(
            rows,
            [names.get(label) or own_name(label) for label in labels],
            {c: found[x].name if x in found else own_name(x) for c, x in tops.items()},
            others,
            header,
            column,
        )
        corner = next(filter(None, [*headings[: column + 1], *rows[0].cells[:column]]), "")
        above = next(filter(None, self.rows[index - 1].cells[1:]), "") if index else ""
        corner = corner or (self.rows[index - 1].cells[0] if index else "")
        layout.says_transposed = matching.says_transposed(labels, written, corner, above)
        for heading, (label, name) in found.items():
            if matching.loosely(heading) != matching.loosely(label) and not layout.notes:
                layout.notes.append(
                    f"The row {label!r} and the column {heading!r} were read as the one state "
                    f"{name!r}, and likewise the others."
                )
        return layout

    def _labelled_rows(
        self, below: list[Row], column: int, headings: list[str], names: dict[str, str]
    ) -> list[Row]:
        """Less the captions and footnotes among them."""

        def is_entry(row: Row) -> bool:
            cells = row.cells[column + 1 :] + row.cells[:column]
            if self.options.counts and len(row.cells) < len(headings):
                return False
            total = self.estimates.total(c for c in cells if is_number(c))
            return (len(row.cells) >= len(headings) and any(map(is_number, cells))) or (
                self._is_distribution(cells) or abs(total - 100) < 2
            )

        kept = [i for i, row in enumerate(below) if row.cell(column) in names or is_entry(row)]
        return [
            row
            for i, row in enumerate(below[: kept[-1] + 1])
            if row.cell(column) in names
            or (len(row.cells) > 1 and (i >= kept[0] or row.cell(column)))
        ]

    def _with_row_labels(self, block: slice) -> Layout | None:
        """Labels on the left, and above either none or none that agree with them."""
        rows, header = self.rows[block], self._row_above(block)
        if rows and all_numbers(rows[0].cells[1:]) and self._heads_numbered_columns(rows):
            header, rows = rows[0], rows[1:]
        labels, width = [row.cells[0] for row in rows], _width(rows)
        if not rows or not all(labels) or all(self._is_distribution(row.cells) for row in rows):
            return None
        if header is not None and len(header.cells) < width - 1:
            header = None
        if all_numbers(labels) and not self._numbers_are_labels(rows, header):
            return None
        if header is None:
            if len(rows) != width - 1:
                raise self._no_matrix(rows)
            return Layout(rows, labels, dict(enumerate(labels, 1)), label_column=0)
        headings = ["", *header.cells] if len(header.cells) < width else header.cells
        others = {c: x for c, x in enumerate(headings) if c and _is_aside(x)}
        tops = {c: x for c, x in enumerate(headings) if c and c not in others}
        if is_numbering([*tops.values()]) and len(tops) == len(rows):
            note = "The columns are only numbered, so they were taken in the order of the rows."
            return Layout(rows, labels, dict(zip(tops, labels)), others, header, 0, [note])
        if is_numbering(labels):
            layout = self._in_order_of(tops, rows, others, header)
            layout.label_column = 0
            layout.notes.append(
                "The rows are only numbered, so they were taken in the order of the columns."
            )
            return layout
        if all(map(self._is_terminal, tops.values())):
            return Layout(rows, labels, tops, others, header, 0)
        raise header.refuse(
            f"the row labels {listed(map(quoted, labels))} match none of the column labels "
            f"{listed(map(quoted, tops.values()))}; give each state the same label in both"
        )

    def _heads_numbered_columns(self, rows: list[Row]) -> bool:
        corner = rows[0].cells[0]
        return _is_corner(corner) or (not is_number(corner) and len(rows) == _width(rows))

    def _numbers_are_labels(self, rows: list[Row], header: Row | None) -> bool:
        """Whether the numbers in the first column are labels, not data."""
        if header is not None and _is_corner(header.cells[0]):
            return True
        if len(rows) != _width(rows) - 1:
            return False
        if header is not None and len(header.cells) == len(rows):
            return True
        if self.options.counts:
            return header is None and _is_ascending([row.cells[0] for row in rows])
        return any(all(self.estimates.sum_to(x, row.cells[1:]) for row in rows) for x in (1, 100))

    def _row_above(self, block: slice) -> Row | None:
        above = self.rows[block.start - 1] if block.start else None
        if above is None or self.is_headed or not _TITLE.search(" ".join(above.cells)[:200]):
            return above
        return None

    def _without_row_labels(self, block: slice) -> Layout:
        rows, header = self.rows[block], self._row_above(block)
        width = _width(rows)
        if header is not None and (len(header.cells) < width or not all(header.cells)):
            if len(header.cells) > 1 and len(header.cells) >= width - 1:
                raise self._no_matrix([header, *rows])
            header = None
        if header is not None and self.is_spaced and len(header.cells) > width == len(rows):
            header = None  # a title that spaces have cut into words
        if header is None and self._is_numeric_header(rows):
            header, rows = rows[0], rows[1:]
        if header is None:
            if len(rows) > width or (len(rows) < width and not self.options.terminal):
                raise self._no_matrix(rows)
            self._refuse_doubtful_corner(rows)
            return self._in_order_of({c: str(c) for c in range(width)}, rows, {}, None)
        columns = dict(enumerate(header.cells))
        others = {c: x for c, x in columns.items() if _is_aside(x) and len(columns) > len(rows)}
        others = {c: x for c, x in others.items() if not self._is_terminal(x)}
        tops = {c: x for c, x in columns.items() if c not in others}
        return self._in_order_of(tops, rows, others, header)

    def _is_numeric_header(self, rows: list[Row]) -> bool:
        top, width = rows[0].cells, _width(rows)
        if len(rows) < 2 or len(top) < width or len(set(top)) < width or not all_numbers(top):
            return False
        if len(rows) == width + 1:
            sums_like_data = any(self.estimates.sum_to(total, top) for total in (1, 100))
            if self.options.counts:
                return _is_ascending(top) and not self._ends_in_sums(rows)
            return is_numbering(top) or not sums_like_data
        rows_missing = bool(self.options.terminal) or not self.options.counts
        return len(rows) <= width > 2 and is_numbering(top) and rows_missing

    def _ends_in_sums(self, rows: list[Row]) -> bool:
        *above, last = rows
        sums = (self.estimates.total(row.cell(c) for row in above) for c in range(_width(rows)))
        return [*sums] == [*map(self.estimates.of, last.cells)]

    def _refuse_doubtful_corner(self, rows: list[Row]) -> None:
        top, left = rows[0].cells[1:], [row.cells[0] for row in rows[1:]]
        is_symmetric = all(
            row.cell(c) == other.cell(r)
            for r, row in enumerate(rows)
            for c, other in enumerate(rows)
        )
        if len(top) > 1 and self.options.counts and is_numbering(rows[0].cells):
            raise rows[0].refuse(
                "this row may be labels or data; if it is labels, name the states that have no row "
                "with --terminal, and if not, put labels above the columns"
            )
        mirrored = top == left and len(set(top)) == len(top) and not is_symmetric
        if (
            len(top) > 1
            and (mirrored or (is_numbering(top) and is_numbering(left)))
            and not self._is_stochastic(rows)
        ):
            raise rows[0].refuse(
                "this row and the first column may be labels or data; if they are labels, empty "
                "the corner cell, and if not, put labels above the columns"
            )

    def _in_order_of(
        self, tops: dict[int, str], rows: list[Row], others: dict[int, str], header: Row | None
    ) -> Layout:
        """The rows belong to the columns' states in turn, but for terminal states without one."""
        states = list(tops.values())
        if len(rows) > len(states):
            repeated = [row for row in rows if header is not None and row.cells == header.cells]
            raise repeated[0].refuse(SECOND_TABLE) if repeated else self._no_matrix(rows)
        if len(rows) < len(states):
            states = [state for state in states if not self._is_terminal(state)]
        if len(rows) > len(states):
            raise rows[0].refuse(
                "some terminal states have rows and some have none; label the rows on the left"
            )
        return Layout(rows, states[: len(rows)], tops, others, header)
