"""Plots on matplotlib axes. Floats only place the ink."""

from __future__ import annotations  # so that a signature can be read without matplotlib

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from flint import fmpq
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import ListedColormap
lazy from matplotlib.patches import Patch
lazy from scipy.ndimage import distance_transform_edt

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.extended import extended_at
from exactmdp.algebra.rationals import to_float
from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.real.roots import approximate
from exactmdp.algebra.scalars import RationalFunction
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.analysis.answers import Answer
from exactmdp.analysis.results import Result
from exactmdp.analysis.solutions import Solution
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Mask
from exactmdp.errors import ExactMDPError, listed
from exactmdp.model.chain_laws import Trace
from exactmdp.model.display import record_of
from exactmdp.model.parameters import one_or_many
from exactmdp.parametric.regions import Inequalities, Interval
from exactmdp.presentation.pictures import colours
from exactmdp.presentation.pictures.axes import BELOW, DASHES, axes_for, label
from exactmdp.presentation.pictures.windows import window
from exactmdp.presentation.results import title
from exactmdp.typing import ArrayLike, MappingLike, Quantity, States

_POINTS = 300
_PIXELS = 700
_MOST_LINES, _MOST_BARS, _LONGEST_LEGEND = 6, 25, 12


def _windows(answer: Answer, count: int, limits: Any) -> list[tuple[fmpq, fmpq]]:
    names = answer.problem.require_field("plot").names
    if len(names) != count:
        raise ExactMDPError(
            f"this picture needs {count} free parameter{'s' * (count > 1)}, but there are "
            f"{len(names)}"
        )
    if not isinstance(limits, Mapping | None):  # the ends alone, in the order of the parameters
        pairs = [limits] if count == 1 and np.ndim(limits) == 1 else one_or_many(limits)
        limits = dict(zip(names, pairs)) if len(pairs) == count else {"": ()}
    given = {}
    for name, written in (limits or {}).items():
        ends = [end for x in one_or_many(written) if isinstance(end := read_scalar(x, {}), fmpq)]
        if str(name) not in names or len(ends) != 2 or ends[0] >= ends[1]:
            raise ExactMDPError(
                f"limits give a lower and a higher number for any of {listed(names)}, as in "
                f"{{{names[0]!r}: (0, 1)}}"
            )
        given[str(name)] = ends[0], ends[1]
    return [given.get(name) or window(answer, name) for name in names]


def _policy_labels(answer: Answer) -> list[str]:
    """For each piece, its actions in the states where the pieces differ; none if those are many."""
    model = answer.model
    table = np.array([cell.outcome.choices[0] for cell in answer.partition.cells])
    differing = np.flatnonzero((table != table[0]).any(axis=0)).tolist()
    if len(differing) > 4 or len({row.tobytes() for row in table}) < len(table):
        return []
    return [
        label(
            f"{number}. "
            + (
                ", ".join(f"{model.states[s]}: {model.actions[row[s]]}" for s in differing)
                or "one policy"
            )
        )
        for number, row in enumerate(table, 1)
    ]


def values(
    result: Result,
    states: States = None,
    quantity: Quantity = "values",
    *,
    limits: MappingLike[ArrayLike] | ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the values against the one free parameter, with the breakpoints marked.

    Without a parameter, each state gets a bar.

    Parameters
    ----------
    result : Result
        From `solve` or `evaluate`.
    states : States, optional
        By default the first six.
    quantity : {"values", "gain", "bias"}, default "values"
        Which of their numbers.
    limits : mapping or sequence, optional
        A lower and a higher number for each parameter; by default its whole range.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import exactmdp as em
    >>> axes = em.plot.values(em.solve(em.examples.repair(p_e="p"), em.Average()))
    >>> axes.get_xlabel()
    'p'
    """
    answer = record_of(result)
    model = answer.model
    field = result.criterion.quantity_named(quantity)
    starts = [] if model.start is None else model.start.columns.tolist()
    most = _MOST_LINES if answer.problem.names else _MOST_BARS
    usual = sorted([*dict.fromkeys([*starts, *range(min(model.kernel.size, most))])][:most])
    shown = usual if states is None else np.flatnonzero(model.select(states)).tolist()
    names = {state: model.states[state] for state in shown}
    if answer.problem.names or limits is not None:
        ax = draw_values(answer, names, field, limits, ax)
    else:
        ax = _bars(answer, names, field, axes_for(ax))
    if states is None and len(shown) < model.kernel.size:
        ax.set_title(f"{ax.get_title()}\n{len(shown)} of {model.kernel.size:,} states")
    return ax


def _bars(answer: Answer, names: Mapping[int, object], field: str, ax: Axes) -> Axes:
    heights = vectors.floats(answer.outcomes[0].quantity(field)[[*names]])
    bars = ax.barh(
        range(len(names)), np.where(np.isfinite(heights), heights, 0), color=colours.colour(0)
    )
    ax.bar_label(
        bars, [f"{x:.4g}".replace("inf", "∞") for x in heights], padding=2, fontsize="small"
    )
    ax.set_yticks(range(len(names)), [*map(label, names.values())])
    ax.invert_yaxis()
    ax.margins(x=0.15)
    ax.set(xlabel=answer.problem.criterion.quantities[field], title=label(title(answer)))
    return ax


def draw_values(
    answer: Answer,
    names: Mapping[int, object],
    field: str,
    limits: Any,
    ax: Axes | None,
) -> Axes:
    """A line for each of the named entries."""
    ((low, high),) = _windows(answer, 1, limits)
    (name,), ax = answer.problem.names, axes_for(ax)
    every: list[float] = []
    for style, state in enumerate(names):
        look: dict[str, Any] = {"color": colours.colour(style), "linestyle": DASHES[style % 4]}
        ax.plot([], [], label=label(names[state]), **look)
        for cell in answer.partition.cells:
            region, formula = cell.region, cell.outcome.quantity(field)[state]
            ends = (region.low, region.high) if isinstance(region, Interval) else (None, None)
            first, last = (
                default if end is None else approximate(end, 40)
                for end, default in zip(ends, (low, high))
            )
            first, last = max(first, low), min(last, high)
            count = (
                1
                if isinstance(region, Interval) and region.is_point
                else 2 + int(_POINTS * float((last - first) / (high - low)))
            )
            xs = (
                [first + (last - first) * k / max(count - 1, 1) for k in range(count)]
                if first <= last
                else []
            )
            ys = [
                _height(formula, {name: x}, count == 1 or answer.problem.domain.contains({name: x}))
                for x in xs
            ]
            ax.plot([float(x) for x in xs], ys, marker="o" * (count == 1), **look)
            every += [y for y in ys if math.isfinite(y)]
    last_label = 2 * low - high
    for point in answer.partition.breakpoints:
        if low <= (x := approximate(point, 30)) <= high:
            ax.axvline(float(x), color=colours.MUTED, linewidth=0.8, linestyle=":")
            if x - last_label > (high - low) / 30:
                last_label = x
                place: dict[str, Any] = {
                    "xycoords": ("data", "axes fraction"),
                    "textcoords": "offset points",
                }
                ax.annotate(
                    f"{float(x):.4g}",
                    (float(x), 1),
                    (2, -3),
                    rotation=90,
                    va="top",
                    fontsize="small",
                    **place,
                )
    if every:  # a pole at an end of the domain must not flatten the rest
        bottom, top = np.percentile(every, [4, 96])
        if max(every) - min(every) > 3 * (top - bottom) > 0:
            ax.set_ylim(
                max(min(every), 2 * bottom - top) - (top - bottom) / 20,
                min(max(every), 2 * top - bottom),
            )
    ax.set(
        xlim=(float(low), float(high)),
        xlabel=label(name),
        ylabel=answer.problem.criterion.quantities[field],
        title=label(title(answer)),
    )
    ax.legend(ncols=min(len(names), 4), **BELOW)
    return ax


def _height(formula: Any, point: dict[str, fmpq], inside: bool) -> float:
    value = extended_at(formula, point) if inside else math.nan
    return to_float(value) if isinstance(value, fmpq) else math.nan


def _holds(constraints: Iterable[Constraint], grid: dict[str, Any]) -> Any:
    result = np.ones((_PIXELS, _PIXELS), dtype=bool)
    for constraint in constraints:
        if isinstance(constraint.value, RationalFunction) and constraint.relation != "!=":
            terms = poly.named_terms(constraint.value.numerator)
            scale = max(abs(c) for _, c in terms)
            result &= (
                sum(
                    float(c / scale) * math.prod(grid[n] ** k for n, k in powers)
                    for powers, c in terms
                )
                >= 0
            )
    return result


def _number(ax: Axes, pixels: Mask, x: Any, y: Any, number: int) -> None:
    """Where the region is widest, if there is room."""
    room = distance_transform_edt(np.pad(pixels[::4, ::4], 1))[1:-1, 1:-1]
    if room.max() >= 2:
        row, column = np.unravel_index(room.argmax(), room.shape)
        ax.text(x[4 * column], y[4 * row], str(number), ha="center", va="center", fontsize="small")


def regions(
    solution: Solution,
    *,
    limits: MappingLike[ArrayLike] | ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the map of optimal policies over two free parameters.

    Parameters
    ----------
    solution : Solution
        From `solve`.
    limits : mapping or sequence, optional
        A lower and a higher number for each parameter; by default its whole range.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import exactmdp as em
    >>> best = em.solve(em.examples.repair("p_e", "p_c"), em.Discounted("9/10"))
    >>> em.plot.regions(best).get_ylabel()
    'p_e'
    """
    answer = record_of(solution)
    spans = [(float(low), float(high)) for low, high in _windows(answer, 2, limits)]
    if not isinstance(solution, Solution) or not answer.partition.cells[0].outcome.choices:
        raise ExactMDPError("a map of policies is drawn from the result of solve()")
    ax, names = axes_for(ax), answer.problem.names

    x, y = (np.linspace(*span, 2 * _PIXELS + 1)[1::2] for span in spans)
    grid = {names[0]: x[None, :], names[1]: y[:, None]}
    inside = _holds(answer.problem.domain.constraints, grid)
    image, fills = np.full(inside.shape, np.nan), []
    for index, cell in enumerate(answer.partition.cells):
        assert isinstance(cell.region, Inequalities)
        own = inside & np.any(
            [_holds(part.essential, grid) for part in cell.region.alternatives], axis=0
        )
        image[own] = index
        fills.append(colours.tint(index, 0.75 if index // 8 % 2 == 0 else 0.4))
        if own.any() and not own.all():
            ax.contour(x, y, own, [0.5], colors="black", linewidths=0.6)
            _number(ax, own, x, y, index + 1)
    ax.imshow(
        image,
        ListedColormap(fills),
        origin="lower",
        extent=(*spans[0], *spans[1]),
        aspect="auto",
        interpolation="nearest",
        vmin=-0.5,
        vmax=len(fills) - 0.5,
    )
    handles = [
        Patch(facecolor=fill, edgecolor="black", label=text)
        for fill, text in zip(fills, _policy_labels(answer))
    ]
    if 0 < len(handles) <= _LONGEST_LEGEND:
        ax.legend(handles=handles, ncols=2, **BELOW)
    ax.set(xlabel=label(names[0]), ylabel=label(names[1]), title=label(title(answer)))
    return ax


def regret(curves: MappingLike[ArrayLike] | ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Plot regret against the number of steps.

    Parameters
    ----------
    curves : array_like or mapping
        One curve from `Regret.curve`, or several by name.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import exactmdp as em
    >>> curve = em.learning.Regret(em.examples.weather()).curve([1, 0, 0, 1])
    >>> em.plot.regret({"my learner": curve}).get_ylabel()
    'regret'
    """
    ax = axes_for(ax)
    named: Mapping[Any, Any] = curves if isinstance(curves, Mapping) else {"regret": curves}
    for style, (name, curve) in enumerate(named.items()):
        heights = [0.0, *map(float, one_or_many(curve))]
        ax.plot(
            heights, color=colours.colour(style), linestyle=DASHES[style % 4], label=label(name)
        )
    ax.set(xlabel="steps", ylabel="regret")
    ax.legend()
    return ax


def trace(found: Trace, states: States = None, *, ax: Axes | None = None) -> Axes:
    """Plot a chain's distribution through time.

    Parameters
    ----------
    found : Trace
        From a chain's `trace`, at times that are numbers.
    states : States, optional
        By default the eight that become likeliest.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import exactmdp as em
    >>> em.plot.trace(em.examples.weather().trace(5, start="dry")).get_xlabel()
    'step'
    """
    model = record_of(found).model
    if model.names or not all(time.is_number for time in found.times):
        raise ExactMDPError("this picture needs values for the times and the parameters")
    table, ax = found.floats, axes_for(ax)
    likeliest = np.sort(np.argsort(-table.max(axis=0), kind="stable")[:8])
    shown = likeliest if states is None else np.flatnonzero(model.select(states))
    for style, state in enumerate(shown.tolist()):
        look: dict[str, Any] = {"color": colours.colour(style), "linestyle": DASHES[style % 4]}
        ax.plot(
            [*map(float, found.times)], table[:, state], label=label(model.states[state]), **look
        )
    ax.set(xlabel="time" if model.is_continuous else "step", ylabel="probability")
    ax.legend(frameon=False)
    return ax
