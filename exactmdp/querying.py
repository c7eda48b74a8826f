"""`query`: PRISM properties of a model."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.analysis.answers import Answer
from exactmdp.errors import ExactMDPError, counted, located, quoted, unknown_name
from exactmdp.formats.files import as_path, read_text
from exactmdp.formats.loading import open_model
from exactmdp.formats.prism.parser import parse_properties
from exactmdp.formats.settings import Settings
from exactmdp.lazy import sympy
from exactmdp.model import parameters
from exactmdp.model.definition import Definition
from exactmdp.model.mdp import MDP, any_definition_of
from exactmdp.model.rewards import Reward
from exactmdp.problem import Problem
from exactmdp.progress import time_limit as limited
from exactmdp.properties.criterion import PropertyCriterion
from exactmdp.properties.objectives import Points
from exactmdp.statespace.builder import Variables
from exactmdp.statespace.syntax import Program, Property, Query
from exactmdp.typing import Assumptions, Parameter, ParameterValues, PathLike, State

PROPERTY_SUFFIXES = (".props", ".pctl", ".prctl", ".prop", ".csl", ".txt")


@dataclass(frozen=True)
class PropertyAnswers:
    answers: list[tuple[Property, Answer]]
    notes: tuple[str, ...]


def truth_of(answer: Answer) -> bool | None:
    """The result of a property that is true, or false, throughout the domain."""
    value = answer.outcomes[0].values[0]
    return value if answer.partition.is_whole and isinstance(value, bool) else None


def query(
    path: MDP | PathLike,
    property: PathLike,
    *,
    values: ParameterValues | None = None,
    free: Parameter | Iterable[Parameter] = (),
    assume: Assumptions = (),
    start: State = None,
    max_states: int | None = None,
    time_limit: float | None = None,
) -> sympy.Basic | bool | dict[str, sympy.Basic | bool]:
    """Check PRISM properties of a model.

    Parameters
    ----------
    path : MDP or PathLike
        A model, or its file in any format. Properties may name its labels, its states in quotes,
        its rewards, and the variables of a PRISM model.
    property : str or PathLike
        One or more properties, or a file of them.
    values, free, start, max_states, time_limit
        As for `load`. `values` may also set the constants of a property file.
    assume : Assumptions, optional
        Inequalities that the parameters satisfy.

    Returns
    -------
    sympy.Basic, bool or dict
        The value from the start, or a bool for a bound; for a front, a list of its vertices. For a
        file or several properties, a dict by name, or by text where there is none.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.query(em.examples.repair(p_e="p"), 'Pmax=? [F<=2 "engine"]', start="good")
    p*(2 - p)
    """
    settings = Settings.of(values, free, start=start, max_states=max_states)
    with limited(time_limit):
        answers = answer_all(path, property, settings, assume).answers

    def value(answer: Answer) -> Any:
        truth = truth_of(answer)
        if isinstance(front := answer.outcomes[0].values[0], Points):
            return [tuple(to_sympy(x, {}) for x in vertex) for vertex in front.vertices]
        return answer.reader([o.values for o in answer.outcomes])(0) if truth is None else truth

    if len(answers) == 1 and not _is_file(property):
        return value(answers[0][1])
    return {asked.name or asked.text: value(answer) for asked, answer in answers}


def answer_all(source: Any, written: Any, settings: Settings, assume: Any = ()) -> PropertyAnswers:
    place = str(written) if _is_file(written) else f"property {quoted(written)}"
    with located(place):
        own = parse_properties(read_text(as_path(written)) if _is_file(written) else written)
    model = _model(source, own, settings)
    if model.timetable.names:
        raise ExactMDPError("properties are not for a model that changes with the step")
    variables = model.variables
    if not isinstance(variables, Variables):
        variables = Variables(np.arange(model.kernel.size)[:, None])
    with located(place):
        names = variables.names(own, settings)
    with located("assume"):
        known = sorted({*model.fixed, *model.all_parameters, *names.program.constants})
        for condition in parameters.read_assumptions(assume, {}):
            for name in set(parameters_in([condition.value])).difference(known):
                raise ExactMDPError(unknown_name("parameter", name, known))
        bare = model.without_rewards().assuming(assume)
    # Only a program can have no reward at all.
    listed = [*model.all_rewards] if model.variables is None else [*variables.program.rewards]
    answers = []
    for asked in own.properties:
        with located(place):
            criterion = PropertyCriterion.of(
                asked, names, variables.keys, partial(_reward, model, listed)
            )
            if model.has_intervals:
                criterion = replace(criterion, is_one_optimum=False)
            problem = Problem(
                bare, criterion.substituted(model.fixed) if model.fixed else criterion
            )
            answers.append((asked, Answer.to(problem)))
    # Of a program's rewards, only those that were asked for have been evaluated.
    return PropertyAnswers(
        answers, model.notes_apart_from_rewards if model.variables else model.notes
    )


def _model(source: Any, own: Program, settings: Settings) -> Definition:
    """A property file's doubles may be the model's parameters too; its other constants are not."""
    private = {name for name, constant in own.constants.items() if constant.type != "double"}
    values = {name: value for name, value in settings.values.items() if name not in private}
    settings = replace(settings, values=values, elsewhere={*settings.elsewhere, *own.constants})
    if not isinstance(source, MDP):
        inside = (item for asked in own.properties for item in own.inside(asked.expression))
        needed = {q.reward or 1 for q in inside if isinstance(q, Query) and q.letter == "R"}
        return any_definition_of(
            open_model(as_path(source), replace(settings, only_rewards=needed))
        )
    model = any_definition_of(source)
    if settings.max_states is not None or not set(settings.free) <= set(own.constants):
        raise ExactMDPError("max_states and free are for reading a file; give them to load()")
    shared = {
        n: v for n, v in values.items() if n in model.all_parameters or n not in own.constants
    }
    model = any_definition_of(source.subs(shared)) if shared else model
    return model if settings.start is None else model.starting_at(settings.start)


def _reward(model: Definition, names: list[str], wanted: str | int | None) -> Reward:
    """By name, by position from 1, or else the one in use."""
    if wanted is None and (model.reward_name or names):
        return model.rewards.get(model.reward_name) or model.reward
    if not isinstance(wanted, str):
        if not 1 <= (wanted or 0) <= len(names):
            raise ExactMDPError(f"the model has {counted(len(names), 'reward structure')}")
        wanted = names[(wanted or 1) - 1]
    if wanted in names and wanted not in model.all_rewards:
        raise ExactMDPError(f"the reward {wanted} was left out; the model's notes say why")
    if wanted not in model.all_rewards or not names:
        raise ExactMDPError(unknown_name("reward structure", wanted, names))
    return model.all_rewards[wanted]


def _is_file(asked: Any) -> bool:
    return (
        not isinstance(asked, str)
        or asked.lower().endswith(PROPERTY_SUFFIXES)
        or os.path.isfile(asked)
    )
