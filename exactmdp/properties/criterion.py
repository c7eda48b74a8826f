"""A property as a criterion whose only value is the property's result.

That way a property of a parametric model is split into pieces like any other optimum.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from exactmdp.algebra.analytic import notes_on
from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import vectors
from exactmdp.arrays.deferred import exactly
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.criteria.base import Criterion
from exactmdp.errors import ExactMDPError, located
from exactmdp.markov.intervals import is_interval
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import substituted_vector
from exactmdp.model.parameters import Values
from exactmdp.model.rewards import Reward
from exactmdp.properties.evaluation import Evaluator
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.statespace.layout import Keys
from exactmdp.statespace.scope import Names, Scope
from exactmdp.statespace.syntax import (
    Budget,
    Conditional,
    Expression,
    Filter,
    Name,
    PathFormula,
    Property,
    Query,
    where,
)
from exactmdp.statespace.terms import as_scalars


@dataclass(frozen=True, eq=False)
class _Checked(Outcome):
    notes: tuple[str, ...] = ()
    """What the filters print and printall have listed."""


@dataclass(frozen=True, eq=False)
class PropertyCriterion(Criterion):
    asked: Property
    names: Names
    keys: Keys
    rewards: Mapping[Expression, Vector]
    constants: tuple[Scalar, ...]
    """The values of those that stand in the property itself."""
    is_one_optimum: bool
    """Whether it is a single query with no bound and no parameter of its own."""
    values: tuple[Values, ...] = ()

    takes_durations = True

    @classmethod
    def of(
        cls,
        asked: Property,
        names: Names,
        keys: Keys,
        find_reward: Callable[[str | int | None], Reward],
        transitions: Sparse,
    ) -> PropertyCriterion:
        inside, declared = names.program.inside(asked.expression), names.program.constants
        queries = [item for item in inside if isinstance(item, Query)]
        rewards: dict[Expression, Vector] = {}
        for item in rewarded(inside):
            wanted = item.reward
            if isinstance(wanted, Expression):
                wanted = int(Scope(names).value(wanted, "int").p)
            with located(where(item.line)):
                rewards[item] = _vector(item, find_reward(wanted), transitions)
        used = [declared[e.name] for e in inside if isinstance(e, Name) and e.name in declared]
        doubles = (
            Scope(names).constant(constant) for constant in used if constant.type == "double"
        )
        constants = tuple(as_scalars(term.constant)[0] for term in doubles)
        plain = (
            len(queries) == 1 and not parameters_in(constants) and _is_continuous(asked.expression)
        )
        return cls(asked, names, keys, rewards, constants, plain)

    def describe(self, noun: str = "reward") -> str:
        return self.asked.text

    def optimise(self, model: Definition, search: Search) -> Outcome:
        top = self.asked.expression
        evaluator = Evaluator(
            top, model, self.names, self.keys, self.rewards, self.values, search.order
        )
        result = evaluator.at_initial_state(top)
        return _Checked(
            vectors.vector([result]),
            margins=tuple(evaluator.checker.margins),
            notes=tuple(evaluator.notes),
        )

    def notes(self, model: Definition, outcomes: Sequence[Outcome]) -> Iterator[str]:
        yield from notes_on(outcomes[0].values)
        yield from outcomes[0].notes if isinstance(outcomes[0], _Checked) else ()

    @property
    def is_continuous(self) -> bool:  # type: ignore[override]
        return self.is_one_optimum

    def scalars(self) -> list[Scalar]:
        amounts = (vectors.formulas(vector) for vector in self.rewards.values())
        return [*self.constants, *(amount for own in amounts for amount in own)]

    def substituted(self, values: Values) -> PropertyCriterion:
        rewards = {query: substituted_vector(own, values) for query, own in self.rewards.items()}
        constants = tuple(substituted_vector(vectors.vector(self.constants), values))
        return replace(self, rewards=rewards, constants=constants, values=(*self.values, values))


def rewarded(items: Iterable[Expression]) -> Iterator[Query | Budget]:
    for item in items:
        if isinstance(item, Budget) or (isinstance(item, Query) and item.letter == "R"):
            yield item


def _vector(user: Query | Budget, reward: Reward, transitions: Sparse) -> Vector:
    """By choice; but for an instantaneous reward by state, and for a budget by branch."""
    if any(map(is_interval, vectors.formulas(reward.by_choice))):
        raise ExactMDPError("with intervals, R takes no reward that depends on the next state")
    if isinstance(user, Budget):
        return np.asarray(exactly(reward.spread(transitions)))
    if not isinstance(path := user.parts[0], PathFormula) or path.operator != "I":
        return reward.by_choice
    if (by_state := reward.by_time if reward.by_state is None else reward.by_state) is None:
        raise ExactMDPError("I=k needs the state rewards of a PRISM, JANI or DRN model")
    return by_state


def _is_continuous(top: Expression) -> bool:
    """A total reward can jump, and so can whatever is compared with a bound."""
    while isinstance(top, Filter) and top.operator in ("min", "max", "avg", "sum", "state"):
        top = top.parts[0]
    if not isinstance(top, Query) or top.relation is not None:
        return False
    if isinstance(path := top.parts[0], Conditional):
        return False
    return not isinstance(path, PathFormula) or (path.operator, path.window) != ("C", None)
