"""A grid of values and actions, shown and as JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from exactmdp.analysis.grids import GridValues
from exactmdp.documents.blocks import Block, Content, Math, Paragraph, Table
from exactmdp.documents.numbers import Shown, digits_shown, showing
from exactmdp.errors import listed
from exactmdp.presentation.registry import blocks_of, data_of

_LONGEST_FRACTION, _DIGITS = 7, 4


def cell_value(grid: GridValues) -> Callable[[int], Math]:
    """A cell is small, so only a short fraction is kept."""
    values = grid.answer.outcomes[0].each_value
    exact = Shown(values)
    with showing(digits_shown() or _DIGITS):
        rounded = Shown(values)
    return lambda s: (
        own if len((own := exact.value(s)).text) <= _LONGEST_FRACTION else rounded.value(s)
    )


@blocks_of.register
def _(grid: GridValues) -> Iterator[Block]:
    value, model = cell_value(grid), grid.answer.model

    def cell(state: int) -> Content:
        if state < 0:
            return "#"
        return (f"{actions} ", value(state)) if (actions := grid.actions(state)) else value(state)

    header = ["", *map(str, grid.columns)]
    # Every column counts as a key, so that a wide grid is not turned into a list.
    yield Table(
        header,
        len(grid.rows),
        lambda r: [str(grid.rows[r]), *map(cell, grid.cells[r].tolist())],
        len(header),
    )
    if len(others := np.setdiff1d(np.arange(model.kernel.size), grid.cells)):
        yield Paragraph(f"Not on the grid: {listed(model.named(others[:9]))}")


@data_of.register
def _(grid: GridValues) -> dict[str, Any]:
    states = grid.answer.model.states
    return {
        "grid": [[None if s < 0 else str(states[s]) for s in row] for row in grid.cells.tolist()]
    }
