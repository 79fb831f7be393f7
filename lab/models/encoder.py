"""What an encoder is, and the names by which one is chosen."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from inspect import signature
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from lab.errors import InputError, LabError, ModelError, unknown
from lab.models.encoding import unit_rows
from lab.models.sources import loaded_once

DEFAULT_ENCODER = "minilm"
BUILT_IN = ("minilm", "minilm-fp32", "static")
"""The encoders that need no extra and no server."""
_MINILM = ("minilm", "all-minilm-l6-v2", "sentence-transformers/all-minilm-l6-v2")
_PRESETS = {
    "multilingual": "st:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e5": "st:intfloat/e5-small-v2",
}


@runtime_checkable
class Encoder(Protocol):
    """Turns texts into unit vectors. A text's vector does not depend on the other texts."""

    @property
    def name(self) -> str:
        """Equal for two encoders only if their vectors can be compared."""

    @property
    def revision(self) -> str:
        """The version of its model, which a run records."""

    def encode(self, texts: Sequence[str], query: bool = False) -> np.ndarray:
        """Gives a row for each text. `query` says that they are questions, and not memories."""


class FunctionEncoder:
    """A user's function from a list of texts to their vectors. It may also take `query`."""

    revision = ""

    def __init__(self, name: str, embed_batch: Callable[..., Any]) -> None:
        self.name = name
        self._embed_batch = embed_batch
        self._takes_query = False
        with suppress(ValueError):  # Some built-in functions have no signature.
            self._takes_query = "query" in list(signature(embed_batch).parameters)[1:]

    def encode(self, texts: Sequence[str], query: bool = False) -> np.ndarray:
        try:
            vectors = self._embed_batch(
                list(texts), **{"query": query} if self._takes_query else {}
            )
        except LabError:
            raise
        except Exception as error:
            raise ModelError(f"The embedder {self.name} failed: {error!r}") from error
        return unit_rows(vectors, len(texts), f"The embedder {self.name}")


def load_encoder(spec: Any = DEFAULT_ENCODER) -> Encoder:
    """Gives the encoder that `spec` stands for. Its model loads when it is first used.

    `spec` is a name, a folder, an `Encoder`, a function from a list of texts to their vectors, or
    an object whose method `encode` is such a function.
    """
    if isinstance(spec, Encoder):
        return spec
    if not isinstance(spec, str | Path):
        return _own_encoder(spec)
    name = _PRESETS.get(str(spec), str(spec))
    if name.startswith("openai:"):
        from lab.models.openai_encoder import OpenAIEncoder

        model, _, size = name.removeprefix("openai:").rpartition("@")
        if model and size.isdecimal():
            return OpenAIEncoder(model, dimensions=int(size))
        return OpenAIEncoder(name.removeprefix("openai:"))
    return _local_encoder("minilm" if name.lower() in _MINILM else name)


def _own_encoder(given: Any) -> Encoder:
    """It is known by its attribute `name`, or else by the name of the function or the class."""
    encode = getattr(given, "encode", given)
    if isinstance(given, type) or not callable(encode):
        raise InputError(
            f"encoder={given!r:.100} is no encoder. Give a name, a function from a list of texts "
            "to their vectors, or an object with such a method `encode`."
        )
    names = (getattr(given, key, None) for key in ("name", "__name__"))
    name = next((name for name in names if isinstance(name, str)), type(given).__name__)
    return FunctionEncoder(name, encode)


@loaded_once
def _local_encoder(name: str) -> Encoder:
    from lab.models.onnx_encoder import OnnxEncoder, find_model
    from lab.models.sentence_encoder import SentenceEncoder
    from lab.models.static.encoder import StaticEncoder

    if name == StaticEncoder.name:
        return StaticEncoder()
    if name in ("minilm", "minilm-fp32"):
        return OnnxEncoder.minilm(quantized=name == "minilm")
    if name.startswith("st:"):
        return SentenceEncoder(name.removeprefix("st:"))
    folder = Path(name).expanduser()
    if folder.is_dir():
        return OnnxEncoder.from_folder(folder) if find_model(folder) else SentenceEncoder(name)
    choices = [*BUILT_IN, *_PRESETS, "st:<hub name>", "openai:<model>", "<folder>"]
    raise unknown("encoder", name, choices)
