"""The base of the criteria that are read off a policy's gain g and bias h.

They satisfy g = P g and g + h = r + P h, with a stationary mean of h of 0 in each recurrent class
(Puterman, Markov Decision Processes, chapters 8 and 9).
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, starmap

import numpy as np

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import vectors
from exactmdp.arrays.comparisons import are_equal
from exactmdp.arrays.deferred import deferred
from exactmdp.arrays.types import Mask, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.shared.equations import BEST, Bellman, equal, listing
from exactmdp.criteria.shared.in_time import Drift, bias_equation
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Math, Paragraph
from exactmdp.errors import listed
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.long_run import LongRun
from exactmdp.markov.reachability import can_reach, end_components
from exactmdp.markov.time import Uniformised, generator
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.solvers.backward_induction import Recursion
from exactmdp.solvers.laurent import best_by_terms, laurent_levels, laurent_terms
from exactmdp.solvers.levels import Level
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.policy_iteration import Optimum, Round
from exactmdp.solvers.tangents import Basepoint, Tangent

_LONGEST_PERIOD_SHOWN = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class GainAndBias(Outcome):
    gain: Vector
    bias: Vector

    @classmethod
    def of(cls, steps: Uniformised, best: Optimum, tied: Mask) -> GainAndBias:
        gain, bias = steps.term(-1, best.levels[0].values), best.levels[1].values
        return cls(gain, ONE, (best.choices,), (tied,), best.margins, gain=gain, bias=bias)


def gain_and_bias(outcome: Outcome) -> tuple[Vector, Vector]:
    assert isinstance(outcome, GainAndBias)
    return outcome.gain, outcome.bias


def bias_optimal(model: Definition, search: Search) -> GainAndBias:
    """The best gain, and among the policies that attain it the best bias."""
    best = best_by_terms(model.uniformised.kernel, search, lambda order, *_: order == 1)
    return GainAndBias.of(model.uniformised, best, best.tied[1])


def chain_in_steps(model: Definition, policy: Schedule) -> Kernel:
    """The policy's chain, with steps of equal length."""
    return model.uniformised.kernel.mixing(model.shares_of_time(require_stationary(policy)))


def terms_of(model: Definition, policy: Schedule) -> Iterator[Vector]:
    """The gain, the bias and the later terms of the policy's Laurent series."""
    return starmap(
        model.uniformised.term, enumerate(laurent_terms(chain_in_steps(model, policy)), -1)
    )


class LongRunCriterion(Criterion):
    defers = takes_durations = True

    def _levels_shown(self, found: Round) -> int:
        """The later terms only settle ties, so they are left out unless they make a switch."""
        return 2 if found.improved is found.choices else len(found.levels)

    def shown_round(self, model: Definition, found: Round) -> Round:
        found = replace(found, levels=found.levels[: self._levels_shown(found)])
        if not model.is_timed:
            return found
        kernel, levels = model.kernel, found.levels
        terms = [model.uniformised.term(n, level.values) for n, level in enumerate(levels, -1)]
        shown = [replace(levels[0], numerators=terms[0])]
        for level, before, values in zip(levels[1:], terms, terms[1:]):
            spent = before[kernel.owners] * kernel.times
            rewards = -spent if level.rewards is None else kernel.rewards - spent
            label = re.sub(r"- (\w+)", r"- \1 tau", level.q_label)
            shown.append(Level(values, rewards, symbol=level.symbol, q_label=label))
        return replace(found, levels=shown, kernel=kernel)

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
        if model.is_timed:
            yield Paragraph(
                f"The gain g(s), for each unit of time, is the {BEST[direction]} mean gain of the "
                f"next state. Among the actions that attain it, g(s) is the {BEST[direction]} of "
                "these, where h is the bias. Each is (r + P h - h(s)) / tau, for the "
                f"{model.noun} r, the probabilities P and the mean duration tau of one decision:"
            )
            yield Drift(model, model.kernel, "h").table("g")
            return
        if len(end_components(model.kernel)[0]) == 1:
            yield Paragraph(
                "The gain g is the same in every state. With h the bias, g + h(s) is the "
                f"{BEST[direction]} of these:"
            )
            yield Bellman(model, model.kernel, letter="h").table()
            return
        yield Paragraph(
            f"The gain g(s) is the {BEST[direction]} mean gain of the next state. Among the "
            f"actions that attain it, g(s) + h(s) is the {BEST[direction]} of these, where h is "
            "the bias:"
        )
        yield Bellman(model, model.kernel, letter="h").table()

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        chain, steps = model.jump_chain(require_stationary(policy)), chain_in_steps(model, policy)
        gain, bias = gain_and_bias(outcome)
        long_run = LongRun(steps.transitions)
        if is_unichain := len(long_run.classes.closed) == 1 and not model.is_timed:
            yield from unichain_equations(model, chain)
            yield Paragraph(
                "They fix h up to a constant. The bias is the h whose stationary mean is 0."
            )
        yield from _gain_equations(model, chain, long_run, gain)

        def equation(state: int) -> Math:
            return equal(*bias_equation(model, chain, gain, state))

        form = "g tau + h = r + P h" if model.is_timed else "g + h = r + P h"
        form = "g = ρ + G h, for the generator G" if model.is_continuous else form
        form += f" and the mean rate ρ of {model.noun}" * model.is_continuous
        if not is_unichain:
            yield Paragraph(
                f"The bias h solves {form}, with a stationary mean of 0 in each recurrent class:"
            )
            yield listing("bias equations", np.ones(chain.size, dtype=bool), equation)
        shown = columns.value_columns("gain", gain) + columns.value_columns("bias", bias)
        yield columns.state_table(model, shown)
        if not model.is_timed and (oscillating := long_run.oscillating(bias)).any():
            period = min(int(long_run.classes.periods[oscillating].max()), _LONGEST_PERIOD_SHOWN)
            yield from _partial_sums(model, replace(chain, rewards=chain.rewards - gain), period)

    def recursion(self, model: Definition, kernel: Kernel) -> Recursion:
        return Recursion.from_zero(kernel)

    def evidence(self, model: Definition, best: Outcome) -> dict[str, Vector | list[Vector]]:
        steps = model.uniformised
        levels = enumerate(self._proof_levels(steps.kernel, best), -1)
        gain, bias, *later = (steps.term(order, level.values) for order, level in levels)
        return {"gain": gain, "bias": bias, "later_terms": later}

    def _proof_levels(self, kernel: Kernel, best: Outcome) -> list[Level]:
        """The policy's Laurent terms, as far as the checker will need them."""
        return list(islice(laurent_levels(kernel, best.choices[0]), 3))


def unichain_equations(model: Definition, chain: Kernel) -> Iterator[Block]:
    def equation(state: int) -> Math:
        left = [notation.name("g"), notation.sign("+"), notation.applied("h", model.states[state])]
        return equal(notation.fused(left), Bellman(model, chain, letter="h").right_side(state))

    yield Paragraph("There is one recurrent class, so the gain g and the relative values h solve:")
    yield listing("g + h = r + P h", np.ones(chain.size, dtype=bool), equation)


def balance_equations(model: Definition, chain: Kernel, long_run: LongRun) -> Iterator[Block]:
    classes = long_run.classes
    arrivals = (generator(chain) if model.is_timed else chain.transitions).transposed()

    def balance(state: int) -> Math:
        row = {s: p for s, p in arrivals.row(state).items() if classes.recurrent[s]}
        inflow = notation.combination(ZERO, row, "pi", model.states)
        own = (
            notation.value(ZERO) if model.is_timed else notation.applied("pi", model.states[state])
        )
        return equal(own, inflow)

    yield Paragraph(
        "In each recurrent class the stationary distribution pi sums to 1, and balances:"
    )
    yield listing("balance", classes.recurrent, balance)
    yield columns.state_table(model, columns.value_columns("stationary", long_run.stationary))


def _gain_equations(
    model: Definition, chain: Kernel, long_run: LongRun, gain: Vector
) -> Iterator[Block]:
    classes, rewards = long_run.classes, chain.rewards / chain.times
    yield from [columns.class_table(model, classes)] * (len(classes.all) > 1)
    yield from balance_equations(model, chain, long_run)
    for members in classes.closed[:8]:
        mean = notation.weighted_sum(
            (long_run.stationary[s], notation.bracketed(notation.value(rewards[s])))
            for s in members[:12]
        )
        where = f"The gain of {{{listed(model.named(members[:9]))}}} is its mean {model.noun}: "
        more = " + ..." * (len(members) > 12)
        yield Paragraph((where, mean, more, " = ", notation.value(gain[members[0]])))
    if not classes.recurrent.all():
        yield Paragraph("A transient state's gain is the mean gain of where it goes next.")


def _partial_sums(model: Definition, excess: Kernel, period: int) -> Iterator[Block]:
    yield Paragraph(
        "The chain is periodic, so the expected sums of r - g over n steps oscillate. The bias is "
        "their long-run mean, the Cesàro limit:"
    )
    sums = enumerate(Recursion.from_zero(excess).sweeps(max(2 * period, 6), 1), 1)
    shown = [columns.value_columns(f"n = {n}", step.values())[0] for n, step in sums]
    yield columns.state_table(model, shown)


def gain_is_uncertain(chain: Kernel, gain: Vector) -> Mask:
    """The states from which the chain may end in classes of different gains."""
    sources, targets = chain.edges()
    if are_equal(gain):
        return np.zeros(chain.size, dtype=bool)
    differs = vectors.nonzero(deferred(gain[sources] - gain[targets]))
    return can_reach(chain, vectors.marked(chain.size, sources[differs]))


def recurrent_rewards(base: Basepoint) -> set[Scalar]:
    """What the point's policy earns in its recurrent states, as formulas."""
    return set(base.symbolic.kernel.rewards[base.choices[base.long_run.classes.recurrent]].tolist())


def gain_and_bias_slopes(tangent: Tangent) -> tuple[Vector, Vector] | None:
    """`None` if a tie may break when the parameter moves.

    With h + w = P w, the limiting matrix P* and the deviation matrix D (Schweitzer, Journal of
    Applied Probability 5, 1968): dg = D (dP g) + P* (dr + dP h), and
    dh = D (dr + dP h - dg) + P* (dP w).
    """
    if (base := tangent.base).symbolic.is_timed or not base.once(_policy_holds_nearby):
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
