"""The bounded operators on a chain in continuous time, where a window holds times.

See Baier, Haverkort, Hermanns and Katoen, Model-checking algorithms for continuous-time Markov
chains, 2003.
"""

import math
from dataclasses import replace
from typing import Any

from exactmdp.arrays import vectors
from exactmdp.arrays.types import Mask, Vector
from exactmdp.errors import NotApplicableError
from exactmdp.markov.evolution import evolved
from exactmdp.markov.time import generator
from exactmdp.properties.operators import ANY_TIME, Checker, Steps


class ContinuousChecker(Checker):
    def _after(
        self, time: Any, final: Vector, moving: Mask | None = None, source: Vector | None = None
    ) -> Vector:
        model = self.model
        if not model.kernel.is_chain:
            raise NotApplicableError(
                "a CTMDP is not optimised over a finite time; ask about the chain of a policy"
            )
        if model.names:
            raise NotApplicableError(
                "a time-bounded property needs values for the parameters; for formulas, use "
                "--horizon or the distribution command"
            )
        matrix = generator(model.kernel)
        matrix = matrix if moving is None else matrix.keeping(moving[matrix.rows])
        return evolved(matrix, final, time, True, model.domain, source)

    def accumulated(self, rewards: Vector, window: Steps, direction: int) -> Vector:
        nothing = vectors.filled(self.model.kernel.size)
        return self._after(window[1], nothing, source=rewards / self.model.kernel.times)

    def instantaneous(self, rewards: Vector, window: Steps, direction: int) -> Vector:
        return self._after(window[0], rewards)

    def until(self, safe: Mask, targets: Mask, window: Steps, direction: int) -> Vector:
        first, last = window
        if isinstance(last, float) and last == math.inf:
            inner = replace(self, wanted=None) if first else self
            values = Checker.until(inner, safe, targets, ANY_TIME, direction)
        else:
            values = self._after(last - first, vectors.indicator(targets), safe & ~targets)
        # The state that is held when the window opens was entered before, so it must be safe.
        return self._after(first, vectors.only(safe, values), safe) if first else values
