"""The data behind a report's sliders: the pieces, as polynomials that a script can evaluate."""

from collections.abc import Iterable
from itertools import chain, groupby
from typing import Any

from flint import fmpq

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.extended import BySign, Value
from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.real.roots import Real, Root
from exactmdp.algebra.scalars import fraction_parts, from_polynomial, variable
from exactmdp.algebra.text.printing import exact_text
from exactmdp.analysis.answers import Answer
from exactmdp.analysis.grids import GridValues
from exactmdp.arrays.sparse import Sparse
from exactmdp.errors import ExactMDPError, counted
from exactmdp.parametric.regions import Cell, Interval
from exactmdp.presentation.pictures.windows import window
from exactmdp.presentation.results import actions_with_ties, taken

STEPS = 1000
_LARGEST_GRID = 400


def slider_data(answer: Answer, rows: int | None) -> dict[str, Any]:
    problem, model = answer.problem, answer.model
    starts = [] if model.start is None else model.start.columns.tolist()[:rows]
    context, shown = (
        poly.context_for(problem.names),
        sorted({*starts, *range(model.kernel.size)[:rows]}),
    )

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

    def end(number: Real | None, is_closed: bool) -> dict[str, Any] | None:
        """An irrational one is the only root of a polynomial between two fractions."""
        if not isinstance(number, Root):
            return None if number is None else {"at": str(number), "closed": is_closed}
        polynomial = from_polynomial(poly.from_univariate(number.polynomial, problem.names[0]))
        return {"root": formula(polynomial), "low": str(number.low), "high": str(number.high)}

    def piece(cell: Cell) -> dict[str, Any]:
        region, outcome = cell.region, cell.outcome
        data: dict[str, Any] = {
            quantity: [formula(outcome.quantity(quantity)[s]) for s in shown]
            for quantity in problem.criterion.quantities
        }
        if isinstance(region, Interval):
            data["ends"] = [end(region.low, region.has_low), end(region.high, region.has_high)]
        else:
            data["alternatives"] = [tests(part.proved) for part in region.alternatives]
        if outcome.choices and not model.kernel.is_chain:
            steps = [*zip(outcome.choices, outcome.tied)]
            data["actions"] = [
                _over_time(actions_with_ties(model, *own, s) for own in steps) for s in shown
            ]
        elif problem.policy is not None and not model.kernel.is_chain:
            rules = [problem.policy] if isinstance(problem.policy, Sparse) else problem.policy
            data["actions"] = [_over_time(taken(model, own, s) for own in rules) for s in shown]
        return data

    return {
        "steps": STEPS,
        "parameters": [_parameter(answer, name) for name in problem.names],
        "hidden": model.kernel.size - len(shown),
        "states": [str(model.states[s]) for s in shown],
        "domain": tests(problem.domain.constraints),
        "pieces": [piece(cell) for cell in answer.partition.cells],
        "grids": _arrow_grids(answer),
    }


def _arrow_grids(answer: Answer) -> list[list[list[str]]]:
    """For each piece, if the states are pairs and the actions are directions."""
    if answer.model.kernel.size > _LARGEST_GRID:
        return []
    try:
        grid = GridValues.of(answer)
    except ExactMDPError:
        return []
    return [
        [["#" if state < 0 else piece.actions(state) for state in row] for row in grid.cells]
        for piece in (grid.pieces if grid.arrows else ())
    ]


def _parameter(answer: Answer, name: str) -> dict[str, str]:
    """The picture spans from low to high, and the slider from first to last."""
    (low, high), bounds = window(answer, name), answer.problem.domain.bounds([name])[name]
    first = low + (high - low) / STEPS if low == bounds.low and not bounds.has_low else low
    last = high - (high - low) / STEPS if high == bounds.high and not bounds.has_high else high
    is_discount = answer.problem.criterion.step_discount == variable(name)
    usual = answer.model.usual.get(name)
    if usual is None and is_discount and answer.model.discount != 1:
        usual = answer.model.discount
    if not isinstance(usual, fmpq):
        middle = {own: sum(window(answer, own), ZERO) / 2 for own in answer.problem.names}
        inner = chain([middle], answer.problem.domain.scattered(answer.problem.names, 64))
        usual = next(filter(answer.problem.domain.contains, inner), middle)[name]
    numbers = {"low": low, "high": high, "first": first, "last": last, "usual": usual}
    return {"name": name, **{key: str(number) for key, number in numbers.items()}}


def _over_time(actions: Iterable[str]) -> str:
    runs = [(action, len([*run])) for action, run in groupby(actions)]
    if len(runs) == 1:
        return runs[0][0]
    return "; then ".join(f"{action} for {counted(length, 'step')}" for action, length in runs)
