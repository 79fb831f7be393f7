"""Holds what encoders share: a limit on threads, a check of vectors, and splitting long texts."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lab.errors import ModelError
from lab.text.sentences import chunks

_threads: int | None = None


def set_threads(count: int | None) -> None:
    """Limits this process's encoding threads. None allows one for each core."""
    global _threads
    _threads = count


def usable_cores() -> int:
    """Gives how many threads a model in this process may run on."""
    if _threads:
        return _threads
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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


def encode_in_pieces(
    texts: Sequence[str],
    fits: Callable[[str], bool],
    embed: Callable[[list[str]], Any],
    source: str,
) -> np.ndarray:
    """Splits each text until its pieces fit, and averages their vectors, weighted by length."""

    def split(text: str) -> list[str]:
        if len(text) < 8 or fits(text):
            return [text]
        return [piece for part in chunks(text, len(text) * 2 // 3) for piece in split(part)]

    groups = [split(text) or [text[:1]] for text in texts]
    pieces = [piece for group in groups for piece in group]
    vectors = unit_rows(embed(pieces), len(pieces), source)
    weighted = vectors * np.array([[len(piece) or 1] for piece in pieces], dtype=np.float32)
    starts = np.cumsum([0, *map(len, groups[:-1])])
    return unit_rows(np.add.reduceat(weighted, starts), len(texts), source)
