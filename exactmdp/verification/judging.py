"""How far another solver's values and policy are from the exact optimum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from exactmdp.algebra.scalars import Scalar
from exactmdp.analysis.answers import Answer
from exactmdp.arrays import vectors
from exactmdp.arrays.comparisons import absolute, distances, greatest, has_sign, is_zero
from exactmdp.arrays.deferred import deferred, like
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.errors import ExactMDPError, listed, located
from exactmdp.model.definition import Definition
from exactmdp.model.policy_arrays import is_array
from exactmdp.parametric.regions import Partition
from exactmdp.problem import Problem
from exactmdp.solvers.outcomes import Outcome
from exactmdp.verification.claims import Claim, read_by_choice, read_by_state, read_number


class Tolerance(NamedTuple):
    """A number is accepted within `absolute + relative * |exact value|`."""

    absolute: fmpq
    relative: fmpq

    @classmethod
    def read(cls, absolute: Any, relative: Any) -> Tolerance:
        def checked(name: str, written: Any) -> fmpq:
            with located(name):
                if not isinstance(number := read_number(written), fmpq) or number < 0:
                    raise ExactMDPError(
                        "it must be a finite fraction or decimal that is not negative"
                    )
                return number

        return cls(checked("tolerance", absolute), checked("relative tolerance", relative))


@dataclass(frozen=True, eq=False)
class Deviation:
    """How far each of some numbers is from the exact one."""

    sizes: Vector
    exact: Vector

    @cached_property
    def worst_place(self) -> int:
        infinite = vectors.infinite(self.sizes)
        return int(infinite.argmax()) if infinite.any() else greatest(self.sizes)

    @property
    def worst(self) -> Vector:
        """The greatest, as a vector of one entry."""
        return self.sizes[[self.worst_place]]

    @property
    def is_positive(self) -> bool:
        return bool(vectors.infinite(self.sizes).any()) or has_sign(self.sizes, 1)

    def is_within(self, tolerance: Tolerance) -> bool:
        if vectors.infinite(self.sizes).any():
            return False
        excess = self.sizes - tolerance.absolute if tolerance.absolute else self.sizes
        if tolerance.relative:
            finite = vectors.only(~vectors.infinite(self.exact), self.exact)
            excess = excess - absolute(finite) * tolerance.relative
        return not has_sign(excess, 1)


class Mistakes(NamedTuple):
    """The choices of a policy that are worse than the best at one step."""

    step: int
    choices: Indices
    gaps: Vector


@dataclass(frozen=True, eq=False)
class Judgement:
    problem: Problem
    """With the policy that is judged."""
    answer: Answer
    tolerance: Tolerance
    errors: dict[str, Deviation]
    """For those of "value", "bias" and "Q-value" that were given."""
    attained: Outcome | None
    """What the policy attains, if one was given."""
    notes: tuple[str, ...] = ()

    @property
    def best(self) -> Outcome:
        return self.answer.outcomes[0]

    @cached_property
    def losses(self) -> Deviation | None:
        if self.attained is None:
            return None
        best = self.best.values
        if self.attained is self.best:
            return Deviation(like(best, vectors.filled(len(best))), best)
        return Deviation(distances(best, self.attained.values), best)

    @cached_property
    def bias_losses(self) -> Deviation | None:
        """Where the gain is optimal."""
        quantities = self.problem.criterion.quantities
        if self.attained is None or self.losses is None or "bias" not in quantities:
            return None
        if self.attained is self.best:
            return self.losses
        lost = distances(best := self.best.quantity("bias"), self.attained.quantity("bias"))
        return Deviation(vectors.only(~vectors.nonzero(self.losses.sizes), lost), best)

    @cached_property
    def is_optimal(self) -> bool:
        found = [*self.errors.values(), *[self.losses] * (self.attained is not self.best)]
        if not all(own is None or own.is_within(self.tolerance) for own in found):
            return False
        problem, policy = self.problem, self.problem.policy
        if policy is None or self.attained is None or not problem.criterion.is_finer_than_values:
            return True
        return problem.criterion.attains(
            problem.exact_model, policy, self.attained, self.best, _equal
        )

    def _untied(self) -> Iterator[tuple[int, Indices]]:
        policy = self.problem.policy
        for step, tied in enumerate(self.best.tied):
            weights = policy[step] if isinstance(policy, tuple) else policy
            if weights is not None and len(wrong := weights.columns[~tied[weights.columns]]):
                yield step, np.sort(wrong)

    @cached_property
    def mistakes(self) -> list[Mistakes]:
        if not (wrong := dict(self._untied())):
            return []
        problem = self.problem
        gaps = problem.criterion.gaps(problem.working_model, self.best, problem.direction, wrong)
        return [Mistakes(step, choices, gaps[step][choices]) for step, choices in wrong.items()]

    def describe(self, step: int, choice: int) -> tuple[Any, Any, tuple[Any, ...]]:
        """A choice's state and action, and the best actions there."""
        model = self.problem.model
        state = model.kernel.owners[choice]
        best = model.actions_among(state, self.best.tied[step])
        return model.states[state], model.actions[choice], best


def _equal(first: Sequence[Scalar], second: Sequence[Scalar]) -> bool:
    return is_zero(deferred(vectors.vector(first) - vectors.vector(second)))


def judge(
    problem: Problem, tolerance: Tolerance, *, values: Any, policy: Any, bias: Any, q: Any
) -> Judgement:
    if all(given is None for given in (values, policy, bias, q)):
        raise ExactMDPError("give values, a policy, or both")
    model, criterion, claims = problem.require_field("check").model, problem.criterion, {}
    is_average = "bias" in criterion.quantities
    if values is not None:
        with located("values"):
            claims["value"] = read_by_state(model, values, "value", may_be_one=is_average)
    if bias is not None:
        criterion.quantity_named("bias")
        with located("bias"):
            claims["bias"] = read_by_state(model, bias, "bias")
    if q is not None:
        with located("Q-values"):
            claims["Q-value"] = read_by_choice(model, q)
    judged = (problem if policy is None else problem.with_policy(policy)).require_numbers("a check")
    answer = Answer(problem, Partition.whole(best := problem.outcome()))
    errors, notes = {}, [note for claim in claims.values() for note in claim.notes]
    for name, claim in claims.items():
        quantity = "values" if name == "value" else name
        exact = answer.q_values[0] if name == "Q-value" else best.quantity(quantity)
        errors[name] = _deviation(claim, exact)
        if is_average and name != "value" and not errors[name].is_within(tolerance):
            errors[name] = _deviation(_shifted(claim, exact), exact)
            notes.append(f"Each {name} was shifted by one constant, so that the first is exact.")
    attained = None if policy is None else best if _attains(judged, best) else judged.outcome()
    verdict = Judgement(judged, answer, tolerance, errors, attained, (*judged.model.notes, *notes))
    if (
        any(map(is_array, (values, policy, bias, q)))
        and not verdict.is_optimal
        and _is_shuffled(model)
    ):
        note = f"Arrays are read in the order of the states, which is {listed(model.states)}."
        return replace(verdict, notes=(*verdict.notes, note))
    return verdict


def _deviation(claim: Claim, exact: Vector) -> Deviation:
    return Deviation(vectors.only(claim.given, distances(claim.numbers, exact)), exact)


def _shifted(claim: Claim, exact: Vector) -> Claim:
    """Solvers fix the bias at some state, and so find it only up to a constant."""
    if vectors.infinite(claim.numbers).any():
        return claim
    first = np.full(len(exact), claim.given.argmax())
    return claim._replace(numbers=claim.numbers + (exact[first] - claim.numbers[first]))


def _is_shuffled(model: Definition) -> bool:
    """Whether the states are 0, 1, 2, ... in another order."""
    if model.states == tuple(places := range(model.kernel.size)):
        return False
    names, texts = [*map(str, model.states)], [*map(str, places)]
    return names != texts and set(names) == set(texts)


def _attains(problem: Problem, best: Outcome) -> bool:
    """Whether the policy is seen to be optimal without being evaluated."""
    policy, steps = problem.policy, len(best.choices)
    by_step = policy if isinstance(policy, tuple) else [policy] * steps
    if len(by_step) != steps or not all(isinstance(own, Sparse) for own in by_step):
        return False
    taken = [own.columns for own in by_step if own is not None]
    if problem.criterion.tied_policies_are_optimal(problem.direction):
        return all(tied[own].all() for tied, own in zip(best.tied, taken))
    return all(map(np.array_equal, taken, best.choices))
