"""A bound on a value over a box of parameters, from one ordinary solve.

Let each choice pick its own parameters. Its row then lies in the hull of a few control rows, and
those become the choices of a model without parameters, whose optimum is the bound (Quatmann,
Dehnert, Jansen, Junges and Katoen, ATVA 2016). Where all rows pick the same corner, it is attained.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactmdp.algebra.constants import is_number
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.real.hulls import Box, Hull, hull_of
from exactmdp.algebra.scalars import Scalar, value_at
from exactmdp.arrays import graphs, indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.errors import NoOptimumError
from exactmdp.markov.kernel import Kernel
from exactmdp.model.definition import Definition
from exactmdp.problem import Problem
from exactmdp.solvers.outcomes import Outcome, Search


class LiftedBound(NamedTuple):
    values: Vector
    """By state."""
    corner: dict[str, fmpq]
    """The one that most rows pick."""
    q_values: Callable[[], list[Vector]]
    """For each of the model's own choices, those of its control rows."""


class _Lifted(NamedTuple):
    model: Definition
    originals: Indices
    """For each choice, the one that it comes from."""
    hulls: list[Hull]


def lifted_bound(problem: Problem, box: Box, direction: int) -> LiftedBound | None:
    """On the best in that direction, over both the choices and the box. `None` if there is none."""
    model, criterion = problem.exact_model, problem.criterion
    discount, centre = (
        criterion.step_discount,
        {n: (low + high) / 2 for n, (low, high) in box.items()},
    )
    own = [x for x in criterion.scalars() if not is_number(x)]
    if len(own) > (discount is not None and not is_number(discount)):
        return None
    if model.is_timed and not model.is_continuous:
        return None
    # A discount with parameters goes into the rows, so that each picks its own too.
    usual = ONE if discount is None or not own else value_at(discount, centre)
    factor = discount / usual if own and discount is not None and usual else ONE
    lift = cache(partial(_lifted, box=box, factor=factor, most=1 / usual if usual else ONE))
    stages = [lifted for stage in model.stages or [model] if (lifted := lift(stage))]
    if len(stages) < len(model.stages or [model]) or not usual:
        return None
    whole = replace(stages[0].model, stages=tuple(x.model for x in stages) if model.stages else ())
    criterion = criterion.substituted(centre).for_model(whole)
    try:
        outcome = criterion.optimise(whole, Search(direction))
    except NoOptimumError, ZeroDivisionError:
        return None

    def q_values() -> list[Vector]:
        starts = indexing.run_starts(stages[0].originals)[1:-1]
        return np.split(criterion.q_values(whole, outcome, Domain()), starts)

    votes = _votes(stages, outcome, model.start, criterion.horizon is None)
    corner = {name: ends[votes[name] > 0] for name, ends in box.items()}
    return LiftedBound(outcome.values, corner, q_values)


def _lifted(model: Definition, box: Box, factor: Scalar, most: fmpq) -> _Lifted | None:
    kernel, hulls, rows, rewards, times = model.kernel, [], [], [], []
    for choice, row in enumerate(kernel.transitions.scaled(factor).dicts()):
        hull = hull_of([kernel.rewards[choice], kernel.times[choice], *row.values()], box)
        if hull is None:
            return None
        for reward, time, *entries in hull.points.tolist():
            if time <= 0 or min(entries, default=ZERO) < 0 or sum(entries) > most:
                return None
            rows.append({target: p for target, p in zip(row, entries) if p})
            rewards.append(reward)
            times.append(time)
        hulls.append(hull)
    counts = [len(hull.points) for hull in hulls]
    lifted = Kernel(
        indexing.starts_of(counts)[kernel.choice_starts],
        Sparse.from_dicts(rows, kernel.size),
        vectors.vector(rewards),
        durations=vectors.vector(times) if model.is_timed else None,
    )
    plain = replace(model, kernel=lifted, rewards={}, reward_rates=None, stages=())
    return _Lifted(plain, np.arange(len(counts)).repeat(counts), hulls)


def _votes(
    stages: list[_Lifted], outcome: Outcome, start: Sparse | None, is_endless: bool
) -> Counter[str]:
    """For each parameter: the rows that want its upper end, less those that want the lower."""
    votes: Counter[str] = Counter()
    assert start is not None
    present = vectors.marked(start.width, start.columns)
    for step, (choices, tied) in enumerate(zip(outcome.choices, outcome.tied)):
        stage = stages[min(step, len(stages) - 1)]
        sources, targets = stage.model.kernel.following(choices).edges()
        present = graphs.reachable(sources, targets, present) if is_endless else present
        firsts = indexing.run_starts(stage.originals)
        for original in stage.originals[choices[present]].tolist():
            hull = stage.hulls[original]
            leaning = hull.places[tied[firsts[original] : firsts[original + 1]]].mean(axis=0) - 0.5
            votes.update(dict(zip(hull.names, np.sign(leaning).astype(int).tolist())))
        present = vectors.marked(start.width, targets[present[sources]])
    return votes
