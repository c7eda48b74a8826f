"""A record of the solver's own work on a problem, from which the worked steps are written."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.order import AtPoint, order_at
from exactmdp.algebra.real.roots import Real, rational_between
from exactmdp.algebra.scalars import Scalar
from exactmdp.analysis.results import Result
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.vectors import Indices
from exactmdp.criteria.base import Search
from exactmdp.criteria.discounted import Discounted
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.criteria.targets import TargetCriterion
from exactmdp.errors import ExactMDPError
from exactmdp.model.display import Displayed
from exactmdp.parametric.regions import Cell, Interval
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem
from exactmdp.solvers.backward_induction import Step, best_over_steps
from exactmdp.solvers.policy_iteration import Round
from exactmdp.solvers.warm_start import SMALLEST_PROPOSED

MAX_SWEEPS = 1000


@dataclass(frozen=True)
class Flip:
    """At a breakpoint, a choice that takes over, and its advantage over the policy before it."""

    at: Real
    choice: int
    advantage: Scalar
    level: int
    steps_left: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Derivation(Displayed):
    result: Result
    rounds: list[Round]
    induction: list[Step]
    sweeps: list[Step]
    flips: list[Flip]

    def __repr__(self) -> str:
        return f"<Derivation: {self.result.criterion.describe()}>"


def derive(result: Result, start: Any, sweeps: int) -> Derivation:
    problem, criterion = result._problem, result.criterion
    if not isinstance(sweeps, int) or not 0 <= sweeps <= MAX_SWEEPS:
        raise ExactMDPError(f"the number of sweeps must lie between 0 and {MAX_SWEEPS:,}")
    deciding = problem.policy is None and not problem.model.kernel.is_chain
    stepwise = isinstance(criterion, FiniteHorizon)
    if start is not None and (not deciding or stepwise or problem.names):
        raise ExactMDPError("a starting policy is for solving a numeric model with no horizon")
    if sweeps and (
        stepwise or isinstance(criterion, TargetCriterion) or (deciding and problem.names)
    ):
        raise ExactMDPError(
            "sweeps are for discounted, total and average reward, and need numbers to choose by"
        )
    trace: list[Any] = []
    swept: list[Step] = []
    with within_limit(problem, None):
        if deciding and problem.names:
            return Derivation(result, [], [], [], _flips(result))
        search = Search(problem.direction, trace=trace)
        if deciding:
            criterion.optimise(problem.model, replace(search, start=_first_policy(problem, start)))
        elif isinstance(criterion, FiniteHorizon):
            criterion.follow(problem.model, problem.policy, trace)
        if sweeps:
            factor = criterion.factor if isinstance(criterion, Discounted) else ONE
            policy, kernel = problem.policy, problem.model.kernel
            kernel = (
                kernel if policy is None or isinstance(policy, tuple) else kernel.mixing(policy)
            )
            best_over_steps(
                kernel, sweeps, factor, vectors.filled(kernel.size), replace(search, trace=swept)
            )
    return Derivation(result, [] if stepwise else trace, trace if stepwise else [], swept, [])


def _first_policy(problem: Problem, start: Any) -> Indices | None:
    kernel = problem.model.kernel
    if start is None:
        return kernel.choice_starts[:-1] if kernel.size < SMALLEST_PROPOSED else None
    weights = problem.with_policy(start).policy
    if weights is None or isinstance(weights, tuple) or len(weights.columns) > kernel.size:
        raise ExactMDPError("policy iteration starts from one action for each state")
    return weights.columns


def _flips(result: Result) -> list[Flip]:
    cells = [
        cell
        for cell in result._partition.cells
        if isinstance(cell.region, Interval) and not cell.region.is_point
    ]
    return [
        flip
        for before, after in pairwise(cells)
        for flip in _flips_between(result._problem, before, after)
    ]


def _flips_between(problem: Problem, before: Cell, after: Cell) -> Iterator[Flip]:
    """Run the solver on the piece before, and read the advantages of the choices that follow."""
    region, kernel = before.region, problem.model.kernel
    assert isinstance(region, Interval) and region.high is not None
    inside = AtPoint({region.name: rational_between(region.low, region.high)})
    trace: list[Any] = []
    problem.criterion.optimise(
        problem.model, Search(problem.direction, inside, before.outcome.choices[0], trace)
    )
    for step, (old, new) in enumerate(zip(before.outcome.choices, after.outcome.choices)):
        changed = new[old != new]
        record = trace[-1 - step]
        if isinstance(record, Step):
            gaps = record.q[changed] - record.q[old[old != new]]
            table, left = [denominators.divided(gaps, record.scale)], len(trace) - step
        else:
            table, left = (
                [
                    denominators.divided(*level.advantages(kernel, changed))
                    for level in record.levels
                ],
                None,
            )
        for choice, column in zip(changed.tolist(), zip(*table)):
            level = next((index for index, advantage in enumerate(column) if advantage), 0)
            if column[level] and not order_at(region.name, region.high).measure(column[level]):
                yield Flip(region.high, choice, column[level], level, left)
