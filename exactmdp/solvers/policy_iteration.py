"""Policy iteration, over any ordered field and for every criterion of infinite horizon.

Evaluate the policy, switch to actions with a positive advantage, and repeat (Howard 1960; Puterman,
Markov Decision Processes, section 6.4). Evaluation gives a sequence of levels, each consulted only
for the actions that all earlier ones left tied (Veinott, Annals of Mathematical Statistics 40,
1969). An action is replaced only by a strictly better one, which is what keeps ties from forming
endless loops.

Where a level's values are deferred, enclosures of the advantages decide, and exact values are
computed only for a comparison that they leave open.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from exactmdp.algebra.rationals import sign
from exactmdp.algebra.real.order import InInterval
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.balls import OPEN
from exactmdp.arrays.comparisons import first_greatest, is_zero, measured, signs
from exactmdp.arrays.deferred import recipe_in
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.markov.kernel import Kernel
from exactmdp.progress import checkpoint
from exactmdp.solvers.levels import Level
from exactmdp.solvers.outcomes import Margin, Outcome, Search, margins_of
from exactmdp.solvers.propagation import propagated_improvement
from exactmdp.solvers.pruning import enclosed_advantages, surely_worse
from exactmdp.solvers.screening import screened

_SMALLEST_PROPAGATED = 26
_ROUNDS_BEFORE_PROPAGATING = 1
_LEAP_ROUNDS = (5, 20)
_ROUNDS_ON_ANY_PROOF, _MOST_ENCLOSED_ROUNDS = 1, 4


@dataclass(frozen=True, eq=False)
class Optimum:
    choices: Indices
    levels: list[Level]
    tied: list[Mask]
    """The choices still tied after each of the levels."""
    margins: tuple[Margin, ...]

    def outcome(self) -> Outcome:
        """For a criterion with a single level, which holds its values."""
        level = self.levels[0]
        return Outcome(
            level.numerators, level.denominator, (self.choices,), (self.tied[0],), self.margins
        )


@dataclass(frozen=True, eq=False)
class Round:
    """The policy, the levels that were consulted, and the policy after the last of them."""

    choices: Indices
    levels: list[Level]
    improved: Indices
    allowed: Mask
    kernel: Kernel


type PolicyEvaluation = Callable[[Indices, Mask], Iterable[Level]]
"""Gives a policy's levels, lazily. Its second argument marks the candidate choices, and
shrinks as each level rules some out."""


def iterate(
    kernel: Kernel,
    evaluate_policy: PolicyEvaluation,
    choices: Indices,
    allowed: Mask,
    search: Search,
) -> Optimum:
    """Improve `choices` with `allowed` ones until no level prefers another."""
    for number in count(1):
        checkpoint("policy iteration, round", number)
        candidates_left = allowed.copy()
        candidates_left[choices] = False
        current = choices
        levels, tied, margins = [], [], []
        for level in evaluate_policy(choices, candidates_left):
            levels.append(level)
            if len(candidates := np.flatnonzero(candidates_left)):
                found = _compare(level, kernel, candidates, choices, search, number)
                if (better := found.verdicts > 0).any():
                    if number > _ROUNDS_BEFORE_PROPAGATING and _can_propagate(
                        kernel, found, search
                    ):
                        # With fixed values, a policy must be sure to reach them, so it cannot leap.
                        leap = number in _LEAP_ROUNDS and bool(allowed.all())
                        choices = _propagated(kernel, found, choices, candidates, allowed, leap)
                    else:
                        choices = _switched(kernel, choices, candidates[better], found.gains)
                    break
                candidates_left[candidates[found.verdicts < 0]] = False
                margins += found.margins
            tied.append(candidates_left | vectors.marked(len(candidates_left), choices))
        if search.trace is not None:
            search.trace.append(Round(current, levels, choices, allowed, kernel))
        if choices is current:
            break
    return Optimum(choices, levels, tied, tuple(margins))


class _Comparison(NamedTuple):
    verdicts: Indices
    """For each candidate: 1 if it is better than the policy's choice, 0 if tied, -1 if worse."""
    gains: Vector
    """For the better ones, numbers that rank them."""
    margins: list[Margin]
    exact: Level | None = None
    """The level, if its exact values were needed."""
    orientation: int = 1
    """The sign that a better choice's advantage has over the level's denominator."""


def _compare(
    level: Level, kernel: Kernel, candidates: Indices, policy: Indices, search: Search, number: int
) -> _Comparison:
    """By enclosures as far as they go, and then exactly."""
    verdicts, direction = np.full(len(candidates), -1), search.direction
    undecided = np.arange(len(candidates))
    if recipe := recipe_in(level.numerators):
        # Exact values let an improvement be propagated, which is worth their cost where it creeps.
        is_early = number <= _ROUNDS_ON_ANY_PROOF or recipe.is_costly or not recipe.is_rational
        until = direction if is_early and search.trace is None else None
        found, estimates = enclosed_advantages(level, kernel, candidates, policy, until)
        verdicts, is_open = np.where(found == OPEN, -1, found * direction), found == OPEN
        if not (better := verdicts > 0).any() or search.trace is not None:
            undecided = undecided[is_open]
        elif is_early or (number <= _MOST_ENCLOSED_ROUNDS and not is_open.any()):
            return _Comparison(verdicts, estimates[better] * direction, [])
        if not len(undecided):
            return _Comparison(verdicts, _gains(level, kernel, candidates[better], direction), [])
    found_exactly = _compare_exactly(level.exactly(), kernel, candidates[undecided], search)
    verdicts[undecided] = found_exactly.verdicts
    if recipe and search.trace is not None:  # the best of all the better ones is to be shown
        return _Comparison(verdicts, _gains(level, kernel, candidates[verdicts > 0], direction), [])
    return found_exactly._replace(verdicts=verdicts)


def _gains(level: Level, kernel: Kernel, choices: Indices, direction: int) -> Vector:
    return level.advantages(kernel, choices)[0] * direction if len(choices) else vectors.filled(0)


def _compare_exactly(
    level: Level, kernel: Kernel, candidates: Indices, search: Search
) -> _Comparison:
    firsts, kinds = level.alike(kernel, candidates)
    verdicts = np.full(len(firsts), -1)
    close = ~surely_worse(level, kernel, candidates[firsts], search.direction)
    compared, ends = level, list[Margin]()
    if (
        isinstance(search.order, InInterval)
        and (level.offset is None or is_zero(level.offset))
        and not level.is_numeric(kernel)
    ):
        compared = level.over_one_denominator(kernel)
        if found := screened(compared, kernel, candidates[firsts], search.order, search.direction):
            close, ends = ~found.worse, found.margins
    numerators, denominator = compared.advantages(kernel, candidates[firsts[close]])
    scores = measured(search.order, numerators)
    orientation = search.direction * sign(search.order.measure(denominator))
    verdicts[close] = signs(scores) * orientation
    better = verdicts[kinds] > 0
    gains = scores[(close.cumsum() - 1)[kinds[better]]] * orientation
    margins = [] if better.any() else margins_of(numerators, denominator) + ends
    return _Comparison(verdicts[kinds], gains, margins, level, orientation)


def _can_propagate(kernel: Kernel, found: _Comparison, search: Search) -> bool:
    """Only with exact numbers, and not for a derivation, which shows the textbook's rounds."""
    return (
        search.trace is None
        and kernel.size >= _SMALLEST_PROPAGATED
        and found.exact is not None
        and found.exact.is_numeric(kernel)
    )


def _propagated(
    kernel: Kernel,
    found: _Comparison,
    choices: Indices,
    candidates: Indices,
    allowed: Mask,
    leap: bool,
) -> Indices:
    level, orientation = found.exact, found.orientation
    assert level is not None
    # The current choice of a state with a fixed value carries no gain.
    rows = np.concatenate([candidates, choices[allowed[choices]]])
    advantages = vectors.filled(len(rows))
    advantages[: len(candidates)] = level.advantages(kernel, candidates)[0] * orientation
    steps = kernel.transitions.take(rows).exactly().scaled(level.discount)
    taken = propagated_improvement(steps, kernel.owners[rows], advantages, leap)
    result = choices.copy()
    result[list(taken)] = rows[list(taken.values())]
    return result


def _switched(kernel: Kernel, choices: Indices, better: Indices, scores: Vector) -> Indices:
    states = kernel.owners[better]
    starts = indexing.run_starts(states)
    result = choices.copy()
    result[states[starts[:-1]]] = better[first_greatest(scores, starts)]
    return result
