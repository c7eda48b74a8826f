"""Discounted reward: V = r + γ P V (Puterman, Markov Decision Processes, chapter 6)."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from flint import fmpq

from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text import functions
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.printing import exact_text, short_text
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Vector
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.shared.discounts import (
    discounted_optimum,
    factor_of_rate,
    read_discount,
    within_unit_interval,
)
from exactmdp.criteria.shared.equations import Bellman
from exactmdp.criteria.shared.occupation import DiscountedProgram, start_vector
from exactmdp.criteria.shared.variance import squared_increments
from exactmdp.documents.blocks import Block, Paragraph
from exactmdp.errors import ExactMDPError
from exactmdp.linear import systems
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.time import reweighted, scaled_rows
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.model.rewards import Reward
from exactmdp.solvers.backward_induction import Recursion
from exactmdp.solvers.levels import Level
from exactmdp.solvers.low_rank import Line, line_along
from exactmdp.solvers.nature import Adversary, Solver
from exactmdp.solvers.outcomes import LinearSolution, Outcome, Search
from exactmdp.solvers.programs import Measure, OccupationProgram
from exactmdp.solvers.tangents import Basepoint, Sides, Tangent
from exactmdp.typing import NumberLike


@dataclass(frozen=True)
class Discounted(Criterion):
    """The expected sum of rewards, the one at step t = 0, 1, ... weighted by `discount ** t`.

    Parameters
    ----------
    discount : NumberLike
        At least 0 and less than 1, or a name to keep it free.
    rate : NumberLike, optional
        In place of `discount`: a rate such as `"3%"`, which is a discount of 1/(1 + rate). In
        continuous time the weight at time t is exp(-rate * t), or `discount ** t`.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.solve(em.examples.repair(), em.Discounted("9/10")).values
    {'good': 500/23, 'belt': 408/23, 'engine': 220/23}
    >>> em.solve(em.examples.repair(), em.Discounted("gamma")).breakpoints
    [51/43 - 3*sqrt(31)/43]
    """

    discount: NumberLike | None = None
    """As given."""
    rate: NumberLike | None = field(default=None, kw_only=True)
    """As given."""

    formula_fields = ("discount", "rate")
    is_continuous = defers = takes_durations = True

    def __post_init__(self) -> None:
        if (self.discount is None) == (self.rate is None):
            raise ExactMDPError(
                "give a discount, such as '9/10', or else a rate, such as rate='3%'"
            )
        _ = self._factor

    @property
    def _factor(self) -> Scalar:
        if self.rate is not None:
            return factor_of_rate(self.rate)
        return read_discount(self.discount, one_allowed=False)

    def describe(self, noun: str = "reward") -> str:
        return f"discounted {noun} (discount {short_text(self._factor)})"

    def for_model(self, model: Definition) -> Criterion:
        if not model.is_timed:
            return Discounted(self.discount, rate=self.rate) if isinstance(self, _InTime) else self
        kind = _InContinuousTime if model.is_continuous else _OverDurations
        return kind(self.discount, rate=self.rate)

    def _step(self, model: Definition) -> tuple[Kernel, Scalar]:
        """A kernel and a discount whose plain discounted values are the model's."""
        return model.kernel, self._factor

    def _chain(self, model: Definition, kernel: Kernel, policy: Schedule) -> Kernel:
        return kernel.mixing(require_stationary(policy))

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        kernel, factor = self._step(model)
        level = Level.discounted(kernel, self._chain(model, kernel, policy), factor)
        return Outcome(level.numerators, level.denominator)

    def optimise(self, model: Definition, search: Search) -> Outcome:
        return discounted_optimum(*self._step(model), search)

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        kernel, factor = self._step(model)
        return kernel.look_ahead(outcome.values, factor)

    def variance(
        self, model: Definition, policy: Schedule, outcome: Outcome, domain: Domain
    ) -> Vector:
        squares = squared_increments(model, model.reward, outcome.values, self._factor)
        return Discounted(self._factor**2).evaluate(squares, policy, domain).values  # type: ignore[arg-type]

    @property
    def step_discount(self) -> Scalar | None:
        return self._factor

    def against(
        self, nature: Adversary, solve: Solver, policy: Schedule | None, direction: int
    ) -> tuple[Outcome, Definition]:
        return nature.settle(solve, self._factor)

    def occupation_program(self, measures: Sequence[Measure]) -> OccupationProgram:
        kernel, factor = self._step(model := measures[0].model)
        rewards = [self._step(own.model)[0].rewards * own.sign for own in measures]
        constants, start, shares = [ZERO] * len(rewards), start_vector(model), self._shares(model)
        return DiscountedProgram(
            kernel.choice_starts, rewards, constants, kernel, factor, start, shares
        )

    def _shares(self, model: Definition) -> Vector | None:
        """The factors from a policy's shares of the decisions to its weights."""
        return None

    def tied_policies_are_optimal(self, direction: int) -> bool:
        return True

    def constraints(self) -> list[Constraint]:
        return within_unit_interval(self._factor)

    def optimality_equations(self, model: Definition, direction: int) -> Iterable[Block]:
        return Bellman(model, *self._step(model)).optimality(direction)

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        kernel, factor = self._step(model)
        return Bellman(model, self._chain(model, kernel, policy), factor).solved(outcome.values)

    def recursion(self, model: Definition, kernel: Kernel) -> Recursion:
        return Recursion.from_zero(kernel, self._factor)

    def slopes(self, tangent: Tangent) -> Sides | None:
        # dV = d(r + γ P) V + γ P dV, which is a discounted problem again.
        base, factor = tangent.base, tangent.base.value(self._factor)
        kernel = replace(
            base.numeric.kernel, rewards=tangent.q_slopes(base.best.values, self._factor)
        )
        return tangent.sides(
            lambda search: discounted_optimum(kernel, factor, search, base.best.tied[0]).values
        )

    def slopes_at(self, tangent: Tangent, states: Indices) -> Vector | None:
        # A state's discounted visits to the others serve every parameter.
        if (base := tangent.base).has_ties:
            return None
        rewards = tangent.q_slopes(base.best.values, self._factor)[base.choices]
        moved = vectors.nonzero(rewards)
        visits = (base.once(_visits, state, base.value(self._factor)) for state in states.tolist())
        return vectors.vector(
            sum(own[moved] * rewards[moved], ZERO) / scale for own, scale in visits
        )

    def line_along(self, tangent: Tangent) -> Line | None:
        base = tangent.base
        if base.numeric.is_timed or tangent.name in parameters_in([self._factor]):
            return None
        return line_along(tangent, base.value(self._factor))

    def claim(self, model: Definition) -> dict[str, object]:
        return {"type": "discounted", "discount": exact_text(self._factor)}

    def linear_program(self, model: Definition, direction: int) -> LinearSolution:
        # Minimise α·v subject to v(s) ≥ r(s, a) + γ p(s, a)·v (Puterman, section 6.9).
        kernel, start, best = model.kernel, model.start, self.optimise(model, Search(direction))
        uniform = vectors.filled(kernel.size, fmpq(1, kernel.size))
        weights = uniform if start is None else start.dense()[0]
        flow = kernel.following(best.choices[0]).transitions.scaled(self._factor).transposed()
        dual = vectors.filled(kernel.choice_count)
        dual[best.choices[0]] = systems.solve(flow, weights)
        return LinearSolution(
            sum(weights * best.values, ZERO), best.values, dual, self._factor, weights
        )


class _InTime(Discounted):
    """Each choice discounts what follows by a factor of its own, which goes into its row."""

    @abstractmethod
    def _factors(self, model: Definition) -> Vector: ...

    @abstractmethod
    def _earned(self, model: Definition, factors: Vector) -> Reward:
        """What each choice pays, as valued when it is made."""

    def _step(self, model: Definition) -> tuple[Kernel, Scalar]:
        factors = self._factors(model)
        return scaled_rows(model.kernel, factors, self._earned(model, factors).by_choice), ONE

    @property
    def step_discount(self) -> None:
        return None

    def scalars_with(self, model: Definition) -> list[Scalar]:
        return vectors.formulas(self._factors(model))

    def slopes(self, tangent: Tangent) -> None:
        return None

    def slopes_at(self, tangent: Tangent, states: Indices) -> None:
        return None


class _InContinuousTime(_InTime):
    """With the rate a and the total rate q = 1/τ, a jump is worth E[exp(-a T)] = q / (a + q)."""

    @property
    def _rate(self) -> Scalar:
        if self.rate is not None:
            return read_scalar(self.rate, {})
        if not self._factor:
            raise ExactMDPError("in continuous time the discount must be above 0")
        return -functions.call("log", self._factor)

    def describe(self, noun: str = "reward") -> str:
        return f"discounted {noun} (rate {short_text(self._rate)})"

    def _factors(self, model: Definition) -> Vector:
        rate = self._rate
        return vectors.mapped(lambda time: 1 / (1 + rate * time), model.kernel.times)

    def _earned(self, model: Definition, factors: Vector) -> Reward:
        return Reward(model.kernel.rewards * factors)

    def _shares(self, model: Definition) -> Vector:
        return model.kernel.times * self._factors(model)

    def _chain(self, model: Definition, kernel: Kernel, policy: Schedule) -> Kernel:
        return kernel.mixing(
            reweighted(require_stationary(policy), ONE / model.kernel.times + self._rate)
        )

    def variance(
        self, model: Definition, policy: Schedule, outcome: Outcome, domain: Domain
    ) -> Vector:
        squares = squared_increments(model, model.reward, outcome.values)
        return _InContinuousTime(rate=2 * self._rate).evaluate(squares, policy, domain).values  # type: ignore[arg-type]

    def optimality_equations(self, model: Definition, direction: int) -> Iterable[Block]:
        yield Paragraph(
            "With a the discount rate, q the rates, ρ the reward rate and r the reward of a jump, "
            "each Q is (ρ + Σ q (r + V)) / (a + Σ q)."
        )
        yield from super().optimality_equations(model, direction)

    def claim(self, model: Definition) -> dict[str, object]:
        return {"type": "discounted", "rate": exact_text(self._rate)}


class _OverDurations(_InTime):
    """A reward rate is paid at the start of each unit of time, as a step's reward is."""

    def _factors(self, model: Definition) -> Vector:
        return vectors.mapped(partial(functions.power, self._factor), model.kernel.times)

    def _earned(self, model: Definition, factors: Vector) -> Reward:
        kernel, rates = model.kernel, model.reward_rates
        if rates is None:
            return model.reward
        if not all(isinstance(x, fmpq) and x.q == 1 for x in kernel.times[vectors.nonzero(rates)]):
            raise ExactMDPError(
                "a reward rate is discounted unit by unit, so its duration must be a whole number; "
                "give a reward, or use a shorter unit of time"
            )
        annuities = replace(kernel, durations=(1 - factors) / (1 - self._factor))
        return model.reward.lumps(kernel).over_time(annuities, rates)

    def variance(
        self, model: Definition, policy: Schedule, outcome: Outcome, domain: Domain
    ) -> Vector:
        factors = self._factors(model)
        squares = squared_increments(model, self._earned(model, factors), outcome.values, factors)
        return _OverDurations(self._factor**2).evaluate(squares, policy, domain).values  # type: ignore[arg-type]

    def claim(self, model: Definition) -> dict[str, object]:
        if any(time.q != 1 for time in model.kernel.times):
            raise self.refusal("certificate", "that needs whole durations")
        return super().claim(model)


def _visits(base: Basepoint, state: int, discount: Scalar) -> tuple[Vector, Scalar]:
    chain = base.numeric.kernel.following(base.choices)
    flow = chain.transitions.scaled(discount).transposed()
    return systems.solve_unreduced(flow, vectors.indicator(vectors.marked(chain.size, state)))
