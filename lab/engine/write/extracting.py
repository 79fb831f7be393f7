"""Works off pending jobs: asks the LLM on many threads, and writes its facts a buffer at a time."""

from collections.abc import Sequence
from contextlib import nullcontext

from lab.engine.engine import Engine
from lab.engine.write.facts import write_facts
from lab.engine.write.pending import Job, PendingQueue, unmarked
from lab.engine.write.policy import WritePolicy, WriteResult
from lab.errors import ModelError
from lab.models.llm import LLM
from lab.records import Memory
from lab.text.speakers import author
from lab.threads import results_in_order
from lab.writing.extraction import Extractor
from lab.writing.procedures import summarised_procedure

FAILURES_IN_A_ROW = 64
"""After this many, the server is taken to be down, and the rest is kept without asking it."""

_Buffer = Sequence[tuple[Job, list[Memory]]]


class Extraction:
    """One pass over some jobs. Then `outcomes` has what was written, and `failures` what waits."""

    def __init__(self, engine: Engine, policy: WritePolicy, llm: LLM) -> None:
        self._engine, self._policy, self._llm = engine, policy, llm
        self._queue = PendingQueue(engine)
        self._streak: list[ModelError] = []
        self.outcomes: list[WriteResult] = []
        self.failures: list[tuple[Job, ModelError]] = []

    def run(self, jobs: Sequence[Job], buffer_size: int) -> None:
        """Does all that can be done. The threads go on asking while a buffer is written."""
        buffer: list[tuple[Job, list[Memory]]] = []
        asking = (
            results_in_order(self._attempt, jobs, self._llm.config.concurrency)
            if len(jobs) > 1
            else nullcontext(map(self._attempt, jobs))
        )
        with asking as replies:
            for job, facts in zip(jobs, replies, strict=True):
                if isinstance(facts, ModelError):
                    self.failures.append((job, facts))
                    continue
                buffer.append((job, facts))
                if sum(len(found) for _, found in buffer) >= buffer_size:
                    self._flush(buffer)
                    buffer = []
        self._flush(buffer)
        with self._engine.transaction():
            for job, _ in self.failures:
                self._queue.mark_failed(job)

    def _attempt(self, job: Job) -> list[Memory] | ModelError:
        if len(streak := self._streak) >= FAILURES_IN_A_ROW:
            return streak[-1]
        try:
            facts = self._facts(job)
        except ModelError as error:
            self._streak.append(error)
            return error
        self._streak = []
        return facts

    def _facts(self, job: Job) -> list[Memory]:
        if not (messages := list(map(unmarked, self._engine.get_many(job.message_ids)))):
            return []
        if job.procedural:
            return [summarised_procedure(self._llm, messages, job.prompt)]
        user = author("", "user", job.user) or "User"
        character = user if job.character and job.character == job.user else job.character
        extractor = Extractor(
            self._policy.prompt if job.prompt is None else job.prompt,
            job.instructions or self._policy.instructions,
            self._policy.character or character,
            user,
        )
        return extractor.facts(self._llm, messages, self._engine.get_many(job.context_ids))

    def _flush(self, buffer: _Buffer) -> None:
        """If the judge or the encoder fails, each job is tried alone, to hold back no other."""
        if not buffer:
            return
        facts = [fact for _, found in buffer for fact in found]
        judge = None if buffer[0][0].procedural else self._policy.judge
        try:
            self.outcomes += write_facts(
                self._engine, facts, judge, claim=lambda: self._claim(buffer)
            )
        except ModelError as error:
            if len(buffer) == 1:
                self.failures.append((buffer[0][0], error))
            for item in buffer if len(buffer) > 1 else ():
                self._flush([item])

    def _claim(self, buffer: _Buffer) -> list[Memory]:
        """Finishes the jobs that no other caller has, and gives the facts whose messages remain."""
        wanted = []
        for job, facts in buffer:
            if self._queue.get(job.scope, job.key):
                self._queue.finish(job)
                remaining = {message.id for message in self._engine.get_many(job.message_ids)}
                wanted += [fact for fact in facts if remaining.issuperset(fact.parents)]
        return wanted
