"""What there is to show, apart from how: headings, lines and tables of text and mathematics."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from exactmdp.arrays.types import Mask


@dataclass(frozen=True)
class Math:
    text: str
    latex: Callable[[], str]
    """Made only on demand, because it needs sympy."""
    remark: str = ""
    """What a document that shows it must explain, once, at its end."""


type Part = str | Math
"""Plain text is the user's or ours, and is escaped by every renderer."""

type Content = Part | tuple[Part, ...]


@dataclass(frozen=True)
class Heading:
    content: Content


@dataclass(frozen=True)
class Paragraph:
    content: Content


@dataclass(frozen=True)
class Table:
    header: Sequence[Content]
    height: int
    row: Callable[[int], Sequence[Content]]
    """Makes a row on demand, so that a large model's hidden rows cost nothing."""
    keys: int = 1
    """How many leading columns say what a row is about."""
    is_whole: bool = False
    """Whether every row is shown, however few are asked for."""

    @classmethod
    def of(
        cls, header: Sequence[Content], rows: Sequence[Sequence[Content]], keys: int = 1
    ) -> Table:
        return cls(header, len(rows), rows.__getitem__, keys)

    def only(self, rows: Mask) -> Table:
        kept = rows.nonzero()[0]
        return replace(self, height=len(kept), row=lambda index: self.row(int(kept[index])))

    def shown(self, most: int | None) -> tuple[list[Sequence[Content]], str]:
        """Up to `most` rows, and a remark on the rest."""
        count = self.height if most is None or self.is_whole else min(most, self.height)
        rows = [self.row(index) for index in range(count)]
        if count == self.height:
            return rows, ""
        if self.keys == 2:  # a state's actions are shown together or not at all
            cut = self.row(count)[0]
            rows = [*takewhile(lambda row: row[0] != cut, rows)] or rows
        return rows, f"... and {self.height - len(rows):,} more rows"


type Block = Heading | Paragraph | Table


def parts(content: Content) -> tuple[Part, ...]:
    return content if isinstance(content, tuple) else (content,)


def joined(separator: str, items: Sequence[Content]) -> tuple[Part, ...]:
    return tuple(part for item in items for part in (separator, *parts(item)))[1:]


def abridged(count: int, most: int = 8) -> Iterator[int | Paragraph]:
    """The indices of the first few of many like items and of the last, with a line between."""
    yield from range(min(count, most) - (count > most))
    if count > most:
        yield Paragraph(f"... {count - most:,} more like these ...")
        yield count - 1


def noted(notes: Iterable[str]) -> list[Paragraph]:
    return [Paragraph(f"Note: {note}") for note in notes]
