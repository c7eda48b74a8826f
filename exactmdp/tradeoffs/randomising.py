"""One stationary policy in place of a mixture of deterministic ones.

It takes each choice in proportion to the mixture's occupation. Where policies differ in tied
states, that is random in more places than it need be: a corner of the bounded program has no more
extra choices than tight bounds (Ross, Operations Research 37, 1989). So the measure is moved, with
the tight bounds held, until enough choices drop out.
"""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.comparisons import signs
from exactmdp.arrays.denominators import divided
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.progress import checkpoint
from exactmdp.solvers.programs import OccupationProgram
from exactmdp.tradeoffs.mixtures import Mixture


def stationary_weights(
    program: OccupationProgram, mixture: Mixture, floors: Sequence[Scalar]
) -> Sparse | None:
    """`None` if the mixture cannot be had without memory."""
    weights = program.policy_with(occupation := mixture.occupation(), mixture.elsewhere)
    if weights is None or not all(isinstance(floor, fmpq) for floor in floors):
        return weights
    if not vectors.is_numeric(occupation):
        return weights
    while (moved := _moved(program, weights, floors)) is not None:
        simpler = program.policy_with(moved, mixture.elsewhere)
        if simpler is None or len(simpler.columns) >= len(weights.columns):
            break
        value, *others = program.values_of(program.occupation(simpler))
        if value != mixture.values[0] or any(a < b for a, b in zip(others, floors)):
            break  # with several recurrent classes, not every measure has a policy
        weights = simpler
    return weights


def _moved(program: OccupationProgram, weights: Sparse, floors: Sequence[Any]) -> Vector | None:
    """An optimal measure with a choice fewer, if these weights are not at a corner."""
    extra = np.flatnonzero(indexing.places_in_runs(weights.rows)).tolist()
    if not extra:
        return None
    checkpoint("making the policy less random, choices:", len(extra))
    here, values = _measure(program, weights)
    while True:
        tight = [0] + [i for i, floor in enumerate(floors, 1) if values[i] == floor]
        others = [_measure(program, _shifted(weights, place)) for place in extra[: len(tight)]]
        changes = fmpq_mat([[own[i] - values[i] for _, own in others] for i in tight])
        solutions, freedom = changes.numer_denom()[0].nullspace()
        if not freedom:
            return None
        factors = [fmpq(solutions[place, 0]) for place in range(len(others))]
        direction = reduce(operator.add, ((own - here) * f for (own, _), f in zip(others, factors)))
        rates = reduce(operator.add, ((own - values) * f for (_, own), f in zip(others, factors)))
        falling = signs(direction) < 0
        if not falling.any():
            direction, rates, falling = -direction, -rates, signs(direction) > 0
        if not falling.any():
            return None
        reach = min(-here[falling] / direction[falling])
        limits = [
            (floor - values[i]) / rates[i] for i, floor in enumerate(floors, 1) if rates[i] < 0
        ]
        step = min([reach, *limits])
        here, values = here + direction * step, values + rates * step
        if step == reach:
            return np.asarray(here)


def _measure(program: OccupationProgram, weights: Sparse) -> tuple[Vector, Vector]:
    own = program.occupation(weights)
    return divided(own.numerators, own.denominator), vectors.vector(program.values_of(own))


def _shifted(weights: Sparse, place: int) -> Sparse:
    """With half of one choice's weight given to the choice before it."""
    entries = weights.entries.copy()
    entries[place - 1], entries[place] = entries[place - 1] + entries[place] / 2, entries[place] / 2
    return weights.with_entries(entries)
