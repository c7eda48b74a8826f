"""A derivation, written out as on a blackboard."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from exactmdp.analysis.derivation import Advantages, ChainWorking, Working
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Vector
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Heading, Paragraph, Table, abridged, parts
from exactmdp.documents.renderers import Markdown
from exactmdp.errors import counted, listed
from exactmdp.model.definition import Definition
from exactmdp.model.display import MAX_ROWS
from exactmdp.presentation import regions
from exactmdp.presentation.iterations import sweep_blocks
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.solvers.backward_induction import Step

_MOST_COMPARED = 24


def _some(count: int, blocks: Callable[[int], Iterator[Block]]) -> Iterator[Block]:
    for item in abridged(count):
        yield from blocks(item) if isinstance(item, int) else [item]


def _meaning(symbol: str, is_pinned: bool) -> str:
    if symbol == "g":
        return "g is the policy's gain"
    if symbol == "h":
        return "h holds its relative values" if is_pinned else "h is the policy's bias"
    before = "h" if symbol == "y1" else f"y{int(symbol[1:]) - 1}"
    equation = f"{before} + {symbol} = P {symbol}"
    return f"{symbol} settles ties, and solves {equation} with a stationary mean of 0"


def _round(working: Working, index: int) -> Iterator[Block]:
    answer, record = working.answer, working.rounds[index]
    model, kernel, levels = answer.model, record.kernel, record.levels
    settled = ~vectors.marked(kernel.size, kernel.owners[record.allowed])
    actions: columns.Column = (
        "action",
        lambda s: "" if settled[s] else columns.action_name(model, record.choices[s]),
    )
    values: list[columns.Column] = []
    tests: list[columns.Column] = []
    for level in levels:
        own = np.where(settled, answer.outcomes[0].values, level.values)
        width = 2 if len(levels) == 1 else 1
        values += columns.value_columns(level.symbol, own)[:width]
        tests += columns.value_columns(level.q_label, level.q_values(kernel))[:width]
    equations = working.round_equations.get(index, [])
    yield Heading(f"Round {index + 1}: evaluate the policy")
    is_pinned = working.request.pin is not None
    if meanings := [_meaning(level.symbol, is_pinned) for level in levels if level.symbol != "V"]:
        duration = ", tau its mean duration" * model.is_timed
        yield Paragraph(
            f"With r an action's expected {model.noun}{duration} and P its probabilities, "
            f"{'; '.join(meanings)}."
        )
    yield columns.state_table(model, [actions, *([] if equations else values)]).only(
        ~model.terminal
    )
    yield from equations
    if equations and len(levels) > 1:
        yield columns.state_table(model, values)

    def mark(choice: int) -> str:
        state = kernel.owners[choice]
        if record.choices[state] == choice:
            return "current"
        return "better" if record.improved[state] == choice else ""

    order = ", one column at a time, going right only on a tie" if len(levels) > 1 else ""
    yield Paragraph(f"Compare the actions{order}:")
    table = columns.choice_table(model, [*tests, ("", mark)])
    shown, switching = (
        record.allowed & ~model.terminal[kernel.owners],
        record.choices != record.improved,
    )
    if shown.sum() > _MOST_COMPARED and switching.any():
        yield replace(table.only(shown & switching[kernel.owners]), is_whole=True)
        yield Paragraph("In the other states, no action is better.")
    else:
        yield table.only(shown)
    changes = listed(
        f"{model.states[s]} from {model.actions[record.choices[s]]} to "
        f"{model.actions[record.improved[s]]}"
        for s in np.flatnonzero(record.choices != record.improved)[:9].tolist()
    )
    yield Paragraph(
        f"Switch {changes}." if changes else "No action is better, so the policy is optimal."
    )


def _values_table(
    model: Definition, count: int, values: Callable[[int], Vector], title: str
) -> Table:
    shown = [index for index in abridged(count) if isinstance(index, int)]
    return columns.state_table(
        model, [columns.value_columns(title.format(k + 1), values(k))[0] for k in shown]
    )


def _step_tables(model: Definition, steps: list[Step], title: str) -> Iterator[Block]:
    """A table of Q for each step where there is a choice, and otherwise one table of V."""

    def choosing(index: int) -> Iterator[Block]:
        best = vectors.marked(model.kernel.choice_count, steps[index].choices)
        yield Paragraph(f"{title.format(index + 1).capitalize()}:")
        marks: columns.Column = "", np.where(best, "best, so this is V", "").item
        yield columns.choice_table(
            model, [*columns.value_columns("Q", steps[index].q_values()), marks]
        )

    if steps and len(steps[0].tied) == model.kernel.size:
        yield _values_table(model, len(steps), lambda index: steps[index].values(), title)
    else:
        yield from _some(len(steps), choosing)


def _advantages(model: Definition, advantages: Advantages, direction: int) -> Iterator[Block]:
    measures = advantages.by_measure
    first = "first advantage that is not 0" if len(measures) > 1 else "advantage"
    side = "above" if direction > 0 else "below"
    yield Paragraph(f"It is optimal where no other action's {first} is {side} 0:")
    shown = [columns.value_columns(name, column)[0] for name, column in measures.items()]
    yield columns.choice_table(model, shown).only(advantages.others)


def _pieces(working: Working) -> Iterator[Block]:
    model = working.answer.model
    problem = working.answer.problem
    cells = working.answer.partition.cells

    def piece(index: int) -> Iterator[Block]:
        policy = model.policy_of(cells[index].outcome.choices[0])
        heading = f"The policy {listed(f'{s}={a}' for s, a in policy.items())}, optimal for "
        yield Heading((heading, *parts(regions.region(cells[index].region))))
        yield from working.policy_equations[index]
        if advantages := working.advantages.get(index):
            yield from _advantages(model, advantages, problem.direction)

    def overtaking(index: int) -> Iterator[Block]:
        found = working.overtakings[index]
        state, action = model.states[model.kernel.owners[found.choice]], model.actions[found.choice]
        when = "" if found.steps_left is None else f" with {counted(found.steps_left, 'step')} left"
        yield Paragraph(
            f"Under the policy just below the breakpoint, {action} at {state}{when} has the "
            f"advantage {found.measure}:"
        )
        yield Paragraph(("  ", notation.value(found.advantage)))
        relation = notation.sign("<=" if problem.direction > 0 else ">=")
        where = notation.equals(problem.names[0], found.at)
        yield Paragraph(
            ("That policy stays optimal while this is", relation, "0. It is 0 at ", *where, ".")
        )

    yield Paragraph(
        "A policy's values are formulas, and it is optimal where no action's advantage over "
        "them is favourable."
    )
    if not working.policy_equations:
        yield Paragraph("With a value for each parameter, the working shows backward induction.")
    yield from _some(len(cells) if working.policy_equations else 0, piece)
    if working.overtakings:
        yield Heading("Where the policy changes")
        yield from _some(len(working.overtakings), overtaking)


@blocks_of.register
def _(working: Working) -> Iterator[Block]:
    answer, rounds, back = working.answer, working.rounds, working.values_back
    problem, model = answer.problem, answer.model
    stepwise = problem.criterion.horizon is not None
    if working.program is not None:
        yield from blocks_of(working.program)
        return
    yield Heading("The Bellman equations" if problem.is_deciding or stepwise else "The equations")
    yield from working.optimality_equations if problem.is_deciding else working.policy_equations[0]
    if problem.is_deciding and problem.names:
        yield from _pieces(working)
    elif stepwise:
        yield Heading("Backward induction")
        yield from _step_tables(model, working.induction, "{} to go")
        if back:
            yield _values_table(model, len(back), back.__getitem__, "{} to go")
    elif rounds:
        yield Heading(f"Policy iteration, in {counted(len(rounds), 'round')}")
        if not rounds[0].allowed[~model.terminal[rounds[0].kernel.owners]].all():
            yield Paragraph(
                "The states that the graph settles show no action. The starting policy is mended, "
                "if need be, so that it is sure to leave the rest."
            )
        yield from _some(len(rounds), partial(_round, working))
        if working.request.pin is not None:
            yield Paragraph("The bias is h less its stationary mean.")
    if working.sweeps:
        yield from sweep_blocks(working)
    if problem.is_deciding and not (problem.names or stepwise or working.round_equations):
        yield Heading("The optimal policy's values")
        yield from working.policy_equations[0]


@blocks_of.register
def _(working: ChainWorking) -> Iterator[Block]:
    yield from working.blocks


@data_of.register
def _(working: Working | ChainWorking) -> dict[str, Any]:
    return {"steps": Markdown(MAX_ROWS).render(blocks_of(working))}
