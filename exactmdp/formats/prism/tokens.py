"""PRISM text as a stream of tokens."""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"""[A-Za-z_][A-Za-z_0-9]*
    | \.\. | (?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?
    | -> | <=> | => | [<>!]= | "[^"]*" | \S""",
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

    def __init__(self, code: str, first_line: int = 1) -> None:
        self._texts: list[str] = []
        self._lines: list[int] = []
        for number, line in enumerate(code.split("\n"), first_line):
            self._texts += (found := _TOKEN.findall(line))
            self._lines += [number] * len(found)
        self._texts += [END] * _LOOKAHEAD
        self._lines += (self._lines[-1:] or [first_line]) * _LOOKAHEAD
        self._place = 0
        self.token = self._texts[0]

    @property
    def line(self) -> int:
        return self._lines[self._place]

    def peek(self, ahead: int = 1) -> str:
        return self._texts[self._place + ahead]

    def take(self) -> str:
        token = self.token
        self._place += 1
        self.token = self._texts[self._place]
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
