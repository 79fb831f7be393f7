"""Mean-pooled sentence encoders on ONNX Runtime."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np

from lab.errors import InputError, ModelError
from lab.files import file_checksum
from lab.models.costs import loading
from lab.models.encoding import thread_limit, unit_rows

MINILM_REPO = "Xenova/all-MiniLM-L6-v2"
MINILM_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WINDOW_TOKENS = 254
_MODEL_FILES = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
)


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


class OnnxEncoder:
    """Runs one text a call, on a thread per core.

    An int8 model scales its activations over the whole input, so in a batch each text's vector
    would depend on the others. A long text is read in windows, and all its tokens are averaged.
    """

    def __init__(self, name: str, revision: str, files: Callable[[], tuple[Path, Path]]) -> None:
        self.name = name
        self.revision = revision
        self._files = files
        self._lock = threading.Lock()
        self._session: Any = None

    @classmethod
    def minilm(cls, quantized: bool) -> Self:
        model = "onnx/model_quantized.onnx" if quantized else "onnx/model.onnx"
        return cls(
            "minilm" if quantized else "minilm-fp32",
            MINILM_REVISION,
            lambda: (_download(model), _download("tokenizer.json")),
        )

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        """Loads a folder's model. It is named by its checksum, so the folder may be moved."""
        model, tokenizer = find_model(folder), folder / "tokenizer.json"
        if model is None or not tokenizer.is_file():
            raise InputError(f"The encoder folder {folder} needs model.onnx and tokenizer.json.")
        digest = file_checksum(model)
        return cls(f"onnx-{digest[:16]}", digest, lambda: (model, tokenizer))

    def encode(self, texts: Sequence[str], query: bool = False) -> np.ndarray:
        self._load()
        threads = min(thread_limit() or _cores(), len(texts) // 2)
        if threads < 2:
            vectors = self._encode_each(texts)
        else:
            size = min(32, len(texts) // threads)
            batches = [texts[i : i + size] for i in range(0, len(texts), size)]
            with ThreadPoolExecutor(threads) as pool:
                vectors = [v for batch in pool.map(self._encode_each, batches) for v in batch]
        return unit_rows(vectors, len(texts), f"The encoder {self.name}")

    @loading()
    def _load(self) -> None:
        with self._lock:
            if self._session is not None:
                return
            import onnxruntime
            from tokenizers import Tokenizer

            model, tokenizer = self._files()
            onnxruntime.disable_telemetry_events()
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            try:
                self._tokenizer = Tokenizer.from_file(str(tokenizer))
                session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            except Exception as error:
                raise ModelError(f"Cannot load {model}: {error}. Fetch it again.") from error
            self._tokenizer.no_padding()
            self._tokenizer.no_truncation()
            self._inputs = [node.name for node in session.get_inputs()]
            self._outputs = [session.get_outputs()[0].name]
            self._session = session

    def _encode_each(self, texts: Sequence[str]) -> list[np.ndarray]:
        return [self._encode(text) for text in texts]

    def _encode(self, text: str) -> np.ndarray:
        first, *body, last = self._tokenizer.encode(text).ids
        windows = -(-len(body) // WINDOW_TOKENS) or 1
        size = -(-len(body) // windows)
        sums = [self._run([first, *body[i * size : (i + 1) * size], last]) for i in range(windows)]
        return sum(sums[1:], sums[0])

    def _run(self, tokens: list[int]) -> np.ndarray:
        ids = np.array([tokens], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        inputs = {name: feed[name] if name in feed else ids * 0 for name in self._inputs}
        return np.asarray(self._session.run(self._outputs, inputs)[0][0].sum(axis=0))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
