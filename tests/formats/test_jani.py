"""JANI files, with answers that are worked out by hand."""

import json

import pytest
from sympy import Rational, Symbol

import exactmdp as em

p = Symbol("p")


def op(left, name, right):
    return {"op": name, "left": left, "right": right}


def bounded(base, low=None, high=None):
    ends = {"lower-bound": low, "upper-bound": high}
    return {"kind": "bounded", "base": base} | {k: x for k, x in ends.items() if x is not None}


def to(location, probability=1, **values):
    assignments = [{"ref": name, "value": value} for name, value in values.items()]
    return {"location": location, "probability": {"exp": probability}, "assignments": assignments}


def asked(name, values):
    whole = {"op": "filter", "fun": "values", "values": values, "states": {"op": "initial"}}
    return {"name": name, "expression": whole}


@pytest.fixture
def retries():
    """A sender tries up to N times, at a cost of 2 and then 1 more each time. A counter counts."""
    send = {
        "location": "ready",
        "action": "send",
        "destinations": [
            to("sent", "p", cost={"op": "call", "function": "price", "args": ["n"]}),
            to("ready", op(1, "-", "p"), cost={"op": "call", "function": "price", "args": ["n"]}),
        ],
    }
    count = {
        "location": "on",
        "action": "count",
        "guard": {"exp": op("n", "<", "N")},
        "destinations": [to("on", n=op("n", "+", 1))],
    }
    places = [
        {"name": "ready"},
        {"name": "sent", "transient-values": [{"ref": "done", "value": True}]},
    ]
    ended = op("done", "∨", op("n", "=", "N"))
    cheaply = [{"exp": "cost", "accumulate": ["steps"], "bounds": {"upper": 5}}]
    return {
        "jani-version": 1,
        "name": "retries",
        "type": "dtmc",
        "actions": [{"name": "send"}, {"name": "count"}],
        "constants": [{"name": "p", "type": "real"}, {"name": "N", "type": "int", "value": 3}],
        "variables": [
            {"name": "n", "type": bounded("int", 0, "N"), "initial-value": 0},
            {"name": "cost", "type": "int", "transient": True, "initial-value": 0},
            {"name": "done", "type": "bool", "transient": True, "initial-value": False},
        ],
        "functions": [
            {
                "name": "price",
                "type": "int",
                "parameters": [{"name": "k", "type": "int"}],
                "body": op("k", "+", 2),
            }
        ],
        "automata": [
            {"name": "a", "locations": places, "initial-locations": ["ready"], "edges": [send]},
            {
                "name": "b",
                "locations": [{"name": "on"}],
                "initial-locations": ["on"],
                "edges": [count],
            },
        ],
        "system": {
            "elements": [{"automaton": "a"}, {"automaton": "b"}],
            "syncs": [{"synchronise": ["send", "count"], "result": "send"}],
        },
        "properties": [
            asked("sent", {"op": "Pmax", "exp": {"op": "F", "exp": "done"}}),
            asked(
                "cheap", {"op": "Pmax", "exp": {"op": "F", "exp": "done", "reward-bounds": cheaply}}
            ),
            asked("spent", {"op": "Emax", "exp": "cost", "accumulate": ["steps"], "reach": ended}),
        ],
    }


@pytest.fixture
def path(write, retries):
    return lambda: write("retries.jani", json.dumps(retries))


def test_locations_vectors_transients_and_functions(path):
    found = {name: value.expand() for name, value in em.query(path()).items()}
    assert found == {
        "sent": (1 - (1 - p) ** 3).expand(),
        "cheap": (1 - (1 - p) ** 2).expand(),
        "spent": (2 + 3 * (1 - p) + 4 * (1 - p) ** 2).expand(),
    }


def test_an_action_without_a_vector_is_never_taken(path, retries):
    retries["system"]["syncs"] = []
    assert em.query(path(), "sent") == 0


def test_a_constant_keeps_to_its_bounds(path, retries):
    retries["constants"][1]["type"] = bounded("int", 1, 4)
    assert em.query(path(), "sent", values={"N": 4, "p": "1/2"}) == Rational(15, 16)
    for value, problem in (0, "at least 1"), (5, "at most 4"):
        with pytest.raises(em.ExactMDPError, match=f"the constant N: {value} is not {problem}"):
            em.query(path(), "sent", values={"N": value})


def test_the_bounds_of_a_parameter_are_assumed(path, retries):
    retries["constants"][0]["type"] = bounded("real", high=0.5)
    model = em.load(path())
    assert model.domain.as_set() == (p <= Rational(1, 2)).as_set() & (p > 0).as_set()
    assert em.query(model.subs({"p": "1/2"}), "sent") == Rational(7, 8)
    with pytest.raises(em.ExactMDPError, match="breaks the assumption"):
        model.subs({"p": "3/4"})


def test_a_transient_variable_keeps_to_its_bounds(path, retries):
    retries["variables"][1]["type"] = bounded("int", 0, 4)
    assert em.query(path(), "spent", values={"p": "1/2"}) == Rational(9, 2)
    with pytest.raises(em.ExactMDPError, match="edge 1, for cost: 5 is not at most 4"):
        em.query(path(), "spent", values={"p": "1/2", "N": 4})


def test_a_bounded_transient_variable_may_hold_a_parameter(path, retries):
    retries["variables"][1]["type"] = bounded("real", 0, 2)
    retries["functions"][0]["body"] = op("k", "*", op("p", "*", 2))
    model = em.load(path())
    assert model.domain.as_set() == (p < 1).as_set() & (p > 0).as_set()
    assert any("not checked" in note and "for cost" in note for note in model.notes)
    assert em.query(model.subs({"p": "1/2"}), "spent") == 1


def test_states_that_are_only_guessed_leave_the_domain_alone(path, retries):
    """The count stops at 40, so only n p for n up to 40 is a probability."""
    retries["constants"][1]["value"] = 1000
    retries["variables"] += [
        {"name": "chance", "type": bounded("real", 0, 1), "transient": True, "initial-value": 0}
    ]
    sender, counter = retries["automata"]
    held = {"ref": "chance", "value": op(op("n", "+", 1), "*", "p")}
    sender["locations"][0]["transient-values"] = [held]
    sender["edges"][0]["destinations"] = [to("sent", op(1, "-", "chance")), to("ready", "chance")]
    counter["edges"][0]["guard"]["exp"] = op(op("n", "≠", 40), "∧", op("n", "<", "N"))
    assert em.load(path()).domain.as_set() == (p < Rational(1, 40)).as_set() & (p > 0).as_set()


def test_a_constant_keeps_to_its_bounds_even_if_it_is_not_used(path, retries):
    retries["constants"] += [{"name": "q", "type": bounded("real", 0, 1), "value": op(2, "*", "p")}]
    with pytest.raises(em.ExactMDPError, match="the constant q: 3/2 is not at most 1"):
        em.load(path(), values={"p": "3/4"})


def test_a_bounded_constant_that_is_not_used_needs_no_value(path, retries):
    retries["constants"] += [{"name": "K", "type": "int"}]
    retries["constants"] += [{"name": "M", "type": bounded("int", 0, 9), "value": "K"}]
    assert em.query(path(), "sent", values={"p": "1/2"}) == Rational(7, 8)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["type"], "pta", "pta models are not supported"),
        (["variables", 0, "type"], "clock", "the type clock is not supported"),
        (
            ["functions", 0, "body"],
            {"op": "call", "function": "price", "args": [1]},
            "calls itself",
        ),
        (["automata", 0, "initial-locations"], ["redy"], "redy"),
        (["automata", 1, "edges", 0, "gaurd"], {"exp": True}, "gaurd"),
        (["system", "syncs", 0, "synchronise"], ["send"], "an entry for each element"),
    ],
)
def test_refusals_name_the_cause(path, retries, place, value, message):
    owner = retries
    for key in place[:-1]:
        owner = owner[key]
    owner[place[-1]] = value
    with pytest.raises(em.ExactMDPError, match=message):
        em.load(path())
