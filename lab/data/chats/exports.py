"""Finds an export's files, whether it is given as one file, as a folder or as a zip."""

import codecs
import io
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import ijson

from lab.data.json_files import File
from lab.errors import InputError
from lab.limits import check_limit

UNPACKED_BYTES = 2_000_000_000
MAX_FILES = 1_000_000
_HEAD_BYTES = 65_536
_FILES_TRIED = 50
_PORTAL_ZIP = re.compile(r"(?:.*/)?conversations[^/]*\.zip", re.IGNORECASE)


class Head(NamedTuple):
    """The beginning of a file, by which its format is told."""

    text: str
    keys: frozenset[str]
    """The keys of its JSON records, with nested ones written as in "messages.item.from"."""

    def has(self, *keys: str) -> bool:
        return self.keys.issuperset(keys)


@dataclass(frozen=True)
class Export:
    """How the files of one app's export are known."""

    app: str
    file_names: str
    """A pattern for the names that they have in a folder or zip. A lone file may have any name."""
    recognises: Callable[[Head], object]

    def is_file(self, path: Path) -> bool:
        return path.is_file() and bool(self.recognises(head_of(path)))

    def is_among(self, files: list[File]) -> bool:
        return any(self.recognises(head_of(f)) for f in islice(self._named(files), _FILES_TRIED))

    def files(self, path: Path) -> Iterator[File]:
        """Yields the files of this export that `path` is or holds."""
        with contents(path) as files:
            yield from self.among(files, path)

    def among(self, files: list[File], path: Path) -> list[File]:
        if files == [path]:
            return files
        found = [file for file in self._named(files) if self._may_be(head_of(file))]
        if not found:
            raise InputError(f"{path} holds no {self.app} export. Check the path and the format.")
        check_unpacked(found, path)
        return found

    def _named(self, files: list[File]) -> Iterator[File]:
        return (file for file in files if re.fullmatch(self.file_names, file.name, re.IGNORECASE))

    def _may_be(self, head: Head) -> bool:
        """A file that begins as JSON and shows no key is empty or damaged. Reading tells which."""
        is_keyless = not head.keys and "json" in self.file_names
        return is_keyless or bool(self.recognises(head))


def is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        starts_as_zip = file.read(4) == b"PK\x03\x04"
    return path.suffix.lower() == ".zip" or (starts_as_zip and not path.suffix)


@contextmanager
def contents(path: Path) -> Iterator[list[File]]:
    """Gives the files of a folder or zip at any depth, without hidden ones, or the file itself."""
    if not is_zip(path):
        yield list(_walk(path)) if path.is_dir() else [path]
        return
    try:
        with ExitStack() as stack:
            yield _members(stack.enter_context(zipfile.ZipFile(path)), path, stack)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{path} cannot be unpacked ({error}). Download it again.") from None


def check_unpacked(files: list[File], path: Path) -> None:
    size = sum(f.root.getinfo(f.at).file_size for f in files if isinstance(f, zipfile.Path))
    check_limit(f"The unpacked size of {path}", size, UNPACKED_BYTES, "Unpack it first.")


def _walk(folder: Path) -> Iterator[Path]:
    count = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        count += len(names)
        check_limit(f"The number of files in {folder}", count, MAX_FILES, "Give a folder in it.")
        files = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(Path.is_file, files)


def _members(archive: zipfile.ZipFile, path: Path, stack: ExitStack) -> list[File]:
    """Lists a zip's files. OpenAI's privacy portal puts the chats in further zips inside it."""
    files = _listed(archive, path)
    inner = [file for file in files if _PORTAL_ZIP.fullmatch(file.name)]
    check_unpacked(inner, path)
    for file in inner:
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with file.open("rb") as packed:
            shutil.copyfileobj(packed, copy)
        opened = stack.enter_context(zipfile.ZipFile(copy))
        opened.filename = str(file)
        files += _listed(opened, path)
    return files


def _listed(archive: zipfile.ZipFile, path: Path) -> list[File]:
    entries = archive.infolist()
    check_limit(f"The number of files in {path}", len(entries), MAX_FILES, "Unpack a part of it.")
    if any(entry.flag_bits & 1 for entry in entries):
        raise InputError(f"{path} is protected by a password. Unpack it, and load the folder.")
    names = sorted(entry.filename for entry in entries if not entry.is_dir())
    hidden = re.compile(r"(?:^|/)\.[^./][^/]*$")
    return [zipfile.Path(archive, name) for name in names if not hidden.search(name)]


def folder_name(file: File) -> str:
    return (file.resolve() if isinstance(file, Path) else Path(str(file))).parent.name


def head_of(file: File) -> Head:
    with file.open("rb") as stream:
        return _head(stream.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8))


@lru_cache(maxsize=2)
def _head(data: bytes) -> Head:
    keys = set()
    with suppress(ijson.JSONError, ValueError):
        for prefix, event, key in ijson.parse(io.BytesIO(data), multiple_values=True, buf_size=512):
            if len(prefix) > 1000:
                break
            if event == "map_key":
                keys.add(f"{prefix}.{key}".removeprefix(".").removeprefix("item."))
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return Head(data.decode("utf-16" if is_utf16 else "utf-8", "replace"), frozenset(keys))
