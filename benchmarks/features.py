"""Every other feature, at a usual size and at ten times that, through Python and the command."""

import subprocess
import sys
from functools import partial

import exactmdp as em
from benchmarks import models
from benchmarks.rows import DISCOUNT, REPAIR, Row
from exactmdp.learning import Simulator

CRITERION = em.Discounted(DISCOUNT)
DISCOUNTED = ["--discount", str(DISCOUNT)]
SUFFIXES = ".yaml", ".json", ".csv", ".drn", ".prism"
THIRDS = ",".join(f"x{state}=1/3" for state in range(50))
SPANS = ",".join(f"x{state}=1/4:1/2" for state in range(50))


def _on_random(work, size, folder):
    return partial(work, models.build(models.random_mdp(size)))


def _reader(suffix, size, folder):
    em.save(models.build(models.random_mdp(size), start=0), folder / f"model{suffix}")
    return partial(em.load, folder / f"model{suffix}")


def _run(folder, *words):
    line = [sys.executable, "-m", "exactmdp", *words]
    return partial(subprocess.run, line, cwd=folder, check=True, capture_output=True)


def _command(words, size, folder, parameters=0, actions=4):
    table = models.with_parameters(models.random_mdp(size, actions=actions), parameters)
    em.save(models.build(table, start=0), folder / "model.csv")
    return _run(folder, words[0], "model.csv", *words[1:])


def _query_command(size, folder):
    _state_space(size, folder)
    return _run(folder, "query", "model.nm", "Pmax=? [F<=20 y=5 & x=3]")


def _verify_command(size, folder):
    _command(["solve", *DISCOUNTED, "--certificate", "proof.json"], size, folder)()
    return _run(folder, "verify", "proof.json")


def _convert_command(suffix, size, folder):
    _reader(suffix, size, folder)
    return _run(folder, "convert", f"model{suffix}", "copy.csv")


def _sensitivity(size, folder):
    model = models.build(models.with_parameters(models.random_mdp(size), 50))
    return lambda: em.sensitivity(
        model, CRITERION, at=dict.fromkeys(model.parameters, "1/3")
    ).ranking()


def _after_solving(work, size, folder):
    model = models.build(models.random_mdp(size))
    return partial(work, model, em.solve(model, CRITERION))


def _check(size, folder):
    model = models.build(models.random_mdp(size))
    best = em.solve(model, CRITERION)
    values = [float(value) for value in best.values.values()]
    return lambda: em.check(model, CRITERION, values=values, policy=best.policy).optimal


def _state_space(size, folder):
    (folder / "model.nm").write_text(f"""mdp module tandem
      x : [0..{size // 100 - 1}]; y : [0..99];
      [serve] x>0 & y<99 -> 0.6 : (x'=x-1) & (y'=y+1) + 0.4 : (y'=max(y-1,0));
      [admit] true -> 0.7 : (x'=min(x+1,{size // 100 - 1})) + 0.3 : (y'=max(y-1,0));
    endmodule""")
    return partial(em.load, folder / "model.nm")


def _regions(size, folder):
    table = models.with_parameters(models.random_mdp(size, actions=2), 2)
    return partial(em.solve, models.build(table), CRITERION)


FEATURES = {
    "solve": (100, partial(_on_random, lambda m: em.solve(m, CRITERION))),
    "check": (100, _check),
    "diameter": (50, partial(_on_random, em.diameter)),
    "classify": (100, partial(_on_random, em.classify)),
    "horizon of 1,000 steps": (
        10,
        partial(_on_random, lambda m: em.solve(m, em.FiniteHorizon(1000))),
    ),
    "stationary": (
        100,
        partial(_on_random, lambda m: dict(m.chain(dict.fromkeys(m.states, 0)).stationary()[0])),
    ),
    "Blackwell policy": (100, partial(_on_random, lambda m: em.solve(m, em.Blackwell()))),
    "regions, 2 parameters in 2 rows": (5, _regions),
    "sensitivity in 50 parameters": (100, _sensitivity),
    "print": (100, partial(_after_solving, lambda m, best: str(best))),
    "JSON": (100, partial(_after_solving, lambda m, best: best.to_json())),
    "certificate and verify": (
        100,
        partial(_after_solving, lambda m, best: em.verify(em.certificate(best))),
    ),
    "simulate 100,000 steps": (
        100,
        partial(_on_random, lambda m: Simulator(m, 0).run("uniform", 100_000)),
    ),
    **{f"read {suffix}": (1000, partial(_reader, suffix)) for suffix in SUFFIXES},
    "PRISM state space": (100_000, _state_space),
    "command: solve": (100, partial(_command, ["solve", *DISCOUNTED])),
    "command: solve --average --json": (100, partial(_command, ["solve", "--average", "--json"])),
    "command: info": (50, partial(_command, ["info"])),
    "command: report": (10, partial(_command, ["report", "--average", "-o", "report.html"])),
    "command: horizon of 1,000 steps": (10, partial(_command, ["solve", "--horizon", "1000"])),
    "command: evaluate": (100, partial(_command, ["evaluate", "--average", "--policy", "uniform"])),
    "command: regions": (5, partial(_command, ["solve", *DISCOUNTED], parameters=2, actions=2)),
    "command: sensitivity": (
        100,
        partial(
            _command, ["sensitivity", *DISCOUNTED, "--set", THIRDS, "--range", SPANS], parameters=50
        ),
    ),
    "command: verify": (100, _verify_command),
    "command: query": (100_000, _query_command),
    **{
        f"command: convert {suffix}": (1000, partial(_convert_command, suffix))
        for suffix in SUFFIXES
    },
}


def _pieces(path, free, criterion, folder):
    model = em.load(path, free=free)
    return lambda: [dict(piece.values) for piece in em.solve(model, criterion).pieces]


def _without_answer(prepare):
    def quiet(folder):
        work = prepare(folder)
        return lambda: [work(), None][1]

    return quiet


def feature_rows():
    for name, (size, prepare) in FEATURES.items():
        for count in (size, 10 * size):
            yield Row(f"{name}, {count:,} states", _without_answer(partial(prepare, count)))
    for name, *question in [
        ("pieces of the 4 x 3 world", REPAIR.with_name("world_4x3.yaml"), ["r"], em.Total()),
        ("regions of repair in p_e, p_c", REPAIR, ["p_e", "p_c"], em.Discounted("9/10")),
        ("regions of repair in p_e, p_c, gamma", REPAIR, ["p_e", "p_c"], em.Discounted("gamma")),
    ]:
        yield Row(name, _without_answer(partial(_pieces, *question)))
