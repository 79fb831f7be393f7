import sys

import numpy as np
import pytest

from lab.index import neighbours, vectors
from lab.mem0 import Memory
from lab.models.encoding import unit_rows


def clustered(count, size=48):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40, size))[rng.integers(40, size=count)] + rng.normal(
        size=(count, size)
    )
    return unit_rows(rows, count, "test")


@pytest.mark.parametrize("share", [1, 0.6, 0.01])
@pytest.mark.parametrize("exact_up_to", [10**6, 1000])
def test_search_agrees_with_a_plain_scan(monkeypatch, exact_up_to, share):
    monkeypatch.setattr(vectors, "EXACT_UP_TO", exact_up_to)
    rows, index = clustered(5000), vectors.VectorIndex(48)
    for start in range(0, 5000, 250):
        index.put(np.arange(start, start + 250), rows[start : start + 250])
    rows[7] = -rows[7]
    index.put(np.array([7]), rows[7:8])
    restored = vectors.VectorIndex(48)
    restored.restore(index.arrays())
    mask = np.random.default_rng(1).random(5000) < share
    mask[[7, 4999]] = True
    for query in rows[[7, 100, 2000, 4999]]:
        scores = np.where(mask, rows @ query, -9)
        found = restored.search(query, 10, mask)[0]
        assert scores[found] == pytest.approx(np.sort(scores)[::-1][:10], abs=1e-3)


@pytest.mark.parametrize("exact_up_to", [10**6, 100])
def test_neighbours_find_twins_and_never_themselves(monkeypatch, exact_up_to):
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", exact_up_to)
    rows, _ = neighbours.neighbours(np.tile(clustered(2000), (2, 1)), 2, 0.99)
    assert rows[:, 0].tolist() == [*range(2000, 4000), *range(2000)]
    assert (rows[:, 1] == -1).all()


def test_macos_needs_no_faiss_even_for_an_index_saved_elsewhere(monkeypatch):
    monkeypatch.setattr(vectors, "EXACT_UP_TO", 2)
    rows, saved, restored = clustered(1000), vectors.VectorIndex(48), vectors.VectorIndex(48)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(vectors, "EXACT_UP_TO", 100)
        saved.put(np.arange(1000), rows)
    arrays = saved.arrays()
    monkeypatch.setattr(vectors, "USES_FAISS", False)
    monkeypatch.setitem(sys.modules, "faiss", None)
    restored.restore(arrays)
    assert restored.search(rows[7], 1, np.ones(1000, bool))[0].tolist() == [7]
    with Memory() as memory:
        for text in ("I keep bees.", "It rains.", "I row."):
            memory.add(text, user_id="Ann")
        assert "bees" in memory.search("bees", user_id="Ann")["results"][0]["memory"]
    assert memory.path.with_suffix(".faiss").exists()
