"""Transition tables as they are printed, exported and pasted."""

import re
import shlex

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Matrix, Rational, S

import exactmdp as em

pytestmark = pytest.mark.filterwarnings("ignore::exactmdp.RepairWarning")

WEATHER = Matrix([[4, 1], [2, 3]]) / 5
PERCENT = "grade,High,Low,Lost,Left\nHigh,85.71,9.52,0.95,3.81\nLow,11.11,66.67,16.67,5.56\n"
ENTRY = "place;hall;shop;exit\ndoor;0.5;0.5;0\nhall;0.25;0.5;0.25\nshop;0.25;0.25;0.5\n"
LONG = "state,action,next_state,probability,reward"


def workbook(path, *sheets, merged=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"sheet {number}")
        for row in rows:
            sheet.append(row)
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("text", "states"),
    [
        (",To_dry,To_wet\nFrom_dry,0.8,0.2\nFrom_wet,0.4,0.6\n", "dry wet"),
        (",Next wet,Next dry\nCurrent dry,0.2,0.8\nCurrent wet,0.6,0.4\n", "dry wet"),
        (",ToDry,ToWet\nFromDry,0.8,0.2\nFromWet,0.4,0.6\n", "Dry Wet"),
        (";Morgen nass;Morgen klar\nHeute klar;0,2;0,8\nHeute nass;0,6;0,4\n", "klar nass"),
        (",dry (t+1),wet (t+1)\ndry (t),0.8,0.2\nwet (t),0.4,0.6\n", "dry wet"),
        (",to wet,to dry\ndry,0.2,0.8\nwet,0.6,0.4\n", "dry wet"),
        ('"","V1","V2"\n"1",0.8,0.2\n"2",0.4,0.6\n', "1 2"),
        ('"","V1","V2"\n"dry",0.8,0.2\n"wet",0.4,0.6\n', "dry wet"),
        ('"","dry","wet"\n"1",0.8,0.2\n"2",0.4,0.6\n', "dry wet"),
        (",V1,V2\n0,0.8,0.2\n1,0.4,0.6\n", "0 1"),
        (",0,1\ndry,0.8,0.2\nwet,0.4,0.6\n", "dry wet"),
        (",X31.60,X0.30\n0-30,0.2,0.8\n31-60,0.6,0.4\n", "0-30 31-60"),
        ("x,1.0,0.0\n0,0.2,0.8\n1,0.6,0.4\n", "0 1"),
        (",AA-,AA+\nAA+,0.2,0.8\nAA-,0.6,0.4\n", "AA+ AA-"),
        (",1|0,0|1\n1|0,0.8,0.2\n0|1,0.4,0.6\n", "1|0 0|1"),
        ("wet,dry,\n0.2,0.8,dry\n0.6,0.4,wet\n", "dry wet"),
        (",state,dry,wet\n0,dry,0.8,0.2\n1,wet,0.4,0.6\n", "dry wet"),
        (",To,\nFrom,dry,wet\ndry,0.8,0.2\nwet,0.4,0.6\n", "dry wet"),
        ("next,dry,wet\ncurrent,,\ndry,0.8,0.2\nwet,0.4,0.6\n", "dry wet"),
        (",,dry,wet\nFrom,dry,0.8,0.2\n,wet,0.4,0.6\n", "dry wet"),
        ("Table 2, rain\n,dry,wet\ndry,80,20\nwet,40,60\nSource: Oz, 1900\n", "dry wet"),
        ("| | dry | wet |\n|---|---|---|\n| dry | 0·8 | 0·2 |\n| wet | .4 | .6 |\n", "dry wet"),
        ("Rain in the land of Oz\n     dry wet\ndry 0.8 0.2\nwet 0.4 0.6\n", "dry wet"),
        ("[[0.8 0.2]\n [0.4 0.6]]\n", "0 1"),
        ("{{4/5, 1/5}, {2/5, 3/5}}", "0 1"),
        ("80,20\n40,60\n", "0 1"),
        ("P =\n\n  0.8000  0.2000\n  0.4000  0.6000\n", "0 1"),
        ("state,S1,S2\nS1,0.8,0.2\nS2,0.4,0.6\n", "S1 S2"),
        ("From,To,\n,A,B\nA,0.8,0.2\nB,0.4,0.6\n", "A B"),
        ("To/From,A,B\nA,0.8,0.2\nB,0.4,0.6\n", "A B"),
        (",Yes,No,Total\nYes,80,20,512\nNo,40,60,300\nTotal,65,35,812\n", "Yes No"),
        (",Some,All\nSome,0.8,0.2\nAll,0.4,0.6\n", "Some All"),
        ("Stage,0.3,0.7\n0.3,0.8,0.2\n0.7,0.4,0.6\n", "0.3 0.7"),
        ("| |a|b|\n|:--|--:|:-:|\n|a|0.8|0.2|\n|b|0.4|0.6|\n", "a b"),
        (
            "\\begin{tabular}{lcc}\n & a & b \\\\ \\hline\n"
            "a & $\\frac{4}{5}$ & 20\\% \\\\\nb & 0.4 & 0.6\n",
            "a b",
        ),
        ("t1,t2,prob\na,a,0.8\na,b,0.2\nb,a,0.4\nb,b,0.6\n", "a b"),
        ("State (t),State (t+1),%\na,a,80\na,b,20\nb,a,40\nb,b,60\n", "a b"),
        ("10,20\n0.8,0.2\n0.4,0.6\n", "10 20"),
        ("10,0.8,0.2\n20,0.4,0.6\n", "10 20"),
        ("from,to,p\n0,0.0,80\n0,1.0,20\n1,0.0,40\n1,1.0,60\n", "0 1"),
        ("from,to,p (%)\ndry,Dry,0.8\ndry,WET,0.2\nwet,dry,0.4\nwet,wet,0.6\n", "dry wet"),
    ],
)
def test_labels_match_where_a_person_would_say_so(write, text, states):
    chain = em.load(write("m.csv", text))
    assert (chain.states, chain.transition_matrix()) == (tuple(states.split()), WEATHER)


@pytest.mark.parametrize(
    "text",
    ["[[0.8, 0.2], [0.4, 0.6]]", '[["", "0", "1"], ["0", "4/5", 0.2], ["1", 0.4, 0.6]]'],
)
def test_a_list_of_rows(write, text):
    assert em.load(write("m.json", text)).transition_matrix() == WEATHER


@pytest.mark.parametrize(
    "text",
    [
        ";A;B;Total\nA;8 000;2 000;10 000\nB;4 000;6 000;10 000\nTotal;12 000;8 000;20 000\n",
        ",A,B,Total\nA,8 000,2 000,10 000\nB,4 000,6 000,10 000\n",
        ",A,B,Summe\nA,8,2,10\nB,4,6,10\nSumme,12,8,20\n",
        ",A,B,N\nA,8,2,10\nB,4,6,10\n",
        ",Total,A,B\nTotal,20,12,8\nA,10,8,2\nB,10,4,6\n",
        ",A,B,Total\nA,8,2,10\nB,4,6,10\nTotal,12,8,20\nPercent,60,40,100\n",
        ",A,B\nA,8,2\nB,4,6\nColumn total,12,8\n",
        "from,to,n\na,a,8\na,b,2\na,All,10\nb,a,4\nb,b,6\nb,All,10\nAll,a,12\nAll,b,8\nAll,All,20\n",
        "Var1,Var2,Freq\n1,1,8\n1,2,2\n2,1,4\n2,2,6\n",
        "S1,8,2\nS2,2,3\n",
        "10,20\n8,2\n4,6\n",
        "-1,8,2\n1,4,6\n",
    ],
)
def test_counts_with_their_totals(write, text):
    assert em.load(write("m.csv", text), counts=True).transition_matrix() == WEATHER


@pytest.mark.parametrize(
    ("text", "terminal", "states"),
    [
        ("1,2,3\n1-p,p,0\nq,0,1-q\n0,0,1\n", [], "1 2 3"),
        ("A,B,C\nA,0.5,0.5,\nB,,0.4,0.6\nC,1,,\n", [], "A B C"),
        (",AA,Aa,aa\nAa,0.25,0.5,0.25\n", ["AA", "aa"], "Aa AA aa"),
        ("from,to,p\nAa,AA,0.25\nAa,Aa,0.5\nAa,aa,0.25\n", ["AA", "aa"], "Aa AA aa"),
        ("from,to,p\na,a,0.5\na,b,0.5\nb,a,0\nb,b,0\n", ["b"], "a b"),
    ],
)
def test_states_are_neither_merged_nor_invented(write, text, terminal, states):
    assert em.load(write("m.csv", text), terminal=terminal).states == tuple(states.split())


def test_the_index_and_header_of_a_data_frame(write):
    pd = pytest.importorskip("pandas")
    for text in ("1,2\n.8,.2\n.4,.6", "rating,1,2\n1,.8,.2\n2,.4,.6", "30,10\n.8,.2\n.4,.6"):
        assert em.MarkovChain(pd.read_csv(write("m.csv", text))).transition_matrix() == WEATHER
    frame = pd.DataFrame([[0.8, 0.2], [0.4, 0.6]], dtype="float32")
    assert em.MarkovChain(frame).transition_matrix() == WEATHER
    with pytest.raises(em.ExactMDPError, match="transpose"):
        em.MarkovChain(frame.rename_axis(index="to", columns="from"), counts=True)
    with pytest.raises(em.ExactMDPError, match="nan"):
        em.MDP.from_matrices({"x": frame}, pd.DataFrame({"x": [1, None]}))


def test_a_header_is_never_data(write):
    path = write("m.csv", "phase,0.0,1.0,2.0\n0,6,3,1\n1,2,5,3\n2,1,1,2\n")
    assert list(em.load(path, counts=True).stationary()[0].values()) == [*S("[5/14, 5/14, 2/7]")]
    with pytest.raises(em.ExactMDPError, match="--counts"):
        em.load(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("phase,x,y\na,6,3\nb,2,5\n", "'a', 'b' match none of the column labels 'x', 'y'"),
        ("0,1,2\n1,5,3\n2,4,4\n", "may be labels or data"),
        ("6,3\n2,5\n8,8\n", "neither"),
        ("6,3,1\n2,5,3\n", "neither"),
        (",From a,From b\nTo a,1,2\nTo b,3,4\n", "transpose"),
        (",a,b\na,1,2\nb,3,4\n\n,a,b\na,5,6\nb,7,8\n", "second table"),
        (",a,b,,,a,b\na,1,2,,a,5,6\nb,3,4,,b,7,8\n", "second table"),
        ("from,to,n\na,a,1\nfrom,to,n\na,a,2\n", "line 3: a second table"),
        (f"{LONG}\na,x,a,1,0\n\nstate,value\na,3\n", "line 4: a second table"),
        (",dry,wte\ndry,1,2\nwet,3,4\n", "'wte' has no row"),
        (",a,b\na,1,2\nb,0,0\n", "--terminal b"),
        (",a,b,Total\na,8,2,10\nb,4,6,11\nTotal,12,8,20\n", "do not add up"),
        (",Yes,No\nYes,8,2\n", "--terminal No"),
        (",None,Some,All\nNone,8,2,1\nSome,1,5,4\n", "--terminal All"),
        ("from,to,n\nAa,AA,1\nAa,Aa,2\nAa,aa,1\n", "--terminal AA,aa"),
        ("from,to,n\n1.1,1.10,1\n1.1,1.1,1\n", "--terminal 1.10"),
        (",A(t),B(t)\nA(t+1),8,2\nB(t+1),3,7\n", "transpose"),
        ("to\\from,A,B\nA,8,2\nB,3,7\n", "transpose"),
        (",,From\n,,A,B\nTo,A,8,2\n,B,3,7\n", "transpose"),
        ("1,2,3\n5,3,2\n1,1,8\n", "may be labels or data"),
        ("2020,10,20\n10,5,3\n20,1,8\n", "may be labels or data"),
    ],
)
def test_counts_that_could_be_misread_are_refused(write, text, message):
    with pytest.raises(em.ExactMDPError, match=message):
        em.load(write("m.csv", text), counts=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b,c\na,0.1,0.2,0.6\nb,0.3333,0.3333,0.3333\nc,0,0,1\n", "line 2.*sum to 9/10"),
        (",a,b\na,0.33,0.66\nb,0,1\n", "sum to 99/100"),
        (",a,b\na,0.333,0.665\nb,0,1\n", "sum to 499/500"),
        (",a,b\na,33,66\nb,0,100\n", "sum to 99/100"),
        (",a,b\na,80,40\nb,20,60\n", "transpose"),
        ("0.2,0.8\n0.5,0.5\n0.1,0.9\n", "neither"),
        ("1-p,2*p\nq,1-q\n", r"sum to 1 \+ p"),
        ("1-p,p\nq,2-q\n", "sum to 2"),
        ("mdp\nmodule m x:[0..1]; endmodule\n", "PRISM.*end in .prism"),
        (f"{LONG},done\na,x,a,1,1,maybe\n", "true or false"),
        (f"{LONG}\na,x,a,1,5–10\n", "range"),
        (f"{LONG}\na,x,a,1,2·5\n", "two ways"),
        (f"{LONG}\na,x,a,1,$5\na,y,a,1,€5\n", "use one"),
    ],
)
def test_what_rounding_cannot_explain_is_refused(write, text, message):
    with pytest.raises(em.ExactMDPError, match=message):
        em.load(write("m.txt", text))


def test_rounded_rows_are_rescaled_with_a_note(write):
    path = write("m.csv", ",A,B,C\nA,0.3333,0.3333,0.3333\nB,0.1667,0.6667,0.1667\nC,0,0,1\n")
    with pytest.warns(em.RepairWarning, match="rescaled"):
        result = em.solve(em.load(path), em.TimeTo("C"))
    assert np.array(result.values).round(5).tolist() == [3.9998, 4.9996, 0]
    assert "rescaled; 1 more row" in result.notes[0]


@given(st.integers(0, 10**6), st.integers(2, 8), st.sampled_from([(1, 3), (1, 6), (100, 1)]))
def test_any_rounded_matrix_opens_close_to_its_source(tmp_path, seed, size, style):
    scale, places = style
    exact = np.random.default_rng(seed).dirichlet(np.ones(size), size)
    np.savetxt(path := tmp_path / "m.csv", exact * scale, f"%.{places}f", ",")
    found = np.array(em.load(path).transition_matrix(), dtype=float)
    assert abs(found - exact).max() <= size * 10**-places / scale


@pytest.mark.parametrize(
    ("text", "question", "values"),
    [
        (PERCENT, "--reach Lost", [0.514062, 0.671302, 1, 0]),
        (ENTRY, "--time-to exit", [25 / 7, 20 / 7, 16 / 7, 0]),
        ('A,B,"C, or D"\n.5,.25,.25\n0,.5,.5\n', "--reach B", [0.5, 1, 0]),
        (",To_a,To_end\nFrom_a,0.5,0.5\n", "--time-to end", [2, 0]),
        ("from,to,p\na,won,0.25\na,lost,0.75\n", "--reach won", [0.25, 1, 0]),
    ],
)
def test_the_advice_on_states_without_rows_can_be_followed(write, capsys, text, question, values):
    line = ["solve", str(write("m.csv", text)), *question.split(), "--json"]
    assert em.cli.run(line) == 2
    advice = re.search(r"--terminal .*(?= \(in Python)", capsys.readouterr().err)[0]
    assert em.cli.run([*line, *shlex.split(advice)]) == 0
    found = re.search(r'"values": \{(.*?)\}', capsys.readouterr().out, re.DOTALL)[1]
    assert [float(S(x)) for x in re.findall(r': "(.*?)"', found)] == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize("heading", ["done", "Terminated", "is_terminal"])
def test_a_column_can_end_the_episode(write, heading):
    text = f"{LONG},{heading}\na,go,b,1,1,False\nb,go,a,1,10,TRUE\n"
    assert em.solve(em.load(write("m.csv", text)), em.Discounted(0.9)).values["a"] == 10
    ended = em.load(write("m.csv", text.replace("b,go,a", "b,go,goal")))
    assert ended.states == ("a", "b", "goal") and ended.terminal == ("goal",)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        (f"{LONG},penalty\na,go,a,1,1,5\n", "penalty"),
        (f"{LONG},count\na,go,a,1,1,5\n", "'count'"),
        (f"discount,0.9\n{LONG}\na,go,a,1,1\n", "discount 0.9"),
        (f"{LONG}\na,go,a,1,1\ngamma = 0.9\n", "gamma = 0.9"),
        (",a,b,Notes\na,0,1,odd\nb,1,0\n", "'Notes'"),
    ],
)
def test_what_is_not_used_is_reported_by_every_command(command, write, tmp_path, text, word):
    path = write("m.csv", text)
    for line in ["info", "solve --total", "lp --average", "check --average --policy uniform"]:
        assert word in command(line, path) and word in str(command(line, path, "--json")["notes"])
    assert word in command("sweep --discount g --grid g=0,1/2", path)
    assert word in command("sensitivity --discount g --set g=1/2", path)
    assert word in command("query", path, 'P=?[F"a"]')
    assert word in command("draw", path, "-o", tmp_path / "m.dot")


def test_a_numeric_cell_is_a_number(tmp_path):
    rows = [LONG.split(","), ["a", "go", "a", "0,5", 1.125], ["a", "go", 7, "0,5", 1.125], [7]]
    model = em.load(workbook(tmp_path / "m.xlsx", rows))
    assert model.states == ("a", "7") and model.reward_matrix()[0] == Rational(9, 8)


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    rows = [["Title"], LONG.split(","), ["a", "x", "a", 1, 5], [None, "y", "a", 1]]
    path = workbook(tmp_path / "m.xlsx", rows, merged=["A1:E1", "A3:A4", "E3:E4"])
    assert list(em.load(path).reward_matrix()) == [5, 5]


def test_a_sheet_of_notes_is_passed_over_and_named(tmp_path):
    table, notes = (
        [[None, "a", "b"], ["a", 0.8, 0.2], ["b", 0.4, 0.6]],
        [["Version", 2], ["By", "me"]],
    )
    chain = em.load(workbook(tmp_path / "m.xlsx", notes, table))
    assert chain.transition_matrix() == WEATHER and "not 'sheet 0'" in chain.notes[0]
    with pytest.raises(em.ExactMDPError, match="--sheet"):
        em.load(workbook(tmp_path / "m.xlsx", table, table))


@pytest.mark.parametrize("style", ["%r", "%.17g", "%.18e", "%.16g", "%.15g"])
@given(st.integers(0, 10**6))
def test_floats_mean_the_same_from_a_file(tmp_path, style, seed):
    source = np.random.default_rng(seed)
    weights = source.integers(1, 12, (3, 3)) if seed % 2 else source.random((3, 3))
    table = np.column_stack([weights / weights.sum(axis=1)[:, None], source.normal(size=3)])
    cells = [[style % x for x in row] for row in table.tolist()]
    table = np.array(cells, dtype=float)
    expected = em.MarkovChain(table[:, :3], states="abc", rewards=table[:, 3])
    (path := tmp_path / "m.csv").write_text(
        ",a,b,c,reward\n" + "".join(f"{s},{','.join(row)}\n" for s, row in zip("abc", cells))
    )
    assert em.load(path) == expected
    (path := tmp_path / "m.yaml").write_text(
        "states:\n"
        + "".join(
            f"  {s}: {{to: {{a: {a}, b: {b}, c: {c}}}, reward: {r}}}\n"
            for s, (a, b, c, r) in zip("abc", cells)
        )
    )
    assert em.load(path) == expected


def test_printed_floats_and_typed_decimals(write):
    text = ",a,b\na,0.2727272727272727,0.7272727272727273\nb,0.1428571428571428,0.8571428571428571"
    assert list(em.load(write("m.csv", text)).stationary()[0].values()) == [*S("[11/67, 56/67]")]
    for typed in ["1234567.891234", "0.99999999999999999", "123456789012345678"]:
        model = em.load(write("m.csv", f"{LONG}\na,x,a,1,{typed}\n"))
        assert model.reward_matrix()[0] == Rational(typed)


def test_data_frames():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame([[0.2, 0.8], [0.6, 0.4]], index=[7, 5], columns=[5, 7])
    chain = em.MarkovChain(frame, rewards=pd.Series({5: 1, 7: 2}))
    assert (chain.states, chain.transition_matrix()) == ((7, 5), WEATHER)
    assert list(chain.reward_matrix()) == [2, 1]
    model = em.MDP.from_matrices({"x": frame}, pd.DataFrame({"x": {5: 1, 7: 2}}))
    assert (model.transition_matrix("x"), list(model.reward_matrix())) == (WEATHER, [2, 1])
    seen = pd.Series(list("aaaaabbbbaz"))
    counted = em.MarkovChain(pd.crosstab(seen, seen.shift(-1)), counts=True, terminal=["z"])
    assert counted.transition_matrix()[0, :] == Matrix([[4, 1, 1]]) / 6
    rows = pd.DataFrame({"to": [(0, 1)], "p": [1.0], "state": [(0, 0)], "action": [1], "r": [3]})
    assert em.MDP.from_rows(rows, terminal=[(0, 1)]) == em.MDP.from_rows(
        [((0, 0), 1, (0, 1), 1, 3)], terminal=[(0, 1)]
    )


@pytest.mark.parametrize("labels", [None, 0])
def test_a_data_frame_is_read_as_its_file_is(write, labels):
    path = write("m.csv", PERCENT)
    frame = pytest.importorskip("pandas").read_csv(path, index_col=labels)
    ended = ["Lost", "Left"]
    assert em.MarkovChain(frame, terminal=ended) == em.load(path, terminal=ended)
