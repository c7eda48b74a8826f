"""LTL, CTL, budgets, quantiles and conditions, against a walk along every path of a small model."""

import random
from fractions import Fraction

import pytest
import sympy

import exactmdp as em
from exactmdp.cli import run

SIZE, CYCLE = 7, 4


def layered(source, actions):
    """It only moves up, until it stays in state 4 or goes round 5 and 6. So its paths are few."""
    table = {4: [{4: 1}], 5: [{6: 1}], 6: [{5: 1}]}
    for state in range(CYCLE):
        pairs = [source.sample(range(state + 1, SIZE), 2) for _ in range(actions)]
        table[state] = [{a: Fraction(1, 3), b: Fraction(2, 3)} for a, b in pairs]
    costs = {s: source.choice([0, 1, 2, Fraction(3, 2)]) for s in table}
    commands = [
        f"[] s={s} -> " + " + ".join(f"{p} : (s'={t})" for t, p in row.items()) + ";"
        for s, rows in table.items()
        for row in rows
    ]
    items = " ".join(f"s={s} : {cost};" for s, cost in costs.items())
    text = f'module m s : [0..6]; {" ".join(commands)} endmodule rewards "c" {items} endrewards'
    return table, costs, ("mdp " if actions > 1 else "dtmc ") + text


def over_paths(table, score, best, path=(0,), mean=True):
    """From step 30 on, a path repeats its last two states."""
    if path[-1] >= CYCLE:
        while len(path) < 32:
            path += (*table[path[-1]][0],)
        return score(path)
    rows = [
        [(p, over_paths(table, score, best, (*path, t), mean)) for t, p in row.items()]
        for row in table[path[-1]]
    ]
    return best(sum(p * x for p, x in row) if mean else best(x for _, x in row) for row in rows)


def formula(source, depth):
    """Its text, and whether it holds on a path from a step."""
    if not depth:
        states = source.sample(range(SIZE), source.randint(1, 5))
        return "(" + " | ".join(
            f"s={s}" for s in states
        ) + ")", lambda w, i: w[min(i, 30 + i % 2)] in states
    (a, f), (b, g) = formula(source, depth - 1), formula(source, source.randrange(depth))
    bound, first, last = source.choice(
        [("", 0, 7)] * 3 + [("<=2", 0, 2), ("[1,3]", 1, 3), (">=2", 2, 7)]
    )

    def until(safe, target):
        return lambda w, i: any(
            target(w, j) and all(safe(w, k) for k in range(i, j))
            for j in range(i + first, i + last + 1)
        )

    def negated(h):
        return lambda w, i: not h(w, i)

    always = negated(until(lambda *_: True, negated(f)))
    options = [
        (f"(X {a})", lambda w, i: f(w, i + 1)),
        (f"(!{a})", negated(f)),
        (f"({a} & {b})", lambda w, i: f(w, i) and g(w, i)),
        (f"({a} => {b})", lambda w, i: not f(w, i) or g(w, i)),
        (f"({a} <=> {b})", lambda w, i: f(w, i) == g(w, i)),
        (f"(F{bound} {a})", until(lambda *_: True, f)),
        (f"(G{bound} {a})", always),
        (f"({a} U{bound} {b})", until(f, g)),
        (f"({a} R{bound} {b})", negated(until(negated(f), negated(g)))),
    ]
    weak = (f"({a} W {b})", lambda w, i: until(f, g)(w, i) or always(w, i))
    return source.choice(options + [weak] * (not bound))


@pytest.mark.parametrize("seed", range(40))
def test_ltl_and_ctl(write, seed):
    source = random.Random(seed)
    table, _, text = layered(source, 2)
    model, answered = em.load(write("m.prism", text)), 0
    for _ in range(6):
        text, holds = formula(source, source.randint(1, 3))
        for goal, quantifier, best in ("min", "A", min), ("max", "E", max):
            try:
                found = em.query(model, f"P{goal}=? [ {text} ]")
            except em.ExactMDPError as error:
                assert "this LTL formula is not supported" in str(error)
                continue
            answered += 1
            assert found == over_paths(table, lambda w, h=holds: int(h(w, 0)), best), text
            truth = over_paths(table, lambda w, h=holds: h(w, 0), best, mean=False)
            assert em.query(model, f"{quantifier} [ {text} ]") is truth, text
    assert answered >= 4


@pytest.mark.parametrize("seed", range(20))
def test_budgets_and_quantiles(write, seed):
    source = random.Random(seed)
    table, costs, text = layered(source, 2)
    path, target = write("m.prism", text), source.randint(3, 6)
    for goal, best in ("min", min), ("max", max):

        def chance(is_within, best=best):
            def score(w):
                return int(
                    any(
                        w[i] == target and is_within(sum(costs[s] for s in w[:i]), i)
                        for i in range(32)
                    )
                )

            return over_paths(table, score, best)

        for bounds, is_within in {
            '{"c"}<=3': lambda spent, _: spent <= 3,
            '{"c"}<3': lambda spent, _: spent < 3,
            '{"c"}>2': lambda spent, _: spent > 2,
            '^{steps<=3,rew{"c"}>=1.5}': lambda spent, steps: spent >= 1.5 and steps <= 3,
            '^{rew{"c"}[1,2]}': lambda spent, _: 1 <= spent <= 2,
        }.items():
            assert em.query(path, f"P{goal}=? [ F{bounds} s={target} ]") == chance(is_within)
        curve = {Fraction(k, 2): chance(lambda spent, _, k=k: 2 * spent <= k) for k in range(21)}
        for wanted in {Fraction(1, 4), curve[10]}:
            least = min((level for level, p in curve.items() if p >= wanted), default=sympy.oo)
            asked = f'quantile(B, P{goal}>={wanted} [ F{{"c"}}<=B s={target} ])'
            assert em.query(path, asked) == least


@pytest.mark.parametrize("seed", range(10))
def test_conditions_and_rewards_of_co_safe_formulas(write, seed):
    table, costs, text = layered(random.Random(seed), 1)
    path = write("m.prism", text)
    if given := over_paths(table, lambda w: int(5 in w), max):
        both = over_paths(table, lambda w: int(5 in w and 2 in w), max)
        assert em.query(path, "P=? [ F s=2 || F s=5 ]") == Fraction(both) / given
    with pytest.raises(em.ExactMDPError, match="probability 0"):
        em.query(path, "P=? [ F s=2 || X s=0 ]")

    def spent(w, after):
        return sum(costs[s] for s in w[: next(i for i, s in enumerate(w) if s > 3) + after])

    assert em.query(path, "R=? [ s<4 U s>3 ]") == over_paths(table, lambda w: spent(w, 0), max)
    assert em.query(path, "R=? [ F (s>3 & (X s>3)) ]") == over_paths(
        table, lambda w: spent(w, 1), max
    )
    assert em.query(path, "R=? [ X s=0 ]") == sympy.oo


def test_recurrence_needs_an_end_component_that_has_all(write):
    path = write(
        "m.prism",
        """mdp module m s : [0..4];
        [] s=0 -> 1/4 : (s'=1) + 3/4 : (s'=4); [] s=0 -> (s'=4);
        [] s=1 -> (s'=2); [] s=1 -> (s'=3); [] s=2 | s=3 -> (s'=1); [] s=4 -> true; endmodule""",
    )
    assert em.query(path, "Pmax=? [ (G F s=2) & (G F s=3) ]") == sympy.Rational(1, 4)
    assert em.query(path, "Pmax=? [ (G F s=2) & (F G s!=2) ]") == 0
    assert em.query(path, "Pmax=? [ (F s=3) & (F G s<3) ]") == sympy.Rational(1, 4)
    assert em.query(path, "Pmin=? [ F G s!=3 ]") == sympy.Rational(3, 4)


COUNTER = """dtmc prob p = 1/2; const int Tmax = 2;
module m s : [0..10000000]; [] s<10000000 -> p : (s'=s+1) + 1-p : true; endmodule
rewards true : 1; endrewards rewards true : 3; endrewards"""
SHORT = COUNTER.replace("10000000", "3")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("P=? [ F<=Tmax s=3 {s=1} ]", "1/4"),
        ("P=? [ F<=Tmax s=3 {s<3}{max} ]", "3/4"),
        ("filter(range, R=? [ F s=3 ])", "(0, 6)"),
        ("filter(sum, s) = 6 & mod(filter(sum, s), 4) = 2", "True"),
        ("R{Tmax}=? [ F\n s=3 ]", "18"),
        ("R=? [ F false ] + 1", "oo"),
        ("-2^2 + 2^3^2 + min(1)", "517"),
        ("false => false => false", "True"),
    ],
)
def test_what_prism_accepts(write, text, value):
    assert str(em.query(write("m.pm", SHORT), text)) == value


def test_weak_until_means_the_same_inside_ltl(write):
    path = write("m.pm", SHORT)
    for formula in "s=0 W>=2 s=1", "false W>=1 false", "s<2 W[1,3] s=1":
        assert em.query(path, f"P=? [ {formula} ] + P=? [ !({formula}) ]") == 1


def test_a_budget_on_an_until(write):
    assert em.query(write("m.pm", SHORT), "P=? [ s!=1 U{1}<=9 s=2 ]") == 0
    assert em.query(write("m.pm", SHORT), "P=? [ s<2 U{2}<=9 s=2 ]") == sympy.Rational(1, 2)


def test_a_start_is_the_initial_state_of_a_filter(write):
    assert em.query(write("m.pm", SHORT), 'filter(max, R=? [ F s=3 ], "init")', start="(s=2)") == 2


def test_print_lists_the_values(write, capsys):
    assert run(["query", str(write("m.pm", SHORT)), "filter(print, R=? [ F s=3 ])"]) == 0
    assert "In (s=2): 2." in (printed := capsys.readouterr().out)
    assert "In (s=3)" not in printed


def test_an_until_that_nothing_keeps_to_with_intervals(write):
    text = "dtmc module m s : [0..2]; [] s=0 -> [0.2,0.5] : (s'=1) + [0.5,0.8] : true; endmodule"
    assert em.query(write("m.pm", text), "Pmax=? [ s=2 U>=1 s=1 ]") == 0


def test_a_property_may_use_a_named_one(write):
    path = write("m.pm", SHORT)
    assert em.query(path, '"a": R=? [ F s=3 ] "b": filter(avg, "a")') == {"a": 6, "b": 3}
    with pytest.raises(em.ExactMDPError, match="itself"):
        em.query(path, '"a": "b" + 1; "b": "a"')


def test_the_search_stops_where_the_property_is_settled(write):
    assert em.query(write("m.pm", COUNTER), "R=? [ F s=3 ]", max_states=10) == 6


def test_a_failed_property_costs_no_other(write, capsys):
    path, text = write("m.pm", SHORT), '"a": P=? [ F t=1 ]\n"b": P=? [ F ( ]\n"c": R=? [ F s=3 ]'
    with pytest.raises(em.UnansweredError, match=r"line 1.*line 2") as caught:
        em.query(path, text)
    assert caught.value.answers == {"c": 6}
    assert run(["query", str(path), text]) == 2
    printed = capsys.readouterr().out
    assert printed.count("Not answered") == 2
    assert "  6" in printed.splitlines()
