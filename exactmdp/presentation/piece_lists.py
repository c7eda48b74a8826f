"""Many pieces in brief: a line for each, with its range and what changes."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from exactmdp.analysis.answers import Answer
from exactmdp.documents import notation
from exactmdp.documents.blocks import Block, Content, Paragraph, Table, joined, parts
from exactmdp.errors import counted, listed
from exactmdp.parametric.regions import Cell, Interval
from exactmdp.presentation import regions
from exactmdp.solvers.outcomes import Outcome

_FEWEST_PIECES, _FEWEST_ROWS, _LONGEST_CONDITION = 5, 60, 60


def is_crowded(answer: Answer) -> bool:
    count = len(answer.outcomes)
    return count >= _FEWEST_PIECES and count * (answer.model.kernel.size + 4) >= _FEWEST_ROWS


def _changes(answer: Answer, before: Outcome, after: Outcome) -> str:
    model, steps = answer.model, len(after.choices)
    texts = (
        f"{model.states[s]}{f' with {steps - step} left' * (steps > 1)}: {model.actions[new[s]]}"
        for step, (old, new) in enumerate(zip(before.choices, after.choices))
        for s in np.flatnonzero(old != new).tolist()
    )
    return listed(texts, 4) or "only the values"


def _condition(cell: Cell, digits: int) -> Content:
    shown = regions.region(cell.region, digits)
    length = sum(len(part if isinstance(part, str) else part.text) for part in parts(shown))
    if isinstance(cell.region, Interval) or length <= _LONGEST_CONDITION:
        return shown
    count = sum(len(own.essential) for own in cell.region.alternatives)
    return counted(count, "inequality", "inequalities")


def piece_list(answer: Answer, digits: int) -> Iterator[Block]:
    cells, model = answer.partition.cells, answer.model
    is_line, first = len(answer.problem.names) == 1, answer.outcomes[0]

    def row(index: int) -> list[Content]:
        before = cells[index - 1].outcome if is_line else first
        change = _changes(answer, before, cells[index].outcome) if index else ""
        return [str(index + 1), _condition(cells[index], digits), change]

    if first.choices:
        actions = (f"{s}: {a}" for s, a in model.policy_of(first.choices[0]).items())
        when = " at the first step" * (len(first.choices) > 1)
        yield Paragraph(f"Piece 1 has the actions{when} {listed(actions, 20)}")
    yield Table(
        ["piece", "where", "changes" if is_line else "changes from piece 1"], len(cells), row
    )
    yield Paragraph("For the formulas, give --formulas, or print each of the pieces.")


def start_breakpoints(answer: Answer, digits: int) -> Iterator[Block]:
    """Under a horizon, most breakpoints belong to states that the start does not meet in time."""
    cells, name = answer.partition.cells, answer.problem.names[0]
    if answer.problem.criterion.horizon is None or (means := answer.start_values()) is None:
        return
    ends = [
        cell.region.high
        for cell, (before, after) in zip(cells, pairwise(means))
        if isinstance(cell.region, Interval)
        and cell.region.high is not None
        and before[0] != after[0]
    ]
    if len(ends) < len(cells) - 1 and len(answer.problem.names) == 1:
        points = joined("; ", [notation.equals(name, end, digits) for end in ends])
        lead = "From the start, the value changes its formula only at "
        yield Paragraph((lead, *points) if ends else "From the start, the value has one formula.")
