"""A collection saved to one file, so that a large store reopens without a rebuild."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from lab.files import replacing
from lab.index.collection import Collection

FORMAT_VERSION = 1
"""Raise it with any change to what is indexed, or how. Files of another version are rebuilt."""

_DAMAGED = (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile)


def save(path: Path, collection: Collection, header: dict[str, Any]) -> None:
    stamp = np.array(json.dumps({"format": FORMAT_VERSION, **header}))
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, header=stamp, **collection.arrays())  # type: ignore[arg-type]


def read_header(path: Path) -> dict[str, Any] | None:
    """None if the file is missing, damaged or of another version."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("header.npy") as member:
            header = json.loads(str(np.lib.format.read_array(member)))
    except _DAMAGED:
        return None
    return header if header["format"] == FORMAT_VERSION else None


def load(path: Path) -> tuple[Collection, dict[str, Any]] | None:
    """The zip format's checksums find damage to any array before it is used."""
    try:
        with path.open("rb") as file, np.load(file) as archive:
            header = json.loads(str(archive["header"]))
            if header["format"] == FORMAT_VERSION:
                return Collection.restore(archive), header
    except _DAMAGED:
        pass
    return None
