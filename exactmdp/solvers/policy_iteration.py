"""Policy iteration, over any ordered field and for every criterion of infinite horizon.

Evaluate the policy, switch to actions with a positive advantage, and repeat (Howard 1960; Puterman,
Markov Decision Processes, section 6.4). Evaluation gives a sequence of levels, each consulted only
for the actions that all earlier ones left tied (Veinott, Annals of Mathematical Statistics 40,
1969). An action is replaced only by a strictly better one, which is what keeps ties from forming
endless loops.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

from exactmdp.algebra.rationals import sign
from exactmdp.algebra.scalars import RationalFunction
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.comparisons import measured, signs
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.markov.kernel import Kernel
from exactmdp.progress import checkpoint
from exactmdp.solvers.levels import Level
from exactmdp.solvers.outcomes import Margin, Outcome, Search, margins_of
from exactmdp.solvers.propagation import propagated_improvement
from exactmdp.solvers.pruning import surely_worse

_SMALLEST_PROPAGATED = 26
_ROUNDS_BEFORE_PROPAGATING = 1
_LEAP_ROUNDS = (5, 20)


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


PolicyEvaluation = Callable[[Indices, Mask], Iterable[Level]]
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
                firsts, kinds = level.alike(kernel, candidates)
                verdicts = np.full(len(firsts), -1)
                close = ~surely_worse(level, kernel, candidates[firsts], search.direction)
                numerators, denominator = level.advantages(kernel, candidates[firsts[close]])
                scores = measured(search.order, numerators)
                orientation = search.direction * sign(search.order.measure(denominator))
                verdicts[close] = signs(scores) * orientation
                if (better := verdicts[kinds] > 0).any():
                    gains = scores[(close.cumsum() - 1)[kinds[better]]] * orientation
                    if number > _ROUNDS_BEFORE_PROPAGATING and _can_propagate(
                        kernel, level, search
                    ):
                        # With fixed values, a policy must be sure to reach them, so it cannot leap.
                        leap = number in _LEAP_ROUNDS and bool(allowed.all())
                        choices = _propagated(
                            kernel, level, choices, candidates, allowed, orientation, leap
                        )
                    else:
                        choices = _switched(kernel, choices, candidates[better], gains)
                    break
                candidates_left[candidates[verdicts[kinds] < 0]] = False
                margins += margins_of(numerators, denominator)
            tied.append(candidates_left | vectors.marked(len(candidates_left), choices))
        if search.trace is not None:
            search.trace.append(Round(current, levels, choices, allowed))
        if choices is current:
            break
    return Optimum(choices, levels, tied, tuple(margins))


def _can_propagate(kernel: Kernel, level: Level, search: Search) -> bool:
    """Only with numbers, and not for a derivation, which shows the textbook's rounds."""
    numbers = (kernel.transitions.entries, level.numerators, level.rewards, level.offset)
    return (
        search.trace is None
        and kernel.size >= _SMALLEST_PROPAGATED
        and not isinstance(level.discount, RationalFunction)
        and all(part is None or vectors.is_numeric(part) for part in numbers)
    )


def _propagated(
    kernel: Kernel,
    level: Level,
    choices: Indices,
    candidates: Indices,
    allowed: Mask,
    orientation: int,
    leap: bool,
) -> Indices:
    # The current choice of a state with a fixed value carries no gain.
    rows = np.concatenate([candidates, choices[allowed[choices]]])
    advantages = vectors.filled(len(rows))
    advantages[: len(candidates)] = level.advantages(kernel, candidates)[0] * orientation
    steps = kernel.transitions.take(rows).scaled(level.discount)
    taken = propagated_improvement(steps, kernel.owners[rows], advantages, leap)
    result = choices.copy()
    result[list(taken)] = rows[list(taken.values())]
    return result


def _switched(kernel: Kernel, choices: Indices, better: Indices, scores: Vector) -> Indices:
    states = kernel.owners[better]
    starts = indexing.run_starts(states)
    result = choices.copy()
    result[states[starts[:-1]]] = better[indexing.best_in_runs(scores, starts)[0]]
    return result
