"""Formulas in n and t, against Norris's Markov Chains, matrix powers and scipy's expm."""

import random

import numpy as np
import pytest
import sympy as sp
from scipy.linalg import expm

import exactmdp as em

R, (n, t, a, b) = sp.Rational, sp.symbols("n t a b")


def at(formula, values):
    """sympy sums over roots symbolically, which is slow; this sums over their decimals."""
    formula = formula.subs(values) if isinstance(formula, sp.Piecewise) else formula
    summed = formula.replace(sp.RootSum, lambda p, f, z: sum(map(f, sp.Poly(p, z).nroots(30, 500))))
    return complex(summed.subs(values).evalf(20))


def random_matrix(seed):
    rng = random.Random(seed)
    size = rng.randint(2, 6)
    rows = [[rng.choice([0, 0, 0, 1, 1, 2]) for _ in range(size)] for _ in range(size)]
    for row in rows:
        row[rng.randrange(size)] += 1
    return sp.Matrix([[R(x, sum(row)) for x in row] for row in rows])


def test_complex_eigenvalues_give_cosines():
    found = em.MarkovChain([[0, 1, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]]).n_step_matrix("n")[0, 0]
    waves = R(4, 5) * sp.cos(n * sp.pi / 2) - R(2, 5) * sp.sin(n * sp.pi / 2)
    assert not found.has(sp.I)
    assert sp.simplify(found - R(1, 5) - waves / 2**n) == 0


def test_a_repeated_eigenvalue():
    rows = [[0, "1/2", "1/2"], ["1/3", "1/3", "1/3"], ["1/6", "1/2", "1/3"]]
    found = em.MarkovChain(rows).n_step_matrix("n")[0, 0]
    assert sp.expand(found - (10 + (39 + 21 * n) * R(-1, 6) ** n) / 49) == 0


def test_parameters():
    found = em.examples.weather("a", "b").n_step_matrix("n")["dry", "dry"]
    assert sp.simplify(found - (b + a * (1 - a - b) ** n) / (a + b)) == 0


def test_a_transition_function():
    found = em.CTMC([[-2, 1, 1], [1, -1, 0], [2, 1, -3]]).n_step_matrix("t")[0, 0]
    assert found == R(3, 8) + sp.exp(-2 * t) / 4 + 3 * sp.exp(-4 * t) / 8


def test_a_formula_says_where_it_breaks_down():
    stages = em.CTMC({0: {1: "a"}, 1: {2: "b"}, 2: {}})
    found = stages.distribution("t", start=0)[1]
    assert found.subs({a: 1, b: 1}) is sp.nan
    assert sp.expand(found.subs({a: 1, b: 2})) == sp.exp(-t) - sp.exp(-2 * t)
    assert stages.subs({"b": "a"}).distribution("t", start=0)[1] == a * t * sp.exp(-a * t)


@pytest.mark.parametrize("seed", range(16))
def test_formulas_match_powers_and_exponentials(seed):
    p = random_matrix(seed)
    size, rewards = p.rows, sp.Matrix(range(1, p.rows + 1))
    chain = em.MarkovChain(p, rewards=[*rewards])
    law, hit = chain.distribution("n", start=0), chain.hitting_law([0], "n")[size - 1]
    earned = em.evaluate(chain, None, em.FiniteHorizon("n", "1/2")).values[0]
    stopped = p.copy()
    stopped[0, :] = sp.eye(size)[0, :]
    for k in (0, 1, 2, 5):
        assert [at(x, {n: k}) for x in law.values()] == pytest.approx([*map(float, (p**k)[0, :])])
        assert at(hit, {n: k}) == pytest.approx(float((stopped**k)[size - 1, 0]))
        total = sum(((p / 2) ** j * rewards)[0] for j in range(k))
        assert at(earned, {n: k}) == pytest.approx(float(total))
    g = 3 * (p - sp.eye(size))
    law = em.CTMC(g).distribution("t", start=0)
    expected = expm(np.array(g, dtype=float) * 0.7)[0]
    assert [at(x, {t: R(7, 10)}) for x in law.values()] == pytest.approx(expected)
    assert np.asarray(em.CTMC(g).distribution(0.7, start=0)) == pytest.approx(expected)


def test_the_density_of_a_hitting_time():
    stages = em.CTMC({0: {1: 2}, 1: {2: 2}, 2: {}})
    assert stages.hitting_law([2], "t", density=True)[0] == 4 * t * sp.exp(-2 * t)
    assert em.examples.weather().hitting_law("wet", 3, density=True)["dry"] == R(16, 125)


def test_a_trace_follows_the_powers():
    chain = em.examples.weather()
    found = chain.trace([7, 0, 3], start="dry")
    assert found.times == [0, 3, 7]
    assert found.distributions[2]["wet"] == (chain.transition_matrix() ** 7)[0, 1]


def test_a_cycle_witnesses_that_a_chain_is_not_reversible():
    chain = em.MarkovChain([[0, "2/3", "1/3"], ["1/3", 0, "2/3"], ["2/3", "1/3", 0]])
    p, (x, y, z) = chain.transition_matrix(), chain.reversibility().cycle
    assert p[x, y] * p[y, z] * p[z, x] != p[x, z] * p[z, y] * p[y, x]
    assert chain.reversed().transition_matrix() == p.T


def test_a_sum_over_roots_can_be_used():
    p = sp.Matrix([[0, 2, 0, 0], [0, 0, 2, 0], [0, 0, 0, 2], [1, 1, 0, 0]]) / 2
    found = em.MarkovChain(p, states="wxyz").n_step_matrix("n")
    assert found["w", "w"].has(sp.RootSum)
    assert found.subs(n, 100)["w", "x"] == (p**100)[0, 1]
    curve = sp.lambdify(n, found[0, 0])(np.arange(6.0))
    assert curve == pytest.approx([float((p**k)[0, 0]) for k in range(6)])
    g = 2 * (p - sp.eye(4))
    law = em.CTMC(g).distribution("t", start=0)[1]
    expected = expm(np.array(g, dtype=float))[0, 1]
    assert sp.lambdify(t, law)(1.0) == pytest.approx(expected)
    assert complex(law.subs(t, 1).evalf()) == pytest.approx(expected)


def test_a_sum_over_roots_with_a_parameter():
    p = sp.Matrix([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [a, 1 - a, 0, 0]])
    found, third = em.MarkovChain(p).n_step_matrix("n")[0, 1], {a: R(1, 3)}
    assert sp.cancel(found.subs(n, 9).subs(third)) == (p.subs(third) ** 9)[0, 1]
    assert found.subs(third).subs(n, 9) == (p.subs(third) ** 9)[0, 1]
