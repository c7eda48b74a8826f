"""The optimal policy at one point, with its values as formulas."""

from flint import fmpq

from exactmdp.algebra.real.order import AtPoint, InInterval
from exactmdp.algebra.scalars import Point, Scalar, value_at
from exactmdp.errors import NoOptimumError
from exactmdp.model.parameters import values_text
from exactmdp.problem import Problem
from exactmdp.solvers.outcomes import Outcome


def optimum_at(problem: Problem, point: Point, gap: tuple[fmpq, fmpq] | None = None) -> Outcome:
    """Numbers find the policy, so that formulas are usually needed for just one round.

    With a `gap` around the point, margins whose roots are not the nearest in it may be left out.
    """
    order = AtPoint(point) if gap is None else InInterval(point, *gap)
    if not problem.is_deciding:
        return problem.optimised(order)
    try:
        numeric = problem.substituted(point).outcome()
    except NoOptimumError as error:
        raise NoOptimumError(
            f"at {values_text(point)}, {error}; or assume a range of values without such a loop"
        ) from None
    return problem.optimised(order, numeric.choices[0] if numeric.choices else None)


def vanishing(outcome: Outcome, point: Point) -> list[Scalar]:
    """The margins that are 0 at the point. If there are any, it may lie on a boundary."""
    return [m.numerator for m in outcome.margins if not value_at(m.numerator, point)]
