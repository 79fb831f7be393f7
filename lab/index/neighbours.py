"""Each vector's nearest others, in time that grows about as their number does."""

import numpy as np

EXACT_UP_TO = 6_000
_CELL_SIZE = 400
_PROBES = 6


def neighbours(vectors: np.ndarray, k: int, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows and cosines of up to k others at or above the threshold, nearest first; row -1 pads.

    Past `EXACT_UP_TO` vectors, each is compared only with those in the cells nearest to it.
    """
    import faiss

    count = len(vectors)
    if not count:
        return np.zeros((0, k), np.int64), np.zeros((0, k), np.float32)
    vectors = np.ascontiguousarray(vectors, np.float32)
    index = faiss.IndexFlatIP(vectors.shape[1])
    if count > EXACT_UP_TO:
        cells = count // _CELL_SIZE
        index = faiss.IndexIVFFlat(index, vectors.shape[1], cells, faiss.METRIC_INNER_PRODUCT)
        index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 5, 40, _PROBES
        index.train(vectors)
    index.add(vectors)
    similarities, rows = index.search(vectors, k + 1)
    itself_last = np.argsort(rows == np.arange(count)[:, None], axis=1, kind="stable")[:, :k]
    rows = np.take_along_axis(rows, itself_last, axis=1)
    similarities = np.take_along_axis(similarities, itself_last, axis=1)
    kept = (rows >= 0) & (similarities >= threshold)
    return np.where(kept, rows, -1), np.where(kept, similarities, -1)
