"""Turns that await a model. They are on disk before it is asked, and stay until it succeeds."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

from pydantic import TypeAdapter

from lab.engine import Engine
from lab.errors import ModelError
from lab.ingest.extraction import merged, split_latest
from lab.records import EVERYTHING, Memory, Scope

_KIND = "telemem.pending.v1"
STAND_IN_LAYER = "working"


@dataclass(frozen=True)
class Job:
    """One dialogue, to be summarised for one scope."""

    dialogue: tuple[Memory, ...]
    user: str = ""
    """The user_id behind a user's message, where the call names just one."""
    prompt: str | None = None
    procedural: bool = False
    key: str = ""
    """Equal for a call and its repeat."""
    held: bool = False
    """Whether it is on disk."""
    stand_in: str = ""
    """The id of the raw memory by which it can be found meanwhile."""

    @property
    def scope(self) -> Scope:
        return self.dialogue[0].scope

    @property
    def raw(self) -> Memory:
        return merged(self.dialogue if self.procedural else split_latest(self.dialogue)[0])

    def keyed(self) -> "Job":
        said = [(m.text, m.speaker, m.role, m.time) for m in self.dialogue]
        whole = json.dumps([self.scope, said, self.prompt, self.procedural], default=str)
        return replace(self, key=hashlib.sha256(whole.encode()).hexdigest())

    def dated(self, now: datetime | None) -> "Job":
        return replace(self, dialogue=tuple(replace(m, time=m.time or now) for m in self.dialogue))


@cache
def _adapter() -> TypeAdapter[Job]:
    return TypeAdapter(Job)


class Pending:
    """Kept as notes of the job's scope, so that erasing the scope erases them."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def jobs(self) -> list[Job]:
        notes = self._engine.notes.items(EVERYTHING, _KIND)
        return [_adapter().validate_python(value) for _, _, value in notes]

    def on_disk(self, job: Job) -> Job | None:
        value = self._engine.notes.get(job.scope, _KIND, job.key)
        return value and _adapter().validate_python(value)

    def is_open(self, job: Job) -> bool:
        """False once another call has finished it, or its scope was erased."""
        return not job.held or self._engine.notes.get(job.scope, _KIND, job.key) is not None

    def resumed(self, jobs: Sequence[Job]) -> list[Job]:
        """Each distinct job once. The repeat of a failed call keeps the time of the first."""
        now, resumed = self._engine.clock(), []
        for job in {job.key: job for job in map(Job.keyed, jobs)}.values():
            first = self.on_disk(job)
            resumed.append(job.dated(first.dialogue[-1].time if first else now))
        return resumed

    def hold(self, jobs: Sequence[Job]) -> list[Job]:
        with self._engine.transaction():
            return [
                job if job.held else self._put(job, (self.on_disk(job) or job).stand_in)
                for job in jobs
            ]

    def keep(self, failed: Sequence[Job]) -> None:
        """Holds them, and makes each raw turn searchable, unless the embedder is what fails."""
        bare = [job for job in self.hold(failed) if not job.stand_in]
        raws = [job.raw for job in bare]
        with suppress(ModelError):  # The caller is already raising a model's failure.
            vectors = self._engine.embed([raw.passage for raw in raws])
            with self._engine.transaction():
                for job, raw, vector in zip(bare, raws, vectors, strict=True):
                    if (current := self.on_disk(job)) and not current.stand_in:
                        metadata = {**raw.metadata, "extraction": "pending"}
                        stand_in = replace(raw, layer=STAND_IN_LAYER, metadata=metadata)
                        self._put(job, self._engine.add([stand_in], vector[None])[0].id)

    def finish(self, job: Job) -> None:
        if current := self.on_disk(job):
            self._engine.notes.drop(job.scope, _KIND, job.key)
            if self._engine.get(current.stand_in):
                self._engine.delete(current.stand_in)

    def release(self, stand_in: Memory) -> None:
        """The user has edited or deleted a raw turn, and no retry may undo that."""
        if stand_in.layer == STAND_IN_LAYER:
            for scope, key, value in self._engine.notes.items(stand_in.scope, _KIND):
                if value.get("stand_in") == stand_in.id:
                    self._engine.notes.drop(scope, _KIND, key)

    def _put(self, job: Job, stand_in: str) -> Job:
        held = replace(job, held=True, stand_in=stand_in)
        value = _adapter().dump_python(held, mode="json", exclude_defaults=True)
        self._engine.notes.put(job.scope, _KIND, job.key, value)
        return held
