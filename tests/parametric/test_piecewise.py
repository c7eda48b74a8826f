"""Values over several pieces, used as sympy objects."""

import pickle

import numpy as np
import pytest
import sympy
from oracles import enumeration as oracle
from oracles.generators import random_table
from sympy import Piecewise, Rational, S, nan

import exactmdp as em

p, q, g = sympy.symbols("p q g")
ROWS = """0,0,1,p,8 0,0,3,1-p,0 0,1,3,q,2 0,1,2,1-q,4 0,2,3,q,1 0,2,4,1-q,-2 1,0,2,1,0 1,1,4,p,5
1,1,1,1-p,5 2,0,2,1,7
3,0,3,q,8 3,0,2,1-q,7 3,1,4,p,9 3,1,1,1-p,-2 4,0,4,1,8 4,1,4,q,-5 4,1,3,1-q,-2"""


@pytest.fixture(scope="module")
def seven():
    return em.solve(em.MDP.from_rows(row.split(",") for row in ROWS.split()), em.Discounted("9/10"))


def test_equal_formulas_share_a_branch_and_the_domain_stands_once(seven):
    assert len(seven.pieces) == 7 and seven.values["2"] == 70 == S(seven.to_json()["values"]["2"])
    value = seven.values["0"]
    distinct = {piece.values["0"] for piece in seven.pieces}
    assert isinstance(value, Piecewise) and [e for e, _ in value.args if e not in distinct] == [nan]
    assert len(value.args) == len(distinct) + 1 and str(value).count("p <= 0") == 1
    assert value.subs({p: 2, q: S.Half}) is nan and pickle.loads(pickle.dumps(value)) == value


@pytest.mark.parametrize("state", "013")
def test_every_way_to_use_it_agrees_with_solving_afresh(seven, state):
    value, written = seven.values[state], S(seven.to_json()["values"][state])
    function, slope = sympy.lambdify([p, q], value), value.diff(q)
    for x, y in [(706, 885), (20, 100), (50, 900), (400, 300), (900, 100)]:
        point = {p: Rational(x, 997), q: Rational(y, 997)}
        exact = seven.at(point).values[state]
        assert value.subs(point) == exact == written.xreplace(point)
        assert function(np.array([x / 997]), y / 997)[0] == pytest.approx(float(exact))
        (piece,) = (piece for piece in seven.pieces if piece.contains(point))
        assert slope.subs(point) == piece.values[state].diff(q).subs(point)


@pytest.mark.parametrize("module", ["numpy", "math", "mpmath"])
def test_ends_that_are_roots_can_be_lambdified(module):
    best = em.solve(oracle.build(random_table(12)), em.Discounted(g))
    value = next(v for v in best.values.values() if v.has(sympy.CRootOf))
    for x in (0.05, 0.5, 0.95):
        for formula in (value, value.diff(g)):
            expected = float(formula.subs(g, Rational(str(x))))
            assert sympy.lambdify(g, formula, module)(x) == pytest.approx(expected)
