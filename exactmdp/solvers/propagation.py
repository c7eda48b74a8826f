"""Carrying a policy improvement backwards through the graph in one pass.

Plain policy improvement moves good news one state a round, so a corridor takes as many rounds as
it has states. Here, as in Dijkstra's algorithm, states are settled in order of a lower bound d on
what they gain. With A the advantages over the current policy, a state takes the choice that gives
the largest A + γ P d from the states settled before it, if that is positive.

The new policy then has d ≤ A + γ P d, strictly somewhere in each closed class that holds a settled
state. So it improves on the old one just as a switch to choices of positive advantage does, and
forms no loop of ties. The bounds are FLINT's balls, which cannot underflow and round safely.
"""

import heapq

import numpy as np
from flint import arb

from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices, Vector
from exactmdp.progress import checkpoint


def propagated_improvement(
    steps: Sparse, owners: Indices, advantages: Vector, leap: bool
) -> dict[int, int]:
    """For each state that gains, the row to take.

    `steps` has γ P, with a row for each choice that may be taken, the current ones among them.
    `owners` and `advantages` have an entry for each row. The numbers are fractions or floats.

    A `leap` ignores losses smaller than the largest gain, so the result is only a fresh start. It
    overshoots, but in a stopping problem the boundary retreats far faster than it advances.
    """
    if leap:
        advantages = np.where(advantages > -advantages.max(), np.maximum(advantages, 0), advantages)
    loops = steps.columns == owners[steps.rows]
    leaks = np.ones(steps.height, dtype=steps.entries.dtype)
    np.subtract.at(leaks, steps.rows[loops], steps.entries[loops])
    arrivals = steps.keeping(~loops).transposed()
    starts, rows, weights = arrivals.starts.tolist(), arrivals.columns.tolist(), arrivals.entries
    states, totals = owners.tolist(), dict[int, arb]()
    queue: list[tuple[arb, int]] = []

    def relax(row: int, total: arb) -> None:
        totals[row] = total
        if total > 0:
            leak = leaks[row]
            heapq.heappush(queue, (-(total / arb(leak) if leak > 0 else total).lower(), row))

    for row in np.flatnonzero(advantages > 0).tolist():
        relax(row, arb(advantages[row]))
    taken: dict[int, int] = {}
    while queue:
        negated, row = heapq.heappop(queue)
        if (state := states[row]) not in taken:
            taken[state] = row
            if not len(taken) % 1024:
                checkpoint("improving state", len(taken))
            for item in range(starts[state], starts[state + 1]):
                if states[source := rows[item]] not in taken:
                    before = totals[source] if source in totals else arb(advantages[source])
                    relax(source, before - negated * arb(weights[item]))
    return taken
