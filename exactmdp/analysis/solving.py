"""`evaluate` and `solve`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from exactmdp.analysis.results import Evaluation
from exactmdp.analysis.solutions import Solution
from exactmdp.criteria.base import Criterion
from exactmdp.errors import ExactMDPError
from exactmdp.model.mdp import MDP
from exactmdp.parametric.several_parameters import RegionSearch
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem


def evaluate(
    model: MDP, policy: Any, criterion: Criterion, *, time_limit: float | None = None
) -> Evaluation:
    """The values of a policy, in closed form in any free parameters.

    A policy maps each state to an action or to a distribution over actions; or it is `"uniform"`;
    or `None` for a chain. With a finite horizon it may be a list with one policy for each step.
    """
    if isinstance(policy, Criterion):
        raise ExactMDPError("the policy comes before the criterion; for a chain it is None")
    return Evaluation._of(Problem.to_solve(model, criterion).with_policy(policy), time_limit)


def solve(
    model: MDP,
    criterion: Criterion,
    *,
    goal: str | None = None,
    near: Mapping[Any, Any] | None = None,
    time_limit: float | None = None,
) -> Solution:
    """The optimal values and a policy that attains them; with free parameters, in pieces.

    `goal` is `"max"` or `"min"`: by default max, but min for `TimeTo` and for a model of costs.
    `near` gives a point, and asks for only the piece around it. `time_limit` is in seconds; by
    default a job with free parameters gets 600, and a numeric one has no limit.
    """
    problem = Problem.to_solve(model, criterion, goal)
    if near is None or not problem.read_inner_point(near):
        return Solution._of(problem, time_limit)
    with within_limit(problem, time_limit):
        return Solution(problem, RegionSearch(problem).around(problem.read_point(near)))
