"""Linear systems in floating point, whose solutions only ever propose."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from exactmdp.arrays.types import Floats
from exactmdp.linear.certain_steps import follow_certain_steps

_TRACE = 1e-300
_SINGULAR = 1e200


def floating_lu(system: Any, pivoting: float = 0.01) -> Callable[[Floats], Floats] | None:
    """A solver from the sparse LU of a matrix like I - Q; `None` if it is singular in floats."""
    from scipy.sparse import identity
    from scipy.sparse.linalg import splu

    # A probability near 1 can round a diagonal entry away, and SuperLU then reads out of bounds.
    system = system + identity(system.shape[0], format="csr") * _TRACE
    # A full row would fill the factors, as a full column does not.
    widths = np.diff(system.indptr)
    turned = len(widths) > 100 and 2 * widths.max() > len(widths) > 10 * widths.mean()
    try:
        lu = splu(
            (system.T if turned else system).tocsc(),
            permc_spec="COLAMD",
            diag_pivot_thresh=pivoting,
            panel_size=1,
            relax=1,
        )
    except RuntimeError:
        return None
    return partial(lu.solve, trans="T" if turned else "N")


def solve_floating(matrix: Any, constants: Floats) -> Floats | None:
    """Roughly the x with x = constants + matrix · x, for a scipy matrix in compressed rows."""
    from scipy.sparse import csr_array, identity

    size = len(constants)
    single = np.flatnonzero(np.diff(matrix.indptr) == 1)
    single = single[matrix.data[matrix.indptr[single]] == 1]
    places, offsets = np.arange(size), np.zeros(size)
    if paths := follow_certain_steps(matrix.indptr, matrix.indices, single, constants[single]):
        kept, places, offsets = paths
        rows = matrix[kept]
        constants = constants[kept] + rows @ offsets
        parts = rows.data, places[rows.indices], rows.indptr
        matrix = csr_array(parts, shape=(len(constants), len(constants)))
        matrix.sum_duplicates()
    # On such a matrix, diagonal pivots keep small values accurate beside large ones.
    solve = floating_lu(identity(len(constants), format="csr") - matrix, pivoting=0)
    if solve is None or not (np.abs(solution := solve(constants)) < _SINGULAR).all():
        return None
    return np.asarray(solution[places] + offsets)
