"""What fine-tuning has changed in a cross-encoder, stored as one small safetensors file."""

import hashlib
import json
import math
import os
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from lab.errors import InputError, MissingExtraError
from lab.files import check_replaceable, replacing

FORMAT_VERSION = 1
"""It rises when the file's layout changes, or the way in which a memory is put to the model."""
SHIPPED = Path(__file__).with_name("shipped.safetensors")
_RECORD = "memory-lab"
_LENGTH_BYTES = 8


class Adapter:
    """Low-rank changes (LoRA) to a cross-encoder's linear layers, and what they were fitted on.

    A layer's weight matrix gains `<layer>.up @ <layer>.down`. `content` is the file's bytes, whose
    header has the record as JSON. The file holds numbers and names, and no text of the data.
    """

    def __init__(self, content: bytes, file: str | None = None) -> None:
        self.content = content
        self.file = file
        """The path that it was loaded from, if any."""
        length = int.from_bytes(content[:_LENGTH_BYTES], "little")
        header = json.loads(content[_LENGTH_BYTES : _LENGTH_BYTES + length])
        self.record: dict[str, Any] = json.loads(header["__metadata__"][_RECORD])
        if self.record["format"] != FORMAT_VERSION:
            raise ValueError(f"its format is {self.record['format']}, not {FORMAT_VERSION}")
        self.model: str = self.record["model"]
        """The name of the cross-encoder that it changes."""
        self.weight = float(self.record["weight"])
        """How much the model's logit counts beside the log-odds of the first ranker's score."""
        self.fitted_on: dict[str, list[str]] = self.record["fitted_on"]
        self.digests: list[str] = self.record["digests"]
        if not math.isfinite(self.weight):
            raise ValueError("its weight is not finite")

    @classmethod
    def of(cls, matrices: Mapping[str, np.ndarray], record: Mapping[str, Any]) -> Self:
        """Makes an adapter of its matrices and its record."""
        halved = {name: matrix.astype(np.float16) for name, matrix in matrices.items()}
        metadata = {_RECORD: json.dumps({"format": FORMAT_VERSION, **record})}
        return cls(_safetensors().save(halved, metadata))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads the file that `save` or `lab fit --pipeline best` wrote."""
        try:
            return cls(Path(path).read_bytes(), str(Path(path).resolve()))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} does not hold an adapter ({error!r:.200}). "
                "Write it with `lab fit --pipeline best`."
            ) from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the adapter as a safetensors file."""
        check_destination(Path(path))
        with replacing(Path(path)) as draft:
            draft.write_bytes(self.content)

    def matrices(self) -> dict[str, np.ndarray]:
        """Gives each matrix by its name."""
        library = _safetensors()
        try:
            stored = library.load(self.content)
            return {name: np.asarray_chkfinite(m, np.float32) for name, m in stored.items()}
        except Exception as error:  # noqa: BLE001  The library has an exception of its own.
            raise InputError(
                f"The adapter is damaged ({error}). Write it again with `lab fit --pipeline best`."
            ) from None

    def having_seen(self, fitted_on: Mapping[str, Sequence[str]], digests: Sequence[str]) -> Self:
        """Gives a copy that records having learned from these conversations too."""
        ids = {
            name: sorted({*self.fitted_on.get(name, ()), *fitted_on.get(name, ())})
            for name in {**self.fitted_on, **fitted_on}
        }
        seen = {"fitted_on": ids, "digests": sorted({*self.digests, *digests})}
        return self.of(self.matrices(), self.record | seen)

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 of the file."""
        return hashlib.sha256(self.content).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Adapter) and self.content == other.content

    def __hash__(self) -> int:
        return hash(self.checksum)

    def __repr__(self) -> str:
        return f"<adapter fitted on {', '.join(self.fitted_on)}>"


def _safetensors() -> Any:
    try:
        import safetensors.numpy
    except ImportError:
        raise MissingExtraError("A fine-tuned cross-encoder", "rerank") from None
    return safetensors.numpy


def check_destination(path: Path) -> None:
    """Raises if saving an adapter at `path` would overwrite anything but an earlier adapter."""
    check_replaceable(path, Adapter.load, "adapter")


@cache
def shipped() -> Adapter:
    """Gives the adapter that comes with lab."""
    return Adapter.load(SHIPPED)
