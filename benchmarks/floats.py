"""Proved answers beside floating policy iteration, on numbers as its users have them."""

import subprocess
import sys
import warnings
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import bicgstab

import exactmdp as em
from benchmarks import models, peers
from benchmarks.rows import DISCOUNT, REPAIR, Row

ACTIONS = SUCCESSORS = 4


def dense_arrays(size):
    rng = np.random.default_rng(0)
    return rng.dirichlet(np.ones(size), (ACTIONS, size)), rng.random((size, ACTIONS))


def sparse_arrays(size):
    rng, starts = np.random.default_rng(0), np.arange(size + 1) * SUCCESSORS

    def matrix():
        entries = rng.dirichlet(np.ones(SUCCESSORS), size).ravel()
        return sparse.csr_array(
            (entries, rng.integers(0, size, len(entries)), starts), (size, size)
        )

    return [matrix() for _ in range(ACTIONS)], rng.random((size, ACTIONS))


def policy_iteration(transitions, rewards):
    """On LAPACK's LU; or for sparse random matrices, whose LU would fill in, on BiCGSTAB."""
    size, is_sparse, discount = len(rewards), isinstance(transitions, list), float(DISCOUNT)
    stacked = sparse.vstack(transitions, "csr") if is_sparse else transitions.reshape(-1, size)
    policy, values, states = rewards.argmax(axis=1), np.zeros(size), np.arange(size)
    while True:
        chain, earned = discount * stacked[policy * size + states], rewards[states, policy]
        if is_sparse:
            values = bicgstab(
                sparse.eye_array(size, format="csr") - chain, earned, values, rtol=1e-14
            )[0]
        else:
            values = np.linalg.solve(np.eye(size) - chain, earned)
        improved = (rewards + discount * (stacked @ values).reshape(-1, size).T).argmax(axis=1)
        if (improved == policy).all():
            return values, policy
        policy = improved


def _verdict(make, folder):
    arrays = make()
    values, policy = policy_iteration(*arrays)
    warnings.simplefilter("ignore", em.RepairWarning)

    def run():
        model, criterion = em.MDP.from_matrices(*arrays), em.Discounted(DISCOUNT)
        return (
            em.check(model, criterion, values=values, policy=policy, tolerance=1e-9).optimal
            and values[0]
        )

    return run


def _floating(make, folder):
    arrays = make()
    return lambda: policy_iteration(*arrays)[0][0]


def _digits(make, folder):
    model = models.build(make())

    def run():
        best = em.solve(model, em.Discounted(DISCOUNT))
        return best.policy and float(best.values.decimals(15)[0])

    return run


def _car_rental(folder):
    line = [sys.executable, REPAIR.with_name("car_rental.py")]
    return lambda: subprocess.run(line, check=True, capture_output=True) and None


def float_rows():
    for name, make in [
        ("dense floats, 100 states", partial(dense_arrays, 100)),
        ("dense floats, 1,000 states", partial(dense_arrays, 1000)),
        ("sparse floats, 100,000 states", partial(sparse_arrays, 100_000)),
        ("sparse floats, 1,000,000 states", partial(sparse_arrays, 1_000_000)),
    ]:
        yield Row(
            f"{name}: arrays to verdict",
            partial(_verdict, make),
            {"floats": partial(_floating, make)},
            1 / 10,
        )
    queue = partial(models.queue, 10_000)
    floats = {"floats": lambda folder: peers.floating(queue(), DISCOUNT)}
    yield Row("queue, 10,000 states: policy and 15 digits", partial(_digits, queue), floats, 1 / 10)
    yield Row("Jack's car rental: the whole script", _car_rental)
