"""Ruling out choices with FLINT's balls, where the exact values are long.

A ball's error is relative, so tiny values are told apart as well as large ones. Choices too close
to call are left to the exact values.
"""

from __future__ import annotations

import numpy as np
from flint import arb, ctx, fmpq

from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Mask
from exactmdp.markov.kernel import Kernel
from exactmdp.solvers.levels import Level

_KEPT_BITS = 128
_LONG_BITS = 200
_FEWEST_CHOICES = 40


def surely_worse(level: Level, kernel: Kernel, choices: Indices, direction: int) -> Mask:
    """Some of the choices whose advantage has the sign opposite to `direction`."""
    nothing, bottom = np.zeros(len(choices), dtype=bool), level.denominator
    discount = level.discount
    if len(choices) < _FEWEST_CHOICES or not (
        isinstance(bottom, fmpq) and isinstance(discount, fmpq)
    ):
        return nothing
    table, codes = vectors.distinct(level.numerators)
    if not all(isinstance(top, fmpq) for top in table):
        return nothing
    if max(top.height_bits() for top in table) < _LONG_BITS:
        return nothing
    rows, states = kernel.transitions.take(choices), kernel.owners[choices]
    terms = [
        (vector[places], combine)
        for vector, places, combine in (
            (level.rewards, choices, np.add),
            (level.offset, states, np.subtract),
        )
        if vector is not None
    ]
    if not np.diff(rows.starts).all():  # `reduceat` cannot add up an empty row
        return nothing
    if not all(map(vectors.is_numeric, [rows.entries, *(vector for vector, _ in terms)])):
        return nothing
    with ctx.workprec(_KEPT_BITS):
        values = (vectors.vector(map(arb, table)) / arb(bottom))[codes]
        weights = vectors.mapped(lambda p: arb(p * discount), rows.entries)
        advantages = np.add.reduceat(weights * values[rows.columns], rows.starts[:-1])
        advantages -= values[states]
        for vector, combine in terms:
            advantages = combine(advantages, vectors.mapped(arb, vector))
    # A comparison of balls is true only if it holds for all of their points.
    return np.asarray(advantages < arb(0) if direction > 0 else advantages > arb(0))
