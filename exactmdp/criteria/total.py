"""Total reward: the bias where the gain is 0, and infinite with the gain's sign elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from exactmdp.algebra.extended import BySign, Value, infinite_unless_zero
from exactmdp.algebra.rationals import ONE, sign
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.real.order import measured, signs
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.arrays import vectors
from exactmdp.arrays.vectors import Mask, Vector
from exactmdp.criteria.average import Average
from exactmdp.criteria.base import Criterion, Outcome, Search
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.long_run import LongRun
from exactmdp.markov.reachability import can_reach
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.solvers.policy_iteration import margins_of


@dataclass(frozen=True)
class Total(Criterion):
    """The limit of the expected partial sums, or their Cesàro limit where they oscillate."""

    @property
    def continuous(self) -> bool:
        return False

    def describe(self, noun: str = "reward") -> str:
        return f"total {noun}"

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        chain = model.kernel.mixing(require_stationary(policy))
        long_run = LongRun(chain.transitions)
        gain, bias = long_run.gain_and_bias(chain.rewards)
        values = _totals(gain, bias, domain)
        return Outcome(values, gain, bias, cesaro=_cesaro(chain, long_run, values, bias))

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel = model.kernel
        best = Average().optimise(model, search)
        assert best.gain is not None and best.bias is not None
        directions = signs(measured(search.order, best.gain))
        values = vectors.vector(map(infinite_unless_zero, directions.tolist(), best.bias))
        margins = margins_of(best.gain, ONE)
        tied = best.tied[0].copy()
        # Where the total is infinite, any choice whose own total is the same infinity ties.
        endless = np.flatnonzero(directions[kernel.owners])
        rates = kernel.transitions.take(endless).dot(best.gain)
        tied[endless] = signs(measured(search.order, rates)) == directions[kernel.owners[endless]]
        chain = kernel.following(best.choices[0])
        return replace(
            best,
            numerators=values,
            tied=(tied,),
            margins=(*best.margins, *margins, *margins_of(rates, ONE)),
            cesaro=_cesaro(chain, LongRun(chain.transitions), values, best.bias),
        )

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        assert outcome.gain is not None and outcome.bias is not None
        rates = model.kernel.transitions.dot(outcome.gain)
        return _totals(rates, model.kernel.look_ahead(outcome.bias), domain)

    def signature(self, outcome: Outcome) -> list[Hashable]:
        assert outcome.gain is not None
        return [*self.answer(outcome), *outcome.gain.tolist(), *np.asarray(outcome.bias).tolist()]


def _totals(rates: Vector, finite: Vector, domain: Domain) -> Vector:
    sign_throughout: Callable[[Scalar], int] = cache(domain.sign_of)

    def total(rate: Scalar, value: Scalar) -> Value:
        if not isinstance(rate, RationalFunction):
            return infinite_unless_zero(sign(rate), value)
        known = sign_throughout(rate)
        return infinite_unless_zero(known, value) if known else BySign(rate, value)

    return vectors.vector(map(total, rates, finite))


def _cesaro(chain: Kernel, long_run: LongRun, values: Vector, bias: Vector) -> Mask:
    """The states with a finite total that can reach a class whose partial sums oscillate."""
    finite = ~vectors.infinite(values)
    return can_reach(chain, long_run.oscillating(bias)) & finite if finite.any() else finite
