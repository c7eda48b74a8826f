"""Everything that `info` says of a model. A costly part is left out if it is late."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from exactmdp.analysis.answers import Answer
from exactmdp.analysis.classification import SEARCH_BUDGET, Classification, classify, diameter_of
from exactmdp.arrays.types import Vector
from exactmdp.criteria.average import Average
from exactmdp.documents.columns import state_set
from exactmdp.errors import ExactMDPError
from exactmdp.markov.chain_matrices import ChainMatrices
from exactmdp.markov.classes import Classes
from exactmdp.model.definition import Definition
from exactmdp.model.mdp import MDP, definition_of
from exactmdp.problem import Problem
from exactmdp.progress import in_time

Matrix = tuple[str, list[str], Vector]
"""A title, the names of the columns, and the entries."""


@dataclass(frozen=True)
class Overview:
    model: Definition
    classification: Classification
    seconds: float
    """What each costly part was given."""
    diameter: Answer | None
    bias_span: Vector | None
    classes: Classes | None
    """For a chain, as are the next two."""
    stationary: Vector | None
    matrices: list[Matrix]


def overview(
    model: MDP,
    seconds: float,
    budget: int = SEARCH_BUDGET,
    with_matrices: bool = False,
    power: int | None = None,
) -> Overview:
    definition = definition_of(model)
    chain = ChainMatrices(definition.kernel.transitions) if definition.kernel.is_chain else None
    if chain is None and (with_matrices or power is not None):
        raise ExactMDPError("matrices belong to a chain; give a policy with --policy")
    average = Problem.to_solve(model, Average())
    return Overview(
        definition,
        classify(model, budget=budget),
        seconds,
        in_time(seconds, lambda: diameter_of(definition)),
        None if definition.names else in_time(seconds, lambda: Answer.to(average).bias_span()),
        chain.classes if chain else None,
        in_time(seconds, lambda: chain.stationary) if chain else None,
        [*_matrices(definition, chain, with_matrices, power)] if chain else [],
    )


def _matrices(
    model: Definition, chain: ChainMatrices, classical: bool, power: int | None
) -> Iterator[Matrix]:
    states = [*map(str, model.states)] if classical or power is not None else []
    if power is not None:
        yield f"{power}-step matrix", states, chain.power(power)
    if classical:
        classes = [state_set(model.named(members)) for members in chain.classes.closed]
        yield "limiting matrix", states, chain.limiting
        yield "fundamental matrix", states, chain.deviation + chain.limiting
        yield "deviation matrix", states, chain.deviation
        yield "absorption probabilities", classes, chain.absorption
        yield "mean passage times", states, chain.passage_times()
        yield "mean return times", ["steps"], chain.return_times()[:, None]
        yield "expected visits", states, chain.visits()
