"""Consolidates the log's new entries, as the Extremis API configures and reports it."""

import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from lab import records
from lab.clock import Clock, system_clock
from lab.engine.consolidating import BackgroundConsolidation, consolidate_into
from lab.extremis.config import Config
from lab.extremis.embedder import to_encoder
from lab.extremis.interfaces import LogStore, MemoryStore
from lab.extremis.records import entry_record, episode_ids
from lab.extremis.storage.adapter import backend_of
from lab.extremis.storage.log import FileLogStore, read_folder
from lab.extremis.types import ConsolidationResult, LogEntry
from lab.facts.function_judge import as_judge
from lab.facts.llm_judge import LLMJudge
from lab.locks import file_lock, thread_lock

_RIVAL_SIMILARITY = 0.8


class LLMConsolidator:
    """Distils log entries into facts and rules, by the model in `config` or else by local rules.

    `embedder`, `judge` and `clock` are as for `Extremis`.
    """

    def __init__(
        self,
        config: Config,
        embedder: Any = None,
        *,
        judge: Any = None,
        clock: Clock = system_clock,
    ) -> None:
        self._config = config
        self._encoder = to_encoder(embedder, config)
        self._judge = judge
        self._clock = clock
        self._one_pass = thread_lock()

    def run_pass(
        self, log: LogStore, local: MemoryStore, consolidated: MemoryStore | None = None
    ) -> ConsolidationResult:
        """Reads `log` past its checkpoint, and writes what it finds to `consolidated` or `local`.

        If a batch fails, the error is raised and the checkpoint stays before that batch.
        """
        started, llm = time.perf_counter(), self._config.language_model()
        store = local if consolidated is None else consolidated
        target = backend_of(store, self._encoder, self._config.namespace, self._clock)
        judge = as_judge(self._judge or (llm and LLMJudge(llm, _RIVAL_SIMILARITY)))
        claim = partial(_unless_forgotten, log)
        check = self._config.support_check() if llm else None
        created = superseded = read = 0
        with self._one_pass, _one_process(log):
            while True:
                pending = list(_pending(log))
                entries, done = [self._as_memory(entry) for entry, _ in pending], 0
                with suppress(_ForgottenError):
                    for batch in consolidate_into(
                        target, entries, llm, judge, _labelled, claim, check
                    ):
                        created, superseded = created + batch.created, superseded + batch.superseded
                        read, done = read + batch.done - done, batch.done
                        if checkpoint := pending[done - 1][1]:
                            log.set_checkpoint(checkpoint)
                    break
        return ConsolidationResult(
            memories_created=created,
            memories_superseded=superseded,
            log_checkpoint=log.get_checkpoint() or "",
            duration_seconds=time.perf_counter() - started,
            notes=f"{read} entries read by {llm.config.model if llm else 'local rules'}",
        )

    def _as_memory(self, entry: LogEntry) -> records.Memory:
        """Cites the entry's episodes, even those that `remember` is only about to store."""
        parents = episode_ids(entry, self._config.chunk_size)
        return replace(entry_record(entry, self._config.namespace), parents=parents)


class _ForgottenError(Exception):
    """An entry left the log while it was being read, so the rest of the log is read again."""


def _unless_forgotten(log: LogStore, facts: list[records.Memory]) -> list[records.Memory]:
    """Refuses facts whose entries are gone from the log, as they would bring that text back.

    `forget` erases from the log first. So it either stops these facts here, or finds them stored.
    """
    cited = {source for fact in facts for source in fact.sources}
    entries = iter(_pending(log))
    while cited:
        if (found := next(entries, None)) is None:
            raise _ForgottenError
        cited.discard(str(found[0].id))
    return facts


def _one_process(log: LogStore) -> AbstractContextManager[None]:
    """Keeps two processes from reading past the same checkpoint."""
    if isinstance(log, FileLogStore):
        return file_lock(log.folder / ".consolidating")
    return nullcontext()


def _pending(log: LogStore) -> Iterable[tuple[LogEntry, str | None]]:
    """The entries past the checkpoint, each with the checkpoint after it where that is known."""
    if isinstance(log, FileLogStore):
        return read_folder(log.folder, log.get_checkpoint())
    end = log.current_checkpoint()  # Taken first: an entry may be read twice, but never missed.
    entries = log.read_since(log.get_checkpoint())
    return [(entry, end if entry is entries[-1] else None) for entry in entries]


def _labelled(fact: records.Memory) -> records.Memory:
    """Copies a fact's owner and session into its metadata, which is where Extremis reads them."""
    whose = {"user_id": fact.scope.user, "agent_id": fact.scope.agent, "speaker": fact.speaker}
    known = {key: value for key, value in whose.items() if value}
    return replace(fact, metadata={**fact.metadata, **known, "conversation_id": fact.session})


class AutoConsolidation(BackgroundConsolidation):
    """Requests a background pass whenever `Config` says that one is due."""

    def __init__(self, config: Config, run_pass: Callable[[], object]) -> None:
        super().__init__(run_pass)
        self._config = config
        self._count = 0
        self._conversation_id: str | None = None

    def count_message(self, conversation_id: str) -> None:
        """A pass is due after every so many messages, and when the conversation changes."""
        config = self._config
        with self._lock:
            self._count += 1
            counted = config.auto_consolidate and not self._count % config.auto_consolidate_every
            ended = self._conversation_id not in (None, conversation_id)
            self._conversation_id = conversation_id
        if counted or (ended and config.consolidate_on_session_end):
            self.request()
