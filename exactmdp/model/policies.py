"""Policies as users give them, turned into weights on choices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices
from exactmdp.errors import ExactMDPError, TooLargeError, listed, located, quoted, unknown_name
from exactmdp.model.building import reported
from exactmdp.model.containers import by_label, is_frame
from exactmdp.model.definition import Definition, find
from exactmdp.model.distributions import Reader
from exactmdp.model.policy_arrays import (
    choices_at_once,
    holds_floats,
    is_array,
    layouts,
    position_of,
    state_counts,
)
from exactmdp.model.tables.frames import aligned, by_position_or_label
from exactmdp.model.timetables import without_repeat
from exactmdp.typing import Action, Labels, Positions, State

type Schedule = Sparse | tuple[Sparse, ...]
"""A policy as weights on choices, or one such for each step."""


class StepPolicy(Mapping[State, Action]):
    """A finite-horizon policy. As a mapping it is the first decision.

    Examples
    --------
    >>> import exactmdp as em
    >>> policy = em.solve(em.examples.repair(), em.FiniteHorizon(5)).policy
    >>> policy["engine"], policy.steps[-1]["engine"]
    ('repair', 'wait')
    """

    def __init__(self, definition: Definition, choices: Sequence[Indices | Sparse]) -> None:
        self._definition, self._choices = definition, choices
        self._first = _by_name(definition, choices[0]) if choices else {}

    @property
    def steps(self) -> list[dict[State, Action]]:
        """The decision of each step, the first one first."""
        return [_by_name(self._definition, choices) for choices in self._choices]

    def __getitem__(self, state: Any) -> Any:
        return self._first[state]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._first)

    def __len__(self) -> int:
        return len(self._first)

    def __repr__(self) -> str:
        return f"<policy for {len(self._choices)} steps, starting with {quoted(self._first, 200)}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise ExactMDPError("a policy is a mapping, not an array; read .steps")


def _by_name(model: Definition, choices: Indices | Sparse) -> dict[State, Any]:
    if not isinstance(choices, Sparse):
        return model.policy_of(choices)
    policy = model.policy_of(choices.columns[choices.starts[:-1]])
    for state in np.flatnonzero(np.diff(choices.starts) > 1).tolist():
        shares = choices.row(state).items()
        policy[model.states[state]] = {
            model.actions[c]: to_sympy(p, model.symbols) for c, p in shares
        }
    return policy


def shown_policy(model: Definition, policy: Schedule) -> Mapping[State, Any]:
    """As users read it, and as `evaluate` takes it back."""
    return StepPolicy(model, policy) if isinstance(policy, tuple) else _by_name(model, policy)


def read_policy(definition: Definition, policy: Any, reader: Reader) -> Sparse:
    """A row for each state, with the probability of each of its choices."""
    first = dict(policy) if isinstance(policy, StepPolicy) else policy
    return require_stationary(read_schedule(definition, first, reader, None))


def following(definition: Definition, policy: Any) -> Definition:
    """The chain of a policy as the user gave it."""
    reader = Reader(definition.fixed, definition.symbols)
    weights = read_policy(definition, policy, reader)
    definition.timetable.refuse_in(weights.entries, "a policy's probabilities")
    noted = replace(definition.noting(*reported(reader.repairs)), symbols=reader.symbols)
    return noted.chain_of(weights)


def require_stationary(policy: Schedule) -> Sparse:
    if isinstance(policy, tuple):
        raise ExactMDPError("a policy for each step needs a finite horizon; give a single policy")
    return policy


def read_schedule(
    definition: Definition, policy: Any, reader: Reader, steps: int | None
) -> Schedule:
    """One set of weights, or one for each of the `steps`."""
    kernel = definition.kernel
    if policy is None and not kernel.is_chain:
        raise ExactMDPError(
            "the model has a choice of actions, so give a policy: an action for each state, "
            "or 'uniform'"
        )
    if isinstance(policy, str) and policy in definition.policies:
        with located(f"the policy {policy}"):
            return _named(definition, definition.policies[policy], reader, steps)
    if policy is None or (isinstance(policy, str) and policy == "uniform"):
        counts, codes = np.unique(np.diff(kernel.choice_starts), return_inverse=True)
        shares = vectors.vector(fmpq(1, count) for count in counts.tolist())[codes[kernel.owners]]
        choices = np.arange(kernel.choice_count)
        return Sparse(kernel.choice_starts, choices, shares, kernel.choice_count)
    with located("policy"):
        is_open_ended = isinstance(policy, list | tuple) and policy and without_repeat(policy)[1]
        if isinstance(policy, str) or is_open_ended:
            return _named(definition, policy, reader, steps)
        if (taken := choices_at_once(definition, policy)) is not None:
            return kernel.weights_of(taken)
        stated = isinstance(policy, Positions | Labels)
        meanings = [isinstance(policy, Positions)] if stated else [False, True]
        policy = (
            policy.array if stated else policy.steps if isinstance(policy, StepPolicy) else policy
        )
        if is_frame(policy):
            policy = _from_frame(definition, policy, steps)
        policy = by_position_or_label(policy, definition.states)
        found = _readings(definition, policy, reader, steps, meanings)
        return _unambiguous(definition, found)


def _named(definition: Definition, policy: Any, reader: Reader, steps: int | None) -> Schedule:
    """As in a file: a list is by step, and an action alone is taken wherever it can be."""
    if isinstance(policy, list | tuple):
        items, repeats = without_repeat(policy)
        rows = [require_stationary(_named(definition, item, reader, None)) for item in items]
        if repeats and steps is not None:
            rows = [rows[min(step, len(rows) - 1)] for step in range(steps)]
        return tuple(rows)
    if isinstance(policy, str):
        actions = {action: place for place, action in enumerate(definition.all_actions)}
        if policy not in map(str, actions):
            known = [*definition.policies, *actions, "uniform"]
            raise ExactMDPError(unknown_name("policy or action", policy, known))
        action = definition.all_actions[find(policy, actions, "action")]
        having = (
            s for s in range(definition.kernel.size) if action in definition.choices_by_action(s)
        )
        policy = dict.fromkeys(definition.named(having), action)
    return _weights(definition, policy, reader, False)


def _from_frame(definition: Definition, frame: Any, steps: int | None) -> Any:
    """Probabilities by state and action, or actions by step and state, as its labels show."""
    states, actions = definition.states, definition.all_actions
    headings = {*map(str, frame.columns)}
    if len(frame) == steps and headings == {*map(str, states)}:
        if headings == {*map(str, actions)} and {*map(str, frame.index)} == headings:
            raise ExactMDPError("the columns may be states or actions; give mappings instead")
        return aligned(frame, list(frame.index), states).tolist()
    rows = aligned(frame, states, actions, 0).tolist()
    return {s: {a: p for a, p in zip(actions, row) if p} for s, row in zip(states, rows)}


def _readings(
    definition: Definition, policy: Any, reader: Reader, steps: int | None, meanings: list[bool]
) -> list[Schedule]:
    """Each way to read it that makes sense. `meanings` say whether numbers are positions."""
    found: list[Schedule] = []
    errors: list[ExactMDPError] = []
    ways = layouts(definition, policy, steps)
    for by_step in ways:
        parts = list(policy) if by_step else [policy]
        for positional in _distinct(definition, parts, meanings):
            try:
                rows = []
                for step, part in enumerate(parts):
                    with located(f"step {step}" * by_step):
                        rows.append(_weights(definition, part, reader, positional))
                found.append(tuple(rows) if by_step else rows[0])
            except TooLargeError:
                raise
            except ExactMDPError as error:
                errors.append(error)
        if found and (by_step or len(ways) == 1 or not holds_floats(policy)):
            break
    if not found:
        raise errors[0]
    is_table = isinstance(found[0], tuple) and found[0] and is_array(policy[0])
    if is_table and (len(ways) > 1 or len(policy) == len(policy[0]) > 1):
        reader.notes.append("The policy's rows were read as steps, and its columns as states.")
    return found


def _distinct(definition: Definition, parts: list[Any], meanings: list[bool]) -> list[bool]:
    """Those of the meanings that are worth trying, the likelier first."""
    actions = definition.all_actions
    if len(meanings) == 1:
        return meanings
    if not all(map(is_array, parts)):
        return [False]
    if all(str(action) == str(place) for place, action in enumerate(actions)):
        return [True]
    numeric = any(isinstance(action, Real) or str(action).isdigit() for action in actions)
    return meanings if numeric else [True]


def _unambiguous(definition: Definition, found: list[Schedule]) -> Schedule:
    first = found[0]
    for other in found[1:]:
        if isinstance(other, tuple) != isinstance(first, tuple):
            raise ExactMDPError(
                "the array may hold an action for each step and state, or a probability for each "
                "state and action; give integers for the first, or a mapping from each state to "
                "its distribution for the second"
            )
        pairs = (
            zip(first, other)
            if isinstance(first, tuple) and isinstance(other, tuple)
            else [(first, other)]
        )
        if not all(
            np.array_equal(require_stationary(a).columns, require_stationary(b).columns)
            for a, b in pairs
        ):
            raise ExactMDPError(
                f"the numbers may be the actions themselves, or places in their list "
                f"({listed(definition.all_actions)}), and the two differ. Say which with "
                "em.Labels(array) or em.Positions(array); in the command, with --policy-as"
            )
    return first


def _weights(definition: Definition, policy: Any, reader: Reader, positional: bool) -> Sparse:
    given, actions = by_state(definition, policy, "action"), definition.all_actions
    for state, item in given.items() if positional else ():
        if (place := position_of(item, actions)) is not None:
            given[state] = actions[place]
        elif isinstance(item, Real) and not definition.terminal[state]:
            raise ExactMDPError(
                f"state {definition.states[state]!r}: {item} is no place among the actions "
                f"{listed(actions)}, counting from 0"
            )
    rows = [_row(definition, s, given.get(s), reader) for s in range(definition.kernel.size)]
    return Sparse.from_dicts(rows, definition.kernel.choice_count)


def by_state(definition: Definition, given: Any, kind: str) -> dict[int, Any]:
    """The items of a mapping from states, or of a sequence in the order of the states."""
    given = by_position_or_label(given, definition.states)
    if isinstance(given, Mapping):
        items = {definition.index(state): item for state, item in given.items()}
        if len(items) < len(given):
            raise ExactMDPError("a state is given twice, once as a number and once as text")
        return items
    if not is_array(given):
        raise ExactMDPError(f"give a mapping from each state to its {kind}, not {quoted(given)}")
    if len(given) not in state_counts(definition):
        raise ExactMDPError(
            f"the list has {len(given)} entries but the model has {definition.kernel.size} states"
        )
    whole = len(given) == definition.kernel.size
    return dict(zip(np.flatnonzero(whole | ~definition.terminal).tolist(), given))


def _row(definition: Definition, state: int, given: Any, reader: Reader) -> dict[int, Any]:
    choices, name = definition.kernel.choices_of(state), definition.states[state]
    if definition.terminal[state] or (given is None and len(choices) == 1):
        return {choices[0]: ONE}
    if given is None and None not in definition.choices_by_action(state):
        options = listed(definition.choices_by_action(state))
        raise ExactMDPError(f"state {name!r} has no action; choose one of {options}")
    with located(f"state {name!r}"):
        columns, given = definition.all_actions, by_label(given)
        if (
            is_array(given)
            and len(given) == len(columns)
            and not (isinstance(given, tuple) and given in columns)
        ):
            given = {
                action: weight for action, weight in zip(columns, given) if weight not in (0, "0")
            }
        if not isinstance(given, Mapping):
            return {definition.choice(state, given): ONE}
        taken = [definition.choice(state, action) for action in given]
        weights = reader.distribution(
            [*given.values()], [*given], lambda: f"policy: state {name!r}"
        )
        if len(set(taken)) < len(taken):
            raise ExactMDPError("an action is given twice, once as a number and once as text")
        return {choice: weight for choice, weight in zip(taken, weights) if weight}
