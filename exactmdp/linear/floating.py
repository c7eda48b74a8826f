"""Linear systems in floating point, whose solutions only ever propose."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
lazy from scipy.linalg import LinAlgWarning, lu_factor, lu_solve
lazy from scipy.sparse import csr_array, identity
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.sparse.linalg import splu

from exactmdp.arrays import indexing
from exactmdp.arrays.types import Floats
from exactmdp.linear.certain_steps import follow_certain_steps
from exactmdp.progress import checkpoint

_TRACE = 1e-300
_SINGULAR = 1e200
_LARGEST_DENSE, _SMALLEST_ITERATED, _LARGEST_FILLED = 96, 400, 20_000
_MOST_ITERATIONS = 500


def floating_lu(system: Any, pivoting: float = 0.01) -> Callable[[Floats], Floats] | None:
    """A solver from the LU of a scipy matrix like I - Q; `None` if it is singular in floats."""
    if 8 * system.nnz > system.shape[0] ** 2:
        return _dense_lu(system.toarray())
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


def _dense_lu(system: Floats) -> Callable[[Floats], Floats]:
    # The transpose of I - Q is dominated by its diagonal, which LAPACK then pivots on.
    with warnings.catch_warnings(action="ignore", category=LinAlgWarning):
        factors = lu_factor(system.T, overwrite_a=True, check_finite=False)
    return partial(lu_solve, factors, trans=1, check_finite=False)


def _mixes_quickly(matrix: Any) -> bool:
    """Whether the graph is like a random one, where an LU fills in but iteration converges fast.

    In such a graph the states within k steps of one multiply with k, and most lie on cycles.
    """
    size = matrix.shape[0]
    near, growth = np.linspace(0, size - 1, 7, dtype=np.intp)[1:-1], 2.0
    for _ in range(24):
        if len(near) > min(size // 2, 4000):
            break
        ahead = matrix.indices[indexing.gather(matrix.indptr, near)[0]]
        further = indexing.sorted_distinct(np.concatenate([near, ahead]))
        near, growth = further, len(further) / len(near)
        if growth < 1.2:
            return False
    if 8 * matrix.nnz > size**2:
        return True
    return bool(2 * np.bincount(connected_components(matrix, connection="strong")[1]).max() > size)


def _bicgstab(matrix: Any, constants: Floats, tolerance: float) -> tuple[Floats, bool]:
    """A solution of x = b + Q x, and whether it converged (van der Vorst, SIAM J. Sci. Comput. 13).

    scipy's takes its inner products from BLAS, whose threads make it 20 times slower on busy cores.
    """
    inner, scale = partial(np.einsum, "i,i"), np.abs(constants).max() or 1
    residual, x = constants / scale, np.zeros(len(constants))
    # The usual shadow, the first residual, breaks down on sparse sides.
    shadow = np.random.default_rng(0).random(len(x))
    direction, rho, goal = (
        residual,
        inner(shadow, residual),
        tolerance**2 * inner(residual, residual),
    )
    for _ in range(_MOST_ITERATIONS):
        checkpoint()
        if not inner(residual, residual) > goal:
            break
        image = direction - matrix @ direction
        alpha = rho / inner(shadow, image)
        x += alpha * direction
        if not inner(residual := residual - alpha * image, residual) > goal:
            break
        turned = residual - matrix @ residual
        omega = inner(turned, residual) / inner(turned, turned)
        x += omega * residual
        residual -= omega * turned
        previous, rho = rho, inner(shadow, residual)
        direction = residual + rho / previous * alpha / omega * (direction - omega * image)
    return x * scale, bool(inner(residual, residual) <= goal)


class FloatingSolver:
    """Roughly solves x = b + Q x, for a scipy matrix Q in compressed rows and any number of b."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix
        self._lu: Callable[[Floats], Floats] | None = None
        self.is_iterative = matrix.shape[0] >= _SMALLEST_ITERATED and _mixes_quickly(matrix)
        """If so, small unknowns are only as accurate as the largest."""
        if not self.is_iterative:
            self._factor()

    def _factor(self) -> None:
        size, self.is_iterative = self._matrix.shape[0], False
        if 0 < size <= _LARGEST_DENSE:
            self._lu = _dense_lu(np.eye(size) - self._matrix.toarray())
        else:  # on such a matrix, diagonal pivots keep small values accurate beside large ones
            self._lu = floating_lu(identity(size, format="csr") - self._matrix, pivoting=0)

    def solve(self, constants: Floats, tolerance: float = 1e-15) -> Floats:
        """The solution has `nan` where the system is singular in floats."""
        with np.errstate(all="ignore"):
            if self.is_iterative:
                solution, converged = _bicgstab(self._matrix, constants, tolerance)
                if converged or len(constants) > _LARGEST_FILLED:
                    return solution
                self._factor()
            return np.full(len(constants), np.nan) if self._lu is None else self._lu(constants)


def solve_floating(matrix: Any, constants: Floats) -> Floats | None:
    """Roughly the x with x = constants + matrix · x, for a scipy matrix in compressed rows."""
    size = len(constants)
    single = np.flatnonzero(np.diff(matrix.indptr) == 1)
    single = single[matrix.data[matrix.indptr[single]] == 1]
    places, offsets = np.arange(size), np.zeros(size)
    targets = matrix.indices[matrix.indptr[single]]
    if paths := follow_certain_steps(size, single, targets, constants[single]):
        kept, places, offsets = paths
        rows = matrix[kept]
        constants = constants[kept] + rows @ offsets
        parts = rows.data, places[rows.indices], rows.indptr
        matrix = csr_array(parts, shape=(len(constants), len(constants)))
        matrix.sum_duplicates()
    if not (np.abs(solution := FloatingSolver(matrix).solve(constants)) < _SINGULAR).all():
        return None
    return np.asarray(solution[places] + offsets)
