"""The classic rankers: cosine, BM25, and fusion of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lab.index.columns import top_k
from lab.index.keywords import Postings
from lab.ranking.search import DEPTH, Ranked, Ranker, Search
from lab.text.words import keywords

FusionMethod = Literal["zscore", "rrf"]
_RRF_OFFSET = 60


def cosine(search: Search, k: int) -> Ranked:
    """Ranks by the cosine similarity of the query and each memory, and gives the best `k`."""
    return Ranked(*search.collection.vectors.search(search.vector, k, search.eligible))


def idf(doc_freqs: np.ndarray, total: float) -> np.ndarray:
    """Gives Lucene's inverse document frequency among `total` texts, which is never negative."""
    return np.log1p((total - doc_freqs + 0.5) / (doc_freqs + 0.5))


def saturation(counts: np.ndarray, length: np.ndarray, k1: float, b: float) -> np.ndarray:
    """Gives BM25's term-frequency factor. `length` is a text's length divided by the mean."""
    return counts / (counts + k1 * (1 - b + b * length))


@dataclass(frozen=True)
class Bm25:
    """Ranks by BM25. A memory that shares no term with the query is not returned."""

    k1: float = 1.2
    """How slowly a term's weight saturates as the term repeats."""
    b: float = 0.5
    """How strongly long texts are penalised, from 0 to 1."""

    def __call__(self, search: Search, k: int) -> Ranked:
        wanted = list(dict.fromkeys(keywords(search.text)))
        found = search.postings(wanted)
        weights = idf(np.bincount(found.terms, minlength=len(wanted)), search.admitted)
        return self.top(search, found, weights, k)

    def top(self, search: Search, found: Postings, weights: np.ndarray, k: int) -> Ranked:
        """Gives the best `k` memories in the postings `found`, with one weight for each term."""
        collection = search.collection
        length = collection["length"][found.positions] / collection.mean_length
        parts = weights[found.terms] * saturation(found.counts, length, self.k1, self.b)
        scores = np.bincount(found.positions, parts)
        positions = np.flatnonzero(scores > 0)
        if search.candidates is not None:
            positions = positions[search.eligible[positions]]
        positions = positions[top_k(scores[positions], k)]
        return Ranked(positions, scores[positions].astype(np.float32))


def fuse(lists: Sequence[Ranked], weights: Sequence[float], method: FusionMethod) -> Ranked:
    """Combines several rankings into one, by a weighted sum of their normalised scores.

    Args:
        lists: The rankings, which must be over the same positions.
        weights: A weight for each ranking.
        method: With "zscore", a hit counts by its standard deviations above its ranking's lowest
            score. With "rrf", it counts 1 / (60 + rank).
    """
    parts = []
    for ranked, weight in zip(lists, weights, strict=True):
        scores = ranked.scores.astype(np.float64)
        if method == "rrf":
            scores = 1 / (_RRF_OFFSET + np.arange(1, len(scores) + 1))
        elif len(scores):
            # A short list left the other memories out for scoring nothing.
            head = np.append(scores[:DEPTH], [min(scores.min(), 0)] * (len(scores) < DEPTH))
            scores = np.maximum(scores - head.min(), 0) / (head.std() or 1)
        parts.append(weight * scores)
    positions, slots = np.unique(np.concatenate([r.positions for r in lists]), return_inverse=True)
    totals = np.bincount(slots, np.concatenate(parts), len(positions))
    links = {stale: new for ranked in reversed(lists) for stale, new in ranked.outdated_by.items()}
    return Ranked(positions, totals, outdated_by=links).rescored(totals)


@dataclass(frozen=True)
class Fusion:
    """A ranker that runs several `rankers` and combines their hits with `fuse`."""

    rankers: tuple[Ranker, ...]
    weights: tuple[float, ...]
    method: FusionMethod = "zscore"

    def __call__(self, search: Search, k: int) -> Ranked:
        lists = [ranker(search, max(k, DEPTH)) for ranker in self.rankers]
        return fuse(lists, self.weights, self.method).take(slice(k))
