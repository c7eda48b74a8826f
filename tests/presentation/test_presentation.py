import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
import sympy
from hypothesis import given, reject, settings
from oracles import enumeration as oracle
from oracles.generators import CRITERIA, UNIT, parametric_tables, random_table, tables

import exactmdp as em
from exactmdp import plot

NASTY = ["<script>alert(1)</script>", "50%_off", 'a\\b"{$x^2$}', "=1|2 & #~*"]
R = {"good": "wait", "belt": "wait", "engine": "repair"}


@pytest.fixture
def repair():
    return em.load("examples/repair.yaml")


@pytest.fixture
def nasty():
    a, b, c, d = NASTY
    moves = {a: {b: {b: "pdot", c: "1 - pdot"}, d: a}, b: {a: c}, c: {c: {a: "γ_1", b: "1 - γ_1"}}}
    return em.MDP(moves, {a: {b: 3, d: 1}})


def everything(model):
    point = dict.fromkeys(model.parameters, "1/3")
    numeric = model.subs(point)
    one = em.solve(model.subs(dict(list(point.items())[1:])), em.Discounted("9/10"))
    solutions = [
        em.solve(numeric, criterion)
        for criterion in (em.Average(), em.FiniteHorizon(2), em.Reach(numeric.states[1]))
    ]
    return [
        *(model, em.classify(model), one, one.steps(), em.solve(model, em.Average())),
        *(solutions + [solution.steps() for solution in solutions]),
        em.linear_program(numeric, em.Discounted("1/2")),
        em.sensitivity(model, em.Average(), at=point),
        em.check(numeric, em.Average(), policy="uniform"),
        em.sweep(model, em.Average(), point),
    ]


def test_policy_iteration_from_a_chosen_policy(repair):
    text = str(em.solve(repair, em.Discounted("9/10")).steps(dict.fromkeys(R, "repair"), sweeps=2))
    for part in [
        "5 + 9/10 (5/9 V(good) + 5/18 V(belt) + 1/6 V(engine))",
        "-55",
        "good from repair to wait",
        "1/2 V(good) - 1/4 V(belt) - 3/20 V(engine) = 5",
        "33/4",
    ]:
        assert part in text


def test_steps_for_periodic_chains_horizons_and_breakpoints(repair, command):
    periodic = command("evaluate examples/bias.yaml --average --policy A=a2 --steps")
    assert re.search(r"B +1 +3 +1 +3", periodic) and "1/2 (3) + 1/2 (-1) = 1" in periodic
    assert (
        "425/324" in command("solve examples/repair.yaml --horizon 4 --steps").split("4 to go")[1]
    )
    flip = str(em.solve(repair, em.Discounted("gamma")).steps()).split("Where the policy changes")[
        1
    ]
    assert "54 - 102*gamma + 43*gamma**2" in flip and "0.797598" in flip
    assert "Round 1" in command("solve examples/repair.yaml --average --steps --json")["steps"]


def test_a_large_model_is_summarised():
    text = str(em.solve(oracle.build(random_table(200)), em.Discounted("9/10")).steps())
    assert "more rows" in text and len(text.splitlines()) < 400


@pytest.mark.parametrize("criterion", CRITERIA.values(), ids=CRITERIA)
@settings(max_examples=15)
@given(tables() | parametric_tables())
def test_steps_end_in_the_answer(criterion, table):
    model = oracle.build(table, assume=UNIT)
    try:
        results = em.solve(model, criterion), em.evaluate(model, "uniform", criterion)
    except em.ExactMDPError:
        reject()
    for result in results:
        text = str(result.steps())
        if not model.parameters:
            shown = result.bias if criterion == em.Average() else result.values
            assert all(str(value) in text for value in shown.values() if value.is_finite)


@given(parametric_tables())
def test_json_is_in_sympys_notation(table):
    result = em.solve(oracle.build(table, assume=UNIT), em.Total())
    data = json.loads(json.dumps(result.to_json()))
    for point in [sympy.Rational(2, 7), *result.breakpoints]:
        for state, value in result.values.items():
            assert sympy.S(data["values"][str(state)]).subs("p", point) == value.subs("p", point)


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text, self.sources = [], "", []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data.replace("\xa0", " ")


def test_names_stay_text_in_html_and_markdown(nasty):
    for subject in everything(nasty):
        page = Page(subject._repr_html_())
        assert "script" not in page.tags and NASTY[0] in page.text
        assert "<script" not in subject.to_markdown() and len(repr(subject)) < 400
    steps = Page(em.solve(nasty, em.Average()).at({"pdot": 0.5, "γ_1": 0.5}).steps().to_html())
    assert "mfrac" in steps.tags and all(f"h({name})" in steps.text for name in NASTY[:3])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs a TeX engine")
def test_latex_compiles(nasty, repair, gambler, tmp_path):
    long = em.solve(repair, em.FiniteHorizon(200))
    roots = em.solve(gambler.subs({"p": "2/5"}), em.Discounted("g"))
    parts = [subject.to_latex() for subject in (*everything(nasty), long, roots)]
    has_tikz = subprocess.run(["kpsewhich", "tikz.sty"], capture_output=True).returncode == 0
    parts += [plot.to_tikz(nasty, "uniform"), plot.to_tikz(repair.chain(R))] * has_tikz
    preamble = r"\documentclass{article}\usepackage{amsmath}" + r"\usepackage{tikz}" * has_tikz
    (tmp_path / "all.tex").write_text(
        "\n\n".join([preamble, r"\begin{document}", *parts, r"\end{document}"]), "utf-8"
    )
    line = ["pdflatex", "-halt-on-error", "-no-shell-escape", "all.tex"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-1500:]
    assert r"\dot" not in parts[0] and r"50\%\_off" in parts[0]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs a TeX engine")
def test_latex_stays_on_the_page(tmp_path):
    world = em.MDP.from_grid([". . . 1", "S . . -1"], slip="1/5", step_reward="-1/10")
    queue = em.CTMC({0: {1: 2}, 1: {0: 3}}, rewards={1: 1})
    free = em.load("examples/repair.yaml", free=["p_e", "p_c"])
    subjects = [
        em.solve(world, em.Discounted("9/10")).steps(method="q-iteration", sweeps=7),
        em.solve(world, em.Total()).steps(),
        em.linear_program(world, em.Discounted("1/2")),
        em.solve(queue, em.Discounted(rate=1)).steps(),
        em.solve(free, em.Discounted("gamma")).steps(),
        em.evaluate(free, "uniform", em.Discounted("gamma")),
    ]
    body = "\n\n".join(subject.to_latex() for subject in subjects)
    (tmp_path / "all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}",
        "utf-8",
    )
    line = ["pdflatex", "-halt-on-error", "-no-shell-escape", "all.tex"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-1500:]
    excess = re.findall(rb"Overfull \\[hv]box \(([\d.]+)pt", done.stdout)
    assert max(map(float, excess), default=0) < 20


def test_the_graph_shows_the_policy_and_keeps_names(nasty, repair):
    dot = plot.to_dot(repair, R)
    assert dot.count("penwidth") == 8 and '"5/18"' in dot and "recurrent class" in dot
    pytest.importorskip("pygraphviz")
    texts = [
        node.text
        for node in ElementTree.fromstring(plot.to_svg(nasty)).iter()
        if node.tag.endswith("text")
    ]
    assert set(NASTY[:3]) <= set(texts)


def test_plots_take_and_return_axes(repair, nasty):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    left, middle, right, last, extra = figure.subplots(1, 5)
    assert plot.values(em.solve(repair, em.Discounted("gamma")), ax=left) is left
    assert left.lines[-1].get_xdata()[0] == pytest.approx(0.797598)
    free = em.load("examples/repair.yaml", free=["p_e", "p_c"])
    image = plot.regions(em.solve(free, em.Discounted("9/10")), ax=middle).images[0].get_array()
    assert len({image[17, 17], image[116, 233], image[600, 350]}) == 3
    found = em.sensitivity(free, em.Average(), at={"p_e": "1/6", "p_c": "1/3"})
    assert plot.tornado(found, ax=right).patches[-1].get_width() == pytest.approx(
        float(em.solve(free.subs({"p_e": "11/60", "p_c": "1/3"}), em.Average()).gain["good"])
        - 25 / 14
    )
    assert list(plot.regret({"_a$": [1, 3]}, ax=last).lines[0].get_ydata()) == [0, 1, 3]
    plot.regions(em.solve(nasty, em.Average()), ax=extra)
    figure.savefig(os.devnull, format="png")


@pytest.mark.parametrize(
    ("options", "name", "start"),
    [
        ("", "g.dot", b"digraph"),
        ("--average", "g.tex", b"\\begin"),
        ("--discount g", "v.png", b"\x89PNG"),
        ("--total --kind tornado", "t.pdf", b"%PDF"),
    ],
)
def test_drawing_from_the_command_line(command, tmp_path, options, name, start):
    pytest.importorskip("matplotlib")
    command("draw examples/repair.yaml", options, "-o", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_missing_library_gives_the_install_command(monkeypatch, repair):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(em.ExactMDPError, match="pip install pygraphviz"):
        plot.to_svg(repair)
    assert "pip install pygraphviz" in plot.report(em.solve(repair, em.Total()))


def test_a_report_is_self_contained(command, tmp_path, nasty):
    command("report examples/repair.yaml --average -o", path := tmp_path / "r.html")
    page = Page(path.read_text("utf-8"))
    assert all(word in page.text for word in ("Sensitivity", "Unichain", "Round 1", "4.09439"))
    assert all(source.startswith(("#", "data:")) for source in page.sources)
    assert (
        Page(plot.report(em.solve(nasty, em.Average()), title=NASTY[0])).tags.count("script") == 3
    )


def test_everything_survives_pickling_after_it_was_read(nasty):
    for subject in everything(nasty):
        text = str(subject)
        assert str(pickle.loads(pickle.dumps(subject))) == text
