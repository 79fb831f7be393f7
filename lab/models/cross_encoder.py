"""A cross-encoder, which reads a query and a text together. It needs the `rerank` extra."""

import threading
from collections.abc import Sequence
from functools import partial

import numpy as np

from lab.errors import ModelError
from lab.models.concurrency import PerProcess
from lab.models.sentence_encoder import cached_revision, load_pretrained
from lab.models.sources import loaded_once

DEFAULT = "cross-encoder/ms-marco-MiniLM-L6-v2"
_BATCH = 8  # Texts are sorted by length, so small batches waste little on padding.


class CrossEncoder:
    def __init__(self, name: str) -> None:
        self.name = name
        self._model = load_pretrained("CrossEncoder", name, "rerank")
        self._lock = threading.Lock()
        self.revision = cached_revision(name)

    def score(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """One logit for each text: the higher, the better it answers the query."""
        scores = np.zeros(len(texts), dtype=np.float32)
        if not texts:
            return scores
        order = np.argsort([len(text) for text in texts], kind="stable")
        try:
            with self._lock:
                scores[order] = self._model.predict(
                    [(query, texts[i]) for i in order],
                    batch_size=_BATCH,
                    activation_fn=lambda logits: logits,
                    show_progress_bar=False,
                )
        except Exception as error:
            raise ModelError(f"The cross-encoder {self.name} failed: {error!r}") from error
        return scores


def load_cross_encoder(name: str = DEFAULT) -> CrossEncoder:
    """Gives the model of that name, which each process loads once."""
    return _models(name).get()


@loaded_once
def _models(name: str) -> PerProcess[CrossEncoder]:
    return PerProcess(partial(CrossEncoder, name))
