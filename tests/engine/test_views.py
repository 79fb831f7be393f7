import shutil

import pytest

from lab.engine import Engine, views
from lab.index import traits
from lab.records import Memory, Scope
from tests.engine.support import WORDS, texts


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """A store whose index has been saved, and what it answered."""
    monkeypatch.setattr(views, "SAVE_FROM", 10)
    with Engine(tmp_path / "s.db", encoder=WORDS) as engine:
        engine.add([Memory(f"Ann: note {n} on topic {n % 5}") for n in range(40)])
        return engine.search("Ann's topic 3")


def reopened(tmp_path):
    return Engine(tmp_path / "s.db", encoder=WORDS)


def test_a_saved_index_is_used_without_reading_the_texts(saved, tmp_path, monkeypatch):
    monkeypatch.delattr(traits, "read")
    with reopened(tmp_path) as engine:
        assert engine.search("Ann's topic 3") == saved


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-3000] + bytes(byte ^ 1 for byte in data[-3000:-2000]) + data[-2000:],
        lambda data: data[:400] + b"\xff" * 200 + data[600:],
    ],
)
def test_a_damaged_index_is_rebuilt(saved, tmp_path, damage):
    (file,) = (tmp_path / "s.db.index").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    with reopened(tmp_path) as engine:
        assert engine.search("Ann's topic 3") == saved


def test_a_saved_index_catches_up_on_later_writes(saved, tmp_path):
    with reopened(tmp_path) as engine:
        engine.delete(saved[0].memory.id)
        engine.update(saved[1].memory.id, text="zebra")
    with reopened(tmp_path) as engine:
        assert texts(engine.search("zebra", ranker="bm25")) == ["zebra"]
        assert len(engine.search("topic", ranker="bm25", limit=99)) == 38


def test_an_index_is_not_trusted_after_a_backup_is_restored(saved, tmp_path):
    shutil.copy(tmp_path / "s.db", tmp_path / "backup")
    with reopened(tmp_path) as engine:
        engine.add([Memory("lost")] * 20)
        engine.search("lost")
    shutil.copy(tmp_path / "backup", tmp_path / "s.db")
    with reopened(tmp_path) as engine:
        engine.add([Memory("zebra")] * 20)
        assert len(engine.search("zebra", ranker="bm25", limit=99)) == 20


def test_two_engines_see_each_others_writes_and_erasures(tmp_path):
    ann = Scope(user="ann")
    with reopened(tmp_path) as one, reopened(tmp_path) as other:
        assert other.search("bees", ann) == []
        first, _ = one.add([Memory("bees", scope=ann), Memory("wasps", scope=ann)])
        assert len(other.search("bees", ann)) == 2
        one.erase(ann, [first.id])
        assert texts(other.search("bees", ann)) == ["wasps"]
        one.erase(ann)
        one.add([Memory("ants", scope=ann)])
        assert texts(other.search("bees", ann)) == ["ants"]
