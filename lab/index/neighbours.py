"""Finds the nearest neighbours of every vector, in roughly linear time."""

import numpy as np

EXACT_UP_TO = 6_000
_CELL_SIZE = 400
_PROBES = 6
_TRAINING_ROWS_PER_CELL = 40
_TRAINING_ROUNDS = 5
_BLOCK_SCORES = 2**22
"""How many similarities are held in memory at once."""


def neighbours(vectors: np.ndarray, k: int, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Gives the rows and cosines of each vector's k nearest others, nearest first.

    Neighbours below the `threshold` are replaced by -1. Past `EXACT_UP_TO` vectors, each is
    compared only with those in the nearest k-means cells.
    """
    count = len(vectors)
    if not count:
        return np.zeros((0, k), np.int64), np.zeros((0, k), np.float32)
    vectors = np.ascontiguousarray(vectors, np.float32)
    if count > EXACT_UP_TO:
        similarities, rows = _nearest_by_cells(vectors, k + 1)
    else:
        similarities, rows = _nearest(vectors, vectors, k + 1)
    itself_last = np.argsort(rows == np.arange(count)[:, None], axis=1, kind="stable")[:, :k]
    rows = np.take_along_axis(rows, itself_last, axis=1)
    similarities = np.take_along_axis(similarities, itself_last, axis=1)
    kept = (rows >= 0) & (similarities >= threshold)
    return np.where(kept, rows, -1), np.where(kept, similarities, -1)


def _nearest(queries: np.ndarray, vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Gives each query's k best inner products and their rows, and -1 where the rows run out.

    k is small, so taking the maximum k times is quicker than partitioning. The first row wins ties.
    """
    similarities = np.full((len(queries), k), -np.inf, np.float32)
    rows = np.full((len(queries), k), -1)
    step = max(_BLOCK_SCORES // len(vectors), 1)
    for start in range(0, len(queries), step):
        block = slice(start, start + step)
        scores = queries[block] @ vectors.T
        each = np.arange(len(scores))
        for rank in range(min(k, len(vectors))):
            rows[block, rank] = best = scores.argmax(axis=1)
            similarities[block, rank] = scores[each, best]
            scores[each, best] = -np.inf
    return similarities, rows


def _centroids(vectors: np.ndarray, count: int) -> np.ndarray:
    """Fits spherical k-means on a sample of the vectors."""
    order = np.random.default_rng(0).permutation(len(vectors))
    sample = vectors[order[: count * _TRAINING_ROWS_PER_CELL]]
    centroids = sample[:count].copy()
    for _ in range(_TRAINING_ROUNDS):
        sums = np.zeros_like(centroids)
        np.add.at(sums, _nearest(sample, centroids, 1)[1][:, 0], sample)
        norms = np.linalg.norm(sums, axis=1, keepdims=True)
        np.divide(sums, norms, out=centroids, where=norms > 0)
    return centroids


def _nearest_by_cells(vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Searches cell by cell, as one matrix product a cell is far quicker than one a vector."""
    count = len(vectors)
    probes = _nearest(vectors, _centroids(vectors, count // _CELL_SIZE), _PROBES)[1]
    similarities = np.full((count, _PROBES, k), -np.inf, np.float32)
    rows = np.full((count, _PROBES, k), -1)
    for cell in np.unique(probes[:, 0]):
        asking, probe = np.nonzero(probes == cell)
        members = asking[probe == 0]
        scores, found = _nearest(vectors[asking], vectors[members], k)
        similarities[asking, probe] = scores
        rows[asking, probe] = np.where(found < 0, -1, members[found])
    top = np.argsort(-similarities.reshape(count, -1), axis=1, kind="stable")[:, :k]
    top += np.arange(count)[:, None] * _PROBES * k
    return similarities.take(top), rows.take(top)
