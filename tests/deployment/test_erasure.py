import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.engine import Engine
from lab.errors import ConflictError
from lab.records import Memory, Scope
from tests.deployment.apis import extremis_in, telemem_in
from tests.deployment.test_forks import FORK, assert_succeeds, forked
from tests.engine.support import WORDS, files_holding, texts


def facts(agent):
    return [memory.content for memory in agent.get_local_store().list_recent("semantic", 999)]


def test_s17_a_user_with_many_batches_is_erased(tmp_path):
    with telemem_in(tmp_path) as memory:
        memory.add("Bo keeps goats", user_id="bo")
        with memory.engine.transaction():
            for run in range(520):
                memory.add_batch([f"secret {run}"], user_id="ann", run_id=f"r{run}")
        memory.delete_all("ann")
        assert texts(memory.engine.select(retired=True)) == ["Bo keeps goats"]
    assert files_holding(tmp_path, "secret") == []


def test_s17_a_selection_may_have_any_number_of_parts():
    scopes = [Scope(user=f"user{n}") for n in range(8_000)]
    with Engine(encoder=WORDS) as engine:
        engine.add([Memory("bees", scope=scope) for scope in scopes[::100]])
        assert len(engine.search("bees", scopes[1:], limit=100)) == 79
        assert len(engine.erase(scopes[1:])) == 79
        assert [memory.scope for memory in engine.select()] == scopes[:1]


def test_s18_forgetting_an_old_fact_keeps_the_current_one(tmp_path):
    with extremis_in(tmp_path, embedder=None) as agent:
        old = agent.remember_now("The clinic opens at 9.", "semantic")
        new = agent.remember_now("The clinic opens at 10.", "semantic")
        assert new.source_memory_ids == [old.id]
        assert agent.forget(old.id) == 1
        assert facts(agent) == ["The clinic opens at 10."]
    assert files_holding(tmp_path, "opens at 9") == []


def test_s19_a_fact_that_was_derived_before_its_message_was_stored_goes_with_it(tmp_path):
    with extremis_in(tmp_path) as agent:
        log = agent.get_log()
        append = log.append

        def append_then_consolidate(entry):
            append(entry)
            assert agent.consolidate().memories_created == 1

        log.append = append_then_consolidate
        agent.remember("My locker code is QX41.")
        (episode,) = agent.get_local_store().list_recent("episodic")
        assert agent.forget(episode.id) == 2
    assert files_holding(tmp_path, "QX41") == []


@pytest.mark.parametrize("by", ["id", "user", "conversation"])
def test_s19_nothing_survives_beside_a_consolidating_thread(tmp_path, by):
    stop = threading.Event()
    with extremis_in(tmp_path) as agent, ThreadPoolExecutor(1) as beside:

        def consolidate():
            while not stop.is_set():
                agent.consolidate()

        running = beside.submit(consolidate)
        try:
            for n in range(15):
                agent.remember(f"I own boat QX{n}.", conversation_id=f"c{n}", user_id=f"u{n}")
                (episode,) = agent.get_local_store().list_recent("episodic")
                ways = {"id": {"memory_ids": episode.id}, "user": {"user_id": f"u{n}"}}
                agent.forget(**ways.get(by, {"conversation_id": f"c{n}"}))
        finally:
            stop.set()
        running.result()
        assert agent.frame(retired=True).empty
    assert files_holding(tmp_path, "boat QX") == []


def test_s19_two_processes_consolidate_each_entry_once(tmp_path):
    with extremis_in(tmp_path, auto_consolidate=False) as agent:
        for n in range(60):
            agent.remember(f"My password is QX{n}.")
        together, created = FORK.Barrier(2), FORK.SimpleQueue()

        def work():
            together.wait()
            created.put(agent.consolidate().memories_created)

        assert_succeeds(forked(work), forked(work))
        assert sorted([created.get(), created.get()]) == [0, 60]
        assert len(agent.frame(retired=True).query("layer == 'semantic'")) == 60


@pytest.mark.parametrize("change", ["erase", "edit"])
def test_compaction_undoes_no_write_that_was_made_while_it_planned(tmp_path, change):
    def judge(old, new):
        if change == "erase":
            memory.erase(new.id)
        else:
            memory.update(new.id, metadata={"checked": True})
        return "update"

    with telemem_in(tmp_path, judge=judge) as memory:
        memory.add("The code is 1.", user_id="ann")
        memory.add("The code is 2.", user_id="ann")
        with pytest.raises(ConflictError, match="Try again"):
            memory.compact()
        kept = [found.metadata for found in memory.engine.select()]
        assert kept == ([{}] if change == "erase" else [{}, {"checked": True}])
