"""The time until a set of states is reached: the reward until then, with 1 for each step."""

from dataclasses import dataclass

from exactmdp.algebra.rationals import ONE
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Mask, Vector
from exactmdp.criteria.reward_to import RewardTo
from exactmdp.markov.kernel import Kernel
from exactmdp.model.definition import Definition
from exactmdp.model.rewards import Reward
from exactmdp.typing import States


@dataclass(frozen=True, eq=False)
class TimeTo(RewardTo):
    """The expected time, or number of steps, to the targets; `oo` for a policy that may miss them.

    It is minimised by default.

    Parameters
    ----------
    targets : States
        A state or a label, a collection of them, or a mask.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.solve(em.examples.weather("a", "b"), em.TimeTo("wet")).values
    {'dry': 1/a, 'wet': 0}
    """

    targets: States
    """As given."""

    minimises = True
    _type = "time_to"

    def describe(self, noun: str = "reward") -> str:
        return f"time to {self._named()}"

    @property
    def needs_rewards(self) -> bool:
        return False

    def tied_policies_are_optimal(self, direction: int) -> bool:
        return direction < 0

    def _rewards(self, kernel: Kernel) -> Vector:
        return kernel.times

    def _with_own_rewards(self, targets: Mask) -> RewardTo:
        return RewardTo(targets)

    def _earned(self, model: Definition) -> Reward:
        nothing = Reward(vectors.filled(count := model.kernel.choice_count))
        return nothing.over_time(model.kernel, vectors.filled(count, ONE))
