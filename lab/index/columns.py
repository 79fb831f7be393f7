"""Arrays that grow at the end in amortised constant time, and two helpers for positions."""

from collections.abc import Mapping

import numpy as np
import numpy.ma  # Else NumPy imports it in the first search, where Ctrl-C could break it.


def with_room(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Gives zeros that are a view of a larger array, so that `Columns` can grow without a copy."""
    return np.zeros((shape[0] + shape[0] // 2, *shape[1:]), dtype)[: shape[0]]


class Columns:
    """Named arrays of one length. New rows are zero."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Takes the arrays over. Each must own its memory, or come from `with_room`."""
        self.views = dict(arrays)
        self.size = len(next(iter(arrays.values())))

    def __getitem__(self, name: str) -> np.ndarray:
        return self.views[name]

    def grow_to(self, size: int) -> None:
        for name, view in self.views.items():
            if view.base is not None and size <= len(view.base):
                self.views[name] = view.base[:size]
            else:
                self.views[name] = with_room((size, *view.shape[1:]), view.dtype)
                self.views[name][: self.size] = view
        self.size = size

    def reordered(self, order: np.ndarray) -> "Columns":
        """Gives new columns that hold the rows at the positions in `order`."""
        return Columns({name: view.take(order, axis=0) for name, view in self.views.items()})


def top_k(scores: np.ndarray, k: int) -> np.ndarray:
    """Gives the places of the k highest scores, highest first. Ties go to the earlier place."""
    if len(scores) <= 4 * k:
        return (-scores).argsort(kind="stable")[:k]
    contenders = (scores >= np.partition(scores, -k)[-k]).nonzero()[0]
    return contenders[(-scores[contenders]).argsort(kind="stable")[:k]]


def distinct(positions: np.ndarray) -> np.ndarray:
    """Gives the sorted distinct positions other than -1. On few values it beats `np.unique`."""
    ordered = np.concatenate([positions.ravel(), [-1]])
    ordered.sort()
    return ordered[1:][ordered[1:] != ordered[:-1]]
