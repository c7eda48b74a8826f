"""The occupation program of rewards that are not discounted, and must therefore come to an end.

A run ends at a target. If it may, it also ends by staying for ever where nothing is earned; each
state of such an end component gets one more choice, to stop. That makes a shortest path problem
(Forejt, Kwiatkowska, Norman, Parker and Qu, TACAS 2011).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE
from exactmdp.arrays import graphs, indexing, vectors
from exactmdp.arrays.comparisons import signs
from exactmdp.arrays.deferred import exactly
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.criteria.shared.occupation import paying, spread, start_vector
from exactmdp.errors import InfeasibleError, NotApplicableError
from exactmdp.linear import systems
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.reachability import end_components, prob1
from exactmdp.markov.time import reweighted
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule
from exactmdp.solvers.absorption import optimise_until_absorbed
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.programs import OccupationProgram, Potentials


@dataclass(frozen=True, eq=False)
class EndingProgram(OccupationProgram):
    model: Definition
    """With the choices to stop, which lead to one more state."""
    allowed: Mask
    start: Vector
    originals: Indices
    """Each choice's place in the user's model; for a stop, that of a way to stay."""
    stops: Mask
    havens: Indices
    """For each state, a number for its end component without rewards, or -1."""
    staying: Mask
    """The choices that keep to such a component."""
    source: Definition

    @classmethod
    def of(
        cls,
        model: Definition,
        rewards: Sequence[Vector],
        constants: Sequence[fmpq],
        targets: Mask,
        may_stay: Mask,
    ) -> EndingProgram:
        """More of each reward is better. A run may stay for ever only among `may_stay`."""
        kernel, start = model.kernel.exact, start_vector(model)
        moving = ~targets[kernel.owners]
        moving &= graphs.reachable(*kernel.edges(moving), vectors.nonzero(start))[kernel.owners]
        repeatable = end_components(kernel, moving)[1]
        _refuse_paying_loops(model, rewards, np.flatnonzero(repeatable))
        is_free = ~np.any([*map(vectors.nonzero, rewards)], axis=0)
        staying = end_components(kernel, moving & is_free & may_stay[kernel.owners])[1]
        restful = vectors.marked(kernel.size, kernel.owners[staying])
        havens = np.where(
            restful, graphs.strong_components(kernel.size, *kernel.edges(staying)), -1
        )

        size, branches = kernel.size, kernel.transitions
        added = np.append(np.flatnonzero(restful), size)
        order, starts = indexing.grouped(np.concatenate([kernel.owners, added]))
        whole = Sparse(
            np.append(branches.starts, branches.starts[-1] + 1 + np.arange(len(added))),
            np.append(branches.columns, np.full(len(added), size)),
            np.concatenate([branches.entries, vectors.filled(len(added), ONE)]),
            size + 1,
        )
        longer = Kernel(starts, whole.take(order), vectors.filled(len(order)))
        ended = np.append(targets, True)
        sure, allowed = prob1(longer, ended)
        if not sure[:size][vectors.nonzero(start)].all():
            raise InfeasibleError("under every policy, one of the rewards is infinite")
        originals = np.concatenate(
            [np.arange(len(moving)), kernel.first_choices(staying)[restful], [0]]
        )
        is_new = order >= len(moving)
        return cls(
            starts,
            [vectors.only(~is_new, exactly(reward)[originals[order]]) for reward in rewards],
            constants,
            replace(model, kernel=longer),
            allowed & moving[originals[order]] & ~ended[longer.owners],
            np.concatenate([start, vectors.filled(1)]),
            originals[order],
            is_new & ~ended[longer.owners],
            np.append(havens, -1),
            staying[originals[order]],
            model,
            notes=("Policies under which a reward is infinite are left out.",)
            * bool((repeatable & ~staying).any()),
        )

    def _optimum(self, reward: Vector) -> Outcome:
        model = replace(self.model, kernel=paying(self.model.kernel, reward))
        nothing = vectors.filled(len(self.start))
        return optimise_until_absorbed(model, model.kernel.rewards, nothing, self.allowed, Search())

    def _stopping_together(self, choices: Indices, stopping: Mask) -> Indices:
        """A policy without memory can stay only if the whole component does."""
        together = np.isin(self.havens, self.havens[stopping])
        return np.where(together, self.model.kernel.first_choices(self.stops), choices)

    def best(self, reward: Vector) -> Indices:
        choices = self._optimum(reward).choices[0]
        return self._stopping_together(choices, self.stops[choices])

    def potentials(self, reward: Vector) -> Potentials:
        kernel, values = self.model.kernel, self._optimum(reward).values
        met = graphs.reachable(*kernel.edges(self.allowed), vectors.nonzero(self.start))
        return Potentials([{state: values[state] for state in np.flatnonzero(met[:-1]).tolist()}])

    def occupation(self, weights: Sparse) -> OverDenominator:
        chain = self.model.kernel.mixing(weights).transitions
        is_open = vectors.marked(len(self.start), self.owners[self.allowed])
        is_open &= graphs.reachable(
            chain.rows[is_open[chain.rows]],
            chain.columns[is_open[chain.rows]],
            vectors.nonzero(self.start),
        )
        arrivals = chain.keeping(is_open[chain.rows]).transposed()
        visits, denominator = systems.solve_unreduced(arrivals, self.start)
        return spread(weights, vectors.only(is_open, visits), denominator)

    def policy_with(self, occupation: Vector, elsewhere: Indices) -> Sparse | None:
        used, havens = vectors.nonzero(occupation), self.havens[self.owners]
        stopping = np.isin(havens, havens[used & self.stops])
        if (used & stopping & ~self.staying).any():
            return None
        stopped = vectors.marked(len(self.start), self.owners[stopping])
        moving = vectors.only(~stopping, occupation)
        return super().policy_with(moving, self._stopping_together(elsewhere, stopped))

    def schedule(self, weights: Sparse) -> Schedule:
        source = self.source
        own = weights.take(np.arange(source.kernel.size))
        own = Sparse(
            own.starts, self.originals[own.columns], own.entries, source.kernel.choice_count
        )
        return reweighted(own, source.kernel.times) if source.is_continuous else own

    def by_step(self, occupation: Vector) -> list[Vector]:
        return [occupation[:-1][~self.stops[:-1]]]


def _refuse_paying_loops(model: Definition, rewards: Sequence[Vector], repeatable: Indices) -> None:
    for reward in rewards:
        for choice in repeatable[signs(reward[repeatable]) > 0][:1]:
            raise NotApplicableError(
                f"{model.place(choice)} can be repeated for ever and improves one of the rewards "
                "each time, so no stationary policy need be optimal; use a discount or a horizon"
            )
