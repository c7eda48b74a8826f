"""First passage in a chain: whether the targets are reached, and what is earned on the way.

Once the graph has settled the states of probability 0 and 1, x = b + Q x has one solution on the
others (Baier and Katoen, Principles of Model Checking, sections 10.1 and 10.5).
"""

import math

from exactmdp.arrays import graphs, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Mask, Vector
from exactmdp.linear import systems


def prob0_and_prob1(transitions: Sparse, targets: Mask) -> tuple[Mask, Mask]:
    """The states that reach `targets` with probability 0, and with probability 1."""
    moving = ~targets[transitions.rows]
    sources, heads = transitions.rows[moving], transitions.columns[moving]
    never = ~graphs.reachable(heads, sources, targets)
    return never, ~graphs.reachable(heads, sources, never)


def reach_probabilities(transitions: Sparse, targets: Mask, wanted: Mask | None = None) -> Vector:
    never, surely = prob0_and_prob1(transitions, targets)
    nothing = vectors.filled(len(targets))
    return systems.extend(transitions, nothing, vectors.indicator(surely), ~never & ~surely, wanted)


def expected_until(
    transitions: Sparse, rewards: Vector, targets: Mask, wanted: Mask | None = None
) -> Vector:
    """The expected reward before `targets`, and infinity where it may be missed."""
    surely = prob0_and_prob1(transitions, targets)[1]
    values = systems.extend(
        transitions, rewards, vectors.filled(len(targets)), surely & ~targets, wanted
    )
    values[~surely] = math.inf
    return values
