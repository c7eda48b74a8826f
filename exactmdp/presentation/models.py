"""Models, their classification and their overview, shown and as JSON."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from exactmdp.algebra.analytic import notes_on
from exactmdp.analysis.classification import Classification, worst_pair
from exactmdp.analysis.overview import Overview
from exactmdp.arrays import vectors
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Heading, Paragraph, joined, noted, parts
from exactmdp.documents.numbers import json_text, json_texts, only_entry, with_decimal
from exactmdp.errors import counted, listed
from exactmdp.formats.annotation import extras_of
from exactmdp.formats.native.writer import native_data
from exactmdp.formats.saving import with_default_first
from exactmdp.markov.intervals import is_interval
from exactmdp.model.definition import Definition
from exactmdp.model.parameters import irrational
from exactmdp.parametric.regions import Interval
from exactmdp.presentation import regions
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.presentation.results import texts_of

_FORMULAS = {
    "limiting matrix": " P*",
    "fundamental matrix": " Z, the inverse of I - P + P*",
    "deviation matrix": " Z - P*",
    "expected visits": ": on transient states, the inverse of I - Q",
}
PROPERTIES = ("communicating", "weakly_communicating", "unichain", "ergodic")


def summary(model: Definition) -> Iterator[Block]:
    kernel = model.kernel
    sizes = [counted(kernel.size, "state"), counted(kernel.transition_count, "transition")]
    if not kernel.is_chain:
        sizes.insert(1, counted(kernel.choice_count, "choice"))
    kind = (
        "Markov chain" if kernel.is_chain else "MDP"
    ) + " in continuous time" * model.is_continuous
    sizes += ["durations"] * (model.is_timed and not model.is_continuous)
    yield Heading(f"{kind} with {', '.join(sizes)}")
    for key, text in model.about.items():
        if isinstance(text, str):
            yield Paragraph(f"{key.capitalize()}: {' '.join(text.split())}")
    if model.start is not None:
        yield Paragraph(f"Start: {listed(model.named(model.start.columns[:9]))}")
    if model.discount is not None:
        yield Paragraph(("Discount: ", notation.value(model.discount)))
    if model.fixed:
        settings = [(notation.name(n), " = ", notation.value(v)) for n, v in model.fixed.items()]
        yield Paragraph(("Values: ", *joined(", ", settings)))
    if model.names:
        others = map(regions.constraint, irrational(model.constraints))
        where = joined(", ", [regions.domain(model.domain, model.names), *others])
        yield Paragraph(("Free parameters: ", *where))
    if model.timetable.step:
        yield Paragraph(("Step: ", notation.name(model.timetable.step), " = 0, 1, ..."))
    for name, own in model.timetable.lists.items():
        yield Paragraph((notation.name(name), f" by step: {listed(own.texts())}"))
    if model.ranges:
        spans = [
            regions.interval(Interval(n, *ends, True, True)) for n, ends in model.ranges.items()
        ]
        yield Paragraph(("Ranges: ", *joined(", ", spans)))
    if model.policies:
        yield Paragraph(f"Policies: {listed(model.policies, 20)}")
    if model.rewards:
        goals = (
            f"{name} ({'min' if own.is_cost else 'max'})" for name, own in model.rewards.items()
        )
        yield Paragraph(f"Rewards: {listed(goals, 20)}")
    if model.labels:
        yield Paragraph(f"Labels: {listed(model.labels, 20)}")
    yield from noted(model.notes)


@blocks_of.register
def _(model: Definition) -> Iterator[Block]:
    yield from summary(model)
    rewards = {**model.rewards, model.reward_name or next(iter(model.all_rewards)): model.reward}
    amounts = {name: reward.lumps(model.kernel).by_choice for name, reward in rewards.items()}
    amounts |= {f"{name} rate": r.by_time for name, r in rewards.items() if r.by_time is not None}
    if model.is_timed and not model.is_continuous:
        amounts["duration"] = model.kernel.times
    shown = [
        (name, lambda _: "by next state")
        if any(map(is_interval, vectors.formulas(own)))
        else columns.value_columns(name, own)[0]
        for name, own in amounts.items()
    ]
    heading = "rates" if model.is_continuous else "next state"
    yield columns.choice_table(model, [*shown, (heading, partial(columns.outcomes, model))])


@blocks_of.register
def _(found: Classification) -> Iterator[Block]:
    for name in PROPERTIES:
        verdict = getattr(found, name)
        answer = "yes" if verdict else "undecided (the search needs a larger budget)"
        if verdict and name == "ergodic":
            answer += " (irreducible, whatever the period)"
        if verdict is False:
            answer = f"no; {found.witnesses[name]}"
        yield Paragraph(f"{name.replace('_', ' ').capitalize()}: {answer}")
    components = found.end_components
    yield Paragraph(
        f"Maximal end components ({len(components):,}): "
        f"{listed(map(columns.state_set, components))}"
    )


@data_of.register
def _(found: Classification) -> dict[str, Any]:
    def names(items: Iterable[Any]) -> list[str]:
        return [str(item) for item in items]

    return {name: getattr(found, name) for name in PROPERTIES} | {
        "witnesses": {
            name: {
                "reason": witness.reason,
                "pair": witness.pair and names(witness.pair),
                "policy": witness.policy and {str(s): str(a) for s, a in witness.policy.items()},
                "classes": [names(members) for members in witness.classes],
            }
            for name, witness in found.witnesses.items()
        },
        "end_components": [
            {str(s): names(a) for s, a in part.items()} for part in found.end_components
        ],
    }


@blocks_of.register
def _(overview: Overview) -> Iterator[Block]:
    model, late = overview.model, f"not found within {overview.seconds:g} seconds"
    yield from summary(model)
    yield from blocks_of(overview.classification)
    if (diameter := overview.diameter) is None:
        yield Paragraph(f"Diameter: {late}")
    else:
        for cell in diameter.partition.cells:
            source, target = worst_pair(diameter, cell.outcome)
            where = (
                (", where ", *parts(regions.region(cell.region))) if diameter.has_branches else ()
            )
            value = with_decimal(cell.outcome.values[0])
            yield Paragraph(("Diameter: ", *value, f", from {source} to {target}", *where))
        yield from noted(diameter.partition.notes)
    if not model.names:
        span = (late,) if overview.bias_span is None else only_entry(overview.bias_span)
        yield Paragraph(("Span of the optimal bias: ", *span))
    if overview.classes is not None:
        yield columns.class_table(model, overview.classes)
        if overview.stationary is None:
            yield Paragraph(f"Stationary distributions: {late}")
        else:
            heading = "stationary probability" + " in its class" * (
                len(overview.classes.closed) > 1
            )
            yield columns.state_table(model, columns.value_columns(heading, overview.stationary))
    if (found := overview.reversibility) is not None:
        cycle = " -> ".join(map(str, [*found.cycle, found.cycle[0]])) if found.cycle else ""
        no = "not for all values of the parameters" if model.names else "no"
        answer = "yes" if found else f"{no}; {cycle} is not as likely as its reverse"
        yield Paragraph(f"Reversible: {answer}")
    for name, headings, entries, rows in overview.matrices:
        formula = "" if model.is_timed else _FORMULAS.get(name, "")
        yield Heading((name if "-step" in name else name[0].upper() + name[1:]) + formula)
        shown = [columns.value_columns(*column)[0] for column in zip(headings, entries.T)]
        states = model.states if rows is None else model.named(rows)
        yield columns.table(len(entries), [("state", partial(_name_at, states)), *shown])
        yield from noted(notes_on(entries.flat))


def _name_at(states: Sequence[Any], index: int) -> str:
    return str(states[index])


@data_of.register
def _(overview: Overview) -> dict[str, Any]:
    model, classes, weights = overview.model, overview.classes, overview.stationary
    states = [*map(str, model.states)]
    data: dict[str, Any] = {"states": states, "parameters": model.names}
    data["rewards"] = {
        name: "min" if own.is_cost else "max" for name, own in model.all_rewards.items()
    }
    data |= {**data_of(overview.classification), "diameter": None, "diameter_pair": None}
    if (diameter := overview.diameter) is not None:
        outcomes = diameter.outcomes
        data["diameter"] = texts_of(diameter, [o.values[:1] for o in outcomes], "values")[0]
        if len(outcomes) == 1:
            data["diameter_pair"] = [*map(str, worst_pair(diameter, outcomes[0]))]
    data["bias_span"] = None if overview.bias_span is None else json_texts(overview.bias_span)[0]
    if classes is not None:
        data["communicating_classes"] = [[states[s] for s in members] for members in classes.all]
        data["recurrent_classes"] = [[states[s] for s in members] for members in classes.closed]
        if not model.is_timed:
            data["periods"] = {s: p or None for s, p in zip(states, classes.periods.tolist())}
        data["stationary"] = None
        if weights is not None:
            data["stationary"] = [
                {states[s]: json_text(weights[s]) for s in c} for c in classes.closed
            ]
    if (found := overview.reversibility) is not None:
        data["reversible"] = found.reversible
        data["unbalanced_cycle"] = found.cycle and [*map(str, found.cycle)]
    for name, _, entries, _ in overview.matrices:
        data[name.replace(" ", "_")] = [[*map(json_text, row)] for row in entries]
    start = extras_of(model).get("start") if model.start is not None else None
    return data | {"start": start, "notes": list(model.notes)}


@data_of.register
def _(model: Definition) -> dict[str, Any]:
    return native_data(with_default_first(model), {})
