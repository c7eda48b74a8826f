"""Ruling out choices with short integers, where the exact values are long.

Every number is rounded down to a whole number of units, so the error of a sum is bounded by
counting its terms. Choices too close to call are left to the exact values.
"""

from __future__ import annotations

import numpy as np
from flint import fmpq

from exactmdp.algebra import arrays
from exactmdp.algebra.arrays import Indices, Mask
from exactmdp.algebra.rationals import ONE
from exactmdp.criteria.levels import Level
from exactmdp.structure.kernel import Kernel

_KEPT_BITS = 120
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
    table, codes = arrays.distinct(level.numerators)
    if not all(isinstance(top, fmpq) for top in table):
        return nothing
    if max(top.height_bits() for top in table) < _LONG_BITS:
        return nothing
    rows, states = kernel.transitions.take(choices), kernel.owners[choices]
    terms = [
        (vector[places], sign)
        for vector, places, sign in ((level.rewards, choices, 1), (level.offset, states, -1))
        if vector is not None
    ]
    if not all(map(arrays.is_numeric, [rows.entries, *(vector for vector, _ in terms)])):
        return nothing

    shift = max(0, _KEPT_BITS - max(_size(top) for top in table if top) + _size(bottom))
    values = arrays.vector(_rounded(top, shift, bottom) for top in table)
    precision = max(value.bit_length() for value in values.tolist())
    values = values[codes]
    weights = arrays.mapped(lambda p: _rounded(p * discount, precision), rows.entries)
    ahead = np.add.reduceat(weights * values[rows.columns], rows.starts[:-1]) >> precision
    estimates = ahead - values[states]
    for vector, sign in terms:
        estimates += arrays.mapped(lambda term: _rounded(term, shift), vector) * sign
    # A unit for each weight, one for the values that they average, and four more roundings.
    errors = np.diff(rows.starts) + 5
    return np.asarray(estimates * direction < -errors.astype(object))


def _size(value: fmpq) -> int:
    return value.p.bit_length() - value.q.bit_length()


def _rounded(value: fmpq, shift: int, divisor: fmpq = ONE) -> int:
    return int((value.p * divisor.q << shift) // (value.q * divisor.p))
