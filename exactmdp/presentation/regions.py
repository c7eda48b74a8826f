"""Intervals, regions and domains as `Math`."""

from collections.abc import Iterable

from flint import fmpq

from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.real.roots import Real
from exactmdp.algebra.text import printing, symbolic
from exactmdp.documents.blocks import Content, Math, joined
from exactmdp.documents.notation import fused, name, rounded, sign, typeset, value
from exactmdp.parametric.regions import Interval, Region


def constraint(item: Constraint) -> Math:
    return typeset(
        printing.constraint_text(item),
        lambda: symbolic.to_condition([item], {}),
    )


def interval(region: Interval, digits: int = 6) -> Math:
    def end(number: Real) -> Math:
        short = isinstance(number, fmpq) and number.height_bits() <= 32
        return (
            value(number)
            if short and isinstance(number, fmpq)
            else fused([rounded(number, digits), Math("...", lambda: r"\ldots")])
        )

    variable = name(region.name)
    if region.low is not None and region.is_point:
        return fused([variable, sign("="), end(region.low)])
    if region.high is None:
        if region.low is None:
            return fused([Math("any ", lambda: r"\text{any }"), variable])
        return fused([variable, sign(">=" if region.has_low else ">"), end(region.low)])
    below = [] if region.low is None else [end(region.low), sign("<=" if region.has_low else "<")]
    return fused([*below, variable, sign("<=" if region.has_high else "<"), end(region.high)])


def region(item: Region, digits: int = 6) -> Content:
    if isinstance(item, Interval):
        return interval(item, digits)
    alternatives = [
        joined(" and ", [constraint(c) for c in part.essential]) or "the whole domain"
        for part in item.alternatives
    ]
    return joined("; or ", alternatives)


def domain(item: Domain, names: Iterable[str]) -> Content:
    shown = sorted({*item.box, *set(names).difference(item.names)})
    bounds = [
        interval(Interval(parameter, b.low, b.high, b.has_low, b.has_high))
        for parameter, b in item.bounds(shown).items()
    ]
    return joined(", ", [*bounds, *map(constraint, item.others)])
