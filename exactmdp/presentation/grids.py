"""A grid of values and actions, shown and as JSON."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from exactmdp.analysis.grids import GridValues
from exactmdp.documents.blocks import Block, Content, Heading, Math, Paragraph, Table, parts
from exactmdp.documents.numbers import fitted
from exactmdp.errors import listed
from exactmdp.presentation import regions
from exactmdp.presentation.registry import blocks_of, data_of

_LONGEST_FRACTION, _LONGEST_FORMULA, _DIGITS = 7, 16, 4


def cell_value(grid: GridValues) -> Callable[[int], Math]:
    """A cell is small, so only a short fraction is kept."""
    return fitted(grid.answer.outcomes[0].each_value, _LONGEST_FRACTION, _DIGITS)


def _table(grid: GridValues) -> Table:
    value = cell_value(grid)

    def cell(state: int) -> Content:
        if state < 0:
            return "#"
        actions, shown = grid.actions(state), value(state)
        if actions and grid.answer.problem.names and len(shown.text) > _LONGEST_FORMULA:
            return actions
        return (f"{actions} ", shown) if actions else shown

    header = ["", *map(str, grid.columns)]
    # Every column counts as a key, so that a wide grid is not turned into a list.
    return Table(
        header,
        len(grid.rows),
        lambda r: [str(grid.rows[r]), *map(cell, grid.cells[r].tolist())],
        len(header),
    )


@blocks_of.register
def _(grid: GridValues) -> Iterator[Block]:
    model, pieces = grid.answer.model, grid.pieces
    for number, piece in enumerate(pieces, 1):
        if len(pieces) > 1:
            where = regions.region(piece.answer.partition.cells[0].region)
            yield Heading((f"Piece {number} of {len(pieces)}: ", *parts(where)))
        yield _table(piece)
    if len(others := np.setdiff1d(np.arange(model.kernel.size), grid.cells)):
        yield Paragraph(f"Not on the grid: {listed(model.named(others[:9]))}")


@data_of.register
def _(grid: GridValues) -> dict[str, Any]:
    states = grid.answer.model.states
    return {
        "grid": [[None if s < 0 else str(states[s]) for s in row] for row in grid.cells.tolist()]
    }
