"""Adapts a user's own `MemoryStore` to the calls that the API makes of the engine."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any
from uuid import UUID, uuid4

import numpy as np

from lab import records
from lab.clock import Clock
from lab.engine import Engine
from lab.engine.changes import heir
from lab.errors import InputError
from lab.extremis.interfaces import MemoryStore
from lab.extremis.records import from_record, is_within, to_record
from lab.extremis.storage.sqlite import SQLiteMemoryStore
from lab.extremis.types import Memory, MemoryLayer
from lab.locks import thread_lock
from lab.models.encoder import Encoder
from lab.records import Change, Hit, Scope, Within

_ALL = 2**31 - 1
_NEIGHBOURS = 100
"""How many neighbours to fetch. A user's store knows no scopes, so they are filtered afterwards."""


class StoreAdapter:
    """Stands in for the engine. Ranking, durability and atomicity are left to the user's store."""

    def __init__(self, local: MemoryStore, encoder: Encoder, namespace: str, clock: Clock) -> None:
        self._local = local
        self._encoder = encoder
        self._namespace = namespace
        self.clock = clock
        self._lock = thread_lock()

    def transaction(self) -> AbstractContextManager[Any]:
        return self._lock

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self._encoder.encode(texts) if texts else np.zeros((0, 0), np.float32)

    def _record(self, memory: Memory) -> records.Memory:
        return to_record(memory, self._namespace, self.clock())

    def add(self, memories: Sequence[records.Memory]) -> list[records.Memory]:
        return self.apply([Change("add", new=memory) for memory in memories])

    def apply(
        self, plan: Sequence[Change], vectors: np.ndarray | None = None
    ) -> list[records.Memory]:
        steps = [(change.retire, change.new) for change in plan if change.new]
        if vectors is None:
            vectors = self.embed([new.passage for _, new in steps])
        stored = []
        for (retire, new), vector in zip(steps, vectors, strict=True):
            stored.append(heir(replace(new, id=new.id or str(uuid4())), self.get_many(retire)))
            memory = from_record(stored[-1], vector.tolist())
            for old_id in retire:
                self._local.supersede(UUID(old_id), memory)
            if not retire:
                self._local.store(memory)
        return stored

    def get_many(self, ids: Sequence[str]) -> list[records.Memory]:
        return [self._record(memory) for key in ids if (memory := self._local.get(UUID(key)))]

    def vectors(self, ids: Sequence[str]) -> np.ndarray:
        return self.embed([memory.passage for memory in self.get_many(ids)])

    def select(self, within: Within, *, layers: Sequence[str]) -> list[records.Memory]:
        found = (m for name in layers for m in self._local.list_recent(MemoryLayer(name), _ALL))
        return [self._record(memory) for memory in found][::-1]

    def reinforce(self, ids: Sequence[str], delta: float, within: Within) -> None:
        for key in ids:
            self._local.update_score(UUID(key), delta)

    def touch(self, ids: Sequence[str]) -> None:
        """Does nothing, since counting uses is left to the store's own search."""

    def similar(
        self,
        vector: np.ndarray,
        within: Scope,
        *,
        limit: int,
        threshold: float,
        layers: Sequence[str],
    ) -> list[tuple[records.Memory, float]]:
        if not (find := getattr(self._local, "find_similar", None)):
            return []
        near = [
            (self._record(memory), cosine)
            for layer in map(MemoryLayer, layers)
            for memory, cosine in find(
                vector.tolist(), layer, threshold=threshold, limit=_NEIGHBOURS
            )
        ]
        return [pair for pair in near if pair[0].scope == within][:limit]

    def search(
        self,
        query: str,
        within: Within,
        *,
        limit: int,
        layers: Sequence[str],
        as_of: object,
        min_similarity: float | None = None,
        **_ranking: Any,
    ) -> list[Hit]:
        if as_of is not None:
            raise InputError("as_of= needs lab's own store: a local= store keeps no history.")
        vector = self._encoder.encode([query], query=True)[0].tolist()
        floor = -1.0 if min_similarity is None else min_similarity
        wanted, fetch = [MemoryLayer(layer) for layer in layers], limit
        while True:
            found = self._local.search(vector, layers=wanted, limit=fetch, min_score=floor)
            hits = [
                Hit(self._record(r.memory), r.final_rank, r.relevance, r.relevance) for r in found
            ]
            hits = [hit for hit in hits if is_within(hit.memory.scope, within)]
            if len(hits) >= limit or len(found) < fetch:
                return hits[:limit]
            fetch *= 4


def backend_of(
    local: MemoryStore, encoder: Encoder, namespace: str, clock: Clock
) -> Engine | StoreAdapter:
    if isinstance(local, SQLiteMemoryStore):
        return local.engine
    return StoreAdapter(local, encoder, namespace, clock)
