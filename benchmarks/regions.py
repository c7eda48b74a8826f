"""The optimal policy as a function of one or two parameters. No peer finds it."""

from collections import Counter
from fractions import Fraction
from functools import partial

import sympy

import exactmdp as em
from benchmarks import models
from benchmarks.rows import Row

MOVES = {"N": (0, 1), "E": (1, 0), "S": (0, -1), "W": (-1, 0)}


def slippery_grid(side, exits, step=Fraction(-1, 25)):
    """A move slips with probability p, split between the two sides. An exit pays, and ends."""
    p, table = sympy.Symbol("p"), {}
    for cell in ((x, y) for x in range(side) for y in range(side)):
        table[cell] = {"exit": (exits[cell], {"end": 1})} if cell in exits else {}
        for name, (dx, dy) in MOVES.items() if cell not in exits else ():
            row = Counter()
            for move, chance in ((dx, dy), 1 - p), ((dy, dx), p / 2), ((-dy, -dx), p / 2):
                row[tuple(min(max(a + b, 0), side - 1) for a, b in zip(cell, move))] += chance
            table[cell][name] = step, dict(row)
    return models.build(table, terminal=["end"])


def classroom(side, step=Fraction(-1, 25)):
    last = side - 1
    return slippery_grid(side, {(last, last): 1, (last, last - 1): -1, (last - 1, 1): -1}, step)


def _random(size):
    return models.build(models.random_mdp(size))


def _machines(count):
    """Each is up or down, so the model is large but lumps."""

    def outcomes(up, repair):
        reward = sum(up) - 2 * (repair == "1/2")
        for place, own in enumerate(up):
            changed = (*up[:place], 1 - own, *up[place + 1 :])
            yield changed, f"{'p' if own else repair}/{count}", reward
        yield up, f"1 - ({sum(up)}*p + {count - sum(up)}*{repair})/{count}", reward

    return em.MDP.from_function((1,) * count, lambda _: ["1/5", "1/2"], outcomes).assuming("p < 1")


def _two_parameters(size):
    """Two actions, and one of the parameters in each row."""
    table = models.with_parameters(models.random_mdp(size, actions=2), size)
    return models.build(table).subs({f"x{state}": "pq"[state % 2] for state in table})


JOBS = {
    "4 x 4 grid, slip and discount": (partial(classroom, 4), "g"),
    "4 x 4 grid, slip and step reward": (partial(classroom, 4, "r"), "9/10"),
    "4 x 4 grid, other exits, slip and discount": (
        partial(slippery_grid, 4, {(0, 3): 1, (1, 1): -1, (3, 0): Fraction(1, 2)}),
        "g",
    ),
    "10 x 10 grid, slip": (partial(classroom, 10), "9/10"),
    "10 x 10 grid, other exits, slip": (
        partial(slippery_grid, 10, {(2, 7): 1, (5, 5): -1, (6, 1): -1, (9, 0): Fraction(1, 2)}),
        "19/20",
    ),
    "8 like machines, fault": (partial(_machines, 8), "9/10"),
    "7 x 7 grid, slip, total reward": (partial(classroom, 7), None),
    "200 random states, discount": (partial(_random, 200), "g"),
    **{
        f"{size} random states, 2 parameters": (partial(_two_parameters, size), "19/20")
        for size in (20, 40)
    },
}


def _covered(make, discount, folder):
    model = make()

    def run():
        criterion = em.Discounted(discount) if discount else em.Total()
        solution = em.solve(model, criterion, time_limit=600)
        assert solution.complete
        return len(solution.pieces)

    return run


def region_rows():
    for name, job in JOBS.items():
        yield Row(f"regions: {name}", partial(_covered, *job))
