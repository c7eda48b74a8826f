"""`save` and `convert`: a model to a file, whole or not at all."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from exactmdp.algebra.scalars import variable
from exactmdp.algebra.text.parsing import NAME, parse_scalar
from exactmdp.errors import ExactMDPError, listed, located, quoted
from exactmdp.formats.files import PathLike, as_path, write_file
from exactmdp.formats.identifiers import Written
from exactmdp.formats.loading import PRISM_SUFFIXES
from exactmdp.model.definition import Definition
from exactmdp.model.mdp import MDP, definition_of
from exactmdp.model.parameters import Values, values_text

_KEEPING_VALUES = (".yaml", ".yml", ".json", *PRISM_SUFFIXES)


def save(model: MDP, path: PathLike) -> tuple[str, ...]:
    """Write YAML, JSON, CSV, DRN or PRISM, by the file's ending. Names are written as text.

    Gives notes on whatever other tools will not see in the file.
    """
    text, notes = _as_file(definition_of(model), {}, as_path(path))
    with located(str(path)):
        write_file(as_path(path), text)
    return notes


def converted(model: MDP, reopened: Callable[[list[str]], MDP], path: Path) -> Written:
    """For a model read from a file. `reopened` reads it again with some parameters freed."""
    definition = definition_of(model)
    if definition.unused_rewards:
        raise ExactMDPError(
            "only one reward structure can be written, which would drop "
            f"{listed(definition.unused_rewards)}; "
            "choose the one to keep with --rewards NAME"
        )
    values = definition.adjustable
    if values and path.suffix.lower() in _KEEPING_VALUES:
        try:
            symbolic = definition_of(reopened(list(values)))
            same = MDP._of(symbolic.substituted(values, {})) == model
        except ExactMDPError:  # such as a row that sums to 1 only at these values
            same = False
        if same:
            return _as_file(symbolic, values, path)
    note = (
        f"The values {values_text(values)} were put in place of their names; --free keeps a name."
    )
    text, notes = _as_file(definition, {}, path)
    return Written(text, (note,) * bool(values) + notes)


def _as_file(model: Definition, defaults: Values, path: Path) -> Written:
    with located(str(path)):
        _check_names(model)
        return _written(model, defaults, path.suffix.lower())


def _check_names(model: Definition) -> None:
    for kind, names in ("state", model.states), ("action", model.all_actions):
        seen: set[str] = set()
        for text in map(str, names):
            if text in seen or text != text.strip() or not text or not text.isprintable():
                raise ExactMDPError(
                    f"the {kind} {quoted(text)} would not read back as itself; as text, names must "
                    "differ, be printable, and have no space at either end"
                )
            seen.add(text)
    for name in model.nameable:
        if not NAME.fullmatch(name) or parse_scalar(name) != variable(name):
            raise ExactMDPError(f"the parameter {quoted(name)} needs a name of letters and digits")


def _written(model: Definition, defaults: Values, suffix: str) -> Written:
    from exactmdp.formats import drn
    from exactmdp.formats.native import writer
    from exactmdp.formats.prism.writer import write_prism

    if suffix in (".yaml", ".yml"):
        return writer.write_yaml(model, defaults)
    if suffix == ".json":
        return writer.write_json(model, defaults)
    if suffix == ".csv":
        return writer.write_csv(model)
    if suffix == ".drn":
        return drn.write_drn(model)
    if suffix in PRISM_SUFFIXES:
        return write_prism(model, defaults)
    raise ExactMDPError("the file's ending must be .yaml, .json, .csv, .drn or .prism")
