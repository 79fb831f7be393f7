"""Ctrl-C at each point where Python can deliver it: on entering a function, and after a C call."""

import os
import signal
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lab.engine import Engine, views
from lab.filters import parse_filter
from lab.locks import file_lock, interrupt_safe, thread_lock
from lab.records import Memory, Scope
from lab.store import database
from tests.deployment.worker import assert_ranks_as_rebuilt
from tests.engine.support import WORDS, files_holding, texts

ANN = Scope(user="ann")
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


def interrupted_at(point, call):
    """Gives the interrupt with its traceback, or None if the call has fewer points."""
    left = [point]

    def count(frame, event, _):
        if event in ("call", "c_return") and frame.f_code is not interrupted_at.__code__:
            left[0] -= 1
            if left[0] < 0:
                raise KeyboardInterrupt  # This also removes the profile function.

    try:
        sys.setprofile(count)
        call()
    except KeyboardInterrupt as interrupt:
        return interrupt
    finally:
        sys.setprofile(None)
    return None if left[0] >= 0 else "A finaliser swallowed it."


def interrupts(call, every=1, most=5_000):
    """Interrupts a call at one point after another. Each traceback is kept, as in a notebook."""
    kept = []
    while len(kept) < most and (interrupt := interrupted_at(len(kept) * every, call)):
        kept.append(interrupt)
        yield
    assert len(kept) > 5


def test_a_safe_block_releases_its_locks(tmp_path):
    lock = thread_lock()

    @interrupt_safe
    def holding():
        with lock, file_lock(tmp_path / "lock"):
            yield

    def use():
        with holding():
            pass

    use()
    for _ in interrupts(use):
        assert not lock._is_owned()
        with file_lock(tmp_path / "lock", seconds=0):
            pass


@pytest.mark.parametrize(
    ("doing", "every"),
    [
        ("add", 1),
        ("touch", 1),
        ("search", 31),
        ("erase", 17),
        ("open", 5),
        pytest.param("search", 1, marks=pytest.mark.slow),
    ],
)
def test_s16_an_interrupt_anywhere_leaves_the_store_usable(tmp_path, monkeypatch, doing, every):
    monkeypatch.setattr(database, "BUSY_SECONDS", 2)
    monkeypatch.setattr(views, "SAVE_FROM", 2)
    path, where = tmp_path / "s.db", parse_filter({"n": 1})
    with Engine(path, encoder=WORDS) as engine, Engine(path, encoder=WORDS) as other:
        (first,) = engine.add([Memory("bees 0", scope=ANN, metadata={"n": 1})])
        calls = {
            "add": lambda: engine.add([Memory("unacknowledged")]),
            "touch": lambda: engine.touch([first.id]),
            "search": lambda: engine.search("bees", ANN, where=where),
            "open": lambda: Engine(path, encoder=WORDS).close(),
            "erase": lambda: engine.erase(Scope(user="bo")),
        }
        calls[doing]()
        most = 100 if doing == "open" else 5_000  # Each opening that was cut short adds points.
        for number, _ in enumerate(interrupts(calls[doing], every, most), 1):
            with ThreadPoolExecutor(1) as elsewhere:
                elsewhere.submit(engine.update, first.id, text=f"bees {number}").result(10)
            assert other.get(first.id).text == f"bees {number}"
            other.add([Memory("secret", scope=Scope(user="bo"))])
            found = engine.search("bees", ANN, ranker="bm25", where=where)
            assert texts(found) == [f"bees {number}"]
            with engine.transaction() as db:
                assert db.execute("PRAGMA synchronous").fetchone() == (2,)
        assert_ranks_as_rebuilt(engine, ANN, "bees")
        engine.erase(Scope(user="bo"))
    assert files_holding(tmp_path, "secret") == []


@pytest.mark.parametrize("writer", ["ours", "another program"])
def test_s16_ctrl_c_ends_the_wait_for_another_writer(tmp_path, writer):
    path = tmp_path / "s.db"
    with Engine(path, encoder=WORDS) as engine, Engine(path, encoder=WORDS) as ours:
        with closing(sqlite3.connect(path)) as foreign, foreign:
            if writer != "ours":
                foreign.execute("BEGIN IMMEDIATE")
            with ours.transaction() if writer == "ours" else foreign:
                threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
                with pytest.raises(KeyboardInterrupt):
                    engine.add([Memory("never acknowledged")])
        engine.add([Memory("kept")])
        assert texts(ours.select()) == ["kept"]


def test_an_interrupted_erasure_is_finished_at_the_next_opening(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with Engine(tmp_path / "s.db", encoder=WORDS) as engine:
        engine.add([Memory("my secret", scope=ANN)])
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(database.Database, "scrub", interrupt)
            engine.erase(ANN)
        with Engine(tmp_path / "s.db", encoder=WORDS):
            assert files_holding(tmp_path, "secret") == []
