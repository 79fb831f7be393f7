"""What a store costs must follow what it holds, and one user's work must not hold up another's."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.engine import Engine, views
from lab.index import traits
from lab.records import Memory, Scope
from tests.deployment.apis import extremis_in, open_both, telemem_in
from tests.deployment.worker import assert_ranks_as_rebuilt
from tests.engine.support import WORDS


def size_of(paths):
    return sum(path.stat().st_size for path in paths)


def indexed_rows(engine):
    return sum(view.collection.size for view in engine._views._views.values())


def test_s21_shared_memories_are_read_and_saved_once_for_all_users(tmp_path, monkeypatch):
    monkeypatch.setattr(views, "SAVE_FROM", 300)
    monkeypatch.setattr(views, "_SPARE_ROWS", 0)
    read, analyse = [], traits.read
    with telemem_in(tmp_path) as memory:
        for n in range(30):
            memory.add(f"My code is {n}", user_id=f"user{n}")
            memory.add([f"event {n} {k}" for k in range(10)], agent_id="news", infer=False)
        monkeypatch.setattr(traits, "read", lambda *given: read.append(given) or analyse(*given))
        for n in range(30):
            found = memory.search("my code", user_id=f"user{n}", threshold=0)["results"]
            assert [hit["memory"] for hit in found if "code" in hit["memory"]] == [
                f"My code is {n}"
            ]
        assert len(read) < 3 * 330 and indexed_rows(memory.engine) < 5 * 330
    assert 0 < size_of(tmp_path.glob("*.index/*")) < 2 * size_of([memory.path])


def test_s21_each_new_process_adds_no_index_file_for_good(tmp_path, monkeypatch):
    monkeypatch.setattr(views, "SAVE_FROM", 100)
    with Engine(tmp_path / "s.db", encoder=WORDS) as engine:
        engine.add([Memory(f"event {n}") for n in range(100)])
    for n in range(6):
        with Engine(tmp_path / "s.db", encoder=WORDS) as engine:
            engine.search("event", [Scope(), Scope(user=f"user{n}")])
    assert len(list(tmp_path.glob("*.index/*"))) == 2


@pytest.mark.parametrize("name", ["telemem", "extremis"])
def test_s22_a_search_waits_for_no_write_and_sees_none_early(tmp_path, name):
    calls = open_both(tmp_path)[name]
    calls.write("bo", "Bo keeps goats", "")
    with ThreadPoolExecutor(1) as other_thread, calls.engine.transaction():
        calls.write("bo", "Bo keeps more goats", "")
        assert len(calls.search("bo", "goats")) == 2
        assert other_thread.submit(calls.search, "bo", "goats").result(20) == ["Bo keeps goats"]
        newcomer = other_thread.submit(lambda: open_both(tmp_path)[name].search("bo", "goats"))
        assert newcomer.result(20) == ["Bo keeps goats"]
    assert len(calls.search("bo", "goats")) == 2


def test_s22_one_users_slow_search_holds_up_nobody_else(tmp_path):
    entered, may_go_on = threading.Event(), threading.Event()

    def slow_judge(old, new):
        entered.set()
        assert may_go_on.wait(20)
        return "distinct"

    with telemem_in(tmp_path, judge=slow_judge) as memory, ThreadPoolExecutor(1) as other_thread:
        memory.add(["My code is 1", "My code is 2"], user_id="ann")
        slow = other_thread.submit(memory.search, "code", user_id="ann")
        assert entered.wait(20)
        memory.add("Bo keeps goats", user_id="bo")
        assert len(memory.search("goats", user_id="bo")["results"]) == 1
        may_go_on.set()
        assert len(slow.result()["results"]) == 2


def test_a_use_that_meets_a_busy_store_is_counted_later(tmp_path):
    with Engine(tmp_path / "s.db", encoder=WORDS) as engine, ThreadPoolExecutor(1) as other_thread:
        (memory,) = engine.add([Memory("bees")])
        with engine.transaction():
            other_thread.submit(engine.touch, [memory.id]).result(20)
        engine.touch([memory.id])
        assert engine.get(memory.id).access_count == 2


@pytest.mark.parametrize("unit", ["a b ", "I am b. ", '"a '])
def test_s22_a_message_of_a_million_characters_is_consolidated(tmp_path, unit):
    with extremis_in(tmp_path) as agent:
        agent.remember(unit * (1_000_000 // len(unit)))
        assert agent.consolidate().log_checkpoint == agent.get_log().current_checkpoint()


def test_s23_an_index_lets_go_of_what_was_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(views, "SAVE_FROM", 200)
    with Engine(tmp_path / "s.db", encoder=WORDS) as engine:
        engine.add([Memory(f"kept note {n}") for n in range(100)])
        for batch in range(10):
            added = engine.add([Memory(f"note word{batch}x{n}") for n in range(300)])
            engine.search("note")
            with engine.transaction():
                for memory in added:
                    engine.delete(memory.id)
        assert len(engine.search("note", limit=999)) == 100
        (view,) = engine._views._views.values()
        assert max(view.collection.size, len(view.collection.keywords.vocabulary)) < 800
        assert_ranks_as_rebuilt(engine, Scope(), "note 7")
