"""A chain's distributions and hitting laws through time, shown and as JSON."""

from collections.abc import Iterator
from typing import Any

from exactmdp.algebra.analytic import notes_on
from exactmdp.algebra.text.printing import short_text
from exactmdp.arrays import vectors
from exactmdp.documents import columns
from exactmdp.documents.blocks import Block, Heading, noted
from exactmdp.documents.numbers import json_text, json_texts
from exactmdp.model.chain_laws import Laws
from exactmdp.presentation.registry import blocks_of, data_of

_MOST_COLUMNS = 12


def _notes(laws: Laws) -> list[str]:
    return [*laws.model.notes, *notes_on(value for row in laws.rows for value in row)]


@blocks_of.register
def _(laws: Laws) -> Iterator[Block]:
    model, unit = laws.model, "time" if laws.model.is_continuous else "step"
    yield Heading(laws.title)
    if len(laws.times) == 1 or model.kernel.size > max(_MOST_COLUMNS, len(laws.times)):
        headings = (f"at {unit} {short_text(time)}" for time in laws.times)
        by_time = (columns.value_columns(*column) for column in zip(headings, laws.rows))
        yield columns.state_table(model, [column for own in by_time for column in own])
    else:
        entries = map(vectors.vector, zip(*laws.rows))
        by_state = [(unit, vectors.vector(laws.times)), *zip(map(str, model.states), entries)]
        yield columns.table(len(laws.times), [columns.value_columns(*x)[0] for x in by_state])
    yield from noted(_notes(laws))


@data_of.register
def _(laws: Laws) -> dict[str, Any]:
    states = [*map(str, laws.model.states)]
    return {
        "times": [*map(json_text, laws.times)],
        "laws": [dict(zip(states, json_texts(row))) for row in laws.rows],
        "notes": _notes(laws),
    }
