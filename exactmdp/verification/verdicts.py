"""`check`: how far another solver's values and policy are from the exact optimum."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.printing import short_text
from exactmdp.analysis.solutions import Solution
from exactmdp.arrays import vectors
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.vectors import Mask, Vector
from exactmdp.criteria.average import Blackwell
from exactmdp.criteria.base import Criterion, Outcome
from exactmdp.criteria.discounted import Discounted
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.errors import ExactMDPError, listed, located, quoted
from exactmdp.model.definition import Definition
from exactmdp.model.display import Displayed
from exactmdp.model.mdp import MDP
from exactmdp.model.policies import by_state
from exactmdp.model.policy_arrays import is_array
from exactmdp.model.tables.frames import is_frame
from exactmdp.model.views import converted, state_values
from exactmdp.parametric.regions import Partition
from exactmdp.problem import Problem
from exactmdp.progress import time_limit as limited

Number = fmpq | float
_SPECIAL = {
    "oo": math.inf,
    "inf": math.inf,
    "infinity": math.inf,
    ".inf": math.inf,
    "nan": math.nan,
}


@dataclass(frozen=True)
class Mistake:
    """An action that is worse than the best, and by how much if it is taken once."""

    state: Any
    action: Any
    best: tuple[Any, ...]
    gap: Any
    step: int | None = None


def difference(first: Number, second: Number) -> Number:
    """Equal infinities differ by 0, and `nan` is infinitely far from anything."""
    if isinstance(first, fmpq) and isinstance(second, fmpq):
        return first - second
    a, b = (x if isinstance(x, float) else 0.0 for x in (first, second))
    return ZERO if a == b else -math.inf if a < b else math.inf


def _largest(sizes: Vector) -> tuple[int, Number]:
    infinite = vectors.infinite(sizes)
    if infinite.any():
        return int(infinite.argmax()), math.inf
    index = int(sizes.argmax())
    return index, sizes[index]


def gaps_of(problem: Problem, best: Outcome) -> Vector:
    """For each choice, what is lost by making it once. A loss of gain comes before one of bias."""
    kernel = problem.model.kernel
    q = problem.criterion.q_values(problem.model, best, problem.domain)
    level = np.asarray(best.bias) if problem.criterion.has_bias else best.values
    gaps = vectors.vector(map(difference, level[kernel.owners], q))
    if problem.criterion.has_bias:
        slower = best.values[kernel.owners] - kernel.transitions.dot(best.values)
        gaps = np.where(vectors.nonzero(slower), slower, gaps)
    return np.abs(gaps)


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Displayed):
    """`value_error` and `policy_loss` are `None` for what was not given."""

    _problem: Problem
    _best: Outcome
    _tolerance: fmpq
    _errors: OverDenominator | None
    _attained: Outcome | None

    @cached_property
    def _losses(self) -> Vector | None:
        if self._attained is None:
            return None
        if self._attained is self._best:
            return vectors.filled(len(self._best.numerators))
        return np.abs(vectors.vector(map(difference, self._best.values, self._attained.values)))

    @cached_property
    def _worst_error(self) -> tuple[int, Number] | None:
        if self._errors is None:
            return None
        index = _largest(self._errors.numerators)[0]
        return index, self._errors[index]

    @cached_property
    def _worst_loss(self) -> tuple[int, Number] | None:
        return None if self._losses is None else _largest(self._losses)

    @cached_property
    def _bias_loss(self) -> Number | None:
        if self._attained is None or not self._problem.criterion.has_bias or self._losses is None:
            return None
        lost = np.abs(np.asarray(self._best.bias) - np.asarray(self._attained.bias))
        return _largest(vectors.only(~vectors.nonzero(self._losses), lost))[1]

    @property
    def value_error(self) -> Any:
        """The largest distance of a given value from the optimal one."""
        return self._worst_error and converted(self._worst_error[1], {})

    @property
    def policy_loss(self) -> Any:
        """The most that the policy falls short at any state; under `Average`, in gain."""
        return self._worst_loss and converted(self._worst_loss[1], {})

    @property
    def bias_loss(self) -> Any:
        """Under `Average`: the most bias lost where the gain is optimal. It fails no check."""
        return None if self._bias_loss is None else converted(self._bias_loss, {})

    @property
    def errors(self) -> Mapping[Any, Any] | None:
        return None if self._errors is None else state_values(self._problem.model, self._errors, {})

    @property
    def losses(self) -> Mapping[Any, Any] | None:
        return None if self._losses is None else state_values(self._problem.model, self._losses, {})

    @property
    def optimal(self) -> bool:
        """Whether all that was given is within the tolerance. Any tied action is accepted."""
        sizes = [worst[1] for worst in (self._worst_error, self._worst_loss) if worst is not None]
        within = all(isinstance(size, fmpq) and size <= self._tolerance for size in sizes)
        return within and self._matches_laurent_terms()

    def _matches_laurent_terms(self) -> bool:
        criterion = self._problem.criterion
        if not isinstance(criterion, Blackwell) or criterion.order == -1 or self._attained is None:
            return True
        if criterion.order is None:
            return not any(wrong.any() for _, wrong in self._wrong_choices())
        order = min(criterion.order, self._problem.model.kernel.size)
        given = Solution(self._problem, Partition.whole(self._best))._laurent(order)
        return all(
            np.array_equal(own, given[n]) for n, own in self.solution._laurent(order).items()
        )

    @property
    def solution(self) -> Solution:
        """The exact answer."""
        return Solution(replace(self._problem, policy=None), Partition.whole(self._best))

    def _wrong_choices(self) -> Iterator[tuple[int, Mask]]:
        policy, count = self._problem.policy, self._problem.model.kernel.choice_count
        for step, tied in enumerate(self._best.tied if policy is not None else ()):
            weights = policy[step] if isinstance(policy, tuple) else policy
            assert isinstance(weights, Sparse)
            yield step, vectors.marked(count, weights.columns) & ~tied

    @cached_property
    def _mistakes(self) -> list[tuple[int, int, Number]]:
        """The step, the choice and the gap of each."""
        wrong = [
            (step, np.flatnonzero(mask).tolist())
            for step, mask in self._wrong_choices()
            if mask.any()
        ]
        gaps = self._gaps_by_step(step for step, _ in wrong) if wrong else {}
        return [(step, choice, gaps[step][choice]) for step, choices in wrong for choice in choices]

    def _gaps_by_step(self, steps: Iterable[int]) -> dict[int, Vector]:
        criterion, model = self._problem.criterion, self._problem.model
        if not isinstance(criterion, FiniteHorizon):
            return {0: gaps_of(self._problem, self._best)}
        wanted, values, result = set(steps), criterion.final_values(model), {}
        for step in reversed(range(min(wanted), criterion.steps)):
            q = model.kernel.look_ahead(values, criterion.factor)
            values = q[self._best.choices[step]]
            if step in wanted:
                result[step] = np.abs(values[model.kernel.owners] - q)
        return result

    def _best_actions(self, step: int, choice: int) -> tuple[Any, ...]:
        model, tied = self._problem.model, self._best.tied[step]
        return tuple(
            a for a, c in model.choices_by_action(model.kernel.owners[choice]).items() if tied[c]
        )

    @property
    def mistakes(self) -> list[Mistake]:
        """A policy of tied actions has none, but can still lose by looping for ever."""
        model, stepwise = self._problem.model, isinstance(self._problem.criterion, FiniteHorizon)
        return [
            Mistake(
                model.states[model.kernel.owners[c]],
                model.actions[c],
                self._best_actions(step, c),
                converted(gap, {}),
                step if stepwise else None,
            )
            for step, c, gap in self._mistakes
        ]

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done in reading the model and the answer."""
        return self._problem.model.notes

    def __bool__(self) -> bool:
        return self.optimal

    def __repr__(self) -> str:
        sizes = ("value_error", self._worst_error), ("policy_loss", self._worst_loss)
        shown = "".join(f", {name}={short_text(worst[1])}" for name, worst in sizes if worst)
        return f"<Verdict: optimal={self.optimal}{shown}>"


def _read_number(written: Any) -> Number:
    if (
        isinstance(written, str | float | np.floating)
        or getattr(written, "is_Rational", True) is False
    ):
        text = str(written).strip().lower()
        if text.lstrip("+-") in _SPECIAL:
            return _SPECIAL[text.lstrip("+-")] * (-1 if text.startswith("-") else 1)
    value = read_scalar(written, {})
    if not isinstance(value, fmpq):
        raise ExactMDPError(f"{quoted(written)} is not a number")
    return value


def _read_values(model: Definition, criterion: Criterion, values: Any) -> list[Number | None]:
    size = model.kernel.size
    if (
        criterion.has_bias
        and not isinstance(values, Mapping | list | tuple)
        and np.ndim(values) == 0
    ):
        values = [values] * size
    if is_frame(values) and 1 in values.shape:
        values = values.iloc[:, 0] if values.shape[1] == 1 else values.iloc[0]
    if getattr(values, "shape", None) in ((size, 1), (1, size)):
        values = list(np.asarray(values).ravel())
    given, result = by_state(model, values, "value"), []
    for state in range(size):
        if state not in given and not model.terminal[state]:
            raise ExactMDPError(f"state {model.states[state]!r} has no value")
        try:
            result.append(_read_number(given[state]) if state in given else None)
        except ExactMDPError as error:
            raise ExactMDPError(f"state {model.states[state]!r}: {error}") from None
    return result


def check(
    model: MDP,
    criterion: Criterion,
    *,
    values: Any = None,
    policy: Any = None,
    goal: str | None = None,
    tolerance: Any = 0,
    time_limit: float | None = None,
) -> Verdict:
    """Judge values or a policy from any solver, as mappings or as arrays in the states' order.

    Under `Average` the values are gains, and one number may stand for all of them.
    """
    with limited(time_limit):
        return _verdict(Problem.to_solve(model, criterion, goal), values, policy, tolerance)


def _verdict(problem: Problem, values: Any, policy: Any, tolerance: Any) -> Verdict:
    if values is None and policy is None:
        raise ExactMDPError("give values, a policy, or both")
    with located("tolerance"):
        allowed = _read_number(tolerance)
        if not isinstance(allowed, fmpq) or allowed < 0:
            raise ExactMDPError("it must be a finite number that is not negative")
    with located("values"):
        given = None if values is None else _read_values(problem.model, problem.criterion, values)
    judged = (problem if policy is None else problem.with_policy(policy)).require_numbers("a check")
    best, errors, attained = problem.optimised(), None, None
    if given is not None:
        # Over the solution's own denominator, so that no exact value has to be reduced.
        scale = best.denominator
        assert isinstance(scale, fmpq)
        scaled = (x * scale if isinstance(x, fmpq) else x for x in given)
        sizes = (
            ZERO if x is None else abs(difference(x, exact))
            for x, exact in zip(scaled, best.numerators)
        )
        errors = OverDenominator(vectors.vector(sizes), scale)
    if judged.policy is not None:
        attained = best if _attains(judged, best) else judged.evaluated()
    verdict = Verdict(judged, best, allowed, errors, attained)
    if (is_array(values) or is_array(policy)) and _is_shuffled(judged.model) and not verdict:
        note = (
            f"Arrays are read in the order of the states, which is {listed(judged.model.states)}."
        )
        model = replace(judged.model, notes=(*judged.model.notes, note))
        return replace(verdict, _problem=replace(judged, model=model))
    return verdict


def _is_shuffled(model: Definition) -> bool:
    """Whether the states are 0, 1, 2, ... in another order."""
    names, places = [*map(str, model.states)], [*map(str, range(model.kernel.size))]
    return names != places and set(names) == set(places)


def _attains(problem: Problem, best: Outcome) -> bool:
    """Whether the policy is seen to be optimal without being evaluated."""
    if not isinstance(problem.policy, Sparse) or len(best.choices) != 1:
        return False
    taken = problem.policy.columns
    if isinstance(problem.criterion, Discounted):
        return bool(best.tied[0][taken].all())
    return np.array_equal(taken, best.choices[0])
