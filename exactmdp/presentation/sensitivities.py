"""Sensitivities and sweeps, shown and as JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from exactmdp.algebra.real.roots import Root
from exactmdp.algebra.text.printing import exact_text
from exactmdp.analysis.sensitivities import Effect, Effects, Sensitivity
from exactmdp.analysis.sweeps import Sweep
from exactmdp.arrays import vectors
from exactmdp.documents import notation
from exactmdp.documents.blocks import Block, Content, Heading, Paragraph, Table
from exactmdp.errors import TooLargeError
from exactmdp.parametric.regions import Interval
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.presentation.results import outcome_blocks, sympy_text, title
from exactmdp.progress import allowance, limited_to

INTERVAL_SECONDS = 60


@dataclass(frozen=True)
class Study:
    """A sensitivity, seen from one state or from the start."""

    found: Sensitivity
    state: int | None = None
    formulas: bool = False

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """Those that can be found in reasonable time, the most important first."""
        study, result = self.found._study, {}
        with suppress(TooLargeError), limited_to(study.time_limit or allowance(INTERVAL_SECONDS)):
            for effect in self.found._ranked(self.state):
                result[effect.name] = study.interval(effect.name)
        return result

    @property
    def quantities(self) -> list[Effects]:
        found = self.found
        long_run = found._study.problem.criterion.has_bias
        return [found, found.bias, found.stationary] if long_run else [found]


def _slope(effect: Effect) -> Content:
    if effect.left == effect.right:
        return notation.with_decimal(effect.right)
    if isinstance(effect.left, float) and isinstance(effect.right, float):
        return "undefined"
    sides = [
        ("undefined",) if isinstance(s, float) else notation.with_decimal(s)
        for s in (effect.left, effect.right)
    ]
    return ("left ", *sides[0], ", right ", *sides[1])


@blocks_of.register
def _(study: Study) -> Iterator[Block]:
    solution, model = study.found.solution, study.found._study.problem.model
    yield Heading(title(solution))
    yield from outcome_blocks(solution, solution._partition.cells[0].outcome)
    state = study.found._focus(study.state)
    deciding = not model.kernel.is_chain and solution._problem.policy is None
    for number, effects in enumerate(study.quantities):
        ranged = number == 0 and deciding
        rows: list[list[Content]] = []
        for effect in effects._ranked(study.state):
            interval = study.intervals.get(effect.name) if ranged else None
            row: list[Content] = [
                notation.name(effect.name),
                notation.value(effect.at),
                _slope(effect),
                notation.decimal(effect.elasticity),
            ]
            rows.append(
                row + [notation.interval(interval) if interval else "not found in time"] * ranged
            )
        yield Heading(f"Effect on the {effects._subject(study.state)}")
        yield Table.of(
            ["parameter", "at", "derivative", "elasticity"] + ["policy stays optimal for"] * ranged,
            rows,
        )
        if study.formulas:
            for name in study.found._study.problem.names:
                formula = notation.value(effects._formula(name, state))
                yield Paragraph(
                    (f"Derivative at {model.states[state]} by ", notation.name(name), ": ", formula)
                )
    for name, interval in study.intervals.items() if deciding else ():
        for end in (interval.low, interval.high):
            if isinstance(end, Root):
                yield Paragraph(
                    (
                        "Exactly, the policy changes at ",
                        notation.name(name),
                        " = ",
                        *notation.real(end, name),
                    )
                )
    yield from (Paragraph(f"Note: {note}") for note in model.notes)


@data_of.register
def _(study: Study) -> dict[str, Any]:
    found = study.found
    problem = found._study.problem
    model, names = problem.model, problem.names

    def tables(effects: Effects) -> dict[str, Any]:
        cells = {
            name: {str(state): effects._effect(name, s) for s, state in enumerate(model.states)}
            for name in names
        }
        readers: dict[str, Callable[[Effect], Any]] = {
            "derivatives": lambda effect: exact_text(effect.slope),
            "elasticities": lambda effect: exact_text(effect.elasticity),
            "one_sided": lambda effect: [exact_text(effect.left), exact_text(effect.right)],
        }
        data = {
            key: {
                name: {state: read(effect) for state, effect in row.items()}
                for name, row in cells.items()
            }
            for key, read in readers.items()
        }
        if study.formulas:
            data["formulas"] = {
                name: {
                    str(state): exact_text(effects._formula(name, s))
                    for s, state in enumerate(model.states)
                }
                for name in names
            }
        return data

    data = {
        "at": {name: exact_text(value) for name, value in found._study.point.items()},
        **tables(found),
        "ranking": [effect.name for effect in found._ranked(study.state)],
        "intervals": {
            name: sympy_text(study.intervals[name].to_set()) if name in study.intervals else None
            for name in names
        },
        "solution": data_of(found.solution),
        "notes": list(model.notes),
    }
    if problem.criterion.has_bias:
        data |= {"bias": tables(found.bias), "stationary": tables(found.stationary)}
    return data


@blocks_of.register
def _(found: Sensitivity) -> Iterator[Block]:
    yield from blocks_of(Study(found))


@data_of.register
def _(found: Sensitivity) -> dict[str, Any]:
    return data_of(Study(found))


@blocks_of.register
def _(sweep: Sweep) -> Iterator[Block]:
    points = list(product(*sweep._axes.values()))
    values = sweep._values.reshape(len(points), -1)
    shown = sweep.states[:8]

    def row(index: int) -> list[Content]:
        return [*map(notation.value, points[index]), *map(notation.with_decimal, values[index, :8])]

    yield Table(
        [*map(notation.name, sweep._axes), *map(str, shown)], len(points), row, len(sweep._axes)
    )
    if len(shown) < len(sweep.states):
        yield Paragraph(f"... and {len(sweep.states) - len(shown):,} more states")
    yield from (Paragraph(f"Note: {note}") for note in sweep.notes)


@data_of.register
def _(sweep: Sweep) -> dict[str, Any]:
    texts = vectors.mapped(exact_text, sweep._values.ravel()).reshape(sweep._values.shape)
    return {
        "axes": {name: [str(x) for x in axis] for name, axis in sweep._axes.items()},
        "states": [str(state) for state in sweep.states],
        "values": texts.tolist(),
        "notes": list(sweep.notes),
    }
