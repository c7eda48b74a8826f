"""`load`: any supported file as a model."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from exactmdp.errors import TooLargeError, located
from exactmdp.formats.files import Snapshot, as_path, read_bytes
from exactmdp.formats.registry import format_to_read
from exactmdp.formats.settings import Settings
from exactmdp.model.continuous import as_model
from exactmdp.model.definition import Definition
from exactmdp.model.mdp import MDP
from exactmdp.model.origins import Origin
from exactmdp.model.parameters import one_or_many
from exactmdp.model.ranges import notes_on_ranges, read_ranges
from exactmdp.progress import collector_paused
from exactmdp.progress import time_limit as limited
from exactmdp.typing import (
    NumberLike,
    Parameter,
    ParameterValues,
    PathLike,
    RangesLike,
    State,
    States,
)


def load(
    path: PathLike,
    *,
    values: ParameterValues | None = None,
    free: Parameter | Iterable[Parameter] = (),
    ranges: RangesLike | None = None,
    terminal: States = (),
    start: State = None,
    counts: bool = False,
    sheet: str | None = None,
    rewards: NumberLike | None = None,
    max_states: int | None = None,
    time_limit: float | None = None,
) -> MDP:
    """Read a model from a file.

    Parameters
    ----------
    path : PathLike
        Its ending gives the format: YAML, JSON, CSV, a workbook, PRISM, JANI, DRN or Cassandra's.
    values : mapping, optional
        Values for parameters, in place of any that the file gives. A list has one for each step.
    free : iterable of str, optional
        Parameters to keep as symbols, though the file gives them values.
    ranges : mapping, optional
        The two ends between which a parameter may lie, in place of any that the file gives.
    terminal : States, optional
        States that have no actions.
    start : State, optional
        The state to start in.
    counts : bool, default False
        Whether a table holds counts in place of probabilities.
    sheet : str, optional
        The sheet of a workbook.
    rewards : str, optional
        As for `MDP.with_reward`; by default the first.
    max_states : int, optional
        The most states to accept; for PRISM 2,000,000 by default.
    time_limit : float, optional
        In seconds.

    Returns
    -------
    MDP
        A `MarkovChain` if no state has a choice. Its `notes` say what was changed or passed over.

    Examples
    --------
    >>> import exactmdp as em
    >>> from pathlib import Path
    >>> _ = Path("walk.csv").write_text("from,to,probability\\na,a,1-p\\na,b,p\\nb,a,1\\n")
    >>> em.load("walk.csv", values={"p": "1/4"}).stationary()
    [{'a': 4/5, 'b': 1/5}]
    """
    options: dict[str, Any] = {
        "counts": counts,
        "sheet": sheet,
        "rewards": rewards,
        "max_states": max_states,
    }
    options |= {"terminal": one_or_many(terminal), "start": start, "ranges": read_ranges(ranges)}
    with limited(time_limit):
        return open_model(snapshot(as_path(path)), Settings.of(values, free, **options))


def snapshot(path: Path) -> Snapshot:
    with located(str(path)):
        return Snapshot(path, read_bytes(path))


def open_model(file: Snapshot, settings: Settings) -> MDP:
    model = _read(file, settings)
    has_values = model.fixed or model.timetable.lists
    return as_model(model, Origin(partial(_read_again, file, settings)) if has_values else None)


def _read_again(
    file: Snapshot, settings: Settings, values: Mapping[str, Any], free: Collection[str]
) -> Definition:
    kept = {name: value for name, value in settings.values.items() if name not in free}
    freed = [name for name in {*settings.free, *free} if name not in values]
    return _read(file, replace(settings, values=kept | dict(values), free=freed))


def _read(file: Snapshot, settings: Settings) -> Definition:
    with located(str(file.path)), collector_paused():
        format = format_to_read(file)
        settings.refuse_options(format.options)
        model = format.read(file, settings).validated()
        if model.kernel.size > (settings.max_states or model.kernel.size):
            raise TooLargeError(f"the model has more than {settings.max_states:,} states")
        if settings.start is not None:
            model = model.starting_at(settings.start)
        model = replace(model, ranges={**model.ranges, **settings.ranges})
        model = model.noting(*notes_on_ranges(model.ranges, model.fixed))
        if settings.rewards is not None:
            return model.with_reward(settings.rewards)
    return model.noting(model.default_note) if len(model.rewards) > 1 else model
