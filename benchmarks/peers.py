"""The other solvers. Each function prepares its input, and gives back the work to be timed."""

import json
from fractions import Fraction

import numpy as np
import sympy
from scipy import sparse
from scipy.sparse.linalg import splu

import exactmdp as em
from benchmarks.models import build


def floating(table, discount):
    """Policy iteration on scipy's sparse LU; with no discount, for a unichain model's gain."""
    size, pairs = len(table), [pair for own in table.values() for pair in own.values()]
    starts = np.cumsum([0, *map(len, table.values())])
    cells = [(float(p), c, t) for c, (_, row) in enumerate(pairs) for t, p in row.items()]
    data, rows, columns = zip(*cells)
    matrix = sparse.csr_array((data, (rows, columns)), (len(pairs), size)) * float(discount or 1)
    rewards = np.array([float(reward) for reward, _ in pairs])
    owners = np.arange(size).repeat(np.diff(starts))

    def run():
        policy = starts[:-1]
        while True:
            system = sparse.identity(size, format="csc") - matrix[policy].tocsc()
            if not discount:
                system = sparse.hstack([np.ones((size, 1)), system[:, 1:]], format="csc")
            lu = splu(system, permc_spec="COLAMD", diag_pivot_thresh=0.01, panel_size=1, relax=1)
            values = lu.solve(rewards[policy])
            answer = values[0]
            values[0] *= bool(discount)
            worth = rewards + matrix @ values
            best = np.maximum.reduceat(worth, starts[:-1])
            better = best > worth[policy] + 1e-12 * np.abs(best)
            if not better.any():
                return float(answer)
            winners = np.flatnonzero(worth == best[owners])
            first = winners[np.unique(owners[winners], return_index=True)[1]]
            policy = np.where(better, first, policy)

    return run


def _sympy_values(table, policy, discount):
    size = len(table)
    matrix = sympy.Matrix(size, size, lambda s, t: table[s][policy[s]][1].get(t, 0))
    rewards = sympy.Matrix([table[s][policy[s]][0] for s in table])
    return (sympy.eye(size) - sympy.Rational(discount) * matrix).LUsolve(rewards)


def sympy_one_policy(table, discount):
    return lambda: _sympy_values(table, dict.fromkeys(table, 0), discount)[0]


def sympy_policy_iteration(table, discount):
    policy = dict.fromkeys(table, 0)
    while True:
        values = _sympy_values(table, policy, discount)
        improved = {}
        for state, own in table.items():
            worth = {
                a: r + discount * sum(p * values[t] for t, p in row.items())
                for a, (r, row) in own.items()
            }
            improved[state] = max([policy[state], *own], key=worth.get)
        if improved == policy:
            return values[0]
        policy = improved


def _environment(stormpy, setting):
    environments = stormpy.environments
    if setting in ("default", "bisimulation", "floats"):
        return None
    environment = environments.exact()
    solver = environment.solver()
    if setting == "elimination":
        solver.set_linear_equation_solver_type(environments.EquationSolverType.ELIMINATION)
    else:
        method = {"policy iteration": "POLICY_ITERATION", "rational search": "RATIONAL_SEARCH"}[
            setting
        ]
        solver.min_max().method = getattr(environments.MinMaxMethod, method)
    return environment


def _storm_check(stormpy, model, formula, setting):
    if setting == "bisimulation":
        model = stormpy.transformations.perform_bisimulation(model, [formula])
    environment = _environment(stormpy, setting)
    result = stormpy.model_checking(
        model, formula, only_initial_states=True, environment=environment
    )
    return result.get_value(model.initial_states[0])


def storm_table(table, discount, folder, setting):
    """Storm has no exact discounting, so the model stops with probability 1 - discount instead."""
    import stormpy

    options = {"start": 0}
    if discount:
        table = {
            s: {
                a: (r, {t: p * discount for t, p in row.items()} | {"stop": 1 - discount})
                for a, (r, row) in own.items()
            }
            for s, own in table.items()
        }
        options["terminal"] = ["stop"]
    em.save(build(table, **options), folder / "model.drn")
    model = stormpy.build_model_from_drn[stormpy.Rational](folder / "model.drn")
    formula = stormpy.parse_property('Rmax=? [F "stop"]' if discount else "Rmax=? [LRA]")
    return lambda: _storm_check(stormpy, model, formula, setting)


def storm_file(path, text, constants, parametric, setting):
    import stormpy

    def run():
        program = stormpy.parse_prism_program(
            path, prism_compatibility=path.read_text().count("ctmc") > 0
        )
        formula = stormpy.parse_property(text, program)
        if constants:
            given = ",".join(f"{name}={value}" for name, value in constants.items())
            program, (formula,) = stormpy.instantiate_constants(program, given, formula)
        kind = stormpy.RationalFunction if parametric else stormpy.Rational
        kind = float if setting == "floats" else kind
        return _storm_check(stormpy, stormpy.build_model[kind](program, formula), formula, setting)

    return run


def storm_jani(path, name, constants, setting):
    import stormpy

    names = [own["name"] for own in json.loads(path.read_bytes())["properties"]]

    def run():
        model, properties = stormpy.parse_jani_model(path)
        given = ",".join(f"{name}={value}" for name, value in constants.items())
        asked = properties[names.index(name)]
        model, (formula,) = stormpy.instantiate_constants(model, given, asked)
        built = stormpy.build_model[stormpy.Rational](model, formula)
        return _storm_check(stormpy, built, formula, setting)

    return run


def comparable(answer):
    """A float as it is; anything exact as a fraction, a formula's at one fixed point."""
    from exactmdp.algebra.scalars import names_in, value_at
    from exactmdp.algebra.text.inputs import read_scalar

    if isinstance(answer, float) or answer is None:
        return answer
    if isinstance(answer, sympy.Basic):
        symbols = sorted(answer.free_symbols, key=str)
        value = answer.xreplace({s: sympy.Rational(2 + i, 7) for i, s in enumerate(symbols)})
        return Fraction(value.p, value.q)
    formula = read_scalar(str(answer), {})
    value = value_at(
        formula, {n: read_scalar(f"{2 + i}/7", {}) for i, n in enumerate(names_in([formula]))}
    )
    return Fraction(int(value.p), int(value.q))
