"""The subcommands that write a file."""

import json
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from exactmdp import plot
from exactmdp.analysis.answers import Answer
from exactmdp.analysis.results import Evaluation, Result
from exactmdp.analysis.solutions import Solution
from exactmdp.cli.arguments import split_list
from exactmdp.cli.commands import sensitivity_of
from exactmdp.cli.options import (
    ALL_ROWS,
    CRITERION,
    DIGITS,
    GOAL,
    JSON,
    MODEL,
    NATURE,
    POLICY,
    RANGE,
    VERSUS,
    option,
)
from exactmdp.cli.registry import command
from exactmdp.cli.reply import Reply
from exactmdp.cli.request import PLOT_ENDINGS, Request
from exactmdp.documents.numbers import showing
from exactmdp.documents.renderers import Text
from exactmdp.errors import ExactMDPError
from exactmdp.formats import saving
from exactmdp.model.definition import Definition
from exactmdp.model.display import record_of
from exactmdp.model.mdp import MDP, any_definition_of
from exactmdp.plot import report as page
from exactmdp.presentation.pictures import graphs
from exactmdp.presentation.pictures.figures import rendered
from exactmdp.problem import Problem

_GRAPH_WRITERS: dict[str, Callable[..., str | bytes]] = {
    ".dot": graphs.to_dot,
    ".svg": graphs.to_svg,
    ".tex": graphs.to_tikz,
    **{f".{format}": partial(graphs.laid_out, format=format) for format in ("png", "pdf")},
}
_TRACE_POINTS = 60
OUTPUT_FILE = option(
    "-o", "--output", type=click.Path(path_type=Path), required=True, metavar="FILE"
)


def _result(request: Request) -> Result:
    problem = Problem.to_solve_or_evaluate(
        request.model, request.criterion, request.goal, request.policy, request["nature"]
    )
    return (Solution if request.policy is None else Evaluation)(Answer.to(problem))


def _written(request: Request, path: Path, content: str | bytes, notes: tuple[str, ...]) -> Reply:
    if request["as_json"]:
        return Reply(json.dumps({"output": str(path), "notes": notes}), files={path: content})
    return Reply(
        "\n".join(f"Note: {Text(None).plain(note)}" for note in notes), files={path: content}
    )


@command(CRITERION, GOAL, NATURE, POLICY, MODEL, RANGE, OUTPUT_FILE, DIGITS, ALL_ROWS, JSON)
def report(request: Request) -> Reply:
    """Write one HTML page with the model, the answer, the derivation and pictures."""
    path, effects = request.output("output", (".html", ".htm")), None
    result = _result(request)
    if not record_of(result).problem.names:
        with suppress(ExactMDPError):  # such as no parameter, or one on its boundary
            effects = sensitivity_of(request, [])
    with showing(request["digits"]):
        text = page(result, title=request["model"].name, sensitivity=effects, rows=request.rows)
    missing = [name for name in ("matplotlib", "pygraphviz") if find_spec(name) is None]
    note = f"Pictures that need {' or '.join(missing)} are left out; install exactmdp[plot]."
    return _written(request, path, text, (*request.model.notes, *[note] * bool(missing)))


@command(
    CRITERION,
    GOAL,
    NATURE,
    POLICY,
    VERSUS,
    MODEL,
    RANGE,
    OUTPUT_FILE,
    option(
        "--kind",
        type=click.Choice(["graph", "values", "regions", "grid", "tornado"]),
        help="By default, by the number of free parameters.",
    ),
    option(
        "--trace",
        type=click.IntRange(1),
        metavar="N",
        help="Plot a chain's distribution up to step, or time, N.",
    ),
)
def draw(request: Request) -> Reply:
    """Draw a graph or a plot, as .svg, .png or .pdf; a graph also as .dot or .tex.

    With a criterion, a graph shows the optimal policy.
    """
    kind, path = request["kind"], request.output("output")
    subject: Any = None
    if request["versus"] is not None and kind != "tornado":
        raise ExactMDPError("--versus is for --kind tornado")
    if request["trace"]:
        if kind or request.has_criterion or request.goal:
            raise ExactMDPError("--trace takes neither a criterion nor --kind")
        chain, last = request.model.chain(request.policy), request["trace"]
        smooth = [Fraction(last * k, _TRACE_POINTS) for k in range(_TRACE_POINTS + 1)]
        kind, subject = (
            "trace",
            chain.trace(smooth if any_definition_of(chain).is_continuous else last),
        )
    elif kind == "tornado":
        subject = sensitivity_of(request, split_list(request["free"]))
    else:
        request = request if kind == "values" or request["free"] else request.without_start()
        if request.has_criterion or request.goal or kind not in (None, "graph"):
            subject = _result(request)
            kind = kind or {1: "values", 2: "regions"}.get(len(record_of(subject).problem.names))
    ending = path.suffix.lower()
    if kind in (None, "graph"):
        if ending not in _GRAPH_WRITERS:
            raise ExactMDPError("a graph is written as .dot, .svg, .png, .pdf or .tex")
        if subject is not None and request.policy is not None:
            raise ExactMDPError("a graph shows --policy, or a criterion's best policy; give one")
        policy = request.policy if subject is None else subject.policy
        content = _GRAPH_WRITERS[ending](request.model, policy)
        return _written(request, path, content, request.model.notes)
    if ending not in PLOT_ENDINGS:
        raise ExactMDPError("a plot is written as .svg, .png or .pdf")
    picture = rendered(lambda ax: getattr(plot, kind)(subject, ax=ax), ending[1:])
    noted = subject.solution if kind == "tornado" else request.model if kind == "trace" else subject
    notes = noted.notes
    return _written(request, path, picture, notes)


@command(MODEL, RANGE, click.argument("output", type=click.Path(path_type=Path)), JSON)
def convert(request: Request) -> Reply:
    """Write a model as YAML, JSON, CSV, DRN or PRISM, by the ending of OUTPUT.

    All named rewards are written, unless --rewards chooses one.
    """

    def kept(model: MDP) -> Definition:
        definition = any_definition_of(model)
        return definition if request["rewards"] is None else definition.with_one_reward()

    def reopened(names: list[str]) -> Definition:
        values = {name: value for name, value in request.values.items() if name not in names}
        return kept(request.loaded(values, split_list(request["free"]) + names))

    path = request.output("output")
    text, notes = saving.converted(kept(request.model), reopened, path)
    return _written(
        request, path, text, any_definition_of(request.model).notes_apart_from_rewards + notes
    )
