"""Markov chains and their classical quantities. Matrices follow the order of the states."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from exactmdp.errors import ExactMDPError, quoted
from exactmdp.markov.chain_matrices import ChainMatrices
from exactmdp.model import from_python
from exactmdp.model.mdp import MDP, finished, rewards_or_costs
from exactmdp.model.selections import listed_states
from exactmdp.model.tables.cells import Estimates
from exactmdp.model.tables.weights import refuse_transposed
from exactmdp.model.views import StateMap, state_values


class MarkovChain(MDP):
    """A Markov chain, from a square matrix, a DataFrame or a mapping of state to next states.

    >>> weather = MarkovChain([["1 - a", "a"], ["b", "1 - b"]], states=["dry", "wet"])
    >>> weather.stationary()
    [{'dry': b/(a + b), 'wet': a/(a + b)}]
    """

    def __init__(
        self,
        matrix: Any,
        *,
        states: Iterable[Any] | None = None,
        rewards: Any = None,
        terminal: Iterable[Any] = (),
        assume: Any = (),
        costs: Any = None,
        start: Any = None,
        counts: bool = False,
    ) -> None:
        terminal, paid = listed_states(terminal), rewards_or_costs(rewards, costs)
        draft = from_python.from_chain(matrix, paid, states, terminal, counts)
        try:
            self._hold(finished(draft, terminal, assume, start, costs is not None))
        except ExactMDPError:
            refuse_transposed(draft, Estimates())
            raise

    @cached_property
    def _analysis(self) -> ChainMatrices:
        return ChainMatrices(self._definition.kernel.transitions)

    def communicating_classes(self) -> list[tuple[Any, ...]]:
        return [self._definition.named(members) for members in self._analysis.classes.all]

    def recurrent_classes(self) -> list[tuple[Any, ...]]:
        return [self._definition.named(members) for members in self._analysis.classes.closed]

    def recurrent_states(self) -> tuple[Any, ...]:
        return self._definition.named(np.flatnonzero(self._analysis.classes.recurrent))

    def transient_states(self) -> tuple[Any, ...]:
        return self._definition.named(np.flatnonzero(~self._analysis.classes.recurrent))

    def periods(self) -> dict[Any, int | None]:
        """Each state's period; `None` for a state that cannot return to itself."""
        periods = self._analysis.classes.periods.tolist()
        return {state: period or None for state, period in zip(self.states, periods)}

    def stationary(self) -> list[StateMap[Any]]:
        """For each recurrent class, the stationary distribution that lives on it."""
        analysis = self._analysis
        weights, labels = analysis.stationary, analysis.classes.labels

        def on(label: int) -> StateMap[Any]:
            return StateMap(
                self._definition, lambda s: self._sympy(weights[s] * int(labels[s] == label))
            )

        return [on(labels[members[0]]) for members in analysis.classes.closed]

    def n_step_matrix(self, steps: int) -> Any:
        if not isinstance(steps, int | np.integer) or steps < 0:
            raise ExactMDPError(f"the number of steps must be 0, 1, 2, ..., not {quoted(steps)}")
        return self._matrix(self._analysis.power(int(steps)))

    def limiting_matrix(self) -> Any:
        """P*, the Cesàro limit of the powers of P."""
        return self._matrix(self._analysis.limiting)

    def deviation_matrix(self) -> Any:
        """D = Z - P*, which turns rewards into the bias."""
        return self._matrix(self._analysis.deviation)

    def fundamental_matrix(self) -> Any:
        """Z, the inverse of I - P + P*. For the inverse of I - Q, see `expected_visits`."""
        analysis = self._analysis
        return self._matrix(analysis.deviation + analysis.limiting)

    def expected_visits(self) -> Any:
        """How often the column's state is visited from the row's, counting the start."""
        return self._matrix(self._analysis.visits())

    def mean_passage_times(self) -> Any:
        """Expected steps from the row's state to the column's; `oo` if it may never arrive."""
        return self._matrix(self._analysis.passage_times())

    def mean_return_times(self) -> StateMap[Any]:
        """Expected steps until each state is visited again; `oo` for a transient state."""
        return state_values(
            self._definition, self._analysis.return_times(), self._definition.symbols
        )

    def absorption_probabilities(self) -> list[StateMap[Any]]:
        """For each recurrent class, each state's probability of ending in it."""
        definition = self._definition
        return [
            state_values(definition, v, definition.symbols) for v in self._analysis.absorption.T
        ]
