"""A finite horizon: the reward of a fixed number of steps, by backward induction."""

from collections import deque
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.analytic import notes_on
from exactmdp.algebra.constants import is_number
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.real.order import AtPoint
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.printing import exact_text, short_text
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.comparisons import absolute
from exactmdp.arrays.deferred import exactly
from exactmdp.arrays.denominators import OverDenominator, divided
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.shared.discounts import read_discount, within_unit_interval
from exactmdp.criteria.shared.elapsed import Elapsed
from exactmdp.criteria.shared.equations import BEST, Bellman
from exactmdp.criteria.shared.in_time import Drift
from exactmdp.criteria.shared.occupation import HorizonProgram, start_vector
from exactmdp.criteria.shared.return_laws import return_law
from exactmdp.documents import columns
from exactmdp.documents.blocks import Block, Paragraph
from exactmdp.errors import ExactMDPError, TooLargeError, counted, located
from exactmdp.markov.evolution import checked_time
from exactmdp.markov.kernel import Kernel
from exactmdp.model.containers import by_label
from exactmdp.model.definition import MAX_STAGED_BRANCHES, Definition
from exactmdp.model.parameters import checked_domain
from exactmdp.model.policies import Schedule, require_stationary
from exactmdp.progress import checkpoint
from exactmdp.solvers.backward_induction import Stages, Step, steps_back, steps_back_through
from exactmdp.solvers.deferred_induction import DeferredInduction
from exactmdp.solvers.nature import Adversary, NatureByStep, Solver
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.programs import Measure, OccupationProgram
from exactmdp.solvers.tangents import Sides, Tangent
from exactmdp.typing import MappingLike, NumberLike

MAX_STEPS = 1_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class _TwoSteps(Outcome):
    following: OverDenominator
    """The values after the first step."""


@dataclass(frozen=True)
class FiniteHorizon(Criterion):
    """The expected reward of some decisions, and then of the state in which they end.

    The best action may depend on the step; `policy.steps` of a solution has them all.

    Parameters
    ----------
    steps : NumberLike
        From 0 to 1,000,000; in continuous time, any time. For a chain or a given policy it may be a
        name, which gives formulas in it.
    discount : NumberLike, default 1
        From 0 to 1, for each step or unit of time.
    terminal_rewards : mapping, optional
        By state or label; 0 where missing.

    Examples
    --------
    >>> import exactmdp as em
    >>> best = em.solve(em.examples.repair(), em.FiniteHorizon(5))
    >>> best.values["good"]
    1600535/104976
    >>> [policy["engine"] for policy in best.policy.steps]
    ['repair', 'repair', 'wait', 'wait', 'wait']
    """

    steps: NumberLike
    """As given."""
    discount: NumberLike = 1
    """As given."""
    terminal_rewards: MappingLike[NumberLike] | None = field(default=None, hash=False)
    """As given."""

    formula_fields = ("discount", "terminal_rewards", "steps")
    is_continuous = defers = True

    def __post_init__(self) -> None:
        with located("the horizon"):
            time = checked_time(read_scalar(self.steps, {}), True)
        if isinstance(time, fmpq) and time.q == 1:
            object.__setattr__(self, "steps", int(time.p))
        object.__setattr__(self, "terminal_rewards", by_label(self.terminal_rewards))
        if not isinstance(self.terminal_rewards, Mapping | None):
            raise ExactMDPError("give terminal rewards as a mapping from state to reward")
        _ = self._factor
        with located("terminal rewards"):
            self.symbols()

    @property
    def _factor(self) -> Scalar:
        return read_discount(self.discount, one_allowed=True)

    @property
    def _count(self) -> int:
        assert isinstance(self.steps, int)
        return self.steps

    def for_model(self, model: Definition) -> Criterion:
        if not model.is_continuous:
            with located("the horizon"):
                checked_time(read_scalar(self.steps, {}), False)
            model.require_steps("a finite horizon")
        fields = self.steps, self.discount, self.terminal_rewards
        if model.is_continuous or not isinstance(self.steps, int):
            return (_UpToTime if model.is_continuous else _UpToStep)(*fields)
        if self.steps > MAX_STEPS:
            raise TooLargeError(f"the horizon is past the limit of {MAX_STEPS:,} steps")
        return FiniteHorizon(*fields) if self.is_formula_in_time else self

    def _final_values(self, model: Definition) -> Vector:
        result, given = vectors.filled(model.kernel.size), np.zeros(model.kernel.size, dtype=bool)
        for state, written in (self.terminal_rewards or {}).items():
            with located("terminal rewards"):
                states, reward = model.select([state]), read_scalar(written, {})
                if any(earlier != reward for earlier in result[states & given]):
                    raise ExactMDPError(f"a state of {state!r} already has another one; keep one")
                result[states], given[states] = reward, True
        return result

    def _steps_back(
        self,
        model: Definition,
        policy: Schedule | None,
        search: Search,
        stages: Stages | None = None,
    ) -> Iterator[Step]:
        if isinstance(policy, tuple) and len(policy) != self._count:
            raise ExactMDPError(
                f"the policy has {counted(len(policy), 'step')} but the horizon is {self._count}; "
                "a list that ends in ... repeats its last"
            )
        rest = self._count, self._factor, self._final_values(model), search
        if model.stages or stages:
            by_step = () if policy is None else self._by_step(policy)
            kernel, stages = model.at_step(0).kernel, stages or partial(_stage, model)
            if kernel.is_deferred:
                return iter(DeferredInduction(kernel, *rest, by_step, stages))
            return steps_back_through(stages, *rest, by_step)
        kernel, by_step = _kernel_under(model, policy), policy if isinstance(policy, tuple) else ()
        if kernel.is_deferred:
            return iter(DeferredInduction(kernel, *rest, by_step))
        return steps_back(kernel, *rest, by_step)

    def against(
        self, nature: Adversary, solve: Solver, policy: Schedule | None, direction: int
    ) -> tuple[Outcome, Definition]:
        model, picks = nature.model, NatureByStep(nature, self._factor)
        first = replace(nature, model=model.at_step(0)).picked()
        first = first.deferred if nature.order == AtPoint() and not first.names else first
        deque(self._steps_back(first, policy, Search(direction, nature.order), picks), 0)
        stages = tuple(picks.picked[step] for step in range(self._count))
        picked = replace(stages[0], stages=stages) if stages else first
        return solve(picked), picked

    def _outcome(self, model: Definition, last: Iterable[Step], **policy: Any) -> Outcome:
        """From the last two steps back, or fewer if the horizon is shorter."""
        values = [OverDenominator(self._final_values(model), ONE)] * 2
        *_, following, first = *values, *(step.unreduced() for step in last)
        return _TwoSteps(first.numerators, first.denominator, following=following, **policy)

    def describe(self, noun: str = "reward") -> str:
        steps = (
            counted(self.steps, "step") if isinstance(self.steps, int) else f"{self.steps} steps"
        )
        return f"{noun} over {steps}{self._discounted}"

    @property
    def _discounted(self) -> str:
        return "" if self._factor == ONE else f" (discount {short_text(self._factor)})"

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        return self._outcome(model, deque(self._steps_back(model, policy, Search()), 2))

    def optimise(self, model: Definition, search: Search) -> Outcome:
        last, choices, tied, margins = deque[Step](maxlen=2), [], [], []
        for step in self._steps_back(model, None, search):
            last.append(step)
            choices.append(step.choices)
            tied.append(step.tied)
            margins += step.margins
            if search.trace is not None:
                search.trace.append(step)
        return self._outcome(
            model, last, choices=(*choices[::-1],), tied=(*tied[::-1],), margins=(*margins,)
        )

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        assert isinstance(outcome, _TwoSteps)
        following = outcome.following
        if self._count == 0:
            return outcome.values[model.kernel.owners]
        return model.at_step(0).kernel.look_ahead(
            divided(following.numerators, following.denominator), self._factor
        )

    def variance(
        self, model: Definition, policy: Schedule, outcome: Outcome, domain: Domain
    ) -> Vector:
        values, variances = self.values_by_step(model, policy), vectors.filled(model.kernel.size)
        for step, weights in reversed([*enumerate(self._by_step(policy))]):
            checkpoint("variance, step", self._count - step, self._count)
            kernel = model.at_step(step).kernel
            branches, earned = kernel.transitions, kernel.rewards_by_branch()
            states = kernel.owners[branches.rows]
            increments = (
                earned + values[step + 1][branches.columns] * self._factor - values[step][states]
            )
            own = branches.row_sums(branches.entries * (increments * increments))
            variances = weights.dot(exactly(own) + branches.dot(variances) * self._factor**2)
        return variances

    def _by_step(self, policy: Schedule) -> Sequence[Sparse]:
        return policy if isinstance(policy, tuple) else [policy] * self._count

    def occupation_program(self, measures: Sequence[Measure]) -> OccupationProgram:
        if not (steps := range(self._count)):
            raise self.refusal("front or bounds")
        # A reward that changes with the step has stages, even where another has none.
        staged = next((own.model for own in measures if own.model.stages), measures[0].model)
        kernels = [staged.at_step(step).kernel for step in steps]
        if sum(len(own.transitions.columns) for own in kernels) > MAX_STAGED_BRANCHES:
            raise TooLargeError(f"all steps together have over {MAX_STAGED_BRANCHES:,} transitions")

        def rewards(own: Measure) -> Vector:
            parts = [own.model.at_step(step).kernel.rewards for step in steps]
            if own.is_own:
                parts[-1] = (
                    parts[-1]
                    + kernels[-1].transitions.dot(self._final_values(staged)) * self._factor
                )
            return np.asarray(np.concatenate(parts) * own.sign)

        starts = indexing.starts_of(np.tile(np.diff(kernels[0].choice_starts), len(steps)))
        constants, start = [ZERO] * len(measures), start_vector(staged)
        return HorizonProgram(
            starts, [*map(rewards, measures)], constants, kernels, self._factor, start
        )

    def return_law(self, model: Definition, policy: Schedule, state: int) -> dict[Scalar, Scalar]:
        kernels = (model.at_step(step).kernel for step in range(self._count))
        steps = zip(kernels, self._by_step(policy))
        return return_law(steps, self._factor, self._final_values(model), state)

    @property
    def horizon(self) -> int | None:
        return self._count

    @property
    def step_discount(self) -> Scalar | None:
        return self._factor

    @property
    def needs_rewards(self) -> bool:
        return not self.terminal_rewards

    def tied_policies_are_optimal(self, direction: int) -> bool:
        return True

    def validate(self, model: Definition) -> None:
        model.select([state for state, _ in (self.terminal_rewards or {}).items()])

    def constraints(self) -> list[Constraint]:
        return within_unit_interval(self._factor) + super().constraints()

    def signature(self, outcome: Outcome) -> list[Hashable]:
        # Later steps can differ in states that the first step's values do not depend on.
        return [*self.formulas(outcome), *(tied.tobytes() for tied in outcome.tied)]

    def optimality_equations(self, model: Definition, direction: int) -> Iterable[Block]:
        return self._recursion(model, model.kernel, BEST[direction])

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        return self._recursion(model, _kernel_under(model, policy), "policy's mean")

    def _recursion(self, model: Definition, kernel: Kernel, best: str) -> Iterator[Block]:
        yield Paragraph(f"With W the values one step later, V(s) is the {best} of these values Q:")
        yield Bellman(model, kernel, self._factor, "W").table()
        if model.timetable.step:
            yield Paragraph(f"The first step has {model.timetable.step} = 0.")
        elif model.stages and not model.timetable.lists:
            yield Paragraph("These are the numbers of the first step.")
        yield Paragraph("After the last step, the values are:")
        yield columns.state_table(model, columns.value_columns("V", self._final_values(model)))

    def slopes(self, tangent: Tangent) -> Sides | None:
        if tangent.base.numeric.stages:
            return None
        base, kernel = tangent.base, tangent.base.numeric.kernel
        final, factor = self._final_values(base.symbolic), base.value(self._factor)

        def best_slopes(search: Search) -> Vector:
            values, slopes = vectors.mapped(base.value, final), vectors.mapped(tangent.slope, final)
            for step in reversed(range(self._count)):
                checkpoint()
                change = (
                    tangent.q_slopes(values, self._factor) + kernel.transitions.dot(slopes) * factor
                )
                if isinstance(base.policy, tuple):
                    weights, q = base.policy[step], kernel.look_ahead(values, factor)
                    here = weights.with_entries(vectors.mapped(base.value, weights.entries))
                    moving = weights.with_entries(vectors.mapped(tangent.slope, weights.entries))
                    values, slopes = here.dot(q), here.dot(change) + moving.dot(q)
                else:
                    tied = base.best.tied[step]
                    best_of = np.maximum if search.direction > 0 else np.minimum
                    starts = indexing.starts_of(tied)[kernel.choice_starts[:-1]]
                    slopes = best_of.reduceat(change[tied], starts)
                    values = kernel.following(base.best.choices[step]).look_ahead(values, factor)
            return slopes

        return tangent.sides(best_slopes)

    def gaps(
        self, model: Definition, best: Outcome, direction: int, steps: Collection[int]
    ) -> dict[int, Vector]:
        times = reversed(range(min(steps), self._count))
        return {
            t: absolute(step.values()[model.kernel.owners] - step.q_values())
            for t, step in zip(times, self._steps_back(model, None, Search(direction)))
            if t in steps
        }

    def claim(self, model: Definition) -> dict[str, object]:
        final = columns.by_state(model, self._final_values(model))
        factor = exact_text(self._factor)
        return {"type": "horizon", "steps": self._count, "discount": factor, "final": final}

    def values_by_step(self, model: Definition, policy: Schedule) -> list[Vector]:
        values = [step.values() for step in self._steps_back(model, policy, Search())]
        return [*values[::-1], self._final_values(model)]


class _UpToStep(FiniteHorizon):
    """With a name for the number of steps."""

    # These are defined for a number of steps only.
    q_values, values_by_step = Criterion.q_values, Criterion.values_by_step
    return_law, against = Criterion.return_law, Criterion.against
    slopes, claim = Criterion.slopes, Criterion.claim
    defers = False

    @property
    def is_formula_in_time(self) -> bool:
        return True

    @property
    def horizon(self) -> None:
        return None

    @property
    def step_discount(self) -> None:
        return None

    @property
    def _time(self) -> Scalar:
        return read_scalar(self.steps, {})

    def _elapsed(self, model: Definition, policy: Schedule, domain: Domain) -> Elapsed:
        chain = model.with_one_reward().chain_of(require_stationary(policy))
        return Elapsed(chain, self._time, self._factor, self._final_values(model), domain)

    def describe(self, noun: str = "reward") -> str:
        return f"{noun} over {short_text(self._time)} steps{self._discounted}"

    def constraints(self) -> list[Constraint]:
        return super().constraints() + [Constraint(self._time, ">=")] * (not is_number(self._time))

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        return Outcome(self._elapsed(model, policy, domain).values())

    def optimise(self, model: Definition, search: Search) -> Outcome:
        kernel = model.kernel
        if not kernel.is_chain:
            raise self.refusal(
                "optimum here",
                "the best action can change with the time left, so evaluate a given policy",
            )
        choices, domain = (
            kernel.choice_starts[:-1],
            checked_domain([*model.constraints, *self.constraints()]),
        )
        values = self.evaluate(model, kernel.weights_of(choices), domain).values
        return Outcome(values, ONE, (choices,), (kernel.every_choice(),))

    def variance(
        self, model: Definition, policy: Schedule, outcome: Outcome, domain: Domain
    ) -> Vector:
        return self._elapsed(model, policy, domain).variances()

    def notes(self, model: Definition, outcomes: Sequence[Outcome]) -> Iterator[str]:
        yield from super().notes(model, outcomes)
        yield from notes_on(outcomes[0].values)


class _UpToTime(_UpToStep):
    """In continuous time."""

    def describe(self, noun: str = "reward") -> str:
        return f"{noun} up to time {short_text(self._time)}{self._discounted}"

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        decay = "" if self._factor == ONE else ", less the discount rate times V"
        yield Paragraph(
            f"From the terminal rewards at time 0, each value grows at this rate{decay}:"
        )
        yield Drift(model, model.jump_chain(require_stationary(policy)), "V").table("dV/dt")


def _stage(model: Definition, step: int, later: Vector) -> Kernel:
    return model.at_step(step).kernel


def _kernel_under(model: Definition, policy: Schedule | None) -> Kernel:
    """The policy's chain, if it is the same at every step."""
    return (
        model.kernel if policy is None or isinstance(policy, tuple) else model.kernel.mixing(policy)
    )
