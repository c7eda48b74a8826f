"""The probability of reaching a set of states: V = P V, with V = 1 at the targets."""

from collections.abc import Sequence
from dataclasses import dataclass

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Domain
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Mask, Vector
from exactmdp.criteria.shared.ending import EndingProgram
from exactmdp.criteria.shared.occupation import start_vector
from exactmdp.criteria.shared.targets import TargetCriterion, avoidance, completed
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.passage import prob0_and_prob1, reach_probabilities
from exactmdp.markov.reachability import attractor, can_reach, prob1
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule
from exactmdp.solvers.absorption import optimise_until_absorbed
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.programs import Measure, OccupationProgram
from exactmdp.typing import States


@dataclass(frozen=True, eq=False)
class Reach(TargetCriterion):
    """The probability of ever being in one of the targets.

    Parameters
    ----------
    targets : States
        A state or a label, a collection of them, or a mask.

    Examples
    --------
    >>> import exactmdp as em
    >>> walk = em.MarkovChain({0: {0: 1}, 1: {0: "1 - p", 2: "p"}, 2: {1: "1 - p", 3: "p"},
    ...                        3: {3: 1}})
    >>> em.solve(walk, em.Reach([3])).values[1]
    p**2/(p**2 - p + 1)
    """

    targets: States
    """As given."""

    _type = "reach"
    _at_target, _avoiding = 1, -1
    _when_lost = "never reached, so V is 0"

    def describe(self, noun: str = "reward") -> str:
        return f"probability of reaching {self._named()}"

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel, targets = model.kernel, self._marked(model)
        if search.direction > 0:
            never = ~can_reach(kernel, targets)
            surely, keeping = prob1(kernel, targets)
            settled = attractor(kernel, targets, keeping)[1]
            tied = keeping | never[kernel.owners]
        else:
            never, tied, risky, _ = avoidance(kernel, targets)
            surely, settled = ~risky, kernel.first_choices(tied)
            tied = tied | surely[kernel.owners]
        open_choices = (~never & ~surely)[kernel.owners]
        outcome = optimise_until_absorbed(
            model, self._rewards(kernel), vectors.indicator(surely), open_choices, search
        )
        return completed(kernel, outcome, open_choices, settled, tied | targets[kernel.owners])

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        q = model.kernel.transitions.dot(outcome.values)
        q[self._marked(model)[model.kernel.owners]] = ONE
        return q

    def variance(
        self, model: Definition, policy: Schedule, outcome: Outcome, domain: Domain
    ) -> Vector:
        result: Vector = outcome.values * (ONE - outcome.values)
        return result

    def occupation_program(self, measures: Sequence[Measure]) -> OccupationProgram:
        targets = self._marked(model := measures[0].model)
        entering = model.kernel.transitions.dot(vectors.indicator(targets))
        already = sum(start_vector(model)[targets], ZERO)
        rewards = [
            (entering if own.is_own else own.model.kernel.rewards) * own.sign for own in measures
        ]
        constants = [already * own.sign * own.is_own for own in measures]
        return EndingProgram.of(model, rewards, constants, targets, ~targets)

    @property
    def needs_rewards(self) -> bool:
        return False

    def _rewards(self, kernel: Kernel) -> Vector:
        return vectors.filled(kernel.choice_count)

    def _of_chain(self, chain: Kernel, targets: Mask, wanted: Mask | None = None) -> Vector:
        return reach_probabilities(chain.transitions, targets, wanted)

    def _lost(self, chain: Kernel, targets: Mask) -> Mask:
        return prob0_and_prob1(chain.transitions, targets)[0]

    def _settled(self, values: Vector, targets: Mask) -> Mask:
        return ~vectors.nonzero(values) | ~vectors.nonzero(values - ONE)
