"""The way of `infer=True`: hold the turns, extract on many threads, buffer, and flush."""

import re
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from lab.engine import Engine
from lab.errors import ModelError
from lab.ingest.extraction import Extractor, split_latest
from lab.ingest.procedures import procedure
from lab.models.llm import LLM
from lab.records import Memory
from lab.telemem.errors import IncompleteError, ProcedureError
from lab.telemem.flush import Flush
from lab.telemem.pending import Job, Pending
from lab.telemem.results import Result
from lab.telemem.scopes import EVENTS

FAILURES_IN_A_ROW = 64
"""After this many, the server is taken to be down, and the rest is kept without asking it."""

_OPAQUE_ID = re.compile(r"\d{3}|@|^\d+$|.{31}")


class Writer:
    """One call's."""

    def __init__(
        self, engine: Engine, llm: LLM | None, instructions: str | None, threshold: float
    ) -> None:
        self._engine, self._llm = engine, llm
        self._instructions, self._threshold = instructions, threshold
        self._pending = Pending(engine)
        self._results: list[Result] = []
        self._failed: list[tuple[Job, ModelError]] = []
        self._streak: list[ModelError] = []

    def write(self, jobs: Sequence[Job], buffer_size: int) -> list[Result]:
        """Does all that can be done, and then raises IncompleteError if a model failed."""
        if self._llm:
            jobs = self._pending.hold(jobs)
        buffer: list[tuple[Job, list[Memory]]] = []
        size = 0
        with closing(self._outcomes(jobs)) as outcomes:
            for job, outcome in zip(jobs, outcomes, strict=True):
                if isinstance(outcome, ModelError):
                    self._failed.append((job, outcome))
                    continue
                buffer.append((job, outcome))
                if (size := size + len(outcome)) >= buffer_size:
                    self._flush(buffer)
                    buffer, size = [], 0
        self._flush(buffer)
        if self._failed:
            self._pending.keep([job for job, _ in self._failed])
            raise self._error(len(jobs))
        return self._results

    def _outcomes(self, jobs: Sequence[Job]) -> Generator[list[Memory] | ModelError, None, None]:
        """In the jobs' order. The threads go on asking while the caller flushes."""
        if self._llm is None or len(jobs) < 2:
            yield from map(self._attempt, jobs)
            return
        with ThreadPoolExecutor(self._llm.config.concurrency) as pool:
            yield from pool.map(self._attempt, jobs)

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
        if job.procedural:
            return [procedure(job.dialogue, self._llm, job.prompt)]
        extractor = Extractor(
            self._llm,
            job.prompt,
            self._instructions,
            character="" if job.scope.user == EVENTS else _name(job.scope.user, job),
            user=_name(job.user, job) or "User",
        )
        return extractor.facts(*split_latest(job.dialogue))

    def _flush(self, buffer: list[tuple[Job, list[Memory]]]) -> None:
        if not buffer:
            return
        try:
            flush = Flush(self._engine, self._llm, self._threshold).run(buffer)
        except ModelError as error:
            self._failed += [(job, error) for job, _ in buffer]
        else:
            self._results += flush.results
            self._failed += flush.failed.values()

    def _error(self, total: int) -> IncompleteError:
        job, cause = self._failed[0]
        error = (ProcedureError if job.procedural else IncompleteError)(
            f"A model failed on {len(self._failed)} of {total} turns. They are kept: call "
            f"memory.retry(), or repeat this call. The first failure: {cause}",
            self._results,
        )
        error.__cause__ = cause
        return error


def _name(user: str, job: Job) -> str:
    """An id such as a UUID or an address makes a poor subject for a sentence."""
    return "User" if user == job.user and _OPAQUE_ID.search(user) else user
