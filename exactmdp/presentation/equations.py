"""The Bellman equations with a model's own numbers in them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.analysis.results import Result
from exactmdp.arrays import vectors
from exactmdp.arrays.vectors import Mask, Vector
from exactmdp.criteria.base import Criterion, Outcome
from exactmdp.criteria.discounted import Discounted
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.criteria.targets import Reach, RewardTo, TargetCriterion
from exactmdp.criteria.total import Total
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Heading, Math, Paragraph, Table
from exactmdp.errors import listed
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.long_run import LongRun
from exactmdp.markov.passage import prob0_and_prob1
from exactmdp.model.definition import Definition

_LONGEST_PERIOD_SHOWN = 6


def uses_long_run(criterion: Criterion) -> bool:
    return criterion.has_bias or isinstance(criterion, Total)


def _discount(criterion: Criterion) -> Scalar:
    return criterion.factor if isinstance(criterion, Discounted | FiniteHorizon) else ONE


def _rewards(criterion: Criterion, kernel: Kernel) -> Vector:
    if isinstance(criterion, Reach):
        return vectors.filled(kernel.choice_count)
    return criterion.rewards(kernel) if isinstance(criterion, RewardTo) else kernel.rewards


def _row(kernel: Kernel, choice: int) -> dict[int, Scalar]:
    return kernel.transitions.take(np.array([choice])).dicts()[0]


def _right_side(result: Result, kernel: Kernel, rewards: Vector, choice: int, letter: str) -> Math:
    discount, states, row = _discount(result.criterion), result._model.states, _row(kernel, choice)
    if discount == ONE:
        return notation.combination(rewards[choice], row, letter, states)
    ahead = notation.combination(ZERO, row, letter, states)
    return notation.weighted_sum(
        [(rewards[choice], None), (discount, notation.bracketed(ahead) if len(row) > 1 else ahead)]
    )


def _equal(left: Math, right: Math) -> Math:
    return notation.fused([left, notation.sign("="), right])


def _listing(title: str, states: Mask, equation: Callable[[int], Math]) -> Table:
    shown = np.flatnonzero(states).tolist()
    return Table([title], len(shown), lambda index: [equation(shown[index])])


def of_choices(result: Result, kernel: Kernel, deciding: bool) -> Iterator[Block]:
    """The optimality equations, or a horizon's recursion."""
    criterion, model = result.criterion, result._model
    best = (
        ("largest" if result._problem.direction > 0 else "smallest")
        if deciding
        else "policy's mean"
    )
    letter = (
        "h" if uses_long_run(criterion) else "W" if isinstance(criterion, FiniteHorizon) else "V"
    )
    yield Heading("The Bellman equations")
    if letter == "h":
        yield Paragraph(
            f"The gain g(s) is the {best} mean gain of the next state. Among the actions that "
            "attain "
            f"it, g(s) + h(s) is the {best} of these, where h is the bias:"
        )
    elif letter == "W":
        yield Paragraph(f"With W the values one step later, V(s) is the {best} of these values Q:")
    else:
        yield Paragraph(f"V(s) is the {best} of the values Q of its actions:")
    rewards = _rewards(criterion, kernel)
    right: columns.Column = "Q", lambda choice: _right_side(result, kernel, rewards, choice, letter)
    table = (
        columns.state_table(model, [right])
        if kernel.is_chain
        else columns.choice_table(model, [right])
    )
    if isinstance(criterion, TargetCriterion):
        shown = np.flatnonzero(~criterion.goal(model)[kernel.owners])
        yield replace(table, height=len(shown), row=lambda index: table.row(shown[index]))
        yield Paragraph(f"At a target, V is {int(isinstance(criterion, Reach))}.")
    else:
        yield table
    if isinstance(criterion, FiniteHorizon):
        yield Paragraph("After the last step, the values are:")
        yield columns.state_table(model, columns.value_columns("V", criterion.final_values(model)))


def of_chain(result: Result, chain: Kernel, outcome: Outcome) -> Iterator[Block]:
    """One policy's equations and their solution."""
    if uses_long_run(result.criterion):
        yield from _long_run(result, chain, outcome)
        return
    criterion, model, values = result.criterion, result._model, outcome.values
    unknown, rewards = np.ones(chain.size, dtype=bool), _rewards(criterion, chain)
    if isinstance(criterion, TargetCriterion):
        goal = criterion.goal(model)
        never, surely = prob0_and_prob1(chain.transitions, goal)
        lost = never if isinstance(criterion, Reach) else ~surely
        unknown = ~goal & ~lost
        yield Paragraph(f"At a target, V is {int(isinstance(criterion, Reach))}.")
        if lost.any():
            verdict = (
                "never reached, so V is 0"
                if isinstance(criterion, Reach)
                else "possibly missed, so V is infinite"
            )
            yield Paragraph(
                f"From {listed(model.named(np.flatnonzero(lost)[:9]))} the targets are {verdict}."
            )

    def collected(state: int) -> Math:
        row = {t: -p * _discount(criterion) for t, p in _row(chain, state).items()}
        constant = rewards[state] - sum(
            (p * values[t] for t, p in row.items() if not unknown[t]), ZERO
        )
        left = {t: row.get(t, ZERO) + int(t == state) for t in sorted({state, *row}) if unknown[t]}
        return _equal(notation.combination(ZERO, left, "V", model.states), notation.value(constant))

    def bellman(state: int) -> Math:
        return _equal(
            notation.applied("V", model.states[state]),
            _right_side(result, chain, rewards, state, "V"),
        )

    if unknown.any():
        yield _listing("one step ahead", unknown, bellman)
        yield _listing("as a linear system", unknown, collected)
    yield columns.state_table(model, columns.value_columns("solution", values))


def _long_run(result: Result, chain: Kernel, outcome: Outcome) -> Iterator[Block]:
    model, long_run = result._model, LongRun(chain.transitions)
    gain, bias, classes = np.asarray(outcome.gain), np.asarray(outcome.bias), long_run.classes
    yield columns.class_table(model, classes)
    arrivals = Kernel.of_chain(chain.transitions.transposed(), chain.rewards)

    def balance(state: int) -> Math:
        row = {s: p for s, p in _row(arrivals, state).items() if classes.recurrent[s]}
        return _equal(
            notation.applied("pi", model.states[state]),
            notation.combination(ZERO, row, "pi", model.states),
        )

    yield Paragraph("In each recurrent class the stationary distribution sums to 1, and balances:")
    yield _listing("balance", classes.recurrent, balance)
    yield columns.state_table(model, columns.value_columns("stationary", long_run.stationary))
    for members in classes.closed[:8]:
        mean = notation.weighted_sum(
            (long_run.stationary[s], notation.bracketed(notation.value(chain.rewards[s])))
            for s in members[:12]
        )
        where = f"The gain of {{{listed(model.named(members[:9]))}}} is its mean reward: "
        yield Paragraph(
            (where, mean, " + ..." * (len(members) > 12), " = ", notation.value(gain[members[0]]))
        )
    if not classes.recurrent.all():
        yield Paragraph("A transient state's gain is the mean gain of where it goes next.")

    def relative(state: int) -> Math:
        left = notation.weighted_sum(
            [(gain[state], None), (ONE, notation.applied("h", model.states[state]))]
        )
        return _equal(left, _right_side(result, chain, chain.rewards, state, "h"))

    yield Paragraph(
        "The bias h solves g + h = r + P h, with a stationary mean of 0 in each recurrent class:"
    )
    yield _listing("bias equations", np.ones(chain.size, dtype=bool), relative)
    yield columns.state_table(
        model, columns.value_columns("gain", gain) + columns.value_columns("bias", bias)
    )
    if (swinging := long_run.oscillating(bias)).any():
        yield from _partial_sums(
            model, chain, gain, min(int(classes.periods[swinging].max()), _LONGEST_PERIOD_SHOWN)
        )
    if isinstance(result.criterion, Total):
        yield Paragraph(
            "The total is the bias where the gain is 0, and infinite with the gain's sign "
            "elsewhere."
        )


def _partial_sums(model: Definition, chain: Kernel, gain: Vector, period: int) -> Iterator[Block]:
    yield Paragraph(
        "The chain is periodic, so the expected sums of r - g over n steps oscillate. The bias is "
        "their long-run mean, the Cesàro limit:"
    )
    excess, sums = replace(chain, rewards=chain.rewards - gain), [vectors.filled(chain.size)]
    for _ in range(max(2 * period, 6)):
        sums.append(excess.look_ahead(sums[-1]))
    yield columns.state_table(
        model, [columns.value_columns(f"n = {n}", v)[0] for n, v in enumerate(sums) if n]
    )
