"""The checks that turn a `Draft` into a `Definition`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress, count, repeat
from operator import is_not
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.constants import known_sign, parameters_in
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.simplification import simplified
from exactmdp.algebra.text.parsing import parse_scalar
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.errors import (
    ExactMDPError,
    RepairWarning,
    counted,
    located,
    unknown_name,
    warn_caller,
)
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.time import jump_kernel
from exactmdp.model import parameters
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import Reader
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.rates import read_rates
from exactmdp.model.rewards import Reward
from exactmdp.progress import checkpoint, collector_paused
from exactmdp.typing import Between

_NO_JUMP = "a reward is paid at a jump, and there is none here; give a reward rate"


@collector_paused()
def build_definition(draft: Draft, reader: Reader | None = None) -> Definition:
    reader = reader or Reader()
    reader.rounding, timetable = draft.rounding, draft.timetable.substituted(reader.fixed)
    reader.lists = {name: own.values for name, own in timetable.lists.items()}
    ended = _terminal_states(draft)
    states = (*draft.table, *(state for state in ended if state not in draft.table))
    if not states:
        raise ExactMDPError("the model has no states")
    indices = {state: index for index, state in enumerate(states)}
    with located(_section(draft, "assume")):
        assumptions = _assumptions(draft, reader)
    branches = _Branches(draft, reader, indices)
    for state in states:
        checkpoint("checking state", indices[state], len(states))
        actions = draft.table.get(state)
        if not actions and state not in ended:
            raise without_actions(_place(draft.lines.get(("state", state), 0), f"state {state!r}"))
        branches.add_state(state, actions or {}, state in ended)
    with located(_section(draft, "start")):
        start = read_start(draft.start, states, reader)
    with located(_section(draft, "discount")):
        discount = read_own_discount(draft.discount, reader)
    with located(_section(draft, "labels")):
        labels = {
            name: vectors.marked(len(states), [_index(state, indices) for state in members])
            for name, members in draft.labels.items()
        }
    kernel, rewards = branches.gathered()
    used, rewards = rewards[draft.default_reward], rewards if draft.rewards else {}
    for name in sorted(reader.names_read.intersection(rewards).difference(reader.fixed)):
        draft.notes.append(f"In formulas, {name} is a parameter, and not the reward of that name.")
    return (
        Definition(
            kernel=kernel,
            rewards=rewards,
            reward_name=draft.default_reward,
            states=states,
            actions=vectors.vector(branches.actions),
            terminal=vectors.marked(len(states), [indices[state] for state in ended]),
            start=start,
            assumptions=assumptions,
            symbols=reader.symbols,
            fixed=reader.fixed,
            is_cost=draft.is_cost,
            discount=discount,
            labels=labels,
            action_order=draft.action_order,
            about=draft.about,
            is_continuous=draft.is_continuous,
            reward_rates=used.by_time,
            notes=(*reported(reader.repairs), *draft.notes),
        )
        .with_timetable(timetable)
        .validated()
    )


def _assumptions(draft: Draft, reader: Reader) -> tuple[Constraint, ...]:
    written = parameters.read_assumptions(draft.assume, reader.symbols)
    reader.names_read.update(parameters_in(assumption.value for assumption in written))
    return parameters.substituted_assumptions(written, reader.fixed)


def _terminal_states(draft: Draft) -> dict[Any, None]:
    if not draft.terminal:
        return {}
    entered = (t for actions in draft.table.values() for c in actions.values() for t in c.targets)
    try:
        known, ended = dict.fromkeys([*draft.table, *entered]), dict.fromkeys(draft.terminal)
    except TypeError:
        raise ExactMDPError("states must be hashable; write tuples, not lists") from None
    for state in ended:
        if state not in known:
            with located(_section(draft, "terminal")):
                raise ExactMDPError(unknown_name("state", state, known))
    return ended


def _section(draft: Draft, name: str) -> str:
    return _place(draft.lines.get(name, 0), name)


def without_actions(state: str) -> ExactMDPError:
    return ExactMDPError(
        f"{state} has no actions; give it one, or declare it terminal (with --terminal or "
        "terminal=)"
    )


def active_terminal(state: str, action: Any) -> ExactMDPError:
    return ExactMDPError(
        f"{state} is terminal, but its action {action!r} moves or pays; remove the action, or do "
        "not declare it terminal"
    )


def read_start(given: Any, states: Sequence[Any], reader: Reader) -> Sparse | None:
    if given is None:
        return None
    indices = dict(zip(states, range(len(states))))
    if isinstance(given, list | np.ndarray) and len(given) == len(states):
        given = dict(zip(states, given))
    names, written = ([*given], [*given.values()]) if isinstance(given, Mapping) else ([given], [1])
    weights = reader.distribution(written, names, lambda: "start")
    row = {_index(state, indices): p for state, p in zip(names, weights)}
    return Sparse.from_dicts([{s: p for s, p in row.items() if p}], len(states))


def read_own_discount(written: Any, reader: Reader) -> Scalar | None:
    """The discount that a model keeps with it."""
    refuse_rate_as_discount(written)
    discount = None if written is None else reader.scalar(written)
    if discount is not None and (known_sign(discount) == -1 or known_sign(discount - 1) == 1):
        raise ExactMDPError("it must lie between 0 and 1, such as 9/10")
    return discount


def refuse_rate_as_discount(written: Any) -> None:
    """Economists say "a discount of 3%" for a factor of 1/1.03."""
    if isinstance(written, str) and written.rstrip().endswith("%"):
        value = parse_scalar(written.strip())
        if isinstance(value, fmpq) and 0 <= value < fmpq(1, 2):
            raise ExactMDPError(
                f"{written.strip()} looks like a rate, but a discount is the factor by which each "
                f"step shrinks a reward. For that rate, write {1 / (1 + value)}, or give "
                f"--discount-rate {written.strip()} (in Python, rate=); for that factor, "
                f"write {value}"
            )


def reported(repairs: list[str]) -> tuple[str, ...]:
    """One note for any number of repaired rows, also issued as a warning."""
    if not repairs:
        return ()
    note = repairs[0]
    if len(repairs) > 1:
        note += f"; {counted(len(repairs) - 1, 'more row')} likewise"
    warn_caller(note, RepairWarning)
    return (note,)


def _place(line: int, what: str) -> str:
    return f"line {line}: {what}" if line else what


def _index(state: Any, indices: dict[Any, int]) -> int:
    try:
        return indices[state]
    except KeyError, TypeError:
        raise ExactMDPError(unknown_name("state", state, indices)) from None


class _Branches:
    """Checks choices one at a time, and gathers them into a kernel and its rewards."""

    def __init__(self, draft: Draft, reader: Reader, indices: dict[Any, int]) -> None:
        self.draft, self.reader, self.indices = draft, reader, indices
        self.actions: list[Any] = []
        self.choice_counts: list[int] = []
        self.branch_counts: list[int] = []
        self.targets: list[int] = []
        self.probabilities: list[Scalar] = []
        self.amounts: dict[str, list[Scalar]] = {n: [] for n in draft.rewards or [""]}
        """By reward, for each branch."""
        self.varying: set[str] = set()
        """The rewards that somewhere depend on the branch taken."""
        self.durations: dict[int, Scalar] = {}
        self.reward_rates: dict[str, dict[int, Scalar]] = {name: {} for name in self.amounts}
        """By choice, where they are given."""

    def add_state(self, state: Any, actions: dict[Any, Choice], ended: bool) -> None:
        for action, choice in actions.items():
            targets, probabilities, *amounts = self._read(state, action, choice)
            rates = self._read_timing(state, action, choice, ended)
            if not ended:
                self._add(action, targets, probabilities, amounts)
            elif set(targets) != {self.indices[state]} or any(map(any, [*amounts, rates])):
                raise active_terminal(_place(choice.line, f"state {state!r}"), action)
        if ended:
            self._add(None, [self.indices[state]], [ONE], [[ZERO]] * len(self.amounts))
        self.choice_counts.append(1 if ended else len(actions))

    def _read_timing(self, state: Any, action: Any, choice: Choice, ended: bool) -> list[Scalar]:
        """Note the duration and the reward rates of the next choice, and give those rates."""
        written = {name: self.draft.earnings(choice, name).reward_rate for name in self.amounts}
        if choice.duration is None and all(rate is None for rate in written.values()):
            return []
        with located(_place(choice.line, f"state {state!r}, action {action!r}")):
            rates = {n: self.reader.scalar(x) for n, x in written.items() if x is not None}
            if choice.duration is not None and self.draft.is_continuous:
                raise ExactMDPError("with rates, the time of a jump is random; give no duration")
            if choice.duration is not None and not ended:
                duration = self.reader.scalar(choice.duration)
                self.durations[len(self.actions)] = parameters.require_duration(duration)
        for name, rate in () if ended else rates.items():
            self.reward_rates[name][len(self.actions)] = rate
        return [*rates.values()]

    def _read(self, state: Any, action: Any, choice: Choice) -> list[list[Any]]:
        """The next states, the probabilities and each reward, for the branches that can occur."""

        def place(line: int = choice.line) -> str:
            return _place(
                line, f"state {state!r}" + f", action {action!r}" * self.draft.names_actions
            )

        scalar, line, amounts = self.reader.scalar, choice.line, []
        try:
            if Between in map(type, choice.probabilities) and not self.draft.is_continuous:
                choice.probabilities = [*map(self.reader.probability, choice.probabilities)]
            if (targets := self._targets(choice)) is None or any(choice.lines):
                for target, probability, line in zip(
                    choice.targets, choice.probabilities, choice.lines
                ):
                    self._target(target)  # so that a fault is reported with its own line
                    if line:
                        scalar(probability)
            for name in self.amounts:
                own, line = self.draft.earnings(choice, name), choice.line
                column = [shared := scalar(own.reward)] * len(own.rewards)
                for branch in compress(count(), map(is_not, own.rewards, repeat(ZERO))):
                    line = choice.lines[branch]
                    extra = scalar(own.rewards[branch])
                    column[branch] = (
                        simplified(shared + extra) if shared and extra else shared or extra
                    )
                amounts.append(column)
            line = choice.line
            if self.draft.is_continuous:
                written = choice.probabilities, choice.targets
                probabilities = read_rates(self.reader, *written, state, place())
                self._note_unpaid(state, choice, probabilities, amounts, place())
                if not any(probabilities):
                    return self._idle(state, choice)
            else:
                probabilities = self.reader.distribution(
                    choice.probabilities, choice.targets, place
                )
        except ExactMDPError as error:
            raise type(error)(f"{place(line or choice.line)}: {error}") from None
        columns: list[list[Any]] = [targets, probabilities, *amounts]
        return columns if all(probabilities) else [[*compress(x, probabilities)] for x in columns]

    def _note_unpaid(
        self, state: Any, choice: Choice, rates: list[Scalar], amounts: list[list[Any]], place: str
    ) -> None:
        """A lump is paid at a jump, so it needs a rate. One that all branches share may have it."""
        for column in amounts:
            paid = {amount for amount, rate in zip(column, rates) if rate}
            for target, amount, rate in zip(choice.targets, column, rates):
                if rate or not amount or amount in paid:
                    continue
                if target == state:
                    raise ExactMDPError(_NO_JUMP)
                self.draft.notes.append(
                    f"{place}: the rate to {target!r} is 0, so its reward is never paid."
                )

    def _idle(self, state: Any, choice: Choice) -> list[list[Any]]:
        """A choice without a rate stays put, which a jump to itself at rate 1 stands for."""
        lumps = (self.reader.scalar(own.reward) for own in choice.all_earnings())
        if not choice.targets and any(lumps):
            raise ExactMDPError(_NO_JUMP)
        return [[self.indices[state]], [ONE], *[[ZERO]] * len(self.amounts)]

    def _targets(self, choice: Choice) -> Any:
        """`None` if one is not a state."""
        try:
            return [*map(self.indices.__getitem__, choice.targets)]
        except KeyError, TypeError:
            return None

    def _target(self, state: Any) -> int:
        try:
            return _index(state, self.indices)
        except ExactMDPError as error:
            raise ExactMDPError(
                f"{error} (a state with no actions of its own must be declared terminal)"
            ) from None

    def _add(
        self, action: Any, targets: list[int], probabilities: list[Scalar], amounts: list[list[Any]]
    ) -> None:
        self.actions.append(action)
        self.branch_counts.append(len(targets))
        self.targets += targets
        self.probabilities += probabilities
        for name, column in zip(self.amounts, amounts):
            self.amounts[name] += column
            if column.count(column[0]) < len(column):
                self.varying.add(name)

    def gathered(self) -> tuple[Kernel, dict[str, Reward]]:
        transitions = Sparse(
            indexing.starts_of(self.branch_counts),
            np.array(self.targets, dtype=np.intp),
            vectors.vector(self.probabilities),
            len(self.indices),
        )
        starts = indexing.starts_of(self.choice_counts)
        if self.draft.is_continuous:
            kernel = jump_kernel(starts, transitions)
        else:
            kernel = Kernel(
                starts, transitions, vectors.filled(0), None, self._by_choice(self.durations, ONE)
            )
        rewards = {name: self._reward(name, kernel) for name in self.amounts}
        used = rewards[self.draft.default_reward]
        return replace(kernel, rewards=used.by_choice, branch_rewards=used.by_branch), rewards

    def _by_choice(self, given: dict[int, Scalar], default: Scalar) -> Vector | None:
        """`None` if nothing but the default is given."""
        if all(value == default for value in given.values()):
            return None
        return vectors.vector(given.get(choice, default) for choice in range(len(self.actions)))

    def _reward(self, name: str, kernel: Kernel) -> Reward:
        by_branch, is_cost = vectors.vector(self.amounts[name]), self.draft.rewards.get(name, False)
        if name in self.varying:
            lumps = Reward.of_branches(kernel.transitions, by_branch, is_cost)
        else:
            lumps = Reward(by_branch[kernel.transitions.starts[:-1]], is_cost=is_cost)
        reward = lumps.over_time(kernel, self._by_choice(self.reward_rates[name], ZERO))
        # Where every action takes one step, a rate is just a reward.
        return replace(reward, by_time=None) if kernel.durations is None else reward
