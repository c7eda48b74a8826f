"""Progress reports and time limits for long work.

FLINT's calls cannot be interrupted, so every long loop calls `checkpoint` between them.
"""

import gc
import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from time import monotonic
from typing import Any

from exactmdp.errors import ExactMDPError, OutOfTimeError, TooLargeError, quoted

type Reporter = Callable[[str], None]

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


_PASSED = "the time limit passed"


def checkpoint(stage: str = "", done: int | None = None, total: int | None = None) -> None:
    """Stop if time is up, and otherwise say what is being worked on."""
    if monotonic() > _deadline.get():
        raise OutOfTimeError(_PASSED)
    reporter = _reporter.get()
    if reporter is not None and stage:
        count = "" if done is None else f" {done:,}" + ("" if total is None else f" of {total:,}")
        reporter(stage + count)


@contextmanager
def limited_to(seconds: float | None) -> Iterator[None]:
    """Raise `OutOfTimeError` from checkpoints after `seconds`. An outer limit still holds."""
    end = math.inf if seconds is None else monotonic() + seconds
    token = _deadline.set(min(end, _deadline.get()))
    try:
        yield
    finally:
        _deadline.reset(token)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Give up on whatever exactmdp computes inside the block after `seconds`.

    Time is checked between calls to FLINT, so the block can overrun by one such call.
    Use it for what takes no `time_limit=` of its own, such as a result's attributes.

    Parameters
    ----------
    seconds : float or None
        `None` sets no limit. An enclosing limit still holds.

    Raises
    ------
    OutOfTimeError
        From inside the block, once the time is up.

    Examples
    --------
    >>> import exactmdp as em
    >>> with em.time_limit(60):
    ...     em.classify(em.examples.repair()).diameter
    6
    """
    if seconds is not None and not (isinstance(seconds, numbers.Real) and seconds > 0):
        raise ExactMDPError(
            f"the time limit must be a positive number of seconds, not {quoted(seconds)}"
        )
    is_nearest = seconds is not None and seconds < seconds_left()
    try:
        with limited_to(seconds):
            yield
    except OutOfTimeError as error:
        if seconds is None or not is_nearest:
            raise
        raise OutOfTimeError(str(error).replace(_PASSED, str(out_of_time(seconds)))) from None


def out_of_time(seconds: float) -> OutOfTimeError:
    return OutOfTimeError(f"no answer within the time limit of {float(seconds):g} seconds")


def in_time[T](seconds: float, compute: Callable[[], T]) -> T | None:
    """For a part that the answer can do without: `None` if it is too large or too late."""
    with suppress(TooLargeError), limited_to(seconds):
        return compute()
    return None


def allowance(default: float) -> float:
    """The seconds for a part that the answer can do without: most of what a limit leaves."""
    return default if seconds_left() == math.inf else 0.7 * seconds_left()


def seconds_left() -> float:
    return _deadline.get() - monotonic()


def shared_out[T](executor: Any, work: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
    """`map`, by an executor or a Dask client if there is one. The time limit goes with each job."""
    if executor is None:
        return [*map(work, jobs)]
    pool: Executor = (
        executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
    )
    wait = None if seconds_left() == math.inf else seconds_left()
    try:
        return [*pool.map(partial(_within, wait, work), jobs, timeout=wait)]
    except TimeoutError:
        checkpoint()
        raise


def _within[T](seconds: float | None, work: Callable[[Any], T], job: Any) -> T:
    with limited_to(seconds):
        return work(job)


@contextmanager
def reporting_to(reporter: Reporter | None) -> Iterator[None]:
    """Call `reporter` with a short description of the current step, many times a second."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Reading makes millions of small objects that stay alive; scans of them double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
