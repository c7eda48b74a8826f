"""A model as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from exactmdp.errors import ExactMDPError
from exactmdp.model.mdp import MDP, any_definition_of, definition_of
from exactmdp.simulation.simulator import Simulator


class Environment(gymnasium.Env[int, int]):
    """Observations are places in `model.states`, and actions are places in `model.all_actions`.

    `info["action_mask"]` marks the actions that the state has. Gymnasium expects every action to
    work everywhere, so any other is replaced by the state's first, and `info["replaced"]` is true.
    Costs are given as negative rewards.
    """

    def __init__(self, model: MDP) -> None:
        definition_of(model, "a Gymnasium environment").require_steps("a Gymnasium environment")
        self._model, self._simulator = model, Simulator(model)
        self.observation_space = gymnasium.spaces.Discrete(len(model.states))  # type: ignore[assignment]
        self.action_space = gymnasium.spaces.Discrete(max(1, len(model.all_actions)))  # type: ignore[assignment]

    def _observed(self) -> tuple[int, dict[str, Any]]:
        available = self._model.actions(self._simulator.state)
        mask = np.array([action in available for action in self._model.all_actions], dtype=np.int8)
        return any_definition_of(self._model).index(self._simulator.state), {"action_mask": mask}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._simulator.seed(int(self.np_random.integers(2**63)))
        self._simulator.reset((options or {}).get("start"))
        return self._observed()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise ExactMDPError(f"the action {action!r} is not in {self.action_space}")
        simulator, reward, replaced = self._simulator, 0.0, False
        if not simulator.done:
            available = self._model.actions(simulator.state)
            wanted = self._model.all_actions[action]
            replaced = wanted not in available
            reward = float(simulator.step(available[0] if replaced else wanted)[1])
        observation, info = self._observed()
        reward = -reward if any_definition_of(self._model).is_cost else reward
        return observation, reward, simulator.done, False, info | {"replaced": replaced}
