"""Says where lab keeps its files, and replaces, syncs and hashes files."""

import hashlib
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path

from lab.errors import InputError

PACKAGE_FOLDER = Path(__file__).parent
"""Where lab's own code is installed."""


def lab_home() -> Path:
    """Gives the folder for caches and default stores: `LAB_HOME`, else the user's data folder."""
    return Path(os.environ.get("LAB_HOME") or user_data_path("memory-lab")).expanduser()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a temporary path to write to, which becomes `path` if the block succeeds.

    A reader sees the old content or the new, never a part.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def file_checksum(path: Path) -> str:
    """Gives the SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_state(folder: Path) -> str:
    """Gives a digest of the names, sizes and times of change of the files in a folder."""
    stats = {str(file): file.stat() for file in sorted(folder.rglob("*")) if file.is_file()}
    state = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()]
    return hashlib.sha256(ascii(state).encode()).hexdigest()[:32]


def sync_folder(folder: Path) -> None:
    """Makes a new file's name durable. Windows cannot open a folder, and has no need to."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def check_replaceable(path: Path, load: Callable[[Path], object], kind: str) -> None:
    """Raises if `path` is taken by anything but an empty file, or a `kind` that `load` can read."""
    if path.is_dir() or (path.exists() and path.stat().st_size):
        try:
            load(path)
        except InputError:
            raise InputError(
                f"{path} exists, and holds no {kind}. Give the name of another file."
            ) from None
