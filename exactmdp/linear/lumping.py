"""Merging the unknowns of x = b + Q x that must be equal by symmetry.

A partition is lumpable if the members of each block have the same b, and the same total of Q into
every block (Kemeny and Snell, Finite Markov Chains, section 6.3). Hashes modulo a prime propose the
blocks. They are then confirmed in exact arithmetic.
"""

from dataclasses import dataclass

import numpy as np
from flint import fmpq

from exactmdp.algebra.scalars import Scalar, names_in, value_at
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.progress import checkpoint

MOST_ROUNDS = 400
_PRIME = 2**31 - 1
_WORTHWHILE = 0.8


@dataclass(frozen=True)
class Lumped:
    matrix: Sparse
    constants: Vector
    blocks: Indices


def lumped(
    matrix: Sparse, constants: Vector, max_rounds: int = MOST_ROUNDS, guess: Indices | None = None
) -> Lumped | None:
    """A smaller system and each unknown's place in it, or `None` if little would be gained.

    A `guess` at the blocks spares the rounds that would tell them apart, and any gain then counts.
    """
    try:
        weights, colours = _residues(matrix.entries), _residues(constants)
    except ZeroDivisionError, ValueError:  # the prime or the sample point meets a denominator
        return None
    if guess is not None:
        colours = indexing.hashed([colours, guess]).view(np.uint64)
    most = matrix.height * _WORTHWHILE if guess is None else matrix.height - 1
    blocks = _propose(matrix, weights, colours, max_rounds, most)
    if blocks is None:
        return None
    leaders = np.unique(blocks, return_index=True)[1]
    merged = into_blocks(matrix, blocks, len(leaders))
    copy = merged.take(leaders[blocks])
    same = (
        np.array_equal(copy.starts, merged.starts)
        and np.array_equal(copy.columns, merged.columns)
        and copy.entries.tolist() == merged.entries.tolist()
        and constants[leaders[blocks]].tolist() == constants.tolist()
    )
    return Lumped(merged.take(leaders), constants[leaders], blocks) if same else None


def _residues(values: Vector) -> Indices:
    """Each value modulo the prime, at a fixed point: sums of residues are residues of sums."""
    table, codes = vectors.distinct(values)
    point = {
        name: fmpq(int.from_bytes(name.encode()) * 48_271 % 999_983 + 1009)
        for name in names_in(table)
    }

    def residue(value: Scalar) -> int:
        number = value_at(value, point)
        return int(number.p % _PRIME) * pow(int(number.q % _PRIME), -1, _PRIME) % _PRIME

    return np.fromiter(map(residue, table), dtype=np.uint64, count=len(table))[codes]


def _propose(
    matrix: Sparse, weights: Indices, colours: Indices, max_rounds: int, most: float
) -> Indices | None:
    """Refine by what each unknown sends to each colour, until no colour splits."""
    # Residues are split in halves so that a row's products add up within 64 bits.
    prime, half = np.uint64(_PRIME), np.uint64(16)
    high, low = matrix.to_scipy(weights >> half), matrix.to_scipy(weights & np.uint64(0xFFFF))
    count = 0
    for done in range(max_rounds):
        checkpoint("merging equivalent states, round", done)
        colours = indexing.scrambled(colours)
        shades = colours % prime
        sent = (((high @ shades % prime) << half) + low @ shades % prime) % prime
        colours = colours + sent
        if done % 4 == 3 or done < 3:
            previous, count = count, int(np.count_nonzero(np.diff(np.sort(colours)))) + 1
            if count > most:
                return None
            if count == previous:
                return np.asarray(np.unique(colours, return_inverse=True)[1])
    return None


def into_blocks(matrix: Sparse, blocks: Indices, count: int) -> Sparse:
    """Each row's total into each block, in order of the blocks."""
    keys = matrix.rows * count + blocks[matrix.columns]
    order = np.argsort(keys)
    keys = keys[order]
    first = indexing.run_starts(keys)[:-1]
    totals = np.add.reduceat(matrix.entries[order], first) if len(first) else matrix.entries
    rows, columns = np.divmod(keys[first], count)
    starts = indexing.starts_of(np.bincount(rows, minlength=matrix.height))
    return Sparse(starts, columns, totals, count)
