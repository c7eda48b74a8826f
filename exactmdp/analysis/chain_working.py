"""The working behind a chain's structure: its classes, balance equations and absorption."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from exactmdp.analysis.derivation import ChainWorking
from exactmdp.arrays import vectors
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.reach import Reach
from exactmdp.criteria.shared.long_run import balance_equations
from exactmdp.criteria.time_to import TimeTo
from exactmdp.documents import columns
from exactmdp.documents.blocks import Block, Heading, Paragraph, abridged
from exactmdp.errors import ExactMDPError, listed
from exactmdp.markov.long_run import LongRun
from exactmdp.model.definition import Definition

_MOST_CLASSES = 6


def chain_working(model: Definition) -> ChainWorking:
    if not model.kernel.is_chain:
        raise ExactMDPError("steps() and --steps derive the structure of a chain; give a policy")
    return ChainWorking([*_blocks(model)])


def _blocks(model: Definition) -> Iterator[Block]:
    long_run = LongRun(model.uniformised.kernel.transitions)
    classes, policy = long_run.classes, model.kernel.weights_of(model.kernel.choice_starts[:-1])

    def solved(criterion: Criterion) -> Iterable[Block]:
        return criterion.policy_equations(
            model, policy, criterion.evaluate(model, policy, model.domain)
        )

    def leads_to(index: int) -> str:
        members = classes.all[index]
        targets = np.setdiff1d(model.kernel.transitions.take(members).columns, members)
        return listed(model.named(targets[:9])) or "nowhere"

    yield Heading("The classes")
    yield Paragraph(
        "States communicate if each leads to the other. A class is recurrent if it is never left."
    )
    table = columns.class_table(model, classes)
    yield replace(
        table, header=[*table.header, "leaves for"], row=lambda i: [*table.row(i), leads_to(i)]
    )
    yield Heading("The balance equations")
    yield from balance_equations(model, model.kernel, long_run)
    if classes.recurrent.all():
        return
    for place in abridged(len(classes.closed), _MOST_CLASSES) if len(classes.closed) > 1 else ():
        if not isinstance(place, int):
            yield place
            continue
        members = classes.closed[place]
        yield Heading(
            f"V, the probability of ending in {columns.state_set(model.named(members[:13]))}"
        )
        yield from solved(Reach(vectors.marked(model.kernel.size, members)))
    yield Heading("V, the mean time until a recurrent class is entered")
    yield from solved(TimeTo(classes.recurrent))
