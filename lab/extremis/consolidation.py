"""Turning the log's new entries into facts and rules, on request or in the background."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from lab import records
from lab.clock import Clock, system_clock
from lab.compaction.consolidation import consolidate
from lab.compaction.fusion import FLOOR, NEIGHBOURS, fuse, worth_fusing
from lab.extremis.compact import apply_unless_forgotten
from lab.extremis.config import Config
from lab.extremis.embedder import to_encoder
from lab.extremis.episodes import episode_ids, whole
from lab.extremis.foreign import Backend, backend_of
from lab.extremis.interfaces import LogStore, MemoryStore
from lab.extremis.log import FileLogStore, read_folder
from lab.extremis.types import ConsolidationResult, LogEntry
from lab.models.llm import LLM
from lab.records import Change

_RIVAL_SIMILARITY = 0.8

logger = logging.getLogger(__name__)


class LLMConsolidator:
    """Uses the configured language model, or the local rules if there is none."""

    def __init__(
        self, config: Config, embedder: Any = None, *, clock: Clock = system_clock
    ) -> None:
        self._config = config
        self._encoder = to_encoder(embedder, config)
        self._clock = clock
        self._one_pass = threading.Lock()

    def run_pass(
        self, log: LogStore, local: MemoryStore, consolidated: MemoryStore | None = None
    ) -> ConsolidationResult:
        """A failure is raised, and the checkpoint stays before the entries that it concerns."""
        started, llm = time.perf_counter(), self._config.language_model()
        source, target = (
            backend_of(store, self._encoder, self._config.namespace, self._clock)
            for store in (local, local if consolidated is None else consolidated)
        )
        changes: list[Change] = []
        with self._one_pass:
            with source.transaction():
                pending = _pending(log)
                entries = [self._as_memory(entry, source) for entry, _ in pending]
            for batch in consolidate(entries, llm):
                for fact in batch.memories:
                    changes += _store(target, fact, llm, fact.parents if target is source else ())
                if checkpoint := pending[batch.done - 1][1]:
                    log.set_checkpoint(checkpoint)
        return ConsolidationResult(
            memories_created=sum(change.action != "dedup" for change in changes),
            memories_superseded=sum(len(change.retire) for change in changes),
            log_checkpoint=log.get_checkpoint() or "",
            duration_seconds=time.perf_counter() - started,
            notes=f"{len(entries)} entries read by {llm.config.model if llm else 'local rules'}",
        )

    def _as_memory(self, entry: LogEntry, source: Backend) -> records.Memory:
        stored = source.get_many(episode_ids(entry, self._config.chunk_size))
        return replace(whole(entry, self._config.namespace), parents=tuple(m.id for m in stored))


def _pending(log: LogStore) -> Sequence[tuple[LogEntry, str | None]]:
    """The entries past the checkpoint, each with the checkpoint after it where that is known."""
    if isinstance(log, FileLogStore):
        return list(read_folder(log.folder, log.get_checkpoint()))
    end = log.current_checkpoint()  # Taken first: an entry may be read twice, but never missed.
    entries = log.read_since(log.get_checkpoint())
    return [(entry, end if entry is entries[-1] else None) for entry in entries]


def _store(
    backend: Backend, fact: records.Memory, llm: LLM | None, basis: Sequence[str]
) -> list[Change]:
    whose = {"user_id": fact.scope.user, "agent_id": fact.scope.agent, "speaker": fact.speaker}
    known = {key: value for key, value in whose.items() if value}
    fact = replace(fact, metadata={**fact.metadata, **known, "conversation_id": fact.session})
    vector = backend.embed([fact.passage])[0]
    near = backend.similar(
        vector, fact.scope, limit=NEIGHBOURS, threshold=FLOOR, layers=[fact.layer]
    )
    rivals = worth_fusing(fact, near, _RIVAL_SIMILARITY)
    plan = fuse([fact], rivals, llm)
    apply_unless_forgotten(backend, plan, [*basis, *(rival.id for rival in rivals)])
    return plan


class AutoConsolidation:
    """Starts a pass on a thread when `Config` says that one is due. A failed pass is logged."""

    def __init__(self, config: Config, run_pass: Callable[[], object]) -> None:
        self._config = config
        self._run_pass = run_pass
        self._worker = ThreadPoolExecutor(1)
        self._latest: Future[None] | None = None
        self._lock = threading.Lock()
        self._count = 0
        self._conversation_id: str | None = None

    def noticed(self, conversation_id: str) -> None:
        config = self._config
        with self._lock:
            self._count += 1
            counted = config.auto_consolidate and not self._count % config.auto_consolidate_every
            ended = self._conversation_id not in (None, conversation_id)
            self._conversation_id = conversation_id
            queued = self._latest and not (self._latest.running() or self._latest.done())
            if not queued and (counted or (ended and config.consolidate_on_session_end)):
                self._latest = self._worker.submit(self._run)

    def wait(self) -> None:
        if self._latest:
            self._latest.result()

    def _run(self) -> None:
        try:
            self._run_pass()
        except Exception:
            logger.exception("Consolidation failed. The next pass will read these entries again.")
