"""The subcommands that write a file."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from exactmdp.analysis import solving
from exactmdp.analysis.results import Result
from exactmdp.cli.arguments import split_list
from exactmdp.cli.commands import sensitivity_of
from exactmdp.cli.options import ALL_ROWS, CRITERION, GOAL, JSON, MODEL, POLICY, option
from exactmdp.cli.registry import command
from exactmdp.cli.reply import Reply
from exactmdp.cli.request import Request
from exactmdp.documents.renderers import Text
from exactmdp.errors import ExactMDPError
from exactmdp.formats import saving
from exactmdp.model.mdp import MDP
from exactmdp.presentation.pictures import graphs, plots
from exactmdp.presentation.pictures.figures import rendered
from exactmdp.presentation.pictures.report import report as page
from exactmdp.problem import refuse_goal_of_policy

_GRAPH_WRITERS = {".dot": graphs.to_dot, ".svg": graphs.to_svg, ".tex": graphs.to_tikz}
_PLOT_ENDINGS = (".svg", ".png", ".pdf")
OUTPUT_FILE = option(
    "-o", "--output", type=click.Path(path_type=Path), required=True, metavar="FILE"
)


def _result(request: Request) -> Result:
    if request.policy is None:
        return solving.solve(request.model, request.criterion, goal=request.goal)
    refuse_goal_of_policy(request.goal)
    return solving.evaluate(request.model, request.policy, request.criterion)


def _written(request: Request, path: Path, content: str | bytes, notes: tuple[str, ...]) -> Reply:
    if request["as_json"]:
        return Reply(json.dumps({"output": str(path), "notes": notes}), files={path: content})
    return Reply(
        "\n".join(f"Note: {Text(None).plain(note)}" for note in notes), files={path: content}
    )


@command(CRITERION, GOAL, POLICY, MODEL, OUTPUT_FILE, ALL_ROWS, JSON)
def report(request: Request) -> Reply:
    """Write one HTML page with the model, the answer, the derivation and pictures."""
    path, effects = request.output("output", (".html", ".htm")), None
    result = _result(request)
    if not result._problem.names:
        with suppress(ExactMDPError):  # such as no parameter, or one on its boundary
            effects = sensitivity_of(request, [])
    text = page(result, title=request["model"].name, sensitivity=effects, rows=request.rows)
    return _written(request, path, text, request.model.notes)


@command(
    CRITERION,
    GOAL,
    POLICY,
    MODEL,
    OUTPUT_FILE,
    option(
        "--kind",
        type=click.Choice(["graph", "values", "regions", "tornado"]),
        help="By default, by the number of free parameters.",
    ),
)
def draw(request: Request) -> Reply:
    """Draw a graph (.dot, .svg, .tex) or a plot (.svg, .png, .pdf).

    With a criterion, a graph shows the optimal policy.
    """
    kind, path = request["kind"], request.output("output")
    subject: Any = None
    if kind == "tornado":
        subject = sensitivity_of(request, split_list(request["free"]))
    else:
        request = request.without_start()
        if request.has_criterion or request.goal or kind not in (None, "graph"):
            subject = _result(request)
            kind = kind or {1: "values", 2: "regions"}.get(len(subject._problem.names))
    ending = path.suffix.lower()
    if kind in (None, "graph"):
        if ending not in _GRAPH_WRITERS:
            raise ExactMDPError("a graph is written as .dot, .svg or .tex")
        if subject is not None and request.policy is not None:
            raise ExactMDPError("a graph shows --policy, or a criterion's best policy; give one")
        policy = request.policy if subject is None else subject.policy
        content = _GRAPH_WRITERS[ending](request.model, policy)
        return _written(request, path, content, request.model.notes)
    if ending not in _PLOT_ENDINGS:
        raise ExactMDPError("a plot is written as .svg, .png or .pdf")
    picture = rendered(lambda ax: getattr(plots, kind)(subject, ax=ax), ending[1:])
    notes = subject.solution.notes if kind == "tornado" else subject.notes
    return _written(request, path, picture, notes)


@command(MODEL, click.argument("output", type=click.Path(path_type=Path)), JSON)
def convert(request: Request) -> Reply:
    """Write a model as YAML, JSON, CSV, DRN or PRISM, by the ending of OUTPUT."""

    def reopened(names: list[str]) -> MDP:
        values = {name: value for name, value in request.values.items() if name not in names}
        return request.loaded(values, split_list(request["free"]) + names)

    path = request.output("output")
    text, notes = saving.converted(request.model, reopened, path)
    return _written(request, path, text, request.model.notes + notes)
