"""Linear systems in floating point, whose solutions only ever propose."""

from __future__ import annotations

from typing import Any

import numpy as np

from exactmdp.algebra import arrays, graphs
from exactmdp.algebra.arrays import Floats
from exactmdp.algebra.linear.shortcuts import WORTHWHILE

_TRACE = 1e-300


def floating_lu(system: Any) -> Any:
    """scipy's sparse LU of a matrix like I - Q, or `None` if it is singular in floats."""
    from scipy.sparse import identity
    from scipy.sparse.linalg import splu

    # A probability near 1 can round a diagonal entry away, and SuperLU then reads out of bounds.
    system = system + identity(system.shape[0], format="csr") * _TRACE
    try:
        return splu(
            system.tocsc(), permc_spec="COLAMD", diag_pivot_thresh=0.01, panel_size=1, relax=1
        )
    except RuntimeError:
        return None


def solve_floating(matrix: Any, constants: Floats) -> Floats | None:
    """Roughly the x with x = constants + matrix · x, for a scipy matrix in compressed rows."""
    from scipy.sparse import csr_array, identity

    size = len(constants)
    single = np.flatnonzero(np.diff(matrix.indptr) == 1)
    single = single[matrix.data[matrix.indptr[single]] == 1]
    places, offsets = np.arange(size), np.zeros(size)
    if len(single) >= WORTHWHILE * size:
        targets = matrix.indices[matrix.indptr[single]]
        if (paths := graphs.paths_to_ends(size, single, targets, constants[single])) is None:
            return None
        kept = ~arrays.marked(size, single)
        places, offsets, rows = (kept.cumsum() - 1)[paths[0]], paths[1], matrix[kept]
        constants = constants[kept] + rows @ offsets
        parts = rows.data, places[rows.indices], rows.indptr
        matrix = csr_array(parts, shape=(len(constants), len(constants)))
        matrix.sum_duplicates()
    lu = floating_lu(identity(len(constants), format="csr") - matrix)
    if lu is None or not np.isfinite(solution := lu.solve(constants)).all():
        return None
    return np.asarray(solution[places] + offsets)
