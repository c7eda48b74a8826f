"""A problem together with its solved pieces, and what follows from them."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
lazy import sympy

from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.extended import weighted_total
from exactmdp.algebra.real.roots import Real
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.arrays import vectors
from exactmdp.arrays.comparisons import greatest
from exactmdp.arrays.deferred import recipe_in
from exactmdp.arrays.denominators import OverDenominator, for_output
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, NotApplicableError, TooLargeError, listed
from exactmdp.model.definition import Definition
from exactmdp.parametric.branches import Branching
from exactmdp.parametric.one_parameter import IntervalSearch
from exactmdp.parametric.regions import Interval, Partition
from exactmdp.parametric.several_parameters import RegionSearch
from exactmdp.parametric.time_limits import symbolic_seconds, within_limit
from exactmdp.problem import Problem
from exactmdp.progress import allowance, in_time, time_limit
from exactmdp.solvers.outcomes import Outcome
lazy from exactmdp.algebra.text.piecewise import Piecewise

MAX_LAURENT_ORDER = 10_000
THRESHOLD_SECONDS = 20

type ByCell = Sequence[Vector | OverDenominator]
"""One vector for each cell of the partition."""


def partition_of(problem: Problem, executor: Executor | None = None) -> Partition:
    """By the method that the number of parameters calls for."""
    if not problem.require_unmixed().has_pieces:
        return Partition.whole(problem.outcome())
    return (IntervalSearch if len(problem.names) == 1 else RegionSearch)(
        problem, executor
    ).partition()


@dataclass(frozen=True, eq=False)
class Answer:
    problem: Problem
    partition: Partition
    is_piece: bool = False
    """Whether it is one piece of a solution, whose formulas are given without their condition."""

    @classmethod
    def to(
        cls, problem: Problem, seconds: float | None = None, executor: Executor | None = None
    ) -> Answer:
        with within_limit(problem, seconds):
            return cls(problem, partition_of(problem, executor))

    def __reduce__(self) -> tuple[Any, ...]:
        return Answer, (self.problem, self.partition, self.is_piece)

    @property
    def model(self) -> Definition:
        return self.problem.model

    @property
    def outcomes(self) -> list[Outcome]:
        return [cell.outcome for cell in self.partition.cells]

    def only_outcome(self, what: str) -> Outcome:
        if len(outcomes := self.outcomes) > 1:
            raise ExactMDPError(
                f"{what} depends on {listed(self.problem.names)}: there are {len(outcomes)} "
                "pieces. Read .pieces for each of them, or .at(values) for one point"
            )
        return outcomes[0]

    def at(self, values: Any, seconds: float | None) -> Answer:
        return Answer.to(self.problem.substituted(*self.problem.read_values(values)), seconds)

    @cached_property
    def pieces(self) -> list[Answer]:
        whole = self.partition.is_whole
        return [
            Answer(self.problem, Partition((c,), complete=whole), True)
            for c in self.partition.cells
        ]

    @property
    def has_branches(self) -> bool:
        return not self.is_piece and not self.partition.is_whole

    @cached_property
    def branching(self) -> Branching:
        problem = self.problem
        continuous = problem.criterion.is_continuous
        return Branching(self.partition, problem.domain, problem.model.symbols, continuous)

    def reader(self, by_cell: ByCell, quantity: str = "") -> Callable[[int], Any]:
        """Gives entry i in sympy, as a formula or a Piecewise."""
        symbols = self.model.symbols

        def read(index: int) -> Any:
            if not self.has_branches:
                return to_sympy(for_output(by_cell[0], index), symbols)

            def formula(cells: tuple[int, ...]) -> Any:
                parts = [to_sympy(values[cell], symbols) for cell in cells] or [sympy.nan]
                best = sympy.Max if self.problem.direction > 0 else sympy.Min
                return parts[0] if len(parts) == 1 else best(*parts, evaluate=False)

            values = [vector[index] for vector in by_cell]
            branches = self.branching.of(values, quantity)
            return Piecewise(*[(formula(cells), condition) for cells, condition in branches])

        return read

    def by_cell(self, quantity: str) -> ByCell:
        return [
            o.each_value if quantity == "values" else o.quantity(quantity) for o in self.outcomes
        ]

    @cached_property
    def q_values(self) -> list[Vector]:
        if len(self.partition.cells) > 1:
            return [piece.q_values[0] for piece in self.pieces]
        problem = self.problem
        return [problem.criterion.q_values(problem.working_model, self.outcomes[0], problem.domain)]

    @cached_property
    def variances(self) -> list[Vector]:
        problem, model = self.problem, self.problem.working_model
        with within_limit(problem, None):
            return [
                problem.criterion.variance(model, problem.policy_in(own), own, problem.domain)
                for own in self.outcomes
            ]

    def return_law(self, state: Any) -> dict[Scalar, Scalar]:
        problem = self.problem
        policy = problem.policy_in(self.only_outcome("the distribution of the return"))
        return problem.criterion.return_law(problem.exact_model, policy, self.model.index(state))

    @cached_property
    def values_by_step(self) -> list[ByCell]:
        policies = map(self.problem.policy_in, self.outcomes)
        models = map(self.model_behind, self.outcomes)
        return [*zip(*map(self.problem.criterion.values_by_step, models, policies))]

    def model_behind(self, outcome: Outcome) -> Definition:
        """With intervals, it holds nature's pick."""
        return self.problem.criterion.model_behind(self.problem.working_model, outcome)

    def laurent(self, order: int) -> dict[int, ByCell]:
        if not isinstance(order, int) or order < -1:
            raise ExactMDPError("the order must be -1, 0, 1, ...")
        if order > 0 and not self.model.is_continuous:
            self.model.require_steps("a Laurent series, unless time is continuous,")
        if order > MAX_LAURENT_ORDER:
            raise TooLargeError(f"the Laurent series is given up to term {MAX_LAURENT_ORDER:,}")
        policies = map(self.problem.policy_in, self.outcomes)
        series = map(
            partial(self.problem.criterion.laurent_terms, self.problem.working_model), policies
        )
        return dict(enumerate(islice(zip(*series), order + 2), -1))

    def bias_span(self) -> Vector:
        """Of an answer without parameters, as a vector of one entry."""
        bias = self.outcomes[0].quantity("bias")
        span: Vector = bias[[greatest(bias)]] - bias[[greatest(-bias)]]
        return span

    def start_value(self, outcome: Outcome) -> Vector | None:
        """The mean over the start, as a vector of one entry.

        `None` without a start, or where infinities make it unclear.
        """
        if (start := self.model.start) is None:
            return None
        values = outcome.each_value
        if recipe_in(values) and not vectors.infinite(outcome.values)[start.columns].any():
            return start.dot(vectors.only(~vectors.infinite(outcome.values), outcome.values))
        reached = [values[state] for state in start.columns]
        mean = reached[0] if len(reached) == 1 else weighted_total(start.entries, reached)
        return None if isinstance(mean, float) and math.isnan(mean) else vectors.vector([mean])

    def start_values(self) -> ByCell | None:
        means = [mean for mean in map(self.start_value, self.outcomes) if mean is not None]
        return means if len(means) == len(self.outcomes) else None

    @property
    def notes(self) -> tuple[str, ...]:
        model, criterion = self.model, self.problem.criterion
        notes = model.notes if criterion.needs_rewards else model.notes_apart_from_rewards
        notes += (*self.partition.notes, *criterion.notes(model, self.outcomes))
        assumed = set(parameters_in(assumption.value for assumption in model.assumptions))
        if idle := listed(sorted(assumed.difference(self.problem.names))):
            notes += (f"The answer does not depend on {idle}; what is assumed of it is not used.",)
        return notes

    def switches(self) -> list[tuple[Real, dict[Any, tuple[Any, Any]]]]:
        """Each point between two pieces, and the actions before and after it."""
        model, criterion, result = self.model, self.problem.criterion, []
        for before, after in pairwise(self.partition.cells):
            if isinstance(before.region, Interval) and before.region.high is not None:
                changes: dict[Any, tuple[Any, Any]] = {}
                for step, (old, new) in enumerate(
                    zip(before.outcome.choices, after.outcome.choices)
                ):
                    for state in np.flatnonzero(old != new).tolist():
                        name = model.states[state]
                        key = (
                            name if criterion.horizon is None else (criterion.horizon - step, name)
                        )
                        changes[key] = model.actions[old[state]], model.actions[new[state]]
                # Otherwise only a hole in the domain, or an idle choice of nature, parts them.
                if changes or criterion.formulas(before.outcome) != criterion.formulas(
                    after.outcome
                ):
                    result.append((before.region.high, changes))
        return result

    @cached_property
    def threshold(self) -> Real:
        self.model.require_steps("the threshold")
        if self.problem.constants:
            self.problem.require_fractions("the threshold")
        if self.problem.names:
            raise NotApplicableError("the threshold needs a numeric model; use .at(values) first")
        with time_limit(symbolic_seconds()):
            return self.problem.criterion.threshold(self.model, self.outcomes[0])


@dataclass(frozen=True)
class Details:
    """An answer with the extras that are to be shown."""

    answer: Answer
    with_q_values: bool = False
    laurent: dict[int, ByCell] | None = None
    with_threshold: bool = False
    threshold: Real | None = None
    """`None` if it was not found in time."""
    with_variance: bool = False
    with_formulas: bool = False
    """Even where there are many pieces."""
    law: tuple[Any, dict[Scalar, Scalar]] | None = None
    """A state, and the distribution of the return from it."""

    @classmethod
    def of(
        cls, answer: Answer, q: bool, order: int | None, with_threshold: bool = False
    ) -> Details:
        laurent = None if order is None else answer.laurent(order)
        threshold = (
            in_time(allowance(THRESHOLD_SECONDS), lambda: answer.threshold)
            if with_threshold
            else None
        )
        return cls(answer, q, laurent, with_threshold, threshold)
