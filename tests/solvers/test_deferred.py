"""Deciding by enclosures agrees with exact arithmetic, and computes no value that is not read."""

import math
import pickle
import warnings
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from oracles import enumeration, generators
from scipy import sparse

import exactmdp as em
from exactmdp.linear import systems
from exactmdp.markov import long_run
from exactmdp.model import array_rows, definition
from exactmdp.model.distributions import Reader

pytestmark = pytest.mark.filterwarnings("ignore::exactmdp.RepairWarning")
CRITERIA = generators.CRITERIA | {"blackwell": em.Blackwell()}


def both_ways(work):
    """With every model deferred, and with none."""
    results = []
    for threshold in (0, math.inf):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(definition, "SMALLEST_DEFERRED", threshold)
            patch.setattr(long_run, "SMALLEST_DEFERRED", threshold)
            patch.setattr(array_rows, "FEWEST_FLOATS", threshold)
            results.append(work())
    return results


def assert_proved(decimals, values, digits):
    for found, value in zip(decimals, values, strict=True):
        if not value or not value.is_finite:
            assert found == float(value)
        else:
            unit = Fraction(10) ** (found.adjusted() - digits + 1)
            assert abs(Fraction(found) - Fraction(value.p, value.q)) <= unit
            assert len(found.as_tuple().digits) == digits


def assert_agree(make, criterion, goal=None):
    def solved():
        try:
            best = em.solve(make(), criterion, goal=goal)
        except em.NoOptimumError:
            return None
        best.q  # noqa: B018  (the threshold applies to it too)
        return best

    found, exact = both_ways(solved)
    if exact is None:
        assert found is None
        return
    assert dict(found.optimal_actions) == dict(exact.optimal_actions)
    for name in ["values", "bias"][: 1 + hasattr(exact, "bias")]:
        own, truth = getattr(found, name), list(getattr(exact, name).values())
        for digits in (3, 15, 45):
            assert_proved(own.decimals(digits).values(), truth, digits)
        np.testing.assert_allclose(np.asarray(own), np.asarray(getattr(exact, name)), 3e-16, 5e-324)
        assert list(own.values()) == truth
    for state, row in found.q.decimals(12).items():
        assert_proved(row.values(), exact.q[state].values(), 12)


@pytest.mark.parametrize("name", CRITERIA)
@given(generators.tables(), generators.goals)
def test_small_models_full_of_ties(name, table, goal):
    assert_agree(lambda: enumeration.build(table), CRITERIA[name], goal)


def float_arrays(size, seed=0, actions=3, width=None, kind=float):
    rng = np.random.default_rng(seed)
    if width is None:
        transitions = rng.dirichlet(np.ones(size), (actions, size)).astype(kind)
    else:
        starts = np.arange(size + 1) * width
        parts = (
            (rng.dirichlet(np.ones(width), size), rng.integers(0, size, size * width))
            for _ in range(actions)
        )
        transitions = [
            sparse.csr_array((p.ravel().astype(kind), c, starts), (size, size)) for p, c in parts
        ]
    return transitions, rng.normal(size=(size, actions)).astype(kind)


@pytest.mark.parametrize("name", CRITERIA)
@pytest.mark.parametrize(("width", "kind"), [(None, float), (3, float), (2, np.float32)])
def test_float_models(name, width, kind):
    transitions, rewards = float_arrays(14 if width else 7, 1, width=width, kind=kind)
    assert_agree(lambda: em.MDP.from_matrices(transitions, abs(rewards)), CRITERIA[name], "min")


@pytest.mark.parametrize("name", ["discounted", "horizon", "average", "blackwell"])
@pytest.mark.parametrize(
    "nudge", [0, Fraction(1, 10**40), -Fraction(1, 10**40), Fraction(1, 10**400)]
)
def test_near_ties(name, nudge):
    transitions, rewards = float_arrays(8, actions=1)
    table = {
        s: {
            a: (Fraction(rewards[s, 0]) + nudge * a, dict(enumerate(transitions[0, s])))
            for a in (0, 1)
        }
        for s in range(8)
    }
    assert_agree(lambda: enumeration.build(table), CRITERIA[name])
    best = both_ways(lambda: em.solve(enumeration.build(table), CRITERIA[name]))[0]
    assert set(best.optimal_actions.values()) == {(1,) if nudge > 0 else (0,) if nudge else (0, 1)}


@pytest.mark.parametrize("gap", [10**-9, Fraction(1, 10**15), Fraction(1, 10**30)])
def test_discounts_near_one(gap):
    arrays = float_arrays(8)
    assert_agree(lambda: em.MDP.from_matrices(*arrays), em.Discounted(1 - Fraction(gap)))


@pytest.mark.parametrize("name", CRITERIA)
@pytest.mark.parametrize("leak", [Fraction(1, 10**12), Fraction(1, 10**400)])
def test_ill_conditioned_chains(name, leak):
    # Two cycles, with a small chance of crossing from one to the other.
    table = {
        s: {
            a: (s + a, {s // 3 * 3 + (s + 1) % 3: 1 - leak * a, (s + 3) % 6: leak * a})
            for a in (1, 2)
        }
        for s in range(6)
    }
    assert_agree(lambda: enumeration.build(table), CRITERIA[name])


@pytest.mark.parametrize("scale", [1e300, 1e-310, Fraction(10**400), Fraction(1, 10**400)])
@pytest.mark.parametrize("name", ["discounted", "horizon", "average"])
def test_rewards_at_the_ends_of_the_range_of_floats(name, scale):
    transitions, rewards = float_arrays(5)
    scaled = rewards * scale if isinstance(scale, float) else (rewards * 9).astype(int) * scale
    assert_agree(lambda: em.MDP.from_matrices(transitions, scaled), CRITERIA[name])


def test_a_value_that_cancels_to_zero():
    rows = [(0, "a", 1, "1/3", 0), (0, "a", 2, "2/3", 0), (0, "b", 3, 1, 0), (3, "a", 3, 1, 0)]
    rows += [(1, "a", 1, 1, "2/7"), (2, "a", 2, 1, "-1/7")]
    best = both_ways(lambda: em.solve(em.MDP.from_rows(rows), em.Discounted("9/10")))[0]
    assert best.optimal_actions[0] == ("a", "b") and str(best.values.decimals(5)[0]) == "0"


@pytest.fixture
def nothing_exact(monkeypatch):
    """No system is solved exactly. Gives the length of each row of floats that is read."""
    read, check = [], Reader._checked

    def counting(self, written, *rest):
        read.append(len(written))
        return check(self, written, *rest)

    monkeypatch.setattr(Reader, "_checked", counting)
    monkeypatch.setattr(systems, "solve_block", lambda *_: pytest.fail("an exact solve"))
    return read


@pytest.mark.parametrize("name", CRITERIA)
@pytest.mark.parametrize(("size", "width"), [(70, None), (600, 4)])
def test_large_float_models_need_no_exact_value(nothing_exact, name, size, width):
    transitions, rewards = float_arrays(size, width=width)
    model = em.MDP.from_matrices([*transitions, transitions[0]], abs(np.c_[rewards, rewards[:, 0]]))
    best = em.solve(model, criterion := CRITERIA[name])
    assert sum(nothing_exact) < 200
    best = pickle.loads(pickle.dumps(best))
    assert all((0 in tied) == (3 in tied) for tied in best.optimal_actions.values())
    assert len(str(best) + repr(best) + repr(best.q)) < 20_000
    floats = np.asarray(best.values)
    assert np.allclose(floats, [*map(float, best.values.decimals(15).values())], 1e-14, 0)
    verdict = em.check(
        model, criterion, values=floats, policy=best.policy, relative_tolerance=1e-13
    )
    assert verdict.optimal and "Optimal" in str(verdict) and "True" in repr(verdict)


def floating_policy_iteration(transitions, rewards, discount):
    policy, states = rewards.argmax(axis=1), np.arange(len(rewards))
    while True:
        system = np.eye(len(states)) - discount * transitions[policy, states]
        values = np.linalg.solve(system, rewards[states, policy])
        q = rewards + discount * (transitions @ values).T
        if (q.argmax(axis=1) == policy).all():
            return values, policy, q
        policy = q.argmax(axis=1)


@pytest.mark.parametrize("size", [60, 200])
def test_verdicts_on_a_floating_solver(nothing_exact, size):
    arrays, criterion = float_arrays(size), em.Discounted(0.9)
    model, (values, policy, q) = (
        em.MDP.from_matrices(*arrays),
        floating_policy_iteration(*arrays, 0.9),
    )
    assert em.check(model, criterion, values=values, policy=policy, q=q, tolerance=1e-11)
    assert not em.check(model, criterion, values=values) and sum(nothing_exact) <= 2 * size
    rounded = values.astype(np.float32)
    assert em.check(model, criterion, values=rounded, relative_tolerance=2e-7)
    assert not em.check(model, criterion, values=rounded, relative_tolerance=1e-9)
    policy[5] = (policy[5] + 1) % 3
    verdict = em.check(model, criterion, policy=policy, tolerance=1e-11)
    assert not verdict and [m.state for m in verdict.mistakes] == [5] and "worse by" in str(verdict)
    assert float(verdict.losses.decimals(6)[5]) >= (q[5].max() - q[5, policy[5]]) * 0.99999


def test_a_printed_bound_on_the_errors_holds():
    arrays = float_arrays(200)
    values = floating_policy_iteration(*arrays, 0.9)[0] + np.eye(200)[3] * 1.2349e-6
    verdict = em.check(em.MDP.from_matrices(*arrays), em.Discounted(0.9), values=values)
    assert repr(verdict) == "<Verdict: optimal=False, value_error<=1.24e-06>"


def arrays_of_every_kind():
    (transitions, rewards), rng = float_arrays(6), np.random.default_rng(1)
    lacking, barred, ending = transitions.copy(), rewards.copy(), transitions.copy()
    lacking[1, 2], barred[3, 0], ending[:, 5] = 0, -np.inf, np.eye(6)[5]
    repeated = sparse.coo_array(
        ([0.1, 0.2, 0.7, 0] * 6, (np.arange(6).repeat(4), [0, 0, 1, 2] * 6)), (6, 6)
    )
    by_branch, build = rng.random((3, 6, 6)), em.MDP.from_matrices
    pairs = rewards.ravel()[::-1], transitions.transpose(1, 0, 2).reshape(18, 6)[::-1]
    return [
        lambda: build(lacking, barred, states="abcdef", actions="xyz", start=np.ones(6) / 6),
        lambda: build(ending, rewards * (np.arange(6) < 5)[:, None], terminal=[5]),
        lambda: build(
            [repeated, sparse.csc_array(transitions[0]), np.eye(6, dtype=int)], costs=rewards
        ),
        lambda: build(transitions, named_rewards={"a": by_branch, "cost": rewards[:, 0].tolist()}),
        lambda: build(transitions.astype(np.float32), [*map(sparse.csr_array, by_branch)]),
        lambda: build(
            dict(zip("xyz", transitions)), {"x": rewards[:, 0].astype(np.float32), "z": ["p"] * 6}
        ),
        lambda: build(lacking.tolist(), rewards.tolist()),
        lambda: em.MarkovChain(transitions[0].round(10), rewards=np.arange(6)),
        lambda: em.interop.from_pymdptoolbox(transitions, rewards, discount=0.9),
        lambda: em.interop.from_quantecon(barred, transitions.transpose(1, 0, 2), 0.9),
        lambda: em.interop.from_quantecon(*pairs, 0.9, *np.divmod(np.arange(18)[::-1], 3)),
    ]


@pytest.mark.parametrize("make", arrays_of_every_kind())
def test_arrays_mean_the_same_read_at_once_or_later(make):
    later, at_once = both_ways(make)
    assert (later.states, later.all_actions) == (at_once.states, at_once.all_actions)
    assert [*map(later.actions, later.states)] == [*map(at_once.actions, later.states)]
    assert later == at_once and later.terminal == at_once.terminal
    assert [n for n in later.notes if "round" not in n] == [
        n for n in at_once.notes if "round" not in n
    ]


@pytest.mark.parametrize(
    ("place", "value", "options"),
    [
        ((0, 1, 2), 0.9, {}),
        ((0, 1, 2), -1e-20, {}),
        ((2, 0, 0), np.nan, {}),
        ((slice(None), 4), 0, {}),
        ((), 1, {"terminal": [9]}),
        (slice(0), 1, {"terminal": [2]}),
        (slice(0), 1, {"rewards": np.full((6, 3), np.nan)}),
        (slice(0), 1, {"rewards": np.ones((3, 6))}),
    ],
)
def test_wrong_arrays_get_the_same_refusal(place, value, options):
    transitions = float_arrays(6)[0]
    transitions[place] = value

    def refusal():
        with pytest.raises(em.ExactMDPError) as caught:
            em.MDP.from_matrices(transitions, **options)
        return str(caught.value)

    later, at_once = both_ways(refusal)
    assert later == at_once


def test_repairs_are_one_warning_at_the_users_line_and_the_arrays_are_copied():
    transitions, rewards = float_arrays(40)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = em.MDP.from_matrices(transitions, rewards)
    assert [(str(w.message), w.filename) for w in caught] == [(model.notes[0], __file__)]
    expected = floating_policy_iteration(transitions, rewards, 0.5)[0]
    transitions[:], rewards[:] = 0, 0
    assert np.allclose(em.solve(model, em.Discounted(0.5)).values, expected, 0, 1e-13)


def test_short_values_of_a_large_model_are_shown_exactly():
    walk = em.MarkovChain(
        {s: {s - 1: "1/2", s + 1: "1/2"} for s in range(1, 3000)}, terminal=[0, 3000]
    )
    result = em.solve(walk, em.Reach([3000]))
    assert "1/3000" in str(result) and "~" not in str(result)
    assert result.values.decimals(4)[1] == Decimal("0.0003333") != sympy.S.Zero


def test_a_tie_that_breaks_only_at_a_late_term():
    length = 120
    moves = {"s": {"a": 0, "b": "end"}} | {
        i: {"go": i + 1 if i < length else "end"} for i in range(length + 1)
    }
    rewards = {i: (-1) ** i * math.comb(length, i) for i in range(length + 1)}
    best = em.solve(em.MDP(moves, rewards, terminal=["end"]), em.Blackwell())
    assert best.optimal_actions["s"] == ("a",)  # it earns γ (1 - γ)^120
    assert [best.laurent(length)[n]["s"] for n in (length - 1, length)] == [0, 1]


@pytest.mark.parametrize("given", [{"values": 0.79}, {"policy": "uniform"}])
def test_printing_a_verdict_on_a_gain_needs_no_exact_value(nothing_exact, given):
    verdict = em.check(em.MDP.from_matrices(*float_arrays(60)), em.Average(), **given)
    assert "~" in repr(verdict) and "Not optimal" in str(verdict)


def test_a_value_too_near_one_for_the_bounds_is_still_below_it():
    moves = {i: {i + 1: "1/10", "win": "9/10"} for i in range(1000)}
    result = em.solve(em.MarkovChain(moves, terminal=[1000, "win"]), em.Reach("win"))
    assert result.values.decimals(6)[0] == Decimal("0.999999") and "~1.0" not in str(result)


def test_values_are_pickled_unread(nothing_exact):
    best = em.solve(em.MDP.from_matrices(*float_arrays(60)), em.Discounted(0.9))
    for own in (best.values, best.q):
        assert pickle.loads(pickle.dumps(own)).decimals(9) == own.decimals(9)


def test_a_terminal_states_row_and_a_long_double_are_read_strictly():
    transitions = float_arrays(30)[0]
    transitions[:, 0] = np.eye(30)[0] * 0.9999999999
    with pytest.raises(em.ExactMDPError, match="sum to"):
        em.MDP.from_matrices(transitions, terminal=[0])
    tiny = np.full(60, np.finfo(np.longdouble).tiny)
    assert not em.check(em.MarkovChain(np.eye(60, dtype=int)), em.Discounted(0.9), values=tiny)
