import json

import pytest
from typer.testing import CliRunner

from lab.cli.store.opening import locate
from lab.cli.stores import commands
from lab.errors import InputError
from lab.telemem import Memory
from tests.telemem.stores import texts

WHEN = "2025-03-01T10:00:00-08:00"
DOCSTORE = {
    "1": {"data": "My code is QX41", "user_id": "ann", "created_at": WHEN, "hash": "x", "n": 1},
    "2": {"data": "My code is QX41", "user_id": "events", "created_at": WHEN},
    "3": {"data": "The gate code changes monthly", "user_id": "events", "created_at": WHEN},
}


def lab_import(*words):
    return CliRunner().invoke(commands, ["import", *map(str, words)], catch_exceptions=False).output


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    (folder / "mem0.json").write_text(json.dumps({"docstore": DOCSTORE, "index_to_id": {}}))
    (folder / "mem0.faiss").write_bytes(b"never read")
    return folder


def test_a_telemem_store_keeps_its_ids_and_times_and_is_copied_once(source):
    output = lab_import(source)
    assert "Imported 3 memories" in output and "1 of them are events that every user" in output
    with Memory() as memory:
        record = memory.get("1")
        assert (record["created_at"], record["metadata"]) == ("2025-03-01T18:00:00+00:00", {"n": 1})
        assert texts(memory.search("code", user_id="bo")) == ["The gate code changes monthly"]
        memory.delete("3")
    assert "Imported 0 memories" in lab_import(source / "mem0.json")


def test_our_own_mirror_is_a_copy_that_keeps_events_private(tmp_path, lab_home):
    with Memory() as memory:
        memory.add_batch([{"name": "Bo", "content": "I row"}, "I sail"], user_id=["Bo", "Cy"])
        original = [m.scope for m in memory.engine.select()]
    lab_import(lab_home / "telemem", "--to", tmp_path)
    with Memory({"vector_store": {"config": {"path": tmp_path}}}) as copy:
        assert [m.scope for m in copy.engine.select()] == original


def test_an_extremis_store_goes_to_its_own_importer(tmp_path):
    (tmp_path / "local.db").write_text("not SQLite")
    with pytest.raises(InputError, match="Extremis wrote"):
        lab_import(tmp_path)


def test_what_cannot_be_imported_is_named_and_nothing_is_made(source, lab_home):
    with pytest.raises(InputError, match="--to"):
        lab_import(source, "--to", source)
    (source / "mem0.json").write_text('{"docstore": {"1": {"da')
    with pytest.raises(InputError, match="not a whole FAISS docstore"):
        lab_import(source)
    (source / "mem0.json").rename(source / "mem0.pkl")
    with pytest.raises(InputError, match="never loads"):
        lab_import(source)
    with pytest.raises(InputError, match="does not exist"):
        lab_import(source / "nowhere")
    assert not list(lab_home.iterdir())


CHAT = "25/03/2024, 09:30 - Ann: My locker is 41\n" + "25/03/2024, 09:31 - Bo: ok\n" * 2


@pytest.mark.parametrize("api", ["telemem", "mem0", "extremis"])
def test_a_chat_export_is_imported_once_and_found(tmp_path, api):
    chat, store = tmp_path / "chat.txt", tmp_path / "store"
    chat.write_text(CHAT)
    words = ["--to", store, "--user", "ann"]
    assert "Imported 3 messages" in lab_import(chat, *words, "--api", api)
    assert "Imported 0 messages" in lab_import(chat, *words)
    later = tmp_path / "chat (1).txt"
    later.write_text(CHAT.replace("Bo:", "Bo Li:") + "26/03/2024, 08:00 - Bo Li: ok\n")
    assert "Imported 1 messages" in lab_import(later, *words)
    with locate(str(store), api, None, None).open_api() as memory:
        search = memory.recall if api == "extremis" else memory.search
        found = str(search("locker", user_id="ann"))
        assert "My locker is 41" in found and "'Bo'" in str(search("Bo ok", user_id="ann"))
        assert "locker" not in str(search("locker", user_id="eve"))


def test_a_json_export_needs_its_user_and_what_was_deleted_stays_so(tmp_path):
    chat = tmp_path / "dialogues.json"
    chat.write_text(json.dumps([{"conversations": [{"from": "human", "value": "I keep bees."}]}]))
    with pytest.raises(InputError, match="--user NAME"):
        lab_import(chat)
    assert "Imported 1 messages" in lab_import(chat, "--user", "ann")
    with Memory() as memory:
        memory.delete(memory.get_all(user_id="ann")["results"][0]["id"])
    assert "Imported 0 messages" in lab_import(chat, "--user", "ann")
    assert "Imported 1 messages" in lab_import(chat, "--user", "bo")
