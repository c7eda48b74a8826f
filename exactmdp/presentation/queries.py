"""The answers to properties, shown and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from exactmdp.algebra.text.printing import exact_text
from exactmdp.analysis.results import Result
from exactmdp.documents import notation
from exactmdp.documents.blocks import Block, Heading, Paragraph, parts
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.presentation.results import distinguishing_digits, real_text, sympy_text, texts_of
from exactmdp.querying import Answer, Answers


@blocks_of.register
def _(found: Answers) -> Iterator[Block]:
    for answer in found.answers:
        problem, partition, asked = answer.problem, answer.partition, answer.property
        yield Heading(f"{asked.name}: {asked.text}" if asked.name else asked.text)
        digits = distinguishing_digits(partition.breakpoints)
        for cell in partition.cells:
            value = cell.outcome.values[0]
            shown = (
                (str(value).lower(),) if isinstance(value, bool) else notation.with_decimal(value)
            )
            where = (
                () if partition.is_whole else (*parts(notation.region(cell.region, digits)), ": ")
            )
            yield Paragraph(("  ", *where, *shown))
        for point in partition.breakpoints:
            name = problem.names[0]
            yield Paragraph(
                ("Breakpoint: ", notation.name(name), " = ", *notation.real(point, name, digits))
            )
        if problem.names:
            yield Paragraph(("Valid for ", *parts(notation.domain(problem.domain, problem.names))))
        yield from (Paragraph(f"Note: {note}") for note in partition.notes)
    yield from (Paragraph(f"Note: {note}") for note in found.notes)


def _data(answer: Answer) -> dict[str, Any]:
    partition, result = answer.partition, Result(answer.problem, answer.partition)
    by_cell = [cell.outcome.values for cell in partition.cells]
    plain = partition.is_whole and isinstance(by_cell[0][0], bool)
    data = {
        "name": answer.property.name,
        "property": answer.property.text,
        "value": by_cell[0][0] if plain else texts_of(result, by_cell)[0],
    }
    if answer.problem.names:
        data["domain"], data["complete"] = sympy_text(result.domain), partition.complete
        data["breakpoints"] = [real_text(point) for point in partition.breakpoints]
        data["pieces"] = [
            {
                "condition": sympy_text(cell.region.condition({})),
                "value": exact_text(cell.outcome.values[0]),
            }
            for cell in partition.cells
        ]
    return data


@data_of.register
def _(found: Answers) -> dict[str, Any]:
    notes = [*found.notes, *(note for answer in found.answers for note in answer.partition.notes)]
    return {
        "results": [_data(answer) for answer in found.answers],
        **({"notes": notes} if notes else {}),
    }
