"""The part of each parameter's range that a picture or a slider shows."""

from __future__ import annotations

import math

from flint import fmpq

from exactmdp.algebra.real.roots import approximate
from exactmdp.analysis.answers import Answer


def window(answer: Answer, name: str) -> tuple[fmpq, fmpq]:
    """Its range; or else its bounds, or where it has none, around its value and the breakpoints."""
    model, bounds = answer.model, answer.problem.domain.bounds([name])[name]
    if name in model.ranges:
        first, last = model.ranges[name]
        first = first if bounds.low is None else max(first, bounds.low)
        last = last if bounds.high is None else min(last, bounds.high)
        if first < last:
            return first, last
    marks = [approximate(point, 16) for point in answer.partition.breakpoints]
    marks += [x for x in (bounds.low, bounds.high, model.usual.get(name)) if isinstance(x, fmpq)]
    low, high = (min(marks), max(marks)) if marks else (fmpq(0), fmpq(0))
    margin = max(high - low, abs(low), abs(high)) / 2 or fmpq(5)
    unit = fmpq(10) ** math.floor(math.log10(int(margin.p)) - math.log10(int(margin.q)))
    return (
        ((low - margin) / unit).floor() * unit if bounds.low is None else bounds.low,
        ((high + margin) / unit).ceil() * unit if bounds.high is None else bounds.high,
    )
