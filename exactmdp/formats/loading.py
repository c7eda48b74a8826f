"""`load`: any supported file as a model."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from exactmdp.algebra.text.inputs import Symbols, read_name
from exactmdp.errors import ExactMDPError, TooLargeError, listed, located, quoted
from exactmdp.formats.annotation import find_annotation
from exactmdp.formats.cassandra import looks_like_cassandra
from exactmdp.formats.files import PathLike, as_path, read_text
from exactmdp.formats.source import Settings, Source
from exactmdp.formats.tables.workbooks import WORKBOOK_SUFFIXES
from exactmdp.model.chain import MarkovChain
from exactmdp.model.definition import Definition
from exactmdp.model.mdp import MDP
from exactmdp.model.parameters import one_or_many
from exactmdp.progress import time_limit as limited

PRISM_SUFFIXES = (".prism", ".pm", ".nm")
_OTHER_PRISM_SUFFIXES = (".sm", ".mdp", ".pomdp", ".dtmc", ".ctmc")
_SUFFIXES = (
    *(".yaml", ".yml", ".json", ".csv", ".tsv", ".txt", ".drn"),
    *(*WORKBOOK_SUFFIXES, *PRISM_SUFFIXES, *_OTHER_PRISM_SUFFIXES),
)


def load(
    path: PathLike,
    *,
    values: Mapping[Any, Any] | None = None,
    free: Iterable[Any] = (),
    terminal: Iterable[Any] = (),
    start: Any = None,
    counts: bool = False,
    sheet: str | None = None,
    rewards: str | None = None,
    max_states: int | None = None,
    time_limit: float | None = None,
) -> MDP:
    """Read a model. Its parameter values apply unless `values` overrides or `free` frees them.

    `terminal` and `start` name such states. For a table, `counts` reads counts in place of
    probabilities, and `sheet` picks a sheet of a workbook. For PRISM and DRN, `rewards` names the
    reward structure, by default the first, and `max_states` bounds the states that are built.
    """
    options = {"counts": counts, "sheet": sheet, "rewards": rewards, "max_states": max_states}
    settings = settings_for(values, free, terminal=one_or_many(terminal), start=start, **options)
    with limited(time_limit):
        return load_with(as_path(path), settings)


def settings_for(values: Mapping[Any, Any] | None, free: Iterable[Any], **options: Any) -> Settings:
    if not isinstance(values, Mapping | None):
        raise ExactMDPError(
            f"give values as a mapping such as {{'p': '1/2'}}, not {quoted(values)}"
        )
    symbols: Symbols = {}
    given = {read_name(key, {}): value for key, value in (values or {}).items()}
    freed = [read_name(key, symbols) for key in one_or_many(free)]
    if both := set(freed).intersection(given):
        raise ExactMDPError(f"{both.pop()} is both set and freed; choose one")
    return Settings(given, freed, symbols, **options)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Reading makes millions of small objects that stay alive; scans of them double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def load_with(path: Path, settings: Settings) -> MDP:
    with located(str(path)), _without_garbage_collection():
        definition = _definition(path, settings).validated()
        if settings.start is not None:
            definition = definition.starting_at(settings.start)
    if others := definition.unused_rewards:
        note = (
            "Rewards are from the first structure; --rewards or rewards= can choose "
            f"{listed(others)}."
        )
        definition = replace(definition, notes=(*definition.notes, note))
    return (MarkovChain if definition.kernel.is_chain else MDP)._of(definition)


def format_of(path: Path) -> str:
    """The ending that decides the file's format, with every PRISM file's as .prism."""
    suffix = path.suffix.lower()
    if suffix == ".txt":  # editors and browsers add it to any name
        inner = Path(path.stem).suffix.lower()
        suffix = inner if inner in _SUFFIXES and inner not in WORKBOOK_SUFFIXES else suffix
    if suffix in (".mdp", ".pomdp") and looks_like_cassandra(read_text(path)):
        return ".mdp"
    if suffix not in _SUFFIXES:
        raise ExactMDPError(
            "the file's ending must be .yaml, .json, .csv, .tsv, .txt, .xlsx, .prism, .pm, .nm, "
            ".drn or .mdp"
        )
    return ".prism" if suffix in PRISM_SUFFIXES + _OTHER_PRISM_SUFFIXES else suffix


def refuse_idle_options(suffix: str, settings: Settings, is_table: bool = False) -> None:
    for given, fits, option, files in [
        (
            settings.rewards is not None,
            suffix in (".drn", ".prism"),
            "rewards",
            "PRISM and DRN files",
        ),
        (settings.sheet is not None, suffix in WORKBOOK_SUFFIXES, "sheet", "workbooks"),
        (settings.counts, is_table, "counts", "tables"),
        (settings.terminal, suffix != ".prism", "terminal", "files that list their states"),
    ]:
        if given and not fits:
            raise ExactMDPError(f"--{option} (or {option}=) is only for {files}; leave it out")


def _definition(path: Path, settings: Settings) -> Definition:
    suffix = format_of(path)
    if suffix != ".prism":
        definition = _source(path, suffix, settings).build(settings)
        if definition.kernel.size > (settings.max_states or definition.kernel.size):
            raise TooLargeError(f"the model has more than {settings.max_states:,} states")
        return definition
    from exactmdp.formats.prism.parser import parse_model
    from exactmdp.statespace.builder import StateSpace

    refuse_idle_options(suffix, settings)
    program = parse_model(text := read_text(path))
    settings.check_names(program.constants)
    return StateSpace(program, settings, find_annotation(text)[0]).definition(settings)


def _source(path: Path, suffix: str, settings: Settings) -> Source:
    from exactmdp.formats import cassandra, drn
    from exactmdp.formats.native import reader, tree
    from exactmdp.formats.tables import reader as tables

    if suffix in (".yaml", ".yml", ".json"):
        root = tree.parse_tree(read_text(path), suffix == ".json")
        is_table = isinstance(root.value, list)
        refuse_idle_options(suffix, settings, is_table)
        return tables.read_list(root, settings) if is_table else reader.read_model(root)
    refuse_idle_options(suffix, settings, is_table=suffix not in (".mdp", ".drn"))
    if suffix == ".mdp":
        return cassandra.read_cassandra(read_text(path))
    if suffix == ".drn":
        return drn.read_drn(read_text(path), settings.rewards)
    return tables.read_table_file(path, settings)
