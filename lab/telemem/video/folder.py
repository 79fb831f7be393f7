"""TeleMem's output folder: `frames/`, `captions/` and `vdb/`, each with a folder for every video.

Each owner of a video has a copy of their own, so that nobody reads, replaces or erases
another's subtitles and captions.
"""

import hashlib
import json
import logging
import re
import shutil
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from lab.engine.video.catalog import SHORT_CHECKSUM, VideoRecord
from lab.errors import InputError
from lab.files import replacing
from lab.locks import file_lock, interrupt_safe
from lab.records import Scope
from lab.telemem.video.owners import NO_IDS, owner_scope
from lab.telemem.video.vdb import VdbFile

_PARTS = ("frames", "captions", "vdb")
_OWNER = "owner.json"
_DRAFT = re.compile(r"\.(.+)\.[0-9a-f]{32}\.part")  # A killed process leaves these behind.

log = logging.getLogger(__name__)


class OwnerFile(BaseModel):
    """The content of `owner.json`, which says whose copy of which video a folder holds."""

    format: Literal[1]
    scope: Scope
    checksum: str
    file_name: str


class VideoFiles:
    """One owner's files for one video, which has `name` in the output folder `root`."""

    def __init__(self, root: Path, name: str) -> None:
        self.root, self.name = root, name
        self.frames = root / "frames" / name / "frames"
        self.checkpoints = root / "captions" / name / "ckpt"
        self.vdb = root / "vdb" / name / f"{name}_vdb.json"
        self._captions = root / "captions" / name / "captions.json"
        self._checksum = root / "frames" / name / "source.sha256"
        self._lock = root / "frames" / name / ".lock"
        # Each part names its owner, so that removing one part does not open the others to all.
        self._owner_files = [root / part / name / _OWNER for part in _PARTS]

    def record(self) -> VideoRecord | None:
        """Says whose video this is. Gives None if lab did not write it, or the owner is unknown.

        A video with no `owner.json` belongs to no user.
        """
        if present := [path for path in self._owner_files if path.exists()]:
            for path in present:
                with suppress(OSError, ValidationError):
                    owner = OwnerFile.model_validate_json(path.read_bytes())
                    names = {self.name, owner.file_name, Path(owner.file_name).stem}
                    return VideoRecord(owner.scope, owner.checksum, names)
            log.warning("%s cannot be read, so the video beside it is left out.", present[0])
            return None
        with suppress(OSError, ValueError):
            checksum = self._checksum.read_text(encoding="utf-8")
            stem = self.name.removesuffix(f"-{checksum[:SHORT_CHECKSUM]}")
            return VideoRecord(owner_scope(NO_IDS), checksum, {self.name, stem})
        with suppress(OSError, InputError):
            VdbFile.read(self.vdb)
            return VideoRecord(owner_scope(NO_IDS), "", {self.name})
        return None

    def holds(self, video: VideoRecord) -> bool:
        """Tells whether these are the files of that video and its owner."""
        held = self.record()
        return held is not None and (held.scope, held.checksum) == (video.scope, video.checksum)

    def is_free(self) -> bool:
        """Tells whether a video can be saved under this name without replacing any file."""
        return not any(self._written())

    def lock(self) -> AbstractContextManager[None]:
        """Gives the lock that is held while these files are written or removed."""
        self._lock.parent.mkdir(parents=True, exist_ok=True)
        return file_lock(self._lock)

    def mark(self, video: VideoRecord, file_name: str) -> None:
        """Writes down the owner and the checksum. It comes before any content is written."""
        owner = OwnerFile(format=1, scope=video.scope, checksum=video.checksum, file_name=file_name)
        for path in self._owner_files:
            _write(path, owner.model_dump_json())
        _write(self._checksum, video.checksum)

    def save(self, vdb: VdbFile) -> None:
        """Writes the clips' captions and vectors."""
        _write(self._captions, json.dumps(vdb.captions(), ensure_ascii=False, indent=1))
        _write(self.vdb, vdb.model_dump_json())

    def remove(self, video: VideoRecord) -> None:
        """Removes the files that lab wrote, if they are still those of `video`. Others stay."""
        with self.lock(), _root_lock(self.root):
            if self.holds(video):
                for draft in self.frames.glob(".draft-*/"):
                    shutil.rmtree(draft)
                for path in list(self._written()):
                    path.unlink(missing_ok=True)
        with _root_lock(self.root):
            if self.is_free():
                self._remove_empty_folders()

    def _written(self) -> Iterator[Path]:
        """Lists the files that have the names that lab gives, and their drafts.

        Those that identify the video come last, so an interrupted removal can be repeated.
        """
        named = [self._captions, self.vdb, self._checksum, *self._owner_files]
        patterns = [
            (self.frames, r"frame_n\d{6,}\.jpg|frames\.csv|sampler\.txt"),
            (self.checkpoints, r"[0-9a-f]{32}\.json"),
            *((path.parent, re.escape(path.name)) for path in named),
        ]
        for folder, pattern in patterns:
            for path in folder.glob("*"):
                draft = _DRAFT.fullmatch(path.name)
                if re.fullmatch(pattern, draft[1] if draft else path.name):
                    yield path

    def _remove_empty_folders(self) -> None:
        with suppress(OSError):
            self._lock.unlink()
        for folder in (self.frames, self.checkpoints, *(p.parent for p in self._owner_files)):
            with suppress(OSError):  # It is gone already, or holds someone else's files.
                folder.rmdir()


def videos_in(root: Path) -> list[tuple[VideoFiles, VideoRecord]]:
    """Gives each video that lab wrote in an output folder, with its record, in order of name."""
    names = {folder.name for part in _PARTS for folder in (root / part).glob("*/")}
    every = (VideoFiles(root, name) for name in sorted(names))
    return [(files, record) for files in every if (record := files.record())]


@interrupt_safe
def claimed(root: Path, path: Path, video: VideoRecord) -> Generator[VideoFiles, None, None]:
    """Gives the files in `root` for the video at `path`, marked as its owner's and locked."""
    root.mkdir(parents=True, exist_ok=True)
    while True:
        with _root_lock(root):
            files = _choose_files(root, path, video)
            files.mark(video, path.name)
        with files.lock():
            if files.holds(video):  # Otherwise they were erased while this call waited.
                yield files
                return


def _choose_files(root: Path, path: Path, video: VideoRecord) -> VideoFiles:
    """Names the files after the video. If that name is taken, part of a checksum is added."""
    stem = path.stem[:60].strip(". ") or "video"
    with_owner = hashlib.sha256(json.dumps([video.checksum, video.scope]).encode()).hexdigest()
    names = [stem, *(f"{stem}-{tag[:SHORT_CHECKSUM]}" for tag in (video.checksum, with_owner))]
    choices = [VideoFiles(root, name) for name in names]
    usable = [c for c in choices if c.holds(video)] or [c for c in choices if c.is_free()]
    if not usable:
        raise InputError(
            f"{root} holds other files under each of the names {', '.join(names)}. "
            f"Rename {path.name}, or give another output_dir."
        )
    return usable[0]


def _root_lock(root: Path) -> AbstractContextManager[None]:
    """Gives the lock that is held while a name is taken or given up."""
    return file_lock(root / ".lock")


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
