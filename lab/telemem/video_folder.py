"""The output folder: `frames/`, `captions/` and `vdb/`, each with a folder for every video."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from lab.errors import InputError
from lab.files import replacing
from lab.records import Memory
from lab.video.export import save_frames, saved_frames
from lab.video.reader import Video
from lab.video.samplers import Sample, Sampler
from lab.video.spans import Span


class StoredClip(BaseModel):
    time_start_secs: float
    time_end_secs: float
    caption: str
    vector: list[float]


class Database(BaseModel):
    """What `search_mm` reads of a video."""

    format: Literal[1]
    video_length: float
    encoder: str
    subject_registry: dict[str, Any]
    failed: list[tuple[float, float]]
    data: list[StoredClip]


class Entry:
    """One video's files."""

    def __init__(self, root: Path, name: str) -> None:
        self.name = name
        self.checkpoints = root / "captions" / name / "ckpt"
        self._frames = root / "frames" / name / "frames"
        self._source = root / "frames" / name / "source.sha256"
        self._database = root / "vdb" / name / f"{name}_vdb.json"

    @classmethod
    def claim(cls, root: Path, video: Path, checksum: str) -> "Entry":
        """Named after the file. If another video has that name, part of the checksum is added."""
        stem = video.stem[:60].strip(". ") or "video"
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / ".lock"):
            entry = cls(root, stem)
            taken = entry._frames.exists() or entry._source.exists()
            if taken and _text(entry._source) != checksum:
                entry = cls(root, f"{stem}-{checksum[:12]}")
            _write(entry._source, checksum)
        return entry

    @classmethod
    def all_in(cls, root: Path) -> list["Entry"]:
        entries = [cls(root, file.parent.name) for file in sorted(root.glob("vdb/*/*_vdb.json"))]
        if not entries:
            raise InputError(f"{root} holds no video. Call add_mm with this output_dir first.")
        return entries

    def lock(self) -> FileLock:
        return FileLock(self._source.with_name(".lock"))

    def sample(self, video: Video, sampler: Sampler) -> None:
        """Saves the frames, unless this sampler's are all there."""
        note, settings = self._frames / "sampler.txt", repr(sampler)
        if _text(note) != settings or not self._has_frames():
            note.unlink(missing_ok=True)
            save_frames(sampler.sample(video), self._frames)
            _write(note, settings)

    def frames(self) -> Iterator[Sample]:
        return saved_frames(self._frames)

    def _has_frames(self) -> bool:
        try:
            return all(sample.jpeg for sample in self.frames())
        except (OSError, ValueError, KeyError):
            return False

    def save(self, database: Database) -> None:
        captions: dict[str, Any] = {
            f"{clip.time_start_secs:.10g}_{clip.time_end_secs:.10g}": {"caption": clip.caption}
            for clip in database.data
        }
        captions["subject_registry"] = database.subject_registry
        text = json.dumps(captions, ensure_ascii=False, indent=1)
        _write(self.checkpoints.with_name("captions.json"), text)
        _write(self._database, database.model_dump_json())

    def load(self) -> Database:
        try:
            return Database.model_validate_json(self._database.read_bytes())
        except ValidationError:
            raise InputError(
                f"{self._database} is damaged, or was written by another program or version. "
                "Remove it and call add_mm on its video again."
            ) from None

    def memories(self, database: Database) -> list[Memory]:
        spans = (str(Span(self.name, c.time_start_secs, c.time_end_secs)) for c in database.data)
        return [
            Memory(clip.caption, session=self.name, sources=(span,))
            for clip, span in zip(database.data, spans, strict=True)
        ]


def _text(path: Path) -> str | None:
    return path.read_text(encoding="utf-8") if path.is_file() else None


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
