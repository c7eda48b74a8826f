"""The part of each parameter's range that a picture or a slider shows."""

from __future__ import annotations

from flint import fmpq

from exactmdp.algebra.real.roots import approximate
from exactmdp.analysis.answers import Answer


def window(answer: Answer, name: str) -> tuple[fmpq, fmpq]:
    """The parameter's bounds, or where it has none, enough to hold every breakpoint."""
    bounds = answer.problem.domain.bounds([name])[name]
    marks = [approximate(point, 16) for point in answer.partition.breakpoints]
    marks += [end for end in (bounds.low, bounds.high) if end is not None]
    low, high = (min(marks), max(marks)) if marks else (fmpq(0), fmpq(0))
    margin = (high - low) / 2 or max(abs(low), fmpq(5))
    return (
        fmpq((low - margin).floor()) if bounds.low is None else bounds.low,
        fmpq((high + margin).ceil()) if bounds.high is None else bounds.high,
    )
