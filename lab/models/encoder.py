"""What an encoder is, and the names by which one is chosen."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from lab.errors import LabError, ModelError, unknown
from lab.models.encoding import unit_rows

DEFAULT_ENCODER = "minilm"
_MINILM = ("minilm", "all-minilm-l6-v2", "sentence-transformers/all-minilm-l6-v2")
_PRESETS = {
    "multilingual": "st:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e5": "st:intfloat/e5-small-v2",
}


class Encoder(Protocol):
    """Turns texts into unit vectors. A text's vector does not depend on the other texts."""

    @property
    def name(self) -> str:
        """Equal for two encoders only if their vectors can be compared."""

    @property
    def revision(self) -> str: ...

    def encode(self, texts: Sequence[str], query: bool = False) -> np.ndarray: ...


class FunctionEncoder:
    """A user's function from a list of texts to their vectors."""

    revision = ""

    def __init__(self, name: str, embed_batch: Callable[[list[str]], Any]) -> None:
        self.name = name
        self._embed_batch = embed_batch

    def encode(self, texts: Sequence[str], query: bool = False) -> np.ndarray:
        try:
            vectors = self._embed_batch(list(texts))
        except LabError:
            raise
        except Exception as error:
            raise ModelError(f"The embedder {self.name} failed: {error!r}") from error
        return unit_rows(vectors, len(texts), f"The embedder {self.name}")


def load_encoder(spec: "Encoder | str | Path" = DEFAULT_ENCODER) -> Encoder:
    """The encoder that a name or folder stands for. Its model loads when first used."""
    if not isinstance(spec, str | Path):
        return spec
    name = _PRESETS.get(str(spec), str(spec))
    if name.startswith("openai:"):
        from lab.models.openai_encoder import OpenAIEncoder

        model, _, size = name.removeprefix("openai:").rpartition("@")
        if model and size.isdecimal():
            return OpenAIEncoder(model, dimensions=int(size))
        return OpenAIEncoder(name.removeprefix("openai:"))
    return _local_encoder("minilm" if name.lower() in _MINILM else name)


@cache
def _local_encoder(name: str) -> Encoder:
    from lab.models.onnx_encoder import OnnxEncoder, find_model
    from lab.models.sentence_encoder import SentenceEncoder

    if name in ("minilm", "minilm-fp32"):
        return OnnxEncoder.minilm(quantized=name == "minilm")
    if name.startswith("st:"):
        return SentenceEncoder(name.removeprefix("st:"))
    folder = Path(name).expanduser()
    if folder.is_dir():
        return OnnxEncoder.from_folder(folder) if find_model(folder) else SentenceEncoder(name)
    choices = ["minilm", "minilm-fp32", *_PRESETS, "st:<hub name>", "openai:<model>", "<folder>"]
    raise unknown("encoder", name, choices)
