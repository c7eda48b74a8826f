"""A validated model: its kernel, the user's names for everything, and its parameters."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np

from exactmdp.algebra.constants import constants_in, parameters_in
from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import Symbols
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.errors import ExactMDPError, listed, unknown_name
from exactmdp.markov.kernel import Kernel
from exactmdp.model import parameters
from exactmdp.model.distributions import checked_substitution, substituted_rows, substituted_vector
from exactmdp.model.parameters import Values
from exactmdp.model.rewards import Reward, combination
from exactmdp.model.selections import as_mask, listed_states

CHAIN_ACTION = "go"
_OTHER_REWARDS = "The model has other rewards too:"


def _as_text(name: Any) -> str:
    """An accent may be typed as one character or as two."""
    return normalize("NFC", str(name))


def find(name: Any, known: Mapping[Any, int], kind: str) -> int:
    """The index of a name. Files hold names as text, so 0 also finds "0" and "0" finds 0."""
    if isinstance(name, Hashable) and name in known:
        return known[name]
    alike = [index for other, index in known.items() if _as_text(other) == _as_text(name)]
    if len(alike) != 1:
        raise ExactMDPError(unknown_name(kind, name, known))
    return alike[0]


@dataclass(frozen=True, eq=False)
class Definition:
    """A checked model. States and choices are indices; this holds the user's names for them."""

    kernel: Kernel
    """With the reward that is in use."""
    states: Sequence[Any]
    actions: Vector
    """The name of each choice. A terminal state has one choice, which users do not see."""
    terminal: Mask
    start: Sparse | None = None
    """The start distribution, as a single row."""
    assumptions: tuple[Constraint, ...] = ()
    symbols: Symbols = field(default_factory=dict)
    fixed: Values = field(default_factory=dict)
    """The values already put in. They apply to a discount or a policy that names them too."""
    adjustable: Values = field(default_factory=dict)
    """Those of `fixed` that a file was given as plain numbers, and that could be freed."""
    is_cost: bool = False
    discount: Scalar | None = None
    labels: Mapping[str, Mask] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    action_order: tuple[Any, ...] = ()
    """The actions as the user listed them, if not in the order in which states have them."""
    about: Mapping[str, Any] = field(default_factory=dict)
    """The name and description that a file gave."""
    rewards: Mapping[str, Reward] = field(default_factory=dict)
    """The named rewards; none if the model has only one, without a name."""
    reward_name: str = ""
    """The name of the reward in use, or the combination as it was written."""
    variables: Container[str] | None = None
    """For a model built from a program: what lets properties speak of its variables."""

    @cached_property
    def _indices(self) -> dict[Any, int]:
        return {state: index for index, state in enumerate(self.states)}

    @cached_property
    def _indices_by_text(self) -> dict[str, int]:
        texts = {_as_text(state): index for index, state in enumerate(self.states)}
        return texts if len(texts) == len(self.states) else {}

    def lookup(self, state: Any) -> int | None:
        """The index of exactly this state."""
        try:
            return self._indices.get(state)
        except TypeError:
            return None

    def index(self, state: Any) -> int:
        found = self.lookup(state)
        if found is None:
            found = self._indices_by_text.get(_as_text(state))
        if found is None:
            raise ExactMDPError(unknown_name("state", state, [*self.labels, *self.states]))
        return found

    def choice(self, state: int, action: Any) -> int:
        return find(action, self.choices_by_action(state), "action")

    def choices_by_action(self, state: int) -> dict[Any, int]:
        if self.terminal[state]:
            return {}
        return {self.actions[choice]: choice for choice in self.kernel.choices_of(state)}

    def actions_among(self, state: int, choices: Mask) -> tuple[Any, ...]:
        return tuple(a for a, choice in self.choices_by_action(state).items() if choices[choice])

    @cached_property
    def all_actions(self) -> tuple[Any, ...]:
        taken = self.actions[~self.terminal[self.kernel.owners]].tolist()
        return tuple(dict.fromkeys([*self.action_order, *taken]))

    def select(self, names: Any) -> Mask:
        """The states meant by one state or label, or by a collection of them."""
        size = self.kernel.size
        if isinstance(names, np.ndarray) and names.dtype == bool and names.shape == (size,):
            return names
        single = isinstance(names, tuple | frozenset) and self.lookup(names) is not None
        items = [names] if single else listed_states(names)
        if (mask := as_mask(items, self.states)) is not None:
            return mask
        result = np.zeros(size, dtype=bool)
        for name in items:
            if isinstance(name, str) and name in self.labels:
                result |= self.labels[name]
            else:
                result[self.index(name)] = True
        return result

    def named(self, indices: Iterable[int]) -> tuple[Any, ...]:
        return tuple(self.states[index] for index in indices)

    def policy_of(self, choices: Indices) -> dict[Any, Any]:
        pairs = zip(self.states, self.actions[choices].tolist(), self.terminal.tolist())
        return {state: action for state, action, ended in pairs if not ended}

    def place(self, choice: int) -> str:
        return f"state {self.states[self.kernel.owners[choice]]!r}, action {self.actions[choice]!r}"

    @cached_property
    def names(self) -> list[str]:
        """The free parameters of the transitions, the rewards and the start."""
        return parameters_in(self._formulas)

    @cached_property
    def constants(self) -> list[str]:
        """The irrational constants of those, and of the assumptions."""
        return constants_in([*self._formulas, *(own.value for own in self.assumptions)])

    @cached_property
    def _formulas(self) -> list[Scalar]:
        start = [] if self.start is None else vectors.formulas(self.start.entries)
        return self.kernel.formulas + start

    @cached_property
    def all_parameters(self) -> list[str]:
        """Every parameter that a value can be given to."""
        mentioned = [self.discount, *(assumption.value for assumption in self.assumptions)]
        mentioned += [amount for reward in self.rewards.values() for amount in reward.formulas]
        return sorted({*self.names, *parameters_in(mentioned)})

    @cached_property
    def domain(self) -> Domain:
        return parameters.checked_domain(self.constraints)

    @cached_property
    def constraints(self) -> list[Constraint]:
        constraints = [*self.assumptions, *parameters.symbol_assumptions(self.symbols)]
        if self.names:
            constraints += parameters.positive(vectors.distinct(self.kernel.transitions.entries)[0])
            constraints += parameters.positive([] if self.start is None else self.start.entries)
            constraints += parameters.defined(self.kernel.formulas)
        return constraints

    def validated(self) -> Definition:
        """Refused if its domain is empty."""
        _ = self.domain
        return self

    def noting(self, *notes: str) -> Definition:
        return replace(self, notes=(*self.notes, *notes)) if notes else self

    def assuming(self, conditions: Any) -> Definition:
        symbols = dict(self.symbols)
        written = parameters.read_assumptions(conditions, symbols)
        extra = parameters.substituted_assumptions(written, self.fixed)
        return replace(self, assumptions=self.assumptions + extra, symbols=symbols).validated()

    @property
    def reward(self) -> Reward:
        """The one in use."""
        return Reward(self.kernel.rewards, self.kernel.branch_rewards, is_cost=self.is_cost)

    @property
    def all_rewards(self) -> Mapping[str, Reward]:
        """The named rewards, or the only one under the name `reward` or `cost`."""
        return self.rewards or {"cost" if self.is_cost else "reward": self.reward}

    def earning(self, reward: Reward) -> Definition:
        kernel = replace(self.kernel, rewards=reward.by_choice, branch_rewards=reward.by_branch)
        return replace(self, kernel=kernel, is_cost=reward.is_cost)

    def with_rewards(self, rewards: Mapping[str, Reward]) -> Definition:
        """With these named rewards, of which the first is in use."""
        for name, reward in rewards.items():
            return replace(self.earning(reward), rewards=rewards, reward_name=name)
        return self

    def with_reward(self, expression: Any) -> Definition:
        """With a named reward, or a linear combination of them, in use."""
        symbols, rewards = dict(self.symbols), self.all_rewards
        chosen = combination(expression, rewards, self.kernel.transitions, self.fixed, symbols)
        for name in set(parameters_in(chosen.formulas)).difference(self.all_parameters):
            if name in (self.variables or ()):
                raise ExactMDPError(f"a weight must be a constant, and the program's {name} is not")
        return replace(
            self.earning(chosen),
            rewards=rewards,
            reward_name=str(expression).strip(),
            symbols=symbols,
            notes=self.notes_apart_from_rewards,
        ).validated()

    @property
    def default_note(self) -> str:
        """What to tell a user who has not chosen among several rewards."""
        others = listed(name for name in self.rewards if name != self.reward_name)
        return f"{_OTHER_REWARDS} {others}; choose with --rewards, or with_reward in Python."

    @property
    def notes_apart_from_rewards(self) -> tuple[str, ...]:
        return tuple(note for note in self.notes if not note.startswith(_OTHER_REWARDS))

    def _with_kernel(self, kernel: Kernel, change: Callable[[Reward], Reward]) -> Definition:
        """With other transitions, and each reward changed to go with them."""
        rewards = {name: change(reward) for name, reward in self.rewards.items()}
        used = rewards.get(self.reward_name) or change(self.reward)
        return replace(self, kernel=kernel, rewards=rewards).earning(used)

    def substituted(self, values: Values, symbols: Symbols) -> Definition:
        """The model at these values. Branches whose probability becomes 0 disappear."""
        assumptions = parameters.substituted_assumptions(self.assumptions, values)
        model, start, discount = self, self.start, self.discount
        if set(values).intersection(self.all_parameters if self.rewards else self.names):
            transitions, kept = substituted_rows(self.kernel.transitions, values, self.place)

            def evaluated(reward: Reward) -> Reward:
                if reward.by_branch is None:
                    return reward.mapped(lambda amounts: substituted_vector(amounts, values))
                by_branch = substituted_vector(reward.by_branch[kept], values)
                return Reward.of_branches(transitions, by_branch, reward.is_cost)

            model = self._with_kernel(replace(self.kernel, transitions=transitions), evaluated)
            if start is not None:
                start = substituted_rows(start, values, lambda _: "start")[0]
        reused = parameters_in(values.values())  # as in p -> 1 - p, after which p is still free
        earlier = {name: checked_substitution(old, values) for name, old in self.fixed.items()}
        return replace(
            model,
            start=start,
            discount=None if discount is None else checked_substitution(discount, values),
            assumptions=assumptions,
            symbols=symbols | self.symbols,
            fixed={name: v for name, v in {**earlier, **values}.items() if name not in reused},
        ).validated()

    def starting_at(self, state: Any) -> Definition:
        return replace(self, start=Sparse.from_dicts([{self.index(state): ONE}], self.kernel.size))

    def with_one_reward(self) -> Definition:
        """Without the rewards that are not in use, which a solver need not carry along."""
        return replace(self, rewards={}) if self.rewards else self

    def without_rewards(self) -> Definition:
        return self.with_one_reward().earning(Reward(vectors.filled(self.kernel.choice_count)))

    def chain_of(self, weights: Sparse) -> Definition:
        """The chain of a policy."""
        actions = vectors.filled(self.kernel.size, CHAIN_ACTION)
        assumptions = (
            *self.assumptions,
            *parameters.positive(vectors.distinct(weights.entries)[0]),
        )
        if self.names:  # actions that the policy does not take still bound the parameters
            assumptions += (*self.domain.constraints, *parameters.irrational(self.constraints))
        branches = indexing.gather(self.kernel.transitions.starts, weights.columns)[0]

        def mixed(reward: Reward) -> Reward:
            by_branch = None if reward.by_branch is None else reward.by_branch[branches]
            return replace(reward, by_choice=weights.dot(reward.by_choice), by_branch=by_branch)

        chain = self._with_kernel(self.kernel.mixing(weights), mixed)
        return replace(chain, actions=actions, action_order=(), assumptions=assumptions).validated()

    def contents(self) -> tuple[Any, ...]:
        """Plain data that is equal for equal models."""
        several = self.rewards.items() if len(self.rewards) > 1 else ()
        return (
            (tuple(self.states), self.kernel.choice_starts.tolist(), self.actions.tolist()),
            (self.kernel.outcomes(), self.is_cost, self.discount, set(self.domain.constraints)),
            None if self.start is None else self.start.dicts(),
            {name: mask.tolist() for name, mask in self.labels.items()},
            {name: (reward.is_cost, reward.by_choice.tolist()) for name, reward in several},
        )
