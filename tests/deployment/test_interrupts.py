"""Ctrl-C at each point where Python can deliver it: on entering a function, and after a C call."""

import os
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from lab.engine import Engine, views
from lab.filters import parse_filter
from lab.graph import Graph
from lab.locks import file_lock, interrupt_safe, thread_lock
from lab.records import Memory, Scope
from lab.store import database
from lab.threads import results_in_order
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


@pytest.mark.parametrize("erased", ["memory", "entity"])
def test_an_interrupted_erasure_is_finished_at_the_next_opening(tmp_path, monkeypatch, erased):
    def interrupt(*_):
        raise KeyboardInterrupt

    with Engine(tmp_path / "s.db", encoder=WORDS) as engine:
        graph = Graph(engine.store.database, "default", engine.clock)
        if erased == "memory":
            engine.add([Memory("my secret", scope=ANN)])
        else:
            graph.put("entities", name="my secret", type="person", metadata={})
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(database.Database, "scrub", interrupt)
            engine.erase(ANN) if erased == "memory" else graph.erase()
        with Engine(tmp_path / "s.db", encoder=WORDS):
            assert files_holding(tmp_path, "secret") == []


def test_an_interrupt_anywhere_leaves_no_thread_waiting():
    def square_all():
        with results_in_order(lambda number: number**2, range(4), 2) as results:
            assert list(results) == [0, 1, 4, 9]

    for _ in interrupts(square_all, every=3, most=60):
        square_all()


FIRST_CALLS = """
import sys, threading
from pathlib import Path
from lab.engine import views
from lab.index import vectors
from tests.deployment.apis import open_both

def note(event, arguments):
    if event == "import" and threading.current_thread() is threading.main_thread():
        print(arguments[0])

views.SAVE_FROM, vectors.EXACT_UP_TO = 4, 16
apis = open_both(Path(sys.argv[1]))
sys.addaudithook(note)
apis["telemem"].api.add("I swim.", user_id="ann", metadata={"timestamp": "3 May 2024"})
for calls in apis.values():
    for number in range(20):
        calls.write("ann", f"I moved to Paris yesterday, to number {number}.", "")
    calls.search("ann", "Where did I live last week?")
    calls.api.context("Where do I live?", user_id="ann")
    calls.tidy("ann")
    calls.erase(calls.engine.select()[0].id)
    calls.erase_user("ann")
"""


def test_the_first_calls_import_nothing_where_an_interrupt_could_strike(tmp_path):
    """An interrupted import can raise another error, or leave its module half made."""
    command = [sys.executable, "-c", FIRST_CALLS, tmp_path]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert set(run.stdout.split()) <= set(sys.builtin_module_names)
