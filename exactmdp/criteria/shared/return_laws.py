"""The distribution of the return over a finite horizon, by following every total forwards."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cmp_to_key

from exactmdp.algebra.constants import is_number, sign_of
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.simplification import simplified
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.errors import TooLargeError
from exactmdp.markov.kernel import Kernel
from exactmdp.progress import checkpoint

MAX_RETURNS = 500_000


def return_law(
    steps: Iterable[tuple[Kernel, Sparse]], discount: Scalar, final: Vector, start: int
) -> dict[Scalar, Scalar]:
    """From each step's kernel and policy. Ascending, unless the returns hold parameters."""
    laws: dict[int, dict[Scalar, Scalar]] = {start: {ZERO: ONE}}
    factor: Scalar = ONE
    for step, (kernel, policy) in enumerate(steps):
        branches, rewards = kernel.transitions, kernel.rewards_by_branch()
        later: dict[int, dict[Scalar, Scalar]] = defaultdict(dict)
        for state, law in laws.items():
            for choice, weight in policy.row(state).items():
                for branch in range(branches.starts[choice], branches.starts[choice + 1]):
                    checkpoint("returns after step", step)
                    chance, earned = weight * branches.entries[branch], factor * rewards[branch]
                    _add(later[branches.columns[branch]], law, chance, earned)
            if sum(map(len, later.values())) > MAX_RETURNS:
                raise TooLargeError(
                    f"after {step + 1} steps the states have over {MAX_RETURNS:,} different "
                    "returns; "
                    "take fewer steps, or ask for the variance"
                )
        laws, factor = later, factor * discount
    result: dict[Scalar, Scalar] = {}
    for state, law in laws.items():
        _add(result, law, ONE, factor * final[state])
    if not all(map(is_number, result)):
        return result
    return {total: result[total] for total in sorted(result, key=cmp_to_key(_compared))}


def _compared(first: Scalar, second: Scalar) -> int:
    return sign_of(first - second)


def _add(
    into: dict[Scalar, Scalar], law: dict[Scalar, Scalar], chance: Scalar, earned: Scalar
) -> None:
    for total, probability in law.items():
        total = simplified(total + earned)
        into[total] = into.get(total, ZERO) + probability * chance
