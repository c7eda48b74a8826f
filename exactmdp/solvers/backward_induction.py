"""Backward induction: V(t) = best of r + γ P V(t + 1), from the last step to the first.

See Puterman, Markov Decision Processes, section 4.5. Values are held as numerators over a growing
scale, so that a step needs no gcd. Where they can be, the numerators are integers, which compare
many times as fast as fractions.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpz

from exactmdp.algebra.rationals import ONE, ZERO, common_multiple
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.comparisons import sort_keys
from exactmdp.arrays.denominators import OverDenominator, divided
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.reachability import occupied_by_step
from exactmdp.progress import checkpoint
from exactmdp.solvers.outcomes import Margin, Outcome, Search, margins_of

_MOST_GROWTH_BITS = 256


class Step(NamedTuple):
    """One step back. Its numerators may be `fmpz`, so read them through the methods."""

    q_numerators: Vector
    numerators: Vector
    scale: fmpq
    choices: Indices
    """The first of the best in each state."""
    tied: Mask
    margins: list[Margin]

    def unreduced(self) -> OverDenominator:
        return OverDenominator(self.numerators * ONE, self.scale)

    def values(self) -> Vector:
        return divided(self.numerators * ONE, self.scale)

    def q_values(self) -> Vector:
        return divided(self.q_numerators * ONE, self.scale)


def steps_back(
    kernel: Kernel,
    steps: int,
    discount: Scalar,
    final: Vector,
    search: Search,
    policy: Sequence[Sparse] = (),
    wanted: Mask | None = None,
) -> Iterator[Step]:
    """Follow the policy of each step, if given, or else choose the best.

    If only the first step's values of the `wanted` states are to be read, each step works only on
    the states that can be occupied then and can still earn something.
    """
    matrix = kernel.transitions.scaled(discount)
    growth, whole_steps = _denominator(matrix.entries)
    unit, whole_rewards = _denominator(np.concatenate([kernel.rewards, final]))
    integers = whole_steps and whole_rewards

    def times(values: Vector, factor: fmpz) -> Vector:
        return vectors.mapped(lambda v: (v * factor).p if integers else v * factor, values)

    matrix = matrix.with_entries(times(matrix.entries, growth))
    rewards = times(kernel.rewards, unit)
    numerators, grown = times(final, unit), fmpz(1)
    rewarded, earning = vectors.nonzero(kernel.rewards), vectors.nonzero(final)
    layers = [] if wanted is None else occupied_by_step(kernel, wanted, steps)
    rows, starts, places, amounts = matrix, kernel.choice_starts, rewarded, rewards[rewarded]
    for step in reversed(range(steps)):
        checkpoint("backward induction, step", steps - step, steps)
        if wanted is not None:
            hopeful = kernel.owners[rewarded | kernel.may_enter(earning)]
            earning = vectors.marked(kernel.size, hopeful) & layers[min(step, len(layers) - 1)]
            live, starts = indexing.gather(kernel.choice_starts, np.flatnonzero(earning))
            rows, places = matrix.take(live), rewarded[live]
            amounts = rewards[live[places]]
        grown *= growth
        q = rows.dot(numerators)
        q[places] += amounts * grown
        if policy:
            q, starts = policy[step].dot(q), np.arange(kernel.size + 1)
        choices, tied, margins = _best(q, starts, search)
        numerators = q[choices]
        if wanted is not None:
            numerators = vectors.filled(kernel.size, fmpz(0) if integers else ZERO)
            numerators[earning] = q[choices]
        yield Step(q, numerators, fmpq(unit * grown), choices, tied, margins)


type Stages = Callable[[int, Vector], Kernel]
"""Gives the kernel of a step, which may depend on the values after it."""


def steps_back_through(
    stages: Stages,
    steps: int,
    discount: Scalar,
    final: Vector,
    search: Search,
    policy: Sequence[Sparse] = (),
) -> Iterator[Step]:
    """As `steps_back`, where each step has a kernel of its own."""
    for step in reversed(range(steps)):
        kernel, weights = stages(step, final).exact, policy[step : step + 1]
        yield (found := next(steps_back(kernel, 1, discount, final, search, weights)))
        final = found.values()


def _denominator(values: Vector) -> tuple[fmpz, bool]:
    """A short common denominator of the numbers, or 1; and whether it makes all values whole."""
    table = vectors.distinct(values)[0]
    numbers = [value for value in table if isinstance(value, fmpq)]
    found = common_multiple(numbers, _MOST_GROWTH_BITS)
    return found or fmpz(1), found is not None and len(numbers) == len(table)


def _best(q: Vector, starts: Indices, search: Search) -> tuple[Indices, Mask, list[Margin]]:
    if len(q) == len(starts) - 1:
        return starts[:-1], np.ones(len(q), dtype=bool), []
    scores = sort_keys(search.order, q)
    choices, tied = indexing.best_in_runs(scores, starts, search.direction)
    return choices, tied, [] if scores is q else margins_of(q - q[choices].repeat(np.diff(starts)))


def values_over_steps(
    kernel: Kernel, steps: int, final: Vector, search: Search, wanted: Mask
) -> Outcome:
    """The best undiscounted values of the wanted states, without a policy. The others are 0."""
    numerators, scale, margins = final, ONE, list[Margin]()
    for step in steps_back(kernel, steps, ONE, final, search, wanted=wanted):
        numerators, scale = step.numerators, step.scale
        margins += step.margins
    return Outcome(vectors.only(wanted, numerators) * ONE, scale, margins=tuple(margins))


class Recursion(NamedTuple):
    """What value iteration repeats: V becomes the best of r + γ P V."""

    kernel: Kernel
    discount: Scalar
    initial: Vector
    targets: Mask
    """The states whose values are given."""

    @classmethod
    def from_zero(cls, kernel: Kernel, discount: Scalar = ONE) -> Recursion:
        return cls(kernel, discount, vectors.filled(kernel.size), np.zeros(kernel.size, dtype=bool))

    def sweeps(self, count: int, direction: int) -> list[Step]:
        return [*steps_back(self.kernel, count, self.discount, self.initial, Search(direction))]
