"""Policies side by side."""

import math
from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactmdp as em
from exactmdp.cli import run

R = sympy.Rational
HIV = {"life": em.FiniteHorizon(20), "cost": em.FiniteHorizon(20, "1/1.06")}


def test_the_hiv_example(command):
    found = em.compare(em.load("examples/hiv.yaml", rewards="wtp*life - cost"), HIV, count="end")
    assert [round(float(own["cost"]), 2) for own in found.values.values()] == [44663.45, 50601.65]
    assert [round(float(own["life"]), 5) for own in found.values.values()] == [7.99121, 8.93739]
    assert str(found.ratios.decimals(6)["combination"]) == "6275.96"
    assert found.thresholds == [em.Threshold(found.ratios["combination"], "mono", "combination")]
    line = "compare examples/hiv.yaml --horizon 20 --count end --discount-rate cost=6% --json"
    assert command(line, "--digits 6")["ratios"] == {"combination": "6275.96"}


def options(pairs):
    rows = [("s", str(i), "s", 1, effect, cost) for i, (effect, cost) in enumerate(pairs)]
    return em.MDP.from_rows(rows, reward_names=["effect", "cost"])


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=6))
def test_dominance_by_its_definition(pairs):
    names = [str(i) for i in range(len(pairs))]
    found = em.compare(options(pairs), em.FiniteHorizon(1), names)

    def beats(other, own):
        return other[0] >= own[0] and other[1] <= own[1] and other != own

    shares = [Fraction(k, 24) for k in range(25)]
    mixes = {
        tuple(x * w + y * (1 - w) for x, y in zip(a, b))
        for a in pairs
        for b in pairs
        for w in shares
    }
    for name, own in zip(names, pairs):
        assert (name in found.dominated) == any(beats(other, own) for other in pairs)
        assert (name in found.frontier) != any(beats(mix, own) for mix in mixes)
        assert (name in found.extendedly_dominated) == (
            name not in {*found.frontier, *found.dominated}
        )


@pytest.mark.parametrize(("count", "years"), [("start", 4), ("end", 3), ("half", R(7, 2))])
def test_ways_of_counting(count, years):
    chain = em.MarkovChain(
        {"alive": {"dead": "1/4", "alive": "3/4"}}, rewards={"alive": 1}, terminal=["dead"]
    )
    assert (
        em.compare(chain, em.Total(), {"all": None}, count=count).values["all"]["reward"] == years
    )


def test_a_reward_for_a_move_is_not_shifted():
    chain = em.MarkovChain([[0.5, 0.5], [0, 1]], rewards=[[0, 7], [0, 0]])
    with pytest.raises(em.ExactMDPError, match="already paid for the move"):
        em.compare(chain, em.Total(), {"all": None}, count="half")


def test_irrational_risks_give_a_proved_ratio():
    def row(scale):
        return {"dead": f"1 - exp(-{scale}*((t+1)^1.5 - t^1.5))", "alive": "rest"}

    named = {"life": {"alive": 1}, "cost": {"alive": {"new": 10}}}
    model = em.MDP(
        {"alive": {"old": row(0.02), "new": row(0.01)}},
        named_rewards=named,
        terminal=["dead"],
        step="t",
    )
    found = em.compare(model, em.FiniteHorizon(40), ["old", "new"])
    old, new = (sum(math.exp(-scale * step**1.5) for step in range(40)) for scale in (0.02, 0.01))
    assert float(found.ratios.decimals(10)["new"]) == pytest.approx(10 * new / (new - old))
    assert "efficient" in str(found)


def test_policies_in_the_command(tmp_path):
    mend = "mend: good=wait,belt=wait,engine=repair"
    picture = tmp_path / "plane.svg"
    assert (
        run(
            [
                "compare",
                "examples/workshop.yaml",
                "--policy",
                "wait",
                "--policy",
                mend,
                "--plot",
                str(picture),
            ]
        )
        == 0
    )
    assert "against wait" in picture.read_text()
