"""`evaluate` and `solve`."""

from concurrent.futures import Executor
from typing import overload

from exactmdp.analysis.answers import Answer
from exactmdp.analysis.constrained_solutions import BoundedAnswer, ConstrainedSolution
from exactmdp.analysis.results import Evaluation
from exactmdp.analysis.solutions import Solution
from exactmdp.criteria.base import Criterion
from exactmdp.errors import ExactMDPError
from exactmdp.model.mdp import MDP
from exactmdp.parametric.several_parameters import RegionSearch
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem
from exactmdp.typing import Assumptions, Goal, Nature, ParameterValues, PolicyLike


def evaluate(
    model: MDP,
    policy: PolicyLike,
    criterion: Criterion,
    *,
    nature: Nature = "worst",
    time_limit: float | None = None,
) -> Evaluation:
    """Find the values of a policy, in closed form in any free parameters.

    Parameters
    ----------
    model : MDP
        Or a `MarkovChain`.
    policy : PolicyLike
        From each state to an action, or to a distribution over actions that may hold parameters.
        States with one action may be left out. It may also be an array in the order of the states,
        `"uniform"`, or `None` for a chain; and with a finite horizon, a list of them by step,
        which may end in `...` to repeat its last. Text is the name of one of the file's policies,
        or an action that is taken wherever it can be.
    criterion, nature, time_limit
        As for `solve`.

    Returns
    -------
    Evaluation

    See Also
    --------
    solve, check, Labels, Positions

    Examples
    --------
    >>> import exactmdp as em
    >>> policy = {"good": "wait", "belt": "repair", "engine": "repair"}
    >>> em.evaluate(em.examples.repair(p_e="p"), policy, em.Average()).gain["good"]
    (8 - 23*p)/(2*(p + 2))
    """
    if isinstance(policy, Criterion):
        raise ExactMDPError("the policy comes before the criterion; for a chain it is None")
    return Evaluation(
        Answer.to(Problem.to_solve(model, criterion, None, nature).with_policy(policy), time_limit)
    )


@overload
def solve(
    model: MDP,
    criterion: Criterion,
    *,
    goal: Goal | None = None,
    nature: Nature = "worst",
    near: ParameterValues | None = None,
    subject_to: None = None,
    executor: Executor | None = None,
    time_limit: float | None = None,
) -> Solution: ...
@overload
def solve(
    model: MDP,
    criterion: Criterion,
    *,
    goal: Goal | None = None,
    nature: Nature = "worst",
    subject_to: Assumptions,
    time_limit: float | None = None,
) -> ConstrainedSolution: ...
def solve(
    model: MDP,
    criterion: Criterion,
    *,
    goal: Goal | None = None,
    subject_to: Assumptions | None = None,
    nature: Nature = "worst",
    near: ParameterValues | None = None,
    executor: Executor | None = None,
    time_limit: float | None = None,
) -> Solution | ConstrainedSolution:
    """Find the optimal values and a policy that attains them.

    With free parameters the answer comes in pieces: each has one policy, its values as formulas,
    and the exact condition under which it is optimal.

    Parameters
    ----------
    model : MDP
        Or a `MarkovChain`.
    criterion : Criterion
        `Discounted`, `FiniteHorizon`, `Total`, `Average`, `Blackwell`, `Reach`, `TimeTo` or
        `RewardTo`.
    goal : {"max", "min"}, optional
        By default max, but min for `TimeTo` and for a model of costs.
    subject_to : str or list of str, optional
        Bounds on named rewards, such as `"cost <= 10"`, under the same criterion and from the
        model's start. Only their levels may hold parameters.
    nature : {"worst", "best"}, default "worst"
        How probabilities are picked from their intervals, if the model has any.
    near : mapping, optional
        A number for each free parameter. Only the piece around that point is found.
    executor : concurrent.futures.Executor, optional
        To share the search for pieces among processes; or a Dask client.
    time_limit : float, optional
        In seconds. By default a job with free parameters gets 600, and a numeric one has no limit.

    Returns
    -------
    Solution or ConstrainedSolution
        The latter with `subject_to`.

    Raises
    ------
    InfeasibleError
        If no policy meets the bounds.
    NoOptimumError
        If under `RewardTo` a loop can lower the total without end.
    OutOfTimeError
        Once the time is up.

    See Also
    --------
    evaluate, sensitivity, sweep, certificate

    Notes
    -----
    The method is policy iteration [1]_, or backward induction for a finite horizon. Floats may
    propose a policy, but only exact arithmetic accepts one. With parameters it runs on rational
    functions, and each comparison that it makes bounds a piece.

    References
    ----------
    .. [1] M. L. Puterman, Markov Decision Processes, Wiley, 1994, chapters 4 and 6 to 10.

    Examples
    --------
    >>> import exactmdp as em
    >>> best = em.solve(em.examples.repair(), em.Discounted("9/10"))
    >>> best.policy
    {'good': 'wait', 'belt': 'wait', 'engine': 'repair'}
    >>> best.values["good"]
    500/23

    How does the best policy depend on the chance `p` that the engine fails?

    >>> for piece in em.solve(em.examples.repair(p_e="p"), em.Average()).pieces:
    ...     print(piece.interval, piece.policy["belt"], piece.policy["engine"])
    Interval.open(0, 1/20 + sqrt(61)/20) wait repair
    Interval.Ropen(1/20 + sqrt(61)/20, 1) wait wait
    """
    problem = Problem.to_solve(model, criterion, goal, nature)
    if executor is not None and (subject_to is not None or near is not None):
        raise ExactMDPError("an executor shares out pieces, so it is not for near or subject_to")
    if subject_to is not None:
        if near is not None:
            raise ExactMDPError("near is not for bounds; give their parameters values")
        return ConstrainedSolution(BoundedAnswer.subject_to(problem, subject_to, time_limit))
    if near is None or not (point := problem.read_inner_point(near)):
        return Solution(Answer.to(problem, time_limit, executor))
    with within_limit(problem, time_limit):
        return Solution(Answer(problem, RegionSearch(problem).around(point)))
