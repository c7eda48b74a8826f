"""One self-contained HTML page on a problem."""

from __future__ import annotations

import base64
import html
import json
from collections.abc import Callable, Iterator
from importlib.resources import files
from typing import Any

from exactmdp.analysis.classification import classify
from exactmdp.analysis.results import Result
from exactmdp.analysis.sensitivities import Sensitivity
from exactmdp.analysis.solutions import Solution
from exactmdp.errors import ExactMDPError
from exactmdp.model.display import MAX_ROWS
from exactmdp.model.mdp import MDP
from exactmdp.presentation import render
from exactmdp.presentation.models import Overview
from exactmdp.presentation.pictures import graphs, plots
from exactmdp.presentation.pictures.figures import rendered
from exactmdp.presentation.pictures.sliders import slider_data
from exactmdp.progress import OutOfTimeError
from exactmdp.progress import time_limit as limited

LARGEST_GRAPH = 120
_OVERVIEW_SECONDS = 5


def _asset(name: str) -> str:
    return files("exactmdp.presentation.pictures").joinpath(name).read_text(encoding="utf-8")


def _image(description: str, make: Callable[[], bytes]) -> str:
    """As an image, where nothing in it can run; or the reason why there is none."""
    try:
        data = base64.b64encode(make()).decode()
    except OutOfTimeError:
        raise
    except ExactMDPError as error:
        return f"<p>{html.escape(f'{description} is left out: {error}')}</p>"
    return f'<p><img alt="{description}" src="data:image/svg+xml;base64,{data}"></p>'


def _pictures(result: Result) -> Iterator[str]:
    count, deciding = len(result._problem.names), bool(result._partition.cells[0].outcome.choices)
    if count == 1:
        yield _image(
            "The plot of the values",
            lambda: rendered(lambda ax: plots.values(result, ax=ax), "svg"),
        )
    elif (
        count == 2
        and isinstance(result, Solution)
        and deciding
        and not result._model.kernel.is_chain
    ):
        yield _image(
            "The map of policies", lambda: rendered(lambda ax: plots.regions(result, ax=ax), "svg")
        )


def _graph(model: MDP, result: Result) -> str:
    if len(result._model.kernel.transitions.columns) > LARGEST_GRAPH:
        return "<p>The model is too large to draw.</p>"
    single = isinstance(result, Solution) and len(result._partition.cells) == 1
    policy = (result.policy or None) if single and isinstance(result, Solution) else None
    caption = "Rewards are in square brackets." + " The optimal policy is bold and blue." * bool(
        policy
    )
    return (
        _image("The transition graph", lambda: graphs.to_svg(model, policy).encode())
        + f"<p>{caption}</p>"
    )


def _sliders(result: Result, rows: int | None) -> str:
    data = json.dumps(slider_data(result, rows)).replace("<", "\\u003c")
    return (
        '<div id="sliders"></div><div id="slider-output" aria-live="polite"></div>\n'
        f'<script type="application/json" id="slider-data">{data}</script>\n'
        f"<script>{_asset('sliders.js')}</script>"
    )


def report(
    result: Result,
    *,
    title: str = "exactmdp report",
    sensitivity: Sensitivity | None = None,
    rows: int | None = MAX_ROWS,
    time_limit: float | None = None,
) -> str:
    """The page's text: the answer, the model, its structure, the derivation and the pictures."""
    if not isinstance(result, Result):
        raise ExactMDPError("a report is made from the result of solve() or evaluate()")
    with limited(time_limit):
        return _page(result, title, sensitivity, rows)


def _page(result: Result, title: str, sensitivity: Sensitivity | None, rows: int | None) -> str:
    model = MDP._of(result._model)
    sections: dict[str, Any] = {"Answer": "\n".join([*_pictures(result), result.to_html(rows)])}
    if result._problem.names:
        sections["Explore"] = _sliders(result, rows)
    if sensitivity is not None:
        chart = _image(
            "The chart of effects",
            lambda: rendered(lambda ax: plots.tornado(sensitivity, ax=ax), "svg"),
        )
        sections["Sensitivity"] = chart + sensitivity.to_html(rows)
    sections["Model"] = _graph(model, result) + model.to_html(rows)
    sections["Structure"] = render(
        Overview(model, classify(model), _OVERVIEW_SECONDS), "html", rows
    )
    sections["Derivation"] = result.steps().to_html(rows)
    links = " ".join(f'<a href="#{name.lower()}">{name}</a>' for name in sections)
    body = "\n".join(
        f'<h2 id="{name.lower()}">{name}</h2>\n{content}' for name, content in sections.items()
    )
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{html.escape(title)}</title>\n<style>{_asset('report.css')}</style></head>\n"
        f"<body><h1>{html.escape(title)}</h1>\n<nav>{links}</nav>\n{body}\n</body></html>\n"
    )
