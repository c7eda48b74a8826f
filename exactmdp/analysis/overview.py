"""Everything that `info` says of a model. A costly part is left out if it is late."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from exactmdp.algebra.text.printing import short_text
from exactmdp.analysis.answers import Answer
from exactmdp.analysis.classification import SEARCH_BUDGET, Classification, classify, diameter_of
from exactmdp.arrays.types import Indices, Vector
from exactmdp.criteria.average import Average
from exactmdp.documents.columns import state_set
from exactmdp.errors import ExactMDPError
from exactmdp.markov.chain_matrices import ChainMatrices
from exactmdp.markov.classes import Classes
from exactmdp.model.chain_forms import Reversibility, canonical_blocks, is_absorbing, reversibility
from exactmdp.model.chain_laws import read_time, stays, transition_function
from exactmdp.model.definition import Definition
from exactmdp.model.mdp import MDP, definition_of
from exactmdp.problem import Problem
from exactmdp.progress import in_time


class Matrix(NamedTuple):
    title: str
    headings: list[str]
    entries: Vector
    rows: Indices | None = None
    """Their states, if not all."""


@dataclass(frozen=True)
class Overview:
    model: Definition
    classification: Classification
    seconds: float
    """What each costly part was given."""
    diameter: Answer | None
    bias_span: Vector | None
    classes: Classes | None
    """For a chain, as are the rest."""
    stationary: Vector | None
    reversibility: Reversibility | None
    matrices: list[Matrix]


def overview(
    model: MDP,
    seconds: float,
    budget: int = SEARCH_BUDGET,
    with_matrices: bool = False,
    power: str | None = None,
) -> Overview:
    definition = definition_of(model, "the analysis of structure")
    chain = ChainMatrices(definition.uniformised) if definition.kernel.is_chain else None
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
        in_time(seconds, lambda: reversibility(definition, chain))
        if chain and chain.classes.recurrent.all()
        else None,
        [*_matrices(definition, chain, with_matrices, power)] if chain else [],
    )


def _matrices(
    model: Definition, chain: ChainMatrices, classical: bool, power: str | None
) -> Iterator[Matrix]:
    states = [*map(str, model.states)] if classical or power is not None else []
    if power is not None:
        time = read_time(model, power, {})
        title = "matrix at time {}" if model.is_continuous else "{}-step matrix"
        yield Matrix(title.format(short_text(time)), states, transition_function(model, time))
    if not classical:
        return
    classes = [state_set(model.named(members)) for members in chain.classes.closed]
    returns, unit = chain.return_times(stays(model)), "time" if model.is_timed else "steps"
    if model.is_continuous:
        yield Matrix("jump chain", states, model.kernel.transitions.dense())
    yield Matrix("limiting matrix", states, chain.limiting)
    yield Matrix("fundamental matrix", states, chain.deviation + chain.limiting)
    yield Matrix("deviation matrix", states, chain.deviation)
    yield Matrix("absorption probabilities", classes, chain.absorption)
    yield Matrix("mean passage times", states, chain.passage_times())
    yield Matrix("mean return times", [unit], returns[:, None])
    yield Matrix("expected times" if model.is_timed else "expected visits", states, chain.visits())
    if is_absorbing(chain) and (model.is_continuous or not model.is_timed):
        form = canonical_blocks(model, chain)
        inner, outer = ([states[s] for s in own] for own in (form.transient, form.absorbing))
        yield Matrix("canonical Q", inner, form.Q, form.transient)
        yield Matrix("canonical R", outer, form.R, form.transient)
        yield Matrix("canonical N", inner, form.N, form.transient)
        yield Matrix("times to absorption", [unit], form.N.sum(axis=1)[:, None], form.transient)
