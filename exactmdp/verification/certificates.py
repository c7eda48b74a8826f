"""Writing a certificate: a solution with all that an independent checker needs."""

from __future__ import annotations

import json
from itertools import islice
from typing import Any

import numpy as np

from exactmdp.algebra.text.printing import exact_text
from exactmdp.analysis.solutions import Solution
from exactmdp.arrays import vectors
from exactmdp.arrays.vectors import Vector
from exactmdp.criteria.average import Blackwell, laurent_levels
from exactmdp.criteria.base import Criterion, Outcome
from exactmdp.criteria.discounted import Discounted
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.criteria.targets import Reach, TargetCriterion, TimeTo
from exactmdp.errors import ExactMDPError, located
from exactmdp.formats.files import PathLike, as_path, read_text
from exactmdp.model.definition import Definition
from exactmdp.progress import checkpoint
from exactmdp.progress import time_limit as limited
from exactmdp.verification import checker


def _texts(values: Vector) -> list[str]:
    checkpoint()
    return [exact_text(value) for value in values.tolist()]


def _criterion(criterion: Criterion, model: Definition) -> dict[str, Any]:
    if isinstance(criterion, Discounted):
        return {"type": "discounted", "discount": exact_text(criterion.factor)}
    if isinstance(criterion, FiniteHorizon):
        final = dict(zip(map(str, model.states), _texts(criterion.final_values(model))))
        factor = exact_text(criterion.factor)
        return {
            "type": "horizon",
            "steps": int(criterion.steps),
            "discount": factor,
            "final": final,
        }
    if isinstance(criterion, TargetCriterion):
        kind = {Reach: "reach", TimeTo: "time_to"}.get(type(criterion), "reward_to")
        return {
            "type": kind,
            "targets": [str(s) for s in model.named(np.flatnonzero(criterion.goal(model)))],
        }
    if isinstance(criterion, Blackwell):
        return {"type": "blackwell", "order": criterion.order and int(criterion.order)}
    return {"type": "average" if criterion.has_bias else "total"}


def _terms(criterion: Criterion, model: Definition, best: Outcome) -> list[Vector]:
    """The policy's Laurent terms, as far as the checker will need them."""
    kernel, choices = model.kernel, best.choices[0]
    series = laurent_levels(kernel, choices)
    order = criterion.order if isinstance(criterion, Blackwell) else 0
    levels = list(islice(series, 3 + min(max(order or 0, 0), kernel.size)))
    if order is None:
        rows, own = kernel.transitions.dicts(), choices[kernel.owners].tolist()
        candidates_left = np.flatnonzero([row != rows[c] for row, c in zip(rows, own)])
        for number, level in enumerate(levels):  # the list grows, and stays one term ahead
            candidates_left = candidates_left[
                ~vectors.nonzero(level.advantages(kernel, candidates_left)[0])
            ]
            if number:
                if (
                    not len(candidates_left)
                    or not level.values.any()
                    or len(levels) >= kernel.size + 3
                ):
                    break
                levels.append(next(series))
    return [level.values for level in levels]


def certificate(solution: Solution, *, time_limit: float | None = None) -> dict[str, Any]:
    """The certificate of a numeric solution, as data for JSON."""
    if not isinstance(solution, Solution):
        raise ExactMDPError("a certificate is made from the result of solve()")
    with limited(time_limit):
        return _certificate(solution)


def _certificate(solution: Solution) -> dict[str, Any]:
    problem = solution._problem.require_numbers("a certificate")
    model, best, kernel = problem.model, solution._partition.cells[0].outcome, problem.model.kernel
    states = [str(state) for state in model.states]
    actions = [
        "(terminal)" if ended else str(a)
        for a, ended in zip(model.actions, model.terminal[kernel.owners])
    ]
    rows, rewards = kernel.transitions.dicts(), _texts(kernel.rewards)
    table = {
        state: {
            actions[c]: {
                "reward": rewards[c],
                "to": {states[t]: exact_text(p) for t, p in rows[c].items()},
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
    data = {
        "format": checker.FORMAT,
        "version": checker.VERSION,
        "model": table,
        "criterion": _criterion(problem.criterion, model),
        "goal": solution.goal,
        "policy": policies if isinstance(problem.criterion, FiniteHorizon) else policies[0],
        "values": dict(zip(states, _texts(best.values))),
    }
    if best.gain is not None:
        gain, bias, *later = (
            dict(zip(states, _texts(t))) for t in _terms(problem.criterion, model, best)
        )
        data |= {"gain": gain, "bias": bias, "later_terms": later}
    return data


def as_text(solution: Solution) -> str:
    return json.dumps(certificate(solution), indent=1) + "\n"


def verify(
    source: PathLike | dict[str, Any], *, time_limit: float | None = None
) -> checker.Verification:
    """Re-check a certificate, given as a file or as data, without any of the solver's code."""
    with located("" if isinstance(source, dict) else str(source)), limited(time_limit):
        try:
            return checker.verify(
                source if isinstance(source, dict) else checker.parse(read_text(as_path(source))),
                checkpoint,
            )
        except checker.MalformedError as error:
            checkpoint()  # to the checker, running out of time looks like damage
            raise ExactMDPError(str(error)) from None
