"""The variance of a return, as the value of the same kind of problem with other rewards.

The reward so far plus the value of the present state is a martingale, and its increments are
uncorrelated. So the variance of the return is the expected sum of their squares, with any discount
squared too (Sobel, Journal of Applied Probability 19, 1982).
"""

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Mask, Vector
from exactmdp.model.definition import Definition
from exactmdp.model.rewards import Reward


def squared_increments(
    model: Definition, earned: Reward, values: Vector, factors: Vector | Scalar = ONE
) -> Definition:
    """The model that pays the square of each branch's increment.

    `earned` is what counts, and `factors` discount what follows each choice. In continuous time the
    martingale moves only at a jump, so whatever is earned over time plays no part.
    """
    kernel, transitions = model.kernel, model.kernel.transitions
    values = vectors.only(~vectors.infinite(values), values)
    if model.is_continuous:
        earned = earned.lumps(kernel)
    ahead = values[transitions.columns]
    ahead = ahead * (factors if isinstance(factors, Scalar) else factors[transitions.rows])
    increments = earned.spread(transitions) + ahead - values[kernel.owners[transitions.rows]]
    return model.with_one_reward().earning(Reward.of_branches(transitions, increments * increments))


def marked_at(states: Mask, variances: Vector, marker: float) -> Vector:
    result = variances.copy()
    result[states] = marker
    return result
