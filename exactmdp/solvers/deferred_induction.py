"""Backward induction that decides by enclosures, and leaves the exact values until they are read.

It goes on for as long as the enclosures settle every choice. At the first tie that they cannot
prove, exact backward induction takes over.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays.balls import Balls
from exactmdp.arrays.comparisons import best_by_enclosures, best_by_exact_values
from exactmdp.arrays.deferred import Deferred, deferred, recipe_for
from exactmdp.arrays.denominators import OverDenominator
from exactmdp.arrays.recipes import ALL, EXACT, FLOAT, Places, Recipe, enclosed_unreduced
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.markov.kernel import Kernel
from exactmdp.progress import checkpoint
from exactmdp.solvers.backward_induction import Stages, Step, steps_back, steps_back_through
from exactmdp.solvers.outcomes import Search


@dataclass(eq=False)
class DeferredInduction:
    """Its fields are the arguments of `steps_back`. Steps are numbered from the last, as 0."""

    kernel: Kernel
    steps: int
    discount: Scalar
    final: Vector
    search: Search
    policy: Sequence[Sparse] = ()
    stages: Stages | None = None
    """If the steps have kernels of their own; `kernel` then gives only the choices."""
    choices: list[Indices] = field(default_factory=list)

    def __reduce__(self) -> tuple[Any, ...]:
        problem = self.kernel, self.steps, self.discount, self.final, self.search, self.policy
        return DeferredInduction, (*problem, self.stages, self.choices)

    @cached_property
    def _wanted(self) -> WeakValueDictionary[int, _StepValues]:
        """The steps whose values someone still holds. One pass serves them all."""
        return WeakValueDictionary()

    @cached_property
    def _passes(self) -> dict[int, tuple[int, Iterator[tuple[int, Any]]]]:
        """By arithmetic: the last step reached, and the rest of the pass."""
        return {}

    def __iter__(self) -> Iterator[Step]:
        values, kernel = deferred(self.final), self.kernel
        starts = np.arange(kernel.size + 1) if self.policy else kernel.choice_starts
        length = 0
        for number in range(self.steps):
            checkpoint("backward induction, step", number + 1, self.steps)
            kernel, q = self._kernel(number, values), self._q_values(number, values)
            length += recipe_for(kernel.transitions.entries).length
            balls = recipe_for(q).at(ALL, FLOAT)
            alike = partial(kernel.are_alike, values=values, rewards=kernel.rewards)
            tied, undecided = best_by_enclosures(q, starts, self.search.direction, balls, alike)
            if len(undecided) and number:
                yield from islice(self._exact_steps(), number, None)
                return
            if len(undecided):  # the values after the last step are at hand
                tied[best_by_exact_values(q, starts, self.search.direction, undecided)] = True
            winners = np.flatnonzero(tied)
            self.choices.append(choices := winners[winners.searchsorted(starts[:-1])])
            self._wanted[number] = recipe = _StepValues(self, number, balls[choices], recipe_for(q))
            recipe.length = length
            yield Step(q, values := Deferred(recipe), ONE, choices, tied, [])

    def _kernel(self, number: int, later: Vector) -> Kernel:
        return self.kernel if self.stages is None else self.stages(self.steps - 1 - number, later)

    def _q_values(self, number: int, values: Vector) -> Vector:
        q = self._kernel(number, values).look_ahead(values, self.discount)
        return self.policy[self.steps - 1 - number].dot(q) if self.policy else q

    def _exact_steps(self) -> Iterator[Step]:
        rest = self.steps, self.discount, self.final, self.search, self.policy
        if self.stages is None:
            return steps_back(self.kernel.exact, *rest)
        return steps_back_through(self.stages, *rest)

    def _pass(self, bits: int) -> Iterator[Any]:
        if bits == EXACT:
            yield from (step.unreduced() for step in self._exact_steps())
            return
        values = deferred(self.final)
        for number in range(self.steps):
            balls = recipe_for(self._q_values(number, values)).at(self.choices[number], bits)
            yield balls
            values = Deferred(_Enclosed(balls))

    def compute(self, step: _StepValues, bits: int) -> None:
        """Give the step, and each held one on the way to it, its values in an arithmetic."""
        self._wanted[step.number] = step
        # A pass that is interrupted is not put back.
        reached, rest = self._passes.pop(bits, (self.steps, iter(())))
        rest = rest if reached < step.number else enumerate(self._pass(bits))
        for number, values in rest:
            if held := self._wanted.get(number):
                held.found[bits] = values
            if number == step.number:
                self._passes[bits] = number, rest
                return


class _Enclosed(Recipe):
    """Values that are only ever asked for at the precision that they are given in."""

    def __init__(self, balls: Vector) -> None:
        super().__init__(len(balls))
        self._balls = balls

    def _compute(self, places: Places, bits: int) -> Any:
        return self._balls[places]


class _StepValues(Recipe):
    _scratch = ("found",)

    def __init__(self, induction: DeferredInduction, number: int, balls: Balls, q: Recipe) -> None:
        super().__init__(len(balls), q)
        self._induction, self.number, self._balls = induction, number, balls

    @cached_property
    def found(self) -> dict[int, Any]:
        return {FLOAT: self._balls}

    def _in(self, bits: int) -> Any:
        if bits not in self.found:
            self._induction.compute(self, bits)
        return self.found[bits]

    @property
    def unreduced(self) -> OverDenominator:
        result: OverDenominator = self._in(EXACT)
        return result

    def _compute(self, places: Places, bits: int) -> Any:
        if bits == EXACT:
            return enclosed_unreduced(self.unreduced, places, bits)
        return self._in(bits)[places]
