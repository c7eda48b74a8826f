"""How far another solver's values and policy are from the exact optimum."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from exactmdp.algebra.extended import Number, difference
from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.analysis.answers import Answer
from exactmdp.arrays import vectors
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.errors import ExactMDPError, listed, located, quoted
from exactmdp.model.definition import Definition
from exactmdp.model.policies import by_state
from exactmdp.model.policy_arrays import is_array
from exactmdp.model.tables.frames import is_frame
from exactmdp.parametric.regions import Partition
from exactmdp.problem import Problem
from exactmdp.solvers.outcomes import Outcome

_SPECIAL = {
    "oo": math.inf,
    "inf": math.inf,
    "infinity": math.inf,
    ".inf": math.inf,
    "nan": math.nan,
}


class Worst(NamedTuple):
    state: int
    size: Number


class WrongChoice(NamedTuple):
    state: Any
    action: Any
    best: tuple[Any, ...]
    gap: Number
    step: int | None


def _largest(sizes: Vector) -> Worst:
    infinite = vectors.infinite(sizes)
    state = int((infinite if infinite.any() else sizes).argmax())
    return Worst(state, math.inf if infinite.any() else sizes[state])


@dataclass(frozen=True, eq=False)
class Judgement:
    """Whatever concerns values or a policy that were not given is `None`."""

    problem: Problem
    """With the policy that is judged."""
    best: Outcome
    tolerance: fmpq
    errors: OverDenominator | None
    attained: Outcome | None

    @property
    def answer(self) -> Answer:
        return Answer(replace(self.problem, policy=None), Partition.whole(self.best))

    @cached_property
    def losses(self) -> Vector | None:
        if self.attained is None:
            return None
        if self.attained is self.best:
            return vectors.filled(len(self.best.numerators))
        return np.abs(vectors.vector(map(difference, self.best.values, self.attained.values)))

    @cached_property
    def worst_error(self) -> Worst | None:
        if self.errors is None:
            return None
        state = _largest(self.errors.numerators).state
        return Worst(state, self.errors[state])

    @cached_property
    def worst_loss(self) -> Worst | None:
        return None if self.losses is None else _largest(self.losses)

    @cached_property
    def bias_loss(self) -> Number | None:
        quantities = self.problem.criterion.quantities
        if self.attained is None or self.losses is None or "bias" not in quantities:
            return None
        lost = np.abs(self.best.quantity("bias") - self.attained.quantity("bias"))
        return _largest(vectors.only(~vectors.nonzero(self.losses), lost)).size

    @cached_property
    def is_optimal(self) -> bool:
        sizes = [worst.size for worst in (self.worst_error, self.worst_loss) if worst is not None]
        if not all(isinstance(size, fmpq) and size <= self.tolerance for size in sizes):
            return False
        model, criterion, policy = self.problem.model, self.problem.criterion, self.problem.policy
        if policy is None or self.attained is None or not criterion.is_finer_than_values:
            return True
        return criterion.attains(model, policy, self.attained, self.best, operator.eq)

    def _untied(self) -> Iterator[tuple[int, Indices]]:
        policy = self.problem.policy
        for step, tied in enumerate(self.best.tied):
            weights = policy[step] if isinstance(policy, tuple) else policy
            if weights is not None and len(wrong := weights.columns[~tied[weights.columns]]):
                yield step, np.sort(wrong)

    @cached_property
    def mistakes(self) -> list[WrongChoice]:
        model, criterion, wrong = self.problem.model, self.problem.criterion, dict(self._untied())
        gaps = criterion.gaps(model, self.best, self.problem.direction, wrong) if wrong else {}
        return [
            WrongChoice(
                model.states[state],
                model.actions[choice],
                model.actions_among(state, self.best.tied[step]),
                gaps[step][choice],
                None if criterion.horizon is None else step,
            )
            for step, choices in wrong.items()
            for choice, state in zip(choices.tolist(), model.kernel.owners[choices].tolist())
        ]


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
        criterion.quantities["values"] == "gain"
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


def judge(problem: Problem, values: Any, policy: Any, tolerance: Any) -> Judgement:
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
    verdict = Judgement(judged, best, allowed, errors, attained)
    if (
        (is_array(values) or is_array(policy))
        and _is_shuffled(judged.model)
        and not verdict.is_optimal
    ):
        note = (
            f"Arrays are read in the order of the states, which is {listed(judged.model.states)}."
        )
        return replace(verdict, problem=replace(judged, model=judged.model.noting(note)))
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
    if problem.criterion.tied_policies_are_optimal(problem.direction):
        return bool(best.tied[0][taken].all())
    return np.array_equal(taken, best.choices[0])
