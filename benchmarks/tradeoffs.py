"""Fronts, bounds, intervals and sweeps, each beside Storm or the plain way to the same answer."""

import random
from fractions import Fraction
from functools import partial

import numpy as np

import exactmdp as em
from benchmarks import models
from benchmarks.rows import DISCOUNT, Row

CRITERION = em.Discounted(DISCOUNT)


def _two_rewards(size, stopping=False):
    """For Storm the model stops with probability 1 - discount, as it has no exact discounting."""
    table, costs = models.random_mdp(size), models.random_mdp(size, seed=1)
    factor, stop = (DISCOUNT, {"stop": 1 - DISCOUNT}) if stopping else (1, {})
    moves = {
        s: {a: {t: p * factor for t, p in row.items()} | stop for a, (_, row) in own.items()}
        for s, own in table.items()
    }
    named = {
        name: {s: {a: reward for a, (reward, _) in own.items()} for s, own in source.items()}
        for name, source in (("pay", table), ("cost", costs))
    }
    return em.MDP(moves, named_rewards=named, terminal=list(stop), start=0)


def _front(size, folder):
    model = _two_rewards(size)
    return lambda: em.pareto(model, CRITERION).vertices and None


def _bounded(size, folder):
    model = _two_rewards(size)

    def run():
        best = em.solve(model, CRITERION, subject_to="cost <= 60")
        return best.policy and best.start_value and None

    return run


def _storm(size, text, folder):
    import stormpy

    em.save(_two_rewards(size, stopping=True), folder / "model.drn")
    model = stormpy.build_model_from_drn[stormpy.Rational](folder / "model.drn")
    return lambda: [stormpy.model_checking(model, stormpy.parse_property(text)), None][1]


def _solved(radius, read, folder):
    table = models.random_mdp(1000)
    for own in table.values() if radius else ():
        for action, (reward, row) in own.items():
            wide = {t: em.Between(p - radius, p + radius) for t, p in row.items()}
            own[action] = reward, wide
    model = models.build(table)
    return lambda: read(em.solve(model.assuming(), CRITERION)) and None


def _points(sweeping, folder):
    model, source = models.build(models.with_parameters(models.random_mdp(10), 5)), random.Random(0)
    points = [{f"x{i}": source.random() for i in range(5)} for _ in range(10_000)]
    if sweeping:
        return lambda: float(em.sweep(model, CRITERION, points).floats.sum())
    return lambda: float(np.sum([em.solve(model.subs(x), CRITERION).values for x in points]))


def tradeoff_rows():
    for size in (20, 100):
        for name, ours, text in [
            ("front", _front, 'multi(R{"pay"}max=? [C], R{"cost"}min=? [C])'),
            ("one bound", _bounded, 'multi(R{"pay"}max=? [C], R{"cost"}<=60 [C])'),
        ]:
            storm = {"Storm, rationals": partial(_storm, size, text)}
            yield Row(f"{name}, {size} states", partial(ours, size), storm, 10)
    for name, read in ("policy", lambda x: x.policy), ("values", lambda x: dict(x.values)):
        plain = {"a plain solve": partial(_solved, 0, read)}
        ours = partial(_solved, Fraction(1, 50), read)
        yield Row(f"intervals, 1,000 states, {name}", ours, plain, 1 / 20)
    loop = {"a loop over solve": partial(_points, False)}
    yield Row("sweep of 10,000 points, 10 states", partial(_points, True), loop, 10)
