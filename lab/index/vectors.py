"""Nearest vectors by inner product: exact while few, by FAISS's compressed codes when many."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from lab.index.columns import Columns, distinct, top_k
from lab.locks import at_fork
from lab.threads import library

EXACT_UP_TO = 32_768
USES_FAISS = sys.platform != "darwin"
"""On macOS, FAISS and PyTorch each bring an OpenMP runtime, and a process with both crashes."""
_FEW = 2_048
_UNCODED_UP_TO = 512
_TRAINING_ROWS = 4_096
_BLOCK = 16_384
_SCALE = 32_767


def _to_int16(unit_vectors: np.ndarray) -> np.ndarray:
    """Quantises to 16 bits, which is as small as float16 and far quicker to convert back."""
    return np.rint(unit_vectors * _SCALE).astype(np.int16)


def _shortlist(k: int) -> int:
    return 3 * k + 100


def _use_one_thread() -> None:
    """A forked child has none of its parent's OpenMP threads, and would wait for them forever."""
    if faiss := sys.modules.get("faiss"):
        faiss.omp_set_num_threads(1)


at_fork(after_in_child=_use_one_thread)


class VectorIndex:
    """Finds the nearest vectors by inner product, exactly up to `EXACT_UP_TO` rows.

    Past that, 4-bit product codes pick a shortlist, which is then scored exactly, and the vectors
    are held as 16-bit integers. The codes quantise two dimensions at a time, so what they learn
    from the first rows fits later ones too.
    """

    def __init__(self, dimensions: int) -> None:
        self._rows = Columns({"vector": np.zeros((0, dimensions), np.float32)})
        self._sum = np.zeros(dimensions)
        self._codes: Any = None
        self._origin = np.zeros(dimensions, np.float32)
        self._rewritten = np.zeros(0, np.int64)

    @property
    def total(self) -> np.ndarray:
        """The sum of all the vectors."""
        return self._sum

    def get(self, positions: np.ndarray) -> np.ndarray:
        """Gives the vectors at these positions."""
        rows = self._rows["vector"].take(positions, axis=0)
        return rows if self._codes is None else np.multiply(rows, 1 / _SCALE, dtype=np.float32)

    def put(self, positions: np.ndarray, vectors: np.ndarray) -> None:
        """Overwrites or appends the vectors at these positions."""
        old = positions[positions < self._rows.size]
        if len(old):
            self._sum -= self.get(old).sum(axis=0, dtype=np.float64)
            if self._codes is not None:
                self._rewritten = np.union1d(self._rewritten, old)
        self._rows.grow_to(max(self._rows.size, int(positions.max()) + 1))
        self._rows["vector"][positions] = vectors if self._codes is None else _to_int16(vectors)
        self._sum += vectors.sum(axis=0, dtype=np.float64)
        if self._rows.size > EXACT_UP_TO and USES_FAISS:
            self._encode()

    def reorder(self, order: np.ndarray) -> None:
        """Makes the vector at `order[p]` the one at position `p`."""
        self._rows = self._rows.reordered(order)
        if self._codes is not None:
            self._rewritten = np.arange(len(order))
            self._encode()

    def _encode(self) -> None:
        faiss = library("faiss")
        size, dimensions = self._rows["vector"].shape
        if self._codes is None:
            sample = self.get(np.arange(0, EXACT_UP_TO, max(EXACT_UP_TO // _TRAINING_ROWS, 1)))
            self._origin = sample.mean(axis=0)
            groups = dimensions if dimensions % 2 else dimensions // 2
            self._codes = faiss.IndexPQFastScan(dimensions, groups, 4, faiss.METRIC_INNER_PRODUCT)
            self._codes.pq.cp.niter = 8
            self._codes.pq.cp.min_points_per_centroid = 1
            self._codes.train(sample - self._origin)
            self._rows = Columns({"vector": _to_int16(self._rows["vector"])})
        if len(self._rewritten) > max(_UNCODED_UP_TO, size // 100):
            self._codes.reset()
            self._rewritten = self._rewritten[:0]
        while size - self._codes.ntotal > _UNCODED_UP_TO:
            block = np.arange(self._codes.ntotal, min(self._codes.ntotal + _BLOCK, size))
            self._codes.add(self.get(block) - self._origin)

    def search(self, query: np.ndarray, k: int, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Gives the positions and scores of the k best vectors that the mask admits, best first."""
        query = np.ascontiguousarray(query[None], np.float32)
        admitted = int(np.count_nonzero(mask))
        k = min(k, admitted)
        if not k:
            return np.zeros(0, np.int64), np.zeros(0, np.float32)
        if self._codes is None or admitted <= max(_FEW, _shortlist(k)):
            found = np.flatnonzero(mask)
        else:
            faiss = library("faiss")
            bits = np.packbits(mask, bitorder="little")
            selector = None if admitted == len(mask) else faiss.IDSelectorBitmap(bits)
            options = None if selector is None else faiss.SearchParameters(sel=selector)
            found = self._codes.search(query, _shortlist(k), params=options)[1][0]
            uncoded = np.arange(self._codes.ntotal, len(mask))
            found = distinct(np.concatenate([found, uncoded, self._rewritten]))
            found = found[mask[found]]
        if self._codes is None and admitted * 3 > len(mask):  # Copying the rows would cost more.
            scores = np.vecdot(self._rows["vector"], query[0])[found]
        else:
            scores = np.vecdot(self.get(found), query[0])
        order = top_k(scores, k)
        return found[order], scores[order]

    def arrays(self) -> dict[str, np.ndarray]:
        """Gives the whole state as named arrays."""
        state = {"rows": self._rows["vector"], "sum": self._sum, "origin": self._origin}
        if self._codes is not None:
            codes = library("faiss").serialize_index(self._codes)
            state |= {"codes": codes, "rewritten": self._rewritten}
        return state

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Takes over the state that `arrays` gave."""
        self._rows = Columns({"vector": arrays["rows"]})
        self._sum, self._origin = arrays["sum"], arrays["origin"]
        if "codes" in arrays and not USES_FAISS:  # They were saved on another platform.
            rows = np.multiply(arrays["rows"], 1 / _SCALE, dtype=np.float32)
            self._rows = Columns({"vector": rows})
        elif "codes" in arrays:
            self._codes = library("faiss").deserialize_index(arrays["codes"])
            self._rewritten = arrays["rewritten"]
