"""Models from other libraries' objects, and back to arrays.

Each importer is named for its source and takes that source's order of axes; none guesses. No other
library is imported: the objects are read through their documented attributes.
"""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import networkx
lazy import sympy
lazy from scipy import sparse as scipy_sparse

from exactmdp.arrays import vectors
from exactmdp.errors import ExactMDPError, listed, quoted, unknown_name
from exactmdp.model import from_python
from exactmdp.model.array_rows import Amounts, ArrayRows, compressed, hold_many_floats
from exactmdp.model.building import build_definition
from exactmdp.model.containers import as_array
from exactmdp.model.continuous import CTMC
from exactmdp.model.definition import CHAIN_ACTION
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.episodes import end_episodes
from exactmdp.model.from_arrays import Arguments, from_array_rows, from_matrices
from exactmdp.model.mdp import MDP, MarkovChain, definition_of, model_of
from exactmdp.model.selections import listed_states
from exactmdp.model.tables.cells import Estimates
from exactmdp.simulation.optional_types import GymnasiumEnv
from exactmdp.typing import Action, ArrayLike, MappingLike, NumberLike, State, States

__all__ = [
    "Arrays",
    "from_gymnasium",
    "from_networkx",
    "from_pymdptoolbox",
    "from_quantecon",
    "from_sympy",
    "to_numpy",
    "to_scipy",
]


def from_pymdptoolbox(
    transitions: ArrayLike,
    rewards: ArrayLike,
    *,
    discount: NumberLike | None = None,
    terminal: States = (),
) -> MDP:
    """Read arrays in pymdptoolbox's order of axes.

    A state lacks an action whose row is zero, or whose reward is `-inf`.

    Parameters
    ----------
    transitions : array_like
        `[a][s, s']`, dense or sparse.
    rewards : array_like
        `[s, a]`, `[s]` or `[a][s, s']`.
    discount : NumberLike, optional
        Kept as the model's `discount`.
    terminal : States, optional
        As for `MDP`.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import exactmdp as em
    >>> P = [[[0.5, 0.5], [0.8, 0.2]], [[0, 1], [0.1, 0.9]]]
    >>> em.interop.from_pymdptoolbox(P, [[5, 10], [-1, 2]]).transition_matrix(0)
    Matrix([
    [1/2, 1/2],
    [4/5, 1/5]])
    """
    if isinstance(rewards, np.ndarray) and rewards.dtype == object and rewards.ndim == 1:
        rewards = list(rewards)
    given = Arguments(rewards, terminal=terminal, discount=discount)
    return model_of(from_matrices(transitions, None, None, given), MDP)


def from_quantecon(
    R: object,
    Q: ArrayLike | None = None,
    beta: NumberLike | None = None,
    s_indices: ArrayLike | None = None,
    a_indices: ArrayLike | None = None,
) -> MDP:
    """Read a QuantEcon `DiscreteDP`, or the arguments of one.

    As in QuantEcon, everything goes by position, a pandas object too.

    Parameters
    ----------
    R : DiscreteDP or array_like
        `[s, a]`, with `-inf` for an action that is not there; or in pair form, `[i]`.
    Q : array_like, optional
        `[s, a, s']`; or in pair form, `[i, s']`.
    beta : NumberLike, optional
        Kept as the model's `discount`.
    s_indices, a_indices : array_like, optional
        For pair form: the state and the action of each i.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import exactmdp as em
    >>> Q = [[0.5, 0.5], [0, 1], [0, 1]]
    >>> model = em.interop.from_quantecon([5, 10, -1], Q, 0.95, [0, 0, 1], [0, 1, 0])
    >>> em.solve(model, em.Discounted(model.discount)).values
    {0: -60/7, 1: -20}
    """
    if Q is not None:
        return _from_pairs(R, Q, beta, s_indices, a_indices)
    if not hasattr(R, "Q"):
        raise ExactMDPError("give a DiscreteDP, or both R and Q")
    if any(extra is not None for extra in (beta, s_indices, a_indices)):
        raise ExactMDPError("a DiscreteDP has its own beta and indices; give it alone")
    return _from_pairs(*(getattr(R, name) for name in ("R", "Q", "beta", "s_indices", "a_indices")))


def _from_pairs(R: Any, Q: Any, beta: Any, s_indices: Any, a_indices: Any) -> MDP:
    rewards = as_array(R)
    table = Q if hasattr(Q, "tocoo") else as_array(Q)
    if s_indices is None and a_indices is None:
        if rewards.ndim != 2 or table.shape != (*rewards.shape, len(rewards)):
            raise ExactMDPError(
                "R must have shape (states, actions) and Q (states, actions, states), not "
                f"{rewards.shape} and {table.shape}"
            )
        s_indices, a_indices = np.divmod(np.arange(rewards.size), rewards.shape[1])
        rewards, table = rewards.ravel(), table.reshape(rewards.size, -1)
    shapes = {rewards.shape, np.shape(s_indices), np.shape(a_indices), table.shape[:-1]}
    if len(shapes) > 1 or rewards.ndim != 1:
        raise ExactMDPError("R, s_indices, a_indices and the rows of Q must all have one length")
    size, pairs = table.shape[1], np.array([s_indices, a_indices])
    if not (
        pairs.dtype.kind in "iub"
        or all(isinstance(i, numbers.Real) and i % 1 == 0 for i in pairs.flat)
    ):
        raise ExactMDPError("s_indices and a_indices must hold whole numbers")
    states, actions = pairs.astype(np.intp)
    names, codes = np.unique(actions, return_inverse=True)
    is_first = vectors.marked(
        len(states), np.unique(states * len(names) + codes, return_index=True)[1]
    )
    for pair in np.flatnonzero(~is_first | (states < 0) | (states >= size)):
        raise ExactMDPError(
            f"state {states[pair]} with action {actions[pair]} is out of range, or given twice"
        )
    if hold_many_floats([table]):
        rows = ArrayRows(*compressed(table), states, codes, (Amounts("", False, rewards.copy()),))
        model = from_array_rows(rows, range(size), names.tolist(), Arguments(discount=beta))
        return model_of(model, MDP)
    draft = Draft(table={state: {} for state in range(size)}, discount=beta)
    draft.action_order = tuple(names.tolist())
    for state, action, reward, row in zip(
        states.tolist(), actions.tolist(), rewards, from_python.cells_of(table, size)
    ):
        if reward != -math.inf:
            draft.table[state][action] = choice = Choice(reward=reward)
            for target, probability in row:
                choice.add(target, probability)
    return model_of(build_definition(draft), MDP)


def from_gymnasium(environment: GymnasiumEnv | MappingLike[object]) -> MDP:
    """Read a toy-text environment of Gymnasium.

    A step that ends the episode leads to the terminal state `"done"`, unless its next state already
    stays put and pays nothing. A time limit on episodes is not part of the model.

    Parameters
    ----------
    environment : gymnasium.Env or mapping
        Or its table `P`.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import exactmdp as em
    >>> import gymnasium
    >>> lake = em.interop.from_gymnasium(gymnasium.make("FrozenLake-v1"))
    >>> em.solve(lake, em.Reach(15)).start_value
    14/17
    """
    inner = getattr(environment, "unwrapped", environment)
    table = inner if isinstance(inner, Mapping) else getattr(inner, "P", None)
    if not isinstance(table, Mapping):
        raise ExactMDPError("the environment has no table P of transitions; toy-text ones do")
    if getattr(inner, "fickle_passenger", False):
        raise ExactMDPError("a fickle passenger is not in the table P, so the model would be wrong")
    try:
        steps = [
            (int(s), int(a), p, int(t), r, bool(done))
            for s, actions in table.items()
            for a, outcomes in actions.items()
            for p, t, r, done in outcomes
        ]
    except AttributeError, TypeError, ValueError:
        raise ExactMDPError(
            "P[state][action] must list (probability, next state, reward, done)"
        ) from None
    draft, endings = Draft(notes=_unmodelled(environment)), []
    for state, action, probability, target, reward, done in steps:
        draft.add(state, action, target, probability, reward)
        if done:
            choice = draft.table[state][action]
            endings.append((choice, len(choice.targets) - 1))
    draft.action_order = tuple(sorted({action for _, action, *_ in steps}))
    end_episodes(draft, endings, Estimates().of)
    if (start := getattr(inner, "initial_state_distrib", None)) is not None:
        draft.start = {state: p for state, p in enumerate(start) if p}
    return model_of(build_definition(draft), MDP)


def _unmodelled(environment: Any) -> list[str]:
    """Notes on the wrappers, which act outside the table P."""
    notes, layer = [], environment
    while hasattr(layer, "env"):
        kinds = {kind.__name__ for kind in type(layer).__mro__}
        if "TimeLimit" in kinds:
            notes.append(
                "The time limit on episodes is not part of the model; use a FiniteHorizon."
            )
        elif kinds & {"RewardWrapper", "ActionWrapper", "ObservationWrapper"}:
            notes.append(f"The wrapper {type(layer).__name__} is not part of the model.")
        layer = layer.env
    return notes


def from_networkx(
    graph: networkx.DiGraph,
    *,
    probability: str = "probability",
    reward: str | None = None,
    action: str | None = None,
    terminal: States = (),
) -> MDP:
    """Read a directed graph whose edges have a probability, and perhaps a reward and an action.

    Parameters
    ----------
    graph : networkx.DiGraph
        Or a `MultiDiGraph`.
    probability, reward, action : str, optional
        The names of those edge attributes, by default the same words.
    terminal : States, optional
        As for `MDP`.

    Returns
    -------
    MDP
        A `MarkovChain` if the edges have no actions.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.interop.from_networkx(em.examples.repair().graph()) == em.examples.repair()
    True
    """
    if not hasattr(graph, "is_directed") or not graph.is_directed():
        raise ExactMDPError(f"expected a directed networkx graph, not {quoted(graph)}")
    draft = Draft(table={node: {} for node in graph})
    draft.terminal = [
        *listed_states(terminal),
        *(node for node, ended in graph.nodes(data="terminal") if ended),
    ]
    draft.is_cost, draft.start = graph.graph.get("costs") is True, graph.graph.get("start")
    draft.discount, draft.labels = graph.graph.get("discount"), dict(graph.graph.get("labels", {}))
    edges = list(graph.edges(data=True))
    attributes = dict.fromkeys(key for *_, data in edges for key in data)
    for named in (reward, action):
        if named is not None and named not in attributes:
            raise ExactMDPError(unknown_name("edge attribute", named, attributes))
    reward, action = reward or "reward", action or "action"
    needed = [probability] + [action] * (action in attributes)
    for owner, keys, used in [
        ("edges", attributes, (probability, reward, action)),
        (
            "nodes",
            dict.fromkeys(k for _, data in graph.nodes(data=True) for k in data),
            ["terminal"],
        ),
        ("graph", graph.graph, ("costs", "start", "discount", "labels")),
    ]:
        if idle := [quoted(key) for key in keys if key not in used]:
            draft.notes.append(f"Attributes of the {owner} that are not used: {listed(idle)}.")
    for source, target, data in edges:
        for key in needed:
            if key not in data:
                raise ExactMDPError(
                    f"the edge from {source!r} to {target!r} has no {key!r}; its attributes are "
                    f"{listed(data) or 'none'}"
                )
        draft.add(
            source, data.get(action, CHAIN_ACTION), target, data[probability], data.get(reward, 0)
        )
    return model_of(build_definition(draft), MDP if action in needed else MarkovChain)


def from_sympy(chain: sympy.Basic) -> MarkovChain:
    """Read one of sympy's Markov chains.

    Parameters
    ----------
    chain : sympy.stats.DiscreteMarkovChain or ContinuousMarkovChain
        With an explicit matrix.

    Returns
    -------
    MarkovChain

    Examples
    --------
    >>> import exactmdp as em
    >>> import sympy.stats
    >>> flip = sympy.stats.DiscreteMarkovChain("X", [0, 1], sympy.Matrix([[0, 1], [1, 0]]))
    >>> em.interop.from_sympy(flip).periods()
    {0: 2, 1: 2}
    """
    rates = getattr(chain, "generator_matrix", None)
    matrix: Any = getattr(chain, "transition_probabilities", None) if rates is None else rates
    if not hasattr(matrix, "tolist"):
        raise ExactMDPError(
            "expected a DiscreteMarkovChain or a ContinuousMarkovChain with an explicit matrix"
        )
    # The state space is a sorted set, and only `index_of` follows the matrix.
    states = [
        int(s) if s.is_Integer else str(s) for s in sorted(chain.index_of, key=chain.index_of.get)
    ]
    return (MarkovChain if rates is None else CTMC)(matrix, states=states)


type SparseArray = scipy_sparse.csr_array  # as a field's own type, it would load scipy


@dataclass(frozen=True, eq=False)
class Arrays:
    """A model in floats, with pymdptoolbox's order of axes.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.interop.to_numpy(em.examples.repair()).rewards.tolist()
    [[5.0, -5.0], [3.0, -7.0], [0.0, -10.0]]
    """

    transitions: NDArray[np.float64] | list[SparseArray]
    """`transitions[a][s, s']`. A row is zero where the action is not available."""
    rewards: NDArray[np.float64]
    """`rewards[s, a]`, the expected reward (or cost); 0 where the action is not available."""
    available: NDArray[np.bool_]
    """`available[s, a]`. In a terminal state every action is available, and stays."""
    states: tuple[State, ...]
    """The name of each s."""
    actions: tuple[Action, ...]
    """The name of each a."""


def to_scipy(model: MDP) -> Arrays:
    """Give a model in floats, with a scipy CSR array for each action.

    Parameters
    ----------
    model : MDP
        Without free parameters.

    Returns
    -------
    Arrays

    Examples
    --------
    >>> import exactmdp as em
    >>> [matrix.nnz for matrix in em.interop.to_scipy(em.examples.repair()).transitions]
    [6, 3]
    """
    definition = definition_of(model, "a model in arrays").require_steps("a model in arrays")
    if definition.names:
        raise ExactMDPError(f"arrays need numbers; give values to {listed(definition.names)}")
    kernel, actions = definition.kernel, model.all_actions or (None,)
    columns = {action: column for column, action in enumerate(actions)}
    choices = np.full((kernel.size, len(actions)), -1)
    choices[kernel.owners, [columns.get(a, 0) for a in definition.actions.tolist()]] = range(
        kernel.choice_count
    )
    choices[definition.terminal] = choices[definition.terminal, :1]
    available = choices >= 0
    matrices = []
    for taken, present in zip(choices.T, available.T):
        rows = kernel.transitions.take(np.maximum(taken, 0))
        matrices.append(rows.keeping(present[rows.rows]).to_scipy())
    rewards = np.where(available, vectors.floats(kernel.rewards)[choices], 0)
    return Arrays(matrices, rewards, available, model.states, actions)


def to_numpy(model: MDP) -> Arrays:
    """Give a model in floats, with one dense array of shape (actions, states, states).

    Parameters
    ----------
    model : MDP
        Without free parameters.

    Returns
    -------
    Arrays

    Examples
    --------
    >>> import exactmdp as em
    >>> em.interop.to_numpy(em.examples.repair()).transitions.shape
    (2, 3, 3)
    """
    sparse = to_scipy(model)
    return replace(
        sparse, transitions=np.array([matrix.toarray() for matrix in sparse.transitions])
    )
