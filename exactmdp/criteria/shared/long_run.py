"""The base of the criteria that are read off a policy's gain g and bias h.

They satisfy g = P g and g + h = r + P h, with a stationary mean of h of 0 in each recurrent class
(Puterman, Markov Decision Processes, chapters 8 and 9).
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Mask, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.shared.equations import BEST, Bellman, equal, listing
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Math, Paragraph
from exactmdp.errors import listed
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.long_run import LongRun
from exactmdp.markov.reachability import end_components
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.solvers.backward_induction import Step, value_iteration
from exactmdp.solvers.laurent import best_by_terms, laurent_levels
from exactmdp.solvers.levels import Level
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.policy_iteration import Optimum
from exactmdp.solvers.tangents import Basepoint, Tangent

_LONGEST_PERIOD_SHOWN = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class GainAndBias(Outcome):
    gain: Vector
    bias: Vector

    @classmethod
    def of(cls, best: Optimum, tied: Mask) -> GainAndBias:
        gain, bias = best.levels[0].values, best.levels[1].values
        return cls(gain, ONE, (best.choices,), (tied,), best.margins, gain=gain, bias=bias)


def gain_and_bias(outcome: Outcome) -> tuple[Vector, Vector]:
    assert isinstance(outcome, GainAndBias)
    return outcome.gain, outcome.bias


def bias_optimal(kernel: Kernel, search: Search) -> GainAndBias:
    """The best gain, and among the policies that attain it the best bias."""
    best = best_by_terms(kernel, search, lambda order, *_: order == 1)
    return GainAndBias.of(best, best.tied[1])


class LongRunCriterion(Criterion):
    defers = True

    def continuous_quantities(
        self, model: Definition, outcomes: Sequence[Outcome], domain: Domain, direction: int
    ) -> set[str]:
        # Nothing jumps if the best gain is 0 throughout, and no policy's is 0 only in places.
        repeatable = set(model.kernel.rewards[end_components(model.kernel)[1]].tolist())
        steady = not any(gain_and_bias(outcome)[0].any() for outcome in outcomes) and all(
            not reward or domain.sign_of(reward) == -direction for reward in repeatable
        )
        return {*self.quantities, "q"} if steady else set()

    def optimality_equations(self, model: Definition, direction: int) -> Iterable[Block]:
        yield Paragraph(
            f"The gain g(s) is the {BEST[direction]} mean gain of the next state. Among the "
            f"actions that attain it, g(s) + h(s) is the {BEST[direction]} of these, where h is "
            "the bias:"
        )
        yield Bellman(model, model.kernel, letter="h").table()

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        chain = model.kernel.mixing(require_stationary(policy))
        gain, bias = gain_and_bias(outcome)
        long_run = LongRun(chain.transitions)
        yield from _gain_equations(model, chain, long_run, gain)

        def equation(state: int) -> Math:
            left = [(gain[state], None), (ONE, notation.applied("h", model.states[state]))]
            return equal(
                notation.weighted_sum(left), Bellman(model, chain, letter="h").right_side(state)
            )

        yield Paragraph(
            "The bias h solves g + h = r + P h, with a stationary mean of 0 in each recurrent "
            "class:"
        )
        yield listing("bias equations", np.ones(chain.size, dtype=bool), equation)
        shown = columns.value_columns("gain", gain) + columns.value_columns("bias", bias)
        yield columns.state_table(model, shown)
        if (oscillating := long_run.oscillating(bias)).any():
            period = min(int(long_run.classes.periods[oscillating].max()), _LONGEST_PERIOD_SHOWN)
            yield from _partial_sums(model, replace(chain, rewards=chain.rewards - gain), period)

    def value_iteration(self, kernel: Kernel, sweeps: int, direction: int) -> list[Step]:
        return value_iteration(kernel, sweeps, ONE, direction)

    def evidence(self, model: Definition, best: Outcome) -> dict[str, Vector | list[Vector]]:
        gain, bias, *later = (level.values for level in self._proof_levels(model.kernel, best))
        return {"gain": gain, "bias": bias, "later_terms": later}

    def _proof_levels(self, kernel: Kernel, best: Outcome) -> list[Level]:
        """The policy's Laurent terms, as far as the checker will need them."""
        return list(islice(laurent_levels(kernel, best.choices[0]), 3))


def _gain_equations(
    model: Definition, chain: Kernel, long_run: LongRun, gain: Vector
) -> Iterator[Block]:
    classes, arrivals = long_run.classes, chain.transitions.transposed()

    def balance(state: int) -> Math:
        row = {s: p for s, p in arrivals.row(state).items() if classes.recurrent[s]}
        inflow = notation.combination(ZERO, row, "pi", model.states)
        return equal(notation.applied("pi", model.states[state]), inflow)

    yield columns.class_table(model, classes)
    yield Paragraph("In each recurrent class the stationary distribution sums to 1, and balances:")
    yield listing("balance", classes.recurrent, balance)
    yield columns.state_table(model, columns.value_columns("stationary", long_run.stationary))
    for members in classes.closed[:8]:
        mean = notation.weighted_sum(
            (long_run.stationary[s], notation.bracketed(notation.value(chain.rewards[s])))
            for s in members[:12]
        )
        where = f"The gain of {{{listed(model.named(members[:9]))}}} is its mean reward: "
        more = " + ..." * (len(members) > 12)
        yield Paragraph((where, mean, more, " = ", notation.value(gain[members[0]])))
    if not classes.recurrent.all():
        yield Paragraph("A transient state's gain is the mean gain of where it goes next.")


def _partial_sums(model: Definition, excess: Kernel, period: int) -> Iterator[Block]:
    yield Paragraph(
        "The chain is periodic, so the expected sums of r - g over n steps oscillate. The bias is "
        "their long-run mean, the Cesàro limit:"
    )
    sums = enumerate(value_iteration(excess, max(2 * period, 6), ONE, 1), 1)
    shown = [columns.value_columns(f"n = {n}", step.values())[0] for n, step in sums]
    yield columns.state_table(model, shown)


def recurrent_rewards(base: Basepoint) -> set[Scalar]:
    """What the point's policy earns in its recurrent states, as formulas."""
    return set(base.symbolic.kernel.rewards[base.choices[base.long_run.classes.recurrent]].tolist())


def gain_and_bias_slopes(tangent: Tangent) -> tuple[Vector, Vector] | None:
    """`None` if a tie may break when the parameter moves.

    With h + w = P w, the limiting matrix P* and the deviation matrix D (Schweitzer, Journal of
    Applied Probability 5, 1968): dg = D (dP g) + P* (dr + dP h), and
    dh = D (dr + dP h - dg) + P* (dP w).
    """
    if not (base := tangent.base).once(_policy_holds_nearby):
        return None
    (gain, bias), split = gain_and_bias(base.best), base.long_run.gain_and_bias
    change = tangent.transitions.take(base.choices)
    direct_gain, direct_bias = split(tangent.rewards[base.choices] + change.dot(bias))
    rerouted = split(change.dot(gain))[1]
    bias_slopes = direct_bias - split(rerouted)[1]
    if len(change.columns):
        bias_slopes = bias_slopes + base.long_run.gain(change.dot(base.once(_third_term)))
    return direct_gain + rerouted, bias_slopes


def _third_term(base: Basepoint) -> Vector:
    return base.long_run.gain_and_bias(-gain_and_bias(base.best)[1])[1]


def _policy_holds_nearby(base: Basepoint) -> bool:
    kernel, (gain, bias) = base.numeric.kernel, gain_and_bias(base.best)
    others = np.flatnonzero(~vectors.marked(kernel.choice_count, base.choices))
    if len(others):
        others = others[~vectors.nonzero(Level(gain).advantages(kernel, others)[0])]
    if not len(others):
        return True
    # These tie in gain. They go on doing so only if the gain stays the same in every state.
    uniform = len(base.long_run.classes.closed) == 1 or len(recurrent_rewards(base)) == 1
    gaps = Level(bias, kernel.rewards, offset=gain).advantages(kernel, others)[0]
    return uniform and bool(vectors.nonzero(gaps).all())
