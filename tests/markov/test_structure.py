from itertools import chain, combinations

import networkx as nx
import pytest
import sympy
from hypothesis import given
from oracles import enumeration as oracle
from oracles.generators import UNIT, at_point, p, parametric_tables, random_table, tables
from sympy import Matrix, Rational, eye, oo

import exactmdp as em
from exactmdp.markov import unichain


def graph_of(table, policy):
    return nx.DiGraph([(s, t) for s in table for t in table[s][policy[s]][1]])


def recurrent_classes(table, policy):
    return {frozenset(c) for c in nx.attracting_components(graph_of(table, policy))}


def is_end_component(table, states):
    rows = [(s, row) for s in states for _, row in table[s].values() if set(row) <= states]
    graph = nx.DiGraph([(s, t) for s, row in rows for t in row])
    return {s for s, _ in rows} == states and nx.is_strongly_connected(graph)


@given(tables(rows=[[1], *[[Rational(1, 2)] * 2] * 3], most=5))
def test_classification_equals_enumeration(table):
    found, every = em.classify(oracle.build(table)), oracle.policies(table)
    whole = nx.compose_all(graph_of(table, policy) for policy in every)
    assert found.communicating == nx.is_strongly_connected(whole)
    assert found.unichain == all(len(recurrent_classes(table, x)) == 1 for x in every)
    assert found.ergodic == all(nx.is_strongly_connected(graph_of(table, x)) for x in every)
    subsets = map(set, chain.from_iterable(combinations(table, k + 1) for k in table))
    components = [states for states in subsets if is_end_component(table, states)]
    maximal = [c for c in components if not any(c < other for other in components)]
    assert sorted(map(sorted, found.end_components)) == sorted(map(sorted, maximal))
    assert found.weakly_communicating == (len(maximal) == 1)

    witnesses = found.witnesses
    names = ("communicating", "weakly_communicating", "unichain", "ergodic")
    assert set(witnesses) == {name for name in names if not getattr(found, name)}
    if not found.communicating:
        assert not nx.has_path(whole, *witnesses["communicating"].pair)
    if not found.ergodic:
        assert not nx.has_path(
            graph_of(table, witnesses["ergodic"].policy), *witnesses["ergodic"].pair
        )
    if not found.unichain:
        classes = recurrent_classes(table, witnesses["unichain"].policy)
        assert len(classes) > 1 and classes == set(map(frozenset, witnesses["unichain"].classes))


def test_the_unichain_search_finds_hidden_classes_and_admits_defeat():
    table = random_table(24, actions=3, successors=3, seed=3)
    for s in table:
        row = dict.fromkeys([(s + 2) % 24, (s + 6) % 24, (s + 10) % 24], Rational(1, 3))
        table[s][s % 3] = 0, row
    model = oracle.build(table)
    assert len(recurrent_classes(table, em.classify(model).witnesses["unichain"].policy)) == 2
    undecided = em.classify(model, budget=1)
    assert undecided.unichain is None and "undecided" in str(undecided)


@pytest.mark.parametrize("seed", range(12))
def test_sets_tested_together_get_the_answers_of_single_tests(seed, monkeypatch):
    table = random_table(36, actions=3, successors=3, seed=seed)
    model, answers = oracle.build(table), []
    for tests_for_one_more in (1, 10**9):
        monkeypatch.setattr(unichain, "_TESTS_FOR_ONE_MORE", tests_for_one_more)
        answers.append((found := em.classify(model)).unichain)
        assert (
            found.unichain or len(recurrent_classes(table, found.witnesses["unichain"].policy)) > 1
        )
    assert answers[0] == answers[1]


@given(tables())
def test_the_diameter_equals_enumeration(table):
    times = {
        (s, t): time
        for t in table
        for s, time in enumerate(oracle.optimum(table, em.TimeTo([t]), "min"))
    }
    found = em.classify(oracle.build(table))
    assert oracle.plain(found.diameter) == max(times.values()) == times[found.diameter_pair]


def test_bounds_do_not_hide_the_worst_target():
    model = oracle.build(random_table(40, seed=2))
    times = [max(em.solve(model, em.TimeTo([t])).values.values()) for t in model.states]
    assert em.diameter(model) == max(times) < oo


@given(parametric_tables(most=4))
def test_chain_matrices_meet_their_definitions(table):
    policy, point, size = dict.fromkeys(table, "a"), {p: Rational(2, 7)}, len(table)
    symbolic = oracle.build(table, assume=UNIT).chain(policy)
    numeric = at_point(table, point)
    rows, _ = oracle.chain(numeric, policy)
    P = Matrix(rows)
    limit = Matrix([oracle.laurent(rows, [int(s == t) for s in table], 1)[0] for t in table]).T
    assert symbolic.transition_matrix().subs(point) == P
    assert symbolic.n_step_matrix(5).subs(point) == P**5
    assert symbolic.limiting_matrix().subs(point) == limit
    assert symbolic.fundamental_matrix().subs(point) == (eye(size) - P + limit).inv()
    assert symbolic.deviation_matrix().subs(point) == (eye(size) - P + limit).inv() - limit

    classes, transient = symbolic.recurrent_classes(), list(symbolic.transient_states())
    assert set(map(frozenset, classes)) == recurrent_classes(numeric, policy)
    graph = graph_of(numeric, policy)
    assert set(map(frozenset, symbolic.communicating_classes())) == set(
        map(frozenset, nx.strongly_connected_components(graph))
    )
    for members, weights, odds in zip(
        classes, symbolic.stationary(), symbolic.absorption_probabilities()
    ):
        assert [weights[s].subs(point) for s in table] == list(limit[members[0], :])
        assert [odds[s].subs(point) for s in table] == [sum(limit[s, list(members)]) for s in table]
    visits, passage = (
        symbolic.expected_visits().subs(point),
        symbolic.mean_passage_times().subs(point),
    )
    if transient:
        assert visits[transient, transient] == (eye(len(transient)) - P[transient, transient]).inv()
    for t in table:
        assert [oracle.plain(x) for x in passage[:, t]] == oracle.stopped(rows, [1] * size, [t])[1]
        assert symbolic.mean_return_times()[t].subs(point) == (
            1 / limit[t, t] if limit[t, t] else oo
        )
        assert all((visits[s, t] == oo) == bool(limit[s, t]) for s in table)
        returns = [n for n in range(1, 13) if (P**n)[t, t]]
        assert symbolic.periods()[t] == (sympy.gcd(returns) if returns else None)


def test_only_a_hopeless_search_is_given_up_early(monkeypatch):
    tests, together = [], unichain._are_avoidable
    monkeypatch.setattr(
        unichain, "_are_avoidable", lambda *own: tests.append(len(own[1])) or together(*own)
    )
    assert em.classify(oracle.build(random_table(400, actions=4, successors=3))).unichain is None
    assert sum(tests) < 2000
    tests.clear()
    assert (
        em.classify(oracle.build(random_table(150, actions=4, successors=2, seed=15))).unichain
        is False
    )
    assert sum(tests) > 2000
