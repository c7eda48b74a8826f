"""What the criteria with a discount share."""

from typing import Any

from exactmdp.algebra.constants import is_number, known_sign
from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.algebra.text.printing import short_text
from exactmdp.arrays.types import Indices, Mask
from exactmdp.errors import ExactMDPError, located
from exactmdp.markov.kernel import Kernel
from exactmdp.model.building import refuse_rate_as_discount
from exactmdp.solvers.levels import Level
from exactmdp.solvers.outcomes import Outcome, Search
from exactmdp.solvers.policy_iteration import iterate
from exactmdp.solvers.warm_start import warm_start


def read_discount(written: Any, one_allowed: bool = False) -> Scalar:
    with located("discount"):
        refuse_rate_as_discount(written)
        discount = read_scalar(written, {})
    if known_sign(discount) == -1 or known_sign(discount - 1) == 1:
        raise ExactMDPError(
            f"the discount is {short_text(discount)}, but must be at least 0 and "
            "less than 1, such as 9/10, or 1 for no discounting"
        )
    if discount == 1 and not one_allowed:
        raise ExactMDPError(
            "the discount must be less than 1; without discounting, ask for the total reward, "
            "the average reward or a finite horizon"
        )
    return discount


def factor_of_rate(written: Any, zero_allowed: bool = False) -> Scalar:
    with located("discount rate"):
        rate = read_scalar(written, {})
    if known_sign(rate) == -1 or not (rate or zero_allowed):
        raise ExactMDPError(
            f"the discount rate is {short_text(rate)}, but must be above 0, such as 3%"
        )
    return 1 / (1 + rate)


def within_unit_interval(discount: Scalar) -> list[Constraint]:
    if not is_number(discount):
        return [Constraint(discount), Constraint(1 - discount)]
    return []


def discounted_optimum(
    kernel: Kernel, discount: Scalar, search: Search, allowed: Mask | None = None
) -> Outcome:
    """Solve V = best of r + γ P V, by policy iteration among the allowed choices."""

    def evaluate_policy(choices: Indices, candidates: Mask) -> list[Level]:
        return [Level.discounted(kernel, kernel.following(choices), discount, search.is_for_piece)]

    allowed = kernel.every_choice() if allowed is None else allowed
    return iterate(
        kernel, evaluate_policy, warm_start(kernel, discount, search), allowed, search
    ).outcome()
