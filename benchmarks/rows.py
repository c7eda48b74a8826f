"""The rows that are measured beside a peer.

A contestant takes a scratch folder and prepares its input, then gives back the work to be timed.
"""

import re
import subprocess
import sys
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from pathlib import Path

import exactmdp as em
from benchmarks import models, peers

DISCOUNT = Fraction(19, 20)
REPAIR = Path(__file__).parent.parent / "examples" / "repair.yaml"
EXACT_SETTINGS = ("default", "policy iteration", "rational search")
PARAMETRIC_SETTINGS = ("default", "bisimulation", "elimination")


@dataclass(frozen=True)
class Row:
    name: str
    ours: object
    peers: dict = field(default_factory=dict)
    """By setting; the fastest is reported."""
    target: float | None = None
    """The least ratio of the peer's time to ours that is aimed for."""
    same_question: bool = True


def _criterion(discount):
    return em.Discounted(discount) if discount else em.Average()


def _all_values(make, discount, folder):
    model = models.build(make())

    def run():
        solution = em.solve(model, _criterion(discount))
        if not discount:
            list(solution.bias.values())
        return list(solution.values.values())[0]  # noqa: RUF015  (every value is to be converted)

    return run


def _against_storm(name, make, discount):
    storm = {
        f"Storm, {setting}": lambda folder, s=setting: peers.storm_table(
            make(), discount, folder, s
        )
        for setting in EXACT_SETTINGS
    }
    return Row(name, partial(_all_values, make, discount), storm, 100)


def _against_floats(name, make, discount, target):
    floats = {"floats": lambda folder: peers.floating(make(), discount)}
    return Row(name, partial(_all_values, make, discount), floats, target)


def _file_row(name, source, text, constants, parametric, target):
    def path(folder):
        (folder / "model.prism").write_text(source())
        return folder / "model.prism"

    def storm(setting, folder):
        return peers.storm_file(path(folder), text, constants, parametric, setting)

    settings = PARAMETRIC_SETTINGS if parametric else EXACT_SETTINGS
    return Row(
        name,
        lambda folder: partial(em.query, path(folder), text, values=constants),
        {f"Storm, {setting}": partial(storm, setting) for setting in settings},
        target,
    )


def _small_models(solver, folder):
    tables = [models.random_mdp(8, seed, 3, 3) for seed in range(1000)]
    return lambda: [*map(solver, tables)][-1]


def _solve_small(table):
    return list(em.solve(models.build(table), em.Discounted(DISCOUNT)).values.values())[0]  # noqa: RUF015


def _process(*arguments):
    def run():
        for _ in range(5):
            subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)

    return lambda folder: run


def all_breakpoints(size):
    def prepare(folder):
        model = models.build(models.random_mdp(size))
        return lambda: em.solve(model, em.Discounted("gamma")).breakpoints and None

    return prepare


def generated_rows():
    random, one_policy = (
        models.random_mdp,
        {
            "sympy, one policy of 100 states": lambda folder: peers.sympy_one_policy(
                models.random_mdp(100), DISCOUNT
            )
        },
    )
    big = _against_storm("random, 200 states, discounted", partial(random, 200), DISCOUNT)
    yield big
    yield _against_storm("random, 30 states, average", partial(random, 30), None)
    for word, discount in ("discounted", DISCOUNT), ("average", None):
        ours = partial(_all_values, partial(random, 1000), discount)
        yield Row(f"random, 1,000 states, {word}", ours, one_policy, 1, same_question=False)
        yield _against_floats(
            f"random, 2,000 states, {word}", partial(random, 2000), discount, 1 / 5
        )
    for name, make in [
        ("gridworld, 50 x 50", partial(models.gridworld, 50)),
        ("inventory, 500 levels", partial(models.inventory, 500)),
        ("queue, 10,000 states", partial(models.queue, 10_000)),
    ]:
        yield _against_floats(name, make, DISCOUNT, 1 / 10)
    matrices = partial(_small_models, partial(peers.sympy_policy_iteration, discount=DISCOUNT))
    yield Row(
        "1,000 models of 8 states", partial(_small_models, _solve_small), {"sympy": matrices}, 20
    )
    yield Row(
        "all discount breakpoints, 50 states",
        all_breakpoints(50),
        {"Storm, one solve of 200 states": big.peers["Storm, default"]},
        1,
        same_question=False,
    )
    ours = _process("-m", "exactmdp", "solve", REPAIR, "--discount", "9/10")
    yield Row(
        "the command on 3 states, 5 runs",
        ours,
        {"import sympy": _process("-c", "import sympy")},
        1 / 2,
    )
    for side in (7, 9):
        yield _file_row(
            f"walk, {side} x {side}, 2 parameters",
            partial(models.grid_walk, side),
            'P=? [F "won"]',
            {},
            True,
            20,
        )


def _freed(path, *names):
    return re.sub(rf"(const double\s+({'|'.join(names)}))\s*=[^;]*", r"\1", path.read_text())


def _brp(path):
    text = path.read_text().replace("0.98", "pK").replace("0.02", "(1-pK)").replace("0.99", "pL")
    return text.replace("0.01", "(1-pL)").replace(
        "const int N;", "const double pK; const double pL; const int N;"
    )


def _herman(size):
    """Herman's ring, started with every bit equal."""
    ring = [f"module p{i} = p1 [x1=x{i}, x{size}=x{i - 1}] endmodule" for i in range(2, size + 1)]
    tokens = "+".join(f"(x{i}=x{i % size + 1} ? 1 : 0)" for i in range(1, size + 1))
    return f"""dtmc const double p;
    module p1 x1 : [0..1];
      [step] x1=x{size} -> p : (x1'=0) + 1-p : (x1'=1);
      [step] x1!=x{size} -> (x1'=x{size});
    endmodule {" ".join(ring)}
    rewards true : 1; endrewards label "stable" = {tokens} = 1;"""


def _jani_row(path, name, constants):
    def storm(setting, folder):
        return peers.storm_jani(path, name, constants, setting)

    return Row(
        f"{path.name}, {name}",
        lambda folder: partial(em.query, path, name, values=constants),
        {f"Storm, {setting}": partial(storm, setting) for setting in EXACT_SETTINGS},
        2,
    )


def path_rows(folder):
    """JANI, and properties that need a memory."""
    if folder is None:
        return
    yield _jani_row(folder / "beb.3-4.jani", "GaveUp", {"N": 3})
    yield _jani_row(folder / "cdrive.2.jani", "goal", {})
    yield _jani_row(folder / "consensus.2.jani", "steps_max", {"K": 16})
    yield _jani_row(folder / "coupon.5-2.jani", "collect_all_bounded", {"B": 20})
    yield _jani_row(folder / "tandem.jani", "customers", {"c": 15, "T": 1000, "t": "0.2"})
    for name, text, constants in [
        (
            "firewire.false, deadline",
            'Pmin=? [F{"time"}<=400 "done"]',
            {"delay": 3, "deadline": 400},
        ),
        ("consensus.4, LTL", 'Pmax=? [(G F "agree") & (F G !"all_coins_equal_1")]', {"K": 2}),
    ]:
        source = (folder / f"{name.split(',')[0]}.prism").read_text
        yield _file_row(name, source, text, constants, False, 2)


def prism_rows(folder):
    for size in (7, 9, 11):
        yield _file_row(
            f"herman {size}, 1 parameter", partial(_herman, size), 'R=? [F "stable"]', {}, True, 20
        )
    for name, source, text in [
        ("coupons, 300 draws", models.COUPONS, "P=? [F x>190]"),
        ("a binary counter of 13 bits", models.binary_counter(13), "R=? [F full]"),
    ]:
        yield _file_row(name, partial(str, source), text, {}, False, 2)
    if folder is None:
        return
    yield _file_row(
        "brp 256/5, 2 parameters",
        partial(_brp, folder / "brp.prism"),
        "P=? [F s=5]",
        {"N": 256, "MAX": 5},
        True,
        2,
    )
    crowds = partial(_freed, folder / "crowds.prism", "PF", "badC")
    yield _file_row(
        "crowds 10/5, 2 parameters",
        crowds,
        "P=? [F observe0>1]",
        {"TotalRuns": 5, "CrowdSize": 10},
        True,
        2,
    )
    nand = partial(_freed, folder / "nand.prism", "perr", "prob1")
    yield _file_row(
        "nand 10/2, 2 parameters", nand, "P=? [F s=4 & z/N<0.1]", {"N": 10, "K": 2}, True, 2
    )
    for name, text, constants in [
        ("consensus.4", 'Pmin=? [F "finished" & "all_coins_equal_1"]', {"K": 4}),
        ("csma.2-6", 'R{"time"}max=? [F "all_delivered"]', {}),
        ("csma.3-2", "Pmin=? [F min_backoff_after_success<K]", {}),
        ("brp, small", "P=? [F s=5]", {"N": 16, "MAX": 2}),
        ("nand, 20/1", "P=? [F s=4 & z/N<0.1]", {"N": 20, "K": 1}),
        ("wlan.3", 'R{"time"}max=? [F s1=12 & s2=12]', {"COL": 0}),
        ("zeroconf", "Pmax=? [F l=4 & ip=1]", {"N": 1000, "K": 2, "reset": "false"}),
        ("zeroconf, small", "Pmax=? [F l=4 & ip=1]", {"N": 1000, "K": 8, "reset": "true"}),
        ("wlan.2, within 200 steps", "Pmax=? [F<=200 s1=12 & s2=12]", {"COL": 0}),
    ]:
        yield _file_row(
            name, (folder / f"{name.split(',')[0]}.prism").read_text, text, constants, False, 2
        )
