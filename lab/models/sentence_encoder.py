"""Encoders from sentence-transformers, an extra."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lab.errors import MissingExtraError, ModelError
from lab.models.concurrency import PerProcess, prepare_torch_for_forks
from lab.models.encoding import encode_in_pieces
from lab.models.recipe import prompt_for


def load_pretrained(kind: str, name: str, extra: str) -> Any:
    """Loads a sentence-transformers model of class `kind`, with no network once it is cached."""
    try:
        import sentence_transformers
    except ImportError:
        raise MissingExtraError(f"The model {name}", extra) from None
    prepare_torch_for_forks()
    load = getattr(sentence_transformers, kind)
    try:
        return load(name, local_files_only=bool(cached_revision(name)))
    except Exception as error:
        raise ModelError(
            f"Cannot load the model {name!r}: {error}. Give its name on the hub, or a folder."
        ) from error


def cached_revision(name: str) -> str:
    """The commit at which the hub's cache holds a model's weights, or '' if it does not."""
    from huggingface_hub import try_to_load_from_cache

    if Path(name).exists():
        return ""
    weights = try_to_load_from_cache(name, "model.safetensors")
    return Path(weights).parent.name if isinstance(weights, str) else ""


class SentenceEncoder:
    """Embeds texts with a sentence-transformers model, given its name on the hub or its folder."""

    def __init__(self, model: str) -> None:
        self.name = f"st:{model}"
        self._source = model
        self._loaded = PerProcess(self._load)

    @property
    def revision(self) -> str:
        return self._loaded.get()[2]

    def _load(self) -> "tuple[Any, threading.Lock, str]":
        model = load_pretrained("SentenceTransformer", self._source, "sentence-transformers")
        return model, threading.Lock(), cached_revision(self._source)

    def encode(self, texts: Sequence[str], query: bool = False) -> np.ndarray:
        model, lock, _ = self._loaded.get()
        prefix = prompt_for(query, model.prompts, model.default_prompt_name)
        if "e5-" in self._source.lower():  # The e5 models need these, and do not declare them.
            prefix = "query: " if query else "passage: "

        def fits(text: str) -> bool:
            tokens = model.tokenizer(prefix + text, truncation=False, verbose=False)["input_ids"]
            return bool(len(tokens) <= model.max_seq_length)

        def embed(pieces: list[str]) -> Any:
            # Padding changes the last bits of a vector, and so could reorder a tie.
            return model.encode(pieces, prompt=prefix, batch_size=1, show_progress_bar=False)

        with lock:
            return encode_in_pieces(texts, fits, embed, f"The encoder {self.name}")
