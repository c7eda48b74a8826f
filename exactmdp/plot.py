"""Pictures. DOT and TikZ need nothing more; SVG and the plots need the `plot` extra."""

from exactmdp.analysis.overview import overview
from exactmdp.analysis.results import Result
from exactmdp.analysis.sensitivities import Sensitivity
from exactmdp.errors import ExactMDPError
from exactmdp.model.display import MAX_ROWS, record_of
from exactmdp.model.mdp import MDP, model_of
from exactmdp.presentation.pictures.graphs import to_dot, to_svg, to_tikz
from exactmdp.presentation.pictures.grids import grid
from exactmdp.presentation.pictures.plots import regions, regret, trace, values
from exactmdp.presentation.pictures.report import page
from exactmdp.presentation.pictures.tradeoffs import budget, front, plane, tornado
from exactmdp.progress import time_limit as limited

__all__ = [
    "budget",
    "front",
    "grid",
    "plane",
    "regions",
    "regret",
    "report",
    "to_dot",
    "to_svg",
    "to_tikz",
    "tornado",
    "trace",
    "values",
]

_OVERVIEW_SECONDS = 5


def report(
    result: Result,
    *,
    title: str = "exactmdp report",
    sensitivity: Sensitivity | None = None,
    rows: int | None = MAX_ROWS,
    time_limit: float | None = None,
) -> str:
    """Write one HTML page with the answer, the model, its structure, the working and pictures.

    Parameters
    ----------
    result : Result
        From `solve` or `evaluate`. With free parameters, the page has a slider for each.
    title : str, default "exactmdp report"
        The heading.
    sensitivity : Sensitivity, optional
        To be shown too.
    rows : int or None, default 50
        Tables stop after this many rows, or never for `None`.
    time_limit : float, optional
        In seconds.

    Returns
    -------
    str
        A page that needs no other file.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.plot.report(em.solve(em.examples.repair(), em.Average())).splitlines()[0]
    '<!DOCTYPE html>'
    """
    if not isinstance(result, Result):
        raise ExactMDPError("a report is made from the result of solve() or evaluate()")
    with limited(time_limit):
        model, structure = record_of(result).model, None
        if not model.varies and not model.has_intervals:
            structure = overview(model_of(model, MDP), _OVERVIEW_SECONDS)
        is_worked = not (model.has_intervals and record_of(result).problem.names)
        working = result.steps() if is_worked else None
        return page(result, title, sensitivity, structure, working, rows)
