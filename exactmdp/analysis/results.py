"""What every result has, and what `evaluate` returns."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from exactmdp.algebra.extended import BySign
from exactmdp.algebra.scalars import Scalar, variable
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.denominators import for_output
from exactmdp.arrays.vectors import Vector
from exactmdp.criteria.average import laurent_terms
from exactmdp.criteria.base import Criterion, Outcome
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.criteria.targets import Reach, TimeTo
from exactmdp.errors import ExactMDPError, TooLargeError, counted, listed
from exactmdp.model.definition import Definition
from exactmdp.model.display import Displayed
from exactmdp.model.policies import require_stationary
from exactmdp.model.views import ActionMap, StateMap, converted
from exactmdp.parametric.branches import Branching
from exactmdp.parametric.partitioning import partition_of
from exactmdp.parametric.regions import Partition
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem
from exactmdp.progress import time_limit as limited
from exactmdp.solvers.backward_induction import Step

if TYPE_CHECKING:
    from exactmdp.analysis.curves import Curve
    from exactmdp.analysis.derivation import Derivation
    from exactmdp.analysis.sweeps import Sweep


MAX_LAURENT_ORDER = 10_000


class NotApplicableError(ExactMDPError, AttributeError):
    """The result's criterion has no such quantity."""


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayed):
    """Values by state. Each is converted to sympy when it is first read."""

    _problem: Problem
    _partition: Partition

    def __getstate__(self) -> dict[str, Any]:
        return {"_problem": self._problem, "_partition": self._partition}

    @property
    def _model(self) -> Definition:
        return self._problem.model

    @property
    def criterion(self) -> Criterion:
        return self._problem.criterion

    @property
    def parameters(self) -> tuple[Any, ...]:
        return tuple(converted(variable(name), self._model.symbols) for name in self._problem.names)

    @property
    def domain(self) -> Any:
        """The sympy condition under which the formulas are claimed."""
        from exactmdp.algebra.text.symbolic import domain_condition

        return domain_condition(self._problem.domain, self._model.symbols)

    @cached_property
    def _branching(self) -> Branching:
        problem = self._problem
        return Branching(
            self._partition, problem.domain, problem.model.symbols, problem.criterion.continuous
        )

    def _reader(self, by_cell: list[Vector], quantity: str = "") -> Callable[[int], Any]:
        """Entry i of one vector for each cell, as a formula or a Piecewise."""
        symbols = self._model.symbols

        def read(index: int) -> Any:
            if self._partition.is_whole:
                return converted(for_output(by_cell[0], index), symbols)
            import sympy

            from exactmdp.algebra.text.piecewise import Piecewise

            def formula(cells: tuple[int, ...]) -> Any:
                parts = [converted(values[cell], symbols) for cell in cells] or [sympy.nan]
                best = sympy.Max if self._problem.direction > 0 else sympy.Min
                return parts[0] if len(parts) == 1 else best(*parts, evaluate=False)

            values = [vector[index] for vector in by_cell]
            branches = self._branching.of(values, quantity)
            return Piecewise(*[(formula(cells), condition) for cells, condition in branches])

        return read

    def _by_state(self, quantity: str) -> StateMap[Any]:
        field = "each_value" if quantity == "values" else quantity
        by_cell = [getattr(cell.outcome, field) for cell in self._partition.cells]
        exact = None if self._problem.names else by_cell[0]
        return StateMap(self._model, self._reader(by_cell, quantity), exact)

    @cached_property
    def values(self) -> Mapping[Any, Any]:
        return self._by_state("values")

    @cached_property
    def _q_values(self) -> list[Vector]:
        problem = self._problem
        return [
            self.criterion.q_values(problem.model, cell.outcome, problem.domain)
            for cell in self._partition.cells
        ]

    @cached_property
    def q(self) -> Mapping[Any, Mapping[Any, Any]]:
        """The worth of each action, taken once: `q[state][action]` or `q[state, action]`."""
        return ActionMap(self._model, self._reader(self._q_values, "q"))

    @cached_property
    def _values_by_step(self) -> list[list[Vector]]:
        criterion, model, by_cell = self.criterion, self._model, []
        if not isinstance(criterion, FiniteHorizon):
            raise NotApplicableError("values by step belong to FiniteHorizon")
        for cell in self._partition.cells:
            trace: list[Step] = []
            optimal = tuple(map(model.kernel.weights_of, cell.outcome.choices))
            criterion.follow(model, self._problem.policy or optimal, trace)
            values = [denominators.divided(step.q, step.scale) for step in reversed(trace)]
            by_cell.append([*values, criterion.final_values(model)])
        return [list(step) for step in zip(*by_cell)]

    @property
    def values_by_step(self) -> list[Mapping[Any, Any]]:
        """With a finite horizon: the values before each decision, and then the terminal ones."""
        return [StateMap(self._model, self._reader(step)) for step in self._values_by_step]

    def _require_bias(self, what: str) -> None:
        if not self.criterion.has_bias:
            raise NotApplicableError(f"{what} belongs to Average() and Blackwell(); read .values")

    @property
    def gain(self) -> Mapping[Any, Any]:
        self._require_bias("gain")
        return self.values

    @cached_property
    def bias(self) -> Mapping[Any, Any]:
        self._require_bias("bias")
        return self._by_state("bias")

    @property
    def bias_span(self) -> Any:
        """The largest bias less the smallest."""
        self._require_bias("the bias span")
        if not self._problem.names:
            return converted(self._span(), {})
        import sympy

        biases = list(self.bias.values())
        return sympy.Max(*biases, evaluate=False) - sympy.Min(*biases, evaluate=False)

    def _span(self) -> Scalar:
        bias = np.asarray(self._partition.cells[0].outcome.bias)
        span: Scalar = bias.max() - bias.min()
        return span

    def laurent(
        self, order: int, *, time_limit: float | None = None
    ) -> dict[int, Mapping[Any, Any]]:
        """The terms y₋₁ to y_order of V = (1 + ρ) Σ ρⁿ yₙ, where ρ = (1 - γ)/γ."""
        with limited(time_limit):
            terms = self._laurent(order).items()
        return {n: StateMap(self._model, self._reader(by_cell)) for n, by_cell in terms}

    def _laurent(self, order: int) -> dict[int, list[Vector]]:
        self._require_bias("the Laurent series")
        if not isinstance(order, int) or order < -1:
            raise ExactMDPError("the order must be -1, 0, 1, ...")
        if order > MAX_LAURENT_ORDER:
            raise TooLargeError(f"the Laurent series is given up to term {MAX_LAURENT_ORDER:,}")
        kernel, policy = self._model.kernel, self._problem.policy
        chains = [
            kernel.following(cell.outcome.choices[0])
            if policy is None
            else kernel.mixing(require_stationary(policy))
            for cell in self._partition.cells
        ]
        terms = islice(zip(*map(laurent_terms, chains)), order + 2)
        return {n: list(term) for n, term in enumerate(terms, -1)}

    @property
    def start_value(self) -> Any:
        """The expected value from the model's start; `None` if it has no start."""
        start = self._model.start
        if start is None:
            return None
        parts = [start_value(self._model, cell.outcome) for cell in self._partition.cells]
        if any(part is None for part in parts):
            weights = (converted(weight, self._model.symbols) for weight in start.entries)
            return sum(
                w * self.values[s] for w, s in zip(weights, self._model.named(start.columns))
            )
        return self._reader([vectors.vector([part]) for part in parts], "values")(0)

    @property
    def cesaro_states(self) -> tuple[Any, ...]:
        """Under `Total`: the states whose partial sums can oscillate, and have a Cesàro limit."""
        masks = [c.outcome.cesaro for c in self._partition.cells if c.outcome.cesaro is not None]
        return self._model.named(np.flatnonzero(np.any(masks, axis=0))) if masks else ()

    @property
    def notes(self) -> tuple[str, ...]:
        """Whatever qualifies the answer."""
        notes = self._model.notes + self._partition.notes
        unpaid = (
            not isinstance(self.criterion, Reach | TimeTo) and not self._model.kernel.rewards.any()
        )
        if unpaid and not getattr(self.criterion, "terminal_rewards", None):
            notes += ("The model has no rewards.",)
        assumed = {name for assumption in self._model.assumptions for name in assumption.names}
        if idle := sorted(assumed.difference(self._problem.names)):
            notes += (
                f"The answer does not depend on {listed(idle)}; what is assumed of it is not used.",
            )
        if states := self.cesaro_states:
            notes += (
                f"The partial sums can oscillate from {listed(states)}; the total there is their "
                "Cesàro limit.",
            )
        return notes

    def _at(self, values: Mapping[Any, Any]) -> Problem:
        return self._problem.substituted(*self._problem.read_values(values))

    @classmethod
    def _of(cls, problem: Problem, time_limit: float | None) -> Self:
        with within_limit(problem, time_limit):
            return cls(problem, partition_of(problem))

    def steps(
        self, start: Any = None, sweeps: int = 0, *, time_limit: float | None = None
    ) -> Derivation:
        """The worked solution: from the policy `start`, and with `sweeps` of value iteration."""
        from exactmdp.analysis.derivation import derive

        with limited(time_limit):
            return derive(self, start, sweeps)

    def curve(self, state: Any, quantity: str = "values") -> Curve:
        """One state's value or bias as a function of the parameters, to ask questions of."""
        from exactmdp.analysis.curves import Curve

        return Curve(
            self._problem, self._partition, self._model.index(state), self._quantity(quantity)
        )

    def sweep(
        self,
        grid: Mapping[Any, Any],
        quantity: str = "values",
        *,
        executor: Any = None,
        time_limit: float | None = None,
    ) -> Sweep:
        """The values at every combination of the listed parameter values."""
        from exactmdp.analysis.sweeps import sweep_problem

        with limited(time_limit):
            return sweep_problem(
                self._problem, grid, self._quantity(quantity), executor, self._partition
            )

    def _quantity(self, name: str) -> str:
        return checked_quantity(self.criterion, name)

    def __repr__(self) -> str:
        cells = self._partition.cells
        body = f"values={self.values!r}" if len(cells) == 1 else counted(len(cells), "piece")
        return f"<{type(self).__name__}: {self.criterion.describe()}; {body}>"


def checked_quantity(criterion: Criterion, name: str) -> str:
    known = ["values", "gain", "bias"] if criterion.has_bias else ["values"]
    if name not in known:
        raise ExactMDPError(f"the quantity must be one of {listed(known)}, not {name!r}")
    return "bias" if name == "bias" else "values"


def start_value(model: Definition, outcome: Outcome) -> Any:
    """The mean value over the start, or `None` where infinities make that unclear."""
    assert model.start is not None
    reached = [outcome.each_value[state] for state in model.start.columns]
    special = {value for value in reached if isinstance(value, float | BySign)}
    if len(reached) == 1 or special in ({math.inf}, {-math.inf}):
        return special.pop() if special else reached[0]
    return None if special else sum(map(operator.mul, model.start.entries, reached))


class Evaluation(Result):
    """The values of a given policy."""

    def at(self, values: Mapping[Any, Any], *, time_limit: float | None = None) -> Evaluation:
        """The result at some parameter values, solved afresh, so boundary values work too."""
        return Evaluation._of(self._at(values), time_limit)
