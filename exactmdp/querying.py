"""`query`: PRISM properties of a model file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from exactmdp.analysis.results import Result
from exactmdp.arrays.vectors import Vector
from exactmdp.errors import ExactMDPError, located, quoted, unknown_name
from exactmdp.formats.annotation import find_annotation
from exactmdp.formats.files import PathLike, as_path, read_text
from exactmdp.formats.loading import format_of, load_with, refuse_idle_options, settings_for
from exactmdp.formats.source import Settings
from exactmdp.model import parameters
from exactmdp.model.definition import Definition
from exactmdp.model.display import Displayed
from exactmdp.parametric.partitioning import partition_of
from exactmdp.parametric.regions import Partition
from exactmdp.parametric.time_limits import within_limit
from exactmdp.problem import Problem
from exactmdp.progress import time_limit as limited
from exactmdp.properties.evaluation import PropertyCriterion, Space
from exactmdp.statespace.builder import StateSpace
from exactmdp.statespace.scope import Names
from exactmdp.statespace.syntax import Program, Property, refusal

PROPERTY_SUFFIXES = (".props", ".pctl", ".prctl", ".prop", ".csl", ".txt")


@dataclass(frozen=True)
class Answer:
    property: Property
    problem: Problem
    partition: Partition

    def value(self) -> Any:
        by_cell = [cell.outcome.values for cell in self.partition.cells]
        if self.partition.is_whole and isinstance(by_cell[0][0], bool):
            return by_cell[0][0]
        return Result(self.problem, self.partition)._reader(by_cell)(0)


@dataclass(frozen=True)
class Answers(Displayed):
    answers: list[Answer]
    notes: tuple[str, ...]


class _ExplicitSpace:
    """A model without variables: properties speak of its labels, and of its states by name."""

    def __init__(self, path: Path, settings: Settings, own: Program) -> None:
        self._path = path
        self._settings = replace(settings, elsewhere={*settings.elsewhere, *own.constants})
        self._model = load_with(path, self._settings)._definition
        self.names = Names(own, settings)
        self.parameters: Sequence[str] = self._model.nameable
        self.keys: Vector = np.arange(self._model.kernel.size)[:, None]
        self.bare = replace(self._model.without_rewards(), start=self._model.start)

    def rewards(self, name: str | int | None, of_states_only: bool = False) -> Vector:
        kernel = self._model.kernel
        if isinstance(name, str):
            kernel = load_with(self._path, replace(self._settings, rewards=name))._definition.kernel
        elif name not in (None, 1):
            raise ExactMDPError("give this reward structure by name")
        if not of_states_only:
            return kernel.rewards
        raise ExactMDPError("I=k needs the state rewards of a PRISM model")


def _merged(model: Program, own: Program) -> Program:
    """The model with the property file's definitions."""
    for section in ("constants", "formulas", "labels"):
        ours, theirs = getattr(own, section), getattr(model, section)
        for name in ours.keys() & theirs.keys():
            raise refusal(ours[name].line, f"{name} is already defined in the model")
    return replace(
        model,
        constants=model.constants | own.constants,
        formulas=model.formulas | own.formulas,
        labels=model.labels | own.labels,
    )


def answer_all(path: Path, asked: Any, settings: Settings, assume: Any = ()) -> Answers:
    from exactmdp.formats.prism.parser import parse_properties

    is_file = _is_file(asked)
    place = str(asked) if is_file else f"property {quoted(asked)}"
    with located(place):
        own = parse_properties(read_text(as_path(asked)) if is_file else asked)
    space = _space(path, settings, own, place)
    symbols = dict(space.bare.symbols)
    with located("assume"):
        written = parameters.read_assumptions(assume, symbols)
        values = {**space.bare.fixed, **space.names.values}
        known = {*values, *space.bare.nameable, *space.names.program.constants, *space.parameters}
        for name in sorted({n for assumption in written for n in assumption.names} - known):
            raise ExactMDPError(unknown_name("parameter", name, sorted(known)))
        extra = parameters.substituted_assumptions(written, values)
    model: Definition = replace(
        space.bare, assumptions=space.bare.assumptions + extra, symbols=symbols
    )
    answers = []
    for item in own.properties:
        with located(place):
            problem = Problem(model, PropertyCriterion.of(item.expression, item.text, space))
            with within_limit(problem, None):
                answers.append(Answer(item, problem, partition_of(problem)))
    return Answers(answers, model.notes)


def _space(path: Path, settings: Settings, own: Program, place: str) -> Space:
    from exactmdp.formats.prism.parser import parse_model

    with located(str(path)):
        text = read_text(path) if format_of(path) == ".prism" else None
        program = None if text is None else parse_model(text)
    if text is None or program is None:
        return _ExplicitSpace(path, settings, own)
    with located(place):
        whole = _merged(program, own)
    with located(str(path)):
        settings.check_names(whole.constants)
        refuse_idle_options(".prism", settings)
        space = StateSpace(
            replace(whole, labels=program.labels), settings, find_annotation(text)[0]
        )
        if settings.rewards is not None:
            space.structure(settings.rewards)
        space.bare = replace(
            space.restored(replace(space.bare, fixed=space.names.values)), fixed={}
        )
        space.names.program = whole
        if settings.start is not None:
            space.bare = space.bare.starting_at(settings.start)
        space.bare.validated()
        return space


def query(
    path: PathLike,
    property: PathLike,
    *,
    values: Mapping[Any, Any] | None = None,
    free: Iterable[Any] = (),
    assume: Any = (),
    start: Any = None,
    max_states: int | None = None,
    time_limit: float | None = None,
) -> Any:
    """One PRISM property's value at the initial state: a sympy object, or a bool for a bound.

    For a property file, or text with several properties, a dict by name, or by text if unnamed.
    """
    settings = settings_for(values, free, start=start, max_states=max_states)
    with limited(time_limit):
        answers = answer_all(as_path(path), property, settings, assume).answers
    if len(answers) == 1 and not _is_file(property):
        return answers[0].value()
    return {answer.property.name or answer.property.text: answer.value() for answer in answers}


def _is_file(asked: Any) -> bool:
    return (
        not isinstance(asked, str)
        or asked.lower().endswith(PROPERTY_SUFFIXES)
        or os.path.isfile(asked)
    )
