"""A chain's reversal, and the canonical form of an absorbing one."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.errors import NotApplicableError, listed
from exactmdp.markov.chain_matrices import ChainMatrices
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.reversibility import unbalanced_cycle
from exactmdp.markov.time import jump_kernel
from exactmdp.model.chain_laws import motion
from exactmdp.model.definition import Definition
from exactmdp.model.rewards import Reward
from exactmdp.typing import Expr, ImmutableMatrix, State


class Reversibility(NamedTuple):
    """Whether a chain in equilibrium looks the same backwards. It is true if so.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.MarkovChain({"a": "b", "b": "c", "c": "a"}).reversibility()
    Reversibility(reversible=False, cycle=('b', 'c', 'a'))
    """

    reversible: bool
    """Whether each recurrent class meets detailed balance, whatever the parameters."""
    cycle: tuple[State, ...] | None
    """If not, states that are likelier to be passed in one direction than in the other."""

    def __bool__(self) -> bool:
        return self.reversible


def reversibility(model: Definition, chain: ChainMatrices) -> Reversibility:
    for members in chain.classes.closed:
        if len(members) > 2 and (cycle := unbalanced_cycle(model.weights, members)):
            return Reversibility(False, model.named(cycle))
    return Reversibility(True, None)


def reversed_chain(model: Definition, chain: ChainMatrices) -> Definition:
    """Each transition is turned round, and keeps its reward."""
    if transient := np.flatnonzero(~chain.classes.recurrent).tolist():
        raise NotApplicableError(
            f"only a chain without transient states can be reversed, and "
            f"{model.states[transient[0]]!r} is transient"
        )
    if not model.is_continuous:
        model.require_steps("a reversed chain")
    old, weights, law = model.kernel, model.weights.exactly(), chain.stationary
    order = weights.with_entries(np.arange(len(weights.columns))).transposed()
    turned = order.with_entries(
        weights.entries[order.entries] * law[order.columns] / law[order.rows]
    )
    starts = old.choice_starts
    kernel = (
        jump_kernel(starts, turned) if model.is_continuous else Kernel(starts, turned, old.rewards)
    )

    def carried(reward: Reward) -> Reward:
        lumps = reward.lumps(old)
        if lumps.by_branch is not None:
            lumps = Reward.of_branches(
                kernel.transitions, lumps.by_branch[order.entries], reward.is_cost
            )
        return lumps.over_time(kernel, reward.by_time)

    return replace(model.with_kernel(kernel, carried), assumptions=tuple(model.constraints))


@dataclass(frozen=True)
class CanonicalForm:
    """An absorbing chain with its transient states first: P has the blocks [[Q, R], [0, I]].

    The names are Grinstead and Snell's (Introduction to Probability, section 11.2). In continuous
    time, Q and R are the blocks of the generator, and N is the inverse of -Q.

    Examples
    --------
    >>> import exactmdp as em
    >>> walk = {s: {s - 1: "1/2", s + 1: "1/2"} for s in (1, 2, 3)}
    >>> form = em.MarkovChain(walk, terminal=[0, 4]).canonical_form()
    >>> form.times, form.B.by_state[1]
    ({1: 3, 2: 4, 3: 3}, {0: 3/4, 4: 1/4})
    """

    transient: tuple[State, ...]
    """The states of the rows, and of the columns of Q and N."""
    absorbing: tuple[State, ...]
    """The states of the columns of R and B."""
    Q: ImmutableMatrix
    """Among the transient states."""
    R: ImmutableMatrix
    """From them to the absorbing ones."""
    N: ImmutableMatrix
    """The fundamental matrix, the inverse of I - Q: the expected time spent in each state."""
    B: ImmutableMatrix
    """N R, the probability of ending in each absorbing state."""
    times: dict[State, Expr]
    """The expected time until absorption, which is the sum of each row of N."""


class Blocks(NamedTuple):
    transient: Indices
    absorbing: Indices
    Q: Vector
    R: Vector
    N: Vector
    B: Vector


def is_absorbing(chain: ChainMatrices) -> bool:
    """Whether it has transient states, and each recurrent class is one state."""
    recurrent = chain.classes.recurrent
    return not recurrent.all() and len(chain.classes.closed) == recurrent.sum()


def canonical_blocks(model: Definition, chain: ChainMatrices) -> Blocks:
    if not is_absorbing(chain):
        larger = [model.named(own[:9]) for own in chain.classes.closed if len(own) > 1]
        cause = f"{listed(larger[0])} form a recurrent class" if larger else "no state is transient"
        raise NotApplicableError(f"the chain is not absorbing: {cause}")
    transient, absorbing = (
        np.flatnonzero(own) for own in (~chain.classes.recurrent, chain.classes.recurrent)
    )
    visits, rows = chain.visits()[np.ix_(transient, transient)], motion(model).dense()[transient]
    entering = rows[:, absorbing]
    return Blocks(
        transient,
        absorbing,
        rows[:, transient],
        entering,
        visits,
        Sparse.from_dense(visits).dot(entering),
    )
