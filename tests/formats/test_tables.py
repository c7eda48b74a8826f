import datetime

import openpyxl
import pytest
from sympy import Matrix, Rational

import exactmdp as em

CLEAN = "state,action,next_state,probability,reward\na,x,a,0.25,1500.5\na,x,b,0.75,-2\nb,y,a,1,0\n"
MODEL = em.MDP.from_rows(
    [("a", "x", "a", "1/4", "1500.5"), ("a", "x", "b", "3/4", -2), ("b", "y", "a", 1, 0)]
)
MATRIX = Matrix([[Rational(1, 4), Rational(3, 4)], [1, 0]])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1500", "1.500"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "  "),
        "My model, version 2\n\n" + CLEAN.replace("\n", "\n,,,,\n") + "Source: made up\n",
        CLEAN.replace("0.25", "25%").replace("0.75", "75 %").replace("1500.5", '"1,500.5"'),
        CLEAN + "b,y,b,0,-\n",
        CLEAN + CLEAN.split("\n")[0],
        "R,Prob (%),To,From,Action,Notes\n1500.5,25,a,a,x,hm\n-2,75,b,,\n,100,a,b,y\n",
        "idstatefrom,idaction,idstateto,probability,reward" + CLEAN[CLEAN.index("\n") :],
    ],
)
def test_long_tables_as_people_save_them(write, text):
    assert em.load(write("model.csv", text)) == MODEL


@pytest.mark.parametrize(
    ("text", "states"),
    [
        ("0.25,0.75\n1,0\n", "01"),
        ("0,25;0,75\n1;0\n", "01"),
        ("0.25 0.75\n1 0\n", "01"),
        ("a,b\n0.25,0.75\n1,0\n", "ab"),
        ("a,1/4,3/4\nb,1,0\n", "ab"),
        ("Weather\n\n,a,b\na,25%,75%\nb,100%,\n", "ab"),
        ("from/to,b,a\na,0.75,0.25\nb,0,1\n", "ab"),
        (",A,B,notes\na,0.25,0.75,hm\nb,1,0\n", "ab"),
        ("b,a,state\n0.75,0.25,a\n0,1,b\n", "ab"),
        (",0,1\n0,0.25,0.75\n1,1,0\n", "01"),
        ('"a" "b"\n"a" 0.25 0.75\n"b" 1 0\n', "ab"),
        ("     [,1] [,2]\n[1,] 0.25 0.75\n[2,] 1.00 0.00\n", "12"),
        ("from,to,probability\na,a,0.25\na,b,0.75\nb,a,1\n", "ab"),
    ],
)
def test_matrices(write, text, states):
    chain = em.load(write("chain.csv", text))
    assert (chain.states, chain.transition_matrix()) == (tuple(states), MATRIX)


@pytest.mark.parametrize("text", ["from,to,count\na,a,2\na,b,6\nb,a,5\n", ",a,b\na,2,6\nb,5,0\n"])
def test_counts_on_request(write, text):
    assert em.load(write("counts.csv", text), counts=True).transition_matrix() == MATRIX
    with pytest.raises(em.ExactMDPError):
        em.load(write("counts.csv", text))


def test_a_symmetric_matrix_is_not_taken_for_labels(write):
    assert len(em.load(write("m.csv", "1,2\n2,5\n"), counts=True).states) == 2
    assert len(em.load(write("m.csv", "1-p,p\np,1-p\n")).states) == 2
    assert len(em.load(write("m.csv", "0,1\n1,0\n")).states) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.25,1\n0.75,0\n", "columns of the matrix sum to 1"),
        (CLEAN.replace("0.25", "1-Apr"), "line 2.*date"),
        (CLEAN.replace("0.25", "0,25"), "line 2.*decimals with a point"),
        (CLEAN.replace("-2", "(2)"), "line 3.*negative"),
        (CLEAN.replace("-2", ""), "line 3.*reward is empty"),
        (CLEAN.replace("reward", "rewrad"), "did you mean 'reward'"),
        (CLEAN.replace("-2", "n/a"), "line 3.*missing"),
        (CLEAN.replace("a,x,b", "a,X,b"), "line 3.*letter case"),
        (CLEAN + "B,z,a,1,0\n", "letter case"),
        (CLEAN.replace("y,a", "y,end"), "line 4.*terminal"),
        ("state;action;next;p;r\na;x;a;1;1,500\n", "decimal or thousands"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("who,knows,what\nthis,is\n", "neither"),
    ],
)
def test_what_is_ambiguous_is_refused(write, text, message):
    with pytest.raises(em.ExactMDPError, match=message):
        em.load(write("model.csv", text))


def test_terminal_states(write):
    text = CLEAN.replace("y,a", "y,end")
    assert em.load(write("m.csv", text), terminal=["end"]) == em.load(
        write("m.csv", text + "end\n")
    )


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "model.xlsx"
    rows = [["A title"], [], CLEAN.split("\n")[0].split(",")]
    for row in [
        *rows,
        ["a", "x", "a", 0.25, 1500.5],
        ["a", "x", "b", "3/4", -2],
        ["b", "y", "a", 1, 0],
    ]:
        book.active.append([None, *row])
    book.save(path)
    assert em.load(path) == MODEL
    other = book.create_sheet("other")
    for cell, message in [(datetime.date(2027, 1, 4), "date"), ("=1/4", "no saved result")]:
        other["A1"], other["B1"], other["A2"] = cell, 0.75, 1
        book.save(path)
        with pytest.raises(em.ExactMDPError, match=message):
            em.load(path, sheet="other")
    other["A1"] = 0.25
    book.save(path)
    with pytest.raises(em.ExactMDPError, match="which sheet"):
        em.load(path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.csv", "good,wait\nbelt,wait\nengine,repair\n"),
        ("p.csv", "Best policy\nAction;State\nwait;good\n\nwait;belt\nrepair;engine\n"),
        (
            "p.csv",
            "state;action;prob\ngood;wait;1,0\nbelt;wait;100%\nengine;repair;1\nengine;wait;0\n",
        ),
        ("p.txt", "wait\nwait\nrepair\n"),
        ("p.yaml", "good: wait\nbelt: {wait: 1}\nengine: repair\n"),
        ("p.json", '{"policy": {"good": "wait", "belt": "wait", "engine": "repair"}}'),
    ],
)
def test_policy_files(command, write, name, text):
    found = command(
        "evaluate examples/repair.yaml --discount 0.9 --json --policy", write(name, text)
    )
    assert found["values"]["good"] == "500/23"


def test_matrices_in_p_and_q_or_with_rewards(write):
    for text in ("q,p\np,q\n", "q,p,0\nq,0,p\n0,q,p\n", "p,q,0\nq,0,p\n0,q,p\n"):
        assert em.load(write("m.csv", text), values={"q": "1-p"}).states[:2] == ("0", "1")
    chain = em.load(write("m.csv", ",a,b,Reward,Total\na,¼,¾,1½,1\nb,1,0,3,1\n"))
    assert (chain.transition_matrix(), list(chain.reward_matrix())) == (MATRIX, [Rational(3, 2), 3])
    chain = em.load(write("m.csv", ",a,b,Total\na,1,3,4\nb,2,0,2\nTotal,3,3,6\n"), counts=True)
    assert chain.transition_matrix() == MATRIX and "row 'Total'" in chain.notes[0]
