"""Fronts and solutions under bounds, shown and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.printing import exact_text
from exactmdp.algebra.text.symbolic import sympy_text
from exactmdp.analysis.constrained_solutions import BoundedAnswer
from exactmdp.analysis.fronts import TradeOffs
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.documents import columns
from exactmdp.documents.blocks import (
    Block,
    Content,
    Heading,
    Paragraph,
    Table,
    joined,
    noted,
    parts,
)
from exactmdp.documents.numbers import Shown, json_text, with_decimal
from exactmdp.errors import listed
from exactmdp.model.definition import Definition
from exactmdp.model.policies import Schedule
from exactmdp.presentation import regions
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.presentation.results import (
    distinguishing_digits,
    real_text,
    reward_in_use,
    texts_of,
    title,
)
from exactmdp.tradeoffs.constrained import Bounded


def _steps_of(policy: Schedule) -> Sequence[Sparse]:
    return policy if isinstance(policy, tuple) else [policy]


def _decision(model: Definition, weights: Sparse, state: int) -> Content:
    if len(row := weights.row(state)) == 1:
        return columns.action_name(model, next(iter(row)))
    return joined(", ", [(f"{model.actions[c]}: ", *with_decimal(p)) for c, p in row.items()])


def policy_blocks(model: Definition, policy: Schedule) -> Iterator[Block]:
    """The states that have a choice; with a horizon, for each run of like steps."""
    steps, has_choice = _steps_of(policy), np.diff(model.kernel.choice_starts) > 1
    if not isinstance(policy, tuple):
        yield columns.state_table(model, [("action", partial(_decision, model, policy))]).only(
            has_choice
        )
        return
    runs = [list(run) for _, run in groupby(range(len(steps)), lambda t: steps[t].dicts())]
    states = np.flatnonzero(has_choice).tolist()

    def row(index: int) -> list[Content]:
        run, state = runs[index // len(states)], states[index % len(states)]
        most, least = len(steps) - run[0], len(steps) - run[-1]
        left = str(most) if most == least else f"{most} to {least}"
        return [left, str(model.states[state]), _decision(model, steps[run[0]], state)]

    yield Table(["steps left", "state", "action"], len(runs) * len(states), row, 2)


def policy_data(model: Definition, policy: Schedule) -> dict[str, Any]:
    def decision(row: dict[int, Scalar]) -> Any:
        shares = {str(model.actions[choice]): exact_text(p) for choice, p in row.items()}
        return shares if len(shares) > 1 else next(iter(shares))

    steps = [
        {
            str(s): decision(row)
            for s, row, ended in zip(model.states, own.dicts(), model.terminal)
            if not ended
        }
        for own in _steps_of(policy)
    ]
    return {"policy": steps[0] if steps else {}} | (
        {"policies": steps} if isinstance(policy, tuple) else {}
    )


def _changes(model: Definition, before: Schedule | None, after: Schedule) -> str:
    """A deterministic policy's choices, where they differ from those of the one before."""
    steps, kernel = _steps_of(after), model.kernel
    has_choice = np.diff(kernel.choice_starts) > 1

    def texts(step: int, own: Sparse) -> Iterator[str]:
        new = has_choice if before is None else own.columns != _steps_of(before)[step].columns
        left = f" with {len(steps) - step} left" * isinstance(after, tuple)
        for choice in own.columns[new].tolist():
            yield f"{model.states[kernel.owners[choice]]}={model.actions[choice]}{left}"

    return listed(text for step, own in enumerate(steps) for text in texts(step, own))


@blocks_of.register
def _(front: TradeOffs) -> Iterator[Block]:
    problem, (first, *others) = front.problem, front.signs
    goals = ", ".join(
        f"{name} ({'max' if sign > 0 else 'min'})" for name, sign in front.signs.items()
    )
    yield Heading(f"Pareto front of {goals}")
    yield Paragraph(f"From the start, by the {problem.criterion.describe('sum')}")
    shown: list[columns.Column] = [("vertex", lambda place: str(place + 1))]
    for name, own in zip(front.signs, zip(*front.values)):
        shown.append((name, Shown(vectors.vector(own)).with_decimal))
    if len(others) == 1:
        shown.append(
            (
                f"{others[0]} per {first}",
                lambda i: with_decimal(front.rates(i - 1, i)[0]) if i else "",
            )
        )
    policies = [None, *front.policies]
    shown.append(
        ("policy, or its change", lambda i: _changes(problem.model, policies[i], front.policies[i]))
    )
    yield columns.table(len(front.values), shown)
    if len(others) > 1 and front.neighbours:

        def edge(index: int) -> list[Content]:
            a, b = front.neighbours[index]
            return [f"{a + 1} to {b + 1}", *map(with_decimal, front.rates(a, b))]

        yield Table(
            ["edge", *(f"{name} per {first}" for name in others)], len(front.neighbours), edge
        )
    yield from noted(front.notes)


@data_of.register
def _(front: TradeOffs) -> dict[str, Any]:
    model, names = front.problem.model, list(front.signs)
    return {
        "criterion": front.problem.criterion.describe(),
        "goals": {name: "max" if sign > 0 else "min" for name, sign in front.signs.items()},
        "vertices": [
            {"values": dict(zip(names, map(json_text, values))), **policy_data(model, policy)}
            for values, policy in zip(front.values, front.policies)
        ],
        "edges": [
            {"vertices": [*pair], "rates": dict(zip(names[1:], map(json_text, front.rates(*pair))))}
            for pair in front.neighbours
        ],
        "notes": list(front.notes),
    }


@blocks_of.register
def _(found: BoundedAnswer) -> Iterator[Block]:
    answer, problem = found.answer, found.answer.problem
    bounds = listed(dict.fromkeys(bound.text for bound in found.criterion.bounds))
    yield Heading(f"{title(answer)}, subject to {bounds}")
    yield from reward_in_use(replace(problem, criterion=found.criterion.inner))
    digits = distinguishing_digits(answer.partition.breakpoints)
    for cell, outcome in zip(answer.partition.cells, found.outcomes):
        if problem.names:
            yield Heading(("Where ", *parts(regions.region(cell.region, digits))))
        if not outcome.mixture.shares:
            yield Paragraph("No policy meets the bounds.")
            continue
        yield Paragraph(("From the start: ", *with_decimal(outcome.values[0])))
        yield from policy_blocks(problem.model, found.schedule(outcome))
        lines = found.lines(outcome)
        rows = [[own.text, with_decimal(own.total), with_decimal(own.price)] for own in lines]
        yield Table.of(["bound", "total", "price"], rows)  # type: ignore[arg-type]
    yield from noted(answer.notes)


@data_of.register
def _(found: BoundedAnswer) -> dict[str, Any]:
    answer, problem = found.answer, found.answer.problem

    def details(outcome: Bounded) -> dict[str, Any]:
        lines = found.lines(outcome)
        return {
            "start_value": json_text(outcome.values[0]),
            **policy_data(problem.model, found.schedule(outcome)),
            "totals": {own.quantity: json_text(own.total) for own in lines},
            "prices": {own.text: json_text(own.price) for own in lines},
        }

    data: dict[str, Any] = {"criterion": problem.criterion.describe()}
    data |= {"goal": "max" if problem.direction > 0 else "min", "parameters": problem.names}
    if not problem.names:
        return data | details(found.outcomes[0]) | {"notes": list(answer.notes)}
    return data | {
        "start_value": texts_of(answer, answer.by_cell("values"), "values")[0],
        "breakpoints": [*map(real_text, answer.partition.breakpoints)],
        "pieces": [
            {"condition": sympy_text(cell.region.condition(problem.model.symbols)), **details(own)}
            for cell, own in zip(answer.partition.cells, found.outcomes)
            if own.mixture.shares
        ],
        "notes": list(answer.notes),
    }
