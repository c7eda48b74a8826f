"""`save` and `convert`: a model to a file, whole or not at all."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from exactmdp.algebra.scalars import variable
from exactmdp.algebra.text.parsing import NAME, parse_scalar
from exactmdp.errors import ExactMDPError, located, quoted
from exactmdp.formats.files import as_path, write_file
from exactmdp.formats.identifiers import Written
from exactmdp.formats.registry import format_to_write
from exactmdp.model.definition import Definition
from exactmdp.model.mdp import MDP, any_definition_of
from exactmdp.model.parameters import Values, values_text
from exactmdp.typing import PathLike


def save(model: MDP, path: PathLike) -> tuple[str, ...]:
    """Write a model to a file, so that `load` gives it back.

    Parameters
    ----------
    model : MDP
        Its states and actions are written as text. The reward in use becomes the first.
    path : PathLike
        Its ending gives the format: `.yaml`, `.json`, `.csv`, `.drn` or `.prism`.

    Returns
    -------
    tuple of str
        Notes on whatever other tools will not see in the file.

    Examples
    --------
    >>> import exactmdp as em
    >>> notes = em.save(em.examples.repair(), "repair.yaml")
    >>> em.load("repair.yaml") == em.examples.repair()
    True
    """
    text, notes = _as_file(any_definition_of(model), {}, as_path(path))
    with located(str(path)):
        write_file(as_path(path), text)
    return notes


def converted(
    model: Definition, reopened: Callable[[list[str]], Definition], path: Path
) -> Written:
    """For a model read from a file. `reopened` reads it again with some parameters freed."""
    with located(str(path)):
        keeps_values = format_to_write(path).keeps_values
    if (values := model.adjustable) and keeps_values:
        # A row may sum to 1 only at these values, or the format may lack a function of them.
        with suppress(ExactMDPError):
            symbolic = reopened(list(values))
            if symbolic.substituted(values, {}).contents() == model.contents():
                return _as_file(symbolic, values, path)
    note = (
        f"The values {values_text(values)} were put in place of their names; --free keeps a name."
    )
    text, notes = _as_file(model, {}, path)
    return Written(text, (note,) * bool(values) + notes)


def _as_file(model: Definition, defaults: Values, path: Path) -> Written:
    with located(str(path)):
        format = format_to_write(path)
        assert format.write is not None
        _check_names(model)
        if not format.holds_all and any(
            model.earning(r).varies for r in model.all_rewards.values()
        ):
            raise ExactMDPError(
                "numbers that change with the step are written only as YAML or JSON"
            )
        text, notes = format.write(with_default_first(model), defaults)
    lost = [
        name for name in ("ranges", "policies") if getattr(model, name) and not format.holds_all
    ]
    return Written(
        text, (*notes, *(f"The {name} are left out; YAML and JSON hold them." for name in lost))
    )


def with_default_first(model: Definition) -> Definition:
    """A combination becomes one more reward. A lone one keeps only a name that says something."""
    name, rewards = model.reward_name, model.rewards
    if not rewards:
        return model
    if name not in rewards:
        name = next(f"combined{'_' * n}" for n in count() if f"combined{'_' * n}" not in rewards)
    elif len(rewards) == 1 and name in (["cost"] if model.is_cost else ["reward", "1"]):
        return model.with_one_reward()
    return model.with_rewards({name: model.reward, **rewards})


def _check_names(model: Definition) -> None:
    named = {"state": model.states, "action": model.all_actions, "reward": [*model.rewards]}
    for kind, names in named.items():
        seen: set[str] = set()
        for text in map(str, names):
            if text in seen or text != text.strip() or not text or not text.isprintable():
                raise ExactMDPError(
                    f"the {kind} {quoted(text)} would not read back as itself; as text, names must "
                    "differ, be printable, and have no space at either end"
                )
            seen.add(text)
    for name in model.all_parameters:
        if not NAME.fullmatch(name) or parse_scalar(name) != variable(name):
            raise ExactMDPError(f"the parameter {quoted(name)} needs a name of letters and digits")
