"""What every renderer does, and those for text and Markdown. Users' text stays text in each."""

import html
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain

lazy from tabulate import tabulate

from exactmdp.documents.blocks import Block, Content, Heading, Math, Paragraph, Table, noted, parts
from exactmdp.progress import checkpoint

WIDEST_TABLE = 120


class Renderer(ABC):
    def __init__(self, most_rows: int | None) -> None:
        self.most_rows = most_rows
        self._remarks: dict[str, None] = {}

    @abstractmethod
    def plain(self, text: str) -> str: ...

    @abstractmethod
    def math(self, math: Math) -> str: ...

    @abstractmethod
    def heading(self, text: str) -> str: ...

    def line(self, text: str) -> str:
        return text

    @abstractmethod
    def table(self, header: list[str], rows: list[list[str]], keys: int) -> str: ...

    def content(self, content: Content) -> str:
        self._remarks |= {
            p.remark: None for p in parts(content) if isinstance(p, Math) and p.remark
        }
        return "".join(
            self.math(p) if isinstance(p, Math) else self.plain(p) for p in parts(content)
        )

    def separator(self, before: Block, after: Block) -> str:
        return "\n\n"

    def render(self, blocks: Iterable[Block]) -> str:
        pieces: list[str] = []
        previous = None
        for block in chain(blocks, self._explanations()):
            checkpoint()
            if previous is not None:
                pieces.append(self.separator(previous, block))
            pieces.append(self._block(previous := block))
        return "".join(pieces)

    def _explanations(self) -> Iterator[Block]:
        remarks, self._remarks = self._remarks, {}
        yield from noted(remarks)

    def _block(self, block: Block) -> str:
        if not isinstance(block, Table):
            text = self.content(block.content)
            return self.heading(text) if isinstance(block, Heading) else self.line(text)
        shown, remark = block.shown(self.most_rows)
        rows = [[self.content(cell) for cell in row] for row in shown]
        table = self.table([self.content(cell) for cell in block.header], rows, block.keys)
        return f"{table}\n\n{self.line(remark)}" if remark else table


class Text(Renderer):
    def plain(self, text: str) -> str:
        # Control characters in a name must not reach the terminal.
        return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)

    def math(self, math: Math) -> str:
        return self.plain(math.text)

    def heading(self, text: str) -> str:
        return text

    def separator(self, before: Block, after: Block) -> str:
        return "\n" if isinstance(after, Paragraph) and not isinstance(before, Table) else "\n\n"

    def table(self, header: list[str], rows: list[list[str]], keys: int) -> str:
        table: str = tabulate(rows, header, disable_numparse=True)
        if len(header) <= keys + 1 or max(map(len, table.split("\n"))) <= WIDEST_TABLE:
            return re.sub(r"-{121,}", "-" * 60, table)
        width = max(map(len, header[keys:]))
        return "\n".join(
            line
            for row in rows
            for line in [
                ", ".join(row[:keys]),
                *(
                    f"  {name:{width}}  {cell}"
                    for name, cell in zip(header[keys:], row[keys:])
                    if cell
                ),
            ]
        )


class Markdown(Text):
    def plain(self, text: str) -> str:
        return re.sub(r"([\\`*_\[\]|$~#!])", r"\\\1", html.escape(super().plain(text), quote=False))

    def math(self, math: Math) -> str:
        return f"${math.latex().strip()}$"

    def heading(self, text: str) -> str:
        return f"### {text}"

    def separator(self, before: Block, after: Block) -> str:
        return "\n\n"

    def table(self, header: list[str], rows: list[list[str]], keys: int) -> str:
        return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
