"""The part of each parameter's range that a picture or a slider shows."""

from __future__ import annotations

from flint import fmpq

from exactmdp.algebra.real.roots import approximate
from exactmdp.analysis.results import Result


def window(result: Result, name: str) -> tuple[fmpq, fmpq]:
    """The parameter's bounds, or where it has none, enough to hold every breakpoint."""
    bounds = result._problem.domain.bounds([name])[name]
    marks = [approximate(point, 16) for point in result._partition.breakpoints]
    marks += [end for end in (bounds.low, bounds.high) if end is not None]
    low, high = (min(marks), max(marks)) if marks else (fmpq(0), fmpq(0))
    margin = (high - low) / 2 or max(abs(low), fmpq(5))
    return (
        fmpq((low - margin).floor()) if bounds.low is None else bounds.low,
        fmpq((high + margin).ceil()) if bounds.high is None else bounds.high,
    )
