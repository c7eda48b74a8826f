"""Plots of what is gained and given up: fronts, budgets, comparisons and tornadoes."""

from __future__ import annotations  # so that a signature can be read without matplotlib

import math
from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes

from exactmdp.algebra.constants import to_float
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.analysis.comparisons import Comparison
from exactmdp.analysis.constrained_solutions import ConstrainedSolution
from exactmdp.analysis.fronts import ParetoFront
from exactmdp.analysis.sensitivities import Effects, study_of
from exactmdp.arrays.digits import to_floats
from exactmdp.errors import ExactMDPError, listed
from exactmdp.model.display import record_of
from exactmdp.presentation.pictures import colours
from exactmdp.presentation.pictures.axes import axes_for, label
from exactmdp.presentation.pictures.plots import draw_values
from exactmdp.typing import State

_MOST_NUMBERED = 12


def front(
    found: ParetoFront,
    rewards: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Plot a front's vertices and edges.

    Parameters
    ----------
    found : ParetoFront
        From `pareto`.
    rewards : pair of str, optional
        The rewards along the two axes; by default the first two.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import exactmdp as em
    >>> rows = [("s", "rest", "s", 1, 1, 0), ("s", "work", "s", 1, 3, 4)]
    >>> model = em.MDP.from_rows(rows, reward_names=["pay", "cost"], start="s")
    >>> em.plot.front(em.pareto(model, em.Average())).get_ylabel()
    'cost'
    """
    record = record_of(found)
    names = list(record.signs)
    shown = names[:2] if rewards is None else list(rewards)
    if len(shown) != 2 or not set(shown) <= set(names):
        raise ExactMDPError(f"choose two of the rewards {listed(names)}")
    points = np.array(
        [[to_float(own[names.index(name)]) for name in shown] for own in record.values]
    )
    ax = axes_for(ax)
    for pair in record.neighbours:
        ax.plot(*points[list(pair)].T, color=colours.colour(0))
    ax.plot(*points.T, "o", color=colours.colour(0), markersize=5 if len(points) < 50 else 2)
    for number, (x, y) in enumerate(points if len(points) <= _MOST_NUMBERED else (), 1):
        ax.annotate(str(number), (x, y), (5, 5), textcoords="offset points")
    ax.set(xlabel=label(shown[0]), ylabel=label(shown[1]), title="Pareto front")
    return ax


def budget(solution: ConstrainedSolution, *, ax: Axes | None = None) -> Axes:
    """Plot the best value against the one parameter of the bounds.

    Parameters
    ----------
    solution : ConstrainedSolution
        From `solve` with a bound such as `"cost <= B"`.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import exactmdp as em
    >>> rows = [("s", "rest", "s", 1, 1, 0), ("s", "work", "s", 1, 3, 4)]
    >>> model = em.MDP.from_rows(rows, reward_names=["pay", "cost"], start="s")
    >>> em.plot.budget(em.solve(model, em.Average(), subject_to="cost <= B")).get_xlabel()
    'B'
    """
    return draw_values(record_of(solution).answer, {0: "from the start"}, "values", None, ax)


def plane(found: Comparison, *, ax: Axes | None = None) -> Axes:
    """Plot the cost-effectiveness plane, with the frontier.

    Parameters
    ----------
    found : Comparison
        From `compare`, with a cost and an effect that are numbers.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import exactmdp as em
    >>> rows = [("well", "treat", "well", 1, 1, 2000), ("well", "wait", "well", 1, "1/2", 0)]
    >>> model = em.MDP.from_rows(rows, reward_names=["qaly", "cost"])
    >>> em.plot.plane(em.compare(model, em.FiniteHorizon(10), ["wait", "treat"])).get_xlabel()
    'qaly, against wait'
    """
    record = record_of(found)
    if record.cost is None or record.effect is None or record.dominance is None:
        raise ExactMDPError("this picture needs a cost and an effect that are finite numbers")
    names, frontier = (record.effect, record.cost), record.dominance.frontier
    x, y = (to_floats(record.differences(name, [0] * len(record.policies))) for name in names)
    ax = axes_for(ax)
    for line in (ax.axhline, ax.axvline):
        line(0, color=colours.MUTED, linewidth=0.8)
    ax.plot(x[frontier], y[frontier], "o-", color=colours.colour(0), label="frontier")
    if beaten := list(record.dominance.beaten_by):
        ax.plot(x[beaten], y[beaten], "x", color=colours.colour(1), label="dominated")
    for name, point in zip(record.policies, zip(x, y)):
        ax.annotate(label(name), point, (5, -12), textcoords="offset points")
    across, up = (label(f"{name}, against {record.policies[0]}") for name in names)
    ax.set(xlabel=across, ylabel=up)
    ax.margins(0.15)
    ax.legend()
    return ax


def tornado(
    effects: Effects,
    state: State = None,
    *,
    change: float = 0.1,
    most: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Chart the true change as each parameter alone goes to the ends of its range.

    Parameters
    ----------
    effects : Effects
        From `sensitivity`, or its `bias` or `stationary`.
    state : State, optional
        By default the start.
    change : float, default 0.1
        For a parameter without a range: the move, as a share of its value.
    most : int, default 15
        How many parameters to show, the widest first.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import exactmdp as em
    >>> found = em.sensitivity(em.examples.weather("a", "b"), em.Average(), at={"a": 0.2, "b": 0.4})
    >>> em.plot.tornado(found).get_xlabel()
    'change in the gain of dry, from 0.666667'
    """
    study, quantity = study_of(effects)
    index = None if state is None else study.problem.model.index(state)
    spans = {name: study.span(name, read_scalar(change, {})) for name in study.names}
    swings = study.swings(quantity, index, spans)[:most][::-1]
    ax, base = axes_for(ax), to_floats(study.moved(quantity, index, {}))[0]
    for side, word in enumerate(("lower end", "upper end")):
        gaps = (float(to_floats(own.values)[side]) - float(base) for own in swings)
        lengths = [gap if math.isfinite(gap) else math.nan for gap in gaps]
        places = np.arange(len(swings)) + 0.38 * side - 0.19
        ax.barh(places, lengths, 0.36, color=colours.colour(side), label=word)
    texts = (f"{own.name}: {' to '.join(f'{to_float(x):g}' for x in own.span)}" for own in swings)
    ax.set_yticks(range(len(swings)), [*map(label, texts)])
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel(label(f"change in the {study.subject(quantity, index)}, from {base:g}"))
    ax.legend()
    return ax
