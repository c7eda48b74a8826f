"""`extremes`: the least and the greatest value over ranges of the parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

lazy import sympy

from exactmdp.algebra.real.roots import Real
from exactmdp.algebra.text.symbolic import extended_to_sympy, real_to_sympy
from exactmdp.criteria.base import Criterion
from exactmdp.errors import ExactMDPError, listed, unknown_name
from exactmdp.model.display import Facade
from exactmdp.model.mdp import MDP, any_definition_of, model_of, with_free
from exactmdp.model.policies import shown_policy
from exactmdp.model.ranges import Range, Ranges, read_ranges
from exactmdp.parametric.boxes import chain_under, flattened, require_within_domain
from exactmdp.parametric.extreme_values import BoxSearch, Extreme
from exactmdp.parametric.stability import Stability, stability_on
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem
from exactmdp.progress import seconds_left
from exactmdp.progress import time_limit as limited
from exactmdp.typing import (
    Action,
    Expr,
    Goal,
    PolicyLike,
    RangesLike,
    State,
)

PART_SECONDS = 10
"""For each of: the policy's proof, the formulas, and each of the two searches."""


@dataclass(frozen=True, eq=False)
class Spread:
    problem: Problem
    ranges: Ranges
    lowest: Extreme
    highest: Extreme
    stability: Stability

    def whole_point(self, point: Mapping[str, Real]) -> dict[str, Real]:
        """Also with the parameters that play no part, at their lower ends."""
        return {name: point.get(name, own.low) for name, own in self.ranges.items()}

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [
            f"The {word} value was not found exactly: it is proved to lie in the enclosure given."
            for word, own in (("least", self.lowest), ("greatest", self.highest))
            if own.bound is not None
        ]
        if self.stability.holds is None:
            notes.append("No point was found at which the policy fails, but that was not proved.")
        return (*self.problem.model.notes, *notes)


@dataclass(frozen=True)
class BoxExtremum:
    """The least or greatest value over a box. sympy and `float` take it as its `value`.

    Examples
    --------
    >>> import exactmdp as em
    >>> ranges = {"p": ("1/10", "1/4")}
    >>> worst = em.extremes(em.examples.repair(p_e="p"), em.Average(), ranges).minimum
    >>> worst.value, worst.at, worst.exact
    (6/5, {'p': 1/4}, True)
    """

    value: Expr
    """The value at `at`: the true extreme if `exact`, and otherwise the furthest found."""
    at: Mapping[str, Expr]
    """A value for each parameter."""
    exact: bool
    """Whether `value` is proved to be the extreme."""
    enclosure: tuple[Expr, Expr]
    """Two numbers between which the extreme is proved to lie."""
    attained: bool
    """False if the value is only approached, as the parameters tend to `at`."""

    def _sympy_(self) -> sympy.Expr:
        if not self.exact:
            raise ExactMDPError("the extreme was not found exactly; read .enclosure")
        return self.value

    def __float__(self) -> float:
        return float(self.value)


class Extremes(Facade[Spread]):
    """What `extremes` returns.

    Examples
    --------
    >>> import exactmdp as em
    >>> found = em.extremes(em.examples.repair(p_e="p"), em.Average(), {"p": ("1/10", "1/2")})
    >>> found.stays_optimal, found.counterexample
    (False, {'p': 1/2})
    """

    def _point(self, point: Mapping[str, Real]) -> dict[str, sympy.Expr]:
        return {name: real_to_sympy(x) for name, x in self._record.whole_point(point).items()}

    def _extremum(self, own: Extreme, direction: int) -> BoxExtremum:
        value = extended_to_sympy(own.best.value)
        bound = value if own.bound is None else extended_to_sympy(own.bound)
        ends = (value, bound) if direction > 0 else (bound, value)
        return BoxExtremum(
            value, self._point(own.best.at), own.bound is None, ends, own.best.is_attained
        )

    @property
    def minimum(self) -> BoxExtremum:
        """The least value, and where it is reached."""
        return self._extremum(self._record.lowest, -1)

    @property
    def maximum(self) -> BoxExtremum:
        """The greatest value, and where it is reached."""
        return self._extremum(self._record.highest, 1)

    @property
    def policy(self) -> Mapping[State, Action]:
        """The given policy, or else one that is optimal near the centre of the box."""
        return shown_policy(self._record.problem.model, self._record.stability.policy)

    @property
    def stays_optimal(self) -> bool | None:
        """Whether `policy` is optimal in every state throughout the box; `None` if undecided."""
        return self._record.stability.holds

    @property
    def counterexample(self) -> dict[str, sympy.Expr] | None:
        """A point at which another policy is better in some state, if one was found."""
        witness = self._record.stability.witness
        return None if witness is None else self._point(witness)

    @property
    def notes(self) -> tuple[str, ...]:
        """Whatever qualifies the answer."""
        return self._record.notes

    def __repr__(self) -> str:
        return f"<Extremes: {self._record.problem.describe()}, over {listed(self._record.ranges)}>"


def extremes(
    model: MDP,
    criterion: Criterion,
    ranges: RangesLike | None = None,
    *,
    policy: PolicyLike = None,
    state: State = None,
    goal: Goal | None = None,
    time_limit: float | None = None,
) -> Extremes:
    """Find the least and the greatest value as the parameters move together within their ranges.

    Each is exact where the value is monotone or few parameters are left, and is otherwise enclosed.

    Parameters
    ----------
    model : MDP
        A parameter that has a value is freed if it has a range.
    criterion : Criterion
        As for `solve`.
    ranges : mapping, optional
        The two ends for each parameter, which belong to its range. By default the model's own.
    policy : PolicyLike, optional
        By default the value is the optimal one at each point.
    state : State, optional
        By default the model's start, or else its first state.
    goal : {"max", "min"}, optional
        As for `solve`.
    time_limit : float, optional
        In seconds. With more, an enclosure gets narrower.

    Returns
    -------
    Extremes

    See Also
    --------
    Between : For probabilities that may differ from state to state and from step to step.
    sensitivity : One parameter at a time.

    Examples
    --------
    >>> import exactmdp as em
    >>> ranges = {"a": ("1/10", "1/4"), "b": ("1/4", "1/2")}
    >>> found = em.extremes(em.examples.repair("a", "b"), em.Discounted("9/10"), ranges)
    >>> found.maximum.at, found.stays_optimal
    ({'a': 1/10, 'b': 1/4}, True)
    """
    definition, given = any_definition_of(model), read_ranges(ranges)
    definition.require_without_intervals("a search over ranges")
    with limited(time_limit):
        own = dict(definition.ranges) if ranges is None else given
        freed = model_of(any_definition_of(with_free(model, own)).seen_from(state), MDP)
        problem = Problem.to_solve_or_evaluate(freed, criterion, goal, policy)
        problem.require_field("extremes").require_rational("a search over ranges")
        own = _box(problem, own, given)
        require_within_domain(problem, own)
        flat, box = flattened(problem, own)
        seconds = PART_SECONDS if seconds_left() == math.inf else seconds_left() / 6
        with within_limit(problem, None):
            stability = stability_on(flat, box, seconds)
            if flat.policy is not None or stability.holds:
                flat = chain_under(flat, stability.policy)
            search = BoxSearch(flat, box, seconds)
            lowest, highest = search.extreme(-1), search.extreme(1)
    return Extremes(Spread(problem, own, lowest, highest, stability))


def _box(problem: Problem, ranges: Ranges, given: Ranges) -> dict[str, Range]:
    model = problem.model
    known = {*problem.names, *model.all_parameters, *model.usual}
    for name in given.keys() - known:
        raise ExactMDPError(unknown_name("parameter", name, sorted({*known, *model.fixed})))
    whole = {**{name: own for name, own in model.ranges.items() if name in problem.names}, **ranges}
    if missing := [name for name in problem.names if name not in whole]:
        raise ExactMDPError(f"give {listed(missing)} a range, or a value")
    if not whole:
        raise ExactMDPError("give ranges: in the file, with --range p=1/10:1/4, or as an argument")
    return whole
