"""Time limits stop the work, and refusals of size come before the memory is spent."""

import ctypes
import subprocess
import sys
import tracemalloc

import pytest

import exactmdp as em
from exactmdp.cli import worker
from exactmdp.cli.reply import Reply

REPAIR = "examples/repair.yaml"
METHODS = sorted({worker.START_METHOD, "spawn"})


def never_returns(request):
    """Holds the interpreter, as a call to FLINT does."""
    if sys.platform == "win32":
        ctypes.PyDLL("kernel32").Sleep(10**9)
    ctypes.PyDLL(None).sleep(10**6)
    return Reply("finished")


@pytest.mark.parametrize("method", METHODS)
def test_a_call_that_cannot_be_interrupted_is_stopped(monkeypatch, method):
    monkeypatch.setattr(worker, "START_METHOD", method)
    with pytest.raises(em.ExactMDPError, match=r"time limit of 1\.5 seconds"):
        worker.perform(never_returns, {"time_limit": 1.5})


@pytest.mark.parametrize("method", METHODS)
def test_a_limit_changes_nothing_else(command, monkeypatch, tmp_path, method):
    monkeypatch.setattr(worker, "START_METHOD", method)
    line = ["solve", REPAIR, "--average --certificate", tmp_path / "c.json"]
    assert command(*line, "--time-limit 100") == command("solve", REPAIR, "--average")
    assert em.verify(tmp_path / "c.json")
    command("check", REPAIR, "--average --policy uniform --time-limit 100", status=1)
    assert "unknown state" in command("solve", REPAIR, "--reach x --time-limit 100", status=2)


def test_nothing_is_written_after_the_limit(tmp_path):
    line = f"-m exactmdp report {REPAIR} --horizon 1000000 --time-limit 0.2 -o".split()
    done = subprocess.run([sys.executable, *line, tmp_path / "r.html"], capture_output=True)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, b"", [])


def test_python_calls_take_a_limit():
    model, average = em.load(REPAIR), em.Average()
    best = em.solve(model, average)
    calls = [
        lambda **limit: em.load(REPAIR, **limit),
        lambda **limit: em.check(model, average, policy="uniform", **limit),
        lambda **limit: em.sweep(model, em.Discounted("g"), {"g": [0]}, **limit),
        lambda **limit: em.linear_program(model, average, **limit),
        lambda **limit: em.classify(model, **limit),
        lambda **limit: em.certificate(best, **limit),
        lambda **limit: em.verify(em.certificate(best), **limit),
        lambda **limit: em.query("examples/robot.prism", 'Pmax=? [F "delivered"]', **limit),
        lambda **limit: em.plot.report(best, **limit),
        lambda **limit: best.laurent(3, **limit),
        best.steps,
    ]
    for call in calls:
        with pytest.raises(em.ExactMDPError, match="time limit of 1e-09 seconds"):
            call(time_limit=1e-9)
    with pytest.raises(em.ExactMDPError, match="time limit"), em.time_limit(1e-9):
        model.chain("uniform").limiting_matrix()


def test_orders_past_the_number_of_states_add_no_terms():
    model, criterion = em.load(REPAIR), em.Blackwell(10**8)
    best = em.solve(model, criterion)
    proof = em.certificate(best)
    assert len(proof["later_terms"]) == 4 and em.verify(proof)
    assert em.check(model, criterion, policy=best.policy)
    with pytest.raises(em.ExactMDPError, match="up to term"):
        best.laurent(100_000)


COINS = "".join(
    f"module m{n} x{n}:[0..1]; [a] true -> 1/2:(x{n}'=0) + 1/2:(x{n}'=1); endmodule\n"
    for n in range(40)
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.mdp", "states: 100000\nactions: 2\nT: * uniform"),
        ("m.pm", "dtmc\n" + COINS),
        ("m.pm", "dtmc\n" + COINS[: COINS.index("module m24")]),
    ],
    ids=["wildcards", "40 coins", "24 coins"],
)
def test_size_is_refused_before_it_is_built(write, name, text):
    path = write(name, text)
    tracemalloc.start()
    try:
        with pytest.raises(em.ExactMDPError, match="more than"):
            em.load(path)
        assert tracemalloc.get_traced_memory()[1] < 100 * 10**6
    finally:
        tracemalloc.stop()
