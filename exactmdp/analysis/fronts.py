"""`pareto`: the trade-offs between several rewards."""

import math
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from flint import fmpq
lazy import sympy

from exactmdp.algebra.extended import Number
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.criteria.base import Criterion
from exactmdp.errors import ExactMDPError, NotApplicableError, counted, listed, quoted
from exactmdp.model.definition import Definition
from exactmdp.model.display import Facade
from exactmdp.model.mdp import MDP, any_definition_of
from exactmdp.model.parameters import one_or_many
from exactmdp.model.policies import Schedule, shown_policy
from exactmdp.problem import Problem
from exactmdp.progress import time_limit as limited
from exactmdp.solvers.programs import Measure
from exactmdp.tradeoffs.constrained import measure_of
from exactmdp.tradeoffs.fronts import front_of
from exactmdp.typing import Action, Expr, Goal, MappingLike, State

OWN_QUANTITY = "value"
"""Names what a criterion measures by itself, such as the probability of reaching its targets."""


@dataclass(frozen=True, eq=False)
class TradeOffs:
    problem: Problem
    signs: Mapping[str, int]
    values: list[tuple[fmpq, ...]]
    """For each vertex, in ascending order."""
    policies: list[Schedule]
    neighbours: list[tuple[int, int]]
    notes: tuple[str, ...]

    def rates(self, first: int, second: int) -> list[Number]:
        """The change in each later reward for a unit of the first, along an edge."""
        unit, *changes = map(operator.sub, self.values[second], self.values[first])
        return [change / unit if unit else math.nan for change in changes]


@dataclass(frozen=True)
class Vertex:
    """A corner of a `ParetoFront`.

    Examples
    --------
    >>> import exactmdp as em
    >>> rows = [("s", "rest", "s", 1, 1, 0), ("s", "work", "s", 1, 3, 4)]
    >>> model = em.MDP.from_rows(rows, reward_names=["pay", "effort"], start="s")
    >>> em.pareto(model, em.Average(), {"pay": "max", "effort": "min"}).vertices[1]
    Vertex(values={'pay': 3, 'effort': 4}, policy={'s': 'work'})
    """

    values: Mapping[str, Expr]
    """Each reward from the start, by name."""
    policy: Mapping[State, Action]
    """A deterministic policy that has them; with a finite horizon, a `StepPolicy`."""


class ParetoFront(Facade[TradeOffs]):
    """The trade-offs that no policy improves on, as `pareto` returns them.

    The points between neighbouring vertices belong to it too; random policies reach them.

    Examples
    --------
    >>> import exactmdp as em
    >>> rows = [("s", "rest", "s", 1, 1, 0), ("s", "work", "s", 1, 3, 4)]
    >>> model = em.MDP.from_rows(rows, reward_names=["pay", "effort"], start="s")
    >>> em.pareto(model, em.Average(), {"pay": "max", "effort": "min"}).edges
    {(0, 1): {'effort': 2}}
    """

    @cached_property
    def vertices(self) -> list[Vertex]:
        """In ascending order of the first reward, and then of the next."""
        record = self._record
        return [
            Vertex(
                {name: to_sympy(value, {}) for name, value in zip(record.signs, values)},
                shown_policy(record.problem.model, policy),
            )
            for values, policy in zip(record.values, record.policies)
        ]

    @property
    def edges(self) -> dict[tuple[int, int], dict[str, sympy.Expr]]:
        """By the places of two neighbours: each other reward's change for a unit of the first.

        It is `nan` along an edge on which the first reward does not change.
        """
        record, names = self._record, list(self._record.signs)[1:]
        return {
            pair: {name: to_sympy(rate, {}) for name, rate in zip(names, record.rates(*pair))}
            for pair in record.neighbours
        }

    @property
    def rates(self) -> list[sympy.Expr]:
        """With two rewards: along each edge, the second's change for a unit of the first."""
        if len(self._record.signs) > 2:
            raise NotApplicableError("with more than two rewards, read .edges")
        return [rate for own in self.edges.values() for rate in own.values()]

    @property
    def notes(self) -> tuple[str, ...]:
        """Whatever qualifies the answer."""
        return self._record.notes

    def __repr__(self) -> str:
        count = counted(len(self._record.values), "vertex", "vertices")
        return f"<ParetoFront of {', '.join(self._record.signs)}: {count}>"


def pareto(
    model: MDP,
    criterion: Criterion,
    goals: MappingLike[Goal] | Iterable[str] | None = None,
    *,
    time_limit: float | None = None,
) -> ParetoFront:
    """Find the exact front of trade-offs between two or more rewards, from the model's start.

    Parameters
    ----------
    model : MDP
        With named rewards, a start, and no free parameters.
    criterion : Criterion
        Any but `Blackwell`. With targets, rewards count until one is reached.
    goals : mapping or iterable, optional
        `"max"` or `"min"` for each reward or linear combination; or only their names. By default
        all the model's rewards, with their own goals. Under `Reach` and `TimeTo`, and with
        terminal rewards, one of them is `"value"`, the criterion's own quantity.
    time_limit : float, optional
        In seconds.

    Returns
    -------
    ParetoFront

    See Also
    --------
    solve : With `subject_to`, the policy for any point of the front.
    compare, plot.front

    Examples
    --------
    >>> import exactmdp as em
    >>> rows = [("s", "rest", "s", 1, 1, 0), ("s", "work", "s", 1, 3, 4)]
    >>> model = em.MDP.from_rows(rows, reward_names=["pay", "effort"], start="s")
    >>> front = em.pareto(model, em.Discounted("1/2"), {"pay": "max", "effort": "min"})
    >>> [vertex.values for vertex in front.vertices]
    [{'pay': 2, 'effort': 0}, {'pay': 6, 'effort': 8}]
    """
    with limited(time_limit):
        problem = Problem.to_solve(model, criterion)
        measures = _measures(any_definition_of(model), problem, goals)
        program = problem.criterion.occupation_program(list(measures.values()))
        front, signs = front_of(program), {name: own.sign for name, own in measures.items()}
    values = [tuple(map(operator.mul, own.values, signs.values())) for own in front.corners]
    order = sorted(range(len(values)), key=values.__getitem__)
    places = {old: new for new, old in enumerate(order)}
    pairs = ((places[a], places[b]) for a, b in front.neighbours)
    return ParetoFront(
        TradeOffs(
            problem,
            signs,
            [values[old] for old in order],
            [program.schedule(program.weights_of(front.corners[old].choices)) for old in order],
            sorted((min(pair), max(pair)) for pair in pairs),
            (*problem.model.notes_apart_from_rewards, *program.notes),
        )
    )


def _measures(model: Definition, problem: Problem, goals: Any) -> dict[str, Measure]:
    criterion, has_own = problem.criterion, not problem.criterion.needs_rewards
    if goals is None:
        goals = [*[OWN_QUANTITY] * has_own, *model.all_rewards]
    measures: dict[str, Measure] = {}
    for name, goal in (
        goals if isinstance(goals, Mapping) else dict.fromkeys(one_or_many(goals))
    ).items():
        if goal not in ("max", "min", None):
            raise ExactMDPError(f"the goal of {name} must be 'max' or 'min', not {quoted(goal)}")
        is_own = has_own and name == OWN_QUANTITY and not any(m.is_own for m in measures.values())
        own = model if is_own else model.with_reward(name)
        usual = problem.direction if is_own else -1 if own.is_cost else 1
        measures[str(name)] = measure_of(
            own, criterion, usual if goal is None else 1 if goal == "max" else -1, is_own
        )
    if len(measures) < 2:
        raise ExactMDPError(
            f"a front needs two or more rewards; the model has {listed(model.all_rewards)}"
        )
    if has_own and OWN_QUANTITY not in measures:
        raise ExactMDPError(
            f"give {OWN_QUANTITY!r} a goal too, which stands for the {criterion.describe()}"
        )
    return measures
