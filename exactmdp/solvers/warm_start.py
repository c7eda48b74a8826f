"""A starting policy from floating-point policy iteration. It only saves exact rounds."""

from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactmdp.algebra.constants import is_number, to_float
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.arrays import denominators, indexing, vectors
from exactmdp.arrays.deferred import recipe_in
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Floats, Indices, Mask, Vector
from exactmdp.linear.floating import solve_floating
from exactmdp.markov.kernel import Kernel
from exactmdp.progress import checkpoint
from exactmdp.solvers.levels import Level
from exactmdp.solvers.outcomes import Search
from exactmdp.solvers.propagation import propagated_improvement

SMALLEST_PROPOSED = 26
NEARLY_ONE = 1 - 1e-8
_SMALLEST_REFINED = 500
_ROUNDS = 200
_SWEEPS = 40
_QUIET_SWEEPS = 3
_QUICKLY_SOLVED = 200
"""With no more states, a solve costs less than sweeping until the values settle."""
_TOLERANCE = 2e-14
_TINY = 1e-300
_PLAIN_ROUNDS = 4
"""A push (one propagation) costs about ten rounds, so it waits until these have not been enough."""
_PUSHES_BEFORE_LEAP, _MOST_PUSHES = 3, 12
_SETTLED = 1e-12
_CLOSE = 1e-11


class _Proposal(NamedTuple):
    choices: Indices
    values: Floats
    """In units of `scale`."""
    scale: fmpq
    close: Mask
    """The choices that floats can hardly tell from the best."""


def _is_worthwhile(kernel: Kernel, rewards: Vector) -> bool:
    if kernel.size < SMALLEST_PROPOSED or kernel.is_chain:
        return False
    return not any(map(vectors.has_parameters, (rewards, kernel.transitions.entries)))


def warm_start(kernel: Kernel, discount: Scalar, search: Search) -> Indices:
    """A nearly optimal policy under the discount; with a discount of 1, in the long run."""
    if search.start is not None:
        return search.start
    choices = kernel.choice_starts[:-1]
    if not is_number(discount) or not _is_worthwhile(kernel, kernel.rewards):
        return choices
    factor = min(to_float(discount), NEARLY_ONE)
    first = _improve(kernel, kernel.rewards, factor, choices, kernel.every_choice(), search)
    if factor == NEARLY_ONE or kernel.size < _SMALLEST_REFINED or first.close.sum() <= kernel.size:
        return first.choices
    if not _is_short(kernel, discount):
        return first.choices
    # Exact advantages over the floating values are the rewards of an equivalent model whose values
    # are tiny, so solving that one in floats too separates choices that differ in the 25th digit.
    exact = vectors.vector(
        fmpq(*value.as_integer_ratio()) * first.scale for value in first.values.tolist()
    )
    close, shaped = np.flatnonzero(first.close), vectors.filled(kernel.choice_count)
    shaped[close] = denominators.divided(
        *Level(exact, kernel.rewards, discount).advantages(kernel, close)
    )
    return _improve(kernel, shaped, factor, first.choices, first.close, search).choices


def _is_short(kernel: Kernel, discount: Scalar) -> bool:
    """Whether exact sums over the kernel's rows are cheap."""
    recipes = map(recipe_in, (kernel.transitions.entries, kernel.rewards))
    is_long = any(recipe and recipe.is_long for recipe in recipes)
    return not (is_long or kernel.formulas or isinstance(discount, RationalFunction))


def propose(
    kernel: Kernel, rewards: Vector, choices: Indices, allowed: Mask, search: Search
) -> Indices:
    """A nearly optimal policy for the total until a state that has no allowed choice."""
    if not allowed.any() or not _is_worthwhile(kernel, rewards):
        return choices
    return _improve(kernel, rewards, 1, choices, allowed, search).choices


def _improve(
    kernel: Kernel,
    rewards: Vector,
    discount: float,
    choices: Indices,
    allowed: Mask,
    search: Search,
) -> _Proposal:
    floating = _FloatingModel(kernel, rewards, discount, allowed, search.direction)
    policy, values = floating.places(choices), np.zeros(len(floating.states))
    creeping, pushes = False, 0
    with np.errstate(all="ignore"):
        for number in range(_ROUNDS):
            checkpoint("proposing a policy, round", number)
            # Without a discount, only a policy's own values keep its successors from looping.
            if evaluated := bool(number) or discount == 1:
                solved = solve_floating(floating.matrix[policy], floating.rewards[policy])
                if solved is None:
                    break
                if pushes > _MOST_PUSHES:  # floats cannot lead any further
                    break
                if creeping and floating.propagate(solved, policy, pushes == _PUSHES_BEFORE_LEAP):
                    creeping, values, pushes = False, solved, pushes + 1
                    continue
                values, switched = floating.sweep(solved, policy)
                if not switched:
                    break
            quiet = 0
            for _ in range(_SWEEPS if evaluated else 5 * _SWEEPS):
                previous = values
                values, switched = floating.sweep(values, policy)
                if discount < 1 and not switched and np.ptp(change := values - previous) < _SETTLED:
                    values = values + change[0] * discount / (1 - discount)
                    return floating.proposal(values, policy, choices)
                quiet = 0 if switched else quiet + 1
                if quiet > _QUIET_SWEEPS and (discount == 1 or len(values) <= _QUICKLY_SOLVED):
                    break
            creeping = switched and number >= _PLAIN_ROUNDS
        return floating.proposal(values, policy, choices)


def _normalised(rewards: Vector, direction: int) -> tuple[Floats, fmpq]:
    """Floats of at most 1 that are to be maximised, and the unit that they are in."""
    floats = vectors.floats(rewards)
    if _TINY < (largest := float(np.abs(floats).max())) < np.inf:
        return floats * (direction / largest), fmpq(*largest.as_integer_ratio()) * direction
    if not vectors.is_numeric(rewards):
        return np.zeros(len(rewards)), ONE
    table, codes = vectors.distinct(rewards)
    scale = (max(map(abs, table), default=ZERO) or ONE) * direction
    return np.array([float(reward / scale) for reward in table])[codes], scale


class _FloatingModel:
    """The allowed choices in floats, among the states that have one. The others have value 0."""

    def __init__(
        self, kernel: Kernel, rewards: Vector, discount: float, allowed: Mask, direction: int
    ) -> None:
        self.kernel, self.choices = kernel, np.flatnonzero(allowed)
        self.states, self.owners = indexing.ranked(kernel.owners[self.choices])
        rows = kernel.transitions
        self.matrix = (
            rows if allowed.all() else rows.take(self.choices).on(self.states)
        ).to_scipy()
        self.matrix.data *= discount
        self.rewards, self.scale = _normalised(rewards[self.choices], direction)

    def places(self, choices: Indices) -> Indices:
        return self.choices.searchsorted(choices[self.states])

    def sweep(self, values: Floats, policy: Indices) -> tuple[Floats, bool]:
        """One step of value iteration. `policy` is changed where another choice is better."""
        q = self.rewards + self.matrix @ values
        values = q[policy]
        better = np.flatnonzero(q > (values + _TOLERANCE * np.abs(values))[self.owners])
        if len(better):
            owners, q = self.owners[better], q[better]
            np.maximum.at(values, owners, q)
            best = q == values[owners]
            policy[owners[best][::-1]] = better[best][::-1]
        return values, bool(len(better))

    def propagate(self, values: Floats, policy: Indices, leap: bool) -> bool:
        """For the values of `policy`, which is changed. What floats cannot tell apart is a tie."""
        matrix, q = self.matrix, self.rewards + self.matrix @ values
        own = q[policy][self.owners]
        advantages = np.where(abs(q - own) > _TOLERANCE * abs(own) + _TINY, q - own, 0)
        steps = Sparse(matrix.indptr, matrix.indices, matrix.data, len(values))
        taken = propagated_improvement(steps, self.owners, advantages, leap)
        policy[list(taken)] = list(taken.values())
        return bool(taken)

    def proposal(self, values: Floats, policy: Indices, others: Indices) -> _Proposal:
        q = self.rewards + self.matrix @ values
        own = q[policy][self.owners]
        close = self.choices[q >= own - _CLOSE * np.abs(own)]
        choices = others.copy()
        choices[self.states] = self.choices[policy]
        return _Proposal(
            choices, values, self.scale, vectors.marked(self.kernel.choice_count, close)
        )
