"""Choices that take time, and how that reduces to steps of equal length.

A choice has the probabilities of its jump, and a mean duration τ. In continuous time the rates q
give τ = 1 / Σ q and P = q τ. With durations, τ is fixed (a semi-Markov model).
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.simplification import simplified
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.markov.kernel import Kernel


def jump_kernel(choice_starts: Indices, rates: Sparse) -> Kernel:
    """Without rewards. Every row must have a rate."""
    durations = _tidy(ONE / rates.row_sums(rates.entries))
    jumps = rates.with_entries(_tidy(rates.entries * durations[rates.rows]))
    return Kernel(choice_starts, jumps, vectors.filled(rates.height), durations=durations)


def _tidy(values: Vector) -> Vector:
    return values if vectors.is_numeric(values) else vectors.mapped(simplified, values)


def rates_of(kernel: Kernel) -> Sparse:
    """The probability of each branch, for each unit of time."""
    transitions = kernel.transitions
    return transitions.with_entries(_tidy(transitions.entries / kernel.times[transitions.rows]))


def with_idle_loops(rates: Sparse, owners: Indices) -> tuple[Sparse, Mask]:
    """A row whose rates are all 0 stays put, which a jump to itself at rate 1 stands for.

    Its first entry becomes that jump. Also gives the entries that did.
    """
    moving = vectors.marked(rates.height, rates.rows[vectors.nonzero(rates.entries)])
    loops = vectors.marked(len(rates.columns), rates.starts[:-1][~moving])
    columns = np.where(loops, owners[rates.rows], rates.columns)
    entries = np.where(loops, vectors.filled(1, ONE), rates.entries)
    return Sparse(rates.starts, columns, entries, rates.width), loops


def reweighted(weights: Sparse, factors: Vector) -> Sparse:
    """A random policy with each choice's weight multiplied by its factor, and then scaled."""
    if len(weights.columns) == weights.height:
        return weights
    scaled = weights.entries * factors[weights.columns]
    return weights.with_entries(scaled / weights.row_sums(scaled)[weights.rows])


def generator(kernel: Kernel) -> Sparse:
    """(P - I) / τ, with a row for each choice."""
    return _with_diagonal(kernel, ONE / kernel.times, 0)


def _with_diagonal(kernel: Kernel, speeds: Vector, shift: int) -> Sparse:
    """speeds · (P - I) + shift · I, with one entry on the diagonal unless that is 0."""
    jumps, choices = kernel.transitions, np.arange(kernel.choice_count)
    leaving = jumps.keeping(jumps.columns != kernel.owners[jumps.rows])
    entries = leaving.entries * speeds[leaving.rows]
    staying = shift - leaving.row_sums(entries)
    whole = Sparse.from_triples(
        np.concatenate([leaving.rows, choices]),
        np.concatenate([leaving.columns, kernel.owners]),
        np.concatenate([entries, staying]),
        (jumps.height, jumps.width),
    )
    return whole.keeping(vectors.nonzero(whole.entries))


@dataclass(frozen=True, eq=False)
class Uniformised:
    """A kernel of equal steps, with the same long-run behaviour as one whose choices take time.

    Each step lasts 1 / `rate`, with P' = I + (P - I) / (τ rate) and r' = r / (τ rate) (Puterman,
    Markov Decision Processes, sections 11.4 and 11.5). The bias is the same, and term n of the
    Laurent series is rate^n times as large.

    Where durations hold parameters, no rate is sure to be high enough, so it is 1. The diagonal may
    then be negative, which the algebra of formulas does not mind: they hold for every rate alike.
    """

    kernel: Kernel
    rate: fmpq = ONE

    @classmethod
    def of(cls, kernel: Kernel) -> Uniformised:
        if kernel.durations is None:
            return cls(kernel)
        exact, speeds, rate = kernel.exact, ONE / kernel.durations, ONE
        if not vectors.has_parameters(speeds):
            rate = fmpq(2) ** _exponent_above(speeds)
        speeds = speeds / rate
        steps = Kernel(
            kernel.choice_starts, _with_diagonal(exact, speeds, 1), exact.rewards * speeds
        )
        return cls(steps.deferred if kernel.is_deferred else steps, rate)

    def term(self, order: int, values: Vector) -> Vector:
        """A term of the original model's Laurent series, from that of the equal steps."""
        result: Vector = values if self.rate == 1 or not order else values * self.rate**-order
        return result


def _exponent_above(numbers: Vector) -> int:
    """Of a power of two that exceeds each of some positive numbers."""
    if vectors.is_numeric(numbers):
        largest = numbers.max()
        return int(largest.p.bit_length() - largest.q.bit_length() + 1)
    return max(-1000, math.frexp(vectors.floats(numbers).max() * 1.001)[1])


def scaled_rows(kernel: Kernel, factors: Vector, rewards: Vector) -> Kernel:
    """A kernel in which each choice discounts what follows by its own factor."""
    transitions = kernel.transitions
    scaled = transitions.with_entries(transitions.entries * factors[transitions.rows])
    return replace(kernel, transitions=scaled, rewards=rewards, branch_rewards=None, durations=None)
