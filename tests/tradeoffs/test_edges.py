"""Infinite rewards, kinks, and quantities with no known aim."""

import pytest
import sympy

import exactmdp as em

ENDLESS = em.MDP(
    {"s": {"a": "T", "b": "u"}, "u": {"k": "u"}},
    terminal=["T"],
    start="s",
    named_rewards={"qaly": {"s": {"a": 1, "b": 5}}, "cost": {"s": {"a": 1}, "u": 1}},
)


def test_a_bound_that_only_an_infinite_cost_meets():
    with pytest.raises(em.InfeasibleError, match="meets the bounds has an infinite value"):
        em.solve(ENDLESS.with_reward("cost"), em.Total(), subject_to="qaly>=2")
    assert em.query(ENDLESS, 'multi(R{"cost"}min=? [C], R{"qaly"}>=2 [C])') == sympy.oo
    assert em.query(ENDLESS, 'multi(R{"cost"}min=? [C], R{"qaly"}>=6 [C])') is False
    assert "infinite" in em.pareto(ENDLESS, em.Total()).notes[-1]


def test_a_bound_that_another_doubles_has_no_price():
    rewards = {name: {"s": {"treat": 1}} for name in ("qaly", "cost", "beds")}
    model = em.MDP({"s": {"none": "s", "treat": "s"}}, named_rewards=rewards, start="s")
    best = em.solve(model, em.FiniteHorizon(1), subject_to=["cost<=1/2", "beds<=1/2"])
    assert list(best.prices.values()) == [0, 0]


def test_a_misspelt_reward_is_no_budget():
    with pytest.raises(em.ExactMDPError, match="did you mean 'qaly'"):
        em.solve(ENDLESS, em.Total(), subject_to="cost <= qalys")


def test_a_probability_is_not_taken_to_be_good():
    found = em.compare(ENDLESS, em.Reach("u"), {"a": {"s": "a"}, "b": {"s": "b"}})
    assert "dominated" not in str(found)
    with pytest.raises(em.NotApplicableError):
        _ = found.dominated


def test_nature_keeps_a_pick_that_makes_the_reward_infinite():
    row = {"lost": em.Between(0, "1/4"), "a": em.Between("1/4", "1/2"), "done": "1/2"}
    model = em.MDP({"a": {"go": row}}, {"a": {"go": {"a": 1}}}, terminal=["done", "lost"])
    assert em.solve(model, em.RewardTo("done"), goal="min", time_limit=20).values["a"] == sympy.oo


def test_a_range_may_end_where_a_square_is_zero():
    model = em.MarkovChain({"a": {"d": "p*p", "a": "rest"}}, rewards={"a": 1}, terminal=["d"])
    found = em.extremes(model, em.Discounted("9/10"), {"p": (0, "1/2")}, state="a")
    assert (found.minimum.value, found.maximum.value) == (sympy.Rational(40, 13), 10)
