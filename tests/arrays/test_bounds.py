"""Each proved bound against exact arithmetic, on inputs where it is nearly attained."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx, fmpq

import exactmdp as em
from exactmdp.algebra.rationals import from_float
from exactmdp.arrays import vectors
from exactmdp.arrays.balls import OPEN, BallMatrix, Balls
from exactmdp.arrays.deferred import Deferred, deferred, recipe_for
from exactmdp.arrays.digits import to_decimals
from exactmdp.arrays.float_fractions import fraction_offsets
from exactmdp.arrays.recipes import ALL, FLOAT, Known, around_floats
from exactmdp.arrays.sparse import Sparse
from exactmdp.linear import systems
from exactmdp.linear.enclosures import BallSystem
from exactmdp.linear.floating import FloatingSolver
from exactmdp.markov.long_run import LongRun
from exactmdp.model.distributions import Reader
from exactmdp.model.float_bounds import fine_offsets, rough_bounds


def exact(floats):
    return vectors.vector(fmpq(*x.as_integer_ratio()) for x in floats)


def misses(balls, numbers):
    """The places whose number lies outside a ball that claims anything."""
    claims = np.flatnonzero(np.isfinite(balls.radius))
    return claims[
        abs(numbers[claims] - exact(balls.mid[claims])) > exact(balls.radius[claims])
    ].tolist()


def ends(balls, rng):
    return exact(balls.mid) + exact(balls.radius) * rng.choice([-1, 1], len(balls)).astype(object)


def some_balls(rng, size, exponents, width):
    mid = rng.normal(size=size) * 10.0 ** rng.integers(*exponents, size)
    mid[rng.random(size) < 0.1] = 0
    return Balls(mid, np.abs(mid) * width * rng.random(size))


SCALES = [(0, 1), (-20, 20), (-170, -150), (-323, -300), (150, 160), (305, 307)]


@pytest.mark.parametrize("width", [0, 1e-16, 1e-3, 3])
@pytest.mark.parametrize("exponents", SCALES)
def test_arithmetic_holds_through_rounding_underflow_and_overflow(exponents, width):
    rng = np.random.default_rng(0)
    a, b = (some_balls(rng, 300, exponents, width) for _ in range(2))
    x, y = ends(a, rng), ends(b, rng)
    assert misses(a + b, x + y) == misses(a - b, x - y) == misses(a * b, x * y) == []
    assert misses(abs(a), abs(x)) == misses(Balls(0 * a.mid, a.magnitude), x) == []
    starts = np.arange(0, 301, 30)
    assert misses(a.sums(starts), np.add.reduceat(x, starts[:-1])) == []
    product = BallMatrix(starts, np.arange(300), a, 300).dot(b)
    assert misses(product, np.add.reduceat(x * y, starts[:-1])) == []
    signs = (a * b).signs()
    assert all(s in (OPEN, (v > 0) - (v < 0)) for s, v in zip(signs, x * y))


def test_a_long_sum_allows_for_every_rounding():
    # Each small term is lost in turn, so the error is nearly the whole bound.
    terms = Balls.exactly(np.array([1.0] + [2.0**-53] * 999))
    ones = Balls.exactly(np.ones(1000))
    total = BallMatrix(np.array([0, 1000]), np.arange(1000), terms, 1000).dot(ones)
    assert misses(total, np.array([sum(exact(terms.mid))])) == [] and total.radius[0] < 1e-12


def test_centring_holds_and_is_tighter():
    rng = np.random.default_rng(1)
    rows, values = rng.integers(1, 9, (5, 40)), Balls.exactly(1000 + rng.random(40))
    entries = vectors.vector(fmpq(int(w), 2 * int(row.sum())) for row in rows for w in row)
    rough = vectors.floats(entries) + 1e-9
    matrix = BallMatrix(
        np.arange(6) * 40, np.tile(np.arange(40), 5), Balls(rough, rough * 0 + 1.01e-9), 40
    )
    centred = matrix.stochastic_dot(values, Balls.exactly(np.array([0.5])))
    assert misses(centred, entries.reshape(5, 40) @ exact(values.mid)) == []
    assert centred.radius.max() < matrix.dot(values).radius.min() / 1000


def test_flints_balls_as_floats():
    numbers = vectors.vector(
        [fmpq(1, 3), fmpq(0), fmpq(1, 10**400), fmpq(10**400), fmpq(-7, 10**310)]
    )
    with ctx.workprec(200):
        balls = Balls.of_arbs(vectors.mapped(arb, numbers))
    assert misses(balls, numbers) == [] and balls.signs().tolist() == [1, 0, OPEN, OPEN, OPEN]


def random_system(rng, size, discount, width=3):
    weights = rng.integers(1, 10, (size, width))
    entries = vectors.vector(
        fmpq(int(w), int(row.sum())) * discount for row in weights for w in row
    )
    return Sparse(np.arange(size + 1) * width, rng.integers(0, size, size * width), entries, size)


@pytest.mark.parametrize("discount", [fmpq(1, 2), fmpq(999, 1000), 1 - fmpq(1, 10**12)])
@pytest.mark.parametrize("bits", [FLOAT, 80, 300])
def test_a_solution_is_enclosed(discount, bits):
    rng = np.random.default_rng(2)
    matrix, sides = random_system(rng, 30, discount), vectors.mapped(fmpq, rng.integers(-9, 9, 30))
    solution = systems.solve(matrix, sides)
    balls = recipe_for(systems.solve(matrix.with_entries(deferred(matrix.entries)), sides)).at(
        ALL, bits
    )
    if bits == FLOAT:
        assert misses(balls, solution) == [] and np.isfinite(balls.radius).all()
    else:
        with ctx.workprec(2000):
            assert all(ball.contains(arb(x)) for ball, x in zip(balls, solution))
        assert min(ball.rel_accuracy_bits() for ball in balls) > bits - 12


@pytest.mark.parametrize(
    ("first", "later"), [(1.001, 1), (1.001, 0.7), (0, 1), (1.001, -1), (2, 0)]
)
def test_a_poor_proposal_never_gives_a_wrong_enclosure(monkeypatch, first, later):
    # A constant error has a residual that attains the bound.
    matrix, sides = random_system(np.random.default_rng(3), 20, fmpq(9, 10)), np.ones(20)
    solve, factors = FloatingSolver.solve, iter([first, later, later])
    monkeypatch.setattr(FloatingSolver, "solve", lambda *given: solve(*given) * next(factors))
    balls = BallSystem(matrix).enclose(Balls.exactly(sides))
    assert misses(balls, vectors.filled(20, fmpq(10))) == []
    assert np.isfinite(balls.radius).all() == (later == 1)


def test_a_system_whose_series_diverges_is_not_enclosed():
    matrix = random_system(np.random.default_rng(3), 20, fmpq(2))
    assert np.isinf(BallSystem(matrix).enclose(Balls.exactly(np.ones(20))).radius).all()


class OffCentre(Known):
    """Its floating balls have the numbers at their very edge."""

    def __init__(self, numbers, radii):
        super().__init__(numbers)
        self.wide = Balls(vectors.floats(numbers) + 0.999 * radii, radii + 1e-14)

    def _compute(self, places, bits):
        return self.wide[places] if bits == FLOAT else super()._compute(places, bits)


def test_the_doubt_in_any_one_reward_reaches_the_gain():
    chain, rewards = (
        random_system(np.random.default_rng(4), 25, fmpq(1), 6),
        vectors.mapped(fmpq, np.arange(25)),
    )
    doubtful = Deferred(OffCentre(rewards, np.eye(25)[7] / 100))
    gain = LongRun(chain.with_entries(deferred(chain.entries))).gain_and_bias(doubtful)[0]
    assert misses(recipe_for(gain).at(ALL, FLOAT), LongRun(chain).gain_and_bias(rewards)[0]) == []


def test_a_decimal_is_not_taken_from_too_wide_a_ball():
    numbers = vectors.vector(fmpq(9_990_000 + 37 * k, 10**6) for k in range(200))
    found = to_decimals(Deferred(OffCentre(numbers, np.linspace(0, 2e-4, 200))), 5)
    assert max(abs(fmpq(*d.as_integer_ratio()) - x) for d, x in zip(found, numbers)) <= fmpq(
        1, 10**4
    )


@pytest.mark.parametrize("noise", [0, 1e-3])
def test_a_gain_and_bias_are_enclosed_whatever_is_proposed(monkeypatch, noise):
    rng = np.random.default_rng(4)
    chain, rewards = (
        random_system(rng, 25, fmpq(1), 6),
        vectors.mapped(fmpq, rng.integers(0, 9, 25)),
    )
    solve = FloatingSolver.solve
    monkeypatch.setattr(
        FloatingSolver, "solve", lambda *given: solve(*given) * (1 + noise * rng.random(25))
    )
    found = LongRun(chain.with_entries(deferred(chain.entries))).gain_and_bias(rewards)
    for own, truth in zip(found, LongRun(chain).gain_and_bias(rewards)):
        assert misses(recipe_for(own).at(ALL, FLOAT), truth) == []
    assert recipe_for(found[0]).at(ALL, FLOAT).radius.max() < 1e-12 + 10 * noise


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_floats_lie_near_their_fractions(kind):
    rng, tens = np.random.default_rng(5), 10.0 ** np.arange(-13, 14)
    floats = np.concatenate(
        [
            rng.normal(size=1500) * 10.0 ** rng.integers(-14, 18, 1500),
            np.round(rng.random(500), 3) * rng.choice(tens, 500),
            rng.integers(1, 50, 200) / rng.integers(1, 99, 200),
            *(2.0 ** np.arange(-60, 60), tens, np.nextafter(tens, 0), np.nextafter(tens, np.inf)),
            [0, 5e-324, 1e-40],
        ]
    ).astype(kind)
    fractions, offsets = vectors.vector(map(from_float, floats)), fraction_offsets(floats)
    assert misses(around_floats(floats), fractions) == []
    assert misses(offsets.balls, fractions - exact(floats)) == []
    assert all(d > 2**53 or int(d) % x.q == 0 for d, x in zip(offsets.denominators, fractions))


def normalised(counts):
    return counts / counts.sum(axis=1, keepdims=True)


ROWS = {
    "pairs": lambda rng, eps: rng.dirichlet([1, 1], 150),
    "long": lambda rng, eps: rng.dirichlet([1] * 40, 10),
    "tiny entries": lambda rng, eps: rng.dirichlet([0.05] * 5, 60) + 1e-30,
    "counts": lambda rng, eps: normalised(rng.integers(1, 9, (80, 4))),
    "complements": lambda rng, eps: np.c_[(p := np.arange(1, 100) / 100), 1 - p],
    "nine places": lambda rng, eps: normalised(rng.integers(1, 9, (80, 3))).round(9),
    "thirteen places": lambda rng, eps: rng.dirichlet([0.3] * 4, 80).round(13),
    "noisy": lambda rng, eps: (
        rng.dirichlet([1] * 3, 200) * (1 + rng.integers(-5, 6, (200, 1)) * eps)
    ),
}


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize("name", ROWS)
def test_rows_of_floats_lie_near_what_they_are_read_as(name, kind):
    table = ROWS[name](np.random.default_rng(6), np.finfo(kind).eps).astype(kind)
    table = table[(table > 0).all(axis=1)]
    floats, width = table.ravel(), table.shape[1]
    starts = np.arange(len(table) + 1) * width
    rough, (offsets, proved) = rough_bounds(floats, starts), fine_offsets(floats, starts)
    for index, row in enumerate(table):
        reader, own = Reader(), slice(index * width, (index + 1) * width)
        try:
            gaps = vectors.vector(reader.distribution(list(row), list(row), str)) - exact(row)
        except em.ExactMDPError:
            assert not rough.accepted[index]
            continue
        assert not (rough.exact[index] and reader.repairs)
        assert not rough.accepted[index] or misses(Balls(0 * row, rough.radii[own]), gaps) == []
        assert not proved[index] or misses(offsets[own], gaps) == []
    assert rough.accepted.mean() > 0.3 and offsets.radius.max() < Fraction(1, 10**20)
