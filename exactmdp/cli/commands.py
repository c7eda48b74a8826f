"""The subcommands that print an answer."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from exactmdp import plot
from exactmdp.analysis import solving
from exactmdp.analysis.answers import Details
from exactmdp.analysis.chain_working import chain_working
from exactmdp.analysis.classification import SEARCH_BUDGET
from exactmdp.analysis.derivation import Lesson, Working, derive
from exactmdp.analysis.effects import Findings
from exactmdp.analysis.grids import GridValues
from exactmdp.analysis.linear_programs import linear_program
from exactmdp.analysis.overview import overview
from exactmdp.analysis.results import Result
from exactmdp.analysis.sensitivities import Sensitivity, study_of
from exactmdp.analysis.sensitivities import sensitivity as find_sensitivity
from exactmdp.analysis.sweeps import sweep as run_sweep
from exactmdp.cli.arguments import assignments, grid_axis, split_list
from exactmdp.cli.options import (
    CRITERION,
    DIGITS,
    GOAL,
    MODEL,
    NATURE,
    PLOT,
    POLICY,
    POLICY_AS,
    RANGE,
    STEPS,
    STYLE,
    TABLES,
    VERSUS,
    flag,
    option,
    together,
)
from exactmdp.cli.registry import command
from exactmdp.cli.reply import Reply
from exactmdp.cli.request import Request
from exactmdp.errors import ExactMDPError
from exactmdp.formats.points import read_points
from exactmdp.model.chain_laws import Laws, starting_law
from exactmdp.model.display import record_of
from exactmdp.model.mdp import any_definition_of, with_free
from exactmdp.querying import answer_all
from exactmdp.typing import Method, Quantity
from exactmdp.verification import certificates, verdicts

FAILED_CHECK = 1
INFO_SECONDS = 20
"""For each costly part of `info`, unless there is a time limit."""

DETAILS = together(
    STEPS,
    option(
        "--start-policy", metavar="A=X,... | FILE", help="Show policy iteration from this policy."
    ),
    option(
        "--sweeps", type=click.IntRange(1), metavar="K", help="Show K sweeps of value iteration."
    ),
    option(
        "--method",
        type=click.Choice(get_args(Method.__value__)),
        help="Show the working by this method.",
    ),
    option(
        "--initial", metavar="X | X,Y,... | A=X,...", help="The values from which the sweeps start."
    ),
    option("--pin", metavar="STATE", help="With --average, show the working with h = 0 there."),
    flag("--formulas", "Show the formulas of every piece, however many."),
    flag("--as-grid", "Show the values and actions as a grid, if the states are pairs."),
    flag("--q", "Also show the value of each action."),
    option("--laurent", type=int, metavar="N", help="Also show the Laurent series up to term N."),
    flag("--variance", "Also show the variance of the return."),
    option(
        "--returns-from",
        metavar="STATE",
        help="With --horizon, also show the distribution of the return.",
    ),
)


def _details(request: Request, result: Result, with_threshold: bool = False) -> Details:
    answer, state = record_of(result), request["returns_from"]
    details = Details.of(answer, request["q"], request["laurent"], with_threshold)
    law = None if state is None else (state, answer.return_law(state))
    return replace(
        details, with_variance=request["variance"], with_formulas=request["formulas"], law=law
    )


def _working(request: Request, result: Result) -> list[Working]:
    initial = request["initial"]
    if initial is not None:
        initial = assignments([initial], "--initial") if "=" in initial else split_list([initial])
    lesson = Lesson(
        request.start_policy, request["sweeps"] or 0, request["method"], initial, request["pin"]
    )
    return [derive(record_of(result), lesson)] if request["steps"] or lesson != Lesson() else []


def _grid(request: Request, result: Result) -> list[GridValues]:
    return [record_of(result.grid())] if request["as_grid"] else []


def _parameter_names(request: Request) -> list[str]:
    model = any_definition_of(request.loaded(request.values, split_list(request["free"])))
    return [*{*model.adjustable, *model.all_parameters}]


def sensitivity_of(request: Request, freed: list[str]) -> Sensitivity:
    """The point is the file's values and --set."""
    loaded = request.loaded(request.values, [])
    point: Mapping[str, Any] = any_definition_of(loaded).adjustable
    studied = [*freed, *request.ranges] if freed else list(point)
    if not studied or not {*studied, *request.ranges} <= set(point):
        raise ExactMDPError("give each parameter to be studied a value, in the file or with --set")
    model = with_free(loaded, studied)
    return find_sensitivity(
        model,
        request.criterion_for(model),
        at={name: point[name] for name in studied},
        policy=request.policy,
        versus=request.versus,
        goal=request.goal,
        nature=request["nature"] or "worst",
    )


@command(
    CRITERION,
    GOAL,
    NATURE,
    MODEL,
    option(
        "--subject-to",
        multiple=True,
        metavar="BOUND",
        help="Such as 'cost <= 10'; a name for the level gives the value as a function of it.",
    ),
    PLOT,
    option(
        "--near",
        multiple=True,
        metavar="NAME=VALUE,...",
        help="Find only the piece around this point.",
    ),
    option(
        "--certificate",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Also write a certificate.",
    ),
    DETAILS,
    POLICY_AS,
    TABLES,
)
def solve(request: Request) -> Reply:
    """Find the optimal policy and its values."""
    proof = request["certificate"] and request.output("certificate")
    if request["subject_to"]:
        return _solve_under_bounds(request, proof)
    solution = solving.solve(
        request.model,
        request.criterion,
        goal=request.goal,
        nature=request["nature"],
        near=assignments(request["near"], "--near") or None,
    )
    files: dict[Path, str | bytes] = {proof: certificates.as_text(solution)} if proof else {}
    problem = record_of(solution).problem
    threshold = request["blackwell"] and not (
        problem.names or problem.constants or problem.model.is_timed
    )
    details = _details(request, solution, threshold)
    reply = replace(
        request.show(*_working(request, solution), details, *_grid(request, solution)), files=files
    )
    return request.with_plot(
        reply, partial(plot.regions if len(problem.names) == 2 else plot.values, solution)
    )


def _solve_under_bounds(request: Request, proof: Path | None) -> Reply:
    for name in (
        "near",
        "steps",
        "start_policy",
        "sweeps",
        "method",
        "initial",
        "pin",
        "as_grid",
        "formulas",
        "q",
        "laurent",
        "variance",
        "returns_from",
    ):
        if request[name] or (name == "laurent" and request[name] is not None):
            raise ExactMDPError(f"--{name.replace('_', '-')} does not go with --subject-to")
    best = solving.solve(
        request.model,
        request.criterion,
        goal=request.goal,
        nature=request["nature"],
        subject_to=request["subject_to"],
    )
    reply = replace(
        request.show(record_of(best)), files={proof: certificates.as_text(best)} if proof else {}
    )
    return request.with_plot(reply, partial(plot.budget, best))


@command(CRITERION, POLICY, NATURE, MODEL, DETAILS, TABLES)
def evaluate(request: Request) -> Reply:
    """Find the values of a given policy."""
    result = solving.evaluate(
        request.model, request.policy, request.criterion, nature=request["nature"]
    )
    return request.show(
        *_working(request, result), _details(request, result), *_grid(request, result)
    )


@command(
    option(
        "--at", multiple=True, metavar="TIME,...", help="Steps or times; a name gives formulas."
    ),
    option("--trace", type=click.IntRange(0), metavar="N", help="Every whole step from 0 to N."),
    option(
        "--hitting",
        multiple=True,
        metavar="A,B",
        help="Show the probability of having hit these states by then.",
    ),
    flag("--density", "With --hitting, show the probability, or density, of first doing so then."),
    POLICY,
    MODEL,
    TABLES,
)
def distribution(request: Request) -> Reply:
    """Find where a chain, or a policy's chain, is at some times."""
    times, targets = split_list(request["at"]), split_list(request["hitting"])
    if bool(times) == (request["trace"] is not None):
        raise ExactMDPError("give either --at TIME or --trace N")
    if request["density"] and not targets:
        raise ExactMDPError("--density needs --hitting")
    request = request.without_start() if targets else request
    model, given = any_definition_of(request.model.chain(request.policy)), times or request["trace"]
    if targets:
        return request.show(Laws.hitting(model, model.select(targets), given, request["density"]))
    return request.show(Laws.trace(model, starting_law(model, None), given))


@command(
    MODEL,
    POLICY,
    flag("--matrices", "For a chain, also show its classical matrices."),
    option(
        "--power",
        metavar="N",
        help="For a chain, also show the matrix of N steps, or of time N. A name gives formulas.",
    ),
    option(
        "--budget",
        type=click.IntRange(0),
        default=SEARCH_BUDGET,
        help="Steps of the unichain search.",
    ),
    STEPS,
    TABLES,
)
def info(request: Request) -> Reply:
    """Describe the structure of a model, or of a policy's chain."""
    model = request.model if request.policy is None else request.model.chain(request.policy)
    definition = any_definition_of(model)
    if (definition.varies or definition.has_intervals) and not (
        request["matrices"] or request["power"] or request["steps"]
    ):
        return request.show(
            definition.noting("Its classes are not analysed, as its graph may change.")
        )
    seconds = (request["time_limit"] or 0) / 4 or INFO_SECONDS
    working = [chain_working(definition.require_plain("the working"))] if request["steps"] else []
    return request.show(
        *working, overview(model, seconds, request["budget"], request["matrices"], request["power"])
    )


@command(CRITERION, GOAL, MODEL, TABLES)
def lp(request: Request) -> Reply:
    """Write out the linear program, with its primal and dual solutions."""
    if request["average"] or request["blackwell"] or request["n_discount"] is not None:
        request = request.without_start()
    return request.show(linear_program(request.model, request.criterion, goal=request.goal))


@command(
    CRITERION,
    GOAL,
    NATURE,
    POLICY,
    VERSUS,
    MODEL,
    RANGE,
    PLOT,
    option("--state", help="Rank the effects at this state, not from the start."),
    flag("--formulas", "Also show the derivatives as formulas."),
    STEPS,
    TABLES,
)
def sensitivity(request: Request) -> Reply:
    """Show how the answer moves with each parameter.

    The point is the file's values and --set. With --free, only those parameters are studied.
    """
    found = sensitivity_of(request, split_list(request["free"]))
    study = study_of(found)[0]
    state = None if request["state"] is None else study.problem.model.index(request["state"])
    findings = Findings.of(study, state, request["formulas"])
    reply = request.show(*_working(request, found.solution), findings)
    return request.with_plot(reply, partial(plot.tornado, found, request["state"]))


@command(
    CRITERION,
    GOAL,
    POLICY,
    MODEL,
    option(
        "--grid",
        multiple=True,
        metavar="NAME=A,B,... | NAME=FIRST:LAST:COUNT",
        help="One for each parameter.",
    ),
    option(
        "--points",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="A table with a column for each parameter, and a row for each point.",
    ),
    NATURE,
    flag("--bias", "Show the bias, not the gain."),
    TABLES,
)
def sweep(request: Request) -> Reply:
    """Tabulate the values and the optimal actions on a grid, or at a list of points."""
    request, grid = request.without_start(), dict(map(grid_axis, request["grid"]))
    if len(grid) < len(request["grid"]):
        raise ExactMDPError("--grid: a parameter is given twice; list all its values at once")
    if bool(grid) == (request["points"] is not None):
        raise ExactMDPError("give either --grid or --points")
    points, notes = ([], []) if grid else read_points(request["points"], _parameter_names(request))
    model = request.loaded(request.values, [*(grid or points[0]), *split_list(request["free"])])
    quantity: Quantity = "bias" if request["bias"] else "values"
    criterion = request.criterion_for(model)
    table = run_sweep(
        model,
        criterion,
        grid or points,
        quantity,
        policy=request.policy,
        goal=request.goal,
        nature=request["nature"],
    )
    found = record_of(table)
    return request.show(replace(found, notes=(*notes, *found.notes)))


@command(
    MODEL, click.argument("property", metavar="[PROPERTY_OR_FILE]", required=False), STYLE, DIGITS
)
def query(request: Request) -> Reply:
    """Check a PRISM property, or a file of them. A JANI model's own are checked by default."""
    settings = request.settings(request.values, split_list(request["free"]))
    found = answer_all(request["model"], request["property"], settings, request["assume"])
    return replace(request.show(found), status=2 if found.errors else 0)


@command(
    CRITERION,
    GOAL,
    POLICY,
    option("--values", "given", metavar="A=X,... | FILE", help="A value for each state."),
    option(
        "--bias", "given_bias", metavar="A=X,... | FILE", help="With --average, a bias for each."
    ),
    option("--q-values", "given_q", metavar="FILE", help="A value for each state and action."),
    option(
        "--tolerance",
        default="0",
        metavar="X",
        help="The error and loss to accept; by default none.",
    ),
    option(
        "--relative-tolerance",
        default="0",
        metavar="X",
        help="Also accept this part of each exact value.",
    ),
    MODEL,
    STEPS,
    TABLES,
)
def check(request: Request) -> Reply:
    """Judge another solver's values or policy."""
    request = request.without_start()
    verdict = verdicts.check(
        request.model,
        request.criterion,
        values=request.given("given"),
        bias=request.given("given_bias"),
        q=request.given("given_q"),
        policy=request.policy,
        goal=request.goal,
        tolerance=request["tolerance"],
        relative_tolerance=request["relative_tolerance"],
    )
    reply = request.show(*_working(request, verdict.solution), record_of(verdict))
    return replace(reply, status=0 if verdict.optimal else FAILED_CHECK)


@command(click.argument("certificate", type=click.Path(path_type=Path)), STYLE)
def verify(request: Request) -> Reply:
    """Re-check a certificate that solve wrote."""
    outcome = certificates.verify(request["certificate"])
    return replace(request.show(outcome), status=0 if outcome.valid else FAILED_CHECK)
