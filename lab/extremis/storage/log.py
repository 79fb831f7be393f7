"""The conversation log: one JSON line for each entry, in one file for each day of writing."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from datetime import UTC
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from lab.clock import Clock, system_clock
from lab.errors import InputError, StoreError, unwritable
from lab.extremis.types import LogEntry
from lab.files import replacing, sync_folder
from lab.locks import file_lock

_VERSION = 1
_CHECKPOINT = ".checkpoint"
_FORGOTTEN = b'{"forgotten":true}'
_PLAIN_NAME = re.compile(r"[a-z0-9_][a-z0-9_@.-]{0,99}(?<!\.)")

logger = logging.getLogger(__name__)


def _folder_name(namespace: str) -> str:
    """Gives the namespace if it is a safe folder name everywhere, else a name with a hash."""
    if _PLAIN_NAME.fullmatch(namespace):
        return namespace
    digest = hashlib.sha256(namespace.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', namespace)[:60]}~{digest}"


def _line(entry: LogEntry) -> str:
    try:
        return f'{{"version":{_VERSION},{entry.model_dump_json()[1:]}\n'
    except ValueError as error:
        raise InputError(f"The entry cannot be logged ({error}). Give JSON values.") from None


def _parse(line: bytes) -> LogEntry | None:
    """Reads an entry, or gives None for a line that was erased or was cut short by a crash."""
    try:
        fields = json.loads(line)
        if not isinstance(fields, dict):
            return None
        if (version := fields.get("version", _VERSION)) != _VERSION:
            raise StoreError(f"A log entry has format {version}. Upgrade memory-lab to read it.")
        return LogEntry.model_validate(fields)
    except (json.JSONDecodeError, UnicodeDecodeError, ValidationError):
        return None


class FileLogStore:
    """The log of `namespace`, as JSON Lines files below `log_dir`.

    Threads and processes may share it. A checkpoint is `<file name>:<byte offset>`.
    """

    def __init__(
        self, log_dir: str | Path, namespace: str = "default", *, clock: Clock = system_clock
    ) -> None:
        self.folder = Path(log_dir).expanduser().absolute() / _folder_name(namespace)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(self.folder, error) from error
        self._clock = clock

    def append(self, *entries: LogEntry) -> None:
        """Writes entries to disk, after every checkpoint even if their timestamps are old."""
        text = "".join(map(_line, entries))
        with _locked(self.folder), (self.folder / self._today()).open("a+b") as file:
            is_new = file.tell() == 0
            if not is_new:
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    text = "\n" + text
            file.write(text.encode())
            _sync(file)
            if is_new:
                sync_folder(self.folder)

    def read_since(self, checkpoint: str | None) -> list[LogEntry]:
        """Gives the entries after `checkpoint`, or all of them for None."""
        return [entry for entry, _ in read_folder(self.folder, checkpoint)]

    def get_checkpoint(self) -> str | None:
        """Gives the saved checkpoint, up to which the log has been consolidated, or None."""
        return read_checkpoint(self.folder)

    def set_checkpoint(self, checkpoint: str) -> None:
        """Saves `checkpoint` as the place up to which the log has been consolidated."""
        with replacing(self.folder / _CHECKPOINT) as draft, draft.open("wb") as file:
            file.write(checkpoint.encode())
            _sync(file)

    def current_checkpoint(self) -> str:
        """Gives the checkpoint of the log's present end."""
        with _locked(self.folder):
            files = _files(self.folder)
            return f"{files[-1].name}:{files[-1].stat().st_size}" if files else f"{self._today()}:0"

    def erase(self, unwanted: Callable[[LogEntry], bool]) -> None:
        """Overwrites torn lines and the `unwanted` entries in place, so checkpoints stay valid."""
        with _locked(self.folder):
            for path in _files(self.folder):
                with path.open("r+b") as file:
                    spans = list(_spans(file, unwanted))
                    for start, size in spans:
                        file.seek(start)
                        file.write(_FORGOTTEN.ljust(size)[:size])
                    if spans:
                        _sync(file)

    def _today(self) -> str:
        return f"{self._clock().astimezone(UTC):%Y-%m-%d}.jsonl"


def read_folder(folder: Path, checkpoint: str | None) -> Iterator[tuple[LogEntry, str]]:
    """The entries past a checkpoint, each with the checkpoint just after it."""
    first, offset = _split(checkpoint) if checkpoint else ("", 0)
    for path in _files(folder):
        if (name := path.name) < first:
            continue
        with path.open("rb") as file:
            end = file.seek(offset if name == first else 0)
            for line in file:
                end += len(line)
                if entry := _parse(line):
                    yield entry, f"{name}:{end}"
                elif line.endswith(b"\n") and not _is_forgotten(line):
                    logger.warning("Skipped a torn line of %s.", path)


def read_checkpoint(folder: Path) -> str | None:
    path = folder / _CHECKPOINT
    return path.read_text(encoding="utf-8-sig").strip() or None if path.exists() else None


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.jsonl"))


def _spans(file: BinaryIO, unwanted: Callable[[LogEntry], bool]) -> Iterator[tuple[int, int]]:
    """The start and length of each line to erase."""
    start = 0
    for line in file:
        entry = _parse(line)
        if unwanted(entry) if entry else not _is_forgotten(line):
            yield start, len(line.rstrip(b"\n"))
        start += len(line)


def _is_forgotten(line: bytes) -> bool:
    return _FORGOTTEN.startswith(line.strip())


def _split(checkpoint: str) -> tuple[str, int]:
    name, _, offset = checkpoint.partition(":")
    if offset and not offset.isdecimal():
        raise InputError(f"{checkpoint!r} is not a checkpoint such as '2024-03-10.jsonl:120'.")
    return name, int(offset or 0)


def _locked(folder: Path) -> AbstractContextManager[object]:
    """Keeps other threads and processes from writing to the log."""
    return file_lock(folder / ".lock")


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
