import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sympy import Matrix, Rational, Symbol
from sympy.stats import DiscreteMarkovChain

import exactmdp as em
from exactmdp import interop

pytestmark = pytest.mark.filterwarnings("ignore::exactmdp.RepairWarning")


def test_frozenlake():
    model = interop.from_gymnasium(pytest.importorskip("gymnasium").make("FrozenLake-v1"))
    assert len(model.states) == 16 and "time limit" in model.notes[-1]
    assert em.solve(model, em.Reach([15])).values[0] == Rational(14, 17)
    assert em.solve(model, em.Total()).start_value == Rational(14, 17)


def test_episodes_end_where_done_states_do_not_absorb():
    gymnasium = pytest.importorskip("gymnasium")

    def best(prefix):
        name = max(name for name in gymnasium.registry if name.startswith(prefix))
        return em.solve(interop.from_gymnasium(gymnasium.make(name)), em.Total()).start_value

    assert best("CliffWalking-v") == -13 and best("Taxi-v") == Rational(793, 100)


def test_pymdptoolbox_arrays_in_and_out():
    forest = em.load("examples/forest.yaml")
    dense, sparse = interop.to_numpy(forest), interop.to_scipy(forest)
    assert dense.transitions[0, 0].tolist() == [0.1, 0.9, 0] and dense.rewards[2].tolist() == [4, 2]
    by_transition = np.broadcast_to(dense.rewards.T[:, :, None], (2, 3, 3))
    for transitions in (dense.transitions, sparse.transitions):
        for rewards in (dense.rewards, by_transition, [csr_matrix(r) for r in by_transition]):
            model = interop.from_pymdptoolbox(transitions, rewards)
            assert em.solve(model, em.Discounted(0.9)).values[0] == Rational(6561, 250)
    with pytest.raises(em.ExactMDPError, match="shape"):
        interop.from_pymdptoolbox(dense.transitions, dense.rewards.T)
    with pytest.raises(em.ExactMDPError, match="square"):
        interop.from_pymdptoolbox(dense.transitions.transpose(1, 0, 2), dense.rewards)
    assert not interop.to_numpy(em.load("examples/bias.yaml")).available[0, 1]


def test_both_forms_of_quantecon():
    product = interop.from_quantecon(
        [[5, 10], [-1, -np.inf]], [[[0.5, 0.5], [0, 1]], [[0, 1], [0.5, 0.5]]], 0.95
    )
    rows = csr_matrix([[0.5, 0.5], [0, 1], [0, 1]])
    assert product == interop.from_quantecon([5, 10, -1], rows, 0.95, [0, 0, 1], [0, 1, 0])
    assert em.solve(product, em.Discounted(product.discount)).values[0] == Rational(-60, 7)


def test_networkx_and_sympy():
    model = em.load("examples/repair.csv")
    assert interop.from_networkx(model.graph()) == model
    graph = nx.DiGraph([("a", "b", {"weight": 1}), ("b", "a", {"weight": 1})])
    assert interop.from_networkx(graph, probability="weight").periods()["a"] == 2
    with pytest.raises(em.ExactMDPError, match="weight"):
        interop.from_networkx(graph)
    x = Symbol("x", positive=True)
    chain = interop.from_sympy(DiscreteMarkovChain("X", ["u", "v"], Matrix([[1 - x, x], [1, 0]])))
    assert chain.stationary()[0]["u"] == 1 / (1 + x)


def test_a_discrete_dp_of_quantecon_itself():
    problem = pytest.importorskip("quantecon.markov").random_discrete_dp(
        6, 3, 0.9, k=2, sparse=True, random_state=1
    )
    model, theirs = interop.from_quantecon(problem), problem.solve()
    assert em.check(model, em.Discounted(0.9), values=theirs.v, policy=theirs.sigma, tolerance=1e-9)
