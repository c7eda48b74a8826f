"""Along one parameter: ruling out, in floats, the choices that stay worse for longer than others.

Over a common denominator an advantage is a polynomial, which has the sign of its Bernstein
coefficients on an interval if they all agree. Only the values are put into that basis exactly. The
advantages are sums of those, and halving an interval takes means of them (de Casteljau).

Every step is a sum of products, so its rounding error is a small multiple of the same sum over
absolute values. That sum is carried along as `sizes`.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from flint import fmpq
lazy from scipy.sparse import csr_array

from exactmdp.algebra.rationals import ONE, sign
from exactmdp.algebra.real.bernstein import binomials
from exactmdp.algebra.real.order import InInterval
from exactmdp.algebra.real.roots import bernstein_integers
from exactmdp.algebra.scalars import dense_numerator, variable
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Floats, Indices, Mask, Vector
from exactmdp.markov.kernel import Kernel
from exactmdp.solvers.levels import Level
from exactmdp.solvers.outcomes import Margin

_FEWEST_CHOICES, _LOWEST_DEGREE, _HIGHEST_DEGREE, _WIDEST_ROW = 40, 16, 600, 1000
_MOST_HALVINGS, _WIDEST_FLOAT = 30, 1020
_ROUNDING, _UNDERFLOW = 1e-10, 1e-290
"""With degree n ≤ 600, each of two subdivisions rounds 4n times at most, and the sums before them
add under 10⁵ roundings: in all less than 2·10⁵ · 2⁻⁵³. All numbers start at no more than 1."""


class Screening(NamedTuple):
    worse: Mask
    margins: list[Margin]
    """They are 0 at the ends of the interval on which the marked choices are worse."""


class _Coefficients(NamedTuple):
    """A row for each polynomial."""

    values: Floats
    sizes: Floats

    def times(self, means: Floats) -> _Coefficients:
        # Row by row: BLAS would share the whole among threads, which are slow on busy cores.
        means = np.ascontiguousarray(means)
        return _Coefficients(*((rows[:, None] @ means)[:, 0] for rows in self))

    def signs(self) -> Indices:
        """0 where rounding leaves the sign open."""
        is_clear = np.abs(self.values) > self.sizes * _ROUNDING + _UNDERFLOW
        return np.asarray(np.sign(self.values) * is_clear)


def screened(
    level: Level, kernel: Kernel, choices: Indices, order: InInterval, direction: int
) -> Screening | None:
    """For a level over one denominator, whose offset is 0."""
    if len(choices) < _FEWEST_CHOICES:
        return None
    if (whole := _advantages(level, kernel, choices, order)) is None:
        return None
    orientation = direction * sign(order.measure(level.denominator))
    ((name, point),) = order.point.items()
    width, degree = order.high - order.low, whole.values.shape[1] - 1
    share = fmpq(((point - order.low) / width * 2**52).floor(), 2**52)
    worse, margins = np.ones(len(choices), dtype=bool), []
    for way, reach in (-1, share), (1, 1 - share):
        # Turned so that the first coefficient is at the point.
        part = whole.times(_first_part(degree, float(reach))[::-way, ::-1])
        # The interval is halved for as long as some sign at its middle differs from the point's.
        signs = part.times(_at_halves(degree)).signs()
        is_passed = (signs[:, :1] * signs[:, 1:] < 0).any(axis=0)
        halvings = int(np.append(is_passed, False).argmin())
        if halvings:
            part, reach = part.times(_first_half(degree, halvings)), reach / 2**halvings
        end = order.low + (share + way * reach) * width
        if (end - point) * way <= 0:
            return None
        worse &= (part.signs() == -orientation).all(axis=1)
        margins.append(Margin(variable(name) - end, ONE))
    return Screening(worse, margins)


def _advantages(
    level: Level, kernel: Kernel, choices: Indices, gap: InInterval
) -> _Coefficients | None:
    """Their numerators on the gap, up to a positive factor; `None` if that does not pay."""
    known = np.append(level.numerators, vectors.vector([level.denominator]))
    rows, count = kernel.transitions.take(choices).scaled(level.discount), len(choices)
    rewards = vectors.filled(count) if level.rewards is None else level.rewards[choices]
    weights = Sparse.from_triples(
        np.concatenate([rows.rows, np.arange(count), np.arange(count)]),
        np.concatenate([rows.columns, kernel.owners[choices], np.full(count, kernel.size)]),
        np.concatenate([rows.entries, vectors.filled(count, -ONE), rewards]),
        (count, len(known)),
    )
    own, added = _degree(known), _degree(weights.entries)
    is_suited = own >= _LOWEST_DEGREE and own + added <= _HIGHEST_DEGREE
    if not is_suited or np.diff(weights.starts).max() * (added + 1) > _WIDEST_ROW:
        return None
    bases, factors = _in_basis(known, int(own), gap), _in_basis(weights.entries, int(added), gap)
    values, sizes = np.zeros((2, count, int(own + added) + 1))
    for power, column in enumerate(factors.T):
        # The share of each pair of basis polynomials in the one that is their product.
        shares = _product_shares(int(own), int(added), power)
        terms = csr_array((column, weights.columns, weights.starts), (count, len(known)))
        values[:, power : power + len(shares)] += terms @ bases * shares
        terms.data = abs(column)
        sizes[:, power : power + len(shares)] += terms @ abs(bases) * shares
    return _Coefficients(values, sizes)


def _degree(polynomials: Vector) -> float:
    """The highest; infinite if any has a denominator."""
    formulas = vectors.formulas(polynomials)
    if not all(formula.denominator.is_one() for formula in formulas):
        return math.inf
    return max((int(formula.numerator.total_degree()) for formula in formulas), default=0)


def _in_basis(polynomials: Vector, degree: int, gap: InInterval) -> Floats:
    """A row of Bernstein coefficients for each, all scaled alike and rounded a few times."""
    table, codes = vectors.distinct(polynomials)
    exact = [bernstein_integers(dense_numerator(own), degree, gap.low, gap.high) for own in table]
    highest = max(tops.height_bits() - unit.bit_length() + 1 for tops, unit in exact)
    rows = np.zeros((len(exact), degree + 1))
    for row, (tops, unit) in zip(rows, exact):
        # What is cut off lies below the allowance for underflow.
        cut = max(tops.height_bits() - _WIDEST_FLOAT, 0)
        whole = [top >> cut for top in tops.coeffs()] if cut else tops.coeffs()
        row[degree + 1 - len(whole) :] = [*map(float, reversed(whole))]
        mantissa = (1 << unit.bit_length() - 1) / int(unit)
        row[:] = np.ldexp(row * mantissa, max(cut + 1 - unit.bit_length() - highest, -4000))
    return np.asarray(rows[codes] / binomials(degree))


def _product_shares(first: int, second: int, power: int) -> Floats:
    whole = binomials(first + second)[power : power + first + 1]
    return np.asarray(binomials(first) * binomials(second)[power] / whole)


@lru_cache(maxsize=64)
def _at_halves(degree: int) -> Floats:
    """Takes coefficients to the values at 0, and at 1/2, 1/4 and so on."""
    places = np.append(0, 0.5 ** np.arange(1, _MOST_HALVINGS + 1))
    powers = np.arange(degree + 1)[:, None]
    return np.asarray(binomials(degree)[:, None] * places**powers * (1 - places) ** powers[::-1])


@lru_cache(maxsize=16)
def _first_half(degree: int, halvings: int) -> Floats:
    return _first_part(degree, 0.5**halvings)


def _first_part(degree: int, share: float) -> Floats:
    """Takes coefficients on (0, 1) to those on (0, share). Its columns are binomial laws."""
    means = np.zeros((degree + 1, degree + 1))
    means[0, 0] = 1
    for k in range(degree):
        means[k + 1] = means[k] * (1 - share)
        means[k + 1, 1:] += means[k, :-1] * share
    return means.T
