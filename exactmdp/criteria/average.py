"""Average reward, and the finer criteria that order policies by their Laurent series.

With ρ = (1 - γ)/γ, a policy's discounted value is (1 + ρ)(y₋₁/ρ + y₀ + ρ y₁ + ...), where y₋₁ is
the gain, y₀ the bias, and each later term is minus the bias of the one before. A policy that no
action improves up to term n + 1 is best up to term n (Puterman, Markov Decision Processes, ch. 10).
"""

from __future__ import annotations

import numbers
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import ClassVar

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.domain import Domain
from exactmdp.arrays import vectors
from exactmdp.arrays.vectors import Indices, Mask, Vector
from exactmdp.criteria.base import Criterion, Outcome, Search
from exactmdp.errors import ExactMDPError, quoted
from exactmdp.linear.floating import solve_floating
from exactmdp.linear.lumping import MOST_ROUNDS, into_blocks, lumped
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.long_run import LongRun
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.progress import checkpoint
from exactmdp.solvers.levels import Level
from exactmdp.solvers.policy_iteration import Optimum, iterate
from exactmdp.solvers.warm_start import warm_start


def laurent_terms(chain: Kernel) -> Iterator[Vector]:
    """y₋₁, y₀, y₁, ... without end."""
    long_run = LongRun(chain.transitions)
    gain, term = long_run.gain_and_bias(chain.rewards)
    yield gain
    for order in count():
        yield term
        checkpoint("Laurent term", order + 1)
        term = long_run.gain_and_bias(-term)[1]


def laurent_levels(kernel: Kernel, choices: Indices) -> Iterator[Level]:
    """The equation of each of the policy's terms, without end."""
    terms = laurent_terms(kernel.following(choices))
    previous = next(terms)
    yield Level(previous)
    for order, term in enumerate(terms):
        yield Level(term, None if order else kernel.rewards, offset=previous)
        previous = term


def best_by_terms(
    kernel: Kernel, search: Search, wanted: Callable[[int, Indices, Mask], bool]
) -> Optimum:
    """Compare gain and bias, and then term n for as long as `wanted(n, choices, rivals)`."""

    def evaluate_policy(choices: Indices, candidates_left: Mask) -> Iterator[Level]:
        for order, level in enumerate(laurent_levels(kernel, choices)):
            yield level
            if order and not (
                candidates_left.any()
                and vectors.nonzero(level.values).any()
                and wanted(order, choices, candidates_left)
            ):
                return

    start = warm_start(kernel, ONE, search)
    return iterate(kernel, evaluate_policy, start, kernel.every_choice(), search)


def _outcome(best: Optimum, tied: Mask) -> Outcome:
    gain, bias = best.levels[0].values, best.levels[1].values
    return Outcome(gain, gain, bias, choices=(best.choices,), tied=(tied,), margins=best.margins)


@dataclass(frozen=True)
class Average(Criterion):
    """The long-run reward per step (the gain), and among equal gains the best bias."""

    has_bias: ClassVar[bool] = True

    @property
    def continuous(self) -> bool:
        return False

    def describe(self, noun: str = "reward") -> str:
        return f"average {noun}"

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        terms = laurent_terms(model.kernel.mixing(require_stationary(policy)))
        gain, bias = next(terms), next(terms)
        return Outcome(gain, gain, bias)

    def optimise(self, model: Definition, search: Search) -> Outcome:
        best = best_by_terms(model.kernel, search, lambda order, *_: order == 1)
        return _outcome(best, best.tied[1])

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        assert outcome.bias is not None
        result: Vector = model.kernel.look_ahead(outcome.bias) - outcome.values[model.kernel.owners]
        return result


@dataclass(frozen=True)
class Blackwell(Average):
    """Optimal for every discount near enough to 1; with an `order` n, n-discount optimal.

    Order -1 is gain optimality and order 0 is bias optimality.
    """

    order: int | None = None

    def __post_init__(self) -> None:
        if self.order is not None and (
            not isinstance(self.order, numbers.Integral) or self.order < -1
        ):
            raise ExactMDPError(f"the order must be -1, 0, 1, ..., not {quoted(self.order)}")

    def describe(self, noun: str = "reward") -> str:
        kind = "Blackwell" if self.order is None else f"{self.order}-discount"
        return f"average {noun} ({kind} optimality)"

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel = model.kernel
        last = np.inf if self.order is None else self.order + 1
        lasting, bound = np.zeros(0, dtype=bool), 0

        def wanted(order: int, choices: Indices, candidates_left: Mask) -> bool:
            nonlocal lasting, bound
            if order == 1:
                lasting, bound = _lasting_ties(kernel, choices)
            return order <= min(last, bound) and bool((candidates_left & ~lasting).any())

        best = best_by_terms(kernel, search, wanted)
        return _outcome(best, best.tied[int(min(last, len(best.tied) - 1))])

    def signature(self, outcome: Outcome) -> list[Hashable]:
        return [*self.answer(outcome), outcome.tied[0].tobytes()]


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
