"""A collection saved to one file, so that a large store reopens without a rebuild.

The file is a series of arrays in NumPy's `.npy` format, each followed by its CRC-32. The first is a
JSON header that names the rest. Unlike an `.npz`, it can be read straight into the index's arrays.
"""

import json
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from lab.files import replacing
from lab.index.collection import Collection
from lab.index.columns import with_room

FORMAT_VERSION = 3
"""Raise it with any change to what is indexed, or how. Files of another version are rebuilt."""

_DAMAGED = (OSError, ValueError, TypeError, IndexError, SyntaxError, TokenError, MemoryError)


def save(path: Path, collection: Collection, header: dict[str, Any]) -> None:
    """Writes a collection to `path` atomically, with the caller's own `header`."""
    arrays = collection.arrays()
    stamp = json.dumps({"format": FORMAT_VERSION, "arrays": list(arrays), **header})
    with replacing(path) as draft, draft.open("wb") as file:
        for array in (np.frombuffer(stamp.encode(), np.uint8), *arrays.values()):
            npy.write_array(file, array, (1, 0), allow_pickle=False)
            file.write(_checksum(array))


def read_header(path: Path) -> dict[str, Any] | None:
    """Gives a file's header, or None if the file is missing, damaged or of another version."""
    try:
        with path.open("rb") as file:
            return _header(file)
    except _DAMAGED:
        return None


def load(path: Path) -> tuple[Collection, dict[str, Any]] | None:
    """Gives the saved collection and its header, or None if the file cannot be used."""
    try:
        with path.open("rb") as file:
            header = _header(file)
            arrays = {name: _next_array(file) for name in header["arrays"]}
    except _DAMAGED:
        return None
    return Collection.restore(arrays), header


def _header(file: BinaryIO) -> dict[str, Any]:
    header: dict[str, Any] = json.loads(_next_array(file).tobytes())
    if header["format"] != FORMAT_VERSION:
        raise ValueError("another format")
    return header


def _next_array(file: Any) -> np.ndarray:
    npy.read_magic(file)
    shape, _, dtype = npy.read_array_header_1_0(file)
    array = with_room(shape, dtype)
    file.readinto(array.view(np.uint8))  # The view refuses an array of Python objects.
    if file.read(4) != _checksum(array):
        raise ValueError("a wrong checksum")
    return array


def _checksum(array: np.ndarray) -> bytes:
    layout = zlib.crc32(f"{array.dtype.str}{array.shape}".encode())
    return zlib.crc32(array.data, layout).to_bytes(4)
