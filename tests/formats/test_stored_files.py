"""Files of every released format version. They must keep opening, so they are never edited."""

from pathlib import Path

import pytest
from sympy import Interval, Rational

import exactmdp as em

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("path", sorted(STORED.glob("*/model.*")), ids=lambda path: path.suffix)
def test_models_open_whole(path):
    model = em.load(path)
    assert (model.states, model.terminal) == (("good", "worn", "scrap"), ("scrap",))
    assert model.start == {"good": Rational(3, 4), "worn": Rational(1, 4)}
    assert (model.labels, model.discount) == ({"working": ("good", "worn")}, Rational(9, 10))
    assert model.domain.as_set() == Interval.open(0, Rational(1, 2))
    best = em.solve(model, em.Discounted(model.discount)).at({"q": "1/10"})
    assert best.values == {"good": Rational(500, 19), "worn": Rational(200, 19), "scrap": 0}


@pytest.mark.parametrize("path", sorted(STORED.glob("2/rewards.*")), ids=lambda path: path.suffix)
def test_named_rewards_open_whole(path):
    model = em.load(path)
    assert model.reward_names == ("life years", "cost")
    assert "Name: Care" in str(model)
    years, cost = (em.solve(model.with_reward(n), em.Average()) for n in model.reward_names)
    assert (years.goal, years.gain["well"]) == ("max", Rational(6, 7))
    assert (cost.goal, cost.gain["well"]) == ("min", Rational(1000, 3))


@pytest.mark.parametrize("path", sorted(STORED.glob("3/doubt.*")), ids=lambda path: path.suffix)
def test_steps_ranges_policies_and_intervals_open_whole(path):
    model = em.load(path)
    assert model.ranges == {"fee": (1, 3)} and model.policy_names == ("early",)
    found = em.evaluate(model, "early", em.FiniteHorizon(3))
    assert found.values["well"] == (10 - 2) + Rational(3, 4) * (11 + Rational(3, 4) * 12)


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.certificate.json")), ids=lambda path: path.name
)
def test_certificates_verify(path):
    assert em.verify(path).valid


def test_a_stored_grid():
    world = em.load("tests/stored/3/grid.yaml")
    assert str(em.solve(world, em.Total()).start_value) == "4119/5840"
