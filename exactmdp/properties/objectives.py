"""PRISM's `multi`: several objectives of one policy.

With a memory of which targets were met and how many steps were taken, each objective is a total
reward (Etessami, Kwiatkowska, Vardi and Yannakakis, TACAS 2007).
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.real.order import AtPoint
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.criteria.average import Average
from exactmdp.criteria.shared.ending import EndingProgram
from exactmdp.criteria.shared.occupation import start_vector
from exactmdp.criteria.shared.targets import avoidance
from exactmdp.errors import NotApplicableError
from exactmdp.markov.products import (
    FIRST_OPEN,
    require_memory_size,
    with_memory,
)
from exactmdp.model.definition import Definition
from exactmdp.model.rewards import Reward
from exactmdp.solvers.programs import Measure, OccupationProgram
from exactmdp.tradeoffs.fronts import front_of
from exactmdp.tradeoffs.mixtures import best_mixture


class Points(NamedTuple):
    """The vertices of a front."""

    vertices: list[tuple[fmpq, ...]]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Objective:
    sign: int
    level: fmpq | None = None
    """`None` if it is to be optimised."""
    is_strict: bool = False
    rewards: Vector | None = None
    """By choice; `None` for a probability."""
    targets: Mask | None = None
    failures: Mask | None = None
    """The states at which a probability's path is lost."""
    steps: float = math.inf
    is_negated: bool = False
    """Whether it is the probability of not reaching the targets."""
    is_long_run: bool = False


def multi(model: Definition, objectives: Sequence[Objective]) -> Points | fmpq | float | bool:
    """A front, a value, or whether the bounds can be met; false too if they leave no value."""
    program = _program(model, objectives)
    asked = [place for place, own in enumerate(objectives) if own.level is None]
    bounded = [place for place, own in enumerate(objectives) if own.level is not None]
    floors = [own.level * own.sign for own in objectives if own.level is not None]
    if len(asked) > 1:
        if bounded:
            raise NotApplicableError(
                "a front under bounds is not supported; optimise one objective"
            )
        signs = [own.sign for own in objectives]
        corners = front_of(program).corners
        return Points(
            sorted(tuple(map(operator.mul, own.values, signs)) for own in corners), program.notes
        )

    def best(place: int) -> Any:
        found = best_mixture(program.only([place, *bounded]), floors, AtPoint(), [])
        return found.values[0] if found.shares else None

    # The achievable points are convex, so strict bounds that can each be beaten can all be.
    for place, floor in zip(bounded, floors):
        if objectives[place].is_strict and ((value := best(place)) is None or value <= floor):
            return False
    value = best(asked[0] if asked else bounded[0])
    if value is None and asked and program.notes:  # an infinite value may be the only one
        is_met = multi(model, [objectives[place] for place in bounded])
        return is_met and -math.inf * objectives[asked[0]].sign
    return value is not None and (not asked or value * objectives[asked[0]].sign)


def _program(model: Definition, objectives: Sequence[Objective]) -> OccupationProgram:
    if all(own.is_long_run for own in objectives):
        paid = (model.earning(Reward(cast(Vector, own.rewards))) for own in objectives)
        return Average().occupation_program(
            [Measure(m, own.sign) for m, own in zip(paid, objectives)]
        )
    if any(own.is_long_run for own in objectives):
        raise NotApplicableError("long-run objectives cannot be mixed with others")
    kernel, start = model.kernel, start_vector(model)
    flags = [1 << place for place in range(len(objectives))]
    met = np.zeros(kernel.size, dtype=np.intp)
    for flag, own in zip(flags, objectives):
        for states in (own.targets, own.failures):
            met |= 0 if states is None else flag * states
    last = int(max([own.steps for own in objectives if own.steps < math.inf], default=0))
    width, arrivals = 2 ** len(objectives), met[kernel.transitions.columns]
    require_memory_size(kernel, width * (last + 2))

    def update(memories: Indices, branches: Indices) -> Indices:
        steps, decided = np.divmod(memories - FIRST_OPEN, width)
        return np.asarray(
            np.minimum(steps + 1, last) * width + (decided | arrivals[branches]) + FIRST_OPEN
        )

    pairs = with_memory(kernel, update, met + FIRST_OPEN, vectors.nonzero(start))
    steps, decided = np.divmod(pairs.memories - FIRST_OPEN, width)
    paired, owners = model.replaced_by(pairs), pairs.kernel.owners

    rewards, constants, may_stay = [], [], np.ones(pairs.kernel.size, dtype=bool)
    for flag, own in zip(flags, objectives):
        is_open = (decided & flag) == 0
        amounts, already, factor = own.rewards, ZERO, -own.sign if own.is_negated else own.sign
        if amounts is None:
            assert own.targets is not None
            amounts = kernel.transitions.dot(vectors.indicator(own.targets))
            already = sum(start[own.targets], ZERO)
        elif own.targets is not None:  # a run that misses its target has an infinite reward
            may_stay &= ~is_open
            if own.sign > 0 and avoidance(kernel, own.targets)[2][vectors.nonzero(start)].any():
                raise NotApplicableError(
                    "a policy can miss the target of a reward that is maximised"
                )
        counts = is_open & (steps < own.steps)
        rewards.append(vectors.only(counts[owners], amounts[pairs.choices]) * factor)
        constants.append(already * factor + own.sign * own.is_negated)
    return EndingProgram.of(paired, rewards, constants, np.zeros_like(may_stay), may_stay)
