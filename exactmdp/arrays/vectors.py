"""Vectors of scalars, held in numpy arrays of objects.

A `Deferred` vector registers its own way for each function here that dispatches.
"""

from collections.abc import Callable, Iterable
from functools import singledispatch
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.constants import parameters_in, to_float
from exactmdp.algebra.extended import BySign
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import (
    RationalFunction,
)
from exactmdp.arrays.indexing import distinct_rows, roughly_grouped
from exactmdp.arrays.types import Floats, Indices, Mask, Vector

_BITS_OF_A_FLOAT = 56
_FEWEST_GROUPED = 1500


def vector(items: Iterable[object]) -> Vector:
    return np.fromiter(items, dtype=object)


def filled(shape: int | tuple[int, ...], value: object = ZERO) -> Vector:
    result = np.empty(shape, dtype=object)
    result.fill(value)
    return result


def indicator(mask: Mask) -> Vector:
    result = filled(mask.shape)
    result[mask] = ONE
    return result


def only(mask: Mask, values: Vector) -> Vector:
    """The marked values, and 0 in place of the others."""
    return np.where(mask, values, filled(1))


@singledispatch
def infinite(values: Vector) -> Mask:
    return np.fromiter((isinstance(value, float) for value in values.tolist()), dtype=bool)


def to_flint(table: Vector) -> fmpq_mat:
    return fmpq_mat(table.shape[0], table.shape[1], table.ravel().tolist())


def marked(size: int, indices: Any) -> Mask:
    result = np.zeros(size, dtype=bool)
    result[indices] = True
    return result


@singledispatch
def nonzero(values: Vector) -> Mask:
    if values.size < _FEWEST_GROUPED or values.dtype != object:
        return values.astype(bool)
    kept, kinds = roughly_grouped(addresses(values))
    return np.asarray(values.ravel()[kept].astype(bool)[kinds].reshape(values.shape))


def _types(values: Vector) -> set[type]:
    values = values.ravel()
    if len(values) >= _FEWEST_GROUPED and values.dtype == object:
        values = values[roughly_grouped(addresses(values))[0]]
    return set(map(type, values.tolist()))


@singledispatch
def is_numeric(values: Vector) -> bool:
    """Whether it holds neither parameters nor irrational constants."""
    return RationalFunction not in _types(values)


def formulas(values: Vector) -> list[Any]:
    """The different objects among the entries that are not rational."""
    if is_numeric(values):
        return []
    return [value for value in distinct(values.ravel())[0] if isinstance(value, RationalFunction)]


@singledispatch
def has_parameters(values: Vector) -> bool:
    if _types(values) <= {fmpq, float}:
        return False
    table = distinct(values.ravel())[0]
    is_formula = (
        isinstance(x, BySign) or (isinstance(x, Analytic) and not x.is_number) for x in table
    )
    return any(is_formula) or bool(parameters_in(table))


@singledispatch
def addresses(values: Vector) -> Indices:
    """A number for each entry that tells objects apart. An array of objects holds just these."""
    return np.frombuffer(values.tobytes(), dtype=np.intp).astype(np.int64)


@singledispatch
def distinct(values: Vector) -> tuple[list[Any], Indices]:
    """The different objects in `values`, and where each entry is among them.

    Large models share a few probabilities among millions of entries, so work is done once for
    each object. Equal values held in separate objects are listed separately.
    """
    if len(values) < 200:
        places: dict[int, int] = {}
        found = [places.setdefault(id(value), len(places)) for value in values.tolist()]
        return list(dict(zip(found, values.tolist())).values()), np.array(found, dtype=np.intp)
    kept, kinds = roughly_grouped(words := addresses(values))
    first, codes = distinct_rows([words[kept]])
    order = np.argsort(first)  # so that nothing depends on where objects lie in memory
    return values[kept[first[order]]].tolist(), np.argsort(order)[codes][kinds]


def mapped(function: Callable[[Any], Any], values: Vector, dtype: Any = object) -> Vector:
    if len(values) < 64:
        return np.fromiter(map(function, values.tolist()), dtype=dtype, count=len(values))
    table, codes = distinct(values)
    images: Vector = np.fromiter(map(function, table), dtype=dtype, count=len(table))
    return images[codes]


@singledispatch
def floats(values: Vector) -> Floats:
    return mapped(_to_float, values, float)


def _to_float(value: Any) -> float:
    return (
        float(value.best_ball(_BITS_OF_A_FLOAT)) if isinstance(value, Analytic) else to_float(value)
    )
