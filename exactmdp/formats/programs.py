"""A program of guarded commands as a model, whichever format it was written in."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from flint import fmpq

from exactmdp.errors import ExactMDPError, listed
from exactmdp.formats.restoring import Annotation, restored_numbered
from exactmdp.formats.settings import Settings
from exactmdp.model.definition import Definition
from exactmdp.model.parameters import Values
from exactmdp.progress import checkpoint
from exactmdp.statespace.builder import StateSpace, Variables
from exactmdp.statespace.scope import Names, OutOfBoundsError, Scope
from exactmdp.statespace.settling import settling_condition
from exactmdp.statespace.syntax import Name, PlacedError, Program
from exactmdp.statespace.system import System
from exactmdp.statespace.terms import as_scalars


def model_of_program(
    program: Program, settings: Settings, annotation: Annotation | None = None
) -> Definition:
    settings.check_names(program.constants, program.rewards)
    system, settled = System(program, settings), None
    is_numbered = len(system.slots) == 1
    if settings.asked is not None and settings.start is None and not annotation:
        properties, overrides = settings.asked
        with suppress(ExactMDPError):  # such as a name that both files define, reported later
            names = Variables(
                np.zeros((0, 1), dtype=np.int64), system.slots, program, settings
            ).names(properties, overrides)
            settled = settling_condition(names, properties.properties)
    # A file that we wrote numbers its states, and all of them count, reachable or not.
    space = StateSpace(system, is_numbered and "states" in (annotation or ()), settled)
    model = _with_rewards(space, replace(settings, only_rewards=None) if annotation else settings)
    outside = settings.outside(program.constants)
    model = replace(model, adjustable={**_adjustable(system, settings), **outside})
    for name, constant in program.constants.items():  # a discount or a weight may name any
        try:
            term = system.scope.constant(constant)
        except OutOfBoundsError:
            raise
        except PlacedError:
            continue
        if constant.type == "int":
            outside[name] = as_scalars(term.constant)[0]
    model = replace(model, fixed=outside | system.names.values, usual=_usual(program, settings))
    model = replace(model, assumptions=tuple(system.names.assumed))
    if places := listed(system.names.unchecked, 2):
        model = model.noting(f"Bounds are not checked on values with parameters: {places}.")
    if not annotation:
        return model
    slot = system.slots[0] if is_numbered else None
    numbers = (slot.digits(space.keys) + slot.low).tolist() if slot else []
    return restored_numbered(model, annotation, numbers)


def left_out(reward: str) -> str:
    return f"The reward {reward} is left out:"


def _with_rewards(space: StateSpace, settings: Settings) -> Definition:
    """A reward structure that cannot be evaluated is an error only if it is the one in use."""
    model, rewards, wanted = space.model, {}, settings.only_rewards
    needed: set[str | int] = {*settings.names_in_rewards}
    if settings.rewards is None and wanted is None and settings.asked is None:
        needed.add(1)
    for position, (name, items) in enumerate(space.system.program.rewards.items(), 1):
        if not needed.isdisjoint([position, name]):
            rewards[name] = space.reward(items)
        elif wanted is None or position in wanted or name in wanted:
            try:
                rewards[name] = space.reward(items)
            except ExactMDPError as error:
                checkpoint()
                model = model.noting(f"{left_out(name)} {error}.")
    return model.with_rewards(rewards)


def _usual(program: Program, settings: Settings) -> Values:
    """The file's own values of the constants that were freed."""
    scope, values = Scope(Names(program, replace(settings, free=()))), {}
    for constant in (
        program.constants[name] for name in settings.free if name in program.constants
    ):
        with suppress(ExactMDPError):
            values[constant.name] = as_scalars(scope.constant(constant).constant)[0]
    return {name: value for name, value in values.items() if isinstance(value, fmpq)}


def _adjustable(system: System, settings: Settings) -> Values:
    """The constants in use that were given as plain numbers, not by way of other constants."""
    program, values = system.program, system.names.values

    def is_plain(name: str) -> bool:
        written = program.constants[name].value
        inside = [] if written is None or name in settings.values else program.inside(written)
        return not any(isinstance(item, Name) and item.name in values for item in inside)

    return {name: v for name, v in values.items() if isinstance(v, fmpq) and is_plain(name)}
