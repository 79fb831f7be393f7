"""Vectors kept on disk with the time that each took, so that an experiment embeds a text once."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lab.errors import StoreError
from lab.models import costs
from lab.models.encoder import Encoder
from lab.provenance import note_use

FILENAME = "embeddings-v2.sqlite"
_BATCH = 4096
_TIMED_ALONE = 16


class _Embedding(NamedTuple):
    vector: np.ndarray
    key: str
    price: costs.Price


class CachedEncoder:
    """An encoder behind two caches: this object's, and a folder's if one is given.

    `count` is told how many texts were really embedded. `source` tells apart two models of one
    name and revision.
    """

    def __init__(
        self,
        encoder: Encoder,
        folder: Path | None,
        count: Callable[[int], None] | None = None,
        source: str = "",
    ) -> None:
        self.name = encoder.name
        self.revision = encoder.revision
        self._encoder = encoder
        is_kept = not getattr(encoder, "is_cheap", False)
        self._path = folder / FILENAME if folder and is_kept else None
        self._count = count
        self._source = source
        self._known: dict[bool, dict[str, _Embedding]] = {False: {}, True: {}}

    def encode(self, texts: Sequence[str], query: bool = False) -> np.ndarray:
        if fitted_on := getattr(self._encoder, "fitted_on", None):
            note_use(fitted_on, getattr(self._encoder, "digests", ()))
        known = self._known[query]
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        for start in range(0, len(missing), _BATCH):
            try:
                with costs.metered(costs.WRITING):  # Each text is charged for below.
                    known.update(self._fetch(missing[start : start + _BATCH], query))
            except sqlite3.Error as error:
                raise StoreError(
                    f"The embedding cache {self._path} cannot be used: {error}. "
                    "Free some space, or delete the file: it is made again."
                ) from error
        found = [known[text] for text in texts]
        costs.charge({embedding.key: embedding.price for embedding in found})
        return np.array([embedding.vector for embedding in found])

    def preload(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        """Takes the vectors of passages that were embedded elsewhere, such as in a store."""
        given = (_Embedding(vector, "", costs.Price()) for vector in vectors)
        self._known[False].update(zip(texts, given, strict=True))

    def _fetch(self, texts: list[str], query: bool) -> dict[str, _Embedding]:
        prefix = json.dumps([self.name, self.revision, self._source, query])
        keys = {hashlib.sha256((prefix + text).encode()).hexdigest(): text for text in texts}
        if self._path is None:
            return dict(zip(texts, self._embedded(keys, query), strict=True))
        with closing(_connect(self._path)) as db:
            rows = db.execute(
                "SELECT * FROM vectors WHERE key IN (SELECT value FROM json_each(?))",
                [json.dumps(list(keys))],
            )
            found = {key: _embedding(key, np.frombuffer(blob, "<f4"), s) for key, blob, s in rows}
            if new := {key: text for key, text in keys.items() if key not in found}:
                made = dict(zip(new, self._embedded(new, query), strict=True))
                values = ((key, bytes(e.vector), e.price.seconds) for key, e in made.items())
                with db:
                    db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", values)
                found |= made
        return {keys[key]: embedding for key, embedding in found.items()}

    def _embedded(self, texts: dict[str, str], query: bool) -> list[_Embedding]:
        """Runs the encoder on the texts, which are given by their keys."""
        vectors, seconds = self._timed([*texts.values()], query)
        if self._count:
            self._count(len(texts))
        return list(map(_embedding, texts, vectors.astype("<f4", "C"), seconds))

    def _timed(self, texts: list[str], query: bool) -> tuple[np.ndarray, list[float]]:
        """Gives the vectors, and the seconds that each text costs.

        Passages share their batch's time by length. A store embeds each query alone, which is
        slower than a batch. So the first few are timed alone, and their median stands for the rest.
        """

        def encode(batch: list[str]) -> tuple[np.ndarray, float]:
            start = costs.work_clock()
            return self._encoder.encode(batch, query), costs.work_clock() - start

        if not query:
            vectors, seconds = encode(texts)
            sizes = np.array([len(text) + 1 for text in texts])
            return vectors, (seconds * sizes / sizes.sum()).tolist()
        parts, times = zip(*(encode([text]) for text in texts[:_TIMED_ALONE]), strict=True)
        rest = [encode(texts[_TIMED_ALONE:])[0]] if len(texts) > _TIMED_ALONE else []
        each = [*times, *[float(np.median(times))] * (len(texts) - len(times))]
        return np.concatenate([*parts, *rest]), each


def _embedding(key: str, vector: np.ndarray, seconds: float) -> _Embedding:
    return _Embedding(vector, key[:16], costs.Price(seconds, embedded=1))


def _connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path, timeout=120, isolation_level="IMMEDIATE")
    columns = "key TEXT PRIMARY KEY, vector BLOB, seconds REAL"
    db.execute(f"CREATE TABLE IF NOT EXISTS vectors ({columns})")
    return db
