"""Finished work on disk: each built-in step's table, and the scores of pipelines made of them."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lab.errors import unknown
from lab.files import lab_home, replacing

PAID_FOR = {"replies", "captions", "transcripts"}
"""The parts of the cache that hold what language, vision and speech models said."""
_FORMAT = b"lab-cache-1"
_READERS = 4
_PACKAGES = (
    "memory-lab",
    "numpy",
    "pandas",
    "pyarrow",
    "faiss-cpu",
    "onnxruntime",
    "tokenizers",
    "pystemmer",
    "openai",
    "av",
    "decord",
    "decord2",
    "sentence-transformers",
    "transformers",
    "torch",
    "faster-whisper",
    "ctranslate2",
    "rapidocr",
)


@cache
def package_versions() -> dict[str, str]:
    """The versions of the installed packages that can change a result."""
    versions = {}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def cache_folder() -> Path:
    return lab_home() / "cache"


class TableCache:
    """Keeps tables as Parquet files, each with a JSON note. A damaged file counts as missing.

    `kind` names the cache's subfolder. With `fresh`, tables are written but never read.
    """

    def __init__(self, kind: str, *, fresh: bool = False) -> None:
        self._folder = cache_folder() / kind
        self._fresh = fresh

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key}.parquet"

    def __contains__(self, key: str) -> bool:
        return not self._fresh and self._path(key).exists()

    def get(self, key: str) -> tuple[pa.Table, dict[str, Any]] | None:
        if key not in self:
            return None
        try:
            with pq.ParquetFile(self._path(key), page_checksum_verification=True) as file:
                table = file.read(use_threads=False)
            return table, json.loads((table.schema.metadata or {})[_FORMAT])
        except (OSError, KeyError, ValueError, pa.ArrowException):
            return None

    def get_many(self, keys: list[str]) -> list[tuple[pa.Table, dict[str, Any]] | None]:
        with ThreadPoolExecutor(_READERS) as pool:
            return list(pool.map(self.get, keys))

    def put(self, key: str, table: pa.Table, note: dict[str, Any]) -> None:
        metadata = (table.schema.metadata or {}) | {_FORMAT: json.dumps(note)}
        with replacing(self._path(key)) as temporary:
            noted = table.replace_schema_metadata(metadata)
            pq.write_table(noted, temporary, write_statistics=False, write_page_checksum=True)

    def get_frame(self, key: str) -> tuple[pd.DataFrame, dict[str, Any]] | None:
        if (found := self.get(key)) is None:
            return None
        table, note = found
        frame = table.to_pandas(use_threads=False)
        for name, kind in note.pop("cells").items():
            cells = table[name].to_pylist()
            cells = [c if c is None else tuple(c) for c in cells] if kind == "tuple" else cells
            frame[name] = pd.Series(cells, dtype=object)
        return frame, note

    def put_frame(self, key: str, frame: pd.DataFrame, note: dict[str, Any]) -> None:
        """Stores the frame only if it would read back unchanged, so caching changes no result."""
        if not all(isinstance(name, str) for name in frame.columns) or not frame.columns.is_unique:
            return
        objects = frame.columns[frame.dtypes == object]  # noqa: E721
        kinds = {name: _cell_kind(frame[name].tolist()) for name in objects}
        if None in kinds.values():
            return
        cells = {name: kind for name, kind in kinds.items() if kind != "ndarray"}
        with suppress(pa.ArrowException, UnicodeError, OverflowError):
            table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
            self.put(key, table, note | {"cells": cells})


def _cell_kind(cells: list[Any]) -> str | None:
    """The one type of a column's values, if Parquet keeps that type exactly."""
    kinds = {type(cell).__name__ for cell in cells if cell is not None} or {"str"}
    if kinds in ({"list"}, {"tuple"}):
        items = {type(item) for cell in cells for item in cell or ()}
        return kinds.pop() if len(items) < 2 and items <= {str, bytes, int, float} else None
    plain = {"str", "bytes", "bool", "int", "float", "ndarray"}
    return kinds.pop() if len(kinds) == 1 and kinds <= plain else None


def _parts() -> dict[str, list[Path]]:
    """The cache's paths by part. A database's side files belong to the database's part."""
    parts: dict[str, list[Path]] = {}
    for path in sorted(cache_folder().glob("[!.]*")):
        parts.setdefault(path.name.partition(".")[0], []).append(path)
    return parts


def cache_sizes() -> pd.DataFrame:
    """The number of files and the megabytes of each part of the cache."""
    rows = []
    for name, paths in _parts().items():
        files = [file for path in paths for file in [path, *path.rglob("*")] if file.is_file()]
        rows.append((name, len(files), round(sum(file.stat().st_size for file in files) / 1e6, 1)))
    return pd.DataFrame(rows, columns=["part", "files", "MB"])


def clear_cache(names: list[str]) -> None:
    """Removes the parts of the cache that `names` lists, as `cache_sizes` names them."""
    parts = _parts()
    for name in names:
        if name not in parts:
            raise unknown("part of the cache", name, parts)
    for path in (path for name in set(names) for path in parts[name]):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
