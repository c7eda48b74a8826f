"""The time limit of a job, and what to tell a user whose job is too large."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from exactmdp.algebra.scalars import names_in
from exactmdp.arrays import vectors
from exactmdp.errors import OutOfTimeError, TooLargeError
from exactmdp.problem import Problem
from exactmdp.progress import seconds_left, time_limit

DEFAULT_SYMBOLIC_SECONDS = 600


def advice(problem: Problem) -> str:
    """Name the parameter that adds most to the degree of the formulas."""
    kernel = problem.model.kernel
    weight = Counter(dict.fromkeys(problem.names, 0))
    table, codes = vectors.distinct(kernel.transitions.entries)
    for code, uses in Counter(codes.tolist()).items():
        weight.update(dict.fromkeys(names_in([table[code]]), uses))
    weight.update(dict.fromkeys(names_in(problem.criterion.scalars()[:1]), len(codes)))
    return f"give {max(problem.names, key=weight.__getitem__)} a value"


def symbolic_seconds() -> float | None:
    return DEFAULT_SYMBOLIC_SECONDS if seconds_left() == math.inf else None


@contextmanager
def within_limit(problem: Problem, seconds: float | None) -> Iterator[None]:
    """With free parameters, a job that no limit covers gets a default one."""
    if seconds is None and problem.names:
        seconds = symbolic_seconds()
    try:
        with time_limit(seconds):
            yield
    except TooLargeError as error:
        if not problem.names or "; give " in str(error):
            raise
        more = ", or allow more time" * isinstance(error, OutOfTimeError)
        raise type(error)(f"{error}; {advice(problem)}{more}") from None
