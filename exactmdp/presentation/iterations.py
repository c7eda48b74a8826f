"""Value iteration and Q-iteration, with their arithmetic."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import Scalar
from exactmdp.analysis.derivation import Working
from exactmdp.arrays.types import Vector
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Content, Heading, Math, Paragraph, Table, abridged
from exactmdp.documents.numbers import fitted
from exactmdp.solvers.backward_induction import Recursion

_WORKED_SWEEPS, _MOST_COLUMNS, _MOST_TERMS = 3, 8, 12
_ROOM = 80
"""For the values in one line of the table of all sweeps."""
_TIMES = Math("*", lambda: r"\cdot")


def _letter(letter: str, number: int) -> Math:
    return notation.name(f"{letter}{number}")


def _factor(value: Scalar) -> Math:
    shown = notation.value(value)
    return shown if isinstance(value, fmpq) and value >= 0 else notation.bracketed(shown)


def _best_of(word: str, values: Vector) -> Math:
    shown = [*map(notation.value, values)]
    return (
        shown[0]
        if len(shown) == 1
        else Math(
            f"{word}({', '.join(x.text for x in shown)})",
            lambda: rf"\{word}\left({', '.join(x.latex() for x in shown)}\right)",
        )
    )


def _arithmetic(recursion: Recursion, later: Callable[[int], Math], choice: int) -> Math:
    """Such as 2 + 1/2 (1/2*2 + 1/2*1)."""
    row, pieces = recursion.kernel.transitions.row(choice), []
    for state, probability in islice(row.items(), _MOST_TERMS):
        weight = [] if probability == 1 else [_factor(probability), _TIMES]
        pieces += [notation.sign("+"), *weight, later(state)]
    more = [Math(" + ...", lambda: r"+ \cdots")] * (len(row) > _MOST_TERMS)
    ahead = notation.fused([*pieces[1:], *more])
    if recursion.discount != ONE:
        inner = (
            [Math(" ", lambda: ""), notation.bracketed(ahead)] if len(row) > 1 else [_TIMES, ahead]
        )
        ahead = notation.fused([_factor(recursion.discount), *inner])
    return notation.fused(
        [notation.value(recursion.kernel.rewards[choice]), notation.sign("+"), ahead]
    )


def _sweep(working: Working, values: list[Vector], index: int, by_q: bool) -> Iterator[Block]:
    model, recursion, step = working.answer.model, working.recursion, working.sweeps[index]
    assert recursion is not None
    kernel, word = recursion.kernel, "max" if working.answer.problem.direction > 0 else "min"
    earlier = working.sweeps[index - 1].q_values() if by_q and index else None

    def later(state: int) -> Math:
        if earlier is None or len(kernel.choices_of(state)) == 1:
            return _factor(values[index][state])
        return _best_of(word, earlier[kernel.choices_of(state)])

    shown: list[columns.Column] = [("arithmetic", partial(_arithmetic, recursion, later))]
    shown += columns.value_columns(
        _letter("V" if kernel.is_chain else "Q", index + 1), step.q_values()
    )
    if not kernel.is_chain and not by_q:
        shown.append(("", np.where(step.tied, "best, so this is V", "").item))
    yield Paragraph(f"Sweep {index + 1}:")
    table = (columns.state_table if kernel.is_chain else columns.choice_table)(model, shown)
    yield table.only(~(model.terminal | recursion.targets)[kernel.owners])


def sweep_blocks(working: Working) -> Iterator[Block]:
    model, recursion, sweeps = working.answer.model, working.recursion, working.sweeps
    assert recursion is not None
    by_q = working.request.method == "q-iteration" and not recursion.kernel.is_chain
    values = [recursion.initial, *(step.values() for step in sweeps)]
    yield Heading("Q-iteration" if by_q else "Value iteration")
    last = "best Q of each state" if by_q else "values"
    yield Paragraph(f"Each sweep puts the last {last} into the right sides of the equations.")
    for index in range(min(len(sweeps), _WORKED_SWEEPS)):
        yield from _sweep(working, values, index, by_q)
    if by_q:
        values = [values[0][recursion.kernel.owners], *(step.q_values() for step in sweeps)]
    yield Paragraph("All the sweeps:")
    if len(values) > _MOST_COLUMNS and model.kernel.size <= _MOST_COLUMNS and not by_q:
        header: list[Content] = ["sweep", *(notation.applied("V", state) for state in model.states)]
        states, room = range(model.kernel.size), _ROOM // model.kernel.size
        yield Table(
            header,
            len(values),
            lambda k: [str(k), *map(fitted(values[k], room), states)],
            is_whole=True,
        )
        return
    kept = [k for k in abridged(len(values), _MOST_COLUMNS) if isinstance(k, int)]
    shown = [(_letter("VQ"[by_q], k), fitted(values[k], _ROOM // len(kept))) for k in kept]
    yield (columns.choice_table if by_q else columns.state_table)(model, shown)
