"""`assert_solves`."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from hypothesis import HealthCheck, Phase, given, reject, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.printing import exact_text
from exactmdp.criteria.base import Criterion
from exactmdp.errors import ExactMDPError, NoOptimumError
from exactmdp.formats.annotation import extras_of
from exactmdp.model.mdp import MDP, definition_of
from exactmdp.testing.strategies import mdps
from exactmdp.typing import Goal, NumberLike
from exactmdp.verification.verdicts import check


def _literal(value: Scalar) -> str:
    text = exact_text(value)
    return text if text.lstrip("-").isdigit() and len(text) < 100 else repr(text)


def as_code(model: MDP) -> str:
    """Write Python code that builds a model, given `import exactmdp as em`.

    Parameters
    ----------
    model : MDP
        Only the reward in use is written.

    Returns
    -------
    str

    Examples
    --------
    >>> import exactmdp as em
    >>> from exactmdp import testing
    >>> print(testing.as_code(em.examples.weather()))
    model = em.MDP.from_rows([
        # state, action, next state, probability, reward
        ('dry', 'go', 'dry', '4/5', 1),
        ('dry', 'go', 'wet', '1/5', 1),
        ('wet', 'go', 'dry', '2/5', 0),
        ('wet', 'go', 'wet', '3/5', 0),
    ])
    """
    definition = definition_of(model, "code that builds a model").require_steps(
        "code that builds a model"
    )
    states, outcomes = definition.states, definition.kernel.outcomes()
    lines = ["model = em.MDP.from_rows([", "    # state, action, next state, probability, reward"]
    for index, state in enumerate(states):
        for action, choice in definition.choices_by_action(index).items():
            for target, (p, r) in outcomes[choice].items():
                lines.append(
                    f"    ({state!r}, {action!r}, {states[target]!r}, {_literal(p)}, "
                    f"{_literal(r)}),"
                )
    extras = extras_of(definition)
    start = model.start and {state: str(p) for state, p in model.start.items()}
    options = {
        "terminal": list(model.terminal),
        "assume": extras.get("assume"),
        "costs": definition.is_cost,
        "start": start,
    }
    return "\n".join(
        [
            *lines,
            "]" + "".join(f", {key}={value!r}" for key, value in options.items() if value) + ")",
        ]
    )


def assert_solves(
    solver: Callable[[MDP], tuple[object, object]],
    criterion: Criterion,
    models: st.SearchStrategy[MDP] | None = None,
    *,
    tolerance: NumberLike = 1e-6,
    goal: Goal | None = None,
    examples: int = 200,
) -> None:
    """Fail, with the smallest model found, unless a solver is right on every drawn model.

    The models are drawn in the same order on every run.

    Parameters
    ----------
    solver : callable
        From a model to `(values, policy)`, either of which may be `None`.
    criterion, goal
        As for `solve`.
    models : SearchStrategy, optional
        By default `mdps()`. A sixth of those are episodic, in a sixth states can differ in their
        actions, and a sixth have floats.
    tolerance : NumberLike, default 1e-6
        As for `check`.
    examples : int, default 200
        How many models to draw.

    Examples
    --------
    >>> import exactmdp as em
    >>> from exactmdp import testing
    >>> def guess(model):
    ...     return None, "uniform"
    >>> testing.assert_solves(guess, em.Average())  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    AssertionError: The solver is wrong on this model:...
    """
    if examples < 1:
        raise ExactMDPError("give at least one example")
    plans = [(models, examples)]
    if models is None:
        share = examples // 6
        special = mdps(same_actions=False), mdps(kind="episodic"), mdps(floats=True)
        plans = [(mdps(), examples - 3 * share), *((s, share) for s in special)]
    fault_on = partial(_fault, solver, criterion, goal, tolerance)
    for strategy, count in plans:
        if strategy is not None and count and (found := _smallest(fault_on, strategy, count)):
            model, fault = found
            raise AssertionError(
                f"The solver is wrong on this model:\n\n{as_code(model)}\n\n{fault.text}"
            ) from fault.cause


class _WrongError(Exception):
    pass


class _Fault(NamedTuple):
    text: str
    cause: Exception | None = None


def _fault(
    solver: Callable[[MDP], Any],
    criterion: Criterion,
    goal: Goal | None,
    tolerance: Any,
    model: MDP,
) -> _Fault | None:
    judge = partial(check, model, criterion, goal=goal, tolerance=tolerance)
    try:
        answer = solver(model)
    except Exception as error:
        with suppress(NoOptimumError):
            judge(policy="uniform")  # if this is refused too, the fault is not the solver's
        return _Fault(f"The solver raised {error!r}", error)
    if not isinstance(answer, tuple) or len(answer) != 2 or all(part is None for part in answer):
        raise ExactMDPError("the solver must return (values, policy); either may be None")
    try:
        try:
            verdict = judge(values=answer[0], policy=answer[1])
        except ExactMDPError as error:
            judge(policy="uniform")
            return _Fault(f"Its answer cannot be read: {error}")
    except NoOptimumError:  # the model has no optimum to compare with
        reject()
    return None if verdict.optimal else _Fault(f"{verdict}\n\n{verdict.solution}")


def _smallest(
    fault_on: Callable[[MDP], _Fault | None], models: st.SearchStrategy[MDP], count: int
) -> tuple[MDP, _Fault] | None:
    """Hypothesis seldom shrinks a state away, so models with fewer are searched afresh."""
    found = _search(fault_on, models, count)
    if found is None or (size := len(found[0].states)) == 1:
        return found
    with suppress(Unsatisfiable):
        return _smallest(fault_on, models.filter(lambda m: len(m.states) < size), count) or found
    return found


def _search(
    fault_on: Callable[[MDP], _Fault | None], models: st.SearchStrategy[MDP], count: int
) -> tuple[MDP, _Fault] | None:
    failures: list[tuple[MDP, _Fault]] = []

    @settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
    )
    @given(models)
    def solver_is_right(model: MDP) -> None:
        if fault := fault_on(model):
            failures[:] = [(model, fault)]
            raise _WrongError

    with suppress(_WrongError):
        solver_is_right()
    return failures[0] if failures else None
