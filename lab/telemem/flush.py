"""Writes a buffer of facts: each is added, merged with its like, or supersedes a stale one.

The model judges each cluster of near-equal texts, and the rules judge everything else. The model
is asked outside the store's lock. Its verdict is used only if, under the lock, its cluster is
still the same; otherwise it is asked about the new cluster.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lab.compaction import fusion
from lab.engine import Engine
from lab.errors import ModelError
from lab.models.llm import LLM
from lab.records import Change, Memory, Scope
from lab.telemem.pending import Job, Pending
from lab.telemem.results import Result, written

_LAYERS = ("semantic", "episodic")
_NEAREST = 5
_EVENTS = {"add": "ADD", "dedup": "NONE", "update": "UPDATE", "supersede": "SUPERSEDE"}

Buffer = Sequence[tuple[Job, list[Memory]]]


class _Fact(NamedTuple):
    job: Job
    memory: Memory


@dataclass(frozen=True)
class _Cluster:
    new: list[_Fact]
    old: list[Memory]

    @property
    def key(self) -> str:
        return repr(([(f.job.key, f.memory.text) for f in self.new], self.old))


class Flush:
    """One buffer's. Afterwards `results` has what was written, and `failed` the jobs to retry."""

    def __init__(self, engine: Engine, llm: LLM | None, threshold: float) -> None:
        self._engine, self._llm, self._threshold = engine, llm, threshold
        self._pending = Pending(engine)
        self._vectors: dict[str, np.ndarray] = {}
        self._verdicts: dict[str, list[Change] | ModelError] = {}
        self.results: list[Result] = []
        self.failed: dict[str, tuple[Job, ModelError]] = {}

    def run(self, buffer: Buffer) -> "Flush":
        self._embed([memory for _, facts in buffer for memory in facts])
        while True:
            with self._engine.transaction():
                waiting = [(job, facts) for job, facts in buffer if self._pending.is_open(job)]
                facts = [_Fact(job, memory) for job, found in waiting for memory in found]
                clusters = self._clusters(facts) if self._llm else []
                unjudged = [cluster for cluster in clusters if cluster.key not in self._verdicts]
                if not (unjudged and self._llm):
                    self._write(facts, clusters)
                    for job in (job for job, _ in waiting if job.key not in self.failed):
                        self._pending.finish(job)
                    return self
            self._llm.map(self._judge, unjudged)

    def _embed(self, memories: Sequence[Memory]) -> list[np.ndarray]:
        texts = list(dict.fromkeys(m.passage for m in memories if m.passage not in self._vectors))
        if texts:
            self._vectors.update(zip(texts, self._engine.embed(texts), strict=True))
        return [self._vectors[memory.passage] for memory in memories]

    def _neighbours(self, fact: Memory, limit: int, floor: float) -> list[tuple[Memory, float]]:
        vector = self._vectors[fact.passage]
        return self._engine.similar(
            vector, fact.scope, limit=limit, threshold=floor, layers=_LAYERS
        )

    def _clusters(self, facts: list[_Fact]) -> list[_Cluster]:
        """The clusters that the model must judge."""
        by_scope: dict[Scope, list[_Fact]] = defaultdict(list)
        for fact in facts:
            if not fact.job.procedural:
                by_scope[fact.job.scope].append(fact)
        return [cluster for new in by_scope.values() for cluster in self._clusters_of_scope(new)]

    def _clusters_of_scope(self, new: list[_Fact]) -> list[_Cluster]:
        near = [self._neighbours(fact.memory, _NEAREST, self._threshold) for fact in new]
        old = list({memory.id: memory for pairs in near for memory, _ in pairs}.values())
        stored = self._engine.vectors([memory.id for memory in old])
        pool = [*(fact.memory for fact in new), *old]
        vectors = np.array([*self._embed(pool[: len(new)]), *stored])
        return [
            _Cluster(
                [new[i] for i in rows if i < len(new)], [pool[i] for i in rows if i >= len(new)]
            )
            for rows in fusion.cluster(vectors, self._threshold)
            if rows[0] < len(new) and _needs_model([pool[i] for i in rows])
        ]

    def _judge(self, cluster: _Cluster) -> None:
        try:
            changes = fusion.fuse([fact.memory for fact in cluster.new], cluster.old, self._llm)
            self._embed([change.new for change in changes if change.new])
            self._verdicts[cluster.key] = changes
        except ModelError as error:
            self._verdicts[cluster.key] = error

    def _write(self, facts: list[_Fact], clusters: list[_Cluster]) -> None:
        for cluster in clusters:
            verdict = self._verdicts[cluster.key]
            if isinstance(verdict, ModelError):
                self.failed |= {fact.job.key: (fact.job, verdict) for fact in cluster.new}
            else:
                self._apply(verdict, cluster.old)
        judged = {id(fact) for cluster in clusters for fact in cluster.new}
        for job, memory in (fact for fact in facts if id(fact) not in judged):
            near = (
                [] if job.procedural else self._neighbours(memory, fusion.NEIGHBOURS, fusion.FLOOR)
            )
            old = fusion.worth_fusing(memory, near, self._threshold)
            self._apply(fusion.fuse([memory], old, None), old)

    def _apply(self, changes: list[Change], old: list[Memory]) -> None:
        stored = {memory.id: memory for memory in old}
        for change in changes:
            result: Result = {}
            if (new := change.new) is None:
                continue
            if change.action == "update":
                first = stored[change.retire[0]]
                new, result = _in_place(first, new), {"previous_memory": first.text}
            elif change.action == "supersede":
                result = {"supersedes": list(change.retire)}
            if change.retire or new != stored.get(new.id):
                known = new.id in stored and stored[new.id].passage == new.passage
                vectors = self._engine.vectors([new.id]) if known else np.array(self._embed([new]))
                (new,) = self._engine.apply([replace(change, new=new)], vectors)
            self.results.append(written(new, _EVENTS[change.action]) | result)


def _needs_model(members: list[Memory]) -> bool:
    """Not if there is one wording only, or if each new text is stored already, word for word."""
    texts, stored = {m.passage for m in members}, {m.passage for m in members if m.id}
    return len(texts) > 1 and texts != stored


def _in_place(old: Memory, merged: Memory) -> Memory:
    """As in mem0, an updated memory keeps its id, and its history has the earlier text."""
    metadata = {**old.metadata, **merged.metadata}
    return replace(merged, id=old.id, time=old.time, utility=old.utility, metadata=metadata)
