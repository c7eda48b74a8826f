"""Models from a map and from rules, and results as a grid."""

import pytest
import sympy

import exactmdp as em

WORLD = [". . . +1", ". # . -1", "S . . ."]


def test_a_map_in_python_and_in_a_file_are_the_books_world():
    built = em.MDP.from_grid(WORLD, slip="1/5", step_reward="-1/25", coordinates="xy")
    for model in built, em.load("examples/world_4x3.yaml"):
        best = em.solve(model, em.Total())
        assert best.start_value == sympy.Rational(4119, 5840)
        assert "↑ ~0.7053  ← ~0.6553" in str(best.grid())
    assert em.solve(built, em.Total()).grid().states[1] == [(1, 2), None, (3, 2), (4, 2)]


def test_frozen_lake_by_its_letters():
    legend = {"F": ".", "H": 0, "G": 1}
    lake = em.MDP.from_grid("SFFF\nFHFH\nFFFH\nHFFG", slip="2/3", legend=legend)
    assert em.solve(lake, em.Total()).start_value == sympy.Rational(14, 17)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (["S.", "."], {}, "1, 2 cells"),
        (["SX"], {}, "has 'X'"),
        (["S1"], {"legend": {"G": 1}}, "not on the map"),
        (["S1"], {"slip": 20}, "between 0 and 1"),
        ([], {}, "no cells"),
    ],
)
def test_a_bad_map(rows, options, message):
    with pytest.raises(em.ExactMDPError, match=message):
        em.MDP.from_grid(rows, **options)


@pytest.mark.parametrize("ending", ["png", "pdf"])
@pytest.mark.parametrize("kind", ["grid", "values", "graph"])
def test_pictures(command, tmp_path, kind, ending):
    pytest.importorskip("pygraphviz")
    command(
        f"draw examples/world_4x3.yaml --total --kind {kind} -o", path := tmp_path / f"x.{ending}"
    )
    assert path.read_bytes()[1:4] == ending.upper().encode()


def test_rules_build_what_can_be_reached():
    def outcomes(purse, stake):
        return [
            (purse + stake, "2/5", int(purse + stake == 4)),
            (purse - stake, "3/5", 0),
            (9, 0, 0),
        ]

    model = em.MDP.from_function(1, lambda purse: range(1, min(purse, 4 - purse) + 1), outcomes)
    assert set(model.states) == set(range(5))
    assert em.solve(model, em.Total()).start_value == sympy.Rational(4, 25)
    with pytest.raises(em.TooLargeError, match="max_states"):
        em.MDP.from_function(0, lambda _: ["on"], lambda n, _: [(n + 1, 1, 0)], max_states=50)
