"""Questions about one state's value as a function of one or two parameters."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, Literal

from flint import fmpq
lazy import sympy

from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.extended import BySign, Value, extended_at
from exactmdp.algebra.rationals import sign
from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.real.limits import compare_extended
from exactmdp.algebra.scalars import (
    Point,
    RationalFunction,
    Scalar,
    denominator,
    derivative,
    numerator,
    value_at,
)
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.symbolic import (
    extended_to_sympy,
    symbol,
    to_condition,
    to_sympy,
)
from exactmdp.analysis.answers import Answer
from exactmdp.errors import ExactMDPError, quoted, unknown_name
from exactmdp.parametric import monotone_arcs
from exactmdp.parametric.one_parameter import segments
from exactmdp.parametric.regions import Cell, Inequalities, Interval
from exactmdp.parametric.time_limits import within_limit
from exactmdp.progress import checkpoint
from exactmdp.typing import Expr, NumberLike, Parameter, Symbol


@dataclass(frozen=True)
class Extremum:
    """The least or greatest value of a `Curve`.

    Examples
    --------
    >>> import exactmdp as em
    >>> gain = em.solve(em.examples.repair(p_e="p"), em.Average()).curve("good")
    >>> gain.maximum()
    Extremum(value=3, at=0, attained=False)
    """

    value: Expr
    """The infimum or supremum."""
    at: Expr
    """The parameter's value there."""
    attained: bool
    """False if the value is only approached, as the parameter tends to `at`."""


@dataclass(frozen=True)
class Monotonicity:
    """Whether a `Curve` only rises or only falls in one parameter, with witnesses.

    Examples
    --------
    >>> import exactmdp as em
    >>> gain = em.solve(em.examples.repair(p_e="p"), em.Average()).curve("good")
    >>> gain.monotonicity().falls
    ({p: 1/4}, {p: 2/5})
    """

    monotone: bool | None
    """`None` if it could be neither proved nor refuted."""
    direction: Literal["increasing", "decreasing", "constant"] | None
    """Where it is proved. A rise or a fall need not be strict."""
    rises: tuple[Mapping[Symbol, Expr], ...] | None
    """Two points, apart only in the parameter, with a larger value at the second."""
    falls: tuple[Mapping[Symbol, Expr], ...] | None
    """Likewise, with a smaller value at the second."""


def _number(given: Any, what: str) -> fmpq:
    value = read_scalar(given, {})
    if not isinstance(value, fmpq):
        raise ExactMDPError(f"{what} must be a fraction or a decimal, not {quoted(given)}")
    return value


class Curve:
    """One state's value as a function of one or two parameters, as `Result.curve` gives it.

    Examples
    --------
    >>> import exactmdp as em
    >>> gain = em.solve(em.examples.repair(p_e="p"), em.Average()).curve("good")
    >>> gain.monotonicity().direction
    'decreasing'
    """

    def __init__(self, answer: Answer, state: int, quantity: str) -> None:
        problem, partition = answer.problem, answer.partition
        if len(problem.names) not in (1, 2):
            raise ExactMDPError(
                "these questions need one or two free parameters; set the others with .at()"
            )
        if not partition.complete:
            raise ExactMDPError("these questions need pieces that cover the whole domain")
        self._problem, self._partition = problem, partition
        self._state, self._quantity = state, quantity
        self._symbols = problem.model.symbols

    def _value(self, cell: Cell) -> Value:
        value: Value = cell.outcome.quantity(self._quantity)[self._state]
        return value

    @cached_property
    def _arcs(self) -> list[monotone_arcs.Arc]:
        if len(self._problem.names) != 1:
            raise ExactMDPError(
                "this question needs a single free parameter; set the other with .at()"
            )
        pieces = [
            (interval, self._value(cell))
            for cell in self._partition.cells
            for interval in (
                [cell.region]
                if isinstance(cell.region, Interval)
                else segments(self._problem.domain, self._problem.names[0])
            )
        ]
        return list(monotone_arcs.resolved(pieces))

    def at_least(self, threshold: NumberLike) -> sympy.Basic:
        """Find where the value is at least a threshold.

        Parameters
        ----------
        threshold : NumberLike
            A number.

        Returns
        -------
        sympy.Basic
            A set for one parameter, and a condition for two.

        Examples
        --------
        >>> import exactmdp as em
        >>> gain = em.solve(em.examples.repair(p_e="p"), em.Average()).curve("good")
        >>> gain.at_least(2)
        Interval.Lopen(0, -1/12 + sqrt(7)/12)
        """
        return self._compared(_number(threshold, "the threshold"), 1)

    def at_most(self, threshold: NumberLike) -> sympy.Basic:
        """Find where the value is at most a threshold.

        Parameters
        ----------
        threshold : NumberLike
            A number.

        Returns
        -------
        sympy.Basic
            A set for one parameter, and a condition for two.

        Examples
        --------
        >>> import exactmdp as em
        >>> gain = em.solve(em.examples.repair(p_e="p"), em.Average()).curve("good")
        >>> gain.at_most(2)
        Interval.Ropen(-1/12 + sqrt(7)/12, 1)
        """
        return self._compared(_number(threshold, "the threshold"), -1)

    def _compared(self, threshold: fmpq, direction: int) -> Any:
        with within_limit(self._problem, None):
            if len(self._problem.names) == 1:
                found = monotone_arcs.where_not_below(self._arcs, threshold, direction)
                return sympy.Union(*[part.to_set() for part in found], evaluate=len(found) < 2)
            cells, domain = self._partition.cells, self._problem.domain
            values = [self._value(cell) for cell in cells]
            enough = [self._enough(value, threshold, direction) for value in values]
            if not self._is_continuous:
                regions = (cell.region.condition(self._symbols, brief=False) for cell in cells)
                return sympy.Or(*map(sympy.And, regions, enough))
            # Each formula belongs to a policy, so the optimum is the best of them everywhere.
            one_suffices = direction == self._problem.direction
            gaps = [(v - threshold) * direction for v in values if isinstance(v, Scalar)]
            if (
                domain.is_convex
                and len(gaps) == len(values)
                and all(
                    (any if one_suffices else all)(value_at(gap, point) >= 0 for gap in gaps)
                    for point in domain.cell_samples(self._problem.names, map(numerator, gaps))
                )
            ):
                return sympy.true
            return (sympy.Or if one_suffices else sympy.And)(*enough)

    def _enough(self, value: Value, threshold: fmpq, direction: int) -> Any:
        if isinstance(value, float):
            return sympy.true if value * direction > 0 else sympy.false
        if isinstance(value, BySign):
            rate = to_sympy(value.rate * direction, self._symbols)
            return (rate > 0) | (
                sympy.Eq(rate, 0) & self._enough(value.finite, threshold, direction)
            )
        assert not isinstance(value, Analytic)
        domain, gap = self._problem.domain, (value - threshold) * direction
        if isinstance(gap, RationalFunction) and domain.is_convex:
            # A value has no pole in the domain, so its denominator has one sign there.
            bottom = denominator(gap)
            gap = (
                gap
                * bottom
                * sign(value_at(bottom, next(domain.cell_samples(self._problem.names))))
            )
        if domain.sign_of(gap) < 0:
            return sympy.false
        return to_condition(domain.simplified(Constraint(gap, ">=")), self._symbols)

    @property
    def _is_continuous(self) -> bool:
        partition = self._partition
        steady = self._problem.criterion.is_continuous or self._quantity in partition.on_boundaries
        return steady or (
            partition.is_whole and not isinstance(self._value(partition.cells[0]), BySign)
        )

    def minimum(self, low: NumberLike | None = None, high: NumberLike | None = None) -> Extremum:
        """Find the least value, for one parameter.

        Parameters
        ----------
        low, high : NumberLike, optional
            Look only between these, inclusive; by default over the whole domain.

        Returns
        -------
        Extremum

        Examples
        --------
        >>> import exactmdp as em
        >>> gain = em.solve(em.examples.repair(p_e="p"), em.Average()).curve("good")
        >>> gain.minimum("1/10", "1/5")
        Extremum(value=65/42, at=1/5, attained=True)
        """
        return self._extremum(low, high, -1)

    def maximum(self, low: NumberLike | None = None, high: NumberLike | None = None) -> Extremum:
        """Find the greatest value, for one parameter.

        Parameters
        ----------
        low, high : NumberLike, optional
            Look only between these, inclusive; by default over the whole domain.

        Returns
        -------
        Extremum

        Examples
        --------
        >>> import exactmdp as em
        >>> gain = em.solve(em.examples.repair(p_e="p"), em.Average()).curve("good")
        >>> gain.maximum("1/10", "1/5")
        Extremum(value=25/11, at=1/10, attained=True)
        """
        return self._extremum(low, high, 1)

    def _extremum(self, low: Any, high: Any, direction: int) -> Extremum:
        first, last = (
            None if end is None else _number(end, "an end of the interval") for end in (low, high)
        )
        window = Interval(self._problem.names[0], first, last, True, True)
        with within_limit(self._problem, None):
            arcs = [
                (part, v)
                for whole, v in self._arcs
                if (part := monotone_arcs.intersection(whole, window))
            ]
            if not arcs:
                raise ExactMDPError("the interval holds no point of the domain")
            knot, attained = monotone_arcs.extreme(monotone_arcs.knots(arcs), direction)
        at = knot.inner if attained else knot.at
        return Extremum(
            extended_to_sympy(knot.value),
            -knot.side * sympy.oo if at is None else extended_to_sympy(at),
            attained,
        )

    def monotonicity(self, parameter: Parameter = None) -> Monotonicity:
        """Decide whether the value is monotone in one parameter, at every value of the other.

        Parameters
        ----------
        parameter : str or sympy.Symbol, optional
            Needed if there are two.

        Returns
        -------
        Monotonicity

        Examples
        --------
        >>> import exactmdp as em
        >>> dry = em.solve(em.examples.weather("a", "b"), em.Average()).curve("dry")
        >>> dry.monotonicity("b").direction
        'increasing'
        """
        names = self._problem.names
        if parameter is None and len(names) > 1:
            raise ExactMDPError(f"say in which parameter: {' or '.join(names)}")
        name = names[0] if parameter is None else str(parameter)
        if name not in names:
            raise ExactMDPError(unknown_name("parameter", name, names))
        with within_limit(self._problem, None):
            moves: dict[int, list[Mapping[str, Any]]] = {}
            if len(names) == 1:
                found = monotone_arcs.knots(self._arcs)
                pairs = {
                    direction: monotone_arcs.first_move(found, direction) for direction in (1, -1)
                }
                moves = {d: [{name: x} for x in pair] for d, pair in pairs.items() if pair}
            else:
                moves = dict(self._moves(name))
        rises, falls = (self._shown(moves.get(direction)) for direction in (1, -1))
        if rises and falls:
            return Monotonicity(False, None, rises, falls)
        if len(names) > 1 and not (self._is_continuous and self._problem.domain.is_convex):
            return Monotonicity(None, None, rises, falls)
        return Monotonicity(
            True, "increasing" if rises else "decreasing" if falls else "constant", rises, falls
        )

    def _shown(self, points: list[Mapping[str, Any]] | None) -> Any:
        return points and tuple(
            {symbol(n, self._symbols): extended_to_sympy(x) for n, x in p.items()} for p in points
        )

    def _moves(self, name: str) -> Iterator[tuple[int, list[Mapping[str, Any]]]]:
        """A pair of points for each sign that the derivative takes on an open set."""
        domain, missing = self._problem.domain, {1, -1}
        for cell in self._partition.cells:
            value, region = self._value(cell), cell.region
            if not isinstance(value, RationalFunction) or not isinstance(region, Inequalities):
                continue
            slope = derivative(value, name)
            walls = [c.value for part in region.alternatives for c in part.essential]
            cuts: list[Scalar] = [*walls, numerator(slope)]
            for point in domain.cell_samples(self._problem.names, cuts):
                direction = sign(value_at(slope, point))
                if direction in missing and any(
                    part.surrounds(point) for part in region.alternatives
                ):
                    missing.remove(direction)
                    yield direction, self._pair(cell, point, name, direction)

    def _pair(self, cell: Cell, point: Point, name: str, direction: int) -> list[Mapping[str, Any]]:
        value = self._value(cell)
        for step in count(1):
            checkpoint()
            # The point itself may lie on an excluded curve, so later tries step off it.
            shift = fmpq(int(step > 8), 3**step)
            near = {other: x + shift for other, x in point.items()}
            pair = [near | {name: near[name] + fmpq(side, 2**step)} for side in (-1, 1)]
            if all(self._problem.domain.contains(p) and cell.region.contains(p) for p in pair):
                before, after = (extended_at(value, p) for p in pair)
                assert isinstance(before, fmpq) and isinstance(after, fmpq)
                if compare_extended(after, before) == direction:
                    break
        return [*pair]
