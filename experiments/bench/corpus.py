"""As many memories as a benchmark needs, with the words and the vectors of real conversation."""

from functools import cache

import numpy as np

import lab
from lab.models.encoder import load_encoder
from lab.models.encoding import unit_rows

_BASE_TURNS = 2000


@cache
def _base(count: int) -> tuple[list[str], np.ndarray]:
    texts = lab.load("locomo").turns["text"].head(count).tolist()
    return texts, load_encoder().encode(texts)


def remixed(count: int, seed: int = 0) -> tuple[list[str], np.ndarray]:
    """Texts spliced from two LoCoMo turns each, and the same mix of those turns' vectors."""
    texts, vectors = _base(min(count, _BASE_TURNS))
    words = [text.split() for text in texts]
    generator = np.random.default_rng(seed)
    first, second = generator.integers(len(texts), size=(2, count))
    share = generator.uniform(0.5, 0.9, count).astype(np.float32)
    spliced = [
        " ".join(words[a][: int(len(words[a]) * s) + 1] + words[b][int(len(words[b]) * s) :])
        for a, b, s in zip(first, second, share, strict=True)
    ]
    mixed = vectors[first] * share[:, None] + vectors[second] * (1 - share[:, None])
    return spliced, unit_rows(mixed, count, "The remix")


def questions(count: int) -> list[str]:
    """Real questions about the turns that are remixed."""
    return lab.load("locomo").questions["question"].head(count).tolist()
