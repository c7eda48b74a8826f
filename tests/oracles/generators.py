"""Small models that are often multichain, periodic and full of ties, and large seeded ones."""

import random
from fractions import Fraction

import sympy
from hypothesis import strategies as st

import exactmdp as em

p, q = sympy.symbols("p q")
HALF, THIRD = Fraction(1, 2), Fraction(1, 3)
NUMERIC_ROWS = [[1], [1], [HALF, HALF], [THIRD, 2 * THIRD], [HALF / 2, HALF / 2, HALF]]
goals = st.sampled_from(["max", "min"])


@st.composite
def tables(draw, rows=NUMERIC_ROWS, rewards=(0, 0, 0, 1, 1, -1, 2), most=4):
    size = draw(st.integers(1, most))
    table = {}
    for state in range(size):
        table[state] = {}
        for action in "abc"[: draw(st.integers(1, 3))]:
            row = {}
            for probability in draw(st.sampled_from(rows)):
                target = draw(st.integers(0, size - 1))
                row[target] = row.get(target, 0) + probability
            table[state][action] = draw(st.sampled_from(rewards)), row
    return table


def parametric_tables(second=None, most=3):
    other = p if second is None else second
    rows = [[1], [1], [HALF, HALF], [p, 1 - p], [other, 1 - other], [p * other, 1 - p * other]]
    return tables(rows, (0, 0, 1, -1, 2, 2 * p - 1, 3 * other), most)


UNIT = ["0 < p < 1", "0 < q < 1"]

CRITERIA = {
    "discounted": em.Discounted(Fraction(9, 10)),
    "horizon": em.FiniteHorizon(3, HALF, {0: 2}),
    "total": em.Total(),
    "average": em.Average(),
    "reach": em.Reach([0]),
    "time": em.TimeTo([0]),
    "reward": em.RewardTo([0]),
}


def at_point(table, point):
    def number(x):
        value = sympy.S(x).xreplace({k: sympy.Rational(v) for k, v in point.items()})
        return Fraction(value.p, value.q)

    return {
        s: {a: (number(r), {t: number(x) for t, x in row.items()}) for a, (r, row) in own.items()}
        for s, own in table.items()
    }


def random_table(size, actions=3, successors=3, seed=0, heaviest=9):
    source = random.Random(seed)
    table = {}
    for state in range(size):
        table[state] = {}
        for action in range(actions):
            weights = {
                t: source.randint(1, heaviest) for t in source.sample(range(size), successors)
            }
            total = sum(weights.values())
            row = {t: Fraction(w, total) for t, w in weights.items()}
            table[state][action] = source.randint(-5, 9), row
    return table
