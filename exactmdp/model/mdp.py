"""The model classes that users hold."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import Any, Self

import numpy as np
lazy import networkx
lazy import sympy

from exactmdp.algebra.scalars import variable
from exactmdp.algebra.text.symbolic import domain_condition, to_condition, to_matrix, to_sympy
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.errors import ExactMDPError, counted, quoted, unknown_name
from exactmdp.model import from_arrays, from_python, parameters
from exactmdp.model.chain_forms import reversed_chain
from exactmdp.model.chain_quantities import ChainQuantities
from exactmdp.model.definition import Definition
from exactmdp.model.display import Displayed
from exactmdp.model.draft import Draft
from exactmdp.model.from_arrays import Arguments
from exactmdp.model.grid_worlds import fill_grid
from exactmdp.model.origins import Change, Origin, Substitution
from exactmdp.model.parameters import one_or_many
from exactmdp.model.policies import following
from exactmdp.model.reward_inputs import add_rewards
from exactmdp.model.selections import listed_states
from exactmdp.model.tables.cells import Estimates
from exactmdp.model.tables.weights import refuse_transposed
from exactmdp.model.time_inputs import add_durations
from exactmdp.model.views import state_matrix
from exactmdp.typing import (
    Action,
    ArrayLike,
    Assumptions,
    Coordinates,
    MappingLike,
    NumberLike,
    Parameter,
    ParameterValues,
    PolicyLike,
    RewardsLike,
    StartLike,
    State,
    States,
)


class MDP(Displayed):
    """A finite Markov decision process. It is immutable, and checked once when it is built.

    States and actions are any hashable values, kept in your order. Any name in a probability or a
    reward is a parameter.

    Parameters
    ----------
    transitions : mapping
        From state to action to `{next state: probability}`, or to a single next state. One
        probability in a row may be `"rest"`, and any may be a `Between`.
    rewards : mapping, optional
        By state, by state and action, or by state, action and next state. A missing one is 0.
    terminal : States, optional
        States that have no actions, stay put and earn nothing.
    assume : Assumptions, optional
        Inequalities that the parameters satisfy, such as `"0 < p < 1/3"`.
    costs : mapping, optional
        In place of `rewards`, for a model that is minimised by default.
    start : StartLike, optional
        A state, or a probability for each.
    named_rewards : mapping, optional
        In place of `rewards`: several of them by name. The first is the default, and one with
        "cost" in its name is minimised.
    durations : mapping, optional
        The time that an action takes, by state or by state and action; 1 if left out. Its reward
        is paid at once, and what follows is discounted by `discount ** duration`.
    step : Parameter, optional
        A name for the number of the decision, 0, 1, ..., on which probabilities and rewards may
        then depend. Such a model needs a finite horizon.

    See Also
    --------
    MDP.from_rows, MDP.from_matrices, MarkovChain, CTMDP, load

    Examples
    --------
    >>> import exactmdp as em
    >>> coin = em.MDP({"play": {"bet": {"play": "p", "out": "1 - p"}, "quit": "out"}},
    ...               {"play": {"bet": 1, "quit": 2}}, terminal=["out"])
    >>> coin.states, coin.actions("play"), coin.parameters
    (('play', 'out'), ('bet', 'quit'), (p,))
    """

    _definition: Definition
    _origin: Origin | None = None

    def __init__(
        self,
        transitions: MappingLike[object],
        rewards: MappingLike[object] | None = None,
        *,
        terminal: States = (),
        assume: Assumptions = (),
        costs: MappingLike[object] | None = None,
        start: StartLike = None,
        named_rewards: Mapping[str, MappingLike[object]] | None = None,
        durations: MappingLike[object] | None = None,
        step: Parameter = None,
    ) -> None:
        draft = from_python.from_dicts(transitions)
        add_rewards(draft, rewards, costs, named_rewards)
        add_durations(draft, durations)
        vars(self)["_definition"] = from_python.finished(draft, terminal, assume, start, step)

    @classmethod
    def from_rows(
        cls,
        rows: Iterable[object],
        *,
        terminal: States = (),
        assume: Assumptions = (),
        costs: bool = False,
        start: StartLike = None,
        counts: bool = False,
        reward_names: Sequence[str] | None = None,
        step: Parameter = None,
    ) -> MDP:
        """Build a model from one row for each transition.

        Parameters
        ----------
        rows : iterable
            Each holds a state, an action, a next state, a probability and perhaps a reward.
            Repeated next states add up. A DataFrame, or mappings, are read by their headings, as
            a table in a file is.
        terminal, assume, start, step
            As for `MDP`.
        costs : bool, default False
            Whether the rewards are costs.
        counts : bool, default False
            Whether the probabilities are counts, to be divided by their total.
        reward_names : sequence of str, optional
            Each row then has one reward for each name.

        Returns
        -------
        MDP

        Examples
        --------
        >>> import exactmdp as em
        >>> rows = [("well", "treat", "well", 1, 1, 2000), ("well", "wait", "well", 1, "1/2", 0)]
        >>> em.MDP.from_rows(rows, reward_names=["qaly", "cost"]).reward_names
        ('qaly', 'cost')
        """
        cls._require_probabilities()
        terminal = listed_states(terminal)
        draft = from_python.from_rows(rows, terminal, counts, costs, reward_names)
        return model_of(
            from_python.finished(from_python.in_steps(draft), terminal, assume, start, step), MDP
        )

    @classmethod
    def from_function(
        cls,
        start: StartLike,
        actions: Callable[[State], Iterable[Action] | None],
        outcomes: Callable[[State, Action], Iterable[Sequence[object]]],
        *,
        assume: Assumptions = (),
        costs: bool = False,
        reward_names: Sequence[str] | None = None,
        max_states: int = 2_000_000,
    ) -> MDP:
        """Build what can be reached from a start, by rules.

        Parameters
        ----------
        start : State or mapping
            A state, or a probability for each of several.
        actions : callable
            Lists a state's actions. A state with none is terminal.
        outcomes : callable
            From a state and an action to triples of a next state, a probability and a reward.
        assume, costs, reward_names
            As for `from_rows`.
        max_states : int, default 2,000,000
            More are refused, as the rules may never end.

        Returns
        -------
        MDP

        Examples
        --------
        >>> import exactmdp as em
        >>> game = em.MDP.from_function(
        ...     0,
        ...     lambda n: ["toss"] if n < 2 else [],
        ...     lambda n, _: [(n + 1, "1/2", 1), (0, "1/2", 1)],
        ... )
        >>> em.solve(game, em.Total()).start_value
        6
        """
        rows, ended = from_python.reachable_rows(start, actions, outcomes, max_states)
        return cls.from_rows(
            rows, terminal=ended, assume=assume, costs=costs, start=start, reward_names=reward_names
        )

    @classmethod
    def from_grid(
        cls,
        map: str | Sequence[str],
        *,
        slip: NumberLike = 0,
        step_reward: NumberLike = 0,
        legend: Mapping[str, NumberLike] | None = None,
        coordinates: Coordinates = "rows",
        assume: Assumptions = (),
    ) -> MDP:
        """Build a grid world, with the actions up, down, left and right.

        Parameters
        ----------
        map : str or sequence of str
            A line for each row: ``.`` is open, ``#`` a wall, ``S`` the start, and a number an exit.
            An exit has one action, which pays that number and leads to the state ``"end"``.
        slip : NumberLike, default 0
            The probability of going sideways, shared by the two sides. A move into a wall stays.
        step_reward : NumberLike, default 0
            For each move.
        legend : mapping, optional
            For each other mark, one of those three or an exit's reward, which may be a formula.
        coordinates : {"rows", "xy"}, default "rows"
            States are (row, column) from 0 at the top left, or (x, y) from 1 at the bottom left.
        assume : Assumptions, optional
            As for `MDP`.

        Returns
        -------
        MDP

        Examples
        --------
        >>> import exactmdp as em
        >>> world = em.MDP.from_grid([". . +1", "S # -1"], slip="p", step_reward=-1)
        >>> world.start, world.parameters
        ({(1, 0): 1}, (p,))
        """
        cls._require_probabilities()
        fill_grid(draft := Draft(), map, legend or {}, slip, step_reward, coordinates)
        return model_of(from_python.finished(draft, (), assume, draft.start), MDP)

    @classmethod
    def from_matrices(
        cls,
        transitions: MappingLike[ArrayLike] | ArrayLike,
        rewards: RewardsLike | None = None,
        *,
        states: Iterable[State] | None = None,
        actions: Iterable[Action] | None = None,
        terminal: States = (),
        assume: Assumptions = (),
        costs: RewardsLike | None = None,
        start: StartLike = None,
        named_rewards: Mapping[str, RewardsLike] | None = None,
    ) -> MDP:
        """Build a model from one transition matrix for each action.

        Parameters
        ----------
        transitions : mapping or array_like
            The matrices, by action or in a list. A row of zeros means that the state lacks the
            action.
        rewards : RewardsLike, optional
            Indexed `[state]`, `[state][action]` or `[action][state][next state]`; or a mapping as
            for `MDP`. A reward of `-inf` also means that the state lacks the action.
        states, actions : iterable, optional
            Their names; by default 0, 1, ...
        terminal, assume, costs, start, named_rewards
            As for `MDP`.

        Returns
        -------
        MDP

        Examples
        --------
        >>> import exactmdp as em
        >>> stay, swap = [[1, 0], [0, 1]], [[0, 1], [1, 0]]
        >>> em.MDP.from_matrices({"stay": stay, "swap": swap}, [[1, 0], [2, 0]])
        <MDP: 2 states, 4 choices>
        """
        cls._require_probabilities()
        given = Arguments(rewards, costs, named_rewards, terminal, assume, start)
        return model_of(from_arrays.from_matrices(transitions, states, actions, given), MDP)

    @classmethod
    def _require_probabilities(cls) -> None:
        """Refused by the classes that hold rates."""

    @property
    def states(self) -> tuple[State, ...]:
        """The states, in the order that arrays and matrices follow."""
        return tuple(self._definition.states)

    def actions(self, state: State) -> tuple[Action, ...]:
        """List a state's actions.

        Parameters
        ----------
        state : State
            One of `states`.

        Returns
        -------
        tuple
            Empty for a terminal state.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.repair().actions("belt")
        ('wait', 'repair')
        """
        return tuple(self._definition.choices_by_action(self._definition.index(state)))

    @property
    def all_actions(self) -> tuple[Action, ...]:
        """Every action of any state, in the order of the columns of `reward_matrix`."""
        return self._definition.all_actions

    @property
    def terminal(self) -> tuple[State, ...]:
        """The states that have no actions."""
        return self._definition.named(np.flatnonzero(self._definition.terminal))

    @property
    def start(self) -> dict[State, sympy.Expr] | None:
        """The start distribution, if the model has one."""
        if (start := self._definition.start) is None:
            return None
        return dict(zip(self._definition.named(start.columns), map(self._sympy, start.entries)))

    @property
    def discount(self) -> sympy.Expr | None:
        """The discount that the model's file gives, if any."""
        discount = self._definition.discount
        return None if discount is None else self._sympy(discount)

    @property
    def labels(self) -> dict[str, tuple[State, ...]]:
        """Named sets of states, which may be used as targets."""
        named = self._definition.named
        return {name: named(np.flatnonzero(mask)) for name, mask in self._definition.labels.items()}

    @property
    def reward_names(self) -> tuple[str, ...]:
        """The names that `with_reward` knows. A single unnamed one is `"reward"` or `"cost"`."""
        return tuple(self._definition.all_rewards)

    @property
    def parameters(self) -> tuple[sympy.Symbol, ...]:
        """The free parameters of the transitions, the reward in use and the start, by name."""
        return tuple(self._sympy(variable(name)) for name in self._definition.names)

    @property
    def domain(self) -> sympy.Basic:
        """The condition that every written probability is positive and every assumption holds."""
        model = self._definition
        others = to_condition(parameters.irrational(model.constraints), model.symbols)
        return sympy.And(domain_condition(model.domain, model.symbols), others)

    @property
    def ranges(self) -> dict[str, tuple[sympy.Expr, sympy.Expr]]:
        """The lower and upper end for each parameter that the file, or `load`, gave a range."""
        ranges = self._definition.ranges.items()
        return {name: (self._sympy(own.low), self._sympy(own.high)) for name, own in ranges}

    @property
    def policy_names(self) -> tuple[str, ...]:
        """The policies that the file names. Such a name is accepted wherever a policy is."""
        return tuple(self._definition.policies)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was changed or passed over in reading the model."""
        return self._definition.notes

    def with_reward(self, reward: NumberLike) -> Self:
        """Choose one of the named rewards, or a linear combination of them.

        A combination is minimised by default if its terms are costs with plus signs and rewards
        with minus signs, and is otherwise maximised. The values of parameters do not change that.

        Parameters
        ----------
        reward : str or sympy.Expr
            Such as `"cost"` or `"wtp*qaly - cost"`. Other names in it are parameters.

        Returns
        -------
        MDP
            It still has all its named rewards.

        Examples
        --------
        >>> import exactmdp as em
        >>> rows = [("well", "treat", "well", 1, 1, 2000), ("well", "wait", "well", 1, "1/2", 0)]
        >>> model = em.MDP.from_rows(rows, reward_names=["qaly", "cost"])
        >>> em.solve(model.with_reward("wtp*qaly - cost"), em.Average()).breakpoints
        [4000]
        """
        return changed(self, methodcaller("with_reward", reward))

    def subs(self, values: ParameterValues) -> Self:
        """Put numbers or formulas in place of some parameters, or change the values that they have.

        Parameters
        ----------
        values : mapping
            By name or by symbol. A value may lie on the boundary of the domain; transitions whose
            probability becomes 0 then disappear. A list gives a value for each step; if it ends in
            `...`, its last value holds from then on.

        Returns
        -------
        MDP

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.weather("a", "b").subs({"b": "2*a"}).transition_matrix()
        Matrix([
        [1 - a,       a],
        [  2*a, 1 - 2*a]])
        """
        definition, given = self._definition, parameters.by_name(values)
        known = {*definition.fixed, *definition.timetable.lists}
        again = {name: given.pop(name) for name in known.intersection(given)}
        model = _remade(self, again, ()) if again else self
        for name in given.keys() - model._definition.all_parameters - definition.timetable.names:
            raise ExactMDPError(
                unknown_name("parameter", name, sorted({*definition.all_parameters, *known}))
            )
        return changed(model, Substitution(given)) if given else model

    def assuming(self, *conditions: Assumptions) -> Self:
        """Narrow the domain of the parameters.

        Parameters
        ----------
        *conditions : str or sympy relation
            Inequalities, such as `"0 < p < 1/3"`.

        Returns
        -------
        MDP

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.repair(p_e="p").assuming("p < 1/3").domain
        (p > 0) & (p < 1/3)
        """
        return changed(
            self, methodcaller("assuming", [x for own in conditions for x in one_or_many(own)])
        )

    def chain(self, policy: PolicyLike = None) -> MarkovChain:
        """Give the Markov chain that results from following a policy.

        Parameters
        ----------
        policy : PolicyLike
            As for `evaluate`. A model without a choice of actions needs none.

        Returns
        -------
        MarkovChain

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.repair().chain(["wait", "wait", "repair"]).stationary()
        [{'good': 9/28, 'belt': 15/28, 'engine': 1/7}]
        """
        followed = changed(self, partial(following, policy=deepcopy(policy)))
        chain = self._as_chain(followed._definition)
        vars(chain)["_origin"] = followed._origin
        return chain

    def _as_chain(self, definition: Definition) -> MarkovChain:
        return model_of(definition, MarkovChain)

    def transition_matrix(self, action: Action = None) -> sympy.ImmutableMatrix:
        """Give one action's transition matrix; in continuous time, that of the jumps.

        Parameters
        ----------
        action : Action, optional
            A chain needs none.

        Returns
        -------
        sympy.ImmutableMatrix
            A state that lacks the action has a row of zeros.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.repair().transition_matrix("wait")
        Matrix([
        [5/9, 5/18, 1/6],
        [  0,  5/6, 1/6],
        [  0,    0,   1]])
        """
        return self._rows_of(action, self._definition.kernel.transitions)

    def _rows_of(self, action: Action, by_choice: Sparse) -> sympy.ImmutableMatrix:
        definition, kernel = (
            self._definition.require_without_intervals("a matrix"),
            self._definition.kernel,
        )
        if action is None and kernel.is_chain:
            return state_matrix(definition, by_choice.dense())
        if action not in self.all_actions:
            raise ExactMDPError(unknown_name("action", action, self.all_actions))
        taken = vectors.mapped(lambda name: name == action, definition.actions, bool)
        choices = np.flatnonzero(taken | definition.terminal[kernel.owners])
        table = vectors.filled((kernel.size, kernel.size))
        table[kernel.owners[choices]] = by_choice.take(choices).dense()
        return state_matrix(definition, table)

    def reward_matrix(self) -> sympy.ImmutableMatrix:
        """Give the expected rewards; where actions take time, from one decision to the next.

        Returns
        -------
        sympy.ImmutableMatrix
            A row for each state and a column for each of `all_actions`.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.repair().reward_matrix()
        Matrix([
        [5,  -5],
        [3,  -7],
        [0, -10]])
        """
        columns = {action: column for column, action in enumerate(self.all_actions)}
        definition = self._definition.require_without_intervals("a matrix")
        table = vectors.filled((definition.kernel.size, len(columns)))
        for state in range(definition.kernel.size):
            for action, choice in definition.choices_by_action(state).items():
                table[state, columns[action]] = definition.kernel.rewards[choice]
        return to_matrix(table, definition.symbols)

    def graph(self) -> networkx.MultiDiGraph:
        """Give the transition graph, with an edge for each action and next state.

        Returns
        -------
        networkx.MultiDiGraph
            Edges are keyed by action, and have `action`, `probability` and `reward` attributes.
            The graph has any of `costs`, `start`, `labels` and `discount`.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.examples.repair().graph()["engine"]["good"]["repair"]
        {'action': 'repair', 'probability': 1, 'reward': -10}
        """
        definition, kernel = self._definition, self._definition.kernel
        definition.require_steps("a networkx graph").require_plain("a networkx graph")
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
            for target, numbers in () if definition.terminal[source] else outcomes.items():
                data = dict(zip(("probability", "reward"), map(self._sympy, numbers)))
                graph.add_edge(*definition.named([source, target]), action, action=action, **data)
        return graph

    @property
    def _shown(self) -> Definition:
        return self._definition

    def _sympy(self, value: Any) -> Any:
        return to_sympy(value, self._definition.symbols)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MDP) and (
            self is other or self._definition.contents() == any_definition_of(other).contents()
        )

    def __hash__(self) -> int:
        return hash(self.states)

    def __repr__(self) -> str:
        kernel, names = self._definition.kernel, self._definition.names
        parts = [counted(kernel.size, "state")]
        if not kernel.is_chain:
            parts.append(counted(kernel.choice_count, "choice"))
        free = f"; parameters {', '.join(names)}" if names else ""
        return f"<{type(self).__name__}: {', '.join(parts)}{free}>"


class MarkovChain(ChainQuantities, MDP):
    """A Markov chain. It is accepted wherever an `MDP` is; its one action is named `"go"`.

    Parameters
    ----------
    matrix : array_like, DataFrame or mapping
        A row for each state left, or from each state to `{next state: probability}`. A DataFrame
        is read as a table in a file is, so it may be rounded or in percent.
    states : iterable, optional
        The names of a matrix's states; by default 0, 1, ...
    rewards : RewardsLike, optional
        By state, or by state and next state.
    terminal, assume, costs, start, named_rewards, step
        As for `MDP`.
    counts : bool, default False
        Whether the entries are counts, to be divided by their row's total.

    Examples
    --------
    >>> import exactmdp as em
    >>> weather = em.MarkovChain([["1 - a", "a"], ["b", "1 - b"]], states=["dry", "wet"])
    >>> weather.stationary()
    [{'dry': b/(a + b), 'wet': a/(a + b)}]
    """

    def __init__(
        self,
        matrix: ArrayLike | MappingLike[object],
        *,
        states: Iterable[State] | None = None,
        rewards: RewardsLike | None = None,
        terminal: States = (),
        assume: Assumptions = (),
        costs: RewardsLike | None = None,
        start: StartLike = None,
        counts: bool = False,
        named_rewards: Mapping[str, RewardsLike] | None = None,
        step: Parameter = None,
    ) -> None:
        terminal = listed_states(terminal)
        given = Arguments(rewards, costs, named_rewards, terminal, assume, start)
        if not counts and (definition := from_arrays.from_float_chain(matrix, states, given)):
            vars(self)["_definition"] = definition
            return
        draft = from_python.in_steps(from_python.from_chain(matrix, states, terminal, counts))
        add_rewards(draft, rewards, costs, named_rewards)
        try:
            vars(self)["_definition"] = from_python.finished(draft, terminal, assume, start, step)
        except ExactMDPError:
            refuse_transposed(draft, Estimates())
            raise

    def reversed(self) -> Self:
        """Give the chain as it looks backwards in time, in equilibrium.

        Returns
        -------
        MarkovChain

        Examples
        --------
        >>> import exactmdp as em
        >>> em.MarkovChain({"a": "b", "b": "c", "c": "a"}).reversed().distribution(1, "a")
        {'a': 0, 'b': 0, 'c': 1}
        """
        return model_of(reversed_chain(self._definition, self._chain), type(self))


def model_of[Model: MDP](
    definition: Definition, kind: type[Model], origin: Origin | None = None
) -> Model:
    """The public face of a definition."""
    model = object.__new__(kind)
    vars(model).update(_definition=definition, _origin=origin)
    return model


def changed[Model: MDP](model: Model, change: Change) -> Model:
    """With a change that is made again if the model's parameters get other values."""
    definition = any_definition_of(model)
    origin = (model._origin or Origin(definition)).then(change)
    return model_of(change(definition), type(model), origin)


def _remade[Model: MDP](model: Model, values: Mapping[str, Any], free: Collection[str]) -> Model:
    origin = (model._origin or Origin(model._definition)).replacing(values, free)
    return model_of(origin.model(), type(model), origin)


def with_free[Model: MDP](model: Model, names: Iterable[str]) -> Model:
    """With those of these parameters free that have a value."""
    fixed = any_definition_of(model).fixed
    for name in any_definition_of(model).timetable.lists.keys() & (names := [*names]):
        raise ExactMDPError(
            f"{name} has a value for each step; vary a factor on it, or free it (--free, or "
            "free= of load) to give it one value for all steps"
        )
    if not (usual := {name: fixed[name] for name in names if name in fixed}):
        return model
    return changed(_remade(model, {}, usual), partial(_with_usual, values=usual))


def _with_usual(definition: Definition, values: parameters.Values) -> Definition:
    return replace(definition, usual={**definition.usual, **values})


def definition_of(model: object, what: str) -> Definition:
    """The definition behind a model that a user has passed, for a question of plain models."""
    return any_definition_of(model).require_plain(what)


def any_definition_of(model: object) -> Definition:
    """Likewise, where the model may change with the step, or have intervals."""
    if not isinstance(model, MDP):
        hint = "; read the file with load() first" if isinstance(model, str) else ""
        raise ExactMDPError(f"expected an MDP or a MarkovChain, not {quoted(model)}{hint}")
    return model._definition
