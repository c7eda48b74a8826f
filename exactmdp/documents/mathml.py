"""Blocks as HTML with MathML."""

import html
import re
from collections.abc import Iterator
from itertools import zip_longest
from xml.etree.ElementTree import Element, fromstring, tostring

lazy from latex2mathml.converter import convert

from exactmdp.documents.blocks import Math
from exactmdp.documents.notation import latex_unescaped
from exactmdp.documents.renderers import Renderer

_WORDS = re.compile(r"\\text(it)?\{((?:\\.|[^\\{}]|\{(?:\\.|[^\\{}])*\})*)\}")
_LONGEST_TYPESET, _LONGEST_UNBROKEN = 3000, 30
_BREAKS = frozenset("+-−=<>≤≥")


def _terms(element: Element, is_factor: bool = False) -> Iterator[Element]:
    """Its items in a line, those in brackets too. A long quotient is written with a stroke."""
    if element.tag in ("math", "mrow"):
        for child, after in zip_longest(element, element[1:]):
            yield from _terms(child, is_factor if after is None else after.text not in _BREAKS)
    elif element.tag == "mfrac" and len("".join(element.itertext())) > _LONGEST_UNBROKEN:
        for part, opening in zip(element, ("(" * (1 + is_factor), ")/(")):
            yield from (fromstring(f"<mo>{mark}</mo>") for mark in opening)
            yield from _terms(part)
        yield from (fromstring("<mo>)</mo>") for _ in range(1 + is_factor))
    else:
        yield element


def _breakable(markup: str) -> str:
    """Browsers keep a formula on one line, so each term becomes a formula of its own."""
    chunks, previous = [""], "("
    for item in _terms(fromstring(markup)):
        if item.tag == "mo":
            item.attrib = {"stretchy": "false"}
            if (item.text in _BREAKS or item.text == "/") and previous not in {"(", *_BREAKS}:
                item.set("form", "infix")
                chunks.append("")
        chunks[-1] += tostring(item, "unicode")
        previous = item.text or ""
    return "<wbr>".join(f'<math displaystyle="true">{chunk}</math>' for chunk in chunks)


class Html(Renderer):
    def plain(self, text: str) -> str:
        return html.escape(text)

    def math(self, math: Math) -> str:
        if len(math.text) > _LONGEST_TYPESET:
            return f"<code>{html.escape(math.text)}</code>"
        # The converter does not escape text, so words are held back and put in afterwards.
        words: list[str] = []

        def held_back(match: re.Match[str]) -> str:
            words.append(html.escape(latex_unescaped(match[2])).replace(" ", "&#160;"))
            return f"\\text{{WORD{len(words) - 1}X}}"

        markup = convert(_WORDS.sub(held_back, math.latex()))
        markup = re.sub(r"^<math[^>]*>", '<math displaystyle="true">', markup)
        markup = markup if len(math.text) <= _LONGEST_UNBROKEN else _breakable(markup)
        return re.sub(r"WORD(\d+)X", lambda match: words[int(match[1])], markup)

    def heading(self, text: str) -> str:
        return f"<h3>{text}</h3>"

    def line(self, text: str) -> str:
        return f"<p>{text}</p>"

    def table(self, header: list[str], rows: list[list[str]], keys: int) -> str:
        def cells(tag: str, row: list[str]) -> str:
            return (
                "<tr>"
                + "".join(f'<{tag} style="text-align:left">{cell}</{tag}>' for cell in row)
                + "</tr>"
            )

        body = "\n".join(cells("td", row) for row in rows)
        return f"<table><thead>{cells('th', header)}</thead><tbody>\n{body}\n</tbody></table>"
