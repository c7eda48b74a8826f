"""Whether a chain looks the same backwards in time, with a cycle as the witness if it does not.

By Kolmogorov's criterion it does just if each cycle is as likely in one direction as in the other
(Kelly, Reversibility and Stochastic Networks, section 1.5). Weights that balance each edge of a
spanning tree must then balance every other edge too.
"""

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.simplification import simplified
from exactmdp.arrays import graphs, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices
from exactmdp.progress import checkpoint


def unbalanced_cycle(weights: Sparse, members: Indices) -> list[int] | None:
    """Within one recurrent class: a cycle whose product of weights differs from its reverse's."""
    local = weights.exactly().within(members)
    rows, root = local.dicts(), vectors.marked(len(members), 0)
    for state, row in enumerate(rows):
        for target in (target for target in row if state not in rows[target]):
            parents = graphs.search_tree(
                local.rows, local.columns, vectors.marked(len(rows), target)
            )
            return members[_path(parents, state)].tolist()  # type: ignore[no-any-return]
    parents = graphs.search_tree(local.rows, local.columns, root)
    measure: list[Scalar] = [ONE] * len(rows)
    for state in np.argsort(graphs.depths(local.rows, local.columns, root))[1:].tolist():
        parent = int(parents[state])
        measure[state] = measure[parent] * rows[parent][state] / rows[state][parent]
    for state, row in enumerate(rows):
        checkpoint()
        for target, weight in row.items():
            if target > state and simplified(
                measure[state] * weight - measure[target] * rows[target][state]
            ):
                out, back = _path(parents, state), _path(parents, target)
                fork = sum(a == b for a, b in zip(out, back)) - 1
                return members[out[fork:] + back[:fork:-1]].tolist()  # type: ignore[no-any-return]
    return None


def _path(parents: Indices, end: int) -> list[int]:
    """From the root of a tree."""
    path = [end]
    while parents[path[-1]] != path[-1]:
        path.append(int(parents[path[-1]]))
    return path[::-1]
