import csv
import io
import json
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

import lab
from lab import extremis, mem0, telemem
from lab.cli.store import commands
from lab.engine import backup
from lab.errors import InputError, LabError
from lab.records import Change
from tests.engine.support import WORDS, files_holding
from tests.scripted_server import ScriptedServer

HOSTILE = '=HYPERLINK("x") \x1b[2J\x1b]0;title\x07\u202e\r\nHistory'


def store(*words, reply=None):
    words = ["store", *map(str, words)]
    return CliRunner().invoke(commands, words, input=reply, catch_exceptions=False).stdout


def rows(*words):
    return list(csv.DictReader(io.StringIO(store(*words, "--csv"), newline="")))


def texts(*words):
    return [row["text"] for row in rows(*words)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fill(api, **said):
    if api == "extremis":
        with extremis.Extremis() as memory:
            for user, text in said.items():
                memory.remember(text, user_id=user)
    else:
        with {"mem0": mem0, "telemem": telemem}[api].Memory() as memory:
            for user, text in said.items():
                memory.add(text, user_id=user)


@pytest.fixture(params=["mem0", "telemem", "extremis"])
def api(request):
    fill(request.param, ann="My locker code is QX41", bo="I keep bees", cy="My dog is Rex")
    return request.param


def test_looking_finds_the_memories_and_changes_no_file(api, lab_home, tmp_path):
    before = contents(lab_home)
    assert texts("list", api) == ["My dog is Rex", "I keep bees", "My locker code is QX41"]
    assert texts("list", lab_home / api, "-k", 1, "--offset", 1) == ["I keep bees"]
    (best, *_) = rows("search", api, "Which insects?")
    assert (best["user_id"], best["text"]) == ("bo", "I keep bees")
    assert texts("search", api, "bees", "--user", "cy", "-p", "bm25") == []
    assert "ADD  I keep bees" in store("show", api, best["id"])
    store("export", api, tmp_path / "out")
    file = lab_home / api / ("local.db" if api == "extremis" else "mem0.sqlite")
    assert lab.load(tmp_path / "out").turns.equals(lab.load(file).turns)
    assert contents(lab_home) == before


def test_erased_text_is_in_no_file(api, lab_home):
    assert len(files_holding(lab_home, "QX41")) == 2
    (row,) = rows("list", api, "--user", "ann")
    store("erase", api, row["id"], reply="n\n")
    assert texts("list", api, "--user", "ann") == [row["text"]]
    store("erase", lab_home / api, row["id"], reply="y\n")
    assert store("erase", api, "--user", "bo", "--yes").startswith("Erased 1 memory,")
    assert files_holding(lab_home, "QX41") == files_holding(lab_home, "bees") == []
    assert texts("list", api) == ["My dog is Rex"] and len(files_holding(lab_home, "Rex")) == 2


def test_erasing_a_character_reaches_the_events_that_listed_them(lab_home):
    with telemem.Memory(encoder=WORDS) as memory:
        memory.add_batch([{"name": "Bo", "content": "I row at QX41"}], user_id=["Bo", "Cy"])
    store("erase", lab_home / "telemem", "--user", "Bo", "--yes")
    assert files_holding(lab_home, "QX41") == []


def test_an_erasure_that_would_miss_a_file_or_cross_tenants_is_refused(tmp_path, monkeypatch):
    for namespace in ("north", "south"):
        config = extremis.Config(
            extremis_home=tmp_path / "home", log_dir=tmp_path / "logs", namespace=namespace
        )
        with extremis.Extremis(config, embedder=WORDS) as memory:
            memory.remember(f"secret of the {namespace}", user_id="ann")
    erase = ("erase", tmp_path / "home", "--user", "ann", "--yes")
    with pytest.raises(InputError, match="log holds the text too"):
        store(*erase)
    monkeypatch.setenv("EXTREMIS_LOG_DIR", str(tmp_path / "logs"))
    with pytest.raises(InputError, match="spans the namespaces"):
        store(*erase)
    store(*erase, "--namespace", "north")
    assert files_holding(tmp_path, "of the north") == []
    assert len(files_holding(tmp_path, "of the south")) == 2


def test_a_backup_is_read_as_it_is_and_erased_only_when_told_how(lab_home, tmp_path):
    fill("mem0", ann="My locker code is QX41")
    backup(lab_home / "mem0" / "mem0.sqlite", copy := tmp_path / "monday.sqlite")
    (tmp_path / "monday.json").write_text("Someone's own file")
    before = contents(tmp_path)
    assert texts("search", copy, "locker") == ["My locker code is QX41"]
    with pytest.raises(InputError, match="which API"):
        store("erase", copy, "--user", "ann", "--yes")
    assert contents(tmp_path) == before
    store("erase", copy, "--user", "ann", "--yes", "--api", "engine")
    assert files_holding(tmp_path, "QX41") == [] and files_holding(tmp_path, "own file")


def test_a_store_of_the_first_release_is_not_upgraded_by_a_look(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "store/released/format-1.zip") as archive:
        archive.extractall(tmp_path)
    before = contents(tmp_path)
    assert "Ann works at Acme." in texts("list", tmp_path / "telemem", "--retired")
    assert "Borealis" in texts("search", tmp_path / "telemem", "Where does Ann work?")[0]
    assert len(lab.load(tmp_path / "telemem" / "mem0.sqlite").turns)
    assert contents(tmp_path) == before


def test_show_leads_to_sources_and_restore_undoes_a_retirement():
    with mem0.Memory(
        encoder=WORDS, pipeline=lab.Ingest() >> lab.Window(size=2) >> lab.BM25()
    ) as memory:
        window = memory.add(["Tea?", "At four."], user_id="ann")["results"][-1]["id"]
        memory.engine.apply([Change("forget", (window,), reason="never used")])
    shown = store("show", "mem0", window)
    assert "state       retired" in shown and "never used" in shown
    assert "At four." in shown.partition("Made from")[2].partition("History")[0]
    assert window not in store("list", "mem0")
    assert store("restore", "mem0", window) == "Restored.\n"
    assert window in store("list", "mem0") and "RESTORE" in store("show", "mem0", window)


def test_text_stays_text_in_a_terminal_and_a_spreadsheet(tmp_path):
    with mem0.Memory(encoder=WORDS) as memory:
        message = {"name": "@\x1b[31m", "content": HOSTILE}
        key = memory.add(message, user_id="+\x1b[1m", metadata={"k": HOSTILE})["results"][0]["id"]
    for shown in (store("list", "mem0"), store("show", "mem0", key)):
        assert "HYPERLINK" in shown and shown.replace("\n", "").isprintable()
    assert shown.splitlines().count("History") == 1
    (row,) = rows("list", "mem0")
    assert {row[name][0] for name in ("text", "speaker", "user_id")} == {"'"}
    store("export", "mem0", file := tmp_path / "said.csv")
    assert "\"'=HYPERLINK" in file.read_text(encoding="utf-8")
    assert lab.load(file).turns["text"].tolist() == [HOSTILE.replace("\r", "")]
    with pytest.raises(InputError, match="exists already"):
        store("export", "mem0", file)


def test_a_query_goes_only_to_an_endpoint_that_the_config_names(tmp_path, monkeypatch):
    with ScriptedServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        config = {
            "embedder": {"provider": "ollama", "config": {"ollama_base_url": server.url}},
            "vector_store": {"config": {"path": str(tmp_path), "collection_name": "chats"}},
        }
        (file := tmp_path / "config.json").write_text(json.dumps(config))
        with mem0.Memory(config) as memory:
            memory.add("I row at QX41", user_id="ann")
        server.requests.clear()
        assert texts("list", tmp_path) == ["I row at QX41"]
        with pytest.raises(InputError, match="--config, or --encoder"):
            store("search", tmp_path, "row")
        assert server.requests == []
        assert texts("search", "mem0", "row", "--config", file) == ["I row at QX41"]
    store("erase", tmp_path, "--user", "ann", "--yes")
    assert files_holding(tmp_path, "QX41") == []


@pytest.mark.parametrize("action", [["list"], ["show", "1"], ["restore", "1"], ["erase", "1"]])
def test_what_is_no_store_is_refused_and_nothing_is_made(action, tmp_path, lab_home):
    (tmp_path / "empty.db").touch()
    (tmp_path / "notes.txt").write_text("These are not the memories of anyone at all.")
    before = contents(tmp_path)
    places = ["mem0", "extremis", tmp_path, tmp_path / "typo", *before]
    for place, told in [(p, told) for p in places for told in ([], ["--api", "mem0"])]:
        with pytest.raises(LabError):
            store(action[0], place, *action[1:], *told)
    assert contents(tmp_path) == before and len(list(tmp_path.iterdir())) == 2
    assert not list(lab_home.iterdir())


@pytest.mark.parametrize("words", [[], ["--user", ""], ["--namespace", "default"], ["unknown"]])
def test_an_erasure_that_names_nothing_erases_nothing(words):
    fill("mem0", ann="I row")
    with pytest.raises(InputError):
        store("erase", "mem0", "--yes", *words)
    assert texts("list", "mem0") == ["I row"]
