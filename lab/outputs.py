"""Writes a set of files into a folder that a user names, without harm to what is there.

Only files that lab wrote, and that nobody has changed since, are replaced. A manifest in the folder
lists them. The new files take their place together, once all are whole. If that fails or the
process is killed, the earlier files are put back.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from lab.errors import InputError
from lab.files import file_checksum, lab_home, replacing

_FORMAT = 1
_DRAFT = ".lab-draft-"
_SWAP = ".lab-swap"
_JOURNAL = "incoming.json"


@dataclass(frozen=True)
class OutputFolder:
    """A folder for one `kind` of output, such as a "run".

    `unlisted` gives the files that a release which kept no manifest wrote into a folder.
    """

    path: Path
    kind: str
    unlisted: Callable[[Path], Iterable[str]] = lambda folder: ()

    def check(self, names: Iterable[str]) -> None:
        """Makes the folder, and raises unless files with these names may be written in it."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"The folder {self.path} cannot be made ({error.strerror}).") from None
        if not os.access(self.path, os.W_OK):
            raise InputError(f"The folder {self.path} cannot be written to. Choose another.")
        recover(self.path)
        self._refuse_others(names, self._own_files())

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yields an empty folder. If the block succeeds, its files replace the earlier output."""
        self.check([])
        with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=self.path) as name:
            (draft := Path(name, "new")).mkdir()
            yield draft
            files = {name: file_checksum(draft / name) for name in _files_in(draft)}
            manifest = json.dumps({"format": _FORMAT, "files": files}, indent=1)
            (draft / self._manifest).write_text(manifest, encoding="utf-8")
            with _lock(self.path):
                _roll_back(self.path)
                own = self._own_files() | self._unchanged(files)  # A copy loses nothing.
                self._refuse_others(files, own)
                _swap(self.path, draft, [*own, self._manifest])

    @property
    def _manifest(self) -> str:
        return f".lab-{self.kind}.json"

    def _own_files(self) -> set[str]:
        """Gives the files of the earlier output that are still as lab wrote them."""
        if not (self.path / self._manifest).exists():
            return {name for name in self.unlisted(self.path) if _is_inside(self.path, name)}
        try:
            return self._unchanged(json.loads((self.path / self._manifest).read_bytes())["files"])
        except (ValueError, KeyError, TypeError, AttributeError):
            return set()

    def _unchanged(self, checksums: Mapping[str, str]) -> set[str]:
        return {
            name
            for name, checksum in checksums.items()
            if _is_inside(self.path, name) and file_checksum(self.path / name) == checksum
        }

    def _refuse_others(self, names: Iterable[str], own: set[str]) -> None:
        taken = [
            str(place)
            for name in names
            for place in (Path(name), *Path(name).parents[:-1])
            if os.path.lexists(self.path / place)
            and place.as_posix() not in own
            and (place == Path(name) or not _is_plain_folder(self.path / place))
            and not _is_alias(self.path, place, own)
        ]
        if taken := list(dict.fromkeys(taken)):
            more = f" and {len(taken) - 3} more" if len(taken) > 3 else ""
            raise InputError(
                f"{self.path} holds {', '.join(taken[:3])}{more}, which lab did not write or "
                "which was changed since. Nothing was replaced. Move that away, or choose another "
                "folder."
            )


def is_unfinished(path: Path) -> bool:
    """Whether a file is part of a save that is under way, or that was killed."""
    return any(part.startswith((_DRAFT, _SWAP)) for part in path.parts)


def recover(folder: Path) -> None:
    """Puts the earlier files back, if a process was killed while it replaced them."""
    if (folder / _SWAP).exists():
        with _lock(folder):
            _roll_back(folder)


def _swap(folder: Path, draft: Path, earlier: list[str]) -> None:
    """Moves the earlier files aside and the new ones in. Removing the journal commits that."""
    swap, incoming = folder / _SWAP, _files_in(draft)
    try:
        swap.mkdir()
        draft.replace(swap / "new")
        with replacing(swap / _JOURNAL) as journal:
            journal.write_text(json.dumps(incoming), encoding="utf-8")
        for name in (name for name in earlier if (folder / name).exists()):
            _move(folder / name, swap / "earlier" / name)
        for name in incoming:
            _move(swap / "new" / name, folder / name)
        (swap / _JOURNAL).unlink()
    finally:
        _roll_back(folder)
    for place in sorted({p for name in earlier for p in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):  # It is not empty.
            (folder / place).rmdir()


def _roll_back(folder: Path) -> None:
    """Undoes a swap that was not committed, and clears up. It may itself be cut off and redone."""
    swap = folder / _SWAP
    if (swap / _JOURNAL).exists():
        for name in json.loads((swap / _JOURNAL).read_bytes()):
            if not (swap / "new" / name).exists() and _is_inside(folder, name):
                _move(folder / name, swap / "new" / name)
        for name in _files_in(swap / "earlier"):
            _move(swap / "earlier" / name, folder / name)
        (swap / _JOURNAL).unlink()
    if swap.exists():
        shutil.rmtree(swap)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _is_inside(folder: Path, name: str) -> bool:
    """Whether the name is that of a file in the folder, and leads through no link."""
    path = folder.resolve() / name
    return path.is_file() and path == path.resolve() and path.is_relative_to(folder.resolve())


def _is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_alias(folder: Path, place: Path, own: set[str]) -> bool:
    """Whether this is one of lab's files, on a file system that ignores letter case."""
    alike = (name for name in own if name.casefold() == place.as_posix().casefold())
    return any((folder / place).is_file() and (folder / place).samefile(folder / n) for n in alike)


def _lock(folder: Path) -> FileLock:
    """The lock's file lies in lab's home, so that none is left among the user's files."""
    (locks := lab_home() / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(locks / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:2])
