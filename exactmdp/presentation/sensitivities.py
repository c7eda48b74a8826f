"""Sensitivities and sweeps, shown and as JSON."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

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
    only_entry,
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
        ranged = quantity == "values" and deciding and not model.has_intervals
        yield Heading(f"Effect on the {study.subject(quantity, findings.state)}")
        header = ["parameter", "at", "derivative", "elasticity"] + [
            "policy stays optimal for"
        ] * ranged
        yield Table.of(header, [row(effect, ranged) for effect in effects])
        for name in study.names if findings.with_formulas else ():
            formula = notation.value(study.formula(quantity, name, state))
            yield Paragraph(
                (f"Derivative at {model.states[state]} by ", notation.name(name), ": ", formula)
            )
    if findings.swings:
        yield Heading(f"The {study.subject('values', findings.state)}, at the ends of each range")
        yield Paragraph(("At the point: ", *only_entry(study.moved("values", findings.state, {}))))
        rows: list[list[Content]] = [
            [
                notation.name(own.name),
                *map(notation.value, own.span),
                *map(Shown(own.values).with_decimal, (0, 1)),
            ]
            for own in findings.swings
        ]
        yield Table.of(["parameter", "from", "to", "at the lower end", "at the upper end"], rows)
    for name, interval in findings.intervals.items() if deciding else ():
        for end in (interval.low, interval.high):
            if isinstance(end, Root):
                yield Paragraph(
                    ("Exactly, the policy changes at ", *notation.equals(name, end, digits))
                )
    yield from noted(model.notes)


@data_of.register
def _(findings: Findings) -> dict[str, Any]:
    study, model, names = findings.study, findings.study.problem.model, findings.study.names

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
        "ranges": {own.name: own.span.texts() for own in findings.swings},
        "swings": {own.name: json_texts(own.values) for own in findings.swings},
        "solution": data_of(study.answer),
        "notes": list(model.notes),
        **{quantity: tables(quantity) for quantity in findings.ranked if quantity != "values"},
    }


@blocks_of.register
def _(grid: Grid) -> Iterator[Block]:
    points, actions = grid.points(), grid.actions
    values, shown = Shown(grid.values), grid.states[:8]
    has_choice = (np.diff(grid.model.kernel.choice_starts) > 1) & grid.has_actions

    def cell(place: int) -> Content:
        is_chosen = has_choice[place % len(has_choice)] and grid.choices[place] >= 0
        return *values.with_decimal(place), f", {actions[place]}" * bool(is_chosen)

    def row(index: int) -> list[Content]:
        places = range(index * len(grid.states), index * len(grid.states) + len(shown))
        return [*map(notation.value, points[index]), *map(cell, places)]

    yield Table(
        [*map(notation.name, grid.axes), *map(str, shown)], len(points), row, len(grid.axes)
    )
    if len(shown) < len(grid.states):
        yield Paragraph(f"... and {len(grid.states) - len(shown):,} more states")
    yield from noted(grid.notes)


@data_of.register
def _(grid: Grid) -> dict[str, Any]:
    actions = vectors.mapped(lambda action: action if action is None else str(action), grid.actions)
    texts = vectors.vector(json_texts(grid.values)).reshape(grid.shape)
    return {
        "axes": {name: [*map(exact_text, axis)] for name, axis in grid.axes.items()},
        "states": [str(state) for state in grid.states],
        "values": texts.tolist(),
        "actions": actions.reshape(grid.shape).tolist() if grid.has_actions else None,
        "is_list": grid.is_list,
        "notes": list(grid.notes),
    }
