"""Whether one policy is optimal throughout a box, in every state."""

import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import sign
from exactmdp.algebra.real.hulls import Box
from exactmdp.algebra.real.limits import compare_extended
from exactmdp.algebra.scalars import value_at
from exactmdp.arrays import vectors
from exactmdp.arrays.comparisons import distances, is_zero
from exactmdp.arrays.deferred import exactly
from exactmdp.arrays.sparse import Sparse
from exactmdp.errors import TooLargeError
from exactmdp.model.policies import Schedule
from exactmdp.parametric.boxes import chain_under, generic_point, has_no_jump, negative_points
from exactmdp.parametric.lifting import lifted_bound
from exactmdp.parametric.sampling import optimum_at, vanishing
from exactmdp.problem import Problem
from exactmdp.progress import checkpoint, limited_to

_MOST_CORNERS = 64


class Stability(NamedTuple):
    policy: Schedule
    holds: bool | None
    """`None` if it was neither proved nor refuted."""
    witness: dict[str, fmpq] | None = None
    """A point at which another policy is better."""


def stability_on(problem: Problem, box: Box, seconds: float) -> Stability:
    """Of the problem's policy, or else of one that is optimal near the centre."""
    free, centre = replace(problem, policy=None), generic_point(box)
    policy = problem.policy_in(free.substituted(centre).optimised())
    given = replace(problem, policy=policy)

    def first_failure(points: Iterable[dict[str, fmpq]]) -> dict[str, fmpq] | None:
        return next((point for point in points if not _is_optimal(given.substituted(point))), None)

    if problem.model.kernel.is_chain:
        return Stability(policy, True)
    if problem.policy is not None and not _is_optimal(given.substituted(centre)):
        return Stability(policy, False, centre)
    if not box or _others_fall_short(given, box):
        return Stability(policy, True)
    with suppress(TooLargeError), limited_to(seconds):
        if witness := first_failure(_corners(box)):
            return Stability(policy, False, witness)
        best = optimum_at(free, centre)
        margins = [m.numerator / m.denominator for m in dict.fromkeys(best.margins)]
        doubtful = []
        for margin in margins:
            doubtful += (points := [*negative_points(margin * sign(value_at(margin, centre)), box)])
            if witness := first_failure(points):
                return Stability(policy, False, witness)
        criterion = problem.criterion
        is_steady = criterion.is_continuous or "values" in criterion.continuous_quantities(
            problem.model, [best], problem.domain, problem.direction
        )
        is_covered = is_steady and (has_no_jump(problem, box) or _has_only_ends(problem, box))
        is_same = problem.policy is None or (given.evaluated().values == best.values).all()
        if not doubtful and is_covered and is_same and not vanishing(best, centre):
            return Stability(policy, True)
    return Stability(policy, None)


def _has_only_ends(problem: Problem, box: Box) -> bool:
    """Whether the box meets the boundary of the domain only at corners, which were all tried."""
    return len(box) == 1 and not problem.domain.others


def _is_optimal(numeric: Problem) -> bool:
    checkpoint()
    best = replace(numeric, policy=None).outcome()
    return is_zero(distances(exactly(best.values), exactly(numeric.outcome().values)))


def _corners(box: Box) -> Iterator[dict[str, fmpq]]:
    """All of them, or a fixed sample."""
    if 2 ** len(box) <= _MOST_CORNERS:
        return (dict(zip(box, ends)) for ends in product(*box.values()))
    source = random.Random(0)
    return ({name: source.choice(ends) for name, ends in box.items()} for _ in range(_MOST_CORNERS))


def _others_fall_short(given: Problem, box: Box) -> bool:
    """Whether each other choice, at its best, is worse than the policy at its worst."""
    policy, direction, kernel = given.policy, given.direction, given.model.kernel
    if not isinstance(policy, Sparse) or len(policy.columns) > kernel.size:
        return False
    if not given.criterion.is_continuous or given.criterion.horizon is not None:
        return False
    best = lifted_bound(replace(given, policy=None), box, direction)
    worst = lifted_bound(chain_under(given, policy), box, -direction)
    if best is None or worst is None:
        return False
    q_values = best.q_values()
    return all(
        compare_extended(q, worst.values[kernel.owners[choice]]) == -direction
        for choice in np.flatnonzero(~vectors.marked(kernel.choice_count, policy.columns))
        for q in q_values[choice]
    )
