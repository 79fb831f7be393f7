"""Converts between the API's `Embedder` and the engine's `Encoder`."""

from pathlib import Path
from typing import Any

from lab.errors import InputError
from lab.extremis.config import Config
from lab.models.encoder import Encoder, FunctionEncoder, load_encoder


class EncoderEmbedder:
    """One of lab's encoders as an `Embedder`."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._dim = 0

    @property
    def dim(self) -> int:
        self._dim = self._dim or len(self.embed("size"))
        return self._dim

    def embed(self, text: str) -> list[float]:
        return self.embed_batch([text])[0]

    def embed_batch(self, texts: list[str]) -> list[list[float]]:
        return self.encoder.encode(texts).tolist() if texts else []


def to_encoder(embedder: Any, config: Config) -> Encoder:
    """Makes an encoder of an `Embedder` or a model's name. None means the model in `config`."""
    if embedder is None or isinstance(embedder, str | Path):
        return _named(str(embedder or config.embedder), config)
    if isinstance(embedder, EncoderEmbedder):
        return embedder.encoder
    if hasattr(embedder, "embed"):
        return FunctionEncoder(_name_of(embedder), lambda texts: _embed(embedder, texts))
    if hasattr(embedder, "encode") and hasattr(embedder, "name"):
        return load_encoder(embedder)
    raise InputError(f"embedder= got a {type(embedder).__name__}, which has no embed(text) method.")


def _named(name: str, config: Config) -> Encoder:
    if name.startswith("text-embedding"):
        from lab.models.openai_encoder import OpenAIEncoder

        return OpenAIEncoder(name, api_key=config.openai_api_key, setting="Config.embedder")
    try:
        return load_encoder(name)
    except InputError:  # As in Extremis, any other name is a sentence-transformers model.
        return load_encoder(f"st:{name}")


def _name_of(embedder: object) -> str:
    """Gives the name that the store records, so that it can refuse another embedder's vectors."""
    names = (getattr(embedder, key, None) for key in ("name", "model_name", "_model_name", "model"))
    return next((name for name in names if isinstance(name, str)), type(embedder).__name__)


def _embed(embedder: Any, texts: list[str]) -> Any:
    if len(texts) > 1 and hasattr(embedder, "embed_batch"):
        return embedder.embed_batch(texts)
    return [embedder.embed(text) for text in texts]
