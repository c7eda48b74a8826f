"""Blocks as LaTeX that needs only amsmath, and that fits the pages of a plain article.

TeX breaks neither a table nor a fraction, so their sizes are estimated here, in characters.
"""

import re
from collections.abc import Iterator

from exactmdp.documents.blocks import Math
from exactmdp.documents.notation import latex_escaped
from exactmdp.documents.renderers import Renderer

_LINE, _GAP, _NARROWEST, _WIDEST_FRACTION = 64, 2.5, 24, 40
_PAGE, _PART_OF_A_PAGE = 36, 20
"""In lines of text."""
_TALL = 2.2
_GROUP = r"\{((?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*)\}"
_FRACTION = re.compile(rf"\\frac{_GROUP}{_GROUP}")


def _width(latex: str) -> int:
    while _FRACTION.search(latex):
        latex = _FRACTION.sub(lambda match: "x" * (1 + max(map(_width, match.groups()))), latex)
    latex = re.sub(r"\\(displaystyle |left\b|right\b|big[lr]|text(it)?|ensuremath)", "", latex)
    latex = re.sub(r" *([-+=]|\\[gl]e\b) *", "xxx", latex)
    return len(re.sub(r"[{}$^_]", "", re.sub(r"\\[a-zA-Z]+", "x", latex)))


def _breakable(latex: str) -> str:
    """A line can end at a sign that is in no fraction, and in no brackets that stretch."""

    def with_stroke(match: re.Match[str]) -> str:
        if _width(match[0]) <= _WIDEST_FRACTION:
            return match[0]
        quotient = f"({match[1]})/\\allowbreak({match[2]})"
        return quotient if latex.startswith("$", match.end()) else f"({quotient})"

    latex = _FRACTION.sub(with_stroke, re.sub(rf"(\{{RootSum\}} ){_GROUP}", r"\1\2", latex))
    return re.sub(r"\\(left|right)(?![a-z])", lambda match: f"\\big{match[1][0]}", latex)


def _column_groups(least: list[int], keys: int) -> Iterator[list[int]]:
    """The columns of each table, where one cannot hold them all. Each repeats the keys."""
    group = [*range(keys)]
    for column in range(keys, len(least)):
        if len(group) > keys and sum(least[c] + _GAP for c in (*group, column)) > _LINE:
            yield group
            group = [*range(keys)]
        group.append(column)
    yield group


def _tabulars(lines: list[list[str]], widths: list[int], least: list[int]) -> Iterator[str]:
    """One table, whose wide cells wrap; or its parts, if it would not fit on a page."""
    wanted = sum(widths) - sum(least)
    spare = max(_LINE - sum(least) - _GAP * len(least), 0)
    given = [a + (b - a) * min(spare / max(wanted, 1), 1) for a, b in zip(least, widths)]
    stretch = _TALL if any(r"\frac" in cell for row in lines for cell in row) else 1.2

    def written(row: list[str]) -> tuple[str, float]:
        cells, height = [], stretch
        for cell, room in zip(row, given):
            if (width := _width(cell)) > room:
                box = rf"\parbox[t]{{{room / _LINE:.2f}\linewidth}}"
                small = _breakable(cell).replace("\\displaystyle ", "")
                cell = rf"{box}{{\raggedright\lineskip=3pt {small}\strut}}"
                height = max(height, stretch + 1.8 * (width // room))
            cells.append(cell)
        return " & ".join(cells) + r" \\", height

    (top, _), *body = map(written, lines)
    most = _PAGE if sum(height for _, height in body) <= _PAGE else _PART_OF_A_PAGE
    parts: list[list[str]] = [[]]
    used = 0.0
    for row, height in body:
        if parts[-1] and used + height > most:
            parts, used = [*parts, []], 0
        parts[-1].append(row)
        used += height
    opening = rf"\noindent{{\renewcommand{{\arraystretch}}{{{stretch}}}\begin{{tabular}}"
    for rows in parts:
        columns = "{" + "l" * len(widths) + "}"
        yield "\n".join([opening + columns, top + r" \hline", *rows, r"\end{tabular}}"])


class Latex(Renderer):
    def plain(self, text: str) -> str:
        return latex_escaped(re.sub(r"[\x00-\x1f\x7f]", " ", text))

    def math(self, math: Math) -> str:
        return f"$\\displaystyle {math.latex()}$"

    def heading(self, text: str) -> str:
        if _width(text) > _LINE:
            return rf"\medskip{{\raggedright\textbf{{{_breakable(text)}}}\par}}\nopagebreak"
        return rf"\medskip\noindent\textbf{{{text}}}\par\nopagebreak"

    def line(self, text: str) -> str:
        if "$" in text and _width(text) > _LINE:
            text = rf"{{\raggedright {_breakable(text)}\par}}"
        return rf"\noindent {text}" + r"\par\nopagebreak" * text.endswith(":")

    def table(self, header: list[str], rows: list[list[str]], keys: int) -> str:
        columns = [*zip(header, *rows)]
        widths = [max(map(_width, column)) for column in columns]
        least = [*map(_least_width, widths, columns)]
        # Where every column is a key, as in a grid, the first one names the row.
        groups = _column_groups(least, keys if keys < len(header) else 1)
        return "\n\n".join(
            rf"{part}\par\medskip"
            for group in groups
            for part in _tabulars(
                [[row[c] for c in group] for row in (header, *rows)],
                [widths[c] for c in group],
                [least[c] for c in group],
            )
        )


def _least_width(width: int, cells: tuple[str, ...]) -> int:
    """Room for a column that wraps, and no less than keeps its cells to a few lines."""
    if width <= _NARROWEST:
        return width
    return max(_NARROWEST, min(width // 8, 2 * _NARROWEST), *map(_unbroken, cells))


def _unbroken(cell: str) -> int:
    """The width of its widest fraction or word."""
    cell = _FRACTION.sub(lambda match: "x" * _width(match[0]), _breakable(cell))
    return max(map(_width, re.split(r"[-+= ]", cell)))
