"""Sums of modes as a book writes them: with powers, exponentials, cosines and sines."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import Any

from flint import arb, fmpq, fmpq_poly
lazy import sympy

from exactmdp.algebra import constants
from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.scalars import RationalFunction, Scalar, from_polynomial
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError
from exactmdp.linear.spectral import Mode, amplitudes, modes_of
lazy from exactmdp.algebra.text.root_sums import RootSum

type Convert = Callable[[Scalar], Any]


@dataclass(frozen=True, eq=False)
class _Setting:
    time: Scalar
    is_continuous: bool
    domain: Domain

    def sign(self, value: Scalar) -> int:
        """Throughout the domain, or 0 if it has none."""
        if constants.constants_in([value]) or isinstance(value, fmpq):
            return constants.known_sign(value) or 0
        return self.domain.sign_of(value)


@dataclass(frozen=True, eq=False)
class ClosedForm(Analytic):
    setting: _Setting
    terms: tuple[tuple[Mode, Vector], ...]
    """Each mode that is present, with its c[k][j]."""
    poles: tuple[Scalar, ...]
    """Where one of these is 0, eigenvalues meet, and the formula breaks down."""

    @property
    def is_number(self) -> bool:
        return False

    def ball(self, bits: int) -> arb:
        raise ExactMDPError("a formula has no decimals; give its time and parameters values")

    def expression(self, convert: Convert) -> Any:
        formula = sympy.Add(*starmap(_Term(self.setting, convert).of, self.terms))
        if not self.poles:
            return formula
        holds = sympy.And(*(sympy.Ne(convert(pole), 0) for pole in self.poles))
        return sympy.Piecewise((formula, holds), (sympy.nan, True))


def closed_forms(
    matrix: Sparse, start: Vector, time: Scalar, is_continuous: bool, domain: Domain
) -> Vector:
    """Mⁿ b or exp(M t) b, for a vector or a matrix b. An entry that is a scalar is given as one."""
    setting, modes = _Setting(time, is_continuous, domain), modes_of(matrix)
    steady, signs = (ZERO,) if is_continuous else (-ONE,), dict[Scalar, int]()

    def entry(column: Vector) -> Analytic | Scalar:
        terms, first = [], 0
        for mode in modes:
            if (own := column[first : (first := first + mode.size)]).any():
                terms.append((mode, own.reshape(mode.multiplicity, -1)))
        if all(mode.factor == steady for mode, _ in terms):
            return sum((_in_time(own[:, 0], time) for _, own in terms), ZERO)
        factors = dict.fromkeys(_denominators(vectors.formulas(column)))
        signs.update({own: setting.sign(own) for own in factors if own not in signs})
        poles = tuple(own for own in factors if not signs[own])
        if any(map(constants.is_number, poles)):
            raise ExactMDPError(
                "two eigenvalues are equal by an identity; write equal numbers alike"
            )
        return ClosedForm(setting, tuple(terms), poles)

    found = amplitudes(matrix, start, modes, is_continuous)
    return vectors.vector(map(entry, found.T)).reshape(start.shape)


def _denominators(formulas: list[RationalFunction]) -> Iterator[Scalar]:
    for formula in formulas:
        yield from (from_polynomial(factor) for factor, _ in poly.factored(formula.denominator)[1])


def _in_time(coefficients: Vector, time: Scalar) -> Scalar:
    return sum((own * time**power for power, own in enumerate(coefficients)), ZERO)


class _Term:
    """One mode in sympy."""

    def __init__(self, setting: _Setting, convert: Convert) -> None:
        self._setting, self._convert, self._time = setting, convert, convert(setting.time)

    def _growth(self, root: Any) -> Any:
        return sympy.exp(root * self._time) if self._setting.is_continuous else root**self._time

    def of(self, mode: Mode, coefficients: Vector) -> Any:
        convert, factor = self._convert, mode.factor
        if factor == (ZERO,) and not self._setting.is_continuous:
            steps = enumerate(coefficients[:, 0])
            return sympy.Add(*(convert(c) * sympy.KroneckerDelta(self._time, k) for k, c in steps))
        weights = [_in_time(column, self._setting.time) for column in coefficients.T]
        if len(factor) == 1:
            return convert(weights[0]) * self._growth(convert(-factor[0]))
        if len(factor) == 2:
            return self._pair(factor, weights)
        if order := self._order_of_unity(factor):
            turns = (
                2 * sympy.pi * k / order
                for k in range(1, order // 2 + 1)
                if math.gcd(k, order) == 1
            )
            return sympy.Add(
                *(
                    2 * convert(weight) * sympy.cos(turn * (self._time + power))
                    for turn in turns
                    for power, weight in enumerate(weights)
                )
            )
        return self._over_roots(factor, weights)

    def _pair(self, factor: tuple[Scalar, ...], weights: list[Scalar]) -> Any:
        """The roots are u ± √Δ, and their weights are even ± odd √Δ."""
        convert, centre = self._convert, -factor[1] / 2
        spread = centre * centre - factor[0]
        even, odd = convert(weights[0] + weights[1] * centre), convert(weights[1])
        if self._setting.sign(spread) >= 0:  # with a sign that varies, this holds for both
            root = sympy.sqrt(convert(spread))
            return sympy.Add(
                *(
                    (even + way * odd * root) * self._growth(convert(centre) + way * root)
                    for way in (1, -1)
                )
            )
        angle = height = sympy.sqrt(convert(-spread))
        size = convert(centre)
        if not self._setting.is_continuous:
            size = sympy.sqrt(convert(factor[0]))
            angle = sympy.acos(convert(centre) / size)
        phase = angle * self._time
        return self._growth(size) * (
            2 * even * sympy.cos(phase) - 2 * odd * height * sympy.sin(phase)
        )

    def _order_of_unity(self, factor: tuple[Scalar, ...]) -> int:
        """The k for which the roots are the primitive k-th roots of 1, as in a cycle; or 0."""
        whole = [own for own in factor if isinstance(own, fmpq) and own.q == 1]
        if self._setting.is_continuous or len(whole) < len(factor):
            return 0
        return int(fmpq_poly([*whole, 1]).numer().is_cyclotomic())

    def _over_roots(self, factor: tuple[Scalar, ...], weights: list[Scalar]) -> Any:
        given = [*map(self._convert, (*factor, *weights)), self._time]
        taken = {symbol.name for item in given for symbol in item.free_symbols}
        root = sympy.Symbol(
            next(name for n in range(len(taken) + 1) if (name := "z" + "_" * n) not in taken)
        )
        polynomial = sympy.PurePoly([1, *given[: len(factor)][::-1]], root)
        weight = sympy.Add(*(own * root**j for j, own in enumerate(given[len(factor) : -1])))

        return RootSum.new(polynomial, sympy.Lambda(root, weight * self._growth(root)))
