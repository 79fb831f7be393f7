"""One program, run against either package: `python scenario.py PACKAGE HOME` prints what it saw."""

import json
import re
import sys
import zlib
from datetime import UTC, datetime, timedelta
from importlib import import_module

TURNS = [
    ("user", "c1", "I keep bees in the garden behind my house"),
    ("assistant", "c1", "Bees need water, because the hive gets hot"),
    ("user", "c1", "We decided to move the hive on Friday"),
    ("user", "c1", "The honey harvest failed last year"),
    ("user", "c2", "My sister lives in a house by the sea in Bergen"),
    ("user", "c2", "The bees fly far. " * 3 + "The garden is large! Is the hive safe? " * 2),
]
QUERIES = ["bees in the garden", "where is the hive", "my sister by the sea", "answer in French"]
MESSAGES = ["hello", "URGENT: please fix the build?", "haha ok", "👍", "can you send it", ""]


class Embedder:
    """The same vectors in both environments. The small second term keeps cosines from tying."""

    dim = 256

    def embed(self, text):
        vector = [0.01] * self.dim
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % self.dim] += 1 + len(word) / 7
        return vector

    def embed_batch(self, texts):
        return [self.embed(text) for text in texts]


def plain(memory):
    fields = {"layer", "content", "score", "confidence", "metadata", "access_count"}
    ended = {"parents": len(memory.source_memory_ids), "ended": bool(memory.validity_end)}
    return (
        memory.model_dump(mode="json", include=fields)
        | ended
        | {"size": len(memory.embedding or [])}
    )


def recalled(results):
    return [
        {
            "memory": plain(result.memory),
            "relevance": round(result.relevance, 4),
            "final_rank": round(result.final_rank, 4),
            "confidence": round(result.effective_confidence, 3),
            "reason": result.reason,
            "sources": sorted(result.sources),
        }
        for result in results
    ]


def memories(mem, types):
    layer, store = types.MemoryLayer, mem.get_local_store()
    for role, conversation, text in TURNS:
        yield mem.remember(text, role, conversation, {"n": len(text)}, user_id=f"u-{conversation}")
    yield plain(mem.remember_now("Always answer in French", layer.PROCEDURAL))
    yield plain(mem.remember_now("The user is a beekeeper", layer.IDENTITY, confidence=0.6))
    first = mem.remember_now("The hive is in the garden", layer.SEMANTIC, metadata={"by": "form"})
    yield plain(
        mem.remember_now("The hive is in the garden.", layer.SEMANTIC, metadata={"by": "me"})
    )
    yield plain(store.get(first.id))
    text, then = "Years ago the garden had bees", datetime.now(UTC) - timedelta(days=45.5)
    times = {"validity_start": then, "created_at": then}
    store.store(
        types.Memory(layer="episodic", content=text, embedding=Embedder().embed(text), **times)
    )
    for query in QUERIES:
        results = mem.recall(query, limit=20, min_score=0.0)
        yield recalled(results)
        mem.report_outcome([results[2].memory.id], success=False)
        mem.report_outcome([results[3].memory.id], success=True, weight=0.7)
    yield recalled(mem.recall(QUERIES[0], limit=20, layers=[layer.SEMANTIC], min_score=0.0))
    yield [plain(memory) for memory in store.list_recent(layer.SEMANTIC)]
    yield [(r.reason + r.memory.content) for r in store.search(Embedder().embed("honey"), limit=3)]
    yield [r.memory.content for r in mem.recall("sea", user_id="u-c2", min_score=0.0)]
    yield [r.memory.content for r in mem.recall("the hive", limit=4, min_score=0.0)]


def graph(mem, types):
    for name, kind in [("Ann", "person"), ("Acme", "org"), ("Bo", "person"), ("Hive", "project")]:
        yield mem.kg_add_entity(name, types.EntityType(kind), {"size": len(name)})
    for start, end in [("Ann", "Acme"), ("Bo", "Acme"), ("Bo", "Hive"), ("Ann", "Nobody")]:
        yield mem.kg_add_relationship(start, end, "near", 0.5)
    yield mem.kg_add_attribute("Ann", "city", "Oslo")
    yield mem.kg_add_attribute("Ann", "city", "Bergen")
    yield from (mem.kg_query(name) for name in ("Ann", "Acme", "Nobody"))
    for depth in range(4):
        yield from mem.kg_traverse("Ann", depth)
    yield from mem.get_kg().list_entities(types.EntityType.PERSON)
    yield from mem.get_kg().query_by_attribute("city")


def run(package, home, settings=None, options=None):
    api, types = import_module(package), import_module(f"{package}.types")
    config = api.Config(extremis_home=str(home), chunk_size=20, **settings or {})
    mem = api.Extremis(config, embedder=Embedder(), **options or {})
    volatile = {"id", "timestamp"}
    return {
        "memories": list(memories(mem, types)),
        "graph": [item and item.model_dump(mode="json") for item in graph(mem, types)],
        "log": [
            e.model_dump(mode="json", exclude=volatile) for e in mem.get_log().read_since(None)
        ],
        "observe": [o.model_dump(mode="json", exclude=volatile) for o in mem.observe("c1")],
        "attention": [
            mem.score_attention(message, sender, channel, None, {"bo"}, context).model_dump()
            for message in MESSAGES
            for sender in ("bo", "cy")
            for channel in ("dm", "group", "broadcast")
            for context in (None, {"ongoing": True, "already_answered": True})
        ],
        "config": sorted(api.Config.model_fields.keys() - {"llm", "recency_floor"}),
    }


if __name__ == "__main__":
    print(json.dumps(run(*sys.argv[1:])))
