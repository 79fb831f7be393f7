"""Makes the static encoder's table from the default encoder, and keeps it on disk.

Each token is run through MiniLM alone. A small shipped file then maps and weighs those vectors, so
that the sum of a text's rows comes close to MiniLM's vector of the whole text.
"""

import logging
import os
from pathlib import Path

import numpy as np

from lab.errors import ModelError, StoreError
from lab.files import file_checksum, replacing
from lab.locks import file_lock
from lab.models.onnx_encoder import MINILM_REVISION, minilm_token_vectors

FIT = Path(__file__).with_name("fit.npz")
"""Holds `projection` and `weights`. `python -m experiments.static_encoder` writes it."""
FORMAT_VERSION = 1
SHAPE = (30_522, 384)
FIRST_WORD = 1_996
"""The tokens before this one are marks and single characters. Those after it grow ever rarer."""
_CONSTANT = 0.3


def revision() -> str:
    """Gives a name for everything that the table is made from."""
    return f"{FORMAT_VERSION}-{MINILM_REVISION[:12]}-{file_checksum(FIT)[:12]}"


def token_features() -> np.ndarray:
    """Gives each token's centred unit vector, and a constant with which to add a bias."""
    vectors = minilm_token_vectors()
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors -= vectors[FIRST_WORD:].mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.pad(vectors, [(0, 0), (0, 1)], constant_values=_CONSTANT)


def table_path() -> Path:
    """Gives the table's file. It holds no user's data, so it lies beside the downloaded models."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "memory-lab", f"static-{revision()}.npy")


def load_table() -> np.ndarray:
    """Maps the table into memory, after making it if it is missing or cut short.

    Of several processes that need it at once, one makes it and the others wait.
    """
    path = table_path()
    if (table := _mapped(path)) is not None:
        return table
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with file_lock(path.with_suffix(".lock")):
            if (table := _mapped(path)) is None:
                _write(path)
                table = np.asarray(np.load(path, mmap_mode="r"))
    except (OSError, StoreError) as error:
        raise ModelError(
            f"Cannot write the static encoder's table to {path}: {error.__cause__ or error}. "
            "It needs 47 MB. Free some space, or name another folder in HF_ASSETS_CACHE."
        ) from error
    return table


def _mapped(path: Path) -> np.ndarray | None:
    try:
        table = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError):
        return None
    return np.asarray(table) if (table.shape, table.dtype) == (SHAPE, np.float32) else None


def _write(path: Path) -> None:
    logging.getLogger(__name__).warning("Making the static encoder's table, once: %s", path)
    for draft in path.parent.glob(f".{path.name}.*"):  # A builder that was killed left it.
        draft.unlink()
    with np.load(FIT) as fit:
        table = token_features() @ fit["projection"].astype(np.float32)
        table *= fit["weights"][:, None]
    with replacing(path) as draft, draft.open("wb") as file:
        np.save(file, table)
        file.flush()
        os.fsync(file.fileno())
