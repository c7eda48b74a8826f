"""Continuous time and durations, against published answers and floating solvers."""

import itertools
import random

import numpy as np
import pytest
import sympy as sp
import sympy.stats
from scipy.linalg import expm

import exactmdp as em

R = sp.Rational
QUEUE = [[-6, 6, 0, 0], [3, -7, 4, 0], [0, 6, -8, 2], [0, 0, 6, -6]]


def admission(size=10):
    rates, lumps = {}, {}
    for n in range(size + 1):
        served = {n - 1: 3} if n else {}
        rates[n] = {"reject": served}
        if n < size:
            rates[n]["admit"], lumps[n] = served | {n + 1: 2}, {"admit": {n + 1: 5}}
    return em.CTMDP(rates, {n: -2 * n for n in rates}, lumps)


def two_units(**others):
    rates = {2: {1: "2*lam"}, 1: {2: "mu", 0: "lam"}, 0: {}}
    return em.CTMC(rates, reward_rates={2: 1, 1: 1}, **others)


def slow_repair():
    wait = {"good": {"good": "5/9", "belt": "5/18", "engine": "1/6"}}
    wait |= {"belt": {"belt": "5/6", "engine": "1/6"}, "engine": "engine"}
    rewards = zip(wait, (5, 3, 0), (-5, -7, -10))
    return em.MDP(
        {s: {"wait": wait[s], "repair": "good"} for s in wait},
        {s: {"wait": a, "repair": b} for s, a, b in rewards},
        durations={s: {"repair": d} for s, d in zip(wait, (1, 2, 4))},
    )


def random_tables(seed):
    rng = random.Random(seed)
    states = range(rng.randint(2, 4))
    rates = {
        s: {
            a: {
                t: rng.randint(1, 5)
                for t in states
                if t == (s + 1) % len(states) or rng.random() < 0.4
            }
            for a in "ab"
        }
        for s in states
    }
    flows = {s: {a: rng.randint(-4, 4) for a in "ab"} for s in states}
    lumps = {s: {a: {t: rng.randint(-3, 3) for t in rates[s][a]} for a in "ab"} for s in states}
    return rates, flows, lumps


def matrices(tables, weights):
    """The generator, and the rates times the first and second powers of the lumps."""
    rates, flows, lumps = tables
    moments, flow = np.zeros((3, len(rates), len(rates))), np.zeros(len(rates))
    for s, own in weights.items():
        for a, weight in own.items():
            flow[s] += float(weight) * flows[s][a]
            for t, q in rates[s][a].items():
                moments[:, s, t] += [float(weight) * q * lumps[s][a][t] ** k for k in range(3)]
    return moments[0] - np.diag(moments[0].sum(axis=1)), flow, moments[1], moments[2]


def floats(values):
    return np.array([float(x) for x in values.values()])


def test_the_stationary_laws_of_a_generator_and_of_its_jumps():
    chain = em.CTMC(QUEUE)
    assert [*chain.stationary()[0].values()] == [R(x, 43) for x in (9, 18, 12, 4)]
    assert [*chain.jump_chain().stationary()[0].values()] == [R(x, 50) for x in (9, 21, 16, 4)]
    assert chain.generator_matrix() == sp.Matrix(QUEUE)
    assert chain.reversibility()
    assert chain.reversed().generator_matrix() == sp.Matrix(QUEUE)


def test_mean_time_to_failure_holds_for_all_positive_rates():
    chain, (lam, mu) = two_units(), sp.symbols("lam mu")
    found = em.solve(chain, em.TimeTo([0]))
    assert sp.cancel(found.values[2] - (3 * lam + mu) / (2 * lam**2)) == 0
    assert chain.domain == sp.And(lam > 0, mu > 0)
    assert sp.cancel(chain.canonical_form().times[2] - found.values[2]) == 0
    assert sp.cancel(em.solve(chain, em.Total()).values[2] - found.values[2]) == 0


def test_admission_control():
    best = em.solve(admission(), em.Average())
    assert best.values[0] == R(1426, 211)
    assert [best.policy[n] for n in range(5)] == ["admit"] * 4 + ["reject"]


def test_repairs_that_take_time():
    assert em.solve(slow_repair(), em.Average()).values["good"] == R(5, 4)
    values = em.solve(slow_repair(), em.Discounted("9/10")).values
    assert [*values.values()] == [R(x, 30317) for x in (500000, 378732, 24880)]


@pytest.mark.parametrize("seed", range(12))
def test_optima_match_the_enumeration_of_policies(seed):
    tables = random_tables(seed)
    model, size, values, gains, times = em.CTMDP(*tables), len(tables[0]), [], [], []
    for actions in itertools.product("ab", repeat=size):
        g, flow, paid, _ = matrices(tables, {s: {a: 1} for s, a in enumerate(actions)})
        earned = flow + paid.sum(axis=1)
        values.append(np.linalg.solve(np.eye(size) / 3 - g, earned))
        gains.append(expm(g * 100) @ earned)
        times.append([0, *np.linalg.solve(-g[1:, 1:], np.ones(size - 1))])
    for criterion, expected in [
        (em.Discounted(rate="1/3"), np.max(values, axis=0)),
        (em.Average(), np.max(gains, axis=0)),
        (em.TimeTo([0]), np.min(times, axis=0)),
    ]:
        best = em.solve(model, criterion)
        assert floats(best.values) == pytest.approx(expected)
        assert em.verify(em.certificate(best)).valid
        assert em.check(model, criterion, policy=best.policy, values=best.values).optimal
        assert str(best.steps())


@pytest.mark.parametrize("seed", range(8))
def test_a_random_policy_matches_the_equations_of_the_moments(seed):
    tables = random_tables(seed)
    policy, size = {s: {"a": R(1, 3), "b": R(2, 3)} for s in tables[0]}, len(tables[0])
    model, (g, flow, paid, squared) = em.CTMDP(*tables), matrices(tables, policy)
    earned, coupling = flow + paid.sum(axis=1), 2 * (np.diag(flow) + paid)

    mean = np.linalg.solve(np.eye(size) / 2 - g, earned)
    second = np.linalg.solve(np.eye(size) - g, coupling @ mean + squared.sum(axis=1))
    found = em.evaluate(model, policy, em.Discounted(rate="1/2"))
    assert floats(found.values) == pytest.approx(mean)
    assert floats(found.variance) == pytest.approx(second - mean**2)

    def up_to(time):
        zero = np.zeros_like(g)
        system = np.block([[g, coupling, squared], [zero, g, np.diag(earned)], [zero, zero, zero]])
        second, mean, _ = (expm(system * time)[:, -size:].sum(axis=1)).reshape(3, size)
        return mean, second - mean**2

    found = em.evaluate(model, policy, em.FiniteHorizon("3/2"))
    assert floats(found.values) == pytest.approx(up_to(1.5)[0])
    assert floats(found.variance) == pytest.approx(up_to(1.5)[1])
    growth = up_to(41)[1] - up_to(40)[1]
    assert floats(em.evaluate(model, policy, em.Average()).variance) == pytest.approx(growth)


def test_a_large_chain_gets_decimals_that_are_not_passed_off_as_exact():
    size = 60
    g = np.eye(size, k=1, dtype=int) * 2 + np.eye(size, k=-1, dtype=int) * 3
    g -= np.diag(g.sum(axis=1))
    law = em.CTMC(g).distribution(7, start=0)
    assert floats(law) == pytest.approx(expm(g * 7.0)[0], abs=1e-11)
    assert isinstance(law[3], sp.Float)


def test_symbolic_rates_give_pieces_and_slopes():
    rates = {"up": {"run": {"down": "lam"}}, "down": {"slow": {"up": 2}, "fast": {"up": 9}}}
    model, lam = em.CTMDP(rates, {"up": 10, "down": {"fast": -20}}), sp.Symbol("lam")
    assert em.solve(model, em.Average()).breakpoints == [R(3, 2)]
    found = em.sensitivity(model, em.Average(), at={"lam": 1})
    slope = sp.diff((90 - 20 * lam) / (9 + lam), lam).subs(lam, 1)
    assert found.derivatives["lam"]["up"] == slope


def test_a_rate_may_be_set_to_zero():
    assert two_units().subs({"lam": 0, "mu": 1}).distribution(5, start=2)[2] == 1


def test_sympy_chains_in_continuous_time():
    theirs = sympy.stats.ContinuousMarkovChain("C", [0, 1, 2, 3], sp.Matrix(QUEUE))
    assert em.interop.from_sympy(theirs) == em.CTMC(QUEUE)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: em.solve(admission(), em.FiniteHorizon(2)), "evaluate a given policy"),
        (lambda: em.solve(slow_repair(), em.FiniteHorizon(2)), "steps of equal length"),
        (lambda: em.CTMC([[-1, 2], [1, -1]]), "must sum to 0"),
        (lambda: em.CTMC([[0.9, 0.1], [0.5, 0.5]]), "use MarkovChain"),
        (lambda: em.CTMC([[-1, 1], [0, 0]], rewards=[1, 5]), "paid at a jump"),
        (lambda: em.CTMDP.from_matrices([[[0, 1], [1, 0]]]), "reads probabilities"),
        (lambda: em.CTMC([[0, -2], [1, 0]]), "negative"),
        (lambda: em.CTMC({"a": "b", "b": "a"}), "must be a mapping"),
        (lambda: em.CTMC(QUEUE, reward_rates={7: 1}), "unknown state"),
        (lambda: em.CTMC(QUEUE).periods(), "continuous time"),
        (lambda: em.CTMC(QUEUE).distribution(-1, 0), "0 or more"),
        (lambda: em.CTMC(QUEUE).distribution(1), "no start"),
        (lambda: em.MDP({0: {"a": 0}}, durations={0: 0}), "duration"),
        (lambda: em.CTMDP({0: {"a": {0: 1}}}, {0: 1}, costs={0: 1}), "cost_rates with costs"),
    ],
)
def test_what_has_no_meaning_is_refused(attempt, cause):
    with pytest.raises(em.ExactMDPError, match=cause):
        attempt()
