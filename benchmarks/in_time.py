"""Continuous time beside Storm, and formulas in n beside sympy."""

import random
from functools import partial

import sympy

import exactmdp as em
from benchmarks import peers
from benchmarks.rows import Row


def _ours(path, text, constants, is_exact, folder):
    def run():
        answer = em.query(path, text, values=constants)
        return answer if is_exact else float(answer)

    return run


def _storm(path, text, constants, setting, folder):
    return peers.storm_file(path, text, constants, False, setting)


def _urn(size):
    """Ehrenfest's, whose eigenvalues are rational. sympy cannot do a random chain's."""
    steps = sympy.zeros(size)
    for balls in range(size - 1):
        steps[balls, balls + 1], steps[balls + 1, balls] = size - 1 - balls, balls + 1
    return (steps / (size - 1) + 2 * sympy.eye(size)) / 3


def _matrix(size):
    rng = random.Random(0)
    rows = [[rng.randint(0, 4) for _ in range(size)] for _ in range(size)]
    return sympy.Matrix([[sympy.Rational(x, sum(row)) for x in row] for row in rows])


def _power(raise_to, make, folder):
    matrix, steps = make(10), sympy.Symbol("n", integer=True, nonnegative=True)

    def run():
        raise_to(matrix, steps)

    return run


def time_rows(qvbs):
    ours = partial(_power, lambda matrix, n: em.MarkovChain(matrix).n_step_matrix(n))
    peer = {"sympy": partial(_power, pow, _urn)}
    yield Row("Pⁿ of an urn, 10 states", partial(ours, _urn), peer, 10, same_question=False)
    yield Row("Pⁿ of a random chain, 10 states", partial(ours, _matrix))
    for name, file, text, constants, is_exact in [
        ("tandem 15, stationary", "tandem", "R=? [ S ]", {"c": 15}, True),
        ("cluster 4, stationary", "cluster", 'S=? [ "premium" ]', {"N": 4}, True),
        ("tandem 71, within a time", "tandem", "P=? [ F<=0.25 sc=c ]", {"c": 71}, False),
        ("cluster 16, within a time", "cluster", 'R{"num_repairs"}=? [ C<=100 ]', {"N": 16}, False),
    ]:
        if qvbs and (path := qvbs / f"{file}.prism").exists():
            given, settings = (
                (path, text, constants),
                ("default", "elimination") if is_exact else ["floats"],
            )
            storm = {f"Storm, {own}": partial(_storm, *given, own) for own in settings}
            yield Row(name, partial(_ours, *given, is_exact), storm, 10 if is_exact else 1 / 5)
