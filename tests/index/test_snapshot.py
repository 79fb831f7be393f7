import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.index import snapshot
from lab.index.collection import Collection
from lab.records import Entry


def entries(rows):
    vector = np.ones(4, "<f4").tobytes()
    return [
        Entry(row, 1, row, f"note {row}", vector, "episodic", "Ann", "", "", 0.0, None, None, 0.0)
        for row in rows
    ]


def contents(collection):
    return {name: (a.shape, a.tobytes()) for name, a in collection.arrays().items()}


def filled(count):
    collection = Collection(4)
    collection.put(entries(range(1, count + 1)))
    return collection


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("index") / "whole"
    snapshot.save(path, filled(4), {"version": 7})
    return path


@given(st.data())
def test_no_changed_byte_is_read_as_another_index(saved, data):
    damaged = bytearray(saved.read_bytes())
    damaged[data.draw(st.integers(0, len(damaged) - 1))] ^= data.draw(st.integers(1, 255))
    path = saved.with_name("damaged")
    path.write_bytes(damaged)
    if loaded := snapshot.load(path):  # The byte was padding.
        assert (contents(loaded[0]), loaded[1]["version"]) == (contents(filled(4)), 7)


def test_a_loaded_index_grows_without_a_copy_while_it_has_room(saved):
    collection, _ = snapshot.load(saved)
    before = collection["traits"]
    collection.put(entries([5]))
    assert np.shares_memory(before, collection["traits"])
    collection.put(entries(range(6, 21)))
    assert contents(collection)["columns.traits"] == contents(filled(20))["columns.traits"]


def test_an_array_of_objects_is_not_read(tmp_path):
    with (tmp_path / "objects").open("wb") as file:
        np.save(file, np.array([{"format": 1}]))
    assert snapshot.load(tmp_path / "objects") is None
