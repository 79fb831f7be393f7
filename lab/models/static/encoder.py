"""An encoder that runs no network: a text's vector is the sum of its tokens' rows in a table."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from lab.models.concurrency import PerProcess
from lab.models.costs import loading
from lab.models.encoding import unit_rows
from lab.models.onnx_encoder import minilm_tokenizer
from lab.models.static import table

_KNOWN_WORDS = 100_000
_LONGEST_KNOWN = 40
_BLOCK = 512
"""How many rows are summed at a time, so that a long text needs no more memory than a short one."""


class StaticEncoder:
    """Comes close to MiniLM's vectors at a small part of its cost, but ignores the words' order."""

    name = "static"
    is_cheap = True
    """It makes a vector sooner than a cache on disk could find one."""

    def __init__(self) -> None:
        self.revision = table.revision()
        self._tokenize = PerProcess(word_tokenizer)
        self._table: np.ndarray | None = None

    def encode(self, texts: Sequence[str], query: bool = False) -> np.ndarray:
        if self._table is None:
            with loading():
                self._table = table.load_table()
        rows, tokenize = self._table, self._tokenize.get()
        sums = np.zeros((len(texts), rows.shape[1]), np.float32)
        for total, text in zip(sums, texts, strict=True):
            tokens = tokenize(text)
            for start in range(0, len(tokens), _BLOCK):
                total += np.add.reduce(rows.take(tokens[start : start + _BLOCK], axis=0))
        return unit_rows(sums, len(texts), f"The encoder {self.name}")


def word_tokenizer() -> Callable[[str], list[int]]:
    """Gives a function from a text to MiniLM's tokens, without the special ones at its ends.

    No token spans a space, so it remembers each word's tokens, which is several times as fast.
    """
    tokenizer = minilm_tokenizer()

    def read(word: str) -> list[int]:
        return list(tokenizer.encode(word, add_special_tokens=False).ids)

    recall = lru_cache(_KNOWN_WORDS)(read)

    def tokenize(text: str) -> list[int]:
        found = [recall(w) if len(w) <= _LONGEST_KNOWN else read(w) for w in text.split()]
        return list(chain.from_iterable(found))

    return tokenize
