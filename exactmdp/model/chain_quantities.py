"""The classical quantities of a Markov chain, as methods that give sympy values."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
lazy import sympy

from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.symbolic import to_matrix
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Vector
from exactmdp.markov.chain_matrices import ChainMatrices
from exactmdp.model import chain_forms, chain_laws
from exactmdp.model.chain_forms import CanonicalForm, Reversibility
from exactmdp.model.chain_laws import Laws, Trace
from exactmdp.model.definition import Definition
from exactmdp.model.views import StateValues, state_matrix, state_values
from exactmdp.typing import NumberLike, StartLike, State, States


class ChainQuantities:
    """The part of `MarkovChain` that an MDP lacks. Matrices follow the order of the states.

    Where steps take time, a count of steps or of visits is a time, and a distribution is by time.
    """

    _definition: Definition

    @cached_property
    def _chain(self) -> ChainMatrices:
        return ChainMatrices(self._definition.require_plain("this quantity").uniformised)

    def _by_state(self, values: Vector) -> StateValues:
        return state_values(self._definition, values, self._definition.symbols)

    def _as_matrix(self, table: Vector) -> sympy.ImmutableMatrix:
        return state_matrix(self._definition, table)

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
        self._definition.require_steps("a period")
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

    def n_step_matrix(self, steps: NumberLike) -> sympy.ImmutableMatrix:
        """Find Pⁿ, or in continuous time P(t).

        Parameters
        ----------
        steps : NumberLike
            0 or more; or a name, for formulas that hold at every step or time from 0 on.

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
        >>> em.examples.weather().n_step_matrix("n")["dry", "wet"]
        1/3 - (2/5)**n/3
        """
        model, time = self._at(steps)
        return state_matrix(model, chain_laws.transition_function(model, time))

    def _at(self, written: NumberLike) -> tuple[Definition, Scalar]:
        """The time, and the model with its symbol."""
        model = replace(self._definition, symbols=dict(self._definition.symbols))
        return model, chain_laws.read_time(model, written, model.symbols)

    def distribution(self, time: NumberLike, start: StartLike = None) -> StateValues:
        """Find where the chain is after so many steps, or after so long.

        Parameters
        ----------
        time : NumberLike
            A number, or a name for formulas.
        start : StartLike, optional
            A state, or a probability for each; by default the model's own.

        Returns
        -------
        mapping
            In continuous time, a chain that is too large for exact forms gives `sympy.Float`
            values whose digits are proved.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.CTMC([[-1, 1], [2, -2]]).distribution("t", start=0)
        {0: 2/3 + exp(-3*t)/3, 1: 1/3 - exp(-3*t)/3}
        """
        model, when = self._at(time)
        law = chain_laws.distribution(model, chain_laws.starting_law(model, start), when)
        return state_values(model, law, model.symbols)

    def trace(self, times: int | Iterable[NumberLike], start: StartLike = None) -> Trace:
        """Follow the distribution from a start, as for a cohort.

        Parameters
        ----------
        times : int or iterable
            The last step, or some steps or times.
        start : StartLike, optional
            As for `distribution`.

        Returns
        -------
        Trace

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().trace(1, start="dry").distributions
        [{'dry': 1, 'wet': 0}, {'dry': 4/5, 'wet': 1/5}]
        """
        model = self._definition
        return Trace(Laws.trace(model, chain_laws.starting_law(model, start), times))

    def hitting_law(self, targets: States, time: NumberLike, density: bool = False) -> StateValues:
        """Find P(T ≤ time), where T is the first time in some states.

        Parameters
        ----------
        targets : States
            States or labels.
        time : NumberLike
            A number, or a name for formulas.
        density : bool, default False
            Give P(T = time) instead, or in continuous time the density of T.

        Returns
        -------
        mapping
            From each state.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().hitting_law("wet", "n")
        {'dry': 1 - (4/5)**n, 'wet': 1}
        """
        model, when = self._at(time)
        law = chain_laws.hitting_law(model, model.select(targets), when, density)
        return state_values(model, law, model.symbols)

    def reversibility(self) -> Reversibility:
        """Decide whether the chain meets detailed balance.

        Returns
        -------
        Reversibility
            True if so; otherwise it has a cycle that breaks Kolmogorov's criterion.

        Examples
        --------
        >>> import exactmdp as em
        >>> bool(em.examples.weather().reversibility())
        True
        """
        return chain_forms.reversibility(self._definition, self._chain)

    def canonical_form(self) -> CanonicalForm:
        """Split an absorbing chain into the blocks Q and R, with N, B and the times.

        Returns
        -------
        CanonicalForm

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather(b=0).canonical_form().N
        Matrix([[5]])
        """
        model = self._definition
        transient, absorbing, q, r, n, b = chain_forms.canonical_blocks(model, self._chain)
        columns = transient, absorbing, transient, absorbing
        blocks = (state_matrix(model, x, transient, own) for x, own in zip((q, r, n, b), columns))
        names, times = model.named(transient), to_matrix(n.sum(axis=1)[:, None], model.symbols)
        return CanonicalForm(names, model.named(absorbing), *blocks, times=dict(zip(names, times)))  # type: ignore[misc]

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
            `oo` for a transient state, and in continuous time for one that is never left.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather().mean_return_times()
        {'dry': 3/2, 'wet': 3}
        """
        return self._by_state(self._chain.return_times(chain_laws.stays(self._definition)))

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
