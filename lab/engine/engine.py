"""The engine, through which experiments and the APIs store and search memories."""

import math
import os
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import fields, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

import numpy as np

from lab import limits
from lab.clock import Clock, When, system_clock, to_time
from lab.engine import changes, searching
from lab.engine.checks import checked, checked_limit, checked_text
from lab.engine.rankers import ServedRanker, resolve_ranker
from lab.engine.views import Views
from lab.errors import InputError, StoreError, unknown
from lab.facts.function_judge import as_judge
from lab.filters import Filter
from lab.models.encoder import DEFAULT_ENCODER, Encoder, load_encoder
from lab.models.encoding import unit_rows
from lab.ranking.basic import cosine
from lab.ranking.reranking import Prior
from lab.ranking.search import Ranker, Search
from lab.records import EVERYTHING, Change, Event, Hit, Memory, Scope, Selection
from lab.store import erasure, scopes
from lab.store.database import Database
from lab.store.memories import Store
from lab.store.side_records import SideRecords
from lab.writing.notes import annotated

if TYPE_CHECKING:
    from collections.abc import Callable

    import pandas as pd

_EDITABLE = [field.name for field in fields(Memory) if field.name not in ("id", "scope")]
_MOST_UNCOUNTED = 10_000


class Engine:
    """Stores memories in SQLite, and searches them.

    Threads may share an engine, and processes may share its file. Use it in a `with` block, or call
    `close`. Several methods take `within`, which selects scopes: one `Scope`, a `Within` pattern,
    or a list of these.

    Args:
        path: The store's file, which is created if it is missing. With None, nothing is saved.
        encoder: The encoder, or its name. A store must always be opened with the same one.
        judge: What decides whether one statement replaces another: a `Judge`, an LLM or its config,
            or a function of the older and the newer memory. By default, the rules do.
        clock: A function that gives the current time.
        new_id: A function that gives the id for a new memory.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        encoder: Encoder | str = DEFAULT_ENCODER,
        judge: Any = None,
        clock: Clock = system_clock,
        new_id: "Callable[[], str]" = lambda: str(uuid4()),
    ) -> None:
        self.encoder = load_encoder(encoder)
        self.judge = as_judge(judge)
        self.clock = clock
        self.new_id = new_id
        # An API may search several times for one query.
        self._query_vector = lru_cache(4)(lambda text: self.embed([text], query=True)[0])
        self._database = Database(None if path is None else Path(path).expanduser())
        self.store = Store(self._database)
        self.side_records = SideRecords(self._database)
        self._views = Views(self.store)
        self._uses: deque[tuple[list[str], datetime]] = deque(maxlen=_MOST_UNCOUNTED)
        try:
            with self._database.read():
                self._check_encoder()
            erasure.finish_scrubbing(self._database)
        except BaseException:
            self._database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Saves the large indexes, so that the store reopens quickly, and closes the file."""
        self._count_uses()
        self._views.close()
        self._database.close()

    @property
    def version(self) -> int:
        """A number that grows with each write to the store, by any process."""
        return self.store.state.version

    def transaction(self) -> AbstractContextManager[Any]:
        """Makes the reads and writes inside it one atomic step. Other writers wait."""
        return self._database.write()

    def embed(self, texts: Sequence[str], query: bool = False) -> np.ndarray:
        """Gives a unit vector for each text. With `query`, the texts are encoded as queries."""
        if not len(texts):
            return np.zeros((0, self._database.get("dimensions") or 0), np.float32)
        return self.encoder.encode(texts, query)

    def _now(self) -> datetime:
        return to_time(self.clock())

    def _check_encoder(self, dimensions: int | None = None, claim: bool = False) -> None:
        """Raises if the store's vectors come from another encoder. It needs a transaction.

        With `claim`, a store that has no encoder yet records this one.
        """
        name, size = self._database.get("encoder"), self._database.get("dimensions")
        if name is None and claim and dimensions:
            self._database.set("encoder", self.encoder.name)
            self._database.set("dimensions", dimensions)
        elif name is not None and (name != self.encoder.name or dimensions not in (None, size)):
            raise StoreError(
                f"The store holds {size}-dimensional vectors from {name!r}, which cannot be "
                f"compared with these from {self.encoder.name!r}. Open it with {name!r}, or "
                f"re-embed it: lab reembed {self._database.path} --encoder {self.encoder.name} "
                "(for an embedder of your own: lab.engine.reembed(path, encoder))."
            )

    def _prepared(
        self, memories: Iterable[Memory], vectors: np.ndarray | None
    ) -> tuple[list[Memory], np.ndarray]:
        now = self._now()
        ready = [
            checked(memory, id=memory.id or self.new_id(), created_at=now, updated_at=now)
            for memory in memories
        ]
        if vectors is None or not ready:
            return ready, self.embed([memory.passage for memory in ready])
        return ready, unit_rows(vectors, len(ready), "The caller")

    def add(self, memories: Iterable[Memory], vectors: np.ndarray | None = None) -> list[Memory]:
        """Stores memories, all or none, and gives them with their ids. They are then on disk.

        Args:
            memories: The memories to store. An empty id is filled in.
            vectors: A row for each memory, if they are already embedded.
        """
        ready, vectors = self._prepared(memories, vectors)
        if ready:
            with self.transaction():
                self._check_encoder(vectors.shape[1], claim=True)
                self.store.insert(ready, vectors)
        return ready

    def apply(self, plan: Sequence[Change], vectors: np.ndarray | None = None) -> list[Memory]:
        """Carries out a plan, all of it or none, and gives the new memories as they were stored.

        It raises a `ConflictError` if a memory to retire is unknown or already retired.

        Args:
            plan: The changes, in order, such as those from a planner in `lab.compaction`.
            vectors: A row for each change that has a new memory, if these are already embedded.
        """
        ready, vectors = self._prepared([change.new for change in plan if change.new], vectors)
        news, stored = zip(ready, vectors, strict=True), []
        with self.transaction():
            self._check_encoder(vectors.shape[1] if ready else None, claim=True)
            now = self._now()
            for change in plan:
                new, vector = next(news) if change.new else (None, None)
                old = self.get(new.id) if new else None
                retire = tuple(i for i in dict.fromkeys(change.retire) if not new or i != new.id)
                change, retiring = replace(change, retire=retire), self.get_many(retire)
                changes.check_change(change, retiring, old)
                for memory in retiring:
                    ended = changes.retired(memory, change, now)
                    self.store.replace(memory, ended, None, "SUPERSEDE", change.reason)
                if new and vector is not None:
                    new = changes.heir(new, retiring)
                    if old:
                        new = replace(new, created_at=old.created_at, updated_at=now)
                        self._rewrite(old, new, vector, change.reason)
                    else:
                        self.store.insert([new], vector[None], change.reason)
                    stored.append(new)
        return stored

    def update(self, memory_id: str, **values: Any) -> Memory:
        """Changes a memory in place, and gives it as stored. A new text is embedded again.

        Args:
            memory_id: The memory's id.
            **values: New values for any fields of `Memory` but `id` and `scope`.
        """
        for name in values.keys() - _EDITABLE:
            raise unknown("field", name, _EDITABLE)
        with self.transaction():
            old = self._existing(memory_id)
            new = checked(replace(old, **{"updated_at": self._now(), **values}))
            changed = new.passage != old.passage
            vectors = self.embed([new.passage]) if changed else self.vectors([memory_id])
            self._check_encoder(vectors.shape[1])
            new = annotated(new) if changed and "notes" not in values else new
            self._rewrite(old, new, vectors[0])
        return new

    def _rewrite(self, old: Memory, new: Memory, vector: np.ndarray, reason: str = "") -> None:
        read = [(m.text, m.speaker, m.role, m.time) for m in (old, new)]
        self.store.replace(old, new, None if read[0] == read[1] else vector, "UPDATE", reason)

    def delete(self, memory_id: str) -> None:
        """Hides the memory with this id from every search and list.

        Its history keeps the text. Use `erase` to remove that too.
        """
        with self.transaction():
            self.store.delete(self._existing(memory_id).id, self._now())

    def restore(self, memory_id: str) -> Memory:
        """Brings back the retired memory with this id, protects it from compaction, and gives it.

        A shortened copy that stood for it alone is retired in turn. A live memory stays as it is.
        """
        with self.transaction():
            old = self._existing(memory_id)
            if old.valid_until is None:
                return old
            new = replace(old, valid_until=None, do_not_consolidate=True, updated_at=self._now())
            self.store.replace(old, new, None, "RESTORE")
            copies = tuple(
                copy.id
                for copy in self.store.derived_from(old.id)
                if copy.replaces == (old.id,) and not copy.valid_until
            )
            self.apply([Change("restore", copies, reason="its original was restored")])
        return new

    def versions(self, memories: Sequence[Memory]) -> list[Memory]:
        """Gives these memories, and those from which their wording was taken over.

        They are what must go for that wording to leave the store: a repeat that one replaced, what
        it was shortened or merged from, a participant's copy of it, and its transcript.
        """
        found = {memory.id: memory for memory in memories}
        waiting = list(memories)
        while waiting:
            memory = waiting.pop()
            for other in self.store.by_id([*memory.parents, *memory.replaces], deleted=True):
                if other.id not in found and changes.is_version_of(memory, other):
                    found[other.id] = other
                    waiting.append(other)
        return list(found.values())

    def with_predecessors(self, memories: Sequence[Memory]) -> list[Memory]:
        """Gives these memories and every retired one that they replaced, directly or in a chain."""
        found = {memory.id: memory for memory in memories}
        while memories:
            ids = [key for memory in memories for key in memory.replaces if key not in found]
            memories = [memory for memory in self.get_many(ids) if memory.valid_until]
            found |= {memory.id: memory for memory in memories}
        return list(found.values())

    def _existing(self, memory_id: str) -> Memory:
        if memory := self.get(memory_id):
            return memory
        raise InputError(f"No memory has the id {memory_id!r}. Take ids from a search or a list.")

    def erase(self, within: Selection, ids: Sequence[str] | None = None) -> list[Memory]:
        """Removes memories, and all that was derived from them, from every file of the store.

        It gives the memories that were erased. This cannot be undone.

        Args:
            within: The scopes to erase from.
            ids: The memories to erase. With None, all memories of these scopes are.
        """
        with self._database.write() as db:
            erased, scope_ids = erasure.erase(db, within, None if ids is None else list(ids))
            self._views.forget(scope_ids)
        erasure.scrub(self._database)
        return erased

    def reinforce(self, ids: Sequence[str], delta: float, within: Selection = EVERYTHING) -> None:
        """Records feedback by adding to the utility of some memories.

        Args:
            ids: The memories' ids.
            delta: What to add. It is negative for bad feedback.
            within: Memories outside these scopes are left as they are.
        """
        if not math.isfinite(delta):
            raise InputError(f"A change of utility must be a finite number, not {delta}.")
        self.store.reinforce(list(ids), delta, within)

    def touch(self, ids: Sequence[str]) -> None:
        """Counts a use of the memories with these ids, now or once the store is free."""
        if ids:
            self._uses.append((list(ids), self._now()))
        self._count_uses()

    def _count_uses(self) -> None:
        if not self._uses:
            return
        with suppress(StoreError), self._database.write_if_free():
            while self._uses:
                self.store.touch(*self._uses.popleft())

    def get(self, memory_id: str) -> Memory | None:
        """Gives the memory with this id, live or retired. An unknown or deleted one gives None."""
        return next(iter(self.get_many([memory_id])), None)

    def get_many(self, ids: Sequence[str]) -> list[Memory]:
        """Gives the memories with these ids, in that order, without unknown and deleted ones."""
        return self.store.by_id([str(memory_id) for memory_id in ids]) if len(ids) else []

    def vectors(self, ids: Sequence[str]) -> np.ndarray:
        """Gives the stored vectors of the memories with these ids, one row each."""
        return self.store.vectors(list(ids))

    def history(self, memory_id: str) -> list[Event]:
        """Gives the recorded events of the memory with this id, oldest first."""
        return self.store.history(str(memory_id))

    def scopes(self, within: Selection = EVERYTHING) -> list[Scope]:
        """Lists the store's scopes that `within` selects."""
        with self._database.read() as db:
            return scopes.listed(db, within)

    def select(
        self,
        within: Selection = EVERYTHING,
        *,
        where: Filter | None = None,
        layers: Sequence[str] | None = None,
        as_of: When | None = None,
        expired: bool = False,
        retired: bool = False,
        limit: int | None = None,
        offset: int = 0,
        newest_first: bool = False,
    ) -> list[Memory]:
        """Lists memories in the order of writing, without ranking them.

        Args:
            within: The scopes to list.
            where: A filter on the memories' fields and metadata.
            layers: The layers to list. By default, these are all but the transcript.
            as_of: Lists what was valid at this time, in place of what is valid now.
            expired: Whether to include expired memories.
            retired: Whether to include retired memories, and by default the transcript.
            limit: The most memories to give.
            offset: How many memories to skip before those that are given.
            newest_first: Whether to reverse the order, before the limit applies.
        """
        moment = None if as_of is None else to_time(as_of, "as_of")
        return self.store.select(
            within,
            where=where,
            layers=layers,
            valid_at=moment,
            unexpired_at=None if expired else moment or self._now(),
            retired=retired,
            limit=None if limit is None else checked_limit(limit),
            offset=checked_limit(offset, "offset"),
            newest_first=newest_first,
        )

    def frame(self, within: Selection = EVERYTHING, retired: bool = False) -> "pd.DataFrame":
        """Gives the memories of the scopes `within` as a pandas table.

        With `retired`, it includes the retired and the expired ones.
        """
        from lab.engine.frames import to_frame

        return to_frame(self.select(within, retired=retired, expired=retired), stored=True)

    def search(
        self,
        query: str | np.ndarray,
        within: Selection = EVERYTHING,
        *,
        limit: int = 10,
        ranker: Any = None,
        where: Filter | None = None,
        layers: Sequence[str] | None = None,
        as_of: When | None = None,
        expired: bool = False,
        min_similarity: float | None = None,
        keep_keyword_hits: bool = False,
        prior: Prior | None = None,
        signals: bool = False,
    ) -> list[Hit]:
        """Gives the memories that best match a query, best first.

        The scopes, the filter, the layers and the time apply before the best are chosen.

        Args:
            query: A text, or a vector. A vector is always ranked by cosine.
            within: The scopes to search.
            limit: The most hits to give.
            ranker: One of "default", "cosine", "bm25", "hybrid" and "best", or a `Ranker`.
            where: A filter on the memories' fields and metadata.
            layers: The layers to search. By default, all are searched.
            as_of: Searches what was valid at this time, in place of what is valid now.
            expired: Whether to include expired memories.
            min_similarity: Drops the hits whose cosine with the query is lower.
            keep_keyword_hits: Spares from `min_similarity` the hits that share a keyword with the
                query, and those that outdate a hit that is kept.
            prior: Weighs the ranker's scores by feedback and age.
            signals: Whether each hit reports the values from which its score was made.
        """
        limit = checked_limit(limit)
        moment = None if as_of is None else to_time(as_of, "as_of")
        now = moment or self._now()
        rank: Ranker
        if isinstance(query, np.ndarray):
            text, vector, rank = "", unit_rows(query[None], 1, "The caller")[0], cosine
        else:
            text = checked_text(query, "The query", limits.QUERY_CHARS)
            rank, vector = resolve_ranker(ranker), self._query_vector(text)
        embed = self._query_vector if text else lambda _: vector
        with self._database.read(), self._views.lock(within):
            self._check_encoder(len(vector))
            search = self.prepare(text, embed, now, within, where, layers, moment, expired)
            if isinstance(rank, ServedRanker) and search.admitted:
                search = rank.rewrite(search)
            hits = (
                []
                if not (limit and search.admitted)
                else searching.find_hits(
                    search,
                    rank,
                    limit,
                    now=now,
                    prior=prior,
                    min_similarity=min_similarity,
                    keep_keyword_hits=keep_keyword_hits,
                    signals=signals,
                )
            )
        self._views.save_if_grown(within)
        return hits

    def prepare(
        self,
        text: str,
        embed: "Callable[[str], np.ndarray]",
        asked_at: datetime | None,
        within: Selection = EVERYTHING,
        where: Filter | None = None,
        layers: Sequence[str] | None = None,
        as_of: datetime | None = None,
        expired: bool = False,
    ) -> Search:
        """Gives the `Search` to call a ranker with. It is valid until the next write.

        Args:
            text: The query.
            embed: A function that gives the vector of the query, or of a rewording of it.
            asked_at: When the query is asked. Relative dates in it count from then.
            within: The scopes to search.
            where: A filter on the memories' fields and metadata.
            layers: The layers to search. By default, all are searched.
            as_of: Admits what was valid at this time, in place of what is valid now.
            expired: Whether to admit expired memories.
        """
        with self._database.read(), self._views.lock(within):
            collection, fetch = self._views.get(within)
            now = None if expired else as_of or asked_at or self._now()
            mask = searching.admitted(collection, self.store, now, as_of, layers, where)

        judge, encoder = self.judge, self.encoder.name
        return Search(collection, text, embed, mask, asked_at, fetch, judge=judge, encoder=encoder)

    def similar(
        self,
        vector: np.ndarray,
        within: Selection,
        *,
        limit: int = 5,
        threshold: float = -1.0,
        layers: Sequence[str] | None = None,
    ) -> list[tuple[Memory, float]]:
        """Gives the live memories that are nearest to a vector, each with its cosine.

        Args:
            vector: The vector to compare with.
            within: The scopes to search.
            limit: The most memories to give.
            threshold: The least cosine that a memory needs.
            layers: The layers to search. By default, all are searched.
        """
        hits = self.search(np.asarray(vector), within, limit=limit, layers=layers)
        return [(hit.memory, hit.similarity) for hit in hits if hit.similarity >= threshold]
