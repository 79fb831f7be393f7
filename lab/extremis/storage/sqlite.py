"""Offers the engine as a `MemoryStore`."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np

from lab import records
from lab.clock import Clock, system_clock
from lab.engine import Engine
from lab.extremis.config import Config
from lab.extremis.embedder import to_encoder
from lab.extremis.recall import to_result
from lab.extremis.records import from_record, id_texts, layer_names, to_record
from lab.extremis.types import Memory, MemoryLayer, RecallResult
from lab.locks import thread_lock
from lab.records import Change, Within


class SQLiteMemoryStore:
    """The memories of `config.namespace` in the file `db_path`, which opens when first used."""

    def __init__(
        self,
        db_path: str | Path,
        config: Config,
        *,
        embedder: Any = None,
        clock: Clock = system_clock,
    ) -> None:
        self.path = Path(db_path).expanduser().absolute()
        self.config = config
        self.encoder = to_encoder(embedder, config)
        self._clock = clock
        self._within = Within(config.namespace)
        self._engine: Engine | None = None
        self._opening = thread_lock()

    @property
    def engine(self) -> Engine:
        """The engine on this file, which is opened on first use."""
        with self._opening:
            if self._engine is None:
                self._engine = Engine(self.path, encoder=self.encoder, clock=self._clock)
            return self._engine

    def use_embedder(self, embedder: Any) -> None:
        """Switches to `embedder`. The engine refuses it if the file holds another one's vectors."""
        encoder = to_encoder(embedder, self.config)
        if encoder.name != self.encoder.name:
            self.close()
            self.encoder = encoder

    def close(self) -> None:
        """Saves the indexes and closes the file. A later call opens it again."""
        with self._opening:
            if self._engine is not None:
                self._engine.close()
            self._engine = None

    def store(self, memory: Memory) -> Memory:
        """Adds a memory, or replaces the one with its id. It is embedded if it has no embedding."""
        return self._apply(memory, retire=())

    def supersede(self, old_id: UUID, new_memory: Memory) -> None:
        """Stores `new_memory`, and retires the memory with `old_id` in the same transaction."""
        old = self._record(old_id)
        self._apply(new_memory, retire=(old.id,) if old and not old.valid_until else ())

    def _apply(self, memory: Memory, retire: tuple[str, ...]) -> Memory:
        record = to_record(memory, self.config.namespace, self._clock())
        if stored := self._record(memory.id):
            only_replaced = set(stored.replaces).difference(stored.parents)
            parents = tuple(key for key in record.parents if key not in only_replaced)
            record = replace(
                record, sources=stored.sources, parents=parents, replaces=stored.replaces
            )
        vectors = np.array([memory.embedding]) if memory.embedding else None
        change = Change("supersede" if retire else "add", retire, record)
        return from_record(self.engine.apply([change], vectors)[0], memory.embedding)

    def get(self, memory_id: UUID) -> Memory | None:
        """Gives the memory with this id, or None if this namespace has none."""
        record = self._record(memory_id)
        return from_record(record) if record else None

    def _record(self, memory_id: UUID) -> records.Memory | None:
        record = self.engine.get(str(memory_id))
        return record if record and record.scope.namespace == self.config.namespace else None

    def search(
        self,
        query_embedding: list[float],
        layers: list[MemoryLayer] | None = None,
        limit: int = 10,
        min_score: float = 0.0,
    ) -> list[RecallResult]:
        """Gives the `limit` best memories of `layers` whose cosine similarity reaches `min_score`.

        It ranks by cosine, score and recency alone, since the other signals need the query's text.
        """
        hits = self.engine.search(
            np.asarray(query_embedding),
            self._within,
            limit=limit,
            layers=None if layers is None else layer_names(layers),
            min_similarity=min_score,
            prior=self.config.prior(),
        )
        self.engine.touch([hit.memory.id for hit in hits])
        return [to_result(hit, self._clock(), self.config) for hit in hits]

    def update_score(self, memory_id: UUID, delta: float) -> None:
        """Adds `delta` to a memory's score."""
        self.engine.reinforce(id_texts(memory_id), delta, self._within)

    def list_recent(self, layer: MemoryLayer | None = None, limit: int = 50) -> list[Memory]:
        """Gives up to `limit` live memories, of one layer or all, the last written first."""
        layers = None if layer is None else layer_names(layer)
        found = self.engine.select(self._within, layers=layers, limit=limit, newest_first=True)
        return [from_record(record) for record in found]

    def find_similar(
        self,
        embedding: list[float],
        layer: MemoryLayer,
        threshold: float = 0.85,
        limit: int = 3,
        exclude_id: UUID | None = None,
    ) -> list[tuple[Memory, float]]:
        """Gives up to `limit` memories whose cosine reaches `threshold`, each with that cosine."""
        near = self.engine.similar(
            np.asarray(embedding),
            self._within,
            limit=limit + 1,
            threshold=threshold,
            layers=layer_names(layer),
        )
        return [(from_record(m), cosine) for m, cosine in near if m.id != str(exclude_id)][:limit]
