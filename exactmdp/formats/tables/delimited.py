"""Text with commas, semicolons, tabs, bars or spaces between its cells, as a sheet."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from unicodedata import normalize

from exactmdp.errors import ExactMDPError
from exactmdp.formats.annotation import find_annotation
from exactmdp.model.tables.cells import BLANKS, Row, Sheet, TypedCell, is_number, trimmed
from exactmdp.model.tables.headings import ROLES, column_key
from exactmdp.progress import checkpoint

_DELIMITERS = "\t;|, "
_SAMPLE_LINES, _SAMPLE_WIDTH = 100, 400

csv.field_size_limit(max(csv.field_size_limit(), 10_000_000))


def read_delimited(text: str) -> Sheet:
    annotation, text = find_annotation(text)
    lines = _without_brackets(_without_latex(text)).split("\n")
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0].strip(" ")):
        delimiter, lines[0] = declared[1], ""
    else:
        delimiter = _delimiter(lines)
    reader = _split(lines, delimiter)
    try:
        return sheet_of((Row(reader.line_num, cells) for cells in reader), delimiter, annotation)
    except csv.Error as error:
        raise ExactMDPError(f"line {reader.line_num}: {error}") from None


def _split(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)


def _without_latex(text: str) -> str:
    """The body of a tabular or a matrix environment, with tabs between its cells."""
    if "&" not in text or not re.search(r"&.*\\\\", text[:10_000]):
        return text
    text = re.sub(r"\\(?:begin|end)\{.*|\\(?:hline|toprule|midrule|bottomrule)|\$", "", text)
    text = re.sub(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"(\1)/(\2)", text)
    text = re.sub(r"\\\\[ \t]*\n?", "\n", text.replace("\t", " ").replace("\\%", "%"))
    return "\n".join(re.sub(r" *& *", "\t", line.strip(" ")) for line in text.split("\n"))


def _without_brackets(text: str) -> str:
    """A matrix may be pasted as numpy, Python or Mathematica print it."""
    if not re.match(r"\s*[\[{]\s*[\[{]", text):
        return text
    return "\n".join(" ".join(row.split()) for row in re.findall(r"[\[{]([^\[\]{}]*)[\]}]", text))


def _delimiter(lines: list[str]) -> str:
    """The one that gives a header of known headings, or else the most rows that look whole."""
    sample = [line[:_SAMPLE_WIDTH] for line in lines[:300] if line.strip() and line[0] != "#"]
    sample = sample[:_SAMPLE_LINES]

    def merit(delimiter: str) -> tuple[bool, int, bool]:
        rows = [next(_split([line.strip(" ")], delimiter)) for line in sample]
        return (
            any(_is_header(cells, delimiter) for cells in rows),
            sum(_looks_whole(cells, delimiter) for cells in rows),
            2 * sum(len(cells) > 1 for cells in rows) > len(rows) and delimiter != " ",
        )

    return max(_DELIMITERS, key=merit) if len(sample) > 1 or "," in "".join(sample) else "\t"


def _is_header(cells: list[str], delimiter: str) -> bool:
    roles = {ROLES.get(column_key(cell)) for cell in cells}
    mixed = delimiter == " " and any(re.search("[;|,]", cell) for cell in cells)
    return {"state", "next state"} <= roles and len(roles) > 2 and not mixed


def _looks_whole(cells: list[str], delimiter: str) -> bool:
    """After its label, no cell seems to be several that another delimiter would part."""
    rest = [cell.strip() for cell in cells[1:]]
    if delimiter == " ":
        return (
            bool(rest)
            and all(is_number(c) or re.fullmatch(r"[^\s;|,]*[^\s;|,A-Z]", c) for c in rest)
            and (any(map(is_number, rest)) or len(rest) == 1)
        )
    return bool(rest) and all(
        cell in BLANKS or not re.search(r"[\t;|,]|\d \d", cell) or is_number(cell) for cell in rest
    )


def sheet_of(
    rows: Iterable[Row], delimiter: str = "", annotation: Mapping[str, Any] | None = None
) -> Sheet:
    """Without comments and ruled lines, and with accents in one form."""
    found = dict(annotation or {})

    def content() -> Iterator[Row]:
        for line, raw in rows:
            first = raw[0] if raw else ""
            if first.startswith("# exactmdp:"):  # a spreadsheet has cut the comment into cells
                text = "\n" * (line - 1) + ",".join(filter(None, raw))
                found.update(find_annotation(text)[0])
            elif first[:1].isalnum() or not (re.match(r"#\s+\S", first) or _is_ruled(raw)):
                checkpoint("reading line", line)
                yield Row(line, [*map(_tidied, raw)])

    kept = trimmed(content())
    return Sheet(kept, delimiter, found)


def _is_ruled(cells: list[str]) -> bool:
    return all(re.fullmatch(r"\s*((:-+:?|-+:|-{3,})\s*)?", cell) for cell in cells)


def _tidied(cell: str) -> str:
    if isinstance(cell, TypedCell):
        return cell
    cell = (cell if cell.isascii() else normalize("NFC", cell)).strip()
    # A spreadsheet marks text that would be a formula with a leading apostrophe.
    return re.sub(r"^'(?='*(?:[=+@#-]|:-))", "", cell) if cell[:1] == "'" else cell
