"""Average reward: the gain, and among policies with the best gain, the bias."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Domain
from exactmdp.arrays import vectors
from exactmdp.arrays.comparisons import absolute, are_equal
from exactmdp.arrays.deferred import exactly
from exactmdp.arrays.types import Mask, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.shared.long_run import (
    GainAndBias,
    LongRunCriterion,
    bias_optimal,
    chain_in_steps,
    gain_and_bias,
    gain_and_bias_slopes,
    gain_is_uncertain,
    terms_of,
    unichain_equations,
)
from exactmdp.criteria.shared.occupation import LongRunProgram, start_vector
from exactmdp.criteria.shared.variance import marked_at, squared_increments
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Paragraph
from exactmdp.markov.classes import Classes
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.long_run import LongRun
from exactmdp.markov.reachability import end_components
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.model.rewards import Reward
from exactmdp.solvers.outcomes import LinearSolution, Outcome, Search
from exactmdp.solvers.policy_iteration import Round
from exactmdp.solvers.programs import Measure, OccupationProgram
from exactmdp.solvers.tangents import Sides, Tangent


@dataclass(frozen=True)
class Average(LongRunCriterion):
    """The long-run reward per step (the gain), and among equal gains the best bias.

    The model may be multichain or periodic. The bias is the expected total of r - g, which makes
    it unique.

    Examples
    --------
    >>> import exactmdp as em
    >>> best = em.solve(em.examples.repair(), em.Average())
    >>> best.gain
    {'good': 25/14, 'belt': 25/14, 'engine': 25/14}
    >>> best.bias
    {'good': 1605/392, 'belt': -159/392, 'engine': -3015/392}
    """

    quantities: ClassVar[Mapping[str, str]] = {"values": "gain", "bias": "bias"}

    def describe(self, noun: str = "reward") -> str:
        return f"average {noun}"

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        terms = self.laurent_terms(model, policy)
        gain, bias = next(terms), next(terms)
        return GainAndBias(gain, gain=gain, bias=bias)

    def optimise(self, model: Definition, search: Search) -> Outcome:
        return bias_optimal(model, search)

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        gain, bias = gain_and_bias(outcome)
        result: Vector = model.kernel.look_ahead(bias) - _spent(model.kernel, gain)
        return result

    def variance(
        self, model: Definition, policy: Schedule, outcome: Outcome, domain: Domain
    ) -> Vector:
        # The asymptotic one: the variance of the total reward by time t, over t.
        (gain, bias), kernel = gain_and_bias(outcome), model.kernel
        excess = model.reward
        if not model.is_continuous:
            by_branch = (
                excess.spread(kernel.transitions) - _spent(kernel, gain)[kernel.transitions.rows]
            )
            excess = Reward.of_branches(kernel.transitions, by_branch)
        rates = next(terms_of(squared_increments(model, excess, bias), policy))
        # Gains that differ as formulas may be equal at some values of the parameters.
        marker = math.nan if vectors.has_parameters(gain) else math.inf
        return marked_at(gain_is_uncertain(chain_in_steps(model, policy), gain), rates, marker)

    def optimal_values(self, model: Definition, search: Search, wanted: Mask | None) -> Outcome:
        if not model.kernel.is_chain:
            return self.optimise(model, search)
        steps = model.uniformised
        return Outcome(steps.term(-1, LongRun(steps.kernel.transitions).gain(steps.kernel.rewards)))

    def continuous_quantities(
        self, model: Definition, outcomes: Sequence[Outcome], domain: Domain, direction: int
    ) -> set[str]:
        return {"values"} | super().continuous_quantities(model, outcomes, domain, direction)

    def slopes(self, tangent: Tangent) -> Sides | None:
        if (found := gain_and_bias_slopes(tangent)) is None:
            return None
        both = dict(zip(self.quantities, found))
        return both, both

    def gaps(
        self, model: Definition, best: Outcome, direction: int, steps: Collection[int]
    ) -> dict[int, Vector]:
        gain_lost, bias_lost = self._losses(model, best)
        return {0: absolute(np.where(vectors.nonzero(gain_lost), gain_lost, bias_lost))}

    def _losses(self, model: Definition, best: Outcome) -> tuple[Vector, Vector]:
        """How far each choice falls short in the equation of the gain, and in that of the bias."""
        kernel, (gain, bias) = model.kernel, gain_and_bias(best)
        q = self.q_values(model, best, Domain())
        if are_equal(gain):
            return vectors.filled(kernel.choice_count), bias[kernel.owners] - q
        return gain[kernel.owners] - kernel.transitions.dot(gain), bias[kernel.owners] - q

    def claim(self, model: Definition) -> dict[str, object]:
        return {"type": "average"}

    def linear_program(self, model: Definition, direction: int) -> LinearSolution:
        # Minimise ρ subject to ρ + h(s) ≥ r(s, a) + p(s, a)·h (Puterman, section 8.8).
        best = self.optimise(model, Search(direction))
        (gain, bias), choices = gain_and_bias(best), best.choices[0]
        rate = gain[(gain * direction).argmax()]
        long_run = LongRun(model.kernel.following(choices).transitions)
        members = next(members for members in long_run.classes.closed if gain[members[0]] == rate)
        dual = vectors.filled(model.kernel.choice_count)
        dual[choices[members]] = long_run.stationary[members]
        if (gain == rate).all():
            return LinearSolution(rate, bias, dual)
        # An action that gives up gain may beat the bias; enough gain added to h outweighs it.
        multiple = max([ZERO, *(-h / g for g, h in zip(*self._losses(model, best)) if g)])
        note = "The optimal gain differs between states, so ρ is only the gain of the best ones."
        return LinearSolution(rate, bias + gain * multiple, dual, notes=(note,))

    def occupation_program(self, measures: Sequence[Measure]) -> OccupationProgram:
        kernel = (model := measures[0].model).uniformised.kernel
        rewards = [own.model.kernel.rewards / model.kernel.times * own.sign for own in measures]
        shares = ONE / model.kernel.times if model.is_timed and not model.is_continuous else None
        if model.start is None and len(end_components(kernel)[0]) == 1:  # then any start will do
            model = model.starting_at(model.states[0])
        constants = [ZERO] * len(rewards)
        return LongRunProgram(
            kernel.choice_starts, rewards, constants, kernel, start_vector(model), shares
        )

    def shown_round(self, model: Definition, found: Round) -> Round:
        found = super().shown_round(model, found)
        is_one_gain = len(found.levels) > 1 and are_equal(found.levels[0].values)
        return replace(found, levels=found.levels[is_one_gain:])

    def pinned_at(self, state: int) -> Criterion:
        return _Pinned(state)

    def laurent_terms(self, model: Definition, policy: Schedule) -> Iterator[Vector]:
        return terms_of(model, policy)


@dataclass(frozen=True)
class _Pinned(Average):
    """For the working alone: relative values in place of the bias."""

    state: int

    def shown_round(self, model: Definition, found: Round) -> Round:
        first, *later = (found := super().shown_round(model, found)).levels
        if first.symbol != "h":
            return found
        shifted = exactly(first.values) - first.values[self.state]
        return replace(found, levels=[replace(first, numerators=shifted, denominator=ONE), *later])

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        chain = model.require_steps("pinning the bias").jump_chain(require_stationary(policy))
        if len(Classes(chain.size, *chain.edges()).closed) > 1:
            raise self.refusal("one state to pin", "a policy has several recurrent classes")
        gain, bias = map(exactly, gain_and_bias(outcome))
        yield from unichain_equations(model, chain)
        pinned = notation.applied("h", model.states[self.state])
        yield Paragraph(("With ", pinned, " = 0, they give g = ", notation.value(gain[0]), " and:"))
        yield columns.state_table(model, columns.value_columns("h", bias - bias[self.state]))


def _spent(kernel: Kernel, gain: Vector) -> Vector:
    """The gain over each choice's time."""
    own: Vector = gain[kernel.owners]
    return own if kernel.durations is None else own * kernel.durations
