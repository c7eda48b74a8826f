"""A model's named rewards, and linear combinations of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from flint import fmpq

from exactmdp.algebra.rationals import ZERO, sign
from exactmdp.algebra.scalars import Scalar, derivative, names_in, value_at, variable
from exactmdp.algebra.text.inputs import Symbols, read_scalar, remember
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, listed, quoted, unknown_name
from exactmdp.model.distributions import checked_substitution


@dataclass(frozen=True, eq=False)
class Reward:
    """One way of rewarding a model's choices."""

    by_choice: Vector
    """The expected reward of each choice."""
    by_branch: Vector | None = None
    """The reward of each branch, where that depends on the branch taken."""
    by_state: Vector | None = None
    """The part that is earned for being in a state, where the source keeps it apart."""
    is_cost: bool = False

    @classmethod
    def of_branches(cls, transitions: Sparse, by_branch: Vector, is_cost: bool) -> Reward:
        return cls(transitions.row_sums(transitions.entries * by_branch), by_branch, None, is_cost)

    def mapped(self, change: Callable[[Vector], Vector]) -> Reward:
        """With the same entrywise change made to each of its vectors."""
        parts = (self.by_choice, self.by_branch, self.by_state)
        by_choice, by_branch, by_state = (None if x is None else change(x) for x in parts)
        assert by_choice is not None
        return Reward(by_choice, by_branch, by_state, self.is_cost)

    def spread(self, transitions: Sparse) -> Vector:
        """The reward of each branch."""
        return self.by_choice[transitions.rows] if self.by_branch is None else self.by_branch

    @property
    def scalars(self) -> list[Scalar]:
        return vectors.distinct(self.by_choice if self.by_branch is None else self.by_branch)[0]


def is_cost_by_name(name: str) -> bool:
    """Whether a reward is minimised when the user has not said."""
    return name.lower() in ("cost", "costs")


def combination(
    expression: Any,
    rewards: Mapping[str, Reward],
    transitions: Sparse,
    fixed: Mapping[str, Scalar],
    symbols: Symbols,
) -> Reward:
    """The reward of that name, or a linear combination. Its new symbols are added to `symbols`.

    A combination is a cost if making it smaller serves the goal of each of its terms, taking any
    parameters to lie between 0 and 1.
    """
    if isinstance(expression, str) and expression.strip() in rewards:
        return rewards[expression.strip()]
    weights = _weights(expression, rewards, symbols)
    halves = dict.fromkeys(names_in(weights.values()), fmpq(499, 997))
    is_cost = all(
        sign(value_at(weight, halves)) == (1 if rewards[name].is_cost else -1)
        for name, weight in weights.items()
    )
    terms = [
        rewards[name].mapped(partial(_scaled, checked_substitution(weight, fixed)))
        for name, weight in weights.items()
    ]
    return replace(reduce(partial(_sum, transitions), terms), is_cost=is_cost)


def _weights(expression: Any, rewards: Mapping[str, Reward], symbols: Symbols) -> dict[str, Scalar]:
    found: Symbols = {}
    total = read_scalar(expression, found)
    weights = {name: derivative(total, name) for name in names_in([total]) if name in rewards}
    rest = total - sum((weight * variable(name) for name, weight in weights.items()), ZERO)
    if not weights or (rest and not set(names_in([rest])) & set(rewards)):
        stray = next(iter(names_in([rest])), expression)
        raise ExactMDPError(f"each term needs a reward: {unknown_name('reward', stray, rewards)}")
    if rest or set(names_in(weights.values())) & set(rewards):
        raise ExactMDPError(
            f"{quoted(expression)} is not linear in {listed(weights)}; only sums of multiples of "
            "rewards can be optimised"
        )
    for name, symbol in found.items():
        if name not in rewards:
            remember(symbols, symbol)
    return weights


def _scaled(weight: Scalar, amounts: Vector) -> Vector:
    return vectors.mapped(lambda amount: amount * weight, amounts)


def _sum(transitions: Sparse, first: Reward, second: Reward) -> Reward:
    by_branch = by_state = None
    if first.by_branch is not None or second.by_branch is not None:
        by_branch = first.spread(transitions) + second.spread(transitions)
    if first.by_state is not None and second.by_state is not None:
        by_state = first.by_state + second.by_state
    return Reward(first.by_choice + second.by_choice, by_branch, by_state)
