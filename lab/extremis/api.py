"""The Extremis API, as calls to the engine."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self
from uuid import UUID

from lab import attention, limits
from lab.clock import Clock, When, system_clock, to_time
from lab.engine import Engine
from lab.engine.checks import checked, checked_limit, checked_metadata, checked_text, time_in
from lab.engine.rankers import ServedRanker, or_nothing
from lab.engine.write.facts import write_facts
from lab.engine.write.policy import Dialogue, WritePolicy
from lab.engine.write.writer import Writer
from lab.errors import InputError
from lab.extremis import types
from lab.extremis.compaction import compact
from lab.extremis.config import Config
from lab.extremis.consolidation import AutoConsolidation, LLMConsolidator
from lab.extremis.embedder import EncoderEmbedder
from lab.extremis.forget import forget
from lab.extremis.interfaces import Embedder, LogStore, MemoryStore
from lab.extremis.recall import PINNED, merged, to_result
from lab.extremis.records import episodes, from_record, id_texts, layer_names, new_record, within
from lab.extremis.storage.adapter import backend_of
from lab.extremis.storage.kg import SQLiteKGStore
from lab.extremis.storage.log import FileLogStore
from lab.extremis.storage.sqlite import SQLiteMemoryStore
from lab.extremis.types import EntityType, LogEntry, MemoryLayer, Observation
from lab.facts.function_judge import as_judge
from lab.facts.llm_judge import LLMJudge
from lab.prompt import DEFAULT_TOKENS, PromptContext, context_from_store
from lab.steps.serve.opening import encoder_named_by, open_serving
from lab.store.reading import namespaces_in
from lab.writing.notes import annotated

if TYPE_CHECKING:
    import pandas as pd

Metadata = Mapping[str, Any] | None
FAILURE_WEIGHT = 1.5
_DEDUPLICATED = ("semantic", "procedural")


class Extremis:
    """Layered memory for an agent. Threads may share an instance, and processes its files."""

    def __init__(
        self,
        config: Config | None = None,
        log: LogStore | None = None,
        local: MemoryStore | None = None,
        embedder: Embedder | str | None = None,
        *,
        pipeline: Any = None,
        ranker: Any = None,
        judge: Any = None,
        clock: Clock = system_clock,
    ) -> None:
        """Opens the files that `config` names, or uses your own `log`, `local` or `embedder`.

        `pipeline` is served whole, in place of the API's own way to write, compact and rank.
        `ranker` takes the place of the match alone; "cosine" is the original's. Each is a name or
        steps. `judge` decides whether one statement replaces another.
        """
        config = self._config = config or Config()
        self._clock = clock
        if isinstance(local, SQLiteMemoryStore):
            own = local
            if embedder is not None:
                own.use_embedder(embedder)
        elif local is not None and not (ranker is None and pipeline is None):
            name = "ranker" if pipeline is None else "pipeline"
            raise InputError(f"{name}= needs lab's own store: a local= store ranks by itself.")
        else:
            path = config.resolved_local_db_path()
            if embedder is None and "embedder" not in config.model_fields_set:
                embedder = encoder_named_by(pipeline)
            own = SQLiteMemoryStore(path, config, embedder=embedder, clock=clock)
        self._own_store = own  # It holds the graph, even beside a user's store.
        self._is_served_whole = pipeline is not None
        self._serving = open_serving(pipeline, ranker, own.encoder, WritePolicy())
        self._judge, self._is_judge_given = as_judge(judge), judge is not None
        self._namespace = own.config.namespace
        self._local: MemoryStore = own if local is None else local
        self._backend = backend_of(self._local, own.encoder, self._namespace, clock)
        if isinstance(self._backend, Engine) and judge is not None:
            self._backend.judge = self._judge
        self._embedder = embedder if hasattr(embedder, "embed") else EncoderEmbedder(own.encoder)
        if log is None:
            log = FileLogStore(config.resolved_log_dir(), self._namespace, clock=clock)
        self._log = log
        self._consolidator = LLMConsolidator(own.config, own.encoder, judge=judge, clock=clock)
        self._auto = AutoConsolidation(config, self.consolidate)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __fspath__(self) -> str:
        """It stands for its store's file, as in `lab.explore(memory)`."""
        path = str(self._own_store.path)
        if namespaces_in(self._own_store.path) - {self._namespace}:
            raise InputError(
                f"{path} holds other namespaces too, so this object cannot stand for it. For a "
                f"dataset of this one, use lab.load({path!r}, namespace={self._namespace!r})."
            )
        return path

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
        """Logs a message, then stores it as episodic memory.

        content: the text, which is kept word for word.
        role: who said it, such as "user" or "assistant".
        conversation_id: the session that it belongs to.
        metadata: JSON values to keep with it. A `speaker` among them helps recall.
        user_id, agent_id: whose memory it is.
        timestamp: when it was said. By default that is the time in `metadata`, or now.
        """
        is_blank = isinstance(content, str) and not content.strip()
        details = _with_ids(metadata, user_id, agent_id)
        said = time_in(details) if timestamp is None else to_time(timestamp, "timestamp")
        entry = LogEntry(
            namespace=self._namespace,
            timestamp=said or self._clock(),
            role=checked_text(role, "role"),
            content="" if is_blank else checked_text(content, "content"),
            conversation_id=checked_text(conversation_id, "conversation_id"),
            metadata=details,
        )
        chunk_size = 0 if self._is_served_whole else self._config.chunk_size
        messages = episodes(entry, self._namespace, chunk_size)
        for message in messages:  # What the store would refuse must not reach the log.
            checked(message)
        self._log.append(entry)
        if isinstance(self._backend, Engine):
            self._writer("remember()").write([Dialogue(tuple(messages), logged=True)])
        else:
            self._backend.add(messages)
        self._auto.count_message(conversation_id)

    def retry(self) -> int:
        """Extracts the facts on which a served pipeline's LLM failed, and gives their number."""
        return len(self._writer("retry()").retry())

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
        """Gives identity and procedural memories first, and then the best matches for `query`.

        limit: the most results. The pinned memories take at most half while matches remain.
        layers: the layers to search for matches. By default it searches all.
        min_score: the least cosine similarity of a match.
        user_id, agent_id: only memories with these ids are read.
        as_of: a past time. The result is then what was valid at that time.
        """
        limit, ranker = checked_limit(limit), self._serving.ranker
        weighs = isinstance(ranker, ServedRanker) and ranker.weighs
        search = partial(
            self._backend.search,
            checked_text(query, "The query", limits.QUERY_CHARS),
            within(self._namespace, user_id, agent_id),
            limit=limit,
            ranker=ranker,
            prior=None if weighs or self._is_served_whole else self._config.prior(),
            as_of=as_of,
        )
        pinned = [MemoryLayer.IDENTITY.value] if self._serving.derives_rules else PINNED
        wanted = [name for name in layer_names(layers or MemoryLayer) if name not in pinned]
        lenient = min_score is None and "recall_min_relevance" not in self._config.model_fields_set
        floor: float | None = self._config.recall_min_relevance if min_score is None else min_score
        floor = None if lenient and self._is_served_whole else floor
        if lenient and self._serving.abstains:
            ranker = or_nothing(ranker)
        matching = partial(search, ranker=ranker, min_similarity=floor, keep_keyword_hits=lenient)
        ranked = matching(layers=wanted) if wanted else []
        hits = merged(search(layers=pinned), ranked, limit)
        self._backend.touch([hit.memory.id for hit in hits])
        now = self._clock() if as_of is None else to_time(as_of)
        return [to_result(hit, now, self._config) for hit in hits]

    def context(
        self,
        query: str,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        tokens: int = DEFAULT_TOKENS,
        as_of: When | None = None,
    ) -> PromptContext:
        """Gives what to put in a prompt for `query`, in at most `tokens`. `str()` is its text.

        It has the relevant memories in time order, and a standing profile of the pinned memories
        and of lasting constraints, such as allergies. The other arguments are as for `recall`.
        """
        engine, serving, config = self._engine("context()"), self._serving, self._config
        weighs = isinstance(serving.ranker, ServedRanker) and serving.ranker.weighs
        lenient = "recall_min_relevance" not in config.model_fields_set
        context = context_from_store(
            engine,
            replace(serving, abstains=serving.abstains and lenient),
            checked_text(query, "The query", limits.QUERY_CHARS),
            within(self._namespace, user_id, agent_id),
            tokens,
            as_of=as_of,
            min_similarity=None
            if lenient and self._is_served_whole
            else config.recall_min_relevance,
            keep_keyword_hits=lenient,
            prior=None if weighs or self._is_served_whole else config.prior(),
            pinned=[MemoryLayer.IDENTITY.value] if serving.derives_rules else PINNED,
        )
        engine.touch([memory.id for memory in context.memories])
        return context

    def report_outcome(
        self, memory_ids: Iterable[UUID | str], success: bool, weight: float = 1.0
    ) -> None:
        """Adds `weight` to each memory's score, or on failure takes away 1.5 times as much."""
        delta = weight if success else -FAILURE_WEIGHT * weight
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
        """Writes a memory straight to a layer, without logging it, and gives the stored memory.

        A semantic or procedural memory supersedes one that it restates or updates.

        expires_at: the time from which it is no longer recalled.
        confidence: how sure it is, from 0 to 1.
        metadata, user_id, agent_id, timestamp: as for `remember`.
        """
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
        time = record.time or time_in(record.metadata) or self._clock()
        record = annotated(checked(replace(record, time=time, created_at=time)))
        outcomes = write_facts(
            self._backend,
            [record],
            self._judge if record.layer in _DEDUPLICATED else None,
            floor=self._config.dedup_similarity_threshold,
            keep_ids=False,
            similarity_key="supersedes_similarity",
        )
        (stored,) = self._backend.get_many([outcomes[0].memory.id]) or [outcomes[0].memory]
        return from_record(stored, self._backend.vectors([stored.id])[0].tolist())

    def compact(self, layer: MemoryLayer | str | None = None) -> types.CompactionResult:
        """Runs the pipeline's compaction steps on `layer`, by default on every unpinned layer.

        Without such steps, it retires repeats and contradicted facts, by default in the semantic
        layer.
        """
        planners = self._serving.planners
        usual = [name for name in MemoryLayer if name not in PINNED] if planners else ["semantic"]
        llm = None if self._is_judge_given or planners else self._config.language_model()
        judge = LLMJudge(llm) if llm else self._judge
        layers = layer_names(layer or usual)
        return compact(self._backend, within(self._namespace), layers, planners, judge)

    def restore(self, memory_id: UUID | str) -> types.Memory:
        """Brings back a memory that was superseded or compacted away. It is not retired again."""
        engine, (key,) = self._engine("restore()"), id_texts(memory_id)
        if self._own_store.get(UUID(key)) is None:
            raise InputError(f"No memory has the id {key!r}. frame(retired=True) lists them all.")
        return from_record(engine.restore(key))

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
        writer, scopes = self._writer("forget()"), within(self._namespace, user_id, agent_id)
        count = forget(writer, self._log, scopes, ids, conversation_id, self._config.chunk_size)
        if everything:
            self._kg.forget(None)
        return count

    def frame(self, retired: bool = False) -> "pd.DataFrame":
        """Gives this namespace's live memories as a table. `retired` adds the retired ones."""
        return self._engine("frame()").frame(within(self._namespace), retired)

    def _engine(self, feature: str) -> Engine:
        if not isinstance(self._backend, Engine):
            raise InputError(f"{feature} needs lab's own store, and local= is another.")
        return self._backend

    def _writer(self, feature: str) -> Writer:
        return Writer(self._engine(feature), self._serving.policy)

    def kg_add_entity(
        self, name: str, type: EntityType | str, metadata: Metadata = None
    ) -> types.Entity:
        """Adds an entity to the knowledge graph, or replaces the type and metadata of that name."""
        return self._kg.add_entity(name, type, metadata)

    def kg_add_relationship(
        self,
        from_entity: str,
        to_entity: str,
        rel_type: str,
        weight: float = 1.0,
        metadata: Metadata = None,
    ) -> types.Relationship:
        """Links two entities by `rel_type`, or replaces that link's weight and metadata."""
        return self._kg.add_relationship(from_entity, to_entity, rel_type, weight, metadata)

    def kg_add_attribute(self, entity: str, key: str, value: str) -> types.KGAttribute:
        """Sets the attribute `key` of an entity to `value`."""
        return self._kg.add_attribute(entity, key, value)

    def kg_query(self, name: str) -> types.EntityResult | None:
        """Gives the entity of this name with its relationships and attributes, or None."""
        return self._kg.query_entity(name)

    def kg_traverse(self, name: str, depth: int = 2) -> list[types.EntityResult]:
        """Gives the entities within `depth` relationships of the one named, nearest first."""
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
        """Scores from 0 to 100 how much attention a message deserves, by rules alone.

        sender: who sent it. One of `owner_ids` scores 100, and one on the `allowlist` gets a bonus.
        channel: "dm" scores most, "broadcast" least, and any other name in between.
        context: the flags `ongoing`, `new_thread` and `already_answered`.
        """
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
        """Picks a conversation's newest log entries of each priority. It writes nothing."""
        entries = [e for e in self._log.read_since(None) if e.conversation_id == conversation_id]
        return [
            Observation.of(entries[position], priority)
            for position, priority in attention.observe([entry.content for entry in entries])
        ]

    def get_local_store(self) -> MemoryStore:
        """Gives the store that holds the memories."""
        return self._local

    def get_log(self) -> LogStore:
        """Gives the log that `remember` appends to."""
        return self._log

    def get_kg(self) -> SQLiteKGStore:
        """Gives this namespace's knowledge graph."""
        return self._kg

    @cached_property
    def _kg(self) -> SQLiteKGStore:
        database = self._own_store.engine.store.database
        return SQLiteKGStore(database, self._own_store.config, clock=self._clock)


def _with_ids(metadata: Metadata, user_id: str | None, agent_id: str | None) -> dict[str, Any]:
    ids = {"user_id": user_id, "agent_id": agent_id}
    given = {key: value for key, value in ids.items() if value is not None}
    return checked_metadata(metadata) | checked_metadata(given)
