"""Blackwell and n-discount optimality, which order policies by more of their Laurent series."""

import numbers
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from exactmdp.algebra.polynomials import to_univariate
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.real.roots import Real, real_roots
from exactmdp.algebra.scalars import RationalFunction, variable
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Mask
from exactmdp.criteria.average import Average
from exactmdp.criteria.base import Criterion, Equality
from exactmdp.criteria.shared.long_run import GainAndBias, chain_in_steps
from exactmdp.errors import ExactMDPError, quoted
from exactmdp.linear.floating import solve_floating
from exactmdp.linear.lumping import MOST_ROUNDS, into_blocks, lumped
from exactmdp.markov.kernel import Kernel
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.solvers.laurent import best_by_terms, laurent_levels, laurent_terms
from exactmdp.solvers.levels import Level
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.policy_iteration import Round


@dataclass(frozen=True)
class Blackwell(Average):
    """Optimal for every discount near enough to 1. The values are the gain, as for `Average`.

    Parameters
    ----------
    order : int, optional
        Ask only for n-discount optimality: -1 is gain optimality, and 0 is bias optimality.

    Examples
    --------
    >>> import exactmdp as em
    >>> best = em.solve(em.examples.repair(), em.Blackwell())
    >>> best.policy
    {'good': 'wait', 'belt': 'wait', 'engine': 'repair'}
    >>> best.threshold
    51/43 - 3*sqrt(31)/43
    """

    order: int | None = None
    """As given."""

    def __post_init__(self) -> None:
        if self.order is not None and (
            not isinstance(self.order, numbers.Integral) or self.order < -1
        ):
            raise ExactMDPError(f"the order must be -1, 0, 1, ..., not {quoted(self.order)}")

    def _levels_shown(self, found: Round) -> int:
        return len(found.levels)

    def describe(self, noun: str = "reward") -> str:
        kind = "Blackwell" if self.order is None else f"{self.order}-discount"
        return f"average {noun} ({kind} optimality)"

    def for_model(self, model: Definition) -> Criterion:
        if not model.is_continuous and self.order not in (-1, 0):
            model.require_steps("Blackwell optimality, unless time is continuous,")
        return self

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel = model.uniformised.kernel
        last = np.inf if self.order is None else self.order + 1
        lasting, bound = np.zeros(0, dtype=bool), 0

        def wanted(order: int, choices: Indices, candidates: Mask) -> bool:
            nonlocal lasting, bound
            if order == 1:
                if _are_copies(kernel, np.flatnonzero(candidates), choices):
                    return False
                lasting, bound = _lasting_ties(kernel, choices)
            return order <= min(last, bound) and bool((candidates & ~lasting).any())

        best = best_by_terms(kernel, search, wanted)
        return GainAndBias.of(
            model.uniformised, best, best.tied[int(min(last, len(best.tied) - 1))]
        )

    def tied_policies_are_optimal(self, direction: int) -> bool:
        return self.order is None

    def signature(self, outcome: Outcome) -> list[Hashable]:
        return [*self.formulas(outcome), outcome.tied[0].tobytes()]

    def continuous_quantities(
        self, model: Definition, outcomes: Sequence[Outcome], domain: Domain, direction: int
    ) -> set[str]:
        return {"values"}

    @property
    def is_finer_than_values(self) -> bool:
        return self.order != -1

    def attains(
        self, model: Definition, policy: Schedule, own: Outcome, best: Outcome, equal: Equality
    ) -> bool:
        policy = require_stationary(policy)
        if self.order is None:
            return bool(best.tied[0][policy.columns].all())
        chains = chain_in_steps(model, policy), model.uniformised.kernel.following(best.choices[0])
        terms = islice(zip(*map(laurent_terms, chains)), min(self.order, model.kernel.size) + 2)
        return all(equal(mine.tolist(), theirs.tolist()) for mine, theirs in terms)

    def claim(self, model: Definition) -> dict[str, object]:
        return {"type": "blackwell", "order": self.order and int(self.order)}

    def _proof_levels(self, kernel: Kernel, best: Outcome) -> list[Level]:
        series = laurent_levels(kernel, best.choices[0])
        levels = list(islice(series, 3 + min(max(self.order or 0, 0), kernel.size)))
        if self.order is not None:
            return levels
        rows, own = kernel.transitions.dicts(), best.choices[0][kernel.owners].tolist()
        tied = np.flatnonzero([row != rows[c] for row, c in zip(rows, own)])
        for number, level in enumerate(levels):  # the list grows, and stays one term ahead
            tied = tied[~vectors.nonzero(level.advantages(kernel, tied)[0])]
            if number:
                if not len(tied) or not level.values.any() or len(levels) >= kernel.size + 3:
                    break
                levels.append(next(series))
        return levels

    def threshold(self, model: Definition, best: Outcome) -> Real:
        # The last discount below 1 at which some action's advantage changes sign, or else 0.
        if self.order is not None:
            return super().threshold(model, best)
        kernel = model.require_steps("the threshold").kernel
        level = Level.discounted(kernel, kernel.following(best.choices[0]), variable("gamma"))
        last: Real = ZERO
        for advantage in level.advantages(kernel, np.arange(kernel.choice_count))[0].tolist():
            if isinstance(advantage, RationalFunction):
                for factor, power in to_univariate(advantage.numerator).factor_squarefree()[1]:
                    if power % 2:
                        last = [last, *real_roots(factor, last, ONE)][-1]
        return last


def _are_copies(kernel: Kernel, candidates: Indices, policy: Indices) -> bool:
    """Whether each is a copy of the policy's own choice, and so ties for ever."""
    own, states = policy[kernel.owners[candidates]], vectors.vector(range(kernel.size))
    return bool(kernel.are_alike(candidates, own, states, kernel.rewards).all())


def _lasting_ties(kernel: Kernel, choices: Indices) -> tuple[Mask, int]:
    """Choices that tie at every discount by symmetry, and a term past which all ties last."""
    chain = kernel.following(choices)
    smaller = lumped(chain.transitions, chain.rewards, guess=_like_valued(chain))
    blocks = np.arange(kernel.size) if smaller is None else smaller.blocks
    size = int(blocks.max()) + 1
    rows = into_blocks(kernel.transitions, blocks, size).dicts()
    rewards, taken = kernel.rewards.tolist(), choices[kernel.owners].tolist()
    alike = (rows[c] == rows[own] and rewards[c] == rewards[own] for c, own in enumerate(taken))
    return np.fromiter(alike, dtype=bool), size


def _like_valued(chain: Kernel) -> Indices:
    """A guess at the states that are alike, from their values in floats at a discount near 1."""
    guess = np.zeros(chain.size, dtype=np.int64)
    if chain.size > MOST_ROUNDS // 2 and all(
        map(vectors.is_numeric, (chain.rewards, chain.transitions.entries))
    ):
        steps = chain.transitions.to_scipy() * (1 - 1 / chain.size)
        if (values := solve_floating(steps, vectors.floats(chain.rewards))) is not None:
            order = values.argsort()
            guess[order[1:]] = (np.diff(values[order]) > 1e-9 * abs(values).max()).cumsum()
    return guess
