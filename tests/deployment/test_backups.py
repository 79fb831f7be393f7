import json
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from lab.cli.stores import commands
from lab.engine import Engine, backup, restore_backup, views
from lab.errors import InputError, StoreError
from lab.records import Memory, Scope
from tests.deployment.apis import extremis_in, telemem_in
from tests.deployment.test_forks import assert_succeeds, forked
from tests.engine.support import WORDS, files_holding, texts

ANN, BO = Scope(user="ann"), Scope(user="bo")


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(views, "SAVE_FROM", 1)
    with Engine(tmp_path / "live" / "s.db", encoder=WORDS) as engine:
        engine.add([Memory(f"note {n}", id=str(n), scope=ANN) for n in range(20)])
    return tmp_path / "live" / "s.db"


def change_and_search(engine):
    engine.delete("3")
    engine.update("4", text="zebra secret")
    assert texts(engine.search("zebra", ANN, ranker="bm25")) == ["zebra secret"]


def assert_as_backed_up(engine):
    for _ in range(4):  # The count of writes passes that of the index.
        engine.add([Memory("goats", scope=BO)])
    assert engine.search("zebra", ANN, ranker="bm25") == []
    assert len(engine.search("note", ANN, ranker="bm25", limit=99)) == 20


def test_s20_a_newer_saved_index_is_not_used_for_an_older_file(store, tmp_path):
    shutil.copy(store, tmp_path / "copy")
    with Engine(store, encoder=WORDS) as engine:
        change_and_search(engine)
    shutil.copy(tmp_path / "copy", store)
    with Engine(store, encoder=WORDS) as engine:
        assert_as_backed_up(engine)


def test_an_erasure_also_removes_indexes_of_a_history_that_was_undone(store, tmp_path):
    shutil.copy(store, tmp_path / "copy")
    with Engine(store, encoder=WORDS) as engine:
        engine.add([Memory("secret", scope=BO)])
        engine.search("secret", BO)
    shutil.copy(tmp_path / "copy", store)
    with Engine(store, encoder=WORDS) as engine:
        engine.erase(BO)
    assert files_holding(store.parent, "secret") == []


def test_s20_a_store_is_backed_up_and_restored_while_it_is_open(store, tmp_path):
    arguments = ["backup", str(store), str(tmp_path / "copy")]
    with Engine(store, encoder=WORDS) as engine:
        engine.add([Memory("only in the log so far", scope=BO)])
        assert CliRunner().invoke(commands, arguments).exit_code == 0
        change_and_search(engine)
        assert CliRunner().invoke(commands, [*arguments, "--restore"]).exit_code == 0
        assert texts(engine.select(BO)) == ["only in the log so far"]
        assert_as_backed_up(engine)
    assert files_holding(tmp_path, "secret") == []


def test_the_json_mirror_follows_a_restored_store(tmp_path):
    with telemem_in(tmp_path / "live") as memory:
        backup(memory.path, tmp_path / "copy")
        for text in ("undone", "kept"):
            restore_backup(tmp_path / "copy", memory.path)
            memory.add(text, user_id="ann")
            memory.flush()
        saved = json.loads(memory.path.with_suffix(".json").read_text())
    assert [record["data"] for record in saved["docstore"].values()] == ["kept"]


def test_a_backup_of_the_first_release_is_restored(store, tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "store/released/format-1.zip") as released:
        old = released.extract(next(n for n in released.namelist() if n.endswith(".db")), tmp_path)
    restore_backup(old, store)
    with Engine(store) as restored, Engine(old) as opened:
        assert restored.select(retired=True) == opened.select(retired=True) != []


def test_nothing_is_overwritten_by_mistake(store, tmp_path):
    with pytest.raises(InputError, match="exists already"):
        backup(store, store)
    backup(store, tmp_path / "cut")
    os.truncate(tmp_path / "cut", 50_000)
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("not a store " * 99)
    with closing(sqlite3.connect(tmp_path / "foreign")) as db:
        db.execute("CREATE TABLE theirs (x)")
    for name in ("cut", "empty", "text", "foreign"):
        with pytest.raises(StoreError, match=r"no usable backup|another program's"):
            restore_backup(tmp_path / name, store)
    with pytest.raises(StoreError, match="move it away"):
        restore_backup(store, tmp_path / "text")
    with Engine(store, encoder=WORDS) as engine:
        assert len(engine.select()) == 20


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize("opening", [telemem_in, extremis_in, lambda f: Engine(f / "s.db")])
def test_s24_a_read_only_folder_gives_a_clear_error(tmp_path, opening, exists):
    opening(tmp_path / ("store" if exists else "another")).close()
    for path in (tmp_path, *tmp_path.rglob("*")):
        path.chmod(0o555)

    def work():
        if os.getuid() == 0:  # Nothing is read-only for root.
            os.chroot(tmp_path)
            os.setuid(65_534)
        with pytest.raises(StoreError, match=r"Cannot write in the folder .*store.*writable"):
            opening(Path("/store") if os.getuid() == 65_534 else tmp_path / "store")

    assert_succeeds(forked(work))
