"""The stochastic shortest path problem: the best reward until a set of states is left.

Policy iteration starts from a proper policy, one that is sure to leave. Strict improvements keep it
proper unless a loop improves the total without end (Bertsekas and Tsitsiklis, Mathematics of
Operations Research 16, 1991).
"""

import numpy as np

from exactmdp.arrays import vectors
from exactmdp.arrays.deferred import like
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.errors import NoOptimumError, listed
from exactmdp.linear import systems
from exactmdp.markov.classes import Classes
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.reachability import attractor, can_reach
from exactmdp.model.definition import Definition
from exactmdp.solvers.levels import Level
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.policy_iteration import iterate
from exactmdp.solvers.warm_start import propose


def optimise_until_absorbed(
    model: Definition, rewards: Vector, boundary: Vector, allowed: Mask, search: Search
) -> Outcome:
    """Optimise the states with an allowed choice. The others have their `boundary` values."""
    kernel = model.kernel
    is_open = vectors.marked(kernel.size, kernel.owners[allowed])

    def evaluate_policy(choices: Indices, candidates_left: Mask) -> list[Level]:
        chain = kernel.following(choices)
        if not (leaves := can_reach(chain, ~is_open)).all():
            loop = np.flatnonzero(Classes(kernel.size, *chain.edges()).recurrent & ~leaves)
            raise NoOptimumError(
                f"the reward until the targets has no minimum: the loop through "
                f"{listed(model.named(loop))} loses reward on average, and can be repeated any "
                "number of times before leaving. The infimum is -oo and no policy attains it; "
                "ask for the total reward with terminal targets, or use a discount"
            )
        return [
            Level(systems.extend(chain.transitions, rewards[choices], boundary, is_open), rewards)
        ]

    start = _proper_policy(kernel, rewards, boundary, allowed, is_open, search)
    return iterate(kernel, evaluate_policy, start, allowed, search).outcome()


def _proper_policy(
    kernel: Kernel, rewards: Vector, boundary: Vector, allowed: Mask, is_open: Mask, search: Search
) -> Indices:
    """As near to the search's start, or else to what floats propose, as is sure to leave."""
    if allowed.sum() == is_open.sum():  # nothing is left to choose
        return kernel.first_choices(allowed)
    proper, start = attractor(kernel, ~is_open, allowed)[1], search.start
    if start is None:
        branches = kernel.transitions
        entering = vectors.nonzero(boundary)[branches.columns] & allowed[branches.rows]
        earned = branches.keeping(entering).added_to(rewards, like(branches.entries, boundary))
        start = propose(kernel, earned, proper, allowed, search)
    if start is proper:
        return proper
    start = np.where(allowed[start], start, proper)
    return np.where(can_reach(kernel.following(start), ~is_open), start, proper)
