"""numpy and pandas containers, unpacked so that each number still stands for what it did.

A float32 that prints as 0.1 means 1/10, but pandas and numpy readily widen it to a float64 that
does not. pandas objects are known by their documented attributes, so pandas is never imported.
"""

import array
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from exactmdp.arrays import vectors
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, quoted

_EXACT_IN_FLOATS = 2**53
_MOST_AXES = 3  # action, state and next state
_NARROW_FLOATS = np.float16, np.float32


def is_frame(table: object) -> bool:
    return all(hasattr(table, name) for name in ("index", "columns", "itertuples"))


def is_series(column: object) -> bool:
    return hasattr(column, "iloc") and hasattr(column, "index") and not is_frame(column)


def is_unlabelled(index: Any) -> bool:
    return list(index) == list(range(len(index)))


def items_of(column: Any) -> list[Any]:
    """`list(column)`, but with no float widened, and NaN for what is missing."""
    if isinstance(column, list | tuple):  # every row of a long table comes here
        return list(column)
    if is_frame(column):
        raise ExactMDPError("give one column of the DataFrame, not all of it")
    if isinstance(column, np.ndarray) or not _is_foreign_array(column):
        return list(unmasked(column))
    plain = np.asarray(column)
    if plain.dtype.type in _NARROW_FLOATS or not hasattr(column, "isna"):
        return list(plain)
    missing = getattr(column.dtype, "na_value", math.nan)
    return [math.nan if item is missing else item for item in column.tolist()]


def _is_foreign_array(given: object) -> bool:
    """Whether it has a type of number of its own, as the arrays of pandas, Arrow and others do."""
    return isinstance(given, array.array | memoryview) or (
        hasattr(given, "__array__")
        and hasattr(given, "__len__")
        and any(hasattr(given, name) for name in ("dtype", "dtypes", "type"))
    )


def unmasked(given: Any) -> Any:
    """NaN in place of what a masked array hides. Anything else as it is."""
    if not isinstance(given, np.ndarray) or not np.any(getattr(given, "mask", False)):
        return given
    plain = np.array(given, dtype=None if given.dtype.kind == "f" else object)
    plain[given.mask] = math.nan  # type: ignore[attr-defined]
    return plain


def as_positional(given: Any) -> Any:
    """Another library's array, such as `Series.values` of text, as numpy's."""
    is_foreign = _is_foreign_array(given) and not isinstance(given, np.ndarray)
    return np.asarray(given) if is_foreign and not is_frame(given) else unmasked(given)


def by_label(given: Any) -> Any:
    """A Series as a dict. Anything else as it is."""
    if not is_series(given):
        return given
    for label in given.index[given.index.duplicated()]:
        raise ExactMDPError(f"the Series has the label {quoted(label)} twice; keep one")
    return dict(zip(given.index, items_of(given)))


def cells_of_frame(frame: Any) -> Vector:
    """An array of objects, as each column may have its own type."""
    if {*map(str, set(frame.dtypes))} == {"float64"}:
        return np.array(frame, dtype=object)
    cells = (cell for _, column in frame.items() for cell in items_of(column))
    return vectors.vector(cells).reshape(frame.shape, order="F")


def as_array(table: Any) -> Any:
    """A numpy array of any library's matrix or of nested lists, with cells unchanged."""
    if is_frame(table):
        kinds = set(table.dtypes)
        is_plain = len(kinds) == 1 and isinstance(kinds.pop(), np.dtype)
        return table.to_numpy() if is_plain else cells_of_frame(table)
    if hasattr(table, "toarray"):
        table = table.toarray()
    if isinstance(table, np.generic):
        return vectors.filled((), table)
    if isinstance(table, np.ndarray) or (_is_foreign_array(table) and not hasattr(table, "isna")):
        return np.asarray(unmasked(table))
    if hasattr(table, "tolist"):
        table = items_of(table) if hasattr(table, "isna") else table.tolist()
    if isinstance(table, list | tuple) and _holds_arrays(table):
        if any(is_series(part) and not is_unlabelled(part.index) for part in table):
            raise ExactMDPError("give the Series as a DataFrame, or .to_numpy() to go by position")
        parts = [as_array(part) for part in table]
        if len({part.shape for part in parts}) == 1:
            return _stacked(parts)
    try:
        return np.array(table, dtype=object)
    except ValueError:
        raise ExactMDPError("the rows of a matrix must all have the same length") from None


def _holds_arrays(items: Sequence[Any]) -> bool:
    """Among the items, or within lists of them."""
    for _ in range(_MOST_AXES):
        kinds = {*map(type, items)}
        if any(hasattr(kind, "shape") and not issubclass(kind, np.generic) for kind in kinds):
            return True
        if not any(issubclass(kind, list | tuple) for kind in kinds):
            break
        items = [cell for row in items if isinstance(row, list | tuple) for cell in row]
    return False


def _stacked(parts: list[Vector]) -> Vector:
    """In one type only if that changes no number."""
    if len({part.dtype for part in parts}) == 1 or all(
        part.dtype == np.float64 or _are_small_integers(part) for part in parts
    ):
        return np.array(parts)
    flat = (part.flat if part.dtype.kind == "f" else part.ravel().tolist() for part in parts)
    cells = vectors.vector(cell for own in flat for cell in own)
    return cells.reshape(len(parts), *parts[0].shape)


def _are_small_integers(part: Vector) -> bool:
    return part.dtype.kind in "iub" and bool(
        ((part > -_EXACT_IN_FLOATS) & (part < _EXACT_IN_FLOATS)).all()
    )
