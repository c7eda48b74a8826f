"""numpy and pandas containers, unpacked so that each number still stands for what it did.

A float32 that prints as 0.1 means 1/10, but pandas and numpy readily widen it to a float64 that
does not. pandas objects are known by their documented attributes, so pandas is never imported.
"""

from typing import Any

import numpy as np

from exactmdp.arrays import vectors
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, quoted

_EXACT_IN_FLOATS = 2**53


def is_frame(table: object) -> bool:
    return all(hasattr(table, name) for name in ("index", "columns", "itertuples"))


def is_series(column: object) -> bool:
    return hasattr(column, "iloc") and hasattr(column, "index") and not is_frame(column)


def is_unlabelled(index: Any) -> bool:
    return list(index) == list(range(len(index)))


def items_of(column: Any) -> list[Any]:
    """`list(column)`, but with no float widened."""
    if isinstance(column, np.ndarray) or not _is_column(column):
        return list(column)
    array = np.asarray(column)
    return list(array if array.dtype.type in (np.float16, np.float32) else column.tolist())


def _is_column(given: object) -> bool:
    return getattr(given, "ndim", 0) == 1 and hasattr(given, "tolist")


def as_positional(given: Any) -> Any:
    """One of pandas's own arrays, such as `Series.values` of text, as numpy's."""
    return np.asarray(given) if _is_column(given) else given


def by_label(given: Any) -> Any:
    """A Series as a dict. Anything else as it is."""
    if not is_series(given):
        return given
    for label in given.index[given.index.duplicated()]:
        raise ExactMDPError(f"the Series has the label {quoted(label)} twice; keep one")
    return dict(zip(given.index, items_of(given)))


def as_array(table: Any) -> Any:
    """A numpy array of any library's matrix or of nested lists, with cells unchanged."""
    if is_frame(table):
        cells = (cell for _, column in table.items() for cell in items_of(column))
        return vectors.vector(cells).reshape(table.shape, order="F")
    if hasattr(table, "toarray"):
        table = table.toarray()
    if isinstance(table, np.ndarray):
        return np.asarray(table)
    if isinstance(table, np.generic):
        return vectors.filled((), table)
    if _is_column(table):
        table = items_of(table)
    elif hasattr(table, "tolist"):
        if hasattr(table, "dtype"):  # a tensor
            return np.asarray(table)
        table = table.tolist()
    if isinstance(table, list | tuple) and any(map(_holds_cells, {*map(type, table)})):
        parts = [as_array(part) for part in table]
        if len({part.shape for part in parts}) == 1:
            return _stacked(parts)
    try:
        return np.array(table, dtype=object)
    except ValueError:
        raise ExactMDPError("the rows of a matrix must all have the same length") from None


def _holds_cells(kind: type) -> bool:
    return issubclass(kind, list | tuple) or (
        hasattr(kind, "shape") and not issubclass(kind, np.generic)
    )


def _stacked(parts: list[Vector]) -> Vector:
    """In one type only if that changes no number."""
    kinds = {part.dtype for part in parts if not _are_small_integers(part)}
    if len(kinds) < 2 and kinds <= {(whole := np.array(parts)).dtype}:
        return whole
    cells = vectors.vector(cell for part in parts for cell in part.flat)
    return cells.reshape(len(parts), *parts[0].shape)


def _are_small_integers(part: Vector) -> bool:
    return part.dtype.kind in "iub" and bool(
        ((part > -_EXACT_IN_FLOATS) & (part < _EXACT_IN_FLOATS)).all()
    )
