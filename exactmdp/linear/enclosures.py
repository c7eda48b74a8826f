"""Proved enclosures of the solution of x = b + Q x, and of a chain's gain, from residuals.

Floats propose a solution. Its residual is enclosed in ball arithmetic, and bounds the error by one
of the two theorems below. For more precision the residual is found in FLINT's balls, and the error
is enclosed in the same way, as it solves the same system with the residual for b. A poor proposal
makes a wide enclosure, never a wrong one.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, arb_mat

from exactmdp.arrays import graphs, vectors
from exactmdp.arrays.balls import EPS, TINY, BallMatrix, Balls, quietly
from exactmdp.arrays.deferred import recipe_for
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.recipes import (
    ALL,
    EXACT,
    FLOAT,
    Places,
    Recipe,
    ball_product,
    enclosed_unreduced,
    row_sums,
)
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Floats, Mask, Vector
from exactmdp.linear.floating import FloatingSolver
from exactmdp.progress import checkpoint

_LARGEST_BALL_LU = 600
_LEAST_GAIN = 2.0**-4
"""A step of refinement must shrink the error by this factor, or floats cannot lead the way."""


class BallSystem:
    """A square matrix Q for which I - Q is invertible."""

    def __init__(self, matrix: Sparse) -> None:
        self.matrix, self.entries = matrix, recipe_for(matrix.entries)
        self._arbs: tuple[int, Vector] = 0, vectors.filled(0)

    def __reduce__(self) -> tuple[Any, ...]:
        return BallSystem, (self.matrix,)

    @cached_property
    def _balls(self) -> BallMatrix:
        matrix = self.matrix
        return BallMatrix(matrix.starts, matrix.columns, self.entries.at(ALL, FLOAT), matrix.width)

    @cached_property
    def solver(self) -> FloatingSolver:
        return FloatingSolver(self.matrix.to_scipy(self._balls.mid.data))

    def dot(self, values: Any, bits: int) -> Any:
        if bits == FLOAT:
            return ball_product(self._balls, values, self.matrix.row_sum)
        return row_sums(self.matrix.starts, self.arbs(bits) * values[self.matrix.columns], arb(0))

    def arbs(self, bits: int) -> Vector:
        if self._arbs[0] < bits:
            self._arbs = bits, self.entries.at(ALL, bits)
        return self._arbs[1]

    @quietly
    def enclose(self, constants: Balls) -> Balls:
        """The solution, for any b within the balls.

        Theorem. Let r = b + Q y - y for some y, and let w > 0 satisfy |r| + |Q| w < w. Then the
        solution x has |x - y| ≤ w.

        Proof. |Q| w < w makes the spectral radius of |Q| less than 1, so x - y = Σ Qⁿ r, and
        |x - y| ≤ Σ |Q|ⁿ |r| ≤ Σ |Q|ⁿ (w - |Q| w) = w.

        The states that can reach no b other than 0 are a system of their own, whose only solution
        is 0. There y = w = 0, and the theorem is applied to the rest.
        """
        matrix = self.matrix
        support = graphs.reachable(matrix.columns, matrix.rows, constants.live)
        proposal = Balls.exactly(np.where(support, self.solver.solve(constants.mid), 0))
        residual = (constants + self.dot(proposal, FLOAT) - proposal).magnitude
        bound = self._propose_bound(residual, support)
        # Balls around 0 stand for every vector up to that size, so this encloses |r| + |Q| w.
        zero = np.zeros(len(bound))
        image = Balls(zero, residual) + self._balls.dot(Balls(zero, bound))
        if not ((bound > 0) & (image.magnitude < bound))[support].all():
            return Balls.unknown(len(bound))
        return Balls(proposal.mid, bound)

    def _propose_bound(self, residual: Floats, support: Mask) -> Floats:
        """A w for the theorem, with room for the rounding in its own test."""
        terms = self._balls.longest_row + 8
        sides = np.where(support, residual + 64 * terms * TINY, 0)
        if not self.solver.is_iterative:
            sides += 16 * terms * EPS * np.abs(self.solver.solve(sides))
        else:
            sides[support] = sides.max()
        tolerance = 0.05 / np.sqrt(len(sides))
        return np.where(support, 1.25 * self.solver.solve(sides, tolerance), 0)


class _Refined(Recipe):
    """Unknowns that are enclosed by iterative refinement, or else solved for exactly."""

    _scratch = ("_balls", "_finest")

    def __init__(
        self, size: int, system: BallSystem, constants: Recipe, solve: Callable[[], OverDenominator]
    ) -> None:
        super().__init__(size, system.entries, constants)
        self._system, self._constants, self._solve = system, constants, solve
        self.length += system.matrix.height * system.entries.length

    @abstractmethod
    def _enclose(self, constants: Balls) -> Balls:
        """The unknowns for these constants. The first `size` must be enclosed."""

    @abstractmethod
    def _residual(self, constants: Vector, unknowns: Vector, bits: int) -> Vector:
        """The constants whose unknowns are the errors of these."""

    def _without_floats(self, constants: Vector, bits: int) -> Vector:
        return Balls.unknown(self.size).to_arbs()

    @cached_property
    def unreduced(self) -> OverDenominator:
        return self._solve()

    @cached_property
    def _balls(self) -> Balls:
        return self._enclose(self._constants.at(ALL, FLOAT))

    @cached_property
    def _finest(self) -> dict[int, Vector]:
        return {}

    def _compute(self, places: Places, bits: int) -> Any:
        if bits == FLOAT and np.isfinite(self._balls.radius).all():
            return self._balls[: self.size][places]
        if bits == EXACT or "unreduced" in vars(self):
            return enclosed_unreduced(self.unreduced, places, bits)
        if bits == FLOAT:
            return Balls.unknown(self.size)[places]
        if bits > max(self._finest, default=0):
            self._finest = {bits: self._refined(bits)}
        (finest,) = self._finest.values()
        return finest[: self.size][places]

    def _refined(self, bits: int) -> Vector:
        constants = self._constants.at(ALL, bits)
        if not np.isfinite(self._balls.radius).all():
            return self._without_floats(constants, bits)
        balls: Vector = next(iter(self._finest.values())) if self._finest else self._balls.to_arbs()
        size = arb(float(self._balls.magnitude[: self.size].max()))
        error = max(map(arb.rad, balls[: self.size].tolist()))
        while True:
            checkpoint("refining to bits:", bits)
            centres = vectors.vector(map(arb.mid, balls.tolist()))
            # A power of two brings the residual into the range of floats.
            mantissa, exponent = error.man_exp()
            unit = arb(2) ** (exponent + mantissa.bit_length()) if mantissa else arb(1)
            residual = self._residual(constants, centres, bits) / unit
            errors = self._enclose(Balls.of_arbs(residual))
            if not np.isfinite(errors.radius).all():
                return balls
            balls = np.asarray(centres + errors.to_arbs() * unit)
            before, error = error, (unit * float(errors.radius[: self.size].max())).mid()
            if not size * arb(2) ** -bits < error < before * _LEAST_GAIN:
                return balls


class Unknowns(_Refined):
    """The x with x = constants + Q x."""

    def __init__(
        self, system: BallSystem, constants: Recipe, solve: Callable[[], OverDenominator]
    ) -> None:
        super().__init__(constants.size, system, constants, solve)

    def _enclose(self, constants: Balls) -> Balls:
        return self._system.enclose(constants)

    def _residual(self, constants: Vector, unknowns: Vector, bits: int) -> Vector:
        result: Vector = constants + self._system.dot(unknowns, bits) - unknowns
        return result

    def _without_floats(self, constants: Vector, bits: int) -> Vector:
        """FLINT's own enclosure, from a dense LU. It pays only where exact entries are long."""
        matrix, size = self._system.matrix, self.size
        if size <= _LARGEST_BALL_LU and self.length > 200 * size:
            table = vectors.filled((size, size), arb(0))
            np.fill_diagonal(table, arb(1))
            np.subtract.at(table, (matrix.rows, matrix.columns), self._system.arbs(bits))
            sides = arb_mat(size, 1, constants.tolist())
            return vectors.vector(arb_mat(table.tolist()).solve(sides, nonstop=True).entries())
        return super()._without_floats(constants, bits)


class Gain(_Refined):
    """The stationary mean of some rewards in an irreducible chain, as a vector of one entry.

    Theorem (Odoni, Operations Research 17, 1969). For any g and h, let ρ = r + P h - h - g. Then
    the gain lies between g + min ρ and g + max ρ.

    Proof. The stationary distribution has π P = π, so π ρ = π r - g, and π ρ is a mean of the ρ.

    The unknowns are g and then h. They are proposed from `returns`, the system of the chain until
    it next enters the state `home`.
    """

    def __init__(
        self,
        chain: BallSystem,
        returns: BallSystem,
        home: int,
        rewards: Recipe,
        solve: Callable[[], OverDenominator],
    ) -> None:
        super().__init__(1, chain, rewards, solve)
        self._returns, self._home = returns, home

    @cached_property
    def _times(self) -> Floats:
        return self._returns.solver.solve(np.ones(self._constants.size))

    def _proposal(self, rewards: Floats) -> Floats:
        totals = self._returns.solver.solve(rewards)
        gain = totals[self._home] / self._times[self._home]
        return np.append(gain, totals - gain * self._times)

    @quietly
    def _enclose(self, constants: Balls) -> Balls:
        def residual(unknowns: Floats) -> Balls:
            gain, relative = Balls.exactly(unknowns[:1]), Balls.exactly(unknowns[1:])
            ahead: Balls = self._system.dot(relative, FLOAT)
            return constants + ahead - relative - gain

        unknowns = self._proposal(constants.mid)
        unknowns += self._proposal(residual(unknowns).mid)  # the totals above nearly cancel
        radius = np.zeros(len(unknowns))
        radius[0] = residual(unknowns).magnitude.max()
        return Balls(unknowns, radius)

    def _residual(self, constants: Vector, unknowns: Vector, bits: int) -> Vector:
        gain, relative = unknowns[0], unknowns[1:]
        result: Vector = constants + self._system.dot(relative, bits) - relative - gain
        return result
