"""Words of related meaning, so that a question about a "pet" meets a turn about a "puppy".

The table lists, for each English stem, its nearest others under the default encoder.
`python -m lab.ranking.related` writes it again.
"""

import gzip
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from lab.text.words import STOP_WORDS, stem

_TABLE = Path(__file__).with_name("related.txt.gz")
_KEPT = 48
_LEAST = 0.3


@cache
def _lines() -> dict[str, str]:
    text = gzip.decompress(_TABLE.read_bytes()).decode()
    return dict(line.split("\t") for line in text.splitlines())


@lru_cache(maxsize=20_000)
def related(term: str) -> tuple[tuple[str, float], ...]:
    """Stems near this one, each with a closeness between 0 and 1."""
    cells = _lines().get(term, "").split()
    return tuple(zip(cells[::2], (int(cell) / 100 for cell in cells[1::2]), strict=True))


def write_table() -> None:
    from lab.index.neighbours import neighbours
    from lab.models.onnx_encoder import OnnxEncoder

    encoder = OnnxEncoder.minilm(quantized=True)
    forms = defaultdict(list)
    for word in encoder.vocabulary():
        if word.isascii() and word.isalpha() and len(word) > 1 and word not in STOP_WORDS:
            forms[stem(word)].append(word)
    stems = sorted(forms)
    vectors = np.array([encoder.encode(forms[term][:3]).mean(axis=0) for term in stems])
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    lines = []
    for term, rows, cosines in zip(
        stems, *neighbours(vectors, _KEPT, _LEAST, exact=True), strict=True
    ):
        cells = [f"{stems[r]} {c * 100:.0f}" for r, c in zip(rows, cosines, strict=True) if r >= 0]
        lines.append(f"{term}\t{' '.join(cells)}")
    _TABLE.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    write_table()
