"""Stores dialogues word for word, and then does with them what the policy says."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lab.engine.engine import Engine
from lab.engine.write.derived import derive
from lab.engine.write.extracting import Extraction
from lab.engine.write.messages import Entries, entries_for
from lab.engine.write.pending import Job, PendingQueue
from lab.engine.write.policy import Dialogue, WritePolicy, WriteResult
from lab.errors import InputError, ModelError
from lab.records import EVERYTHING, TRANSCRIPT, Memory, Selection
from lab.writing.procedures import listed_procedure

BUFFER_SIZE = 64


class WriteIncompleteError(ModelError):
    """A model failed on some jobs, which wait in the queue. `outcomes` is what was stored."""

    def __init__(
        self,
        failures: Sequence[tuple[Job, ModelError]],
        total: int,
        outcomes: Sequence[WriteResult],
    ) -> None:
        job, cause = failures[0]
        super().__init__(
            f"A model failed on {len(failures)} of {total} turns. They are kept: call retry(). "
            f"The first failure: {cause}"
        )
        self.outcomes, self.procedural, self.__cause__ = list(outcomes), job.procedural, cause


class Writer:
    """Writes to an engine by a policy. Threads may share it."""

    def __init__(self, engine: Engine, policy: WritePolicy) -> None:
        self.engine, self.policy = engine, policy
        self.queue = PendingQueue(engine)

    def write(
        self, dialogues: Sequence[Dialogue], buffer_size: int = BUFFER_SIZE
    ) -> list[WriteResult]:
        """Remembers each message that its scope has not been given before.

        The messages are on disk before an LLM is asked. If a model fails, all else is still done,
        and `WriteIncompleteError` is raised. Facts are written whenever `buffer_size` of them wait.
        """
        if self.policy.llm is None and any(
            d.prompt is not None or d.instructions for d in dialogues
        ):
            raise InputError(
                "A prompt needs a language model to read it. Name one in the config's llm "
                "section or in OPENAI_MODEL, or leave prompt out."
            )
        calls = [(Job.of(dialogue), dialogue) for dialogue in dialogues if dialogue.messages]
        return self._complete(calls, [], buffer_size)

    def keep(self, dialogues: Sequence[Dialogue]) -> list[WriteResult]:
        """Stores every message as it is given, repeats too, with no notes and no LLM."""
        policy = replace(self.policy, llm=None, facts_only=False)
        calls = [(None, dialogue) for dialogue in dialogues if dialogue.messages]
        return self._store(calls, policy, infer=False)[0]

    def retry(self, buffer_size: int = BUFFER_SIZE) -> list[WriteResult]:
        """Does the jobs that wait in the queue. Each is stored once, however many callers try."""
        jobs = self.queue.jobs()
        calls = [(job, job.dialogue()) for job in jobs if job.unwritten]
        return self._complete(calls, [job for job in jobs if not job.unwritten], buffer_size)

    def pending(self) -> list[Memory]:
        """Gives the messages on which a model has failed, or is working now."""
        return [
            replace(message, time=message.time or job.time)
            for job in self.queue.jobs()
            for message in job.unwritten or self.engine.get_many(job.message_ids)
        ]

    def erase(self, ids: Sequence[str], within: Selection = EVERYTHING) -> list[Memory]:
        """Erases memories with their `versions` and all derived from them, and gives them all."""
        versions = self.engine.versions(self.engine.store.by_id(ids, deleted=True))
        with self.engine.transaction():
            self.queue.forget(versions)
        return self._mended(self.engine.erase(within, [memory.id for memory in versions]))

    def erase_scopes(self, within: Selection) -> list[Memory]:
        """Erases whole scopes and all derived from them in any other, and gives it all."""
        return self._mended(self.engine.erase(within))

    def _mended(self, erased: list[Memory]) -> list[Memory]:
        """Makes again what a writing step had made of erased messages together with others."""
        if self.policy.reaches_far:
            with self.engine.transaction():
                derive(self.engine, self.policy, [m for m in erased if m.layer == TRANSCRIPT])
        return erased

    def _complete(
        self, calls: Sequence[tuple[Job, Dialogue]], jobs: list[Job], buffer_size: int
    ) -> list[WriteResult]:
        try:
            outcomes, started = self._store(calls, self.policy, infer=True)
        except ModelError as error:
            if any(dialogue.logged for _, dialogue in calls):
                raise
            self._hold(calls)
            raise WriteIncompleteError(
                [(job, error) for job, _ in calls], len(calls), []
            ) from error
        if not (jobs := list({(job.scope, job.key): job for job in jobs + started}.values())):
            return outcomes
        if self.policy.llm is None:
            raise InputError(
                f"{len(jobs)} turns await a language model, and none is named. They are stored "
                "as said. To extract their facts, open the store with its llm section."
            )
        extraction = Extraction(self.engine, self.policy, self.policy.llm)
        for procedural in (False, True):
            extraction.run([job for job in jobs if job.procedural == procedural], buffer_size)
        if extraction.failures:
            raise WriteIncompleteError(extraction.failures, len(jobs), extraction.outcomes)
        return extraction.outcomes

    def _hold(self, calls: Sequence[tuple[Job, Dialogue]]) -> None:
        """Keeps dialogues that cannot be embedded, with the time at which they were said."""
        with self.engine.transaction():
            for job, dialogue in calls:
                if not self.queue.get(job.scope, job.key):
                    now = dialogue.time or self.engine.clock()
                    messages, profiles = dialogue.messages, dialogue.profiles
                    self.queue.put(replace(job, unwritten=messages, time=now, profiles=profiles))

    def _store(
        self, calls: Sequence[tuple[Job | None, Dialogue]], policy: WritePolicy, infer: bool
    ) -> tuple[list[WriteResult], list[Job]]:
        """Stores all the dialogues or none, and queues their extraction in the same step."""
        engine = self.engine
        with engine.store.database.read():
            state = engine.store.state
            planned = [self._entries(dialogue, policy, infer) for _, dialogue in calls]
        new = [m for of_dialogue in planned for entries in of_dialogue for m in entries.new]
        texts = list(dict.fromkeys(m.passage for m in new if m.layer != TRANSCRIPT))
        vectors = dict(zip(texts, engine.embed(texts), strict=True))
        outcomes: list[WriteResult] = []
        jobs: list[Job] = []
        underived: list[Memory] = []
        with engine.transaction():
            for (job, dialogue), of_dialogue in zip(calls, planned, strict=True):
                if job and (waiting := self._resume(job, dialogue)):
                    jobs += [job for job in waiting if not job.unwritten]
                    if not waiting[-1].unwritten:
                        continue
                    self.queue.finish(waiting[-1])
                    of_dialogue = self._entries(waiting[-1].dialogue(), policy, infer)
                elif job and job.unwritten:
                    continue  # Another caller has stored it, or it was erased.
                elif infer and engine.store.state != state:
                    of_dialogue = self._entries(dialogue, policy, infer)
                for entries in of_dialogue:
                    written = self._insert(entries, policy, vectors)
                    if policy.reaches_far and entries.new and entries.new[0].layer == TRANSCRIPT:
                        underived += entries.new
                        continue
                    outcomes += written
                    if job and policy.llm and (entries.new or job.procedural):
                        jobs.append(self._enqueue(job, entries, written))
            outcomes += derive(engine, policy, underived) if underived else []
        return outcomes, jobs

    def _entries(self, dialogue: Dialogue, policy: WritePolicy, infer: bool) -> list[Entries]:
        if dialogue.procedural and policy.llm is None:
            record = listed_procedure(dialogue.messages)
            return entries_for(
                self.engine, replace(dialogue, messages=(record,)), record.layer, False
            )
        return entries_for(self.engine, dialogue, policy.message_layer, infer)

    def _resume(self, job: Job, dialogue: Dialogue) -> list[Job]:
        """Gives the jobs that an earlier call, equal to this one, has left in the queue."""
        found = (self.queue.get(scope, job.key) for scope in (*dialogue.profiles, job.scope))
        return [waiting for waiting in found if waiting]

    def _insert(
        self, entries: Entries, policy: WritePolicy, vectors: dict[str, np.ndarray]
    ) -> list[WriteResult]:
        if not entries.new:
            return [WriteResult("NONE", known) for known in self.engine.get_many(entries.known_ids)]
        embedded = [vectors[m.passage] for m in entries.new if m.passage in vectors]
        is_embedded = len(embedded) == len(entries.new)
        stored = self.engine.add(entries.new, np.array(embedded) if is_embedded else None)
        if policy.make and not policy.reaches_far and stored[0].layer == TRANSCRIPT:
            return derive(self.engine, policy, stored)
        return [WriteResult("ADD", message) for message in stored]

    def _enqueue(self, job: Job, entries: Entries, written: Sequence[WriteResult]) -> Job:
        """A procedure is made of the whole dialogue, and facts of its new part."""
        new = [outcome.memory.id for outcome in written]
        context = [] if self.policy.make else entries.known_ids
        if self.policy.earlier and not job.procedural:
            context = self._earlier(entries, set(new))
        queued = replace(
            job,
            scope=entries.scope,
            message_ids=tuple(entries.all_ids if job.procedural else new),
            context_ids=tuple(context),
            character=job.character if entries.scope == job.scope else entries.scope.user,
            unwritten=(),
            time=None,
            profiles=(),
        )
        self.queue.put(queued)
        return queued

    def _earlier(self, entries: Entries, new: set[str]) -> list[str]:
        """Gives the ids of the session's last few memories of the kind that the LLM reads."""
        most = self.policy.earlier
        latest = self.engine.store.select(
            entries.scope,
            layers=[self.policy.message_layer],
            session=entries.new[0].session,
            limit=2 * most + len(new) + len(entries.new),
            newest_first=True,
        )
        read = [m.id for m in latest if m.id not in new and (m.parents or not self.policy.make)]
        return read[:most][::-1]
