"""One self-contained HTML page on a problem."""

import base64
import html
import json
from collections.abc import Callable, Iterator
from importlib.resources import files

from exactmdp.analysis.answers import Answer, Details
from exactmdp.analysis.derivation import Derivation
from exactmdp.analysis.overview import Overview
from exactmdp.analysis.results import Result
from exactmdp.analysis.sensitivities import Sensitivity
from exactmdp.analysis.solutions import Solution
from exactmdp.errors import ExactMDPError, OutOfTimeError
from exactmdp.model.display import record_of
from exactmdp.model.mdp import MDP, model_of
from exactmdp.presentation.pictures import graphs, plots
from exactmdp.presentation.pictures.figures import picture
from exactmdp.presentation.pictures.grids import grid
from exactmdp.presentation.pictures.sliders import slider_data
from exactmdp.presentation.pictures.tradeoffs import tornado
from exactmdp.presentation.piece_lists import is_crowded
from exactmdp.presentation.printer import render
from exactmdp.presentation.results import GivenPolicy

LARGEST_GRAPH = 120


def _asset(name: str) -> str:
    return files("exactmdp.presentation.pictures").joinpath(name).read_text(encoding="utf-8")


def _encoded(description: str, svg: bytes) -> str:
    """As an image, where nothing in it can run."""
    data = base64.b64encode(svg).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{data}">'


def _or_why_not(description: str, make: Callable[[], str]) -> str:
    try:
        return make()
    except OutOfTimeError:
        raise
    except ExactMDPError as error:
        return f"<p>{html.escape(f'{description} is left out: {error}')}</p>"


def _plot(description: str, draw: Callable[..., object], subject: object) -> str:
    def figure() -> str:
        found = picture(lambda ax: draw(subject, ax=ax), "svg")
        frame = " ".join(f"{share:.5f}" for share in found.frame)
        return f'<figure data-frame="{frame}">{_encoded(description, found.content)}</figure>'

    return _or_why_not(description, figure)


def _map(result: Result) -> str:
    """The picture over the parameters."""
    answer = record_of(result)
    if len(answer.problem.names) == 1:
        return _plot("The plot of the values", plots.values, result)
    if len(answer.problem.names) == 2 and isinstance(result, Solution) and _has_policies(answer):
        return _plot("The map of policies", plots.regions, result)
    return ""


def _answer(result: Result, rows: int | None) -> Iterator[str]:
    answer = record_of(result)
    if not answer.problem.names and not answer.problem.criterion.is_formula_in_time:
        try:
            yield result.grid().to_html(rows)
            yield _plot("The picture of the grid", grid, result)
        except ExactMDPError:  # its states are not pairs
            yield _plot("The plot of the values", plots.values, result)
    yield result.to_html(rows)
    if answer.problem.policy is not None and not answer.model.kernel.is_chain:
        yield render(GivenPolicy(answer.problem), "html", rows)
    if is_crowded(answer):
        formulas = render(Details(answer, with_formulas=True), "html", rows)
        yield f"<details><summary>The formulas of every piece</summary>{formulas}</details>"


def _has_policies(answer: Answer) -> bool:
    return answer.problem.is_deciding and bool(answer.outcomes[0].choices)


def _graph(model: MDP, answer: Answer) -> str:
    if len(answer.model.kernel.transitions.columns) > LARGEST_GRAPH:
        return "<p>The model is too large to draw.</p>"
    single = _has_policies(answer) and len(answer.outcomes) == 1
    policy = answer.model.policy_of(answer.outcomes[0].choices[0]) if single else None
    caption = f"{answer.model.noun.capitalize()}s are in square brackets."
    caption += " The optimal policy is bold and blue." * bool(policy)

    description = "The transition graph"

    def drawn() -> str:
        image = _encoded(description, graphs.to_svg(model, policy).encode())
        toggle = '<label><input type="checkbox" class="fit"> Fit the graph to the page</label>'
        return f'<div>{toggle}<div class="graph" tabindex="0">{image}</div></div><p>{caption}</p>'

    return _or_why_not(description, drawn)


def _explorer(result: Result, rows: int | None) -> str:
    data = json.dumps(slider_data(record_of(result), rows)).replace("<", "\\u003c")
    return (
        f'<div id="explorer">{_map(result)}<div><div id="sliders"></div>'
        '<div id="slider-output" aria-live="polite"></div></div></div>\n'
        f'<script type="application/json" id="slider-data">{data}</script>\n'
        f"<script>{_asset('fractions.js')}{_asset('sliders.js')}</script>"
    )


def page(
    result: Result,
    title: str,
    sensitivity: Sensitivity | None,
    structure: Overview | None,
    working: Derivation | None,
    rows: int | None,
) -> str:
    answer = record_of(result)
    model = model_of(answer.model, MDP)
    sections = {}
    if answer.problem.names and not answer.problem.criterion.is_formula_in_time:
        sections["Explore"] = _explorer(result, rows)
    sections["Answer"] = "\n".join(_answer(result, rows))
    if sensitivity is not None:
        chart = _plot("The chart of effects", tornado, sensitivity)
        sections["Sensitivity"] = chart + sensitivity.to_html(rows)
    sections["Model"] = _graph(model, answer) + model.to_html(rows)
    if structure is not None:
        sections["Structure"] = render(structure, "html", rows)
    sections["Derivation"] = (
        "<p>With intervals, the working needs values for the parameters.</p>"
        if working is None
        else working.to_html(rows)
    )
    links = " ".join(f'<a href="#{name.lower()}">{name}</a>' for name in sections)
    body = "\n".join(
        f'<h2 id="{name.lower()}">{name}</h2>\n{content}' for name, content in sections.items()
    )
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{html.escape(title)}</title>\n<style>{_asset('report.css')}</style></head>\n"
        f"<body><h1>{html.escape(title)}</h1>\n<nav>{links}</nav>\n{body}\n"
        f"<script>{_asset('page.js')}</script></body></html>\n"
    )
