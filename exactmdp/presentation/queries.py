"""The answers to properties, shown and as JSON."""

from collections.abc import Iterator
from typing import Any

from exactmdp.algebra.text.symbolic import sympy_text
from exactmdp.analysis.answers import Answer
from exactmdp.documents import notation
from exactmdp.documents.blocks import Block, Heading, Paragraph, Table, noted, parts
from exactmdp.documents.numbers import json_text, with_decimal
from exactmdp.errors import ExactMDPError
from exactmdp.presentation import regions
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.presentation.results import (
    distinguishing_digits,
    domain_text,
    real_text,
    texts_of,
)
from exactmdp.properties.filters import Span
from exactmdp.properties.objectives import Points
from exactmdp.querying import PropertyAnswers, truth_of


def _notes(answer: Answer) -> list[str]:
    return [*answer.partition.notes, *answer.problem.criterion.notes(answer.model, answer.outcomes)]


@blocks_of.register
def _(found: PropertyAnswers) -> Iterator[Block]:
    for asked, answer in found.answers:
        yield Heading(": ".join(filter(None, [asked.name, asked.text])))
        if isinstance(answer, ExactMDPError):
            yield Paragraph((f"  Not answered: {answer}",))
            continue
        problem, partition = answer.problem, answer.partition
        digits = distinguishing_digits(partition.breakpoints)
        for cell in partition.cells:
            value = cell.outcome.values[0]
            if isinstance(value, Points):
                headings = [f"objective {place + 1}" for place in range(len(value.vertices[0]))]
                yield Table.of(headings, [[*map(with_decimal, own)] for own in value.vertices])
                continue
            if isinstance(value, Span):
                yield Paragraph(
                    ("  from ", *with_decimal(value[0]), " to ", *with_decimal(value[1]))
                )
                continue
            shown = (str(value).lower(),) if isinstance(value, bool) else with_decimal(value)
            where = (
                (*parts(regions.region(cell.region, digits)), ": ") if answer.has_branches else ()
            )
            yield Paragraph(("  ", *where, *shown))
        for point in partition.breakpoints:
            yield Paragraph(("Breakpoint: ", *notation.equals(problem.names[0], point, digits)))
        if problem.names:
            yield Paragraph(("Valid for ", *parts(regions.domain(problem.domain, problem.names))))
        yield from noted(_notes(answer))
    yield from noted(found.notes)


def _data(answer: Answer | ExactMDPError) -> dict[str, Any]:
    if isinstance(answer, ExactMDPError):
        return {"error": str(answer)}
    partition, truth = answer.partition, truth_of(answer)
    by_cell = [outcome.values for outcome in answer.outcomes]
    if isinstance(front := by_cell[0][0], Points):
        return {"value": [[*map(json_text, vertex)] for vertex in front.vertices]}
    if isinstance(front, Span):
        return {"value": [*map(json_text, front)]}
    data: dict[str, Any] = {"value": texts_of(answer, by_cell)[0] if truth is None else truth}
    if answer.problem.names:
        data["domain"], data["complete"] = domain_text(answer.problem), partition.complete
        data["breakpoints"] = [real_text(point) for point in partition.breakpoints]
        data["pieces"] = [
            {"condition": sympy_text(cell.region.condition({})), "value": json_text(values[0])}
            for cell, values in zip(partition.cells, by_cell)
        ]
    return data


@data_of.register
def _(found: PropertyAnswers) -> dict[str, Any]:
    notes = [
        *found.notes,
        *(note for _, x in found.answers if isinstance(x, Answer) for note in _notes(x)),
    ]
    results = [{"name": p.name, "property": p.text, **_data(answer)} for p, answer in found.answers]
    return {"results": results, **({"notes": notes} if notes else {})}
