"""The discount above which a Blackwell-optimal policy is optimal."""

from __future__ import annotations

import numpy as np

from exactmdp.algebra.polynomials import to_univariate
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.roots import Real, real_roots
from exactmdp.algebra.scalars import RationalFunction, variable
from exactmdp.arrays.vectors import Indices
from exactmdp.criteria.discounted import Discounted
from exactmdp.markov.kernel import Kernel


def last_switch(kernel: Kernel, choices: Indices) -> Real:
    """The last discount below 1 at which some action's advantage changes sign, or 0."""
    level = Discounted(variable("gamma")).level(kernel, kernel.following(choices))
    threshold: Real = ZERO
    for advantage in level.advantages(kernel, np.arange(kernel.choice_count))[0].tolist():
        if isinstance(advantage, RationalFunction):
            for factor, power in to_univariate(advantage.numerator).factor_squarefree()[1]:
                if power % 2:
                    threshold = [threshold, *real_roots(factor, threshold, ONE)][-1]
    return threshold
