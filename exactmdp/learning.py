"""For reinforcement learning: a simulator, a Gymnasium environment, and exact regret."""

from __future__ import annotations

from typing import Any

from exactmdp.errors import require_package
from exactmdp.model.mdp import MDP
from exactmdp.simulation.regret import Regret
from exactmdp.simulation.simulator import Learner, Run, Simulator

__all__ = ["Learner", "Regret", "Run", "Simulator", "to_gymnasium"]


def to_gymnasium(model: MDP) -> Any:
    """An environment whose observations index `model.states`, and actions `model.all_actions`."""
    require_package("gymnasium")
    from exactmdp.simulation.environment import Environment

    return Environment(model)
