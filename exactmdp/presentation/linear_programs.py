"""Linear programs, shown and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from exactmdp.algebra.rationals import ZERO
from exactmdp.algebra.text.symbolic import sympy_text
from exactmdp.analysis.linear_programs import LinearProgram, SolvedProgram
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Heading, Math, Paragraph, noted
from exactmdp.documents.numbers import json_text, json_texts, with_decimal
from exactmdp.model.display import record_of
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.presentation.results import reward_in_use


def _inequality(solved: SolvedProgram, choice: int) -> Math:
    model, letter = solved.problem.model, solved.letter
    rate = [notation.name("rho"), notation.sign("+")] * (solved.solution.weights is None)
    own = notation.applied(letter, model.states[model.kernel.owners[choice]])
    right = notation.combination(*solved.right_side(choice), letter, model.states)
    return notation.fused([*rate, own, notation.sign(solved.relation), right])


@blocks_of.register
def _(program: LinearProgram) -> Iterator[Block]:
    solved = record_of(program)
    model, solution, objective = solved.problem.model, solved.solution, notation.name("rho")
    if solution.weights is not None:
        weights = {state: weight for state, weight in enumerate(solution.weights) if weight}
        objective = notation.combination(ZERO, weights, solved.letter, model.states)
    yield Heading(f"Linear program for the {solved.problem.describe()}")
    yield from reward_in_use(solved.problem)
    yield Paragraph((f"{program.sense.capitalize()}imise ", objective, " subject to"))
    shares = columns.value_columns("dual (occupation)", solution.dual)
    yield columns.choice_table(model, [("constraint", partial(_inequality, solved)), *shares])
    yield Paragraph(("Optimum: ", *with_decimal(solution.value)))
    yield columns.state_table(model, columns.value_columns(solved.letter, solution.primal))
    yield from noted(program.notes)


@data_of.register
def _(program: LinearProgram) -> dict[str, Any]:
    model, solution = record_of(program).problem.model, record_of(program).solution
    return {
        "sense": program.sense,
        "objective": sympy_text(program.objective),
        "constraints": [sympy_text(constraint) for constraint in program.constraints.values()],
        "value": json_text(solution.value),
        "primal": dict(zip(map(str, model.states), json_texts(solution.primal))),
        "dual": columns.by_action(model, json_texts(solution.dual)),
        "notes": list(program.notes),
    }
