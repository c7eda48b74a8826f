"""Writing a certificate: a solution with all that an independent checker needs."""

from __future__ import annotations

import json
from collections.abc import Mapping

from exactmdp.algebra.text.printing import exact_text
from exactmdp.analysis.answers import Answer
from exactmdp.analysis.solutions import Solution
from exactmdp.arrays.types import Vector
from exactmdp.documents.columns import action_name
from exactmdp.errors import ExactMDPError, located
from exactmdp.formats.files import as_path, read_text
from exactmdp.model.display import record_of
from exactmdp.progress import checkpoint
from exactmdp.progress import time_limit as limited
from exactmdp.typing import PathLike
from exactmdp.verification import checker


def _texts(values: Vector) -> list[str]:
    checkpoint()
    return [exact_text(value) for value in values.tolist()]


def certificate(solution: Solution, *, time_limit: float | None = None) -> dict[str, object]:
    """Write down a numeric solution with all that is needed to check it without a solver.

    Parameters
    ----------
    solution : Solution
        Without free parameters.
    time_limit : float, optional
        In seconds.

    Returns
    -------
    dict
        Plain data for `json.dump`, and for `verify`.

    Examples
    --------
    >>> import exactmdp as em
    >>> proof = em.certificate(em.solve(em.examples.repair(), em.Discounted("9/10")))
    >>> proof["criterion"]
    {'type': 'discounted', 'discount': '9/10'}
    """
    if not isinstance(solution, Solution):
        raise ExactMDPError("a certificate is made from the result of solve()")
    with limited(time_limit):
        return _certificate(record_of(solution))


def _certificate(answer: Answer) -> dict[str, object]:
    problem = answer.problem.require_fractions("a certificate")
    model = answer.model
    criterion = problem.criterion
    best = answer.outcomes[0]
    kernel = answer.model.kernel
    claim = criterion.claim(model)
    states = [str(state) for state in model.states]
    actions = [action_name(model, choice) for choice in range(kernel.choice_count)]
    rows, rewards = kernel.transitions.dicts(), _texts(kernel.rewards)
    # Only discounting over fixed durations cares when within an action its reward comes.
    rates = model.reward_rates if "discount" in claim else None
    given = {"duration": kernel.durations, "reward_rate": rates}
    timing = {key: _texts(own) for key, own in given.items() if own is not None}
    table = {
        state: {
            actions[c]: {
                "reward": rewards[c],
                "to": {states[t]: exact_text(p) for t, p in rows[c].items()},
                **{key: texts[c] for key, texts in timing.items()},
            }
            for c in kernel.choices_of(index)
        }
        for index, state in enumerate(states)
    }
    if sum(map(len, table.values())) < kernel.choice_count:
        raise ExactMDPError("two states, or two actions of a state, have the same name as text")
    policies = [
        {s: actions[c] for s, c in zip(states, choices.tolist())} for choices in best.choices
    ]

    def by_state(values: Vector | list[Vector]) -> object:
        return (
            [*map(by_state, values)]
            if isinstance(values, list)
            else dict(zip(states, _texts(values)))
        )

    return {
        "format": checker.FORMAT,
        "version": checker.VERSIONS[model.is_timed],
        **({"time": "continuous"} if model.is_continuous else {}),
        "model": table,
        "criterion": claim,
        "goal": "max" if problem.direction > 0 else "min",
        "policy": policies[0] if criterion.horizon is None else policies,
        "values": by_state(best.values),
        **{key: by_state(values) for key, values in criterion.evidence(model, best).items()},
    }


def as_text(solution: Solution) -> str:
    return json.dumps(certificate(solution), indent=1) + "\n"


def verify(
    source: PathLike | Mapping[str, object], *, time_limit: float | None = None
) -> checker.Verification:
    """Check a certificate, without any of the solver's code.

    Parameters
    ----------
    source : PathLike or dict
        A JSON file, or what `certificate` returned.
    time_limit : float, optional
        In seconds.

    Returns
    -------
    Verification

    Examples
    --------
    >>> import exactmdp as em
    >>> proof = em.certificate(em.solve(em.examples.repair(), em.Discounted("9/10")))
    >>> em.verify(proof).valid, em.verify(proof | {"goal": "min"}).valid
    (True, False)
    """
    with located("" if isinstance(source, Mapping) else str(source)), limited(time_limit):
        try:
            return checker.verify(
                dict(source)
                if isinstance(source, Mapping)
                else checker.parse(read_text(as_path(source))),
                checkpoint,
            )
        except checker.MalformedError as error:
            checkpoint()  # to the checker, running out of time looks like damage
            raise ExactMDPError(str(error)) from None
