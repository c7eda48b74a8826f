"""Transitions given in Python, as dicts, rows or matrices, made into a draft."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.text.inputs import read_name
from exactmdp.errors import ExactMDPError, TooLargeError, listed, located, quoted, unknown_name
from exactmdp.model.building import build_definition
from exactmdp.model.containers import (
    as_array,
    by_label,
    is_frame,
    is_unlabelled,
    items_of,
)
from exactmdp.model.definition import CHAIN_ACTION, Definition
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.parameters import one_or_many
from exactmdp.model.selections import as_mask, listed_states
from exactmdp.model.tables.frames import (
    aligned,
    by_position_or_label,
    from_frame,
    from_records,
    with_rows_aligned,
)
from exactmdp.model.tables.weights import divide_counts
from exactmdp.model.timetables import Timetable
from exactmdp.progress import checkpoint, collector_paused

type Cells = list[list[tuple[int, Any]]]
"""The entries of each row of a matrix that are not plainly zero, with their columns."""


def as_mapping(value: Any, what: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise ExactMDPError(f"{what} must be a mapping, not {quoted(value)}")
    return value


@collector_paused()
def from_dicts(transitions: Any) -> Draft:
    draft = Draft()
    for state, actions in as_mapping(transitions, "transitions, from state to actions,").items():
        draft.table[state] = own = {}
        for action, outcomes in as_mapping(actions or {}, f"state {state!r}: its actions").items():
            if isinstance(outcomes, list):
                raise ExactMDPError(
                    f"state {state!r}, action {action!r}: write {{next_state: probability}}, or "
                    "use MDP.from_rows"
                )
            row = given if isinstance(given := by_label(outcomes), Mapping) else None
            targets, written = ([outcomes], [1]) if row is None else ([*row], [*row.values()])
            own[action] = Choice(0, 0, targets, written, [ZERO] * len(targets), [0] * len(targets))
    return draft


def from_rows(rows: Any, terminal: Sequence[Any], counts: bool, costs: Any, names: Any) -> Draft:
    if not isinstance(costs, bool | np.bool_) or (costs and names is not None):
        raise ExactMDPError("give costs=True if a row ends in one cost, or else reward_names")
    if isinstance(rows, str) or not hasattr(rows, "__iter__"):
        raise ExactMDPError(f"rows must be a collection of rows, not {quoted(rows)}")
    if isinstance(names, Mapping):
        raise ExactMDPError("reward_names is a list; choose the goal with goal= when solving")
    names = (
        None if names is None else [str(n) if isinstance(n, str) else n for n in one_or_many(names)]
    )
    if names and is_frame(rows) and is_unlabelled(rows.columns):
        rows = as_array(rows).tolist()
    given: Any = rows if is_frame(rows) else list(rows)
    if is_frame(given) or (given and all(isinstance(row, Mapping) for row in given)):
        draft = (from_frame if is_frame(given) else from_records)(given, terminal, counts)
        if names is not None and names != list(draft.rewards):
            raise ExactMDPError("the headings name the rewards, so leave out reward_names")
    else:
        draft = _from_tuples(given, names)
        if counts:
            divide_counts(draft)
    if costs and len(draft.rewards) > 1:
        raise ExactMDPError("the table has several rewards; head each cost as 'cost:NAME'")
    if costs:
        draft.is_cost, draft.rewards = True, dict.fromkeys(draft.rewards, True)
    return draft


def _from_tuples(rows: list[Any], names: list[str] | None) -> Draft:
    draft = Draft()
    if names is not None:
        draft.name_rewards(names)
    for number, row in enumerate(rows, 1):
        cells = items_of(row) if isinstance(row, Iterable) and not isinstance(row, str) else []
        if len(cells) not in ([4 + len(names)] if names else [4, 5]):
            raise ExactMDPError(
                f"row {number} is {quoted(row)}; write state, action, next state, probability "
                f"and {listed(names or ['reward'])}"
            )
        choice = draft.add(*(*cells, 0)[:5])
        for name, amount in zip(names[1:], cells[5:]) if names else ():
            draft.earnings(choice, name).rewards[-1] = amount
    return draft


def reachable_rows(
    start: Any, actions: Any, outcomes: Any, most: int
) -> tuple[list[Any], list[Any]]:
    """The rows of the states that can be reached, and those of them that have no action."""
    states = [*start] if isinstance(start, Mapping) else [start]
    rows, ended, met = list[Any](), [], set[Any]()

    def is_new(state: Any) -> bool:
        if not isinstance(state, Hashable):
            raise ExactMDPError(f"a state must be hashable, such as a tuple, not {quoted(state)}")
        return state not in met and not met.add(state)  # type: ignore[func-returns-value]

    for state in (states := [*filter(is_new, states)]):  # the list grows
        checkpoint("reaching states:", len(states))
        if len(states) > most:
            raise TooLargeError(
                f"more than {most:,} states are reached; bound them, or raise max_states"
            )
        if not (own := one_or_many(() if (given := actions(state)) is None else given)):
            ended.append(state)
        for action in own:
            with located(f"state {state!r}, action {action!r}"):
                found = outcomes(state, action)
                found = [*found.items()] if isinstance(found, Mapping) else one_or_many(found)
                if not found or not all(isinstance(x, tuple | list) and len(x) > 1 for x in found):
                    raise ExactMDPError(
                        "give outcomes as a list of (next state, probability, reward)"
                    )
                possible = [outcome for outcome in found if outcome[1] not in (0, "0")] or found
                states += [outcome[0] for outcome in possible if is_new(outcome[0])]
            rows += [(state, action, *outcome) for outcome in possible]
    return rows, ended


def from_chain(matrix: Any, states: Any, terminal: Sequence[Any], counts: bool) -> Draft:
    """From a matrix, a DataFrame, or a mapping from each state to its next states."""
    if is_frame(matrix) and states is not None and all(map(is_unlabelled, matrix.axes)):
        matrix = as_array(matrix)
    if states is not None and (is_frame(matrix) or isinstance(matrix, Mapping)):
        raise ExactMDPError("the matrix names its own states, so leave out states=")
    if is_frame(matrix):
        draft = from_frame(matrix, terminal, counts)
        if any(len(actions) > 1 for actions in draft.table.values()):
            raise ExactMDPError("the table has a choice of actions; give it to MDP.from_rows")
        draft.table = {s: dict(zip([CHAIN_ACTION], a.values())) for s, a in draft.table.items()}
    elif isinstance(matrix, Mapping):
        draft = from_dicts(
            {s: {CHAIN_ACTION: row} if by_label(row) != {} else {} for s, row in matrix.items()}
        )
    else:
        draft = from_matrices([matrix], states, [CHAIN_ACTION])
    draft.names_actions = False
    if counts and not is_frame(matrix):
        divide_counts(draft)
    return draft


def in_steps(draft: Draft) -> Draft:
    if draft.is_continuous:
        raise ExactMDPError("the table holds rates; give them to CTMC or CTMDP, or load its file")
    return draft


def cells_of(matrix: Any, width: int | None = None) -> Cells:
    """The rows of a matrix that has `width` columns, or that is square."""
    table = matrix.tocoo() if hasattr(matrix, "tocoo") else as_array(matrix)
    if table.ndim != 2 or table.shape[1] != (width or table.shape[0]):
        wanted = f"have {width} columns" if width else "be square"
        raise ExactMDPError(f"a transition matrix must {wanted}, but its shape is {table.shape}")
    if isinstance(table, np.ndarray):
        rows, columns = np.nonzero(table != 0)
        entries = table[rows, columns]
    else:
        rows, columns, entries = table.row, table.col, table.data
    result: Cells = [[] for _ in range(table.shape[0])]
    for row, column, entry in zip(rows.tolist(), columns.tolist(), entries):
        result[row].append((column, entry))
    return result


def distinct_names(count: int, names: Any, kind: str) -> Sequence[Any]:
    if names is None:
        return range(count)
    result = list(names)
    if len(result) != count or len(set(result)) != count:
        raise ExactMDPError(f"give {count} different {kind}, not {quoted(result)}")
    return result


def matrices_by_action(transitions: Any, actions: Any) -> tuple[list[Any], Any]:
    """The matrices in a list, and the names of their actions if any are given."""
    if isinstance(transitions, Mapping):
        actions = list(transitions if actions is None else actions)
        require_actions(actions, transitions)
        require_actions(transitions, actions)
        transitions = [transitions[action] for action in actions]
    if not (given := [] if is_frame(transitions) else one_or_many(transitions)):
        raise ExactMDPError("give one transition matrix for each action")
    return given, actions


def from_matrices(given: list[Any], states: Any, actions: Any) -> Draft:
    """One matrix for each action. A state whose row is zero lacks the action."""
    labels = next((list(matrix.index) for matrix in given if is_frame(matrix)), None)
    states = labels if states is None else list(states)
    matrices = [
        cells_of(aligned(m, states, states, 0) if is_frame(m) else with_rows_aligned(m, states))
        for m in given
    ]
    if len(set(map(len, matrices))) > 1:
        raise ExactMDPError("the transition matrices must all have the same size")
    states = distinct_names(len(matrices[0]), states, "states")
    actions = distinct_names(len(matrices), actions, "actions")
    draft = Draft(table={state: {} for state in states}, action_order=tuple(actions))
    for action, matrix in zip(actions, matrices):
        for state, row in zip(states, matrix):
            for column, probability in row:
                draft.add(state, action, states[column], probability, 0)
    return draft


def require_actions(actions: Iterable[Any], known: Collection[Any]) -> None:
    for action in actions:
        if action not in known:
            raise ExactMDPError(unknown_name("action", action, known))


def finished(draft: Draft, terminal: Any, assume: Any, start: Any, step: Any = None) -> Definition:
    """With the arguments that all the constructors share."""
    states = list(draft.table)
    if not draft.terminal and (ended := listed_states(terminal)):  # a table has its own by now
        mask = as_mask(ended, states)
        draft.terminal = ended if mask is None else list(compress(states, mask))
    draft.assume, draft.start = one_or_many(assume), by_position_or_label(start, states)
    if step is not None:
        draft.timetable = Timetable(read_name(step, {}))
    return build_definition(draft)
