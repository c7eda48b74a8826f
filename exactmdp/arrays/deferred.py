"""Vectors whose exact entries are computed only when something reads them.

A `Deferred` stands in for an array of scalars without parameters. Indexing it, assigning to it,
joining it and doing arithmetic with it only extend its recipe. Anything else that numpy can do
works too, on the exact entries, so code that knows nothing of it is slower but never wrong.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from flint import fmpq
from numpy.lib.mixins import NDArrayOperatorsMixin

from exactmdp.algebra import constants
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.balls import Balls
from exactmdp.arrays.recipes import (
    ALL,
    EXACT,
    FLOAT,
    Concatenation,
    Entrywise,
    Known,
    Recipe,
    Selection,
)
from exactmdp.arrays.types import Floats, Indices, Mask, Vector

_OPERATORS: dict[Any, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.negative: operator.neg,
    np.absolute: operator.abs,
}
_LikeAnArray: Any = NDArrayOperatorsMixin
"""Typed as anything, so that a `Deferred` is accepted wherever a `Vector` is."""


class Deferred(_LikeAnArray):  # type: ignore[misc]
    ndim, dtype = 1, np.dtype(object)

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def __len__(self) -> int:
        return self.recipe.size

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def copy(self) -> Deferred:
        return Deferred(self.recipe)

    def _places(self, key: Any) -> Indices:
        if isinstance(key, np.ndarray) and key.dtype == bool and key.shape == self.shape:
            return np.flatnonzero(key)
        if isinstance(key, np.ndarray) and key.dtype != bool and key.min(initial=0) >= 0:
            return key
        return np.asarray(np.arange(len(self))[key])

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            return self.recipe.at(np.array([range(len(self))[key]]), EXACT)[0]
        if isinstance(key, tuple) or np.ndim(key) > 1:
            return self.recipe.exact[key]
        return Deferred(Selection.of(self.recipe, self._places(key)))

    def __setitem__(self, key: Any, given: Any) -> None:
        # Recipes never change, so whatever was made from the old entries keeps them.
        if not len(places := np.atleast_1d(self._places(key))):
            return
        if (new := _recipe_of(given)) is None:
            raise TypeError("a deferred vector holds no parameters")
        order = np.arange(len(self))
        order[places] = len(self) + np.arange(new.size)
        if new.size == len(self) and np.array_equal(places, np.arange(len(self))):
            self.recipe = new
        else:
            self.recipe = Selection(Concatenation([self.recipe, new]), order)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        target = options.pop("out", (None,))[0]
        result: Any = None
        if method == "__call__" and ufunc in _OPERATORS and not options:
            result = _entrywise(_OPERATORS[ufunc], inputs)
        if result is None:
            result = getattr(ufunc, method)(*map(exactly, inputs), **options)
        if target is None:
            return result
        target[:] = result
        return target

    def __array_function__(self, function: Any, types: Any, given: Any, options: Any) -> Any:
        if function is np.concatenate and not options:
            parts = [*map(_recipe_of, given[0])]
            if len(known := [part for part in parts if part]) == len(parts):
                return Deferred(Concatenation(known) if len(known) > 1 else known[0])
        if function is np.where and len(given) == 3:
            first, second = map(_recipe_of, given[1:])
            if first and second:
                places = np.arange(len(given[0]))
                order = np.where(given[0], places % first.size, first.size + places % second.size)
                return Deferred(Selection(Concatenation([first, second]), order))
        arguments = [[*map(exactly, x)] if isinstance(x, list | tuple) else x for x in given]
        return function(*map(exactly, arguments), **options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Vector:
        return np.array(self.recipe.exact, dtype=dtype)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.recipe.exact)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self.recipe.exact.copy(), name)


def _recipe_of(given: Any) -> Recipe | None:
    """`None` for what a recipe cannot hold."""
    if isinstance(given, Deferred):
        return given.recipe
    if not isinstance(given, np.ndarray):
        given = vectors.vector([fmpq(given) if isinstance(given, int) else given])
    if given.ndim != 1:
        return None
    if given.dtype != object:
        return (
            Known(vectors.mapped(fmpq, given.astype(object))) if given.dtype.kind == "i" else None
        )
    kinds = set(map(type, given.tolist()))
    if not kinds <= {fmpq, float, RationalFunction}:
        return None
    if RationalFunction in kinds and constants.parameters_in(vectors.distinct(given)[0]):
        return None
    return Known(given.copy())


def _entrywise(operation: Callable[..., Any], inputs: tuple[Any, ...]) -> Deferred | None:
    if operation is operator.mul and isinstance(inputs[1], fmpq | int) and inputs[1] == 1:
        return Deferred(inputs[0].recipe) if isinstance(inputs[0], Deferred) else None
    found = [*map(_recipe_of, inputs)]
    operands = [recipe for recipe in found if recipe and recipe.infinities is None]
    if len(operands) < len(found):
        return None
    (size,) = np.broadcast_shapes(*(operand.size for operand in operands))
    return Deferred(Entrywise(operation, size, *operands))


def recipe_in(values: object) -> Recipe | None:
    """The recipe of a deferred vector; `None` for anything else."""
    return values.recipe if isinstance(values, Deferred) else None


def recipe_for(values: Vector) -> Recipe:
    """The recipe of any vector without parameters."""
    recipe = _recipe_of(values)
    assert recipe is not None
    return recipe


def deferred(values: Vector) -> Vector:
    """The same vector, deferred unless it holds parameters."""
    recipe = _recipe_of(values)
    return values if recipe is None else Deferred(recipe)


def like(other: Vector, values: Vector) -> Vector:
    """`values`, deferred if `other` is, so that assigning parts of `other` to it reads nothing."""
    return deferred(values) if isinstance(other, Deferred) else values


def exactly(values: Any) -> Any:
    return values.recipe.exact.copy() if isinstance(values, Deferred) else values


@vectors.is_numeric.register
def _(values: Deferred) -> bool:
    return values.recipe.is_rational


@vectors.has_parameters.register
def _(values: Deferred) -> bool:
    return False


@vectors.floats.register
def _(values: Deferred) -> Floats:
    balls: Balls = values.recipe.at(ALL, FLOAT)
    return balls.mid if (markers := values.recipe.infinities) is None else balls.mid + markers


@vectors.addresses.register
def _(values: Deferred) -> Indices:
    return values.recipe.identities(ALL).astype(np.int64)


@vectors.distinct.register
def _(values: Deferred) -> tuple[list[Any], Indices]:
    return vectors.distinct(values.recipe.exact)


@vectors.infinite.register
def _(values: Deferred) -> Mask:
    markers = values.recipe.infinities
    return np.zeros(len(values), dtype=bool) if markers is None else markers != 0


@denominators.over_common_denominator.register
def _(values: Deferred, always: bool = False) -> tuple[Vector, Scalar]:
    return values, fmpq(1)


@denominators.for_output.register
def _(values: Deferred, index: int) -> Any:
    return values.recipe.unreduced.for_output(index)
