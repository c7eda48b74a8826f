"""`check`: a verdict on another solver's answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from exactmdp.algebra.text.printing import short_text
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.analysis.solutions import Solution
from exactmdp.criteria.base import Criterion
from exactmdp.lazy import sympy
from exactmdp.model.display import Facade
from exactmdp.model.mdp import MDP
from exactmdp.model.views import state_values
from exactmdp.problem import Problem
from exactmdp.progress import time_limit as limited
from exactmdp.typing import Action, ArrayLike, Goal, MappingLike, NumberLike, PolicyLike, State
from exactmdp.verification.judging import Judgement, judge


@dataclass(frozen=True)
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
    gap: sympy.Expr
    """What is lost by taking it once."""
    step: int | None = None
    """With a finite horizon, the step, counted from 0."""


class Verdict(Facade[Judgement]):
    """What `check` returns. It is true if the answer is optimal.

    Whatever concerns values or a policy that were not given is `None`.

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
        return (worst := self._record.worst_error) and to_sympy(worst.size, {})

    @property
    def policy_loss(self) -> sympy.Expr | None:
        """The most that the policy falls short at any state; under `Average`, in gain."""
        return (worst := self._record.worst_loss) and to_sympy(worst.size, {})

    @property
    def bias_loss(self) -> sympy.Expr | None:
        """Under `Average`: the most bias lost where the gain is optimal. It fails no check."""
        return None if (lost := self._record.bias_loss) is None else to_sympy(lost, {})

    @property
    def errors(self) -> Mapping[State, sympy.Expr] | None:
        """The distance of each given value from the optimal one."""
        errors = self._record.errors
        return None if errors is None else state_values(self._record.problem.model, errors, {})

    @property
    def losses(self) -> Mapping[State, sympy.Expr] | None:
        """How far the policy falls short at each state."""
        losses = self._record.losses
        return None if losses is None else state_values(self._record.problem.model, losses, {})

    @property
    def mistakes(self) -> list[Mistake]:
        """The wrong actions. A policy of tied ones has none, but can still lose by looping."""
        found = self._record.mistakes
        return [Mistake(m.state, m.action, m.best, to_sympy(m.gap, {}), m.step) for m in found]

    @property
    def solution(self) -> Solution:
        """The exact answer."""
        return Solution(self._record.answer)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done in reading the model and the answer."""
        return self._record.problem.model.notes

    def __bool__(self) -> bool:
        return self.optimal

    def __repr__(self) -> str:
        sizes = ("value_error", self._record.worst_error), ("policy_loss", self._record.worst_loss)
        shown = "".join(f", {name}={short_text(worst.size)}" for name, worst in sizes if worst)
        return f"<Verdict: optimal={self.optimal}{shown}>"


def check(
    model: MDP,
    criterion: Criterion,
    *,
    values: MappingLike[NumberLike] | ArrayLike | NumberLike | None = None,
    policy: PolicyLike = None,
    goal: Goal | None = None,
    tolerance: NumberLike = 0,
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
    tolerance : NumberLike, default 0
        The absolute error and loss to accept.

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
        return Verdict(judge(Problem.to_solve(model, criterion, goal), values, policy, tolerance))
