"""Comparing choices by enclosures of their advantages, so that few need exact arithmetic."""

from dataclasses import replace

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.arrays import vectors
from exactmdp.arrays.balls import OPEN
from exactmdp.arrays.comparisons import FIRST_FINER_BITS, ball_signs, proved_signs
from exactmdp.arrays.deferred import Deferred, recipe_for
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.recipes import ALL, FLOAT, Recipe, Unreduced
from exactmdp.arrays.types import Floats, Indices, Mask
from exactmdp.markov.kernel import Kernel
from exactmdp.solvers.levels import Level

_LONG_BITS, _CHEAP_BITS = 200, 40_000
_FEWEST_CHOICES = 40


def enclosed_advantages(
    level: Level, kernel: Kernel, candidates: Indices, policy: Indices, until: int | None
) -> tuple[Indices, Floats]:
    """For a deferred level: each advantage's proved sign or `OPEN`, and an estimate of it.

    The precision stops rising once some advantage has the sign `until`.
    """
    found, estimates = np.zeros(len(candidates), dtype=np.int8), np.zeros(len(candidates))
    if len(moving := np.flatnonzero(~_keep_their_value(level, kernel, candidates))):
        choices = candidates[moving]
        advantages = level.advantages(kernel, choices)[0]
        balls = recipe_for(advantages).at(ALL, FLOAT)
        known, close = balls.signs(), balls.signs() == OPEN
        if close.any() and not (known == until).any():
            # The policy's own choice has an advantage of 0, and so has any copy of it.
            own = policy[kernel.owners[choices[close]]]
            copies = kernel.are_alike(choices[close], own, level.numerators, level.rewards)
            known[np.flatnonzero(close)[copies]] = 0
        if not _are_likely_ties(recipe_for(level.numerators), int((known == OPEN).sum())):
            known = proved_signs(advantages, known, until)
        found[moving], estimates[moving] = known, balls.mid
    return found, np.nan_to_num(estimates)


def _are_likely_ties(values: Recipe, open_count: int) -> bool:
    """Many close calls among short numbers come from symmetry, which no precision would settle."""
    return open_count >= _FEWEST_CHOICES and not values.is_long and values.length < _CHEAP_BITS


def _keep_their_value(level: Level, kernel: Kernel, choices: Indices) -> Mask:
    """In the equation g = P g: the choices that lead only to the very gain of their own state."""
    if level.rewards is not None or level.offset is not None or level.discount != ONE:
        return np.zeros(len(choices), dtype=bool)
    gains, transitions = vectors.addresses(level.numerators), kernel.transitions
    if (gains == gains[0]).all():
        return np.ones(len(choices), dtype=bool)
    leaving = gains[transitions.columns] != gains[kernel.owners][transitions.rows]
    return ~vectors.marked(kernel.choice_count, transitions.rows[leaving])[choices]


def surely_worse(level: Level, kernel: Kernel, choices: Indices, direction: int) -> Mask:
    """For a level with long exact values: some choices whose advantage is against `direction`.

    The error of these balls is relative, so tiny values are told apart as well as large ones.
    """
    nothing = np.zeros(len(choices), dtype=bool)
    if len(choices) < _FEWEST_CHOICES or not level.is_numeric(kernel):
        return nothing
    if max(top.height_bits() for top in vectors.distinct(level.numerators)[0]) < _LONG_BITS:
        return nothing
    values = Deferred(Unreduced(OverDenominator(level.numerators, level.denominator)))
    advantages = replace(level, numerators=values, denominator=ONE).advantages(kernel, choices)[0]
    found = ball_signs(recipe_for(advantages), np.arange(len(choices)), FIRST_FINER_BITS)
    return np.asarray(found == -direction)
