import json
import os
import runpy
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from exactmdp.cli import run

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

QUICK = {
    *("test_against_enumeration", "test_linear", "test_structure", "test_pieces"),
    *("test_models", "test_named_rewards", "test_tables", "test_stored_files"),
    *("test_new_criterion", "test_state_spaces", "test_prism"),
}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="A few cases of the central tests.")


def pytest_configure(config):
    if config.getoption("quick"):
        settings.register_profile("quick", settings.get_profile("seeded"), max_examples=4)
        settings.load_profile("quick")


def pytest_ignore_collect(collection_path, config):
    is_test = collection_path.match("test_*.py")
    return (config.getoption("quick") and is_test and collection_path.stem not in QUICK) or None


@pytest.fixture(autouse=True)
def _in_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def command(capsys):
    """Runs a command line. Gives its output, or its message if a refusal is expected."""

    def run_line(*arguments, status=0):
        words = [w for a in arguments for w in (a.split() if isinstance(a, str) else [str(a)])]
        found = run(words)
        captured = capsys.readouterr()
        assert found == status, captured.err
        if status == 2:
            assert captured.out == ""
            return captured.err
        return json.loads(captured.out) if "--json" in words else captured.out

    return run_line


@pytest.fixture
def gambler():
    return runpy.run_path(str(Path(__file__).parents[1] / "examples/gambler.py"))["model"]
