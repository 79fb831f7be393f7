"""The systems that are timed: the peers' adapters, and our APIs behind the same calls.

Both environments import this, so each class imports its own package only when it is used.
"""

import json
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from experiments.peers import adapters
from experiments.peers.adapters import RUN

TOPIC = "travel"
"""What the filtered searches ask for. One preloaded memory in ten has it."""
FAST = "lab.mem0, fast"
_SESSION_TURNS = 20


def _preloaded(texts: Sequence[str], key: str) -> Iterator[tuple[str, datetime, dict[str, str]]]:
    """Each text with its time and metadata. The topic goes under `key`."""
    start = datetime.now(UTC) - timedelta(minutes=len(texts))
    for n, text in enumerate(texts):
        topic = {key: TOPIC} if n % 10 == 0 else {}
        yield text, start + timedelta(minutes=n), {"turn": str(n), **topic}


class OnnxEmbedder(adapters.Embedder):
    """Our default encoder, for injecting into a peer."""

    def embed_batch(self, texts: list[str], memory_action: str | None = None) -> list[list[float]]:
        from lab.models.encoder import load_encoder

        return load_encoder().encode(texts).tolist()


class Mem0OnFaiss(adapters.Mem0OnFaiss):
    owner: dict[str, str] = {"run_id": RUN}  # noqa: RUF012

    def preload(self, texts: Sequence[str], vectors: Any) -> None:
        payloads = [
            {"data": text, "created_at": time.isoformat(), **self.owner, **metadata}
            for text, time, metadata in _preloaded(texts, "topic")
        ]
        self.store.vector_store.insert(vectors, payloads)


class TeleMem(adapters.TeleMem, Mem0OnFaiss):
    owner = {"run_id": RUN, "user_id": "events"}  # noqa: RUF012


class Extremis(adapters.Extremis):
    def preload(self, texts: Sequence[str], vectors: Any) -> None:
        rows = (
            (str(uuid.uuid4()), text, vector.tobytes(), json.dumps(metadata), time.isoformat())
            for (text, time, metadata), vector in zip(
                _preloaded(texts, "agent_id"), vectors, strict=True
            )
        )
        with self.store.get_local_store()._conn as db:
            db.executemany(
                "INSERT INTO memories (layer, id, content, embedding, metadata, validity_start, "
                "created_at) VALUES ('episodic', ?1, ?2, ?3, ?4, ?5, ?5)",
                rows,
            )


class LabTeleMem(adapters.TeleMem):
    """It times the default `add`. The peers' needs an LLM, so theirs has `infer=False`."""

    user = "events"

    def settings(self, home: Path) -> dict[str, Any]:
        """The peers' settings, with our own encoder, and with no LLM unless a server is given."""
        unused = {"embedder", "llm"} if self.llm_url == adapters.NO_SERVER else {"embedder"}
        return {key: value for key, value in super().settings(home).items() if key not in unused}

    def open(self, home: Path) -> None:
        from lab.telemem import Memory

        self.store = Memory(self.settings(home))

    def add(self, memory: dict[str, Any]) -> None:
        message = {
            "role": memory.get("role"),
            "name": memory.get("speaker"),
            "content": memory["text"],
        }
        metadata = {"turn": memory["id"], "session_id": memory.get("session")}
        self.store.add(message, run_id=RUN, metadata=metadata, timestamp=memory.get("time"))

    def search(self, query: str, time: str | None, limit: int, topic: str = "") -> list[str]:
        filters = {"topic": topic} if topic else None
        found = self.store.search(query, run_id=RUN, filters=filters, limit=limit)
        return [hit["metadata"]["turn"] for hit in found["results"]]

    def preload(self, texts: Sequence[str], vectors: Any) -> None:
        from lab.records import Memory, Scope

        scope = Scope(user=self.user, run=RUN)
        memories = [
            Memory(
                text, scope=scope, session=str(n // _SESSION_TURNS), time=time, metadata=metadata
            )
            for n, (text, time, metadata) in enumerate(_preloaded(texts, "topic"))
        ]
        self.store.engine.add(memories, vectors)


class LabMem0(LabTeleMem):
    user = ""

    def open(self, home: Path) -> None:
        from lab.mem0 import Memory

        self.store = Memory(self.settings(home))


class LabFast(LabTeleMem):
    """The pipeline `fast`, through `lab.mem0`."""

    user = ""

    def open(self, home: Path) -> None:
        from lab.mem0 import Memory

        self.store = Memory(self.settings(home), pipeline="fast")

    def preload(self, texts: Sequence[str], vectors: Any) -> None:
        super().preload(texts, None)  # It has an encoder of its own.


class LabExtremis(adapters.Extremis):
    def open(self, home: Path) -> None:
        from lab.extremis import Config, Extremis

        self.store = Extremis(Config(extremis_home=home, _env_file=None))

    def add(self, memory: dict[str, Any]) -> None:
        self.store.remember(
            memory["text"],
            memory.get("role") or "user",
            memory.get("session") or "default",
            {"turn": memory["id"], "speaker": memory.get("speaker")},
            timestamp=memory.get("time"),
        )

    def preload(self, texts: Sequence[str], vectors: Any) -> None:
        from lab.extremis.records import new_record

        memories = [
            new_record(
                text, "default", metadata | {"conversation_id": n // _SESSION_TURNS}, time=time
            )
            for n, (text, time, metadata) in enumerate(_preloaded(texts, "agent_id"))
        ]
        self.store.get_local_store().engine.add(memories, vectors)


OURS: dict[str, Any] = {
    "lab.telemem": LabTeleMem,
    "lab.mem0": LabMem0,
    "lab.extremis": LabExtremis,
    FAST: LabFast,
}
SYSTEMS: dict[str, Any] = {
    "mem0 (Qdrant, BM25)": adapters.Mem0,
    "mem0": Mem0OnFaiss,
    "TeleMem": TeleMem,
    "Extremis": Extremis,
    **OURS,
}
