"""Grid worlds from a map in text."""

import re
from collections.abc import Mapping
from typing import Any, get_args

from flint import fmpq

from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.printing import exact_text
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.errors import ExactMDPError, TooLargeError, listed, located, quoted, unknown_name
from exactmdp.model.draft import Draft
from exactmdp.model.parameters import one_or_many
from exactmdp.progress import checkpoint
from exactmdp.typing import Coordinates

END, MAX_CELLS = "end", 1_000_000
_MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
_OPEN, _WALL, _START = ".", "#", "S"
_NUMBER = re.compile(r"[-+−]?[\d.]*\d[\d./]*")


def _cells(text: Any, legend: Mapping[str, Any]) -> tuple[dict[tuple[int, int], Any], int]:
    """Each cell but the walls, as open, a start or the reward of an exit; and the height."""
    lines = text.splitlines() if isinstance(text, str) else one_or_many(text)
    if not all(isinstance(line, str) for line in lines):
        raise ExactMDPError("give the map as text, with a line for each row")
    rows = [line.split() for line in lines if line.strip()]
    if all(len(row) == 1 for row in rows) and not any(
        re.search(r"[-+/]|\d\d", row[0]) for row in rows
    ):
        rows = [[*row[0]] for row in rows]
    if len(widths := {*map(len, rows)}) != 1:
        raise ExactMDPError(
            f"the map's rows have {listed(sorted(widths)) or 'no'} cells; make them equal, and put "
            "spaces between all cells or none"
        )
    if len(rows) * len(rows[0]) > MAX_CELLS:
        raise TooLargeError(f"the map is past the limit of {MAX_CELLS:,} cells")
    marks = {mark for row in rows for mark in row}
    for mark in legend.keys() - marks:
        raise ExactMDPError(f"the legend has {quoted(mark)}, which is not on the map")
    for mark in sorted(marks - {_OPEN, _WALL, _START, *legend}):
        if not _NUMBER.fullmatch(mark):
            raise ExactMDPError(
                f"the map has {quoted(mark)}; say in the legend whether it is open (.), a wall "
                "(#), a start (S) or an exit, by its reward"
            )
    cells = {
        (r, c): legend.get(mark, mark) for r, row in enumerate(rows) for c, mark in enumerate(row)
    }
    return {cell: own for cell, own in cells.items() if own != _WALL}, len(rows)


def fill_grid(
    draft: Draft,
    text: Any,
    legend: Mapping[str, Any],
    slip: Any,
    step: Any,
    coordinates: Any,
    as_text: bool = False,
) -> None:
    """As text, a state is named as in r0c1 or x2y3, and otherwise by a pair."""
    if coordinates not in get_args(Coordinates.__value__):
        raise ExactMDPError(
            unknown_name("kind of coordinates", coordinates, get_args(Coordinates.__value__))
        )
    cells, height = _cells(text, {str(mark): own for mark, own in legend.items()})

    def name(row: int, column: int) -> Any:
        pair = (row, column) if coordinates == "rows" else (column + 1, height - row)
        return ("r{}c{}" if coordinates == "rows" else "x{}y{}").format(*pair) if as_text else pair

    with located("slip"):
        chance = read_scalar(slip, symbols := dict[str, Any]())
        if isinstance(chance, fmpq) and not 0 <= chance <= 1:
            raise ExactMDPError("it is a probability, so it must lie between 0 and 1")
    straight, aside = (
        exact_text(x) if as_text else to_sympy(x, symbols) for x in (1 - chance, chance / 2)
    )
    for (row, column), own in cells.items():
        checkpoint()
        if own not in (_OPEN, _START):
            draft.add(name(row, column), "exit", END, 1, 0).reward = own
            continue
        for action, (down, right) in _MOVES.items():
            moves = [((down, right), straight), ((right, down), aside), ((-right, -down), aside)]
            for (dr, dc), probability in moves[: 3 if chance else 1]:
                target = (
                    (row + dr, column + dc) if (row + dr, column + dc) in cells else (row, column)
                )
                draft.add(name(row, column), action, name(*target), probability, 0).reward = step
    if any(own not in (_OPEN, _START) for own in cells.values()):
        draft.terminal.append(END)
    if starts := [name(*cell) for cell, own in cells.items() if own == _START]:
        draft.start = dict.fromkeys(starts, f"1/{len(starts)}")
