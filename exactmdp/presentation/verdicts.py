"""Verdicts on other solvers, shown and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from exactmdp.algebra.text.printing import exact_text
from exactmdp.documents import notation
from exactmdp.documents.blocks import Block, Content, Heading, Paragraph, Table, noted
from exactmdp.errors import listed
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.verification.checker import Verification
from exactmdp.verification.judging import Judgement


@blocks_of.register
def _(judged: Judgement) -> Iterator[Block]:
    model = judged.problem.model
    horizon = judged.problem.criterion.horizon
    mistakes = judged.mistakes
    within = f" (tolerance {notation.decimal(judged.tolerance)})" if judged.tolerance else ""
    yield Heading(("Optimal" if judged.is_optimal else "Not optimal") + within)
    for name, worst in ("value error", judged.worst_error), ("policy loss", judged.worst_loss):
        if worst is not None:
            where = f", at {model.states[worst.state]}" if worst.size else ""
            yield Paragraph((f"Worst {name}: ", *notation.with_decimal(worst.size), where))
    if judged.bias_loss:
        lost = notation.with_decimal(judged.bias_loss)
        yield Paragraph(("Bias lost where the gain is optimal: ", *lost))
    if judged.worst_error and judged.worst_error.size and not judged.tolerance:
        yield Paragraph("The comparison is exact; give a tolerance to allow for rounding.")

    def row(index: int) -> list[Content]:
        state, action, best, gap, step = mistakes[index]
        left = [] if horizon is None or step is None else [str(horizon - step)]
        return [*left, str(state), str(action), listed(best), notation.with_decimal(gap)]

    if mistakes:
        keys = ["state"] if horizon is None else ["steps left", "state"]
        yield Table([*keys, "chosen", "best", "worse by"], len(mistakes), row, len(keys))
    elif judged.worst_loss and judged.worst_loss.size:
        yield Paragraph(
            "Each action ties with the best on its own, but together they loop for ever."
        )
    yield from noted(model.notes)


@data_of.register
def _(judged: Judgement) -> dict[str, Any]:
    return {
        "optimal": judged.is_optimal,
        "value_error": judged.worst_error and exact_text(judged.worst_error.size),
        "policy_loss": judged.worst_loss and exact_text(judged.worst_loss.size),
        "bias_loss": None if judged.bias_loss is None else exact_text(judged.bias_loss),
        "tolerance": exact_text(judged.tolerance),
        "mistakes": [
            {
                "state": str(state),
                "action": str(action),
                "best": [*map(str, best)],
                "gap": exact_text(gap),
                "step": step,
            }
            for state, action, best, gap, step in judged.mistakes
        ],
        "notes": list(judged.problem.model.notes),
    }


@blocks_of.register
def _(outcome: Verification) -> Iterator[Block]:
    yield Paragraph(f"{'Verified' if outcome.valid else 'Not verified'}: {outcome.reason}")


@data_of.register
def _(outcome: Verification) -> dict[str, Any]:
    return outcome._asdict()
