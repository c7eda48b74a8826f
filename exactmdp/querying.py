"""`query`: PRISM properties of a model."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
lazy import sympy

from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.text.parsing import NAME
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.analysis.answers import Answer
from exactmdp.errors import (
    ExactMDPError,
    OutOfTimeError,
    UnansweredError,
    counted,
    located,
    quoted,
    unknown_name,
)
from exactmdp.formats.files import Snapshot, as_path, read_text
from exactmdp.formats.loading import open_model, snapshot
from exactmdp.formats.prism.parser import parse_properties
from exactmdp.formats.programs import left_out
from exactmdp.formats.registry import format_to_read
from exactmdp.formats.settings import Settings
from exactmdp.model import parameters
from exactmdp.model.definition import Definition
from exactmdp.model.mdp import MDP, any_definition_of
from exactmdp.model.rewards import Reward
from exactmdp.problem import Problem
from exactmdp.progress import time_limit as limited
from exactmdp.properties.criterion import PropertyCriterion, rewarded
from exactmdp.properties.filters import Span
from exactmdp.properties.objectives import Points
from exactmdp.statespace.builder import Variables
from exactmdp.statespace.syntax import Expression, Label, Program, Property
from exactmdp.typing import Assumptions, Parameter, ParameterValues, PathLike, State

PROPERTY_SUFFIXES = (".props", ".pctl", ".prctl", ".prop", ".csl", ".txt")


@dataclass(frozen=True)
class PropertyAnswers:
    answers: list[tuple[Property, Answer | ExactMDPError]]
    notes: tuple[str, ...]

    @property
    def errors(self) -> list[ExactMDPError]:
        return [found for _, found in self.answers if isinstance(found, ExactMDPError)]


def truth_of(answer: Answer) -> bool | None:
    """The result of a property that is true, or false, throughout the domain."""
    value = answer.outcomes[0].values[0]
    return value if answer.partition.is_whole and isinstance(value, bool) else None


def query(
    path: MDP | PathLike,
    property: PathLike | None = None,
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
    property : str or PathLike, optional
        One or more properties, or a file of them. For a JANI model, also the name of one of its
        own, which are all checked by default.
    values, free, start, max_states, time_limit
        As for `load`. `values` may also set the constants of a property file.
    assume : Assumptions, optional
        Inequalities that the parameters satisfy.

    Returns
    -------
    sympy.Basic, bool or dict
        The value from the start, or a bool for a bound; for a front, a list of its vertices; for
        a range, a pair. For a file or several properties, a dict by name, or by text where there is
        none.

    Raises
    ------
    UnansweredError
        If only some of the properties can be answered. It holds their answers.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.query(em.examples.repair(p_e="p"), 'Pmax=? [F<=2 "engine"]', start="good")
    p*(2 - p)
    """
    settings = Settings.of(values, free, start=start, max_states=max_states)
    with limited(time_limit):
        found = answer_all(path, property, settings, assume)

    def value(answer: Answer) -> Any:
        truth = truth_of(answer)
        if isinstance(front := answer.outcomes[0].values[0], Points):
            return [tuple(to_sympy(x, {}) for x in vertex) for vertex in front.vertices]
        if isinstance(front, Span):
            return tuple(to_sympy(x, {}) for x in front)
        return answer.reader([o.values for o in answer.outcomes])(0) if truth is None else truth

    results = {own.name or own.text: value(x) for own, x in found.answers if isinstance(x, Answer)}
    if found.errors:
        error = UnansweredError("; ".join(map(str, found.errors)))
        error.answers = results
        raise error
    return results if len(found.answers) > 1 or _is_file(property) else results.popitem()[1]


def answer_all(source: Any, written: Any, settings: Settings, assume: Any = ()) -> PropertyAnswers:
    """If no property can be answered, the first one's error is raised."""
    file = source if isinstance(source, MDP) else snapshot(as_path(source))
    place, own = _properties(file, written)
    model = _model(file, own, settings)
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
    answers: list[tuple[Property, Answer | ExactMDPError]] = []
    _link_named_properties(own, {*model.labels, *names.program.labels})
    find_reward = partial(_reward, model, listed)
    for asked in own.properties:
        try:
            with located(place):
                criterion = PropertyCriterion.of(
                    asked, names, variables.keys, find_reward, model.kernel.transitions
                )
                if model.has_intervals:
                    criterion = replace(criterion, is_one_optimum=False)
                criterion = criterion.substituted(model.fixed) if model.fixed else criterion
                answers.append((asked, Answer.to(Problem(bare, criterion))))
        except OutOfTimeError:
            raise
        except ExactMDPError as error:
            answers.append((asked, error))
    found = PropertyAnswers(answers, model.notes)
    if len(found.errors) == len(answers):
        raise found.errors[0]
    # Of a program's rewards, only those that were asked for have been evaluated.
    return replace(found, notes=model.notes_apart_from_rewards) if model.variables else found


def _properties(source: MDP | Snapshot, written: Any) -> tuple[str, Program]:
    """Those written, or those that the model's file holds; and their place, for messages."""
    if isinstance(source, MDP):
        variables, place = any_definition_of(source).variables, "the model"
        held = variables.program.properties if isinstance(variables, Variables) else []
    else:
        with located(place := str(source.path)):
            read = format_to_read(source).program
            held = read(source).properties if read else []
    if chosen := [own for own in held if written in (None, own.name)]:
        return place, Program(properties=chosen)
    if written is None:
        raise ExactMDPError("the model holds no properties; give one, or a file of them")
    if held and not _is_file(written) and NAME.fullmatch(written):
        raise ExactMDPError(unknown_name("property", written, [own.name for own in held]))
    with located(place := str(written) if _is_file(written) else f"property {quoted(written)}"):
        return place, parse_properties(
            read_text(as_path(written)) if _is_file(written) else written
        )


def _link_named_properties(own: Program, labels: Collection[str]) -> None:
    named = {p.name: p.expression for p in own.properties if p.name not in labels}
    for item in [item for asked in own.properties for item in own.inside(asked.expression)]:
        if isinstance(item, Label) and item.name in named:
            item.parts = (named[item.name],)


def _model(source: Any, own: Program, settings: Settings) -> Definition:
    """A property file's doubles may be the model's parameters too; its other constants are not."""
    private = {name for name, constant in own.constants.items() if constant.type != "double"}
    values = {name: value for name, value in settings.values.items() if name not in private}
    asked, elsewhere = (own, settings), {*settings.elsewhere, *own.constants}
    settings = replace(settings, values=values, elsewhere=elsewhere)
    if not isinstance(source, MDP):
        inside = (item for asked in own.properties for item in own.inside(asked.expression))
        needed: set[Any] | None = {item.reward or 1 for item in rewarded(inside)}
        needed = None if any(isinstance(x, Expression) for x in needed or ()) else needed
        return any_definition_of(
            open_model(source, replace(settings, only_rewards=needed, asked=asked))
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
        if not names or model.reward_name in model.rewards or names[0] in model.all_rewards:
            return model.rewards.get(model.reward_name) or model.reward
        wanted = names[0]
    if not isinstance(wanted, str):
        if not 1 <= (wanted or 0) <= len(names):
            raise ExactMDPError(f"the model has {counted(len(names), 'reward structure')}")
        wanted = names[(wanted or 1) - 1]
    if wanted in names and wanted not in model.all_rewards:
        start = left_out(wanted)
        why = (
            note.removeprefix(start).strip(" .") for note in model.notes if note.startswith(start)
        )
        raise ExactMDPError(next(why, f"the reward {wanted} was left out"))
    if wanted not in model.all_rewards or not names:
        raise ExactMDPError(unknown_name("reward structure", wanted, names))
    return model.all_rewards[wanted]


def _is_file(asked: Any) -> bool:
    return (
        not isinstance(asked, str)
        or asked.lower().endswith(PROPERTY_SUFFIXES)
        or os.path.isfile(asked)
    )
