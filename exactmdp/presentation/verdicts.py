"""Verdicts on other solvers, shown and as JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from exactmdp.algebra.text.printing import exact_text
from exactmdp.arrays import indexing
from exactmdp.arrays.digits import proved_ceiling
from exactmdp.documents import notation
from exactmdp.documents.blocks import Block, Content, Heading, Paragraph, Table, noted
from exactmdp.documents.numbers import Shown, digits_shown, json_texts, only_entry
from exactmdp.errors import listed
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.verification.checker import Verification
from exactmdp.verification.judging import Deviation, Judgement


def _worst(judged: Judgement, name: str, found: Deviation) -> Paragraph:
    if not digits_shown() and (ceiling := proved_ceiling(found.sizes)):
        return Paragraph(f"Worst {name}: at most {ceiling}")
    model, place = judged.problem.model, found.worst_place
    where = model.place(place) if name.startswith("Q") else model.states[place]
    return Paragraph(
        (f"Worst {name}: ", *only_entry(found.worst), f", at {where}" * found.is_positive)
    )


def _mistakes(judged: Judgement) -> Table:
    horizon, mistakes = judged.problem.criterion.horizon, judged.mistakes
    starts = indexing.starts_of([len(own.choices) for own in mistakes])
    gaps = [Shown(own.gaps) for own in mistakes]

    def row(index: int) -> list[Content]:
        group = int(np.searchsorted(starts, index, "right")) - 1
        (step, choices, _), place = mistakes[group], index - int(starts[group])
        state, action, best = judged.describe(step, choices[place])
        left = [] if horizon is None else [str(horizon - step)]
        return [*left, str(state), str(action), listed(best), gaps[group].with_decimal(place)]

    keys = ["state"] if horizon is None else ["steps left", "state"]
    return Table([*keys, "chosen", "best", "worse by"], int(starts[-1]), row, len(keys))


@blocks_of.register
def _(judged: Judgement) -> Iterator[Block]:
    kinds = zip(("tolerance", "relative tolerance"), judged.tolerance)
    within = ", ".join(f"{name} {notation.decimal(size)}" for name, size in kinds if size)
    yield Heading(
        ("Optimal" if judged.is_optimal else "Not optimal") + f" ({within})" * bool(within)
    )
    for name, errors in judged.errors.items():
        yield _worst(judged, f"{name} error", errors)
    if judged.losses is not None:
        yield _worst(judged, "policy loss", judged.losses)
    if judged.bias_losses is not None and judged.bias_losses.is_positive:
        lost = only_entry(judged.bias_losses.worst)
        yield Paragraph(("Bias lost where the gain is optimal: ", *lost))
    if not within and any(errors.is_positive for errors in judged.errors.values()):
        yield Paragraph("The comparison is exact; give a tolerance to allow for rounding.")
    if judged.mistakes:
        yield _mistakes(judged)
    elif judged.losses is not None and judged.losses.is_positive:
        yield Paragraph(
            "Each action ties with the best on its own, but together they loop for ever."
        )
    yield from noted(judged.notes)


@data_of.register
def _(judged: Judgement) -> dict[str, Any]:
    def worst(found: Deviation | None) -> str | None:
        return None if found is None else json_texts(found.worst)[0]

    def mistake(step: int, choice: int, gap: str) -> dict[str, Any]:
        state, action, best = judged.describe(step, choice)
        when = None if judged.problem.criterion.horizon is None else step
        names = {"state": str(state), "action": str(action), "best": [*map(str, best)]}
        return {**names, "gap": gap, "step": when}

    return {
        "optimal": judged.is_optimal,
        "value_error": worst(judged.errors.get("value")),
        "bias_error": worst(judged.errors.get("bias")),
        "q_error": worst(judged.errors.get("Q-value")),
        "policy_loss": worst(judged.losses),
        "bias_loss": worst(judged.bias_losses),
        "tolerance": exact_text(judged.tolerance.absolute),
        "relative_tolerance": exact_text(judged.tolerance.relative),
        "mistakes": [
            mistake(step, choice, gap)
            for step, choices, gaps in judged.mistakes
            for choice, gap in zip(choices.tolist(), json_texts(gaps))
        ],
        "notes": list(judged.notes),
    }


@blocks_of.register
def _(outcome: Verification) -> Iterator[Block]:
    yield Paragraph(f"{'Verified' if outcome.valid else 'Not verified'}: {outcome.reason}")


@data_of.register
def _(outcome: Verification) -> dict[str, Any]:
    return outcome._asdict()
