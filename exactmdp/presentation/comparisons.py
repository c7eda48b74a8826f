"""Comparisons of policies, shown and as JSON."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from exactmdp.analysis.comparing import Compared
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Vector
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Content, Heading, Paragraph, noted, parts
from exactmdp.documents.numbers import Shown, json_texts, only_entry
from exactmdp.presentation import regions
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.presentation.results import distinguishing_digits, real_text

_COUNTED = {"start": "", "end": ", counted after each move", "half": ", counted by half cycles"}


def _entry(values: Vector) -> Content:
    """Nothing, where there is no such number."""
    is_missing = vectors.infinite(values)[0] and math.isnan(values[0])
    return "" if is_missing else only_entry(values)


def _standing(found: Compared, place: int) -> str:
    assert found.dominance is not None
    others = [found.policies[other] for other in found.dominance.beaten_by.get(place, ())]
    if len(others) == 2:
        return f"dominated by a mix of {others[0]} and {others[1]}"
    return f"dominated by {others[0]}" if others else "efficient"


def _names(found: Compared, places: Iterable[int]) -> str:
    return " or ".join(found.policies[place] for place in places)


@blocks_of.register
def _(found: Compared) -> Iterator[Block]:
    model, count, baseline = found.model, len(found.policies), [0] * len(found.policies)
    assert model.start is not None
    start = model.states[model.start.columns[0]] if len(model.start.columns) == 1 else "the start"
    yield Heading(f"Comparison of policies, from {start}")
    for name, (problem, *_) in found.problems.items():
        if name != problem.criterion.describe():
            meaning = problem.criterion.describe("sum").replace("average sum", "average")
            yield Paragraph(f"{name}: {meaning}{_COUNTED[found.countings[name]]}")
    if found.names:
        yield Paragraph(("Valid for ", *parts(regions.domain(found.domain, found.names))))
    names: columns.Column = "policy", found.policies.__getitem__
    # A formula in the weights alone says nothing that its terms do not.
    rewards = [
        n for n, x in found.values.items() if n in found.problems or not vectors.has_parameters(x)
    ]
    shown = [names, *((name, Shown(found.values[name]).with_decimal) for name in rewards)]
    has_ratio = found.cost is not None and found.effect is not None
    if found.dominance is not None and count > 1:
        shown.append(("standing", partial(_standing, found)))
        if has_ratio and count > 2:
            steps = found.frontier_ratios(found.dominance.frontier)
            shown.append(
                (f"{found.cost} per {found.effect}, along the frontier", lambda i: _entry(steps[i]))
            )
    yield columns.table(count, shown)
    if count > 1:
        yield Heading(f"Against {found.policies[0]}")
        shown = [
            names,
            *((n, Shown(found.differences(n, baseline)).with_decimal) for n in rewards),
        ]
        if has_ratio:
            ratios = found.ratios(baseline)
            shown.append((f"{found.cost} per {found.effect}", lambda place: _entry(ratios[place])))
        yield columns.table(count, shown).only(np.arange(count) > 0)
        yield from _preferences(found)
    yield from noted(found.notes)


def _preferences(found: Compared) -> Iterator[Block]:
    digits = distinguishing_digits([point for point, _, _ in found.turns()])
    for part, best in found.preferences:
        where = () if part is None else (", for ", regions.interval(part, digits))
        if part is not None or found.deciding not in found.problems:
            aim = "Greatest" if found.direction(found.deciding) > 0 else "Least"
            is_aimless = found.deciding in found.problems.keys() - found.model.all_rewards.keys()
            yield Paragraph(
                (
                    f"{aim if is_aimless else 'Best by'} {found.deciding}",
                    *where,
                    f": {_names(found, best)}",
                )
            )
    for point, before, after in found.turns():
        part = found.preferences[0][0]
        assert part is not None
        turn = f": from {_names(found, before)} to {_names(found, after)}"
        yield Paragraph(
            ("The preference turns at ", *notation.equals(part.name, point, digits), turn)
        )


@data_of.register
def _(found: Compared) -> dict[str, Any]:
    names, baseline = found.policies, [0] * len(found.policies)

    def by_policy(table: Mapping[str, Vector]) -> dict[str, dict[str, str]]:
        return {
            n: dict(zip(table, row)) for n, row in zip(names, zip(*map(json_texts, table.values())))
        }

    data: dict[str, Any] = {
        "criteria": {name: own[0].criterion.describe() for name, own in found.problems.items()},
        "count": dict(found.countings),
        "values": by_policy(found.values),
        "differences": by_policy(
            {name: found.differences(name, baseline) for name in found.values}
        ),
        "cost": found.cost,
        "effect": found.effect,
    }
    if has_ratio := found.cost is not None and found.effect is not None:
        data["ratios"] = {
            n: json_texts(x)[0] for n, x in zip(names[1:], found.ratios(baseline)[1:])
        }
    if (own := found.dominance) is not None:
        steps = found.frontier_ratios(own.frontier) if has_ratio else None
        data["frontier"] = {
            names[i]: json_texts(steps[i])[0] if steps and i != own.frontier[0] else None
            for i in own.frontier
        }
        beaten = {names[place]: [names[i] for i in by] for place, by in own.beaten_by.items()}
        data["dominated"] = {name: by[0] for name, by in beaten.items() if len(by) == 1}
        data["extendedly_dominated"] = {name: by for name, by in beaten.items() if len(by) == 2}
    if found.preferences:
        data["preferred"] = None if found.turns() else names[found.preferences[0][1][0]]
        data["thresholds"] = [
            {"at": real_text(x), "before": names[a[0]], "after": names[b[0]]}
            for x, a, b in found.turns()
        ]
    return data | {"parameters": found.names, "notes": list(found.notes)}
