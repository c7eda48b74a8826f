"""The types of exactmdp's arguments and results, for annotations.

Arguments are typed as loosely as they are read, so that a `dict[str, float]` or a numpy array needs
no cast. Exact results are sympy objects.
"""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol, SupportsFloat

lazy import sympy

__all__ = [
    *("Action", "ArrayLike", "Assumptions", "Goal", "Json", "MappingLike", "NumberLike"),
    *("Parameter", "ParameterValues", "PathLike", "PolicyLike", "Quantity", "RewardsLike"),
    *("StartLike", "State", "States", "Counting", "GridLike", "Nature", "RangesLike"),
]


# A dataclass looks up the types of its fields, which would load sympy. An alias waits.
type Expr = sympy.Expr
type Symbol = sympy.Symbol
type ImmutableMatrix = sympy.ImmutableMatrix


class MappingLike[Item](Protocol):
    """A mapping with keys of any type, such as a dict."""

    def items(self) -> Iterable[tuple[Hashable, Item]]: ...


class ArrayLike(Protocol):
    """A list, a tuple, a numpy array, a sympy or scipy matrix, or a pandas object."""

    def __iter__(self) -> Iterator[object]: ...


class _Relation(Protocol):
    @property
    def is_Relational(self) -> bool: ...


type State = Hashable
"""Any hashable value. States read from a file are text."""
type Action = Hashable
"""Any hashable value. Actions read from a file are text."""
type States = State | Iterable[State]
"""A state or a label, a collection of them, or a mask of `True` and `False`."""
type NumberLike = str | SupportsFloat
"""An int, a float, a `Fraction`, a `Decimal`, a sympy expression, or text such as `"1 - p"`."""
type Parameter = Hashable
"""A parameter's name, or its sympy symbol."""
type ParameterValues = MappingLike[NumberLike | ArrayLike]
"""A number or a formula for each of some parameters; in a model, also a list by step."""
type GridLike = MappingLike[NumberLike | Iterable[NumberLike]] | Iterable[MappingLike[NumberLike]]
"""Some values for each parameter, to be crossed; or a list of points, or a DataFrame of them."""
type RangesLike = MappingLike[ArrayLike]
"""The lower and the upper end for each of some parameters."""
type Assumptions = str | _Relation | Iterable[str | _Relation]
"""One or more inequalities, as text such as `"0 < p < 1/3"` or in sympy."""
type StartLike = State | MappingLike[NumberLike] | ArrayLike
"""A state, or a probability for each."""
type RewardsLike = MappingLike[object] | ArrayLike
"""Rewards by state, by state and action, or by state, action and next state."""
type Goal = Literal["max", "min"]
"""Whether to maximise or to minimise."""
type Nature = Literal["worst", "best"]
"""How probabilities are picked from their intervals: against the goal, or for it."""
type Counting = Literal["start", "end", "half"]
"""When a step's reward is counted: before its move, after it, or half and half."""
type Method = Literal["policy-iteration", "value-iteration", "q-iteration", "linear-program"]
"""How a problem is worked."""
type Coordinates = Literal["rows", "xy"]
"""Row and column from 0 at the top left of a grid; or x and y from 1 at the bottom left."""
type Quantity = Literal["values", "gain", "bias"]
"""Which of a result's numbers is meant."""
type PathLike = str | os.PathLike[str]
"""The path of a file."""
type Json = Mapping[str, object]
"""Plain data that `json.dumps` accepts."""


@dataclass(frozen=True, eq=False)
class Positions:
    """A policy array whose numbers are places in `model.all_actions`, as `argmax` gives them.

    Parameters
    ----------
    array : array_like
        A place for each state, or with a horizon a row of them for each step.

    Examples
    --------
    >>> import exactmdp as em
    >>> model = em.MDP({"s": {1: "s", 2: "s"}}, {"s": {2: 5}})
    >>> em.evaluate(model, em.Positions([1]), em.Average()).gain
    {'s': 5}
    """

    array: ArrayLike
    """As given."""


@dataclass(frozen=True, eq=False)
class Labels:
    """A policy array whose numbers are the actions themselves.

    Parameters
    ----------
    array : array_like
        An action for each state, or with a horizon a row of them for each step.

    Examples
    --------
    >>> import exactmdp as em
    >>> model = em.MDP({"s": {1: "s", 2: "s"}}, {"s": {2: 5}})
    >>> em.evaluate(model, em.Labels([1]), em.Average()).gain
    {'s': 0}
    """

    array: ArrayLike
    """As given."""


@dataclass(frozen=True)
class Between:
    """A probability that is known only to lie in an interval.

    Nature picks it afresh for each state, action and step, so that each row sums to 1. `solve` and
    `evaluate` take the worst case, or with `nature="best"` the best.

    Parameters
    ----------
    low, high : NumberLike
        The ends, which belong to the interval. They may hold parameters.

    See Also
    --------
    extremes : For a parameter that has one unknown value throughout.

    Examples
    --------
    >>> import exactmdp as em
    >>> shot = {"hit": em.Between("2/5", "9/10"), "miss": em.Between("1/2", "4/5")}
    >>> model = em.MDP({"aim": {"shoot": shot}}, terminal=["hit", "miss"])
    >>> em.solve(model, em.Reach("hit"), nature="best").values["aim"]
    1/2
    """

    low: NumberLike
    """As given."""
    high: NumberLike
    """As given."""


type PolicyLike = MappingLike[object] | ArrayLike | Labels | Positions | str | None
"""An action or a distribution over actions for each state; see `exactmdp.evaluate`."""
