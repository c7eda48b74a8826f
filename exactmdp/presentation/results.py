"""Evaluations and solutions, shown and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from exactmdp.algebra.real.roots import Real, compare
from exactmdp.algebra.text.printing import exact_text
from exactmdp.analysis.results import Result, start_value
from exactmdp.analysis.solutions import Optimal, Piece, Solution
from exactmdp.arrays.denominators import OverDenominator, for_output
from exactmdp.arrays.vectors import Indices, Mask, Vector
from exactmdp.criteria.average import Blackwell
from exactmdp.criteria.base import Outcome
from exactmdp.criteria.discounted import Discounted
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.criteria.targets import TimeTo
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Content, Heading, Paragraph, Table, parts
from exactmdp.errors import TooLargeError, counted, listed
from exactmdp.model.definition import Definition
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.progress import allowance, limited_to

THRESHOLD_SECONDS = 20


@dataclass(frozen=True)
class Detailed:
    """A result with the extras that were asked for."""

    result: Result
    q_values: bool = False
    laurent: int | None = None
    threshold: bool = False

    @cached_property
    def found_threshold(self) -> Real | None:
        with suppress(TooLargeError), limited_to(allowance(THRESHOLD_SECONDS)):
            return self.result._threshold if isinstance(self.result, Solution) else None
        return None


def title(result: Result) -> str:
    what = result._problem.describe()
    if isinstance(result, Optimal) and not result._model.kernel.is_chain:
        return f"{'Maximal' if result.goal == 'max' else 'Minimal'} {what}"
    return what[0].upper() + what[1:] + ("" if result._model.kernel.is_chain else " of the policy")


def _actions(model: Definition, choices: Indices, tied: Mask, state: int) -> str:
    chosen = choices[state]
    others = [model.actions[c] for c in model.kernel.choices_of(state) if tied[c] and c != chosen]
    return columns.action_name(model, chosen) + (f" (tied: {listed(others)})" if others else "")


def outcome_blocks(result: Result, outcome: Outcome) -> Iterator[Block]:
    model = result._model
    shown: list[columns.Column] = []
    deciding = bool(outcome.choices) and not model.kernel.is_chain
    if deciding:
        heading = "first action" if len(outcome.choices) > 1 else "action"
        shown.append((heading, lambda s: _actions(model, outcome.choices[0], outcome.tied[0], s)))
    shown += columns.value_columns(
        "gain" if result.criterion.has_bias else "value", outcome.each_value
    )
    if result.criterion.has_bias:
        shown += columns.value_columns("bias", np.asarray(outcome.bias))
    yield columns.state_table(model, shown)
    may_loop = not isinstance(result.criterion, Discounted | FiniteHorizon | TimeTo | Blackwell)
    if deciding and may_loop and outcome.tied[0].sum() > model.kernel.size:
        yield Paragraph(
            "A tied action is as good if taken once, but may do worse if repeated for ever."
        )
    if model.start is not None and (value := start_value(model, outcome)) is not None:
        yield Paragraph(("From the start: ", *notation.with_decimal(value)))
    if deciding and len(outcome.choices) > 1:
        yield _schedule(model, outcome.choices)


def _schedule(model: Definition, steps: Sequence[Indices]) -> Table:
    runs = [list(run) for _, run in groupby(range(len(steps)), lambda t: steps[t].tobytes())]

    def row(index: int) -> list[Content]:
        most, least = len(steps) - runs[index][0], len(steps) - runs[index][-1]
        policy = model.policy_of(steps[runs[index][0]])
        left = str(most) if most == least else f"{most} to {least}"
        return [left, listed((f"{state}={action}" for state, action in policy.items()), 20)]

    return Table(["steps left", "policy"], len(runs), row)


def distinguishing_digits(points: Sequence[Real]) -> int:
    digits = 6
    while (
        any(
            compare(a, b) and notation.rounded(a, digits).text == notation.rounded(b, digits).text
            for a, b in pairwise(points)
        )
        and digits < 16
    ):
        digits += 2
    return digits


def _changes_text(changes: dict[Any, tuple[Any, Any]], stepwise: bool) -> str:
    texts = (
        f"{f'{key[1]} with {key[0]} left' if stepwise else key} changes from {old} to {new}"
        for key, (old, new) in changes.items()
    )
    return listed(texts) or "the values change, the policy does not"


def _piece_blocks(detailed: Detailed) -> Iterator[Block]:
    result = detailed.result
    partition, names = result._partition, result._problem.names
    switches = result._switches() if isinstance(result, Solution) else []
    digits = distinguishing_digits([point for point, _ in switches])
    for point, changes in switches:
        what = _changes_text(changes, isinstance(result.criterion, FiniteHorizon))
        yield Paragraph(
            (
                "At ",
                notation.name(names[0]),
                " = ",
                *notation.real(point, names[0], digits),
                f": {what}",
            )
        )
    for number, cell in enumerate(partition.cells):
        if not partition.is_whole:
            label = (
                "Where "
                if isinstance(result, Piece)
                else f"Piece {number + 1} of {len(partition.cells)}: "
            )
            yield Heading((label, *parts(notation.region(cell.region, digits))))
        yield from outcome_blocks(result, cell.outcome)
        if detailed.q_values:
            q = columns.value_columns("Q", result._q_values[number])
            yield columns.choice_table(result._model, q)
        if detailed.laurent is not None:
            terms = [(n, cells[number]) for n, cells in result._laurent(detailed.laurent).items()]
            shown = [columns.value_columns(f"y({n})", term)[0] for n, term in terms]
            yield columns.state_table(result._model, shown)


@blocks_of.register
def _(detailed: Detailed) -> Iterator[Block]:
    result = detailed.result
    problem = result._problem
    yield Heading(title(result))
    if problem.names:
        yield Paragraph(("Valid for ", *parts(notation.domain(problem.domain, problem.names))))
    if len(problem.names) > 1 and isinstance(result, Solution) and result.complete:
        count = len(result._partition.cells)
        yield Paragraph(f"{counted(count, 'piece')}, proved to cover the domain")
    yield from _piece_blocks(detailed)
    if detailed.threshold and detailed.found_threshold is None:
        yield Paragraph("The discount from which on the policy is optimal was not found in time.")
    elif detailed.threshold and detailed.found_threshold is not None:
        point = notation.real(detailed.found_threshold, "gamma")
        yield Paragraph(("The policy is optimal for every discount below 1 from ", *point))
    for note in result.notes:
        yield Paragraph(f"Note: {note}")


@blocks_of.register
def _(result: Result) -> Iterator[Block]:
    yield from blocks_of(Detailed(result))


def real_text(number: Real) -> str:
    from exactmdp.algebra.text.symbolic import real_to_sympy

    return sympy_text(real_to_sympy(number))


def sympy_text(expression: Any) -> str:
    """sympy's own text, but at any number of digits, and with roots left unevaluated."""
    from flint import fmpq, fmpz
    from sympy.printing.str import StrPrinter

    class Printer(StrPrinter):  # type: ignore[misc]
        def _print_Integer(self, number: Any) -> str:
            return str(fmpz(number.p))

        def _print_Rational(self, number: Any) -> str:
            return str(fmpq(number.p, number.q))

    return str(Printer().doprint(expression))


def texts_of(
    result: Result, by_cell: Sequence[Vector | OverDenominator], quantity: str = ""
) -> list[str]:
    """Entry by entry, one vector for each cell as a formula or a Piecewise."""
    if result._partition.is_whole or isinstance(result, Piece):
        return [exact_text(for_output(by_cell[0], i)) for i in range(len(by_cell[0]))]
    condition_text, best = cache(sympy_text), "Max" if result._problem.direction > 0 else "Min"

    def piecewise(values: tuple[Any, ...]) -> str:
        branches: list[str] = []
        for cells, condition in result._branching.of(values, quantity):
            texts = [exact_text(values[cell]) for cell in cells] or ["nan"]
            formula = texts[0] if len(texts) == 1 else f"{best}({', '.join(texts)})"
            if condition is True and not branches:
                return formula
            branches.append(f"({formula}, {condition_text(condition)})")
        return f"Piecewise({', '.join(branches)})"

    return [*map(piecewise, zip(*by_cell))]


def _quantities(detailed: Detailed) -> dict[str, Any]:
    result = detailed.result
    model, outcomes = result._model, [cell.outcome for cell in result._partition.cells]

    def by_state(by_cell: Sequence[Vector | OverDenominator], quantity: str = "") -> dict[str, str]:
        return dict(zip(map(str, model.states), texts_of(result, by_cell, quantity)))

    data: dict[str, Any] = {"values": by_state([o.each_value for o in outcomes], "values")}
    if result.criterion.has_bias:
        data["gain"] = data["values"]
        data["bias"] = by_state([np.asarray(outcome.bias) for outcome in outcomes], "bias")
    # Action values cost several times the values, so a large model gives them only on request.
    if detailed.q_values or model.kernel.size <= 100:
        data["q"] = columns.by_action(model, texts_of(result, result._q_values, "q"))
    stepwise = isinstance(result.criterion, FiniteHorizon)
    if stepwise and model.kernel.size * getattr(result.criterion, "steps", 0) <= 1000:
        data["values_by_step"] = [by_state(step) for step in result._values_by_step]
    if detailed.laurent is not None:
        terms = result._laurent(detailed.laurent)
        data["laurent"] = {str(n): by_state(term) for n, term in terms.items()}
    if isinstance(result, Optimal):
        data["policy"] = data["optimal_actions"] = None
        if len(outcomes) == 1:
            data["policy"] = {str(state): str(action) for state, action in result.policy.items()}
            data["optimal_actions"] = {
                str(s): [*map(str, a)] for s, a in result.optimal_actions.items()
            }
            if isinstance(result.criterion, FiniteHorizon):
                steps = (model.policy_of(choices) for choices in outcomes[0].choices)
                data["policies"] = [{str(s): str(a) for s, a in step.items()} for step in steps]
    return data


@data_of.register
def _(detailed: Detailed) -> dict[str, Any]:
    result = detailed.result
    names = result._problem.names
    quantities = _quantities(detailed)
    data: dict[str, Any] = {"criterion": result.criterion.describe(), **quantities}
    if result._model.start is not None:
        means = [start_value(result._model, cell.outcome) for cell in result._partition.cells]
        if None not in means:
            data["start_value"] = texts_of(
                result, [np.array([part], dtype=object) for part in means], "values"
            )[0]
    data |= {"parameters": names, "domain": sympy_text(result.domain) if names else "True"}
    if isinstance(result, Piece):
        data["condition"] = sympy_text(result.condition)
    if isinstance(result, Solution):
        data |= {"goal": result.goal, "complete": result.complete}
        data["breakpoints"] = [real_text(point) for point in result._partition.breakpoints]
        data["pieces"] = (
            [
                {
                    "condition": sympy_text(piece.condition),
                    **_quantities(Detailed(piece, detailed.q_values)),
                }
                for piece in result.pieces
            ]
            if names
            else [{"condition": "True", **quantities}]
        )
        if detailed.threshold:
            data["threshold"] = (
                None if (found := detailed.found_threshold) is None else real_text(found)
            )
    return data | {"notes": list(result.notes)}


@data_of.register
def _(result: Result) -> dict[str, Any]:
    return data_of(Detailed(result))
