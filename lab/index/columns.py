"""Arrays that grow at the end in amortised constant time."""

from collections.abc import Mapping

import numpy as np


class Columns:
    """Named arrays of one length. New rows are zero."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = dict(arrays)
        self.size = len(next(iter(arrays.values())))
        self.views = dict(arrays)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.views[name]

    def grow_to(self, size: int) -> None:
        for name, array in self._arrays.items():
            if size > len(array):
                larger = np.zeros((size + size // 2, *array.shape[1:]), array.dtype)
                larger[: self.size] = array[: self.size]
                self._arrays[name] = larger
            self.views[name] = self._arrays[name][:size]
        self.size = size


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """The places of the k highest scores, highest first. Ties go to the earlier place."""
    if len(scores) <= 4 * k:
        return (-scores).argsort(kind="stable")[:k]
    contenders = (scores >= np.partition(scores, -k)[-k]).nonzero()[0]
    return contenders[(-scores[contenders]).argsort(kind="stable")[:k]]


def distinct(positions: np.ndarray) -> np.ndarray:
    """Ascending, and without -1. On a few hundred values it is quicker than `np.unique`."""
    ordered = np.concatenate([positions.ravel(), [-1]])
    ordered.sort()
    return ordered[1:][ordered[1:] != ordered[:-1]]
