"""Linear programs, shown and as JSON."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar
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


def _dual(solved: SolvedProgram) -> Iterator[Block]:
    model, solution = solved.problem.model, solved.solution
    kernel, arrivals = model.kernel, model.kernel.transitions.transposed()

    def pair(choice: int) -> str:
        state = kernel.owners[choice]
        return f"{model.states[state]}" + f", {model.actions[choice]}" * (not model.terminal[state])

    def total(weights: Mapping[int, Scalar]) -> Math:
        kept = dict(islice(((choice, x) for choice, x in weights.items() if x), 13))
        names = [*map(pair, kept)]
        return notation.combination(ZERO, dict(enumerate(kept.values())), "x", names)

    def flow(state: int) -> Math:
        weights: dict[int, Scalar] = dict.fromkeys(kernel.choices_of(state), ONE)
        for choice, probability in arrivals.row(state).items():
            weights[choice] = weights.get(choice, ZERO) - solution.discount * probability
        supply = ZERO if solution.weights is None else solution.weights[state]
        return notation.fused([total(weights), notation.sign("="), notation.value(supply)])

    meaning = (
        "long-run share of steps" if solution.weights is None else "discounted number of steps"
    )
    yield Heading("The dual, in occupation measures")
    yield Paragraph(f"x(s, a) is the {meaning} in which a is taken in s. Its optimum is above.")
    if model.terminal.any():
        yield Paragraph("A terminal state s has no action, and its measure is x(s).")
    sense = "Maximise " if solved.problem.direction > 0 else "Minimise "
    bounds = " subject to x >= 0" + ", a total x of 1," * (solution.weights is None) + " and"
    yield Paragraph((sense, total(dict(enumerate(kernel.rewards))), bounds))
    yield columns.state_table(model, [("flow", flow)])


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
    yield from _dual(solved)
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
