"""State elimination: remove the unknowns that cause little fill, and solve the rest densely.

Removing k adds Q(i, k) Q(k, j) / (1 - Q(k, k)) to each Q(i, j), which is Gaussian elimination read
on the graph (Daws, ICTAC 2004).
"""

import heapq
from typing import Any

import numpy as np

from exactmdp.algebra.polynomials import context_for
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar, names_in
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Mask, Vector
from exactmdp.linear.dense import solve_fraction_free, solve_rational
from exactmdp.progress import checkpoint

CHEAP_SYMBOLIC_FILL = 4


def contracted(matrix: Sparse, constants: Vector, wanted: Mask) -> tuple[Sparse, Vector]:
    """The same system for the wanted unknowns, with most of those on no cycle cut out.

    Substituting back along a long path makes every formula on the way nearly as large as the
    answer. Joining short paths into longer ones keeps all but the last few small.
    """
    labels = matrix.components
    rows, values = matrix.dicts(), list(constants)
    for node in _eliminate(rows, values, wanted | (np.bincount(labels)[labels] > 1), sparing=True):
        rows[node], values[node] = {}, ZERO
    return Sparse.from_dicts(rows, matrix.width), vectors.vector(values)


def solve_by_elimination(
    matrix: Sparse, constants: Vector, wanted: Mask | None = None
) -> tuple[Vector, Scalar]:
    names = names_in(vectors.distinct(matrix.entries)[0] + constants.ravel().tolist())
    rows = matrix.dicts()
    values: list[Any] = list(constants)
    # Keeping a few wanted unknowns to the end saves finding the others at all.
    few = wanted is not None and 4 * wanted.sum() <= len(rows)
    kept = wanted if wanted is not None and few else np.zeros(len(rows), dtype=bool)
    removed = _eliminate(rows, values, kept, sparing=bool(names))

    core = sorted(set(range(len(rows))).difference(removed))
    denominator: Scalar = ONE
    if core:
        place = {node: index for index, node in enumerate(core)}
        rest = Sparse.from_dicts(
            [{place[column]: entry for column, entry in rows[node].items()} for node in core],
            len(core),
        )
        sides = np.array([values[node] for node in core], dtype=object)
        solution, denominator = (
            solve_fraction_free(rest, sides, context_for(names), kept[core])
            if names
            else solve_rational(rest, sides)
        )
        for node, value in zip(core, solution):
            values[node] = value
    for done, node in enumerate([] if few else reversed(removed)):
        checkpoint("substituting into state", done, len(removed))
        total = values[node] * denominator
        for column, entry in rows[node].items():
            total = total + values[column] * entry
        values[node] = total
    return np.array(values, dtype=object), denominator


def _eliminate(
    rows: list[dict[int, Any]], values: list[Any], kept: Mask, sparing: bool
) -> list[int]:
    """Rewrite `rows` and `values` in place; return the unknowns removed, in order.

    Where entries are dear, `sparing` stops at less fill.
    """
    users: list[set[int]] = [set() for _ in rows]
    for node, row in enumerate(rows):
        for column in row:
            if column != node:
                users[column].add(node)

    movable = (~kept).tolist()
    # How many unknowns each one stands for by now, as a measure of the size of its formulas.
    bulk = [1] * len(rows)

    def rank(node: int) -> tuple[int, int, int]:
        row = rows[node]
        fill = len(users[node]) * (len(row) - (node in row))
        return (
            fill if fill > CHEAP_SYMBOLIC_FILL else CHEAP_SYMBOLIC_FILL,
            bulk[node] * (1 + fill),
            node,
        )

    queue = [rank(node) for node in range(len(rows)) if movable[node]]
    heapq.heapify(queue)
    latest = {entry[2]: entry for entry in queue}
    removed: list[int] = []
    while queue:
        cost, _, node = popped = heapq.heappop(queue)
        row = rows[node]
        if latest[node] is not popped or (node in row and row[node] == ONE):
            continue
        left = len(rows) - len(removed)
        if cost > max(CHEAP_SYMBOLIC_FILL, left // 8 if sparing else left):
            break
        checkpoint("eliminating state", len(removed), len(rows))
        removed.append(node)
        if node in row:
            scale = ONE / (ONE - row.pop(node))
            rows[node] = row = {column: entry * scale for column, entry in row.items()}
            values[node] = values[node] * scale
        for column in row:
            users[column].discard(node)
        value = None if values[node] is ZERO else values[node]
        for user in users[node]:
            target = rows[user]
            weight = target.pop(node)
            if value is not None:
                values[user] = values[user] + value * weight
            for column, entry in row.items():
                term = weight * entry
                target[column] = target[column] + term if column in target else term
                if column != user:
                    users[column].add(user)
        for neighbour in users[node].union(row):
            bulk[neighbour] += bulk[node]
            if movable[neighbour]:
                latest[neighbour] = rank(neighbour)
                heapq.heappush(queue, latest[neighbour])
    return removed
