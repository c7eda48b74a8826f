"""`check`: a verdict on another solver's answer."""

from dataclasses import dataclass, field

lazy import sympy

from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.analysis.solutions import Solution
from exactmdp.arrays.digits import brief_text, proved_ceiling
from exactmdp.arrays.types import Vector
from exactmdp.criteria.base import Criterion
from exactmdp.model.display import Facade
from exactmdp.model.mdp import MDP
from exactmdp.model.views import StateValues, state_values
from exactmdp.problem import Problem
from exactmdp.progress import time_limit as limited
from exactmdp.typing import Action, ArrayLike, Goal, MappingLike, NumberLike, PolicyLike, State
from exactmdp.verification.judging import Deviation, Judgement, Tolerance, judge


@dataclass(frozen=True, repr=False)
class Mistake:
    """An action that is worse than the best.

    Examples
    --------
    >>> import exactmdp as em
    >>> verdict = em.check(em.examples.repair(), em.Discounted("9/10"), policy=["wait"] * 3)
    >>> verdict.mistakes[-1].state, verdict.mistakes[-1].best
    ('engine', ('repair',))
    """

    state: State
    """Where it is taken."""
    action: Action
    """The policy's action."""
    best: tuple[Action, ...]
    """The optimal ones."""
    step: int | None
    """With a finite horizon, the step, counted from 0."""
    _gap: Vector = field(compare=False)

    @property
    def gap(self) -> sympy.Expr:
        """What is lost by taking it once."""
        return to_sympy(self._gap[0], {})

    def __repr__(self) -> str:
        names = f"state={self.state!r}, action={self.action!r}, best={self.best!r}"
        return f"Mistake({names}, gap={brief_text(self._gap)}, step={self.step})"


def _worst(found: Deviation | None) -> sympy.Expr | None:
    return None if found is None else to_sympy(found.worst[0], {})


class Verdict(Facade[Judgement]):
    """What `check` returns. It is true if the answer is optimal.

    Whatever concerns something that was not given is `None`. The errors and losses are exact, so
    reading one can take far longer than the verdict; printing it does not.

    Examples
    --------
    >>> import exactmdp as em
    >>> verdict = em.check(em.examples.repair(), em.Discounted("9/10"), policy=["wait"] * 3)
    >>> verdict
    <Verdict: optimal=False, policy_loss=220/23>
    """

    @property
    def optimal(self) -> bool:
        """Whether all that was given is within the tolerance. Any tied action is accepted."""
        return self._record.is_optimal

    @property
    def value_error(self) -> sympy.Expr | None:
        """The largest distance of a given value from the optimal one."""
        return _worst(self._record.errors.get("value"))

    @property
    def bias_error(self) -> sympy.Expr | None:
        """The largest distance of a given bias from the optimal one."""
        return _worst(self._record.errors.get("bias"))

    @property
    def q_error(self) -> sympy.Expr | None:
        """The largest distance of a given Q-value from the optimal one."""
        return _worst(self._record.errors.get("Q-value"))

    @property
    def policy_loss(self) -> sympy.Expr | None:
        """The most that the policy falls short at any state; under `Average`, in gain."""
        return _worst(self._record.losses)

    @property
    def bias_loss(self) -> sympy.Expr | None:
        """Under `Average`: the most bias lost where the gain is optimal. It fails no check."""
        return _worst(self._record.bias_losses)

    @property
    def errors(self) -> StateValues | None:
        """The distance of each given value from the optimal one."""
        found = self._record.errors.get("value")
        return None if found is None else state_values(self._record.problem.model, found.sizes, {})

    @property
    def losses(self) -> StateValues | None:
        """How far the policy falls short at each state."""
        found = self._record.losses
        return None if found is None else state_values(self._record.problem.model, found.sizes, {})

    @property
    def mistakes(self) -> list[Mistake]:
        """The wrong actions. A policy of tied ones has none, but can still lose by looping."""
        judged = self._record
        has_steps = judged.problem.criterion.horizon is not None
        return [
            Mistake(*judged.describe(step, choice), step if has_steps else None, gaps[[place]])
            for step, choices, gaps in judged.mistakes
            for place, choice in enumerate(choices.tolist())
        ]

    @property
    def solution(self) -> Solution:
        """The exact answer."""
        return Solution(self._record.answer)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done in reading the model and the answer."""
        return self._record.notes

    def __bool__(self) -> bool:
        return self.optimal

    def __repr__(self) -> str:
        judged, shown = self._record, ""
        names = {"value": "value_error", "bias": "bias_error", "Q-value": "q_error"}
        sizes = [(names[name], found) for name, found in judged.errors.items()]
        for name, found in [*sizes, ("policy_loss", judged.losses)]:
            if found is not None:
                ceiling = proved_ceiling(found.sizes)
                shown += (
                    f", {name}<={ceiling}" if ceiling else f", {name}={brief_text(found.worst)}"
                )
        return f"<Verdict: optimal={self.optimal}{shown}>"


def check(
    model: MDP,
    criterion: Criterion,
    *,
    values: MappingLike[NumberLike] | ArrayLike | NumberLike | None = None,
    policy: PolicyLike = None,
    q: MappingLike[object] | ArrayLike | None = None,
    bias: MappingLike[NumberLike] | ArrayLike | None = None,
    goal: Goal | None = None,
    tolerance: NumberLike = 0,
    relative_tolerance: NumberLike = 0,
    time_limit: float | None = None,
) -> Verdict:
    """Judge values or a policy from any solver against the exact optimum of a numeric model.

    Parameters
    ----------
    model, criterion, goal, time_limit
        As for `solve`.
    values : mapping or array_like, optional
        By state, or in the order of the states. Under `Average` they are gains, and one number may
        stand for all of them.
    policy : PolicyLike, optional
        As for `evaluate`.
    q : mapping or array_like, optional
        Q-values by state and action, or with a row for each state and a column for each action.
    bias : mapping or array_like, optional
        Under `Average`, by state. Biases and Q-values may then all be off by one constant.
    tolerance, relative_tolerance : NumberLike, default 0
        An error or a loss is accepted up to `tolerance + relative_tolerance * abs(exact value)`.

    Returns
    -------
    Verdict

    Examples
    --------
    >>> import exactmdp as em
    >>> em.check(em.examples.weather(), em.Average(), values=0.6667, tolerance=1e-3)
    <Verdict: optimal=True, value_error=1/30000>
    """
    with limited(time_limit):
        problem, allowed = (
            Problem.to_solve(model, criterion, goal),
            Tolerance.read(tolerance, relative_tolerance),
        )
        return Verdict(judge(problem, allowed, values=values, policy=policy, bias=bias, q=q))
