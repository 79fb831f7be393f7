"""How a new fact meets the stored ones: it is added, repeats one, is merged, or supersedes.

The judge is asked outside the store's lock, since it may be a slow model. Its verdicts are used
only if, under the lock, the neighbours are still the same; otherwise it is asked again.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from lab.compaction.partitions import FLOOR, NEIGHBOURS
from lab.compaction.replacement import replacements
from lab.engine.backend import Backend
from lab.engine.changes import heir
from lab.engine.write.policy import WriteResult
from lab.facts.judge import Judge, Pair, Relation, Verdict
from lab.records import Change, Memory, oldest_first


class _Neighbourhood(NamedTuple):
    """New facts and the stored memories near them, oldest first."""

    memories: list[Memory]
    pairs: list[Pair]
    vectors: dict[int, np.ndarray]
    """The vector of each new fact, by its place."""

    @property
    def key(self) -> object:
        return [(m.id, m.passage, m.time, m.expires_at) for m in self.memories], self.pairs


def write_facts(
    backend: Backend,
    facts: Sequence[Memory],
    judge: Judge | None,
    *,
    floor: float = FLOOR,
    keep_ids: bool = True,
    similarity_key: str = "",
    claim: Callable[[], Sequence[Memory]] | None = None,
) -> list[WriteResult]:
    """Stores the facts, all or none, as the judge sees fit. With no judge, they are added.

    Each is compared with its nearest memories of the same scope and layer, down to the cosine
    `floor`. With `keep_ids`, a repeat or a merge changes the stored memory in place; otherwise the
    newer memory takes over. A fact that retires another records their cosine in its metadata,
    under `similarity_key`, if that is given.

    `claim` is called in the transaction that writes, and gives those of the facts that are still
    wanted. What it writes is undone if they must be judged again.
    """
    texts = list(dict.fromkeys(fact.passage for fact in facts))
    vectors = dict(zip(texts, backend.embed(texts), strict=True))
    judged: object = None
    verdicts: list[Verdict] = []
    while True:
        with suppress(_UnjudgedError), backend.transaction():
            wanted = claim() if claim else facts
            near = _neighbourhood(backend, wanted, vectors, floor if judge else None)
            if near.pairs and near.key != judged:
                raise _UnjudgedError
            usable = [v for v in verdicts if near.pairs and v.stale < v.current]
            return _write(backend, near, usable, keep_ids, similarity_key)
        verdicts = judge.verdicts(near.memories, near.pairs) if judge else []
        judged = near.key


class _UnjudgedError(Exception):
    """Leaves the transaction, and undoes it, so that the judge can be asked."""


def _neighbourhood(
    backend: Backend, facts: Sequence[Memory], vectors: dict[str, np.ndarray], floor: float | None
) -> _Neighbourhood:
    stored: dict[str, Memory] = {}
    links: list[tuple[Memory, Memory, float]] = []
    open_facts = [fact for fact in facts if not fact.do_not_consolidate]
    for place, fact in enumerate(open_facts if floor is not None else ()):
        vector = vectors[fact.passage]
        near = backend.similar(
            vector, fact.scope, limit=NEIGHBOURS, threshold=floor or 0, layers=[fact.layer]
        )
        near = [(stored.setdefault(m.id, m), cos) for m, cos in near if not m.do_not_consolidate]
        earlier = [
            (other, cosine)
            for other in open_facts[:place]
            if (other.scope, other.layer) == (fact.scope, fact.layer)
            and (cosine := float(vector @ vectors[other.passage])) >= (floor or 0)
        ]
        near += nlargest(NEIGHBOURS, reversed(earlier), key=lambda pair: pair[1])
        links += [(other, fact, cosine) for other, cosine in near]
    by_writing = sorted(
        stored.values(), key=lambda m: m.created_at.timestamp() if m.created_at else 0
    )
    given = [*by_writing, *facts]
    memories = [given[place] for place in oldest_first(given)]
    place_of = {id(memory): place for place, memory in enumerate(memories)}
    pairs = []
    for a, b, cosine in links:
        old, new = sorted((place_of[id(a)], place_of[id(b)]))
        pairs.append(Pair(old, new, round(cosine, 4)))
    new_vectors = {place_of[id(fact)]: vectors[fact.passage] for fact in facts}
    return _Neighbourhood(memories, sorted(pairs), new_vectors)


def _write(
    backend: Backend,
    near: _Neighbourhood,
    verdicts: Sequence[Verdict],
    keep_ids: bool,
    similarity_key: str,
) -> list[WriteResult]:
    """Goes from the oldest to the newest, so that whatever is retired has been stored."""
    memories, outcomes = list(near.memories), []
    planned = {replacement.current: replacement for replacement in replacements(verdicts)}
    # A repeat that goes back on something said in between must stand as the latest word.
    returning = {verdict.current for verdict in verdicts if verdict.relation is Relation.MAYBE}
    for place in sorted({*near.vectors, *planned}):
        memory, replacement = memories[place], planned.get(place)
        if replacement is None:
            change, outcome = Change("add", new=memory), WriteResult("ADD", memory)
        elif replacement.action == "dedup" and keep_ids and place not in returning:
            stale = [memories[old] for old in replacement.stale]
            change, outcome = _in_place(stale, memory, replacement.merged_text, replacement.reason)
        else:
            if similarity_key:
                cosine = max(pair.similarity for pair in near.pairs if place in pair[:2])
                metadata = {**memory.metadata, similarity_key: round(cosine, 3)}
                memories[place] = replace(memory, metadata=metadata)
            change = replacement.change(memories)
            change = replace(change, retire=tuple(filter(None, change.retire)))
            outcome = WriteResult("SUPERSEDE", memory, retired=change.retire)
        is_as_embedded = (
            place in near.vectors and change.new and change.new.passage == memory.passage
        )
        vector = near.vectors[place][None] if is_as_embedded else None
        (memories[place],) = backend.apply([change], vector)
        outcomes.append(outcome._replace(memory=memories[place]))
    return outcomes


def _in_place(
    stale: Sequence[Memory], repeat: Memory, merged_text: str | None, reason: str
) -> tuple[Change, WriteResult]:
    """The oldest keeps its id and its start, and takes the repeat's expiry and metadata."""
    kept, *others = stale
    others += [repeat] if repeat.id else []
    cited = heir(repeat, [kept])
    new = replace(
        kept,
        text=merged_text or kept.text,
        sources=cited.sources,
        metadata=cited.metadata,
        notes={**kept.notes, **repeat.notes},
        expires_at=repeat.expires_at,
        parents=tuple(dict.fromkeys(p for m in (*stale, repeat) for p in m.parents)),
    )
    change = Change("dedup", tuple(memory.id for memory in others), new, reason)
    if new.text == kept.text:
        return change, WriteResult("NONE", new, retired=change.retire)
    return change, WriteResult("UPDATE", new, kept.text, change.retire)
