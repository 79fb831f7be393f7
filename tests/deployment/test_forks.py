import multiprocessing
import shutil
import subprocess
import sys
import threading
from contextlib import suppress

import numpy as np
import pytest

from lab.engine import Engine
from lab.errors import ConflictError, StoreError
from lab.index import vectors
from lab.records import Memory
from tests.deployment.apis import extremis_in, open_both, telemem_in
from tests.engine.support import WORDS, texts

FORK = multiprocessing.get_context("fork")


def forked(work, *arguments):
    process = FORK.Process(target=work, args=arguments)
    process.start()
    return process


def assert_succeeds(*processes):
    for process in processes:
        process.join(60)
        process.kill()
    assert [process.exitcode for process in processes] == [0] * len(processes)


@pytest.mark.parametrize("name", ["telemem", "extremis"])
@pytest.mark.parametrize("inherits", [True, False])
def test_s14_workers_lose_nothing_when_the_parent_closes(tmp_path, name, inherits):
    parent, closed = open_both(tmp_path)[name], FORK.Event()
    parent.write("ann", "from the parent", "")

    def work(number):
        own = parent if inherits else open_both(tmp_path)[name]
        closed.wait()
        for n in range(40):
            own.write("ann", f"note {n} of worker {number}", "")

    workers = [forked(work, number) for number in range(2)]
    parent.api.close()
    closed.set()
    assert_succeeds(*workers)
    assert len(open_both(tmp_path)[name].engine.select()) == 81


def test_s15_a_worker_can_do_everything_while_the_parent_stays_open(tmp_path):
    memory = telemem_in(tmp_path / "telemem")
    agent = extremis_in(tmp_path / "extremis", auto_consolidate=True, auto_consolidate_every=1)
    memory.add_batch(["Ann keeps bees"], user_id="ann")
    agent.remember("I live in Leeds.")

    def work():
        memory.delete_all("ann")
        memory.add_batch(["Bo keeps goats"], user_id="bo")
        memory.flush()
        agent.remember("I own a red bicycle.")
        agent.close()

    assert_succeeds(forked(work))
    assert set(texts(memory.engine.select())) == {"Bo keeps goats"}
    facts = agent.frame().query("layer == 'semantic'")["text"]
    assert sorted(facts) == ["I live in Leeds.", "I own a red bicycle."]
    memory.close()
    agent.close()


def test_a_fork_waits_for_other_threads_transactions(tmp_path):
    calls, stop = open_both(tmp_path), threading.Event()

    def use(times, user):
        for n in range(times):
            for each in calls.values():
                each.write(user, f"I own boat {n}.", "")
                each.search(user, "boat")
                with suppress(ConflictError):
                    each.tidy(user)
            if stop.is_set():
                break

    busy = threading.Thread(target=use, args=[10**6, "parent"])
    busy.start()
    try:
        assert_succeeds(*[forked(use, 1, f"child{n}") for n in range(8)])
    finally:
        stop.set()
        busy.join()
    for each in calls.values():
        assert len({memory.scope.user for memory in each.engine.select()}) == 9


def test_a_child_that_was_forked_inside_a_transaction_is_refused(tmp_path):
    def work():
        for use in (engine.select, lambda: Engine(tmp_path / "s.db", encoder=WORDS)):
            with pytest.raises(StoreError, match="Fork outside any transaction"):
                use()

    with Engine(tmp_path / "s.db", encoder=WORDS) as engine:
        with engine.transaction():
            engine.add([Memory("kept")])
            assert_succeeds(forked(work))
        assert texts(engine.select()) == ["kept"]


def test_a_store_in_memory_is_copied_into_the_child():
    def work():
        engine.add([Memory("the child's bees")])
        assert len(engine.search("bees")) == 2

    with Engine(encoder=WORDS) as engine:
        engine.add([Memory("bees")])
        assert_succeeds(forked(work))
        assert len(engine.search("bees")) == 1


def test_a_child_can_compress_vectors_after_its_parent_did(monkeypatch):
    monkeypatch.setattr(vectors, "EXACT_UP_TO", 1_000)

    def work():
        rows = np.random.default_rng(0).normal(size=(3_000, 16)).astype("f4") / 8
        vectors.VectorIndex(16).put(np.arange(len(rows)), rows)

    work()
    assert_succeeds(forked(work))


def test_copying_an_open_store_loses_no_later_write(tmp_path):
    """The copy cancels this process's locks, so the next visitor removes the log on leaving."""
    visit = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); "
    visit += "print(*db.execute('SELECT count(*) FROM memories').fetchone()); db.close()"

    def counted_elsewhere():
        return int(subprocess.check_output([sys.executable, "-c", visit, tmp_path / "s.db"]))

    with Engine(tmp_path / "s.db", encoder=WORDS) as engine:
        engine.add([Memory("first")])
        shutil.copy(tmp_path / "s.db", tmp_path / "copy")
        assert counted_elsewhere() == 1
        engine.add([Memory("second")])
        assert counted_elsewhere() == 2


def test_a_store_that_is_removed_while_open_acknowledges_nothing(tmp_path):
    with Engine(tmp_path / "s.db", encoder=WORDS) as engine:
        engine.add([Memory("first")])
        (tmp_path / "s.db").rename(tmp_path / "moved.db")
        with pytest.raises(StoreError, match="cannot be used"):
            engine.add([Memory("second")])
