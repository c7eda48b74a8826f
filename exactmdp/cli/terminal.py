"""A line of progress on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from exactmdp.progress import reporting_to

QUIET_SECONDS = 0.7
_ERASE = "\r\033[K"


@contextmanager
def progress_line() -> Iterator[None]:
    began = monotonic()
    due = began + QUIET_SECONDS

    def report(stage: str) -> None:
        nonlocal due
        if (now := monotonic()) >= due:
            due = now + 0.1
            sys.stderr.write(f"{_ERASE}[{now - began:.0f} s] {stage} (Ctrl-C stops)")
            sys.stderr.flush()

    try:
        with reporting_to(report if sys.stderr.isatty() else None):
            yield
    finally:
        if due > began + QUIET_SECONDS:
            erase_progress()


def erase_progress() -> None:
    if sys.stderr.isatty():
        sys.stderr.write(_ERASE)
        sys.stderr.flush()
