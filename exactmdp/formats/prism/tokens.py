"""PRISM text as a stream of tokens."""

import re
from functools import cached_property
from itertools import accumulate

_TOKEN = re.compile(
    r"""[A-Za-z_][A-Za-z_0-9]*
    | \.\. | (?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?
    | \|\| | -> | <=> | => | [<>!]= | "[^"]*" | \S""",
    re.VERBOSE,
)
END = ""
_LOOKAHEAD = 4


class UnexpectedTokenError(Exception):
    def __init__(self, token: str, line: int, previous: str, wanted: str) -> None:
        self.token, self.line, self.previous, self.wanted = token, line, previous, wanted


def without_comments(text: str) -> str:
    return re.sub(r'("[^"\n]*")|//[^\n]*', lambda match: match[1] or "", text)


def is_name(token: str) -> bool:
    return token.isidentifier() and token.isascii()


def is_number(token: str) -> bool:
    return "0" <= token[-1:] <= "9" and token[0] in ".0123456789"


def is_string(token: str) -> bool:
    return len(token) > 1 and token[0] == '"'


class Tokens:
    """Words are keywords only where the grammar expects one, so `label` can name a variable."""

    def __init__(self, code: str) -> None:
        self._texts: list[str] = []
        self._lines: list[int] = []
        for number, line in enumerate(code.split("\n"), 1):
            self._texts += (found := _TOKEN.findall(line))
            self._lines += [number] * len(found)
        self._texts += [END] * _LOOKAHEAD
        self._lines += (self._lines[-1:] or [1]) * _LOOKAHEAD
        self._code, self.place = code, 0
        self.token = self._texts[0]

    @property
    def line(self) -> int:
        return self._lines[self.place]

    @property
    def previous_line(self) -> int:
        return self._lines[self.place - 1]

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        lines = self._code.split("\n")
        offsets = accumulate((len(line) + 1 for line in lines), initial=0)
        return [
            (at + x.start(), at + x.end())
            for at, line in zip(offsets, lines)
            for x in _TOKEN.finditer(line)
        ]

    def text_since(self, place: int) -> str:
        """As written, on one line."""
        spans = self._spans[place : self.place]
        return " ".join(self._code[spans[0][0] : spans[-1][1]].split()) if spans else ""

    def skip_statement(self, first: int) -> None:
        """From its first token to a semicolon, or to a line on which another one may start."""
        failed, depth = self.place, 0
        self.place, self.token = first, self._texts[first]
        while self.token not in (END, ";"):
            is_first = self.place > first and self.line > self.previous_line
            is_titled = is_string(self.token) and self.peek() == ":"
            if (
                is_first
                and self.place >= failed
                and (depth <= 0 or is_titled or self.place == failed)
            ):
                return
            depth += (self.token in "([{") - (self.take() in ")]}")

    def peek(self, ahead: int = 1) -> str:
        return self._texts[min(self.place + ahead, len(self._texts) - 1)]

    def take(self) -> str:
        token = self.token
        self.place += 1
        self.token = self._texts[self.place]
        return token

    def accept(self, token: str) -> bool:
        return self.token == token and bool(self.take())

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.unexpected(repr(token))
        self.take()

    def name(self) -> str:
        if not is_name(self.token):
            raise self.unexpected("a name")
        return self.take()

    def string(self) -> str:
        if not is_string(self.token):
            raise self.unexpected("a name in double quotes")
        return self.take()[1:-1]

    def unexpected(self, wanted: str = "") -> UnexpectedTokenError:
        return UnexpectedTokenError(self.token, self.line, self.peek(-1), wanted)
