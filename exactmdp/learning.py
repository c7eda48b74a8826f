"""For reinforcement learning: a simulator, a Gymnasium environment, and exact regret."""

from exactmdp.errors import require_package
from exactmdp.model.mdp import MDP
from exactmdp.simulation.optional_types import GymnasiumEnv
from exactmdp.simulation.regret import Regret
from exactmdp.simulation.simulator import Learner, Run, Simulator

__all__ = ["Learner", "Regret", "Run", "Simulator", "to_gymnasium"]


def to_gymnasium(model: MDP) -> GymnasiumEnv:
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
