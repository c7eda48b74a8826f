"""Writing a certificate: a solution with all that an independent checker needs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.text.printing import exact_text
from exactmdp.analysis.answers import Answer
from exactmdp.analysis.constrained_solutions import BoundedAnswer, ConstrainedSolution
from exactmdp.analysis.solutions import Solution
from exactmdp.arrays import vectors
from exactmdp.arrays.denominators import divided
from exactmdp.arrays.types import Vector
from exactmdp.criteria.shared.occupation import spread
from exactmdp.documents.columns import action_name
from exactmdp.errors import ExactMDPError, located
from exactmdp.formats.files import as_path, read_text
from exactmdp.model.definition import Definition
from exactmdp.model.display import record_of
from exactmdp.progress import checkpoint
from exactmdp.progress import time_limit as limited
from exactmdp.typing import PathLike
from exactmdp.verification import checker


def _texts(values: Vector) -> list[str]:
    checkpoint()
    return [exact_text(value) for value in values.tolist()]


def certificate(
    solution: Solution | ConstrainedSolution, *, time_limit: float | None = None
) -> dict[str, object]:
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
    if not isinstance(solution, Solution | ConstrainedSolution):
        raise ExactMDPError("a certificate is made from the result of solve()")
    with limited(time_limit):
        if isinstance(solution, ConstrainedSolution):
            return _bounded_certificate(record_of(solution))
        return _certificate(record_of(solution))


def _table(
    model: Definition, claim: Mapping[str, object], bounded: Sequence[Definition] = ()
) -> object:
    """The model; a list of them, if it changes with the step."""
    if steps := max(len(own.stages) for own in (model, *bounded)):
        return [
            _table(replace(model.at_step(t), stages=()), claim, [own.at_step(t) for own in bounded])
            for t in range(steps)
        ]
    kernel, states = model.kernel, [str(state) for state in model.states]
    rows, rewards = kernel.transitions.dicts(), _texts(kernel.rewards)
    # Only discounting over fixed durations cares when within an action its reward comes.
    rates = model.reward_rates if "discount" in claim else None
    given = {"duration": kernel.durations, "reward_rate": rates}
    more: dict[str, Any] = {key: _texts(own) for key, own in given.items() if own is not None}
    if bounded:
        more["bounded"] = [*map(list, zip(*(_texts(own.kernel.rewards) for own in bounded)))]
    table = {
        state: {
            action_name(model, c): {
                "reward": rewards[c],
                "to": {states[t]: exact_text(p) for t, p in rows[c].items()},
                **{key: texts[c] for key, texts in more.items()},
            }
            for c in kernel.choices_of(index)
        }
        for index, state in enumerate(states)
    }
    if sum(map(len, table.values())) < kernel.choice_count:
        raise ExactMDPError("two states, or two actions of a state, have the same name as text")
    return table


def _bounded_certificate(found: BoundedAnswer) -> dict[str, object]:
    problem, criterion = found.answer.problem.require_fractions("a certificate"), found.criterion
    model, best, program = (
        problem.model.require_steps("a certificate with bounds"),
        found.outcomes[0],
        criterion.program,
    )
    claim, states = criterion.inner.claim(model), [*map(str, model.states)]
    assert best.weights is not None

    def by_action(values: Vector) -> dict[str, dict[str, str]]:
        table: dict[str, dict[str, str]] = {}
        for choice in np.flatnonzero(vectors.nonzero(values)).tolist():
            own = table.setdefault(states[model.kernel.owners[choice]], {})
            own[action_name(model, choice)] = exact_text(values[choice])
        return table

    policy, flows = found.schedule(best), program.occupation(best.weights)
    steps = policy if isinstance(policy, tuple) else [policy]
    dual = program.potentials(program.weighted([ONE, *best.mixture.prices]))
    start = model.seen_from(None).start
    assert start is not None
    return {
        "format": checker.FORMAT,
        "version": 3,
        "model": _table(model, claim, [own.model for own in criterion.measures[1:]]),
        "criterion": claim,
        "goal": "max" if problem.direction > 0 else "min",
        "start": {states[state]: exact_text(p) for state, p in start.row(0).items()},
        "bounds": [
            {
                "name": own.quantity,
                "relation": ">=" if own.sign > 0 else "<=",
                "level": exact_text(own.level),
                "price": exact_text(price),
            }
            for own, price in zip(criterion.bounds, best.mixture.prices)
        ],
        "value": exact_text(best.values[0]),
        "policy": [
            by_action(spread(own, vectors.filled(own.height, ONE)).numerators) for own in steps
        ],
        "occupation": [
            *map(by_action, program.by_step(divided(flows.numerators, flows.denominator)))
        ],
        "potentials": [{states[s]: exact_text(x) for s, x in own.items()} for own in dual.by_step],
        "gain": exact_text(dual.gain),
    }


def _certificate(answer: Answer) -> dict[str, object]:
    problem = answer.problem.require_fractions("a certificate")
    model, criterion, best = answer.model, problem.criterion, answer.outcomes[0]
    claim, states = criterion.claim(model), [str(state) for state in model.states]
    actions = [action_name(model, choice) for choice in range(model.kernel.choice_count)]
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
        "version": 3 if model.stages else checker.VERSIONS[model.is_timed],
        **({"time": "continuous"} if model.is_continuous else {}),
        "model": _table(model, claim),
        "criterion": claim,
        "goal": "max" if problem.direction > 0 else "min",
        "policy": policies[0] if criterion.horizon is None else policies,
        "values": by_state(best.values),
        **{key: by_state(values) for key, values in criterion.evidence(model, best).items()},
    }


def as_text(solution: Solution | ConstrainedSolution) -> str:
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
