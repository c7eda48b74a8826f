"""The options that commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from exactmdp.algebra.text.decimals import MAX_DIGITS
from exactmdp.model.display import MAX_ROWS
from exactmdp.statespace.overrides import MAX_STATES

type Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda done, add: add(done), reversed(decorators), command)


def option(*names: str, **settings: Any) -> Decorator:
    """Unlike click's own, it never lets a second value replace the first."""
    if settings.get("multiple") or settings.get("is_flag"):
        return click.option(*names, **settings)
    default = settings.pop("default", None)

    def only_value(context: click.Context, parameter: click.Parameter, values: Any) -> Any:
        if len(set(values)) > 1:
            raise click.BadParameter("it is given more than once; give it once")
        return values[0] if values else default

    return click.option(*names, multiple=True, callback=only_value, **settings)


def flag(name: str, help: str, target: str | None = None) -> Decorator:
    return option(name, *filter(None, [target]), is_flag=True, help=help)


MODEL = together(
    click.argument("model", type=click.Path(path_type=Path)),
    option(
        "--set",
        "values",
        multiple=True,
        metavar="NAME=VALUE,...",
        help="Give parameters values; [A,B,...] has one for each step.",
    ),
    option("--free", multiple=True, metavar="NAME,...", help="Keep parameters symbolic."),
    option("--assume", multiple=True, metavar="CONDITION", help="Such as '0 < p < 1/3'."),
    option("--terminal", multiple=True, metavar="A,B", help="Declare states terminal."),
    option("--start", metavar="STATE", help="The state to start in."),
    flag("--counts", "The table holds counts in place of probabilities."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    option(
        "--rewards",
        metavar="NAME",
        help="A named reward, or a combination such as 'wtp*qaly - cost'.",
    ),
    option(
        "--max-states",
        type=click.IntRange(1),
        metavar="N",
        help=f"The most states to accept; for PRISM files {MAX_STATES:,} by default.",
    ),
)
CRITERION = together(
    option("--discount", metavar="X", help="Discounted reward; a number or a name."),
    option(
        "--discount-rate",
        metavar="X",
        help="Discount by 1/(1 + X) a step, as for 3%; in continuous time, by exp(-X t).",
    ),
    option(
        "--horizon",
        metavar="N",
        help="Reward over N steps or up to time N, with any discount of the file. "
        "A name gives a formula.",
    ),
    option(
        "--terminal-rewards",
        multiple=True,
        metavar="A=X,...",
        help="Rewards at the end of the horizon.",
    ),
    flag("--total", "Total reward."),
    flag("--average", "Average reward: gain and bias."),
    flag("--blackwell", "Optimal for all discounts near 1."),
    option("--n-discount", type=int, metavar="N", help="n-discount optimality."),
    option("--reach", multiple=True, metavar="A,B", help="Probability of reaching these states."),
    option(
        "--time-to", multiple=True, metavar="A,B", help="Expected steps, or time, to these states."
    ),
    option("--reward-to", multiple=True, metavar="A,B", help="Expected reward until these states."),
)
GOAL = together(flag("--min", "Minimise.", "minimise"), flag("--max", "Maximise.", "maximise"))
POLICY_AS = option(
    "--policy-as",
    type=click.Choice(["labels", "positions"]),
    help="Whether the numbers in a list of actions name them, or count them from 0.",
)
POLICY = together(
    option(
        "--policy",
        metavar="A=X,... | NAME | FILE | uniform",
        help="An action for each state; a random choice repeats the state: A=X:2/5,A=Y:3/5. "
        "Or a policy that the model names, or one action for all states.",
    ),
    POLICY_AS,
)
RANGE = option(
    "--range",
    "ranges",
    multiple=True,
    metavar="NAME=LOW:HIGH,...",
    help="Where a parameter may lie.",
)
NATURE = option(
    "--nature",
    type=click.Choice(["worst", "best"]),
    default="worst",
    help="How probabilities are picked from their intervals; by default the worst case.",
)
VERSUS = option("--versus", metavar="POLICY", help="Study the values of --policy less this one's.")
PLOT = option(
    "--plot",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also draw it, as .svg, .png or .pdf.",
)
TIME_LIMIT = option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Give up after this long, reading and printing included.",
)
JSON = flag("--json", "Print one JSON object, with whole values.", "as_json")
STYLE = together(JSON, flag("--latex", "Print LaTeX."), flag("--markdown", "Print Markdown."))
DIGITS = option(
    "--digits",
    type=click.IntRange(1, MAX_DIGITS),
    metavar="N",
    help="Give results as decimals, proved to N digits.",
)
ALL_ROWS = flag("--all-rows", f"Show every row of a table, not the first {MAX_ROWS}.")
TABLES = together(STYLE, DIGITS, ALL_ROWS)
STEPS = flag("--steps", "Show the working.")
