"""`log=`, `local=` and `embedder=`, and lab's own store behind the same protocols."""

from datetime import timedelta

import numpy as np
import pytest

from lab.errors import InputError, StoreError
from lab.extremis import Config, Extremis, FileLogStore, Memory, RecallResult, SQLiteMemoryStore
from tests.extremis.support import WordEmbedder, contents, live
from tests.scripted_server import ScriptedServer


class ListLog:
    def __init__(self):
        self.entries, self.checkpoint = [], None

    def append(self, entry):
        self.entries.append(entry)

    def read_since(self, checkpoint):
        return self.entries[int(checkpoint or 0) :]

    def get_checkpoint(self):
        return self.checkpoint

    def set_checkpoint(self, checkpoint):
        self.checkpoint = checkpoint

    def current_checkpoint(self):
        return str(len(self.entries))


class DictStore:
    def __init__(self):
        self.rows = {}

    def store(self, memory):
        self.rows[memory.id] = memory
        return memory

    def get(self, memory_id):
        return self.rows.get(memory_id)

    def list_recent(self, layer=None, limit=50):
        rows = reversed(self.rows.values())
        return [m for m in rows if layer in (None, m.layer) and not m.validity_end][:limit]

    def search(self, query_embedding, layers=None, limit=10, min_score=0.0):
        scored = [(float(np.dot(m.embedding, query_embedding)), m) for m in self.list_recent()]
        return [
            RecallResult(memory=memory, relevance=cosine, final_rank=cosine)
            for cosine, memory in sorted(scored, key=lambda pair: -pair[0])
            if cosine >= min_score and memory.layer in layers
        ][:limit]

    def update_score(self, memory_id, delta):
        self.rows[memory_id].score += delta

    def supersede(self, old_id, new_memory):
        self.rows[old_id].validity_end = new_memory.validity_start
        self.store(new_memory)


class DedupingStore(DictStore):
    def find_similar(self, embedding, layer, threshold=0.85, limit=3, exclude_id=None):
        return [(r.memory, r.relevance) for r in self.search(embedding, [layer], limit, threshold)]


def test_the_accessors_give_what_is_in_use(make):
    log, local, embedder = ListLog(), DictStore(), WordEmbedder()
    mem = make(log, local, embedder, namespace="n")
    assert (mem.get_log(), mem.get_local_store(), mem._embedder) == (log, local, embedder)
    assert mem._config.namespace == "n"
    usual = make()
    assert isinstance(usual.get_log(), FileLogStore)
    assert usual._embedder.dim == len(usual._embedder.embed("hi")) == 384


def test_a_log_of_ones_own_is_written_observed_and_consolidated(make, home):
    log = ListLog()
    mem = make(log=log)
    mem.remember("I live in Oslo.")
    assert [observation.content for observation in mem.observe()] == ["I live in Oslo."]
    assert (mem.consolidate().memories_created, log.checkpoint) == (1, "1")
    assert not (home / "log").exists()
    with pytest.raises(InputError, match="erase"):
        mem.forget(everything=True)
    assert len(live(mem)) == 2


def test_a_store_of_ones_own_holds_and_ranks_the_memories(make, home):
    local = DictStore()
    mem = make(local=local)
    for n in range(6):
        mem.remember(f"I keep bees, hive {n}", user_id="bo")
    mem.remember("I once saw a wasp", user_id="ann")
    mem.remember_now("Be brief", "procedural")
    pinned, match = mem.recall("bees", limit=2)
    assert (pinned.memory.content, match.memory.content[:11]) == ("Be brief", "I keep bees")
    assert contents(mem.recall("bees", limit=1, user_id="ann")) == ["I once saw a wasp"]
    mem.report_outcome([match.memory.id], success=False)
    assert local.get(match.memory.id).score == -1.5
    assert not (home / "local.db").exists()
    assert mem.kg_add_entity("Ann", "person") == mem.kg_query("Ann").entity


@pytest.mark.parametrize(("store", "kept"), [(DictStore, 2), (DedupingStore, 1)])
def test_a_store_dedups_if_it_can_find_similar_and_compacts_either_way(make, store, kept):
    mem = make(local=store())
    mem.remember_now("Ann keeps bees", "semantic")
    mem.remember_now("Ann keeps bees", "semantic")
    assert len(live(mem)) == kept
    mem.compact()
    assert live(mem) == ["Ann keeps bees"]


def test_what_such_a_store_cannot_do_is_refused_by_name(make):
    mem = make(local=DictStore())
    for name, call in {
        "ranker": lambda: make(local=DictStore(), ranker="bm25"),
        "as_of": lambda: mem.recall("bees", as_of="2020-01-01"),
        "forget": lambda: mem.forget(everything=True),
        "frame": mem.frame,
    }.items():
        with pytest.raises(InputError, match=name):
            call()


def test_labs_own_store_can_be_passed_with_an_embedder(make, tmp_path):
    local = SQLiteMemoryStore(tmp_path / "mine.db", Config())
    mem = make(local=local, embedder=WordEmbedder(), ranker="hybrid")
    mem.remember("I keep bees")
    assert contents(local.search(WordEmbedder().embed("bees"))) == ["I keep bees"]


def test_labs_own_store_speaks_the_protocol(make, clock):
    embed = WordEmbedder().embed
    store = make(embedder=WordEmbedder()).get_local_store()

    def fact(text, **fields):
        times = {"validity_start": clock(), "created_at": clock()}
        return Memory(layer="semantic", content=text, embedding=embed(text), **times | fields)

    old = store.store(fact("Ann keeps bees", created_at=clock() - timedelta(days=90)))
    store.store(old.model_copy(update={"confidence": 0.7}))
    store.update_score(old.id, 2)
    (found,) = store.search(embed("Ann keeps bees"), layers=["semantic"])
    assert (found.memory.confidence, found.memory.score) == (0.7, 2)
    assert found.final_rank == pytest.approx((1 + 0.5 * np.tanh(2)) * 0.9, rel=1e-4)
    assert store.search(embed("Ann keeps bees"), layers=[]) == []

    new = fact("Ann keeps wasps")
    store.supersede(old.id, new)
    assert store.get(old.id).validity_end == clock()
    assert contents(store.list_recent()) == ["Ann keeps wasps"]
    assert len(store.find_similar(new.embedding, "semantic")) == 1
    assert store.find_similar(new.embedding, "semantic", exclude_id=new.id) == []


def test_another_embedder_of_the_same_size_is_refused_with_the_remedy(make):
    make().remember("I keep bees")
    with pytest.raises(StoreError, match="lab reembed"):
        make(embedder=WordEmbedder())


def test_text_embedding_names_go_to_the_openai_endpoint(home, monkeypatch):
    with ScriptedServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        config = Config(extremis_home=home, embedder="text-embedding-3-small", openai_api_key="k1")
        with Extremis(config) as mem:
            mem.remember("I keep bees")
            assert contents(mem.recall("bees")) == ["I keep bees"]
    assert server.requests[0].headers["authorization"] == "Bearer k1"
