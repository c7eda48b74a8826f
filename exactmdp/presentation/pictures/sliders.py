"""The data behind a report's sliders: the pieces, as polynomials that a script can evaluate."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace
from typing import Any

from flint import fmpq

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.extended import BySign, Value
from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.scalars import fraction_parts
from exactmdp.algebra.text.printing import exact_text
from exactmdp.analysis.answers import Answer
from exactmdp.documents.columns import action_name
from exactmdp.parametric.regions import Cell, Interval
from exactmdp.presentation.pictures.windows import window

STEPS = 1000


def slider_data(answer: Answer, rows: int | None) -> dict[str, Any]:
    """Slider i at position k stands for low + (high - low) k / STEPS, exactly."""
    problem, model = answer.problem, answer.model
    context, shown = poly.context_for(problem.names), range(model.kernel.size)[:rows]
    windows = {name: window(answer, name) for name in problem.names}

    def formula(value: Value) -> Any:
        if isinstance(value, float):
            return exact_text(value)
        if isinstance(value, BySign):
            return {"rate": formula(value.rate), "finite": formula(value.finite)}
        assert not isinstance(value, Analytic)
        return [
            [[str(c), [int(k) for k in powers]] for powers, c in part.terms()]
            for part in fraction_parts(value, context)
        ]

    def tests(constraints: tuple[Constraint, ...]) -> list[Any]:
        return [[formula(constraint.value), constraint.relation] for constraint in constraints]

    def piece(cell: Cell) -> dict[str, Any]:
        region, outcome = cell.region, cell.outcome
        data: dict[str, Any] = {
            quantity: [formula(outcome.quantity(quantity)[s]) for s in shown]
            for quantity in problem.criterion.quantities
        }
        if isinstance(region, Interval):
            low, high = windows[region.name]
            data["positions"] = _positions(
                region, [low + (high - low) * k / STEPS for k in range(STEPS + 1)]
            )
        else:
            data["alternatives"] = [tests(part.proved) for part in region.alternatives]
        if outcome.choices and not model.kernel.is_chain:
            data["actions"] = [action_name(model, outcome.choices[0][s]) for s in shown]
        return data

    return {
        "steps": STEPS,
        "parameters": [
            {"name": n, "low": str(low), "high": str(high)} for n, (low, high) in windows.items()
        ],
        "states": [str(model.states[s]) for s in shown],
        "domain": tests(problem.domain.constraints),
        "pieces": [piece(cell) for cell in answer.partition.cells],
    }


def _positions(interval: Interval, points: list[fmpq]) -> list[int]:
    """The first position inside the interval, and the first past it."""
    above, below = replace(interval, high=None), replace(interval, low=None)
    return [
        bisect_left(points, True, key=above.holds),
        bisect_left(points, True, key=lambda x: not below.holds(x)),
    ]
