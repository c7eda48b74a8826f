"""The equations of a model whose choices take time, as a textbook writes them."""

from dataclasses import dataclass

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays.types import Vector
from exactmdp.documents import columns, notation
from exactmdp.documents.blocks import Math, Table
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.time import generator
from exactmdp.model.definition import Definition


@dataclass(frozen=True)
class Drift:
    """For each choice: its reward for each unit of time, plus its row of the generator times x."""

    model: Definition
    kernel: Kernel
    letter: str

    def table(self, title: str) -> Table:
        rows, rates = generator(self.kernel), self.kernel.rewards / self.kernel.times

        def right_side(choice: int) -> Math:
            return notation.combination(
                rates[choice], rows.row(choice), self.letter, self.model.states
            )

        make = columns.state_table if self.kernel.is_chain else columns.choice_table
        return make(self.model, [(title, right_side)])


def bias_equation(model: Definition, chain: Kernel, gain: Vector, state: int) -> tuple[Math, Math]:
    """The two sides of g τ + h = r + P h, or in continuous time of g = r + G h."""
    own: list[tuple[Scalar, Math | None]] = [(gain[state], None)]
    row, reward = chain.transitions.row(state), chain.rewards[state]
    if model.is_continuous:
        row = generator(chain).row(state)
        reward = reward / chain.times[state]
    else:
        own = [
            (gain[state] * chain.times[state], None),
            (ONE, notation.applied("h", model.states[state])),
        ]
    return notation.weighted_sum(own), notation.combination(reward, row, "h", model.states)
