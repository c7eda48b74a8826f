"""A derivation, written out as on a blackboard."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from exactmdp.analysis.derivation import Derivation
from exactmdp.arrays import denominators, vectors
from exactmdp.arrays.vectors import Vector
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.criteria.targets import TargetCriterion
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Heading, Paragraph, Table, parts
from exactmdp.documents.renderers import Markdown
from exactmdp.errors import counted, listed
from exactmdp.model.definition import Definition
from exactmdp.presentation import equations
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.solvers.backward_induction import Step
from exactmdp.solvers.policy_iteration import Round

MOST_ROWS = 24
MOST_TABLES = 8


def _abridged(count: int) -> Iterator[int | Paragraph]:
    """Indices of the first few and the last, with a line for those between."""
    yield from range(min(count, MOST_TABLES) - (count > MOST_TABLES))
    if count > MOST_TABLES:
        yield Paragraph(f"... {count - MOST_TABLES:,} more like these ...")
        yield count - 1


def _round(derivation: Derivation, number: int, record: Round) -> Iterator[Block]:
    result, model = derivation.result, derivation.result._model
    kernel, long_run = model.kernel, equations.uses_long_run(result.criterion)
    names = ["g", "h", *(f"y{n}" for n in range(1, len(record.levels)))] if long_run else ["V"]
    settled = ~vectors.marked(kernel.size, kernel.owners[record.allowed])
    values: list[columns.Column] = [
        ("action", lambda s: "" if settled[s] else columns.action_name(model, record.choices[s]))
    ]
    final = result._partition.cells[0].outcome.values
    for name, level in zip(names, record.levels):
        values += columns.value_columns(name, np.where(settled, final, level.values))
    yield Heading(f"Round {number}: evaluate the policy")
    yield columns.state_table(model, values)

    tests: list[columns.Column] = []
    for name, level in zip(names, record.levels):
        q = (
            kernel.transitions.dot(level.values)
            if level.rewards is None
            else replace(kernel, rewards=level.rewards).look_ahead(level.values, level.discount)
        )
        if level.offset is not None:
            q = q - level.offset[kernel.owners]
        heading = {"V": "Q", "g": "P g", "h": "r - g + P h"}.get(
            name, f"P {name} - {names[names.index(name) - 1]}"
        )
        tests += columns.value_columns(heading, q)[: 2 if len(record.levels) == 1 else 1]
    shown = np.flatnonzero(record.allowed)

    def mark(choice: int) -> str:
        state = kernel.owners[choice]
        if record.improved[state] == choice:
            return "current" if record.choices[state] == choice else "better"
        return "current" if record.choices[state] == choice else ""

    table = columns.choice_table(model, [*tests, ("", mark)])
    order = ", one column at a time, going right only on a tie" if len(record.levels) > 1 else ""
    yield Paragraph(f"Compare the actions{order}:")
    yield replace(table, height=len(shown), row=lambda index: table.row(shown[index]))
    changes = [
        f"{model.states[s]} from {model.actions[record.choices[s]]} to "
        f"{model.actions[record.improved[s]]}"
        for s in np.flatnonzero(record.choices != record.improved)[:9].tolist()
    ]
    yield Paragraph(
        f"Switch {listed(changes)}."
        if changes
        else "No action is better, so the policy is optimal."
    )


def _policy_iteration(derivation: Derivation) -> Iterator[Block]:
    yield Heading(f"Policy iteration, in {counted(len(derivation.rounds), 'round')}")
    if isinstance(derivation.result.criterion, TargetCriterion):
        yield Paragraph(
            "The graph alone settles the states whose value is 0, 1 or infinite, and they show no "
            "action. The starting policy is mended, if need be, so that it is sure to leave "
            "the rest."
        )
    for item in _abridged(len(derivation.rounds)):
        yield from (
            [item]
            if isinstance(item, Paragraph)
            else _round(derivation, item + 1, derivation.rounds[item])
        )


def _step_tables(model: Definition, steps: list[Step], title: str) -> Iterator[Block]:
    """A table of Q for each step where there is a choice, and otherwise one table of V."""

    def q(step: Step) -> Vector:
        return denominators.divided(step.q, step.scale)

    if all(len(step.q) == model.kernel.size for step in steps):
        shown = [
            (index, q(steps[index])) for index in _abridged(len(steps)) if isinstance(index, int)
        ]
        yield columns.state_table(
            model, [columns.value_columns(title.format(k + 1), v)[0] for k, v in shown]
        )
        return
    for item in _abridged(len(steps)):
        if isinstance(item, Paragraph):
            yield item
            continue
        best = vectors.marked(model.kernel.choice_count, steps[item].choices)
        yield Paragraph(f"{title.format(item + 1).capitalize()}:")
        marks: columns.Column = "", np.where(best, "best, so this is V", "").item
        yield columns.choice_table(model, [*columns.value_columns("Q", q(steps[item])), marks])


def _flips(derivation: Derivation) -> Iterator[Block]:
    model, problem = derivation.result._model, derivation.result._problem
    if derivation.flips:
        yield Heading("Where the policy changes")
    long_run = equations.uses_long_run(problem.criterion)
    for item in _abridged(len(derivation.flips)):
        if isinstance(item, Paragraph):
            yield item
            continue
        flip, name = derivation.flips[item], problem.names[0]
        state, action = model.states[model.kernel.owners[flip.choice]], model.actions[flip.choice]
        when = "" if flip.steps_left is None else f" with {counted(flip.steps_left, 'step')} left"
        tests = "P g - g", "r - g + P h - h", "in a later Laurent term"
        measure = tests[min(flip.level, 2)] if long_run else "Q - V"
        yield Paragraph(
            f"Under the policy just below the breakpoint, {action} at {state}{when} has the "
            f"advantage {measure}:"
        )
        yield Paragraph(("  ", notation.value(flip.advantage)))
        verdict = notation.sign("<=" if problem.direction > 0 else ">=")
        yield Paragraph(
            (
                "That policy stays optimal while this is",
                verdict,
                "0. It is 0 at ",
                notation.name(name),
                " = ",
                *notation.real(flip.at, name),
                ".",
            )
        )


def _pieces(derivation: Derivation) -> Iterator[Block]:
    result = derivation.result
    cells, kernel = result._partition.cells, result._model.kernel
    yield Paragraph(
        "A policy's values are formulas, and it is optimal where no action's advantage over "
        "them is favourable."
    )
    for item in () if isinstance(result.criterion, FiniteHorizon) else _abridged(len(cells)):
        if isinstance(item, Paragraph):
            yield item
            continue
        cell = cells[item]
        policy = listed(
            f"{s}={a}" for s, a in result._model.policy_of(cell.outcome.choices[0]).items()
        )
        yield Heading((f"The policy {policy}, optimal for ", *parts(notation.region(cell.region))))
        yield from equations.of_chain(
            result, kernel.following(cell.outcome.choices[0]), cell.outcome
        )
    yield from _flips(derivation)


def _work(derivation: Derivation) -> Iterator[Block]:
    result = derivation.result
    problem, model, outcome = result._problem, result._model, result._partition.cells[0].outcome
    deciding = problem.policy is None and not model.kernel.is_chain
    chain = model.kernel
    if problem.policy is not None and not isinstance(problem.policy, tuple):
        chain = chain.mixing(problem.policy)
    if deciding or isinstance(result.criterion, FiniteHorizon):
        yield from equations.of_choices(result, chain, deciding)
    if deciding and problem.names:
        yield from _pieces(derivation)
    elif isinstance(result.criterion, FiniteHorizon):
        yield Heading("Backward induction")
        if derivation.induction:
            yield from _step_tables(model, derivation.induction, "{} to go")
    elif deciding:
        yield from _policy_iteration(derivation)
        yield Heading("The optimal policy's values")
        yield from equations.of_chain(result, chain.following(outcome.choices[0]), outcome)
    else:
        yield Heading("The equations")
        yield from equations.of_chain(result, chain, outcome)
    if derivation.sweeps:
        yield Heading("Value iteration, from 0")
        yield from _step_tables(model, derivation.sweeps, "sweep {}")


@blocks_of.register
def _(derivation: Derivation) -> Iterator[Block]:
    for block in _work(derivation):
        yield replace(block, most=MOST_ROWS) if isinstance(block, Table) else block


@data_of.register
def _(derivation: Derivation) -> dict[str, Any]:
    return {"steps": Markdown(None).render(blocks_of(derivation))}
