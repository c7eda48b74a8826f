import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from exactmdp.cli import run

REPAIR = "examples/repair.yaml"
POLICY = "good=wait,belt=wait,engine=repair"
TEXT = (Path(__file__).parents[2] / REPAIR).read_text("utf-8")


def test_help_needs_no_optional_package():
    script = """
import inspect, pydoc, sys
sys.modules.update(dict.fromkeys(["gymnasium", "matplotlib", "pandas", "pygraphviz"]))
import exactmdp as em
for owner in em, em.interop, em.learning, em.plot:
    pydoc.render_doc(owner)
    for item in (getattr(owner, name) for name in owner.__all__):
        for own in vars(item).values() if inspect.isclass(item) else [item]:
            if inspect.isfunction(own):
                print(own.__name__, inspect.signature(own))
"""
    shown = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(name in shown for name in ("GymnasiumEnv", "pandas.DataFrame", "Axes"))


def test_the_main_job_needs_neither_sympy_nor_scipy():
    script = (
        "import sys; from exactmdp.cli import run; "
        f"run(['solve', {REPAIR!r}, '--discount', '9/10']); "
        "print({'sympy', 'scipy', 'networkx', 'hypothesis', 'matplotlib'} & set(sys.modules))"
    )
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert lines[-2].split() == ["engine", "repair", "220/23", "9.56522"] and lines[-1] == "set()"


def test_json_has_the_names_of_the_results(command):
    found = command("solve", REPAIR, "--average --json")
    assert found["gain"] == found["values"] == dict.fromkeys(["good", "belt", "engine"], "25/14")
    assert found["bias"]["belt"] == "-159/392" and found["optimal_actions"]["engine"] == ["repair"]
    found = command("solve", REPAIR, "--discount gamma --json")
    assert found["breakpoints"] == ["51/43 - 3*sqrt(31)/43"] and found["policy"] is None
    assert found["pieces"][0]["values"]["belt"] == "18/(6 - 5*gamma)"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            f"evaluate {REPAIR} --average --free p_e,p_c --policy {POLICY}",
            "0 < p_c < 1, 0 < p_e < 1",
        ),
        (
            f"evaluate {REPAIR} --discount 0.9 --policy "
            "good=wait:0.6,good=repair:0.4,belt=wait,engine=wait:0.3,engine=repair:0.7",
            "1960/337",
        ),
        (f"solve {REPAIR} --discount g --set g=9/10 --q", "335/23"),
        (f"solve {REPAIR} --discount gamma --assume gamma>9/10", "9/10 < gamma < 1"),
        (f"solve {REPAIR} --discount gamma", "0.797598: engine changes from wait to repair"),
        (f"solve {REPAIR} --discount 9/10 --free p_e,p_c", "3 pieces, proved to cover"),
        (
            f"solve {REPAIR} --discount 9/10 --free p_e,p_c --near p_e=1/40,p_c=1/40",
            "Only the piece",
        ),
        (f"solve {REPAIR} --blackwell --laurent 1", "-71595/10976"),
        (f"solve {REPAIR} --horizon 1 --terminal-rewards good=100", "95"),
        (f"solve {REPAIR} --horizon 0", "engine"),
        (f"solve {REPAIR} --reward-to engine --set p_e=0", "oo"),
        (f"info {REPAIR}", "Diameter: 6, from good to engine"),
        (f"info {REPAIR} --free p_e", "Diameter: 1/p_e"),
        ("info examples/land_of_oz.csv --matrices --power 2", "7/16"),
        (f"lp {REPAIR} --average", "rho + h(belt) >= 3 + 5/6 h(belt) + 1/6 h(engine)"),
        (f"lp {REPAIR} --discount 9/10", "376/23"),
        (f"sensitivity {REPAIR} --average --formulas", "-1413/196"),
        ("sensitivity examples/two_state.yaml --discount g --set g=10/11", "-1331/12"),
        ("sensitivity examples/robot.prism --reach delivered", "slip"),
        (f"sweep {REPAIR} --discount 9/10 --grid p_e=0:1:7", "500/23"),
        ("query examples/robot.prism examples/robot.props --free slip", "slip"),
    ],
)
def test_output_in_every_style(command, line, expected):
    assert expected in command(line)
    assert command(line, "--json") and "$" in command(line, "--latex") + command(line, "--markdown")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("belt: 1-p_e,", "belt: 1/2,", ["line 9", "'belt'", "'wait'", "2/3", "would be 1/2"]),
        ("belt: 1-p_e, engine: p_e", "belt: 2, engine: -1", ["line 9", "'belt'", "negative"]),
        ("-7, to: good", "-7, to: god", ["line 10", "'repair'", "did you mean 'good'"]),
        ("repair: {reward: -7", "wait: {reward: -7", ["line 10", "'wait' is repeated", "line 9"]),
        ("reward: 3", "reward: sqrt(-2)", ["line 9", "'wait'", "negative"]),
        ("reward: 3", "rewrad: 3", ["line 9", "did you mean 'reward'"]),
        ("reward: 3", "cost: 3", ["line 9", "both rewards and costs"]),
        ("belt: 1-p_e, engine: p_e", "belt: 0,5, engine: 0,5", ["line 9"]),
        ("states:", "assume: [x < 0, x > 1]\nstates:", ["domain is empty"]),
        ("states:", "discount: 1.5\nstates:", ["line 4", "between 0 and 1"]),
        ("states:", "version: 4\nstates:", ["line 4", "upgrade"]),
        ("  belt:\n", "\tbelt:\n", ["line 8", "tabs"]),
        ("p_c: 2/6", "p_c: p_c + 1", ["defined by one another"]),
    ],
)
def test_a_bad_file_gets_one_message(command, write, old, new, words):
    assert old in TEXT
    message = command("solve", write("bad.yaml", TEXT.replace(old, new)), "--average", status=2)
    assert message.count("\n") == 1 and all(word in message for word in ["bad.yaml", *words])


@pytest.mark.parametrize(
    ("line", "word"),
    [
        (f"solve {REPAIR} --discount 1.5", "less than 1"),
        (f"solve {REPAIR}", "--average"),
        (f"solve {REPAIR} --total --average", "choose one"),
        (f"solve {REPAIR} --total --set p_x=1", "did you mean 'p_"),
        (f"solve {REPAIR} --total --free q", "unknown parameter"),
        (f"solve {REPAIR} --total --assume q>0", "unknown parameter"),
        (f"solve {REPAIR} --total --set p_e=2", "negative"),
        (f"evaluate {REPAIR} --total --policy good=wait,belt=wait", "'engine' has no action"),
        (f"evaluate {REPAIR} --total --policy {POLICY}x", "did you mean 'repair'"),
        ("solve missing.yaml --total", "missing.yaml"),
        ("solve LICENSE --total", "ending"),
        (f"solve {REPAIR} --nonsense", "--nonsense"),
    ],
)
def test_bad_arguments(command, line, word):
    assert word in command(line, status=2)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_long_work_shows_progress_and_stops_on_ctrl_c():
    reader, writer = os.openpty()
    line = [sys.executable, "-m", "exactmdp", "solve", REPAIR, "--horizon", "1000000"]
    with subprocess.Popen(line, stderr=writer) as process:
        os.close(writer)
        shown = os.read(reader, 200)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    os.close(reader)
    assert b"backward induction" in shown


def test_points_open_as_people_save_them(command, write):
    line = "sweep examples/repair.yaml --discount 9/10 --points"
    clean = command(line, write("clean.csv", "p_e,p_c\n0.1,0.25\n0.2,0.5\n"))
    saved = command(line, write("saved.csv", "P_E,,p_c,Remarks\n0.1,,0.25,low\n0.2,,0.5\n"))
    assert saved.startswith(clean.rstrip()) and "Remarks holds no numbers" in saved


@pytest.mark.parametrize("last", ["1/3 1/4", "0.3,NA", "0.3,high"])
def test_a_bad_point_is_refused_with_its_line(write, capsys, last):
    path = write("points.csv", f"p_e,p_c\n0.1,0.2\n{last}\n")
    assert run(["sweep", "examples/repair.yaml", "--discount", "1/2", "--points", str(path)]) == 2
    assert "line 3" in capsys.readouterr().err


def test_a_query_does_not_deny_the_rewards_that_it_uses(command):
    assert "Note" not in command("query examples/robot.prism examples/robot.props")


def test_intervals_with_a_free_parameter_are_reported_truly(command, write, tmp_path):
    path = write(
        "idle.yaml",
        "{version: 3, assume: [p < 1], states: {down: {mend: {reward: -10, to: up}}, up: {"
        "run: {reward: 1, to: {down: {between: [1/4, p]}, up: {between: [1/2, 3/4]}}}, "
        "rest: {reward: 2, to: up}}}}",
    )
    assert "values change" not in command("solve --discount 1/2", path)
    command("report --discount 1/2", path, "-o", page := tmp_path / "page.html")
    assert "the working needs values" in page.read_text("utf-8")
