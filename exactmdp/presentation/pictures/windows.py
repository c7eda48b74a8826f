"""The part of each parameter's range that a picture or a slider shows."""

import math
from itertools import product

from flint import fmpq

from exactmdp.algebra.real.roots import approximate
from exactmdp.analysis.answers import Answer

_PROBES = 8


def window(answer: Answer, name: str) -> tuple[fmpq, fmpq]:
    """Its range; or else its bounds, or where it has none, around its value and every piece."""
    names = answer.problem.names
    if len(names) != 2:
        return _around(answer, name, [])
    first = [_around(answer, own, []) for own in names]
    ticks = [[a + (b - a) * fmpq(k, _PROBES) for k in range(1, _PROBES)] for a, b in first]
    unseen = [
        region.sample[name]
        for region in (cell.region for cell in answer.partition.cells)
        if region.sample
        and not all(a <= region.sample[own] <= b for own, (a, b) in zip(names, first))
        and not any(region.contains(dict(zip(names, point))) for point in product(*ticks))
    ]
    return _around(answer, name, unseen)


def _around(answer: Answer, name: str, wanted: list[fmpq]) -> tuple[fmpq, fmpq]:
    model, bounds = answer.model, answer.problem.domain.bounds([name])[name]
    if name in model.ranges:
        first, last = model.ranges[name]
        first = first if bounds.low is None else max(first, bounds.low)
        last = last if bounds.high is None else min(last, bounds.high)
        if first < last:
            return first, last
    marks = [approximate(point, 16) for point in answer.partition.breakpoints] + wanted
    marks += [x for x in (bounds.low, bounds.high, model.usual.get(name)) if isinstance(x, fmpq)]
    low, high = (min(marks), max(marks)) if marks else (fmpq(0), fmpq(0))
    margin = max(high - low, abs(low), abs(high)) / 2 or fmpq(5)
    unit = fmpq(10) ** math.floor(math.log10(int(margin.p)) - math.log10(int(margin.q)))
    return (
        ((low - margin) / unit).floor() * unit if bounds.low is None else bounds.low,
        ((high + margin) / unit).ceil() * unit if bounds.high is None else bounds.high,
    )
