"""The classical quantities of a Markov chain, as methods that give sympy values."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from exactmdp.algebra.text.symbolic import to_matrix
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, quoted
from exactmdp.lazy import sympy
from exactmdp.markov.chain_matrices import ChainMatrices
from exactmdp.model.definition import Definition
from exactmdp.model.views import StateValues, state_values
from exactmdp.typing import State


class ChainQuantities:
    """The part of `MarkovChain` that an MDP lacks. Matrices follow the order of the states."""

    _definition: Definition

    @cached_property
    def _chain(self) -> ChainMatrices:
        return ChainMatrices(self._definition.kernel.transitions)

    def _by_state(self, values: Vector) -> StateValues:
        return state_values(self._definition, values, self._definition.symbols)

    def _as_matrix(self, table: Vector) -> sympy.ImmutableMatrix:
        return to_matrix(table, self._definition.symbols)

    def communicating_classes(self) -> list[tuple[State, ...]]:
        """List the sets of states that can all reach one another.

        Returns
        -------
        list of tuple

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather(b=0).communicating_classes()
        [('dry',), ('wet',)]
        """
        return [self._definition.named(members) for members in self._chain.classes.all]

    def recurrent_classes(self) -> list[tuple[State, ...]]:
        """List the communicating classes that are never left.

        Returns
        -------
        list of tuple

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather(b=0).recurrent_classes()
        [('wet',)]
        """
        return [self._definition.named(members) for members in self._chain.classes.closed]

    def recurrent_states(self) -> tuple[State, ...]:
        """List the states to which the chain is sure to return.

        Returns
        -------
        tuple

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather(b=0).recurrent_states()
        ('wet',)
        """
        return self._definition.named(np.flatnonzero(self._chain.classes.recurrent))

    def transient_states(self) -> tuple[State, ...]:
        """List the states that are visited only finitely often.

        Returns
        -------
        tuple

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather(b=0).transient_states()
        ('dry',)
        """
        return self._definition.named(np.flatnonzero(~self._chain.classes.recurrent))

    def periods(self) -> dict[State, int | None]:
        """Find each state's period, the greatest common divisor of its return times.

        Returns
        -------
        dict
            `None` for a state that cannot return to itself.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather(1, 1).periods()
        {'dry': 2, 'wet': 2}
        """
        periods = self._chain.classes.periods.tolist()
        return {state: period or None for state, period in zip(self._definition.states, periods)}

    def stationary(self) -> list[StateValues]:
        """Find the stationary distributions, the solutions of π = π P.

        Returns
        -------
        list of mapping
            For each recurrent class, the one that lives on it.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().stationary()
        [{'dry': 2/3, 'wet': 1/3}]
        """
        weights, classes = self._chain.stationary, self._chain.classes
        masks = (classes.labels == classes.labels[members[0]] for members in classes.closed)
        return [self._by_state(vectors.only(mask, weights)) for mask in masks]

    def n_step_matrix(self, steps: int) -> sympy.ImmutableMatrix:
        """Raise the transition matrix to a power.

        Parameters
        ----------
        steps : int
            0 or more.

        Returns
        -------
        sympy.ImmutableMatrix

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().n_step_matrix(2)
        Matrix([
        [18/25,  7/25],
        [14/25, 11/25]])
        """
        if not isinstance(steps, int | np.integer) or steps < 0:
            raise ExactMDPError(f"the number of steps must be 0, 1, 2, ..., not {quoted(steps)}")
        return self._as_matrix(self._chain.power(int(steps)))

    def limiting_matrix(self) -> sympy.ImmutableMatrix:
        """Find P*, the Cesàro limit of the powers of P.

        Returns
        -------
        sympy.ImmutableMatrix

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().limiting_matrix()
        Matrix([
        [2/3, 1/3],
        [2/3, 1/3]])
        """
        return self._as_matrix(self._chain.limiting)

    def deviation_matrix(self) -> sympy.ImmutableMatrix:
        """Find D = Z - P*, which turns rewards into the bias.

        Returns
        -------
        sympy.ImmutableMatrix

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().deviation_matrix()
        Matrix([
        [  5/9, -5/9],
        [-10/9, 10/9]])
        """
        return self._as_matrix(self._chain.deviation)

    def fundamental_matrix(self) -> sympy.ImmutableMatrix:
        """Find Z, the inverse of I - P + P*. For the inverse of I - Q, see `expected_visits`.

        Returns
        -------
        sympy.ImmutableMatrix

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().fundamental_matrix()
        Matrix([
        [11/9, -2/9],
        [-4/9, 13/9]])
        """
        return self._as_matrix(self._chain.deviation + self._chain.limiting)

    def expected_visits(self) -> sympy.ImmutableMatrix:
        """Find how often the column's state is visited from the row's, counting the start.

        Returns
        -------
        sympy.ImmutableMatrix
            The inverse of I - Q on the transient states, and `oo` for a recurrent state that can
            be reached.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather(b=0).expected_visits()
        Matrix([
        [5, oo],
        [0, oo]])
        """
        return self._as_matrix(self._chain.visits())

    def mean_passage_times(self) -> sympy.ImmutableMatrix:
        """Find the expected steps from the row's state to the column's.

        Returns
        -------
        sympy.ImmutableMatrix
            `oo` where the chain may never arrive.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().mean_passage_times()
        Matrix([
        [  0, 5],
        [5/2, 0]])
        """
        return self._as_matrix(self._chain.passage_times())

    def mean_return_times(self) -> StateValues:
        """Find the expected steps until each state is visited again.

        Returns
        -------
        mapping
            `oo` for a transient state.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().mean_return_times()
        {'dry': 3/2, 'wet': 3}
        """
        return self._by_state(self._chain.return_times())

    def absorption_probabilities(self) -> list[StateValues]:
        """Find where the chain ends up.

        Returns
        -------
        list of mapping
            For each recurrent class, each state's probability of ending in it.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.MarkovChain([[0, "p", "1 - p"], [0, 1, 0], [0, 0, 1]]).absorption_probabilities()
        [{0: p, 1: 1, 2: 0}, {0: 1 - p, 1: 0, 2: 1}]
        """
        return [self._by_state(column) for column in self._chain.absorption.T]
