"""The Extremis API, as calls to the engine."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self
from uuid import UUID

from lab import attention, limits
from lab.clock import Clock, When, system_clock, to_time
from lab.engine import Engine, resolve_ranker
from lab.engine.checks import checked, checked_limit, checked_metadata, checked_text
from lab.errors import InputError
from lab.extremis import dedup, types
from lab.extremis.compact import compact
from lab.extremis.config import Config
from lab.extremis.consolidation import AutoConsolidation, LLMConsolidator
from lab.extremis.embedder import EncoderEmbedder
from lab.extremis.episodes import episodes
from lab.extremis.foreign import backend_of
from lab.extremis.forget import forget
from lab.extremis.interfaces import Embedder, LogStore, MemoryStore
from lab.extremis.kg import SQLiteKGStore
from lab.extremis.log import FileLogStore
from lab.extremis.recall import PINNED, merged, to_result
from lab.extremis.records import from_record, id_texts, layer_names, new_record, within
from lab.extremis.store import SQLiteMemoryStore
from lab.extremis.types import EntityType, LogEntry, MemoryLayer, Observation
from lab.graph import Graph

if TYPE_CHECKING:
    import pandas as pd

Metadata = Mapping[str, Any] | None
_FAILURE_WEIGHT = 1.5


class Extremis:
    """Memory for an agent, in layers. Threads may share it, and processes its files."""

    def __init__(
        self,
        config: Config | None = None,
        log: LogStore | None = None,
        local: MemoryStore | None = None,
        embedder: Embedder | str | None = None,
        *,
        ranker: Any = None,
        clock: Clock = system_clock,
    ) -> None:
        """`ranker` is a name, such as "cosine" for the original's ranking, or a pipeline."""
        config = self._config = config or Config()
        self._clock = clock
        if isinstance(local, SQLiteMemoryStore):
            own = local
            if embedder is not None:
                own.use_embedder(embedder)
        elif local is not None and ranker is not None:
            raise InputError("ranker= needs lab's own store: a local= store ranks by itself.")
        else:
            path = config.resolved_local_db_path()
            own = SQLiteMemoryStore(path, config, embedder=embedder, clock=clock)
        self._own_store = own  # It holds the graph, even beside a user's store.
        self._ranker = resolve_ranker(ranker, own.encoder)
        self._namespace = own.config.namespace
        self._local: MemoryStore = own if local is None else local
        self._backend = backend_of(self._local, own.encoder, self._namespace, clock)
        self._embedder = embedder if hasattr(embedder, "embed") else EncoderEmbedder(own.encoder)
        if log is None:
            log = FileLogStore(config.resolved_log_dir(), self._namespace, clock=clock)
        self._log = log
        self._consolidator = LLMConsolidator(own.config, own.encoder, clock=clock)
        self._auto = AutoConsolidation(config, self.consolidate)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Waits for background consolidation and saves the indexes. Writes are safe without it."""
        self._auto.wait()
        self._own_store.close()

    def remember(
        self,
        content: str,
        role: str = "user",
        conversation_id: str = "default",
        metadata: Metadata = None,
        user_id: str | None = None,
        agent_id: str | None = None,
        *,
        timestamp: When | None = None,
    ) -> None:
        """Logs a message, then stores it as episodic memory. `metadata["speaker"]` helps recall."""
        is_blank = isinstance(content, str) and not content.strip()
        entry = LogEntry(
            namespace=self._namespace,
            timestamp=self._clock() if timestamp is None else to_time(timestamp, "timestamp"),
            role=checked_text(role, "role"),
            content="" if is_blank else checked_text(content, "content"),
            conversation_id=checked_text(conversation_id, "conversation_id"),
            metadata=_with_ids(metadata, user_id, agent_id),
        )
        self._log.append(entry)
        self._backend.add(episodes(entry, self._namespace, self._config.chunk_size))
        self._auto.noticed(conversation_id)

    def recall(
        self,
        query: str,
        limit: int = 10,
        layers: Iterable[MemoryLayer | str] | None = None,
        min_score: float | None = None,
        user_id: str | None = None,
        agent_id: str | None = None,
        *,
        as_of: When | None = None,
    ) -> list[types.RecallResult]:
        """Identity and procedural memories first, then the best matches of `layers` (or all)."""
        limit = checked_limit(limit)
        search = partial(
            self._backend.search,
            checked_text(query, "The query", limits.QUERY_CHARS),
            within(self._namespace, user_id, agent_id),
            limit=limit,
            ranker=self._ranker,
            prior=self._config.prior(),
            as_of=as_of,
        )
        wanted = [name for name in layer_names(layers or MemoryLayer) if name not in PINNED]
        floor = self._config.recall_min_relevance if min_score is None else min_score
        lenient = min_score is None and "recall_min_relevance" not in self._config.model_fields_set
        ranked = (
            search(layers=wanted, min_similarity=floor, keep_keyword_hits=lenient) if wanted else []
        )
        hits = merged(search(layers=PINNED), ranked, limit)
        self._backend.touch([hit.memory.id for hit in hits])
        now = self._clock() if as_of is None else to_time(as_of)
        return [to_result(hit, now, self._config) for hit in hits]

    def report_outcome(
        self, memory_ids: Iterable[UUID | str], success: bool, weight: float = 1.0
    ) -> None:
        """Adds `weight` to each memory's score, or on failure takes away 1.5 times as much."""
        delta = weight if success else -_FAILURE_WEIGHT * weight
        self._backend.reinforce(id_texts(memory_ids), delta, within(self._namespace))

    def remember_now(
        self,
        content: str,
        layer: MemoryLayer | str,
        expires_at: When | None = None,
        confidence: float = 0.9,
        metadata: Metadata = None,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        timestamp: When | None = None,
    ) -> types.Memory:
        """Writes to a layer, past the log. A fact or rule supersedes one that it nearly repeats."""
        if not 0 <= confidence <= 1:
            raise InputError(f"confidence={confidence!r} must lie between 0 and 1.")
        record = new_record(
            content,
            self._namespace,
            _with_ids(metadata, user_id, agent_id),
            layer=types.member(MemoryLayer, layer).value,
            confidence=confidence,
            time=timestamp,
            expires_at=expires_at,
        )
        record = checked(record)
        vectors = self._backend.embed([record.passage])
        stored = dedup.write(
            self._backend, record, vectors, self._config.dedup_similarity_threshold
        )
        return from_record(stored, vectors[0].tolist())

    def compact(self, layer: MemoryLayer | str = MemoryLayer.SEMANTIC) -> types.CompactionResult:
        """Settles a layer's repeats and contradictions, all or none, by LLM or else by rule."""
        name, llm = types.member(MemoryLayer, layer).value, self._config.language_model()
        return compact(self._backend, within(self._namespace), name, llm)

    def consolidate(self) -> types.ConsolidationResult:
        """Distils the log's new entries into semantic and procedural memories."""
        return self._consolidator.run_pass(self._log, self._local)

    def forget(
        self,
        memory_ids: Iterable[UUID | str] | UUID | str | None = None,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        conversation_id: str | None = None,
        everything: bool = False,
    ) -> int:
        """Erases what matches every argument, with its log entries and all derived from it.

        `everything` is this namespace, with its graph. Gives the number of memories erased.
        """
        narrowed = any(v is not None for v in (memory_ids, user_id, agent_id, conversation_id))
        if narrowed == everything:
            raise InputError(
                "Tell forget() what to erase: memory ids, user_id=, agent_id= or "
                "conversation_id=, or else everything=True alone."
            )
        ids = None if memory_ids is None else id_texts(memory_ids)
        engine, scopes = self._engine("forget()"), within(self._namespace, user_id, agent_id)
        count = forget(engine, self._log, scopes, ids, conversation_id, self._config.chunk_size)
        if everything:
            self._kg.forget(None)
        return count

    def frame(self, retired: bool = False) -> "pd.DataFrame":
        """This namespace's live memories as a table, or with `retired` all that it has held."""
        return self._engine("frame()").frame(within(self._namespace), retired)

    def _engine(self, feature: str) -> Engine:
        if not isinstance(self._backend, Engine):
            raise InputError(f"{feature} needs lab's own store, and local= is another.")
        return self._backend

    def kg_add_entity(
        self, name: str, type: EntityType | str, metadata: Metadata = None
    ) -> types.Entity:
        return self._kg.add_entity(name, type, metadata)

    def kg_add_relationship(
        self,
        from_entity: str,
        to_entity: str,
        rel_type: str,
        weight: float = 1.0,
        metadata: Metadata = None,
    ) -> types.Relationship:
        return self._kg.add_relationship(from_entity, to_entity, rel_type, weight, metadata)

    def kg_add_attribute(self, entity: str, key: str, value: str) -> types.KGAttribute:
        return self._kg.add_attribute(entity, key, value)

    def kg_query(self, name: str) -> types.EntityResult | None:
        return self._kg.query_entity(name)

    def kg_traverse(self, name: str, depth: int = 2) -> list[types.EntityResult]:
        return self._kg.traverse(name, depth)

    def score_attention(
        self,
        message: str,
        sender: str = "",
        channel: str = "dm",
        owner_ids: Collection[str] | None = None,
        allowlist: Collection[str] | None = None,
        context: Metadata = None,
    ) -> types.AttentionResult:
        scored = attention.score_attention(
            message,
            sender,
            channel,
            owners=owner_ids or (),
            allowlist=allowlist or (),
            context=context,
            thresholds=self._config.thresholds(),
        )
        return types.AttentionResult(**scored._asdict())

    def observe(self, conversation_id: str = "default") -> list[Observation]:
        """The conversation's newest critical, context and other entries. It writes nothing."""
        entries = [e for e in self._log.read_since(None) if e.conversation_id == conversation_id]
        return [
            Observation.of(entries[position], priority)
            for position, priority in attention.observe([entry.content for entry in entries])
        ]

    def get_local_store(self) -> MemoryStore:
        return self._local

    def get_log(self) -> LogStore:
        return self._log

    def get_kg(self) -> SQLiteKGStore:
        return self._kg

    @cached_property
    def _kg(self) -> SQLiteKGStore:
        database = self._own_store.engine.store.database
        return SQLiteKGStore(Graph(database, self._namespace, self._clock))


def _with_ids(metadata: Metadata, user_id: str | None, agent_id: str | None) -> dict[str, Any]:
    ids = {"user_id": user_id, "agent_id": agent_id}
    given = {key: value for key, value in ids.items() if value is not None}
    return checked_metadata(metadata) | checked_metadata(given)
