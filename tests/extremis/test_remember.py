import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from lab.errors import InputError, ModelError
from lab.extremis import Extremis, MemoryLayer
from tests.extremis.support import WordEmbedder, contents, live


def test_it_works_with_no_arguments_under_lab_home(lab_home):
    with Extremis() as mem:
        assert mem.remember("I keep bees") is None
        assert contents(mem.recall("bees")) == ["I keep bees"]
    assert (lab_home / "extremis" / "local.db").is_file()


def test_using_it_loads_no_heavy_library():
    script = (
        "import sys; from lab.extremis import Extremis; mem = Extremis();"
        "mem.remember('I keep bees'); mem.recall('bees');"
        "print([m for m in ('pandas', 'openai', 'matplotlib', 'scipy') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_message_is_synced_to_the_days_log_and_stored_as_an_episode(mem, home, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    mem.remember("I keep bees", "assistant", "c1", {"topic": "hobby"})

    path = home / "log" / "default" / "2025-06-01.jsonl"
    assert path.stat().st_ino in synced
    line = json.loads(path.read_text())
    assert (line["content"], line["role"], line["conversation_id"]) == (
        "I keep bees",
        "assistant",
        "c1",
    )
    assert line["metadata"] == {"topic": "hobby"}
    (memory,) = mem.get_local_store().list_recent()
    assert (memory.layer, memory.score, memory.confidence) == (MemoryLayer.EPISODIC, 0, 0.5)
    assert memory.metadata == {"conversation_id": "c1", "role": "assistant", "topic": "hobby"}
    assert memory.embedding is None


def test_long_content_is_chunked_by_sentence_and_logged_whole(make):
    text = " ".join(f"Sentence number {n} is here." for n in range(6))
    mem = make(chunk_size=15)
    mem.remember(text)
    assert [len(chunk) for chunk in live(mem)] == [53] * 3
    assert " ".join(live(mem)) == mem.get_log().read_since(None)[0].content == text
    whole = make(chunk_size=0, namespace="whole")
    whole.remember(text * 20)
    assert live(whole) == [text * 20]


def test_a_blank_message_is_logged_and_makes_no_memory(mem):
    mem.remember("  ")
    assert (len(mem.get_log().read_since(None)), live(mem)) == (1, [])


def test_a_timestamp_dates_the_memory(mem):
    mem.remember("I adopted a cat", timestamp="2021-03-10")
    (memory,) = mem.get_local_store().list_recent()
    assert memory.validity_start == memory.created_at == datetime(2021, 3, 10, tzinfo=UTC)


def test_a_datetime_in_metadata_is_stored_and_the_callers_dict_is_untouched(make):
    metadata = {"due": datetime(2025, 1, 2, tzinfo=UTC)}
    make().remember("Pay the rent", metadata=metadata, user_id="ann")
    assert metadata == {"due": datetime(2025, 1, 2, tzinfo=UTC)}
    assert make().recall("rent")[0].memory.metadata["due"] == "2025-01-02T00:00:00+00:00"


@pytest.mark.parametrize(
    "arguments",
    [
        {"content": None},
        {"content": "x" * 1_000_001},
        {"content": "half \ud83d"},
        {"content": "ok", "metadata": {"set": {1}}},
        {"content": "ok", "metadata": {"half": "\ud83d"}},
        {"content": "ok", "timestamp": "last week"},
        {"content": "ok", "role": None},
    ],
    ids=range(7),
)
def test_bad_input_is_refused_before_it_is_logged(mem, arguments):
    with pytest.raises(InputError):
        mem.remember(**arguments)
    assert mem.get_log().read_since(None) == []


def test_an_embedders_failure_is_raised_the_turn_is_kept_and_a_retry_stores_it_once(make):
    facts = ["Ann keeps bees", "Bo rows", "Cy bakes"]
    embedder = WordEmbedder(failing=["Bo rows"])
    mem = make(embedder=embedder)
    mem.remember(facts[0])
    with pytest.raises(ModelError, match="service is down"):
        mem.remember(facts[1])
    assert [entry.content for entry in mem.get_log().read_since(None)] == facts[:2]
    embedder.failing.clear()
    mem.remember(facts[1])
    mem.remember(facts[2])
    assert live(mem) == facts


def writer(home, name, count):
    script = (
        "import sys; from lab.extremis import Config, Extremis;"
        "mem = Extremis(Config(extremis_home=sys.argv[1]))\n"
        f"for n in range({count}): mem.remember(text := f'{name} {{n}}'); print(text, flush=True)"
    )
    return subprocess.Popen([sys.executable, "-c", script, home], stdout=subprocess.PIPE, text=True)


def test_processes_and_threads_lose_nothing_and_see_each_other(mem, home):
    processes = [writer(home, name, 15) for name in ("otter", "heron")]
    written = [process.stdout.readline().strip() for process in processes]
    mine = [f"thread {n}" for n in range(32)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(mem.remember, mine))
    written += [line for process in processes for line in process.communicate()[0].splitlines()]
    assert len(written) == 30
    assert sorted(live(mem)) == sorted(written + mine)
    assert sorted(entry.content for entry in mem.get_log().read_since(None)) == sorted(live(mem))
    assert contents(mem.recall("heron 14", limit=1)) == ["heron 14"]


@pytest.mark.slow
def test_twenty_kills_lose_no_acknowledged_write(make, home):
    acknowledged = set()
    for kill in range(20):
        with writer(home, f"round{kill}", 10_000) as process:
            acknowledged.update(process.stdout.readline().strip() for _ in range(1 + kill % 7))
            process.kill()
            acknowledged.update(line.strip() for line in process.stdout if line.endswith("\n"))
        mem = make()
        assert acknowledged <= set(mem.frame()["text"])
        assert acknowledged <= {entry.content for entry in mem.get_log().read_since(None)}
