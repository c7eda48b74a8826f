"""Sensitivities and sweeps, shown and as JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from typing import Any

from exactmdp.algebra.real.roots import Root
from exactmdp.algebra.text.decimals import READABLE_DIGITS
from exactmdp.algebra.text.printing import exact_text
from exactmdp.algebra.text.symbolic import sympy_text
from exactmdp.analysis.effects import Effect, Findings
from exactmdp.analysis.sweeps import Grid
from exactmdp.arrays import vectors
from exactmdp.documents import notation
from exactmdp.documents.blocks import Block, Content, Heading, Paragraph, Table, noted
from exactmdp.documents.numbers import (
    Shown,
    decimal_only,
    digits_shown,
    json_text,
    json_texts,
    with_decimal,
)
from exactmdp.presentation import regions
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.presentation.results import outcome_blocks, reward_in_use, title


def _slope(effect: Effect) -> Content:
    if effect.left == effect.right:
        return with_decimal(effect.right)
    if isinstance(effect.left, float) and isinstance(effect.right, float):
        return "undefined"
    sides = [
        ("undefined",) if isinstance(s, float) else with_decimal(s)
        for s in (effect.left, effect.right)
    ]
    return ("left ", *sides[0], ", right ", *sides[1])


@blocks_of.register
def _(findings: Findings) -> Iterator[Block]:
    study, answer, model = findings.study, findings.study.answer, findings.study.problem.model
    yield Heading(title(answer))
    yield from reward_in_use(answer.problem)
    yield from outcome_blocks(answer, answer.outcomes[0])
    state, deciding = study.first_state(findings.state), study.problem.is_deciding

    digits = digits_shown() or READABLE_DIGITS

    def row(effect: Effect, ranged: bool) -> list[Content]:
        interval = findings.intervals.get(effect.name)
        numbers = notation.value(effect.at), _slope(effect), decimal_only(effect.elasticity)
        where: Content = regions.interval(interval, digits) if interval else "not found in time"
        return [notation.name(effect.name), *numbers, *[where] * ranged]

    for quantity, effects in findings.ranked.items():
        ranged = quantity == "values" and deciding
        yield Heading(f"Effect on the {study.subject(quantity, findings.state)}")
        header = ["parameter", "at", "derivative", "elasticity"] + [
            "policy stays optimal for"
        ] * ranged
        yield Table.of(header, [row(effect, ranged) for effect in effects])
        for name in study.problem.names if findings.with_formulas else ():
            formula = notation.value(study.formula(quantity, name, state))
            yield Paragraph(
                (f"Derivative at {model.states[state]} by ", notation.name(name), ": ", formula)
            )
    for name, interval in findings.intervals.items() if deciding else ():
        for end in (interval.low, interval.high):
            if isinstance(end, Root):
                yield Paragraph(
                    ("Exactly, the policy changes at ", *notation.equals(name, end, digits))
                )
    yield from noted(model.notes)


@data_of.register
def _(findings: Findings) -> dict[str, Any]:
    study, model, names = findings.study, findings.study.problem.model, findings.study.problem.names

    def tables(quantity: str) -> dict[str, Any]:
        def table(cell: Callable[[str, int], Any]) -> dict[str, Any]:
            return {
                n: {str(state): cell(n, s) for s, state in enumerate(model.states)} for n in names
            }

        effect = cache(partial(study.effect, quantity))
        data = {
            "derivatives": table(lambda n, s: json_text(effect(n, s).slope)),
            "elasticities": table(lambda n, s: json_text(effect(n, s).elasticity)),
            "one_sided": table(
                lambda n, s: [*map(json_text, (effect(n, s).left, effect(n, s).right))]
            ),
        }
        if findings.with_formulas:
            data["formulas"] = table(lambda n, s: json_text(study.formula(quantity, n, s)))
        return data

    intervals = {name: sympy_text(found.to_set()) for name, found in findings.intervals.items()}
    return {
        "at": {name: exact_text(value) for name, value in study.point.items()},
        **tables("values"),
        "ranking": [effect.name for effect in findings.ranked["values"]],
        "intervals": {name: intervals.get(name) for name in names},
        "solution": data_of(study.answer),
        "notes": list(model.notes),
        **{quantity: tables(quantity) for quantity in findings.ranked if quantity != "values"},
    }


@blocks_of.register
def _(grid: Grid) -> Iterator[Block]:
    points = list(product(*grid.axes.values()))
    values, shown = Shown(grid.values), grid.states[:8]

    def row(index: int) -> list[Content]:
        places = range(index * len(grid.states), index * len(grid.states) + len(shown))
        return [*map(notation.value, points[index]), *map(values.with_decimal, places)]

    yield Table(
        [*map(notation.name, grid.axes), *map(str, shown)], len(points), row, len(grid.axes)
    )
    if len(shown) < len(grid.states):
        yield Paragraph(f"... and {len(grid.states) - len(shown):,} more states")
    yield from noted(grid.notes)


@data_of.register
def _(grid: Grid) -> dict[str, Any]:
    texts = vectors.vector(json_texts(grid.values)).reshape(grid.shape)
    return {
        "axes": {name: [*map(exact_text, axis)] for name, axis in grid.axes.items()},
        "states": [str(state) for state in grid.states],
        "values": texts.tolist(),
        "notes": list(grid.notes),
    }
