"""For reinforcement learning: a simulator, a Gymnasium environment, and exact regret."""

from __future__ import annotations  # so that a signature can be read without gymnasium

from typing import TYPE_CHECKING

from exactmdp.errors import require_package
from exactmdp.model.mdp import MDP
from exactmdp.simulation.regret import Regret
from exactmdp.simulation.simulator import Learner, Run, Simulator

if TYPE_CHECKING:  # `help` would resolve a lazy import, and the package is optional
    import gymnasium

__all__ = ["Learner", "Regret", "Run", "Simulator", "to_gymnasium"]


def to_gymnasium(model: MDP) -> gymnasium.Env[int, int]:
    """Make a Gymnasium environment of a numeric model.

    `info["action_mask"]` marks the actions that the state has; any other is replaced by its first.

    Parameters
    ----------
    model : MDP
        Costs become negative rewards.

    Returns
    -------
    gymnasium.Env
        Observations are places in `model.states`, and actions places in `model.all_actions`.

    Examples
    --------
    >>> import exactmdp as em
    >>> environment = em.learning.to_gymnasium(em.examples.repair())
    >>> environment.reset(seed=0)[0], environment.step(1)[:2]
    (0, (0, -5.0))
    """
    require_package("gymnasium")
    from exactmdp.simulation.environment import Environment

    return Environment(model)
