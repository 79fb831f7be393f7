"""Embedding a text that is longer than a model reads."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lab.models.encoding import unit_rows
from lab.text.sentences import chunks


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
