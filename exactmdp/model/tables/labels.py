"""Which column labels name the same states as which row labels."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple
from unicodedata import normalize

from exactmdp.algebra.rationals import DECIMAL

_WORD = re.compile(r"[0-9]+(?:\.[0-9]+)?|[A-Z]?[^\W0-9_A-Z]+|[A-Z]+(?![^\W0-9_A-Z])|[^\s_.:]")
_LEFT = "from|current|previous|prev|today|origin"
_ENTERED = "to|into|next|tomorrow|destination"
_DIRECTION = re.compile(
    rf"^(?i:({_LEFT})|({_ENTERED}))(?:[\s_.:-]+|(?<=[a-z])(?=[A-Z0-9]))(?=\S)"
    r"|(?<=\S)(?:[\s_]*[(\[][tn](?:\s*[-+]\s*1)?[)\]]|['′]|[_ ](?i:next|from|to))$"
)


class Match(NamedTuple):
    """A row label, and the name of the state that it and a column label stand for."""

    label: str
    name: str


def loosely(label: str) -> str:
    """Without letter case or spacing, and with numbers spelled alike. Signs count, as in AA+."""
    if len(label) < 40 and DECIMAL.fullmatch(number := label.replace(",", ".")):
        return str(Decimal(number).normalize()) if "e" not in number.lower() else number.lower()
    text = re.sub("[–—−]", "-", normalize("NFKC", label).casefold())
    return re.sub(r"(?<![0-9])[\s_.]+|[\s_.]+(?![0-9])|(?<=[^\W\d])-(?=[^\W\d])", "", text)


def undirected(label: str) -> str:
    """Without a word such as From or Next, or a mark such as (t+1)."""
    return _DIRECTION.sub("", label) if len(label) < 200 else label


def says_transposed(
    labels: Sequence[str], headings: Sequence[str], corner: str, above: str
) -> bool:
    """Whether the labels, or the captions in the corner and above, say that columns are left."""

    def all_say(texts: Sequence[str], words: str) -> bool:
        return all(re.match(rf"(?i:{words})(?![a-z])", text) for text in texts)

    def step(text: str) -> int:
        found = re.search(r"[(\[][tn]\s*([-+]\s*1)?[)\]]$", text[-20:])
        return int((found[1] or "0").replace(" ", "")) if found else 0

    sides = re.split(r"\s*[\\/]\s*", corner[:200])
    return (
        (all_say(headings, _LEFT) and all_say(labels, _ENTERED))
        or min(map(step, labels)) > max(map(step, headings), default=1)
        or (len(sides) == 2 and (all_say(sides[:1], _ENTERED) or all_say(sides[1:], _LEFT)))
        or (all_say([above], _LEFT) and all_say([corner], _ENTERED))
    )


def is_numbering(labels: Sequence[str]) -> bool:
    """Whether they count from 0 or 1, as labels do that a program has made up."""
    numbers = [re.sub(r"^(V|X|Var|[Cc]ol(umn)?|Unnamed:)[ _]?|\.0$", "", x) for x in labels]
    return any(numbers == [str(n) for n in range(k, k + len(labels))] for k in (0, 1))


def _as_r_writes(label: str) -> str:
    name = re.sub(r"[^\w.]", ".", label)
    return name if re.match(r"[^\W\d_]|\.(?![0-9])", label) else f"X{name}"


def _without_shared_words(labels: Sequence[str]) -> list[str]:
    """Less the words that all of them begin or end with, in whatever language."""
    spans = [list(_WORD.finditer(label)) for label in labels]
    words = [[span[0] for span in own] for own in spans]
    most = min(map(len, words)) - 1
    if len(labels) < 2 or most < 1:
        return list(labels)
    first = min(_shared(words), most)
    last = min(_shared([own[::-1] for own in words]), most - first)
    return [x[own[first].start() : own[-1 - last].end()] for x, own in zip(labels, spans)]


def _shared(words: list[list[str]]) -> int:
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, zip(*words)))


def _readings(
    labels: Sequence[str], headings: Sequence[str]
) -> Iterator[tuple[Sequence[str], Sequence[str], Callable[[str], str]]]:
    """The two sides, stripped further and further, and how to compare them."""
    yield labels, headings, str
    yield labels, headings, loosely
    yield labels, headings, _as_r_writes
    yield [*map(undirected, labels)], [*map(undirected, headings)], loosely
    cores = _without_shared_words(labels), _without_shared_words(headings)
    yield labels, cores[1], loosely
    yield cores[0], headings, loosely
    yield *cores, loosely


def matched(labels: Sequence[str], headings: Sequence[str]) -> dict[str, Match]:
    """For each heading that names the same state as exactly one label, that label."""
    result: dict[str, Match] = {}
    names, taken = set(labels), set[str]()
    for left, top, key in _readings(labels, headings):
        rows = _unique((key(core), Match(label, core)) for label, core in zip(labels, left))
        columns = _unique((key(core), Match(x, core)) for x, core in zip(headings, top))
        for shared, (heading, _) in columns.items():
            if (row := rows.get(shared)) and heading not in result and row.label not in taken:
                result[heading] = row if row.name not in names else Match(row.label, row.label)
                names.add(row.name)
                taken.add(row.label)
        if len(result) == min(len(labels), len(headings)):
            break
    return result


def respelled(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For names that differ from a known one only in case, spacing or spelling: that one."""
    by_key = _unique((loosely(name), Match(name, name)) for name in known)
    return {name: found.name for name in names if (found := by_key.get(loosely(name)))}


def _unique(pairs: Iterable[tuple[str, Match]]) -> dict[str, Match]:
    found = list(pairs)
    uses = Counter(key for key, _ in found)
    return {key: item for key, item in found if uses[key] == 1}
