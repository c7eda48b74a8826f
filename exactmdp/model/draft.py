"""A model as it was written, and the checks that turn it into a `Definition`."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE, ZERO, printed_floats
from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.parsing import parse_scalar
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.errors import ExactMDPError, RepairWarning, counted, located, quoted, unknown_name
from exactmdp.markov.kernel import Kernel
from exactmdp.model import parameters
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import Reader
from exactmdp.model.rounding import Rounding
from exactmdp.progress import checkpoint


@dataclass(slots=True)
class Choice:
    """One action of one state, with its numbers still as the user wrote them."""

    line: int = 0
    reward: Any = 0
    targets: list[Any] = field(default_factory=list)
    probabilities: list[Any] = field(default_factory=list)
    rewards: list[Any] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    def add(self, target: Any, probability: Any, reward: Any = ZERO, line: int = 0) -> None:
        self.targets.append(target)
        self.probabilities.append(probability)
        self.rewards.append(reward)
        self.lines.append(line)

    def keep(self, marked: list[bool]) -> None:
        """Only the marked branches."""
        for column in (self.targets, self.probabilities, self.rewards, self.lines):
            column[:] = compress(column, marked)


@dataclass
class Draft:
    table: dict[Any, dict[Any, Choice]] = field(default_factory=dict)
    terminal: list[Any] = field(default_factory=list)
    assume: list[Any] = field(default_factory=list)
    start: Any = None
    discount: Any = None
    is_cost: bool = False
    labels: dict[str, list[Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    lines: dict[Any, int] = field(default_factory=dict)
    """The file's lines, by section name and by `("state", name)`."""
    rounding: Rounding = field(default_factory=Rounding)
    names_actions: bool = True
    """False for a chain, whose one action the user never wrote."""
    action_order: tuple[Any, ...] = ()
    about: dict[str, Any] = field(default_factory=dict)

    def choices(self) -> Iterator[Choice]:
        return (choice for actions in self.table.values() for choice in actions.values())

    def rename(self, name_of: Callable[[Any], Any]) -> None:
        """Replace each state and action by another name that stands for it."""
        states = {state: name_of(state) for state in self.table}
        for choice in self.choices():
            choice.targets = [states.get(target, target) for target in choice.targets]
        self.terminal = [states.get(state, state) for state in self.terminal]
        self.lines |= {
            ("state", new): self.lines.get(("state", old), 0) for old, new in states.items()
        }
        self.table = {
            states[state]: {name_of(action): choice for action, choice in actions.items()}
            for state, actions in self.table.items()
        }

    def read_printed_floats(self, others: Iterable[object] = ()) -> dict[str, float]:
        """Let the floats that a file printed mean what they mean in Python, and give them.

        `others` are the file's numbers that the draft does not hold.
        """
        spread = self.start if isinstance(self.start, dict) else {}
        texts = {self.discount, *spread.values(), *others}
        for choice in self.choices():
            texts.update(x for x in choice.probabilities if type(x) is str)
            texts.update(x for x in (choice.reward, *choice.rewards) if type(x) is str)
        if floats := printed_floats(texts):

            def meant(written: Any) -> Any:
                return floats.get(written, written) if type(written) is str else written

            for choice in self.choices():
                choice.probabilities = [*map(meant, choice.probabilities)]
                choice.reward, *choice.rewards = map(meant, [choice.reward, *choice.rewards])
            spread.update({state: meant(weight) for state, weight in spread.items()})
            self.discount = meant(self.discount)
        return floats

    def add(
        self, state: Any, action: Any, target: Any, probability: Any, reward: Any, line: int = 0
    ) -> None:
        try:
            actions = self.table.setdefault(state, {})
            choice = actions.get(action) or actions.setdefault(action, Choice(line))
        except TypeError:
            raise ExactMDPError(
                f"states and actions must be hashable; write tuples in {quoted((state, action))}"
            ) from None
        choice.add(target, probability, reward, line)

    def _section(self, name: str) -> str:
        return _place(self.lines.get(name, 0), name)

    def build(self, reader: Reader | None = None) -> Definition:
        reader = reader or Reader()
        reader.rounding = self.rounding
        ended = self._terminal_states()
        states = (*self.table, *(state for state in ended if state not in self.table))
        if not states:
            raise ExactMDPError("the model has no states")
        indices = {state: index for index, state in enumerate(states)}
        with located(self._section("assume")):
            assumptions = self._assumptions(reader)
        branches = _Branches(reader, indices, self.names_actions)
        for state in states:
            checkpoint("checking state", indices[state], len(states))
            actions = self.table.get(state)
            if not actions and state not in ended:
                raise ExactMDPError(
                    f"{_place(self.lines.get(('state', state), 0), f'state {state!r}')} has no "
                    "actions; give it one, or declare it terminal (with --terminal or terminal=)"
                )
            branches.add_state(state, actions or {}, state in ended)
        with located(self._section("start")):
            start = self._start(reader, indices)
        with located(self._section("discount")):
            refuse_rate_as_discount(self.discount)
            discount = None if self.discount is None else reader.scalar(self.discount)
            if isinstance(discount, fmpq) and not 0 <= discount <= 1:
                raise ExactMDPError("it must lie between 0 and 1, such as 9/10")
        with located(self._section("labels")):
            labels = {
                name: vectors.marked(len(states), [_index(state, indices) for state in members])
                for name, members in self.labels.items()
            }
        return Definition(
            kernel=branches.kernel(),
            states=states,
            actions=vectors.vector(branches.actions),
            terminal=vectors.marked(len(states), [indices[state] for state in ended]),
            start=start,
            assumptions=assumptions,
            symbols=reader.symbols,
            fixed=reader.fixed,
            is_cost=self.is_cost,
            discount=discount,
            labels=labels,
            action_order=self.action_order,
            about=self.about,
            notes=(*reported(reader.repairs), *self.notes),
        ).validated()

    def _assumptions(self, reader: Reader) -> tuple[Constraint, ...]:
        written = parameters.read_assumptions(self.assume, reader.symbols)
        reader.names_read.update(name for assumption in written for name in assumption.names)
        return parameters.substituted_assumptions(written, reader.fixed)

    def _terminal_states(self) -> dict[Any, None]:
        if not self.terminal:
            return {}
        entered = (
            t for actions in self.table.values() for c in actions.values() for t in c.targets
        )
        try:
            known, ended = dict.fromkeys([*self.table, *entered]), dict.fromkeys(self.terminal)
        except TypeError:
            raise ExactMDPError("states must be hashable; write tuples, not lists") from None
        for state in ended:
            if state not in known:
                with located(self._section("terminal")):
                    raise ExactMDPError(unknown_name("state", state, known))
        return ended

    def _start(self, reader: Reader, indices: dict[Any, int]) -> Sparse | None:
        if self.start is None:
            return None
        if isinstance(self.start, list | np.ndarray) and len(self.start) == len(indices):
            self.start = dict(zip(indices, self.start))
        spread = isinstance(self.start, Mapping)
        states, written = ([*self.start], [*self.start.values()]) if spread else ([self.start], [1])
        weights = reader.distribution(written, states, lambda: "start")
        row = {_index(state, indices): p for state, p in zip(states, weights)}
        return Sparse.from_dicts([{s: p for s, p in row.items() if p}], len(indices))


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
    warnings.warn(note, RepairWarning, stacklevel=4)
    return (note,)


def _place(line: int, what: str) -> str:
    return f"line {line}: {what}" if line else what


def _index(state: Any, indices: dict[Any, int]) -> int:
    try:
        return indices[state]
    except (KeyError, TypeError):
        raise ExactMDPError(unknown_name("state", state, indices)) from None


class _Branches:
    """Checks choices one at a time and gathers them into a kernel."""

    def __init__(self, reader: Reader, indices: dict[Any, int], names_actions: bool) -> None:
        self.reader, self.indices, self.names_actions = reader, indices, names_actions
        self.actions: list[Any] = []
        self.choice_counts: list[int] = []
        self.branch_counts: list[int] = []
        self.targets: list[int] = []
        self.probabilities: list[Scalar] = []
        self.rewards: list[Scalar] = []
        self.rewards_vary = False

    def add_state(self, state: Any, actions: dict[Any, Choice], ended: bool) -> None:
        for action, choice in actions.items():
            branches = self._read(state, action, choice)
            if not ended:
                self._add(action, branches)
            elif any(target != self.indices[state] or reward for target, _, reward in branches):
                raise ExactMDPError(
                    f"{_place(choice.line, f'state {state!r}')} is terminal, but its action "
                    f"{action!r} moves or pays; remove the action, or do not declare it terminal"
                )
        if ended:
            self._add(None, [(self.indices[state], ONE, self.reader.scalar(0))])
        self.choice_counts.append(1 if ended else len(actions))

    def _read(self, state: Any, action: Any, choice: Choice) -> list[tuple[int, Scalar, Scalar]]:
        def place(line: int = choice.line) -> str:
            return _place(line, f"state {state!r}" + f", action {action!r}" * self.names_actions)

        scalar, line = self.reader.scalar, choice.line
        targets, rewards = [], []
        try:
            shared = scalar(choice.reward)
            for target, probability, reward, own_line in zip(
                choice.targets, choice.probabilities, choice.rewards, choice.lines
            ):
                line = own_line or choice.line
                targets.append(self._target(target))
                if own_line:  # so that a bad number is reported with its own line
                    scalar(probability)
                extra = scalar(reward)
                rewards.append(shared + extra if shared and extra else shared or extra)
            line = choice.line
            values = self.reader.distribution(choice.probabilities, choice.targets, place)
        except ExactMDPError as error:
            raise type(error)(f"{place(line)}: {error}") from None
        return [branch for branch in zip(targets, values, rewards) if branch[1]]

    def _target(self, state: Any) -> int:
        try:
            return _index(state, self.indices)
        except ExactMDPError as error:
            raise ExactMDPError(
                f"{error} (a state with no actions of its own must be declared terminal)"
            ) from None

    def _add(self, action: Any, branches: Iterable[tuple[int, Scalar, Scalar]]) -> None:
        targets, probabilities, rewards = zip(*branches)
        self.actions.append(action)
        self.branch_counts.append(len(targets))
        self.targets += targets
        self.probabilities += probabilities
        self.rewards += rewards
        self.rewards_vary = self.rewards_vary or rewards.count(rewards[0]) < len(rewards)

    def kernel(self) -> Kernel:
        starts = indexing.starts_of(self.choice_counts)
        transitions = Sparse(
            indexing.starts_of(self.branch_counts),
            np.array(self.targets, dtype=np.intp),
            vectors.vector(self.probabilities),
            len(self.indices),
        )
        rewards = vectors.vector(self.rewards)
        if self.rewards_vary:
            return Kernel.with_branch_rewards(starts, transitions, rewards)
        return Kernel(starts, transitions, rewards[transitions.starts[:-1]])
