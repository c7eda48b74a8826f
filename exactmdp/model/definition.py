"""A validated model: its kernel, the user's names for everything, and its parameters."""

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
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
from exactmdp.errors import (
    ExactMDPError,
    NotApplicableError,
    TooLargeError,
    listed,
    located,
    unknown_name,
)
from exactmdp.markov import time
from exactmdp.markov.intervals import ANYWHERE, Intervals
from exactmdp.markov.kernel import Derived, Kernel
from exactmdp.model import parameters
from exactmdp.model.distributions import (
    checked_substitution,
    checked_weights,
    substituted_rows,
    substituted_vector,
)
from exactmdp.model.parameters import Values
from exactmdp.model.ranges import Ranges
from exactmdp.model.rewards import Reward, combination
from exactmdp.model.selections import Renumbered, as_mask, listed_states
from exactmdp.model.timetables import Timetable
from exactmdp.progress import checkpoint

CHAIN_ACTION = "go"
MAX_STAGED_BRANCHES = 20_000_000
SMALLEST_DEFERRED = 50
"""With fewer states, exact values cost no more than enclosures."""
_BRANCHES_FOR_A_STATE = 16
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


def _rates_in(reward: Reward) -> list[Scalar]:
    return [] if reward.by_time is None or not reward.by_time.any() else reward.by_time.tolist()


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
    is_continuous: bool = False
    """Whether the kernel's durations are the means of exponential times, and not fixed."""
    reward_rates: Vector | None = None
    """`by_time` of the reward in use."""
    timetable: Timetable = field(default_factory=Timetable)
    stages: tuple[Definition, ...] = ()
    """Where the numbers change with the step, and a horizon is known: the model at each step."""
    ranges: Ranges = field(default_factory=dict)
    usual: Values = field(default_factory=dict)
    """The values that the freed parameters had."""
    policies: Mapping[str, Any] = field(default_factory=dict)
    """The named policies of a file, as they were written."""

    @property
    def is_timed(self) -> bool:
        return self.kernel.durations is not None

    def require_steps(self, what: str) -> Definition:
        if self.is_timed:
            kind = "continuous time" if self.is_continuous else "actions with durations"
            raise NotApplicableError(f"{what} needs steps of equal length, not {kind}")
        return self

    @cached_property
    def varies(self) -> bool:
        """Whether the transitions, or the reward in use, change with the step."""
        return bool(self.stages) or not self.timetable.names.isdisjoint(self._all_names)

    @cached_property
    def has_intervals(self) -> bool:
        return ANYWHERE in self._all_names

    @cached_property
    def intervals(self) -> Intervals:
        return Intervals.of(self.kernel.transitions)

    @cached_property
    def vanishing(self) -> Mask:
        """The branches that nature may be able to remove."""
        return self.intervals.may_vanish(self.domain)

    def require_plain(self, what: str) -> Definition:
        """For a question that needs one known transition matrix for each action."""
        if self.varies:
            raise NotApplicableError(f"{what} is not for a model that changes with the step")
        return self.require_without_intervals(what)

    def require_without_intervals(self, what: str) -> Definition:
        if self.has_intervals:
            raise NotApplicableError(f"{what} is not for a model with intervals of probabilities")
        return self

    def with_timetable(self, timetable: Timetable) -> Definition:
        own = [self.discount, *(assumption.value for assumption in self.assumptions)]
        timetable.refuse_in(own, "the discount and the assumptions")
        timetable.refuse_in([] if self.start is None else self.start.entries, "the start")
        if timetable.names:
            self.require_steps("a model that changes with the step")
        return replace(self, timetable=timetable.substituted(self.fixed))

    def staged(self, steps: int) -> Definition:
        """With its `stages`. Steps that have the same numbers share one."""
        if steps * len(self.kernel.transitions.columns) > MAX_STAGED_BRANCHES:
            raise TooLargeError(
                f"all steps together are past the limit of {MAX_STAGED_BRANCHES:,} transitions"
            )
        plain, known = replace(self.with_one_reward(), timetable=Timetable()), {}

        def stage(step: int) -> Definition:
            checkpoint("reading step", step, steps)
            with located(f"step {step}"):
                values = self.timetable.values_at(step, self._all_names)
                if (key := frozenset(values.items())) not in known:
                    known[key] = plain.substituted(values, {})
            return known[key]

        return replace(self, stages=tuple(map(stage, range(max(steps, 1)))))

    def at_step(self, step: int) -> Definition:
        return self.stages[step] if self.stages else self

    def in_each_stage(self, change: Callable[[Definition], Definition]) -> tuple[Definition, ...]:
        return tuple(map(cache(change), self.stages))

    @cached_property
    def deferred(self) -> Definition:
        """With which the solvers decide by enclosures, if exact values may be long."""
        kernel = self.at_step(0).kernel
        size = max(kernel.size, len(kernel.transitions.columns) // _BRANCHES_FOR_A_STATE)
        is_long = size >= SMALLEST_DEFERRED or kernel.is_deferred or self.constants
        return self.deferred_anyway if is_long else self

    @cached_property
    def deferred_anyway(self) -> Definition:
        if self.stages:
            return replace(self, stages=self.in_each_stage(lambda stage: stage.deferred_anyway))
        return replace(self, kernel=self.kernel.deferred)

    @cached_property
    def uniformised(self) -> time.Uniformised:
        return time.Uniformised.of(self.kernel)

    @cached_property
    def weights(self) -> Sparse:
        """The branches' rates in continuous time, and otherwise their probabilities."""
        return time.rates_of(self.kernel) if self.is_continuous else self.kernel.transitions

    def shares_of_jumps(self, policy: Sparse) -> Sparse:
        """In continuous time a random policy mixes the rates, so its faster choices jump more."""
        return time.reweighted(policy, ONE / self.kernel.times) if self.is_continuous else policy

    def shares_of_time(self, policy: Sparse) -> Sparse:
        """With durations it picks at each decision, so its longer choices take more of the time."""
        if self.is_continuous or not self.is_timed:
            return policy
        return time.reweighted(policy, self.kernel.times)

    def jump_chain(self, policy: Sparse) -> Kernel:
        return self.kernel.mixing(self.shares_of_jumps(policy))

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

    def lookup_by_text(self, state: Any) -> int | None:
        """The index of this state, or else of the only one that is written as it is."""
        found = self.lookup(state)
        return self._indices_by_text.get(_as_text(state)) if found is None else found

    def index(self, state: Any) -> int:
        if (found := self.lookup_by_text(state)) is None:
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
        staged = (name for stage in dict.fromkeys(self.stages) for name in stage.names)
        return self._free_among([*self._all_names, *staged])

    @cached_property
    def _all_names(self) -> list[str]:
        return parameters_in(self._formulas)

    def _free_among(self, names: Iterable[str]) -> list[str]:
        return sorted(self.timetable.expanded(names) - {ANYWHERE})

    @cached_property
    def constants(self) -> list[str]:
        """The irrational constants of those, and of the assumptions."""
        if self.stages:
            return sorted({name for stage in set(self.stages) for name in stage.constants})
        return constants_in([*self._formulas, *(own.value for own in self.assumptions)])

    @cached_property
    def _formulas(self) -> list[Scalar]:
        start = [] if self.start is None else vectors.formulas(self.start.entries)
        return (
            self.kernel.formulas
            + start
            + ([] if self.reward_rates is None else self.reward.formulas)
        )

    @cached_property
    def all_parameters(self) -> list[str]:
        """Every parameter that a value can be given to."""
        mentioned = [self.discount, *(assumption.value for assumption in self.assumptions)]
        mentioned += [amount for reward in self.rewards.values() for amount in reward.formulas]
        return self._free_among([*self.names, *parameters_in(mentioned)])

    @cached_property
    def domain(self) -> Domain:
        return parameters.checked_domain(self.constraints)

    @cached_property
    def constraints(self) -> list[Constraint]:
        constraints = [*self.assumptions, *parameters.symbol_assumptions(self.symbols)]
        if self.names:
            if self.has_intervals:
                constraints += self.intervals.constraints()
            else:
                constraints += parameters.positive(vectors.formulas(self.weights.entries))
            if not self.is_continuous:
                constraints += parameters.positive(vectors.formulas(self.kernel.times))
            constraints += parameters.positive([] if self.start is None else self.start.entries)
            constraints += parameters.defined(self._written_formulas)
        if changing := self.timetable.names:  # each stage has its own form of these
            constraints = [c for c in constraints if changing.isdisjoint(parameters_in([c.value]))]
        for stage in dict.fromkeys(self.stages):
            constraints += stage.constraints
        return constraints

    @property
    def _written_formulas(self) -> list[Scalar]:
        """As the user gave them: a total of positive rates is never 0."""
        if not self.is_continuous:
            return self._formulas
        rates = [] if self.reward_rates is None else vectors.formulas(self.reward_rates)
        return (
            vectors.formulas(self.weights.entries) + self.reward.lumps(self.kernel).formulas + rates
        )

    def validated(self) -> Definition:
        """Refused if its domain is empty."""
        if self.has_intervals:
            self.require_steps("a model with intervals").intervals.require_distributions(self.place)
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
        return Reward(
            self.kernel.rewards, self.kernel.branch_rewards, None, self.is_cost, self.reward_rates
        )

    @property
    def all_rewards(self) -> Mapping[str, Reward]:
        """The named rewards, or the only one under the name `reward` or `cost`."""
        return self.rewards or {self.noun: self.reward}

    @property
    def noun(self) -> str:
        return "cost" if self.is_cost else "reward"

    def earning(self, reward: Reward) -> Definition:
        kernel = replace(self.kernel, rewards=reward.by_choice, branch_rewards=reward.by_branch)
        return replace(self, kernel=kernel, is_cost=reward.is_cost, reward_rates=reward.by_time)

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

    def with_kernel(self, kernel: Kernel, change: Callable[[Reward], Reward]) -> Definition:
        """With other transitions, and each reward changed to go with them."""
        rewards = {name: change(reward) for name, reward in self.rewards.items()}
        used = rewards.get(self.reward_name) or change(self.reward)
        return replace(self, kernel=kernel, rewards=rewards).earning(used)

    def substituted(self, values: Values, symbols: Symbols) -> Definition:
        """The model at these values. Branches whose probability becomes 0 disappear."""
        assumptions = parameters.substituted_assumptions(self.assumptions, values)
        model, start, discount = self, self.start, self.discount
        if set(values).intersection([*self.all_parameters * bool(self.rewards), *self._all_names]):
            model = self._with_values(values)
            if self.has_intervals and not model.has_intervals:
                model.intervals.require_distributions(self.place)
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
            timetable=self.timetable.substituted(values),
            stages=self.in_each_stage(lambda stage: stage.substituted(values, symbols)),
            fixed={name: v for name, v in {**earlier, **values}.items() if name not in reused},
        ).validated()

    def _with_values(self, values: Values) -> Definition:
        old, loops = self.kernel, np.zeros(len(self.weights.columns), dtype=bool)
        if self.is_continuous:
            rates = checked_weights(self.weights, values, self.place, "rate")
            rates, loops = time.with_idle_loops(rates, old.owners)
            kept = vectors.nonzero(rates.entries)
            kernel = time.jump_kernel(old.choice_starts, rates.keeping(kept))
        else:
            transitions, kept = substituted_rows(old.transitions, values, self.place)
            durations = None if old.durations is None else self._durations_at(values)
            kernel = replace(old, transitions=transitions, durations=durations)

        def put(amounts: Vector) -> Vector:
            return substituted_vector(amounts, values)

        def evaluated(reward: Reward) -> Reward:
            lumps = reward.lumps(old)
            if lumps.by_branch is None and not loops.any():
                lumps = lumps.mapped(put)
            else:
                by_branch = lumps.spread(old.transitions)
                by_branch = put(
                    (vectors.only(~loops, by_branch) if loops.any() else by_branch)[kept]
                )
                lumps = Reward.of_branches(kernel.transitions, by_branch, reward.is_cost)
            by_state = None if reward.by_state is None else put(reward.by_state)
            by_time = None if reward.by_time is None else put(reward.by_time)
            return replace(lumps.over_time(kernel, by_time), by_state=by_state)

        return self.with_kernel(kernel, evaluated)

    def _durations_at(self, values: Values) -> Vector:
        durations = substituted_vector(self.kernel.times, values)
        for choice, duration in enumerate(durations.tolist()):
            with located(self.place(choice)):
                parameters.require_duration(duration)
        return durations

    def starting_at(self, state: Any) -> Definition:
        return replace(self, start=Sparse.from_dicts([{self.index(state): ONE}], self.kernel.size))

    def seen_from(self, state: Any) -> Definition:
        """Starting at a state; with `None`, at its own start or else its first state."""
        if state is None and self.start is not None:
            return self
        return self.starting_at(self.states[0] if state is None else state)

    def replaced_by(self, derived: Derived) -> Definition:
        """Each state and action keeps its name."""
        start, kernel = self.start, derived.kernel
        if start is not None:
            start = Sparse(start.starts, derived.entries[start.columns], start.entries, kernel.size)
        return replace(
            self.with_one_reward(),
            kernel=kernel,
            states=Renumbered(self.states, derived.states),
            actions=self.actions[derived.choices],
            terminal=self.terminal[derived.states],
            start=start,
            labels={},
            reward_rates=None,
        )

    def in_steps(self) -> Definition:
        """Its jump chain or its decisions, each as one step."""

        def plain(reward: Reward) -> Reward:
            return replace(reward, by_time=None, by_state=None)

        model = self.with_kernel(replace(self.kernel, durations=None), plain)
        return replace(model, is_continuous=False, assumptions=tuple(self.constraints))

    def with_one_reward(self) -> Definition:
        """Without the rewards that are not in use, which a solver need not carry along."""
        return replace(self, rewards={}) if self.rewards else self

    def without_rewards(self) -> Definition:
        return self.with_one_reward().earning(Reward(vectors.filled(self.kernel.choice_count)))

    def chain_of(self, weights: Sparse) -> Definition:
        """The chain of a policy."""
        actions = vectors.filled(self.kernel.size, CHAIN_ACTION)
        if self.has_intervals and len(weights.columns) > self.kernel.size:
            raise ExactMDPError("with intervals, a random policy has no chain; use evaluate")
        assumptions = (
            *self.assumptions,
            *parameters.positive(vectors.distinct(weights.entries)[0]),
        )
        if self.names:  # actions that the policy does not take still bound the parameters
            assumptions += (*self.domain.constraints, *parameters.irrational(self.constraints))
        branches = indexing.gather(self.kernel.transitions.starts, weights.columns)[0]
        times, shares = self.kernel.times[weights.columns], self.shares_of_jumps(weights)
        if (
            self.is_timed
            and not self.is_continuous
            and (times != times[weights.starts[weights.rows]]).any()
        ):
            raise ExactMDPError("a policy that mixes actions of different durations has no chain")

        def mixed(reward: Reward) -> Reward:
            # A random choice of reward stays random, as the variance depends on that.
            lumps, by_branch = reward.lumps(self.kernel), None
            if reward.by_branch is not None or len(weights.columns) > self.kernel.size:
                by_branch = lumps.spread(self.kernel.transitions)[branches]
            by_time = None if reward.by_time is None else weights.dot(reward.by_time)
            lumps = replace(lumps, by_choice=shares.dot(lumps.by_choice), by_branch=by_branch)
            return replace(lumps.over_time(kernel, by_time), by_state=reward.by_state)

        chain = self.with_kernel(kernel := self.kernel.mixing(shares), mixed)
        stages = self.in_each_stage(lambda stage: stage.chain_of(weights))
        chain = replace(chain, actions=actions, action_order=(), policies={}, stages=stages)
        return replace(chain, assumptions=assumptions).validated()

    def contents(self) -> tuple[Any, ...]:
        """Plain data that is equal for equal models."""
        several = self.rewards.items() if len(self.rewards) > 1 else ()
        return (
            (tuple(self.states), self.kernel.choice_starts.tolist(), self.actions.tolist()),
            (self.is_continuous, self.kernel.times.tolist(), _rates_in(self.reward)),
            (self.kernel.outcomes(), self.is_cost, self.discount, set(self.domain.constraints)),
            (self.timetable, None if self.start is None else self.start.dicts()),
            {name: mask.tolist() for name, mask in self.labels.items()},
            {
                name: (reward.is_cost, reward.by_choice.tolist(), _rates_in(reward))
                for name, reward in several
            },
        )
