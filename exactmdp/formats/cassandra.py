"""Cassandra's .mdp format: the .pomdp format without observations.

Later entries override earlier ones, `*` stands for every action or state, and a number may stand
for a name.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from flint import fmpq

from exactmdp.algebra.rationals import DECIMAL
from exactmdp.errors import ExactMDPError, TooLargeError, quoted, unknown_name
from exactmdp.formats.files import Readable, read_text
from exactmdp.formats.settings import Settings
from exactmdp.formats.source import Source
from exactmdp.model.definition import Definition
from exactmdp.model.draft import Choice, Draft
from exactmdp.model.rounding import rounding_of
from exactmdp.progress import checkpoint

MAX_COUNT = 1_000_000
MAX_ENTRIES = 20_000_000
ROW_TOLERANCE = fmpq(1, 100_000)
"""By how much Cassandra's own reader lets a row miss 1."""
_KEYWORD = re.compile(
    r"(?<![\w-])(discount|values|states|actions|observations|start(?:\s+(?:in|ex)clude)?|[TRO])\s*:"
)


def looks_like_cassandra(text: str) -> bool:
    return bool(re.search(r"^\s*(states|actions)\s*:(?!\s*(\[|bool\b|int\b))", text, re.MULTILINE))


@dataclass(frozen=True)
class _Entry:
    keyword: str
    body: str
    line: int

    def refuse(self, problem: str) -> ExactMDPError:
        return ExactMDPError(f"line {self.line}: {problem}")


def _entries(text: str) -> list[_Entry]:
    text = re.sub(r"#.*", "", text)
    # A state may be called T or R, and then it follows a colon.
    marks = [
        m
        for m in _KEYWORD.finditer(text)
        if not text[max(0, m.start() - 80) : m.start()].rstrip().endswith(":")
    ]
    if stray := text[: marks[0].start() if marks else None].strip():
        raise ExactMDPError(
            f"expected discount:, values:, states: or actions:, not {quoted(stray)}"
        )
    entries, line, position = [], 1, 0
    for mark, end in zip(marks, [*(m.start() for m in marks[1:]), len(text)]):
        line, position = line + text.count("\n", position, mark.start()), mark.start()
        entries.append(_Entry(" ".join(mark[1].split()), text[mark.end() : end], line))
    return entries


class _Names:
    def __init__(self, kind: str, entry: _Entry | None) -> None:
        words = [] if entry is None else entry.body.split()
        if entry is None or not words or len(set(words)) < len(words):
            raise ExactMDPError(
                f"the file needs a line {kind}s: with a count, or with different names"
            )
        if len(words) == 1 and words[0].isascii() and words[0].isdigit():
            if len(words[0]) > 9 or int(words[0]) > MAX_COUNT:
                raise TooLargeError(f"line {entry.line}: past the limit of {MAX_COUNT:,} {kind}s")
            words = [str(index) for index in range(int(words[0]))]
        self.kind, self.all = kind, words
        self._indices = {str(i): i for i in range(len(words))} | {w: i for i, w in enumerate(words)}

    def meant(self, word: str, entry: _Entry) -> Sequence[int]:
        if word == "*":
            return range(len(self.all))
        if word not in self._indices:
            raise entry.refuse(unknown_name(self.kind, word, self.all))
        return [self._indices[word]]


def read_cassandra(path: Readable, settings: Settings) -> Definition:
    entries = _entries(read_text(path))
    preamble: dict[str, _Entry] = {}
    for entry in entries:
        first = preamble.setdefault(entry.keyword.split()[0], entry)
        if len(entry.keyword) > 1 and (first.keyword, first.body.split()) != (
            entry.keyword,
            entry.body.split(),
        ):
            raise entry.refuse(f"{first.keyword}: is already on line {first.line}; keep one")
    for keyword in ("observations", "O"):
        if keyword in preamble:
            raise preamble[keyword].refuse(
                "POMDPs are not supported; an .mdp file has no observations"
            )
    model = _Model(
        _Names("state", preamble.get("states")), _Names("action", preamble.get("actions"))
    )
    model.check_size(entry for entry in entries if entry.keyword == "T")
    draft = Draft()
    for entry in entries:
        if entry.keyword == "discount":
            draft.discount, draft.lines["discount"] = entry.body.strip(), entry.line
        elif entry.keyword == "values":
            if entry.body.strip() not in ("reward", "cost"):
                raise entry.refuse("values: must be reward or cost")
            draft.is_cost = entry.body.strip() == "cost"
        elif entry.keyword.startswith("start"):
            draft.start, draft.lines["start"] = model.read_start(entry), entry.line
    for keyword, read in ("T", model.read_transition), ("R", model.read_reward):
        for entry in entries:
            if entry.keyword == keyword:
                read(entry)
    states, actions = model.states.all, model.actions.all
    for s, state in enumerate(states):
        draft.table[state] = {}
        for a, action in enumerate(actions):
            row, paid = model.rows.get((a, s), {}), model.rewards.get((a, s), {})
            draft.table[state][action] = choice = Choice(model.lines.get((a, s), 0))
            for target, probability in sorted(row.items()):
                choice.add(states[target], probability, paid.get(target, 0))
    rows = (choice.probabilities for choice in draft.choices())
    draft.rounding = rounding_of(rows, ROW_TOLERANCE)
    return Source(draft).build(settings)


class _Model:
    def __init__(self, states: _Names, actions: _Names) -> None:
        self.states, self.actions, self.size = states, actions, len(states.all)
        self.rows: dict[tuple[int, int], dict[int, str]] = {}
        self.rewards: dict[tuple[int, int], dict[int, str]] = {}
        self.lines: dict[tuple[int, int], int] = {}
        self._start: dict[int, str] = {}
        self._work = 0
        self._spend(self.size * len(actions.all))

    def check_size(self, transitions: Iterable[_Entry]) -> None:
        """Wildcards let a short line set any number of entries, so they are counted first."""
        for entry in transitions:
            fields, words = self._fields(entry, 3)
            spans = [len(self.actions.meant(fields[0], entry))] + [
                len(self.states.meant(field, entry)) for field in [*fields[1:], "*", "*"][:2]
            ]
            sparse = words == ["identity"] or (len(fields) == 3 and not "".join(words).strip("0."))
            self._spend(math.prod(spans[: 2 if sparse else 3]))

    def _spend(self, entries: int) -> None:
        checkpoint()
        self._work += entries
        if self._work > MAX_ENTRIES:
            raise TooLargeError(f"the file sets more than {MAX_ENTRIES:,} entries")

    def _numbers(self, words: list[str], count: int, entry: _Entry) -> list[str]:
        if len(words) != count or not all(
            DECIMAL.fullmatch(word.partition("/")[0]) for word in words
        ):
            raise entry.refuse(
                f"expected {count} number{'s' * (count > 1)}, not {quoted(' '.join(words))}"
            )
        return words

    def _row(self, words: list[str], entry: _Entry) -> dict[int, str]:
        if words == ["uniform"]:
            return dict.fromkeys(range(self.size), f"1/{self.size}")
        if words == ["reset"] and self._start:
            return dict(self._start)
        return {t: p for t, p in enumerate(self._numbers(words, self.size, entry)) if p.strip("0.")}

    def read_start(self, entry: _Entry) -> dict[str, str]:
        words = entry.body.split()
        if entry.keyword == "start" and (
            len(words) != 1 or words == ["uniform"] or "." in words[0]
        ):
            self._start = self._row(words, entry)
        else:
            chosen = {state for word in words for state in self.states.meant(word, entry)}
            if entry.keyword.endswith("exclude"):
                chosen = set(range(self.size)) - chosen
            self._start = dict.fromkeys(sorted(chosen), f"1/{len(chosen)}")
        return {self.states.all[state]: p for state, p in self._start.items()}

    def _fields(self, entry: _Entry, most: int) -> tuple[list[str], list[str]]:
        parts = [part.split() for part in entry.body.split(":")]
        if len(parts) > most or not parts[-1] or any(len(part) != 1 for part in parts[:-1]):
            raise entry.refuse(
                f"write {entry.keyword}: action : state : next state, and then a number"
            )
        return [part[0] for part in parts], parts[-1][1:]

    def _pairs(self, fields: list[str], entry: _Entry) -> list[tuple[int, int]]:
        states = self.states.meant(fields[1] if len(fields) > 1 else "*", entry)
        return list(product(self.actions.meant(fields[0], entry), states))

    def read_transition(self, entry: _Entry) -> None:
        fields, words = self._fields(entry, 3)
        size = self.size
        if len(fields) == 1 and words not in (["identity"], ["uniform"]):
            self._numbers(words, size * size, entry)
        for pair in self._pairs(fields, entry):
            checkpoint()
            self.lines[pair], state = entry.line, pair[1]
            if len(fields) == 3:
                (probability,) = self._numbers(words, 1, entry)
                targets = self.states.meant(fields[2], entry)
                if probability.strip("0."):
                    self.rows.setdefault(pair, {}).update(dict.fromkeys(targets, probability))
                elif len(targets) > 1:
                    self.rows.pop(pair, None)
                else:
                    self.rows.get(pair, {}).pop(targets[0], None)
            elif words == ["identity"] and len(fields) == 1:
                self.rows[pair] = {state: "1"}
            else:
                whole = len(fields) == 1 and words != ["uniform"]
                self.rows[pair] = self._row(
                    words[state * size : (state + 1) * size] if whole else words, entry
                )

    def read_reward(self, entry: _Entry) -> None:
        fields, words = self._fields(entry, 4)
        if fields[3:] not in ([], ["*"]):
            raise entry.refuse("an MDP has no observations; write * or leave that field out")
        size, depth = self.size, min(len(fields), 3)
        numbers = self._numbers(words, size ** (3 - depth), entry)
        targets = self.states.meant(fields[2] if depth == 3 else "*", entry)
        for pair in self._pairs(fields, entry):
            row = self.rows.get(pair, {})
            self._spend(min(len(row), len(targets)) + 1)
            for target in row if len(targets) > 1 else targets:
                place = (0, target, pair[1] * size + target)[3 - depth]
                self.rewards.setdefault(pair, {})[target] = numbers[place]
