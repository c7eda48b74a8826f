"""Policy iteration on the Laurent series of the discounted value, for the long-run criteria.

With ρ = (1 - γ)/γ, a policy's discounted value is (1 + ρ)(y₋₁/ρ + y₀ + ρ y₁ + ...), where y₋₁ is
the gain, y₀ the bias, and each later term is minus the bias of the one before. A policy that no
action improves up to term n + 1 is best up to term n (Puterman, Markov Decision Processes, ch. 10).
"""

from collections.abc import Callable, Iterator
from itertools import count

from exactmdp.algebra.rationals import ONE
from exactmdp.arrays.comparisons import is_zero
from exactmdp.arrays.deferred import exactly, recipe_in
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.long_run import LongRun
from exactmdp.progress import checkpoint
from exactmdp.solvers.levels import Level
from exactmdp.solvers.outcomes import Search
from exactmdp.solvers.policy_iteration import Optimum, iterate
from exactmdp.solvers.warm_start import warm_start

_DEFERRED_TERMS, _DEFERRED_LONG_TERMS = 1, 6


def laurent_terms(chain: Kernel) -> Iterator[Vector]:
    """y₋₁, y₀, y₁, ... without end."""
    long_run = LongRun(chain.transitions)
    gain, term = long_run.gain_and_bias(chain.rewards)
    yield gain
    for order in count():
        yield term
        checkpoint("Laurent term", order + 1)
        # Each term's recipe holds all the earlier ones, so later terms are found exactly.
        if (recipe := recipe_in(term)) and order >= (
            _DEFERRED_LONG_TERMS if recipe.is_long else _DEFERRED_TERMS
        ):
            long_run, term = LongRun(chain.transitions.exactly()), exactly(term)
        term = long_run.gain_and_bias(-term)[1]


def laurent_levels(kernel: Kernel, choices: Indices) -> Iterator[Level]:
    """The equation of each of the policy's terms, without end."""
    terms = laurent_terms(kernel.following(choices))
    previous = next(terms)
    yield Level(previous, symbol="g", q_label="P g")
    level = Level(next(terms), kernel.rewards, offset=previous, symbol="h", q_label="r - g + P h")
    for order in count(1):
        yield level
        test = f"P y{order} - {level.symbol}"
        level = Level(next(terms), offset=level.values, symbol=f"y{order}", q_label=test)


def best_by_terms(
    kernel: Kernel, search: Search, wanted: Callable[[int, Indices, Mask], bool]
) -> Optimum:
    """Compare gain and bias, and then term n for as long as `wanted(n, choices, candidates)`."""

    def evaluate_policy(choices: Indices, candidates_left: Mask) -> Iterator[Level]:
        for order, level in enumerate(laurent_levels(kernel, choices)):
            yield level
            if order and not (
                candidates_left.any()
                and not is_zero(level.values)
                and wanted(order, choices, candidates_left)
            ):
                return

    start = warm_start(kernel, ONE, search)
    return iterate(kernel, evaluate_policy, start, kernel.every_choice(), search)
