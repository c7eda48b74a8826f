"""A record of the solver's own work on a problem, from which the worked steps are written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, get_args

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.order import AtPoint, order_at
from exactmdp.algebra.real.roots import Real
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.analysis.answers import Answer
from exactmdp.analysis.linear_programs import LinearProgram, linear_program
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.digits import as_vector
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.documents.blocks import Block, abridged
from exactmdp.errors import ExactMDPError, listed, located, unknown_name
from exactmdp.markov.reachability import attractor, can_reach
from exactmdp.model.display import Facade
from exactmdp.model.mdp import MDP, model_of
from exactmdp.model.parameters import one_or_many
from exactmdp.model.tables.frames import by_position_or_label
from exactmdp.parametric.regions import Cell, Interval
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem
from exactmdp.solvers.backward_induction import Recursion, Step
from exactmdp.solvers.outcomes import Search
from exactmdp.solvers.policy_iteration import Round
from exactmdp.solvers.warm_start import SMALLEST_PROPOSED
from exactmdp.typing import Goal, Method

MAX_SWEEPS, _USUAL_SWEEPS = 1000, 5
_ITERATING = ("value-iteration", "q-iteration")


@dataclass(frozen=True)
class Overtaking:
    """At a breakpoint, a choice that takes over, and its advantage over the policy before it."""

    at: Real
    choice: int
    advantage: Scalar
    measure: str
    """What the advantage is, such as Q - V."""
    steps_left: int | None = None


class Advantages(NamedTuple):
    others: Mask
    """The choices that compete with the policy's, where the graph does not settle the matter."""
    by_measure: dict[str, Vector]


class Lesson(NamedTuple):
    """What is to be shown: the arguments of `Result.steps`."""

    start: Any = None
    sweeps: int = 0
    method: Method | None = None
    initial: Any = None
    pin: Any = None


@dataclass(frozen=True)
class ChainWorking:
    """The derivation of a chain's classes, stationary distributions and absorption."""

    blocks: list[Block]


@dataclass(eq=False)
class Working:
    """The parts that do not apply stay empty."""

    answer: Answer
    request: Lesson
    optimality_equations: list[Block] = field(default_factory=list)
    policy_equations: dict[int, list[Block]] = field(default_factory=dict)
    """For each of the pieces that are shown."""
    rounds: list[Round] = field(default_factory=list)
    round_equations: dict[int, list[Block]] = field(default_factory=dict)
    """For each of the rounds that are shown."""
    program: LinearProgram | None = None
    recursion: Recursion | None = None
    induction: list[Step] = field(default_factory=list)
    values_back: list[Vector] = field(default_factory=list)
    """With a horizon and nothing to decide: the values with 1, 2, ... steps to go."""
    sweeps: list[Step] = field(default_factory=list)
    overtakings: list[Overtaking] = field(default_factory=list)
    advantages: dict[int, Advantages | None] = field(default_factory=dict)
    """With several parameters, for each piece that is shown."""

    def __reduce__(self) -> tuple[Any, ...]:
        return derive, (self.answer, self.request)


class Derivation(Facade[Working | ChainWorking]):
    """The worked solution that `Result.steps` gives. Print it, or show it in a notebook.

    Examples
    --------
    >>> import exactmdp as em
    >>> working = em.solve(em.examples.repair(), em.Discounted("9/10")).steps()
    >>> [line for line in str(working).splitlines() if line.startswith("Switch")]
    ['Switch engine from wait to repair.']
    """

    def __repr__(self) -> str:
        if isinstance(self._record, ChainWorking):
            return "<Derivation: the structure of a chain>"
        return f"<Derivation: {self._record.answer.problem.criterion.describe()}>"


def derive(answer: Answer, lesson: Lesson) -> Working:
    problem, model = answer.problem, answer.problem.working_model
    criterion, deciding = problem.criterion, problem.is_deciding
    _require_possible(problem, lesson)
    if lesson.pin is not None:
        criterion = criterion.pinned_at(model.index(lesson.pin))
    working, stepwise = Working(answer, lesson), criterion.horizon is not None
    with within_limit(problem, None):
        if lesson.method == "linear-program":
            goal: Goal = "max" if problem.direction > 0 else "min"
            working.program = linear_program(model_of(problem.model, MDP), criterion, goal=goal)
            return working
        if lesson.sweeps or lesson.method in _ITERATING or lesson.initial is not None:
            working.recursion = _recursion(problem, lesson.initial)
            working.sweeps = working.recursion.sweeps(
                lesson.sweeps or _USUAL_SWEEPS, problem.direction
            )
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
            for index in working.policy_equations if len(problem.names) > 1 else ():
                working.advantages[index] = _advantages_on(problem, answer.partition.cells[index])
        elif deciding and stepwise:
            criterion.optimise(model, Search(problem.direction, trace=working.induction))
        elif deciding and lesson.method not in _ITERATING:
            _iterate_policies(working, criterion)
        elif stepwise:
            by_step = [as_vector(by_cell[0]) for by_cell in answer.values_by_step]
            working.values_back = by_step[:-1][::-1]
    return working


def _require_possible(problem: Problem, lesson: Lesson) -> None:
    start, sweeps, method, initial, _ = lesson
    if not isinstance(sweeps, int) or not 0 <= sweeps <= MAX_SWEEPS:
        raise ExactMDPError(f"the number of sweeps must lie between 0 and {MAX_SWEEPS:,}")
    if method not in (None, *get_args(Method.__value__)):
        raise ExactMDPError(unknown_name("method", method, get_args(Method.__value__)))
    is_numeric_choice = problem.is_deciding and not problem.names
    if (start is not None or method == "policy-iteration") and (
        not is_numeric_choice or problem.criterion.horizon is not None
    ):
        raise ExactMDPError(
            "a starting policy, and policy iteration, are for a numeric model with no horizon"
        )
    if start is not None and method not in (None, "policy-iteration"):
        raise ExactMDPError("a starting policy is for policy iteration")
    if method == "linear-program" and (
        problem.policy is not None or lesson != Lesson(method=method)
    ):
        raise ExactMDPError("the linear program takes no policy, sweeps, initial values or pin")
    if (
        (sweeps or method in _ITERATING or initial is not None)
        and problem.is_deciding
        and problem.names
    ):
        raise ExactMDPError(
            f"sweeps need numbers to choose by; give {listed(problem.names)} a value"
        )
    if problem.model.has_intervals:
        problem.require_numbers("with intervals, the working")


def _recursion(problem: Problem, initial: Any) -> Recursion:
    model, policy = problem.exact_model.require_steps("value iteration"), problem.policy
    kernel = model.kernel.mixing(policy) if isinstance(policy, Sparse) else model.kernel
    usual = problem.criterion.recursion(model, kernel)
    if initial is None:
        return usual
    values, reader = usual.initial.copy(), partial(read_scalar, symbols={})
    fixed = model.terminal | usual.targets
    with located("the initial values"):
        initial = by_position_or_label(initial, model.states)
        if isinstance(initial, Mapping):
            values[[*map(model.index, initial)]] = vectors.vector(map(reader, initial.values()))
        elif len(given := one_or_many(initial)) == 1:
            values[~fixed] = reader(given[0])
        elif len(given) == len(values):
            values = vectors.vector(map(reader, given))
        else:
            raise ExactMDPError(f"give one number, or {len(values)}, or a mapping from states")
        if problem.is_deciding and vectors.has_parameters(values):
            raise ExactMDPError("sweeps need numbers to choose by, not formulas")
        for state in np.flatnonzero(fixed & (values != usual.initial))[:1].tolist():
            raise ExactMDPError(
                f"the run ends at {model.states[state]}, so V stays {usual.initial[state]} there"
            )
    return usual._replace(initial=values)


def _iterate_policies(working: Working, criterion: Criterion) -> None:
    problem, trace = working.answer.problem, list[Round]()
    model, first = problem.working_model, _first_policy(problem, working.request.start)
    criterion.optimise(model, Search(problem.direction, start=first, trace=trace))
    working.rounds = [criterion.shown_round(model, found) for found in trace]
    for number in () if model.has_intervals else abridged(len(trace)):
        if isinstance(number, int):
            # The states that the graph settles keep their final actions throughout.
            is_open = vectors.marked(model.kernel.size, model.kernel.owners[trace[number].allowed])
            choices = np.where(
                is_open, trace[number].choices, working.answer.outcomes[0].choices[0]
            )
            weights = model.kernel.weights_of(choices)
            outcome = criterion.evaluate(model, weights, problem.domain)
            working.round_equations[number] = [*criterion.policy_equations(model, weights, outcome)]


def _first_policy(problem: Problem, start: Any) -> Indices | None:
    kernel, terminal = problem.model.kernel, problem.model.terminal
    if start is None and kernel.size >= SMALLEST_PROPOSED:
        return None
    if start is None:
        first = kernel.choice_starts[:-1]
        if problem.criterion.step_discount != ONE:
            return first
        # Without a discount, the first actions serve only where they lead to an end.
        able, towards = attractor(kernel, terminal, kernel.every_choice())
        return np.where(able & ~can_reach(kernel.following(first), terminal), towards, first)
    weights = problem.with_policy(start).policy
    if weights is None or isinstance(weights, tuple) or len(weights.columns) > kernel.size:
        raise ExactMDPError("policy iteration starts from one action for each state")
    return weights.columns


def _trace_on(problem: Problem, cell: Cell) -> list[Any]:
    """The solver's records, from the piece's own policy."""
    trace: list[Any] = []
    search = Search(problem.direction, AtPoint(cell.region.sample), cell.outcome.choices[0], trace)
    problem.criterion.optimise(problem.exact_model, search)
    return trace


def _advantages(problem: Problem, found: Round, choices: Indices) -> dict[str, Vector]:
    found = problem.criterion.shown_round(problem.exact_model, found)
    return {
        f"{level.q_label} - {level.symbol}": denominators.divided(
            *level.advantages(found.kernel, choices)
        )
        for level in found.levels
    }


def _advantages_on(problem: Problem, cell: Cell) -> Advantages | None:
    if not cell.region.sample or not (last := _trace_on(problem, cell)[-1:]):
        return None
    every = np.arange(problem.model.kernel.choice_count)
    others = last[0].allowed & ~vectors.marked(len(every), last[0].choices)
    return Advantages(others, _advantages(problem, last[0], every)) if others.any() else None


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
    trace = _trace_on(problem, before)
    for step, (old, new) in enumerate(zip(before.outcome.choices, after.outcome.choices)):
        changed = new[old != new]
        record = trace[-1 - step]
        if isinstance(record, Step):
            q, left = record.q_values(), len(trace) - step
            table = {"Q - V": q[changed] - q[old[old != new]]}
        else:
            left, table = None, _advantages(problem, record, changed)
        for place, choice in enumerate(changed.tolist()):
            measure = next((name for name, column in table.items() if column[place]), None)
            if measure and not order_at(region.name, region.high).measure(table[measure][place]):
                yield Overtaking(region.high, choice, table[measure][place], measure, left)
