import pickle

import pytest
import sympy
from sympy import Rational, S, oo

import exactmdp as em

WALK = """dtmc
const double p = 0.5;
module walk
  x : [0..3] init 1;
  [step] x>0 & x<3 -> p : (x'=x+1) + 1-p : (x'=x-1);
endmodule
rewards "place" true : x; endrewards
rewards "steps" [step] true : 1; endrewards
label "top" = x=3;
"""
CHOICE = """mdp
const double p = 1/4;
module m
  s : [0..2];
  [safe] s=0 -> 1/2 : (s'=1) + 1/2 : (s'=2);
  [risk] s=0 -> p : (s'=1) + 1-p : (s'=2);
  [] s>0 -> true;
endmodule
rewards s=1 : 4; endrewards
"""


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('P=? [ F "top" ]', "1/3"),
        ("P=? [ F<=2 x=3 ]", "1/4"),
        ("P=? [ F<2 x=3 ]", "0"),
        ("P=? [ F=2 x=1 ]", "1/4"),
        ("P=? [ F[2,3] x=2 ]", "1/8"),
        ("P=? [ F>=2 x=2 ]", "1/8"),
        ("P=? [ G x>0 ]", "1/3"),
        ("P=? [ G<=1 x>0 ]", "1/2"),
        ("P=? [ X x=2 ]", "1/2"),
        ("P=? [ x=1 U x=0 ]", "1/2"),
        ("P=? [ x>0 U<=4 x=3 ]", "5/16"),
        ("P=? [ x=1 U[1,1] x=2 ]", "1/2"),
        ("P=? [ x>0 W false ]", "1/3"),
        ("P=? [ x=2 R x>0 ]", "1/2"),
        ('P=? [ F "deadlock" ]', "1"),
        ('P=? [ F P>0.6 [ F "top" ] ]', "1/2"),
        ('1 - P=? [ F "top" ] / 2', "5/6"),
        ('T=? [ F "deadlock" ]', "2"),
        ('T=? [ F "top" ]', "oo"),
        ('R{"steps"}=? [ F x=0 | x=3 ]', "2"),
        ("R{2}=? [ C<=2 ]", "3/2"),
        ('R{"steps"}=? [ C ]', "2"),
        ("R=? [ I=5 ]", "1"),
        ("R=? [ S ]", "1"),
        ("S=? [ x=0 ]", "2/3"),
        ("LRA=? [ x=3 ]", "1/3"),
        ('filter(max, P=? [ F "top" ], x<3)', "2/3"),
        ('filter(avg, P=? [ F "top" ])', "1/2"),
        ('filter(sum, x, filter(argmin, P=? [ F "top" ], x>1))', "2"),
        ('filter(count, P<1 [ F "top" ])', "3"),
        ('filter(state, P=? [ F "top" ], x=2)', "2/3"),
        ('filter(forall, P>0 [ F "top" ])', "False"),
        ('P>=1/3 [ F "top" ] & !P>1/3 [ F "top" ]', "True"),
        ('const int k = 2; label "low" = x<1; P=? [ F<=k+1 "low" ]', "5/8"),
        ("floor(log(1000, 10)) + ceil(log(5, 2)) + round(-1.5) + mod(-1, 5) + pow(9.0, 0.5)", "12"),
        ("func(max, 1, 22/7) + 2^70 - pow(2, 70) + log(8, 4)", "65/14"),
        ("x=0 ? 1/(x-1) : x=1 ? 7 : 8", "7"),
    ],
)
def test_properties_of_a_chain(write, text, value):
    assert em.query(write("walk.pm", WALK), text) == S(value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Pmax=? [ F s=1 ]", "1/2"),
        ("Pmin=? [ F s=1 ]", "1/4"),
        ("Pmax=? [ G s!=1 ]", "3/4"),
        ("P>=1/2 [ F s=1 ]", "False"),
        ("P<=1/2 [ F s=1 ]", "True"),
        ("Rmin=? [ LRA ]", "1"),
        ("R{1}max=? [ C<=3 ]", "4"),
        ("Smax=? [ s=2 ]", "3/4"),
        ("Tmin=? [ F s>0 ]", "1"),
    ],
)
def test_properties_of_an_mdp(write, text, value):
    assert em.query(write("choice.nm", CHOICE), text) == S(value)


def test_parameters_give_formulas_and_pieces(write):
    p = sympy.Symbol("p")
    formula = em.query(write("walk.pm", WALK), 'P=? [ F "top" ]', free=["p"])
    assert sympy.cancel(formula - p**2 / (1 - p + p**2)) == 0
    path = write("choice.nm", CHOICE.replace("p = 1/4", "p"))
    best, holds = em.query(path, "Pmax=? [ F s=1 ]"), em.query(path, "P>=1/3 [ F s=1 ]")
    assert [best.subs(p, S(x)) for x in ("1/4", "3/4")] == [S("1/2"), S("3/4")]
    assert [holds.subs(p, S(x)) for x in ("1/4", "1/3", "3/4")] == [False, True, True]


def test_a_prism_model_works_like_any_other(command):
    model = em.load("examples/robot.prism", values={"N": 2}, rewards="energy")
    best = em.solve(pickle.loads(pickle.dumps(model)), em.RewardTo("stopped"), goal="min")
    assert model.start == {"(x=0,dropped=false,charge=6)": 1}
    assert best.start_value == em.query(
        "examples/robot.prism", 'Rmin=? [F "stopped"]', values={"N": 2}
    )
    results = command("query examples/robot.prism examples/robot.props --json")["results"]
    assert results[3] == {"name": "ends", "property": 'P>=1 [ F "stopped" ]', "value": True}
    assert em.query("examples/repair.yaml", 'Tmin=? [ F "engine" ] > 7 | true') is True


def test_overlapping_guards_synchronisation_and_renaming(write):
    text = """dtmc
    global turns : [0..1];
    formula waiting = a=0;
    module first
      a : [0..2];
      [go] waiting -> (a'=1);
      [go] waiting -> 0.5 : (a'=1) + 0.5 : (a'=2);
      [] waiting & turns=0 -> (turns'=1);
    endmodule
    module second = first [a=b] endmodule
    rewards [go] true : 6; [] true : 12; endrewards
    """
    path = write("both.prism", text)
    # Four synchronised pairs and two lone commands are enabled at first.
    assert em.query(path, "P=? [ X a=2 & b=2 ]") == Rational(1, 24)
    assert em.query(path, "R=? [ C<=1 ]") == 8
    assert "equally likely" in em.load(path).notes[0]
    as_mdp = em.load(write("both.prism", text.replace("dtmc", "mdp")))
    assert as_mdp.actions(as_mdp.states[0]) == ("go", "go#2", "go#3", "go#4", "first.3", "second.3")


def test_init_blocks(write):
    path = write("m.pm", WALK.replace(" init 1", "") + "init x>0 & x<3 endinit")
    assert em.query(path, 'filter(min, P=? [ F "top" ], "init")') == Rational(1, 3)
    with pytest.raises(em.ExactMDPError, match="2 initial states"):
        em.query(path, 'P=? [ F "top" ]')


def test_deep_models_wide_keys_and_guesses_that_would_fail(write):
    text = """dtmc
    module m
      x : [0..5000]; big : int init -3; other : int; b : bool;
      [] x<3000 & 1/(3001-x) > 0 -> 1/2 : (x'=x+1) + 1/2 : (b'=!b) + 0 : (x'=9999);
      [] x=3000 & big<0 -> (big'=big+1000000);
    endmodule"""
    for variant in (
        text,
        text.replace("& 1/(3001-x) > 0", ""),
        text.replace("x<3000 & ", "x!=3000 & "),
    ):
        path = write("deep.pm", variant)
        assert em.query(path, "T=? [ F big>0 ]") == 6001
    with pytest.raises(em.ExactMDPError, match="more than 100 states"):
        em.load(path, max_states=100)
    assert em.query(path, "T=? [ F false ]") == oo


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dtmc", "pomdp", "line 1: pomdp"),
        ("dtmc", "// one\npomdp", "line 2: pomdp"),
        ("endmodule", "endmodule system walk endsystem", "line 6: system"),
        ("p : (x'=x+1)", "[0.1,0.2] : (x'=x+1)", "the upper ends sum to 7/10"),
        ("double p = 0.5;", "double p; const N;\nformula f = N;", None),
        ("[0..3]", "[0..N]", "line 4: unknown name 'N'"),
        ("x>0 & x<3", "x>0", "line 5: in state \\(x=3\\).*out of its range"),
        ("1-p :", "0.4 :", "line 5: in state \\(x=1\\).*sum to 9/10"),
        ("x>0 & x<3", "x", "line 5: expected a condition"),
        ("x+1", "x/1", "line 5: expected an integer"),
        ("= 0.5", "= pow(2, 0.5)", "line 5.*negative"),
        ("= 0.5", "= p", "line 2.*itself"),
        ("init 1;", "init 1", "line 5: unexpected '\\[' after '1'; expected ';'"),
        ("x>0 &", "x==0 &", "line 5: .*== should be ="),
        ("x>0 &", "abs(x)>0 &", "line 5: .*the function abs"),
        ("(x'=x-1)", "(x=x-1)", "line 5: .*lacks its prime, as in \\(x'="),
        ("p : (x'=x+1)", "p (x'=x+1)", "line 5: unexpected '\\(' after 'p'; expected ':'"),
        ("endmodule", "", "line 7: unexpected 'rewards'.*expected 'endmodule'"),
        ("x=3;", "", "line 9: the text ends too early; expected a value"),
        (
            "endmodule",
            "endmodule module other [] true -> (x'=1); endmodule",
            "belongs to module walk",
        ),
        ("endmodule", "endmodule module other = walk [step=hop] endmodule", "rename"),
    ],
)
def test_bad_models(write, old, new, message):
    text = WALK.replace(old, new)
    if message is None:
        text, message = text.replace("x<3", "x<3*p"), "line 6: the parameter p stands in a guard"
    with pytest.raises(em.ExactMDPError, match=f"walk.pm: .*{message}"):
        em.load(write("walk.pm", text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Pmax=? [ G (s=0 => (F s=1)) ]", "LTL"),
        ("Pmax=? [ F s=1 & F s=2 ]", "LTL"),
        ("Pmax=? [ F s=1 || F s=2 ]", "only for chains"),
        ("Pmax=? [ s=0 U s=1 U s=2 ]", "LTL"),
        ("multi(Pmax=? [ X s=1 ], P>=0.5 [ F s=2 ])", "inside multi"),
        ("P>1.5 [ F s=1 ]", "outside"),
        ("P=? [ F s=1 ]", "Pmin=. or Pmax=."),
        ('Pmax=? [ F "gaol" ]', "unknown label"),
        ('R{"x"}max=? [ F s=1 ]', "unknown reward structure"),
        ("Rmax=? [ F<=2 s=1 ]", "without bounds"),
        ("Pmax=? [ F s=1 ]\n\nPmax=? [ F<=0.5 s=1 ]", "line 3: expected an integer"),
    ],
)
def test_unsupported_properties(write, text, message):
    with pytest.raises(em.ExactMDPError, match=message):
        em.query(write("choice.nm", CHOICE), text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 - 2 - 3 * 4 / 2 / 3", "-3"),
        ("2 * -3 + - -1 + (-2)^2 + 2.0^-1", "-1/2"),
        ("false ? 1 : true ? 2 : 3", "2"),
        ("!1 = 2 & 1 < 2 = true ? 1e1 : .5", "10"),
        ("true | false & false ? 1 : 0", "1"),
        ("false <=> false | true ? 1 : 0", "0"),
        ("false => false <=> true ? 1 : 0", "1"),
        ("func(max, 1, min (3, 2)) + mod(7, 4)", "5"),
    ],
)
def test_precedence(write, text, value):
    assert em.query(write("walk.pm", WALK), text) == S(value)


def test_keywords_are_names_where_no_keyword_can_stand(write):
    text = (
        "dtmc const T = 2; module module label : [0..T]; [init] label<T -> (label'=label+1); "
        "endmodule"
    )
    path = write("m.pm", f'{text} label "end" = label=T;')
    assert em.query(path, 'P=? [ F<=T "end" ]') == 1
    assert em.query(path, 'T<5/2 [ F "end" ]') is True


@pytest.mark.parametrize("opening", ["!", "-", "(", "F ", "(!", "1+(", "min(1,", "P>0 [ X "])
def test_deep_nesting_is_refused(write, opening):
    with pytest.raises(em.ExactMDPError, match="limit"):
        em.query(write("walk.pm", WALK), f"P=? [ {opening * 5000} true ]")


def test_parameters_in_the_property_itself(write):
    path = write(
        "m.pm",
        "dtmc const double p; module m s : [0..2]; [] s=0 -> p : (s'=1) + 1-p : (s'=2); endmodule",
    )
    spike = em.query(path, "formula f = P=? [ X s=1 ]; P=? [ F f=0.5 ]")
    assert [spike.subs("p", S(x)) for x in ("1/3", "1/2")] == [0, 1]
    assert em.query(path, "1/(p-0.3) > 0", assume="p > 0.3") is True
    for text, message in [
        ("1/(P=? [ F s=1 ] - 0.3) > 0", "division by zero"),
        ("const bool b = p>0.3; b", "parameter p"),
    ]:
        with pytest.raises(em.ExactMDPError, match=message):
            em.query(path, text)
    assert em.query(path, "P=? [ F s=1 ]", start="(s=1)") == 1
