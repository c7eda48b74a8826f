"""The reward until a set of states is reached: V = r + P V, with V = 0 at the targets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.real.domain import Domain
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Mask, Vector
from exactmdp.criteria.shared.ending import EndingProgram
from exactmdp.criteria.shared.occupation import start_vector
from exactmdp.criteria.shared.targets import TargetCriterion, avoidance, completed
from exactmdp.criteria.shared.variance import squared_increments
from exactmdp.errors import NotApplicableError
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.passage import expected_until, prob0_and_prob1
from exactmdp.markov.reachability import prob1
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule
from exactmdp.model.rewards import Reward
from exactmdp.solvers.absorption import optimise_until_absorbed
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.programs import Measure, OccupationProgram
from exactmdp.typing import States


@dataclass(frozen=True, eq=False)
class RewardTo(TargetCriterion):
    """The expected reward before the targets; `oo` for a policy that may miss them.

    Parameters
    ----------
    targets : States
        A state or a label, a collection of them, or a mask.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.evaluate(em.examples.repair(), ["wait"] * 3, em.RewardTo("engine")).values
    {'good': 45/2, 'belt': 18, 'engine': 0}
    """

    targets: States
    """As given."""

    _type = "reward_to"
    _when_lost = "possibly missed, so V is infinite"

    def describe(self, noun: str = "reward") -> str:
        return f"{noun} until {self._named()}"

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel, targets = model.kernel, self._marked(model)
        if search.direction > 0:
            never, staying, infinite, towards = avoidance(kernel, targets)
            settled = np.where(never, kernel.first_choices(staying), towards)
            open_choices = (~infinite & ~targets)[kernel.owners]
        else:
            finite, open_choices = prob1(kernel, targets)
            infinite, settled = ~finite, kernel.choice_starts[:-1]
        rewards, nothing = self._rewards(kernel), vectors.filled(kernel.size)
        outcome = optimise_until_absorbed(model, rewards, nothing, open_choices, search)
        outcome = replace(outcome, numerators=np.where(infinite, math.inf, outcome.values))
        tied = (kernel.may_enter(infinite) & infinite[kernel.owners]) | targets[kernel.owners]
        return completed(kernel, outcome, open_choices, settled, tied)

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        kernel, infinite = model.kernel, vectors.infinite(outcome.values)
        ahead = kernel.transitions.dot(vectors.only(~infinite, outcome.values))
        q: Vector = self._rewards(kernel) + ahead
        q[kernel.may_enter(infinite)] = math.inf
        q[self._marked(model)[kernel.owners]] = ZERO
        return q

    def variance(
        self, model: Definition, policy: Schedule, outcome: Outcome, domain: Domain
    ) -> Vector:
        squares = squared_increments(model, self._earned(model), outcome.values)
        return RewardTo(self.targets).evaluate(squares, policy, domain).values

    def occupation_program(self, measures: Sequence[Measure]) -> OccupationProgram:
        targets = self._marked(model := measures[0].model)
        may_miss = avoidance(model.kernel, targets)[2][vectors.nonzero(start_vector(model))].any()
        if may_miss and any(own.sign > 0 for own in measures):
            raise NotApplicableError(
                "a policy can miss the targets, which makes every reward infinite, so no "
                "stationary policy need be optimal where more of one is better; ask for the total "
                "reward with terminal targets"
            )
        rewards = [
            (self._rewards(own.model.kernel) if own.is_own else own.model.kernel.rewards) * own.sign
            for own in measures
        ]
        return EndingProgram.of(
            model, rewards, [ZERO] * len(rewards), targets, np.zeros_like(targets)
        )

    def _earned(self, model: Definition) -> Reward:
        return model.reward

    def _rewards(self, kernel: Kernel) -> Vector:
        return kernel.rewards

    def _of_chain(self, chain: Kernel, targets: Mask, wanted: Mask | None = None) -> Vector:
        return expected_until(chain.transitions, self._rewards(chain), targets, wanted)

    def _lost(self, chain: Kernel, targets: Mask) -> Mask:
        return ~prob0_and_prob1(chain.transitions, targets)[1]

    def _settled(self, values: Vector, targets: Mask) -> Mask:
        return vectors.infinite(values) | targets
