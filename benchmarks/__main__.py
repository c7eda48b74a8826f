"""Run exactmdp and its peers side by side, each in a process of its own, and print Markdown."""

import argparse
import math
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import scipy.sparse.csgraph  # noqa: F401  (no contestant's time includes its imports)
import sympy

import exactmdp as em
from benchmarks.features import feature_rows
from benchmarks.floats import float_rows
from benchmarks.in_time import time_rows
from benchmarks.peers import comparable
from benchmarks.regions import region_rows
from benchmarks.rows import REPAIR, generated_rows, path_rows, prism_rows
from benchmarks.tradeoffs import tradeoff_rows

OUR_SECONDS = 60
MOST_REPEATS, REPEAT_UNDER_SECONDS = 5, 3


@dataclass(frozen=True)
class Run:
    seconds: float = math.inf
    megabytes: float = 0
    answer: object = None
    failure: str = ""


def _forget_results():
    """So that a repeat starts as cold as the first run. Unbounded caches hold no results."""
    sympy.core.cache.clear_cache()
    for name, module in list(sys.modules.items()):
        for item in vars(module).values() if name.startswith("exactmdp") else ():
            if callable(item) and hasattr(item, "cache_info") and item.cache_info().maxsize:
                item.cache_clear()


def _contest(prepare, connection):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Storm logs to standard output
    with tempfile.TemporaryDirectory() as folder:
        try:
            work, times = prepare(Path(folder)), []
            while len(times) < MOST_REPEATS and sum(times) < REPEAT_UNDER_SECONDS:
                _forget_results()
                connection.send("ready")  # each run has the whole limit
                began = time.perf_counter()
                answer = work()
                times.append(time.perf_counter() - began)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
            connection.send("done")
            connection.send(Run(min(times), peak, comparable(answer)))
        except Exception as error:
            connection.send(Run(failure=f"{type(error).__name__}: {error}"[:200]))


def measure(prepare, limit):
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_contest, args=(prepare, theirs))
    process.start()
    theirs.close()
    try:
        message = ours.recv()
        while not isinstance(message, Run):
            message = ours.recv() if message == "done" or ours.poll(limit) else Run()
        return message
    except EOFError:
        return Run(failure="the process died")
    finally:
        process.kill()
        process.join()


def agree(ours, theirs):
    if isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-7, abs_tol=1e-12)
    return ours == theirs


def shown(run, limit):
    if run.failure:
        return f"failed ({run.failure})"
    return f"over {limit:g}" if run.seconds == math.inf else f"{run.seconds:.3g}"


def line(row, limit, alone):
    ours = measure(row.ours, max(limit, OUR_SECONDS))
    cells = [
        row.name,
        shown(ours, max(limit, OUR_SECONDS)),
        f"{ours.megabytes:.0f}" if ours.megabytes else "",
    ]
    if not row.peers or alone:
        return cells
    name, best = "", Run(failure="not run")
    for setting, prepare in row.peers.items():
        # A setting is stopped once it cannot be the best.
        run = measure(prepare, min(limit, best.seconds + 2 * REPEAT_UNDER_SECONDS))
        if run.failure:
            print(f"{row.name}: {setting}: {run.failure}", file=sys.stderr)
        if (bool(run.failure), run.seconds) < (bool(best.failure), best.seconds):
            name, best = setting, run
        if (
            row.same_question
            and max(run.seconds, ours.seconds) < math.inf
            and not agree(ours.answer, run.answer)
        ):
            sys.exit(f"{row.name}: the answers of exactmdp and {setting} differ")
    ratio = min(best.seconds, limit) / ours.seconds
    bound = "over " * (best.seconds == math.inf)
    name = name.split(",")[0] if bound and row.same_question else name
    memory = f"{best.megabytes:.0f}" if best.megabytes else ""
    return [
        *cells,
        name,
        shown(best, limit),
        memory,
        f"{bound}{ratio:.3g}",
        f"{row.target:g}" if row.target else "",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only rows whose names hold one of these")
    parser.add_argument("--qvbs", type=Path, help="a folder with the benchmark set's PRISM files")
    parser.add_argument("--limit", type=float, default=30, help="seconds for each run of a peer")
    parser.add_argument("--features", action="store_true", help="time the other features instead")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    sys.set_int_max_str_digits(0)
    em.query(REPAIR.with_name("robot.prism"), 'Pmax=? [F "delivered"]')  # imports the PRISM reader
    beside_peers = chain(
        generated_rows(),
        float_rows(),
        prism_rows(options.qvbs),
        path_rows(options.qvbs),
        time_rows(options.qvbs),
        tradeoff_rows(),
        region_rows(),
    )
    rows = feature_rows() if options.features else beside_peers
    header = ["Work", "Seconds", "MB", "Peer", "Its seconds", "Its MB", "Ratio", "Target"]
    header = header[:3] if options.features or options.alone else header
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        if not options.words or any(word in row.name for word in options.words):
            print(f"| {' | '.join(line(row, options.limit, options.alone))} |", flush=True)


if __name__ == "__main__":
    main()
