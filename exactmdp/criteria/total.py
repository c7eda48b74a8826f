"""Total reward: the bias where the gain is 0, and infinite with the gain's sign elsewhere.

A bias-optimal policy is therefore optimal (Puterman, Markov Decision Processes, section 10.4).
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import numpy as np

from exactmdp.algebra.extended import BySign, Value, infinite_unless_zero
from exactmdp.algebra.rationals import ONE, ZERO, sign
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.scalars import RationalFunction, Scalar
from exactmdp.arrays import vectors
from exactmdp.arrays.comparisons import is_zero, measured, signs
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.criteria.shared.ending import EndingProgram
from exactmdp.criteria.shared.equations import Bellman
from exactmdp.criteria.shared.long_run import (
    GainAndBias,
    LongRunCriterion,
    bias_optimal,
    chain_in_steps,
    gain_and_bias,
    gain_and_bias_slopes,
    recurrent_rewards,
    terms_of,
)
from exactmdp.criteria.shared.variance import marked_at, squared_increments
from exactmdp.documents.blocks import Block, Paragraph
from exactmdp.errors import listed
from exactmdp.markov.classes import Classes
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.long_run import LongRun
from exactmdp.markov.reachability import can_reach, end_components
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.solvers.nature import LOWER_ENDS_OF_ZERO, Adversary, Solver, kept_from
from exactmdp.solvers.outcomes import Outcome, Search, margins_of
from exactmdp.solvers.policy_iteration import Round
from exactmdp.solvers.programs import Measure, OccupationProgram
from exactmdp.solvers.tangents import Sides, Tangent


@dataclass(frozen=True, eq=False, kw_only=True)
class _Totals(GainAndBias):
    cesaro: Mask
    """The states whose partial sums can oscillate."""


@dataclass(frozen=True)
class Total(LongRunCriterion):
    """The limit of the expected partial sums, or their Cesàro limit where they oscillate.

    It is `oo` or `-oo` where rewards go on for ever.

    Examples
    --------
    >>> import exactmdp as em
    >>> game = em.MDP({"in": {"bet": {"in": "2/3", "out": "1/3"}, "quit": "out"}},
    ...               {"in": {"bet": 1, "quit": 2}}, terminal=["out"])
    >>> em.solve(game, em.Total()).values
    {'in': 3, 'out': 0}
    """

    def describe(self, noun: str = "reward") -> str:
        return f"total {noun}"

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        chain = chain_in_steps(model, policy)
        long_run = LongRun(chain.transitions)
        gain, bias = long_run.gain_and_bias(chain.rewards)
        gain = model.uniformised.term(-1, gain)
        values = _totals(gain, bias, domain)
        return _Totals(
            values, gain=gain, bias=bias, cesaro=_cesaro(model, chain, values, bias, long_run)
        )

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel = model.kernel
        best = bias_optimal(model, search)
        directions = signs(measured(search.order, best.gain))
        values = _infinite_unless_zero(directions, best.bias)
        tied = best.tied[0].copy()
        # Where the total is infinite, any choice whose own total is the same infinity ties.
        endless = np.flatnonzero(directions[kernel.owners])
        rates = kernel.transitions.take(endless).dot(best.gain)
        tied[endless] = signs(measured(search.order, rates)) == directions[kernel.owners[endless]]
        chain = kernel.following(best.choices[0])
        return _Totals(
            values,
            choices=best.choices,
            tied=(tied,),
            margins=(*best.margins, *margins_of(best.gain), *margins_of(rates)),
            gain=best.gain,
            bias=best.bias,
            cesaro=_cesaro(model, chain, values, best.bias),
        )

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        gain, bias = gain_and_bias(outcome)
        return _totals(model.kernel.transitions.dot(gain), model.kernel.look_ahead(bias), domain)

    def variance(
        self, model: Definition, policy: Schedule, outcome: Outcome, domain: Domain
    ) -> Vector:
        # Only where the rewards are sure to stop is there a total to have a variance.
        weights, kernel = require_stationary(policy), model.kernel
        chain, lumps = (
            model.jump_chain(weights),
            model.reward.lumps(kernel).spread(kernel.transitions),
        )
        paying = vectors.marked(
            kernel.choice_count, kernel.transitions.rows[vectors.nonzero(lumps)]
        )
        paying |= False if model.reward_rates is None else vectors.nonzero(model.reward_rates)
        recurrent = Classes(chain.size, *chain.edges()).recurrent
        endless = recurrent & vectors.marked(chain.size, weights.rows[paying[weights.columns]])
        squares = squared_increments(model, model.reward, gain_and_bias(outcome)[1])
        totals = [*islice(terms_of(squares, policy), 2)][1]
        return marked_at(can_reach(chain, endless), totals, math.nan)

    @property
    def step_discount(self) -> Scalar:
        return ONE

    def against(
        self, nature: Adversary, solve: Solver, policy: Schedule | None, direction: int
    ) -> tuple[Outcome, Definition]:
        model, kernel = nature.model, nature.model.kernel
        repeatable = end_components(kernel)[1]
        if vectors.nonzero(kernel.rewards_by_branch())[repeatable[kernel.transitions.rows]].any():
            raise self.refusal("answer for intervals where a reward can be earned again and again")
        settled = vectors.marked(kernel.size, kernel.owners[repeatable])
        if model.vanishing.any() and (
            not repeatable[settled[kernel.owners]].all()
            or vectors.has_parameters(model.intervals.highs)
            or kept_from(model, settled, kernel.every_choice(), by_every=False).any()
        ):
            raise self.refusal("answer", LOWER_ENDS_OF_ZERO)
        return nature.settle(solve)

    def occupation_program(self, measures: Sequence[Measure]) -> OccupationProgram:
        model, rewards = (
            measures[0].model,
            [own.model.kernel.rewards * own.sign for own in measures],
        )
        nowhere = np.zeros(model.kernel.size, dtype=bool)
        return EndingProgram.of(model, rewards, [ZERO] * len(rewards), nowhere, ~nowhere)

    def notes(self, model: Definition, outcomes: Sequence[Outcome]) -> Iterator[str]:
        yield from super().notes(model, outcomes)
        if states := model.named(self.cesaro_states(outcomes)):
            yield (
                f"The partial sums can oscillate from {listed(states)}; the total there is their "
                "Cesàro limit."
            )

    def signature(self, outcome: Outcome) -> list[Hashable]:
        return [*self.formulas(outcome), *np.concatenate(gain_and_bias(outcome)).tolist()]

    def optimality_equations(self, model: Definition, direction: int) -> Iterable[Block]:
        kernel = model.kernel
        if (
            not model.terminal.any()
            and vectors.nonzero(kernel.rewards[end_components(kernel)[1]]).any()
        ):
            return super().optimality_equations(model, direction)
        return Bellman(model, kernel).optimality(direction, ~model.terminal)

    def shown_round(self, model: Definition, found: Round) -> Round:
        found = super().shown_round(model, found)
        if len(found.levels) != 2 or not is_zero(found.levels[0].values):
            return found
        return replace(found, levels=[replace(found.levels[1], symbol="V", q_label="Q")])

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        chain = model.jump_chain(require_stationary(policy))
        ended = Classes(chain.size, *chain.edges()).recurrent
        if not vectors.nonzero(chain.rewards[ended]).any():
            states = listed(model.named(np.flatnonzero(ended)[:9]))
            yield Paragraph(f"Nothing more is earned in {states}, so V is 0 there.")
            yield from Bellman(model, chain).solved(outcome.values, ~ended)
            return
        yield from super().policy_equations(model, policy, outcome)
        yield Paragraph(
            "The total is the bias where the gain is 0, and infinite with the gain's sign "
            "elsewhere."
        )

    def slopes(self, tangent: Tangent) -> Sides | None:
        stays_finite = recurrent_rewards(tangent.base) == {ZERO}
        found = gain_and_bias_slopes(tangent) if stays_finite else None
        return None if found is None else ({"values": found[1]}, {"values": found[1]})

    def claim(self, model: Definition) -> dict[str, object]:
        return {"type": "total"}

    def cesaro_states(self, outcomes: Sequence[Outcome]) -> Indices:
        return np.flatnonzero(
            np.any([o.cesaro for o in outcomes if isinstance(o, _Totals)], axis=0)
        )


def _infinite_unless_zero(directions: Indices, finite: Vector) -> Vector:
    result = finite.copy()
    result[directions > 0], result[directions < 0] = math.inf, -math.inf
    return result


def _totals(rates: Vector, finite: Vector, domain: Domain) -> Vector:
    if not vectors.has_parameters(rates):
        return _infinite_unless_zero(signs(rates), finite)
    sign_throughout: Callable[[Scalar], int] = cache(domain.sign_of)

    def total(rate: Scalar, value: Scalar) -> Value:
        if not isinstance(rate, RationalFunction):
            return infinite_unless_zero(sign(rate), value)
        known = sign_throughout(rate)
        return infinite_unless_zero(known, value) if known else BySign(rate, value)

    return vectors.vector(map(total, rates, finite))


def _cesaro(
    model: Definition, chain: Kernel, values: Vector, bias: Vector, long_run: LongRun | None = None
) -> Mask:
    """The states with a finite total that can reach a class whose partial sums oscillate."""
    if not (finite := ~vectors.infinite(values) & (not model.is_timed)).any():
        return finite
    return can_reach(chain, (long_run or LongRun(chain.transitions)).oscillating(bias)) & finite
