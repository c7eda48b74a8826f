"""Nature's best pick from intervals of probabilities.

Against given values, nature starts every branch at its lower end and hands out the rest in order of
preference (Givan, Leach and Dean, Artificial Intelligence 122, 2000). Its picks make an ordinary
model, which is solved as any other; it then picks again, until no row gains by a change (Hoffman
and Karp, Management Science 12, 1966).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.order import AtPoint, Order
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.comparisons import measured, signs, sort_keys
from exactmdp.arrays.deferred import recipe_in
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.markov.kernel import Kernel
from exactmdp.model.definition import Definition
from exactmdp.model.rewards import Reward
from exactmdp.model.timetables import Timetable
from exactmdp.progress import checkpoint
from exactmdp.solvers.outcomes import Margin, Outcome, margins_of

LOWER_ENDS_OF_ZERO = (
    "with lower ends of 0, nature can change which states can be reached. Give positive ones, or "
    "use a discount or a horizon"
)
type Solver = Callable[[Definition], Outcome]
"""Solves an ordinary model."""


@dataclass(eq=False)
class Adversary:
    """Nature in one model, or one stage of it. The margins of its picks gather in `margins`."""

    model: Definition
    direction: int
    """1 if it makes the values large, and -1 if small."""
    order: Order
    margins: list[Margin]

    @cached_property
    def probabilities(self) -> Vector:
        """Its present pick, by branch. At first, every branch that can occur does."""
        intervals = self.model.intervals
        if self.model.vanishing.any() and not vectors.has_parameters(intervals.highs):
            return intervals.central()
        return self._filled(np.arange(len(intervals.highs)))

    def picked(self) -> Definition:
        """The ordinary model of its present pick."""
        model, kept = self.model, vectors.nonzero(self.probabilities)
        transitions = model.kernel.transitions.with_entries(self.probabilities).keeping(kept)
        reward = model.reward
        if reward.by_branch is not None:
            reward = Reward.of_branches(transitions, reward.by_branch[kept], reward.is_cost)
        kernel = replace(model.kernel, transitions=transitions)
        plain = replace(model, kernel=kernel, rewards={}, stages=(), timetable=Timetable())
        return plain.earning(reward)

    def scores(self, values: Vector, discount: Scalar, with_rewards: bool) -> Vector:
        """What each branch is worth, apart from what all those of its row earn alike."""
        kernel = self.model.kernel
        ahead = vectors.only(~vectors.infinite(values), values)[kernel.transitions.columns]
        if not discount or (with_rewards and kernel.branch_rewards is not None):
            return ahead * discount + kernel.rewards_by_branch()  # type: ignore[no-any-return]
        return ahead

    def respond(self, scores: Vector, infinite: Mask | None = None) -> bool:
        """Change the rows that gain by it, and say whether there were any."""
        intervals = self.model.intervals
        scores = scores if infinite is None else vectors.only(~infinite, scores)
        ranking, levels = self._ranked(scores * fmpq(self.direction), infinite)
        best = self._filled(ranking)
        # Any scores in the same order have the same best rows, so short integers serve.
        losses = intervals.lows.row_sums((self.probabilities - best) * levels.astype(object))
        gaining = self._signs(losses) > 0
        if infinite is not None and self.direction > 0:  # a change might drop the cause of oo
            gaining[intervals.lows.rows[infinite & vectors.nonzero(self.probabilities)]] = False
        changing = gaining[intervals.lows.rows]
        self.probabilities = np.where(changing, best, self.probabilities)
        return bool(changing.any())

    def settle(
        self, solve: Solver, discount: Scalar = ONE, with_rewards: bool = True
    ) -> tuple[Outcome, Definition]:
        """Solve and respond in turn, until nature has nothing to gain."""
        for number in count(1):
            checkpoint("nature's pick, round", number)
            values = (outcome := solve(picked := self.picked())).values
            infinite = vectors.infinite(values)[self.model.kernel.transitions.columns]
            if not self.respond(self.scores(values, discount, with_rewards), infinite):
                break
        return outcome, picked

    def _signs(self, values: Vector) -> Indices:
        self.margins += margins_of(values) if self.order != AtPoint() else []
        return signs(measured(self.order, values))

    def _ranked(self, scores: Vector, infinite: Mask | None) -> tuple[Indices, Indices]:
        """The branches, with each row's best first; and each branch's level, 0 for the best."""
        intervals = self.model.intervals
        free, every = np.flatnonzero(intervals.is_open), intervals.lows.rows
        tiers = (
            np.zeros(len(every), dtype=np.intp) if infinite is None else infinite * -self.direction
        )
        estimates = np.nan_to_num(vectors.floats(measured(self.order, scores[free])))
        ranking = free[np.lexsort((-estimates, tiers[free], every[free]))]
        groups = every[ranking] * 3 + tiers[ranking]
        pairs = np.flatnonzero(groups[:-1] == groups[1:])
        gaps = self._signs(scores[ranking[pairs]] - scores[ranking[pairs + 1]])
        if (gaps < 0).any():  # floats only proposed the order
            for group in np.unique(groups[pairs[gaps < 0]]).tolist():
                own = slice(*groups.searchsorted([group, group + 1]))
                keys = sort_keys(self.order, -scores[ranking[own]])
                ranking[own] = ranking[own][np.argsort(keys, kind="stable")]
            gaps = self._signs(scores[ranking[pairs]] - scores[ranking[pairs + 1]])
        falls = np.ones(len(ranking), dtype=np.intp)
        falls[pairs + 1] = gaps
        levels = np.zeros(len(every), dtype=np.intp)
        levels[ranking] = falls.cumsum()
        return ranking, levels

    def _filled(self, ranking: Indices) -> Vector:
        """Each row's slack goes to its branches in this order."""
        intervals = self.model.intervals
        ranking = ranking[intervals.is_open[ranking]]
        rows, slack = intervals.lows.rows[ranking], intervals.slack.copy()
        result, places = intervals.lows.entries.copy(), indexing.places_in_runs(rows)
        for _, own in indexing.by_code(places, places >= 0):
            own = own[vectors.nonzero(slack[rows[own]])]
            branches, left = ranking[own], slack[rows[own]]
            over = left - intervals.widths[branches]
            is_full = self._signs(over) >= 0
            result[branches] = np.where(is_full, intervals.highs[branches], result[branches] + left)
            slack[rows[own]] = vectors.only(is_full, over)
        return result


def kept_from(model: Definition, targets: Mask, allowed: Mask, by_every: bool) -> Mask:
    """The states that nature can keep from the targets, under some allowed choice or under each."""
    kernel, safe = model.kernel, ~targets
    while True:
        checkpoint("finding where nature can avoid the targets")
        keeps = model.intervals.can_keep_within(safe)
        if by_every:
            kept = ~vectors.marked(kernel.size, kernel.owners[allowed & ~keeps])
        else:
            kept = vectors.marked(kernel.size, kernel.owners[allowed & keeps])
        if not (safe & ~kept).any():
            return safe
        safe = safe & kept


class NatureByStep:
    """The stages of a backward induction, in which nature answers each step's later values."""

    def __init__(self, first: Adversary, discount: Scalar) -> None:
        self._first, self._discount = first, discount
        self.picked: dict[int, Definition] = {}

    def __call__(self, step: int, later: Vector) -> Kernel:
        if step not in self.picked:
            stage = self._first.model.at_step(step)
            nature = (
                self._first if stage is self._first.model else replace(self._first, model=stage)
            )
            changed = nature.respond(nature.scores(later, self._discount, True))
            is_same = nature is self._first and not changed and step + 1 in self.picked
            self.picked[step] = self.picked[step + 1] if is_same else nature.picked()
        kernel = self.picked[step].kernel
        return kernel.deferred if recipe_in(later) else kernel
