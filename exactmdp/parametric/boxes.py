"""A problem on a closed box of parameter values."""

import random
from collections.abc import Iterator
from dataclasses import replace

from flint import fmpq

from exactmdp.algebra.rationals import simplest_between
from exactmdp.algebra.real.bernstein import Bounds, sign_on_box
from exactmdp.algebra.real.cad import cell_samples
from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.real.hulls import Box, span_of, weak_sign
from exactmdp.algebra.scalars import (
    RationalFunction,
    Scalar,
    names_in,
    substituted,
    value_at,
    variable,
)
from exactmdp.algebra.text.printing import constraint_text
from exactmdp.arrays.sparse import Sparse
from exactmdp.errors import ExactMDPError, listed
from exactmdp.model.policies import Schedule
from exactmdp.problem import Problem


def inside(problem: Problem, box: Box) -> Problem:
    """With its domain cut down to the inside of the box."""
    ends = ((variable(name), *box[name]) for name in problem.names)
    walls = [Constraint(gap) for x, low, high in ends for gap in (x - low, high - x)]
    model = problem.model
    return replace(problem, model=replace(model, assumptions=(*model.assumptions, *walls)))


def flattened(problem: Problem, box: Box) -> tuple[Problem, Box]:
    """With the parameters put in whose range is one point, and the box of those that are left."""
    if fixed := {name: low for name, (low, high) in box.items() if low == high}:
        problem = problem.substituted(fixed)
    return problem, {name: box[name] for name in problem.names}


def halves(box: Box, name: str) -> list[Box]:
    """Cut at a short fraction near the middle, where an extreme often lies."""
    low, high = box[name]
    middle = simplest_between((3 * low + high) / 4, (low + 3 * high) / 4)
    return [{**box, name: (low, middle)}, {**box, name: (middle, high)}]


def generic_point(box: Box) -> dict[str, fmpq]:
    """Near the centre, and unlikely to lie on any boundary between policies."""
    source = random.Random(0)
    shares = (fmpq(source.randrange(40_000, 60_000), 100_003) for _ in box)
    return {name: low + (high - low) * x for (name, (low, high)), x in zip(box.items(), shares)}


def negative_points(formula: Scalar, box: Box) -> Iterator[dict[str, fmpq]]:
    """An inner point of each connected part of the box on which the formula is negative."""
    if weak_sign(formula, box) in (0, 1):
        return
    bounds = {name: Bounds(*box[name]) for name in names_in([formula])}
    parts = (
        (formula.numerator, formula.denominator) if isinstance(formula, RationalFunction) else ()
    )
    for point in cell_samples(parts, bounds) if bounds else [{}]:
        if value_at(formula, point) < 0:
            yield generic_point(box) | point


def require_within_domain(problem: Problem, box: Box) -> None:
    """The box may touch the boundary of the domain, but not cross it."""
    for constraint in problem.domain.constraints:
        value = constraint.value
        if constraint.relation == "!=":
            inner = {name: Bounds(low, high) for name, (low, high) in box.items()}
            flat = substituted(
                value, {name: low for name, (low, high) in box.items() if low == high}
            )
            is_crossed = isinstance(flat, RationalFunction) and not sign_on_box(
                flat.numerator, inner
            )
        else:
            is_crossed = any(negative_points(value, box))
        if is_crossed:
            raise ExactMDPError(
                f"the ranges of {listed(constraint.names)} reach values where the model needs "
                f"{constraint_text(constraint)} and does not have it; narrow them"
            )


def has_no_jump(problem: Problem, box: Box) -> bool:
    """Whether a policy's formulas hold on the faces of the box too, where a transition may go."""
    criterion = problem.criterion
    if criterion.is_continuous and criterion.step_discount is not None:
        return True
    spans = ((c.relation, span_of(c.value, box)) for c in problem.domain.constraints)
    return all(
        relation == ">=" or (span is not None and span[0] * span[1] > 0) for relation, span in spans
    )


def chain_under(problem: Problem, policy: Schedule) -> Problem:
    """The same question of the policy's chain, in which nothing is left to choose."""
    model = problem.model.with_one_reward()
    if isinstance(policy, Sparse):
        return replace(problem, model=model.chain_of(policy), policy=None)
    stages = tuple(model.at_step(step).chain_of(own) for step, own in enumerate(policy))
    if not stages:
        return replace(problem, policy=None)
    return replace(problem, model=replace(stages[0], stages=stages), policy=None)
