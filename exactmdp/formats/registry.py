"""The table of file formats. To add one, write its reader and writer, and a row here."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from exactmdp.errors import ExactMDPError
from exactmdp.formats import cassandra, drn
from exactmdp.formats.files import Snapshot, read_text
from exactmdp.formats.identifiers import Written
from exactmdp.formats.jani.reader import program_in, read_jani
from exactmdp.formats.native import reader as native
from exactmdp.formats.native.writer import write_csv, write_json, write_yaml
from exactmdp.formats.prism.reader import read_prism
from exactmdp.formats.prism.writer import write_prism
from exactmdp.formats.settings import Settings
from exactmdp.formats.tables.reader import read_table_file
from exactmdp.formats.tables.workbooks import WORKBOOK_SUFFIXES
from exactmdp.model.definition import Definition
from exactmdp.model.parameters import Values
from exactmdp.statespace.syntax import Program

_LISTS, _TABLES, _WORKBOOKS = ("terminal",), ("terminal", "counts"), ("terminal", "counts", "sheet")


@dataclass(frozen=True)
class Format:
    endings: tuple[str, ...]
    read: Callable[[Snapshot, Settings], Definition]
    options: tuple[str, ...] = ()
    """Those of `terminal`, `counts` and `sheet` that it has a use for."""
    write: Callable[[Definition, Values], Written] | None = None
    """From a model and the default values of its parameters."""
    keeps_values: bool = False
    """Whether a file can hold a parameter together with its default value."""
    holds_all: bool = False
    """Whether it has a place for steps, ranges and named policies."""
    program: Callable[[Snapshot], Program] | None = None
    """For a format whose files hold properties of their own."""
    recognises: Callable[[str], bool] | None = None
    """A test of the text, where a later row has the same ending."""


FORMATS = (
    Format(
        (".yaml", ".yml"), native.read_yaml, _TABLES, write_yaml, keeps_values=True, holds_all=True
    ),
    Format((".json",), native.read_json, _TABLES, write_json, keeps_values=True, holds_all=True),
    Format((".csv",), read_table_file, _TABLES, write_csv),
    Format((".tsv", ".txt"), read_table_file, _TABLES),
    Format(WORKBOOK_SUFFIXES, read_table_file, _WORKBOOKS),
    Format((".drn",), drn.read_drn, _LISTS, drn.write_drn),
    Format((".prism", ".pm", ".nm"), read_prism, (), write_prism, keeps_values=True),
    Format((".jani",), read_jani, program=program_in),
    Format(
        (".mdp", ".pomdp"),
        cassandra.read_cassandra,
        _LISTS,
        recognises=cassandra.looks_like_cassandra,
    ),
    Format((".mdp", ".pomdp", ".sm", ".dtmc", ".ctmc"), read_prism),
)


def format_to_read(file: Snapshot) -> Format:
    ending, inner = file.suffix.lower(), Path(file.path.stem).suffix.lower()
    added = ending == ".txt" and inner not in WORKBOOK_SUFFIXES  # by an editor or a browser
    for candidate in [inner, ending] if added else [ending]:
        for format in FORMATS:
            test = format.recognises
            if candidate in format.endings and (test is None or test(read_text(file))):
                return format
    raise _unknown_ending(FORMATS)


def format_to_write(path: Path) -> Format:
    writable = tuple(format for format in FORMATS if format.write)
    for format in writable:
        if path.suffix.lower() in format.endings:
            return format
    raise _unknown_ending(writable)


def _unknown_ending(formats: tuple[Format, ...]) -> ExactMDPError:
    *others, last = dict.fromkeys(format.endings[0] for format in formats)
    return ExactMDPError(f"the file's ending must be {', '.join(others)} or {last}")
