"""Continuous time beside Storm, and formulas in n beside sympy."""

import random
from functools import partial

import sympy

import exactmdp as em
from benchmarks.rows import Row


def _ours(path, text, constants, is_exact, folder):
    def run():
        answer = em.query(path, text, values=constants)
        return answer if is_exact else float(answer)

    return run


def _storm(path, text, constants, is_exact, folder):
    import stormpy

    def run():
        program = stormpy.parse_prism_program(path, prism_compatibility=True)
        formula = stormpy.parse_property(text, program)
        given = ",".join(f"{name}={x}" for name, x in constants.items())
        program, (formula,) = stormpy.instantiate_constants(program, given, formula)
        model = stormpy.build_model[stormpy.Rational if is_exact else float](program, formula)
        result = stormpy.model_checking(model, formula, only_initial_states=True)
        return result.get_value(model.initial_states[0])

    return run


def _matrix(size):
    rng = random.Random(0)
    rows = [[rng.randint(0, 4) for _ in range(size)] for _ in range(size)]
    return sympy.Matrix([[sympy.Rational(x, sum(row)) for x in row] for row in rows])


def _power(raise_to, size, folder):
    matrix, steps = _matrix(size), sympy.Symbol("n", integer=True, nonnegative=True)

    def run():
        raise_to(matrix, steps)

    return run


def time_rows(qvbs):
    ours = partial(_power, lambda matrix, n: em.MarkovChain(matrix).n_step_matrix(n), 10)
    peer = {"sympy": partial(_power, pow, 10)}
    yield Row("Pⁿ of a random chain, 10 states", ours, peer, 10, same_question=False)
    for name, file, text, constants, is_exact in [
        ("tandem 15, stationary", "tandem", "R=? [ S ]", {"c": 15}, True),
        ("cluster 4, stationary", "cluster", 'S=? [ "premium" ]', {"N": 4}, True),
        ("tandem 71, within a time", "tandem", "P=? [ F<=0.25 sc=c ]", {"c": 71}, False),
        ("cluster 16, within a time", "cluster", 'R{"num_repairs"}=? [ C<=100 ]', {"N": 16}, False),
    ]:
        if qvbs and (path := qvbs / f"{file}.prism").exists():
            given = path, text, constants, is_exact
            storm = {"Storm" if is_exact else "Storm, floats": partial(_storm, *given)}
            yield Row(name, partial(_ours, *given), storm, 10 if is_exact else 1 / 5)
