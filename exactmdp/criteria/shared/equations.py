"""The equation V = r + γ P V, written out with a model's own numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays.types import Mask, Vector
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Block, Math, Paragraph, Table
from exactmdp.markov.kernel import Kernel
from exactmdp.model.definition import Definition

BEST = {1: "largest", -1: "smallest"}


def equal(left: Math, right: Math) -> Math:
    return notation.fused([left, notation.sign("="), right])


def listing(title: str, states: Mask, equation: Callable[[int], Math]) -> Table:
    return Table([title], len(states), lambda state: [equation(state)]).only(states)


@dataclass(frozen=True)
class Bellman:
    model: Definition
    kernel: Kernel
    """With the rewards that the criterion counts; for a policy, its chain."""
    discount: Scalar = ONE
    letter: str = "V"
    """For the values on the right side."""

    def right_side(self, choice: int) -> Math:
        row, reward = self.kernel.transitions.row(choice), self.kernel.rewards[choice]
        if self.discount == ONE:
            return notation.combination(reward, row, self.letter, self.model.states)
        ahead = notation.combination(ZERO, row, self.letter, self.model.states)
        ahead = notation.bracketed(ahead) if len(row) > 1 else ahead
        return notation.weighted_sum([(reward, None), (self.discount, ahead)])

    def table(self) -> Table:
        """Each choice's Q-value."""
        make = columns.state_table if self.kernel.is_chain else columns.choice_table
        return make(self.model, [("Q", self.right_side)])

    def optimality(self, direction: int, unknown: Mask | None = None) -> Iterator[Block]:
        """By default every state's value is `unknown`."""
        yield Paragraph(f"V(s) is the {BEST[direction]} of the values Q of its actions:")
        yield self.table() if unknown is None else self.table().only(unknown[self.kernel.owners])

    def solved(self, values: Vector, unknown: Mask | None = None) -> Iterator[Block]:
        """For a chain: the equations, the same as a linear system, and the solution."""
        states = self.model.states
        sought = np.ones(len(values), dtype=bool) if unknown is None else unknown

        def one_step(state: int) -> Math:
            return equal(notation.applied("V", states[state]), self.right_side(state))

        def collected(state: int) -> Math:
            row = {t: -p * self.discount for t, p in self.kernel.transitions.row(state).items()}
            known = sum((p * values[t] for t, p in row.items() if not sought[t]), ZERO)
            left = {
                t: row.get(t, ZERO) + int(t == state) for t in sorted({state, *row}) if sought[t]
            }
            right = notation.value(self.kernel.rewards[state] - known)
            return equal(notation.combination(ZERO, left, "V", states), right)

        if sought.any():
            yield listing("one step ahead", sought, one_step)
            yield listing("as a linear system", sought, collected)
        yield columns.state_table(self.model, columns.value_columns("solution", values))
