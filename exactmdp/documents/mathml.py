"""Blocks as HTML with MathML."""

from __future__ import annotations

import html
import re

from exactmdp.documents.blocks import Math
from exactmdp.documents.notation import latex_unescaped
from exactmdp.documents.renderers import Renderer

_WORDS = re.compile(r"\\text(it)?\{((?:\\.|[^\\{}]|\{(?:\\.|[^\\{}])*\})*)\}")
_LONGEST_TYPESET = 400


class Html(Renderer):
    def plain(self, text: str) -> str:
        return html.escape(text)

    def math(self, math: Math) -> str:
        from latex2mathml.converter import convert

        if len(math.text) > _LONGEST_TYPESET:
            return f"<code>{html.escape(math.text)}</code>"
        # The converter does not escape text, so words are held back and put in afterwards.
        words: list[str] = []

        def held_back(match: re.Match[str]) -> str:
            words.append(html.escape(latex_unescaped(match[2])).replace(" ", "&#160;"))
            return f"\\text{{WORD{len(words) - 1}X}}"

        markup = convert(_WORDS.sub(held_back, math.latex()))
        markup = re.sub(r"WORD(\d+)X", lambda match: words[int(match[1])], markup)
        return re.sub(r"^<math[^>]*>", '<math displaystyle="true">', markup)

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
