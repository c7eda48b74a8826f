"""Which of some options are worth having, by their costs and effects."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from exactmdp.arrays.comparisons import signs
from exactmdp.arrays.types import Vector


class Dominance(NamedTuple):
    """Options are known by their places."""

    frontier: list[int]
    """Those that are not dominated, in ascending order of cost."""
    beaten_by: dict[int, tuple[int, ...]]
    """For each other one: an option that is better, or two of which a mixture is."""


def dominance_among(gains: Sequence[Vector], with_mixtures: bool) -> Dominance:
    """Each vector has a number for every option, and more is better.

    With mixtures there are two vectors: minus the cost, and the effect.
    """
    count = len(gains[0])
    first, second = np.triu_indices(count, 1)
    orders = np.zeros((len(gains), count, count), dtype=int)
    for order, own in zip(orders, gains):
        order[first, second] = signs(own[first] - own[second])
        order -= order.T.copy()
    beats: Any = (orders >= 0).all(axis=0) & (orders > 0).any(axis=0)
    unbeaten = ~beats.any(axis=0)
    beaten_by: dict[int, tuple[int, ...]] = {
        option: (int((beats[:, option] & unbeaten).argmax()),)
        for option in np.flatnonzero(~unbeaten).tolist()
    }
    frontier = sorted(
        np.flatnonzero(unbeaten).tolist(), key=lambda option: orders[0, :, option].sum()
    )
    if with_mixtures:
        distinct = [b for a, b in zip([None, *frontier], frontier) if a is None or orders[0, a, b]]
        hull = _convex(distinct, *gains)
        for option in frontier.copy():
            if all(orders[0, option, other] for other in hull):
                place = sum(orders[0, other, option] > 0 for other in hull)
                beaten_by[option] = hull[place - 1], hull[place]
                frontier.remove(option)
    return Dominance(frontier, beaten_by)


def _convex(options: list[int], savings: Vector, effects: Vector) -> list[int]:
    """Without those whose cost for a unit of effect is above that of the next step."""
    hull: list[int] = []
    for option in options:
        while len(hull) > 1:
            a, b, c = [hull[-2]], [hull[-1]], [option]
            before = (savings[a] - savings[b]) * (effects[c] - effects[b])
            if signs(before - (savings[b] - savings[c]) * (effects[b] - effects[a]))[0] <= 0:
                break
            hull.pop()
        hull.append(option)
    return hull
