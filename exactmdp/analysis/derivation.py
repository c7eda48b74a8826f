"""A record of the solver's own work on a problem, from which the worked steps are written."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from exactmdp.algebra.real.order import AtPoint, order_at
from exactmdp.algebra.real.roots import Real, rational_between
from exactmdp.algebra.scalars import Scalar
from exactmdp.analysis.answers import Answer
from exactmdp.arrays import denominators
from exactmdp.arrays.digits import as_vector
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.documents.blocks import Block, abridged
from exactmdp.errors import ExactMDPError
from exactmdp.model.display import Facade
from exactmdp.parametric.regions import Cell, Interval
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem
from exactmdp.solvers.backward_induction import Step
from exactmdp.solvers.outcomes import Search
from exactmdp.solvers.policy_iteration import Round
from exactmdp.solvers.warm_start import SMALLEST_PROPOSED

MAX_SWEEPS = 1000


@dataclass(frozen=True)
class Overtaking:
    """At a breakpoint, a choice that takes over, and its advantage over the policy before it."""

    at: Real
    choice: int
    advantage: Scalar
    measure: str
    """What the advantage is, such as Q - V."""
    steps_left: int | None = None


@dataclass(eq=False)
class Working:
    """The parts that do not apply stay empty."""

    answer: Answer
    start: Any
    optimality_equations: list[Block] = field(default_factory=list)
    policy_equations: dict[int, list[Block]] = field(default_factory=dict)
    """For each of the pieces that are shown."""
    rounds: list[Round] = field(default_factory=list)
    induction: list[Step] = field(default_factory=list)
    values_back: list[Vector] = field(default_factory=list)
    """With a horizon and nothing to decide: the values with 1, 2, ... steps to go."""
    sweeps: list[Step] = field(default_factory=list)
    overtakings: list[Overtaking] = field(default_factory=list)

    def __reduce__(self) -> tuple[Any, ...]:
        return derive, (self.answer, self.start, len(self.sweeps))


class Derivation(Facade[Working]):
    """The worked solution that `Result.steps` gives. Print it, or show it in a notebook.

    Examples
    --------
    >>> import exactmdp as em
    >>> working = em.solve(em.examples.repair(), em.Discounted("9/10")).steps()
    >>> [line for line in str(working).splitlines() if line.startswith("Switch")]
    ['Switch engine from wait to repair.']
    """

    def __repr__(self) -> str:
        return f"<Derivation: {self._record.answer.problem.criterion.describe()}>"


def derive(answer: Answer, start: Any = None, sweeps: int = 0) -> Working:
    problem, model, criterion = (
        answer.problem,
        answer.problem.working_model,
        answer.problem.criterion,
    )
    if not isinstance(sweeps, int) or not 0 <= sweeps <= MAX_SWEEPS:
        raise ExactMDPError(f"the number of sweeps must lie between 0 and {MAX_SWEEPS:,}")
    deciding, stepwise = problem.is_deciding, criterion.horizon is not None
    if start is not None and (not deciding or stepwise or problem.names):
        raise ExactMDPError("a starting policy is for solving a numeric model with no horizon")
    if sweeps and deciding and problem.names:
        raise ExactMDPError("sweeps need numbers to choose by")
    if model.has_intervals:
        problem.require_numbers("with intervals, the working")
    working = Working(answer, start)
    with within_limit(problem, None):
        if sweeps:
            model.require_steps("value iteration")
            policy = problem.policy
            kernel = model.kernel.mixing(policy) if isinstance(policy, Sparse) else model.kernel
            working.sweeps = criterion.value_iteration(kernel, sweeps, problem.direction)
        if deciding:
            behind = answer.model_behind(answer.outcomes[0])
            working.optimality_equations += criterion.optimality_equations(
                behind, problem.direction
            )
        for cell in () if deciding and stepwise else abridged(len(answer.outcomes)):
            if isinstance(cell, int):
                outcome = answer.outcomes[cell]
                own = criterion.policy_equations(model, problem.policy_in(outcome), outcome)
                working.policy_equations[cell] = list(own)
        if deciding and problem.names:
            working.overtakings = _overtakings(answer)
        elif deciding:
            trace = working.induction if stepwise else working.rounds
            first = _first_policy(problem, start)
            criterion.optimise(model, Search(problem.direction, start=first, trace=trace))
            working.rounds = [criterion.shown_round(model, found) for found in working.rounds]
        elif stepwise:
            working.values_back = [as_vector(by_cell[0]) for by_cell in answer.values_by_step][:-1][
                ::-1
            ]
    return working


def _first_policy(problem: Problem, start: Any) -> Indices | None:
    kernel = problem.model.kernel
    if start is None:
        return kernel.choice_starts[:-1] if kernel.size < SMALLEST_PROPOSED else None
    weights = problem.with_policy(start).policy
    if weights is None or isinstance(weights, tuple) or len(weights.columns) > kernel.size:
        raise ExactMDPError("policy iteration starts from one action for each state")
    return weights.columns


def _overtakings(answer: Answer) -> list[Overtaking]:
    cells = [
        cell
        for cell in answer.partition.cells
        if isinstance(cell.region, Interval) and not cell.region.is_point
    ]
    return [
        overtaking
        for before, after in pairwise(cells)
        for overtaking in _overtakings_between(answer.problem, before, after)
    ]


def _overtakings_between(problem: Problem, before: Cell, after: Cell) -> Iterator[Overtaking]:
    """Run the solver on the piece before, and read the advantages of the choices that follow."""
    region = before.region
    assert isinstance(region, Interval) and region.high is not None
    inside = AtPoint({region.name: rational_between(region.low, region.high)})
    trace: list[Any] = []
    problem.criterion.optimise(
        problem.exact_model, Search(problem.direction, inside, before.outcome.choices[0], trace)
    )
    for step, (old, new) in enumerate(zip(before.outcome.choices, after.outcome.choices)):
        changed = new[old != new]
        record = trace[-1 - step]
        if isinstance(record, Step):
            q, left = record.q_values(), len(trace) - step
            table = {"Q - V": q[changed] - q[old[old != new]]}
        else:
            left, record = None, problem.criterion.shown_round(problem.exact_model, record)
            table = {
                f"{level.q_label} - {level.symbol}": denominators.divided(
                    *level.advantages(record.kernel, changed)
                )
                for level in record.levels
            }
        for place, choice in enumerate(changed.tolist()):
            measure = next((name for name, column in table.items() if column[place]), None)
            if measure and not order_at(region.name, region.high).measure(table[measure][place]):
                yield Overtaking(region.high, choice, table[measure][place], measure, left)
