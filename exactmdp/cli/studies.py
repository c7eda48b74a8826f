"""The subcommands that weigh rewards, policies and doubt."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from exactmdp import plot
from exactmdp.analysis import comparisons, fronts
from exactmdp.analysis.extremes import extremes as find_extremes
from exactmdp.cli.arguments import assignments, read_policy_option, split_list
from exactmdp.cli.options import CRITERION, GOAL, MODEL, PLOT, POLICY, RANGE, TABLES, option
from exactmdp.cli.registry import command
from exactmdp.cli.reply import Reply
from exactmdp.cli.request import Request
from exactmdp.errors import ExactMDPError, unknown_name
from exactmdp.model.display import record_of
from exactmdp.model.mdp import any_definition_of, with_free

STATE = option("--state", help="From this state, not from the start.")


@command(
    CRITERION,
    MODEL,
    option(
        "--goals",
        multiple=True,
        metavar="NAME=max,NAME=min",
        help="The rewards to trade off; by default all, with their own goals.",
    ),
    PLOT,
    TABLES,
)
def pareto(request: Request) -> Reply:
    """Find the front of trade-offs between two or more rewards."""
    if request["rewards"] is not None:
        raise ExactMDPError("choose the rewards of a front with --goals")
    pairs = [item.partition("=") for item in split_list(request["goals"])]
    goals: Any = {name.strip(): goal.strip().lower() or None for name, _, goal in pairs}
    if len(goals) < len(pairs):
        raise ExactMDPError("--goals: a reward is given twice")
    found = fronts.pareto(request.model, request.criterion, goals or None)
    return request.with_plot(request.show(record_of(found)), partial(plot.front, found))


@command(
    CRITERION,
    MODEL,
    option(
        "--policy",
        "compared",
        multiple=True,
        metavar="[NAME:] POLICY",
        help="One for each policy, the baseline first; by default all that the file names.",
    ),
    option(
        "--count",
        multiple=True,
        metavar="start | end | half",
        help="Count each step's reward before its move, after it, or half and half.",
    ),
    option("--cost", metavar="NAME", help="By default the first reward that is minimised."),
    option("--effect", metavar="NAME", help="By default the first reward that is maximised."),
    STATE,
    PLOT,
    TABLES,
)
def compare(request: Request) -> Reply:
    """Set policies side by side, with differences, ratios and dominance.

    --discount, --discount-rate and --count may be given by reward, as in cost=6%,qaly=3%.
    """
    by_reward = {
        option: assignments([request[option]], f"--{option.replace('_', '-')}")
        for option in ("discount", "discount_rate")
        if "=" in (request[option] or "")
    }
    written = [*request["compared"], *(x for own in by_reward.values() for x in own.values())]
    plain = Request(request.options | dict.fromkeys(by_reward) | {"mentioned": written})
    model = plain.model
    if by_reward:
        for name in {name for own in by_reward.values() for name in own} - {*model.reward_names}:
            raise ExactMDPError(unknown_name("reward", name, model.reward_names))
        criteria: Any = {
            name: Request(
                plain.options | {key: own.get(name) for key, own in by_reward.items()}
            ).criterion_for(model)
            for name in model.reward_names
        }
    counts = split_list(request["count"]) or ["start"]
    found = comparisons.compare(
        model,
        criteria if by_reward else plain.criterion,
        _named_policies(request["compared"]),
        count=cast(
            Any,
            counts[0]
            if len(counts) == 1 and "=" not in counts[0]
            else assignments(counts, "--count"),
        ),
        cost=request["cost"],
        effect=request["effect"],
        state=request["state"],
    )
    return request.with_plot(request.show(record_of(found)), partial(plot.plane, found))


def _named_policies(texts: Sequence[str]) -> dict[str, Any] | None:
    named = {}
    for text in texts:
        match = re.fullmatch(r"([^=,:]{2,}|[^=,:](?=: )):\s*(.+)", text)
        name, policy = (match[1].strip(), match[2]) if match else (text, text)
        if name in named:
            raise ExactMDPError(f"--policy: {name} is given twice")
        named[name] = read_policy_option(policy).items
    return named or None


@command(CRITERION, GOAL, POLICY, MODEL, RANGE, STATE, TABLES)
def extremes(request: Request) -> Reply:
    """Find the least and the greatest value over the parameters' ranges.

    With --set, a parameter keeps that value even if the file gives it a range.
    """
    for name in request.values.keys() & request.ranges.keys():
        raise ExactMDPError(f"{name} is both set and given a range; choose one")
    ranges = any_definition_of(request.model).ranges
    chosen = {name: own for name, own in ranges.items() if name not in request.values}
    model = with_free(request.model, chosen)
    found = find_extremes(
        model,
        request.criterion_for(model),
        chosen,
        policy=request.policy,
        state=request["state"],
        goal=request.goal,
    )
    return request.show(record_of(found))
