"""The model classes that users hold."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from exactmdp.algebra.scalars import variable
from exactmdp.algebra.text.inputs import Symbols
from exactmdp.arrays import vectors
from exactmdp.errors import ExactMDPError, counted, quoted, unknown_name
from exactmdp.model import from_python, parameters
from exactmdp.model.definition import Definition
from exactmdp.model.display import Displayed
from exactmdp.model.distributions import Reader
from exactmdp.model.draft import Draft, reported
from exactmdp.model.policies import read_policy
from exactmdp.model.selections import as_mask, listed_states
from exactmdp.model.tables.frames import aligned, is_series, is_unlabelled
from exactmdp.model.views import converted

if TYPE_CHECKING:
    from exactmdp.model.chain import MarkovChain


class MDP(Displayed):
    """A finite Markov decision process. It is immutable, and checked once when it is built.

    >>> coin = MDP({"play": {"bet": {"play": "p", "out": "1 - p"}, "quit": "out"}},
    ...            {"play": {"bet": 1, "quit": 2}}, terminal=["out"])
    >>> coin.states, coin.actions("play"), coin.parameters
    (('play', 'out'), ('bet', 'quit'), (p,))
    """

    _definition: Definition

    def __init__(
        self,
        transitions: Mapping[Any, Any],
        rewards: Mapping[Any, Any] | None = None,
        *,
        terminal: Iterable[Any] = (),
        assume: Any = (),
        costs: Mapping[Any, Any] | None = None,
        start: Any = None,
    ) -> None:
        draft = from_python.from_dicts(transitions, rewards_or_costs(rewards, costs))
        self._hold(finished(draft, terminal, assume, start, costs is not None))

    @classmethod
    def _of(cls, definition: Definition) -> Self:
        model = object.__new__(cls)
        model._hold(definition)
        return model

    def _hold(self, definition: Definition) -> None:
        vars(self)["_definition"] = definition

    @staticmethod
    def from_rows(
        rows: Iterable[Any],
        *,
        terminal: Iterable[Any] = (),
        assume: Any = (),
        costs: bool = False,
        start: Any = None,
        counts: bool = False,
    ) -> MDP:
        """From rows of state, action, next state, probability and reward (or cost)."""
        if not isinstance(costs, bool | np.bool_):
            raise ExactMDPError("with rows, give costs=True to say that their last item is a cost")
        terminal = listed_states(terminal)
        draft = from_python.from_rows(rows, terminal, counts)
        return MDP._of(finished(draft, terminal, assume, start, costs))

    @staticmethod
    def from_matrices(
        transitions: Any,
        rewards: Any = None,
        *,
        states: Iterable[Any] | None = None,
        actions: Iterable[Any] | None = None,
        terminal: Iterable[Any] = (),
        assume: Any = (),
        costs: Any = None,
        start: Any = None,
    ) -> MDP:
        """From a matrix for each action, in a mapping or a list; a zero row omits the action.

        Rewards have a row for each state and a column for each action, or are one for each
        state, or map each action to a vector or to a matrix by state and next state.
        """
        draft = from_python.from_matrices(
            transitions, rewards_or_costs(rewards, costs), states, actions, costs is not None
        )
        return MDP._of(finished(draft, terminal, assume, start, costs is not None))

    @property
    def states(self) -> tuple[Any, ...]:
        return tuple(self._definition.states)

    def actions(self, state: Any) -> tuple[Any, ...]:
        """The state's actions. A terminal state has none."""
        return tuple(self._definition.choices_by_action(self._definition.index(state)))

    @property
    def all_actions(self) -> tuple[Any, ...]:
        """Every action of any state, in the order of the columns of `reward_matrix`."""
        return self._definition.all_actions

    @property
    def terminal(self) -> tuple[Any, ...]:
        return self._definition.named(np.flatnonzero(self._definition.terminal))

    @property
    def start(self) -> dict[Any, Any] | None:
        """The start distribution, if the model has one."""
        start = self._definition.start
        if start is None:
            return None
        return dict(zip(self._definition.named(start.columns), map(self._sympy, start.entries)))

    @property
    def discount(self) -> Any:
        """The discount that the model's file gives, or `None`."""
        discount = self._definition.discount
        return None if discount is None else self._sympy(discount)

    @property
    def labels(self) -> dict[str, tuple[Any, ...]]:
        """Named sets of states, which may be used as targets."""
        named = self._definition.named
        return {name: named(np.flatnonzero(mask)) for name, mask in self._definition.labels.items()}

    @property
    def parameters(self) -> tuple[Any, ...]:
        """The free parameters as sympy symbols, in order of their names."""
        return tuple(self._sympy(variable(name)) for name in self._definition.names)

    @property
    def domain(self) -> Any:
        """Where every written probability is positive and every assumption holds."""
        from exactmdp.algebra.text.symbolic import domain_condition

        return domain_condition(self._definition.domain, self._definition.symbols)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was changed while reading the model, such as rounded rows that were repaired."""
        return self._definition.notes

    def subs(self, values: Mapping[Any, Any]) -> Self:
        """The model with numbers or formulas in place of some parameters."""
        symbols: Symbols = {}
        definition = self._definition
        for name in parameters.read_values(values, {}).keys() - definition.nameable:
            if name in definition.fixed:
                raise ExactMDPError(
                    f"{name} already has a value; load the model with free=[{name!r}], "
                    f"or with values={{{name!r}: ...}}"
                )
        given = parameters.read_values(values, symbols, definition.nameable)
        return self._of(definition.substituted(given, symbols))

    def assuming(self, *conditions: Any) -> Self:
        """The model with more assumptions, such as `"0 < p < 1/3"`."""
        definition = self._definition
        symbols = dict(definition.symbols)
        written = parameters.read_assumptions(conditions, symbols)
        extra = parameters.substituted_assumptions(written, definition.fixed)
        changed = replace(definition, assumptions=definition.assumptions + extra, symbols=symbols)
        return self._of(changed.validated())

    def chain(self, policy: Any = None) -> MarkovChain:
        """The Markov chain that results from following a policy."""
        from exactmdp.model.chain import MarkovChain

        definition = self._definition
        reader = Reader(definition.fixed, definition.symbols)
        weights = read_policy(definition, policy, reader)
        notes = definition.notes + reported(reader.repairs)
        return MarkovChain._of(
            replace(definition, symbols=reader.symbols, notes=notes).under(weights)
        )

    def transition_matrix(self, action: Any = None) -> Any:
        """The sympy matrix of one action. A state that lacks the action has a row of zeros."""
        definition, kernel = self._definition, self._definition.kernel
        if action is None and kernel.is_chain:
            return self._matrix(kernel.transitions.dense())
        if action not in self.all_actions:
            raise ExactMDPError(unknown_name("action", action, self.all_actions))
        taken = vectors.mapped(lambda name: name == action, definition.actions, bool)
        choices = np.flatnonzero(taken | definition.terminal[kernel.owners])
        table = vectors.filled((kernel.size, kernel.size))
        table[kernel.owners[choices]] = kernel.transitions.take(choices).dense()
        return self._matrix(table)

    def reward_matrix(self) -> Any:
        """Expected rewards: a row for each state and a column for each of `all_actions`."""
        columns = {action: column for column, action in enumerate(self.all_actions)}
        definition = self._definition
        table = vectors.filled((definition.kernel.size, len(columns)))
        for state in range(definition.kernel.size):
            for action, choice in definition.choices_by_action(state).items():
                table[state, columns[action]] = definition.kernel.rewards[choice]
        return self._matrix(table)

    def graph(self) -> Any:
        """A `networkx.MultiDiGraph` with an edge for each action and next state.

        Edges are keyed by action, and have `action`, `probability` and `reward` attributes. The
        graph has any of `costs`, `start`, `labels` and `discount`.
        """
        import networkx

        definition, kernel = self._definition, self._definition.kernel
        if definition.lookup(None) is not None:
            raise ExactMDPError("networkx cannot have None as a node; give that state a name")
        own = {"costs": definition.is_cost, "start": self.start, "labels": self.labels}
        graph = networkx.MultiDiGraph(**{key: value for key, value in own.items() if value})
        if definition.discount is not None:
            graph.graph["discount"] = self.discount
        for state, ended in zip(definition.states, definition.terminal.tolist()):
            graph.add_node(state, terminal=ended)
        for choice, outcomes in enumerate(kernel.outcomes()):
            source, action = kernel.owners[choice], definition.actions[choice]
            for target, (probability, reward) in outcomes.items():
                if not definition.terminal[source]:
                    numbers = {
                        "probability": self._sympy(probability),
                        "reward": self._sympy(reward),
                    }
                    graph.add_edge(
                        *definition.named([source, target]), action, action=action, **numbers
                    )
        return graph

    def _sympy(self, value: Any) -> Any:
        return converted(value, self._definition.symbols)

    def _matrix(self, table: vectors.Vector) -> Any:
        from exactmdp.algebra.text.symbolic import to_matrix

        return to_matrix(table, self._definition.symbols)

    def _contents(self) -> tuple[Any, ...]:
        definition = self._definition
        start = None if definition.start is None else definition.start.dicts()
        return (
            self.states,
            definition.kernel.choice_starts.tolist(),
            definition.actions.tolist(),
            definition.kernel.outcomes(),
            start,
            definition.is_cost,
            definition.discount,
            set(definition.domain.constraints),
            self.labels,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MDP) and (self is other or self._contents() == other._contents())

    def __hash__(self) -> int:
        return hash(self.states)

    def __repr__(self) -> str:
        kernel, names = self._definition.kernel, self._definition.names
        parts = [counted(kernel.size, "state")]
        if not kernel.is_chain:
            parts.append(counted(kernel.choice_count, "choice"))
        free = f"; parameters {', '.join(names)}" if names else ""
        return f"<{type(self).__name__}: {', '.join(parts)}{free}>"


def rewards_or_costs(rewards: Any, costs: Any) -> Any:
    if rewards is not None and costs is not None:
        raise ExactMDPError("give rewards or costs, not both")
    return rewards if costs is None else costs


def finished(draft: Draft, terminal: Any, assume: Any, start: Any, is_cost: bool) -> Definition:
    if not draft.terminal and (ended := listed_states(terminal)):  # a table has its own by now
        mask = as_mask(ended, states := list(draft.table))
        draft.terminal = ended if mask is None else list(compress(states, mask))
    if is_series(start):
        start = (
            dict(zip(draft.table, aligned(start, list(draft.table))))
            if is_unlabelled(start.index)
            else dict(start.items())
        )
    draft.assume, draft.start = parameters.one_or_many(assume), start
    draft.is_cost = draft.is_cost or is_cost
    return draft.build()


def definition_of(model: Any) -> Definition:
    if not isinstance(model, MDP):
        hint = "; read the file with load() first" if isinstance(model, str) else ""
        raise ExactMDPError(f"expected an MDP or a MarkovChain, not {quoted(model)}{hint}")
    return model._definition
