"""Comparing the entries of a vector in an `Order`."""

from __future__ import annotations

from functools import cmp_to_key

import numpy as np

from exactmdp.algebra.rationals import sign
from exactmdp.algebra.real.order import AtRoot, Order
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Vector


def measured(order: Order, values: Vector) -> Vector:
    return values if vectors.is_numeric(values) else vectors.mapped(order.measure, values)


def sort_keys(order: Order, values: Vector) -> Vector:
    """Objects that compare as `values` do in the order."""
    if isinstance(order, AtRoot) and not vectors.is_numeric(values):
        return vectors.mapped(cmp_to_key(lambda a, b: sign(order.measure(a - b))), values)
    return measured(order, values)


def signs(numbers: Vector) -> Indices:
    return np.fromiter(map(sign, numbers.tolist()), dtype=np.int8, count=len(numbers))
