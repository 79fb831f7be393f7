import json

import numpy as np
import pytest

from lab.errors import StoreError
from lab.mem0.mirror import write_flat_index
from lab.telemem import Memory
from tests.telemem.stores import only_id, stored

faiss = pytest.importorskip("faiss")


@pytest.fixture
def config(tmp_path):
    options = {"path": tmp_path, "collection_name": "c", "distance_strategy": "cosine"}
    return {"vector_store": {"provider": "faiss", "config": options}}


def mirrored(folder):
    docstore = json.loads((folder / "c.json").read_text(encoding="utf-8"))["docstore"]
    assert faiss.read_index(str(folder / "c.faiss")).ntotal == len(docstore)
    return [payload["data"] for payload in docstore.values()]


def test_faiss_and_json_agree_with_the_store_after_a_flush(config, tmp_path):
    with Memory(config) as memory:
        memory.delete(only_id(memory.add("gone", user_id="ann", infer=False)))
        memory.add("I row", user_id="ann", infer=False)
        key = only_id(memory.add("我养蜜蜂", user_id="ann", metadata={"n": 1}, infer=False))
        memory.flush()
        query = memory.engine.embed(["我养蜜蜂"])
    scores, rows = faiss.read_index(str(tmp_path / "c.faiss")).search(query, 1)
    saved = json.loads((tmp_path / "c.json").read_text(encoding="utf-8"))
    assert mirrored(tmp_path) == ["I row", "我养蜜蜂"]
    assert (saved["index_to_id"][str(rows[0, 0])], scores[0, 0]) == (key, pytest.approx(1, 1e-4))
    assert saved["docstore"][key].items() >= {"n": 1, "user_id": "ann"}.items()


def test_a_batch_or_dropping_the_store_writes_it_and_a_single_add_does_not(config, tmp_path):
    memory = Memory(config)
    memory.add_batch(["one"], infer=False)
    memory.add("two", user_id="ann", infer=False)
    assert mirrored(tmp_path) == ["one"]
    del memory
    assert mirrored(tmp_path) == ["one", "two"]


def test_a_current_mirror_is_left_alone_and_a_damaged_one_is_rebuilt(config, tmp_path):
    with Memory(config) as memory:
        memory.add("I row", user_id="ann", infer=False)
    written = (tmp_path / "c.json").stat().st_ino
    Memory(config).close()
    assert (tmp_path / "c.json").stat().st_ino == written
    (tmp_path / "c.json").write_text("{")
    (tmp_path / "c.faiss").unlink()
    with Memory(config) as memory:
        assert stored(memory) == ["I row"]
    assert mirrored(tmp_path) == ["I row"]


def test_the_originals_own_files_are_never_overwritten(config, tmp_path):
    (tmp_path / "c.json").write_text('{"docstore": {}}')
    with pytest.raises(StoreError, match="lab import"):
        Memory(config)
    assert [path.name for path in tmp_path.iterdir()] == ["c.json"]


@pytest.mark.parametrize("count", [0, 5])
@pytest.mark.parametrize("euclidean", [True, False])
def test_the_index_file_is_byte_for_byte_what_faiss_writes(tmp_path, count, euclidean):
    vectors = np.random.default_rng(0).random((count, 7), np.float32)
    index = (faiss.IndexFlatL2 if euclidean else faiss.IndexFlatIP)(7)
    index.add(vectors)
    write_flat_index(tmp_path / "ours", vectors, euclidean)
    assert (tmp_path / "ours").read_bytes() == faiss.serialize_index(index).tobytes()
