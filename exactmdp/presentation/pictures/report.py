"""One self-contained HTML page on a problem."""

from __future__ import annotations

import base64
import html
import json
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files

from exactmdp.analysis.answers import Answer
from exactmdp.analysis.derivation import Derivation
from exactmdp.analysis.overview import Overview
from exactmdp.analysis.results import Result
from exactmdp.analysis.sensitivities import Sensitivity
from exactmdp.analysis.solutions import Solution
from exactmdp.errors import ExactMDPError, OutOfTimeError
from exactmdp.model.display import record_of
from exactmdp.model.mdp import MDP, model_of
from exactmdp.presentation.pictures import graphs, plots
from exactmdp.presentation.pictures.figures import rendered
from exactmdp.presentation.pictures.sliders import slider_data
from exactmdp.presentation.pictures.tradeoffs import tornado
from exactmdp.presentation.printer import render

LARGEST_GRAPH = 120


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


def _plot(description: str, draw: Callable[..., object]) -> str:
    return _image(description, lambda: rendered(lambda ax: draw(ax=ax), "svg"))


def _pictures(result: Result) -> Iterator[str]:
    answer = record_of(result)
    if answer.problem.criterion.is_formula_in_time:
        return
    if len(answer.problem.names) == 1:
        yield _plot("The plot of the values", partial(plots.values, result))
    elif len(answer.problem.names) == 2 and isinstance(result, Solution) and _has_policies(answer):
        yield _plot("The map of policies", partial(plots.regions, result))


def _has_policies(answer: Answer) -> bool:
    return answer.problem.is_deciding and bool(answer.outcomes[0].choices)


def _graph(model: MDP, answer: Answer) -> str:
    if len(answer.model.kernel.transitions.columns) > LARGEST_GRAPH:
        return "<p>The model is too large to draw.</p>"
    single = _has_policies(answer) and len(answer.outcomes) == 1
    policy = answer.model.policy_of(answer.outcomes[0].choices[0]) if single else None
    caption = "Rewards are in square brackets." + " The optimal policy is bold and blue." * bool(
        policy
    )
    return (
        _image("The transition graph", lambda: graphs.to_svg(model, policy).encode())
        + f"<p>{caption}</p>"
    )


def _sliders(answer: Answer, rows: int | None) -> str:
    data = json.dumps(slider_data(answer, rows)).replace("<", "\\u003c")
    return (
        '<div id="sliders"></div><div id="slider-output" aria-live="polite"></div>\n'
        f'<script type="application/json" id="slider-data">{data}</script>\n'
        f"<script>{_asset('sliders.js')}</script>"
    )


def page(
    result: Result,
    title: str,
    sensitivity: Sensitivity | None,
    structure: Overview | None,
    working: Derivation,
    rows: int | None,
) -> str:
    answer = record_of(result)
    model = model_of(answer.model, MDP)
    sections = {"Answer": "\n".join([*_pictures(result), result.to_html(rows)])}
    if answer.problem.names and not answer.problem.criterion.is_formula_in_time:
        sections["Explore"] = _sliders(answer, rows)
    if sensitivity is not None:
        chart = _plot("The chart of effects", partial(tornado, sensitivity))
        sections["Sensitivity"] = chart + sensitivity.to_html(rows)
    sections["Model"] = _graph(model, answer) + model.to_html(rows)
    if structure is not None:
        sections["Structure"] = render(structure, "html", rows)
    sections["Derivation"] = working.to_html(rows)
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
