"""Verdicts on other solvers, shown and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from exactmdp.algebra.text.printing import exact_text
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.documents import notation
from exactmdp.documents.blocks import Block, Content, Heading, Paragraph, Table
from exactmdp.errors import listed
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.verification.checker import Verification
from exactmdp.verification.verdicts import Verdict


@blocks_of.register
def _(verdict: Verdict) -> Iterator[Block]:
    model, mistakes = verdict._problem.model, verdict._mistakes
    within = f" (tolerance {notation.decimal(verdict._tolerance)})" if verdict._tolerance else ""
    yield Heading(("Optimal" if verdict.optimal else "Not optimal") + within)
    for name, worst in ("value error", verdict._worst_error), ("policy loss", verdict._worst_loss):
        if worst is not None:
            where = f", at {model.states[worst[0]]}" if worst[1] else ""
            yield Paragraph((f"Worst {name}: ", *notation.with_decimal(worst[1]), where))
    if verdict._bias_loss:
        yield Paragraph(
            ("Bias lost where the gain is optimal: ", *notation.with_decimal(verdict._bias_loss))
        )
    if verdict._worst_error and verdict._worst_error[1] and not verdict._tolerance:
        yield Paragraph("The comparison is exact; give a tolerance to allow for rounding.")
    stepwise = isinstance(verdict._problem.criterion, FiniteHorizon)

    def row(index: int) -> list[Content]:
        step, choice, gap = mistakes[index]
        state, best = model.states[model.kernel.owners[choice]], verdict._best_actions(step, choice)
        return [
            *[str(len(verdict._best.tied) - step)] * stepwise,
            str(state),
            str(model.actions[choice]),
            listed(best),
            notation.with_decimal(gap),
        ]

    if mistakes:
        yield Table(
            ["steps left"] * stepwise + ["state", "chosen", "best", "worse by"],
            len(mistakes),
            row,
            1 + stepwise,
        )
    elif verdict._worst_loss and verdict._worst_loss[1]:
        yield Paragraph(
            "Each action ties with the best on its own, but together they loop for ever."
        )
    yield from (Paragraph(f"Note: {note}") for note in verdict.notes)


@data_of.register
def _(verdict: Verdict) -> dict[str, Any]:
    model, stepwise = verdict._problem.model, isinstance(verdict._problem.criterion, FiniteHorizon)
    return {
        "optimal": verdict.optimal,
        "value_error": verdict._worst_error and exact_text(verdict._worst_error[1]),
        "policy_loss": verdict._worst_loss and exact_text(verdict._worst_loss[1]),
        "bias_loss": None if verdict._bias_loss is None else exact_text(verdict._bias_loss),
        "tolerance": exact_text(verdict._tolerance),
        "mistakes": [
            {
                "state": str(model.states[model.kernel.owners[choice]]),
                "action": str(model.actions[choice]),
                "best": [str(action) for action in verdict._best_actions(step, choice)],
                "gap": exact_text(gap),
                "step": step if stepwise else None,
            }
            for step, choice, gap in verdict._mistakes
        ],
        "notes": list(verdict.notes),
    }


@blocks_of.register
def _(outcome: Verification) -> Iterator[Block]:
    yield Paragraph(f"{'Verified' if outcome.valid else 'Not verified'}: {outcome.reason}")


@data_of.register
def _(outcome: Verification) -> dict[str, Any]:
    return outcome._asdict()
