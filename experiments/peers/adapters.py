"""The real mem0, TeleMem and Extremis, each set up offline, as `MemorySystem`s.

`python adapters.py NAME`, in their environment, serves one over JSON lines. All three embed with
all-MiniLM-L6-v2 on sentence-transformers, store turns as they are, and call no LLM.
"""

import json
import os
import sys
import tempfile
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 384
NO_SERVER = "http://127.0.0.1:9/v1"
RUN = "conversation"


def passage(memory: dict[str, Any]) -> str:
    """They have no field for the speaker, so it goes in front of the text."""
    return f"{memory['speaker']}: {memory['text']}" if memory.get("speaker") else memory["text"]


@cache
def _sentence_transformer() -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MODEL)


class Embedder:
    """Their own call to sentence-transformers, with the model loaded once for all conversations."""

    dim = DIMENSIONS

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self.embed_batch([text])[0]

    def embed_batch(self, texts: list[str], memory_action: str | None = None) -> list[list[float]]:
        return _sentence_transformer().encode(texts, show_progress_bar=False).tolist()


class Adapter:
    """Keeps each conversation in a folder of its own, under `root`."""

    def __init__(self, root: Path, embedder: Any = None, llm_url: str = NO_SERVER) -> None:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(root / "mem0"))
        self.root, self.embedder, self.llm_url = root, embedder or Embedder(), llm_url
        self.store: Any = None

    def reset(self) -> None:
        self.open(Path(tempfile.mkdtemp(dir=self.root)))

    def open(self, home: Path) -> None:
        raise NotImplementedError


class Mem0OnFaiss(Adapter):
    """mem0 at its fastest search."""

    provider = "faiss"

    def settings(self, home: Path) -> dict[str, Any]:
        endpoint = {"api_key": "unused", "openai_base_url": self.llm_url}
        vectors = {"path": str(home / "vectors"), "embedding_model_dims": DIMENSIONS}
        vectors |= (
            {"distance_strategy": "cosine"} if self.provider == "faiss" else {"on_disk": True}
        )
        return {
            "llm": {"provider": "openai", "config": {"model": "loopback", **endpoint}},
            "embedder": {"provider": "openai", "config": endpoint},  # Replaced once it is built.
            "vector_store": {"provider": self.provider, "config": vectors},
            "history_db_path": str(home / "history.db"),
        }

    def open(self, home: Path) -> None:
        from mem0 import Memory

        self.store = Memory.from_config(self.settings(home))
        self.store.embedding_model = self.embedder

    def add(self, memory: dict[str, Any]) -> None:
        self.store.add(passage(memory), run_id=RUN, metadata={"turn": memory["id"]}, infer=False)

    def search(self, query: str, time: str | None, limit: int, topic: str = "") -> list[str]:
        filters = {"run_id": RUN} | ({"topic": topic} if topic else {})
        found = self.store.search(query, filters=filters, top_k=limit, threshold=0)
        return [hit["metadata"]["turn"] for hit in found["results"]]


class Mem0(Mem0OnFaiss):
    """mem0 at its best recall: on local Qdrant, where it adds BM25 to cosine."""

    provider = "qdrant"

    def open(self, home: Path) -> None:
        from fastembed import SparseTextEmbedding

        super().open(home)
        stop_words = _english_stop_words()  # The only thing that this model would download.
        self.store.vector_store._bm25_encoder = SparseTextEmbedding(
            "Qdrant/bm25", cache_dir=str(home), specific_model_path=str(home), stopwords=stop_words
        )


def _english_stop_words() -> set[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return set(ENGLISH_STOP_WORDS)


class TeleMem(Mem0OnFaiss):
    """With a run and no user, it searches one scope and embeds the query once."""

    def open(self, home: Path) -> None:
        from telemem import Memory, TeleMemoryConfig

        self.store = Memory(TeleMemoryConfig(**self.settings(home)))
        self.store.embedding_model = self.embedder

    def search(self, query: str, time: str | None, limit: int, topic: str = "") -> list[str]:
        filters = {"topic": topic} if topic else None
        found = self.store.search(query, run_id=RUN, filters=filters, limit=limit, threshold=0)
        return [hit["metadata"]["turn"] for hit in found["results"]]


class Extremis(Adapter):
    def open(self, home: Path) -> None:
        import extremis

        config = extremis.Config(extremis_home=str(home), _env_file=None)
        self.store = extremis.Extremis(config, embedder=self.embedder)

    def add(self, memory: dict[str, Any]) -> None:
        session = memory.get("session") or "default"
        self.store.remember(
            passage(memory), conversation_id=session, metadata={"turn": memory["id"]}
        )

    def search(self, query: str, time: str | None, limit: int, topic: str = "") -> list[str]:
        """It filters by user or agent only, so a topic stands as the agent."""
        found = self.store.recall(query, limit=limit, agent_id=topic or None)
        return [hit.memory.metadata["turn"] for hit in found]


PEERS: dict[str, type[Adapter]] = {
    "mem0": Mem0,
    "mem0-faiss": Mem0OnFaiss,
    "telemem": TeleMem,
    "extremis": Extremis,
}


def serve(system: Any) -> None:
    """Answers each line of stdin. An exception ends the program, and lab shows its traceback."""
    for line in sys.stdin:
        request = json.loads(line)
        op = request.pop("op")
        request.pop("protocol", None)
        with redirect_stdout(sys.stderr):
            result = getattr(system, op)(**request)
        print(json.dumps({"ids": result} if op == "search" else {}), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        serve(PEERS[sys.argv[1]](Path(folder)))
