import doctest
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import exactmdp as em
from exactmdp.cli import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    found = {
        page.name: re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
        for page in PAGES
    }
    return [pytest.param(texts, id=name) for name, texts in found.items() if texts]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch, _in_the_checkout):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("texts", blocks("pycon"))
def test_python_examples(texts):
    example = doctest.DocTestParser().get_doctest("\n".join(texts), {}, "page", None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0


@pytest.mark.parametrize("texts", blocks("console"))
def test_command_examples(texts, capsys):
    for session in re.split(r"^\$ exactmdp ", "".join(texts), flags=re.MULTILINE)[1:]:
        line, *expected = session.splitlines()
        assert run(shlex.split(line)) == 0
        printed = iter(capsys.readouterr().out.splitlines())
        for wanted in expected:
            assert wanted == "..." or wanted in printed, (line, wanted)


@pytest.mark.parametrize("texts", blocks("yaml"))
def test_model_examples(texts, write):
    for text in texts:
        model = em.load(write("model.yaml", text))
        assert em.solve(model, em.Discounted(model.discount)).complete


def test_the_notebook_runs():
    scope = {}
    for cell in json.loads((ROOT / "docs/homework.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), scope)
    assert str(scope["best"].values["fresh"]) == "800/29"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
