"""Evaluations and solutions, shown and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby, pairwise
from typing import Any

from exactmdp.algebra.real.roots import Real, approximate, compare
from exactmdp.algebra.text.decimals import READABLE_DIGITS, bits_for
from exactmdp.algebra.text.printing import exact_text, short_text
from exactmdp.algebra.text.symbolic import domain_condition, real_to_sympy, sympy_text
from exactmdp.analysis.answers import Answer, ByCell, Details
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Content, Heading, Paragraph, Table, noted, parts
from exactmdp.documents.numbers import digits_shown, json_text, json_texts, only_entry
from exactmdp.errors import counted, listed
from exactmdp.model.definition import Definition
from exactmdp.presentation import regions
from exactmdp.presentation.piece_lists import is_crowded, piece_list, start_breakpoints
from exactmdp.presentation.registry import blocks_of, data_of
from exactmdp.problem import Problem
from exactmdp.solvers.outcomes import Outcome


def title(answer: Answer) -> str:
    return problem_title(answer.problem)


def problem_title(problem: Problem) -> str:
    what = problem.describe()
    if problem.is_deciding:
        return f"{'Maximal' if problem.direction > 0 else 'Minimal'} {what}"
    return what[0].upper() + what[1:] + ("" if problem.model.kernel.is_chain else " of the policy")


def reward_in_use(problem: Problem) -> Iterator[Block]:
    name = problem.model.reward_name
    is_telling = len(problem.model.rewards) > 1 or name not in ("", "1", "reward", "cost")
    if is_telling and problem.criterion.needs_rewards:
        yield Paragraph(f"{'Cost' if problem.model.is_cost else 'Reward'}: {name}")


def actions_with_ties(model: Definition, choices: Indices, tied: Mask, state: int) -> str:
    chosen = choices[state]
    others = [model.actions[c] for c in model.kernel.choices_of(state) if tied[c] and c != chosen]
    return columns.action_name(model, chosen) + (f" (tied: {listed(others)})" if others else "")


def outcome_blocks(
    answer: Answer, outcome: Outcome, variances: Vector | None = None
) -> Iterator[Block]:
    model, criterion = answer.model, answer.problem.criterion
    shown: list[columns.Column] = []
    deciding = bool(outcome.choices) and not model.kernel.is_chain
    if deciding:
        heading = "first action" if len(outcome.choices) > 1 else "action"
        shown.append(
            (heading, lambda s: actions_with_ties(model, outcome.choices[0], outcome.tied[0], s))
        )
    for quantity, word in criterion.quantities.items():
        values = outcome.each_value if quantity == "values" else outcome.quantity(quantity)
        shown += columns.value_columns(word, values)
    if variances is not None:
        shown += columns.value_columns("variance", variances)
    yield columns.state_table(model, shown)
    may_loop = not criterion.tied_policies_are_optimal(answer.problem.direction)
    if deciding and may_loop and outcome.tied[0].sum() > model.kernel.size:
        yield Paragraph(
            "A tied action is as good if taken once, but may do worse if repeated for ever."
        )
    if (value := answer.start_value(outcome)) is not None:
        yield Paragraph(("From the start: ", *only_entry(value)))
    if deciding and len(outcome.choices) > 1:
        yield _schedule(model, outcome.choices)
    if model.has_intervals:
        picked = answer.model_behind(outcome)
        yield Paragraph("Nature's pick" + " at the first step" * bool(picked.stages) + ":")
        uncertain = (
            model.kernel.transitions.rows[model.at_step(0).intervals.is_open]
            if not model.stages
            else slice(None)
        )
        table = columns.choice_table(model, [("next state", partial(columns.outcomes, picked))])
        yield table.only(vectors.marked(model.kernel.choice_count, uncertain))


@dataclass(frozen=True)
class GivenPolicy:
    problem: Problem


def taken(model: Definition, weights: Sparse, state: int) -> str:
    """A state's action under a policy; or its actions, each with its probability."""
    row = weights.row(state)
    names = (
        columns.action_name(model, c) + f" ({short_text(p)})" * (p != 1) for c, p in row.items()
    )
    return ", ".join(names)


@blocks_of.register
def _(given: GivenPolicy) -> Iterator[Block]:
    model, policy = given.problem.model, given.problem.policy
    assert policy is not None
    by_step = {"action": policy} if isinstance(policy, Sparse) else {}
    for rule, run in groupby(
        enumerate(policy) if isinstance(policy, tuple) else (), lambda x: x[1]
    ):
        by_step[f"from step {next(run)[0]}"] = rule
    yield Heading("The policy")
    yield columns.state_table(
        model, [(name, partial(taken, model, own)) for name, own in by_step.items()]
    )


def _schedule(model: Definition, steps: Sequence[Indices]) -> Table:
    runs = [list(run) for _, run in groupby(range(len(steps)), lambda t: steps[t].tobytes())]

    def row(index: int) -> list[Content]:
        most, least = len(steps) - runs[index][0], len(steps) - runs[index][-1]
        policy = model.policy_of(steps[runs[index][0]])
        left = str(most) if most == least else f"{most} to {least}"
        return [left, listed((f"{state}={action}" for state, action in policy.items()), 20)]

    return Table(["steps left", "policy"], len(runs), row)


def distinguishing_digits(points: Sequence[Real]) -> int:
    digits = digits_shown() or READABLE_DIGITS
    while (
        any(
            compare(a, b) and notation.rounded(a, digits).text == notation.rounded(b, digits).text
            for a, b in pairwise(points)
        )
        and digits < 16
    ):
        digits += 2
    return digits


def _changes_text(changes: dict[Any, tuple[Any, Any]], stepwise: bool) -> str:
    texts = (
        f"{f'{key[1]} with {key[0]} left' if stepwise else key} changes from {old} to {new}"
        for key, (old, new) in changes.items()
    )
    return listed(texts) or "the values change, the policy does not"


def _piece_blocks(details: Details) -> Iterator[Block]:
    answer = details.answer
    partition, names, switches = answer.partition, answer.problem.names, answer.switches()
    digits = distinguishing_digits([point for point, _ in switches])
    if names:
        yield from start_breakpoints(answer, digits)
    extras = details.with_formulas, details.with_q_values, details.with_variance, details.laurent
    if is_crowded(answer) and not any(extras):
        yield from piece_list(answer, digits)
        return
    for point, changes in switches:
        what = _changes_text(changes, answer.problem.criterion.horizon is not None)
        yield Paragraph(("At ", *notation.equals(names[0], point, digits), f": {what}"))
    for number, cell in enumerate(partition.cells):
        if not partition.is_whole:
            label = (
                "Where " if answer.is_piece else f"Piece {number + 1} of {len(partition.cells)}: "
            )
            yield Heading((label, *parts(regions.region(cell.region, digits))))
        variances = answer.variances[number] if details.with_variance else None
        yield from outcome_blocks(answer, cell.outcome, variances)
        if details.with_q_values:
            yield columns.choice_table(
                answer.model, columns.value_columns("Q", answer.q_values[number])
            )
        if details.laurent is not None:
            terms = details.laurent.items()
            shown = [columns.value_columns(f"y({n})", by_cell[number])[0] for n, by_cell in terms]
            yield columns.state_table(answer.model, shown)


@blocks_of.register
def _(details: Details) -> Iterator[Block]:
    answer, problem = details.answer, details.answer.problem
    yield Heading(title(answer))
    yield from reward_in_use(problem)
    if problem.names:
        yield Paragraph(("Valid for ", *parts(regions.domain(problem.domain, problem.names))))
    if len(problem.names) > 1 and _is_solution(answer) and answer.partition.complete:
        yield Paragraph(f"{counted(len(answer.outcomes), 'piece')}, proved to cover the domain")
    yield from _piece_blocks(details)
    if details.law is not None:
        state, law = details.law
        totals, chances = (vectors.vector(part) for part in (law, law.values()))
        yield Heading(f"Distribution of the return from {state}")
        yield columns.table(
            len(law),
            [
                *columns.value_columns("return", totals),
                *columns.value_columns("probability", chances),
            ],
        )
    if details.threshold is not None:
        point = notation.real(details.threshold, "gamma", distinguishing_digits([]))
        yield Paragraph(("The policy is optimal for every discount below 1 from ", *point))
    elif details.with_threshold:
        yield Paragraph("The discount from which on the policy is optimal was not found in time.")
    yield from noted(answer.notes)


@blocks_of.register
def _(answer: Answer) -> Iterator[Block]:
    yield from blocks_of(Details(answer))


def _is_solution(answer: Answer) -> bool:
    return answer.problem.policy is None and not answer.is_piece


def real_text(number: Real) -> str:
    if digits := digits_shown():
        return json_text(approximate(number, bits_for(digits)))
    return sympy_text(real_to_sympy(number))


def texts_of(answer: Answer, by_cell: ByCell, quantity: str = "") -> list[str]:
    """Entry by entry, as a formula or a Piecewise."""
    if not answer.has_branches:
        return json_texts(by_cell[0])
    condition_text, best = cache(sympy_text), "Max" if answer.problem.direction > 0 else "Min"

    def piecewise(values: tuple[Any, ...]) -> str:
        branches: list[str] = []
        for cells, condition in answer.branching.of(values, quantity):
            texts = [exact_text(values[cell]) for cell in cells] or ["nan"]
            formula = texts[0] if len(texts) == 1 else f"{best}({', '.join(texts)})"
            if condition is True and not branches:
                return formula
            branches.append(f"({formula}, {condition_text(condition)})")
        return f"Piecewise({', '.join(branches)})"

    return [*map(piecewise, zip(*by_cell))]


def domain_text(problem: Problem) -> str:
    symbols = problem.model.symbols
    return sympy_text(domain_condition(problem.domain, symbols)) if problem.names else "True"


def _condition_text(piece: Answer) -> str:
    return sympy_text(piece.partition.cells[0].region.condition(piece.model.symbols))


def _pick(model: Definition) -> dict[str, Any]:
    rows = model.kernel.transitions.dicts()
    texts = [{str(model.states[t]): json_text(p) for t, p in row.items()} for row in rows]
    return columns.by_action(model, texts)


def _quantities(details: Details) -> dict[str, Any]:
    answer = details.answer
    model, criterion, outcomes = answer.model, answer.problem.criterion, answer.outcomes

    def by_state(by_cell: ByCell, quantity: str = "") -> dict[str, str]:
        return dict(zip(map(str, model.states), texts_of(answer, by_cell, quantity)))

    data: dict[str, Any] = {}
    for quantity, word in criterion.quantities.items():
        data[quantity] = by_state(answer.by_cell(quantity), quantity)
        data[quantity if word == "value" else word] = data[quantity]
    if details.with_variance:
        data["variance"] = by_state(answer.variances, "variance")
    if details.law is not None:
        data["distribution"] = {
            exact_text(total): json_text(p) for total, p in details.law[1].items()
        }
    # Q-values cost several times the values, so a large model gives them only on request.
    if details.with_q_values or (model.kernel.size <= 100 and not criterion.is_formula_in_time):
        data["q"] = columns.by_action(model, texts_of(answer, answer.q_values, "q"))
    if criterion.horizon is not None and model.kernel.size * criterion.horizon <= 1000:
        data["values_by_step"] = [*map(by_state, answer.values_by_step)]
    if details.laurent is not None:
        data["laurent"] = {str(n): by_state(term) for n, term in details.laurent.items()}
    if model.has_intervals:
        picked = answer.model_behind(outcomes[0])
        picks = [*map(_pick, picked.stages or [picked])] if len(outcomes) == 1 else [None]
        data |= {"nature": picks[0]} | ({"nature_by_step": picks} if picked.stages else {})
    if answer.problem.policy is None:
        data["policy"] = data["optimal_actions"] = None
        if len(outcomes) == 1:
            steps = map(model.policy_of, outcomes[0].choices)
            policies = [{str(s): str(a) for s, a in step.items()} for step in steps]
            tied = outcomes[0].tied[0] if policies else model.kernel.every_choice()
            data["policy"] = policies[0] if policies else {}
            data["optimal_actions"] = {
                str(state): [*map(str, model.actions_among(index, tied))]
                for index, state in enumerate(model.states)
            }
            if criterion.horizon is not None:
                data["policies"] = policies
    return data


@data_of.register
def _(details: Details) -> dict[str, Any]:
    answer, problem, quantities = details.answer, details.answer.problem, _quantities(details)
    data: dict[str, Any] = {"criterion": problem.criterion.describe(), **quantities}
    if answer.model.reward_name:
        data["reward"] = answer.model.reward_name
    if (means := answer.start_values()) is not None:
        data["start_value"] = texts_of(answer, means, "values")[0]
    data |= {"parameters": problem.names, "domain": domain_text(problem)}
    if answer.is_piece:
        data["condition"] = _condition_text(answer)
    if _is_solution(answer) or answer.has_branches:
        data["goal"] = "max" if problem.direction > 0 else "min"
        data["complete"] = answer.partition.complete
        data["breakpoints"] = [*map(real_text, answer.partition.breakpoints)]
        data["pieces"] = [
            {
                "condition": _condition_text(piece),
                **_quantities(
                    Details(piece, details.with_q_values, with_variance=details.with_variance)
                ),
            }
            if problem.names
            else {"condition": "True", **quantities}
            for piece in answer.pieces
        ]
        if details.with_threshold:
            data["threshold"] = None if details.threshold is None else real_text(details.threshold)
    return data | {"notes": list(answer.notes)}


@data_of.register
def _(answer: Answer) -> dict[str, Any]:
    return data_of(Details(answer))
