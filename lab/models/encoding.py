"""What encoders share: the limit on their threads, and the check of their vectors."""

from typing import Any

import numpy as np

from lab.errors import ModelError

_threads: int | None = None


def set_threads(count: int | None) -> None:
    """Limits this process's encoding threads. None: one for each core."""
    global _threads
    _threads = count


def thread_limit() -> int | None:
    return _threads


def unit_rows(vectors: Any, count: int, source: str) -> np.ndarray:
    """Checks what a model gave for `count` texts, and scales each vector to length 1."""
    try:
        matrix = np.asarray(vectors, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{source} did not give vectors of one length: {error}") from None
    if matrix.ndim != 2 or len(matrix) != count or not matrix.shape[1]:
        raise ModelError(f"{source} gave an array of shape {matrix.shape} for {count} texts.")
    norms = np.linalg.norm(matrix, axis=1, keepdims=True)
    if not np.isfinite(norms).all():
        raise ModelError(f"{source} gave a vector that holds NaN or infinity.")
    return matrix / np.where(norms > 0, norms, 1)
