"""Exact solution of a large sparse system by iterative refinement.

One floating LU proposes a few bytes of every unknown at each step, and the residual is kept
exactly in integers. The fractions are recovered from the digits and checked in the equations, so
a poor LU can cost time but cannot give a wrong answer. (Wan, J. Symbolic Computation 41, 2006.)
"""

import math
from functools import reduce
from typing import Any

import numpy as np
from flint import fmpq, fmpz, fmpz_poly

from exactmdp.algebra.rationals import ONE, common_multiple
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.errors import TooLargeError
from exactmdp.linear.floating import floating_lu
from exactmdp.linear.lumping import into_blocks
from exactmdp.linear.reconstruction import denominator_of
from exactmdp.progress import checkpoint

_MOST_MISSED_FACTORS = 16
MAX_DIGIT_BYTES = 6_000_000_000


class _DivergedError(Exception):
    """The floating solve is too inaccurate for this many bits a step."""


def solve_by_lifting(matrix: Sparse, constants: Vector) -> tuple[Vector, Scalar] | None:
    """Numerators and a denominator, or `None` where floats are too coarse to lead the way."""
    system = _IntegerSystem(matrix)
    if system.lu is None:
        return None
    solved = []
    for column in constants.T:
        found = _solve_column(system, column)
        if found is None:
            return None
        solved.append(found)
    common = reduce(fmpz.lcm, (denominator for _, denominator in solved))
    table = np.array([tops * fmpq(common // bottom) for tops, bottom in solved], dtype=object)
    return table.T, fmpq(common)


def _solve_column(system: _IntegerSystem, constants: Vector) -> tuple[Vector, fmpz] | None:
    scaled = constants * system.scales
    common = common_multiple(scaled.tolist())
    assert common is not None
    sides = vectors.vector(value.p * (common // value.q) for value in scaled.tolist())
    while system.step_bytes:
        try:
            with np.errstate(all="ignore"):
                numerators, denominator = _Expansion(system, sides).fractions()
            return numerators, denominator * common
        except _DivergedError:
            system.step_bytes -= 1
    return None


class _IntegerSystem:
    """I - Q with each row scaled to integers, and a floating LU of it."""

    def __init__(self, matrix: Sparse) -> None:
        size, diagonal = matrix.height, np.arange(matrix.height)
        entries = np.concatenate([matrix.entries, vectors.filled(size, -ONE)])
        rows, columns = np.append(matrix.rows, diagonal), np.append(matrix.columns, diagonal)
        merged = into_blocks(
            Sparse.from_triples(rows, columns, entries, (size, size)), diagonal, size
        )
        table, codes = vectors.distinct(merged.entries)
        tops = vectors.vector(-int(entry.p) for entry in table)[codes]
        bottoms = vectors.vector(int(entry.q) for entry in table)[codes]
        self.scales = np.lcm.reduceat(bottoms, merged.starts[:-1])
        self.exact = merged.with_entries(tops * (self.scales[merged.rows] // bottoms))
        self.norms = np.add.reduceat(abs(self.exact.entries), self.exact.starts[:-1])
        self.determinant_bits = sum(norm.bit_length() for norm in self.norms.tolist())
        balanced = (self.exact.entries / np.maximum(self.norms, 1)[self.exact.rows]).astype(float)
        self.lu = floating_lu(self.exact.to_scipy(balanced))
        self.step_bytes = 5
        self.machine = None
        if self.norms.max() < 2**52:
            # Products may wrap round, but the residual is small and so comes out right.
            self.machine = self.exact.to_scipy(self.exact.entries.astype(np.int64))
            self.norms = self.norms.astype(np.int64)

    def is_met(self, numerators: Vector, denominator: fmpz, sides: Vector) -> bool:
        """A few rows at a time, as their products are several times the size of the solution."""
        return all(
            (self.exact.take(rows).dot(numerators) == sides[rows] * denominator).all()
            for rows in np.array_split(np.arange(len(sides)), len(sides) // 256 + 1)
        )

    def step(self, residual: Vector, bits: int, carried: Any) -> tuple[Vector, Vector]:
        """The next digit of every unknown, and the new residual."""
        target = (residual / self.norms).astype(float) * 2.0**bits
        if carried is not None:
            target += (carried / self.norms).astype(float)
        assert self.lu is not None
        proposal = np.rint(self.lu(target))
        if not np.abs(proposal).max() < 2.0**58:
            raise _DivergedError
        digits = proposal.astype(np.int64)
        used = (
            self.exact.dot(digits.astype(object)) if self.machine is None else self.machine @ digits
        )
        residual = (residual << bits) - used + (0 if carried is None else carried)
        if (abs(residual) >> 9 > self.norms).any():
            raise _DivergedError
        return digits, residual


class _Expansion:
    """The solution in base 256**step_bytes, extended as far as is asked for."""

    def __init__(self, system: _IntegerSystem, sides: Vector) -> None:
        self.system, self.sides, self.step_bytes = system, sides, system.step_bytes
        self.bits = 8 * self.step_bytes
        self.digits: list[Vector] = []
        # A random mixture of the unknowns has nearly all of their common denominator.
        self.weights = np.random.default_rng(0).integers(1, 256, len(sides))
        self.mixture: list[int] = []
        kind = system.norms.dtype
        self.residual = np.zeros(len(sides), dtype=kind)
        # A long right-hand side enters one digit at a time, as in long division.
        for column in self._split(sides).astype(kind):
            self._step(column)
        self.whole_steps = len(self.digits)

    def _split(self, numbers: Vector) -> Vector:
        steps = max(number.bit_length() for number in numbers.tolist()) // self.bits + 1
        length = steps * self.step_bytes
        raw = b"".join(int(abs(number)).to_bytes(length, "little") for number in numbers.tolist())
        padded = np.zeros((len(numbers), steps, 8), dtype=np.uint8)
        padded[:, :, : self.step_bytes] = np.frombuffer(raw, np.uint8).reshape(
            -1, steps, self.step_bytes
        )
        result: Vector = padded.view("<i8")[:, ::-1, 0].T * np.where(numbers < 0, -1, 1)
        return result

    def _step(self, carried: Any = None) -> None:
        digits, self.residual = self.system.step(self.residual, self.bits, carried)
        self.digits.append(digits)
        self.mixture.append(
            (int((digits >> 30) @ self.weights) << 30) + int((digits & 2**30 - 1) @ self.weights)
        )

    def _extend(self, steps: int) -> None:
        if 8 * len(self.sides) * (self.whole_steps + steps) > MAX_DIGIT_BYTES:
            raise TooLargeError(
                f"the exact values of {len(self.sides):,} connected states have over "
                f"{len(self.digits) * self.bits // 7:,} digits each, too many to hold"
            )
        while len(self.digits) < self.whole_steps + steps:
            checkpoint("digits found:", len(self.digits) * self.bits * 3 // 10)
            self._step()

    def _assemble(self, unknowns: slice, steps: int) -> list[fmpz]:
        """The chosen unknowns times 2**(bits * steps), near enough."""
        table = np.array([digits[unknowns] for digits in self.digits[: self.whole_steps + steps]])
        count = table.shape[1]
        for place in range(len(table) - 1, 0, -1):
            table[place - 1] += table[place] >> self.bits
        low = np.ascontiguousarray(table[:0:-1].T).astype("<i8", copy=False).view(np.uint8)
        raw = low.reshape(count, -1, 8)[:, :, : self.step_bytes]
        return [
            fmpz(
                int.from_bytes(
                    part.tobytes() + top.to_bytes(8, "little", signed=True), "little", signed=True
                )
            )
            for part, top in zip(raw, table[0].tolist())
        ]

    def fractions(self) -> tuple[Vector, fmpz]:
        enough = (2 * self.system.determinant_bits + 256) // self.bits + 1
        steps = 192 // self.bits
        while True:
            self._extend(steps)
            found = self._recover(steps)
            if found is not None and self.system.is_met(*found, self.sides):
                return found
            if steps >= enough:
                raise _DivergedError
            steps = min(enough, math.ceil(steps * 1.3))

    def _recover(self, steps: int) -> tuple[Vector, fmpz] | None:
        """Numerators and their denominator, if there are digits enough."""
        denominator, digits = fmpz(1), self._joined(self.mixture[: self.whole_steps + steps])
        for attempt in range(_MOST_MISSED_FACTORS):
            own = denominator_of(digits, steps * self.bits)
            if own is None or (attempt and denominator % own == 0):
                break
            denominator = denominator.lcm(own)
            # With the denominator known, half of the digits give the numerators.
            short = min(steps, (denominator.bit_length() + 64) // self.bits + 1)
            found = self._numerators(denominator, short)
            if not isinstance(found, int):
                return found, denominator
            # A small factor cancelled in the mixture, and this unknown has it.
            digits = self._joined([int(d[found]) for d in self.digits[: self.whole_steps + steps]])
        return None

    def _joined(self, digits: list[int]) -> fmpz:
        return fmpz_poly(digits[::-1])(fmpz(1) << self.bits)

    def _numerators(self, denominator: fmpz, steps: int) -> Vector | int:
        precision = steps * self.bits
        half = fmpz(1) << (precision - 1)
        numerators: list[fmpz] = []
        for begin in range(0, len(self.sides), 512):
            checkpoint("recovering fraction", begin, len(self.sides))
            for digits in self._assemble(slice(begin, begin + 512), steps):
                scaled = digits * denominator
                nearest = (scaled + half) >> precision
                if (scaled - (nearest << precision)).bit_length() > precision - 32:
                    return len(numerators)
                numerators.append(nearest)
        return vectors.vector(numerators)
