"""The FAISS index and JSON docstore that mem0 keeps on disk, derived here from SQLite."""

import json
import math
import struct
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import numpy as np

from lab.engine import Engine
from lab.errors import StoreError
from lab.files import replacing
from lab.locks import file_lock, interrupt_safe
from lab.mem0.backends import Location
from lab.mem0.results import payload
from lab.store.states import State

FORMAT = 1
_SMALL = 200


def refuse_foreign(location: Location) -> None:
    """A docstore with no database beside it is someone's only copy, and must not be replaced."""
    theirs = [path for path in map(location.file, ("json", "pkl", "faiss")) if path.exists()]
    if theirs and not location.file("sqlite").exists():
        raise StoreError(
            f"{theirs[0]} belongs to a store that lab did not make, and is left as it is. Copy it "
            f"with `lab import {location.folder} --to NEW_FOLDER`, and set the vector_store's "
            "path to NEW_FOLDER."
        )


def write_flat_index(path: Path, vectors: np.ndarray, euclidean: bool) -> None:
    """Writes FAISS's file for an `IndexFlatL2` or `IndexFlatIP`, without loading FAISS."""
    kind, metric = (b"IxF2", 1) if euclidean else (b"IxFI", 0)
    count, dimensions, unused, is_trained = len(vectors), vectors.shape[1] or 1, 1 << 20, True
    header = (kind, dimensions, count, unused, unused, is_trained, metric, vectors.size)
    with path.open("wb") as file:
        file.write(struct.pack("<4siqqq?iQ", *header))
        vectors.astype("<f4", copy=False).tofile(file)


class Mirror:
    """Nothing reads it back, so damage to it costs nothing: the next sync replaces it."""

    def __init__(self, engine: Engine, location: Location) -> None:
        self._engine, self._location = engine, location
        self._files = [location.file("faiss"), location.file("json")]
        self._stamp = location.folder / f".{location.collection}.stamp"
        self._lock = location.folder / f".{location.collection}.lock"
        self._opened_at = engine.store.state
        self._rows = self._added = 0

    def sync(self, wait: float = math.inf) -> None:
        with file_lock(self._lock, wait):
            with suppress(OSError):
                if self._stamp.read_bytes() == self._stamp_for(self._engine.store.state):
                    return
            self._write()

    def sync_when_grown(self, added: int) -> None:
        """Rewriting costs the whole store, so a large one waits until it has grown by a tenth."""
        self._added += added
        if self._rows < _SMALL or self._added * 10 >= self._rows:
            self.sync()

    def sync_if_written(self) -> None:
        """For a store that was never closed. Its folder may be gone, or another sync under way."""
        with suppress(StoreError, OSError):
            if self._engine.store.state != self._opened_at:
                self.sync(wait=0)

    @interrupt_safe
    def removed(self) -> Generator[None, None, None]:
        """For an erasure: the files go first, and no process writes them until it is done."""
        with file_lock(self._lock):
            self._remove_drafts()
            for path in self._files:
                path.unlink(missing_ok=True)
            self._rows = 0
            yield

    def _remove_drafts(self) -> None:
        """A process that was killed while writing leaves one behind."""
        for path in self._files:
            for draft in path.parent.glob(f".{path.name}.*.part"):
                draft.unlink()

    def _stamp_for(self, state: State) -> bytes:
        files = [(stat.st_size, stat.st_mtime_ns) for stat in (p.stat() for p in self._files)]
        return json.dumps([FORMAT, state, self._location.euclidean, files]).encode()

    def _write(self) -> None:
        with self._engine.store.database.read():
            state, memories = self._engine.store.state, self._engine.select(expired=True)
            vectors = self._engine.vectors([memory.id for memory in memories])
        docstore = {
            "format": FORMAT,
            "docstore": {memory.id: payload(memory) for memory in memories},
            "index_to_id": {str(place): memory.id for place, memory in enumerate(memories)},
        }
        self._remove_drafts()
        with replacing(self._files[0]) as index_draft, replacing(self._files[1]) as json_draft:
            write_flat_index(index_draft, vectors, self._location.euclidean)
            json_draft.write_text(json.dumps(docstore, ensure_ascii=False), encoding="utf-8")
        self._stamp.write_bytes(self._stamp_for(state))
        self._rows, self._added = len(memories), 0
