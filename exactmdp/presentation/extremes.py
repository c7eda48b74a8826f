"""The extremes over a box, shown and as JSON."""

from collections.abc import Iterator, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from exactmdp.algebra.real.limits import Extended
from exactmdp.algebra.real.roots import Real, Root, approximate, lower, upper
from exactmdp.algebra.text.decimals import READABLE_DIGITS
from exactmdp.analysis.extremes import Spread
from exactmdp.documents import notation
from exactmdp.documents.blocks import Block, Content, Heading, Paragraph, Part, Table, noted
from exactmdp.documents.numbers import digits_shown, json_text, with_decimal
from exactmdp.parametric.extreme_values import Extreme
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.presentation.results import problem_title, real_text, reward_in_use
from exactmdp.presentation.tradeoffs import policy_blocks, policy_data


def _number(value: Extended, name: str = "x") -> tuple[Part, ...]:
    if isinstance(value, Root):
        return notation.real(value, name, digits_shown() or READABLE_DIGITS)
    return with_decimal(value)


def _text(value: Extended) -> str:
    return real_text(value) if isinstance(value, Root) else json_text(value)


def _enclosure(own: Extreme, direction: int) -> list[str]:
    """As decimals that are rounded outwards, so that they still hold."""
    assert own.bound is not None
    texts = []
    for side, end in zip((-1, 1), [own.best.value, own.bound][::direction]):
        if isinstance(end, float):
            texts.append(json_text(end))
            continue
        approximate(end, 80)
        number = lower(end) if side < 0 else upper(end)
        context = Context(digits_shown() or 10, ROUND_FLOOR if side < 0 else ROUND_CEILING)
        texts.append(str(context.divide(Decimal(str(number.p)), Decimal(str(number.q)))))
    return texts


@blocks_of.register
def _(found: Spread) -> Iterator[Block]:
    problem, model, stability = found.problem, found.problem.model, found.stability
    assert model.start is not None
    start = model.states[model.start.columns[0]] if len(model.start.columns) == 1 else "the start"
    yield Heading(f"{problem_title(problem)}, from {start}")
    yield from reward_in_use(problem)
    for word, own, direction in (("Least", found.lowest, -1), ("Greatest", found.highest, 1)):
        if own.bound is not None:
            yield Paragraph(f"{word}: between {' and '.join(_enclosure(own, direction))}")
        else:
            near = "" if own.best.is_attained else ", approached but not reached"
            yield Paragraph((f"{word}: ", *_number(own.best.value), near))
    points = {"at the least": found.lowest.best.at, "at the greatest": found.highest.best.at}
    if stability.witness is not None:
        points["where the policy fails"] = stability.witness
    whole = [*map(found.whole_point, points.values())]
    rows: list[list[Content]] = [
        [notation.name(n), *map(notation.value, own), *(_number(point[n], n) for point in whole)]
        for n, own in found.ranges.items()
    ]
    yield Table.of(["parameter", "from", "to", *points], rows)
    if not model.kernel.is_chain:
        verdicts = {
            True: "is optimal throughout",
            False: "is not optimal throughout",
            None: "may be optimal throughout",
        }
        yield Paragraph(f"This policy {verdicts[stability.holds]}:")
        yield from policy_blocks(model, stability.policy)
    yield from noted(found.notes)


@data_of.register
def _(found: Spread) -> dict[str, Any]:
    def point(given: Mapping[str, Real]) -> dict[str, str]:
        return {name: _text(x) for name, x in found.whole_point(given).items()}

    def extreme(own: Extreme, direction: int) -> dict[str, Any]:
        value = _text(own.best.value)
        return {
            "value": value,
            "at": point(own.best.at),
            "exact": own.bound is None,
            "enclosure": [value, value] if own.bound is None else _enclosure(own, direction),
            "attained": own.best.is_attained,
        }

    witness = found.stability.witness
    return {
        "criterion": found.problem.criterion.describe(),
        "ranges": {name: own.texts() for name, own in found.ranges.items()},
        "minimum": extreme(found.lowest, -1),
        "maximum": extreme(found.highest, 1),
        **policy_data(found.problem.model, found.stability.policy),
        "stays_optimal": found.stability.holds,
        "counterexample": None if witness is None else point(witness),
        "notes": list(found.notes),
    }
