"""A model's named rewards, and linear combinations of them."""

import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from exactmdp.algebra.constants import constants_in, is_number, parameters_in, sign_of
from exactmdp.algebra.rationals import ZERO, sign
from exactmdp.algebra.scalars import (
    RationalFunction,
    Scalar,
    derivative,
    variable,
)
from exactmdp.algebra.text.inputs import Symbols, read_scalar, remember
from exactmdp.algebra.text.printing import short_text
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, listed, quoted, unknown_name
from exactmdp.markov.kernel import Kernel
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
    by_time: Vector | None = None
    """What each choice earns for each unit of time. Its expected amount is part of the above."""

    @classmethod
    def of_branches(cls, transitions: Sparse, by_branch: Vector, is_cost: bool = False) -> Reward:
        return cls(transitions.row_sums(transitions.entries * by_branch), by_branch, None, is_cost)

    def over_time(self, kernel: Kernel, rates: Vector | None) -> Reward:
        """These lumps, and so much for each unit of time."""
        return self if rates is None else replace(self._plus(kernel, rates), by_time=rates)

    def lumps(self, kernel: Kernel) -> Reward:
        """Without what is earned over time."""
        if self.by_time is None:
            return self
        return replace(self._plus(kernel, -self.by_time), by_time=None, by_state=None)

    def _plus(self, kernel: Kernel, rates: Vector) -> Reward:
        amounts = rates * kernel.times
        by_branch = (
            None if self.by_branch is None else self.by_branch + amounts[kernel.transitions.rows]
        )
        return replace(self, by_choice=self.by_choice + amounts, by_branch=by_branch)

    def mapped(self, change: Callable[[Vector], Vector]) -> Reward:
        """With the same entrywise change made to each of its vectors."""
        parts = (self.by_choice, self.by_branch, self.by_state, self.by_time)
        by_choice, by_branch, by_state, by_time = (None if x is None else change(x) for x in parts)
        assert by_choice is not None
        return Reward(by_choice, by_branch, by_state, self.is_cost, by_time)

    def spread(self, transitions: Sparse) -> Vector:
        """The reward of each branch."""
        return self.by_choice[transitions.rows] if self.by_branch is None else self.by_branch

    @property
    def formulas(self) -> list[Scalar]:
        parts = self.by_choice if self.by_branch is None else self.by_branch, self.by_time
        return [x for part in parts if part is not None for x in vectors.formulas(part)]


def is_cost_by_name(name: str) -> bool:
    """Whether a reward is minimised when the user has not said."""
    words = set(re.findall("[a-z]+", name.lower()))
    return bool(words & {"cost", "costs"}) and not words & {"saved", "saving", "savings", "averted"}


def combination(
    expression: Any,
    rewards: Mapping[str, Reward],
    transitions: Sparse,
    fixed: Mapping[str, Scalar],
    symbols: Symbols,
) -> Reward:
    """The reward of that name, or a linear combination. Its new symbols are added to `symbols`."""
    if str(expression).strip() in rewards:
        return rewards[str(expression).strip()]
    terms = [(w, rewards[name]) for name, w in weights_in(expression, rewards, symbols)]
    # Each term whose sign is plain says whether less is better. That must not hang on the values
    # of parameters, or the goal would change when they are set.
    votes = [(_plain_sign(w) > 0) == reward.is_cost for w, reward in terms if _plain_sign(w)]
    is_cost = all(votes or [reward.is_cost for _, reward in terms])
    scaled = (
        reward.mapped(partial(_scaled, checked_substitution(w, fixed))) for w, reward in terms
    )
    return replace(reduce(partial(_sum, transitions), scaled), is_cost=is_cost)


def _plain_sign(weight: Scalar) -> int:
    """Its sign for all positive parameters, if its coefficients show that; otherwise 0."""
    if not isinstance(weight, RationalFunction) or is_number(weight):
        return sign_of(weight)
    if constants_in([weight]):
        return 0
    signs = [{*map(sign, part.coeffs())} for part in (weight.numerator, weight.denominator)]
    return math.prod(map(sum, signs))


def weights_in(
    expression: Any, rewards: Collection[str], symbols: Symbols
) -> list[tuple[str, Scalar]]:
    found: Symbols = {}
    terms, rest = reward_terms(total := read_scalar(expression, found), rewards)
    if strays := parameters_in([rest]):
        raise ExactMDPError(unknown_name("reward", strays[-1], rewards))
    if rest or not terms:
        raise ExactMDPError(f"each term of {quoted(expression)} needs a reward: {listed(rewards)}")
    for name in found.keys() - _words(total, rewards):
        remember(symbols, found[name])
    return terms


def _words(total: Scalar, rewards: Collection[str]) -> dict[str, str]:
    """A reward may be written in any letter case, and with _ for what a name cannot hold."""
    loosely = {re.sub(r"\W+", "_", name).strip("_").lower(): name for name in rewards}
    meant = {n: n if n in rewards else loosely.get(n.lower()) for n in parameters_in([total])}
    exact = set(meant).intersection(rewards)
    # Beside the reward c, C is a parameter.
    return {
        word: name for word, name in meant.items() if name and (word == name or name not in exact)
    }


def reward_terms(
    total: Scalar, rewards: Collection[str]
) -> tuple[list[tuple[str, Scalar]], Scalar]:
    """Each reward in a linear formula with its weight, and what is left."""
    words = _words(total, rewards)
    weights = {word: derivative(total, word) for word in words}
    rest = total - sum((weight * variable(word) for word, weight in weights.items()), ZERO)
    if words.keys() & parameters_in([rest, *weights.values()]):
        raise ExactMDPError(
            f"{short_text(total)} is not linear in {listed(words)}; only sums of multiples of "
            "rewards can be optimised"
        )
    return [(words[word], weight) for word, weight in weights.items()], rest


def _scaled(weight: Scalar, amounts: Vector) -> Vector:
    return vectors.mapped(lambda amount: amount * weight, amounts)


def _sum(transitions: Sparse, first: Reward, second: Reward) -> Reward:
    by_branch = by_state = None
    if first.by_branch is not None or second.by_branch is not None:
        by_branch = first.spread(transitions) + second.spread(transitions)
    if first.by_state is not None and second.by_state is not None:
        by_state = first.by_state + second.by_state
    rates = [own.by_time for own in (first, second) if own.by_time is not None]
    by_time = reduce(operator.add, rates) if rates else None
    return Reward(first.by_choice + second.by_choice, by_branch, by_state, by_time=by_time)
