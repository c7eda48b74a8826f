"""Values and actions laid out as a grid, for a model whose states are pairs."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from exactmdp.analysis.answers import Answer
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices
from exactmdp.errors import ExactMDPError, TooLargeError
from exactmdp.model.definition import Definition
from exactmdp.model.display import Facade
from exactmdp.typing import State

_PAIR = re.compile(r"\D*?(-?\d{1,9})(?!\d)\D+?(-?\d{1,9})\D*")
_ARROWS = {
    word: arrow
    for arrow, words in {
        "↑": "up north n u",
        "↓": "down south s d",
        "←": "left west w l",
        "→": "right east e r",
    }.items()
    for word in words.split()
}
_MOST_CELLS = 10_000


@dataclass(frozen=True, eq=False)
class GridValues:
    answer: Answer
    cells: Indices
    """The state in each row and column, from the top left; or -1."""
    rows: list[int]
    columns: list[int]
    """The coordinates."""
    arrows: Mapping[Any, str]
    """For the actions, if they are directions."""

    @classmethod
    def of(cls, answer: Answer) -> GridValues:
        model = answer.model
        matches = ((state, _PAIR.fullmatch(str(name))) for state, name in enumerate(model.states))
        pairs = {state: (int(own[1]), int(own[2])) for state, own in matches if own}
        if 2 * len({*pairs.values()}) <= max(model.kernel.size, 2 * len(pairs) - 1):
            raise ExactMDPError(
                "a grid needs states that are pairs of whole numbers, such as (0, 1) or r0c1"
            )
        arrows = {
            a: _ARROWS[str(a).lower()] for a in set(model.actions) if str(a).lower() in _ARROWS
        }
        arrows = arrows if len({*arrows.values()}) > 1 else {}
        axis, downwards = _orientation(model, pairs, arrows)
        spans = [range(min(own), max(own) + 1) for own in zip(*pairs.values())]
        if len(spans[0]) * len(spans[1]) > _MOST_CELLS:
            raise TooLargeError(f"a grid is shown for up to {_MOST_CELLS:,} cells")
        rows, columns = spans[axis][::downwards], spans[1 - axis]
        cells = np.full((len(rows), len(columns)), -1)
        for state, pair in pairs.items():
            cells[rows.index(pair[axis]), columns.index(pair[1 - axis])] = state
        return cls(answer, cells, [*rows], [*columns], arrows)

    @property
    def pieces(self) -> list[GridValues]:
        return [replace(self, answer=piece) for piece in self.answer.pieces]

    def actions(self, state: int) -> str:
        """All the optimal ones, or those that a given policy may take."""
        model, outcome, policy = (
            self.answer.model,
            self.answer.outcomes[0],
            self.answer.problem.policy,
        )
        if model.kernel.is_chain or model.terminal[state]:
            return ""
        if policy is None:
            taken = model.actions_among(state, outcome.tied[0]) if outcome.tied else ()
        else:
            first = policy if isinstance(policy, Sparse) else next(iter(policy), None)
            taken = () if first is None else tuple(model.actions[c] for c in first.row(state))
        words = [self.arrows.get(action, str(action)) for action in taken]
        return ("" if all(action in self.arrows for action in taken) else "/").join(words)


def _orientation(
    model: Definition, pairs: Mapping[int, tuple[int, int]], arrows: Mapping[Any, str]
) -> tuple[int, int]:
    """Which coordinate is upright, and whether it grows downwards: as the moves have it."""
    votes: Counter[tuple[int, int]] = Counter()
    for state, pair in islice(pairs.items(), 200):
        for choice in model.kernel.choices_of(state):
            arrow = arrows.get(model.actions[choice], "")
            down, right = {"↓": 1, "↑": -1}.get(arrow, 0), {"→": 1, "←": -1}.get(arrow, 0)
            for target in model.kernel.transitions.row(choice):
                for axis, (a, b) in enumerate(zip(pair, pairs.get(target, pair))):
                    step = int(np.sign(b - a))
                    for way in (1, -1):
                        votes[axis, way] += down * step * way
                        votes[1 - axis, way] += right * step
    return max([(0, 1), (0, -1), (1, 1), (1, -1)], key=votes.__getitem__)


class GridView(Facade[GridValues]):
    """Values and actions as a grid, as `Result.grid` gives them. Print it, or plot it.

    Examples
    --------
    >>> import exactmdp as em
    >>> world = em.MDP.from_grid([". +1", "S ."], step_reward=-1)
    >>> em.solve(world, em.Total()).grid().states
    [[(0, 0), (0, 1)], [(1, 0), (1, 1)]]
    """

    @property
    def states(self) -> list[list[State]]:
        """Row by row from the top; `None` where there is no state."""
        names = self._record.answer.model.states
        return [[None if s < 0 else names[s] for s in row] for row in self._record.cells.tolist()]

    def __repr__(self) -> str:
        return f"<GridView: {len(self._record.rows)} rows, {len(self._record.columns)} columns>"
