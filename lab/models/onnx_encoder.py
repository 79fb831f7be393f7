"""Sentence encoders on ONNX Runtime."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from lab.errors import InputError, ModelError
from lab.files import file_checksum
from lab.models.concurrency import PerProcess
from lab.models.encoding import unit_rows, usable_cores
from lab.models.onnx_runtime import import_onnxruntime
from lab.models.recipe import POOLING, Recipe, read_recipe
from lab.threads import map_in_threads

MINILM_REPO = "Xenova/all-MiniLM-L6-v2"
MINILM_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MODEL_FILES = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
_INPUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.arange(ids.size, dtype=np.int64)[None],
}
_PLAIN = Recipe()
_MINILM_INT8 = "onnx/model_quantized.onnx"


def find_model(folder: Path) -> Path | None:
    return next((folder / name for name in _MODEL_FILES if (folder / name).is_file()), None)


def _download(filename: str) -> Path:
    """Gives a file of MiniLM. The revision is pinned, so a cached file needs no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(MINILM_REPO, filename, revision=MINILM_REVISION)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(MINILM_REPO, filename, revision=MINILM_REVISION))
    except Exception as error:
        raise ModelError(
            f"Could not download {filename} of {MINILM_REPO} ({error}). Check the connection, or "
            f"copy that file and tokenizer.json from huggingface.co/{MINILM_REPO} into a folder "
            "and give the folder as the encoder."
        ) from error


def minilm_tokenizer() -> Any:
    """Gives MiniLM's tokenizer, without loading its network."""
    return _load_tokenizer(_download("tokenizer.json"))


def minilm_token_vectors() -> np.ndarray:
    """Gives a row for each token of MiniLM: the vector of a text that is that token alone."""
    return _Model(_download(_MINILM_INT8), _download("tokenizer.json"), _PLAIN).token_vectors()


def _load_tokenizer(path: Path) -> Any:
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:
        raise ModelError(f"Cannot load {path}: {error}. Fetch it again.") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class OnnxEncoder:
    """Runs one text a call, on a thread per core.

    An int8 model scales its activations over the whole input, so in a batch each text's vector
    would depend on the others. A long text is read in windows, whose vectors are averaged.
    """

    def __init__(
        self,
        name: str,
        revision: str,
        files: Callable[[], tuple[Path, Path]],
        recipe: Recipe = _PLAIN,
    ) -> None:
        self.name = name
        self.revision = revision
        self._model = PerProcess(lambda: _Model(*files(), recipe))

    @classmethod
    def minilm(cls, quantized: bool) -> Self:
        model = _MINILM_INT8 if quantized else "onnx/model.onnx"
        return cls(
            "minilm" if quantized else "minilm-fp32",
            MINILM_REVISION,
            lambda: (_download(model), _download("tokenizer.json")),
        )

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        """Loads a folder's model. It is named by its content, so the folder may be moved."""
        model, tokenizer = find_model(folder), folder / "tokenizer.json"
        if model is None or not tokenizer.is_file():
            raise InputError(f"The encoder folder {folder} needs model.onnx and tokenizer.json.")
        recipe, digest = read_recipe(folder), file_checksum(model)
        if recipe != _PLAIN:
            digest = hashlib.sha256(f"{digest} {astuple(recipe)}".encode()).hexdigest()
        return cls(f"onnx-{digest[:16]}", digest, lambda: (model, tokenizer), recipe)

    def encode(self, texts: Sequence[str], query: bool = False) -> np.ndarray:
        embed = partial(self._model.get().embed, query=query)
        threads = min(usable_cores(), len(texts) // 2)
        vectors = map_in_threads(embed, texts, threads) if threads > 1 else list(map(embed, texts))
        return unit_rows(vectors, len(texts), f"The encoder {self.name}")


class _Model:
    """A tokenizer and a network that are loaded, and the recipe by which they are used."""

    def __init__(self, model: Path, tokenizer: Path, recipe: Recipe) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise ModelError(f"Cannot load {model}: {error}. Fetch it again.") from error
        self._tokenizer = _load_tokenizer(tokenizer)
        self._path, self._recipe = model, recipe
        self._inputs = [node.name for node in self._session.get_inputs()]
        for name in set(self._inputs) - _INPUTS.keys():
            raise ModelError(
                f"{model} takes the input {name!r}, which lab cannot fill. Give the model's folder "
                "as the encoder 'st:FOLDER', which needs the sentence-transformers extra."
            )
        self._outputs = [self._session.get_outputs()[0].name]
        marked = self._tokenizer.encode("a").sequence_ids  # None marks a special token.
        self._leading, self._trailing = marked.index(0), marked[::-1].index(0)

    def embed(self, text: str, query: bool) -> np.ndarray:
        """Gives a text's vector. Each of its windows has the special tokens and the prompt."""
        recipe = self._recipe
        prompt = recipe.query_prompt if query else recipe.document_prompt
        ids = self._ids(prompt + text)
        end = len(ids) - self._trailing
        start = min(len(self._ids(prompt)) - self._trailing if prompt else self._leading, end)
        head, body, tail = ids[:start], ids[start:end], ids[end:]
        windows = -(-len(body) // max(recipe.window - len(head) - len(tail), 1)) or 1
        size = -(-len(body) // windows)
        skipped = len(head) if prompt and not recipe.pools_prompt else 0
        parts = (head + body[i * size : (i + 1) * size] + tail for i in range(windows))
        pooled = [self._pooled(part, min(skipped, len(part) - 1)) for part in parts]
        return sum(pooled[1:], pooled[0])[: recipe.dimensions]

    def token_vectors(self) -> np.ndarray:
        """Gives the pooled vector of each token, read alone between the special tokens."""
        marks = self._ids("")
        head, tail = marks[: self._leading], marks[self._leading :]

        def alone(token: int) -> np.ndarray:
            return self._pooled([*head, token, *tail], 0)

        tokens = range(self._tokenizer.get_vocab_size())
        return np.array(map_in_threads(alone, tokens, usable_cores()))

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text.lower() if self._recipe.lower_case else text).ids)

    def _pooled(self, tokens: list[int], skipped: int) -> np.ndarray:
        ids = np.array([tokens], dtype=np.int64)
        try:
            feed = {name: _INPUTS[name](ids) for name in self._inputs}
            output = self._session.run(self._outputs, feed)[0][0]
        except Exception as error:
            raise ModelError(f"{self._path} failed on {len(tokens)} tokens: {error}") from error
        if output.ndim == 1:  # The network pools by itself.
            return np.asarray(output * len(tokens))
        return POOLING[self._recipe.pooling](output[skipped:])
