"""Hash tables on arrays, against Python's own."""

import random

import numpy as np
import pytest
from flint import fmpq

from exactmdp.algebra.scalars import variable
from exactmdp.arrays import indexing, key_sets, vectors
from exactmdp.arrays.key_sets import KeySet, from_integers, to_integers


@pytest.mark.parametrize("is_crowded", [False, True])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_a_key_set_is_a_set(monkeypatch, width, is_crowded):
    monkeypatch.setattr(key_sets, "_FEWEST_SLOTS", 2)
    if is_crowded:  # nearly every key then finds its slot taken
        monkeypatch.setattr(indexing, "spread", lambda words, size: words & 1)
    source, keys, known = np.random.default_rng(width), KeySet(width), set()
    for count in (0, 1, 5, 300, 2, 0, 4000, 50):
        batch = source.integers(-1, 3000 // 10**width, (count, width)) << 55
        numbers, before = keys.numbers(batch), keys.keys.copy()
        assert (numbers >= 0).tolist() == [key in known for key in to_integers(batch)]
        assert sorted(to_integers(keys.add(batch))) == sorted(set(to_integers(batch)) - known)
        known.update(to_integers(batch))
        assert len(keys) == len(known) and np.array_equal(keys.keys[: len(before)], before)
        assert np.array_equal(keys.keys[keys.numbers(batch)], batch)
        assert np.array_equal(from_integers(to_integers(batch), width), batch)


@pytest.mark.parametrize("different", [1, 30, 20_000])
def test_long_vectors_are_read_by_their_different_objects(different):
    source = random.Random(different)
    objects = [fmpq(source.randint(0, 2)) for _ in range(different)]
    items = source.choices(objects, k=40_000)
    values = vectors.vector(items)
    table, codes = vectors.distinct(values)
    assert [*map(id, table)] == [*dict.fromkeys(map(id, items))]
    assert all(table[code] is item for code, item in zip(codes, items))
    assert vectors.nonzero(values).tolist() == [*map(bool, items)]
    assert vectors.is_numeric(values)
    for place in (0, 12_345, -1):
        changed = values.copy()
        changed[place] = variable("x")
        assert vectors.has_parameters(changed) and not vectors.is_numeric(changed)
