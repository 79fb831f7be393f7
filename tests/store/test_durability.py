import random
import resource
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from lab.engine import Engine
from lab.errors import StoreError
from lab.records import Memory
from tests.engine.support import WORDS


def writer(path, name, count, **options):
    command = [sys.executable, "-m", "tests.store.writer", str(path), name, str(count)]
    root = Path(__file__).parents[2]
    return subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True, **options)


def assert_whole(path, acknowledged):
    with Engine(path, encoder=WORDS) as engine:
        stored = {memory.id: memory for memory in engine.select(retired=True)}
        assert set(acknowledged) <= stored.keys()
        live = {key for key, memory in stored.items() if not memory.valid_until}
        assert {h.memory.id for h in engine.search("note", ranker="bm25", limit=10**6)} == live
        # A memory is retired exactly if its successor is stored: no change is half made.
        assert stored.keys() - live == {p for memory in stored.values() for p in memory.replaces}
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_no_kill_loses_an_acknowledged_write(tmp_path):
    rng, acknowledged = random.Random(0), []
    for round_ in range(10):
        process = writer(tmp_path / "s.db", f"w{round_}", 10**6)
        first = process.stdout.readline()
        time.sleep(rng.uniform(0, 0.05))
        process.kill()
        lines = [first, *process.stdout]
        process.communicate()
        assert first
        acknowledged += [line.strip() for line in lines if line.endswith("\n")]
        assert_whole(tmp_path / "s.db", acknowledged)


def test_four_processes_start_a_store_and_write_to_it(tmp_path):
    processes = [writer(tmp_path / "s.db", f"w{n}", 60) for n in range(4)]
    acknowledged = [line for process in processes for line in process.communicate()[0].split()]
    assert len(acknowledged) == 240
    assert_whole(tmp_path / "s.db", acknowledged)


def test_eight_threads_share_an_engine(tmp_path):
    with Engine(tmp_path / "s.db", encoder=WORDS) as engine:

        def write_then_find(n):
            (memory,) = engine.add([Memory(f"note word{n}")])
            return engine.search(f"word{n}", ranker="bm25")[0].memory == memory

        with ThreadPoolExecutor(8) as pool:
            assert all(pool.map(write_then_find, range(120)))
        assert len(engine.select()) == 120


def test_a_file_that_cannot_grow_gives_an_error_and_a_whole_store(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    process = writer(tmp_path / "s.db", "w", 10**4, stderr=subprocess.PIPE, preexec_fn=cap)
    written, error = process.communicate()
    assert written
    assert "disk has room" in error
    assert_whole(tmp_path / "s.db", written.split())


def test_writing_goes_on_once_a_full_store_has_room(tmp_path):
    with Engine(tmp_path / "s.db", encoder=WORDS) as engine:
        engine.add([Memory("first note")])
        with engine.transaction() as db:
            db.execute("PRAGMA max_page_count=1")
        with pytest.raises(StoreError, match="full"):
            engine.add([Memory("long note " * 5000)])
        assert len(engine.search("note")) == 1
        db.execute("PRAGMA max_page_count=100000")
        engine.add([Memory("second note")])
        assert len(engine.search("note")) == 2
