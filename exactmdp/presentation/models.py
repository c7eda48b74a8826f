"""Models, their classification, chain matrices and linear programs, shown and as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.printing import exact_text
from exactmdp.analysis.classification import Classification
from exactmdp.analysis.linear_programs import LinearProgram
from exactmdp.analysis.solutions import Solution
from exactmdp.analysis.solving import solve
from exactmdp.arrays.vectors import Vector
from exactmdp.criteria.average import Average
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Content, Heading, Math, Paragraph, joined, parts
from exactmdp.errors import ExactMDPError, TooLargeError, counted, listed
from exactmdp.formats.annotation import extras_of
from exactmdp.formats.native.writer import native_data
from exactmdp.markov.chain_matrices import ChainMatrices
from exactmdp.model.definition import Definition
from exactmdp.model.mdp import MDP
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.presentation.results import sympy_text
from exactmdp.progress import limited_to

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
    yield Heading(f"{'Markov chain' if kernel.is_chain else 'MDP'} with {', '.join(sizes)}")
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
        yield Paragraph(("Free parameters: ", *parts(notation.domain(model.domain, model.names))))
    if model.labels:
        yield Paragraph(f"Labels: {listed(model.labels, 20)}")
    for note in model.notes:
        yield Paragraph(f"Note: {note}")


@blocks_of.register
def _(subject: MDP) -> Iterator[Block]:
    model = subject._definition
    transitions = model.kernel.transitions

    def outcomes(choice: int) -> Content:
        row = transitions.take(np.array([choice])).dicts()[0]
        shown: list[Content] = [
            (f"{model.states[t]}: ", notation.value(p)) for t, p in list(row.items())[:12]
        ]
        return joined(", ", shown + ["..."] * (len(row) > 12))

    yield from summary(model)
    paid = "cost" if model.is_cost else "reward"
    yield columns.choice_table(
        model, [columns.value_columns(paid, model.kernel.rewards)[0], ("next state", outcomes)]
    )


@blocks_of.register
def _(found: Classification) -> Iterator[Block]:
    for name in PROPERTIES:
        verdict = getattr(found, name)
        answer = "yes" if verdict else "undecided (the search ran out of budget)"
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


@dataclass(frozen=True)
class Overview:
    """Everything that `info` says. Each costly part gets `seconds`, and is left out if late."""

    model: MDP
    found: Classification
    seconds: float = 20
    matrices: bool = False
    power: int | None = None

    @cached_property
    def chain(self) -> ChainMatrices | None:
        kernel = self.model._definition.kernel
        return ChainMatrices(kernel.transitions) if kernel.is_chain else None

    @cached_property
    def stationary(self) -> Vector | None:
        with suppress(TooLargeError), limited_to(self.seconds):
            return None if self.chain is None else self.chain.stationary
        return None

    @cached_property
    def diameter(self) -> Solution | None:
        with suppress(TooLargeError), limited_to(self.seconds):
            return self.found._diameter
        return None

    @cached_property
    def span(self) -> Scalar | None:
        with suppress(TooLargeError), limited_to(self.seconds):
            if not self.model._definition.names:
                return solve(self.model, Average())._span()
        return None

    def tables(self) -> Iterator[tuple[str, list[str], Vector]]:
        """The matrices asked for: a title, column names and entries."""
        chain, model = self.chain, self.model._definition
        if chain is None:
            if self.matrices or self.power is not None:
                raise ExactMDPError("matrices belong to a chain; give a policy with --policy")
            return
        states = (
            [str(state) for state in model.states]
            if self.matrices or self.power is not None
            else []
        )
        if self.power is not None:
            yield f"{self.power}-step matrix", states, chain.power(self.power)
        if self.matrices:
            classes = [columns.state_set(model.named(members)) for members in chain.classes.closed]
            yield "limiting matrix", states, chain.limiting
            yield "fundamental matrix", states, chain.deviation + chain.limiting
            yield "deviation matrix", states, chain.deviation
            yield "absorption probabilities", classes, chain.absorption
            yield "mean passage times", states, chain.passage_times()
            yield "mean return times", ["steps"], chain.return_times()[:, None]
            yield "expected visits", states, chain.visits()


def _chain_blocks(overview: Overview, chain: ChainMatrices) -> Iterator[Block]:
    model, classes = overview.model._definition, chain.classes

    yield columns.class_table(model, classes)
    if overview.stationary is None:
        yield Paragraph(f"Stationary distributions: not found within {overview.seconds:g} seconds")
    else:
        heading = "stationary probability" + " in its class" * (len(classes.closed) > 1)
        yield columns.state_table(model, columns.value_columns(heading, overview.stationary))


@blocks_of.register
def _(overview: Overview) -> Iterator[Block]:
    model, late = overview.model._definition, f"not found within {overview.seconds:g} seconds"
    yield from summary(model)
    yield from blocks_of(overview.found)
    if overview.diameter is None:
        yield Paragraph(f"Diameter: {late}")
    else:
        partition = overview.diameter._partition
        for cell in partition.cells:
            source, target = model.named(cell.outcome.pair or ())
            where = () if partition.is_whole else (", where ", *parts(notation.region(cell.region)))
            value = notation.with_decimal(cell.outcome.values[0])
            yield Paragraph(("Diameter: ", *value, f", from {source} to {target}", *where))
        yield from (Paragraph(f"Note: {note}") for note in partition.notes)
    if not model.names:
        span = (late,) if overview.span is None else notation.with_decimal(overview.span)
        yield Paragraph(("Span of the optimal bias: ", *span))
    if overview.chain is not None:
        yield from _chain_blocks(overview, overview.chain)
    for name, headings, entries in overview.tables():
        yield Heading(name.capitalize() + _FORMULAS.get(name, ""))
        shown = [
            columns.value_columns(heading, column)[0]
            for heading, column in zip(headings, entries.T)
        ]
        yield columns.state_table(model, shown)


@data_of.register
def _(overview: Overview) -> dict[str, Any]:
    model, found = overview.model._definition, overview.found
    data = {"states": [str(state) for state in model.states], "parameters": model.names}
    start = extras_of(model).get("start") if model.start is not None else None
    data |= data_of(found)
    result: dict[str, Any] = {**data, "diameter": None, "diameter_pair": None}
    if overview.diameter is not None:
        cells = overview.diameter._partition.cells
        result["diameter"] = (
            sympy_text(found.diameter) if model.names else exact_text(cells[0].outcome.values[0])
        )
        result["diameter_pair"] = [str(s) for s in found.diameter_pair] if len(cells) == 1 else None
    result["bias_span"] = None if overview.span is None else exact_text(overview.span)
    if overview.chain is not None:
        classes, weights = overview.chain.classes, overview.stationary
        for key, groups in (
            ("communicating_classes", classes.all),
            ("recurrent_classes", classes.closed),
        ):
            result[key] = [[str(state) for state in model.named(members)] for members in groups]
        result["periods"] = {
            str(s): p or None for s, p in zip(model.states, classes.periods.tolist())
        }
        result["stationary"] = (
            None
            if weights is None
            else [
                {str(model.states[s]): exact_text(weights[s]) for s in members}
                for members in classes.closed
            ]
        )
    for name, _, entries in overview.tables():
        result[name.replace(" ", "_")] = [[exact_text(entry) for entry in row] for row in entries]
    return result | {"start": start, "notes": list(model.notes)}


def _inequality(program: LinearProgram, choice: int) -> Math:
    states, letter = program._problem.model.states, program._letter
    state, _, reward, row = program._row(choice)
    rate = [] if program._weights is not None else [notation.name("rho"), notation.sign("+")]
    return notation.fused(
        [
            *rate,
            notation.applied(letter, states[state]),
            notation.sign(">=" if program.sense == "min" else "<="),
            notation.combination(reward, row, letter, states),
        ]
    )


@blocks_of.register
def _(program: LinearProgram) -> Iterator[Block]:
    model, letter, weights = program._problem.model, program._letter, program._weights
    objective = (
        notation.name("rho")
        if weights is None
        else notation.combination(
            ZERO, {s: w for s, w in enumerate(weights) if w}, letter, model.states
        )
    )
    yield Heading(f"Linear program for the {program._problem.describe()}")
    yield Paragraph(
        ("Minimise " if program.sense == "min" else "Maximise ", objective, " subject to")
    )
    shares = columns.value_columns("dual (occupation)", program._dual)
    yield columns.choice_table(model, [("constraint", partial(_inequality, program)), *shares])
    yield Paragraph(("Optimum: ", *notation.with_decimal(program._value)))
    yield columns.state_table(model, columns.value_columns(letter, program._primal))
    yield from (Paragraph(f"Note: {note}") for note in program.notes)


@data_of.register
def _(program: LinearProgram) -> dict[str, Any]:
    model = program._problem.model
    return {
        "sense": program.sense,
        "objective": sympy_text(program.objective),
        "constraints": [sympy_text(constraint) for constraint in program.constraints.values()],
        "value": exact_text(program._value),
        "primal": columns.by_state(model, program._primal),
        "dual": {
            str(s): {str(a): sympy_text(x) for a, x in row.items()}
            for s, row in program.dual.items()
        },
        "notes": list(program.notes),
    }


@data_of.register
def _(subject: MDP) -> dict[str, Any]:
    return native_data(subject._definition, {})
