"""A grid of values, as colours, with its arrows."""

from __future__ import annotations  # so that a signature can be read without matplotlib

import numpy as np
lazy from matplotlib.axes import Axes

from exactmdp.analysis.grids import GridValues
from exactmdp.analysis.results import Result
from exactmdp.arrays import vectors
from exactmdp.errors import ExactMDPError, listed
from exactmdp.model.display import record_of
from exactmdp.presentation.grids import cell_value
from exactmdp.presentation.pictures.axes import axes_for, label
from exactmdp.presentation.results import title

_WIDEST_WITH_VALUES, _WIDEST_WITH_ARROWS = 10, 40


def grid(result: Result, *, ax: Axes | None = None) -> Axes:
    """Draw the values and the actions of a numeric model whose states are pairs.

    Parameters
    ----------
    result : Solution or Evaluation
    ax : matplotlib.axes.Axes, optional
        By default, new ones.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import exactmdp as em
    >>> from exactmdp import plot
    >>> world = em.MDP.from_grid([". +1", "S ."], step_reward=-1)
    >>> plot.grid(em.solve(world, em.Total())).get_title()
    'Maximal total reward'
    """
    found = GridValues.of(answer := record_of(result))
    if answer.problem.names:
        raise ExactMDPError(
            f"the picture of a grid needs a value for {listed(answer.problem.names)}"
        )
    ax, width, value = axes_for(ax), max(found.cells.shape), cell_value(found)
    heights = vectors.floats(answer.outcomes[0].values)[found.cells]
    shades = np.ma.masked_invalid(np.where(found.cells < 0, np.nan, heights))
    image = ax.imshow(shades, "viridis", alpha=0.45)
    ax.imshow(np.ma.masked_where(found.cells >= 0, found.cells), "Greys", vmin=-4, vmax=0)
    ax.figure.colorbar(image, ax=ax)
    for (row, column), state in np.ndenumerate(found.cells) if width <= _WIDEST_WITH_ARROWS else ():
        if state >= 0:
            lines = [found.actions(state), value(state).text * (width <= _WIDEST_WITH_VALUES)]
            size = min(13, max(5, 70 / width))
            ax.text(
                column,
                row,
                label("\n".join(filter(None, lines))),
                ha="center",
                va="center",
                fontsize=size,
            )
    for axis, marks in (ax.xaxis, found.columns), (ax.yaxis, found.rows):
        axis.set_ticks(
            range(len(marks))[:: 1 + width // 20], [*map(str, marks)][:: 1 + width // 20]
        )
    ax.set_title(label(title(answer)))
    return ax
